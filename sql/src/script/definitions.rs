//! Where a definition ends that SHOW has printed without a semicolon.

use std::ops::Range;

use super::first_words::{Evidence, StatementKind, kind_of, shows_start};
use super::lines::{is_banner, starts_statement};
use crate::text::lexer;
use crate::text::words::{is_any, is_name_character};

/// What a CREATE or REPLACE statement defines, as far as that decides where it ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Defined {
    View,
    Macro,
    /// A procedure, trigger or function.
    Routine,
    Other,
}

pub(super) fn defined_by(text: &str) -> Option<Defined> {
    let mut words = lexer::spellings(text);
    match words.next()? {
        verb if is_any(verb, &["CV"]) => return Some(Defined::View),
        verb if is_any(verb, &["CM"]) => return Some(Defined::Macro),
        verb if is_any(verb, &["CREATE", "REPLACE"]) => {}
        _ => return None,
    }
    Some(match words.find(|word| !is_any(word, &["OR", "REPLACE", "RECURSIVE"]))? {
        object if is_any(object, &["VIEW"]) => Defined::View,
        object if is_any(object, &["MACRO"]) => Defined::Macro,
        object if is_any(object, &["PROCEDURE", "TRIGGER", "FUNCTION"]) => Defined::Routine,
        _ => Defined::Other,
    })
}

/// SHOW TABLE prints no more characters than this.
const LONGEST_SHOW_TABLE: usize = 31_744;
/// Saving drops blanks and changes line ends, so a definition that was cut there may be this much shorter or longer.
const SAVING_CHANGES: usize = 2_000;

/// Whether a statement is a definition that SHOW TABLE has cut short. What is left may well parse.
pub fn is_cut_definition(text: &str) -> bool {
    let least = LONGEST_SHOW_TABLE - SAVING_CHANGES;
    let most = LONGEST_SHOW_TABLE + SAVING_CHANGES;
    // The bytes settle it for nearly every statement, without a count.
    (least..most * char::MAX.len_utf8()).contains(&text.len())
        && !text.ends_with(';')
        && defined_by(text) == Some(Defined::Other)
        && (least..most).contains(&text.chars().count())
}

/// A definition as SHOW may print it: a view, macro or routine as it was typed, perhaps without a semicolon, and a
/// table cut short.
pub(super) struct ShownDefinition {
    defined: Defined,
    open_parentheses: i32,
    has_select: bool,
}

/// A token with those on either side of it. Each is empty where there is none.
#[derive(Clone, Copy)]
pub(super) struct Neighbours<'a> {
    pub previous: &'a str,
    pub word: &'a str,
    pub next: &'a str,
}

impl ShownDefinition {
    pub fn new(defined: Defined) -> Self {
        Self { defined, open_parentheses: 0, has_select: false }
    }

    /// Whether the definition ends at `gap`, the bytes of `text` between the words `previous` and `word`.
    pub fn ends_before(&mut self, text: &str, gap: Range<usize>, words: Neighbours) -> bool {
        let Neighbours { previous, word, .. } = words;
        let so_far = &text[..gap.start];
        let rest = &text[gap.end..];
        let starts_line = text[gap].contains(['\n', '\r']);
        // These two are also good names of columns.
        let is_banner = starts_line && is_banner(rest) && !is_any(word, &["RequestText", "Copyright"]);
        let is_definition = is_any(word, &["CREATE"])
            || is_any(word, &["REPLACE"]) && !is_any(previous, &["OR"]) && defined_by(rest) != Some(Defined::Other);

        let has_ended = match self.defined {
            _ if so_far.is_empty() => false,
            Defined::Other => (is_banner || is_definition) && starts_line && is_cut_definition(so_far),
            Defined::Routine => is_banner || is_definition && is_any(previous, &["END"]),
            Defined::Macro => is_banner || is_definition || starts_line && previous == ")" && starts_statement(rest),
            Defined::View => {
                let is_complete = starts_line && self.has_select && self.open_parentheses == 0;
                is_banner || is_definition || is_complete && cannot_continue_view(words)
            }
        };
        if self.defined == Defined::View && self.open_parentheses == 0 && kind_of(word) == Some(StatementKind::Query) {
            self.has_select = true;
        }
        self.open_parentheses += i32::from(word == "(") - i32::from(word == ")");
        has_ended
    }
}

/// Whether `word` cannot go on with a view that has had its SELECT.
fn cannot_continue_view(Neighbours { previous, word, next }: Neighbours) -> bool {
    const SET_OPERATORS: &[&str] = &["UNION", "INTERSECT", "EXCEPT", "MINUS", "ALL", "DISTINCT"];
    let wants_more = is_any(previous, SET_OPERATORS) || matches!(previous, "," | ".");
    let is_other_statement = is_any(word, &["COMMENT"]) && is_any(next, &["ON"])
        || is_any(word, &["DATABASE"]) && !is_any(next, &["AS", "FROM"]) && next.starts_with(is_name_character);
    !wants_more && (shows_start(word, Evidence::Sure) || is_other_statement)
}
