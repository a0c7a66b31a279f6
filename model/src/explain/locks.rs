//! The locks that each step takes.

use itertools::Itertools;
use spoolcast_algebra::TableId;

use super::describer::Describer;
use crate::physical::{self, Locking, Operator};
use crate::steps::{Amps, Cost, Lock, LockLevel, Op, Step};

impl Describer<'_> {
    /// Table locks for the lock step, and row hash locks for a step on few AMPs.
    pub(super) fn locks(&self, step: &physical::Step) -> Vec<Lock> {
        let locking = self.locking();
        if matches!(step.operator, Operator::Lock) {
            return locking.whole_tables().into_iter().map(|table| self.lock(table, LockLevel::Table)).collect();
        }
        if step.amps == Amps::All {
            return Vec::new();
        }
        let locked_whole = locking.whole_tables();
        let tables = locking.tables_used(step).unique().filter(|table| !locked_whole.contains(table));
        tables.map(|table| self.lock(table, LockLevel::RowHash)).collect()
    }

    /// The steps that open a plan. The step with the table locks pays for them.
    pub(super) fn proxy_lock_steps(&self) -> impl Iterator<Item = Step> {
        self.locking().proxies().into_iter().zip(1..).map(|(table, number)| Step {
            number,
            op: Op::Lock,
            amps: Some(Amps::One),
            locks: vec![self.lock(table, LockLevel::Proxy)],
            cost: Cost::FREE,
            ..Step::default()
        })
    }

    pub(super) fn locking(&self) -> Locking<'_> {
        Locking { prepared: self.prepared, steps: &self.physical.steps }
    }

    fn lock(&self, table: TableId, level: LockLevel) -> Lock {
        let map = self.query.catalog.table(table).map.as_ref().map(ToString::to_string);
        Lock { table: self.table_name(table), severity: self.locking().severity(table), level, map }
    }
}
