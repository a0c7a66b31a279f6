//! The SUM step that looks for NULLs in the subquery of a NOT IN, before the join that uses it.

use spoolcast_algebra::ScalarId;

use crate::cost::{Meter, Operation, SpawnedTask, StepId, Volume};
use crate::physical::builder::{Builder, Built};
use crate::physical::costing::Costing;
use crate::physical::enforcers::charge_writing;
use crate::physical::plan::{Destination, Operator, SpoolId};
use crate::physical::route::Route;
use crate::physical::row_set::RowSet;
use crate::prepare::SPOOL_ROW_OVERHEAD;
use crate::steps::Geography;

/// The step's result is one row, with a count of the rows and one of the NULLs, of four bytes each (assumed).
const SUMMARY: Volume = Volume { mean: 1.0, fullest: 1.0, width: SPOOL_ROW_OVERHEAD + 8.0, amps: 1.0 };

pub(super) fn charge(costing: &Costing, meter: &mut Meter, subquery: &RowSet) {
    costing.start_step_on_all_amps(meter);
    costing.read(meter, subquery);
    meter.charge(costing.amps, |amp| Operation::Aggregate { rows: subquery.volume.rows(amp), groups: SUMMARY.on(amp) });
    meter.hold(SpawnedTask::WorkOne);
    charge_writing(meter, Geography::Redistributed, &SUMMARY);
}

/// Gives the spool that the step writes.
pub(super) fn build(builder: &mut Builder, step: StepId, subquery: &mut Built, key: ScalarId) -> SpoolId {
    let spool = builder.add_spool(subquery.rows.class, Route::Local, &SUMMARY);
    let step = builder.step(step);
    step.operator = Operator::NullCheck { key };
    step.inputs.push(subquery.source.input().clone());
    step.destination = Destination::Spool(spool);
    spool
}
