//! The alternatives of every operator but a join.

use itertools::Itertools;
use spoolcast_algebra::{Action, ColumnSet, Id, Reader, Rel, ScalarId, Scalars, Union};

use super::supplies::Supply;
use super::{Extractor, Feed, Key, Move, Offer, Stored, Way};
use crate::access::Path;
use crate::costing::{Form, Summing, Travel};
use crate::prepare::read_as;
use crate::steps::Amps;

impl Extractor<'_> {
    pub(super) fn operator(&mut self, class: Id, member: u32, rel: &Rel) {
        let at = self.costing.query.classes[class].members.start + member as usize;
        let leaf = Offer::new(class, member, Way::Leaf);
        let values = Offer { form: Form::Values, amps: Amps::One, ..leaf };
        match *rel {
            Rel::Scan(_) => self.read_table(at, leaf),
            Rel::Shared(ref reader) => self.read_definition(at, reader, leaf),
            Rel::Unit => self.offer(Offer { key: Key::NONE, lump: self.costing.key_lump(class, &[]).0, ..values }),
            Rel::Filter { condition: ScalarId::FALSE, .. } => self.offer(values),
            Rel::Filter { input, .. }
            | Rel::Project { input, .. }
            | Rel::Keep { input, .. }
            | Rel::View { input, .. } => {
                self.stage(at, input, leaf);
            }
            Rel::Aggregate { ref grouping, input } => {
                self.sum(at, input, Some(&grouping.keys), leaf);
                if grouping.calls.is_empty() && !grouping.keys.is_empty() {
                    self.distinct(input, &grouping.keys, leaf);
                }
            }
            Rel::Rollup { input, .. } => self.sum(at, input, None, leaf),
            Rel::Window { ref window, input } => self.window(rel, input, &window.partition, leaf),
            Rel::Top { input, .. } | Rel::Sample { input, .. } => {
                self.stays(input).for_each(|supply| self.analyse(rel, supply, false, leaf));
            }
            Rel::UnionAll { ref union, ref inputs } => self.union(union, inputs, leaf),
            Rel::Join { .. } => {}
        }
    }

    fn terms(&self, columns: &ColumnSet) -> Scalars {
        columns.iter().map(|column| self.costing.query.symbols.read(column)).collect()
    }

    /// What a table's rows are hashed on, in a class that is that table under conditions.
    pub(super) fn table_key(&mut self, class: Id, path: &Path) -> Key {
        let (query, estimates) = (self.costing.query, &self.costing.prepared.estimates);
        let leaders = path
            .key
            .as_ref()
            .and_then(|key| key.iter().map(|&term| estimates.representative(query, class, term)).collect());
        leaders.map_or(Key::ANY, |leaders| self.keys.of(query, leaders))
    }

    /// One offer like `offer` for each path that begins at the member `at`.
    fn read_table(&mut self, at: usize, offer: Offer) {
        let prepared = self.costing.prepared;
        let Some(base) = prepared.members[at].base.map(|base| &prepared.bases[base as usize]) else { return };
        let is_target = match prepared.space().action {
            Action::Update { target, .. } | Action::Delete { target, .. } | Action::Merge { target, .. } => {
                target == base.source
            }
            _ => false,
        };
        for number in base.paths.clone().skip(usize::from(!base.scans)) {
            let path = &prepared.paths[number];
            let key = self.table_key(offer.class, path);
            let (key, lump) = self.carried(offer.class, key, self.costing.placement(path).0);
            let sorted = key != Key::ANY && path.in_hash_order() && !path.is_partitioned();
            self.offer(Offer {
                form: Form::Table(number as u32),
                key,
                lump,
                sorted,
                amps: path.amps,
                home: is_target,
                ..offer
            });
        }
    }

    /// The first offer of a class that reads a table in place.
    fn table_offer(&self, class: Id) -> Option<u32> {
        self.offers_of(class).find(|&at| matches!(self.offers[at as usize].form, Form::Table(_)))
    }

    /// A filter, projection or view: no step of its own.
    fn stage(&mut self, at: usize, input: Id, leaf: Offer) {
        let member = &self.costing.prepared.members[at];
        let above = |this: &Self, below: u32| {
            let offer = this.offers[below as usize];
            let size = this.costing.size_of(&offer.flow());
            let cost =
                offer.cost + this.rates.price(|meter| this.costing.translate(meter, &size, member.translations[0]));
            Offer {
                cost,
                class: leaf.class,
                member: leaf.member,
                way: Way::Stage,
                inputs: [Feed::new(below, Move::Direct); 2],
                ..offer
            }
        };
        let table = member.base.and_then(|_| self.table_offer(input));
        if let Some(table) = table {
            self.read_table(at, above(self, table));
        }
        for below in self.offers_of(input) {
            let offer = above(self, below);
            if table.is_none() || !matches!(offer.form, Form::Table(_)) {
                let (key, lump) = self.carried(leaf.class, offer.key, offer.lump);
                self.offer(Offer { key, lump, sorted: offer.sorted && key != Key::ANY, ..offer });
            }
        }
    }

    /// The cheapest offer to write to a local spool, with the cost of that.
    fn cheapest_spool(&self, class: Id) -> Option<(u32, f64)> {
        let written = |at: u32| {
            let (offer, size) = (&self.offers[at as usize], self.costing.size_of(&self.offers[at as usize].flow()));
            (at, self.piped_cost(offer) + self.rates.price(|meter| self.costing.arrive(meter, Travel::Stay, &size)))
        };
        self.offers_of(class).map(written).min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// A definition is spooled once for all its readers, unless it is a table that they read more cheaply in place.
    fn read_definition(&mut self, at: usize, reader: &Reader, leaf: Offer) {
        let (query, prepared, number) = (self.costing.query, self.costing.prepared, reader.definition.0 as usize);
        let definition = &query.definitions[number];
        let Some((root, mut cost)) = self.cheapest_spool(definition.root) else { return };
        if let Some(step) = &definition.recursion {
            // A reader within the step comes before it; those after it settle the cost.
            let round = self.cheapest_spool(step.root);
            let appending = self.rates.price(|meter| self.costing.append_round(meter, definition.root));
            cost +=
                round.map_or(0.0, |(_, round)| (round + appending) * f64::from(query.catalog.system.recursion_depth));
            self.stored[number] = Some(Stored { root, round: round.map(|(offer, _)| offer), cost });
            if round.is_some() || leaf.class < step.root {
                self.offer(Offer { form: Form::Spool(leaf.class), ..leaf });
            }
            return;
        }
        let (spooled, readers) = (self.offers[root as usize], f64::from(prepared.readers[number]));
        let stored = Offer { form: Form::Spool(definition.root), ..spooled };
        let read = |offer: &Offer| self.rates.price(|meter| self.costing.read(meter, &offer.flow()));
        if prepared.members[at].base.is_some()
            && matches!(spooled.form, Form::Table(_))
            && readers * (spooled.cost + read(&spooled)) <= cost + readers * read(&stored)
        {
            return self.read_table(
                at,
                Offer { cost: spooled.cost, way: Way::Stage, inputs: [Feed::new(root, Move::Direct); 2], ..leaf },
            );
        }
        self.stored[number] = Some(Stored { root, round: None, cost });
        let terms = self.keys.terms(spooled.key);
        let ours: Option<Scalars> =
            terms.iter().map(|&term| read_as(query, &prepared.estimates, reader, term)).collect();
        let key = ours.filter(|_| spooled.key != Key::ANY).map_or(Key::ANY, |terms| self.keys.of(query, terms));
        let (key, lump) = self.carried(leaf.class, key, spooled.lump);
        self.offer(Offer {
            form: stored.form,
            key,
            lump,
            amps: spooled.amps,
            sorted: spooled.sorted && key != Key::ANY,
            ..leaf
        });
    }

    /// The cost of a step up to the end of reading one supply.
    pub(super) fn reading(&self, supply: &Supply, amps: Amps) -> f64 {
        let flow = self.offers[supply.feed.offer as usize].flow();
        let cost = self.rates.price(|meter| {
            self.costing.dispatch(meter, amps, flow.class);
            if supply.side.table.is_some() {
                self.costing.read(meter, &flow);
            }
        });
        supply.cost + cost
    }

    /// A SUM step, grouped by `keys` or else by sets.
    fn sum(&mut self, at: usize, input: Id, keys: Option<&ColumnSet>, leaf: Offer) {
        let grouped = keys.map(|keys| self.key_of(input, &self.terms(keys)));
        for supply in self.stays(input) {
            let supply = *self.supply(supply);
            let on_one_amp = matches!(supply.side.amps, Amps::One | Amps::Two);
            let is_local = grouped.is_some_and(|keys| on_one_amp || self.is_within(supply.key, keys));
            let ways: &[Summing] = match grouped {
                _ if is_local => &[Summing::Local],
                Some(Key::NONE) | None => &[Summing::Global],
                Some(_) => &[Summing::Global, Summing::Raw],
            };
            for &summing in ways {
                // A global result is hashed on its packed keys, which no join can use. A lone row of an empty input
                // has no key to lie by.
                let (key, amps) = match summing {
                    Summing::Local if grouped != Some(Key::NONE) => (supply.key, supply.side.amps),
                    Summing::Local => (Key::ANY, supply.side.amps),
                    _ => (if grouped == Some(Key::NONE) { Key::NONE } else { Key::ANY }, Amps::All),
                };
                let (key, lump) = self.carried(leaf.class, key, 0.0);
                let output = self.costing.size(leaf.class, amps, lump);
                let summed = self.rates.price(|meter| self.costing.sum(meter, at, summing, &supply.side.size, &output));
                let (cost, form) = (self.reading(&supply, amps) + summed, Form::Spool(leaf.class));
                self.offer(Offer {
                    cost,
                    form,
                    key,
                    lump,
                    amps,
                    way: Way::Sum(summing),
                    inputs: [supply.feed; 2],
                    ..leaf
                });
            }
        }
    }

    /// DISTINCT by a sort that eliminates duplicates, which compares every column of its spool.
    fn distinct(&mut self, input: Id, keys: &ColumnSet, leaf: Offer) {
        for at in self.gathered(input, &self.terms(keys)) {
            let Supply { cost, side, feed, key, .. } =
                self.without_duplicates(self.supply(at), self.costing.prepared.rows(leaf.class));
            let cost = cost - self.rates.price(|meter| self.costing.read_spool(meter, &side.size));
            let ((key, lump), form) = (self.carried(leaf.class, key, 0.0), Form::Spool(leaf.class));
            self.offer(Offer { cost, form, key, lump, amps: side.amps, way: Way::Distinct, inputs: [feed; 2], ..leaf });
        }
    }

    /// Rows are hashed on the PARTITION BY if that has a value for every AMP, and otherwise spread by ranges of values.
    fn window(&mut self, rel: &Rel, input: Id, partition: &ColumnSet, leaf: Offer) {
        let key = self.key_of(input, &self.terms(partition));
        for supply in self.stays(input) {
            let Supply { key: natural, side, .. } = *self.supply(supply);
            if self.is_within(natural, key) || matches!(side.amps, Amps::One | Amps::Two) {
                self.analyse(rel, supply, false, leaf);
            }
        }
        let terms = self.keys.terms(key);
        let by_value = self
            .costing
            .prepared
            .estimates
            .key_spread(self.costing.query, input, &terms, crate::estimate::HiddenSkew::Ignored)
            .values
            < self.costing.amps;
        let (movement, key) = if by_value { (Move::Scattered, Key::ANY) } else { (Move::Hashed, key) };
        let lump = if by_value { 0.0 } else { self.costing.key_lump(input, &terms).0 };
        for supply in self.moved(input, movement, key, lump, self.costing.size(input, Amps::All, lump)) {
            self.analyse(rel, supply, by_value, leaf);
        }
    }

    fn analyse(&mut self, rel: &Rel, supply: u32, global: bool, leaf: Offer) {
        let supply = *self.supply(supply);
        let analysed =
            self.rates.price(|meter| self.costing.analyse(meter, rel, leaf.class, global, &supply.side.size));
        let (cost, amps) = (self.reading(&supply, supply.side.amps) + analysed, supply.side.amps);
        let is_top = matches!(rel, Rel::Top { .. });
        let (key, lump) = self.carried(leaf.class, if is_top { Key::NONE } else { supply.key }, supply.lump);
        self.offer(Offer {
            cost,
            key,
            lump,
            amps,
            home: supply.home && !is_top,
            way: Way::Analyse { global },
            inputs: [supply.feed; 2],
            ..leaf
        });
    }

    /// Each branch writes to the same spool. Its rows are hashed on some columns if every branch's are.
    fn union(&mut self, union: &Union, inputs: &[Id], leaf: Offer) {
        let (query, estimates) = (self.costing.query, &self.costing.prepared.estimates);
        let mut branches: Vec<Vec<(Key, f64, u32)>> = Vec::with_capacity(inputs.len());
        for (&input, columns) in inputs.iter().zip(&union.branches) {
            let output = |term: &ScalarId| {
                let mut outputs = columns
                    .iter()
                    .zip(&union.outputs)
                    .filter(|(_, output)| query.classes[leaf.class].needed.contains(**output));
                let (_, &output) =
                    outputs.find(|(column, _)| estimates.canonical(input, query.symbols.read(**column)) == *term)?;
                Some(query.symbols.read(output))
            };
            let offers = self.offers_of(input).map(|at| {
                let offer = self.offers[at as usize];
                let terms = self
                    .keys
                    .terms(offer.key)
                    .iter()
                    .map(output)
                    .collect::<Option<Scalars>>()
                    .filter(|_| offer.key != Key::ANY);
                (terms.map_or(Key::ANY, |terms| self.keys.of(query, terms)), self.piped_cost(&offer), at)
            });
            branches.push(offers.collect());
        }
        let keys = branches.iter().take(1).flatten().map(|&(key, ..)| key).chain([Key::ANY]);
        for key in keys.sorted().dedup().collect_vec() {
            // The cheapest combinations of one offer from each branch so far.
            let mut combinations = vec![(0.0, Vec::with_capacity(inputs.len()))];
            for offers in &branches {
                let fitting = offers.iter().filter(|offer| key == Key::ANY || offer.0 == key);
                let mut next = (0..combinations.len())
                    .cartesian_product(fitting)
                    .map(|(at, offer)| (combinations[at].0 + offer.1, at, offer.2))
                    .collect_vec();
                next.sort_by(|a, b| a.0.total_cmp(&b.0));
                next.truncate(self.keep);
                let only = next.len() == 1;
                let extend = |(cost, at, offer): (f64, usize, u32)| {
                    let mut feeds =
                        if only { std::mem::take(&mut combinations[at].1) } else { combinations[at].1.clone() };
                    feeds.push(Feed::new(offer, Move::Direct));
                    (cost, feeds)
                };
                combinations = next.into_iter().map(extend).collect();
            }
            let (key, lump) = self.carried(leaf.class, key, 0.0);
            for (cost, feeds) in combinations {
                let (way, inputs) =
                    (Way::Union(feeds.len() as u32), [Feed::new(self.branches.len() as u32, Move::Direct); 2]);
                self.branches.extend(feeds);
                self.offer(Offer { cost, key, lump, way, inputs, ..leaf });
            }
        }
    }
}
