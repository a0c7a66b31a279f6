//! The algorithms of each logical operator.
//!
//! A file's `propose` says when its algorithm applies and what it requires of its inputs.

pub(crate) mod constants;
mod dispatch;
pub(crate) mod distinct;
pub(crate) mod sample;
mod shared;
pub(crate) mod stage;
pub(crate) mod sum;
pub(crate) mod table;
pub(crate) mod top;
pub(crate) mod union;
pub(crate) mod window;

pub(crate) use dispatch::dispatches;
use spoolcast_algebra::{Rel, ScalarId};

use super::builder::Builder;
use super::joins;
use super::memo::Memo;
use crate::prepare::MemberId;

/// Proposes every way to carry out a logical operator, whose inputs have been solved.
pub(crate) fn propose<'a>(memo: &mut impl Memo<'a>, member: MemberId) {
    match *memo.costing().prepared.rel(member) {
        Rel::Join { .. } => joins::propose(memo, member),
        Rel::Scan(_) => table::propose(memo, member, &[]),
        Rel::Shared(ref reader) => shared::propose(memo, member, reader),
        Rel::Unit | Rel::Filter { condition: ScalarId::FALSE, .. } => constants::propose(memo, member),
        Rel::Filter { input, .. } | Rel::Project { input, .. } | Rel::Keep { input, .. } | Rel::View { input, .. } => {
            table::propose_under_conditions(memo, member, input);
            stage::propose(memo, member, input);
        }
        Rel::Aggregate { ref grouping, input } => {
            sum::propose(memo, member, input, Some(&grouping.keys));
            distinct::propose(memo, member, input, grouping);
        }
        Rel::Rollup { input, .. } => sum::propose(memo, member, input, None),
        Rel::Window { ref window, input } => window::propose(memo, member, input, &window.partition),
        Rel::Top { input, .. } => top::propose(memo, member, input),
        Rel::Sample { input, .. } => sample::propose(memo, member, input),
        Rel::UnionAll { ref union, ref inputs } => union::propose(memo, member, union, inputs),
    }
}

/// Adds the steps that come before the statement's own: those of its definitions and dispatched subqueries.
pub(super) fn build_preliminaries(builder: &mut Builder) {
    let definitions = builder.costing.query.definitions.len();
    for number in 0..definitions {
        dispatch::dispatch_subqueries(builder, number);
        shared::spool_definition(builder, number);
    }
    dispatch::dispatch_subqueries(builder, definitions);
}
