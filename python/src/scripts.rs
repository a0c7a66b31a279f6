//! The functions that take whole scripts.

use std::path::PathBuf;

use pyo3::prelude::*;
use rand::SeedableRng;
use serde_json::json;
use spoolcast::advice::Advisor;
use spoolcast::model::simulate::Simulator;
use spoolcast::rules::Selection;
use spoolcast::simulation::{Mix, Rate, plot};
use spoolcast::{Error, Planner, Script};

use crate::catalog::Catalog;
use crate::convert::{Object, Raise, pairs, refuse, result, warn};
use crate::planner::Engine;
use crate::run::run;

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
    let (inputs, catalog) = (catalog.statements(py, sql, files)?, catalog.catalog.clone());
    let (fields, warnings) = Engine::new(planner, Selection::All)?.run(py, true, move |planner, _| {
        let mut script = Script::new(catalog.clone(), inputs)?;
        let statements: Vec<_> = script.by_ref().collect();
        statements.iter().try_for_each(|statement| statement.read().map(drop))?;
        let mut entries = Vec::new();
        for (statement, queries) in
            statements.iter().zip(Advisor { planner, spool_limit, ..Advisor::default() }.advise(&statements))
        {
            for advice in queries {
                let advice = advice?;
                let mut entry = json!(advice);
                entry["time_spent"] = json!(advice.time_spent(&statement.catalog.system));
                (entry["file"], entry["line"]) = (statement.file().into(), statement.line.into());
                entries.push(entry);
            }
        }
        Ok((json!({ "statements": entries, "unread": script.unread(&statements) }), new_warnings(&script, &catalog)))
    })?;
    warnings.iter().try_for_each(|warning| warn(py, warning))?;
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
    if !(1.0..=1e8).contains(&seconds) {
        return refuse(py, format!("`seconds` must be from 1 to 1e8, not {seconds}"));
    }
    let (inputs, catalog) = (catalog.statements(py, sql, files)?, catalog.catalog.clone());
    let rates = pairs(rates)?.into_iter().map(|(name, rate)| format!("{name}={rate}").parse::<Rate>().raise(py));
    let mut rates: Vec<Rate> = rates.collect::<PyResult<_>>()?;
    let (fields, warnings) = run(py, true, move |progress| {
        let (mut script, mut mix) = (Script::new(catalog.clone(), inputs)?, Mix::default());
        script.try_for_each(|statement| mix.add(&Planner::default(), &statement))?;
        // The command line draws in the same way.
        let (system, mut random) = (&script.catalog().system, rand_pcg::Pcg64::seed_from_u64(!seed));
        if rates.is_empty() {
            rates.push(mix.busy_rate(system)?);
        }
        let (mut workload, simulator) =
            (mix.workload(&rates, seconds, system, &mut random)?, Simulator::new(system, seed));
        workload.add_other_work(system, &mut random)?;
        simulator.check(&workload)?;
        // The simulator has no way to be told to stop, so an interruption unwinds it, without a panic's message.
        let stop = || std::panic::resume_unwind(Box::new(Error::usage("interrupted")));
        let outcome = simulator.run(&workload, |done| progress(done).continue_value().unwrap_or_else(stop));
        let svg = plot::svg(&outcome.timeline, system.load.ordinary_awts());
        Ok((json!({ "svg": svg, "outcome": outcome }), new_warnings(&script, &catalog)))
    })?;
    warnings.iter().try_for_each(|warning| warn(py, warning))?;
    result(py, "Simulation", fields)
}

/// The warnings of a script, but for those that its catalog has given already.
fn new_warnings(script: &Script, catalog: &spoolcast::Catalog) -> Vec<String> {
    let known = catalog.unmatched_statistics();
    script.warnings().into_iter().filter(|warning| !known.contains(warning)).collect()
}
