//! Winners and losers of a change.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;
use spoolcast_catalog::Objective;
use spoolcast_report::{Grid, words};

use super::workload::Member;
use crate::planner::Planned;

/// A cost that moves by less than this share counts as the same.
pub(crate) const TOLERANCE: f64 = 0.005;

/// A workload before and after a change. Its text lists the winners and the losers.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// The unit of the costs.
    pub objective: Objective,
    pub statements: Vec<Difference>,
}

/// One statement before and after.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    pub name: String,
    pub weight: f64,
    /// The cost of one run.
    pub before: f64,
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

    /// The totals in a sentence.
    pub fn summary(&self) -> String {
        let (before, after) = (self.before(), self.after());
        let [old, new] = [before, after].map(|cost| amount(self.objective, cost));
        format!("Predicted {}: {old} before, {new} after ({}).", quantity(self.objective), movement(before, after))
    }

    /// Some of the statements as a table.
    pub(crate) fn grid(&self, heading: &str, statements: &[&Difference]) -> Grid {
        let mut grid = Grid::new(&[heading, ">weight", ">before", ">after", ">change", "plan"]);
        let is_weighted = self.statements.iter().any(|it| it.weight != 1.0);
        for it in statements {
            grid.row([
                words::clip(&it.name, 60),
                if is_weighted { it.weight.to_string() } else { String::new() },
                amount(self.objective, it.before),
                amount(self.objective, it.after),
                movement(it.before, it.after),
                if it.plan_changed { "changed" } else { "same" }.into(),
            ]);
        }
        grid
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (winners, losers) = (self.winners(), self.losers());
        for (heading, list) in [("Winners", &winners), ("Losers", &losers)].iter().filter(|(_, list)| !list.is_empty())
        {
            writeln!(f, "{}", self.grid(heading, list))?;
        }
        let (better, worse) = (winners.len(), losers.len());
        let (all, same) = (words::plural(self.statements.len(), "statement"), self.statements.len() - better - worse);
        writeln!(f, "Of {all}: {better} cheaper, {worse} dearer, {same} the same.\n{}", self.summary())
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

/// `-35%`, `+8%` or `12.0x`.
fn movement(before: f64, after: f64) -> String {
    match after / before {
        ratio if ratio.is_nan() || (ratio - 1.0).abs() <= TOLERANCE => "no change".into(),
        ratio @ ..1.0 => format!("-{}", words::percent(1.0 - ratio)),
        ratio @ ..2.0 => format!("+{}", words::percent(ratio - 1.0)),
        f64::INFINITY => "new".into(),
        ratio => format!("{ratio:.1}x"),
    }
}
