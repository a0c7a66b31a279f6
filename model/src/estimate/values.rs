//! What is known of the values of a column: how many are distinct, how many NULL, and how frequent the commonest is.

use spoolcast_algebra::{ColumnId, DataType, Origin, ScalarId, SourceId, Value};
use spoolcast_catalog::Statistic;

use super::context::QueryContext;
use crate::steps::Confidence;

/// A column with this many distinct values for each row counts as unique when its table grows (documented).
const NEARLY_UNIQUE: f64 = 0.95;

/// A grouping key with NULLs has at least two groups (assumed), so that it never seems to be all NULL.
const LEAST_GROUPS_WITH_NULL: f64 = 2.0;

/// The values of a scalar, or of an equivalence class of scalars.
///
/// A scalar is *counted* if a statistic or a unique index gives its distinct values, and else *uncounted*. An
/// equivalence class can have members of both kinds. It keeps their figures apart, so that the order in which they
/// were joined does not matter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Values {
    /// The distinct values that the counted members draw from; 0 if there are none. Conditions on other columns leave
    /// it alone.
    pub counted_distinct: f64,
    /// The rows of the largest relation with a counted member.
    pub counted_rows: f64,
    /// The rows of the largest relation with an uncounted member; 0 if there is none.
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
    /// High with statistics, low by a unique index or by derivation, index join with only a non-unique index.
    pub confidence: Confidence,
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
            ..Values::uncounted(rows)
        }
    }

    pub(super) fn has_counted_member(&self) -> bool {
        self.counted_distinct > 0.0
    }

    pub(super) fn has_uncounted_member(&self) -> bool {
        self.uncounted_rows > 0.0
    }

    /// The distinct values that an equality picks one of. An uncounted scalar is taken to be unique (assumed).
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

    /// By the first that the column has of: a distinct count, a unique index, a part in a join on several columns.
    fn of_table_column(query: QueryContext, column: ScalarId, source: SourceId, position: usize) -> Values {
        let rows = query.table_rows(source);
        let mut values = match query.statistics(source).on(&[position]) {
            Some(statistic) => Values::of_statistic(query, column, statistic, rows),
            None => Values { origin: Some(column), ..Values::uncounted(rows) },
        };
        if values.has_counted_member() {
            return values;
        }
        for index in query.table(source).indexes().filter(|index| index.columns == [position]) {
            if index.unique {
                let unique = Values::counted(rows, rows, Confidence::Low);
                return Values { nulls: values.nulls, origin: values.origin, ..unique };
            }
            values.confidence = Confidence::IndexJoin;
        }
        // Each of n columns with d combinations gets the n-th root of d, so that the join on all has d (assumed).
        if let Some((columns, combinations)) = narrowest_joined_group(query, source, position) {
            let combinations = combinations.max(1.0);
            values.counted_distinct = combinations.powf(1.0 / columns.len() as f64);
            values.counted_rows = rows;
            values.uncounted_rows = 0.0;
            values.present = values.present.min(combinations);
        }
        values
    }

    /// From the statistic on `subject`, extrapolated to the `rows` that its table has now.
    pub(super) fn of_statistic(query: QueryContext, subject: ScalarId, statistic: &Statistic, rows: f64) -> Values {
        let collected_rows = statistic.rows.unwrap_or(rows).max(1.0);
        let mut values = Values::uncounted(rows);
        if let Some(distinct) = statistic.distinct {
            // Dates and nearly unique columns gain values as a table grows; others gain rows for each (documented).
            let is_date = matches!(query.symbols[subject].ty, DataType::Date | DataType::Timestamp { .. });
            let gains_values = is_date || distinct >= NEARLY_UNIQUE * collected_rows;
            let growth = if gains_values { (rows / collected_rows).max(1.0) } else { 1.0 };
            values = Values::counted((distinct * growth).min(rows), rows, Confidence::High);
        }
        let fraction = |count: f64| (count / collected_rows).clamp(0.0, 1.0);
        let frequencies = statistic.frequent.iter().map(|&(_, frequency)| frequency).chain(statistic.mode_frequency);
        let highest_frequency = frequencies.fold(0.0, f64::max);
        // A value that occurs once is not frequent.
        if highest_frequency > 1.0 {
            values.mode = fraction(highest_frequency);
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
        if first.confidence == Confidence::High || first.has_counted_member() {
            values.origin = first.origin;
        }
        (values, rows)
    }
}

/// The columns and distinct combinations of the narrowest statistic or unique index that includes `position`, and whose
/// columns are all joined. It would say nothing of a join on a part of them.
fn narrowest_joined_group<'q>(
    query: QueryContext<'q>,
    source: SourceId,
    position: usize,
) -> Option<(&'q [usize], f64)> {
    let statistics = query.statistics(source).collected.iter();
    let counted = statistics.filter_map(|statistic| Some((&statistic.positions[..], statistic.distinct?)));
    let unique = query.table(source).keys().map(|key| (key, query.table_rows(source)));
    let is_joined = |&other: &usize| {
        let column = query.symbols.table_column(source, other);
        column.is_some_and(|column| query.is_joined(column))
    };
    counted
        .chain(unique)
        .filter(|(columns, _)| columns.contains(&position) && columns.iter().all(is_joined))
        .min_by_key(|(columns, _)| columns.len())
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
