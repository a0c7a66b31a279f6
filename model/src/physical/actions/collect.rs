//! COLLECT STATISTICS: for each set of columns, a global aggregation whose groups are sorted into a histogram.

use spoolcast_algebra::{Action, Id};

use crate::cost::Meter;
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::candidate::Candidate;
use crate::physical::costing::Costing;
use crate::physical::enforcers::{charge_sort, piped};
use crate::physical::memo::{Memo, Required};
use crate::physical::operators::sum::{Gathering, charge_grouping};
use crate::physical::plan::Destination;
use crate::physical::row_set::RowSet;

#[derive(Clone, Copy, Debug)]
struct CollectStatistics;

pub(super) fn endings<'a>(memo: &mut impl Memo<'a>, root: Id) -> Vec<&'a Candidate<'a>> {
    let costing = memo.costing();
    let candidates = memo.winners(root, Required::Nothing).iter();
    candidates.map(|input| Candidate::new(costing, CollectStatistics, &[piped(costing, input)])).collect()
}

impl Algorithm for CollectStatistics {
    fn role(&self) -> Role {
        Role::Action
    }

    fn output(&self, _: &Costing, inputs: &[&RowSet]) -> RowSet {
        *inputs[0]
    }

    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], _: &RowSet) {
        let Action::CollectStatistics { sets, .. } = &costing.prepared.space().action else {
            unreachable!("the statement collects statistics")
        };
        let RowSet { class, volume: rows, .. } = inputs[0];
        for columns in sets {
            let (values, _) = costing.prepared.estimates.grouped(costing.query, *class, columns);
            let groups = costing.spread(values, rows.width, 0.0);
            charge_grouping(meter, Gathering::PartialGroups, rows, &groups);
            charge_sort(meter, &groups, &groups);
        }
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let [input] = charged.take_inputs();
        builder.direct(&input.source, Destination::Action);
        input.source
    }
}
