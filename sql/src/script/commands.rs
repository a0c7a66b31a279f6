//! Where a command to BTEQ ends.

use super::lines::{LOGON_COMMANDS, is_banner, starts_statement};
use crate::text::lexer::{self, TokenKind};
use crate::text::words::{first_bytes, first_line, is_any, leading_word};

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

/// How many bytes a statement or command has.
pub(super) struct Extent {
    /// Without what may be a password.
    pub shown: usize,
    pub taken: usize,
}

impl Extent {
    pub fn all_shown(length: usize) -> Self {
        Self { shown: length, taken: length }
    }
}

pub(super) fn command_extent(rest: &str) -> Extent {
    /// Keeps a line of very many commands linear.
    const LONGEST: usize = 4_096;
    /// The commands that may follow THEN without their dot.
    const GUARDED: &[&str] = &["GOTO", "QUIT", "EXIT", "LOGON", "OS", "RUN"];
    let line = continued_line(first_bytes(rest, LONGEST));
    let is_conditional = is_any(leading_word(line.trim_start_matches(['.', ' '])), &["IF"]);
    for (index, (kind, range)) in lexer::tokens(line).enumerate() {
        let word = &line[range.clone()];
        let after = &rest[range.end..];
        // The first token may be the dot.
        let may_be_verb = index <= 1 || is_conditional;
        if may_be_verb && is_any(word, LOGON_COMMANDS) {
            return Extent { shown: range.end, taken: range.end + logon_length(after) };
        }
        if may_be_verb && is_any(word, SHELL_COMMANDS) {
            return Extent { shown: range.end, taken: range.end + continued_line(after).len() };
        }
        if word == ";" {
            return Extent::all_shown(range.end);
        }
        if is_conditional && is_any(word, &["THEN"]) {
            let guarded = after.trim_start_matches([' ', '\t']);
            // SQL that a condition guards is a statement of its own.
            if !guarded.starts_with('.') && !is_any(leading_word(guarded), GUARDED) {
                return Extent::all_shown(range.end);
            }
        }
        // A comment that runs on into later lines. Without a blank before it, `/*` is rather part of a path.
        if kind == TokenKind::Stray && word.starts_with("/*") && line.contains(" /*") && after.contains("*/") {
            return Extent::all_shown(range.start);
        }
    }
    Extent::all_shown(line.len())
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
    // With `system/user` given, only the password is asked for.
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
