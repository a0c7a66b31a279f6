//! What a line of a script starts: a command, a statement or a banner.

use super::first_words::{Evidence, shows_start};
use crate::text::words::{first_bytes, first_line, is_any, leading_word};

/// The commands that take a password. They need no dot in front.
pub(super) const LOGON_COMMANDS: &[&str] = &["LOGON", "LOGDATA", "CONNECT"];

/// Whether the text starts with a command to BTEQ, which ends with its line.
pub(crate) fn is_command(rest: &str) -> bool {
    /// Enough to see that a word is longer than any of the commands.
    const WORD_BYTES: usize = 9;
    if let Some(after_dot) = rest.strip_prefix('.') {
        return after_dot.trim_start_matches(' ').starts_with(char::is_alphabetic);
    }
    // `=3` repeats the last statement.
    rest.starts_with('=') || is_any(leading_word(first_bytes(rest, WORD_BYTES)), LOGON_COMMANDS)
}

/// Whether the line is one that BTEQ, a query tool or a web page puts around statements.
pub(super) fn is_banner(rest: &str) -> bool {
    const STARTS: &[&str] = &["***", "+---", "# ", "##", "```", "BTEQ -- ", "Teradata BTEQ", "Copyright "];
    const LINES: &[&str] = &["Request Text", "RequestText", "#"];
    /// Looking no further keeps a line of very many statements linear.
    const LINE_BYTES: usize = 80;
    let line = first_line(first_bytes(rest, LINE_BYTES)).trim_end();
    is_any(line, LINES) || STARTS.iter().any(|start| first_bytes(line, start.len()).eq_ignore_ascii_case(start))
}

/// Whether a text starts as a statement, a command or a comment does.
pub(super) fn starts_statement(text: &str) -> bool {
    let text = text.trim_start_matches([' ', '\t']);
    let word = leading_word(text);
    let stands_alone = text[word.len()..].chars().next().is_none_or(|next| next.is_whitespace() || next == ';');
    stands_alone && shows_start(word, Evidence::Likely)
        || ["--", "/*", "(SEL", "(sel"].iter().any(|mark| text.starts_with(mark))
        || text.starts_with('.') && is_command(text)
}
