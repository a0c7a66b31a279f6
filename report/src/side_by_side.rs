//! Two plans in two columns.

use itertools::Itertools;
use spoolcast_model::steps::{Input, Output, Plan, Step};

use crate::compare::{StepPair, align, differences};
use crate::grid::{Grid, cell};
use crate::table::totals;
use crate::words;

/// The characters to a line of a step, so that two fit a wide terminal with their figures.
const STEP_WIDTH: usize = 40;
/// The characters of a spool's geography.
const GEOGRAPHY_WIDTH: usize = 48;

/// The two plans in two columns under `headings`, like steps level with each other, then their totals and their
/// [`differences`]. Between the columns `|` marks a changed step, and `<` and `>` one that only one plan has.
pub fn side_by_side(before: &Plan, after: &Plan, headings: [&str; 2]) -> String {
    let mut grid = Grid::new(&["", headings[0], ">rows", ">time", "", "", headings[1], ">rows", ">time"]);
    for pair in align(before, after) {
        let left = pair.before.map(|at| step_cells(&before.steps[at])).unwrap_or_default();
        let right = pair.after.map(|at| step_cells(&after.steps[at])).unwrap_or_default();
        grid.row(left.into_iter().chain([mark(&pair).to_owned()]).chain(right));
    }
    let mut text = grid.to_string();
    for (heading, plan) in headings.into_iter().zip([before, after]) {
        if let Some(totals) = totals(plan) {
            text += &format!("{heading}: {totals}.\n");
        }
    }

    let differences = differences(before, after);
    if differences.is_empty() {
        return text + "Both plans read, move and join the tables in the same way.\n";
    }
    text += "Differences:\n";
    let options = textwrap::Options::new(words::PAGE_WIDTH).initial_indent("  ").subsequent_indent("      ");
    for difference in &differences {
        text += &format!("{}\n", textwrap::fill(difference, &options));
    }
    text
}

fn mark(pair: &StepPair) -> &'static str {
    match (pair.before, pair.after) {
        (Some(_), Some(_)) if pair.is_same => "",
        (Some(_), Some(_)) => "|",
        (Some(_), None) => "<",
        (None, _) => ">",
    }
}

/// A step's number, what it does, its rows and its time.
fn step_cells(step: &Step) -> [String; 4] {
    let mut phrases = vec![format!("{}: {}", words::operation(step), step.all_inputs().map(reading).format(", "))];
    phrases.extend(step.outputs().map(writing));
    let rows = step.output.as_ref().map_or(step.rows, |output| output.rows);
    [
        words::number(step),
        cell(phrases, STEP_WIDTH),
        rows.map(words::short).unwrap_or_default(),
        step.cost.elapsed_s.map(words::seconds).unwrap_or_default(),
    ]
}

fn reading(input: &Input) -> String {
    match words::access(input) {
        Some(access) => format!("{} ({access})", words::source(input)),
        None => words::source(input),
    }
}

fn writing(output: &Output) -> String {
    let mut facts = vec![format!("-> Spool {}", output.spool)];
    facts.extend(words::geography(output).map(|geography| words::clip(&geography, GEOGRAPHY_WIDTH)));
    if let Some(skew @ words::NOTABLE_SKEW..) = output.skew {
        facts.push(format!("skew {skew:.1}"));
    }
    facts.extend(words::arrangement(output));
    facts.join(", ")
}
