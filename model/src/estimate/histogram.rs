//! The fraction of a table's rows that a statistic puts within some ranges of values.
//!
//! A statistic has *frequent* values, which Teradata calls biased, with their exact rows. The other rows lie in
//! intervals, each with its own mode. Without intervals they are taken to be spread evenly from the least value to
//! the greatest.
//!
//! A range that covers a part of an interval gets that part of its other rows, if they are numbers or dates. Among texts
//! and combinations of columns it gets half, as in the manual's examples (pp. 125-129).

use std::cmp::Ordering;

use spoolcast_algebra::{Collation, Cut, DataType, Ranges, ScalarId, SourceId, Span, Value};
use spoolcast_catalog::{Interval, Statistic};

use super::context::QueryContext;
use super::extrapolation::Extrapolation;

/// A text is placed among others by this many bytes: the most whose bits an `f64` holds exactly.
const PLACED_BYTES: usize = 6;

/// A statistic with the figures that every look-up needs.
pub(super) struct Histogram<'a> {
    pub statistic: &'a Statistic,
    extrapolation: Extrapolation,
    /// When the statistic was collected.
    rows: f64,
    not_null_rows: f64,
    /// The width of one value on the line of [`position`]s: 1 for whole numbers and days, and else 0.
    value_width: f64,
}

impl<'a> Histogram<'a> {
    /// That of a table's column, or of an expression of its columns.
    pub fn of(query: QueryContext<'a>, subject: ScalarId) -> Option<Self> {
        let statistic = query.statistic(subject)?;
        Some(Histogram::new(query, query.source_of(subject)?, statistic, query.symbols[subject].ty))
    }

    pub fn new(query: QueryContext, source: SourceId, statistic: &'a Statistic, ty: DataType) -> Self {
        let rows = statistic.rows.unwrap_or(query.table_rows(source)).max(1.0);
        let not_null_rows = (rows - statistic.nulls.unwrap_or(0.0)).clamp(0.0, rows);
        let value_width = if ty.is_discrete() { 1.0 } else { 0.0 };
        let extrapolation = Extrapolation::of(query, source, statistic, ty);
        Histogram { statistic, extrapolation, rows, not_null_rows, value_width }
    }

    /// Whether it has intervals or frequent values, and not just a summary.
    pub fn is_detailed(&self) -> bool {
        !self.statistic.frequent.is_empty() || !self.statistic.intervals.is_empty()
    }

    /// Each frequent value, with its fraction of the rows.
    pub fn frequent_shares(&self) -> impl Iterator<Item = (&'a Value, f64)> {
        self.frequent_values().map(|(value, rows)| (value, rows / self.rows))
    }

    /// The fraction of rows that are neither NULL nor frequent.
    pub fn other_share(&self) -> f64 {
        self.other_rows() / self.rows
    }

    /// All values as points and stretches on the line of [`position`]s, each with its fraction of the rows.
    pub fn pieces(&self) -> Option<Vec<(Stretch, f64)>> {
        let Statistic { intervals, min, max, .. } = self.statistic;
        let modes = intervals.iter().map(|interval| (&interval.mode, interval.mode_frequency));
        let mut pieces = Vec::new();
        for (value, rows) in self.frequent_values().chain(modes) {
            pieces.push((self.stretch(value, value)?, rows));
        }
        if let Some(first) = intervals.first() {
            let mut from = position(min.as_ref().unwrap_or(&first.mode))?;
            for interval in intervals {
                let to = self.position_after(&interval.max)?;
                pieces.push((Stretch { from, to }, interval.other_rows));
                from = to;
            }
        } else if self.other_rows() > 0.0 {
            pieces.push((self.stretch(min.as_ref()?, max.as_ref()?)?, self.other_rows()));
        }
        Some(pieces.into_iter().map(|(stretch, rows)| (stretch, rows / self.rows)).collect())
    }

    /// The mean and the variance of the values that are not NULL.
    pub fn moments(&self) -> Option<(f64, f64)> {
        let mut total = 0.0;
        let mut sum = 0.0;
        let mut squares = 0.0;
        for (Stretch { from, to }, share) in self.pieces()? {
            let last = (to - self.value_width).max(from);
            total += share;
            sum += share * (from + last) / 2.0;
            squares += share * (from * from + from * last + last * last) / 3.0;
        }
        let mean = sum / total;
        (total > 0.0).then(|| (mean, (squares / total - mean * mean).max(0.0)))
    }

