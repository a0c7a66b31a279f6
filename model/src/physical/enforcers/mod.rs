//! Enforcers give rows the physical property that their reader requires, without changing them.
//!
//! Teradata has no step that only moves or sorts. Rows are retrieved, sent, written and sorted within the step that
//! makes them, so only [`Retrieve`](retrieve::Retrieve) starts one.

mod requirements;
mod retrieve;
mod send;
mod sort;
mod write_spool;

pub(crate) use requirements::{enforce, gathered, moved, sorted_afresh};
pub(crate) use retrieve::piped;
pub(crate) use send::{charge_sending, sent};
pub(crate) use sort::{Duplicates, Sort, charge_sort, shrink_spool, sorted_by_row_hash};
pub(crate) use write_spool::{WriteSpool, charge_writing, local_spool, spooled};
