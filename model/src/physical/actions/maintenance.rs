//! The work of changing a table's rows, with their fallback copies, secondary indexes and join indexes.

use spoolcast_algebra::{Assignment, TableId};
use spoolcast_catalog::{Statistics, Table};

use crate::cost::{Amount, Meter, Operation, SpawnedTask, Volume};
use crate::physical::costing::Costing;
use crate::prepare::row_width;

/// What happens to each row.
#[derive(Clone, Copy)]
pub(super) enum RowChange<'a> {
    Insert,
    Update(&'a [Assignment]),
    Delete,
}

impl RowChange<'_> {
    /// Whether it changes what is stored of any of the columns at these positions.
    fn touches(self, positions: &[usize]) -> bool {
        match self {
            RowChange::Insert | RowChange::Delete => true,
            RowChange::Update(assignments) => assignments.iter().any(|assigned| positions.contains(&assigned.position)),
        }
    }
}

/// The table's own rows, or those of one of its indexes.
struct Subtable {
    width: f64,
    /// Whether a row is deleted and inserted again, and not changed where it is.
    is_replaced: bool,
    /// Whether the change is made on another AMP than the one that has the changed row.
    is_remote: bool,
    /// The rows with which each new one is compared.
    duplicate_checks: f64,
}

pub(super) fn charge_maintenance(
    costing: &Costing,
    meter: &mut Meter,
    table: TableId,
    change: RowChange,
    rows: &Volume,
) {
    let statistics = costing.query.catalog.statistics(table);
    let table = costing.query.catalog.table(table);
    let subtables = changed_subtables(table, change, duplicate_checks(table, statistics, change, rows));
    let stored_rows = statistics.row_count().unwrap_or(0.0) / costing.amps;
    for subtable in &subtables {
        charge_subtable(meter, subtable, change, rows, stored_rows);
        if table.fallback {
            charge_subtable(meter, &Subtable { is_remote: true, ..*subtable }, change, rows, stored_rows);
        }
    }
    if table.fallback || subtables.iter().any(|subtable| subtable.is_remote) {
        meter.hold(SpawnedTask::WorkOne);
    }
}

fn changed_subtables(table: &Table, change: RowChange, duplicate_checks: f64) -> Vec<Subtable> {
    let all_positions: Vec<usize> = (0..table.columns.len()).collect();
    let is_update = matches!(change, RowChange::Update(_));
    // A row whose primary index or partition changes gets another ROWID, which every index holds.
    let moves_rows = is_update
        && (table.primary_index.iter().any(|index| change.touches(&index.columns))
            || table.partitioning.iter().any(|partitioning| change.touches(&partitioning.columns())));
    let width = |positions: &[usize]| row_width(table, positions.iter().copied());
    let mut subtables = vec![Subtable {
        width: width(&all_positions),
        is_replaced: moves_rows,
        is_remote: moves_rows,
        duplicate_checks,
    }];

    let mut add_index = |positions: &[usize], is_remote: bool| {
        if moves_rows || change.touches(positions) {
            subtables.push(Subtable {
                width: width(positions),
                is_replaced: is_update,
                is_remote,
                duplicate_checks: 0.0,
            });
        }
    };
    // A unique index and a join index are hashed on their own columns.
    let secondary = table.secondary_indexes.iter().map(|index| (&index.columns, index.unique));
    let joined =
        table.join_indexes.iter().map(|index| (index.copy.as_ref().map_or(&all_positions, |copy| &copy.columns), true));
    for (positions, is_hashed_on_its_own) in secondary.chain(joined) {
        add_index(positions, is_hashed_on_its_own);
    }
    subtables
}

/// A SET table without a unique index compares each new row with the others of its row hash. Half of the statement's
/// own rows are there by then, on average.
fn duplicate_checks(table: &Table, statistics: &Statistics, change: RowChange, rows: &Volume) -> f64 {
    let Some(primary_index) = &table.primary_index else { return 0.0 };
    if matches!(change, RowChange::Delete) || table.multiset || table.keys().next().is_some() {
        return 0.0;
    }
    let mut positions = primary_index.columns.clone();
    positions.sort_unstable();
    let Some(values) = statistics.on(&positions).and_then(|statistic| statistic.distinct) else { return 1.0 };
    (statistics.row_count().unwrap_or(0.0) + rows.total() / 2.0) / values.max(1.0)
}

/// `stored_rows` are those of the table on one AMP.
fn charge_subtable(meter: &mut Meter, subtable: &Subtable, change: RowChange, rows: &Volume, stored_rows: f64) {
    if subtable.is_remote {
        meter.charge(rows.amps, |amp| Operation::Send(Amount::new(rows.rows(amp), subtable.width)));
        meter.charge(rows.amps, |amp| Operation::Receive(Amount::new(rows.rows(amp), subtable.width)));
    }
    let changes_per_row = if subtable.is_replaced { 2.0 } else { 1.0 };
    meter.charge(rows.amps, |amp| {
        // An insert rewrites the blocks that it lands in, and fills new ones.
        let added_rows = if matches!(change, RowChange::Insert) { rows.rows(amp) } else { 0.0 };
        Operation::Change {
            rows: rows.rows(amp) * changes_per_row,
            stored_bytes: (stored_rows + added_rows) * subtable.width,
            checks: subtable.duplicate_checks,
            is_read: false,
        }
    });
}
