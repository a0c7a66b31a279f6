//! Making a counterexample small enough to read.

use itertools::Itertools;
use spoolcast_catalog::Catalog;

use crate::values;
use crate::verify::refute::constraints::Tables;

/// Takes out the rows, and simplifies the columns, that `still_differs` can do without.
pub fn shrink(catalog: &Catalog, mut tables: Tables, mut still_differs: impl FnMut(&Tables) -> bool) -> Tables {
    let mut keep_if_it_differs = |tables: &mut Tables, smaller: Tables| {
        let differs = smaller != *tables && still_differs(&smaller);
        if differs {
            *tables = smaller;
        }
        differs
    };
    let size = |tables: &Tables| tables.values().map(Vec::len).sum::<usize>();
    // A parent can go only after its children, so this goes round until nothing does.
    let mut size_before = usize::MAX;
    while size(&tables) < std::mem::replace(&mut size_before, size(&tables)) {
        for id in tables.keys().rev().copied().collect_vec() {
            let mut run = tables[&id].len();
            while run > 0 {
                let mut start = 0;
                while start < tables[&id].len() {
                    let mut smaller = tables.clone();
                    smaller.entry(id).and_modify(|rows| _ = rows.drain(start..rows.len().min(start + run)));
                    if !keep_if_it_differs(&mut tables, smaller) {
                        start += run;
                    }
                }
                run /= 2;
            }
        }
    }
    tables.retain(|_, rows| !rows.is_empty());
    for id in tables.keys().copied().collect_vec() {
        for (position, column) in catalog.table(id).columns.iter().enumerate() {
            let Some(simplest) = values::plain(column.ty, 1) else { continue };
            if tables[&id].iter().any(|row| !row[position].is_null()) {
                let mut simpler = tables.clone();
                simpler.entry(id).and_modify(|rows| rows.iter_mut().for_each(|row| row[position] = simplest.clone()));
                keep_if_it_differs(&mut tables, simpler);
            }
        }
    }
    tables
}
