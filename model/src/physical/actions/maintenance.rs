//! The work of changing a table's rows, with their journal, their fallback copies and the table's secondary indexes.

use spoolcast_algebra::Assignment;
use spoolcast_catalog::{Table, TableEntry};

use crate::cost::{Amount, Meter, Operation, SpawnedTask, Volume};
use crate::physical::costing::Costing;
use crate::physical::enforcers::charge_sort;
use crate::prepare::{ROW_ID_BYTES, row_width, stored_row_width};

/// What happens to the rows that an action takes, each as a share of them.
#[derive(Clone, Copy)]
pub(super) struct RowChange<'a> {
    pub inserted: f64,
    pub updated: f64,
    pub deleted: f64,
    /// What the updated rows are given.
    pub assignments: &'a [Assignment],
}

impl<'a> RowChange<'a> {
    pub const NOTHING: Self = Self { inserted: 0.0, updated: 0.0, deleted: 0.0, assignments: &[] };
    pub const INSERT: Self = Self { inserted: 1.0, ..Self::NOTHING };
    pub const DELETE: Self = Self { deleted: 1.0, ..Self::NOTHING };

    pub fn update(assignments: &'a [Assignment]) -> Self {
        Self { updated: 1.0, assignments, ..Self::NOTHING }
    }

    pub fn assigns(self, positions: &[usize]) -> bool {
        self.assignments.iter().any(|assigned| positions.contains(&assigned.position))
    }

    /// The same change where an updated row is deleted and inserted again.
    fn replacing(self) -> Self {
        Self { inserted: self.inserted + self.updated, deleted: self.deleted + self.updated, updated: 0.0, ..self }
    }

    fn share(self) -> f64 {
        self.inserted + self.updated + self.deleted
    }
}

/// The table's own rows or those of one of its indexes, or the fallback copy of either.
#[derive(Clone, Copy)]
struct Subtable<'a> {
    /// The positions of an index's columns; `None` for the table's own rows.
    indexed: Option<&'a [usize]>,
    width: f64,
    /// Whether a row's entry is on another AMP than the row.
    is_remote: bool,
}

/// Prices changes to one table.
#[derive(Clone, Copy)]
pub(super) struct Maintenance<'a> {
    costing: &'a Costing<'a>,
    entry: &'a TableEntry,
    /// The rows on one AMP that the step has in memory, since it reads or joins the table too.
    rows_read: Option<f64>,
    /// The share of the partitions that the changed rows lie in, if that is not all.
    reach: Option<f64>,
    /// The rows with which each new one is compared.
    duplicate_checks: f64,
}

impl<'a> Maintenance<'a> {
    pub fn of(costing: &'a Costing<'a>, entry: &'a TableEntry) -> Self {
        Self { costing, entry, rows_read: None, reach: None, duplicate_checks: 0.0 }
    }

    /// For a step that finds the rows to change among these.
    pub fn as_it_reads(self, rows: &Volume) -> Self {
        Self { rows_read: Some(rows.mean), ..self }
    }

    /// For a change that is confined to this share of the partitions.
    pub fn reaching(self, reach: Option<f64>) -> Self {
        Self { reach, ..self }
    }

    /// For a statement that keeps duplicates out, by so many comparisons for each row that it writes.
    pub fn checking(self, duplicate_checks: f64) -> Self {
        Self { duplicate_checks, ..self }
    }

    /// The bytes of one of the table's rows.
    pub fn width(&self) -> f64 {
        stored_row_width(self.table(), &self.entry.statistics)
    }

    /// Changes rows one by one, and journals each (manual, p. 462).
    pub fn change(&self, meter: &mut Meter, change: RowChange, rows: &Volume) {
        // A row whose primary index or partition changes gets another ROWID, which every index holds.
        let moves_rows = change.assigns(&self.table().placing_columns());
        let changes = self.subtables().map(|subtable| match subtable.indexed {
            None if moves_rows => (Subtable { is_remote: true, ..subtable }, change.replacing()),
            None => (subtable, change),
            Some(positions) if moves_rows || change.assigns(positions) => (subtable, change.replacing()),
            Some(_) => (subtable, RowChange { updated: 0.0, ..change }),
        });
        self.change_subtables(meter, changes, rows);
    }

    /// Fills an empty table, which needs no journal. The entries of each index are sorted first.
    pub fn load(&self, meter: &mut Meter, rows: &Volume) {
        let rows = &self.on_own_amps(rows);
        for subtable in self.subtables() {
            let entries = Volume { width: subtable.width, ..*rows };
            if subtable.is_remote {
                charge_moving(meter, &entries);
            }
            if subtable.indexed.is_some() {
                charge_sort(meter, &entries, &entries);
            }
            let ratio = self.compression_ratio(&subtable);
            let on_disk = Volume { width: entries.width / ratio.unwrap_or(1.0), ..entries };
            meter.charge(rows.amps, |amp| Operation::Load { rows: on_disk.on(amp), checks: self.checks(&subtable) });
            if ratio.is_some() {
                meter.charge(rows.amps, |amp| Operation::Compress { bytes: entries.on(amp).bytes });
            }
        }
        if self.subtables().any(|subtable| subtable.is_remote) {
            meter.hold(SpawnedTask::WorkOne);
        }
    }

    /// Drops all rows of the table and of its indexes.
    pub fn empty(&self, meter: &mut Meter) {
        let rows = Volume::even(self.stored_rows(), 0.0, self.amps());
        for subtable in self.subtables() {
            self.release(meter, &subtable, &rows);
        }
    }

