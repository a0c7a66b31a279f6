//! Running the plans of a script over the rows in a folder. The rows are changed in memory only.

mod outcome;
mod text;

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{Action, ColumnId, TableId, Value};
use spoolcast_catalog::{Catalog, Lifetime, Table, calendar};
use spoolcast_import::data::{self, DataFolder, DataReader};
use spoolcast_replay::{Database, Replayed, Row};

use super::planning::{Planned, Planner};
use super::recost::tables_of;
use super::script::{Script, ScriptQuery, is_costed};
use crate::input::{Error, ErrorKind, Result};
pub use outcome::{ActualSpool, ReplayedPlan};

/// The tables of one run. Each is read from its file when a statement first needs it.
pub struct Replayer {
    folder: DataFolder,
    database: Database,
    /// The definition that each table's rows were last held under.
    loaded: FxHashMap<TableId, Arc<Table>>,
}

impl Replayer {
    /// No file is read yet.
    pub fn new(folder: DataFolder) -> Self {
        Self { folder, database: Database::default(), loaded: FxHashMap::default() }
    }

    /// The tables as the statements so far have left them.
    pub fn database(&self) -> &Database {
        &self.database
    }

    /// Plans a query of a script, runs the plan, and sets its estimates beside what it gave.
    pub fn compare(&mut self, planner: &Planner, query: ScriptQuery) -> Result<ReplayedPlan> {
        // COLLECT STATISTICS has a plan, but no result and no effect on rows.
        if !is_costed(query.query()) {
            return Ok(ReplayedPlan::default());
        }
        let planned = planner.plan_query(query)?;
        Ok(ReplayedPlan::new(&planned, self.run(&planned)?))
    }

    /// Runs a whole script. Gives as CSV its last query's result or, if that changes a table, the table; `None` if it
    /// has no query. It stops at the first fault, since any statement may bear on the last one's result. `warn` hears
    /// of the code that is not run.
    pub fn last_result_as_csv(
        &mut self,
        planner: &Planner,
        script: &mut Script,
        mut warn: impl FnMut(String),
    ) -> Result<Option<String>> {
        let mut last = None;
        for statement in script {
            for why in statement.read()?.unplanned {
                warn(format!("{}: {why}", statement.file_and_line()));
            }
            for query in statement.queries()?.filter(|query| is_costed(query.query())) {
                let planned = planner.plan_query(query).map_err(|error| statement.locate(error))?;
                let replayed = self.run(&planned).map_err(|error| statement.locate(error))?;
                last = Some((planned, replayed));
            }
        }
        let Some((planned, replayed)) = last else { return Ok(None) };
        let rows = match planned.space.target() {
            Some(table) => self.database.contents(&planned.catalog, table),
            None => replayed.answer,
        };
        Ok(Some(text::csv(&rows)))
    }

    /// Runs a plan's steps. A table without a file starts empty if it is temporary or the statement changes it.
    pub fn run(&mut self, planned: &Planned) -> Result<Replayed> {
        check_replayable(planned)?;
        let target = planned.space.target();
        let catalog = &planned.catalog;
        if let Action::Insert { table, creates: true, .. } = planned.space.action {
            self.database.put(catalog, table, Vec::new())?;
            self.loaded.insert(table, catalog.table(table).clone());
        }
        // A join index gets its rows from its tables.
        for id in tables_behind(catalog, tables_of(&planned.space)) {
            self.load(catalog, id, target)?;
        }
        Ok(self.database.replay(catalog, &planned.space, &planned.physical)?)
    }

    /// `target` is the table that the statement changes.
    fn load(&mut self, catalog: &Catalog, id: TableId, target: Option<TableId>) -> Result<()> {
        let table = catalog.table(id);
        match (self.loaded.get(&id), self.folder.file_of(table)?) {
            (Some(before), _) if Arc::ptr_eq(before, table) => return Ok(()),
            (Some(before), _) => self.database.put(catalog, id, altered(before, table, self.database.rows(id))?)?,
            (None, Some(path)) => {
                let rows = read_rows(path, table)?;
                self.database.put(catalog, id, rows).map_err(|error| Error::in_file(path.display(), error))?;
            }
            (None, None) if id == calendar::DATES => {
                self.database.put(catalog, id, calendar::dates().map(|day| vec![Value::Date(day)]).collect())?;
            }
            (None, None) if target == Some(id) || table.lifetime != Lifetime::Permanent => {}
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

/// Refuses a plan whose rows would not be Teradata's.
fn check_replayable(planned: &Planned) -> Result<()> {
    let symbols = &planned.space.symbols;
    if let Some(construct) = symbols.approximated {
        let message = format!("{construct} is only approximated, so its rows cannot be replayed");
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let is_text = |column: ColumnId| symbols[column].ty.text().is_some();
    if let Some(collation) = &planned.catalog.collation
        && (0..symbols.column_count() as u32).map(ColumnId).any(is_text)
    {
        let message = format!("the collation {collation} is not modelled, so texts cannot be replayed under it");
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    Ok(())
}

fn read_rows(path: &Path, table: &Table) -> Result<Vec<Row>> {
    let in_file = |fault| Error::of_fault(path.display(), fault);
    let mut reader = DataReader::new(data::decoded(data::open(path)?), table).map_err(in_file)?;
    let mut rows = Vec::new();
    while let Some(row) = reader.next_row().map_err(in_file)? {
        rows.push(row.to_vec());
    }
    Ok(rows)
}

/// A table's rows after ALTER TABLE. Columns go by name or, if none was added or dropped, by position.
fn altered(before: &Table, after: &Table, rows: &[Row]) -> Result<Vec<Row>> {
    let same_width = before.columns.len() == after.columns.len();
    let value = |row: &Row, at: usize| {
        let column = &after.columns[at];
        let by_position = if same_width { Some(at) } else { None };
        match before.position(column.name.as_str()).or(by_position) {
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

/// These tables, with the base tables of each join index among them in its place.
fn tables_behind(catalog: &Catalog, tables: impl Iterator<Item = TableId>) -> Vec<TableId> {
    let behind = |id: TableId| match &catalog.table(id).defined_as {
        Some(index) => index.base_tables().collect(),
        None => vec![id],
    };
    tables.flat_map(behind).collect()
}
