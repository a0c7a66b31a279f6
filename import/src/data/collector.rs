//! Statistics from a stream of rows, in bounded memory.

use std::hash::{DefaultHasher, Hash, Hasher};

use itertools::Itertools;
use spoolcast_algebra::{DataType, Value};
use spoolcast_catalog::{Statistics, Subject, Table};

use super::tally::Tally;

/// Collects statistics on each column of a table, and on the column groups of its indexes and foreign keys.
///
/// Up to [`EXACT_VALUES`](super::EXACT_VALUES) distinct values of each, every figure is exact.
pub struct Collector<'a> {
    table: &'a Table,
    rows: u64,
    groups: Vec<Group>,
    /// Of the current row's values; `None` for NULL.
    hashes: Vec<Option<u64>>,
}

/// The columns of one statistic, of which there may be just one.
struct Group {
    columns: Vec<usize>,
    tally: Tally,
}

impl<'a> Collector<'a> {
    /// A collector that has seen no rows.
    pub fn new(table: &'a Table) -> Self {
        let group = |columns: Vec<usize>| {
            let ty = table.columns[columns[0]].ty;
            Group { columns, tally: Tally::new(ty.collation(ty)) }
        };
        Self { table, rows: 0, groups: column_groups(table).map(group).collect(), hashes: Vec::new() }
    }

    /// Counts a row, whose values are in the order of the table's columns.
    pub fn add(&mut self, row: &[Value]) {
        self.rows += 1;
        self.hashes.clear();
        self.hashes.extend(row.iter().zip(&self.table.columns).map(|(value, column)| hash_of_value(value, column.ty)));
        for Group { columns, tally } in &mut self.groups {
            match (hash_of_group(columns, &self.hashes), &columns[..]) {
                (None, _) => tally.add_null(),
                (Some(hash), &[only]) => tally.add(hash, &row[only]),
                // The catalog keeps values for one column only.
                (Some(hash), _) => tally.add(hash, &Value::Null),
            }
        }
    }

    /// The statistics of the rows that have been added.
    pub fn finish(self) -> Statistics {
        let statistic = |group: Group| {
            let names = group.columns.iter().map(|&at| self.table.columns[at].name.clone()).collect();
            group.tally.finish(Subject::Columns(names), self.rows)
        };
        let collected = self.groups.into_iter().map(statistic).collect();
        Statistics { rows: Some(self.rows as f64), collected, ..Statistics::default() }
    }
}

/// Each column that can be compared, then the columns of each index and foreign key, in the table's order.
fn column_groups(table: &Table) -> impl Iterator<Item = Vec<usize>> {
    let comparable = table.columns.iter().positions(|column| !matches!(column.ty, DataType::Large(_)));
    let singles = comparable.map(|at| vec![at]);
    let of_indexes = table.indexes().map(|index| &index.columns);
    let of_foreign_keys = table.foreign_keys.iter().map(|key| &key.columns);
    let groups = of_indexes
        .chain(of_foreign_keys)
        .filter(|columns| !columns.is_empty())
        .map(|columns| columns.iter().copied().sorted().collect());
    singles.chain(groups).unique()
}

/// Values that compare equal have the same hash. NULL has none.
fn hash_of_value(value: &Value, ty: DataType) -> Option<u64> {
    if value.is_null() { None } else { Some(hash(value.canonical(ty.collation(ty)))) }
}

/// A group is NULL if any of its columns is.
fn hash_of_group(columns: &[usize], hashes: &[Option<u64>]) -> Option<u64> {
    let (&first, others) = columns.split_first()?;
    let mut combined = hashes[first]?;
    for &column in others {
        combined = hash((combined, hashes[column]?));
    }
    Some(combined)
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