    /// From its least value to the end of its greatest.
    pub fn extent(&self) -> Option<Stretch> {
        self.stretch(self.statistic.min.as_ref()?, self.statistic.max.as_ref()?)
    }

    /// The width of one value: 1 for whole numbers and days, and else 0.
    pub fn value_width(&self) -> f64 {
        self.value_width
    }

    /// The fraction of rows with a value in the ranges, or `None` if the statistic cannot tell. NULLs are in none.
    pub fn fraction_in(&self, ranges: &Ranges) -> Option<f64> {
        let rows = match excluded_ranges(ranges) {
            Some(excluded) => self.not_null_rows - self.rows_in(&excluded)?,
            None => self.rows_in(ranges)?,
        };
        Some(rows.clamp(0.0, self.not_null_rows) / self.rows)
    }

    /// The rows in the ranges, as if the table had kept its size. A value keeps its rows as the table gains others.
    fn rows_in(&self, ranges: &Ranges) -> Option<f64> {
        let factor = self.extrapolation.factor;
        let mut rows = 0.0;
        for span in &ranges.spans {
            rows += match ranges.point(span) {
                Some(value) => self.rows_equal_to(value, ranges.collation)? / factor,
                None => {
                    // A range beyond the values known may have filled since, so it gets what one value would (assumed).
                    let of_one_value = self.rows_per_other_value().unwrap_or(0.0) / factor;
                    self.with_new_values(self.rows_in_span(span, ranges.collation)?, span)?.max(of_one_value)
                }
            };
        }
        Some(rows)
    }

    /// The collected rows in a span, with those that have since been added beyond the greatest value.
    fn with_new_values(&self, collected: f64, span: &Span) -> Option<f64> {
        let Extrapolation { factor, reach: Some(reach), .. } = self.extrapolation else { return Some(collected) };
        let from = self.position_after(self.statistic.max.as_ref()?)?;
        let new_values = Stretch { from, to: from + reach };
        let added = self.not_null_rows * (factor - 1.0) * new_values.fraction_within(self.stretch_of(span)?);
        Some((collected + added) / factor)
    }

    /// The values whose rows are counted exactly, outside any interval. Without a histogram that is the mode alone.
    fn frequent_values(&self) -> impl Iterator<Item = (&'a Value, f64)> + use<'a> {
        let Statistic { frequent, mode, mode_frequency, .. } = self.statistic;
        let lone_mode = if self.is_detailed() { None } else { mode.as_ref().zip(*mode_frequency) };
        frequent.iter().map(|(value, rows)| (value, *rows)).chain(lone_mode)
    }

    /// The rows that are neither NULL nor frequent.
    fn other_rows(&self) -> f64 {
        let frequent_rows: f64 = self.frequent_values().map(|(_, rows)| rows).sum();
        (self.not_null_rows - frequent_rows).max(0.0)
    }

    fn rows_per_other_value(&self) -> Option<f64> {
        let other_values = self.statistic.distinct? - self.frequent_values().count() as f64;
        Some(self.other_rows() / other_values.max(1.0))
    }

    /// A frequent value and an interval's mode have their own rows. Any other has the other rows / the other values,
    /// of its interval if it lies in one (documented).
    fn rows_equal_to(&self, value: &Value, collation: Collation) -> Option<f64> {
        let is_equal = |other: &Value| other.compare(value, collation).is_eq();
        // Several can be equal, where the comparison ignores case.
        let frequencies = self.frequent_values().filter(|(other, _)| is_equal(other)).map(|(_, rows)| rows);
        if let Some(rows) = frequencies.reduce(|sum, rows| sum + rows) {
            return Some(rows);
        }
        let intervals = &self.statistic.intervals;
        let intervals_below = intervals.partition_point(|interval| interval.max.compare(value, collation).is_lt());
        match intervals.get(intervals_below) {
            Some(interval) if is_equal(&interval.mode) => Some(interval.mode_frequency),
            Some(interval) => Some(interval.other_rows / interval.other_values.max(1.0)),
            None => self.rows_per_other_value(),
        }
    }

    /// The frequent values and modes within the span, and of each interval's other rows the part that the span
    /// overlaps.
    fn rows_in_span(&self, span: &Span, collation: Collation) -> Option<f64> {
        let Statistic { intervals, min, .. } = self.statistic;
        let place = |value: &Value| place_in_span(value, span, collation);
        let is_inside = |value| place(value).is_eq();
        let stretch = self.stretch_of(span)?;
        let mut rows: f64 = self.frequent_values().filter(|(value, _)| is_inside(value)).map(|(_, rows)| rows).sum();

        let Some(first_interval) = intervals.first() else {
            let other_rows = self.other_rows();
            if other_rows > 0.0 {
                rows += other_rows * self.extent()?.fraction_within(stretch);
            }
            return Some(rows);
        };
        if first_interval.max.as_str().is_some() {
            return Some(rows + rows_by_halves(intervals, min.as_ref(), place));
        }
        let mut from = position(min.as_ref().unwrap_or(&first_interval.mode))?;
        for interval in intervals {
            let to = self.position_after(&interval.max)?;
            let mode_rows = if is_inside(&interval.mode) { interval.mode_frequency } else { 0.0 };
            rows += interval.other_rows * Stretch { from, to }.fraction_within(stretch) + mode_rows;
            from = to;
        }
        Some(rows)
    }

    fn stretch(&self, first: &Value, last: &Value) -> Option<Stretch> {
        Some(Stretch { from: position(first)?, to: self.position_after(last)? })
    }

    pub fn stretch_of(&self, span: &Span) -> Option<Stretch> {
        Some(Stretch { from: self.position_of_cut(&span.low)?, to: self.position_of_cut(&span.high)? })
    }

    fn position_after(&self, value: &Value) -> Option<f64> {
        Some(position(value)? + self.value_width)
    }

    fn position_of_cut(&self, cut: &Cut) -> Option<f64> {
        match cut {
            Cut::Bottom => Some(f64::MIN),
            Cut::Below(value) => position(value),
            Cut::Above(value) => self.position_after(value),
            Cut::Top => Some(f64::MAX),
        }
    }
}

/// A part of the line of [`position`]s.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub from: f64,
    pub to: f64,
}

