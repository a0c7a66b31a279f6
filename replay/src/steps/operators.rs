//! What each kind of step computes, and where it leaves its rows.

use std::sync::Arc;

use itertools::Itertools;
use spoolcast_algebra::{
    Binding, Column, ColumnId, ColumnSet, DataType, Grouping, Origin, Rel, Rollup, ScalarId, Value, Window,
};
use spoolcast_model::physical::{Join, Operator, Probe};

use crate::oracle::error::Error;
use crate::oracle::relation::Relation;
use crate::steps::amps::input_id;
use crate::steps::hash::RowHash;
use crate::steps::rows::PlacedRows;
use crate::steps::runner::PlanRunner;

/// The operator that groups a step's one input.
pub fn aggregation(keys: ColumnSet, calls: Vec<Binding>) -> Rel {
    Rel::Aggregate { grouping: Arc::new(Grouping::new(keys, calls)), input: input_id(0) }
}

impl PlanRunner<'_> {
    pub fn apply_operator(&mut self, operator: &Operator, inputs: Vec<PlacedRows>) -> Result<PlacedRows, Error> {
        let mut inputs = inputs.into_iter();
        let Some(input) = inputs.next() else { return Ok(PlacedRows::empty([], self.amps)) };
        match operator {
            Operator::Retrieve | Operator::FastDelete(_) | Operator::RowIdJoin | Operator::Lock | Operator::End => {
                Ok(input)
            }
            Operator::Join(join) => {
                let right = inputs.next().ok_or_else(|| Error::Plan("a join has only one input".into()))?;
                self.join(join, input, right)
            }
            // An aggregate without keys has a row even where no AMP has any input.
            Operator::Sum { keys, calls, global, .. } if *global || input.counts().all(|count| count == 0) => {
                let groups = self.on_all_rows(aggregation(keys.clone(), calls.clone()), [input.gathered()], &[])?;
                let keys = keys.iter().map(|key| self.symbols.read(key)).collect_vec();
                self.place_by_hash(groups, &keys)
            }
            Operator::Sum { keys, calls, .. } => {
                self.on_each_amp(aggregation(keys.clone(), calls.clone()), &[input], &[])
            }
            Operator::Rollup { rollup, calls } => {
                let rollup = Arc::new(Rollup { calls: calls.clone(), ..Rollup::clone(rollup) });
                let groups = self.on_all_rows(Rel::Rollup { rollup, input: input_id(0) }, [input.gathered()], &[])?;
                self.place_anywhere(groups)
            }
            Operator::Window { window, calls, global } => {
                let window = Arc::new(Window { calls: calls.clone(), ..Window::clone(window) });
                let rel = Rel::Window { window, input: input_id(0) };
                if !global {
                    return self.on_each_amp(rel, &[input], &[]);
                }
                let rows = self.on_all_rows(rel, [input.gathered()], &[])?;
                self.place_anywhere(rows)
            }
            Operator::Top(top) => {
                let rel = Rel::Top { top: top.clone(), input: input_id(0) };
                let rows = self.on_all_rows(rel, [input.gathered()], &[])?;
                self.place_by_hash(rows, &[])
            }
            Operator::Sample(sample) => {
                let tag = self.new_amp_tag();
                self.place_by_tag(input.tagged(tag).sampled(sample), tag)
            }
            Operator::NullCheck { key } => self.null_check(*key, input),
            Operator::Dispatch { values } => self.dispatch(values, input),
        }
    }

    pub fn join(&mut self, join: &Join, mut left: PlacedRows, mut right: PlacedRows) -> Result<PlacedRows, Error> {
        let rel = Rel::Join { kind: join.kind, on: join.on, inputs: [input_id(0), input_id(1)] };
        if let Some(spool) = join.null_check {
            // The witnesses have only the columns that the condition reads.
            let witnesses = self.read_spool(spool)?.gathered();
            let read = right.columns.iter().copied().filter(|&column| self.symbols[join.on].columns.contains(column));
            right.narrow(&self.symbols, read.collect())?;
            right.duplicated.extend(witnesses.select(&self.symbols, right.columns.iter().copied())?);
        }
        match join.on_amps_of {
            Some(0) => right.keep_amps_of(&left),
            Some(_) => left.keep_amps_of(&right),
            None => {}
        }
        match &join.probe {
            None => self.on_each_amp(rel, &[left, right], &[]),
            Some(probe) => self.nested_join(rel, probe, left, right),
        }
    }

    /// Left rows meet the table's rows where its index entries lie, and each result goes to the AMP of its table row.
    fn nested_join(
        &mut self,
        rel: Rel,
        probe: &Probe,
        left: PlacedRows,
        table: PlacedRows,
    ) -> Result<PlacedRows, Error> {
        let tag = self.new_amp_tag();
        let table = table.tagged(tag);
        let joined = match probe {
            Probe::Remote => self.on_all_rows(rel, [left.gathered(), table], &[])?,
            Probe::Local => {
                let index_entries = self.place_by_tag(table, tag)?;
                self.on_each_amp(rel, &[left, index_entries], &[])?.gathered()
            }
            Probe::Hashed(keys) => {
                let index_entries = self.place_by_hash(table, keys)?;
                self.on_each_amp(rel, &[left, index_entries], &[])?.gathered()
            }
        };
        self.place_by_tag(joined, tag)
    }

    /// A row in which `key` has a value and one in which it is NULL, where there are such.
    fn null_check(&self, key: ScalarId, input: PlacedRows) -> Result<PlacedRows, Error> {
        let Relation { columns, rows } = input.gathered();
        let mut with_value = None;
        let mut with_null = None;
        for row in rows {
            if self.evaluator().value(key, &columns, &row)?.is_null() {
                with_null = Some(row);
            } else {
                with_value = Some(row);
            }
        }
        self.place_by_hash(Relation { columns, rows: with_value.into_iter().chain(with_null).collect() }, &[])
    }

    /// Gives parameters their values for all later steps, which may then look them up and eliminate partitions.
    fn dispatch(&mut self, values: &[(ScalarId, ColumnId)], input: PlacedRows) -> Result<PlacedRows, Error> {
        let rows = input.gathered().select(&self.symbols, values.iter().map(|&(_, column)| column))?;
        self.overmatched |= rows.len() > 1;
        for (place, &(parameter, _)) in values.iter().enumerate() {
            self.symbols.supply(parameter, rows.first().map_or(Value::Null, |row| row[place].clone()));
        }
        Ok(PlacedRows::empty([], self.amps))
    }

    /// Where rows lie that are hashed on nothing, such as a total.
    pub fn amp_of_no_keys(&self) -> usize {
        RowHash::default().amp(self.amps)
    }

    fn place_by_hash(&self, rows: Relation, keys: &[ScalarId]) -> Result<PlacedRows, Error> {
        PlacedRows::place(rows, self.amps, |_, columns, row| {
            Ok(self.evaluator().hash(keys, columns, row)?.amp(self.amps))
        })
    }

    /// Deals out rows that may lie anywhere, so that a plan which counts on their place goes wrong.
    fn place_anywhere(&self, rows: Relation) -> Result<PlacedRows, Error> {
        PlacedRows::place(rows, self.amps, |number, _, _| Ok(number % self.amps))
    }

    /// A column to carry a row's AMP through an operator.
    fn new_amp_tag(&mut self) -> ColumnId {
        self.symbols.add_column(Column { name: "amp".into(), ty: DataType::Integer, origin: Origin::Derived })
    }

    /// Puts each row on the AMP that its tag names, or anywhere if it has none.
    fn place_by_tag(&self, rows: Relation, tag: ColumnId) -> Result<PlacedRows, Error> {
        let Some(tag_place) = rows.columns.iter().position(|&column| column == tag) else {
            return self.place_anywhere(rows);
        };
        PlacedRows::place(rows, self.amps, |number, _, row| match row[tag_place] {
            Value::Integer(amp) => Ok(amp as usize),
            _ => Ok(number % self.amps),
        })
    }
}
