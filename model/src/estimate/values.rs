//! What is known of the values of a column: how many are distinct, how many NULL, and how frequent the commonest is.

use spoolcast_algebra::{ColumnId, DataType, Origin, ScalarId, SourceId, Value};
use spoolcast_catalog::Statistic;

use super::column_groups::{Basis, ColumnGroup, confidence_in};
use super::context::QueryContext;
use super::extrapolation::Extrapolation;
use super::selectivity::VALUES_PER_ROW;
use crate::steps::Confidence;

/// A grouping key with NULLs has at least two groups (assumed), so that it never seems to be all NULL.
const LEAST_GROUPS_WITH_NULL: f64 = 2.0;

/// The values of a scalar, or of an equivalence class of scalars.
///
/// A scalar is *counted* if a statistic, an index or a constraint gives its distinct values, and else *uncounted*. An
/// equivalence class can have members of both kinds. It keeps their figures apart, so that the order in which they
/// were joined does not matter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Values {
    /// The distinct values that the counted members draw from; 0 if there are none. Conditions on other columns leave
    /// it alone.
    pub counted_distinct: f64,
    /// The rows of the largest relation with a counted member.
    pub counted_rows: f64,
    /// The values that the largest relation with an uncounted member is taken to have; 0 if there is none.
    pub uncounted_rows: f64,
    /// At most this many distinct values occur in the rows at hand.
    pub present: f64,
    /// The fraction of rows that are NULL, without outer-join padding.
    pub nulls: f64,
    /// The fraction of rows with the most frequent value that is not NULL; 0 if unknown.
    pub mode: f64,
    /// The selectivity of the conditions that have been applied to this very scalar.
    pub applied_selectivity: f64,
    /// The table column or expression whose statistic, if it has one, describes the values.
    pub origin: Option<ScalarId>,
    /// What every row holds, if it hashes alike.
    pub constant: Option<ScalarId>,
    /// In the distinct count: high with statistics, and low by a sample, a unique index, a constraint or derivation.
    pub confidence: Confidence,
    /// Whether a join on it has statistics to go by, if only on all its keys together.
    pub has_statistics: bool,
    /// Whether a join on it is on a unique index or a foreign key.
    pub is_key: bool,
}

impl Values {
    /// Values of which nothing is known but the rows that hold them.
    pub(super) fn uncounted(rows: f64) -> Values {
        let rows = rows.max(1.0);
        Values {
            counted_distinct: 0.0,
            counted_rows: 0.0,
            uncounted_rows: rows,
            present: rows,
            nulls: 0.0,
            mode: 0.0,
            applied_selectivity: 1.0,
            origin: None,
            constant: None,
            confidence: Confidence::No,
            has_statistics: false,
            is_key: false,
        }
    }

    /// So many distinct values in so many rows, with no NULLs and none known to be frequent.
    pub(super) fn counted(distinct: f64, rows: f64, confidence: Confidence) -> Values {
        let distinct = distinct.max(1.0);
        Values {
            counted_distinct: distinct,
            counted_rows: rows,
            uncounted_rows: 0.0,
            present: distinct,
            confidence,
            has_statistics: confidence > Confidence::No,
            ..Values::uncounted(rows)
        }
    }

    pub(super) fn has_counted_member(&self) -> bool {
        self.counted_distinct > 0.0
    }

    pub(super) fn has_uncounted_member(&self) -> bool {
        self.uncounted_rows > 0.0
    }

    /// The distinct values that an equality picks one of. An uncounted scalar is taken to be nearly unique.
    pub fn domain(&self) -> f64 {
        if self.has_counted_member() { self.counted_distinct } else { self.uncounted_rows.max(1.0) }
    }

