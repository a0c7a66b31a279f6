//! The simulator against queueing theory, and extraction's wait formula against the simulator.

use rand::SeedableRng;
use rand_pcg::Pcg64;
use spoolcast_catalog::{Load, Priority, System};
use strum::VariantArray;

use super::caches::Parsers;
use super::outcome::Outcome;
use super::pool::Pool;
use super::request::{Demand, Request, StepLoad};
use super::simulator::Simulator;
use super::workload::{TooLarge, Workload};
use crate::queue::waits::{PRIORITY_SHARES, SPAWNED_SHARE, Waits, cobham_wait, erlang_c};

/// A mean wait in seconds, by formula and by simulation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Comparison {
    /// `None` for all priorities together.
    pub priority: Option<Priority>,
    /// What the formula predicts.
    pub formula: f64,
    /// The mean over the requests that ended.
    pub simulated: f64,
}

impl Comparison {
    /// How far the formula is off, as a share of the simulated wait.
    pub fn error(&self) -> f64 {
        self.formula / self.simulated - 1.0
    }
}

/// An M/M/c queue of `tasks` servers, each `busy` for a share of the time, with about so many `steps` of 1 s. Compares
/// Erlang C for all work, then Cobham for each priority, highest first.
pub fn against_theory(tasks: u32, busy: f64, steps: f64, seed: u64) -> Result<Vec<Comparison>, TooLarge> {
    let steps_a_second = busy * f64::from(tasks);
    let one_second = Demand { unshared: 1.0, ..Demand::default() };
    let request = Request { stages: vec![vec![StepLoad::even(1, 0, one_second)]], varies: true, ..Request::default() };
    let mut workload = Workload::lasting(steps / steps_a_second);
    let mut random = random_for_arrivals(seed);
    for (&priority, share) in Priority::VARIANTS.iter().zip(PRIORITY_SHARES) {
        workload.add_stream(request.clone(), priority, steps_a_second * share, &mut random)?;
    }
    let outcome = run_on_one_amp(Pool::plain(tasks), &workload, seed);

    let until_one_is_free = erlang_c(tasks, busy) / f64::from(tasks);
    let mean_wait = until_one_is_free / (1.0 - busy);
    Ok(compare(&outcome, mean_wait, |priority| cobham_wait(until_one_is_free, busy, priority)))
}

/// The wait that extraction charges a step, against that of the other work which `load.awt_busy` stands for, on the
/// documented pool with its reserves, spawned work and flow control. All work comes first, then each priority.
pub fn against_extraction(busy: f64, steps: f64, seed: u64) -> Result<Vec<Comparison>, TooLarge> {
    let load = Load { awt_busy: busy, ..Load::default() };
    let system = System { amps: 1, load: load.clone(), ..System::default() };
    let steps_a_second = busy * f64::from(load.ordinary_awts()) * (1.0 - SPAWNED_SHARE) / load.hold_s;
    let mut workload = Workload::lasting(steps / steps_a_second);
    workload.add_other_work(&system, &mut random_for_arrivals(seed))?;
    // Here the other work is what is measured.
    for request in &mut workload.requests {
        request.background = false;
    }
    let outcome = run_on_one_amp(Pool::of(&load), &workload, seed);

    let receivers_per_step = SPAWNED_SHARE / (1.0 - SPAWNED_SHARE);
    let charged = |priority| {
        let waits = Waits::under(&Load { priority, ..load.clone() });
        waits.work_new + waits.work_one * receivers_per_step
    };
    let shares = Priority::VARIANTS.iter().zip(PRIORITY_SHARES);
    let mean_wait = shares.map(|(&priority, share)| share * charged(priority)).sum();
    Ok(compare(&outcome, mean_wait, charged))
}

/// Another stream than the simulator's own, or the steps' lengths would repeat the gaps between them.
fn random_for_arrivals(seed: u64) -> Pcg64 {
    Pcg64::seed_from_u64(!seed)
}

fn run_on_one_amp(pool: Pool, workload: &Workload, seed: u64) -> Outcome {
    Simulator { amps: 1, pool, parsers: Parsers::default(), seed }.run(workload, |_| ())
}

fn compare(outcome: &Outcome, mean_wait: f64, wait_at: impl Fn(Priority) -> f64) -> Vec<Comparison> {
    let services = &outcome.priorities;
    let waited: f64 = services.iter().map(|service| service.wait_s.mean * service.completed as f64).sum();
    let completed: usize = services.iter().map(|service| service.completed).sum();
    let mut comparisons = vec![Comparison { priority: None, formula: mean_wait, simulated: waited / completed as f64 }];
    comparisons.extend(services.iter().map(|service| Comparison {
        priority: Some(service.priority),
        formula: wait_at(service.priority),
        simulated: service.wait_s.mean,
    }));
    comparisons
}
