//! The work that begins every step: starting it, and reading its spools and tables.

use spoolcast_algebra::{Id, SourceId};

use super::costing::Costing;
use super::row_set::{RowSet, Storage};
use crate::cost::{Amount, Meter, Operation, Volume};
use crate::prepare::{AccessPath, PathId};
use crate::steps::{Access, Amps};

/// A unique secondary index is probed for the ROWID, and then the table for the row.
pub(super) const PROBES_BY_UNIQUE_INDEX: f64 = 2.0;
/// The places that a scan reads.
const EVERYWHERE: f64 = f64::MAX;

impl Costing<'_> {
    /// Starts a step on the AMPs that hold the rows of a class. What is charged next belongs to it.
    #[inline(always)]
    pub fn start_step(&self, meter: &mut Meter, amps: Amps, class: Id) {
        let count = match amps {
            Amps::One => 1.0,
            Amps::Two => 2.0,
            Amps::Group => self.group_size(class),
            Amps::All => self.amps,
        };
        self.start_step_on(meter, amps, count);
    }

    /// The same where the number of AMPs is known.
    #[inline(always)]
    pub fn start_step_on(&self, meter: &mut Meter, amps: Amps, count: f64) {
        meter.next_step(amps);
        meter.charge(count, |_| Operation::Dispatch { alone: amps == Amps::One });
        meter.hold_new_task();
    }

    pub fn start_step_on_all_amps(&self, meter: &mut Meter) {
        self.start_step(meter, Amps::All, self.prepared.space().root);
    }

    /// Starts a step on the AMPs of its one input, and reads that.
    pub fn start_step_reading(&self, meter: &mut Meter, input: &RowSet) {
        self.start_step(meter, input.placement.amps(), input.class);
        self.read(meter, input);
    }

    /// Reads all of some stored rows.
    #[inline(always)]
    pub fn read(&self, meter: &mut Meter, rows: &RowSet) {
        match rows.storage {
            Storage::NewSpool(_) => read_spool(meter, &rows.volume),
            Storage::Spool(held) | Storage::DistinctSpool(held) => {
                read_spool(meter, &self.volume(held, &rows.placement))
            }
            Storage::Table(path) => self.read_table(meter, path),
            Storage::Constants => {}
            Storage::Piped | Storage::Probing(_) => unreachable!("piped rows are not read"),
        }
    }

    fn read_table(&self, meter: &mut Meter, path: PathId) {
        let stored = self.stored(path);
        let path = self.prepared.path(path);
        if path.is_scan() {
            self.scan(meter, path.read.source, stored);
        } else {
            self.read_by_index(meter, path, stored);
        }
    }

    /// Reads so many rows of a table that lie next to each other.
    #[inline]
    pub fn scan(&self, meter: &mut Meter, source: SourceId, rows: &Volume) {
        let compressed = self.compressed(source, rows);
        meter.charge(rows.amps, |amp| {
            let found = compressed.as_ref().unwrap_or(rows).on(amp);
            Operation::ReadTable { found, places: EVERYWHERE, stored_bytes: found.bytes }
        });
        if compressed.is_some() {
            meter.charge(rows.amps, |amp| Operation::Decompress { bytes: rows.on(amp).bytes });
        }
    }

    /// Some rows of a table as they lie on disk, if its blocks are compressed.
    #[inline]
    pub(super) fn compressed(&self, source: SourceId, rows: &Volume) -> Option<Volume> {
        let ratio = self.compression_ratio(self.query.table(source))?;
        Some(Volume { width: rows.width / ratio, ..*rows })
    }

    fn read_by_index(&self, meter: &mut Meter, path: &AccessPath, stored: &Volume) {
        // Either every AMP looks for every value, or each value is looked for on the AMP that it hashes to.
        let (found, values) = if path.amps == Amps::All {
            (self.spread(path.rows, path.width, 0.0), path.values)
        } else {
            let amps = path.values.min(self.amps);
            (Volume::even(path.rows / amps, path.width, amps), path.values / amps)
        };
        if !path.read.covering && self.compression_ratio(self.query.table(path.read.source)).is_some() {
            // A whole block is decompressed for each place at which rows lie.
            meter.charge(found.amps, |amp| {
                let places = if path.read.index.is_some() { found.rows(amp) } else { values * path.partitions };
                let bytes = (places * self.system.memory.block_bytes).max(found.on(amp).bytes);
                Operation::Decompress { bytes: bytes.min(stored.on(amp).bytes) }
            });
        }
        match path.read.access {
            Access::PrimaryIndex => meter.charge(found.amps, |amp| {
                let partitions = path.partitions.min(stored.rows(amp).max(1.0));
                Operation::Probe { probes: values * partitions, found: found.on(amp) }
            }),
            Access::UniqueIndex => meter.charge(found.amps, |amp| Operation::Probe {
                probes: PROBES_BY_UNIQUE_INDEX * values,
                found: found.on(amp),
            }),
            Access::SecondaryIndex => {
                let index_rows = self.query.table_rows(path.read.source) * self.even_share;
                meter.charge(found.amps, |amp| Operation::ReadTable {
                    found: Amount::new(found.rows(amp), path.index_width),
                    places: if values > 0.0 { values } else { EVERYWHERE },
                    stored_bytes: index_rows * path.index_width,
                });
                if !path.read.covering {
                    fetch_rows(meter, &found, stored);
                }
            }
            Access::AllRows | Access::Partitions | Access::RowId => unreachable!("the path uses an index"),
        }
    }
}

#[inline]
pub(super) fn read_spool(meter: &mut Meter, spool: &Volume) {
    meter.charge(spool.amps, |amp| Operation::ReadSpool(spool.on(amp)));
}

/// Fetches so many rows of a table by their ROWIDs, in the order of those.
pub(super) fn fetch_rows(meter: &mut Meter, rows: &Volume, table: &Volume) {
    meter.charge(rows.amps, |amp| Operation::Fetch { rows: rows.rows(amp) });
    meter.charge(rows.amps, |amp| Operation::ReadTable {
        found: Amount::new(rows.rows(amp), table.width),
        places: rows.rows(amp),
        stored_bytes: table.on(amp).bytes,
    });
}

/// Converts so many values of each row to another character set.
#[inline]
pub(super) fn translate(meter: &mut Meter, rows: &Volume, values_per_row: u8) {
    if values_per_row > 0 {
        meter.charge(rows.amps, |amp| Operation::Translate { values: rows.rows(amp) * f64::from(values_per_row) });
    }
}
