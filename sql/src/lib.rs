//! Teradata SQL to spoolcast's algebra, and back.
//!
//! ```
//! use spoolcast_sql::{Dialect, catalog, print, query};
//!
//! let catalog = catalog("CREATE TABLE sale (id INTEGER, amount DECIMAL(9,2));")?;
//! let query = query(&catalog, "SEL id FROM sale WHERE amount GT 10")?;
//! assert_eq!(query.to_string(), "filter sale.amount > 10.00\n  scan sale\n");
//!
//! let sql = print(&query, &catalog, Dialect::Teradata)?;
//! assert_eq!(sql, "SELECT sale.id\nFROM sale\nWHERE sale.amount > 10.00;");
//! # Ok::<(), spoolcast_sql::Error>(())
//! ```
//!
//! [`statements`] cuts a script, and [`read()`] turns each statement into a [`Reading`]: changes to the catalog, and
//! queries to plan. Each folder imports only from those above it here:
//!
//! | Folder | What it does |
//! |---|---|
//! | `error.rs`, `limits.rs` | Faults and their places; the sizes past which a statement is refused |
//! | `text/` | Tokens, words, quoted names and splices |
//! | `script/` | Cuts a script into statements and BTEQ commands |
//! | `reading.rs` | What one statement does |
//! | `ast/` | The syntax tree |
//! | `language/` | What types, literals, formats and built-in functions mean |
//! | `parse/` | Tokens to a syntax tree |
//! | `passwords/` | Takes passwords out of a text |
//! | `bind/` | A syntax tree to typed algebra |
//! | `print/` | Algebra to SQL |
//! | `ddl/` | Applies DDL and statistics to a catalog |
//! | `read/` | The way in: parses a statement, and hands it to `bind/` or `ddl/` |
//! | `edit/` | Writes a change into the user's own text, and reads it back |
//! | `redact/` | Replaces names and literals, so that scripts can be shared |

#![warn(missing_docs)]

mod ast;
mod bind;
mod ddl;
mod edit;
mod error;
mod language;
pub mod limits;
mod parse;
mod passwords;
mod print;
mod read;
mod reading;
mod redact;
mod script;
mod text;

pub use ddl::{
    ColumnTraits, TableTraits, altered_table, attach, checks, level_text, new_refusals, partitioning,
    rebind_join_indexes, recreate_join_index, refusals, same_columns,
};
pub use edit::{
    Conversion, Decline, Loss, PartitioningText, PreparedScript, ScriptEdit, TableDefinition, Unwritable, comparison,
    declaring, differences, extended_join_index, find_edit, inquiry, rewritten, with_comments, with_line_ends,
    with_telling_names,
};
pub use error::{Error, ErrorKind, Result};
pub use language::formats::{ResultColumn, result_columns};
pub use passwords::{REMOVED, hide_passwords, is_password_variable};
pub use print::{Dialect, Translation, column_ddl, column_list, index_ddl, print, table_ddl, translate};
pub use read::mentions::{Mentions, mentions};
pub use read::prepare::{fill_in, prepare};
pub use read::subject::{Verb, has_default_primary_index, is_hash_index, subject};
pub use read::{catalog, query, read, read_strictly, run};
pub use reading::Reading;
pub use redact::Redaction;
pub use script::flow::Flow;
pub use script::shell::{may_hold_sql, unread_shell};
pub use script::{Statement, is_cut_definition, statements};
pub use text::names::{name, object_name};
pub use text::search::{find_in_code, has_parameters, numbers, requalify};
pub use text::shape::shape;
pub use text::splice::plain;
