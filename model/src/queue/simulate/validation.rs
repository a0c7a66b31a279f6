//! The simulator against queueing theory, and extraction's wait formula against the simulator.

use rand::SeedableRng;
use rand_pcg::Pcg64;
use spoolcast_catalog::{Priority, System};

use super::{Demand, Outcome, Parsers, Pool, Request, Simulator, StepLoad, TooLarge, Workload};
use crate::queue::{PRIORITY_SHARES, SPAWNED_SHARE, Waits, erlang_c};

/// A mean wait in seconds, by formula and by simulation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Comparison {
    /// `None` for all priorities together.
    pub priority: Option<Priority>,
    pub formula: f64,
    pub simulated: f64,
}

impl Comparison {
    /// How far the formula is off, as a share of the simulated wait.
    pub fn error(&self) -> f64 {
        self.formula / self.simulated - 1.0
    }
}

/// An M/M/c queue of `tasks` servers with steps of 1 s: Erlang C for all work, then Cobham for each priority.
pub fn against_theory(tasks: u32, busy: f64, steps: f64, seed: u64) -> Result<Vec<Comparison>, TooLarge> {
    let rate = busy * f64::from(tasks);
    let (mut workload, mut random) = (Workload::lasting(steps / rate), Pcg64::seed_from_u64(!seed));
    let stages = vec![vec![StepLoad::even(1, 0, Demand { unshared: 1.0, ..Demand::default() })]];
    let request = Request { stages, varies: true, ..Request::default() };
    for (&priority, share) in Priority::ALL.iter().zip(PRIORITY_SHARES) {
        workload.add_stream(request.clone(), priority, rate * share, &mut random)?;
    }
    let until_one_is_free = erlang_c(tasks, busy) / f64::from(tasks);
    let left_by = |first: usize| 1.0 - busy * PRIORITY_SHARES[first..].iter().sum::<f64>();
    let cobham = |priority| until_one_is_free / (left_by(priority as usize) * left_by(priority as usize + 1));
    Ok(compare(&run(Pool::plain(tasks), &workload, seed), until_one_is_free / (1.0 - busy), cobham))
}

/// The wait that extraction charges a step, against that of the other work which `load.awt_busy` stands for, on the
/// documented pool with its reserves, spawned work and flow control.
pub fn against_extraction(busy: f64, steps: f64, seed: u64) -> Result<Vec<Comparison>, TooLarge> {
    let mut system = System { amps: 1, ..System::default() };
    system.load.awt_busy = busy;
    let rate = busy * f64::from(system.load.ordinary_awts()) * (1.0 - SPAWNED_SHARE) / system.load.hold_s;
    let mut workload = Workload::lasting(steps / rate);
    workload.add_other_work(&system, &mut Pcg64::seed_from_u64(!seed))?;
    workload.requests.iter_mut().for_each(|request| request.background = false);
    let charged = |priority| {
        let waits = Waits::under(&spoolcast_catalog::Load { priority, ..system.load.clone() });
        waits.work_new + waits.work_one * SPAWNED_SHARE / (1.0 - SPAWNED_SHARE)
    };
    let mean = Priority::ALL.iter().zip(PRIORITY_SHARES).map(|(&priority, share)| share * charged(priority)).sum();
    Ok(compare(&run(Pool::of(&system.load), &workload, seed), mean, charged))
}

fn run(pool: Pool, workload: &Workload, seed: u64) -> Outcome {
    Simulator { amps: 1, pool, parsers: Parsers::default(), seed }.run(workload, |_| ())
}

fn compare(outcome: &Outcome, mean: f64, formula: impl Fn(Priority) -> f64) -> Vec<Comparison> {
    let services = || outcome.priorities.iter();
    let waited: f64 = services().map(|service| service.wait_s.mean * service.completed as f64).sum();
    let simulated = waited / services().map(|service| service.completed as f64).sum::<f64>();
    let each = services().map(|service| Comparison {
        priority: Some(service.priority),
        formula: formula(service.priority),
        simulated: service.wait_s.mean,
    });
    [Comparison { priority: None, formula: mean, simulated }].into_iter().chain(each).collect()
}
