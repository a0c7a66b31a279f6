//! Finds where steps start in one line of text: at a number before "We do", or at those words alone.

use itertools::Itertools;
use regex::{Captures, Regex};

use super::masked::whole_conditions;

/// A step in unknown words is recognized if the step before it in the count is among this many that went before.
const STEPS_LOOKED_BACK: usize = 20;

/// A place where a step may start.
#[derive(Clone, Copy, Debug)]
pub(super) struct StepStart {
    pub label: Label,
    /// Where the label begins, and where the words after it do.
    pub start: usize,
    pub body: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Label {
    /// `3)`, which may also be the third parallel step.
    Number(u32),
    /// `b)` or `3.2)`.
    Branch(u32),
    None,
}

/// In the order of the text.
pub(super) fn step_starts(text: &str) -> Vec<StepStart> {
    let conditions = whole_conditions(text);
    let is_quoted = |at: usize| {
        let next = conditions.get(conditions.partition_point(|condition| condition.end <= at));
        next.is_some_and(|condition| condition.contains(&at))
    };
    let labels = regex!(
        r"(?i)\b(?:\d{1,4}\.(?P<branch>\d{1,3})[).]? |(?P<number>\d{1,4}) ?(?P<sign>[).]) ?|(?P<letter>[a-z])[).] )"
    );
    let mut numbered: Vec<StepStart> = Vec::new();
    for found in labels.captures_iter(text).filter(|found| !is_quoted(found.get_match().start())) {
        let whole = found.get_match();
        let candidate = StepStart { label: read_label(&found), start: whole.start(), body: whole.end() };
        if labels_known_words(text, &found) || continues_the_count(text, candidate, &numbered) {
            numbered.push(candidate);
        }
    }

    // A list copied from a web page loses its numbers, or some of them.
    let openings = regex!(r"\b(?:(?:First|Next|Finally),? we|We) (?:do an?|lock|execute|send out|spoil|flush)\b");
    let starts = openings.find_iter(text).map(|found| found.start());
    let starts = starts.filter(|&start| !is_quoted(start) && lacks_its_number(text, start, &numbered));
    let unnumbered = starts.map(|start| StepStart { label: Label::None, start, body: start }).collect_vec();
    numbered.into_iter().merge_by(unnumbered, |a, b| a.start < b.start).collect()
}

fn read_label(found: &Captures) -> Label {
    let number = |group| found.name(group).and_then(|digits| digits.as_str().parse().ok());
    // Digits from 10 up are the letters.
    let letter = || found.name("letter")?.as_str().chars().next()?.to_digit(36).map(|digit| digit - 9);
    match (number("number"), number("branch").or_else(letter)) {
        (Some(number), _) => Label::Number(number),
        (None, Some(place)) => Label::Branch(place),
        (None, None) => Label::None,
    }
}

/// Whether "We ..." follows a label that is not the end of the sentence before, as in "into Spool 2. We do".
fn labels_known_words(text: &str, found: &Captures) -> bool {
    let whole = found.get_match();
    let before = text[..whole.start()].trim_end();
    let has_bracket = found.name("sign").is_some_and(|sign| sign.as_str() == ")");
    let word_before = before.rsplit(' ').next().unwrap_or_default().to_lowercase();
    let numbers_a_thing = matches!(word_before.as_str(), "spool" | "statement" | "field" | "step" | "in" | "fragment");
    let ends_a_name = !before.is_empty() && before.len() == whole.start();
    let opens_step = preamble().is_match(&text[whole.end()..]);
    opens_step && (has_bracket || !(numbers_a_thing || ends_a_name))
}

/// What opens a step, up to its verb.
pub(super) fn preamble() -> &'static Regex {
    regex!(
        r"(?ix) ^ (?: (?:first|next|finally|then) ,?\ ? )? (?: <begin\ row\ trigger\ loop>\ ? )?
        (?: if\ no\ update\ in\ (?P<update>\d+(?:\.\d+)?) ,?\ )? we\ "
    )
}

/// A step in words never seen before is known by starting a sentence, and by its place in the count.
fn continues_the_count(text: &str, candidate: StepStart, earlier: &[StepStart]) -> bool {
    let before = text[..candidate.start].trim_end();
    let follows_a_sentence = before.ends_with(['.', '>']) && before.len() < candidate.start;
    let starts_a_sentence = text[candidate.body..].starts_with(|c: char| c.is_uppercase() || c == '<');
    // A BMSMS step numbers its bit maps.
    let is_list_item = text[candidate.body..].starts_with("The bit map");
    let precedes =
        |other: &StepStart| matches!(other.label, Label::Number(n) if candidate.label == Label::Number(n + 1));
    follows_a_sentence
        && starts_a_sentence
        && !is_list_item
        && earlier.iter().rev().take(STEPS_LOOKED_BACK).any(precedes)
        && earlier.last().is_some_and(|last| !ends_the_plan(&text[last.body..candidate.start]))
}

/// Whether the words that open a step at `start` are within a plan, and have no label of their own.
fn lacks_its_number(text: &str, start: usize, numbered: &[StepStart]) -> bool {
    match numbered[..numbered.partition_point(|other| other.start <= start)].last() {
        Some(previous) => {
            let is_its_opening =
                preamble().find(&text[previous.body..]).is_some_and(|own| start < previous.body + own.end());
            !is_its_opening && !ends_the_plan(&text[previous.body..start])
        }
        None => numbered.first().is_none_or(|first| first.label != Label::Number(1)),
    }
}

fn ends_the_plan(body: &str) -> bool {
    let (_, closing) = split_closing(body);
    !closing.is_empty()
}

/// A step's own words, and what follows them if it is the last of its plan.
pub(super) fn split_closing(body: &str) -> (&str, &str) {
    let closing = regex!(
        r"(?i)(?:-+ ?> ?)?(?:the contents of spool|no rows are returned|the rows? (?:is|are) sent directly back|the total estimated time)"
    );
    let last_words = regex!(r"(?i)^finally.{0,90}? processing the request\.");
    let end = last_words.find(body).map(|found| found.end()).or(closing.find(body).map(|found| found.start()));
    let (step, rest) = body.split_at(end.unwrap_or(body.len()));
    (step.trim_end_matches("...").trim(), rest)
}
