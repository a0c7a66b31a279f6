//! Replay: a plan's steps run over rows that lie on AMPs. A step sees only its own AMP's rows, and rows move only
//! where the plan sends them, so a wrong geography gives a wrong answer.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use spoolcast_algebra::{Action, Collation, ColumnId, Id, Origin, Query, Rel, Symbols, Value};
use spoolcast_catalog::Catalog;
use spoolcast_model::physical::{
    Destination, Distinct, Input, Join, Loop, Operator, Physical, Route, Rows, SpoolId, Step,
};

use self::operators::grouping;
use self::spread::{Evaluator, Spread};
use crate::oracle::action::{action_columns, action_order};
use crate::oracle::check_recursion;
use crate::oracle::relation::places;
use crate::{Answer, Database, Error, Row};

mod access;
mod hash;
mod operators;
mod spread;

/// What a plan gave.
#[derive(Clone, Debug)]
pub struct Replayed {
    pub answer: Answer,
    /// One for each of the plan's spools.
    pub spools: Vec<Measured>,
}

/// What a spool held. For one that a recursive query fills again and again, in its largest round.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Measured {
    /// Counting every copy.
    pub rows: usize,
    /// Rows on the fullest AMP over the mean, which counts as at least one row.
    pub skew: f64,
}

impl Database {
    /// Runs a plan of `statement` on the catalog's number of AMPs. If it fails, no table changes.
    pub fn replay<R>(&mut self, catalog: &Catalog, statement: &Query<R>, plan: &Physical) -> Result<Replayed, Error> {
        let amps = catalog.system.amps as usize;
        let mut machine = Machine {
            database: self,
            catalog,
            symbols: statement.symbols.clone(),
            action: &statement.action,
            plan,
            amps,
            spools: vec![None; plan.spools.len()],
            complete: vec![false; plan.spools.len()],
            measured: vec![Measured { rows: 0, skew: 1.0 }; plan.spools.len()],
            taken: Vec::new(),
            overmatched: false,
        };
        machine.run(0..plan.steps.len(), &plan.loops.iter().collect_vec())?;
        machine.send_result()?;
        let Machine { taken, measured, overmatched: false, .. } = machine else { return Err(Error::SeveralRows) };
        Ok(Replayed { answer: self.apply(catalog, &statement.symbols, &statement.action, taken)?, spools: measured })
    }
}

/// The AMPs, while they run one plan.
struct Machine<'a> {
    database: &'a Database,
    catalog: &'a Catalog,
    symbols: Symbols,
    action: &'a Action,
    plan: &'a Physical,
    amps: usize,
    /// Indexed by [`SpoolId`], as are `complete` and `measured`.
    spools: Vec<Option<Spread>>,
    /// Whether duplicates are gone and rows counted since the last write.
    complete: Vec<bool>,
    measured: Vec<Measured>,
    /// The rows that the action takes.
    taken: Vec<Row>,
    overmatched: bool,
}

