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
    pub first_overtake: Option<Overtake>,
    pub caches: CacheCounts,
    pub timeline: Vec<Sample>,
}

/// How the requests of one priority were served.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Service {
    pub priority: Priority,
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
    pub mean: f64,
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
    pub max: f64,
}

impl Spread {
    /// By nearest rank; all zero for no values.
    pub fn of(mut values: Vec<f64>) -> Self {
        values.sort_unstable_by(f64::total_cmp);
        let count = values.len().max(1) as f64;
        let at = |share: f64| values.get((share * count).ceil() as usize - 1).copied().unwrap_or(0.0);
        let mean = values.iter().fold(0.0, |sum, value| sum + value) / count;
        Self { mean, p50: at(0.5), p95: at(0.95), p99: at(0.99), max: at(1.0) }
    }
}

/// A newer request that got a worker task ahead of an older one.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Overtake {
    pub time_s: f64,
    pub amp: usize,
    pub newer: Contender,
    pub older: Contender,
}

/// A request in a queue.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Contender {
    pub name: String,
    pub priority: Priority,
    pub arrived_s: f64,
}

/// The system at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Sample {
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
    pub fn service(&self, priority: Priority) -> Option<&Service> {
        self.priorities.iter().find(|service| service.priority == priority)
    }

    /// Why the load cannot last: it asks for more than a device has, or the backlog keeps growing.
    pub(super) fn instability(&self, pool_size: u32) -> Option<String> {
        if self.deadlocked {
            return Some("steps wait for worker tasks that only waiting steps hold".into());
        }
        let (device, load) =
            if self.cpu_load >= self.disk_load { ("CPU", self.cpu_load) } else { ("disk", self.disk_load) };
        if load >= 1.0 {
            return Some(format!("the arrivals ask for {:.0}% of the busiest AMP's {device}", 100.0 * load));
        }
        // The least backlog of each quarter: a stable queue keeps coming back to the same floor.
        let quarters = self.timeline.chunks(self.timeline.len().div_ceil(4).max(1));
        let floors: Vec<_> =
            quarters.filter_map(|quarter| quarter.iter().map(|sample| sample.in_flight).min()).collect();
        let last = *floors.last()?;
        (floors.is_sorted_by(|a, b| a < b) && last > 2 * pool_size as usize)
            .then(|| format!("the backlog grows throughout, and stays above {last} requests in the last quarter"))
    }
}
