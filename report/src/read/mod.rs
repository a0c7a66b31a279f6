//! Reads Teradata's EXPLAIN text into the steps that the model makes.
//!
//! The wording changes from release to release, but its phrases do not. So a step is searched for the phrases that
//! matter, in any order and among any others, and is not parsed by a grammar of whole sentences.

mod amps;
mod figures;
mod masked;
mod outline;
mod paste;
mod source;
mod spools;
mod starts;
mod step;

use itertools::Itertools;
use spoolcast_model::steps::{Plan, Step};

use figures::duration;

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

fn read_plan(outline: &outline::ExplainOutline) -> Plan {
    let mut plan = Plan { steps: outline.steps.iter().map(step::read).collect(), ..Plan::default() };
    plan.cost.elapsed_s =
        regex!(r"(?i)total estimated time is (.*)").captures(outline.closing).and_then(|found| duration(&found[1]));
    plan.result_spool =
        regex!(r"(?i)contents of spool (\d+)").captures(outline.closing).and_then(|found| found[1].parse().ok());
    plan.rows = result_rows(&plan);
    let first = &outline.steps[0];
    if first.number > 1 || !first.text.starts_with(char::is_uppercase) {
        plan.notes.push("The text lacks the start of the plan.".to_owned());
    }
    if outline.closing.is_empty() && plan.steps.iter().all(|step| step.detail.as_deref() != Some("END TRANSACTION")) {
        plan.notes.push("The text lacks the end of the plan.".to_owned());
    }
    amps::infer_count(&mut plan);
    plan
}

fn result_rows(plan: &Plan) -> Option<f64> {
    let mut last_first = plan.steps.iter().rev();
    match plan.result_spool {
        Some(spool) => last_first.flat_map(Step::outputs).find(|output| output.spool == spool)?.rows,
        None => last_first.find_map(|step| step.rows),
    }
}
