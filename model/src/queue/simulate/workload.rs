//! What is simulated: requests, what their steps ask of the AMPs, and when they arrive.

use itertools::Itertools;
use rand::Rng;
use rand_distr::{Distribution, Exp1};
use spoolcast_catalog::{Priority, Resource, System};

use crate::queue::{PRIORITY_SHARES, SPAWNED_SHARE};
use crate::steps::{Amps, Op, Plan, Step};

/// Assumed: the share of the AMPs that take part in a group-AMPs step.
const GROUP_SHARE: f64 = 0.1;

/// Seconds that a step needs on one AMP that it has to itself.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Demand {
    /// Shared with the other steps that are running on the AMP.
    pub cpu: f64,
    /// Shared likewise.
    pub disk: f64,
    /// Passes at the same rate whatever else runs, as transfers over the BYNET are assumed to.
    pub unshared: f64,
}

impl Demand {
    pub(super) fn phases(self, [cpu, disk]: [f64; 2]) -> [f64; 3] {
        [self.cpu * cpu, self.disk * disk, self.unshared]
    }
}

/// One step, as the AMPs see it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StepLoad {
    /// How many AMPs take part.
    pub amps: u32,
    /// Generations of spawned work: 1 for a step with receivers (Work01), 2 if they spawn in turn (Work02).
    pub spawns: u8,
    pub fullest: Demand,
    /// On each of the other AMPs.
    pub others: Demand,
    /// Seconds before the step reaches the AMPs, in which it holds no worker task.
    pub latency: f64,
}

impl StepLoad {
    /// A step that asks the same of each of `amps` AMPs.
    pub fn even(amps: u32, spawns: u8, demand: Demand) -> Self {
        Self { amps, spawns, fullest: demand, others: demand, latency: 0.0 }
    }

    /// A step from its demand summed over AMPs and on the fullest one.
    pub fn skewed(amps: u32, spawns: u8, total: Demand, fullest: Demand) -> Self {
        let rest = |total: f64, fullest: f64| (total - fullest).max(0.0) / f64::from(amps.max(2) - 1);
        let others = Demand {
            cpu: rest(total.cpu, fullest.cpu),
            disk: rest(total.disk, fullest.disk),
            unshared: rest(total.unshared, fullest.unshared),
        };
        Self { amps, spawns, fullest, others, latency: 0.0 }
    }

    fn of(step: &Step, system: &System) -> Self {
        let (mut total, mut fullest, mut latency) = (Demand::default(), Demand::default(), 0.0);
        for counted in &step.work {
            let (sum, most) = match counted.kind.resource() {
                Resource::Cpu => (&mut total.cpu, &mut fullest.cpu),
                Resource::Disk => (&mut total.disk, &mut fullest.disk),
                Resource::Network => (&mut total.unshared, &mut fullest.unshared),
                Resource::Latency => (&mut 0.0, &mut latency),
            };
            *sum += counted.total * system.cost[counted.kind];
            *most += counted.fullest * system.cost[counted.kind];
        }
        let amps = match step.amps {
            Some(Amps::One) => 1,
            Some(Amps::Two) => 2,
            Some(Amps::Group) => (f64::from(system.amps) * GROUP_SHARE).ceil() as u32,
            Some(Amps::All) | None => system.amps,
        };
        let tasks = step.tasks.unwrap_or_default();
        let spawns = if tasks.work_two > 0 { 2 } else { u8::from(tasks.work_one > 0) };
        Self { latency, ..Self::skewed(amps.min(system.amps), spawns, total, fullest) }
    }
}

/// A statement that can arrive any number of times.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub name: String,
    /// The stages run one after another, and the steps of a stage in parallel.
    pub stages: Vec<Vec<StepLoad>>,
    /// Each run of a step scales its demand by an exponential variable of mean 1.
    pub varies: bool,
    /// The tables whose definitions and statistics the parser needs.
    pub tables: Vec<String>,
    /// The tables whose cache entries it spoils when it ends.
    pub spoils: Vec<String>,
    /// Whether its plan may be cached, as that of DDL is not.
    pub cacheable: bool,
    /// Other work: it skips the parser and is left out of the figures for each priority.
    pub background: bool,
}

