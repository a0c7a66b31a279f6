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
        let key = query.symbols.read(key);
        estimates.is_counted_for_groups(query, input, key) || query.is_constant(estimates.canonical(input, key))
    };
    estimates[grouped].rows() < estimates[input].rows() && keys.iter().all(is_covered)
}
