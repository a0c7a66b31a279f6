//! Tables, statistics and the system that spoolcast plans for.
//!
//! A [`Catalog`] holds each table's definition ([`Table`]) and what is known of its rows ([`Statistics`]). A clone
//! costs nothing and changes apart from the original, which is how a what-if question is asked.
//!
//! ```
//! use spoolcast_algebra::DataType;
//! use spoolcast_catalog::{Catalog, Index, Table, TableColumn};
//!
//! let mut today = Catalog::default();
//! let orders = today.put_table(Table {
//!     name: "shop.orders".into(),
//!     columns: vec![TableColumn::new("order_id".into(), DataType::Integer)],
//!     primary_index: Some(Index { columns: vec![0], unique: true, ..Index::default() }),
//!     ..Table::default()
//! });
//! today.change_statistics(orders, |statistics| statistics.rows = Some(1e6));
//!
//! let mut next_year = today.clone();
//! next_year.change_statistics(orders, |statistics| statistics.rows = Some(3e6));
//!
//! assert_eq!(next_year.find_table(&"ORDERS".into()), Ok(orders));
//! assert_eq!(next_year.statistics(orders).row_count(), Some(3e6));
//! assert_eq!(today.statistics(orders).row_count(), Some(1e6));
//! ```

#![warn(missing_docs)]

pub mod calendar;
mod catalog;
mod checks;
mod coefficients;
mod compression;
mod coverage;
mod elimination;
mod known;
mod maps;
mod names;
mod object;
mod partition_summary;
mod partitioning;
mod statistics;
mod system;
mod table;

pub use catalog::{Catalog, LookupError, TableEntry};
pub use checks::Checks;
pub use coefficients::{Coefficients, Origin, Resource, Work};
pub use maps::{MapSizes, TableMap};
pub use names::nearest;
pub use object::{Object, Stored};
pub use partition_summary::{LevelSummary, PartitionSummary};
pub use partitioning::{Known, Level, MOST_TWO_BYTE_PARTITIONS, Partitioning, Partitions, RangeSpec, Rest};
pub use statistics::{Interval, JointHistogram, Statistic, Statistics, Subject};
pub use system::{
    DefaultCharset, Feature, Io, Joins, Load, Memory, Objective, Policy, Priority, Release, Search, SettingError,
    Storage, System, TransactionMode,
};
pub use table::{
    Attachment, BlockCompression, ForeignKey, Index, JoinIndex, Lifetime, Sequence, Table, TableColumn, TableText,
    Written,
};
