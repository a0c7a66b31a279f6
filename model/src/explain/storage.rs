//! The tables and spools that a step reads and writes.

use itertools::Itertools;
use spoolcast_algebra::{ColumnId, Name, SourceId};

use super::describer::{Describer, index_name};
use crate::physical::{self, Route, Rows, Spool, SpoolId, Stage, TableRead};
use crate::prepare::row_width;
use crate::steps::{Access, Input, Output, SkewRange, Sort};

/// A range of skew is shown if its top is more than this many times its bottom.
const NOTABLE_DOUBT: f64 = 2.0;
/// Secondary indexes are numbered 4, 8, 12 and so on; here in the order of their definitions (assumed).
const INDEX_NUMBER_STEP: u32 = 4;
/// A table or spool with more bytes on each AMP is not cached: a tenth of a cache of 1 GB (assumed).
const MOST_CACHED_BYTES: f64 = 1e8;

impl Describer<'_> {
    /// `None` for constants, which EXPLAIN does not show as an input.
    pub(super) fn input(&self, step: usize, input: &physical::Input) -> Option<Input> {
        match &input.rows {
            Rows::Spool(spool) => Some(Input {
                spool: Some(self.physical.spool_number(*spool)),
                last_use: self.last_uses[spool.0 as usize] == Some(step),
                condition: self.condition(&input.stages),
                ..Input::default()
            }),
            Rows::Table(read) => Some(self.table(read, &input.stages)),
            Rows::Unit | Rows::Empty(_) => None,
        }
    }

    fn table(&self, read: &TableRead, stages: &[Stage]) -> Input {
        let table = self.query.table(read.source);
        let index = match read.access {
            Access::PrimaryIndex => table.primary_index.as_ref(),
            _ => read.index.map(|number| &table.secondary_indexes[number]),
        };
        let (answered, residual): (Vec<_>, Vec<_>) = self
            .terms(stages)
            .into_iter()
            .partition(|&term| index.is_some_and(|index| self.is_answered_by(index, read, term)));
        let bytes = self.query.table_rows(read.source) * row_width(table, 0..table.columns.len());
        Input {
            table: Some(table.name.to_string()),
            is_join_index: table.defined_as.is_some(),
            alias: Some(self.query.symbols[read.source].label().to_string()),
            view: self.views[read.source.0 as usize].map(|view| view.name.to_string()),
            access: Some(read.access),
            index: index.map(|index| index_name(table, index)),
            index_number: read.index.map(|place| INDEX_NUMBER_STEP * (place as u32 + 1)),
            index_condition: self.all_of(&answered),
            condition: self.all_of(&residual),
            uncached: read.access == Access::AllRows && self.is_too_large_to_cache(bytes),
            unique: index.is_some_and(|index| index.unique),
            covering: read.covering,
            partitions: read.partitions,
            partitions_after_feedback: read.partitions_after_feedback,
            defined_partitions: read
                .partitions
                .and(table.partitioning.as_ref())
                .map(|partitioning| partitioning.count()),
            column_partitions: table.column_partitioned.then(|| self.columns_read(read.source)),
            ..Input::default()
        }
    }

    fn is_too_large_to_cache(&self, bytes: f64) -> bool {
        bytes > MOST_CACHED_BYTES * f64::from(self.system.amps)
    }

    fn is_compressed(&self, column: ColumnId) -> bool {
        let stored = self.query.symbols.position(column);
        stored.is_some_and(|(source, position)| !self.query.table(source).columns[position].compressed.is_empty())
    }

    /// With the partition that marks deleted rows (manual, p. 411).
    fn columns_read(&self, source: SourceId) -> u64 {
        let table =
            self.prepared.tables().iter().find(|table| table.source == source).expect("the plan reads the table");
        self.query.classes[table.scan_class].needed.len() as u64 + 1
    }

    pub(super) fn output(&self, id: SpoolId) -> Output {
        let spool = &self.physical[id];
        Output {
            spool: self.physical.spool_number(id),
            geography: Some(spool.route.geography()),
            hash_by: match &spool.route {
                Route::Hashed(keys) => self.key_names(keys),
                Route::Listed { key, lists } => {
                    self.key_names(key).into_iter().chain(lists.iter().map(|&list| self.text(list))).collect()
                }
                Route::Owner { source, .. } => vec![format!("{}.ROWID", self.query.symbols[*source].label())],
                Route::Local | Route::Duplicated | Route::Scattered => Vec::new(),
            },
            to_few_amps: spool.is_on_few_amps,
            rows: Some(spool.rows.round()),
            bytes: Some(spool.bytes.round()),
            compressible: spool.columns.iter().any(|column| self.is_compressed(column)),
            uncached: self.is_too_large_to_cache(spool.bytes),
            hash_partitions: spool.hash_partitions,
            skew: Some(spool.skew),
            skew_cause: spool.skew_cause,
            skew_range: self.skew_range(spool),
            confidence: Some(spool.confidence),
            sort: spool.sort.as_ref().map(|(order, keys)| Sort {
                order: *order,
                keys: self.key_names(keys),
                distinct: spool.distinct.is_some(),
                groups: false,
            }),
            aliases: self.aliases[usize::from(spool.class)].iter().map(ToString::to_string).collect(),
            ..Output::default()
        }
    }

    /// Where a spool's skew hangs on a frequent value that the statistics do not name: how far, and how to find out.
    fn skew_range(&self, spool: &Spool) -> Option<SkewRange> {
        let (Route::Hashed(keys), None) = (&spool.route, &spool.split) else { return None };
        let &[key] = &keys[..] else { return None };
        let doubt = self.prepared.estimates.skew_doubt(self.query, spool.class, key)?;
        let amps = f64::from(self.system.amps);
        let skew = |hottest_share: f64| (hottest_share * amps + 1.0 - hottest_share).min(spool.rows);
        let low = skew(doubt.least_hot).min(spool.skew);
        let high = skew(doubt.most_hot).max(spool.skew);
        if high <= NOTABLE_DOUBT * low {
            return None;
        }
        let table = &self.query.table(self.query.source_of(doubt.column)?).name;
        let table = table.database.iter().chain([&table.name]).map(quoted).join(".");
        let column = quoted(&self.query.symbols[self.query.symbols.column(doubt.column)?].name);
        let query = format!("SELECT TOP 5 {column}, COUNT(*) FROM {table} GROUP BY 1 ORDER BY 2 DESC;");
        Some(SkewRange { low, high, query })
    }
}

fn quoted(name: &Name) -> String {
    format!("\"{}\"", name.as_str().replace('"', "\"\""))
}
