//! The user's text with some tokens replaced, removed or added to. It closes the holes that they leave.

use std::collections::BTreeMap;

use super::tokens::{TokenText, Tokens, indented, line_ends_in};

#[derive(Clone, PartialEq)]
enum Fate {
    Replaced(String),
    /// It follows a replaced token, whose new text stands for both.
    Covered,
    Removed,
}

#[derive(Clone, Default)]
struct Addition {
    /// More of the clause that the token is in.
    rest_of_clause: String,
    /// New clauses, by how many kinds of clause can follow each.
    clauses: BTreeMap<usize, String>,
}

#[derive(Clone)]
pub struct Draft<'a> {
    written: &'a TokenText<'a>,
    /// Whether the text as written stays in the statement too, and keeps the comments of what is replaced here.
    is_copy: bool,
    fates: BTreeMap<usize, Fate>,
    /// What is written after a token, whatever its fate.
    additions: BTreeMap<usize, Addition>,
}

impl<'a> Draft<'a> {
    pub fn new(written: &'a TokenText<'a>) -> Self {
        Self { written, is_copy: false, fates: BTreeMap::new(), additions: BTreeMap::new() }
    }

    pub fn copy(written: &'a TokenText<'a>) -> Self {
        Self { is_copy: true, ..Self::new(written) }
    }

    pub fn is_as_written(&self, tokens: &Tokens) -> bool {
        self.fates.range(tokens.clone()).next().is_none()
    }

    /// Says that the new text of some tokens is complete, so that they no longer [stand alone](Self::stands_alone).
    pub fn mark_as_final(&mut self, tokens: &Tokens) {
        self.append(tokens.end, "");
    }

    /// Whether just these tokens have been replaced, and nothing follows them.
    pub fn stands_alone(&self, tokens: &Tokens) -> bool {
        matches!(self.fates.get(&tokens.start), Some(Fate::Replaced(_)))
            && self.fates.get(&tokens.end) != Some(&Fate::Covered)
            && !self.additions.contains_key(&(tokens.end - 1))
    }

    pub fn has_changes(&self) -> bool {
        !self.fates.is_empty() || !self.additions.is_empty()
    }

    pub fn changes_only(&self, tokens: &Tokens) -> bool {
        self.fates.keys().chain(self.additions.keys()).all(|at| tokens.contains(at))
    }

    /// The later lines of `sql` are indented as the line that it starts on.
    pub fn replace(&mut self, tokens: &Tokens, sql: &str) {
        self.replace_exactly(tokens, &indented(sql, self.written.indent(tokens.start), "\n"));
    }

    pub fn replace_exactly(&mut self, tokens: &Tokens, sql: &str) {
        self.set(tokens, &Fate::Covered);
        self.fates.insert(tokens.start, Fate::Replaced(sql.to_owned()));
    }

    pub fn remove(&mut self, tokens: &Tokens) {
        self.set(tokens, &Fate::Removed);
    }

    fn set(&mut self, tokens: &Tokens, fate: &Fate) {
        for at in tokens.clone() {
            self.fates.insert(at, fate.clone());
            if at + 1 < tokens.end {
                self.additions.remove(&at);
            }
        }
    }

    /// Writes `sql` after the token before `end`.
    pub fn append(&mut self, end: usize, sql: &str) {
        self.additions.entry(end - 1).or_default().rest_of_clause += sql;
    }

    /// Writes a clause there, after all that is appended.
    pub fn add_clause(&mut self, end: usize, later_kinds: usize, sql: String) {
        self.additions.entry(end - 1).or_default().clauses.insert(later_kinds, sql);
    }

    /// Removes one of a list with a `separator` beside it, and any parentheses that this empties.
    pub fn remove_from_list(&mut self, tokens: &Tokens, separator: &str) {
        self.remove(tokens);
        let is_present = |at: &usize| self.fates.get(at) != Some(&Fate::Removed);
        let Some(previous) = (0..tokens.start).rev().find(is_present) else { return };
        let Some(next) = (tokens.end..).find(is_present) else { return };
        // The separator on its own line goes, so that other lines stay as they are.
        let is_on_its_line = self.written.starts_line(tokens.start) && !self.written.starts_line(next);
        let neighbours = if is_on_its_line { [next, previous] } else { [previous, next] };
        if let Some(at) = neighbours.into_iter().find(|&at| self.written.is_any(at, &[separator])) {
            self.remove(&(at..at + 1));
        } else if self.written.token(previous) == "(" && self.written.token(next) == ")" {
            self.remove_from_list(&(previous..next + 1), separator);
        }
    }

