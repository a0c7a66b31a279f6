//! A replayed plan as text, and rows as CSV.

use std::fmt;

use itertools::Itertools;
use spoolcast_algebra::Value;
use spoolcast_model::Plan;
use spoolcast_replay::Answer;
use spoolcast_report::{self as report, Grid, words};

use super::outcome::{ReplayedPlan, cell};

/// The rows of a result that the text shows. JSON and CSV have them all.
const SHOWN_ROWS: usize = 10;
/// The characters of a name or a value, and of a geography, that keep the tables to about a terminal's width.
const CELL_WIDTH: usize = 30;
const GEOGRAPHY_WIDTH: usize = 50;

impl fmt::Display for ReplayedPlan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(plan) = &self.plan else { return f.write_str("Not replayed: it changes no rows.") };
        let parts = [self.spools(plan).to_string(), self.summary(plan), self.first_rows().to_string()];
        parts.iter().map(|part| part.trim_end()).filter(|part| !part.is_empty()).format("\n").fmt(f)
    }
}

impl ReplayedPlan {
    /// Each spool's estimates beside what it held.
    fn spools(&self, plan: &Plan) -> Grid {
        let mut grid = Grid::new(&[
            ">Spool",
            "Step",
            "Holds",
            "Geography",
            ">Est. rows",
            ">Actual rows",
            ">Est. skew",
            ">Actual skew",
        ]);
        let writes = plan.steps.iter().flat_map(|step| step.outputs().map(move |output| (step, output))).collect_vec();
        // Of several steps that add to one spool, the last has the whole.
        let last_writes = writes.into_iter().rev().unique_by(|(_, output)| output.spool).collect_vec();
        for (step, output) in last_writes.into_iter().rev() {
            let Some(actual) = self.actual_spools.iter().find(|actual| actual.spool == output.spool) else { continue };
            grid.row([
                output.spool.to_string(),
                format!("{} {}", words::number(step), words::operation(step)),
                words::clip(&output.aliases.join(", "), CELL_WIDTH),
                words::clip(&words::geography(output).unwrap_or_default(), GEOGRAPHY_WIDTH),
                output.rows.map(words::count).unwrap_or_default(),
                words::count(actual.rows as f64),
                output.skew.map(|skew| format!("{skew:.1}")).unwrap_or_default(),
                format!("{:.1}", actual.skew),
            ]);
        }
        grid
    }

    fn summary(&self, plan: &Plan) -> String {
        let verb = if self.answer.columns.is_empty() { "Changed" } else { "Returned" };
        let actual = words::plural(self.actual_rows, "row");
        let estimate = words::count(plan.rows.unwrap_or(0.0));
        let mut summary = format!("{verb} {actual} (estimated: {estimate}).");
        if self.answer.rows.len() > SHOWN_ROWS {
            summary += &format!(" The first {SHOWN_ROWS}:");
        }
        summary
    }

    fn first_rows(&self) -> Grid {
        let titles = self.answer.columns.iter().map(|(name, _)| words::clip(name.as_str(), CELL_WIDTH)).collect_vec();
        let mut grid = Grid::new(&titles.iter().map(String::as_str).collect_vec());
        // BTEQ shows NULL as a question mark.
        let shown = |value: &Value| if value.is_null() { "?".into() } else { words::clip(&cell(value), CELL_WIDTH) };
        for row in self.answer.rows.iter().take(SHOWN_ROWS) {
            grid.row(row.iter().map(shown));
        }
        grid
    }
}

/// A row of titles, then the rows.
pub(super) fn csv(answer: &Answer) -> String {
    let titles = answer.columns.iter().map(|(name, _)| name.to_string()).collect_vec();
    let rows = answer.rows.iter().map(|row| row.iter().map(cell).collect_vec());
    report::csv([titles].into_iter().chain(rows))
}
