//! Taking passwords out of a text as it is read.
//!
//! `password = 'x'` is a condition in a query and a secret in a TPT script. So a text is first parted into classes, by
//! how much a plan depends on each, and a pattern applies only where it can do no harm.

mod patterns;

use std::borrow::Cow;
use std::ops::Range;

use bumpalo::Bump;

use crate::ast::{Request, Statement};
use crate::parse;
use crate::script::cut;
use crate::script::first_words::starts_sql_on_tables;
use crate::text::lexer::{self, TokenKind};
use crate::text::words::line_ends;
use patterns::{may_have_password, passwords_in};

/// What stands where a password stood. It is one word, so that a statement keeps its syntax.
pub const REMOVED: &str = "removed_by_spoolcast";

/// Each class is searched with the patterns of those before it, and more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum TextClass {
    /// The words of a query or definition.
    PlannedCode,
    /// Inside one of its text literals.
    PlannedText,
    /// A procedure, a CALL or a faulty query, in which a bare word may be a column.
    UnplannedCode,
    /// A statement that no plan depends on, such as CREATE USER or SET.
    InertCode,
    /// A comment, a command, a text literal that is not planned, or anything that is not SQL.
    Prose,
}

/// The text with [`REMOVED`] for each password that can be recognised. Lines keep their numbers.
///
/// ```
/// use spoolcast_sql::hide_passwords;
///
/// assert_eq!(hide_passwords("MODIFY USER ann AS PASSWORD=x;"), "MODIFY USER ann AS PASSWORD=removed_by_spoolcast;");
/// assert_eq!(hide_passwords("SEL 1 FROM t WHERE password = 'x';"), "SEL 1 FROM t WHERE password = 'x';");
/// ```
pub fn hide_passwords(text: &str) -> Cow<'_, str> {
    if !may_have_password(text) {
        return text.into();
    }
    let mut search = PasswordSearch { text, found: Vec::new() };
    let mut searched = 0;
    for (statement, unshown) in cut(text) {
        search.comments(searched..statement.offset);
        search.statement(statement.offset..unshown.start);
        searched = unshown.end;
        search.remove_all(unshown);
    }
    search.comments(searched..text.len());
    search.finish()
}

/// Whether a script variable holds a password, to judge by its name. A very short value is rather a flag or a count,
/// as in `LOAD_PASS=2`.
pub fn is_password_variable(name: &str, value: &str) -> bool {
    const SHORTEST: usize = 3;
    let name = name.trim_end_matches(|character: char| character.is_ascii_digit()).to_ascii_lowercase();
    let is_short_form = |word: &str| {
        let word = ["td", "db", "user"].iter().find_map(|start| word.strip_prefix(start)).unwrap_or(word);
        ["pass", "pw", "secret"].contains(&word)
    };
    let is_long_form = |word: &str| ["password", "passwd", "pwd", "pswd"].iter().any(|end| word.ends_with(end));
    let is_named = name.split('_').any(is_long_form) || name.rsplit('_').next().is_some_and(is_short_form);
    is_named && value.len() >= SHORTEST
}

/// Whether a password was taken out of the statement itself, and not only out of its comments.
pub(crate) fn has_lost_password(statement: &str) -> bool {
    statement.contains(REMOVED) && lexer::tokens(statement).any(|(_, range)| statement[range].contains(REMOVED))
}

struct PasswordSearch<'a> {
    text: &'a str,
    /// The bytes of each password. They may overlap.
    found: Vec<Range<usize>>,
}

impl<'a> PasswordSearch<'a> {
    /// Searches `part`, which stands at `offset` in the text.
    fn look(&mut self, part: &str, offset: usize, class: TextClass) {
        self.found.extend(passwords_in(part, class).into_iter().map(|found| offset + found.start..offset + found.end));
    }

    /// What follows a command such as LOGON goes whole, but for the blanks before it.
    fn remove_all(&mut self, range: Range<usize>) {
        let part = &self.text[range.clone()];
        if !part.trim().is_empty() {
            self.found.push(range.end - part.trim_start().len()..range.end);
        }
    }

    /// What stands between statements or tokens. The end of a comment has to stay.
    fn comments(&mut self, range: Range<usize>) {
        let mut offset = range.start;
        for comment in self.text[range].split("*/") {
            self.look(comment, offset, TextClass::Prose);
            offset += comment.len() + "*/".len();
        }
    }

    fn statement(&mut self, range: Range<usize>) {
        let statement = &self.text[range.clone()];
        let offset = range.start;
        if !may_have_password(statement) {
            return;
        }
        let arena = Bump::new();
        let parsed = parse::survey(&arena, statement).ok().map(|(request, _)| request.statement);
        if let Some(Statement::CreateMacro(definition)) = parsed {
            let is_unplanned =
                |inner: &&Request| matches!(inner.statement, Statement::Inert | Statement::NotPlanned(_));
            for inner in definition.body.iter().filter(is_unplanned).map(|request| request.span.range()) {
                self.statement(offset + inner.start..offset + inner.end);
            }
        }
        let class = class_of(statement, parsed);
        if class == TextClass::Prose {
            return self.look(statement, offset, class);
        }
        self.sql(statement, offset, class);
    }

    /// Searches the comments, the text literals and the code of a statement, each as what it is.
    fn sql(&mut self, statement: &str, offset: usize, class: TextClass) {
        let class_of_texts = if class == TextClass::PlannedCode { TextClass::PlannedText } else { TextClass::Prose };
        // Blanks take the place of comments, so that offsets hold.
        let mut without_comments = String::with_capacity(statement.len());
        for (kind, token) in lexer::tokens(statement) {
            let gap = without_comments.len()..token.start;
            self.comments(offset + gap.start..offset + gap.end);
            without_comments.extend(statement[gap].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
            let written = &statement[token.clone()];
            without_comments += written;
            if kind == TokenKind::Text {
                let mut inside = written.chars();
                let opening = inside.next().map_or(0, char::len_utf8);
                inside.next_back();
                self.look(inside.as_str(), offset + token.start + opening, class_of_texts);
            } else if kind == TokenKind::Stray {
                // A comment that a log has cut short is one such token.
                self.look(written, offset + token.start, TextClass::Prose);
            }
        }
        self.look(&without_comments, offset, class);
    }

    /// The text with one [`REMOVED`] for each run of passwords.
    fn finish(mut self) -> Cow<'a, str> {
        if self.found.is_empty() {
            return self.text.into();
        }
        self.found.sort_by_key(|range| range.start);
        let mut hidden = String::new();
        let mut copied = 0;
        for range in self.found {
            if range.start >= copied {
                hidden.extend([&self.text[copied..range.start], REMOVED]);
                copied = range.start;
            }
            if range.end > copied {
                hidden += &"\n".repeat(line_ends(&self.text[copied..range.end]));
                copied = range.end;
            }
        }
        (hidden + &self.text[copied..]).into()
    }
}

/// The class of a statement's words.
fn class_of(text: &str, parsed: Option<Statement>) -> TextClass {
    let starts_as_sql = || lexer::tokens(text).next().is_some_and(|(_, first)| starts_sql_on_tables(&text[first]));
    match parsed {
        Some(Statement::Inert) => TextClass::InertCode,
        Some(Statement::NotPlanned(_)) => TextClass::UnplannedCode,
        Some(_) => TextClass::PlannedCode,
        None if starts_as_sql() => TextClass::UnplannedCode,
        None => TextClass::Prose,
    }
}
