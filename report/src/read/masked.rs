//! Hides the user's own text in a step (conditions, key lists, quoted names), so that no phrase is found inside it,
//! and keeps track of which of Teradata's words have been read.

use std::cell::Cell;
use std::ops::Range;

use itertools::Itertools;
use regex::{Captures, Regex};

/// No real step has this many, and looking for the end of each may take a pass over the rest.
const MOST_PIECES: usize = 500;

/// A step's text with each hidden piece replaced by its number between `⟦` and `⟧`.
pub(super) struct Masked<'a> {
    pub text: String,
    pieces: Vec<&'a str>,
    /// For each byte of `text`, whether a phrase has accounted for it.
    is_read: Vec<Cell<bool>>,
}

/// What a hidden piece is, which says how it ends.
#[derive(Clone, Copy, PartialEq)]
enum PieceKind {
    /// `(a, b)`, after a phrase such as "hash code of", or a condition that has lost its quotation marks.
    List,
    /// `("a = 1")`.
    Condition,
    /// `"a name"`.
    Name,
}

impl<'a> Masked<'a> {
    pub fn new(step: &'a str) -> Masked<'a> {
        let opening = regex!(
            r#"(?i)(?P<list>(?:hash code of|rowkey of|field ?1|field_id list|condition of) ?\() ?[^" ]|\( ?"|""#
        );
        let mut masked = Masked { text: String::new(), pieces: Vec::new(), is_read: Vec::new() };
        let mut rest = step;
        while masked.pieces.len() < MOST_PIECES
            && let Some(found) = opening.captures(rest)
        {
            let whole = found.name("list").unwrap_or(found.get_match());
            let kind = if found.name("list").is_some() {
                PieceKind::List
            } else if whole.as_str().starts_with('(') {
                PieceKind::Condition
            } else {
                PieceKind::Name
            };
            // The phrase before a list stays, without its parenthesis.
            let kept = if kind == PieceKind::List { whole.end() - 1 } else { whole.start() };
            let inside = &rest[whole.end()..];
            let end = closing_mark(kind, inside);
            masked.text += &format!("{}⟦{}⟧", &rest[..kept], masked.pieces.len());
            masked.pieces.push(inside[..end.start].trim());
            rest = &inside[end.end..];
        }
        masked.text += rest;
        masked.is_read = vec![Cell::new(false); masked.text.len()];
        masked
    }

    /// The first place of a phrase in `part`, which is a slice of the masked text. It now counts as read.
    pub fn take<'t>(&self, phrase: &Regex, part: &'t str) -> Option<Captures<'t>> {
        let found = phrase.captures(part)?;
        self.mark(found.get_match().as_str());
        Some(found)
    }

    /// The same for every place.
    pub fn take_all<'t>(&self, phrase: &Regex, part: &'t str) -> Vec<Captures<'t>> {
        phrase.captures_iter(part).inspect(|found| self.mark(found.get_match().as_str())).collect()
    }

    /// Counts a slice of the masked text as read.
    pub fn mark(&self, part: &str) {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        for byte in &self.is_read[start..start + part.len()] {
            byte.set(true);
        }
    }

    /// The runs of words that no phrase has accounted for, less those that only link phrases.
    pub fn unread(&self) -> Vec<String> {
        let links = regex!(r"(?i)^(?:\W|\b(?:and|then|also|with|the|a|which|is|step|from|to)\b)*$");
        let runs = self.text.char_indices().chunk_by(|&(at, _)| self.is_read[at].get());
        let unread = runs.into_iter().filter(|(is_read, _)| !is_read);
        let texts = unread.map(|(_, run)| run.map(|(_, character)| character).collect::<String>());
        let revealed = texts.map(|run| self.reveal(run.trim_matches([' ', ',', '.'])));
        revealed.filter(|run| !links.is_match(run)).collect()
    }

    /// Part of the masked text as it was, less the marks around each hidden piece.
    pub fn reveal(&self, part: &str) -> String {
        let piece = |found: &Captures| {
            found[1].parse().ok().and_then(|at: usize| self.pieces.get(at).copied()).unwrap_or_default()
        };
        regex!(r"⟦(\d+)⟧").replace_all(part, piece).into_owned()
    }

    /// The members of a hidden list.
    pub fn list(&self, part: &str) -> Vec<String> {
        let list = self.reveal(part);
        let mut members = Vec::new();
        let mut start = 0;
        for end in unnested(&list, ',').chain([list.len()]) {
            members.push(list[start..end].trim().to_owned());
            start = end + 1;
        }
        members.retain(|member| !member.is_empty());
        members
    }
}

/// The mark that closes a piece, in the text after its opening one. The range is empty if the mark is lost.
fn closing_mark(kind: PieceKind, inside: &str) -> Range<usize> {
    if kind == PieceKind::Condition
        && let Some(end) = condition_end(inside)
    {
        return end;
    }
    // What is not closed before Teradata's own words go on was cut off, or has lost its last mark.
    let resumed = regex!(r"(?i) (?:into spool|the result goes|to all amps|(?:are )?joined using)|, which is");
    let inside = &inside[..resumed.find(inside).map_or(inside.len(), |next| next.start())];
    let mark = match kind {
        PieceKind::List => unnested(inside, ')').next().map(|end| end..end + 1),
        PieceKind::Condition => regex!(r#"" ?\)"#).find(inside).map(|end| end.range()),
        PieceKind::Name => inside.find('"').map(|end| end..end + 1),
    };
    mark.unwrap_or(inside.len()..inside.len())
}

/// The conditions in a text that are whole, which no step starts inside.
pub(super) fn whole_conditions(text: &str) -> Vec<Range<usize>> {
    let starts = regex!(r#"(?i)condition of ?\( ?""#).find_iter(text).map(|found| found.end());
    starts.filter_map(|start| Some(start..start + condition_end(&text[start..])?.start)).collect()
}

/// The `")` that closes a condition whose parentheses and literals are whole.
fn condition_end(inside: &str) -> Option<Range<usize>> {
    let next = regex!(r#"(?i)condition of ?\( ?""#).find(inside).map_or(inside.len(), |next| next.start());
    let close = unnested(&inside[..next], ')').next()?;
    inside[..close].trim_end().strip_suffix('"').map(|condition| condition.len()..close + 1)
}

/// The places of a character outside parentheses and literals.
fn unnested(text: &str, wanted: char) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    let mut in_literal = false;
    text.char_indices().filter_map(move |(at, c)| {
        let found = c == wanted && depth == 0 && !in_literal;
        match c {
            '\'' => in_literal = !in_literal,
            '(' if !in_literal => depth += 1,
            ')' if !in_literal => depth -= 1,
            _ => {}
        }
        found.then_some(at)
    })
}
