//! SQL as an edit of the user's own text: only the spans that a change touches are replaced.
//!
//! `statement.rs` prints a rewritten query into its statement, and `rewrite/` makes a small edit of that.
//! `script.rs` finds the place of that in the stored script. `table.rs` keeps a CREATE TABLE in step with the catalog.
//! `comparison.rs` and `conversion.rs` write the SQL with which users check such a change on their data.

mod alterations;
mod comparison;
mod conversion;
mod decline;
mod differences;
mod indexes;
mod join_index;
mod layout;
mod partitioning;
mod rewrite;
mod script;
mod statement;
mod table;

pub use comparison::comparison;
pub use conversion::{Conversion, Loss};
pub use decline::Decline;
pub use differences::differences;
pub use join_index::extended_join_index;
pub use partitioning::PartitioningText;
pub use rewrite::{find_edit, with_comments, with_line_ends, with_telling_names};
pub use script::{PreparedScript, ScriptEdit, Unwritable};
pub use statement::{declaring, inquiry, rewritten};
pub use table::TableDefinition;
