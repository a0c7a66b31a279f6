//! What both kinds of nested join need: a table in place, and values for one of its indexes.

use spoolcast_algebra::{Op, Scalar, ScalarId, Scalars};

use crate::physical::builder::Built;
use crate::physical::candidate::Candidate;
use crate::physical::costing::Costing;
use crate::physical::hash_key::HashKey;
use crate::physical::memo::{Memo, Required};
use crate::physical::plan::Rows;
use crate::physical::route::Route;
use crate::prepare::{FilteredTable, JoinableIndex, LogicalJoin, Side, TableRead};
use crate::steps::Access;

/// An index of the table on one side of a join.
#[derive(Clone, Copy, Debug)]
pub(crate) struct IndexedInput {
    /// The side of the table. The other input's rows are looked up in it.
    pub side: Side,
    /// A place among the table's [`FilteredTable::indexes`].
    pub index: usize,
}

/// What fixes the columns of an index in a join.
#[derive(Default)]
pub(crate) struct IndexValues {
    /// Scalars of the other input, and constants.
    pub values: Scalars,
    /// IN lists among the table's conditions.
    pub lists: Scalars,
}

impl IndexedInput {
    /// Each index of the table on one side, if there is a table.
    pub fn each<'a>(
        costing: &'a Costing,
        join: &LogicalJoin,
        side: Side,
    ) -> impl Iterator<Item = (IndexedInput, &'a JoinableIndex)> + use<'a> {
        let indexes = costing.prepared.table(join.inputs[side]).map_or(&[][..], |table| &table.indexes);
        indexes.iter().enumerate().map(move |(index, joinable)| (IndexedInput { side, index }, joinable))
    }

    pub(super) fn table<'a>(&self, costing: &'a Costing, join: &LogicalJoin) -> &'a FilteredTable {
        costing.prepared.table(join.inputs[self.side]).expect("a nested join has a table")
    }

    pub(super) fn index<'a>(&self, costing: &'a Costing, join: &LogicalJoin) -> &'a JoinableIndex {
        &self.table(costing, join).indexes[self.index]
    }

    /// The index's columns, each named by its representative in the table's class.
    pub(super) fn columns(&self, costing: &Costing, join: &LogicalJoin) -> Scalars {
        let canonical = |&column: &ScalarId| costing.prepared.estimates.canonical(join.inputs[self.side], column);
        self.index(costing, join).columns.iter().map(canonical).collect()
    }

    /// The other input's scalars, or the constants, that fix each column of the index.
    pub fn values(&self, costing: &Costing, join: &LogicalJoin) -> Option<Scalars> {
        self.columns(costing, join).into_iter().map(|column| self.value(costing, join, column)).collect()
    }

    /// The same where IN lists fix the columns that nothing else does. `None` unless the join fixes some column.
    pub fn values_and_lists(&self, costing: &Costing, join: &LogicalJoin) -> Option<IndexValues> {
        let symbols = costing.query.symbols;
        let mut fixed = IndexValues::default();
        for (&column, canonical) in self.index(costing, join).columns.iter().zip(self.columns(costing, join)) {
            if let Some(value) = self.value(costing, join, canonical) {
                fixed.values.push(value);
                continue;
            }
            let lists_column = |&&term: &&ScalarId| {
                let Scalar { op, args, .. } = &symbols[term];
                *op == Op::In && args[0] == column && args[1..].iter().all(|&value| costing.query.is_constant(value))
            };
            fixed.lists.push(*self.table(costing, join).conditions.iter().find(lists_column)?);
        }
        fixed.values.iter().any(|&value| join.partner(self.side.other(), value).is_some()).then_some(fixed)
    }

    fn value(&self, costing: &Costing, join: &LogicalJoin, column: ScalarId) -> Option<ScalarId> {
        join.partner(self.side, column).or_else(|| costing.query.is_constant(column).then_some(column))
    }

    /// How the other input's rows reach the table on one side, if its primary index is fixed only with IN lists.
    pub fn route_through_lists(costing: &Costing, join: &LogicalJoin, side: Side) -> Option<Route<HashKey>> {
        let (primary, index) = IndexedInput::each(costing, join, side).next()?;
        if index.secondary.is_some() || index.columns.len() < 2 {
            return None;
        }
        let IndexValues { values, lists } = primary.values_and_lists(costing, join)?;
        (!lists.is_empty()).then(|| Route::Listed { key: costing.keys.of(values), lists: costing.keys.of(lists) })
    }

    /// The table in place. Its access path does not matter, since the join reads it through the index.
    pub(super) fn table_in_place<'a>(&self, memo: &mut impl Memo<'a>, join: &LogicalJoin) -> Option<&'a Candidate<'a>> {
        if !memo.fixed_choices().lets_read_in_place(join, self.side) {
            return None;
        }
        let costing = memo.costing();
        let mut stored = memo.winners(join.inputs[self.side], Required::Local).iter().copied();
        stored.find(|local| costing.is_own_table(&local.rows))
    }

    /// The inputs as a nested join's step has them: first the rows to look up, then the table, read through the index.
    pub(super) fn step_inputs(&self, costing: &Costing, join: &LogicalJoin, inputs: [Built; 2]) -> [Built; 2] {
        let [mut table, outer] = self.side.own_and_other(inputs);
        let index = self.index(costing, join);
        let access = match index.secondary {
            None => Access::PrimaryIndex,
            Some(_) if index.is_unique => Access::UniqueIndex,
            Some(_) => Access::SecondaryIndex,
        };
        let scan = costing.prepared.path(self.table(costing, join).scan());
        table.source.input().rows = Rows::Table(TableRead { access, index: index.secondary, ..scan.read });
        [outer, table]
    }
}
