//! Which of the partial groupings in a plan space may be costed.

use spoolcast_algebra::{ColumnId, ColumnSet, Id};

use crate::estimate::{Estimates, QueryContext};

/// Whether the rows of `input` may be grouped by `keys` ahead of a join or union, which gives the class `grouped`.
///
/// Teradata does so only where statistics cover the columns that it would hash (manual, p. 150). A grouping that
/// merges no rows is passed over too, which spares costing the joins above it.
pub(super) fn is_eligible(
    query: QueryContext,
    estimates: &Estimates,
    grouped: Id,
    input: Id,
    keys: &ColumnSet,
) -> bool {
    let is_covered = |key: ColumnId| {
        let values = estimates.values(query, input, query.symbols.read(key));
        values.counted_distinct > 0.0 || values.constant.is_some() || is_in_statistic(query, key, keys)
    };
    estimates[grouped].rows() < estimates[input].rows() && keys.iter().all(is_covered)
}

/// Whether a statistic counts the combinations of `key` with others of `keys`.
fn is_in_statistic(query: QueryContext, key: ColumnId, keys: &ColumnSet) -> bool {
    let Some((source, position)) = query.symbols.position(key) else { return false };
    let is_key = |&at: &usize| query.symbols.table_column(source, at).is_some_and(|column| keys.contains(column));
    query.statistics(source).collected.iter().any(|statistic| {
        statistic.distinct.is_some()
            && statistic.positions.contains(&position)
            && statistic.positions.iter().all(is_key)
    })
}
