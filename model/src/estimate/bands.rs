//! Bands: a scalar between two others that are not literals, as a day is between the start and the end of a history row.
//!
//! The two ends of a row go together, so the comparisons are not independent. All of this is assumed.

use spoolcast_algebra::{Comparison, Id, Op, Rel, Scalar, ScalarId, Scalars};

use super::calendars::calendar_preimage;
use super::conditions::SelectivityEstimator;
use super::context::QueryContext;
use super::estimates::ONE_ROW;
use super::histogram::{Histogram, Stretch};
use super::preimage::preimage;
use super::selectivity::{RANGE, Selectivity, fraction_of};
use super::values::Values;
use crate::steps::Confidence;

/// The bands that hold a value are counted for this many values, evenly spread.
const PROBES: u32 = 32;
/// Pairing the ends of bands takes quadratic time, so it is not tried among more terms.
const MOST_TERMS: usize = 64;

/// `lesser < greater` or `lesser <= greater`.
#[derive(Clone, Copy)]
struct Inequality {
    lesser: ScalarId,
    greater: ScalarId,
    is_strict: bool,
    /// Whether a NULL for `greater` passes too, as the end of a row that is still current does.
    passes_null: bool,
}

impl Inequality {
    fn of(query: QueryContext, term: ScalarId) -> Option<Inequality> {
        let symbols = query.symbols;
        let Scalar { op, args, .. } = &symbols[term];
        let &[first, second] = &args[..] else { return None };
        let (lesser, greater) = match op {
            Op::Compare(Comparison::Lt | Comparison::Le) => (first, second),
            Op::Compare(Comparison::Gt | Comparison::Ge) => (second, first),
            Op::Or => {
                let (test, comparison) =
                    if symbols[first].op == Op::IsNull { (first, second) } else { (second, first) };
                let tested = symbols.operand(test, &Op::IsNull)?;
                let inequality = Inequality::of(query, comparison).filter(|inequality| inequality.greater == tested)?;
                return Some(Inequality { passes_null: true, ..inequality });
            }
            _ => return None,
        };
        let is_strict = matches!(op, Op::Compare(Comparison::Lt | Comparison::Gt));
        Some(match symbols[greater] {
            Scalar { op: Op::Coalesce, ref args, .. } if !query.is_constant(args[0]) => {
                Inequality { lesser, greater: args[0], is_strict, passes_null: true }
            }
            _ => Inequality { lesser, greater, is_strict, passes_null: false },
        })
    }
}

/// A column that holds one end of each band.
struct End<'q> {
    values: Values,
    histogram: Histogram<'q>,
}

