//! Setting a simulation up, and running it.

use std::fs::File;
use std::io::Read;

use rand::SeedableRng;
use rand_pcg::Pcg64;
use serde::Serialize;
use spoolcast_catalog::{Catalog, System};
use spoolcast_model::queue::simulate::{Outcome, Simulator, TooLarge, Workload};

use super::logged::LoggedWorkload;
use super::options::SimulationOptions;
use super::rates::StatementMix;
use crate::input::{Error, ErrorKind, Log, LogFiles, Result};
use crate::planner::Script;

const DEFAULT_SECONDS: f64 = 3600.0;

/// The requests of a simulation, each with its time, and the system that they come to.
pub struct Arrivals {
    system: System,
    workload: Workload,
    simulator: Simulator,
    random: Pcg64,
    notes: Vec<String>,
}

/// How a system fared. It serializes as `simulate`'s JSON, and prints as its text.
#[derive(Serialize)]
pub struct Simulation {
    /// How many AMPs it has.
    pub amps: u32,
    /// The most worker tasks that ordinary new and spawned work may hold.
    pub ordinary_awts: u32,
    /// What was assumed of the arrivals, or left out of them.
    pub notes: Vec<String>,
    /// The waits, the load and the caches.
    #[serde(flatten)]
    pub outcome: Outcome,
}

impl Arrivals {
    /// Runs a script to its end, and lets its statements arrive at random. `on_fault` hears of each that cannot be
    /// planned, and may pass over it or end the run: `Err` ends it at the first.
    pub fn at_rates(
        script: &mut Script,
        options: &SimulationOptions,
        mut on_fault: impl FnMut(Error) -> Result<()>,
    ) -> Result<Self> {
        options.check_for_script()?;
        let mut mix = StatementMix::default();
        for statement in script.by_ref() {
            mix.add(&statement).or_else(&mut on_fault)?;
        }
        let mut arrivals = Self::none(&script.catalog().system, options);
        let mut rates = options.rates.clone();
        if rates.is_empty() {
            let rate = mix.busy_rate(&arrivals.system)?;
            let per_minute = 60.0 * rate.per_second;
            arrivals.notes.push(format!("no --rate was given, so the queries arrive at {per_minute:.3}/min"));
            rates.push(rate);
        }
        let seconds = options.seconds.unwrap_or(DEFAULT_SECONDS);
        arrivals.workload = mix.workload(&rates, seconds, &arrivals.system, &mut arrivals.random)?;
        Ok(arrivals)
    }

    /// Lets the requests of a log arrive as they did, with the steps of their plans on `catalog`. The files are read
    /// through `log` and `watch`, as by [`LogFiles::read`].
    pub fn as_logged<R: Read>(
        catalog: &Catalog,
        files: &LogFiles,
        log: &mut Log,
        options: &SimulationOptions,
        watch: impl Fn(File) -> R,
    ) -> Result<Self> {
        options.check_for_log()?;
        let mut logged = LoggedWorkload::new(catalog, &options.priorities);
        log.required.push("StartTime");
        files.read(log, watch, |entry, _| logged.add(entry))?;
        log.require_rows()?;
        let notes = logged.notes();
        let workload = logged.finish(options.speedup.unwrap_or(1.0))?;
        Ok(Self { workload, notes, ..Self::none(&catalog.system, options) })
    }

    fn none(system: &System, options: &SimulationOptions) -> Self {
        let mut simulator = Simulator::new(system, options.seed);
        simulator.parsers.engines = options.engines;
        Self {
            system: system.clone(),
            workload: Workload::default(),
            simulator,
            // The simulator draws from the seed itself.
            random: Pcg64::seed_from_u64(!options.seed),
            notes: Vec::new(),
        }
    }

    /// Whether nothing arrives, as can happen at a low rate.
    pub fn is_empty(&self) -> bool {
        self.workload.arrivals.is_empty()
    }

    /// Adds the other work of the system's `load`, and runs it all. `progress` hears the share of the arrivals' period
    /// that has passed. A run that would take many minutes or gigabytes is an error.
    pub fn simulate(mut self, progress: impl FnMut(f64)) -> Result<Simulation> {
        self.workload.add_other_work(&self.system, &mut self.random)?;
        self.simulator.check(&self.workload)?;
        Ok(Simulation {
            amps: self.system.amps,
            ordinary_awts: self.system.load.ordinary_awts(),
            notes: self.notes,
            outcome: self.simulator.run(&self.workload, progress),
        })
    }
}

impl Simulation {
    /// The worker tasks in use and the backlog over time.
    pub fn svg(&self) -> String {
        spoolcast_report::timeline::svg(&self.outcome.timeline, self.ordinary_awts)
    }
}

impl From<TooLarge> for Error {
    fn from(error: TooLarge) -> Self {
        Self::new(ErrorKind::Limit, error)
    }
}
