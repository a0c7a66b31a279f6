//! The system that is simulated, and the way in.

use spoolcast_catalog::System;

use super::caches::Parsers;
use super::engine::Engine;
use super::outcome::Outcome;
use super::pool::Pool;
use super::request::Request;
use super::workload::{TooLarge, Workload};

/// Each AMP has queues of its own, so more would take too much memory.
const MOST_AMPS: u32 = 20_000;

/// Each step is an event on each of its AMPs, so more would take many minutes.
const MOST_STEPS_ON_AMPS: f64 = 2e9;

/// The system that is simulated.
#[derive(Clone, Debug, PartialEq)]
pub struct Simulator {
    /// How many AMPs there are.
    pub amps: u32,
    /// The worker tasks of each.
    pub pool: Pool,
    /// The parsing engines.
    pub parsers: Parsers,
    /// The same seed and workload give the same outcome.
    pub seed: u64,
}

impl Simulator {
    /// A system's AMPs and worker tasks, with the default parsing engines.
    pub fn new(system: &System, seed: u64) -> Self {
        Self { amps: system.amps, pool: Pool::of(&system.load), parsers: Parsers::default(), seed }
    }

    /// Refuses a run that would take many minutes or gigabytes.
    pub fn check(&self, workload: &Workload) -> Result<(), TooLarge> {
        if self.amps > MOST_AMPS {
            return Err(TooLarge("20,000 AMPs"));
        }
        let steps_on_amps = |request: &Request| request.steps().map(|step| f64::from(step.amps)).sum();
        let by_request: Vec<f64> = workload.requests.iter().map(steps_on_amps).collect();
        let total: f64 = workload.arrivals.iter().map(|arrival| by_request[arrival.request]).sum();
        if total >= MOST_STEPS_ON_AMPS {
            return Err(TooLarge("2 billion steps on single AMPs; lower the rates, the duration or the AMPs"));
        }
        Ok(())
    }

    /// Runs until every request has ended, or for as long again as the arrivals lasted, and at least an hour.
    /// `progress` hears the share of the arrivals' period that has passed.
    pub fn run(&self, workload: &Workload, progress: impl FnMut(f64)) -> Outcome {
        Engine::new(self, workload).run(progress)
    }
}
