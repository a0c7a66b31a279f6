//! DISTINCT by a sort that eliminates duplicates as a spool is written. It compares every column of that spool.

use spoolcast_algebra::{Grouping, Id, Rel, Scalars};

use crate::cost::{Meter, Volume};
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::costing::Costing;
use crate::physical::enforcers::{charge_sort, gathered, shrink_spool};
use crate::physical::memo::Memo;
use crate::physical::placement::Placement;
use crate::physical::plan::Distinct;
use crate::physical::row_set::{RowSet, Storage};
use crate::prepare::MemberId;
use crate::steps::Order;

#[derive(Clone, Copy, Debug)]
pub(crate) struct SortDistinct(pub MemberId);

/// It suits a grouping without aggregates, and needs a new spool in which equal rows lie together.
pub(super) fn propose<'a>(memo: &mut impl Memo<'a>, member: MemberId, input: Id, grouping: &Grouping) {
    if !grouping.calls.is_empty() || grouping.keys.is_empty() {
        return;
    }
    for spool in gathered(memo, input, &grouping.keys) {
        memo.propose(SortDistinct(member), &[spool]);
    }
}

/// What the sort leaves of its spool.
fn kept(costing: &Costing, spool: &RowSet, output: &RowSet) -> Volume {
    costing.without_duplicates(&spool.volume, costing.prepared.rows(output.class))
}

impl Algorithm for SortDistinct {
    fn role(&self) -> Role {
        Role::Distinct
    }

    fn output(&self, costing: &Costing, inputs: &[&RowSet]) -> RowSet {
        let spool = &inputs[0].placement;
        let class = costing.prepared.class_of(self.0);
        // Skew in the input comes of duplicates, which are gone.
        let placement = costing.carry(Placement::new(spool.key(), spool.amps(), 0.0), class);
        costing.row_set(class, Storage::DistinctSpool(class), placement)
    }

    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], output: &RowSet) {
        charge_sort(meter, &inputs[0].volume, &kept(costing, inputs[0], output));
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let costing = builder.costing;
        let Rel::Aggregate { grouping, .. } = costing.prepared.rel(self.0) else { unreachable!("the member groups") };
        let [input] = charged.take_inputs();
        let class = charged.output.class;
        let spool = builder.spool(input.source.spool());
        shrink_spool(spool, Distinct::Equal, &kept(costing, &input.rows, &charged.output));
        spool.sort = Some((Order::Key, Scalars::new()));
        spool.class = class;
        spool.columns = grouping.keys.clone();
        spool.confidence = costing.prepared.estimates[class].confidence;
        input.source
    }
}
