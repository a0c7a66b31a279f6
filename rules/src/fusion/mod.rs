//! What the rules that read a source once have in common, after Athena's query fusion (Bruno and others, ICDE 2022).
//!
//! `reading.rs` takes a relation apart into what it reads and the conditions that it puts on that. `common.rs` makes one
//! source of several readings, of the operators that `leaves.rs` merges. `summary.rs` makes one grouping of several,
//! whose aggregates `calls.rs` masks and `absence.rs` keeps from failing. `stand_in.rs` puts the result into a block of
//! joins, in the place of the inputs that it serves, and `self_join.rs` does so for a window. `triangle.rs` reads the
//! condition that gives a window its order.

mod absence;
pub mod calls;
pub mod common;
mod leaves;
pub mod reading;
pub mod self_join;
pub mod stand_in;
pub mod summary;
pub mod triangle;
