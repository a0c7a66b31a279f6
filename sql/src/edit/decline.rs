//! Why a change to a table gets no SQL.

use spoolcast_catalog::{Lifetime, Table};

use crate::error::Error;
use crate::text::names;

pub(super) type Declinable<T> = Result<T, Decline>;

/// Why no SQL is printed for a change. Each holds the reason, which names the table.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Decline {
    /// The change may be sound, but the table's own text is not at hand.
    #[error("{0}")]
    LacksText(String),
    /// It could lose data, or Teradata would refuse it.
    #[error("{0}")]
    Unsafe(String),
}

impl Decline {
    pub(super) fn lacks_text(table: &Table, why: &str) -> Self {
        let remedy = match table.lifetime {
            Lifetime::Volatile => "make the change where the script creates it".to_owned(),
            _ => format!("give the output of SHOW TABLE {}", names::object_name(&table.name)),
        };
        Self::LacksText(format!("`{}` {why}; {remedy}", table.name))
    }
}

impl From<Error> for Decline {
    fn from(error: Error) -> Self {
        Self::Unsafe(format!("the SQL for it would not run: {error}"))
    }
}
