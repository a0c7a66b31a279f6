//! When requests arrive.

use rand::{Rng, RngExt};
use rand_distr::Exp1;
use spoolcast_catalog::{Priority, System};
use strum::VariantArray;

use super::request::{Demand, Request, StepLoad};
use crate::queue::waits::{PRIORITY_SHARES, SPAWNED_SHARE};

/// All arrivals are held in memory, and more would take gigabytes.
const MOST_ARRIVALS: f64 = 20_000_000.0;

/// One run of a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arrival {
    /// Seconds from the start.
    pub time: f64,
    /// An index into [`Workload::requests`].
    pub request: usize,
    /// Its place in the queues for worker tasks.
    pub priority: Priority,
    /// Factors on the request's CPU and on its disk time.
    pub scale: [f64; 2],
    /// Runs with the same key have the same text, and so share a cached plan.
    pub cache_key: u64,
}

impl Arrival {
    /// A run of the request just as it is.
    pub fn new(time: f64, request: usize, priority: Priority) -> Self {
        Self { time, request, priority, scale: [1.0; 2], cache_key: request as u64 }
    }
}

/// Requests and their arrivals.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    /// What can arrive.
    pub requests: Vec<Request>,
    /// In any order.
    pub arrivals: Vec<Arrival>,
    /// The length of the period in which they arrive.
    pub seconds: f64,
}

/// A workload too large to simulate.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the simulation is past the limit of {0}")]
pub struct TooLarge(pub(super) &'static str);

impl Workload {
    /// A period of so many seconds, in which nothing arrives yet.
    pub fn lasting(seconds: f64) -> Self {
        Self { seconds, ..Self::default() }
    }

    /// Adds a request that arrives as a Poisson stream, `per_second` times a second on average.
    pub fn add_stream(
        &mut self,
        request: Request,
        priority: Priority,
        per_second: f64,
        random: &mut impl Rng,
    ) -> Result<(), TooLarge> {
        if self.arrivals.len() as f64 + per_second * self.seconds > MOST_ARRIVALS {
            return Err(TooLarge("20 million arrivals; lower the rates or the duration"));
        }
        let mut next_gap = || random.sample::<f64, _>(Exp1) / per_second.max(0.0);
        let mut time = next_gap();
        while time < self.seconds {
            self.arrivals.push(Arrival::new(time, self.requests.len(), priority));
            time += next_gap();
        }
        self.requests.push(request);
        Ok(())
    }

    /// Adds the other work that `system.load` describes: all-AMP steps of every priority, some with receivers, which
    /// hold worker tasks but take no CPU or disk from the requests.
    pub fn add_other_work(&mut self, system: &System, random: &mut impl Rng) -> Result<(), TooLarge> {
        let load = &system.load;
        if load.awt_busy == 0.0 || load.hold_s == 0.0 {
            return Ok(());
        }
        // By Little's law.
        let messages_a_second = load.awt_busy * f64::from(load.ordinary_awts()) / load.hold_s;
        let holding = Demand { unshared: load.hold_s, ..Demand::default() };
        // A step with receivers is two messages, of which one is spawned.
        let local_steps = (0, 1.0 - 2.0 * SPAWNED_SHARE);
        let steps_with_receivers = (1, SPAWNED_SHARE);
        for (spawns, steps_per_message) in [local_steps, steps_with_receivers] {
            let request = Request {
                name: "other work".into(),
                stages: vec![vec![StepLoad::even(system.amps, spawns, holding)]],
                varies: true,
                background: true,
                ..Request::default()
            };
            for (&priority, share) in Priority::VARIANTS.iter().zip(PRIORITY_SHARES) {
                self.add_stream(request.clone(), priority, messages_a_second * steps_per_message * share, random)?;
            }
        }
        Ok(())
    }
}
