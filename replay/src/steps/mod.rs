//! Replay: a plan's steps run over rows that lie on AMPs. A step sees only its own AMP's rows, and rows move only
//! where the plan sends them, so a wrong geography gives a wrong answer.
//!
//! `runner` takes the steps in turn. Each reads tables (`access`, `lookups`) and `spools`, applies one of the
//! `operators` on the `amps`, and writes a spool or hands its rows to the statement's `action`.

mod access;
mod action;
mod amps;
mod hash;
mod lookups;
mod operators;
mod rows;
mod runner;
mod spools;

use spoolcast_algebra::Query;
use spoolcast_catalog::Catalog;
use spoolcast_model::Physical;

use crate::oracle::answer::Answer;
use crate::oracle::database::Database;
use crate::oracle::error::Error;
use crate::steps::runner::PlanRunner;
pub use crate::steps::spools::Measured;

/// What a plan gave.
#[derive(Clone, Debug)]
pub struct Replayed {
    /// The rows that it returned, or how many it changed.
    pub answer: Answer,
    /// One for each of the plan's spools.
    pub spools: Vec<Measured>,
}

impl Database {
    /// Runs a plan of `statement` on the catalog's number of AMPs. If it fails, no table changes.
    pub fn replay<R>(&mut self, catalog: &Catalog, statement: &Query<R>, plan: &Physical) -> Result<Replayed, Error> {
        let database = self.with_join_indexes(catalog, &statement.symbols)?;
        let mut runner = PlanRunner::new(&database, catalog, statement, plan);
        runner.run_plan()?;
        if runner.overmatched {
            return Err(Error::SeveralRows);
        }
        let spools = runner.spools.iter().map(|spool| spool.measured).collect();
        let rows = runner.action_rows;
        let answer = self.apply(catalog, &statement.symbols, &statement.action, rows)?;
        Ok(Replayed { answer, spools })
    }
}
