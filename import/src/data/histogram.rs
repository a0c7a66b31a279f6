//! A histogram from counted values: the frequent ones apart, and the others in intervals of equal height.

use itertools::Itertools;
use spoolcast_algebra::Value;
use spoolcast_catalog::Interval;

/// Teradata's default number of intervals.
const INTERVALS: usize = 250;
/// A frequent value would fill half of an interval, so its rows are at least one in this many.
const FREQUENT_ONE_IN: f64 = 2.0 * INTERVALS as f64;
/// A frequent value has this many times the average value's rows, so that none of an even column stands out.
const FREQUENT_TIMES_AVERAGE: f64 = 2.0;

pub(super) struct Counted {
    pub value: Value,
    pub rows: f64,
    pub hash: u64,
}

/// How many of the counts, which have the most frequent first, are kept apart. They stand for `rows` rows and
/// `distinct` values.
pub(super) fn number_of_frequent(counts: &[Counted], rows: f64, distinct: f64) -> usize {
    if counts.len() <= INTERVALS {
        return counts.len();
    }
    let least_rows = f64::max(rows / FREQUENT_ONE_IN, FREQUENT_TIMES_AVERAGE * rows / distinct);
    counts.partition_point(|counted| counted.rows >= least_rows)
}

/// Equal-height intervals over ascending values, which stand for `rows` rows and `distinct` values.
pub(super) fn intervals(counts: &[Counted], rows: f64, distinct: f64) -> Vec<Interval> {
    let counted_rows: f64 = counts.iter().map(|counted| counted.rows).sum();
    let mut rows_before = 0.0;
    let by_interval = counts.iter().chunk_by(|counted| {
        let interval_number = (rows_before / counted_rows * INTERVALS as f64) as usize;
        rows_before += counted.rows;
        interval_number
    });
    let interval = |members: Vec<&Counted>| {
        // Of equally frequent values, the smallest is the mode.
        let mode = members.iter().rev().max_by(|a, b| a.rows.total_cmp(&b.rows))?;
        let share_of_rows: f64 = members.iter().map(|counted| counted.rows / counted_rows).sum();
        let values = (members.len() as f64 * distinct / counts.len() as f64).round();
        let other_values = (values - 1.0).max(0.0);
        Some(Interval {
            max: members.last()?.value.clone(),
            mode: mode.value.clone(),
            mode_frequency: mode.rows,
            other_values,
            other_rows: ((share_of_rows * rows).round() - mode.rows).max(other_values),
        })
    };
    by_interval.into_iter().filter_map(|(_, members)| interval(members.collect())).collect()
}
