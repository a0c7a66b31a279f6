//! From a sketch to tables: a few blind changes, then whatever the constraints still ask for.

use itertools::Itertools;
use rand::RngExt;
use spoolcast_algebra::{TableId, Value};

use crate::oracle::database::{keys, without_duplicates};
use crate::values;
use crate::verify::refute::builder::{Builder, MOST_ROWS};
use crate::verify::refute::constraints::{Constraints, Tables};
use crate::verify::refute::sketch::RowId;
use crate::verify::schema::Reference;

/// How many generations of parents are made. The last takes rows that are there, which ends a cycle of references.
const MOST_GENERATIONS: usize = 8;
/// The changes tried on a row that breaks a check. The first half leave alone what a condition has chosen.
const MOST_TRIES: usize = 60;

impl Builder<'_> {
    /// Copies, removes or alters a row, or adds one that belongs to nothing.
    pub fn change_blindly(&mut self, tables: &[TableId]) {
        let Some((id, row)) = self.pick(&self.sketch.all_rows()).filter(|_| self.chance(0.85)) else {
            return self.pick(tables).into_iter().for_each(|table| _ = self.new_row(table));
        };
        let table = self.catalog.table(id);
        let mut values = self.sketch.values(row);
        let read = (0..values.len()).filter(|&position| self.mentions.reads(id, position)).collect_vec();
        let (change, position) = (self.random.random_range(0..6), self.pick(&read));
        match (change, position) {
            (0, _) => return self.sketch.remove(row),
            (1 | 2, Some(position)) => {
                let other = self.other_value(id, position, &values[position]);
                values[position] = other;
                if change == 1 {
                    self.sketch.remove(row);
                    self.sketch.add(id, values);
                    return;
                }
            }
            _ => {}
        }
        // A copy needs a key of its own, best in a column that no statement reads.
        for key in keys(table) {
            let unread = key.iter().copied().filter(|position| !read.contains(position)).collect_vec();
            if let Some(position) = self.pick(&unread).or_else(|| self.pick(&key)) {
                self.fresh_values += 1;
                values[position] = values::plain(table.columns[position].ty, self.fresh_values).unwrap_or(Value::Null);
            }
        }
        self.sketch.add(id, values);
    }

    fn other_value(&mut self, table: TableId, position: usize, old: &Value) -> Value {
        let column = &self.catalog.table(table).columns[position];
        let mut options = values::around(old, column.ty);
        options.push(self.any_value(table, position));
        options.extend(values::plain(column.ty, 0));
        options.extend(column.nullable.then_some(Value::Null));
        self.pick(&options).unwrap_or(Value::Null)
    }

    /// In an unusual style, gives some texts another case or more blanks, though a join has linked them.
    pub fn respell(&mut self) {
        if !self.style.is_unusual {
            return;
        }
        for (table, row) in self.sketch.all_rows() {
            for (position, value) in self.sketch.values(row).iter().enumerate() {
                if let Some(text) = value.as_str().filter(|_| self.mentions.reads(table, position) && self.chance(0.4))
                {
                    let options = values::respellings(text).into_iter().chain([Value::text(format!(" {text}"))]);
                    let respelled = self.pick(&options.collect_vec()).unwrap_or(Value::Null);
                    self.sketch.write_alone(self.sketch.cell(row, position), &respelled);
                }
            }
        }
    }

    /// The rows, with the parents that they need. They may still break a constraint.
    pub fn finish(&mut self, constraints: &Constraints) -> Tables {
        let mut done = Vec::new();
        for generation in 1..=MOST_GENERATIONS {
            self.sketch.merge_by_keys();
            let mut rows = self.sketch.all_rows();
            done.sort_unstable();
            rows.retain(|(_, row)| done.binary_search(row).is_err());
            for (table, row) in rows {
                // A table that a script fills gets no rows from here.
                let Some(own) = constraints.tables.get(&table) else {
                    self.sketch.remove(row);
                    continue;
                };
                self.obey_checks(constraints, table, row);
                for reference in &own.references {
                    self.give_parent(row, reference, generation >= MOST_GENERATIONS - 1);
                }
                done.push(row);
            }
        }
        let mut tables = Tables::new();
        for (table, row) in self.sketch.all_rows() {
            tables.entry(table).or_default().push(self.sketch.values(row));
        }
        tables.into_iter().map(|(id, rows)| (id, without_duplicates(self.catalog.table(id), rows))).collect()
    }

    fn obey_checks(&mut self, constraints: &Constraints, table: TableId, row: RowId) {
        let own = &constraints.tables[&table];
        for tries in 0..MOST_TRIES {
            let Some(position) = self.pick(&own.tested) else { return };
            if constraints.admits(table, &self.sketch.values(row)) {
                return;
            }
            let cell = self.sketch.cell(row, position);
            let ty = self.sketch.ty(cell);
            if tries >= MOST_TRIES / 2 || !self.sketch.is_chosen(cell) {
                let mut options = own.bounds.iter().flat_map(|bound| values::around(bound, ty)).collect_vec();
                options.extend(values::plain(ty, self.random.random_range(0..99)));
                let value = self.pick(&options).unwrap_or(Value::Null);
                self.sketch.write(cell, &value);
            }
        }
    }

    fn give_parent(&mut self, row: RowId, reference: &Reference, must_reuse: bool) {
        let own = self.sketch.key(row, &reference.columns);
        let parents = self.sketch.rows(reference.parent).to_vec();
        let found = parents.iter().copied().find(|&parent| self.sketch.key(parent, &reference.parent_columns) == own);
        if own.contains(&Value::Null) || self.sketch.size() > 2 * MOST_ROWS {
            return;
        }
        let cells = reference.columns.iter().map(|&position| self.sketch.cell(row, position)).collect_vec();
        let is_unread = |&position: &usize| !self.mentions.reads(self.sketch.table(row), position);
        let may_change = reference.columns.iter().all(is_unread) && cells.iter().all(|&cell| self.sketch.is_free(cell));
        let is_key = cells.iter().any(|&cell| self.sketch.is_key(cell));
        let old = found.or_else(|| parents.first().copied().filter(|_| must_reuse || may_change && !is_key));
        let parent = old.unwrap_or_else(|| self.new_row(reference.parent));
        for (&cell, &position) in cells.iter().zip(&reference.parent_columns) {
            let theirs = self.sketch.cell(parent, position);
            let (from, to) = if old.is_some() { (theirs, cell) } else { (cell, theirs) };
            self.sketch.write(to, &self.sketch.value(from).clone());
            self.sketch.link(cell, theirs);
        }
    }
}
