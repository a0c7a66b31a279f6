//! Sorting a new spool, as the step that writes it ends.

use spoolcast_algebra::Scalars;

use crate::cost::{Meter, Operation, Volume};
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::candidate::Candidate;
use crate::physical::costing::Costing;
use crate::physical::plan::{Distinct, Spool};
use crate::physical::row_set::RowSet;
use crate::steps::Order;

/// A sort by row hash or rowkey goes by the spool's own hash key. A reader that needs other keys names them when it is
/// built, since they change no cost.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sort {
    pub order: Order,
    pub duplicates: Duplicates,
}

/// What a sort does with identical rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Duplicates {
    Kept,
    /// Only for the subquery of an inclusion or exclusion join, where they make no difference.
    Dropped,
}

impl Sort {
    pub fn by(order: Order) -> Sort {
        Sort { order, duplicates: Duplicates::Kept }
    }

    pub fn apply<'a>(self, costing: &'a Costing, spool: &'a Candidate<'a>) -> &'a Candidate<'a> {
        debug_assert!(spool.rows.is_new_spool(), "only its writer sorts a spool");
        Candidate::new(costing, self, &[spool])
    }
}

/// A new spool sorted for a merge join. Many joins ask for the same, so it is priced once.
#[inline]
pub(crate) fn sorted_by_row_hash<'a>(costing: &'a Costing, spool: &'a Candidate<'a>) -> &'a Candidate<'a> {
    let sorted = spool.sorted.get().unwrap_or_else(|| Sort::by(Order::RowHash).apply(costing, spool));
    spool.sorted.set(Some(sorted));
    sorted
}

/// Sorts a spool, of which `kept` is left once any duplicates are eliminated.
#[inline]
pub(crate) fn charge_sort(meter: &mut Meter, spool: &Volume, kept: &Volume) {
    meter.charge(spool.amps, |amp| Operation::Sort { rows: spool.rows(amp), kept: kept.on(amp) });
}

/// Makes a spool one whose sort eliminates duplicates.
pub(crate) fn shrink_spool(spool: &mut Spool, distinct: Distinct, kept: &Volume) {
    spool.distinct = Some(distinct);
    spool.rows = kept.total();
    spool.bytes = kept.total() * kept.width;
}

impl Algorithm for Sort {
    fn role(&self) -> Role {
        Role::Enforcer
    }

    #[inline]
    fn output(&self, costing: &Costing, inputs: &[&RowSet]) -> RowSet {
        let sorted = RowSet { order: Some(self.order), ..*inputs[0] };
        if self.duplicates == Duplicates::Kept {
            return sorted;
        }
        // A plan may be priced after a new unique index has shown that there are no duplicates.
        let distinct_rows = costing.prepared.distinct_rows.get(&sorted.class).copied().unwrap_or(sorted.volume.total());
        RowSet { is_deduplicated: true, volume: costing.without_duplicates(&sorted.volume, distinct_rows), ..sorted }
    }

    #[inline]
    fn charge(&self, _: &Costing, meter: &mut Meter, inputs: &[&RowSet], output: &RowSet) {
        charge_sort(meter, &inputs[0].volume, &output.volume);
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let [input] = charged.take_inputs();
        let keys = match (self.order, input.rows.placement.key()) {
            (Order::RowHash | Order::RowKey, Some(key)) => builder.costing.keys.terms(key),
            _ => Scalars::new(),
        };
        let spool = builder.spool(input.source.spool());
        spool.sort = Some((self.order, keys));
        if self.duplicates == Duplicates::Dropped {
            shrink_spool(spool, Distinct::Identical, &charged.output.volume);
        }
        input.source
    }
}
