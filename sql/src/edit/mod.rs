//! SQL as an edit of the user's own text: only the spans that a change touches are replaced.

mod alterations;
pub(crate) mod column;
mod conversion;
mod indexes;
mod layout;
mod partitioning;
mod statement;
mod table;
mod text;

pub use conversion::{Conversion, Loss};
pub use partitioning::PartitioningText;
pub(crate) use statement::as_inquiry;
pub use statement::{declaring, inquiry, rewritten};
pub use table::{Decline, TableDefinition};
pub(crate) use text::words;
