//! Statements that arrive at random, at given rates.

use std::path::Path;
use std::str::FromStr;

use itertools::Itertools;
use rand::Rng;
use spoolcast_catalog::{Priority, System};
use spoolcast_model::simulate::{Request, Workload};

use super::request_of;
use crate::input::{Error, Result};
use crate::planner::{Planner, Statement};

/// `[FILE[:LINE]=]RATE[/s|/min|/h][@PRIORITY]`: how often some statements arrive, all together.
#[derive(Clone, Debug, PartialEq)]
pub struct Rate {
    /// A file's name, with or without its extension, and perhaps the line of one statement. `None` is every query.
    pub statements: Option<String>,
    pub per_second: f64,
    /// `None` is the system's `load.priority`.
    pub priority: Option<Priority>,
}

impl FromStr for Rate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (statements, rest) =
            text.rsplit_once('=').map_or((None, text), |(name, rest)| (Some(name.to_owned()), rest));
        let (rate, priority) = rest.split_once('@').map_or((rest, None), |(rate, priority)| (rate, Some(priority)));
        let (count, unit) = rate.split_once('/').unwrap_or((rate, "s"));
        let count = count.trim().parse::<f64>().ok().filter(|count| *count > 0.0 && count.is_finite());
        let per_second = count.zip(seconds_of(unit)).map(|(count, seconds)| count / seconds);
        let per_second = per_second
            .ok_or_else(|| Error::usage(format!("`{rate}` is not a rate above 0, such as 2, 30/min or 4/h")))?;
        Ok(Self { statements, per_second, priority: priority.map(priority_named).transpose()? })
    }
}

/// The seconds in `s`, `min` or `h`.
pub fn seconds_of(unit: &str) -> Option<f64> {
    match unit.trim() {
        "" | "s" => Some(1.0),
        "m" | "min" => Some(60.0),
        "h" => Some(3600.0),
        _ => None,
    }
}

/// The priority that a word selects.
pub fn priority_named(word: &str) -> Result<Priority> {
    let found = Priority::ALL.iter().find(|priority| priority.name().eq_ignore_ascii_case(word.trim()));
    found.copied().ok_or_else(|| Error::usage(format!("`{word}` is not a priority: low, medium, high or tactical")))
}

/// The statements of a script, ready to arrive.
#[derive(Debug, Default)]
pub struct Mix {
    /// Each with its file's name and its line.
    statements: Vec<(String, usize, Request)>,
}

impl Mix {
    pub fn add(&mut self, planner: &Planner, statement: &Statement) -> Result<()> {
        let file = Path::new(statement.file()).file_name().unwrap_or_default().to_string_lossy();
        let request = request_of(planner, &format!("{file}:{}", statement.line), statement)
            .map_err(|error| error.at(statement.place(0..0)))?;
        if !statement.read()?.is_skipped() {
            self.statements.push((file.into(), statement.line, request));
        }
        Ok(())
    }

    fn selected(&self, selection: Option<&str>) -> Result<Vec<&Request>> {
        let matches = |(file, line, request): &&(String, usize, Request)| {
            let Some(selection) = selection else { return request.cacheable };
            let own = selection.strip_suffix(&format!(":{line}")).unwrap_or(selection);
            let own = Path::new(own).file_name().unwrap_or_default();
            own == file.as_str() || Some(own) == Path::new(file).file_stem()
        };
        let found = self.statements.iter().filter(matches).map(|(.., request)| request).collect_vec();
        match (found.is_empty(), selection) {
            (false, _) => Ok(found),
            (true, None) => Err(Error::usage("the input has no query to simulate")),
            (true, Some(name)) => {
                let files = self.statements.iter().map(|(file, ..)| file).unique().join(", ");
                Err(Error::usage(format!("no statement starts at `{name}`; the files with statements are {files}")))
            }
        }
    }

    /// The rate of all queries at which the CPU or the disk is about 70% busy, up to one query a second.
    pub fn busy_rate(&self, system: &System) -> Result<Rate> {
        let queries = self.selected(None)?;
        let steps = || queries.iter().flat_map(|request| request.stages.iter().flatten());
        let share = |amps: u32| f64::from(amps) / f64::from(system.amps) / queries.len() as f64;
        let cpu: f64 = steps().map(|step| step.fullest.cpu * share(step.amps)).sum();
        let disk: f64 = steps().map(|step| step.fullest.disk * share(step.amps)).sum();
        Ok(Rate { statements: None, per_second: (0.7 / cpu.max(disk)).min(1.0), priority: None })
    }

    /// Arrivals over some seconds. A rate is split evenly among its statements.
    pub fn workload(&self, rates: &[Rate], seconds: f64, system: &System, random: &mut impl Rng) -> Result<Workload> {
        let mut workload = Workload::lasting(seconds);
        for rate in rates {
            let requests = self.selected(rate.statements.as_deref())?;
            let (priority, each) =
                (rate.priority.unwrap_or(system.load.priority), rate.per_second / requests.len() as f64);
            requests
                .into_iter()
                .try_for_each(|request| workload.add_stream(request.clone(), priority, each, random))?;
        }
        Ok(workload)
    }
}
