//! Where the time of a slow plan goes.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;
use spoolcast_catalog::System;
use spoolcast_model::steps::{Counted, Plan, Step};

use crate::words;

/// Nobody tunes a statement that takes less.
const SLOW_SECONDS: f64 = 1.0;
/// A step that takes less of the time is named only if it is the dearest.
const NOTABLE_SHARE: f64 = 0.1;
/// More would only repeat the table of steps.
const MOST_STEPS: usize = 3;

/// One step's part of a plan's time.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TimeSpent {
    /// As in the table of steps: `3`, or `3.1` for a parallel step.
    pub step: String,
    /// What the step does, and to what.
    pub operation: String,
    /// The step's own time.
    pub elapsed_s: f64,
    /// Of the time of all steps together.
    pub share: f64,
    /// The kind of work that takes most of the step's time, as in the `cost` settings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub main_work: Option<&'static str>,
}

/// The dearest steps of a plan that was made on `system`, the dearest first. A plan that is not slow has none.
pub fn time_spent(plan: &Plan, system: &System) -> Vec<TimeSpent> {
    if plan.cost.elapsed() < SLOW_SECONDS {
        return Vec::new();
    }
    let total: f64 = plan.steps.iter().map(|step| step.cost.elapsed()).sum();
    let dearest = plan.steps.iter().sorted_by(|a, b| b.cost.elapsed().total_cmp(&a.cost.elapsed()));
    let mut spent = dearest.take(MOST_STEPS).map(|step| TimeSpent::of(step, total, system));
    let first = spent.next();
    first.into_iter().chain(spent.filter(|spent| spent.share >= NOTABLE_SHARE)).collect()
}

impl TimeSpent {
    fn of(step: &Step, total: f64, system: &System) -> Self {
        let mut operation = words::operation(step);
        if !step.inputs.is_empty() {
            operation += &format!(" from {}", step.all_inputs().map(words::source).format(" and "));
        }
        if let Some(geography) = step.output.as_ref().and_then(words::geography) {
            operation += &format!(", {geography}");
        }
        let seconds = |counted: &Counted| counted.fullest * system.cost[counted.kind];
        let main_work = step.work.iter().max_by(|a, b| seconds(a).total_cmp(&seconds(b)));
        Self {
            step: words::number(step),
            operation,
            elapsed_s: step.cost.elapsed(),
            share: step.cost.elapsed() / total,
            main_work: main_work.map(|counted| counted.kind.name()),
        }
    }
}

impl fmt::Display for TimeSpent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let seconds = words::seconds(self.elapsed_s);
        let share = words::percent(self.share);
        write!(f, "Step {} takes {seconds} ({share}): {}.", self.step, self.operation)?;
        match self.main_work {
            Some(work) => write!(f, " Its dearest work is `{work}`."),
            None => Ok(()),
        }
    }
}