impl<'q> SelectivityEstimator<'_, 'q> {
    /// Takes from `terms` the two ends of a band, and gives their selectivity. Without statistics it is a range's.
    pub fn take_band(&self, terms: &mut Scalars) -> Option<Selectivity> {
        if !(2..=MOST_TERMS).contains(&terms.len()) {
            return None;
        }
        let inequalities = || terms.iter().filter_map(|&term| Some((term, Inequality::of(self.query, term)?)));
        let ((low_term, low), (high_term, high)) = inequalities().find_map(|low| {
            let goes_with =
                |high: &Inequality| high.lesser == low.1.greater && self.go_together(low.1.lesser, high.greater);
            Some((low, inequalities().find(|(_, high)| goes_with(high))?))
        })?;
        terms.retain(|term| ![low_term, high_term].contains(term));
        Some(match self.fraction_within(low, high) {
            Some(fraction) => Selectivity { fraction, confidence: Confidence::Low },
            None => Selectivity::guess(RANGE),
        })
    }

    /// Whether two ends are both constants, or come from one input.
    fn go_together(&self, start: ScalarId, end: ScalarId) -> bool {
        let query = self.query;
        if query.is_constant(start) || query.is_constant(end) {
            return query.is_constant(start) && query.is_constant(end);
        }
        self.inputs.iter().any(|&input| query.returns(input, start) && query.returns(input, end))
    }

    fn fraction_within(&self, low: Inequality, high: Inequality) -> Option<f64> {
        let start = self.end(low.lesser)?;
        let end = self.end(high.greater)?;
        let value = self.end(low.greater);
        let value_width = start.histogram.value_width();
        // What the ends of a band add to the distance between them: with both, 3 to 5 holds three days.
        let ends_width = value_width * (1.0 - f64::from(u8::from(low.is_strict) + u8::from(high.is_strict)));

        // Teradata fetches a single row, and plans with its ends (manual, p. 164). We take it to be of the mean width.
        if self.inputs.len() == 2 && self.estimates[self.input_with(low.lesser)?].exact <= ONE_ROW {
            let (first, _) = start.histogram.moments()?;
            let (last, _) = end.histogram.moments()?;
            let Stretch { from, to } = self.extent_of(low.greater, value.as_ref()?)?;
            return Some(fraction_of((last - first + ends_width).max(value_width), to - from));
        }

        let open = if high.passes_null { end.values.nulls } else { 0.0 };
        let in_table = if end.has_far_end(&start) {
            // Each key has one current row, and had one on any other day.
            Some(end.values.mode + open).filter(|_| end.values.mode > 0.0)?
        } else {
            let asked = value.and_then(|value| self.extent_of(low.greater, &value));
            let Stretch { from, to } = asked.or_else(|| start.histogram.extent())?;
            let starts = start.histogram.pieces()?;
            let ends = end.histogram.pieces()?;
            let all_ends = share_before(&ends, f64::MAX);
            let holding = |probe: u32| {
                let at = from + (to - from - value_width).max(0.0) * (f64::from(probe) + 0.5) / f64::from(PROBES);
                let started = share_before(&starts, if low.is_strict { at } else { at + value_width });
                let unfinished = all_ends - share_before(&ends, if high.is_strict { at + value_width } else { at });
                (started + unfinished + open - 1.0).max(0.0)
            };
            let mean = (0..PROBES).map(holding).sum::<f64>() / f64::from(PROBES);
            mean.max(1.0 / start.values.counted_rows.max(1.0))
        };
        // Conditions on the ends, which closure derives from those on the value, have dropped no row that matches.
        Some(fraction_of(in_table, start.values.applied_selectivity * end.values.applied_selectivity))
    }

    fn end(&self, term: ScalarId) -> Option<End<'q>> {
        let values = (self.values_of)(self.query.unconverted(term));
        Some(End { values, histogram: Histogram::of(self.query, values.origin?)? })
    }

    fn input_with(&self, term: ScalarId) -> Option<Id> {
        self.inputs.iter().copied().find(|&input| self.query.returns(input, term))
    }

    /// Where the values of a column lie in the rows at hand. `None` if they have been narrowed, but not by a range.
    fn extent_of(&self, column: ScalarId, End { values, histogram }: &End) -> Option<Stretch> {
        let query = self.query;
        let mut extent = histogram.extent()?;
        let mut is_placed = values.counted_distinct >= histogram.statistic.distinct.unwrap_or(0.0);
        let mut class = self.input_with(column);
        while let Some(rel) = class.map(|class| query.first_member(class)) {
            class = rel.inputs().iter().copied().find(|&input| query.returns(input, column));
            let &Rel::Filter { condition, .. } = rel else { continue };
            for (subject, ranges) in
                query.symbols.conjuncts(condition).iter().filter_map(|&it| query.symbols.ranges(it))
            {
                let of_argument =
                    preimage(query.symbols, subject, ranges).or_else(|| calendar_preimage(query, subject, ranges));
                let (subject, ranges) = of_argument.as_ref().map_or((subject, ranges), |(inner, own)| (*inner, own));
                if subject == column && !ranges.is_unbounded() {
                    extent.from = extent.from.max(histogram.stretch_of(ranges.spans.first()?)?.from);
                    extent.to = extent.to.min(histogram.stretch_of(ranges.spans.last()?)?.to);
                    is_placed = true;
                }
            }
        }
        (is_placed && extent.from <= extent.to).then_some(extent)
    }
}

impl End<'_> {
    /// Whether the current rows end on a day like 9999-12-31, and no intervals say where the others end.
    fn has_far_end(&self, start: &End) -> bool {
        if !self.histogram.statistic.intervals.is_empty() || self.histogram.other_share() == 0.0 {
            return false;
        }
        match (start.histogram.extent(), self.histogram.extent()) {
            (Some(starts), Some(ends)) => ends.to - starts.to > starts.to - starts.from,
            _ => self.values.mode > 2.0 / self.values.domain(),
        }
    }
}

/// The fraction of rows whose value lies before a place.
fn share_before(pieces: &[(Stretch, f64)], place: f64) -> f64 {
    let before = Stretch { from: f64::MIN, to: place };
    pieces.iter().map(|(stretch, share)| share * stretch.fraction_within(before)).sum()
}
