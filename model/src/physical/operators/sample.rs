//! The SAMPLING step: the AMPs agree how many rows each draws, and the rows drawn stay where they are.

use std::sync::Arc;

use spoolcast_algebra::{Id, Rel};

use crate::cost::{Amount, Meter, Operation};
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::costing::Costing;
use crate::physical::memo::{Memo, Required};
use crate::physical::plan::Operator;
use crate::physical::row_set::{RowSet, Storage};
use crate::prepare::MemberId;

#[derive(Clone, Copy, Debug)]
pub(crate) struct SampleStep(pub MemberId);

pub(super) fn propose<'a>(memo: &mut impl Memo<'a>, member: MemberId, input: Id) {
    for &local in memo.winners(input, Required::Local) {
        memo.propose(SampleStep(member), &[local]);
    }
}

impl Algorithm for SampleStep {
    fn role(&self) -> Role {
        Role::Step("from")
    }

    fn output(&self, costing: &Costing, inputs: &[&RowSet]) -> RowSet {
        let class = costing.prepared.class_of(self.0);
        costing.row_set(class, Storage::Piped, costing.carry(inputs[0].placement, class))
    }

    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], _: &RowSet) {
        let rows = &inputs[0].volume;
        costing.start_step_reading(meter, inputs[0]);
        meter.charge(rows.amps, |amp| Operation::Select { rows: rows.rows(amp), kept: 0.0 });
        meter.charge(rows.amps, |_| Operation::Receive(Amount::default()));
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let Rel::Sample { sample, .. } = builder.costing.prepared.rel(self.0) else {
            unreachable!("the member is a SAMPLE")
        };
        let [step] = charged.steps();
        builder.assign(step, charged.choice, Operator::Sample(Arc::clone(sample)), charged.take_inputs::<1>());
        Source::step(step)
    }
}
