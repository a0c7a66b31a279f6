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
mod coefficients;
#[expect(missing_docs)]
pub mod collect;
mod elimination;
mod names;
mod object;
mod partitioning;
mod statistics;
#[expect(missing_docs)]
mod system;
mod table;

pub use coefficients::{Coefficients, Origin, Resource, Work};
pub use system::{
    DefaultCharset, Io, Joins, Load, Memory, Objective, Priority, Search, SettingError, System, TransactionMode,
};
#[expect(missing_docs)]
pub mod exports;
pub use catalog::{Catalog, LookupError, Object, Stored};
pub use names::nearest;
pub use partitioning::{Known, Level, Partitioning, Partitions, RangeSpec, Rest};
pub use statistics::{Interval, Statistic, Statistics, Subject};
pub use table::{
    Attachment, ForeignKey, Index, JoinIndex, Lifetime, Table, TableColumn, TableCopy, TableText, Written,
};
