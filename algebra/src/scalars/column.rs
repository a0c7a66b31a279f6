//! Columns, which are ids and never positions, and the table references they come from.

use smol_str::SmolStr;

use crate::column_set::ColumnSet;
use crate::ids::{ScalarId, SourceId, TableId};
use crate::name::{Name, ObjectName};
use crate::values::types::DataType;

/// What is known of a column wherever it appears.
#[derive(Clone, Debug)]
pub struct Column {
    /// Empty for an expression without an alias.
    pub name: Name,
    /// The type of its values.
    pub ty: DataType,
    /// Where they come from.
    pub origin: Origin,
}

/// Where a column's values come from. For display and statistics: the operator that binds a column defines it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A column of a table.
    Table {
        /// The reference to the table.
        source: SourceId,
        /// The column's place in the table, from 0.
        position: usize,
        /// Whether it is declared without NOT NULL.
        nullable: bool,
    },
    /// The address of the source's row.
    RowId(SourceId),
    /// An expression, aggregate or window function, as first bound.
    Computed(ScalarId),
    /// An output of a union, a rollup or a shared definition's reader.
    Derived,
}

/// One reference to a table.
#[derive(Clone, Debug)]
pub struct Source {
    /// The table in the catalog.
    pub table: TableId,
    /// As the query spelled it.
    pub name: ObjectName,
    /// The correlation name, if the query gives one.
    pub alias: Option<Name>,
    /// Ids exist only for the columns that the query names.
    pub columns: ColumnSet,
    /// Whether the table joined the query by being named outside FROM, as after a forgotten alias.
    pub implicit: bool,
    /// Whether a rule made this reference, as a second copy of one that the query has.
    pub is_copy: bool,
    /// The lock that a view around it asks for, in SQL: `ACCESS`, `LOAD COMMITTED`.
    pub view_lock: Option<SmolStr>,
}

impl Source {
    /// What the query calls this reference.
    pub fn label(&self) -> &Name {
        self.alias.as_ref().unwrap_or(&self.name.name)
    }
}
