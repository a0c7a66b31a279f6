//! Join methods.
//!
//! Most methods join two inputs that have been brought together, in one step. Such a method is a
//! [`JoinAlgorithm`](method::JoinAlgorithm) in a file of its own and a line in [`METHODS`]. `pairing.rs` shows it every
//! pair of inputs, and `step.rs` does what all have in common. `hash.rs` is the one to copy.
//!
//! A method that brings its inputs together in a way of its own is a whole `Algorithm`, and a line in [`propose`].

pub(crate) mod dynamic_elimination;
pub(crate) mod dynamic_hash;
pub(crate) mod hash;
pub(crate) mod indexed_input;
pub(crate) mod merge;
pub(crate) mod method;
pub(crate) mod n_way;
pub(crate) mod nested;
mod null_check;
mod pairing;
pub(crate) mod partial_redistribution;
pub(crate) mod product;
mod reached_partitions;
pub(crate) mod remote_nested;
mod row_id;
pub(crate) mod rowkey_merge;
pub(crate) mod sliding_window;
pub(crate) mod step;

use method::JoinAlgorithm;

use super::memo::Memo;
use crate::prepare::MemberId;

/// The methods that join a pair of inputs. Of two that cost the same, the earlier wins.
pub(crate) const METHODS: &[&dyn JoinAlgorithm] = &[
    &hash::HashJoin,
    &dynamic_hash::DynamicHashJoin,
    &product::ProductJoin,
    &dynamic_elimination::EliminatingProductJoin,
    &merge::MergeJoin,
    &rowkey_merge::RowkeyMergeJoin,
    &sliding_window::SlidingWindowMergeJoin,
];

/// Proposes every way to do a join.
pub(super) fn propose<'a>(memo: &mut impl Memo<'a>, member: MemberId) {
    let join = memo.costing().prepared.join(member);
    if row_id::propose(memo, member, &join) {
        return;
    }
    n_way::propose(memo, member, &join);
    // The other methods take a step of their own, which reads both inputs.
    if memo.is_too_dear_to_read(&join) {
        return;
    }
    partial_redistribution::propose(memo, member, &join);
    pairing::propose(memo, member, &join);
    remote_nested::propose(memo, member, &join);
    nested::propose(memo, member, &join);
}