    /// Drops the partitions that hold these rows.
    pub fn drop_partitions(&self, meter: &mut Meter, rows: &Volume) {
        for subtable in self.subtables().filter(|subtable| subtable.indexed.is_none()) {
            self.release(meter, &subtable, rows);
        }
        let indexes = self.subtables().filter(|subtable| subtable.indexed.is_some());
        self.change_subtables(meter, indexes.map(|index| (index, RowChange::DELETE)), rows);
    }

    fn table(&self) -> &'a Table {
        &self.entry.table
    }

    fn amps(&self) -> f64 {
        self.costing.amps_of_other_map(self.table()).unwrap_or(self.costing.amps)
    }

    /// The table's rows on one AMP.
    fn stored_rows(&self) -> f64 {
        self.entry.statistics.row_count().unwrap_or(0.0) / self.amps()
    }

    /// Rows as the AMPs of a table in a narrower map share them.
    fn on_own_amps(&self, rows: &Volume) -> Volume {
        let amps = rows.amps.min(self.amps());
        let mean = rows.mean * (rows.amps / amps);
        Volume { mean, fullest: rows.fullest.max(mean), amps, ..*rows }
    }

    fn subtables(&self) -> impl Iterator<Item = Subtable<'a>> {
        let table = self.table();
        let own = Subtable { indexed: None, width: self.width(), is_remote: false };
        // A unique index is hashed on its own columns.
        let indexes = table.secondary_indexes.iter().map(|index| Subtable {
            indexed: Some(&index.columns),
            width: row_width(table, index.columns.iter().copied()),
            is_remote: index.unique,
        });
        let with_fallback =
            |primary| std::iter::once(primary).chain(table.fallback.then_some(Subtable { is_remote: true, ..primary }));
        std::iter::once(own).chain(indexes).flat_map(with_fallback)
    }

    /// Secondary indexes are not compressed (assumed).
    fn compression_ratio(&self, subtable: &Subtable) -> Option<f64> {
        self.costing.compression_ratio(self.table()).filter(|_| subtable.indexed.is_none())
    }

    fn checks(&self, subtable: &Subtable) -> f64 {
        if subtable.indexed.is_none() { self.duplicate_checks } else { 0.0 }
    }

    fn release(&self, meter: &mut Meter, subtable: &Subtable, rows: &Volume) {
        let width = subtable.width / self.compression_ratio(subtable).unwrap_or(1.0);
        meter.charge(rows.amps, |amp| Operation::Release { bytes: rows.rows(amp) * width });
    }

    fn change_subtables<'c>(
        &self,
        meter: &mut Meter,
        changes: impl Iterator<Item = (Subtable<'a>, RowChange<'c>)>,
        rows: &Volume,
    ) {
        let rows = &self.on_own_amps(rows);
        let mut journal = Amount::default();
        let mut is_remote = false;
        for (subtable, change) in changes.filter(|(_, change)| change.share() > 0.0) {
            self.change_subtable(meter, &subtable, change, rows);
            is_remote |= subtable.is_remote;
            // Undoing an insert takes only the row's address; undoing anything else takes the row as it was.
            journal.rows += change.share();
            journal.bytes += change.inserted * ROW_ID_BYTES + (change.updated + change.deleted) * subtable.width;
        }
        if journal.rows > 0.0 {
            meter.charge(rows.amps, |amp| Operation::Journal(journal.times(rows.rows(amp))));
        }
        if is_remote {
            meter.hold(SpawnedTask::WorkOne);
        }
    }

    fn change_subtable(&self, meter: &mut Meter, subtable: &Subtable, change: RowChange, rows: &Volume) {
        let changed = Volume { width: subtable.width, ..rows.times(change.share()) };
        if subtable.is_remote {
            charge_moving(meter, &changed);
        }
        let rows_read = self.rows_read.filter(|_| subtable.indexed.is_none());
        let mut stored = rows_read.unwrap_or(self.stored_rows());
        // A secondary index is not partitioned.
        if let Some(reach) = self.reach.filter(|_| subtable.indexed.is_none() && self.stored_rows() > 0.0) {
            stored = stored.min((reach * self.stored_rows()).max(rows.mean * (change.updated + change.deleted)));
        }
        // An insert rewrites the blocks that it lands in, and fills new ones.
        let growth = (change.inserted - change.deleted).max(0.0);
        let bytes = |amp| (stored + growth * rows.rows(amp)) * subtable.width;
        let is_read = rows_read.is_some() && !subtable.is_remote;
        let ratio = self.compression_ratio(subtable);
        meter.charge(rows.amps, |amp| Operation::Change {
            rows: changed.rows(amp),
            stored_bytes: bytes(amp) / ratio.unwrap_or(1.0),
            checks: self.checks(subtable) * (1.0 - change.deleted / change.share()),
            is_read,
        });
        if ratio.is_some() {
            let touched = |amp| bytes(amp).min(changed.rows(amp) * self.costing.system.memory.block_bytes);
            meter.charge(rows.amps, |amp| Operation::Decompress { bytes: if is_read { 0.0 } else { touched(amp) } });
            meter.charge(rows.amps, |amp| Operation::Compress { bytes: touched(amp) });
        }
    }
}

fn charge_moving(meter: &mut Meter, rows: &Volume) {
    meter.charge(rows.amps, |amp| Operation::Send(rows.on(amp)));
    meter.charge(rows.amps, |amp| Operation::Receive(rows.on(amp)));
}
