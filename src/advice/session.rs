//! Where in a script a volatile table can be made, and for how long it stays true.

use spoolcast_catalog::TransactionMode;
use spoolcast_sql::{Verb, subject};

use crate::Statement;

/// A statement's place in its session.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Position {
    /// Statements of one file with the same number run in one session, with nothing unseen between them.
    pub stretch: usize,
    /// DDL must end its transaction. Within one, it would fail or commit what the user has not.
    pub allows_ddl: bool,
}

pub(super) fn positions(statements: &[Statement]) -> Vec<Position> {
    let mut positions = Vec::with_capacity(statements.len());
    let mut stretch = 0;
    let mut open_transactions = 0_usize;
    for (at, statement) in statements.iter().enumerate() {
        if at > 0 && statements[at - 1].file() != statement.file() {
            open_transactions = 0;
        }
        let words = first_words(statement.text());
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        match words[..] {
            ["BT", ..] | ["BEGIN", "TRANSACTION", ..] => open_transactions += 1,
            ["ET", ..] | ["END", "TRANSACTION", ..] => open_transactions = open_transactions.saturating_sub(1),
            _ => {}
        }
        let allows_ddl = open_transactions == 0 && statement.catalog.system.mode == TransactionMode::Teradata;
        positions.push(Position { stretch, allows_ddl });
        if !is_fully_seen(statement, &words) {
            stretch += 1;
        }
    }
    positions
}

fn first_words(text: &str) -> Vec<String> {
    /// Enough to reach what `.IF ERRORCODE <> 0 THEN` guards.
    const MOST: usize = 5;
    let words = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.take(MOST).map(str::to_ascii_uppercase).collect()
}

/// Whether a statement changes no rows but those of its plan, and leaves the session and its names as they are.
fn is_fully_seen(statement: &Statement, words: &[&str]) -> bool {
    if statement.text().starts_with('.') {
        return matches!(words, ["SET" | "EXPORT" | "REMARK", ..] | ["IF", .., "QUIT" | "EXIT" | "GOTO"]);
    }
    if matches!(words, ["SELECT" | "SEL", ..]) {
        return true;
    }
    match statement.read() {
        Ok(reading) if reading.catalog.is_some() => matches!(subject(statement.text()), Some((Verb::Statistics, _))),
        Ok(reading) => !reading.queries.is_empty() && reading.unplanned.is_empty(),
        Err(_) => false,
    }
}
