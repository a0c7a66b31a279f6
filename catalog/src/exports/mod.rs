//! Readers of what a Teradata system prints and its clients save.
//!
//! ```
//! use spoolcast_catalog::{Catalog, exports::Importer};
//!
//! let (mut catalog, mut importer) = (Catalog::default(), Importer::default());
//! assert!(importer.read(&mut catalog, "stats.csv", "TableName,RowCount\norders,1500000\n")?.is_some());
//! assert!(importer.read(&mut catalog, "query.sql", "SELECT 1;")?.is_none());
//! # Ok::<(), spoolcast_catalog::exports::Fault>(())
//! ```

mod amps;
pub mod data;
mod dictionary;
mod importer;
mod names;
mod prose;
mod stats_tables;
pub mod tabular;
mod values;

pub use amps::{AmpCount, AmpEvidence};
pub use importer::{Import, Importer, holds_input, is_export};
pub use names::{quoted, quoted_object};
pub use values::{read_values, write_values};

/// Something to say about a place in a file: the cause of an error, or a warning.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct Fault {
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    pub message: String,
}

impl Fault {
    /// A fault of a whole line.
    pub fn on_line(line: usize, message: impl Into<String>) -> Self {
        Self { line, column: 1, message: message.into() }
    }

    /// A fault just after `before`, a text that starts on `line`.
    fn after(line: usize, before: &str, message: impl Into<String>) -> Self {
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        Self { line: line + before.matches('\n').count(), column, message: message.into() }
    }
}

fn pattern(text: &str) -> regex::Regex {
    regex::Regex::new(text).expect("the patterns are constants")
}
