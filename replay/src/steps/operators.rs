//! What each kind of step computes, and where it leaves its rows.

use std::sync::Arc;

use itertools::Itertools;
use spoolcast_algebra::{
    Binding, Column, ColumnId, ColumnSet, DataType, DefinitionId, Facts, Grouping, Id, Name, Origin, Reader, Rel,
    Rollup, SortKey, Tree, Value, Window,
};
use spoolcast_model::physical::{Join, Operator, Probe};

use super::Machine;
use super::spread::Spread;
use crate::oracle::relation::{Relation, pick, places};
use crate::oracle::sqlite::{Fragment, Sqlite};
use crate::{Error, Row};

/// The places of an operator's inputs in the tree that [`Machine::on_each_amp`] builds.
fn input(at: usize) -> Id {
    Id::from(at)
}

pub fn grouping(keys: ColumnSet, calls: Vec<Binding>) -> Rel {
    Rel::Aggregate { grouping: Arc::new(Grouping { keys, calls }), input: input(0) }
}

impl Machine<'_> {
    pub fn operate(&mut self, operator: &Operator, mut inputs: Vec<Spread>) -> Result<Spread, Error> {
        if inputs.is_empty() {
            return Ok(Spread::new([], self.amps));
        }
        let (first, amps) = (inputs.swap_remove(0), self.amps);
        match operator {
            Operator::Retrieve | Operator::RowIdJoin | Operator::Lock | Operator::End => Ok(first),
            Operator::Join(join) => self.join(join, first, inputs.swap_remove(0)),
            Operator::Sum { keys, calls, global } => self.sum(keys, calls.clone(), *global, first),
            Operator::Rollup { rollup, calls } => {
                let rollup = Arc::new(Rollup { calls: calls.clone(), ..Rollup::clone(rollup) });
                let rows = self.on_all(Rel::Rollup { rollup, input: input(0) }, [first.gathered()], &[])?;
                self.anywhere(rows)
            }
            Operator::Window { window, calls, global } => {
                let window = Arc::new(Window { calls: calls.clone(), ..Window::clone(window) });
                let rel = Rel::Window { window, input: input(0) };
                match global {
                    true => self.on_all(rel, [first.gathered()], &[]).and_then(|rows| self.anywhere(rows)),
                    false => self.on_each_amp(rel, &[first], &[]),
                }
            }
            Operator::Top(top) => {
                let rows = self.on_all(Rel::Top { top: top.clone(), input: input(0) }, [first.gathered()], &[])?;
                Spread::placed(rows, amps, |_, _, _| Ok(0))
            }
            Operator::Sample(sample) => {
                let tag = self.new_tag();
                self.as_tagged(first.tagged(tag).sampled(sample), tag)
            }
            Operator::NullCheck { key } => {
                let Relation { columns, rows } = first.gathered();
                let mut witnesses = [None, None];
                for row in rows {
                    let is_null = self.evaluator().value(*key, &columns, &row)?.is_null();
                    witnesses[usize::from(is_null)] = Some(row);
                }
                Spread::placed(
                    Relation { columns, rows: witnesses.into_iter().flatten().collect() },
                    amps,
                    |_, _, _| Ok(0),
                )
            }
        }
    }

    fn join(&mut self, join: &Join, left: Spread, mut right: Spread) -> Result<Spread, Error> {
        let rel = Rel::Join { kind: join.kind, on: join.on, inputs: [input(0), input(1)] };
        if let Some(spool) = join.null_check {
            let witnesses = self.spool(spool)?.gathered();
            let read = right.columns.iter().copied().filter(|&column| self.symbols[join.on].columns.contains(column));
            right.narrow(&self.symbols, read.collect())?;
            right.everywhere.extend(witnesses.select(&self.symbols, right.columns.iter().copied())?);
        }
        let Some(probe) = &join.probe else { return self.on_each_amp(rel, &[left, right], &[]) };
        let tag = self.new_tag();
        let (right, evaluator) = (right.tagged(tag), self.evaluator());
        let right = match probe {
            Probe::Remote => {
                return self.on_all(rel, [left.gathered(), right], &[]).and_then(|rows| self.as_tagged(rows, tag));
            }
            Probe::Local => self.as_tagged(right, tag)?,
            Probe::Hashed(keys) => Spread::placed(right, self.amps, |_, columns, row| {
                Ok(evaluator.hash(keys, columns, row)?.amp(self.amps))
            })?,
        };
        let joined = self.on_each_amp(rel, &[left, right], &[])?;
        self.as_tagged(joined.gathered(), tag)
    }

    fn sum(&mut self, keys: &ColumnSet, calls: Vec<Binding>, global: bool, rows: Spread) -> Result<Spread, Error> {
        let rel = grouping(keys.clone(), calls);
        let is_empty = (0..self.amps).all(|amp| rows.seen_by(amp).next().is_none());
        if !global && !is_empty {
            return self.on_each_amp(rel, &[rows], &[]);
        }
        let groups = self.on_all(rel, [rows.gathered()], &[])?;
        let (keys, evaluator) = (keys.iter().map(|key| self.symbols.read(key)).collect_vec(), self.evaluator());
        Spread::placed(groups, self.amps, |_, columns, row| Ok(evaluator.hash(&keys, columns, row)?.amp(self.amps)))
    }

    /// Runs an operator once for each AMP that has rows, on those rows alone.
    pub fn on_each_amp(&mut self, rel: Rel, inputs: &[Spread], order: &[SortKey]) -> Result<Spread, Error> {
        let reader = |input: &Spread| {
            let columns = input.columns.iter().map(|&column| (column, column)).collect();
            Rel::Shared(Arc::new(Reader { definition: DefinitionId(0), alias: Name::default(), columns }))
        };
        let mut tree = Tree(inputs.iter().map(reader).collect());
        let (root, symbols) = (tree.add(rel), &self.symbols);
        let facts = &tree.facts(symbols);
        let Facts { columns, outer, .. } = &facts[inputs.len()];
        if let Some(column) = outer.iter().next() {
            return Err(Error::missing(symbols, column));
        }
        let mut result = Spread::new(columns.iter(), inputs[0].on.len());
        let fragment = Fragment { tree: &tree, facts, root, columns: &result.columns, order };
        let ((), overmatched) = Sqlite::with(symbols, self.catalog.system.today, |sqlite| {
            // AMPs that have only duplicated rows all get the same result.
            let mut idle: Option<Vec<Row>> =
                (result.on.len() > 1 && inputs.iter().all(|input| input.everywhere.is_empty())).then(Vec::new);
            for (amp, rows) in result.on.iter_mut().enumerate() {
                let mut run = || {
                    sqlite.run(fragment, &mut |_, leaf, columns| {
                        let input = &inputs[usize::from(leaf)];
                        Ok(pick(input.seen_by(amp), &places(symbols, &input.columns, columns.iter().copied())?))
                    })
                };
                *rows = match &idle {
                    _ if inputs.iter().any(|input| !input.on[amp].is_empty()) => run()?,
                    Some(rows) => rows.clone(),
                    None => idle.insert(run()?).clone(),
                };
            }
            Ok(())
        })?;
        self.overmatched |= overmatched;
        Ok(result)
    }

    /// Runs an operator that sees the rows of all AMPs.
    pub fn on_all<const N: usize>(
        &mut self,
        rel: Rel,
        inputs: [Relation; N],
        order: &[SortKey],
    ) -> Result<Relation, Error> {
        let inputs =
            inputs.map(|Relation { columns, rows }| Spread { columns, on: vec![rows], everywhere: Vec::new() });
        Ok(self.on_each_amp(rel, &inputs, order)?.gathered())
    }

    /// Deals out rows that may lie anywhere, so that a plan which counts on their place goes wrong.
    fn anywhere(&self, rows: Relation) -> Result<Spread, Error> {
        Spread::placed(rows, self.amps, |number, _, _| Ok(number))
    }

    /// A column to carry a row's AMP through an operator.
    fn new_tag(&mut self) -> ColumnId {
        self.symbols.add_column(Column { name: "amp".into(), ty: DataType::Integer, origin: Origin::Derived })
    }

    /// Puts each row on the AMP that its tag names, or anywhere if it has none.
    fn as_tagged(&self, rows: Relation, tag: ColumnId) -> Result<Spread, Error> {
        let at = rows.columns.iter().position(|&column| column == tag);
        Spread::placed(rows, self.amps, |number, _, row| match at.map(|at| &row[at]) {
            Some(&Value::Integer(amp)) => Ok(amp as usize),
            _ => Ok(number),
        })
    }
}
