//! The compact table of steps.

use itertools::Itertools;
use spoolcast_model::steps::{Amps, Output, Plan, Step};

use crate::flow::is_bookkeeping;
use crate::grid::{Grid, cell};
use crate::words;

// Characters to a line of the columns that wrap, so that the table is about as wide as the page.
const OPERATION_WIDTH: usize = 20;
const READS_WIDTH: usize = 24;
const GEOGRAPHY_WIDTH: usize = 28;
/// The characters of a remark, which may hold a whole query or a step that was not understood.
const LONGEST_REMARK: usize = 2000;

const HEADINGS: [&str; 10] =
    ["step", "operation", "reads", ">spool", "geography", ">rows", ">size", ">skew", ">time", "confidence"];

/// One row for each spool or changed table, then the totals and the notes. Locks and the end of the transaction are
/// left to [`prose`](crate::prose()).
pub fn table(plan: &Plan) -> String {
    let mut grid = Grid::new(&HEADINGS);
    let is_all_bookkeeping = plan.steps.iter().all(is_bookkeeping);
    for step in plan.steps.iter().filter(|step| is_all_bookkeeping || !is_bookkeeping(step)) {
        add_step(&mut grid, step);
    }

    let mut remarks = Vec::new();
    remarks.extend(totals(plan).map(|_| summary(plan)));
    for step in &plan.steps {
        remarks.extend(step_remarks(step).iter().map(|remark| format!("Step {}: {remark}", words::number(step))));
    }
    remarks.extend_from_slice(&plan.notes);

    let mut text = grid.to_string();
    let options = textwrap::Options::new(words::PAGE_WIDTH).subsequent_indent("  ");
    for remark in &remarks {
        text += &format!("{}\n", textwrap::fill(&words::clip(remark, LONGEST_REMARK), &options));
    }
    text
}

/// A plan's totals in one sentence, or nothing if it states none.
pub fn summary(plan: &Plan) -> String {
    totals(plan).map(|totals| format!("Estimated: {totals}.")).unwrap_or_default()
}

/// The totals that a plan states, as a list.
pub(crate) fn totals(plan: &Plan) -> Option<String> {
    let figures = [
        plan.cost.elapsed_s.map(|s| format!("{} elapsed", words::seconds(s))),
        plan.cost.cpu_s.map(|s| format!("{} CPU", words::seconds(s))),
        plan.cost.io.map(|io| format!("{} I/Os", words::short(io))),
        plan.cost.spool_bytes.map(|bytes| format!("{} peak spool", words::bytes(bytes))),
        plan.rows.map(words::rows),
        plan.amp_count.map(|amps| words::plural(amps as usize, "AMP")),
    ];
    let list = figures.into_iter().flatten().join(", ");
    if list.is_empty() { None } else { Some(list) }
}

/// A row for each spool that the step writes, or one if it writes none.
fn add_step(grid: &mut Grid, step: &Step) {
    // These are taken by the first row, and left empty in the others.
    let mut lead = [words::number(step), operation_cell(step), reads_cell(step)];
    let mut time = step.cost.elapsed_s.map(words::seconds);
    for output in step.outputs().map(Some).pad_using(1, |_| None) {
        let rest = [
            output.map(|output| output.spool.to_string()),
            output.map(geography_cell),
            output.map_or(step.rows, |output| output.rows).map(words::short),
            output.and_then(|output| output.bytes).map(words::bytes),
            output.and_then(|output| output.skew).map(|skew| format!("{skew:.1}")),
            time.take(),
            output.map_or(step.confidence, |output| output.confidence).map(words::confidence),
        ];
        grid.row(std::mem::take(&mut lead).into_iter().chain(rest.map(Option::unwrap_or_default)));
    }
}

fn operation_cell(step: &Step) -> String {
    let amps = match step.amps {
        Some(Amps::One) => "single-AMP ",
        Some(Amps::Two) => "two-AMP ",
        Some(Amps::Group) => "group-AMP ",
        Some(Amps::All) | None => "",
    };
    let mut phrases = vec![format!("{amps}{}", words::operation(step))];
    phrases.extend(step.unless_updated_in.iter().map(|update| format!("if no update in {update}")));
    phrases.extend(step.repeats.map(|times| format!("{} times", words::count(times))));
    cell(phrases, OPERATION_WIDTH)
}

fn reads_cell(step: &Step) -> String {
    let mut phrases = Vec::new();
    for input in step.all_inputs() {
        phrases.push(words::source_and_last_use(input));
        phrases.extend(words::access(input).map(|access| format!(" {access}")));
    }
    cell(phrases, READS_WIDTH)
}

fn geography_cell(output: &Output) -> String {
    cell(words::geography(output).into_iter().chain(words::arrangement(output)), GEOGRAPHY_WIDTH)
}

fn step_remarks(step: &Step) -> Vec<String> {
    let mut remarks = Vec::new();
    if step.not_understood {
        remarks.extend(step.text.as_ref().map(|text| format!("not understood: {text}")));
    }
    remarks.extend_from_slice(&step.notes);
    for range in step.outputs().filter_map(|output| output.skew_range.as_ref()) {
        remarks.push(format!(
            "skew lies between {:.1} and {:.1}; to settle it, run {}",
            range.low, range.high, range.query
        ));
    }
    remarks
}
