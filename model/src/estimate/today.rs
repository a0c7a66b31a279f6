//! Which plans depend on the date.

use spoolcast_algebra::{Source, SourceId, Symbols, TableId};
use spoolcast_catalog::{Catalog, Statistic};

use super::context::rows_or_default;
use super::extrapolation::Extrapolation;
use super::join_indexes::entry_with_inherited;

/// Whether a statement with these symbols may get another plan or other estimates on another day. It may if it reads
/// CURRENT_DATE, or if one of its tables or their join indexes is partitioned by that or has a stale statistic on dates.
pub fn depends_on_today(catalog: &Catalog, symbols: &Symbols) -> bool {
    let source_changes = |(source, id): (&Source, SourceId)| {
        let is_named = |position| symbols.table_column(id, position).is_some();
        let mut join_indexes = catalog.table(source.table).join_indexes.iter();
        changes_by_the_day(catalog, source.table, is_named)
            || join_indexes.any(|index| changes_by_the_day(catalog, index.table, |_| true))
    };
    symbols.has_current_date() || symbols.sources().iter().zip((0..).map(SourceId)).any(source_changes)
}

/// Only the statistics count whose columns are used, by their positions.
fn changes_by_the_day(catalog: &Catalog, table: TableId, is_used: impl Fn(usize) -> bool) -> bool {
    let entry = entry_with_inherited(catalog, table);
    let has_new_dates = |statistic: &Statistic| {
        Extrapolation::has_new_dates(statistic, || rows_or_default(catalog, &entry.statistics))
            && statistic.positions.iter().all(|&position| is_used(position))
    };
    entry.table.is_partitioned_by_current_date() || entry.statistics.collected.iter().any(has_new_dates)
}
