//! What is wrong with a file, and where.

use std::fmt::Display;

/// Something to say about a place in a file: the cause of an error, or a warning.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct Fault {
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// What is wrong, without its place.
    pub message: String,
}

impl Fault {
    /// A fault of a whole line.
    pub fn on_line(line: usize, message: impl Into<String>) -> Self {
        Self { line, column: 1, message: message.into() }
    }

    /// A fault just after `before`, a text that starts on `line`.
    pub(crate) fn after(line: usize, before: &str, message: impl Into<String>) -> Self {
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        Self { line: line + before.matches('\n').count(), column, message: message.into() }
    }
}

/// A [`Fault`] with the name of its file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct FileFault {
    /// The file, as it was named.
    pub file: String,
    /// Its line and column are 0 if the whole file is at fault.
    pub fault: Fault,
}

impl FileFault {
    pub(crate) fn of_whole_file(file: impl Display, message: impl Display) -> Self {
        Self { file: file.to_string(), fault: Fault { line: 0, column: 0, message: message.to_string() } }
    }
}

impl Display for FileFault {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.fault.line {
            0 => write!(f, "{}: {}", self.file, self.fault.message),
            _ => write!(f, "{}: {}", self.file, self.fault),
        }
    }
}
