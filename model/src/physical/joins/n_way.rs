//! The n-way join: a dynamic hash join goes on to probe the hash table of one more small input, in the same scan of its
//! table and with no spool in between (manual, pp. 286 and 389).

use spoolcast_algebra::JoinKind;

use super::dynamic_hash::{fall_back, fits_in_memory};
use super::hash::charge_hashing;
use super::method::Pair;
use super::step::result_placement;
use crate::cost::Meter;
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::costing::Costing;
use crate::physical::memo::{Memo, Required};
use crate::physical::plan::Join;
use crate::physical::row_set::{RowSet, Storage};
use crate::prepare::{LogicalJoin, MemberId, Side};
use crate::steps::JoinMethod;

/// Its inputs are the small spool, which must be written before the step begins, and then the step's rows so far.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FurtherProbe {
    pub member: MemberId,
    pub small: Side,
}

pub(super) fn propose<'a>(memo: &mut impl Memo<'a>, member: MemberId, join: &LogicalJoin) {
    if join.kind != JoinKind::Inner {
        return;
    }
    for small in Side::BOTH {
        let further = FurtherProbe { member, small };
        let candidates = memo.winners(join.inputs[small.other()], Required::Nothing);
        for &probing in candidates.iter().filter(|candidate| matches!(candidate.rows.storage, Storage::Probing(_))) {
            for &copies in memo.winners(join.inputs[small], Required::Duplicated) {
                if probing.cost + copies.cost_when_read <= memo.cost_limit()
                    && further.has_room_for(memo.costing(), &[&copies.rows, &probing.rows])
                    && further.can_follow(memo.costing(), &probing.rows)
                {
                    memo.propose(further, &[copies, probing]);
                }
            }
        }
    }
}

impl FurtherProbe {
    /// Whether the rows come out of a scan that probes, and the join is on columns of that table as they are.
    pub fn can_follow(&self, costing: &Costing, rows: &RowSet) -> bool {
        let Storage::Probing(path) = rows.storage else { return false };
        let Costing { prepared, query, .. } = *costing;
        let join = prepared.join(self.member);
        let columns = &query.symbols[prepared.path(path).read.source].columns;
        let is_column = |term| query.symbols.column(term).is_some_and(|column| columns.contains(column));
        let is_of_table = |key| prepared.estimates.represented_by(rows.class, key).any(is_column);
        join.has_keys() && join.translations == [0, 0] && join.keys_of(self.small.other()).into_iter().all(is_of_table)
    }

    pub fn has_room_for(&self, costing: &Costing, inputs: &[&RowSet]) -> bool {
        fits_in_memory(&self.pair(costing, &costing.prepared.join(self.member), inputs))
    }

    fn pair<'a>(&self, costing: &'a Costing, join: &'a LogicalJoin, inputs: &[&'a RowSet]) -> Pair<'a> {
        Pair { costing, join, first: inputs[0], second: inputs[1], first_side: self.small }
    }
}

impl Algorithm for FurtherProbe {
    fn role(&self) -> Role {
        Role::Join(JoinMethod::DynamicHash)
    }

    fn refinement(&self) -> Option<&'static str> {
        Some("as part of an n-way join")
    }

    fn output(&self, costing: &Costing, inputs: &[&RowSet]) -> RowSet {
        let join = costing.prepared.join(self.member);
        costing.row_set(join.class, inputs[1].storage, result_placement(&self.pair(costing, &join, inputs)))
    }

    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], _: &RowSet) {
        let join = costing.prepared.join(self.member);
        let pair = self.pair(costing, &join, inputs);
        costing.read(meter, pair.first);
        if fits_in_memory(&pair) {
            charge_hashing(&pair, meter, &pair.second.volume, 1.0);
        } else {
            fall_back(&pair, meter);
        }
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let logical = builder.costing.prepared.join(self.member);
        let [small, probing] = charged.take_inputs();
        let step = probing.source.steps()[0].step;
        let in_memory = builder.costing.system.joins_in_memory();
        builder.attach(step, small.source);
        builder
            .step(step)
            .more_joins
            .push(Join { in_memory, ..Join::new(JoinMethod::DynamicHash, logical.kind, logical.on) });
        builder.step(step).choice = Some(charged.choice);
        probing.source
    }
}
