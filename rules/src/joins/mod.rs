//! The join enumerator: which sets of a block's inputs may be joined to each other, and on what.

pub mod beam;
mod equal_keys;
pub mod input_set;
pub mod join_graph;
pub mod pairs;
mod products;

use spoolcast_algebra::{Id, JoinKind, Rel, ScalarId};

use crate::context::Context;

/// Whether an operator can be part of a block: an inner, left, semi or anti join, or a filter over one.
pub fn is_reorderable(cx: &Context, id: Id) -> bool {
    match cx[id] {
        Rel::Join { kind: JoinKind::Full | JoinKind::Single, .. } => false,
        Rel::Join { on, .. } => cx.is_movable(on),
        Rel::Filter { condition: ScalarId::FALSE, .. } => false,
        Rel::Filter { condition, input } => {
            cx.is_movable(condition) && cx.as_join(input).is_some() && is_reorderable(cx, input)
        }
        _ => false,
    }
}
