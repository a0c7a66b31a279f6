//! Tables, statistics and the system that spoolcast plans for.

pub mod calendar;
mod catalog;
mod coefficients;
pub mod collect;
mod names;
mod partitioning;
mod statistics;
mod system;
mod table;

pub use coefficients::{Coefficients, Origin, Resource, Work};
pub use system::{
    DefaultCharset, Io, Joins, Load, Memory, Objective, Policy, Priority, Search, SettingError, System, TransactionMode,
};
pub mod exports;
pub use catalog::{Catalog, LookupError, Object, Stored};
pub use names::nearest;
pub use partitioning::{Known, Level, Partitioning, Partitions, RangeSpec, Rest};
pub use statistics::{Interval, Statistic, Statistics, Subject};
pub use table::{
    Attachment, ForeignKey, Index, JoinIndex, Lifetime, Table, TableColumn, TableCopy, TableText, Written,
};
