//! Cuts one line of text into EXPLAINs, and each into its numbered steps.

use super::starts::{Label, StepStart, split_closing, step_starts};

/// Steps in parallel are at least two.
const FEWEST_BRANCHES: u32 = 2;

/// The steps of one EXPLAIN, still as text.
#[derive(Debug, Default)]
pub(super) struct ExplainOutline<'a> {
    pub steps: Vec<Paragraph<'a>>,
    /// What follows the last step: where the result goes, and the total time.
    pub closing: &'a str,
}

#[derive(Debug)]
pub(super) struct Paragraph<'a> {
    pub number: u32,
    /// The place among the parallel steps of `number`, from 1.
    pub branch: Option<u32>,
    pub text: &'a str,
}

/// Each has at least one step.
pub(super) fn outlines(text: &str) -> Vec<ExplainOutline<'_>> {
    let starts = step_starts(text);
    let start_of = |at: usize| starts.get(at).map_or(text.len(), |step| step.start);
    let mut finished = Vec::new();
    let mut outline = ExplainOutline::default();
    // Those of the last step. A branch of 0 means that parallel steps were announced, and none has come yet.
    let mut number = 0;
    let mut branch: Option<u32> = None;

    let head = &text[..start_of(0)];
    let first_label = starts.first().map(|step| step.label);
    if first_label != Some(Label::Number(1)) && is_part_of_a_step(head) {
        number = if let Some(Label::Number(next)) = first_label { next.saturating_sub(1) } else { 1 };
        outline.steps.push(Paragraph { number, branch, text: head.trim() });
    }
    for (at, start) in starts.iter().enumerate() {
        let body = text[start.body..start_of(at + 1)].trim();
        let says_first = regex!(r"(?i)^first\b").is_match(body);
        let next_branch = branch.map(|last| last + 1);
        match start.label {
            Label::Branch(place) => {
                number = number.max(1);
                branch = Some(place);
            }
            Label::Number(n) if Some(n) == next_branch && !says_first && is_branch(&starts[at..], text, n, number) => {
                branch = next_branch;
            }
            Label::None if next_branch.is_some_and(|next| next <= FEWEST_BRANCHES) => branch = next_branch,
            label => {
                let counts_afresh = !outline.closing.is_empty() && label == Label::Number(1);
                if number > 0 && (says_first || counts_afresh) {
                    finished.push(std::mem::take(&mut outline));
                    number = 0;
                }
                number = if let Label::Number(n) = label { n } else { number + 1 };
                branch = None;
            }
        }
        let (step, closing) = split_closing(body);
        outline.closing = closing;
        if announces_parallel(step) {
            branch = Some(0);
        } else {
            outline.steps.push(Paragraph { number, branch, text: step });
        }
    }
    finished.push(outline);
    finished.retain(|outline| !outline.steps.is_empty());
    finished
}

/// Whether step `n`, at `starts[0]`, is the next parallel step of `parent` or the next step of the plan. Where it
/// could be either, it is parallel if the count later falls back to the step after `parent`.
fn is_branch(starts: &[StepStart], text: &str, n: u32, parent: u32) -> bool {
    if n != parent + 1 || n <= FEWEST_BRANCHES {
        return true;
    }
    let run = starts.iter().zip(n..).take_while(|(step, n)| step.label == Label::Number(*n)).count();
    !starts[..run].iter().any(|step| announces_parallel(&text[step.body..]))
        && starts.get(run).is_some_and(|step| step.label == Label::Number(n))
}

fn announces_parallel(step: &str) -> bool {
    regex!(r"(?i)^(?:\w+,? )?we (?:execute|do) the following steps in parallel").is_match(step)
}

fn is_part_of_a_step(text: &str) -> bool {
    regex!(r"(?i)which is (?:built locally|redistributed|duplicated)|joined using an? |size of spool \d+ is")
        .is_match(text)
}
