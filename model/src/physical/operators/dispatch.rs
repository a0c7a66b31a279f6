//! The DISPATCHER RETRIEVE step, which hands the one row of a subquery to later steps as parameters (manual, p. 446).

use crate::cost::{Amp, Meter, Operation};
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::candidate::Candidate;
use crate::physical::costing::Costing;
use crate::physical::memo::{Memo, Required};
use crate::physical::plan::Operator;
use crate::physical::row_set::{RowSet, Storage};

/// It has the place of its subquery among the statement's.
#[derive(Clone, Copy, Debug)]
struct Dispatch(usize);

/// The best way to run each subquery that runs first. `None` if one has no plan.
pub(crate) fn dispatches<'a>(memo: &mut impl Memo<'a>) -> Option<Vec<&'a Candidate<'a>>> {
    let costing = memo.costing();
    let subqueries = costing.prepared.space().dispatched.iter().enumerate();
    subqueries
        .map(|(number, subquery)| {
            let spools = memo.winners(subquery.root, Required::Local).iter().filter(|local| local.rows.is_spool());
            let ways = spools.map(|spool| Candidate::new(costing, Dispatch(number), &[spool]));
            memo.best_of(ways).first().copied()
        })
        .collect()
}

/// Adds the steps of the subqueries that come after just so many definitions.
pub(super) fn dispatch_subqueries(builder: &mut Builder, definitions_before: usize) {
    let subqueries = &builder.costing.prepared.space().dispatched;
    for (subquery, &choice) in subqueries.iter().zip(&builder.choices.dispatches) {
        if subquery.definitions_before == definitions_before {
            builder.build(choice);
        }
    }
}

impl Algorithm for Dispatch {
    fn role(&self) -> Role {
        Role::Action
    }

    fn output(&self, costing: &Costing, inputs: &[&RowSet]) -> RowSet {
        costing.row_set(inputs[0].class, Storage::Piped, inputs[0].placement)
    }

    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], _: &RowSet) {
        costing.start_step_reading(meter, inputs[0]);
        meter.charge(1.0, |_| Operation::Receive(inputs[0].volume.on(Amp::Fullest)));
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let [input] = charged.take_inputs();
        let [step] = charged.steps();
        let values = builder.costing.prepared.space().dispatched[self.0].values.clone();
        builder.step(step).operator = Operator::Dispatch { values };
        builder.attach(step, input.source);
        Source::step(step)
    }
}