    /// The values of a column before any condition.
    pub(super) fn of_column(query: QueryContext, column: ColumnId) -> Values {
        match query.symbols[column].origin {
            Origin::Table { source, position, .. } => {
                Values::of_table_column(query, query.symbols.read(column), source, position)
            }
            Origin::RowId(source) => {
                let rows = query.table_rows(source);
                Values::counted(rows, rows, Confidence::High)
            }
            _ => Values::uncounted(query.catalog.system.default_rows),
        }
    }

    /// By the first that the column has of: a distinct count; a unique index or foreign key; a count that its table's
    /// design implies; the primary index; a part in a join on several columns.
    fn of_table_column(query: QueryContext, column: ScalarId, source: SourceId, position: usize) -> Values {
        let rows = query.table_rows(source);
        let mut values = match query.statistics(source).on(&[position]) {
            Some(statistic) => Values::of_statistic(query, column, statistic, source),
            None => Values { origin: Some(column), ..Values::uncounted(rows) },
        };
        if values.has_counted_member() {
            values.is_key = query.table(source).keys().any(|key| key == [position]);
            return values;
        }
        let own = query.column_groups(source, |positions| positions == [position]).next();
        if let Some(key) = own.filter(|group| group.basis != Basis::PrimaryIndex) {
            values.count(key.combinations, rows);
            values.confidence = Confidence::Low;
            values.is_key = true;
        } else if let Some(distinct) = query.implied_distinct(source, position) {
            values.count(distinct, rows);
            values.confidence = Confidence::Low;
        } else if let Some(primary_index) = own {
            values.count(primary_index.combinations, rows);
        } else if let Some(group) = narrowest_joined_group(query, source, position) {
            values.count(part_of_group(query, source, &group), rows);
            values.present = group.combinations;
            values.has_statistics = group.basis == Basis::Statistic;
            values.is_key = matches!(group.basis, Basis::UniqueIndex | Basis::ForeignKey);
        } else {
            values.uncounted_rows = (rows * VALUES_PER_ROW).max(1.0);
        }
        // No column has more values than its type, or than a set of columns that it is in (manual, p. 151).
        let supersets = query.column_groups(source, |positions| positions.len() > 1 && positions.contains(&position));
        let counted = supersets.filter(|group| group.basis == Basis::Statistic).map(|group| group.combinations);
        values.present = counted.fold(values.present.min(values_of_type(query.symbols[column].ty)), f64::min);
        values
    }

    /// Gives uncounted values a distinct count.
    fn count(&mut self, distinct: f64, rows: f64) {
        self.counted_distinct = distinct.max(1.0);
        self.counted_rows = rows;
        self.uncounted_rows = 0.0;
        self.present = self.counted_distinct;
    }

    /// From the statistic on `subject`, extrapolated to the rows that its table has now.
    pub(super) fn of_statistic(
        query: QueryContext,
        subject: ScalarId,
        statistic: &Statistic,
        source: SourceId,
    ) -> Values {
        let rows = query.table_rows(source);
        let collected_rows = statistic.rows.unwrap_or(rows).max(1.0);
        let extrapolation = Extrapolation::of(query, source, statistic, query.symbols[subject].ty);
        let mut values = match extrapolation.distinct(statistic) {
            Some(distinct) => Values::counted(distinct, rows, confidence_in(statistic)),
            None => Values::uncounted(rows),
        };
        let fraction = |count: f64| (count / collected_rows).clamp(0.0, 1.0);
        let frequencies = statistic.frequent.iter().map(|&(_, frequency)| frequency).chain(statistic.mode_frequency);
        let highest_frequency = frequencies.fold(0.0, f64::max);
        // A value that occurs once is not frequent.
        if highest_frequency > 1.0 {
            values.mode = fraction(highest_frequency / extrapolation.factor);
        }
        values.nulls = fraction(statistic.nulls.unwrap_or(0.0));
        values.origin = Some(subject);
        values
    }

    /// The same values in a new column, of a relation with this many rows.
    pub(super) fn copied_into(self, rows: f64) -> Values {
        Values { present: self.present.min(rows.max(1.0)), constant: None, ..self }
    }

