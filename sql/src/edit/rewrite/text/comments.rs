//! Puts back the comments that went with replaced text, each at the line that is most like its own.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use itertools::Itertools;

use super::tokens::{TokenText, leading_space};
use crate::text::lexer::{self, TokenKind};
use crate::text::splice::replaced;
use crate::text::words::is_any;

/// The likeness that a line must have to a comment's own to get it. Less is a keyword and an alias (assumed).
const LEAST_LIKENESS: f64 = 0.15;
/// Lines that share this much of their words differ in little but a literal and a name (assumed).
const SHARE_OF_PARALLEL_LINES: f64 = 0.6;
/// A literal moves with what a comment speaks of, while a keyword or name may stay behind.
const WEIGHT_OF_A_LITERAL: f64 = 4.0;

/// Words and literals, in capitals.
type Words = BTreeSet<String>;

struct Line<'a> {
    bytes: Range<usize>,
    text: &'a str,
    words: Words,
    has_code: bool,
    /// How many more parentheses it opens than it closes.
    opened: isize,
}

impl Line<'_> {
    /// Whether it has the rest of an expression, in the middle of which a comment would stand above it.
    fn continues_expression(&self) -> bool {
        let first = lexer::spellings(self.text).next().unwrap_or_default();
        is_any(first, &["THEN", "ELSE", "END", "ROWS", "+", "-", "/", "||", "<", ">", "<=", ">=", "<>"])
    }
}

/// A text's lines and comments.
struct Commented<'a> {
    text: &'a str,
    lines: Vec<Line<'a>>,
    comments: Vec<Range<usize>>,
    /// How many of its lines have each text.
    line_counts: HashMap<&'a str, usize>,
}

impl<'a> Commented<'a> {
    fn new(text: &'a str) -> Self {
        let line = |bytes: Range<usize>| {
            let own = &text[bytes.clone()];
            let words = lexer::tokens(own).filter(|(kind, _)| *kind != TokenKind::Symbol);
            Line {
                bytes,
                text: own,
                words: words.map(|(_, word)| own[word].to_ascii_uppercase()).collect(),
                has_code: lexer::tokens(own).next().is_some(),
                opened: lexer::spellings(own).map(|token| isize::from(token == "(") - isize::from(token == ")")).sum(),
            }
        };
        let tokens = TokenText::new(text);
        let lines = tokens.lines().into_iter().map(line).collect_vec();
        Self { text, comments: tokens.comments(), line_counts: lines.iter().map(|line| line.text).counts(), lines }
    }

    fn line_of(&self, comment: &Range<usize>) -> usize {
        self.lines.partition_point(|line| line.bytes.end <= comment.start)
    }

    /// What a comment speaks of: its line or else the next with any code, and those in the parentheses that this opens.
    fn subject_lines(&self, comment: &Range<usize>) -> impl Iterator<Item = &Line<'a>> {
        let mut open = 0;
        let from_code = self.lines[self.line_of(comment)..].iter().skip_while(|line| !line.has_code);
        from_code.take_while_inclusive(move |line| {
            open += line.opened;
            open > 0
        })
    }

    fn subject(&self, comment: &Range<usize>) -> Words {
        self.subject_lines(comment).flat_map(|line| line.words.iter().cloned()).collect()
    }

    /// Those of its comments that `edited` lacks.
    fn lost_in(&self, edited: &Commented) -> Vec<Range<usize>> {
        // Of comments that read alike, those on unchanged lines are the ones that are still there.
        let is_on_changed_line =
            |comment: &&Range<usize>| !edited.line_counts.contains_key(self.lines[self.line_of(comment)].text);
        let mut present = edited.comments.iter().map(|comment| &edited.text[comment.clone()]).counts();
        let mut lost = Vec::new();
        for comment in self.comments.iter().sorted_by_key(is_on_changed_line) {
            match present.get_mut(&self.text[comment.clone()]) {
                Some(count) if *count > 0 => *count -= 1,
                _ => lost.push(comment.clone()),
            }
        }
        lost.sort_by_key(|comment| comment.start);
        lost
    }

    /// The new line that follows the last unchanged one before an old line.
    fn place_in(&self, edited: &Commented, old: usize) -> usize {
        let mut earlier = self.lines[..old].iter().rev().filter(|line| line.has_code);
        let kept =
            earlier.find_map(|line| edited.lines.iter().positions(|new| new.text == line.text).exactly_one().ok());
        kept.map_or(0, |at| at + 1).min(edited.lines.len() - 1)
    }
}

