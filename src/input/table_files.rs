//! Computing the statistics of tables from files of their rows.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use rayon::prelude::*;
use spoolcast_catalog::{Catalog, Table};
use spoolcast_import::data::{self, DataFolder};
use spoolcast_import::write_values;

use super::error::Result;

/// The tables of a catalog, each matched with its file in a folder of rows.
pub struct TableFiles<'a> {
    matched: Vec<(&'a Table, &'a Path)>,
    /// The tables that have no file.
    pub tables_without_file: Vec<&'a Table>,
    /// The files that have no table.
    pub files_without_table: Vec<&'a Path>,
}

impl<'a> TableFiles<'a> {
    /// Matches tables and files by name.
    pub fn of(catalog: &'a Catalog, folder: &'a DataFolder) -> Result<Self> {
        let mut matched = Vec::new();
        let mut tables_without_file = Vec::new();
        for (_, table) in catalog.tables() {
            let table: &Table = table;
            match folder.file_of(table)? {
                Some(path) => matched.push((table, path)),
                None => tables_without_file.push(table),
            }
        }
        let used: HashSet<&Path> = matched.iter().map(|&(_, path)| path).collect();
        let files_without_table = folder.files().filter(|path| !used.contains(path)).collect();
        Ok(Self { matched, tables_without_file, files_without_table })
    }

    /// The files that have a table.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = &Path> {
        self.matched.iter().map(|&(_, path)| path)
    }

    /// Reads the files on all threads, and gives a COLLECT STATISTICS with VALUES for each table. Each file is read
    /// through what `watch` makes of it, such as a progress bar's reader.
    pub fn statistics_sql<R: Read>(&self, watch: impl Fn(File) -> R + Sync) -> Result<String> {
        let collect = |&(table, path): &(&Table, &Path)| {
            let statistics = data::collect(table, &path.display().to_string(), watch(data::open(path)?))?;
            Ok(write_values(&table.name, &statistics))
        };
        // All are awaited, so that the error is that of the first file, and not of the quickest thread.
        let results: Vec<Result<String>> = self.matched.par_iter().map(collect).collect();
        Ok(results.into_iter().collect::<Result<Vec<_>>>()?.join("\n"))
    }
}