impl Machine<'_> {
    fn evaluator(&self) -> Evaluator<'_> {
        Evaluator { symbols: &self.symbols, today: self.catalog.system.today }
    }

    fn run(&mut self, mut steps: Range<usize>, loops: &[&Loop]) -> Result<(), Error> {
        while let Some(at) = steps.next() {
            match loops.iter().find(|repeated| repeated.steps.start == at) {
                Some(repeated) => {
                    self.repeat(repeated)?;
                    steps.start = repeated.steps.end;
                }
                None => self.step(&self.plan.steps[at])?,
            }
        }
        Ok(())
    }

    fn repeat(&mut self, Loop { steps, round, next, all }: &Loop) -> Result<(), Error> {
        let (mut rounds, mut total) = (0, 0);
        while let rows @ 1.. = self.spool(*round)?.into_rows().count() {
            (rounds, total) = (rounds + 1, total + rows);
            check_recursion(rounds, total)?;
            self.run(steps.clone(), &[])?;
            self.spools[round.0 as usize] = Some(self.spool(*next)?);
            self.complete[round.0 as usize] = false;
            for step in &self.plan.steps[steps.clone()] {
                let Destination::Spool(written) = step.destination else { continue };
                let diverted = self.plan[written].split.as_ref().map(|split| split.spool);
                for spool in diverted.into_iter().chain([written]).filter(|spool| spool != all) {
                    self.spools[spool.0 as usize] = None;
                }
            }
        }
        Ok(())
    }

    fn step(&mut self, step: &Step) -> Result<(), Error> {
        let probes = matches!(step.operator, Operator::Join(Join { probe: Some(_), .. }) | Operator::RowIdJoin);
        let mut inputs = Vec::new();
        for (at, input) in step.inputs.iter().enumerate() {
            let rows = match &input.rows {
                Rows::Spool(spool) => self.spool(*spool)?,
                Rows::Table(read) => self.read(read, &input.stages, probes && at == 1)?,
                Rows::Empty(columns) => Spread::new(columns.iter(), self.amps),
                Rows::Unit => {
                    let mut unit = Spread::new([], self.amps);
                    unit.on[0].push(Row::new());
                    unit
                }
            };
            inputs.push(rows.through(&input.stages, self.evaluator())?);
        }
        let rows = self.operate(&step.operator, inputs)?.through(&step.stages, self.evaluator())?;
        match step.destination {
            Destination::Spool(spool) => self.write(spool, rows),
            // The parsing engine works out a row of constants, and sends the step to the AMP that owns it.
            Destination::Action if matches!(step.inputs[..], [Input { rows: Rows::Unit, .. }]) => {
                self.change(rows, Sent::ToOwner)
            }
            Destination::Action => self.change(rows, Sent::WhereRowsLie),
            Destination::None => Ok(()),
        }
    }

    fn write(&mut self, id: SpoolId, rows: Spread) -> Result<(), Error> {
        let (plan, columns) = (self.plan, rows.columns.clone());
        let kept = |spool: SpoolId| places(&self.symbols, &columns, plan[spool].columns.iter());
        let split = plan[id].split.as_ref();
        let kept = [kept(id)?, kept(split.map_or(id, |split| split.spool))?];
        for (amp, row) in rows.into_rows() {
            let evaluator = self.evaluator();
            let mut to = id;
            if let Some(split) = split
                && evaluator.value(split.key, &columns, &row)?.compare(&split.value, Collation::CaseBlind).is_eq()
            {
                to = split.spool;
            }
            let amp = match &plan[to].route {
                Route::Local | Route::Owner { row: None, .. } => Some(amp),
                Route::Hashed(keys) => Some(evaluator.hash(keys, &columns, &row)?.amp(self.amps)),
                Route::Duplicated => None,
                Route::Scattered => Some((amp + 1) % self.amps),
                Route::Owner { row: Some(place), .. } => Some(self.owner_of(*place, &columns, &row)?.unwrap_or(amp)),
            };
            let spool =
                self.spools[to.0 as usize].get_or_insert_with(|| Spread::new(plan[to].columns.iter(), self.amps));
            let rows = amp.map_or(&mut spool.everywhere, |amp| &mut spool.on[amp]);
            rows.push(kept[usize::from(to != id)].iter().map(|&at| row[at].clone()).collect());
            self.complete[to.0 as usize] = false;
        }
        Ok(())
    }

    /// The AMP of the table's row whose ROWID is in the column `place`, unless that is NULL.
    fn owner_of(&self, place: ColumnId, columns: &[ColumnId], row: &Row) -> Result<Option<usize>, Error> {
        let value = self.evaluator().value(self.symbols.read(place), columns, row)?;
        let (Value::Integer(at), Origin::RowId(source)) = (value, self.symbols[place].origin) else { return Ok(None) };
        let table = self.symbols[source].table;
        Ok(Some(self.owner(self.catalog.table(table), at as usize, &self.database.rows(table)[at as usize])))
    }

    /// The rows of a spool.
    fn spool(&mut self, id: SpoolId) -> Result<Spread, Error> {
        let (at, spool) = (id.0 as usize, &self.plan[id]);
        let mut rows = self.spools[at].take().unwrap_or_else(|| Spread::new(spool.columns.iter(), self.amps));
        if !std::mem::replace(&mut self.complete[at], true) {
            match spool.distinct {
                Some(Distinct::Equal) => {
                    rows = self.on_each_amp(grouping(spool.columns.clone(), Vec::new()), &[rows], &[])?
                }
                Some(Distinct::Identical) => rows.parts().for_each(|rows| *rows = rows.drain(..).unique().collect()),
                None => {}
            }
            let counts = rows.on.iter().map(|own| own.len() + rows.everywhere.len());
            let (total, fullest) = (counts.clone().sum(), counts.max().unwrap_or(0));
            if total > self.measured[at].rows {
                self.measured[at] =
                    Measured { rows: total, skew: fullest as f64 / (total as f64 / self.amps as f64).max(1.0) };
            }
        }
        Ok(self.spools[at].insert(rows).clone())
    }

    /// Hands rows to a statement that changes a table. An AMP can change only its own part of it.
    fn change(&mut self, mut rows: Spread, sent: Sent) -> Result<(), Error> {
        let columns = action_columns(self.action);
        rows.narrow(&self.symbols, columns.clone())?;
        for (amp, row) in rows.into_rows() {
            let owner = match self.action {
                Action::Update { row: place, .. }
                | Action::Delete { row: place, .. }
                | Action::Merge { row: place, .. } => self.owner_of(*place, &columns, &row)?,
                Action::Insert { .. } if sent == Sent::ToOwner => None,
                Action::Insert { table, values, .. } => {
                    let value =
                        |at: &usize| Some(self.symbols.read(values.iter().find(|value| value.position == *at)?.value));
                    let index = self.catalog.table(*table).primary_index.as_ref();
                    let keys: Option<Vec<_>> = index.and_then(|index| index.columns.iter().map(value).collect());
                    keys.map(|keys| self.evaluator().hash(&keys, &columns, &row))
                        .transpose()?
                        .map(|hash| hash.amp(self.amps))
                }
                Action::Select { .. } | Action::CollectStatistics { .. } => None,
            };
            if owner.is_some_and(|owner| owner != amp) {
                return Err(Error::Plan("a row is changed on an AMP that does not own it".into()));
            }
            self.taken.push(row);
        }
        Ok(())
    }

    /// Merges the rows of the result spool across AMPs, in the statement's order.
    fn send_result(&mut self) -> Result<(), Error> {
        let Some(result) = self.plan.result else { return Ok(()) };
        let rows = self.spool(result)?.gathered();
        let all = Rel::Keep { columns: Arc::new(rows.columns.iter().copied().collect()), input: Id::from(0) };
        self.taken =
            self.on_all(all, [rows], action_order(self.action))?.select(&self.symbols, action_columns(self.action))?;
        Ok(())
    }
}

/// Which AMPs a step that changes a table is sent to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sent {
    WhereRowsLie,
    ToOwner,
}
