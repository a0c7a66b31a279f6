//! The fraction of a table's rows that a statistic puts within some ranges of values.
//!
//! A statistic has *frequent* values, which Teradata calls biased, with their exact rows. The other rows lie in
//! intervals, each with its own mode. Without intervals they are taken to be spread evenly from the least value to
//! the greatest.

use spoolcast_algebra::{Collation, Cut, DataType, Ranges, Span, Value};
use spoolcast_catalog::Statistic;

/// A text is placed among others by this many bytes: the most whose bits an `f64` holds exactly.
const PLACED_BYTES: usize = 6;

/// A statistic with the figures that every look-up needs.
pub(super) struct Histogram<'a> {
    statistic: &'a Statistic,
    /// When the statistic was collected.
    rows: f64,
    not_null_rows: f64,
    /// The width of one value on the line of [`position`]s: 1 for whole numbers and days, and else 0.
    value_width: f64,
}

impl<'a> Histogram<'a> {
    pub fn new(statistic: &'a Statistic, table_rows: f64, ty: DataType) -> Self {
        let rows = statistic.rows.unwrap_or(table_rows).max(1.0);
        let not_null_rows = (rows - statistic.nulls.unwrap_or(0.0)).clamp(0.0, rows);
        let value_width = if is_discrete(ty) { 1.0 } else { 0.0 };
        Histogram { statistic, rows, not_null_rows, value_width }
    }

    /// The fraction of rows with a value in the ranges, or `None` if the statistic cannot tell. NULLs are in none.
    pub fn fraction_in(&self, ranges: &Ranges) -> Option<f64> {
        let rows = match excluded_ranges(ranges) {
            Some(excluded) => self.not_null_rows - self.rows_in(&excluded)?,
            None => self.rows_in(ranges)?,
        };
        Some(rows.clamp(0.0, self.not_null_rows) / self.rows)
    }

    fn rows_in(&self, ranges: &Ranges) -> Option<f64> {
        let mut rows = 0.0;
        for span in &ranges.spans {
            rows += match ranges.point(span) {
                Some(value) => self.rows_equal_to(value, ranges.collation)?,
                // A range beyond the values collected may have filled since, so it gets what one value would (assumed).
                None => self.rows_in_span(span, ranges.collation)?.max(self.rows_per_other_value().unwrap_or(0.0)),
            };
        }
        Some(rows)
    }

    /// The values whose rows are counted exactly, outside any interval. Without a histogram that is the mode alone.
    fn frequent_values(&self) -> impl Iterator<Item = (&'a Value, f64)> + use<'a> {
        let Statistic { frequent, intervals, mode, mode_frequency, .. } = self.statistic;
        let has_histogram = !frequent.is_empty() || !intervals.is_empty();
        let lone_mode = if has_histogram { None } else { mode.as_ref().zip(*mode_frequency) };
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
    /// overlaps (documented).
    fn rows_in_span(&self, span: &Span, collation: Collation) -> Option<f64> {
        let Statistic { intervals, min, max, .. } = self.statistic;
        let is_inside = |value| is_after(value, &span.low, collation) && !is_after(value, &span.high, collation);
        let stretch = Stretch { from: self.position_of_cut(&span.low)?, to: self.position_of_cut(&span.high)? };
        let mut rows: f64 = self.frequent_values().filter(|(value, _)| is_inside(value)).map(|(_, rows)| rows).sum();

        let Some(first_interval) = intervals.first() else {
            let other_rows = self.other_rows();
            if other_rows > 0.0 {
                let all_values = Stretch { from: position(min.as_ref()?)?, to: self.position_after(max.as_ref()?)? };
                rows += other_rows * all_values.fraction_within(stretch);
            }
            return Some(rows);
        };
        let mut from = position(min.as_ref().unwrap_or(&first_interval.mode))?;
        for interval in intervals {
            let to = self.position_after(&interval.max)?;
            let mode_rows = if is_inside(&interval.mode) { interval.mode_frequency } else { 0.0 };
            rows += interval.other_rows * Stretch { from, to }.fraction_within(stretch) + mode_rows;
            from = to;
        }
        Some(rows)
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
struct Stretch {
    from: f64,
    to: f64,
}

impl Stretch {
    /// How much of this one lies within `other`. One without width does so wholly or not at all.
    fn fraction_within(self, other: Stretch) -> f64 {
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

/// How many values the ranges hold, if each is one value or a bounded run of whole numbers or days.
pub(super) fn count_values(ranges: &Ranges, ty: DataType) -> Option<f64> {
    let mut count = 0.0;
    for span in &ranges.spans {
        if ranges.point(span).is_some() {
            count += 1.0;
        } else if is_discrete(ty) {
            count += span.high.value()?.position()? - span.low.value()?.position()? + 1.0;
        } else {
            return None;
        }
    }
    Some(count)
}

/// Whether a type's values are whole numbers or days.
fn is_discrete(ty: DataType) -> bool {
    ty == DataType::Date || ty.digits().is_some_and(|(_, scale)| scale == 0)
}