    /// The text that some tokens now have.
    pub fn text_of(&self, tokens: &Tokens) -> String {
        let mut text = String::new();
        // The later lines of new text wait for the end of their line, and so leave its comment where it is.
        let mut waiting = String::new();
        let mut first_removed = None;
        // Whether the comment that ends the line, if any, speaks of text that is no longer there.
        let mut is_comment_stale = false;
        for at in tokens.clone() {
            is_comment_stale |= self.written.starts_line(at) && self.fates.get(&at) == Some(&Fate::Covered);
            match self.fates.get(&at) {
                Some(Fate::Removed) => _ = first_removed.get_or_insert(at),
                Some(Fate::Covered) => {}
                present => {
                    let gap = self.gap_before(at, first_removed.take());
                    let gap = if text.is_empty() { "" } else { &gap };
                    let (on_its_line, below) = gap.split_at(line_ends_in(gap).first().copied().unwrap_or(0));
                    let on_its_line = if is_comment_stale { "" } else { on_its_line };
                    text.extend([on_its_line, &std::mem::take(&mut waiting), below]);
                    is_comment_stale = (is_comment_stale && !gap.contains('\n')) || (self.is_copy && present.is_some());
                    match present {
                        Some(Fate::Replaced(new)) => self.write(new, &mut text, &mut waiting),
                        _ => text += self.written.token(at),
                    }
                }
            }
            if let Some(Addition { rest_of_clause, clauses }) = self.additions.get(&at) {
                self.write(
                    &[rest_of_clause].into_iter().chain(clauses.values().rev()).cloned().collect::<String>(),
                    &mut text,
                    &mut waiting,
                );
            }
        }
        text + &waiting
    }

    fn write(&self, new: &str, text: &mut String, waiting: &mut String) {
        let new = indented(new, "", self.written.line_end());
        let first_line = if waiting.is_empty() { TokenText::new(&new).lines()[0].end } else { 0 };
        *text += &new[..first_line];
        *waiting += &new[first_line..];
    }

    /// What stands before a token, once those from `first_removed` up to it are gone.
    fn gap_before(&self, at: usize, first_removed: Option<usize>) -> String {
        let after = self.written.gap_before(at);
        let Some(first_removed) = first_removed else { return after.to_owned() };
        let before = self.written.gap_before(first_removed);
        let starts_list = self.written.is_any(first_removed.saturating_sub(1), &["FROM", "SELECT"]);
        let closes = self.written.is_any(at, &[")", ",", ";"]);
        // The comments above a line that goes speak of that line.
        let ends_before = line_ends_in(before);
        let has_heading = ends_before.first().is_some_and(|&first| !before[first..].trim().is_empty());
        let kept_up_to = if has_heading { ends_before.first() } else { ends_before.last() };
        match (kept_up_to, line_ends_in(after).first()) {
            (Some(&start), Some(&end)) => [&before[..start], &after[end..]].concat(),
            (None, Some(_)) if after.trim().is_empty() && self.written.is_any(at - 1, &[","]) && starts_list => {
                before.to_owned()
            }
            (None, Some(&end)) if (first_removed..at).any(|gone| self.written.starts_line(gone)) => {
                after[end..].to_owned()
            }
            (None, Some(_)) => after.to_owned(),
            (Some(&start), None) if has_heading && closes && before[..start].trim().is_empty() => after.to_owned(),
            _ if closes && before.trim().is_empty() => after.to_owned(),
            _ if before.is_empty() && !self.written.is_any(first_removed.saturating_sub(1), &["("]) => " ".to_owned(),
            _ => before.to_owned(),
        }
    }
}
