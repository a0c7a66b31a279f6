//! The sliding-window merge join: a partitioned table is in hash order only within each partition, so it is merged a
//! window of partitions at a time, and the other input is read again for each window (documented).

use itertools::Itertools;
use spoolcast_algebra::{Action, Arithmetic, Comparison, Op, Scalar, ScalarId};
use spoolcast_catalog::LevelSummary;

use super::merge::charge_merging;
use super::method::{InputOrder, JoinAlgorithm, Pair, is_partitioned_scan, partition_partners};
use super::rowkey_merge::RowkeyMergeJoin;
use crate::cost::{Meter, Operation};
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
        let windows = Windows::over(pair);
        let share_met = share_of_windows_met(pair, &windows);
        charge_merging(pair, meter, pair.second_table().map_or(1.0, |path| (path.partitions * share_met).max(1.0)));
        for (input, of_other) in [(pair.first, &windows[1]), (pair.second, &windows[0])] {
            let further_passes = of_other.as_ref().map_or(0.0, |windows| windows.count * share_met - 1.0);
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
        let [first, second] = Windows::over(pair).map(|windows| windows.map(|windows| windows.contexts as u64));
        join.contexts = pair.first_side.pair(first, second);
        join.dynamic_elimination = bounds_on_partitions(pair) > 0;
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
    /// For the first input and the second, where each is a partitioned table. Two such share the contexts (manual,
    /// p. 275), in halves unless one needs fewer (assumed).
    fn over(pair: &Pair) -> [Option<Windows>; 2] {
        let partitions = |input| Some(pair.costing.path_of(input).filter(|path| path.is_partitioned())?.partitions);
        let [first, second] = [pair.first, pair.second].map(partitions);
        let all = f64::from(pair.costing.system.memory.contexts);
        [(first, second), (second, first)].map(|(own, other)| {
            let left_by_other = all - other.map_or(0.0, |other| other.ceil().min((all / 2.0).floor()));
            let contexts = own?.ceil().min(left_by_other);
            Some(Windows { contexts, count: (own? / contexts).ceil() })
        })
    }
}

/// The share of all pairs of windows that are merged. A bound on one side rules out half, and bounds on both sides
/// leave each window about one to meet (assumed).
fn share_of_windows_met(pair: &Pair, windows: &[Option<Windows>; 2]) -> f64 {
    match bounds_on_partitions(pair) {
        0 => 1.0,
        1 => 0.5,
        _ => windows.iter().flatten().map(|windows| 1.0 / windows.count).fold(1.0, f64::min),
    }
}

/// From how many sides the join bounds a table's partitioning column, plus any constant, by a column of the other
/// input. That eliminates partitions dynamically, if there is one level and it is not on text (manual, p. 254).
fn bounds_on_partitions(pair: &Pair) -> usize {
    let Pair { costing, join, .. } = *pair;
    let symbols = costing.query.symbols;
    if symbols[join.on].op != Op::And {
        return 0;
    }
    let bounds_on = |table: &RowSet| {
        let source = costing.path_of(table).filter(|path| path.is_partitioned())?.read.source;
        let [LevelSummary { columns, .. }] = &costing.query.partitions(source)?.levels[..] else { return None };
        let &[position] = &columns[..] else { return None };
        let column = symbols.table_column(source, position).filter(|&column| symbols[column].ty.text().is_none())?;
        let is_column = |scalar: ScalarId| {
            let Scalar { op, columns, .. } = &symbols[scalar];
            let is_shifted = matches!(op, Op::Column(_) | Op::Arithmetic(Arithmetic::Add | Arithmetic::Subtract));
            is_shifted && columns.iter().eq([column])
        };
        let is_upper_bound = |&term: &ScalarId| {
            let (a, comparison, b) = symbols.comparison(term)?;
            let (comparison, other) = if is_column(a) { (comparison, b) } else { (comparison.flipped(), a) };
            let is_bound = (is_column(a) || is_column(b)) && !costing.query.returns(table.class, other);
            match comparison {
                Comparison::Lt | Comparison::Le if is_bound => Some(true),
                Comparison::Gt | Comparison::Ge if is_bound => Some(false),
                _ => None,
            }
        };
        Some(symbols[join.on].args.iter().filter_map(is_upper_bound).unique().count())
    };
    [pair.first, pair.second].into_iter().filter_map(bounds_on).max().unwrap_or(0)
}
