//! The functions that take whole scripts.

use std::path::PathBuf;

use pyo3::prelude::*;
use serde_json::json;
use spoolcast::advice::Advisor;
use spoolcast::rules::Selection;
use spoolcast::simulation::{Arrivals, SimulationOptions};
use spoolcast::{Script, ScriptQuery};

use crate::catalog::Catalog;
use crate::convert::{Object, Raise, pairs, result};
use crate::planner::Engine;
use crate::run::{Length, run, unwinding_on_stop};

/// Names what is wrong with each statement, with priced fixes. `spool_limit` is the user's spool space in bytes.
#[pyfunction]
#[pyo3(signature = (catalog, sql=None, *, files=None, spool_limit=None, planner=None))]
pub fn advise<'py>(
    py: Python<'py>,
    catalog: &Catalog,
    sql: Option<&Object>,
    files: Option<Vec<PathBuf>>,
    spool_limit: Option<f64>,
    planner: Option<&Object>,
) -> PyResult<Object<'py>> {
    let inputs = catalog.statements(py, sql, files)?;
    let start = catalog.catalog.clone();
    let (fields, warnings) = Engine::new(planner, Selection::All)?.run(py, Length::Long, move |planner, _| {
        let mut script = Script::new(start, inputs)?;
        let statements: Vec<_> = script.by_ref().collect();
        // Advice takes long, and a fault would be raised after it all the same.
        for statement in &statements {
            statement.read()?;
        }
        let all = Advisor { planner, spool_limit, ..Advisor::default() }.advise(&statements);
        let advised = |query: ScriptQuery| all[query.statement.number][query.part].clone();
        let mut entries = Vec::new();
        for entry in statements.iter().flat_map(|statement| statement.answer(advised)) {
            if let Some(error) = entry.error {
                return Err(error);
            }
            if entry.answer.is_some() {
                entries.push(entry);
            }
        }
        Ok((json!({ "statements": entries, "unread": script.unread(&statements) }), script.warnings()))
    })?;
    catalog.warn_of_new(py, &warnings)?;
    result(py, "Advice", fields)
}

/// Simulates statements that arrive at `rates`, by name: a number a second, or text such as "3/min@low".
#[pyfunction]
#[pyo3(signature = (catalog, sql=None, *, files=None, rates=None, seconds=3600.0, seed=1))]
pub fn simulate<'py>(
    py: Python<'py>,
    catalog: &Catalog,
    sql: Option<&Object>,
    files: Option<Vec<PathBuf>>,
    rates: Option<&Object>,
    seconds: f64,
    seed: u64,
) -> PyResult<Object<'py>> {
    let mut options = SimulationOptions { seconds: Some(seconds), seed, ..SimulationOptions::default() };
    for (name, rate) in pairs(rates)? {
        options.rates.push(format!("{name}={rate}").parse().raise(py)?);
    }
    let inputs = catalog.statements(py, sql, files)?;
    let start = catalog.catalog.clone();
    let (fields, warnings) = run(py, Length::Long, move |progress| {
        let mut script = Script::new(start, inputs)?;
        let simulation = Arrivals::at_rates(&mut script, &options, Err)?.simulate(unwinding_on_stop(progress))?;
        Ok((json!({ "svg": simulation.svg(), "outcome": simulation }), script.warnings()))
    })?;
    catalog.warn_of_new(py, &warnings)?;
    result(py, "Simulation", fields)
}
