//! What a statement does with the rows of its root: returns them, or changes a table by them.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use spoolcast_algebra::{
    Action, Assignment, ColumnId, EvalError, Matched, Name, Output, SortKey, Symbols, TableId, Value,
};
use spoolcast_catalog::{Catalog, Table, TableColumn, TransactionMode};

use crate::oracle::answer::{Answer, Row};
use crate::oracle::database::{Database, all_positions, key};
use crate::oracle::error::Error;

/// The columns of its root that an action takes: a SELECT's outputs, or else in ascending order.
pub fn action_columns(action: &Action) -> Vec<ColumnId> {
    match action {
        Action::Select { outputs, .. } => outputs.iter().map(|output| output.column).collect(),
        _ => action.reads().iter().collect(),
    }
}

/// The order in which a statement returns its rows.
pub fn action_order(action: &Action) -> &[SortKey] {
    if let Action::Select { order, .. } = action { order } else { &[] }
}

/// INSERT, UPDATE, DELETE or MERGE, each as a MERGE.
struct TableChange<'a> {
    table: TableId,
    /// The root's column that holds the place of the matched row.
    row_id: Option<ColumnId>,
    matched: Matched,
    /// The values of a new row for each one that matches nothing.
    inserted: Option<&'a [Assignment]>,
    /// The columns of the root's rows, ascending.
    columns: Vec<ColumnId>,
}

/// What a change does to a table.
#[derive(Default)]
struct ChangedRows {
    /// By its place, the new state of each row that is touched; `None` once it is deleted.
    touched: BTreeMap<usize, Option<Row>>,
    inserted: Vec<Row>,
}

impl Database {
    /// Does what a statement does with the rows of its root, which have the columns of [`action_columns`].
    pub(crate) fn apply(
        &mut self,
        catalog: &Catalog,
        symbols: &Symbols,
        action: &Action,
        rows: Vec<Row>,
    ) -> Result<Answer, Error> {
        if let Action::Select { outputs, .. } = action {
            let columns = outputs.iter().map(|output| (heading(symbols, output), symbols[output.column].ty)).collect();
            return Ok(Answer { columns, rows, changed: 0 });
        }
        let Some(change) = TableChange::of(action, symbols) else { return Ok(Answer::default()) };
        let table = catalog.table(change.table);
        let old_rows = self.rows(change.table);
        let ChangedRows { mut touched, mut inserted } = change.changed_rows(table, old_rows, &rows)?;
        // Which of two rows that compare equal a SET table keeps must not depend on the plan.
        inserted.sort();
        if let Some(assigned) = change.inserted
            && !inserted.is_empty()
        {
            fill_defaults(catalog, table, assigned, old_rows, &mut inserted)?;
        }
        // In Teradata mode, INSERT ... SELECT leaves a SET table's duplicates out in silence.
        let is_insert_select = matches!(action, Action::Insert { .. }) && !symbols.sources().is_empty();
        if is_insert_select && !table.multiset && catalog.system.mode == TransactionMode::Teradata {
            let all = all_positions(table);
            let mut seen: FxHashSet<Row> = old_rows.iter().map(|row| key(table, &all, row)).collect();
            inserted.retain(|row| seen.insert(key(table, &all, row)));
        }
        let changed = touched.len() + inserted.len();
        let kept = old_rows
            .iter()
            .enumerate()
            .filter_map(|(at, row)| touched.remove(&at).unwrap_or_else(|| Some(row.clone())));
        let new_rows = kept.chain(inserted).collect();
        self.put(catalog, change.table, new_rows)?;
        Ok(Answer { changed, ..Answer::default() })
    }
}

/// An expression without an alias is headed by its text.
fn heading(symbols: &Symbols, output: &Output) -> Name {
    match output.name.as_str() {
        "" => Name::new(symbols.show_column(output.column).to_string()),
        _ => output.name.clone(),
    }
}

