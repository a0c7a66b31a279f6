//! Equalities with constants on columns that one statistic or index covers, and that need not be taken as independent.

use smallvec::SmallVec;
use spoolcast_algebra::SourceId;

use super::context::QueryContext;
use super::restrictions::{Restriction, RestrictionProduct};
use super::selectivity::Selectivity;
use crate::steps::Confidence;

/// The rows for each value of a non-unique primary index without statistics (assumed; Teradata samples an AMP).
pub(crate) const ROWS_PER_PRIMARY_VALUE: f64 = 10.0;

/// A table's column that is equated with a constant, or with one of a list.
struct EquatedColumn {
    source: SourceId,
    position: usize,
    is_guessed: bool,
}

impl EquatedColumn {
    fn of(query: QueryContext, restriction: &Restriction) -> Option<EquatedColumn> {
        restriction.listed_values?;
        let (source, position) = query.table_position(restriction.subject)?;
        Some(EquatedColumn { source, position, is_guessed: restriction.selectivity.is_guess() })
    }
}

/// Columns of a table whose distinct combinations are known.
struct ColumnGroup<'q> {
    source: SourceId,
    positions: &'q [usize],
    combinations: f64,
    confidence: Confidence,
}

impl ColumnGroup<'_> {
    fn contains(&self, column: &EquatedColumn) -> bool {
        column.source == self.source && self.positions.contains(&column.position)
    }
}

/// How much of a group is equated. The greater is the better: more columns, and then all of them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Coverage {
    columns: usize,
    is_complete: bool,
}

/// Takes from `restrictions` the most equalities that one multi-column statistic, unique index or primary index
/// covers, and gives their selectivity together.
///
/// With all the group's columns equated, selectivity = the combinations listed / the group's combinations, and at most
/// that of any one column. With only some, it is the product of theirs, but no less than that figure: a further
/// equality must not raise the estimate.
pub(super) fn take_column_group(
    query: QueryContext,
    restrictions: &mut SmallVec<[&Restriction; 8]>,
) -> Option<Selectivity> {
    let equated: SmallVec<[EquatedColumn; 8]> =
        restrictions.iter().filter_map(|restriction| EquatedColumn::of(query, restriction)).collect();
    let (group, coverage) = best_covered_group(query, &equated)?;

    let mut product = RestrictionProduct::starting_from(Selectivity::ALL);
    let mut least_of_one_column = 1.0_f64;
    let mut listed_combinations = 1.0;
    restrictions.retain(|restriction| {
        let is_in_group = EquatedColumn::of(query, restriction).is_some_and(|column| group.contains(&column));
        if is_in_group {
            product.include(restriction);
            least_of_one_column = least_of_one_column.min(restriction.selectivity.fraction);
            listed_combinations *= restriction.listed_values.unwrap_or(1.0);
        }
        !is_in_group
    });

    let of_whole_group = (listed_combinations / group.combinations.max(1.0)).min(least_of_one_column);
    if coverage.is_complete {
        return Some(Selectivity { fraction: of_whole_group, confidence: group.confidence });
    }
    Some(Selectivity {
        fraction: product.selectivity.fraction.max(of_whole_group),
        confidence: product.selectivity.confidence.min(Confidence::Low),
    })
}

/// Of the groups that say something of these columns, the first with the best coverage.
fn best_covered_group<'q>(query: QueryContext<'q>, equated: &[EquatedColumn]) -> Option<(ColumnGroup<'q>, Coverage)> {
    let mut best: Option<(ColumnGroup, Coverage)> = None;
    for (index, column) in equated.iter().enumerate() {
        let is_table_done = equated[..index].iter().any(|earlier| earlier.source == column.source);
        if is_table_done {
            continue;
        }
        for group in column_groups(query, column.source, equated) {
            let columns = equated.iter().filter(|column| group.contains(column)).count();
            let coverage = Coverage { columns, is_complete: columns == group.positions.len() };
            let is_usable = coverage.is_complete || (columns > 1 && group.confidence == Confidence::High);
            if is_usable && best.as_ref().is_none_or(|(_, best_coverage)| coverage > *best_coverage) {
                best = Some((group, coverage));
            }
        }
    }
    best
}

/// A table's multi-column statistics and unique indexes, then its primary index if that would replace a guess.
fn column_groups<'q>(
    query: QueryContext<'q>,
    source: SourceId,
    equated: &[EquatedColumn],
) -> impl Iterator<Item = ColumnGroup<'q>> {
    let table = query.table(source);
    let rows = query.table_rows(source);
    let group = move |positions, combinations, confidence| ColumnGroup { source, positions, combinations, confidence };

    let statistics = query.statistics(source).collected.iter().filter(|statistic| statistic.positions.len() > 1);
    let counted = statistics
        .filter_map(move |statistic| Some(group(&statistic.positions[..], statistic.distinct?, Confidence::High)));
    let unique = table.keys().map(move |key| group(key, rows, Confidence::High));
    let primary = table
        .primary_index
        .iter()
        .map(move |index| group(&index.columns[..], rows / ROWS_PER_PRIMARY_VALUE, Confidence::Low))
        .filter(|primary| equated.iter().any(|column| column.is_guessed && primary.contains(column)));
    counted.chain(unique).chain(primary)
}