fn is_literal(word: &str) -> bool {
    word.starts_with(|first: char| first == '\'' || first.is_ascii_digit())
}

/// How much each word of a text tells of the line that it is on: most if it is on no other.
struct WordWeights<'w>(HashMap<&'w String, usize>);

impl WordWeights<'_> {
    fn of<'w>(&self, words: impl Iterator<Item = &'w String>) -> f64 {
        let weight =
            |word: &String| Some(if is_literal(word) { WEIGHT_OF_A_LITERAL } else { 1.0 } / *self.0.get(word)? as f64);
        words.filter_map(weight).sum()
    }

    /// The share of an old line that a new one has. Literals from other old lines count against it.
    fn likeness(&self, old: &Words, new: &Words) -> f64 {
        let foreign = new.difference(old).filter(|word| is_literal(word));
        self.of(old.intersection(new)) / self.of(old.iter().chain(foreign)).max(f64::MIN_POSITIVE)
    }
}

/// `edited` with each comment of `written` that it lacks.
pub fn with_comments(written: &str, edited: &str) -> String {
    let before = Commented::new(written);
    let edited = without_headings_of_merged_lines(&before, &Commented::new(edited));
    let after = Commented::new(&edited);
    let weights = WordWeights(before.lines.iter().flat_map(|line| &line.words).counts());
    let line_end = TokenText::new(written).line_end();
    let mut commented_lines = after.comments.iter().map(|comment| after.line_of(comment)).collect_vec();
    let mut insertions = Vec::new();
    for comment in before.lost_in(&after) {
        let subject = before.subject(&comment);
        let changed = after.lines.iter().enumerate().filter(|(_, line)| !before.line_counts.contains_key(line.text));
        let scored = changed.map(|(at, line)| (weights.likeness(&subject, &line.words), at));
        let likest = scored.filter(|&(score, _)| score >= LEAST_LIKENESS).rev().max_by(|a, b| a.0.total_cmp(&b.0));
        let own = before.line_of(&comment);
        let text = &written[comment];
        match likest.map(|(_, at)| at) {
            // After the last line it would be outside the statement.
            Some(at) if before.lines[own].has_code && at + 1 < after.lines.len() && !commented_lines.contains(&at) => {
                commented_lines.push(at);
                insertions.push((after.lines[at].bytes.end, format!("  {text}")));
            }
            at => {
                let at = at.unwrap_or_else(|| before.place_in(&after, own));
                let line =
                    after.lines[..=at].iter().rfind(|line| !line.continues_expression()).unwrap_or(&after.lines[at]);
                insertions.push((line.bytes.start, format!("{}{text}{line_end}", leading_space(line.text))));
            }
        }
    }
    replaced(&edited, insertions.into_iter().map(|(at, text)| (at..at, text)).collect())
}

/// When parallel lines are merged into the first of them, the comment above that speaks of only a part of it now. It is
/// taken out, to find its line as the comments of the others do.
fn without_headings_of_merged_lines(before: &Commented, after: &Commented) -> String {
    let lost_subjects = before.lost_in(after).iter().map(|comment| before.subject(comment)).collect_vec();
    let is_merged = |old: &Range<usize>| {
        let own = before.subject(old);
        let is_parallel = |other: &Words| {
            own != *other
                && own.intersection(other).count() as f64 >= SHARE_OF_PARALLEL_LINES * own.union(other).count() as f64
        };
        before.subject_lines(old).any(|line| !after.line_counts.contains_key(line.text))
            && lost_subjects.iter().any(is_parallel)
    };
    let mut removals = Vec::new();
    for comment in &after.comments {
        let at = after.line_of(comment);
        let text = &after.text[comment.clone()];
        if after.lines[at].text.trim() == text
            && let Some(next) = after.lines.get(at + 1)
            && let Ok(old) = before.comments.iter().filter(|&old| before.text[old.clone()] == *text).exactly_one()
            && is_merged(old)
        {
            removals.push((after.lines[at].bytes.start..next.bytes.start, String::new()));
        }
    }
    replaced(after.text, removals)
}
