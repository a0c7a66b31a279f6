//! What a command to BTEQ does.

use spoolcast_catalog::{Catalog, TransactionMode};

use crate::reading::Reading;
use crate::script::SHELL_COMMANDS;
use crate::script::flow::Flow;
use crate::text::lexer;
use crate::text::words::is_any;

/// A note never quotes the command, since it could hold a password.
pub(super) fn read_command(catalog: &Catalog, text: &str) -> Reading {
    let words = lexer::spellings(text).map(str::to_ascii_uppercase);
    let words: Vec<String> = words.filter(|word| word.starts_with(char::is_alphanumeric)).collect();
    let words: Vec<&str> = words.iter().map(String::as_str).skip_while(|&word| word == "SET").collect();
    let mut reading = Reading { flow: Flow::of_command(&words), ..Reading::default() };
    match (without_condition(&words), &words[..]) {
        (["RUN" | "COMPILE" | "INCLUDE", ..], _) => {
            reading.leave_unplanned("the file that this command reads is not planned; pass it as an input of its own");
        }
        ([verb, ..], _) if is_any(verb, SHELL_COMMANDS) => {
            reading.leave_unplanned("what this operating system command does is not planned");
        }
        (_, ["SESSION", "TRANSACTION" | "TRANS", mode @ ("ANSI" | "BTET"), ..]) => {
            let mut changed = catalog.clone();
            changed.system_mut().mode = if *mode == "ANSI" { TransactionMode::Ansi } else { TransactionMode::Teradata };
            reading.catalog = Some(changed);
        }
        (_, ["IF" | "ELSEIF" | "ELSE" | "GOTO", ..]) => {
            reading.notes.push("this branch is not planned: every statement is taken to run, in order".into());
        }
        (_, ["REPEAT", ..]) => {
            reading.notes.push("the repetition is not planned: the next statement is planned once".into());
        }
        _ if text.starts_with('=') => {
            reading.notes.push("the repetition is not planned: the last statement is planned once".into());
        }
        _ => {}
    }
    reading
}

/// Of `.IF ... THEN command`, the command.
fn without_condition<'w>(words: &'w [&'w str]) -> &'w [&'w str] {
    if words.first() != Some(&"IF") {
        return words;
    }
    words.split(|&word| word == "THEN").nth(1).unwrap_or(words)
}
