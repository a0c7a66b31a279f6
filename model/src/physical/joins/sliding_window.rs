//! The sliding-window merge join: a partitioned table is in hash order only within each partition, so it is merged a
//! window of partitions at a time, and the other input is read again for each window (documented).

use spoolcast_algebra::Action;

use super::merge::charge_merging;
use super::method::{InputOrder, JoinAlgorithm, Pair, is_partitioned_scan, partition_partners};
use super::rowkey_merge::RowkeyMergeJoin;
use crate::cost::{Meter, Operation};
use crate::physical::costing::Costing;
use crate::physical::plan::Join;
use crate::physical::row_set::RowSet;
use crate::steps::JoinMethod;

#[derive(Debug)]
pub(crate) struct SlidingWindowMergeJoin;

impl JoinAlgorithm for SlidingWindowMergeJoin {
    fn method(&self) -> JoinMethod {
        JoinMethod::SlidingWindowMerge
    }

    fn input_order(&self) -> InputOrder {
        InputOrder::Sorted
    }

    fn applies(&self, pair: &Pair) -> bool {
        let is_partitioned = |input| is_partitioned_scan(pair.costing, input);
        (is_partitioned(pair.first) || is_partitioned(pair.second))
            && !RowkeyMergeJoin.applies(pair)
            && !merges_by_rowkey(pair)
    }

    fn charge(&self, pair: &Pair, meter: &mut Meter) {
        charge_merging(pair, meter, pair.second_table().map_or(1.0, |path| path.partitions));
        for (input, other) in [(pair.first, pair.second), (pair.second, pair.first)] {
            let further_passes = Windows::over(pair.costing, other).map_or(0.0, |windows| windows.count - 1.0);
            if further_passes > 0.0 {
                let amps = pair.amp_count();
                meter.charge(amps, |amp| Operation::Reread {
                    stored: pair.stored(input).on(amp),
                    times: further_passes,
                });
                meter.charge(amps, |amp| Operation::MergeJoin {
                    rows: [input.volume.rows(amp) * further_passes, 0.0],
                    in_place: true,
                });
            }
        }
    }

    fn annotate(&self, pair: &Pair, join: &mut Join) {
        let contexts = |input| Windows::over(pair.costing, input).map(|windows| windows.contexts as u64);
        join.contexts = pair.first_side.pair(contexts(pair.first), contexts(pair.second));
    }
}

/// A MERGE sorts its source by the target's rowkey, so that it reads each block once (manual, p. 373).
fn merges_by_rowkey(pair: &Pair) -> bool {
    let is_target = |rows: &RowSet, side| {
        rows.placement.is_with_target() && partition_partners(pair.costing, pair.join, side).is_some()
    };
    matches!(pair.costing.prepared.space().action, Action::Merge { .. })
        && (is_target(pair.first, pair.first_side) || is_target(pair.second, pair.second_side()))
}

/// How a partitioned table is gone through.
struct Windows {
    /// The partitions that are open at once.
    contexts: f64,
    count: f64,
}

impl Windows {
    fn over(costing: &Costing, input: &RowSet) -> Option<Windows> {
        let path = costing.path_of(input).filter(|path| path.is_partitioned())?;
        let contexts = path.partitions.ceil().min(f64::from(costing.system.memory.contexts));
        Some(Windows { contexts, count: (path.partitions / contexts).ceil() })
    }
}