impl Stretch {
    /// How much of this one lies within `other`. One without width does so wholly or not at all.
    pub fn fraction_within(self, other: Stretch) -> f64 {
        let width = self.to - self.from;
        if width > 0.0 {
            let overlap = other.to.min(self.to) - other.from.max(self.from);
            (overlap / width).max(0.0)
        } else if (other.from..=other.to).contains(&self.to) {
            1.0
        } else {
            0.0
        }
    }
}

/// A value's place on a line. A text is placed by its first letters, whatever their case, as digits in base 256.
fn position(value: &Value) -> Option<f64> {
    let Some(text) = value.as_str() else { return value.position() };
    let letters = text.bytes().chain(std::iter::repeat(b' ')).take(PLACED_BYTES);
    Some(letters.fold(0.0, |place, letter| place * 256.0 + f64::from(letter.to_ascii_uppercase())))
}

/// The rows of the intervals that lie in a run of values: the modes within it, the other rows of each interval that it
/// covers, and half of those of each that it covers in part. `place` says whether a value is before, in or after the run.
pub(super) fn rows_by_halves<V>(intervals: &[Interval<V>], min: Option<&V>, place: impl Fn(&V) -> Ordering) -> f64 {
    let mut rows = 0.0;
    let mut start = min.map_or(Ordering::Less, &place);
    for interval in intervals {
        let end = place(&interval.max);
        if place(&interval.mode).is_eq() {
            rows += interval.mode_frequency;
        }
        rows += match (start, end) {
            (Ordering::Equal, Ordering::Equal) => interval.other_rows,
            (Ordering::Greater, _) | (_, Ordering::Less) => 0.0,
            _ => interval.other_rows / 2.0,
        };
        start = end;
    }
    rows
}

/// Whether a value is before, in or after a span.
pub(super) fn place_in_span(value: &Value, span: &Span, collation: Collation) -> Ordering {
    if !is_after(value, &span.low, collation) {
        Ordering::Less
    } else if is_after(value, &span.high, collation) {
        Ordering::Greater
    } else {
        Ordering::Equal
    }
}

fn is_after(value: &Value, cut: &Cut, collation: Collation) -> bool {
    match cut {
        Cut::Bottom => true,
        Cut::Below(bound) => value.compare(bound, collation).is_ge(),
        Cut::Above(bound) => value.compare(bound, collation).is_gt(),
        Cut::Top => false,
    }
}

/// The values left out, if the ranges hold all below and all above them, as for `<>`, NOT IN and NOT BETWEEN.
pub(super) fn excluded_ranges(ranges: &Ranges) -> Option<Ranges> {
    let has_both_ends = ranges.spans.first()?.low == Cut::Bottom && ranges.spans.last()?.high == Cut::Top;
    has_both_ends.then(|| ranges.complement())
}
