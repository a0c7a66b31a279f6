//! Equalities with constants on columns that one statistic or index covers, and that need not be taken as independent.

use smallvec::SmallVec;
use spoolcast_algebra::SourceId;

use super::column_groups::{Basis, ColumnGroup};
use super::context::QueryContext;
use super::restrictions::{Restriction, RestrictionProduct};
use super::selectivity::Selectivity;
use crate::steps::Confidence;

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

    fn is_in(&self, source: SourceId, positions: &[usize]) -> bool {
        self.source == source && positions.contains(&self.position)
    }
}

/// How much of a group is equated. The greater is the better: more columns, and then all of them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Coverage {
    columns: usize,
    is_complete: bool,
}

/// Takes from `restrictions` the most equalities that one [`ColumnGroup`] covers,
/// and gives their selectivity together.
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
    let (source, group, coverage) = best_covered_group(query, &equated)?;

    let mut product = RestrictionProduct::starting_from(Selectivity::ALL);
    let mut least_of_one_column = 1.0_f64;
    let mut listed_combinations = 1.0;
    restrictions.retain(|restriction| {
        let is_in_group =
            EquatedColumn::of(query, restriction).is_some_and(|column| column.is_in(source, group.positions));
        if is_in_group {
            product.include(restriction);
            least_of_one_column = least_of_one_column.min(restriction.selectivity.fraction);
            listed_combinations *= restriction.listed_values.unwrap_or(1.0);
        }
        !is_in_group
    });

    let of_whole_group = (listed_combinations / group.combinations).min(least_of_one_column);
    if coverage.is_complete {
        return Some(Selectivity { fraction: of_whole_group, confidence: group.confidence });
    }
    Some(Selectivity {
        fraction: product.selectivity.fraction.max(of_whole_group),
        confidence: product.selectivity.confidence.min(Confidence::Low),
    })
}

/// Of the groups that say something of these columns, the first with the best coverage.
fn best_covered_group<'q>(
    query: QueryContext<'q>,
    equated: &[EquatedColumn],
) -> Option<(SourceId, ColumnGroup<'q>, Coverage)> {
    let mut best: Option<(SourceId, ColumnGroup, Coverage)> = None;
    for (index, &EquatedColumn { source, .. }) in equated.iter().enumerate() {
        let is_table_done = equated[..index].iter().any(|earlier| earlier.source == source);
        if is_table_done {
            continue;
        }
        let has_equated = |positions: &[usize]| equated.iter().any(|column| column.is_in(source, positions));
        for group in query.column_groups(source, has_equated) {
            let in_group = || equated.iter().filter(|column| column.is_in(source, group.positions));
            let columns = in_group().count();
            let coverage = Coverage { columns, is_complete: columns == group.positions.len() };
            let is_usable = match group.basis {
                Basis::Statistic | Basis::UniqueIndex => coverage.is_complete || columns > 1,
                Basis::ForeignKey | Basis::PrimaryIndex => {
                    coverage.is_complete && in_group().any(|column| column.is_guessed)
                }
            };
            if is_usable && best.as_ref().is_none_or(|&(_, _, best_coverage)| coverage > best_coverage) {
                best = Some((source, group, coverage));
            }
        }
    }
    best
}
