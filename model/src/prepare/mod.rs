//! All that extraction needs and that does not depend on the system: estimates, row widths, access paths and join keys.
//!
//! It is worked out once for a plan space, so that a what-if on the system only extracts again.

mod definitions;
mod feedback;
mod join_keys;
mod logical_join;
mod partial_grouping;
mod partitions;
mod path_finder;
mod prepared;
mod preparer;
mod tables;
mod widths;

pub(crate) use definitions::as_read_by;
pub(crate) use logical_join::{LogicalJoin, NullKeys, Side};
pub(crate) use partitions::partitioned_alike;
pub(crate) use prepared::MemberId;
pub use prepared::Prepared;
pub use tables::TableRead;
pub(crate) use tables::{AccessPath, FilteredTable, JoinableIndex, PathId};
pub(crate) use widths::{ROW_ID_BYTES, SPOOL_ROW_OVERHEAD, row_width, stored_row_width};
