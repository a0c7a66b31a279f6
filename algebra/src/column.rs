//! Columns, which are ids and never positions, and the table references they come from.

use smol_str::SmolStr;

use crate::{ColumnSet, DataType, Name, ObjectName, ScalarId};

/// A column of one query; an index into its [`Symbols`](crate::Symbols).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ColumnId(pub u32);

/// One reference to a table in a query; an index into its [`Symbols`](crate::Symbols).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SourceId(pub u32);

/// A table of the catalog. It stays the same when the table is altered, renamed or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableId(pub u32);

/// What is known of a column wherever it appears.
#[derive(Clone, Debug)]
pub struct Column {
    /// Empty for an expression without an alias.
    pub name: Name,
    pub ty: DataType,
    pub origin: Origin,
}

/// Where a column's values come from. For display and statistics: the operator that binds a column defines it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The column at `position` in the source's table.
    Table { source: SourceId, position: usize, nullable: bool },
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
    pub table: TableId,
    /// As the query spelled it.
    pub name: ObjectName,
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
