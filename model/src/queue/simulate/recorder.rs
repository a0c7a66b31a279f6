//! The figures that are gathered during a run, and the verdict on them.

use spoolcast_catalog::Priority;
use strum::{EnumCount, VariantArray};

use super::amp::Amp;
use super::outcome::{Outcome, Sample, Service, Spread};
use super::pool::Pool;
use super::request::Demand;
use super::workload::Arrival;

/// The moments in the timeline: one every 10 seconds of an hour, which is enough for a plot.
const SAMPLES: usize = 360;

/// With this many requests in the system the run stops: more time would only lengthen the backlog.
pub(super) const MOST_IN_FLIGHT: usize = 20_000;

/// A backlog counts as growing only once it would fill the tasks of new work this many times (assumed). A smaller
/// one can rise by chance.
const LEAST_BACKLOG_IN_POOLS: usize = 2;

/// Why a run ended.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    /// Nothing was left to happen within the time allowed.
    Finished,
    /// At [`MOST_IN_FLIGHT`], after so many seconds.
    Overflowed(f64),
}

/// The requests of one priority.
#[derive(Default)]
struct PriorityRecord {
    arrived: usize,
    ended_in_period: usize,
    latencies: Vec<f64>,
    waits: Vec<f64>,
}

pub(super) struct Recorder {
    /// The counts so far. [`Recorder::finish`] adds the rest.
    pub outcome: Outcome,
    priorities: [PriorityRecord; Priority::COUNT],
    /// The CPU and disk seconds asked of each AMP.
    asked: Vec<Demand>,
}

impl Recorder {
    /// For a period of arrivals that lasts so many seconds.
    pub fn new(amps: usize, seconds: f64) -> Self {
        Self {
            outcome: Outcome { seconds, ..Outcome::default() },
            priorities: Default::default(),
            asked: vec![Demand::default(); amps],
        }
    }

    pub fn note_arrival(&mut self, arrival: Arrival) {
        self.priorities[arrival.priority as usize].arrived += 1;
    }

    pub fn note_demand(&mut self, amp: usize, demand: Demand) {
        self.asked[amp].cpu += demand.cpu;
        self.asked[amp].disk += demand.disk;
    }

    pub fn note_end(&mut self, arrival: Arrival, now: f64, wait: f64) {
        let record = &mut self.priorities[arrival.priority as usize];
        if now <= self.outcome.seconds {
            record.ended_in_period += 1;
        }
        record.latencies.push(now - arrival.time);
        record.waits.push(wait);
    }

    /// When the next sample is due; infinite after the last.
    pub fn next_sample_time(&self) -> f64 {
        let taken = self.outcome.timeline.len();
        if taken < SAMPLES { (taken + 1) as f64 / SAMPLES as f64 * self.outcome.seconds } else { f64::INFINITY }
    }

    /// Takes the sample that is due, and returns the share of the period that has passed.
    pub fn sample(&mut self, amps: &[Amp], in_flight: usize) -> f64 {
        let time_s = self.next_sample_time();
        let in_use = || amps.iter().map(Amp::tasks_in_use);
        self.outcome.timeline.push(Sample {
            time_s,
            mean_awts: in_use().map(f64::from).sum::<f64>() / amps.len() as f64,
            max_awts: in_use().max().unwrap_or(0),
            max_queued: amps.iter().map(|amp| amp.queued.iter().sum()).max().unwrap_or(0),
            in_flight,
        });
        time_s / self.outcome.seconds
    }

    pub fn finish(self, ending: Ending, pool: &Pool) -> Outcome {
        let Recorder { mut outcome, priorities, asked } = self;
        if let Ending::Overflowed(seconds) = ending {
            outcome.seconds = seconds;
        }
        let seconds = outcome.seconds.max(f64::EPSILON);
        outcome.seconds = seconds;
        outcome.cpu_load = asked.iter().map(|demand| demand.cpu / seconds).fold(0.0, f64::max);
        outcome.disk_load = asked.iter().map(|demand| demand.disk / seconds).fold(0.0, f64::max);
        for (&priority, record) in Priority::VARIANTS.iter().zip(priorities).rev() {
            if record.arrived > 0 {
                outcome.priorities.push(Service {
                    priority,
                    arrived: record.arrived,
                    completed: record.latencies.len(),
                    throughput: record.ended_in_period as f64 / seconds,
                    latency_s: Spread::of(record.latencies),
                    wait_s: Spread::of(record.waits),
                });
            }
        }

        let mut reasons = Vec::from_iter(instability(&outcome, pool));
        if let Ending::Overflowed(_) = ending {
            reasons.push(format!(
                "the run stopped after {seconds:.0} s, at the limit of {MOST_IN_FLIGHT} requests in the system"
            ));
        }
        if !reasons.is_empty() {
            outcome.no_steady_state = Some(reasons.join("; "));
        }
        outcome
    }
}

/// Why the load cannot last: it deadlocks, it asks for more than a device has, or the backlog keeps growing.
fn instability(outcome: &Outcome, pool: &Pool) -> Option<String> {
    if outcome.deadlocked {
        return Some("steps wait for worker tasks that only waiting steps hold".into());
    }
    let load = outcome.cpu_load.max(outcome.disk_load);
    if load >= 1.0 {
        let device = if outcome.cpu_load >= outcome.disk_load { "CPU" } else { "disk" };
        return Some(format!("the arrivals ask for {:.0}% of the busiest AMP's {device}", 100.0 * load));
    }
    // The least backlog of each quarter: a stable queue keeps coming back to the same floor.
    let quarters = outcome.timeline.chunks(outcome.timeline.len().div_ceil(4).max(1));
    let floors: Vec<usize> =
        quarters.filter_map(|quarter| quarter.iter().map(|sample| sample.in_flight).min()).collect();
    let last = *floors.last()?;
    let keeps_rising = floors.is_sorted_by(|earlier, later| earlier < later);
    if keeps_rising && last > LEAST_BACKLOG_IN_POOLS * pool.new_work_limit as usize {
        return Some(format!("the backlog grows throughout, and stays above {last} requests in the last quarter"));
    }
    None
}
