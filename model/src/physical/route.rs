//! How rows move.

use spoolcast_algebra::{ColumnId, Scalars, SourceId};

use crate::steps::Geography;

/// The AMP to which each row written to a spool goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route<Key = Scalars> {
    /// The one that it is on.
    Local,
    /// The one that these scalars of the row hash to. Some may be constants.
    Hashed(Key),
    /// Each one that `key` hashes to together with one value of every list.
    Listed {
        /// As for [`Hashed`](Self::Hashed).
        key: Key,
        /// Conditions of the form `column IN (constants)`.
        lists: Key,
    },
    /// Every one.
    Duplicated,
    /// One that the plan does not rely on: by ranges of values, or by a value that the system generates.
    Scattered,
    /// The one that holds a row of a table.
    Owner {
        /// The table.
        source: SourceId,
        /// The column that holds the row's ROWID. Without one the rows come from a nested join, and count as lying
        /// there already.
        row: Option<ColumnId>,
    },
}

impl<Key> Route<Key> {
    /// What EXPLAIN calls it.
    pub fn geography(&self) -> Geography {
        match self {
            Route::Local => Geography::Local,
            Route::Duplicated => Geography::Duplicated,
            Route::Hashed(_) | Route::Listed { .. } | Route::Scattered | Route::Owner { .. } => {
                Geography::Redistributed
            }
        }
    }

    pub(super) fn map_key<Other>(self, map: impl Fn(Key) -> Other) -> Route<Other> {
        match self {
            Route::Local => Route::Local,
            Route::Hashed(key) => Route::Hashed(map(key)),
            Route::Listed { key, lists } => Route::Listed { key: map(key), lists: map(lists) },
            Route::Duplicated => Route::Duplicated,
            Route::Scattered => Route::Scattered,
            Route::Owner { source, row } => Route::Owner { source, row },
        }
    }
}
