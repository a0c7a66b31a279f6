//! What a simulation reports.

use serde::Serialize;
use spoolcast_catalog::Priority;

use super::caches::CacheCounts;

/// The result of a simulation.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Outcome {
    /// The length of the period in which requests arrived.
    pub seconds: f64,
    /// The priorities that had arrivals, highest first.
    pub priorities: Vec<Service>,
    /// Why the load has no steady state, if it has none. The figures then depend on the duration.
    pub no_steady_state: Option<String>,
    /// The share of the busiest AMP's CPU that the arrivals ask for.
    pub cpu_load: f64,
    /// Likewise of its disk.
    pub disk_load: f64,
    /// The most worker tasks that an AMP had in use.
    pub peak_awts: u32,
    /// Whether work was left waiting for worker tasks that nothing would release.
    pub deadlocked: bool,
    /// Steps refused by flow control, counting each try.
    pub refusals: u64,
    /// How often, on any AMP, a step got a worker task while that of an older request waited.
    pub overtakes: u64,
    /// The first time that this happened.
    pub first_overtake: Option<Overtake>,
    /// Hits and misses in the parsing engines' caches.
    pub caches: CacheCounts,
    /// The system at evenly spaced moments of the period.
    pub timeline: Vec<Sample>,
}

/// How the requests of one priority were served.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Service {
    /// Whose requests these are.
    pub priority: Priority,
    /// How many arrived, without other work.
    pub arrived: usize,
    /// Those that ended, also after the last arrival.
    pub completed: usize,
    /// Requests a second that ended within the period.
    pub throughput: f64,
    /// Seconds from arrival to the end of the last step.
    pub latency_s: Spread,
    /// Seconds of that spent queued for worker tasks or refused by flow control.
    pub wait_s: Spread,
}

/// A mean and percentiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Spread {
    /// The arithmetic mean.
    pub mean: f64,
    /// The median.
    pub p50: f64,
    /// The least value that 95% do not exceed.
    pub p95: f64,
    /// The least value that 99% do not exceed.
    pub p99: f64,
    /// The greatest value.
    pub max: f64,
}

impl Spread {
    /// By nearest rank; all zero for no values.
    pub fn of(mut values: Vec<f64>) -> Self {
        values.sort_unstable_by(f64::total_cmp);
        let count = values.len().max(1) as f64;
        let percentile = |share: f64| {
            let rank = (share * count).ceil() as usize;
            values.get(rank - 1).copied().unwrap_or(0.0)
        };
        // `sum` gives −0 for no values, which would be printed with its sign.
        let mean = values.iter().fold(0.0, |sum, value| sum + value) / count;
        Self { mean, p50: percentile(0.5), p95: percentile(0.95), p99: percentile(0.99), max: percentile(1.0) }
    }
}

/// A newer request that got a worker task ahead of an older one.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Overtake {
    /// When, in seconds from the start.
    pub time_s: f64,
    /// On which AMP, from 0.
    pub amp: usize,
    /// The request that got the task.
    pub newer: Contender,
    /// The request that kept waiting.
    pub older: Contender,
}

/// A request in a queue.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Contender {
    /// As [`Request::name`](super::Request::name).
    pub name: String,
    /// That with which it arrived.
    pub priority: Priority,
    /// When it arrived, in seconds from the start.
    pub arrived_s: f64,
}

/// The system at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Sample {
    /// Seconds from the start.
    pub time_s: f64,
    /// Worker tasks in use, averaged over AMPs.
    pub mean_awts: f64,
    /// Worker tasks in use on the AMP that has most.
    pub max_awts: u32,
    /// Messages in the longest queue.
    pub max_queued: usize,
    /// Requests that have arrived and not ended.
    pub in_flight: usize,
}

impl Outcome {
    /// How a priority was served, if it had arrivals.
    pub fn service(&self, priority: Priority) -> Option<&Service> {
        self.priorities.iter().find(|service| service.priority == priority)
    }
}
