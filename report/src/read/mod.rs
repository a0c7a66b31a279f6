//! Reads Teradata's EXPLAIN text into the steps that the model makes.
//!
//! The wording changes from release to release, but its phrases do not. So a step is searched for the phrases that
//! matter, in any order and among any others, and is not parsed by a grammar of whole sentences. Words that no
//! phrase accounts for are quoted in a note on their step.

mod amps;
mod figures;
mod joins;
mod locks;
mod masked;
mod outline;
mod paste;
mod source;
mod spools;
mod starts;
mod step;
mod verbs;

use itertools::Itertools;
use spoolcast_model::steps::{Op, Plan, Step};

use crate::flow::Flow;
use figures::duration;

const LACKS_START: &str = "The text lacks the start of the plan.";
const LACKS_END: &str = "The text lacks the end of the plan.";

/// The text holds nothing that reads as a step of an EXPLAIN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no EXPLAIN step found; expected text such as \"1) First, we do an all-AMPs RETRIEVE step from ...\"")]
pub struct NoSteps;

/// Whether the text holds steps of an EXPLAIN.
pub fn is_explain(text: &str) -> bool {
    regex!(r"(?i)\bfirst,[\s|]+we[\s|]+(?:lock|do)\b|\bwe[\s|]+do[\s|]+an?[\s|]+\w+-[\s|]*AMP|size[\s|]+of[\s|]+spool[\s|]+\d").is_match(text)
}

/// Every EXPLAIN in the text, in order. Text around them is passed over. A plan holds what its text states and the
/// AMP count that follows from it; a step in unknown words is kept and marked.
pub fn read_explain(text: &str) -> Result<Vec<Plan>, NoSteps> {
    let text = paste::as_one_line(text);
    let plans = outline::outlines(&text).iter().map(read_plan).collect_vec();
    let says_something = |step: &Step| !step.not_understood || step.output.is_some() || step.join.is_some();
    if plans.iter().flat_map(|plan| &plan.steps).any(says_something) { Ok(plans) } else { Err(NoSteps) }
}

/// Why a plan that was read cannot be relied on as a whole, if it cannot.
pub fn flaw(plan: &Plan) -> Option<String> {
    if let Some(step) = plan.steps.iter().find(|step| step.not_understood) {
        return Some(format!("step {} of the plan is not understood", crate::words::number(step)));
    }
    let flow = Flow::new(plan);
    for (at, step) in plan.steps.iter().enumerate() {
        let mut unwritten = step.all_inputs().filter(|input| flow.writers(at, input).is_empty());
        if let Some(spool) = unwritten.find_map(|input| input.spool) {
            return Some(format!("the text is incomplete: no step of it writes Spool {spool}"));
        }
    }
    plan.notes.iter().any(|note| note == LACKS_END).then(|| "the text lacks the end of the plan".to_owned())
}

fn read_plan(outline: &outline::ExplainOutline) -> Plan {
    let mut plan = Plan::default();
    for paragraph in &outline.steps {
        let step = step::read(paragraph, &mut plan.steps);
        plan.steps.push(step);
    }
    plan.cost.elapsed_s =
        regex!(r"(?i)total estimated time is (.*)").captures(outline.closing).and_then(|found| duration(&found[1]));
    plan.result_spool =
        regex!(r"(?i)contents of spool (\d+)").captures(outline.closing).and_then(|found| found[1].parse().ok());
    plan.rows = result_rows(&plan);
    let first = &outline.steps[0];
    if first.number > 1 || !first.text.starts_with(char::is_uppercase) {
        plan.notes.push(LACKS_START.to_owned());
    }
    if outline.closing.is_empty() && plan.steps.iter().all(|step| step.detail.as_deref() != Some("END TRANSACTION")) {
        plan.notes.push(LACKS_END.to_owned());
    }
    amps::infer_count(&mut plan);
    plan
}

fn result_rows(plan: &Plan) -> Option<f64> {
    let last_first = plan.steps.iter().rev();
    match plan.result_spool {
        Some(spool) => last_first.flat_map(Step::outputs).find(|output| output.spool == spool)?.rows,
        None => last_first.filter(|step| step.op != Op::Other).find_map(|step| step.rows),
    }
}
