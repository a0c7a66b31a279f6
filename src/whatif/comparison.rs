//! Winners and losers of a change.

use itertools::Itertools;
use serde::Serialize;
use spoolcast_catalog::Objective;
use spoolcast_report::words;

use super::workload::Member;
use crate::planner::Planned;

/// A cost that moves by less than this share counts as the same.
pub(crate) const TOLERANCE: f64 = 0.005;

/// A workload before and after a change. Its text lists the winners and the losers.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// The unit of the costs.
    pub objective: Objective,
    /// In the order of the workload.
    pub statements: Vec<Difference>,
}

/// What a [`Comparison`] comes to. It serializes as the `comparison` of `whatif`'s JSON.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ComparisonTotals<'a> {
    /// The unit of the costs.
    pub objective: Objective,
    /// The weighted total before.
    pub before: f64,
    /// The weighted total after.
    pub after: f64,
    /// The greatest saving first.
    pub winners: Vec<&'a Difference>,
    /// The greatest loss first.
    pub losers: Vec<&'a Difference>,
}

/// One statement before and after.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// Its [`Member::name`].
    pub name: String,
    /// How often it runs.
    pub weight: f64,
    /// The cost of one run without the change.
    pub before: f64,
    /// The cost of one run with it.
    pub after: f64,
    /// Whether it reads, moves or joins its tables in another way.
    pub plan_changed: bool,
}

impl Difference {
    /// Both costs are in the unit of the objective of `before`.
    pub fn new(member: &Member, before: &Planned, after: &Planned) -> Self {
        Self {
            name: member.name.clone(),
            weight: member.weight,
            before: before.cost(),
            after: after.physical.cost.of(before.catalog.system.objective),
            plan_changed: before.identity() != after.identity(),
        }
    }

    /// The cost saved over all its runs; negative for a loser.
    pub fn saving(&self) -> f64 {
        self.weight * (self.before - self.after)
    }
}

impl Comparison {
    /// The weighted total before.
    pub fn before(&self) -> f64 {
        self.statements.iter().map(|it| it.weight * it.before).sum()
    }

    /// The weighted total after.
    pub fn after(&self) -> f64 {
        self.statements.iter().map(|it| it.weight * it.after).sum()
    }

    /// The statements that get cheaper, the greatest saving first.
    pub fn winners(&self) -> Vec<&Difference> {
        self.sorted(|it| it.after < (1.0 - TOLERANCE) * it.before)
    }

    /// The statements that get dearer, the greatest loss first.
    pub fn losers(&self) -> Vec<&Difference> {
        self.sorted(|it| it.after > (1.0 + TOLERANCE) * it.before)
    }

    fn sorted(&self, keep: impl Fn(&&Difference) -> bool) -> Vec<&Difference> {
        self.statements.iter().filter(keep).sorted_by(|a, b| b.saving().abs().total_cmp(&a.saving().abs())).collect()
    }

    /// Both totals, with the winners and the losers.
    pub fn totals(&self) -> ComparisonTotals<'_> {
        ComparisonTotals {
            objective: self.objective,
            before: self.before(),
            after: self.after(),
            winners: self.winners(),
            losers: self.losers(),
        }
    }
}

/// What an objective measures.
pub(crate) fn quantity(objective: Objective) -> &'static str {
    match objective {
        Objective::Elapsed => "elapsed time",
        Objective::Cpu => "CPU time",
        Objective::Io => "I/O",
        Objective::Spool => "spool",
    }
}

/// A cost with its unit.
pub(crate) fn amount(objective: Objective, cost: f64) -> String {
    let size = match objective {
        Objective::Elapsed | Objective::Cpu => words::seconds(cost.abs()),
        Objective::Io => words::short(cost.abs()),
        Objective::Spool => words::bytes(cost.abs()),
    };
    if cost < 0.0 { format!("-{size}") } else { size }
}
