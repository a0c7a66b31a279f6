//! The RETRIEVE step, which reads stored rows so that they can be sent or written.

use crate::cost::Meter;
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::candidate::Candidate;
use crate::physical::costing::Costing;
use crate::physical::row_set::{RowSet, Storage};

#[derive(Clone, Copy, Debug)]
pub(super) struct Retrieve;

/// The rows coming out of a step: a RETRIEVE, unless they already do.
pub(crate) fn piped<'a>(costing: &'a Costing, input: &'a Candidate<'a>) -> &'a Candidate<'a> {
    if input.rows.is_piped() {
        return input;
    }
    let retrieved = input.retrieved.get().unwrap_or_else(|| Candidate::new(costing, Retrieve, &[input]));
    input.retrieved.set(Some(retrieved));
    retrieved
}

impl Algorithm for Retrieve {
    fn role(&self) -> Role {
        Role::Enforcer
    }

    fn output(&self, _: &Costing, inputs: &[&RowSet]) -> RowSet {
        RowSet { storage: Storage::Piped, ..*inputs[0] }
    }

    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], _: &RowSet) {
        costing.start_step_reading(meter, inputs[0]);
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let [input] = charged.take_inputs();
        let [step] = charged.steps();
        if input.rows.table().is_some() {
            // The choice that this step shows is that of the access path.
            builder.step(step).choice = Some(input.choice);
        }
        builder.attach(step, input.source);
        Source::step(step)
    }
}
