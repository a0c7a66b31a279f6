//! Tables that are being made up. Cells that a join has made equal stay equal, whichever of them is written.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spoolcast_algebra::{DataType, TableId, Value};
use spoolcast_catalog::Catalog;

use crate::oracle::answer::{Row, canonical};
use crate::oracle::database::keys;

/// A row or a cell, by its place among all that were made.
pub type RowId = usize;
pub type CellId = usize;

/// A table's column by its position, or else which rows the table has.
pub type Part = (TableId, Option<usize>);

struct Cell {
    value: Value,
    ty: DataType,
    nullable: bool,
    table: TableId,
    position: usize,
    is_key: bool,
    /// The cell that has the list of those linked with this one.
    leader: CellId,
    linked: Vec<CellId>,
    /// Whether a condition asked for its value.
    is_chosen: bool,
}

struct SketchRow {
    table: TableId,
    first_cell: CellId,
    /// The row that it has turned out to be, by a key; at first itself.
    same_as: RowId,
}

pub struct Sketch<'a> {
    catalog: &'a Catalog,
    cells: Vec<Cell>,
    rows: Vec<SketchRow>,
    stored: BTreeMap<TableId, Vec<RowId>>,
    /// The tables in which two rows may have come to share a key.
    unsettled: Vec<TableId>,
    /// Grows with each change.
    pub version: usize,
    /// The version at which each part last changed.
    changed: FxHashMap<Part, usize>,
}

impl<'a> Sketch<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        Self {
            catalog,
            cells: Vec::new(),
            rows: Vec::new(),
            stored: BTreeMap::new(),
            unsettled: Vec::new(),
            version: 0,
            changed: FxHashMap::default(),
        }
    }

    pub fn add(&mut self, table: TableId, values: Row) -> RowId {
        let definition = self.catalog.table(table);
        let row = self.rows.len();
        self.rows.push(SketchRow { table, first_cell: self.cells.len(), same_as: row });
        for (position, (value, column)) in values.into_iter().zip(&definition.columns).enumerate() {
            let is_key = definition.keys().any(|key| key.contains(&position));
            let id = self.cells.len();
            let (ty, nullable) = (column.ty, column.nullable);
            self.cells.push(Cell {
                value,
                ty,
                nullable,
                table,
                position,
                is_key,
                leader: id,
                linked: vec![id],
                is_chosen: false,
            });
        }
        self.stored.entry(table).or_default().push(row);
        self.touch((table, None));
        row
    }

    pub fn remove(&mut self, row: RowId) {
        let row = self.resolved(row);
        self.stored.entry(self.rows[row].table).or_default().retain(|&other| other != row);
        self.touch((self.rows[row].table, None));
    }

    fn touch(&mut self, part: Part) {
        self.version += 1;
        self.changed.insert(part, self.version);
    }

    /// Whether any of some parts has changed since a version.
    pub fn has_changed(&self, parts: &[Part], since: usize) -> bool {
        since < self.version && parts.iter().any(|part| self.changed.get(part).is_some_and(|&version| version > since))
    }

    /// The row that stands for one which may have been merged into another.
    pub fn resolved(&self, mut row: RowId) -> RowId {
        while self.rows[row].same_as != row {
            row = self.rows[row].same_as;
        }
        row
    }

    pub fn rows(&self, table: TableId) -> &[RowId] {
        self.stored.get(&table).map_or(&[], Vec::as_slice)
    }

    /// Each stored row with its table.
    pub fn all_rows(&self) -> Vec<(TableId, RowId)> {
        self.stored.iter().flat_map(|(&table, rows)| rows.iter().map(move |&row| (table, row))).collect()
    }

    pub fn size(&self) -> usize {
        self.stored.values().map(Vec::len).sum()
    }

    pub fn is_stored(&self, row: RowId) -> bool {
        self.rows(self.rows[row].table).binary_search(&self.resolved(row)).is_ok()
    }

    pub fn cell(&self, row: RowId, position: usize) -> CellId {
        self.rows[self.resolved(row)].first_cell + position
    }

    pub fn value(&self, cell: CellId) -> &Value {
        &self.cells[cell].value
    }

    pub fn values(&self, row: RowId) -> Row {
        let width = self.catalog.table(self.rows[row].table).columns.len();
        (0..width).map(|position| self.value(self.cell(row, position)).clone()).collect()
    }

    /// Some of a row's values, as keys compare them.
    pub fn key(&self, row: RowId, positions: &[usize]) -> Row {
        let cells = positions.iter().map(|&position| &self.cells[self.cell(row, position)]);
        cells.map(|cell| canonical(&cell.value, cell.ty)).collect()
    }

    pub fn ty(&self, cell: CellId) -> DataType {
        self.cells[cell].ty
    }

    pub fn table(&self, row: RowId) -> TableId {
        self.rows[row].table
    }

    pub fn is_key(&self, cell: CellId) -> bool {
        self.cells[cell].is_key
    }

    pub fn is_chosen(&self, cell: CellId) -> bool {
        self.cells[self.cells[cell].leader].is_chosen
    }

    /// Whether a condition has had any say in a cell.
    pub fn is_free(&self, cell: CellId) -> bool {
        !self.is_chosen(cell) && self.cells[self.cells[cell].leader].linked.len() == 1
    }

    pub fn choose(&mut self, cell: CellId) {
        let leader = self.cells[cell].leader;
        self.cells[leader].is_chosen = true;
    }

    /// Gives a value to a cell and to those linked with it, as far as their types allow.
    pub fn write(&mut self, cell: CellId, value: &Value) {
        for id in self.cells[self.cells[cell].leader].linked.clone() {
            self.write_alone(id, value);
        }
    }

    pub fn write_alone(&mut self, id: CellId, value: &Value) {
        let cell = &mut self.cells[id];
        if let Ok(value) = value.cast(cell.ty)
            && (cell.nullable || !value.is_null())
            && value != cell.value
        {
            cell.value = value;
            let (table, position) = (cell.table, cell.position);
            if cell.is_key && !self.unsettled.contains(&table) {
                self.unsettled.push(table);
            }
            self.touch((table, Some(position)));
        }
    }

    /// Makes two cells equal for good. A value that was chosen wins over one that was not, and else the older does.
    pub fn link(&mut self, a: CellId, b: CellId) {
        let mut leaders = [a, b].map(|cell| self.cells[cell].leader);
        if leaders[0] == leaders[1] {
            return;
        }
        leaders.sort_by_key(|&leader| (!self.is_chosen(leader), self.value(leader).is_null(), leader));
        let [winner, loser] = leaders;
        let value = self.value(winner).clone();
        for id in std::mem::take(&mut self.cells[loser].linked) {
            self.write_alone(id, &value);
            self.cells[id].leader = winner;
            self.cells[winner].linked.push(id);
        }
    }

    /// Makes one row of any two that share a key.
    pub fn merge_by_keys(&mut self) {
        while let Some(table) = self.unsettled.pop() {
            let definition = self.catalog.table(table);
            for key in keys(definition) {
                let mut first_with = FxHashMap::default();
                for row in self.rows(table).to_vec() {
                    let first = *first_with.entry(self.key(row, &key)).or_insert(row);
                    if first != row {
                        (0..definition.columns.len())
                            .for_each(|at| self.link(self.cell(first, at), self.cell(row, at)));
                        self.remove(row);
                        self.rows[row].same_as = first;
                    }
                }
            }
        }
    }
}
