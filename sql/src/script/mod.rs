//! Cutting a script into statements.

mod commands;
mod definitions;
pub mod first_words;
pub mod flow;
mod lines;
pub mod shell;
pub mod variables;

use std::ops::Range;

use crate::text::lexer;
use crate::text::words::{first_line, is_any, leading_word, line_ends};
use commands::{Extent, command_extent};
use definitions::{Defined, Neighbours, ShownDefinition, defined_by};
use first_words::{StatementKind, kind_of, starts_sql_on_tables};
use lines::is_banner;

pub(crate) use commands::{SHELL_COMMANDS, logon_length};
pub use definitions::is_cut_definition;
pub(crate) use lines::is_command;

/// One statement or BTEQ command of a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Statement<'a> {
    /// From the first token to the semicolon. Of `.LOGON` and `.OS`, which may hold a password, only that word.
    pub text: &'a str,
    /// Where the text starts in the script, in bytes.
    pub offset: usize,
    /// The line on which it starts, from 1.
    pub line: usize,
}

impl Statement<'_> {
    /// Whether the statement is surely a SELECT, which leaves the catalog and its row counts as they are.
    pub fn is_read_only(&self) -> bool {
        let mut words = lexer::spellings(self.text).peekable();
        let can_lead_to_query = |first: &&str| {
            *first == "(" || matches!(kind_of(first), Some(StatementKind::Query | StatementKind::Modifier))
        };
        if !words.peek().is_some_and(can_lead_to_query) {
            return false;
        }
        // The first verb outside parentheses tells. If there is none, the whole query is in them.
        let mut depth = 0_i32;
        let mut has_query = false;
        for word in words {
            depth += i32::from(word == "(") - i32::from(word == ")");
            match kind_of(word) {
                Some(StatementKind::Query) if depth <= 0 => return true,
                Some(StatementKind::Query) => has_query = true,
                Some(StatementKind::Dml | StatementKind::Ddl | StatementKind::Invocation) if depth <= 0 => {
                    return false;
                }
                _ => {}
            }
        }
        has_query
    }

    /// Whether it creates or replaces a view or a macro.
    pub fn stores_text(&self) -> bool {
        matches!(defined_by(self.text), Some(Defined::View | Defined::Macro))
    }
}

/// Cuts a script into statements, lazily. Comments and BTEQ's banners are passed over.
///
/// ```
/// let script = ".LOGON dev/ann,secret\nSEL 1; /* ; */\nSEL ';';";
/// let texts: Vec<_> = spoolcast_sql::statements(script).map(|statement| statement.text).collect();
/// assert_eq!(texts, [".LOGON", "SEL 1;", "SEL ';';"]);
/// ```
pub fn statements(script: &str) -> impl Iterator<Item = Statement<'_>> {
    cut(script).map(|(statement, _)| statement)
}

/// Each statement, with the bytes after it that belong to it but are not to be shown.
pub(crate) fn cut(script: &str) -> impl Iterator<Item = (Statement<'_>, Range<usize>)> {
    let mut at = 0;
    let mut line = 1;
    // Where line ends have been counted to.
    let mut counted = 0;
    std::iter::from_fn(move || {
        loop {
            let (_, first) = lexer::tokens(&script[at..]).next()?;
            let offset = at + first.start;
            let rest = &script[offset..];
            if rest.starts_with(';') {
                at = offset + 1;
                continue;
            }
            if is_banner(rest) {
                at = offset + first_line(rest).len();
                continue;
            }
            let Extent { shown, taken } =
                if is_command(rest) { command_extent(rest) } else { Extent::all_shown(statement_length(rest)) };
            line += line_ends(&script[counted..offset]);
            counted = offset;
            at = offset + taken;
            return Some((Statement { text: rest[..shown].trim_end(), offset, line }, offset + shown..at));
        }
    })
}

/// Whether a statement without a plan holds another that has one: as a block, or for want of a semicolon.
pub(crate) fn hides_query(text: &str) -> bool {
    let words: Vec<&str> = lexer::spellings(text).take(2).collect();
    let first_line = first_line(text);
    let rest = &text[first_line.len()..];
    match words[..] {
        [first, second] if is_any(first, &["BEGIN"]) && starts_sql_on_tables(second) => return true,
        // These may rightly go on with a query, or with the verbs of privileges.
        [first, ..] if is_any(first, &["SHOW"]) && first_line.split_whitespace().count() <= 2 => return false,
        [first, ..] if is_any(first, &["REVOKE"]) && !first_line.to_ascii_uppercase().contains(" FROM ") => {
            return false;
        }
        _ => {}
    }
    rest.split(['\n', '\r']).any(|line| starts_sql_on_tables(leading_word(line.trim_start())))
        && shell::may_hold_sql(rest)
}

/// The length of an SQL statement. Only macros and routines hold semicolons, so elsewhere a missing parenthesis
/// spoils one statement and no more.
fn statement_length(rest: &str) -> usize {
    /// After END, these close something that was not counted as open.
    const ENDS_NO_BLOCK: &[&str] = &["IF", "WHILE", "LOOP", "FOR", "REPEAT", "TRANSACTION", "("];
    /// At the start of a line, these commands end a statement that lacks its semicolon.
    const INTERRUPTS: &[&str] =
        &["LOGON", "LOGDATA", "LOGOFF", "QUIT", "EXIT", "IF", "GOTO", "SET", "RUN", "EXPORT", "OS"];
    let defined = defined_by(rest);
    let has_body = matches!(defined, Some(Defined::Macro | Defined::Routine));
    let mut shown = defined.map(ShownDefinition::new);
    let mut tokens = lexer::tokens(rest).peekable();
    let mut depth = 0_i32;
    let mut previous = "";
    let mut end = 0;
    while let Some((_, range)) = tokens.next() {
        let word = &rest[range.clone()];
        let next = tokens.peek().map_or("", |(_, next)| &rest[next.clone()]);
        if let Some(shown) = &mut shown
            && depth <= 0
            && shown.ends_before(rest, end..range.start, Neighbours { previous, word, next })
        {
            return end;
        }
        match word {
            ";" if depth <= 0 => return range.end,
            "." if is_any(next, INTERRUPTS) && rest[end..range.start].contains(['\n', '\r']) => return end,
            _ if !has_body => {}
            "(" => depth += 1,
            ")" => depth -= 1,
            _ if is_any(word, &["BEGIN"]) && !is_any(next, &["TRANSACTION", "("]) => depth += 1,
            _ if is_any(word, &["CASE"]) && !is_any(previous, &["END"]) => depth += 1,
            _ if is_any(word, &["END"]) && !is_any(next, ENDS_NO_BLOCK) => depth -= 1,
            _ => {}
        }
        previous = word;
        end = range.end;
    }
    end
}
