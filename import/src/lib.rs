//! Readers of what a Teradata system prints and its clients save.
//!
//! ```
//! use spoolcast_catalog::Catalog;
//! use spoolcast_import::Importer;
//!
//! let mut catalog = Catalog::default();
//! let mut importer = Importer::default();
//! assert!(importer.read(&mut catalog, "stats.csv", "TableName,RowCount\norders,1500000\n")?.is_some());
//! assert!(importer.read(&mut catalog, "query.sql", "SELECT 1;")?.is_none());
//! # Ok::<(), spoolcast_import::Fault>(())
//! ```
//!
//! An [`Importer`] reads exports of definitions and statistics, [`data`] reads the rows of tables, and [`tabular`]
//! finds the rows and cells of any of them. The SQL reader builds on this crate, so nothing here parses a query.

#![warn(missing_docs)]

// Imports run one way. `importer` uses `dictionary` and `statistics`. Those, `values` and `data` use `tabular` and the
// loose files, of which `tabular` uses only `fault`.
mod amps;
pub mod data;
mod dictionary;
mod fault;
mod importer;
mod names;
mod pattern;
mod statistics;
pub mod tabular;
mod values;

pub use amps::{AmpCount, AmpEvidence};
pub use fault::{Fault, FileFault};
pub use importer::{Import, Importer, holds_input, is_export};
pub use names::{quoted, quoted_object};
pub use values::{read_values, write_values};
