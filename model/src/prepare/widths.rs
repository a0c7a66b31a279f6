//! The bytes of values and rows.

use spoolcast_algebra::DataType;
use spoolcast_catalog::Table;

/// A spool row's bytes besides its columns (fitted to the widths in published plans).
pub(crate) const SPOOL_ROW_OVERHEAD: f64 = 13.0;
/// A table row's header and block pointer, besides its ROWID (documented).
const TABLE_ROW_OVERHEAD: f64 = 6.0;
/// A row hash and its uniqueness value (documented).
const ROW_ID_BYTES: f64 = 8.0;
/// The same with a two-byte partition number (documented).
const PARTITIONED_ROW_ID_BYTES: f64 = 10.0;
/// A varying value is taken to need its most bytes over this, as in EXPLAIN (assumed).
const VARYING_DIVISOR: f64 = 3.0;
/// The offset that a row keeps for each varying value (documented).
const OFFSET_BYTES: f64 = 2.0;

/// The bytes that a value is taken to need.
pub(super) fn value_width(ty: DataType) -> f64 {
    let most = f64::from(ty.max_bytes());
    if ty.is_varying() { most / VARYING_DIVISOR + OFFSET_BYTES } else { most }
}

/// The bytes of a row that holds the columns of a table at these positions.
pub(crate) fn row_width(table: &Table, positions: impl Iterator<Item = usize>) -> f64 {
    let row_id = if table.partitioning.is_some() { PARTITIONED_ROW_ID_BYTES } else { ROW_ID_BYTES };
    let columns: f64 = positions.map(|position| value_width(table.columns[position].ty)).sum();
    TABLE_ROW_OVERHEAD + row_id + columns
}
