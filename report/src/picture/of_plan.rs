//! The diagram of a plan.

use itertools::Itertools;
use spoolcast_model::steps::{Geography, Input, Output, Plan, Step};

use super::{BOX_WIDTH, Band, Diagram, Edge, Flag, MOST_EDGES, Node, Stroke, Tone, box_lines, unqualified};
use crate::flow::{Flow, is_bookkeeping};
use crate::{compare, words};

/// A step stands out from this share of the plan's time.
const COSTLY_SHARE: f64 = 0.2;
/// A spool stands out from this skew, and from this many rows: a handful is always uneven, and harmless.
const ALARMING_SKEW: f64 = 2.0;
const ROWS_FOR_SKEW: f64 = 1e4;
/// In pixels: the line of a table or an empty spool, and how much wider that of the largest spool is.
const THINNEST_LINE: f64 = 1.2;
const LINE_GROWTH: f64 = 8.0;
/// A line grows with this power of its spool's size, so that sizes a thousandfold apart can both be seen.
const LINE_EXPONENT: f64 = 0.3;

impl Diagram {
    /// A plan from its tables down to its result. Colour shows geography, and a line's width the size of its spool.
    pub fn of_plan(plan: &Plan, title: &str) -> Diagram {
        Diagram::with_changes(plan, title, &[], largest_spool(&[plan]))
    }

    /// Two plans for one statement to one scale, with the steps that differ marked.
    pub fn of_pair(before: &Plan, after: &Plan, titles: [&str; 2]) -> Vec<Diagram> {
        let changed = compare::align(before, after).into_iter().filter(|pair| !pair.is_same).collect_vec();
        let changed_before = changed.iter().filter_map(|pair| pair.before).collect_vec();
        let changed_after = changed.iter().filter_map(|pair| pair.after).collect_vec();
        let largest = largest_spool(&[before, after]);
        vec![
            Diagram::with_changes(before, titles[0], &changed_before, largest),
            Diagram::with_changes(after, titles[1], &changed_after, largest),
        ]
    }

    fn with_changes(plan: &Plan, title: &str, changed_steps: &[usize], largest_spool: f64) -> Diagram {
        let mut diagram = Diagram {
            title: plan.cost.elapsed_s.map_or_else(|| title.to_owned(), |s| format!("{title}: {}", words::seconds(s))),
            legend: vec![
                (Tone::Local, "built locally"),
                (Tone::Redistributed, "redistributed"),
                (Tone::Duplicated, "duplicated"),
            ],
            ..Diagram::default()
        };
        let flow = Flow::new(plan);
        let total: f64 = plan.steps.iter().filter(|step| !is_bookkeeping(step)).map(|step| step.cost.elapsed()).sum();
        let longest = plan.steps.iter().map(|step| step.cost.elapsed()).fold(0.0, f64::max);
        let mut node_of_step = vec![0; plan.steps.len()];
        for (at, step) in plan.steps.iter().enumerate().filter(|(_, step)| !is_bookkeeping(step)) {
            // The step's own node follows those of its tables.
            let to = diagram.nodes.len() + step.all_inputs().filter(|input| input.table.is_some()).count();
            let arrow = |from, width, tone| Edge { from, to, width, tone, stroke: Stroke::Arrow };
            for input in step.all_inputs() {
                if input.table.is_some() {
                    diagram.edges.push(arrow(diagram.nodes.len(), THINNEST_LINE, Tone::Plain));
                    diagram.nodes.push(table_node(input));
                }
                for &(writer, spool) in flow.writers(at, input) {
                    let width = THINNEST_LINE + LINE_GROWTH * (size(spool) / largest_spool).powf(LINE_EXPONENT);
                    diagram.edges.push(arrow(node_of_step[writer], width, tone(spool)));
                }
            }
            let mut node = step_node(step);
            node.flags.extend(time_flag(step.cost.elapsed(), longest, total));
            node.flags.extend(skew_flag(step));
            if changed_steps.contains(&at) {
                node.flags.push(Flag { tone: Tone::Changed, text: "differs".to_owned() });
            }
            node_of_step[at] = to;
            diagram.nodes.push(node);
            if diagram.edges.len() > MOST_EDGES {
                return diagram.too_large();
            }
        }
        diagram
    }
}

fn time_flag(seconds: f64, longest: f64, total: f64) -> Option<Flag> {
    let is_one_of_several = seconds > 0.0 && seconds < total;
    let stands_out = is_one_of_several && (seconds == longest || seconds >= COSTLY_SHARE * total);
    stands_out.then(|| Flag { tone: Tone::Alarm, text: format!("{} of time", words::percent(seconds / total)) })
}

