//! A SET table without a unique index compares each row that it gets with the others of its row hash and partition.

use spoolcast_algebra::{Assignment, ColumnSet, Id, TableId};

use crate::physical::costing::Costing;
use crate::steps::Confidence;

/// The rows of a class that a statement adds to a table.
#[derive(Clone, Copy)]
pub(super) struct NewRows<'a> {
    pub class: Id,
    pub values: &'a [Assignment],
    pub count: f64,
}

/// The comparisons for each row that is written, in a table that has `stored_rows`. Half of the statement's own rows
/// are there by then, on average. Without statistics on the primary index or on its new values there is one (assumed).
pub(super) fn duplicate_checks(costing: &Costing, table: TableId, stored_rows: f64, new: NewRows) -> f64 {
    let entry = costing.query.catalog.entry(table);
    let Some(primary_index) = &entry.table.primary_index else { return 0.0 };
    if entry.table.multiset || entry.table.keys().next().is_some() {
        return 0.0;
    }
    let mut positions = primary_index.columns.clone();
    positions.sort_unstable();
    let stored_values = entry.statistics.on(&positions).and_then(|statistic| statistic.distinct);
    let Some(values) = stored_values.into_iter().chain(new_values(costing, &positions, new)).reduce(f64::max) else {
        return 1.0;
    };
    // A partitioning on other columns parts the rows of one value.
    let parts = entry.partitions.iter().flat_map(|summary| &summary.levels);
    let parts = parts.filter(|level| !level.columns.iter().all(|position| positions.contains(position)));
    (stored_rows + new.count / 2.0) / values.max(1.0) / parts.map(|level| level.populated).product::<f64>()
}

/// How many values of the columns at these positions the new rows have, if statistics say.
fn new_values(costing: &Costing, positions: &[usize], new: NewRows) -> Option<f64> {
    let column_at = |&position: &usize| Some(new.values.iter().find(|value| value.position == position)?.value);
    let columns = positions.iter().map(column_at).collect::<Option<ColumnSet>>()?;
    let (values, confidence) = costing.prepared.estimates.grouped(costing.query, new.class, &columns);
    (confidence > Confidence::No).then_some(values)
}
