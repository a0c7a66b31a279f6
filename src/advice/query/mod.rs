//! What can be said of a bound query, and made from it, without a plan.

pub(super) mod edit;
mod graph;
mod map;
mod possible_keys;
pub(super) mod retyping;
mod volatile;
mod write;

pub(super) use graph::{Conjunct, Operand, QueryGraph};
pub(super) use map::column_list;
pub use map::query_map;
pub(super) use possible_keys::could_be_key;
pub(super) use volatile::{CreatedTable, VolatileTable};
pub(super) use write::{TableWrite, WriteKind, holds_a_key};
