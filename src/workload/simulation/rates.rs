//! Statements that arrive at random, at given rates.

use std::path::Path;

use itertools::Itertools;
use rand::Rng;
use spoolcast_catalog::System;
use spoolcast_model::queue::simulate::{Request, Workload};

use super::options::Rate;
use super::request::request_of;
use crate::input::{Error, Result};
use crate::planner::Statement;

/// The load at the default rate: busy enough for queues to form, and far from having no steady state.
const BUSY_SHARE: f64 = 0.7;
/// Quick queries would need thousands a second for that, and so take long to simulate.
const HIGHEST_DEFAULT_RATE: f64 = 1.0;

/// The statements of a script, ready to arrive.
#[derive(Default)]
pub(super) struct StatementMix {
    statements: Vec<MixedStatement>,
}

struct MixedStatement {
    /// Without its folder.
    file_name: String,
    line: usize,
    request: Request,
}

impl MixedStatement {
    /// See [`Rate::statements`].
    fn is_selected_by(&self, selection: Option<&str>) -> bool {
        let Some(selection) = selection else { return self.request.cacheable };
        let file = selection.strip_suffix(&format!(":{}", self.line)).unwrap_or(selection);
        let name = Path::new(file).file_name().unwrap_or_default();
        name == self.file_name.as_str() || Some(name) == Path::new(&self.file_name).file_stem()
    }
}

impl StatementMix {
    pub fn add(&mut self, statement: &Statement) -> Result<()> {
        let file_name = Path::new(statement.file()).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let line = statement.line;
        let request = request_of(&format!("{file_name}:{line}"), statement).map_err(|error| statement.locate(error))?;
        if !statement.read()?.is_skipped() {
            self.statements.push(MixedStatement { file_name, line, request });
        }
        Ok(())
    }

    /// The rate of all queries that keeps the CPU or the disk busy.
    pub fn busy_rate(&self, system: &System) -> Result<Rate> {
        let queries = self.selected(None)?;
        let steps = || queries.iter().flat_map(|request| request.stages.iter().flatten());
        let share = |amps: u32| f64::from(amps) / f64::from(system.amps) / queries.len() as f64;
        let cpu: f64 = steps().map(|step| step.fullest.cpu * share(step.amps)).sum();
        let disk: f64 = steps().map(|step| step.fullest.disk * share(step.amps)).sum();
        let per_second = (BUSY_SHARE / cpu.max(disk)).min(HIGHEST_DEFAULT_RATE);
        Ok(Rate { statements: None, per_second, priority: None })
    }

    /// Arrivals over some seconds. A rate is split evenly among its statements.
    pub fn workload(&self, rates: &[Rate], seconds: f64, system: &System, random: &mut impl Rng) -> Result<Workload> {
        let mut workload = Workload::lasting(seconds);
        for rate in rates {
            let requests = self.selected(rate.statements.as_deref())?;
            let priority = rate.priority.unwrap_or(system.load.priority);
            let rate_of_each = rate.per_second / requests.len() as f64;
            for request in requests {
                workload.add_stream(request.clone(), priority, rate_of_each, random)?;
            }
        }
        Ok(workload)
    }

    /// At least one.
    fn selected(&self, selection: Option<&str>) -> Result<Vec<&Request>> {
        let selected = self.statements.iter().filter(|statement| statement.is_selected_by(selection));
        let requests = selected.map(|statement| &statement.request).collect_vec();
        if !requests.is_empty() {
            return Ok(requests);
        }
        let Some(name) = selection else { return Err(Error::usage("the input has no query to simulate")) };
        let files = self.statements.iter().map(|statement| &statement.file_name).unique().join(", ");
        Err(Error::usage(format!("no statement starts at `{name}`; the files with statements are {files}")))
    }
}
