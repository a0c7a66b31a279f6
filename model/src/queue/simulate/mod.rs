//! A seeded discrete-event simulation of requests on the parsing engines and the AMPs' worker tasks.
//!
//! A request is parsed, then its stages are dispatched in turn. On each AMP a step takes a new-work task, then one for
//! each generation of work that it spawns, runs on the CPU, the disk and the network, and gives them all back. A step
//! only ever waits for a higher work type than those it holds, and each type has a reserve, so nothing deadlocks.

mod amp;
mod caches;
mod engine;
mod outcome;
#[cfg(test)]
mod tests;
pub mod validation;
mod workload;

pub use amp::Pool;
pub use caches::{CacheCounts, Parsers};
pub use outcome::{Contender, Outcome, Overtake, Sample, Service, Spread};
pub use workload::{Arrival, Demand, Request, StepLoad, TooLarge, Workload};

/// The system that is simulated.
#[derive(Clone, Debug, PartialEq)]
pub struct Simulator {
    pub amps: u32,
    pub pool: Pool,
    pub parsers: Parsers,
    pub seed: u64,
}

impl Simulator {
    pub fn new(system: &spoolcast_catalog::System, seed: u64) -> Self {
        Self { amps: system.amps, pool: Pool::of(&system.load), parsers: Parsers::default(), seed }
    }

    /// Refuses a run that would take many minutes or gigabytes.
    pub fn check(&self, workload: &Workload) -> Result<(), TooLarge> {
        let shares = |request: &Request| request.stages.iter().flatten().map(|step| f64::from(step.amps)).sum::<f64>();
        let shares: Vec<f64> = workload.requests.iter().map(shares).collect();
        match workload.arrivals.iter().map(|arrival| shares[arrival.request]).sum::<f64>() {
            _ if self.amps > 20_000 => Err(TooLarge("20,000 AMPs")),
            2e9.. => Err(TooLarge("2 billion steps on single AMPs; lower the rates, the duration or the AMPs")),
            _ => Ok(()),
        }
    }

    /// Runs until every request has ended, or for as long again as the arrivals lasted, and at least an hour.
    /// `progress` hears the share of the arrivals' period that has passed.
    pub fn run(&self, workload: &Workload, progress: impl FnMut(f64)) -> Outcome {
        engine::Engine::new(self, workload).run(progress)
    }
}
