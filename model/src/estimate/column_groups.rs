//! Sets of a table's columns whose distinct combinations are known: by a statistic, an index or a foreign key.

use spoolcast_algebra::{DataType, ScalarId, SourceId};
use spoolcast_catalog::{ForeignKey, Statistic};

use super::context::QueryContext;
use super::extrapolation::Extrapolation;
use super::selectivity::VALUES_PER_ROW;
use crate::steps::Confidence;

/// The rows for each value of a non-unique primary index without statistics.
pub(crate) const ROWS_PER_PRIMARY_VALUE: f64 = 1.0 / VALUES_PER_ROW;

/// What a count of distinct values rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Basis {
    Statistic,
    UniqueIndex,
    /// The child is taken to have all the values of its parent (manual, p. 138).
    ForeignKey,
    /// A non-unique one, which is taken to have [`ROWS_PER_PRIMARY_VALUE`].
    PrimaryIndex,
}

/// Columns of a table, and how many combinations of values they have.
#[derive(Clone, Copy)]
pub(super) struct ColumnGroup<'q> {
    pub positions: &'q [usize],
    pub combinations: f64,
    pub basis: Basis,
    /// In the rows that an equality on all the columns keeps.
    pub confidence: Confidence,
}

/// A sample lowers the confidence in a statistic (manual, p. 167).
pub(super) fn confidence_in(statistic: &Statistic) -> Confidence {
    if statistic.is_sampled() { Confidence::Low } else { Confidence::High }
}

impl<'q> QueryContext<'q> {
    /// The wanted ones of a table's multi-column statistics and unique indexes, then of those of its foreign keys and
    /// its primary index that have no statistic.
    pub(super) fn column_groups(
        self,
        source: SourceId,
        is_wanted: impl Fn(&[usize]) -> bool + Copy,
    ) -> impl Iterator<Item = ColumnGroup<'q>> {
        let table = self.table(source);
        let group = |positions, combinations: f64, basis, confidence| ColumnGroup {
            positions,
            combinations: combinations.max(1.0),
            basis,
            confidence,
        };
        let is_wanted_and_uncounted = move |positions: &[usize]| {
            is_wanted(positions) && self.statistic_on(source, positions).is_none_or(|found| found.distinct.is_none())
        };

        let statistics = self.statistics(source).collected.iter();
        let counted = statistics
            .filter(move |statistic| statistic.positions.len() > 1 && is_wanted(&statistic.positions))
            .filter_map(move |statistic| {
                let has_date = statistic.positions.iter().any(|&at| table.columns[at].ty == DataType::Date);
                let ty = if has_date { DataType::Date } else { DataType::Unknown };
                let combinations = Extrapolation::of(self, source, statistic, ty).distinct(statistic)?;
                Some(group(&statistic.positions[..], combinations, Basis::Statistic, confidence_in(statistic)))
            });
        let unique = table
            .keys()
            .filter(move |key| is_wanted(key))
            .map(move |key| group(key, self.table_rows(source), Basis::UniqueIndex, Confidence::High));
        let foreign =
            table.foreign_keys.iter().filter(move |key| is_wanted_and_uncounted(&key.columns)).filter_map(move |key| {
                let combinations = self.values_of_parent(key)?.min(self.table_rows(source));
                Some(group(&key.columns[..], combinations, Basis::ForeignKey, Confidence::Low))
            });
        let primary = table
            .primary_index
            .iter()
            .filter(move |index| !index.unique && is_wanted_and_uncounted(&index.columns))
            .map(move |index| {
                let combinations = self.table_rows(source) * VALUES_PER_ROW;
                group(&index.columns[..], combinations, Basis::PrimaryIndex, Confidence::Low)
            });
        counted.chain(unique).chain(foreign).chain(primary)
    }

    /// The distinct values of the key that a foreign key refers to, if the parent's size is known.
    fn values_of_parent(self, key: &ForeignKey) -> Option<f64> {
        let parent = self.catalog.entry(self.catalog.find_table(&key.parent).ok()?);
        // A soft reference may be to columns that are not unique.
        if let Some(mut referenced) = key.referenced(&parent.table)
            && !parent.table.is_unique_on(|position| referenced.contains(&position))
        {
            referenced.sort_unstable();
            if let Some(distinct) = parent.statistics.on(&referenced).and_then(|statistic| statistic.distinct) {
                return Some(distinct);
            }
        }
        parent.statistics.row_count()
    }

    /// The statistic on just these columns, in any order.
    pub fn statistic_on(self, source: SourceId, positions: &[usize]) -> Option<&'q Statistic> {
        self.statistics(source).collected.iter().find(|statistic| {
            statistic.positions.len() == positions.len()
                && positions.iter().all(|position| statistic.positions.contains(position))
        })
    }

    /// The statistic on just these scalars, if they are columns of one table.
    pub(super) fn statistic_on_columns(self, terms: &[ScalarId]) -> Option<&'q Statistic> {
        let (source, _) = self.table_position(*terms.first()?)?;
        let is_counted_by = |statistic: &Statistic, term| {
            self.table_position(term).is_some_and(|(own, at)| own == source && statistic.positions.contains(&at))
        };
        self.statistics(source).collected.iter().find(|statistic| {
            statistic.positions.len() == terms.len() && terms.iter().all(|&term| is_counted_by(statistic, term))
        })
    }
}
