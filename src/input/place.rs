//! A place in a file, with the text around it.

use std::ops::Range;

use serde::Serialize;

/// An excerpt has this many characters on each side of its place, so that it fits a wide terminal.
const EXCERPT_REACH: usize = 60;

/// A place in a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Place {
    /// The file, as it was named.
    #[serde(skip)]
    pub file: String,
    /// From 1; 0 for the whole file.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    /// The text around the place, and a line that marks it.
    #[serde(skip)]
    pub excerpt: Option<[String; 2]>,
}

/// A byte of a text whose line and column are known, so that those of later bytes can be counted from there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TextPosition {
    pub offset: usize,
    pub line: usize,
    pub column: usize,
}

impl TextPosition {
    pub const START: Self = Self { offset: 0, line: 1, column: 1 };

    /// The column of a later byte.
    pub fn column_of(self, text: &str, offset: usize) -> usize {
        let passed = &text[self.offset..offset];
        match passed.rfind(is_line_end) {
            Some(line_end) => 1 + passed[line_end + 1..].chars().count(),
            None => self.column + passed.chars().count(),
        }
    }

    /// The line of a later byte.
    fn line_of(self, text: &str, offset: usize) -> usize {
        let passed = &text[self.offset..offset];
        self.line + passed.matches(is_line_end).count() - passed.matches("\r\n").count()
    }
}

impl Place {
    /// The place of some bytes of a text, at or after `known`. The time that this takes grows only with the distance
    /// between the two, however long the line.
    pub(crate) fn of(file: &str, text: &str, known: TextPosition, span: Range<usize>) -> Self {
        let offset = text.floor_char_boundary(span.start.max(known.offset));
        Self {
            file: file.into(),
            line: known.line_of(text, offset),
            column: known.column_of(text, offset),
            excerpt: Some(excerpt(text, offset, span.len())),
        }
    }
}

/// The line around `offset`, and carets under the `length` bytes that start there.
fn excerpt(text: &str, offset: usize, length: usize) -> [String; 2] {
    let (before, after) = text.split_at(offset);
    let head: Vec<char> = before.chars().rev().take(EXCERPT_REACH).take_while(|&it| !is_line_end(it)).collect();
    let tail = after.char_indices().take(EXCERPT_REACH).take_while(|&(_, it)| !is_line_end(it));
    let marked = tail.clone().filter(|&(at, _)| at < length).count().max(1);
    let marks = " ".repeat(head.len()) + &"^".repeat(marked);
    let letters = head.into_iter().rev().chain(tail.map(|(_, letter)| letter));
    let line = letters.map(|letter| if letter.is_control() { ' ' } else { letter }).collect();
    [line, marks]
}

fn is_line_end(letter: char) -> bool {
    matches!(letter, '\n' | '\r')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_is_counted_from_the_known_position_and_not_from_the_start_of_the_line() {
        let text = "first; é second\r\n  third";
        // No count from the start of the line could give these.
        let known = TextPosition { offset: 7, line: 30, column: 5000 };
        let second = Place::of("a.sql", text, known, 10..16);
        assert_eq!((second.line, second.column), (30, 5002));
        assert_eq!(second.excerpt.unwrap(), ["first; é second", "         ^^^^^^"]);
        let third = Place::of("a.sql", text, known, 20..25);
        assert_eq!((third.line, third.column), (31, 3));
    }
}
