//! HAVING: the fraction of groups whose aggregate lies in some ranges. The manual has no formulas, so all are assumed.

use spoolcast_algebra::{Aggregate, Cut, Op, Ranges, ScalarId};

use super::computations::Computation;
use super::conditions::SelectivityEstimator;
use super::histogram::Histogram;
use super::tails::{fraction_by_cuts, fraction_of_counts, fraction_of_numbers};

/// A Weibull distribution's coefficient of variation is its shape to the power of minus this, very nearly.
const SHAPE_EXPONENT: f64 = 0.92;
/// The logistic distribution with this many scales in a standard deviation is close to the normal one.
const LOGISTIC_SCALES: f64 = 1.7;
/// At least the groups to this power are kept, 32 of a million. A far tail cannot be told, and a statement that asks for
/// it expects a few.
const LEAST_GROUPS_EXPONENT: f64 = 0.25;
/// Two counts of rows of which one is this fraction of the other are taken to be of the same rows.
const NEARLY_ALL: f64 = 0.95;
/// With fewer rows in the mean group, the largest says little of the shape.
const LEAST_MEAN_WITH_SHAPE: f64 = 2.0;

/// How many rows the groups have.
///
/// With only a mean, the sizes are geometric, which assumes the least. A largest size that is less than those would
/// reach narrows them to a Weibull distribution, and one that is more adds the tail of Zipf's law.
struct GroupSizes {
    groups: f64,
    mean: f64,
    largest: Option<f64>,
}

impl GroupSizes {
    /// That of the geometric distribution: the fraction above k is exp(−k / scale).
    fn scale(&self) -> f64 {
        -1.0 / (1.0 - 1.0 / self.mean).ln()
    }

    /// The shape with which one group reaches the largest size; 1 for geometric sizes.
    fn shape(&self) -> f64 {
        match self.largest {
            Some(largest) if self.mean >= LEAST_MEAN_WITH_SHAPE => {
                (self.groups.ln().max(std::f64::consts::E).ln() / (largest / self.scale()).ln()).max(1.0)
            }
            _ => 1.0,
        }
    }

    /// The fraction of groups with more than so many rows.
    fn above(&self, rows: f64) -> f64 {
        let usual = (-(rows / self.scale()).powf(self.shape())).exp();
        match self.largest {
            Some(largest) if rows >= largest => 0.0,
            Some(largest) if self.shape() == 1.0 => usual.max((largest / self.groups).min(self.mean - 1.0) / rows),
            _ => usual,
        }
    }
}

impl SelectivityEstimator<'_, '_> {
    pub fn having(&self, computation: &Computation, ranges: &Ranges) -> Option<f64> {
        let Op::Aggregate { function, distinct } = computation.call.op else { return None };
        let sizes = self.group_sizes(computation);
        let fraction = match (function, computation.call.args.first()) {
            (Aggregate::Count, Some(&counted)) if distinct => {
                let mut terms = computation.key_terms(self.query);
                terms.push(counted);
                let pairs = self.estimates.groups(self.query, computation.input, &terms);
                let values = GroupSizes { mean: (pairs / sizes.groups).clamp(1.0, sizes.mean), largest: None, ..sizes };
                fraction_of_counts(ranges, |count| values.above(count))?
            }
            (Aggregate::Count, _) if sizes.largest.is_some() => {
                return fraction_of_counts(ranges, |rows| sizes.above(rows));
            }
            (Aggregate::Count, _) => fraction_of_counts(ranges, |rows| sizes.above(rows))?,
            (Aggregate::Sum, Some(&summed)) if !distinct => {
                fraction_of_sums(&self.histogram_in(computation, summed)?, &sizes, ranges)?
            }
            (Aggregate::Avg, Some(&averaged)) => {
                let (mean, variance) = self.histogram_in(computation, averaged)?.moments()?;
                let deviation = (variance / sizes.mean).sqrt().max(f64::MIN_POSITIVE);
                fraction_of_numbers(ranges, |bound| 1.0 / (1.0 + (LOGISTIC_SCALES * (bound - mean) / deviation).exp()))?
            }
            (Aggregate::Min | Aggregate::Max, Some(&argument)) => {
                let histogram = self.histogram_in(computation, argument)?;
                let ty = self.query.symbols[argument].ty;
                fraction_by_cuts(ranges, |cut| {
                    let after = histogram.fraction_in(&Ranges::between(cut.clone(), Cut::Top, ty, ranges.collation))?;
                    let is_max = function == Aggregate::Max;
                    Some(if is_max { 1.0 - (1.0 - after).powf(sizes.mean) } else { after.powf(sizes.mean) })
                })?
            }
            _ => return None,
        };
        Some(fraction.max(sizes.groups.powf(LEAST_GROUPS_EXPONENT - 1.0)))
    }

    fn group_sizes(&self, computation: &Computation) -> GroupSizes {
        let query = self.query;
        let rows = self.estimates[computation.input].rows();
        let mean = computation.rows_per_group(self.estimates, query);
        // A statistic's most frequent value is the largest group only if the rows are those that it counted.
        let largest = query.statistic_on_columns(&computation.key_terms(query)).and_then(|statistic| {
            let counted = statistic.rows?;
            let are_the_same_rows = rows.min(counted) >= NEARLY_ALL * rows.max(counted);
            statistic.mode_frequency.filter(|_| are_the_same_rows).map(|largest| largest.max(mean))
        });
        GroupSizes { groups: rows / mean, mean, largest }
    }

    /// The histogram of an aggregate's argument.
    fn histogram_in(&self, computation: &Computation, argument: ScalarId) -> Option<Histogram<'_>> {
        let values = self.estimates.values(self.query, computation.input, self.query.unconverted(argument));
        Histogram::of(self.query, values.origin?)
    }
}

/// Sums of values that are not negative have a Weibull distribution. It spreads as the groups' sizes do, and as the
/// values within a group do.
fn fraction_of_sums(values: &Histogram, sizes: &GroupSizes, ranges: &Ranges) -> Option<f64> {
    let (mean, variance) = values.moments()?;
    if values.extent()?.from < 0.0 || mean <= 0.0 {
        return None;
    }
    let of_sizes = sizes.shape().powf(-2.0 * SHAPE_EXPONENT) * (1.0 - 1.0 / sizes.mean);
    let of_values = variance / (mean * mean * sizes.mean);
    let shape = (of_sizes + of_values).powf(-0.5 / SHAPE_EXPONENT).max(1.0);
    fraction_of_numbers(ranges, |bound| (-(bound.max(0.0) / (mean * sizes.mean)).powf(shape)).exp())
}
