//! The shell script around a BTEQ script, and SQL in files of other languages.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::words::{is_any, is_name_character};

/// Whether a text in any language seems to have a SQL statement in it, or to log on to Teradata.
///
/// ```
/// assert!(spoolcast_sql::may_hold_sql("cursor.execute('select id from sale')"));
/// assert!(!spoolcast_sql::may_hold_sql("from pathlib import Path"));
/// ```
pub fn may_hold_sql(text: &str) -> bool {
    static SQL: LazyLock<Regex> = LazyLock::new(|| {
        // In JSON and in most languages, a line end within a string is written `\n`.
        let pattern = r#"(?ix-u) (?:\b|\\[nt]) (?:
              sel(?:ect)? [\s*(\\] (?u:[^;])*? (?:\b|\\[nt]) from [\s(\\]
            | (?:ins(?:ert)?|merge) \s+ into \s
            | ins(?:ert)? \s+ (?u:\S)+ \s+ (?:values|sel)
            | upd(?:ate)? \s+ (?u:\S)+ \s+ (?:(?:as\s+)?\w+\s+)? (?:set|from) \s
            | del(?:ete)? \s+ (?:from \s | (?u:\S)+ \s+ (?:all|where) \b)
            | (?:create|replace) \s+ (?:(?:set|multiset|volatile|global|temporary|recursive|join) \s+)*
                (?:table|view|macro|procedure|trigger|index) \s
            | collect \s+ stat
            | (?:exec(?:ute)?|call) \s+ [\w.$\#{}"]+ (?: \s*; | \s*\( (?u:[^;])*? \) \s*; )
            ) | (?m:^) \s* \. (?:logon|run\s+file) \b | \b (?:bteq|fastload|fexp|mload|tpump) \s* < | \| \s* bteq \b"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    SQL.is_match(text)
}

/// One line of a shell script, with its line end.
struct ShellLine<'a> {
    text: &'a str,
    /// Whether it is in a here-document that BTEQ is fed.
    is_fed: bool,
}

/// `None` for a text that is no shell script.
fn lines_of_shell(script: &str) -> Option<impl Iterator<Item = ShellLine<'_>>> {
    let names_shell = script.starts_with("#!") && script.lines().next().is_some_and(|line| !names_bteq(line));
    let feeds_bteq = || script.contains("<<") && script.lines().any(|line| end_of_document(line).is_some());
    if !names_shell && !feeds_bteq() {
        return None;
    }
    let mut closing_word = None;
    Some(script.split_inclusive('\n').map(move |text| {
        let is_fed = closing_word.is_some_and(|word| text.trim() != word);
        if !is_fed {
            closing_word = end_of_document(text);
        }
        ShellLine { text, is_fed }
    }))
}

/// The word that ends the here-document, if the line opens one for BTEQ.
fn end_of_document(line: &str) -> Option<&str> {
    if ["#", "--", "/*"].iter().any(|mark| line.trim_start().starts_with(mark)) {
        return None;
    }
    let (command, after) = line.split_once("<<")?;
    let piped_to = after.split_once('|').and_then(|(_, next)| next.split_whitespace().next()).unwrap_or_default();
    let word = after
        .trim_start_matches(['-', ' ', '\\', '\'', '"'])
        .split([' ', '\t', '\'', '"', '>', '|', ')', ';', '\r', '\n'])
        .next();
    word.filter(|word| !word.is_empty() && (names_bteq(command) || names_bteq(piped_to)))
}

fn names_bteq(text: &str) -> bool {
    text.to_ascii_lowercase().contains("bteq")
}

/// Of a shell script, only what it feeds BTEQ with `bteq <<EOF`. Lines keep their numbers.
pub(crate) fn without_shell(script: &str) -> Cow<'_, str> {
    let Some(lines) = lines_of_shell(script) else { return script.into() };
    let mut kept = String::new();
    for line in lines {
        if line.is_fed {
            kept += line.text;
        } else if line.text.ends_with('\n') {
            kept.push('\n');
        }
    }
    kept.into()
}

/// The numbers of the lines of a shell script that are not read, and might run SQL: all but comments, assignments and
/// everyday commands.
pub fn unread_shell(script: &str) -> Vec<usize> {
    let Some(lines) = lines_of_shell(script) else { return Vec::new() };
    let mut unread = Vec::new();
    let mut was_fed = false;
    for (ShellLine { text, is_fed }, number) in lines.zip(1..) {
        // The line after a here-document is the word that ends it.
        if !is_fed && !was_fed && may_run_sql(text) {
            unread.push(number);
        }
        was_fed = is_fed;
    }
    unread
}

fn may_run_sql(line: &str) -> bool {
    if line.trim_start().starts_with('#') {
        return false;
    }
    let commands = commands_of(line);
    let programs = programs_of(&commands);
    if end_of_document(line).is_none() {
        return !programs.into_iter().all(is_harmless) || may_hold_sql(line);
    }
    // BTEQ may be fed more than the here-document: by a second call, or by `cat file - <<EOF | bteq`.
    let mut before_document = commands.split("<<").next().unwrap_or_default().split_whitespace();
    let adds_file = before_document.any(|word| word == "cat") && before_document.any(|word| word != "-");
    let (bteq_calls, others): (Vec<&str>, Vec<&str>) = programs.into_iter().partition(|program| names_bteq(program));
    adds_file || bteq_calls.len() > 1 || !others.into_iter().all(is_harmless)
}

/// A line without the parts that run nothing, in which a command substitution starts a command of its own.
fn commands_of(line: &str) -> String {
    /// Comments, redirections of streams, arithmetic, and quoted text that runs no command.
    static INERT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"\s#.*|>&\d|\$\(\([^()]*\)\)|'[^']*'|"(?:[^"`$]|\$[^("])*""#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    INERT.replace_all(line, "_").replace("$(", ";")
}

/// The first word of each command, after any keywords and assignments.
fn programs_of(commands: &str) -> Vec<&str> {
    const KEYWORDS: &[&str] = &["!", "{", "}", "do", "elif", "else", "if", "then", "time", "until", "while"];
    let is_assignment = |word: &str| word.split_once('=').is_some_and(|(name, _)| name.chars().all(is_name_character));
    let is_program = |word: &&str| !is_any(word, KEYWORDS) && !is_assignment(word);
    commands.split([';', '|', '&', '`']).filter_map(|command| command.split_whitespace().find(is_program)).collect()
}

fn is_harmless(program: &str) -> bool {
    #[rustfmt::skip]
    const EVERYDAY: &[&str] = &[
        "[", "[[", "basename", "case", "cat", "cd", "chmod", "cp", "cut", "date", "dirname", "done", "echo", "esac",
        "exit", "export", "false", "fi", "for", "function", "grep", "head", "hostname", "local", "ls", "mail", "mailx",
        "mkdir", "mv", "print", "printf", "pwd", "read", "readonly", "return", "rm", "set", "shift", "sleep", "tail",
        "tee", "test", "touch", "tr", "true", "typeset", "umask", "unset", "wc", "whoami",
    ];
    let program = program.trim_matches([')', '"']);
    let defines_function = program.ends_with('(');
    program.is_empty() || defines_function || EVERYDAY.contains(&program)
}
