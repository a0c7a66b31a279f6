//! Cutting a script into statements.

mod commands;
mod definitions;
pub mod flow;
pub mod shell;
pub mod variables;

use std::ops::Range;

use crate::text::lexer;
use crate::text::words::{first_bytes, first_line, is_any, leading_word, line_ends};
use commands::command_length;
use definitions::{Defined, Shown, defined_by};

pub(crate) use commands::{SHELL_COMMANDS, is_command, logon_length};
pub use definitions::is_cut_definition;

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
        const READS: &[&str] = &["SELECT", "SEL"];
        const WRITES: &[&str] = &["INSERT", "INS", "UPDATE", "UPD", "DELETE", "DEL", "MERGE", "EXEC", "EXECUTE"];
        const LEADS_IN: &[&str] = &["EXPLAIN", "LOCK", "LOCKING", "USING", "WITH", "("];
        let mut words = lexer::spellings(self.text);
        match words.next() {
            Some(first) if is_any(first, LEADS_IN) => {
                !words.any(|word| is_any(word, WRITES) || is_any(word, &["CREATE", "COLLECT", "ALTER", "DROP", "CT"]))
            }
            first => first.is_some_and(|first| is_any(first, READS)),
        }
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
            let (shown, taken) = if is_command(rest) { command_length(rest) } else { both(statement_length(rest)) };
            line += line_ends(&script[counted..offset]);
            counted = offset;
            at = offset + taken;
            return Some((Statement { text: rest[..shown].trim_end(), offset, line }, offset + shown..at));
        }
    })
}

fn both(length: usize) -> (usize, usize) {
    (length, length)
}

/// Whether the line is one that BTEQ, a query tool or a web page puts around statements.
fn is_banner(rest: &str) -> bool {
    const STARTS: &[&str] = &["***", "+---", "# ", "##", "```", "BTEQ -- ", "Teradata BTEQ", "Copyright "];
    const LINES: &[&str] = &["Request Text", "RequestText", "#"];
    let line = first_line(first_bytes(rest, 80)).trim_end();
    is_any(line, LINES) || STARTS.iter().any(|start| first_bytes(line, start.len()).eq_ignore_ascii_case(start))
}

/// The first words of the statements that name tables and columns.
#[rustfmt::skip]
pub(crate) const VERBS: &[&str] = &[
    "ALTER", "CALL", "CM", "COLLECT", "CREATE", "CT", "CV", "DEL", "DELETE", "DROP", "EXEC", "EXECUTE", "EXPLAIN", "INS",
    "INSERT", "LOCK", "LOCKING", "MERGE", "RENAME", "REPLACE", "SEL", "SELECT", "UPD", "UPDATE", "USING", "WITH",
];

/// Whether a text starts as a statement, a command or a comment does.
fn starts_statement(text: &str) -> bool {
    #[rustfmt::skip]
    const OTHER_VERBS: &[&str] = &[
        "ABORT", "BEGIN", "BT", "COMMENT", "COMMIT", "DATABASE", "DIAGNOSTIC", "END", "ET", "GRANT", "HELP", "LOGOFF",
        "MODIFY", "REVOKE", "SET", "SHOW",
    ];
    let text = text.trim_start_matches([' ', '\t']);
    let word = leading_word(text);
    let is_whole = text[word.len()..].chars().next().is_none_or(|next| next.is_whitespace() || next == ';');
    let is_verb = is_whole && (is_any(word, VERBS) || is_any(word, OTHER_VERBS));
    is_verb
        || ["--", "/*", "(SEL", "(sel"].iter().any(|mark| text.starts_with(mark))
        || text.starts_with('.') && is_command(text)
}

/// Whether a statement without a plan holds another that has one: as a block, or for want of a semicolon.
pub(crate) fn hides_query(text: &str) -> bool {
    let words: Vec<&str> = lexer::spellings(text).take(2).collect();
    let first_line = first_line(text);
    let rest = &text[first_line.len()..];
    match words[..] {
        [first, second] if is_any(first, &["BEGIN"]) && is_any(second, VERBS) => return true,
        // These may rightly go on with a query, or with the verbs of privileges.
        [first, ..] if is_any(first, &["SHOW"]) && first_line.split_whitespace().count() <= 2 => return false,
        [first, ..] if is_any(first, &["REVOKE"]) && !first_line.to_ascii_uppercase().contains(" FROM ") => {
            return false;
        }
        _ => {}
    }
    rest.split(['\n', '\r']).any(|line| is_any(leading_word(line.trim_start()), VERBS)) && shell::may_hold_sql(rest)
}

/// The length of an SQL statement. Only macros and routines hold semicolons, so elsewhere a missing parenthesis
/// spoils one statement and no more.
fn statement_length(rest: &str) -> usize {
    const ENDS_NO_BLOCK: &[&str] = &["IF", "WHILE", "LOOP", "FOR", "REPEAT", "TRANSACTION", "("];
    const INTERRUPTS: &[&str] =
        &["LOGON", "LOGDATA", "LOGOFF", "QUIT", "EXIT", "IF", "GOTO", "SET", "RUN", "EXPORT", "OS"];
    let defined = defined_by(rest);
    let has_body = matches!(defined, Some(Defined::Macro | Defined::Routine));
    let mut shown = defined.map(Shown::new);
    let mut tokens = lexer::tokens(rest).peekable();
    let mut depth = 0_i32;
    let mut previous = "";
    let mut end = 0;
    while let Some((_, range)) = tokens.next() {
        let word = &rest[range.clone()];
        let next = tokens.peek().map_or("", |(_, next)| &rest[next.clone()]);
        if let Some(shown) = &mut shown
            && depth <= 0
            && shown.ends_before(rest, end..range.start, [previous, word, next])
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
