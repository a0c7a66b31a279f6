//! Making a counterexample small enough to read.

use itertools::Itertools;
use spoolcast_algebra::TableId;
use spoolcast_catalog::Catalog;

use crate::oracle::answer::Row;
use crate::values;
use crate::verify::refute::constraints::Tables;

/// Takes out the rows, and simplifies the columns, that `still_differs` can do without. It stops once that gives `None`.
pub fn shrink(catalog: &Catalog, tables: Tables, still_differs: impl FnMut(&Tables) -> Option<bool>) -> Tables {
    let mut shrinker = Shrinker { tables, still_differs };
    _ = shrinker.remove_rows().and_then(|()| shrinker.simplify_columns(catalog));
    shrinker.tables.retain(|_, rows| !rows.is_empty());
    shrinker.tables
}

struct Shrinker<F> {
    tables: Tables,
    still_differs: F,
}

impl<F: FnMut(&Tables) -> Option<bool>> Shrinker<F> {
    /// Keeps a change to one table if the difference stays, and tells whether it does.
    fn try_change(&mut self, table: TableId, change: impl FnOnce(&mut Vec<Row>)) -> Option<bool> {
        let mut changed = self.tables.clone();
        changed.entry(table).and_modify(change);
        let differs = changed != self.tables && (self.still_differs)(&changed)?;
        if differs {
            self.tables = changed;
        }
        Some(differs)
    }

    /// A parent can go only after its children, so this goes round until nothing does.
    fn remove_rows(&mut self) -> Option<()> {
        let mut has_shrunk = true;
        while std::mem::take(&mut has_shrunk) {
            for table in self.tables.keys().rev().copied().collect_vec() {
                let mut length = self.tables[&table].len();
                while length > 0 {
                    has_shrunk |= self.remove_runs(table, length)?;
                    length /= 2;
                }
            }
        }
        Some(())
    }

    /// Tries each run of so many rows, and tells whether any went.
    fn remove_runs(&mut self, table: TableId, length: usize) -> Option<bool> {
        let before = self.tables[&table].len();
        let mut start = 0;
        while start < self.tables[&table].len() {
            if !self.try_change(table, |rows| _ = rows.drain(start..rows.len().min(start + length)))? {
                start += length;
            }
        }
        Some(self.tables[&table].len() < before)
    }

    fn simplify_columns(&mut self, catalog: &Catalog) -> Option<()> {
        for table in self.tables.keys().copied().collect_vec() {
            for (position, column) in catalog.table(table).columns.iter().enumerate() {
                let has_values = self.tables[&table].iter().any(|row| !row[position].is_null());
                if let Some(simplest) = values::plain(column.ty, 1).filter(|_| has_values) {
                    self.try_change(table, |rows| rows.iter_mut().for_each(|row| row[position] = simplest.clone()))?;
                }
            }
        }
        Some(())
    }
}
