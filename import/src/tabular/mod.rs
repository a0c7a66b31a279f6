//! One streaming reader for every table that users save as text: delimited by any usual separator, or a BTEQ report.
//!
//! ```
//! use spoolcast_import::tabular::Reader;
//!
//! let text = "Monday's export\n\nTable Name;Row Count\norders;1.500.000,00\n";
//! let mut reader = Reader::new(text.as_bytes(), |header| header.has("TableName"));
//! let rows = reader.seek()?.expect("a header").require("RowCount")?;
//! assert_eq!(reader.next_row()?.expect("a row").cell(rows).count()?, Some(1_500_000.0));
//! # Ok::<(), spoolcast_import::Fault>(())
//! ```
//!
//! `lines.rs` numbers the lines, `layout.rs` finds how a row of titles is laid out, and `record.rs` cuts each row
//! likewise. `reader.rs` decides where a table starts and ends. `cell.rs` reads a cell by `numbers.rs` and `dates.rs`.

mod cell;
mod dates;
mod edit;
mod header;
mod layout;
mod lines;
mod numbers;
mod reader;
mod record;
#[cfg(test)]
mod tests;

pub(crate) use cell::MAX_QUANTITY;
pub use cell::{Cell, Row};
pub use edit::edit;
pub use header::Header;
pub(crate) use lines::is_bteq_message;
pub use lines::{MAX_ROW_BYTES, is_decoration};
pub use reader::Reader;
pub(crate) use record::NO_BREAK_SPACE;
