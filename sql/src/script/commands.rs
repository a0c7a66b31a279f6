//! Where a command to BTEQ ends.

use super::{both, is_banner, starts_statement};
use crate::text::lexer::{self, TokenKind};
use crate::text::words::{first_bytes, first_line, is_any, leading_word};

const LOGON_COMMANDS: &[&str] = &["LOGON", "LOGDATA", "CONNECT"];

/// BTEQ's commands to the operating system, and that of the load utilities.
pub(crate) const SHELL_COMMANDS: &[&str] = &["OS", "TSO", "CMS", "SYSTEM"];

/// A dash at the end of a line continues a command.
fn continued_line(rest: &str) -> &str {
    let mut line = first_line(rest);
    while line.trim_end_matches(' ').ends_with(" -") && line.len() < rest.len() {
        let next = rest.len() - rest[line.len()..].trim_start_matches(['\r', '\n']).len();
        line = &rest[..next + first_line(&rest[next..]).len()];
    }
    line
}

/// Whether the text starts with a command to BTEQ, which ends with its line.
pub(crate) fn is_command(rest: &str) -> bool {
    match rest.strip_prefix(['.', '=']) {
        Some(after) => rest.starts_with('=') || after.trim_start_matches(' ').starts_with(char::is_alphabetic),
        None => is_any(leading_word(first_bytes(rest, 9)), LOGON_COMMANDS),
    }
}

/// How much of a command is shown, and how much is taken.
pub(super) fn command_length(rest: &str) -> (usize, usize) {
    /// Keeps a line of very many commands linear.
    const LONGEST: usize = 4_096;
    let line = continued_line(first_bytes(rest, LONGEST));
    let conditional = is_any(leading_word(line.trim_start_matches(['.', ' '])), &["IF"]);
    for (index, (kind, range)) in lexer::tokens(line).enumerate() {
        let word = &line[range.clone()];
        let after = rest[range.end..].trim_start_matches([' ', '\t']);
        let is_verb = index <= 1 || conditional;
        if is_verb && is_any(word, LOGON_COMMANDS) {
            return (range.end, range.end + logon_length(&rest[range.end..]));
        }
        if is_verb && is_any(word, SHELL_COMMANDS) {
            return (range.end, range.end + continued_line(&rest[range.end..]).len());
        }
        // What a condition guards is a statement of its own.
        if word == ";" || (conditional && is_any(word, &["THEN"]) && !after.starts_with('.')) {
            let guards_command =
                word != ";" && is_any(leading_word(after), &["GOTO", "QUIT", "EXIT", "LOGON", "OS", "RUN"]);
            if !guards_command {
                return both(range.end);
            }
        }
        if kind == TokenKind::Stray
            && word.starts_with("/*")
            && rest[range.end..].contains("*/")
            && line.contains(" /*")
        {
            return both(range.start);
        }
    }
    both(line.len())
}

/// The length of what follows LOGON: its line, and the answers to BTEQ's prompts for what that line lacks.
pub(crate) fn logon_length(rest: &str) -> usize {
    for (at, mark) in rest.match_indices([';', '\n', '\r']) {
        if mark != ";" {
            break;
        }
        // A password may hold a semicolon, so only a statement after one ends the command.
        if rest[at + 1..].strip_prefix([' ', '\t']).is_some_and(starts_statement) {
            return at;
        }
    }
    let mut given = continued_line(rest);
    let prompts = if given.contains('/') { 1 } else { 2 };
    for _ in 0..prompts {
        let has_password = given.split(',').nth(1).is_some_and(|password| !password.trim().is_empty());
        let Some((_, next)) = lexer::tokens(&rest[given.len()..]).next() else { break };
        let after = &rest[given.len() + next.start..];
        let answer = first_line(after);
        let is_one_word = answer.split_whitespace().count() == 1 || answer.starts_with('"');
        let ends_as_statement = !is_one_word && answer.trim_end().ends_with(';') && !given.trim_end().ends_with(',');
        if has_password || starts_statement(answer) || is_banner(answer) || ends_as_statement {
            break;
        }
        given = &rest[..rest.len() - after.len() + answer.len()];
    }
    given.len()
}
