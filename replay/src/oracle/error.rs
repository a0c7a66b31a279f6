//! Why a statement has no result.

use spoolcast_algebra::{ColumnId, EvalError, Name, ObjectName, Symbols};

/// Why a statement has no result. Most are errors that Teradata would raise too.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// A scalar has no value for some row.
    #[error(transparent)]
    Evaluation(#[from] EvalError),
    /// A scalar subquery has more than one row.
    #[error("a scalar subquery returns more than one row")]
    SeveralRows,
    /// An UPDATE or MERGE of this table does not say which value a row gets.
    #[error("a row of `{0}` is updated by several source rows with different values")]
    SeveralSources(ObjectName),
    /// A row would break NOT NULL.
    #[error("column `{column}` of `{table}` is NOT NULL, but a row has NULL there")]
    NullValue {
        /// The table that it is for.
        table: ObjectName,
        /// The column that may not be NULL.
        column: Name,
    },
    /// Two rows would break a unique index.
    #[error("two rows of `{table}` have ({values}) in the unique columns ({columns})")]
    DuplicateKey {
        /// The table that they are for.
        table: ObjectName,
        /// The names of the index's columns, with commas between them.
        columns: String,
        /// The values that both have there, as literals.
        values: String,
    },
    /// Two rows of a SET table would be equal.
    #[error("the SET table `{table}` would hold the row ({values}) twice")]
    DuplicateRow {
        /// That table.
        table: ObjectName,
        /// One of the rows, as literals.
        values: String,
    },
    /// A row would break its table's partitioning.
    #[error("the row ({values}) fits no partition of `{table}`")]
    NoPartition {
        /// That table.
        table: ObjectName,
        /// The row, as literals.
        values: String,
    },
    /// A change to this table would break a CHECK constraint or a reference.
    #[error("the change to `{0}` would break a CHECK constraint or a reference")]
    Constraint(ObjectName),
    /// A recursion does not seem to end. The limit is ours, not Teradata's.
    #[error("a recursive query is over the limit of {0}")]
    Recursion(&'static str),
    /// A statement takes more work than `verify` gives it.
    #[error("the statement takes too much work on them")]
    Work,
    /// A fault of spoolcast's, never of the statement.
    #[error("the plan is wrong: {0}")]
    Plan(String),
    /// A limit of SQLite's, or an operator that reads a column which its inputs lack.
    #[error("SQLite cannot run the statement: {0}")]
    Sqlite(String),
}

impl Error {
    /// Whether it comes of a limit or fault of ours, and so says nothing of what Teradata would do.
    pub(crate) fn is_ours(&self) -> bool {
        use Error::{Evaluation, Plan, Recursion, Sqlite, Work};
        matches!(self, Evaluation(EvalError::Unsupported(_)) | Recursion(_) | Work | Plan(_) | Sqlite(_))
    }

    pub(crate) fn missing(symbols: &Symbols, column: ColumnId) -> Self {
        Self::Plan(format!("column {} is read from rows that lack it", symbols.show_column(column)))
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error {
            rusqlite::Error::SqlInputError { msg, .. } => Self::Sqlite(msg),
            other => Self::Sqlite(other.to_string()),
        }
    }
}
