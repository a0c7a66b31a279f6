//! The result spool of a SELECT.

use spoolcast_algebra::{Action, Id, Rel, SortKey};

use crate::cost::Meter;
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::candidate::Candidate;
use crate::physical::costing::Costing;
use crate::physical::enforcers::{Sort, local_spool};
use crate::physical::memo::{Memo, Required};
use crate::physical::row_set::RowSet;
use crate::steps::Order;

/// Makes its input's spool the result. Sending that to the user is not modelled.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ReturnRows;

/// Each AMP sorts its own rows for an ORDER BY, and they are merged as they are returned.
pub(super) fn endings<'a>(memo: &mut impl Memo<'a>, root: Id, order: &[SortKey]) -> Vec<&'a Candidate<'a>> {
    let costing = memo.costing();
    let ending = |&candidate: &&'a Candidate<'a>| {
        let spool = if !order.is_empty() {
            Sort::by(Order::Key).apply(costing, local_spool(costing, candidate))
        } else if is_distinct_spool(costing, candidate) {
            candidate
        } else {
            local_spool(costing, candidate)
        };
        Candidate::new(costing, ReturnRows, &[spool])
    };
    memo.winners(root, Required::Nothing).iter().map(ending).collect()
}

/// Whether the rows are those of a spool whose duplicates a sort has removed, which can be returned as it is.
fn is_distinct_spool(costing: &Costing, mut candidate: &Candidate) -> bool {
    let changes_nothing = |member| matches!(costing.prepared.rel(member), Rel::Keep { .. } | Rel::View { .. });
    while candidate.member.is_some_and(changes_nothing) {
        candidate = candidate.inputs[0];
    }
    candidate.algorithm.role() == Role::Distinct
}

impl Algorithm for ReturnRows {
    fn role(&self) -> Role {
        Role::Action
    }

    fn output(&self, _: &Costing, inputs: &[&RowSet]) -> RowSet {
        *inputs[0]
    }

    fn charge(&self, _: &Costing, _: &mut Meter, _: &[&RowSet], _: &RowSet) {}

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let space = builder.costing.prepared.space();
        let Action::Select { order, .. } = &space.action else { unreachable!("only a SELECT returns rows") };
        let [input] = charged.take_inputs();
        let spool = input.source.spool();
        if !order.is_empty() {
            builder.spool(spool).sort =
                Some((Order::Key, order.iter().map(|key| space.symbols.read(key.column)).collect()));
        }
        builder.plan.result = Some(spool);
        input.source
    }
}
