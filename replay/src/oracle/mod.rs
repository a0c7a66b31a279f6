//! The meaning of a query: its operators run as they stand, with no AMPs and no plan.

pub mod action;
pub mod allowance;
pub mod answer;
pub mod database;
pub mod error;
pub mod partition;
pub mod relation;
pub mod scramble;
pub mod sqlite;

use std::borrow::Cow;

use itertools::Itertools;
use recursive::recursive;
use spoolcast_algebra::{ColumnId, Facts, Id, JoinKind, Query, Rel, ScalarId, SortKey, Symbols};
use spoolcast_catalog::Catalog;

use crate::oracle::action::{action_columns, action_order};
use crate::oracle::answer::{Answer, Row};
use crate::oracle::database::Database;
use crate::oracle::error::Error;
use crate::oracle::relation::Relation;
use crate::oracle::sqlite::{Fragment, Sqlite};

/// The rows that a statement's action takes.
pub(crate) struct Evaluated {
    pub rows: Vec<Row>,
    /// Whether a scalar subquery had several rows to choose from.
    pub overmatched: bool,
}

impl Database {
    /// Runs a statement as it is written. If it fails, no table changes.
    pub fn run(&mut self, catalog: &Catalog, query: &Query) -> Result<Answer, Error> {
        let evaluated = self.evaluate(catalog, query)?;
        if evaluated.overmatched {
            return Err(Error::SeveralRows);
        }
        self.apply(catalog, &query.symbols, &query.action, evaluated.rows)
    }

    /// These tables, and each join index that a statement refers to with the rows that its definition gives now.
    pub(crate) fn with_join_indexes(&self, catalog: &Catalog, symbols: &Symbols) -> Result<Cow<'_, Self>, Error> {
        let mut database = Cow::Borrowed(self);
        for table in symbols.sources().iter().map(|source| source.table).unique() {
            if let Some(index) = &catalog.table(table).defined_as {
                database.to_mut().put(catalog, table, self.evaluate(catalog, &index.definition)?.rows)?;
            }
        }
        Ok(database)
    }

    pub(crate) fn evaluate(&self, catalog: &Catalog, query: &Query) -> Result<Evaluated, Error> {
        let database = &*self.with_join_indexes(catalog, &query.symbols)?;
        let (mut evaluated, overmatched_for_a_row) =
            Sqlite::with(&query.symbols, Some(catalog.system.current_date()), &self.allowance, |sqlite| {
                let facts = query.rels.facts(&query.symbols);
                let definitions = vec![None; query.definitions.len()];
                let mut oracle = Oracle { database, query, facts: &facts, definitions };
                let rows =
                    oracle.rows(sqlite, query.root, &action_columns(&query.action), action_order(&query.action))?;
                Ok(Evaluated { rows, overmatched: oracle.overmatches_alone(sqlite)? })
            })?;
        evaluated.overmatched |= overmatched_for_a_row;
        Ok(evaluated)
    }
}

/// Far deeper than a real hierarchy.
const MOST_ROUNDS: usize = 10_000;
/// All rows are held in memory.
const MOST_RECURSIVE_ROWS: usize = 5_000_000;

/// Refuses a recursive query that does not seem to end.
pub(crate) fn check_recursion(rounds: usize, rows: usize) -> Result<(), Error> {
    if rounds > MOST_ROUNDS {
        return Err(Error::Recursion("10,000 rounds"));
    }
    if rows > MOST_RECURSIVE_ROWS {
        return Err(Error::Recursion("5,000,000 rows"));
    }
    Ok(())
}

struct Oracle<'a> {
    database: &'a Database,
    query: &'a Query,
    facts: &'a [Facts],
    /// The rows of those that have been read; during a recursion, those of the round before.
    definitions: Vec<Option<Relation>>,
}

impl Oracle<'_> {
    #[recursive]
    fn rows(
        &mut self,
        sqlite: &mut Sqlite,
        root: Id,
        columns: &[ColumnId],
        order: &[SortKey],
    ) -> Result<Vec<Row>, Error> {
        let fragment = Fragment { tree: &self.query.rels, facts: self.facts, root, columns, order };
        sqlite.run(fragment, &mut |sqlite, leaf, columns| self.leaf(sqlite, leaf, columns))
    }

    /// Whether a scalar subquery that is not correlated returns several rows. Teradata is assumed to run those first,
    /// and so to fail even if no row needs the value.
    fn overmatches_alone(&mut self, sqlite: &mut Sqlite) -> Result<bool, Error> {
        for rel in &self.query.rels.0 {
            if let Rel::Join { kind: JoinKind::Single, on: ScalarId::TRUE, inputs: [_, right] } = *rel
                && self.facts[usize::from(right)].outer.is_empty()
                && self.rows(sqlite, right, &[], &[])?.len() > 1
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The rows of an operator that SQLite is given, instead of computing them.
    fn leaf(&mut self, sqlite: &mut Sqlite, leaf: Id, columns: &[ColumnId]) -> Result<Vec<Row>, Error> {
        let Query { rels, symbols, .. } = self.query;
        match &rels[leaf] {
            &Rel::Scan(source) => {
                let places = 0..self.database.rows(symbols[source].table).len();
                Ok(places.map(|place| self.database.read(symbols, source, place, columns)).collect())
            }
            Rel::Shared(reader) => {
                let read =
                    |column: &ColumnId| reader.columns.iter().find(|(own, _)| own == column).map(|&(_, read)| read);
                self.definition(sqlite, reader.definition.0 as usize)?.select(symbols, columns.iter().filter_map(read))
            }
            Rel::Sample { sample, input } => {
                let own = columns.iter().copied().filter(|&column| Some(column) != sample.id).collect_vec();
                let rows = self.rows(sqlite, *input, &own, &[])?;
                Relation { columns: own, rows }.sampled(sample).select(symbols, columns.iter().copied())
            }
            other => unreachable!("{other:?} is printed, not loaded"),
        }
    }

    /// The rows of a shared definition, computed when it is first read.
    fn definition(&mut self, sqlite: &mut Sqlite, at: usize) -> Result<&Relation, Error> {
        if self.definitions[at].is_none() {
            let definition = &self.query.definitions[at];
            let present = &self.facts[usize::from(definition.root)].columns;
            let columns =
                definition.columns.iter().map(|&(_, column)| column).filter(|&own| present.contains(own)).collect_vec();
            let mut round = self.rows(sqlite, definition.root, &columns, &[])?;
            let mut rows = Vec::new();
            let mut rounds = 0;
            while let Some(step) = &definition.recursion
                && !round.is_empty()
            {
                rows.extend_from_slice(&round);
                rounds += 1;
                check_recursion(rounds, rows.len())?;
                self.definitions[at] = Some(Relation { columns: columns.clone(), rows: round });
                round = self.rows(sqlite, step.root, &step.columns, &[])?;
            }
            rows.append(&mut round);
            self.definitions[at] = Some(Relation { columns, rows });
        }
        Ok(self.definitions[at].get_or_insert_default())
    }
}
