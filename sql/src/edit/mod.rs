//! SQL as an edit of the user's own text: only the spans that a change touches are replaced.

mod alterations;
mod comparison;
mod conversion;
mod indexes;
mod layout;
mod partitioning;
mod statement;
mod table;

pub use comparison::comparison;
pub use conversion::{Conversion, Loss};
pub use partitioning::PartitioningText;
pub use statement::{declaring, inquiry, rewritten};
pub use table::{Decline, TableDefinition};