impl<'a> TableChange<'a> {
    /// `None` for an action that changes no rows.
    fn of(action: &'a Action, symbols: &Symbols) -> Option<Self> {
        let columns = action_columns(action);
        let (target, row, matched, inserted) = match action {
            Action::Select { .. } | Action::CollectStatistics { .. } => return None,
            Action::Insert { table, values, .. } => {
                return Some(Self {
                    table: *table,
                    row_id: None,
                    matched: Matched::Nothing,
                    inserted: Some(values),
                    columns,
                });
            }
            Action::Update { target, row, assignments } => (target, row, Matched::Update(assignments.clone()), None),
            Action::Delete { target, row } => (target, row, Matched::Delete, None),
            Action::Merge { target, row, matched, unmatched, .. } => {
                (target, row, matched.clone(), (!unmatched.is_empty()).then_some(&unmatched[..]))
            }
        };
        Some(Self { table: symbols[*target].table, row_id: Some(*row), matched, inserted, columns })
    }

    fn changed_rows(&self, table: &Table, old_rows: &[Row], sources: &[Row]) -> Result<ChangedRows, Error> {
        let mut changed = ChangedRows::default();
        for source in sources {
            let Some(place) = self.matched_place(source) else {
                if let Some(values) = self.inserted {
                    changed.inserted.push(self.assigned(vec![Value::Null; table.columns.len()], values, source));
                }
                continue;
            };
            let new_state = match &self.matched {
                Matched::Nothing => continue,
                Matched::Delete => None,
                Matched::Update(assignments) => Some(self.assigned(old_rows[place].clone(), assignments, source)),
            };
            if *changed.touched.entry(place).or_insert_with(|| new_state.clone()) != new_state {
                return Err(Error::SeveralSources(table.name.clone()));
            }
        }
        Ok(changed)
    }

    fn matched_place(&self, source: &Row) -> Option<usize> {
        match self.value(source, self.row_id?) {
            Value::Integer(place) => Some(place as usize),
            _ => None,
        }
    }

    fn assigned(&self, mut target: Row, assignments: &[Assignment], source: &Row) -> Row {
        for assignment in assignments {
            target[assignment.position] = self.value(source, assignment.value);
        }
        target
    }

    fn value(&self, source: &Row, column: ColumnId) -> Value {
        self.columns.binary_search(&column).map_or(Value::Null, |at| source[at].clone())
    }
}

/// Gives new rows their values in the columns that are not `assigned`. An identity counts on from the greatest so far.
fn fill_defaults(
    catalog: &Catalog,
    table: &Table,
    assigned: &[Assignment],
    old_rows: &[Row],
    new_rows: &mut [Row],
) -> Result<(), Error> {
    for (at, column) in table.columns.iter().enumerate() {
        if assigned.iter().any(|assignment| assignment.position == at) {
            continue;
        }
        if column.identity {
            let greatest = old_rows.iter().filter_map(|row| row[at].exact()).map(|number| number.units as i64).max();
            for (row, next) in new_rows.iter_mut().zip(greatest.unwrap_or(0) + 1..) {
                row[at] = Value::Integer(next).cast(column.ty)?;
            }
        } else {
            let default = default_value(catalog, column)?;
            for row in new_rows.iter_mut() {
                row[at] = default.clone();
            }
        }
    }
    Ok(())
}

/// The value of a column's DEFAULT.
fn default_value(catalog: &Catalog, column: &TableColumn) -> Result<Value, Error> {
    let Some(text) = &column.default else { return Ok(Value::Null) };
    let evaluate = || {
        let query = spoolcast_sql::query(catalog, &format!("SELECT {text}")).ok()?;
        Database::default().run(catalog, &query).ok()?.rows.pop()?.pop()
    };
    let value = evaluate().ok_or_else(|| EvalError::Unsupported(format!("DEFAULT {text}")))?;
    Ok(value.cast(column.ty)?)
}
