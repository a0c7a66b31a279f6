//! Teradata SQL to spoolcast's algebra, and back.
//!
//! [`statements`] cuts a script, and [`read`] turns each statement into changes to the catalog and queries to plan.
//!
//! ```
//! let catalog = spoolcast_sql::catalog("CREATE TABLE sale (id INTEGER, amount DECIMAL(9,2));")?;
//! let query = spoolcast_sql::query(&catalog, "SEL id FROM sale WHERE amount GT 10")?;
//! assert_eq!(query.to_string(), "filter sale.amount > 10.00\n  scan sale\n");
//! # Ok::<(), spoolcast_sql::Error>(())
//! ```

mod ast;
mod bind;
mod ddl;
mod edit;
mod error;
mod flow;
mod formats;
mod functions;
mod lexer;
pub mod limits;
mod missing;
mod parse;
mod passwords;
mod prepare;
mod print;
mod read;
mod redact;
mod script;
mod shape;
mod shell;
mod subject;
mod types;

pub use ddl::{
    ColumnTraits, TableTraits, altered_table, attach, level_text, new_refusals, partitioning, refusals, same_columns,
};
pub use edit::{Conversion, Decline, Loss, PartitioningText, TableDefinition, declaring, inquiry, rewritten};
pub use error::{Error, ErrorKind, Result};
pub use flow::Flow;
pub use formats::{ResultColumn, result_columns};
pub use lexer::{find_in_code, has_parameters, numbers, requalify};
pub use missing::{Mentions, mentions};
pub use passwords::{REMOVED, hide_passwords, is_password_variable};
pub use prepare::{fill_in, prepare};
pub use print::{Dialect, column_ddl, column_list, comparison, index_ddl, name, object_name, print, scalar, table_ddl};
pub use read::{Reading, catalog, query, read, read_strictly, run};
pub use redact::Redaction;
pub use script::{Statement, is_cut_definition, statements};
pub use shape::shape;
pub use shell::{may_hold_sql, unread_shell};
pub use subject::{Verb, subject};
