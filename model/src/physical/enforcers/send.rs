//! Sending rows to other AMPs. It costs the same wherever they go, so the search chooses its input once for all routes.

use super::retrieve::piped;
use crate::cost::{Meter, Operation, SpawnedTask, Volume};
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::candidate::Candidate;
use crate::physical::costing::Costing;
use crate::physical::row_set::RowSet;

#[derive(Clone, Copy, Debug)]
struct SendRows;

/// The rows on their way to other AMPs.
pub(crate) fn sent<'a>(costing: &'a Costing, input: &'a Candidate<'a>) -> &'a Candidate<'a> {
    Candidate::new(costing, SendRows, &[piped(costing, input)])
}

#[inline]
pub(crate) fn charge_sending(meter: &mut Meter, rows: &Volume) {
    meter.charge(rows.amps, |amp| Operation::Send(rows.on(amp)));
    meter.hold(SpawnedTask::WorkOne);
}

impl Algorithm for SendRows {
    fn role(&self) -> Role {
        Role::Enforcer
    }

    fn output(&self, _: &Costing, inputs: &[&RowSet]) -> RowSet {
        *inputs[0]
    }

    fn charge(&self, _: &Costing, meter: &mut Meter, inputs: &[&RowSet], _: &RowSet) {
        charge_sending(meter, &inputs[0].volume);
    }

    fn build(&self, _: &mut Builder, mut charged: Charged) -> Source {
        let [input] = charged.take_inputs();
        input.source
    }
}