fn skew_flag(step: &Step) -> Option<Flag> {
    let skew = step.outputs().filter_map(|output| output.skew).fold(0.0, f64::max);
    let stands_out = skew >= ALARMING_SKEW && step.outputs().any(|output| output.rows >= Some(ROWS_FOR_SKEW));
    stands_out.then(|| Flag { tone: Tone::Alarm, text: format!("skew {skew:.1}") })
}

fn size(spool: &Output) -> f64 {
    spool.bytes.or(spool.rows).unwrap_or(0.0)
}

fn largest_spool(plans: &[&Plan]) -> f64 {
    plans.iter().flat_map(|plan| &plan.steps).flat_map(Step::outputs).map(size).fold(1.0, f64::max)
}

fn tone(spool: &Output) -> Tone {
    match spool.geography {
        Some(Geography::Local) => Tone::Local,
        Some(Geography::Redistributed) => Tone::Redistributed,
        Some(Geography::Duplicated) => Tone::Duplicated,
        None => Tone::Table,
    }
}

/// The details that have a value.
fn stated(details: Vec<(&'static str, Option<String>)>) -> Vec<(&'static str, String)> {
    let given = details.into_iter().filter_map(|(name, value)| Some((name, value?)));
    given.filter(|(_, value)| !value.is_empty()).collect()
}

fn table_node(input: &Input) -> Node {
    let details = vec![
        ("Table", input.table.clone()),
        ("Alias", input.alias.clone()),
        ("View", input.view.clone()),
        ("Access", words::access(input).or(input.access.map(|_| "all rows".to_owned()))),
        ("Index", input.index.clone()),
        ("Index condition", input.index_condition.clone()),
        ("Condition", input.condition.clone()),
    ];
    Node {
        title: words::clip(&words::source(input), BOX_WIDTH),
        lines: words::access(input)
            .iter()
            .chain(&input.index_condition)
            .chain(&input.condition)
            .flat_map(|line| box_lines(&unqualified(line), 1))
            .collect(),
        tone: Tone::Table,
        details: stated(details),
        ..Node::default()
    }
}

fn step_node(step: &Step) -> Node {
    // The heading's first line is the title.
    let mut heading = box_lines(&format!("{} {}", words::number(step), words::operation(step)), 2).into_iter();
    let title = heading.next().unwrap_or_default();
    let mut lines = heading.collect_vec();
    let figures = [step.rows.map(words::rows), step.cost.elapsed_s.map(words::seconds)].iter().flatten().join(", ");
    if !figures.is_empty() {
        lines.push(figures);
    }
    Node { title, lines, bands: step.outputs().map(spool_band).collect(), details: details(step), ..Node::default() }
}

fn spool_band(output: &Output) -> Band {
    let amounts = [output.rows.map(words::rows), output.bytes.map(words::bytes)].iter().flatten().join(", ");
    let mut lines = box_lines(&format!("Spool {}: {amounts}", output.spool), 1);
    if let Some(geography) = words::geography(output) {
        lines.extend(box_lines(&geography, 2));
    }
    Band { tone: tone(output), lines }
}

fn details(step: &Step) -> Vec<(&'static str, String)> {
    let reads = step.all_inputs().map(words::source_and_last_use);
    let mut details = vec![
        ("Step", Some(format!("{} {}", words::number(step), words::operation(step)))),
        ("AMPs", step.amps.map(|amps| amps.to_string())),
        ("Reads", Some(reads.format(", ").to_string())),
        ("Join condition", Some(step.joins().flat_map(|join| &join.condition).join("; "))),
        ("Grouped by", Some(step.group_by.join(", "))),
        ("Condition", step.condition.clone()),
        ("Rows", step.rows.map(words::count)),
    ];
    for output in step.outputs() {
        let cause = output.skew_cause.map(|cause| format!(", from {}", words::skew_cause(cause))).unwrap_or_default();
        details.extend([
            ("Writes", Some(format!("Spool {}", output.spool))),
            ("Geography", words::geography(output)),
            ("Order", Some(words::arrangement(output).join(", "))),
            ("Rows", output.rows.map(words::count)),
            ("Size", output.bytes.map(words::bytes)),
            ("Skew", output.skew.map(|skew| format!("{skew:.1}{cause}"))),
            ("Confidence", output.confidence.map(words::confidence)),
        ]);
    }
    details.extend([
        ("Elapsed", step.cost.elapsed_s.map(words::seconds)),
        ("CPU", step.cost.cpu_s.map(words::seconds)),
        ("I/Os", step.cost.io.map(words::count)),
        ("Notes", Some(step.notes.join(" "))),
        ("Text", step.text.clone()),
    ]);
    stated(details)
}
