//! The last step of a statement: the result spool, or the change to a table.

use spoolcast_algebra::{Action, Assignment, Id, Rel, Scalars, TableId};

use super::supplies::Supply;
use super::{Choices, Extractor, Feed, Key, Move, Offer, PlanError, Way};
use crate::costing::{Form, Travel};
use crate::steps::Amps;

impl Extractor<'_> {
    /// The cheapest whole plans, in order.
    pub(super) fn finish(&mut self) -> Result<Vec<Choices>, PlanError> {
        let space = self.costing.prepared.space();
        let mut ends: Vec<(f64, Feed)> = match &space.action {
            Action::Select { order, .. } => {
                self.offers_of(space.root).map(|at| self.result(at, !order.is_empty())).collect()
            }
            Action::Insert { table, values, .. } => self.insert(space.root, *table, values),
            Action::Update { .. } | Action::Delete { .. } => self.change(space.root, false),
            Action::Merge { .. } => self.change(space.root, true),
            Action::CollectStatistics { .. } => self.offers_of(space.root).map(|at| self.act_directly(at)).collect(),
        };
        if ends.is_empty() {
            return Err(if self.steering.is_some() { PlanError::Infeasible } else { PlanError::Correlated });
        }
        ends.iter_mut().for_each(|end| end.0 = self.judged(end.0));
        ends.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(ends.into_iter().take(self.keep).map(|(cost, feed)| self.choices(feed, cost)).collect())
    }

    fn result(&self, at: u32, sort: bool) -> (f64, Feed) {
        let offer = &self.offers[at as usize];
        if !sort && self.is_distinct_spool(offer) {
            return (offer.cost, Feed::new(at, Move::Direct));
        }
        let size = self.costing.size_of(&offer.flow());
        let written = self.rates.price(|meter| {
            self.costing.arrive(meter, Travel::Stay, &size);
            if sort {
                self.costing.sort(meter, &size);
            }
        });
        (self.piped_cost(offer) + written, Feed { sort, ..Feed::new(at, Move::Local) })
    }

    /// Whether the rows are those of a spool whose duplicates a sort has removed, which can be returned as it is.
    fn is_distinct_spool<'o>(&'o self, mut offer: &'o Offer) -> bool {
        let members = |offer: &Offer| &self.costing.query.classes.members(offer.class)[offer.member as usize];
        while matches!(members(offer), Rel::Keep { .. } | Rel::View { .. }) {
            offer = &self.offers[offer.inputs[0].offer as usize];
        }
        offer.way == Way::Distinct
    }

    /// The action takes the rows within the step that makes or reads them.
    fn act_directly(&self, at: u32) -> (f64, Feed) {
        let offer = &self.offers[at as usize];
        let (action, size) = (&self.costing.prepared.space().action, self.costing.size_of(&offer.flow()));
        (
            self.piped_cost(offer) + self.rates.price(|meter| self.costing.act(meter, action, &size)),
            Feed::new(at, Move::Direct),
        )
    }

    /// The action takes the rows of a spool, in a step of its own.
    fn act_on(&self, supply: &Supply) -> (f64, Feed) {
        let acting =
            self.rates.price(|meter| self.costing.act(meter, &self.costing.prepared.space().action, &supply.side.size));
        (self.reading(supply, supply.side.amps) + acting, supply.feed)
    }

    /// Rows go to the AMP that the target's primary index hashes to, sorted, and are merged in.
    fn insert(&mut self, root: Id, table: TableId, values: &[Assignment]) -> Vec<(f64, Feed)> {
        let (query, estimates) = (self.costing.query, &self.costing.prepared.estimates);
        if let Some(at) = self.offers_of(root).find(|&at| self.offers[at as usize].form == Form::Values) {
            return vec![self.act_directly(at)];
        }
        let table = query.catalog.table(table);
        let Some(index) = &table.primary_index else {
            let stays = self.stays(root).map(|at| self.supply(at));
            return stays
                .filter(|supply| supply.feed.movement == Move::Local)
                .map(|supply| self.act_on(supply))
                .collect();
        };
        let given = |&position: &usize| values.iter().find(|value| value.position == position);
        let leader = |value: &Assignment| estimates.canonical(root, query.symbols.read(value.value));
        let supplies: Vec<Supply> =
            match index.columns.iter().map(|position| given(position).map(leader)).collect::<Option<Scalars>>() {
                Some(terms) => {
                    let key = self.keys.of(query, terms);
                    let sorted = if table.partitioning.is_some() {
                        self.resorted(root, key)
                    } else {
                        self.hashed(root, key).sorted
                    };
                    sorted.map(|at| *self.supply(at)).collect()
                }
                None => {
                    let scattered =
                        self.moved(root, Move::Scattered, Key::ANY, 0.0, self.costing.size(root, Amps::All, 0.0));
                    scattered.map(|at| self.supply(at).sorted()).collect()
                }
            };
        supplies.iter().map(|supply| self.act_on(supply)).collect()
    }

    /// A table under conditions is changed as it is read. So is the target of a MERGE as it is joined, if it can stay
    /// where it is. Otherwise ROWIDs go to their AMPs, sorted.
    fn change(&mut self, root: Id, merges: bool) -> Vec<(f64, Feed)> {
        let is_direct = |offer: &Offer| {
            offer.form == Form::Values || (offer.home && (merges || matches!(offer.form, Form::Table(_))))
        };
        let direct = self.offers_of(root).filter(|&at| is_direct(&self.offers[at as usize]));
        let mut ends: Vec<(f64, Feed)> = direct.map(|at| self.act_directly(at)).collect();
        if ends.is_empty() {
            let stays = self.stays(root);
            let moved = self.moved(root, Move::Home, Key::ANY, 0.0, self.costing.size(root, Amps::All, 0.0));
            let at_home = |&at: &u32| self.supply(at).home && self.supply(at).feed.movement == Move::Local;
            ends.extend(stays.filter(at_home).chain(moved).map(|at| self.act_on(&self.supply(at).sorted())));
        }
        ends
    }
}
