//! The rows of tables, and the constraints that they obey.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use spoolcast_algebra::{Collation, ColumnId, Origin, SourceId, Symbols, TableId, Value};
use spoolcast_catalog::{Catalog, Table};
use spoolcast_sql::ColumnTraits;

use crate::oracle::allowance::Allowance;
use crate::oracle::answer::{Answer, Row, canonical};
use crate::oracle::error::Error;
use crate::oracle::partition::partition;

/// The rows of a catalog's tables, in memory. A clone shares them until it changes one.
#[derive(Clone, Debug, Default)]
pub struct Database {
    tables: FxHashMap<TableId, Arc<Vec<Row>>>,
    pub(crate) allowance: Allowance,
}

impl Database {
    /// A table's rows, with values in the order of its columns. A row's place is its ROWID.
    pub fn rows(&self, table: TableId) -> &[Row] {
        self.tables.get(&table).map_or(&[], |rows| rows)
    }

    /// A table's rows with the names and types of its columns.
    pub fn contents(&self, catalog: &Catalog, table: TableId) -> Answer {
        let columns = catalog.table(table).columns.iter().map(|column| (column.name.clone(), column.ty)).collect();
        Answer { columns, rows: self.rows(table).to_vec(), changed: 0 }
    }

    /// Replaces a table's rows, unless Teradata would refuse them. Foreign keys and CHECK constraints are not tested.
    pub fn put(&mut self, catalog: &Catalog, id: TableId, mut rows: Vec<Row>) -> Result<(), Error> {
        let table = catalog.table(id);
        capitalize(table, &mut rows);
        check_not_null(table, &rows)?;
        check_uniqueness(table, &rows)?;
        check_partitioning(table, &rows)?;
        self.tables.insert(id, Arc::new(rows));
        Ok(())
    }

    /// Some of a source's columns in the row at `place`.
    pub(crate) fn read(&self, symbols: &Symbols, source: SourceId, place: usize, columns: &[ColumnId]) -> Row {
        let row = &self.rows(symbols[source].table)[place];
        let value = |&column: &ColumnId| match symbols[column].origin {
            Origin::Table { position, .. } => row[position].clone(),
            _ => Value::Integer(place as i64),
        };
        columns.iter().map(value).collect()
    }
}

/// An UPPERCASE column stores its texts in capitals.
fn capitalize(table: &Table, rows: &mut [Row]) {
    for at in
        table.columns.iter().positions(|column| !column.attributes.is_empty() && ColumnTraits::of(column).is_uppercase)
    {
        for row in &mut *rows {
            if let Value::Text(text) = &mut row[at] {
                *text = text.chars().map(|letter| Collation::CaseBlind.fold(letter)).collect();
            }
        }
    }
}

fn check_not_null(table: &Table, rows: &[Row]) -> Result<(), Error> {
    for (at, column) in table.columns.iter().enumerate() {
        if !column.nullable && rows.iter().any(|row| row[at].is_null()) {
            return Err(Error::NullValue { table: table.name.clone(), column: column.name.clone() });
        }
    }
    Ok(())
}

fn check_uniqueness(table: &Table, rows: &[Row]) -> Result<(), Error> {
    let first_repeated = |positions: &[usize]| {
        let mut seen = FxHashSet::default();
        let row = rows.iter().find(|row| !seen.insert(key(table, positions, row)))?;
        Some(positions.iter().map(|&at| &row[at]).join(", "))
    };
    for positions in table.keys() {
        if let Some(values) = first_repeated(positions) {
            let columns = positions.iter().map(|&at| &table.columns[at].name).join(", ");
            return Err(Error::DuplicateKey { table: table.name.clone(), columns, values });
        }
    }
    // Rows that differ in a key are no duplicates.
    if !table.multiset
        && table.keys().next().is_none()
        && let Some(values) = first_repeated(&all_positions(table))
    {
        return Err(Error::DuplicateRow { table: table.name.clone(), values });
    }
    Ok(())
}

fn check_partitioning(table: &Table, rows: &[Row]) -> Result<(), Error> {
    let Some(partitioning) = &table.partitioning else { return Ok(()) };
    for level in &partitioning.levels {
        for row in rows {
            if partition(partitioning, level, row)?.is_none() {
                return Err(Error::NoPartition { table: table.name.clone(), values: row.iter().join(", ") });
            }
        }
    }
    Ok(())
}

/// The positions that a SET table compares.
pub(crate) fn all_positions(table: &Table) -> Vec<usize> {
    (0..table.columns.len()).collect()
}

/// What a unique index or a SET table compares of a row.
pub(crate) fn key(table: &Table, positions: &[usize], row: &Row) -> Row {
    positions.iter().map(|&at| canonical(&row[at], table.columns[at].ty)).collect()
}

/// The sets of columns on which no two rows agree.
pub(crate) fn keys(table: &Table) -> Vec<Vec<usize>> {
    let keys = table.keys().map(Vec::from).collect_vec();
    if keys.is_empty() && !table.multiset { vec![all_positions(table)] } else { keys }
}

/// Those of `rows` that the table's keys allow, and its being a SET table.
pub(crate) fn without_duplicates(table: &Table, mut rows: Vec<Row>) -> Vec<Row> {
    for positions in keys(table) {
        rows = rows.into_iter().unique_by(|row| key(table, &positions, row)).collect();
    }
    rows
}
