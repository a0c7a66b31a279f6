//! Comparisons of a scalar with literals that no histogram can estimate: by a distinct count, by the table's CHECK
//! constraints and partitioning, or else by Teradata's defaults.

use spoolcast_algebra::{Cut, DataType, Ranges, ScalarId, SourceId};

use super::conditions::SelectivityEstimator;
use super::context::QueryContext;
use super::histogram::excluded_ranges;
use super::selectivity::{EQUALITY, OPEN_RANGE, RANGE, Selectivity, fraction_of};
use super::values::Values;
use crate::steps::Confidence;

impl SelectivityEstimator<'_, '_> {
    /// `<>`, NOT IN and NOT BETWEEN keep what is neither NULL nor excluded.
    pub fn by_heuristics(&self, subject: ScalarId, values: &Values, ranges: &Ranges) -> Selectivity {
        let query = self.query;
        let column = query.partitioning_column(values);
        let by_design = self.within_checked_values(values, ranges).or_else(|| column.as_ref()?.counted_share(ranges));
        if let Some(in_table) = by_design {
            return Selectivity {
                fraction: fraction_of(in_table, values.applied_selectivity),
                confidence: Confidence::Low,
            };
        }
        let ty = query.symbols[subject].ty;
        let mut selectivity = match excluded_ranges(ranges) {
            Some(excluded) => {
                let excluded = within_ranges(values, &excluded, ty);
                Selectivity { fraction: (1.0 - values.nulls - excluded.fraction).max(0.0), ..excluded }
            }
            None => within_ranges(values, ranges, ty),
        };
        if selectivity.is_guess() {
            // Partitions are taken to be equally full, which bounds a guess (assumed).
            let of_partitions = column.map_or(1.0, |column| column.share_of_partitions(ranges));
            selectivity.fraction = fraction_of(selectivity.fraction.min(of_partitions), values.applied_selectivity);
        }
        selectivity
    }

    /// Of the values that a CHECK lets a column without statistics have, the fraction in the ranges (manual, p. 138).
    fn within_checked_values(&self, values: &Values, ranges: &Ranges) -> Option<f64> {
        let (source, position) = self.query.table_position(values.origin?)?;
        if values.confidence == Confidence::High {
            return None;
        }
        let (allowed, count) = self.query.checked_values(source, position)?;
        let wanted = allowed.intersection([ranges]).count(self.query.table(source).columns[position].ty)?;
        Some(fraction_of(wanted, count))
    }
}

impl QueryContext<'_> {
    /// The distinct values of a column without statistics, by its CHECK constraints or the statistic on PARTITION.
    pub(super) fn implied_distinct(self, source: SourceId, position: usize) -> Option<f64> {
        let checked = self.checked_values(source, position).map(|(_, count)| count);
        let partitioned = self.partitions(source).and_then(|summary| summary.inherited_distinct(position));
        checked.into_iter().chain(partitioned).reduce(f64::min).filter(|&count| count < self.table_rows(source))
    }

    /// The values that CHECK constraints let a column have, and their number, if that is below the table's rows.
    fn checked_values(self, source: SourceId, position: usize) -> Option<(Ranges, f64)> {
        let table = self.table(source);
        let allowed = table.checks.allowed_values(position)?;
        let count = allowed.count(table.columns[position].ty)?;
        (count < self.table_rows(source)).then_some((allowed, count))
    }

    /// How many values of `subject` fit in the ranges, if those are closed or its CHECK constraints close them.
    pub(super) fn fitting_values(self, subject: ScalarId, ranges: &Ranges) -> Option<f64> {
        let ty = self.symbols[subject].ty;
        ranges.count(ty).or_else(|| {
            let (source, position) = self.table_position(subject)?;
            self.table(source).checks.allowed_values(position)?.intersection([ranges]).count(ty)
        })
    }
}

/// Equality with any of `count` values, of which nothing else is known.
///
/// With a distinct count, selectivity = (1 − NULLs) × count / distinct. Without, it is [`EQUALITY`] for each value, up
/// to [`RANGE`].
pub(super) fn equal_to_any(values: &Values, count: f64) -> Selectivity {
    if values.confidence < Confidence::Low {
        return Selectivity::guess((EQUALITY * count).min(RANGE));
    }
    Selectivity { fraction: (1.0 - values.nulls) * (count / values.domain()).min(1.0), confidence: values.confidence }
}

/// Ranges without a histogram. A run of whole numbers or days counts as a list of them, if there is a distinct count
/// and that gives less than [`RANGE`].
fn within_ranges(values: &Values, ranges: &Ranges, ty: DataType) -> Selectivity {
    let Some(count) = ranges.count(ty) else {
        let is_open = ranges.spans.iter().any(|span| span.low == Cut::Bottom || span.high == Cut::Top);
        return Selectivity::guess(if is_open { OPEN_RANGE } else { RANGE });
    };
    if ranges.points().is_some() {
        equal_to_any(values, count)
    } else if values.confidence >= Confidence::Low && count < RANGE * values.domain() {
        Selectivity { confidence: Confidence::Low, ..equal_to_any(values, count) }
    } else {
        Selectivity::guess(RANGE)
    }
}
