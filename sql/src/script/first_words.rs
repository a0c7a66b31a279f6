//! The words with which statements start, and what each tells of its statement.

use crate::text::words::is_any;

/// What a statement does, as far as its first word tells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StatementKind {
    Query,
    /// It stands in front of the word that tells: EXPLAIN, LOCKING, USING or WITH.
    Modifier,
    Dml,
    /// It defines or drops an object, or collects statistics.
    Ddl,
    /// It runs a macro or a procedure.
    Invocation,
    /// It is about the session, its transaction, privileges or help, and has no plan.
    Control,
}

impl StatementKind {
    /// Whether such a statement names tables and columns.
    pub fn names_tables(self) -> bool {
        self != Self::Control
    }
}

/// How surely a word at the start of a line starts a statement, where no semicolon says so.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Evidence {
    /// It could as well be a password that answers BTEQ's prompt.
    Weak,
    /// It is no password, but could be a name or a keyword inside a query.
    Likely,
    /// It cannot go on with a query that is complete.
    Sure,
}

#[rustfmt::skip]
const FIRST_WORDS: &[(StatementKind, Evidence, &[&str])] = {
    use {Evidence::*, StatementKind::*};
    &[
        (Query, Sure, &["SEL", "SELECT"]),
        (Modifier, Sure, &["EXPLAIN", "LOCKING"]),
        (Modifier, Likely, &["LOCK", "USING", "WITH"]),
        (Dml, Sure, &["DELETE", "INSERT", "MERGE", "UPDATE"]),
        (Dml, Likely, &["DEL", "INS", "UPD"]),
        (Ddl, Sure, &["ALTER", "COLLECT", "DROP"]),
        (Ddl, Likely, &["CM", "CREATE", "CT", "CV", "RENAME", "REPLACE"]),
        (Invocation, Likely, &["CALL", "EXEC", "EXECUTE"]),
        (Control, Sure, &["GRANT", "HELP", "SHOW"]),
        (Control, Likely, &[
            "ABORT", "BEGIN", "BT", "COMMENT", "COMMIT", "DATABASE", "DIAGNOSTIC", "END", "ET", "LOGOFF", "MODIFY",
            "REVOKE", "SET",
        ]),
        (Control, Weak, &["CHECKPOINT", "DUMP", "ECHO", "FLUSH", "GIVE", "RELEASE", "ROLLBACK", "SS"]),
    ]
};

fn look_up(word: &str) -> Option<(StatementKind, Evidence)> {
    let &(kind, evidence, _) = FIRST_WORDS.iter().find(|(.., words)| is_any(word, words))?;
    Some((kind, evidence))
}

/// The kind of the statements that start with a word, in any case.
pub(crate) fn kind_of(word: &str) -> Option<StatementKind> {
    look_up(word).map(|(kind, _)| kind)
}

/// Whether a word starts a statement that names tables and columns.
pub(crate) fn starts_sql_on_tables(word: &str) -> bool {
    kind_of(word).is_some_and(StatementKind::names_tables)
}

/// Whether a word shows at least so surely that a statement starts.
pub(super) fn shows_start(word: &str, least: Evidence) -> bool {
    look_up(word).is_some_and(|(_, evidence)| evidence >= least)
}
