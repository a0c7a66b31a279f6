//! Where two plans for one statement differ. Either may be predicted or real.

mod choice;
mod plan;
mod verdicts;

use std::collections::BTreeMap;

use itertools::Itertools;
use spoolcast_model::steps::Plan;

pub use choice::is_column;
pub use verdicts::{Aspect, FarEstimate, Stated, Verdict, join_count, verdicts};

use plan::{ComparedPlan, Decision, Topic, decisions_by_topic};

/// The differences that a tuner looks for, in words: how each table is read and moved, how and in what order the
/// tables are joined, and where groups are finished. Estimates do not count, nor does what one plan leaves unsaid.
/// No difference means that the two are the same plan.
pub fn differences(before: &Plan, after: &Plan) -> Vec<String> {
    let mut differences = Vec::new();
    for ((_, subject), pairs) in decisions_by_topic(before, after) {
        let agree = pairs.iter().all(|pair| pair.as_ref().both().is_some_and(|(old, new)| old.agrees_with(new)));
        if !agree {
            let old = in_words(pairs.iter().filter_map(|pair| pair.as_ref().left()));
            let new = in_words(pairs.iter().filter_map(|pair| pair.as_ref().right()));
            differences.push(format!("{subject}: {old} -> {new}"));
        }
    }
    differences
}

fn in_words<'a>(decisions: impl Iterator<Item = &'a Decision>) -> String {
    let words = decisions.map(Decision::words).join("; ");
    if words.is_empty() { "absent".to_owned() } else { words }
}

/// The share of all their tables that both plans read: near 1 for two plans of one statement.
pub fn likeness(a: &Plan, b: &Plan) -> f64 {
    let in_a = ComparedPlan::new(a, b).table_names();
    let in_b = ComparedPlan::new(b, a).table_names();
    in_a.intersection(&in_b).count() as f64 / in_a.union(&in_b).count().max(1) as f64
}

/// The indexes of the steps that do the same job in two plans. One plan may lack it.
pub(crate) struct StepPair {
    pub before: Option<usize>,
    pub after: Option<usize>,
    /// Whether both do it, and in the same way.
    pub is_same: bool,
}

/// Pairs the steps of two plans, in the order of the first.
pub(crate) fn align(before: &Plan, after: &Plan) -> Vec<StepPair> {
    let old = ComparedPlan::new(before, after);
    let new = ComparedPlan::new(after, before);
    // Each list has its earliest step last, to be popped first.
    let mut unpaired: BTreeMap<Topic, Vec<usize>> = BTreeMap::new();
    for at in new.working_steps().rev() {
        unpaired.entry(new.topic(at)).or_default().push(at);
    }
    let partners =
        old.working_steps().map(|at| (at, unpaired.get_mut(&old.topic(at)).and_then(Vec::pop))).collect_vec();

    let added = |at| StepPair { before: None, after: Some(at), is_same: false };
    let mut only_new = unpaired.into_values().flatten().sorted().peekable();
    let mut pairs = Vec::new();
    for (at, partner) in partners {
        pairs.extend(only_new.peeking_take_while(|&extra| Some(extra) < partner).map(added));
        let is_same = partner.is_some_and(|partner| old.manner(at).agrees_with(&new.manner(partner)));
        pairs.push(StepPair { before: Some(at), after: partner, is_same });
    }
    pairs.extend(only_new.map(added));
    pairs
}
