//! Which tables a plan locks, and how.

use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use spoolcast_algebra::{self as algebra, Action, PlanSpace, TableId};
use spoolcast_catalog::Lifetime;

use super::plan::{Destination, Step};
use crate::prepare::Prepared;
use crate::steps::{Amps, Severity};

/// The locks of a plan's steps. Volatile tables need none.
#[derive(Clone, Copy)]
pub(crate) struct Locking<'a> {
    pub prepared: &'a Prepared,
    pub steps: &'a [Step],
}

impl Locking<'_> {
    /// The tables that a step on all AMPs uses.
    pub fn whole_tables(self) -> Vec<TableId> {
        let on_all_amps = self.steps.iter().filter(|step| step.amps == Amps::All);
        on_all_amps.flat_map(|step| self.tables_used(step)).unique_with_hasher(FxBuildHasher).collect()
    }

    /// Those of them that first get a proxy lock, each in a step of its own (manual, p. 442).
    pub fn proxies(self) -> Vec<TableId> {
        let mut tables = self.whole_tables();
        tables.retain(|&table| self.severity(table) != Severity::Access);
        tables
    }

    /// The permanent tables that a step reads or changes.
    pub fn tables_used(self, step: &Step) -> impl Iterator<Item = TableId> {
        let query = self.prepared.query();
        let space = self.prepared.space();
        let changed = match step.destination {
            Destination::Action => target(space),
            Destination::JoinIndex { upkeep, .. } => Some(query.symbols[space.upkeep[upkeep].index].table),
            Destination::Spool(_) | Destination::None => None,
        };
        let tables = step.table_reads().map(move |read| query.symbols[read.source].table).chain(changed);
        tables.filter(move |&table| query.catalog.table(table).lifetime == Lifetime::Permanent)
    }

    pub fn severity(self, table: TableId) -> Severity {
        let space = self.prepared.space();
        // A lock that is asked for on a table holds for the join index that is read in its place.
        let index = self.prepared.catalog().table(table).defined_as.as_ref();
        let covers = |locked| locked == table || index.is_some_and(|index| index.base_tables().contains(&locked));
        let modifiers = space.locks.iter().filter(|lock| lock.table.is_none_or(covers));
        let is_kept_up = space.upkeep.iter().any(|upkeep| space.symbols[upkeep.index].table == table);
        let asked = modifiers.map(|lock| lock.level).max().map(|level| match level {
            algebra::LockLevel::Access => Severity::Access,
            algebra::LockLevel::Read => Severity::Read,
            algebra::LockLevel::Write => Severity::Write,
            algebra::LockLevel::Exclusive => Severity::Exclusive,
        });
        if matches!(space.action, Action::CollectStatistics { .. }) {
            Severity::Access
        } else if target(space) == Some(table) || is_kept_up {
            asked.map_or(Severity::Write, |asked| asked.max(Severity::Write))
        } else {
            asked.unwrap_or(Severity::Read)
        }
    }
}

/// The table that a statement acts on.
pub(crate) fn target(space: &PlanSpace) -> Option<TableId> {
    match space.action {
        Action::Select { .. } => None,
        Action::Insert { table, .. } => Some(table),
        Action::Update { target, .. }
        | Action::Delete { target, .. }
        | Action::Merge { target, .. }
        | Action::CollectStatistics { target, .. } => Some(space.symbols[target].table),
    }
}
