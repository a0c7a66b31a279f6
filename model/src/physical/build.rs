//! From the choices of a search to a priced plan.

use std::sync::Arc;

use spoolcast_algebra::Action;
use spoolcast_catalog::TransactionMode;

use super::builder::Builder;
use super::choices::Choices;
use super::costing::Costing;
use super::locks::Locking;
use super::operators::build_preliminaries;
use super::plan::{Destination, Operator, Physical, Step};
use super::schedule::{add_up_costs, number_steps};
use crate::steps::Amps;

/// Builds a chosen plan. `costing` must know the hash keys of `choices`.
pub(crate) fn build(costing: &Costing, choices: Choices) -> Physical {
    let mut builder = Builder::new(costing, &choices);
    build_preliminaries(&mut builder);
    builder.build(choices.ending());

    // As the search does, this leaves out locks and the overlap of parallel steps.
    let each_step = builder.plan.steps.iter().zip(&builder.ledger.steps);
    let priced = each_step.map(|(step, work)| step.repeats * costing.rates.price_of_step(work)).sum();

    let needs_table_locks = builder.plan.steps.iter().any(needs_table_lock);
    if needs_table_locks {
        // In ANSI mode the transaction lasts until a COMMIT (manual, p. 387).
        let end = (costing.system.mode != TransactionMode::Ansi).then_some(Operator::End);
        for operator in end.into_iter().chain([Operator::Lock]) {
            let step = builder.add_step(|meter| costing.start_step_on_all_amps(meter));
            builder.step(step).operator = operator;
        }
    }
    let Builder { mut plan, ledger, .. } = builder;
    for (step, work) in plan.steps.iter_mut().zip(ledger.steps) {
        step.total = work.total;
        step.fullest = work.fullest;
        step.tasks = work.tasks;
    }
    if needs_table_locks {
        move_last_step_to_the_front(&mut plan);
    }
    let proxy_locks = Locking { prepared: costing.prepared, steps: &plan.steps }.proxies().len();
    number_steps(&mut plan, proxy_locks);
    add_up_costs(&mut plan, costing.system);

    let space = costing.prepared.space();
    let rows = match space.action {
        Action::CollectStatistics { .. } => 0.0,
        _ => costing.prepared.rows(space.root),
    };
    Physical { rows, map: costing.map.clone(), objective: choices.cost, priced, choices: Arc::new(choices), ..plan }
}

/// A step on all AMPs needs table locks, which a last step releases. Others lock row hashes as they go.
fn needs_table_lock(step: &Step) -> bool {
    let reads_a_table = step.table_reads().next().is_some();
    step.amps == Amps::All
        && (reads_a_table || matches!(step.destination, Destination::Action | Destination::JoinIndex { .. }))
}

fn move_last_step_to_the_front(plan: &mut Physical) {
    plan.steps.rotate_right(1);
    for recursion in &mut plan.loops {
        recursion.steps = recursion.steps.start + 1..recursion.steps.end + 1;
    }
}
