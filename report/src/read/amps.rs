//! Infers the number of AMPs: a duplicated spool has its source's rows once for every AMP.

use itertools::Itertools;
use spoolcast_model::steps::{Geography, Op, Plan, Step};

use crate::flow::Flow;
use crate::words;

/// A step that duplicates all the rows of a spool whose size is stated.
struct Duplication {
    step: String,
    source_rows: u64,
    copies: u64,
}

/// Sets the plan's AMP count if its steps show it, and notes what they show.
pub(super) fn infer_count(plan: &mut Plan) {
    let flow = Flow::new(plan);
    let duplications =
        plan.steps.iter().enumerate().filter_map(|(at, step)| duplication(&flow, at, step)).collect_vec();
    let votes = duplications.iter().counts_by(|duplication| duplication.copies);
    if let Some(Duplication { step, source_rows, copies }) = duplications.iter().max_by_key(|each| votes[&each.copies])
    {
        plan.amp_count = u32::try_from(*copies).ok();
        let [amps, source, rows] = [*copies, *source_rows, copies * source_rows].map(|n| words::count(n as f64));
        plan.notes.push(format!("The system has {amps} AMPs: step {step} duplicates {source} to {rows} rows."));
        return;
    }
    let divisor = plan.steps.iter().flat_map(duplicated_rows).fold(0, greatest_common_divisor);
    if divisor > 1 {
        let divisor = words::count(divisor as f64);
        plan.notes.push(format!("The AMP count divides {divisor}, as it does the rows of every duplicated spool."));
    }
}

fn duplicated_rows(step: &Step) -> impl Iterator<Item = u64> {
    let duplicated = step.outputs().filter(|output| output.geography == Some(Geography::Duplicated));
    duplicated.filter_map(|output| output.rows).map(|rows| rows as u64)
}

fn duplication(flow: &Flow, at: usize, step: &Step) -> Option<Duplication> {
    let [input] = &step.inputs[..] else { return None };
    if step.op != Op::Retrieve || input.condition.is_some() || !step.more_outputs.is_empty() {
        return None;
    }
    let rows = duplicated_rows(step).next()?;
    let source_rows = flow.spool(at, input)?.rows? as u64;
    if source_rows == 0 || rows <= source_rows || rows % source_rows != 0 {
        return None;
    }
    Some(Duplication { step: words::number(step), source_rows, copies: rows / source_rows })
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
