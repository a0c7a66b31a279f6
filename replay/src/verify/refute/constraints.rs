//! What a counterexample obeys: keys, references, CHECK constraints, partitioning and sequences.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use spoolcast_algebra::{Op, ScalarId, Symbols, TableId, Value};
use spoolcast_catalog::{Catalog, Level, Sequence, Table};

use crate::oracle::answer::Row;
use crate::oracle::database::{Database, key};
use crate::oracle::partition::{partition, value_in};
use crate::verify::schema::{self, Reference};

/// The rows of each table that has any.
pub type Tables = BTreeMap<TableId, Vec<Row>>;

pub struct TableConstraints {
    pub references: Vec<Reference>,
    /// `None` if a constraint cannot be read. No row is then known to obey it.
    check: Option<(Symbols, ScalarId)>,
    /// The columns that its checks and its partitioning read.
    pub tested: Vec<usize>,
    /// The values that they are compared with.
    pub bounds: Vec<Value>,
}

pub struct Constraints<'a> {
    catalog: &'a Catalog,
    /// Of the tables that the statements name, and of all their ancestors.
    pub tables: BTreeMap<TableId, TableConstraints>,
}

impl<'a> Constraints<'a> {
    pub fn new(catalog: &'a Catalog, mut pending: Vec<TableId>) -> Self {
        let mut tables = BTreeMap::new();
        while let Some(id) = pending.pop() {
            tables.entry(id).or_insert_with(|| {
                let constraints = TableConstraints::of(catalog, id);
                pending.extend(constraints.references.iter().map(|reference| reference.parent));
                constraints
            });
        }
        Self { catalog, tables }
    }

    /// A table with a constraint that cannot be read.
    pub fn unread(&self) -> Option<TableId> {
        self.tables.iter().find(|(_, constraints)| constraints.check.is_none()).map(|(&id, _)| id)
    }

    /// Whether a row passes its table's checks and fits a partition.
    pub fn admits(&self, id: TableId, row: &Row) -> bool {
        let Some((symbols, check)) = &self.tables[&id].check else { return false };
        let by = self.catalog.table(id).partitioning.as_ref();
        value_in(symbols, *check, row).is_ok_and(|value| value != Value::Boolean(false))
            && by.is_none_or(|by| by.levels.iter().all(|level| matches!(partition(by, level, row), Ok(Some(_)))))
    }

    /// These rows as a database, if Teradata would hold them.
    pub fn database(&self, tables: &Tables) -> Option<Database> {
        let mut database = Database::default();
        for (&id, rows) in tables {
            database.put(self.catalog, id, rows.clone()).ok()?;
        }
        self.hold_in(&database, |_| true).then_some(database)
    }

    /// Whether the checks hold, and the references that count, which a database does not see to itself.
    pub fn hold_in(&self, database: &Database, counts: fn(&Reference) -> bool) -> bool {
        self.tables.iter().all(|(&id, constraints)| {
            let rows = database.rows(id);
            let has_parents = |Reference { columns, parent, parent_columns, .. }: &Reference| {
                let parents =
                    database.rows(*parent).iter().map(|row| key(self.catalog.table(*parent), parent_columns, row));
                let parents: FxHashSet<Row> = parents.collect();
                let mut keys = rows.iter().map(|row| key(self.catalog.table(id), columns, row));
                keys.all(|own| own.contains(&Value::Null) || parents.contains(&own))
            };
            let table = self.catalog.table(id);
            rows.is_empty()
                || rows.iter().all(|row| self.admits(id, row))
                    && table.sequences.iter().all(|sequence| has_no_gap(table, sequence, rows))
                    && constraints.references.iter().filter(|own| counts(own)).all(has_parents)
        })
    }
}

fn has_no_gap(table: &Table, sequence: &Sequence, rows: &[Row]) -> bool {
    let partitions = rows.iter().into_group_map_by(|row| key(table, &sequence.partition, row));
    partitions.values().all(|rows| {
        let numbers = rows.iter().filter_map(|row| row[sequence.position].position()).sorted_by(f64::total_cmp);
        numbers.tuple_windows().all(|(earlier, later)| later - earlier <= 1.0)
    })
}

impl TableConstraints {
    fn of(catalog: &Catalog, id: TableId) -> Self {
        let table = catalog.table(id);
        let check = spoolcast_sql::checks(catalog, table).ok();
        let mut tested = Vec::new();
        let mut bounds = Vec::new();
        for symbols in check.iter().map(|(symbols, _)| symbols).chain(table.partitioning.iter().map(|by| &by.symbols)) {
            for scalar in symbols.scalars() {
                match &scalar.op {
                    &Op::Column(column) => tested.extend(symbols.position(column).map(|(_, position)| position)),
                    Op::Literal(Value::Null | Value::Boolean(_)) => {}
                    Op::Literal(value) => bounds.push(value.clone()),
                    _ => {}
                }
            }
        }
        for level in table.partitioning.iter().flat_map(|by| &by.levels) {
            if let Level::Range { ranges, .. } = level {
                bounds.extend(ranges.iter().flat_map(|range| range.start.iter().chain(&range.end)).cloned());
            }
        }
        let references = schema::references(catalog, table);
        Self { references, check, tested: tested.into_iter().unique().collect(), bounds }
    }
}
