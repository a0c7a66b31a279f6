//! Running the plans of a script over the rows in a folder. The rows are changed in memory only.

use std::sync::Arc;
use std::time::UNIX_EPOCH;

use itertools::Itertools;
use jiff::civil::{Date, date};
use rustc_hash::FxHashMap;
use spoolcast_algebra::{Action, ColumnId, TableId, Value};
use spoolcast_catalog::{Catalog, Lifetime, Table, calendar};
use spoolcast_import::data::{self, DataFolder, DataReader};
use spoolcast_replay::{Database, Replayed, Row};

use super::planning::Planned;
use crate::input::{Error, ErrorKind, Result};

/// The tables of one run. Each is read from its file when a statement first needs it.
pub struct Replayer {
    folder: DataFolder,
    database: Database,
    /// The definition that each table's rows were last held under.
    loaded: FxHashMap<TableId, Arc<Table>>,
}

impl Replayer {
    pub fn new(folder: DataFolder) -> Self {
        Self { folder, database: Database::default(), loaded: FxHashMap::default() }
    }

    /// The tables as the statements so far have left them.
    pub fn database(&self) -> &Database {
        &self.database
    }

    /// Runs a plan's steps. A table without a file starts empty if it is temporary or the statement changes it.
    pub fn run(&mut self, planned: &Planned) -> Result<Replayed> {
        if let Some(construct) = planned.space.symbols.approximated {
            let message = format!("{construct} is only approximated, so its rows cannot be replayed");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let is_text = |column: ColumnId| planned.space.symbols[column].ty.text().is_some();
        if let Some(collation) = &planned.catalog.collation
            && (0..planned.space.symbols.column_count() as u32).map(ColumnId).any(is_text)
        {
            let message = format!("the collation {collation} is not modelled, so texts cannot be replayed under it");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let (mut catalog, target) = (planned.catalog.clone(), planned.space.target());
        catalog.system_mut().today.get_or_insert_with(today);
        if let Action::Insert { table, creates: true, .. } = planned.space.action {
            self.database.put(&catalog, table, Vec::new())?;
            self.loaded.insert(table, catalog.table(table).clone());
        }
        for id in planned.space.symbols.sources().iter().map(|source| source.table).chain(target) {
            self.load(&catalog, id, target == Some(id))?;
        }
        Ok(self.database.replay(&catalog, &planned.space, &planned.physical)?)
    }

    fn load(&mut self, catalog: &Catalog, id: TableId, is_target: bool) -> Result<()> {
        let table = catalog.table(id);
        match (self.loaded.get(&id), self.folder.file_of(table)?) {
            (Some(before), _) if Arc::ptr_eq(before, table) => return Ok(()),
            (Some(before), _) => self.database.put(catalog, id, altered(before, table, self.database.rows(id))?)?,
            (None, Some(path)) => {
                let fault = |fault| Error::of_fault(path.display(), fault);
                let mut reader = DataReader::new(data::decoded(data::open(path)?), table).map_err(fault)?;
                let mut rows = Vec::new();
                while let Some(row) = reader.next_row().map_err(fault)? {
                    rows.push(row.to_vec());
                }
                self.database.put(catalog, id, rows).map_err(|error| Error::in_file(path.display(), error))?;
            }
            (None, None) if id == calendar::DATES => {
                self.database.put(catalog, id, calendar::dates().map(|day| vec![Value::Date(day)]).collect())?;
            }
            (None, None) if is_target || table.lifetime != Lifetime::Permanent => {}
            (None, None) => {
                let message =
                    format!("`{}` has no rows to read: the data folder has no {}.csv", table.name, table.name.name);
                return Err(Error::new(ErrorKind::Input, message));
            }
        }
        self.loaded.insert(id, table.clone());
        Ok(())
    }
}

/// The date now, in UTC.
fn today() -> Date {
    date(1970, 1, 1).saturating_add(UNIX_EPOCH.elapsed().unwrap_or_default())
}

/// A table's rows after ALTER TABLE. Columns go by name or, if none was added or dropped, by position.
fn altered(before: &Table, after: &Table, rows: &[Row]) -> Result<Vec<Row>> {
    let same_width = before.columns.len() == after.columns.len();
    let value = |row: &Row, at: usize| {
        let column = &after.columns[at];
        match before.position(column.name.as_str()).or(same_width.then_some(at)) {
            Some(old) => row[old].cast(column.ty).map_err(|error| Error::new(ErrorKind::Input, error)),
            None if column.default.is_none() => Ok(Value::Null),
            None => Err(Error::new(
                ErrorKind::Unsupported,
                format!("replay cannot add `{}` with a default to rows", column.name),
            )),
        }
    };
    rows.iter().map(|row| (0..after.columns.len()).map(|at| value(row, at)).try_collect()).collect()
}

impl From<spoolcast_replay::Error> for Error {
    fn from(error: spoolcast_replay::Error) -> Self {
        Self::new(ErrorKind::Input, error)
    }
}
