//! The ids by which the parts of a query refer to each other.

/// A column of one query; an index into its [`Symbols`](crate::Symbols).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ColumnId(pub u32);

/// One reference to a table in a query; an index into its [`Symbols`](crate::Symbols).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SourceId(pub u32);

/// A table of the catalog. It stays the same when the table is altered, renamed or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableId(pub u32);

/// A scalar of one query; an index into its [`Symbols`](crate::Symbols). Equal expressions have equal ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ScalarId(pub u32);

impl ScalarId {
    /// The condition that every row passes. Every [`Symbols`](crate::Symbols) starts with these three.
    pub const TRUE: Self = Self(0);
    /// The condition that every row fails.
    pub const FALSE: Self = Self(1);
    /// The NULL of conditions: no row passes it, or its negation.
    pub const UNKNOWN: Self = Self(2);
}

/// An index into a query's definitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DefinitionId(pub u32);
