//! Tables, statistics and the system that spoolcast plans for.

pub mod calendar;
mod catalog;
mod coefficients;
mod names;
mod partitioning;
mod statistics;
mod system;
mod table;

pub use catalog::{Catalog, LookupError, Object, Stored};
pub use coefficients::{Coefficients, Origin, Resource, Work};
pub use names::nearest;
pub use partitioning::{Known, Level, Partitioning, Partitions, RangeSpec, Rest};
pub use statistics::{Interval, Statistic, Statistics, Subject};
pub use system::{
    DefaultCharset, Io, Joins, Load, Memory, Objective, Policy, Priority, Search, SettingError, System, TransactionMode,
};
pub use table::{
    Attachment, ForeignKey, Index, JoinIndex, Lifetime, Table, TableColumn, TableCopy, TableText, Written,
};
