//! Nested joins: each row of one input finds its matches through an index of the other.

use spoolcast_algebra::{JoinKind, ScalarId, Scalars};

use super::joins::Pair;
use super::supplies::Supply;
use super::{Extractor, Feed, Move, Offer, Way};
use crate::access::{Base, Lookup, Path};
use crate::costing::{Form, JoinWay, Joined, Side};
use crate::prepare::NullKeys;
use crate::steps::JoinMethod;

impl Extractor<'_> {
    /// Nested joins through an index of the input `table`.
    pub(super) fn nest(&mut self, pair: &Pair, table: usize, base: &Base) {
        let (Joined { kind, inputs, member, .. }, driver) = (*pair.join, 1 - table);
        let has_one_row = self.costing.prepared.rows(inputs[driver]) == 1.0;
        let allowed =
            kind == JoinKind::Inner || (table == 1 && kind != JoinKind::Full && member.null_keys == NullKeys::No);
        if !allowed || !pair.reads_in_place(table) {
            return;
        }
        for (number, index) in base.lookups.iter().enumerate() {
            let is_local = kind == JoinKind::Inner && index.number.is_some();
            let is_remote = has_one_row && (index.unique || index.number.is_none());
            let values = (is_local || is_remote).then(|| self.index_values(pair, table, index)).flatten();
            let is_looked_up =
                |path: &Path| path.values == 1.0 && path.read.index == index.number && path.read.join_index.is_none();
            if values.is_none()
                && !(is_remote && self.costing.prepared.paths[base.paths.clone()].iter().any(is_looked_up))
            {
                continue;
            }
            let mut stays = self.stays(inputs[table]);
            let is_table = |at: &u32| {
                self.supply(*at).side.table.is_some_and(|path| self.costing.path(path).read.source == base.source)
            };
            let Some(read) = stays.find(is_table) else { return };
            let way = JoinWay { lookup: number as u8, ..JoinWay::new(JoinMethod::Nested, driver) };
            let Supply { cost, feed, home, .. } = *self.supply(read);
            let result =
                Offer { cost, home, inputs: [feed; 2], ..Offer::new(pair.join.class, pair.member, Way::Join(way)) };
            if is_remote {
                self.nest_remotely(
                    pair,
                    base,
                    Offer { way: Way::Join(JoinWay { special: true, ..way }), ..result },
                    driver,
                    index,
                );
            }
            let is_joined =
                |values: &Scalars| values.iter().any(|&value| pair.keys.iter().any(|key| key[driver] == value));
            if let Some(values) = values.filter(|values| is_local && is_joined(values)) {
                self.nest_locally(pair, base, result, driver, index, values);
            }
        }
    }

    /// The other input's scalars, or the constants, that fix each column of an index of the input `table`.
    fn index_values(&self, pair: &Pair, table: usize, index: &Lookup) -> Option<Scalars> {
        let value = |&term: &ScalarId| {
            let leader = self.costing.prepared.estimates.canonical(pair.join.inputs[table], term);
            pair.partner(table, leader).or(self.costing.query.is_constant(leader).then_some(leader))
        };
        index.terms.iter().map(value).collect()
    }

    fn nest_remotely(&mut self, pair: &Pair, base: &Base, mut result: Offer, driver: usize, index: &Lookup) {
        let below = result.cost;
        for at in self.offers_of(pair.join.inputs[driver]) {
            let offer = self.offers[at as usize];
            let table = match offer.form {
                Form::Table(path) if self.costing.path(path).single_row => Some(path),
                Form::Values => None,
                _ => continue,
            };
            let first = Side { size: self.costing.size_of(&offer.flow()), table, amps: offer.amps };
            let nested = self.rates.price(|meter| result.amps = self.costing.remote_nested(meter, &first, base, index));
            (result.cost, result.inputs[driver]) = (below + offer.cost + nested, Feed::new(at, Move::Direct));
            self.offer_join(result, JoinMethod::Nested);
        }
    }

    fn nest_locally(
        &mut self,
        pair: &Pair,
        base: &Base,
        mut result: Offer,
        driver: usize,
        index: &Lookup,
        values: Scalars,
    ) {
        let (query, class) = (self.costing.query, pair.join.inputs[driver]);
        // A unique index is hashed on its columns; a non-unique one is kept by each AMP for its own rows.
        let supplies = match index.unique {
            true => {
                let key = self.keys.of(query, values);
                self.hashed(class, key).sorted
            }
            false => self.copies(class),
        };
        let scan = &self.costing.prepared.paths[base.paths.start];
        let key = self.table_key(pair.join.inputs[1 - driver], scan);
        (result.key, result.lump) = self.carried(result.class, key, self.costing.placement(scan).0);
        let (row_ids, below) = (self.costing.row_ids(pair.join, driver, base, index), result.cost);
        for at in supplies {
            let supply = if index.unique { *self.supply(at) } else { self.supply(at).sorted() };
            let nested = self.rates.price(|meter| {
                self.costing.probe_index(meter, &supply.side.size, base, index, &row_ids);
                self.costing.fetch_rows(meter, base, &row_ids);
            });
            (result.cost, result.inputs[driver]) = (below + supply.cost + nested, supply.feed);
            self.offer_join(result, JoinMethod::Nested);
        }
    }
}
