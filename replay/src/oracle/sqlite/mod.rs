//! Runs trees of operators on an in-memory SQLite. Rows live outside it, and are loaded for each statement.

mod encoding;
mod functions;
mod printer;
mod scalars;

use std::cell::Cell;

use itertools::Itertools;
use jiff::civil::Date;
use rusqlite::{Connection, params_from_iter};
use rustc_hash::FxHashSet;
use spoolcast_algebra::{ColumnId, Facts, Id, SortKey, Symbols, Tree};

use crate::oracle::allowance::Allowance;
use crate::oracle::answer::Row;
use crate::oracle::error::Error;
use crate::oracle::sqlite::encoding::{decode, encode};
use crate::oracle::sqlite::functions::{SharedState, StatementState};
use crate::oracle::sqlite::printer::{ConditionEvaluator, Leaf, SqlitePrinter};

/// Room for the DELETE and INSERT of many scratch tables, which the harness runs again and again.
const CACHED_STATEMENTS: usize = 256;

/// What it takes of an allowance to print a statement's text, and to load a value.
const WORK_OF_A_LETTER: usize = 2;
const WORK_OF_A_VALUE: usize = 8;

/// A connection with our functions, and the scratch tables that it has so far.
struct ScratchDatabase {
    connection: Connection,
    shared: SharedState,
    tables: FxHashSet<String>,
}

thread_local! {
    /// Opening a connection takes longer than running a small query, so each thread keeps one.
    static IDLE: Cell<Option<ScratchDatabase>> = const { Cell::new(None) };
}

impl ScratchDatabase {
    fn open() -> rusqlite::Result<Self> {
        let mut connection = Connection::open_in_memory()?;
        let shared = SharedState::default();
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        connection.execute_batch("PRAGMA journal_mode = OFF; PRAGMA temp_store = MEMORY; BEGIN")?;
        shared.register(&mut connection)?;
        Ok(Self { connection, shared, tables: FxHashSet::default() })
    }
}

/// The operators under `root`, and what to return of their rows.
#[derive(Clone, Copy)]
pub struct Fragment<'a> {
    pub tree: &'a Tree,
    pub facts: &'a [Facts],
    pub root: Id,
    pub columns: &'a [ColumnId],
    pub order: &'a [SortKey],
}

/// Gives the rows of a scan, a shared definition's reader or a sample, with the columns asked for.
pub type RowsOfLeaf<'a> = &'a mut dyn FnMut(&mut Sqlite, Id, &[ColumnId]) -> Result<Vec<Row>, Error>;

/// SQLite, set up for the scalars of one statement.
pub struct Sqlite<'a> {
    scratch: ScratchDatabase,
    symbols: &'a Symbols,
    allowance: Allowance,
}

impl Sqlite<'_> {
    /// Runs `work`, and tells with its result whether a scalar subquery returned several rows.
    pub fn with<T>(
        symbols: &Symbols,
        today: Option<Date>,
        allowance: &Allowance,
        work: impl FnOnce(&mut Sqlite) -> Result<T, Error>,
    ) -> Result<(T, bool), Error> {
        let scratch = IDLE.take().map_or_else(ScratchDatabase::open, Ok)?;
        *scratch.shared.lock() = StatementState {
            symbols: symbols.clone(),
            today,
            allowance: allowance.clone(),
            failure: None,
            overmatched: false,
        };
        allowance.spend(WORK_OF_A_VALUE * symbols.scalar_count());
        let mut sqlite = Sqlite { scratch, symbols, allowance: allowance.clone() };
        let result = work(&mut sqlite);
        let overmatched = sqlite.scratch.shared.lock().overmatched;
        // An interruption rolls back the scratch tables.
        IDLE.set(Some(sqlite.scratch).filter(|_| allowance.left() > 0));
        Ok((result?, overmatched))
    }

    /// The rows of a fragment.
    pub fn run(&mut self, fragment: Fragment, rows_of_leaf: RowsOfLeaf) -> Result<Vec<Row>, Error> {
        let Fragment { tree, facts, root, columns, order } = fragment;
        let symbols = self.symbols;
        let print = |evaluator| {
            let mut printer = SqlitePrinter { symbols, tree, facts, evaluator, leaves: Vec::new() };
            (printer.statement(root, columns, order), printer.leaves)
        };
        let (sql, leaves) = print(ConditionEvaluator::SqliteWherePossible);
        // A leaf may run statements of its own, which use the same tables. So none is loaded until all have run.
        let rows: Vec<_> = leaves.iter().map(|leaf| rows_of_leaf(self, leaf.id, &leaf.columns)).try_collect()?;
        let values: usize = rows.iter().flatten().map(|row| 1 + row.len()).sum();
        if !self.allowance.spend(WORK_OF_A_LETTER * sql.len() + WORK_OF_A_VALUE * values) {
            return Err(Error::Work);
        }
        for (leaf, rows) in leaves.iter().zip(rows) {
            self.load(leaf, &rows)?;
        }
        match self.query(&sql, columns) {
            // SQLite may have tried `1 / x > 0` before `x <> 0`.
            Err(Error::Evaluation(_)) => {
                let (sql, _) = print(ConditionEvaluator::Ours);
                self.query(&sql, columns)
            }
            result => result,
        }
    }

    /// Puts a leaf's rows into its scratch table, whose spare last column lets a leaf have no others.
    fn load(&mut self, Leaf { table, columns, .. }: &Leaf, rows: &[Row]) -> rusqlite::Result<()> {
        let ScratchDatabase { connection, tables, .. } = &mut self.scratch;
        if tables.insert(table.clone()) {
            let names = (0..=columns.len()).map(|at| format!("v{at}")).join(", ");
            connection.execute_batch(&format!("CREATE TABLE {table} ({names})"))?;
        }
        connection.prepare_cached(&format!("DELETE FROM {table}"))?.raw_execute()?;
        let mut insert =
            connection.prepare_cached(&format!("INSERT INTO {table} VALUES ({}0)", "?, ".repeat(columns.len())))?;
        for row in rows {
            let values = row.iter().zip(columns).map(|(value, &column)| encode(value, self.symbols[column].ty));
            insert.execute(params_from_iter(values))?;
        }
        Ok(())
    }

    fn query(&self, sql: &str, columns: &[ColumnId]) -> Result<Vec<Row>, Error> {
        let mut statement = self.scratch.connection.prepare_cached(sql)?;
        let rows = statement.raw_query().mapped(|row| {
            let values = columns.iter().enumerate();
            values.map(|(at, &column)| Ok(decode(row.get_ref(at)?, self.symbols[column].ty))).collect()
        });
        rows.try_collect().map_err(|error| match self.scratch.shared.lock().failure.take() {
            Some(failure_of_our_function) => Error::from(failure_of_our_function),
            None if self.allowance.left() == 0 => Error::Work,
            None => Error::from(error),
        })
    }
}