    /// Makes these the values of a key of so many groups: none is frequent any longer, and a lone key is unique.
    pub(super) fn group_into(&mut self, groups: f64) {
        self.present = self.present.min(groups);
        self.mode = 0.0;
        self.nulls = self.nulls.min(1.0 / self.present.max(LEAST_GROUPS_WITH_NULL));
        self.uncounted_rows = self.uncounted_rows.min(groups);
        self.counted_rows = self.counted_rows.min(groups);
    }

    /// The values and rows of a UNION ALL of two branches, from the values and rows of each.
    ///
    /// The values of tables are taken to overlap, so distinct = the larger count. Those of constants and expressions
    /// are taken to differ, as the tags of branches do, so distinct = the sum (both assumed).
    pub(super) fn of_union((first, first_rows): (Values, f64), (second, second_rows): (Values, f64)) -> (Values, f64) {
        let rows = first_rows + second_rows;
        let mut values = Values::uncounted(rows);
        if first.has_counted_member() && second.has_counted_member() {
            let distinct = if first.origin.is_none() && second.origin.is_none() {
                first.counted_distinct + second.counted_distinct
            } else {
                first.counted_distinct.max(second.counted_distinct)
            };
            values = Values::counted(distinct, rows, first.confidence.min(second.confidence).min(Confidence::Low));
        }
        let weighted_mean = |of_first: f64, of_second: f64| (of_first * first_rows + of_second * second_rows) / rows;
        values.present = values.present.min(first.present + second.present);
        values.nulls = weighted_mean(first.nulls, second.nulls);
        values.mode = weighted_mean(first.mode, second.mode);
        if first.has_counted_member() {
            values.origin = first.origin;
        }
        (values, rows)
    }
}

/// The narrowest group that includes `position`, and whose columns are all joined. It would say nothing of a join on a
/// part of them.
fn narrowest_joined_group<'q>(query: QueryContext<'q>, source: SourceId, position: usize) -> Option<ColumnGroup<'q>> {
    let is_joined = |&other: &usize| {
        let column = query.symbols.table_column(source, other);
        column.is_some_and(|column| query.is_joined(column))
    };
    let groups = query.column_groups(source, |columns| columns.contains(&position) && columns.iter().all(is_joined));
    groups.min_by_key(|group| (group.basis == Basis::PrimaryIndex, group.positions.len()))
}

/// The values of each column of a group that has no count of its own, so that the product over all its columns is the
/// group's combinations (assumed).
fn part_of_group(query: QueryContext, source: SourceId, group: &ColumnGroup) -> f64 {
    let mut rest = group.combinations;
    let mut uncounted = 0.0;
    for &position in group.positions {
        match query.statistics(source).on(&[position]).and_then(|statistic| statistic.distinct) {
            Some(distinct) => rest /= distinct.max(1.0),
            None => uncounted += 1.0,
        }
    }
    rest.powf(1.0 / uncounted)
}

/// How many values a type has, if they are few enough to matter (assumed: the manual does not give its defaults).
fn values_of_type(ty: DataType) -> f64 {
    /// A wider type has more values than a table has rows.
    const WIDEST_BYTES: u32 = 2;
    let bytes = ty.max_bytes();
    if ty.is_varying() || !(1..=WIDEST_BYTES).contains(&bytes) { f64::INFINITY } else { f64::from(1 << (8 * bytes)) }
}

impl<'a> QueryContext<'a> {
    /// The most frequent value, if the statistics name it.
    pub fn mode_value(self, values: &Values) -> Option<&'a Value> {
        let statistic = self.statistic(values.origin?)?;
        if let Some(mode) = &statistic.mode {
            return Some(mode);
        }
        let (value, _) = statistic.frequent.iter().max_by(|(_, first), (_, second)| first.total_cmp(second))?;
        Some(value)
    }
}
