//! The numbered prose of EXPLAIN, in Teradata's own phrases (manual, pp. 363-386) and no others.

mod figures;
mod inputs;
mod spools;
mod step;

use itertools::Itertools;
use spoolcast_model::steps::{Amps, Op, Plan, Step};

use figures::duration;
use step::StepProse;

/// About as wide as Teradata prints it.
const LINE_WIDTH: usize = 78;

/// A plan as EXPLAIN would word it. [`read_explain`](crate::read_explain) reads it back.
pub fn prose(plan: &Plan) -> String {
    let mut text = String::new();
    let groups = plan.steps.chunk_by(|a, b| a.number == b.number && b.parallel.is_some()).collect_vec();
    for (at, group) in groups.iter().enumerate() {
        let first = &group[0];
        let we = match at {
            _ if at + 1 == groups.len() && first.detail.as_deref() == Some("END TRANSACTION") => "Finally, we",
            0 => "First, we",
            1 => "Next, we",
            _ => "We",
        };
        let label = format!("{:3}) ", first.number);
        if first.parallel.is_none() {
            text += &paragraph(&label, &StepProse { plan, step: first }.sentences(we));
            continue;
        }
        text += &paragraph(&label, &format!("{we} execute the following steps in parallel."));
        for step in *group {
            text +=
                &paragraph(&format!("{:8}) ", step.parallel.unwrap_or(1)), &StepProse { plan, step }.sentences("We"));
        }
    }
    text + &paragraph("  -> ", &closing_sentences(plan))
}

/// Whether the plan is one look-up by a unique index, whose row needs no spool (manual, p. 391).
fn returns_row_directly(plan: &Plan) -> bool {
    let [Step { op: Op::Retrieve, amps: Some(Amps::One | Amps::Two), inputs, .. }] = &plan.steps[..] else {
        return false;
    };
    matches!(&inputs[..], [input] if input.unique)
}

fn closing_sentences(plan: &Plan) -> String {
    let result = match plan.result_spool {
        _ if returns_row_directly(plan) => "The row is sent directly back to the user".to_owned(),
        Some(spool) => format!("The contents of Spool {spool} are sent back to the user"),
        None => "No rows are returned to the user".to_owned(),
    };
    let mut text = format!("{result} as the result of statement 1.");
    if let Some(seconds) = plan.cost.elapsed_s {
        text += &format!(" The total estimated time is {}.", duration(seconds));
    }
    text
}

fn paragraph(label: &str, text: &str) -> String {
    let indent = " ".repeat(label.len());
    let options = textwrap::Options::new(LINE_WIDTH)
        .initial_indent(label)
        .subsequent_indent(&indent)
        .break_words(false)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit);
    textwrap::fill(&text.replace(char::is_control, " "), options) + "\n"
}
