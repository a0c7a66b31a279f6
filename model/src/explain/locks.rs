//! The locks that each step takes.

use itertools::Itertools;
use spoolcast_algebra::{self as algebra, Action, TableId};
use spoolcast_catalog::Lifetime;

use super::describer::Describer;
use crate::physical::{Destination, Operator, Step};
use crate::steps::{Amps, Lock, LockLevel, Severity};

impl Describer<'_> {
    /// Table locks for the lock step, and row hash locks for a step on few AMPs. Volatile tables need none.
    pub(super) fn locks(&self, step: &Step) -> Vec<Lock> {
        if matches!(step.operator, Operator::Lock) {
            let tables = self.tables_locked_whole();
            let mut locks = self.locks_on(&tables, LockLevel::Proxy);
            locks.retain(|lock| lock.severity != Severity::Access);
            locks.extend(self.locks_on(&tables, LockLevel::Table));
            return locks;
        }
        if step.amps == Amps::All {
            return Vec::new();
        }
        let locked_whole = self.tables_locked_whole();
        let tables = self.tables_used(step).unique().filter(|table| !locked_whole.contains(table));
        self.locks_on(&tables.collect_vec(), LockLevel::RowHash)
    }

    /// The tables that a step reads or changes.
    fn tables_used(&self, step: &Step) -> impl Iterator<Item = TableId> {
        let changed = if step.destination == Destination::Action { self.target() } else { None };
        step.table_reads().map(|read| self.query.symbols[read.source].table).chain(changed)
    }

    fn tables_locked_whole(&self) -> Vec<TableId> {
        let on_all_amps = self.physical.steps.iter().filter(|step| step.amps == Amps::All);
        on_all_amps.flat_map(|step| self.tables_used(step)).unique().collect()
    }

    fn locks_on(&self, tables: &[TableId], level: LockLevel) -> Vec<Lock> {
        let shared = tables.iter().filter(|&&table| self.query.catalog.table(table).lifetime == Lifetime::Permanent);
        shared.map(|&table| Lock { table: self.table_name(table), severity: self.severity(table), level }).collect()
    }

    fn severity(&self, table: TableId) -> Severity {
        let space = self.prepared.space();
        let modifiers = space.locks.iter().filter(|lock| lock.table.is_none_or(|locked| locked == table));
        let asked = modifiers.map(|lock| lock.level).max().map(|level| match level {
            algebra::LockLevel::Access => Severity::Access,
            algebra::LockLevel::Read => Severity::Read,
            algebra::LockLevel::Write => Severity::Write,
            algebra::LockLevel::Exclusive => Severity::Exclusive,
        });
        if matches!(space.action, Action::CollectStatistics { .. }) {
            Severity::Access
        } else if self.target() == Some(table) {
            asked.map_or(Severity::Write, |asked| asked.max(Severity::Write))
        } else {
            asked.unwrap_or(Severity::Read)
        }
    }
}
