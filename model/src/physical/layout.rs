//! How a statement's tables are stored on a system: in which maps, and whether in compressed blocks.
//!
//! A statement works in one map, the widest that any of its tables is in (assumed), and all its spools lie there. The
//! rows of a table in another map lie by nothing that a step can rely on, so they are never joined in place on a key.

use spoolcast_catalog::{BlockCompression, Lifetime, System, Table, TableMap};

use super::costing::Costing;
use crate::prepare::Prepared;

/// The map that a statement works in; `None` if none of its tables names one. Of two that are as wide, that of the
/// larger table wins.
pub(crate) fn working_map(prepared: &Prepared, system: &System) -> Option<TableMap> {
    let query = prepared.query();
    let target = prepared.space().target().map(|table| query.catalog.entry(table));
    let entries = query.sources.iter().chain(target);
    if entries.clone().all(|entry| entry.table.map.is_none()) {
        return None;
    }
    let maps = entries
        .map(|entry| (query.catalog.map_of(&entry.table, system), entry.statistics.row_count().unwrap_or(0.0) as u64));
    maps.max_by_key(|(map, rows)| (map.amps, map.colocation.is_none(), map.name.is_some(), *rows)).map(|(map, _)| map)
}

impl Costing<'_> {
    /// The AMPs of a table that is not in the map which the statement works in.
    #[inline]
    pub fn amps_of_other_map(&self, table: &Table) -> Option<f64> {
        let working = self.map.as_ref()?;
        let own = self.query.catalog.map_of(table, self.system);
        (!own.is_colocated_with(working)).then(|| f64::from(own.amps))
    }

    /// A table's size over the size of its blocks on disk, if those are compressed.
    #[inline]
    pub fn compression_ratio(&self, table: &Table) -> Option<f64> {
        let storage = &self.system.storage;
        let is_compressed = match table.block_compression {
            BlockCompression::Always => true,
            BlockCompression::Never => false,
            BlockCompression::Default => storage.compress_blocks && table.lifetime == Lifetime::Permanent,
        };
        is_compressed.then_some(storage.compression_ratio)
    }
}