impl Request {
    /// The steps of a predicted plan, and the tables that it names.
    pub fn of_plan(name: impl Into<String>, plan: &Plan, system: &System) -> Self {
        let stages = plan.steps.chunk_by(|a, b| a.number == b.number);
        let named = |step: &Step| {
            step.inputs.iter().filter_map(|input| input.table.clone()).chain(step.target.clone()).collect_vec()
        };
        Self {
            name: name.into(),
            stages: stages.map(|steps| steps.iter().map(|step| StepLoad::of(step, system)).collect()).collect(),
            tables: plan.steps.iter().flat_map(named).unique().collect(),
            spoils: plan.steps.iter().filter(|step| is_spoil(step)).filter_map(|step| step.target.clone()).collect(),
            cacheable: true,
            ..Self::default()
        }
    }

    /// One request that does this and then `next`.
    pub fn then(mut self, next: Self) -> Self {
        self.stages.extend(next.stages);
        self.spoils.extend(next.spoils);
        Self {
            tables: self.tables.into_iter().chain(next.tables).unique().collect(),
            cacheable: self.cacheable && next.cacheable,
            ..self
        }
    }

    /// What one run asks, summed over steps and AMPs.
    pub fn demand(&self) -> Demand {
        let total = |of: fn(Demand) -> f64| {
            self.stages
                .iter()
                .flatten()
                .map(|step| of(step.fullest) + of(step.others) * f64::from(step.amps.saturating_sub(1)))
                .sum()
        };
        Demand {
            cpu: total(|demand| demand.cpu),
            disk: total(|demand| demand.disk),
            unshared: total(|demand| demand.unshared),
        }
    }
}

fn is_spoil(step: &Step) -> bool {
    step.op == Op::Other && step.detail.as_deref() == Some("SPOIL")
}

/// One run of a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arrival {
    /// Seconds from the start.
    pub time: f64,
    /// An index into [`Workload::requests`].
    pub request: usize,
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

/// Requests and their arrivals, in any order.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    pub requests: Vec<Request>,
    pub arrivals: Vec<Arrival>,
    /// The length of the period in which they arrive.
    pub seconds: f64,
}

/// A workload too large to simulate.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the simulation is past the limit of {0}")]
pub struct TooLarge(pub(super) &'static str);

impl Workload {
    const MAX_ARRIVALS: usize = 20_000_000;

    pub fn lasting(seconds: f64) -> Self {
        Self { seconds, ..Self::default() }
    }

    /// Adds a request that arrives at random, `per_second` times a second on average.
    pub fn add_stream(
        &mut self,
        request: Request,
        priority: Priority,
        per_second: f64,
        random: &mut impl Rng,
    ) -> Result<(), TooLarge> {
        if self.arrivals.len() as f64 + per_second * self.seconds > Self::MAX_ARRIVALS as f64 {
            return Err(TooLarge("20 million arrivals; lower the rates or the duration"));
        }
        let gaps = Distribution::<f64>::sample_iter(Exp1, random).map(|gap| gap / per_second.max(0.0));
        let times = gaps.scan(0.0, |time, gap| {
            *time += gap;
            Some(*time).filter(|&time| time < self.seconds)
        });
        self.arrivals.extend(times.map(|time| Arrival::new(time, self.requests.len(), priority)));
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
        let messages_a_second = load.awt_busy * f64::from(load.ordinary_awts()) / load.hold_s;
        let holding = Demand { unshared: load.hold_s, ..Demand::default() };
        for (spawns, share) in [(0, 1.0 - 2.0 * SPAWNED_SHARE), (1, SPAWNED_SHARE)] {
            let stages = vec![vec![StepLoad::even(system.amps, spawns, holding)]];
            let request =
                Request { name: "other work".into(), stages, varies: true, background: true, ..Request::default() };
            for (&priority, part) in Priority::ALL.iter().zip(PRIORITY_SHARES) {
                self.add_stream(request.clone(), priority, messages_a_second * share * part, random)?;
            }
        }
        Ok(())
    }
}
