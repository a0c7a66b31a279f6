//! What a plan did when it was replayed.

use std::collections::HashMap;

use spoolcast::Planned;
use spoolcast::algebra::Id;
use spoolcast::model::physical::{Destination, Operator, Route, Rows, SpoolId, Stage, Step};
use spoolcast::model::steps::JoinMethod;
use spoolcast::model::{Estimator, Relation};
use spoolcast::replay::{Database, Replayed};

/// Two estimates of the same rows differ by less than this share.
const ROUNDING: f64 = 1e-6;

/// Counts from one replay. As an [`Estimator`], it gives the rows that were seen.
#[derive(Clone)]
pub struct Observed {
    /// The rows that all steps read and write, and the pairs that product joins compare. It uses no coefficient and
    /// no estimate, and so ignores widths and sorts. A table counts as read whole.
    pub work: f64,
    /// Of each class that some spool held whole.
    rows: HashMap<Id, f64>,
}

impl Observed {
    /// Counts what a plan did on the rows of `database`.
    pub fn of(plan: &Planned, replayed: &Replayed, database: &Database) -> Self {
        let amps = f64::from(plan.catalog.system.amps);
        let spooled = |spool: SpoolId| replayed.spools[spool.0 as usize].rows as f64;
        let rows = |rows: &Rows| match rows {
            Rows::Spool(spool) => spooled(*spool),
            Rows::Table(read) => database.rows(plan.space.symbols[read.source].table).len() as f64,
            Rows::Unit | Rows::Empty(_) => 0.0,
        };
        let work = |step: &Step| {
            let read = step.inputs.iter().map(|input| rows(&input.rows));
            let compared = if is_product(step) { read.clone().product::<f64>() / amps } else { 0.0 };
            let written = if let Destination::Spool(spool) = step.destination { spooled(spool) } else { 0.0 };
            read.sum::<f64>() + compared + written
        };
        let whole = plan.physical.spools.iter().zip(&replayed.spools).filter_map(|(spool, real)| {
            let copies = if spool.route == Route::Duplicated { amps } else { 1.0 };
            let is_whole = (spool.rows / copies / plan.prepared.rows(spool.class) - 1.0).abs() < ROUNDING;
            is_whole.then_some((spool.class, (real.rows as f64 / copies).max(1.0)))
        });
        Self { work: plan.physical.steps.iter().map(work).sum(), rows: whole.collect() }
    }

    /// Replay counts only spools, so it cannot say how many rows pass a filter on their way into a product join.
    pub fn can_count(plan: &Planned) -> bool {
        let inputs = plan.physical.steps.iter().filter(|step| is_product(step)).flat_map(|step| &step.inputs);
        !inputs.flat_map(|input| &input.stages).any(|stage| matches!(stage, Stage::Filter(_)))
    }
}

impl Estimator for Observed {
    fn rows(&self, relation: &Relation, _: f64) -> Option<f64> {
        self.rows.get(&relation.class).copied()
    }
}

fn is_product(step: &Step) -> bool {
    matches!(&step.operator, Operator::Join(join) if join.method == JoinMethod::Product)
}
