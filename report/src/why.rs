//! Why each step is as it is: the work behind its cost, and the alternatives that lost to it.

use spoolcast_catalog::{Objective, System};
use spoolcast_model::steps::{Plan, Step};

use crate::flow::is_bookkeeping;
use crate::grid::Grid;
use crate::words;

/// The characters to a line of an alternative, which leaves room on the page for its cost.
const ALTERNATIVE_WIDTH: usize = 88;

/// For each step of a plan that was made on `system`, the work counted and any alternatives with their cost.
pub fn why(plan: &Plan, system: &System) -> String {
    let mut text = String::new();
    for step in plan.steps.iter().filter(|step| !is_bookkeeping(step)) {
        let tables = work_table(step, system) + &alternatives_table(step, system.objective);
        text += &format!("Step {}, {}\n", words::number(step), words::operation(step));
        text += &textwrap::indent(&tables, "  ");
    }
    text
}

fn work_table(step: &Step, system: &System) -> String {
    let mut grid = Grid::new(&["work", ">in all", ">on the fullest AMP", ">time there"]);
    for counted in &step.work {
        let time = words::seconds(counted.fullest * system.cost[counted.kind]);
        grid.row([counted.kind.name().into(), words::short(counted.total), words::short(counted.fullest), time]);
    }
    if let Some(wait) = step.wait_s.filter(|&wait| wait > 0.0) {
        grid.row(["wait for worker tasks".into(), String::new(), String::new(), words::seconds(wait)]);
    }
    grid.to_string()
}

fn alternatives_table(step: &Step, objective: Objective) -> String {
    let Some(first) = step.alternatives.first() else { return String::new() };
    let unit = if objective == Objective::Io { " I/Os" } else { "" };
    let cost = |cost: f64| words::amount(objective, cost) + unit;
    let mut grid = Grid::new(&[">cost", "way, with its inputs, as the optimizer sees it"]);
    grid.row([cost(first.chosen_cost), "the one chosen".into()]);
    for other in &step.alternatives {
        let summary = words::clip(&other.summary, words::SENTENCE_WIDTH);
        grid.row([cost(other.cost), textwrap::fill(&summary, ALTERNATIVE_WIDTH)]);
    }
    grid.to_string()
}
