//! How a statement or command bears on the course of its script.

use crate::text::words::{as_strs, first_words};

/// What a statement or command means for those after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flow {
    /// They run next, if the script goes on at all.
    #[default]
    Straight,
    /// They are part of an explicit transaction, as after BT.
    BeginsTransaction,
    /// They are outside the innermost explicit transaction, as after ET.
    EndsTransaction,
    /// The next statement may run never or many times, as after `.IF .. THEN` and `.REPEAT`.
    Governs,
    /// They may be reached another way, as after a label, or run in another session.
    Breaks,
}

impl Flow {
    /// Of SQL that has no plan.
    pub(crate) fn of_statement(text: &str) -> Self {
        match as_strs(&first_words(text, 2))[..] {
            ["BT", ..] | ["BEGIN", "TRANSACTION"] => Self::BeginsTransaction,
            ["ET", ..] | ["END", "TRANSACTION"] => Self::EndsTransaction,
            // A rollback undoes what earlier statements did.
            ["LOGOFF" | "ROLLBACK" | "ABORT", ..] => Self::Breaks,
            _ => Self::Straight,
        }
    }

    /// Of a command to BTEQ, given as its words in capitals.
    pub(crate) fn of_command(words: &[&str]) -> Self {
        match words {
            ["IF", .., "THEN"] | ["REPEAT", ..] => Self::Governs,
            ["IF", ..] if words.iter().any(|word| matches!(*word, "LOGON" | "LOGOFF")) => Self::Breaks,
            ["LABEL" | "ELSE" | "ELSEIF" | "ENDIF" | "LOGON" | "LOGOFF", ..] => Self::Breaks,
            _ => Self::Straight,
        }
    }
}
