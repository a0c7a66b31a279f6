//! Designs that can be planned, but that Teradata is documented to refuse.

use itertools::Itertools;
use spoolcast_algebra::{DataType, Large};
use spoolcast_catalog::{Catalog, ForeignKey, Level, Partitioning, Table};

use super::ColumnTraits;

/// Why Teradata would refuse to create a table, whose parents are in `catalog`.
pub fn refusals(catalog: &Catalog, table: &Table) -> Vec<String> {
    let mut found = Refusals::default();
    found.check_indexes(table);
    if let Some(partitioning) = &table.partitioning {
        found.check_partitioning(table, partitioning);
    }
    found.check_foreign_keys(catalog, table);
    found.0.into_iter().unique().collect()
}

#[derive(Default)]
struct Refusals(Vec<String>);

impl Refusals {
    fn add(&mut self, table: &Table, position: usize, why: &str) {
        self.0.push(format!("column `{}` of `{}` {why}", table.columns[position].name, table.name));
    }

    fn check_indexes(&mut self, table: &Table) {
        /// A value that orders an index takes the place of its row hash.
        const ROW_HASH_BYTES: u32 = 4;
        for &at in table.primary_index.iter().flat_map(|index| &index.columns) {
            if ColumnTraits::of(&table.columns[at]).is_compressed() {
                self.add(table, at, "is compressed, so it cannot be in the primary index");
            }
        }
        for index in table.indexes() {
            for &at in &index.columns {
                if matches!(table.columns[at].ty, DataType::Period(_)) {
                    self.add(table, at, "is a period, so it cannot be indexed");
                }
                if table.columns[at].identity && (index.columns.len() > 1 || index.ordered_by.is_some()) {
                    self.add(table, at, "is an identity column, so it cannot be in a composite or value-ordered index");
                }
            }
        }
        for at in table.indexes().filter_map(|index| index.ordered_by) {
            let ty = table.columns[at].ty;
            if !(ty.is_numeric() || ty == DataType::Date) || ty.max_bytes() > ROW_HASH_BYTES {
                self.add(
                    table,
                    at,
                    "is not a date or a number of up to four bytes, so it cannot order an index by value",
                );
            }
        }
    }

    fn check_partitioning(&mut self, table: &Table, partitioning: &Partitioning) {
        let cuts_fractions =
            |level: &Level, ty: DataType| matches!(level, Level::Range { .. }) && ty.is_numeric() && !ty.is_integer();
        for at in level_columns(partitioning, cuts_fractions) {
            self.add(table, at, "gives RANGE_N a number that is not of an integer type");
        }
        for at in partitioning.columns() {
            if ColumnTraits::of(&table.columns[at]).is_compressed() {
                self.add(table, at, "is compressed, so it cannot be a partitioning column");
            }
            if matches!(table.columns[at].ty, DataType::Large(Large::Blob | Large::Clob)) {
                self.add(table, at, "is a large object, so it cannot be a partitioning column");
            }
        }
        for at in level_columns(partitioning, |_, ty| matches!(ty, DataType::Period(_))) {
            self.add(table, at, "is a period, so only its BEGIN or END can partition a table");
        }
    }

    fn check_foreign_keys(&mut self, catalog: &Catalog, table: &Table) {
        for key in table.foreign_keys.iter().filter(|key| !key.soft && !key.batch) {
            let own = key.columns.iter().map(|&at| (table, at));
            for (table, at) in own.chain(referenced(catalog, table, key)) {
                if ColumnTraits::of(&table.columns[at]).compresses_values {
                    self.add(table, at, "is compressed, so it cannot be in a standard referential constraint");
                }
            }
        }
    }
}

/// The refusals that a change brings to a table.
pub fn new_refusals(catalog: &Catalog, before: &Table, after: &Table) -> Vec<String> {
    let mut found = refusals(catalog, after);
    if !found.is_empty() {
        let known = refusals(catalog, before);
        found.retain(|refusal| !known.contains(refusal));
    }
    found
}

/// The columns of the levels that are wanted, given each with the type of the value that it partitions by.
fn level_columns(partitioning: &Partitioning, is_wanted: impl Fn(&Level, DataType) -> bool) -> Vec<usize> {
    let wanted = partitioning.levels.iter().filter(|level| match level {
        Level::Range { subject, .. } | Level::Expression(subject) => {
            is_wanted(level, partitioning.symbols[*subject].ty)
        }
        Level::Case { .. } => false,
    });
    wanted.flat_map(|level| partitioning.level_columns(level)).collect()
}

/// The columns that a foreign key names in its parent, if that is known.
fn referenced<'a>(catalog: &'a Catalog, child: &'a Table, key: &ForeignKey) -> Vec<(&'a Table, usize)> {
    let parent = if key.parent == child.name {
        child
    } else if let Ok(id) = catalog.find_table(&key.parent) {
        catalog.table(id)
    } else {
        return Vec::new();
    };
    let positions = key.parent_columns.iter().filter_map(|name| parent.position(name.as_str()));
    positions.map(|at| (parent, at)).collect()
}
