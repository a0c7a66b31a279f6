//! TOP: each AMP keeps its first rows, and one AMP keeps the first of those.

use std::sync::Arc;

use spoolcast_algebra::{Id, Rel};

use crate::cost::{Amount, Meter, Operation, SpawnedTask};
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::costing::Costing;
use crate::physical::hash_key::HashKey;
use crate::physical::memo::{Memo, Required};
use crate::physical::placement::Placement;
use crate::physical::plan::Operator;
use crate::physical::row_set::{RowSet, Storage};
use crate::prepare::MemberId;

#[derive(Clone, Copy, Debug)]
pub(crate) struct TopStep(pub MemberId);

pub(super) fn propose<'a>(memo: &mut impl Memo<'a>, member: MemberId, input: Id) {
    for &local in memo.winners(input, Required::Local) {
        memo.propose(TopStep(member), &[local]);
    }
}

impl Algorithm for TopStep {
    fn role(&self) -> Role {
        Role::Step("from")
    }

    fn output(&self, costing: &Costing, inputs: &[&RowSet]) -> RowSet {
        let class = costing.prepared.class_of(self.0);
        let collected = Placement::new(Some(HashKey::EMPTY), inputs[0].placement.amps(), 0.0);
        costing.row_set(class, Storage::Piped, costing.carry(collected, class))
    }

    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], output: &RowSet) {
        let rows = &inputs[0].volume;
        let kept = costing.prepared.rows(output.class);
        costing.start_step_reading(meter, inputs[0]);
        meter.charge(rows.amps, |amp| Operation::Select { rows: rows.rows(amp), kept: rows.rows(amp).min(kept) });
        let collected = Amount::new(rows.total().min(kept * rows.amps), rows.width);
        meter.charge(1.0, |_| Operation::Receive(collected));
        meter.charge(1.0, |_| Operation::Select { rows: collected.rows, kept });
        meter.hold(SpawnedTask::WorkOne);
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let Rel::Top { top, .. } = builder.costing.prepared.rel(self.0) else { unreachable!("the member is a TOP") };
        let [step] = charged.steps();
        builder.assign(step, charged.choice, Operator::Top(Arc::clone(top)), charged.take_inputs::<1>());
        Source::step(step)
    }
}
