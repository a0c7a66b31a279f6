//! Readers of what a Teradata system prints and its clients save.
//!
//! ```
//! use spoolcast_catalog::Catalog;
//! use spoolcast_import::Importer;
//!
//! let (mut catalog, mut importer) = (Catalog::default(), Importer::default());
//! assert!(importer.read(&mut catalog, "stats.csv", "TableName,RowCount\norders,1500000\n")?.is_some());
//! assert!(importer.read(&mut catalog, "query.sql", "SELECT 1;")?.is_none());
//! # Ok::<(), spoolcast_import::Fault>(())
//! ```
//!
//! An [`Importer`] reads exports of definitions and statistics, [`data`] reads the rows of tables, and [`tabular`]
//! finds the rows and cells of any of them. The SQL reader builds on this crate, so nothing here parses a query.

mod amps;
pub mod data;
mod dictionary;
mod fault;
mod importer;
mod names;
mod pattern;
mod prose;
mod stats_tables;
pub mod tabular;
mod values;

pub use amps::{AmpCount, AmpEvidence};
pub use fault::{Fault, FileFault};
pub use importer::{Import, Importer, holds_input, is_export};
pub use names::{quoted, quoted_object};
pub use values::{read_values, write_values};
