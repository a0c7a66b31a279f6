//! Taking a plan's steps in turn, and those of a recursive query again and again.

use spoolcast_algebra::{Action, Query, Symbols, Upkeep};
use spoolcast_catalog::Catalog;
use spoolcast_model::physical::{Destination, Input, Join, Loop, Operator, Physical, Rows, Step};

use crate::oracle::answer::Row;
use crate::oracle::check_recursion;
use crate::oracle::database::Database;
use crate::oracle::error::Error;
use crate::steps::access::IndexValues;
use crate::steps::action::Dispatch;
use crate::steps::rows::{PlacedRows, RowEvaluator};
use crate::steps::spools::SpoolState;

/// The AMPs, while they run one plan.
pub struct PlanRunner<'a> {
    pub database: &'a Database,
    pub catalog: &'a Catalog,
    /// The statement's, with the columns and conditions that replay adds.
    pub symbols: Symbols,
    pub action: &'a Action,
    pub upkeep: &'a [Upkeep],
    pub plan: &'a Physical,
    pub amps: usize,
    /// One for each of the plan's spools.
    pub spools: Vec<SpoolState>,
    /// The rows that the action takes.
    pub action_rows: Vec<Row>,
    /// Whether a scalar subquery has returned several rows.
    pub overmatched: bool,
}

impl<'a> PlanRunner<'a> {
    pub fn new<R>(database: &'a Database, catalog: &'a Catalog, statement: &'a Query<R>, plan: &'a Physical) -> Self {
        Self {
            database,
            catalog,
            symbols: statement.symbols.clone(),
            action: &statement.action,
            upkeep: &statement.upkeep,
            plan,
            amps: plan.map.as_ref().map_or(catalog.system.amps, |map| map.amps) as usize,
            spools: vec![SpoolState::UNWRITTEN; plan.spools.len()],
            action_rows: Vec::new(),
            overmatched: false,
        }
    }

    pub fn evaluator(&self) -> RowEvaluator<'_> {
        RowEvaluator { symbols: &self.symbols, today: Some(self.catalog.system.current_date()) }
    }

    /// Runs every step, which leaves the statement's rows in `action_rows`.
    pub fn run_plan(&mut self) -> Result<(), Error> {
        let plan = self.plan;
        let mut next_step = 0;
        while let Some(step) = plan.steps.get(next_step) {
            if let Some(recursion) = plan.loops.iter().find(|recursion| recursion.steps.start == next_step) {
                self.run_loop(recursion)?;
                next_step = recursion.steps.end;
            } else {
                self.run_step(step)?;
                next_step += 1;
            }
        }
        self.send_result()
    }

    fn run_loop(&mut self, recursion: &Loop) -> Result<(), Error> {
        let plan = self.plan;
        let steps = &plan.steps[recursion.steps.clone()];
        let mut rounds = 0;
        let mut total_rows = 0;
        loop {
            let new_rows = self.read_spool(recursion.round)?.counts().sum::<usize>();
            if new_rows == 0 {
                return Ok(());
            }
            rounds += 1;
            total_rows += new_rows;
            check_recursion(rounds, total_rows)?;
            for step in steps {
                self.run_step(step)?;
            }
            let found = self.read_spool(recursion.next)?;
            self.spool_mut(recursion.round).replace_rows(found);
            for spool in steps.iter().flat_map(|step| plan.writes(step)) {
                if spool != recursion.all {
                    self.spool_mut(spool).clear();
                }
            }
        }
    }

    fn run_step(&mut self, step: &Step) -> Result<(), Error> {
        let is_nested = matches!(step.operator, Operator::Join(Join { probe: Some(_), .. }) | Operator::RowIdJoin);
        let mut inputs = Vec::new();
        for (position, input) in step.inputs.iter().enumerate() {
            let is_right = position == 1;
            let index_values = if is_nested && is_right { IndexValues::FromJoin } else { IndexValues::Constants };
            inputs.push(match (&step.operator, &input.rows) {
                (Operator::FastDelete(levels), Rows::Table(read)) => self.read_partitions(read, levels)?,
                _ => self.read_input(input, index_values)?,
            });
        }
        let more_inputs = inputs.split_off(inputs.len() - step.more_joins.len());
        let mut rows = self.apply_operator(&step.operator, inputs)?;
        for (join, input) in step.more_joins.iter().zip(more_inputs) {
            rows = self.join(join, rows, input)?;
        }
        let rows = rows.after_stages(&step.stages, self.evaluator())?;
        match step.destination {
            Destination::Spool(spool) => self.write_spool(spool, rows),
            Destination::Action if matches!(step.inputs[..], [Input { rows: Rows::Unit, .. }]) => {
                self.change_table(rows, Dispatch::ToOwner)
            }
            Destination::Action => self.change_table(rows, Dispatch::WhereRowsLie),
            Destination::JoinIndex { upkeep, .. } if step.reads().next().is_some() => {
                self.change_join_index(&self.upkeep[upkeep], rows)
            }
            // The step is sent to the AMP of a row of constants, and finds any other rows in the index itself.
            Destination::JoinIndex { .. } | Destination::None => Ok(()),
        }
    }

    fn read_input(&mut self, input: &Input, index_values: IndexValues) -> Result<PlacedRows, Error> {
        let rows = match &input.rows {
            Rows::Spool(spool) => self.read_spool(*spool)?,
            Rows::Table(read) => self.read_table(read, &input.stages, index_values)?,
            Rows::Empty(columns) => PlacedRows::empty(columns.iter(), self.amps),
            Rows::Unit => {
                let mut unit = PlacedRows::empty([], self.amps);
                unit.by_amp[self.amp_of_no_keys()].push(Row::new());
                unit
            }
        };
        rows.after_stages(&input.stages, self.evaluator())
    }
}
