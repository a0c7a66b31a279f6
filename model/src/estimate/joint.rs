//! Multi-column histograms. One serves for equalities on its leading columns, or for any comparison of its first
//! (manual, p. 148).

use std::cmp::Ordering;

use itertools::Itertools;
use smallvec::SmallVec;
use spoolcast_algebra::{Ranges, ScalarId, SourceId, Span, Value};
use spoolcast_catalog::Statistic;

use super::column_groups::confidence_in;
use super::context::QueryContext;
use super::histogram::{excluded_ranges, place_in_span, rows_by_halves};
use super::restrictions::Restriction;
use super::selectivity::{Selectivity, fraction_of};

/// Each combination of listed values takes a pass over the histogram. More are estimated by its distinct count.
const MOST_COMBINATIONS: usize = 100;

/// The fraction of a table's rows in which a column lies in the ranges, by a histogram that it leads.
pub(super) fn by_leading_column(query: QueryContext, column: ScalarId, ranges: &Ranges) -> Option<Selectivity> {
    let (source, position) = query.table_position(column)?;
    let statistic = with_histograms(query, source).find(|statistic| statistic.joint.positions[0] == position)?;
    match excluded_ranges(ranges) {
        Some(excluded) => Some(selectivity(query, source, statistic, &[&excluded])?.complement()),
        None => selectivity(query, source, statistic, &[ranges]),
    }
}

/// Takes from `restrictions` the most equalities that are on the leading columns of one histogram, if those are two or
/// more, and gives their selectivity together.
pub(super) fn take_leading_columns(
    query: QueryContext,
    restrictions: &mut SmallVec<[&Restriction; 8]>,
) -> Option<Selectivity> {
    if restrictions.len() < 2 {
        return None;
    }
    let listed_values = |source, position| {
        let on_column = restrictions.iter().find(|it| query.table_position(it.subject) == Some((source, position)))?;
        on_column.ranges.as_deref().filter(|ranges| ranges.points().is_some() && !ranges.has_null())
    };
    let sources = restrictions.iter().filter_map(|restriction| Some(query.table_position(restriction.subject)?.0));
    let histograms = sources.flat_map(|source| with_histograms(query, source).map(move |found| (source, found)));
    let with_leading_values = histograms.map(|(source, statistic)| {
        let leading = statistic.joint.positions.iter().map_while(|&position| listed_values(source, position));
        (source, statistic, leading.collect_vec())
    });
    let (source, statistic, leading) = with_leading_values.max_by_key(|(_, _, leading)| leading.len())?;
    if leading.len() < 2 {
        return None;
    }
    let together = selectivity(query, source, statistic, &leading)?;
    let taken = &statistic.joint.positions[..leading.len()];
    restrictions.retain(|restriction| {
        query.table_position(restriction.subject).is_none_or(|(own, at)| own != source || !taken.contains(&at))
    });
    Some(together)
}

fn with_histograms(query: QueryContext<'_>, source: SourceId) -> impl Iterator<Item = &Statistic> {
    query.statistics(source).collected.iter().filter(|statistic| !statistic.joint.is_empty())
}

/// Of the leading columns lying each in its ranges.
fn selectivity(
    query: QueryContext,
    source: SourceId,
    statistic: &Statistic,
    leading: &[&Ranges],
) -> Option<Selectivity> {
    let combinations = leading.iter().map(|ranges| ranges.spans.len()).fold(1, usize::saturating_mul);
    if combinations > MOST_COMBINATIONS {
        return None;
    }
    let mut rows = 0.0;
    for spans in leading.iter().map(|ranges| &ranges.spans).multi_cartesian_product() {
        rows += rows_in(statistic, leading, &spans);
    }
    let fraction = fraction_of(rows, statistic.rows.unwrap_or(query.table_rows(source)));
    Some(Selectivity { fraction, confidence: confidence_in(statistic) })
}

/// The rows whose leading columns lie in one span each. Those sort together, since only a lone span is ever a range.
fn rows_in(statistic: &Statistic, leading: &[&Ranges], spans: &[&Span]) -> f64 {
    let joint = &statistic.joint;
    let place = |values: &Vec<Value>| {
        let columns = values.iter().zip(spans).zip(leading);
        let mut places = columns.map(|((value, span), ranges)| place_in_span(value, span, ranges.collation));
        places.find(|place| place.is_ne()).unwrap_or(Ordering::Equal)
    };
    let frequent: f64 = joint.frequent.iter().filter(|(values, _)| place(values).is_eq()).map(|(_, rows)| rows).sum();
    if spans.len() < joint.positions.len() {
        return frequent + rows_by_halves(&joint.intervals, None, place);
    }
    // One combination has its own rows, or else those of any other in its interval.
    match joint.intervals.iter().find(|interval| place(&interval.max).is_ge()) {
        _ if frequent > 0.0 => frequent,
        Some(interval) if place(&interval.mode).is_eq() => interval.mode_frequency,
        Some(interval) => interval.other_rows / interval.other_values.max(1.0),
        None => {
            let listed_rows: f64 = joint.frequent.iter().map(|(_, rows)| rows).sum();
            let other_rows = statistic.rows.unwrap_or(listed_rows) - listed_rows;
            let other_values = statistic.distinct.unwrap_or(other_rows) - joint.frequent.len() as f64;
            other_rows.max(0.0) / other_values.max(1.0)
        }
    }
}
