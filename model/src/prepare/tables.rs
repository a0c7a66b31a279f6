//! Tables under conditions, and the ways to read them.

use std::ops::Range;

use spoolcast_algebra::{Id, Scalars, SourceId};

use crate::estimate::KeySpread;
use crate::steps::{Access, Amps};

/// How a step reads a table.
#[derive(Clone, Debug)]
pub struct TableRead {
    /// The table, under one of its aliases.
    pub source: SourceId,
    /// How its rows are found.
    pub access: Access,
    /// The place among the table's secondary indexes of the one used.
    pub index: Option<usize>,
    /// The index holds every column needed.
    pub covering: bool,
    /// The partitions that survive static elimination, of a partitioned table.
    pub partitions: Option<u64>,
    /// Those that are expected to survive once incremental planning has the values of subqueries.
    pub partitions_after_feedback: Option<u64>,
}

/// An [`AccessPath`] of a prepared space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PathId(pub(super) u32);

impl PathId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One way to read a table.
#[derive(Clone, Debug)]
pub(crate) struct AccessPath {
    pub read: TableRead,
    pub amps: Amps,
    /// What the rows are hashed on, if the query names all of it.
    pub hashed_on: Option<Scalars>,
    /// How evenly the table's primary index spreads them.
    pub spread: KeySpread,
    /// The index values looked up: none in a scan.
    pub values: f64,
    pub finds_at_most_one_row: bool,
    /// The rows read, before any residual condition.
    pub rows: f64,
    /// The bytes of each.
    pub width: f64,
    /// The rows in the partitions that survive.
    pub stored_rows: f64,
    /// The populated partitions that survive; 1 for a table without any.
    pub partitions: f64,
    /// The rows for each value of the primary index.
    pub rows_per_value: f64,
    /// The bytes of a secondary index's row.
    pub index_width: f64,
    /// A merge join cannot read such a table in place (manual, p. 271).
    pub is_column_partitioned: bool,
}

impl AccessPath {
    /// Whether it reads every row of the partitions that survive.
    pub fn is_scan(&self) -> bool {
        self.values == 0.0 && self.read.index.is_none()
    }

    /// Whether the rows are read in the order of their row hash, within each partition.
    pub fn is_in_hash_order(&self) -> bool {
        self.read.index.is_none() && self.hashed_on.is_some() && !self.is_column_partitioned
    }

    /// Whether several partitions may hold rows.
    pub fn is_partitioned(&self) -> bool {
        self.read.partitions.is_some_and(|count| count > 1)
    }
}

/// An index of which the query names every column, so that a nested join may use it.
#[derive(Clone, Debug)]
pub(crate) struct JoinableIndex {
    /// Its place among the secondary indexes; `None` for the primary index.
    pub secondary: Option<usize>,
    pub is_unique: bool,
    pub columns: Scalars,
    /// If statistics or uniqueness say.
    pub rows_per_value: Option<f64>,
    /// The bytes of one of its rows.
    pub width: f64,
}

/// A [`FilteredTable`] of a prepared space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct FilteredTableId(pub u32);

/// A table under conditions on its own columns.
#[derive(Clone, Debug)]
pub(crate) struct FilteredTable {
    pub source: SourceId,
    /// The class of the table without conditions.
    pub scan_class: Id,
    pub conditions: Scalars,
    pub(super) paths: Range<u32>,
    pub indexes: Vec<JoinableIndex>,
    /// The partitioning columns, if the query names them all.
    pub partitioned_on: Option<Scalars>,
}

impl FilteredTable {
    /// The ways to read it.
    pub fn paths(&self) -> impl Iterator<Item = PathId> + Clone + use<> {
        self.paths.clone().map(PathId)
    }

    /// The path that uses no index.
    pub fn scan(&self) -> PathId {
        PathId(self.paths.start)
    }
}
