//! The price of a given plan under other statistics, or on another system.

use std::sync::Arc;

use spoolcast_catalog::{System, Table};

use super::error::PlanError;
use super::options::Options;
use crate::physical::{Physical, build};
use crate::prepare::Prepared;

impl Prepared {
    /// A plan of this space, step for step, as it would run under the statistics or estimator of `other`, on `system`.
    /// Its `objective` is then its price there.
    ///
    /// `other` must be of the same space, and its tables must have the same primary indexes and partitioning, and
    /// still have their other indexes.
    pub fn price(
        &self,
        plan: &Physical,
        other: &Prepared,
        system: &System,
        options: &Options,
    ) -> Result<Physical, PlanError> {
        if !Arc::ptr_eq(self.space(), other.space()) {
            return Err(PlanError::Unfit("it is of another plan space".into()));
        }
        for source in self.space().symbols.sources() {
            if !still_serves(self.catalog().table(source.table), other.catalog().table(source.table)) {
                return Err(PlanError::Unfit(format!("the physical design of `{}` differs", source.name)));
            }
        }
        let mut costing = options.costing(other, system).seeing_all_skew();
        let Some(choices) = plan.choices.carried_over(self, &mut costing) else {
            return Err(PlanError::Unfit("an index is no longer a choice".into()));
        };
        let priced = build(&costing, choices);
        Ok(Physical { objective: priced.priced, ..priced })
    }
}

/// Whether a plan that reads `old` can read `new` in the same way.
fn still_serves(old: &Table, new: &Table) -> bool {
    let primary_index = |table: &'_ Table| table.primary_index.as_ref().map(|index| index.columns.clone());
    let partitioning = |table: &'_ Table| table.partitioning.as_ref().map(|partitioning| partitioning.text.clone());
    primary_index(old) == primary_index(new)
        && partitioning(old) == partitioning(new)
        && new.secondary_indexes.starts_with(&old.secondary_indexes)
        && new.join_indexes.starts_with(&old.join_indexes)
}
