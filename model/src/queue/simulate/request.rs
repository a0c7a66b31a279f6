//! A request, as what its steps ask of the AMPs.

use itertools::Itertools;
use spoolcast_catalog::{Resource, System};

use crate::steps::{Amps, Op, Plan, Step};

/// The share of the AMPs that take part in a group-AMPs step (assumed).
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
    /// With factors on the CPU and on the disk time.
    pub(super) fn scaled(self, [cpu, disk]: [f64; 2]) -> Demand {
        Demand { cpu: self.cpu * cpu, disk: self.disk * disk, unshared: self.unshared }
    }
}

/// One step, as the AMPs see it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StepLoad {
    /// How many AMPs take part.
    pub amps: u32,
    /// Generations of spawned work: 1 for a step with receivers (Work01), 2 if they spawn in turn (Work02).
    pub spawns: u8,
    /// On the AMP that has most to do.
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
        let other_amps = f64::from(amps.saturating_sub(1).max(1));
        let on_each_other = |total: f64, fullest: f64| (total - fullest).max(0.0) / other_amps;
        let others = Demand {
            cpu: on_each_other(total.cpu, fullest.cpu),
            disk: on_each_other(total.disk, fullest.disk),
            unshared: on_each_other(total.unshared, fullest.unshared),
        };
        Self { amps, spawns, fullest, others, latency: 0.0 }
    }

    /// A predicted step: its counts of work times the system's coefficients.
    fn of(step: &Step, system: &System) -> Self {
        let mut total = Demand::default();
        let mut fullest = Demand::default();
        let mut latency = 0.0;
        for counted in &step.work {
            let total_s = counted.total * system.cost[counted.kind];
            let fullest_s = counted.fullest * system.cost[counted.kind];
            match counted.kind.resource() {
                Resource::Cpu => {
                    total.cpu += total_s;
                    fullest.cpu += fullest_s;
                }
                Resource::Disk => {
                    total.disk += total_s;
                    fullest.disk += fullest_s;
                }
                Resource::Network => {
                    total.unshared += total_s;
                    fullest.unshared += fullest_s;
                }
                Resource::Latency => latency += fullest_s,
            }
        }
        let amps = match step.amps {
            Some(Amps::One) => 1,
            Some(Amps::Two) => 2,
            Some(Amps::Group) => (f64::from(system.amps) * GROUP_SHARE).ceil() as u32,
            Some(Amps::All) | None => system.amps,
        };
        let spawns = match step.tasks {
            Some(tasks) if tasks.work_two > 0 => 2,
            Some(tasks) if tasks.work_one > 0 => 1,
            _ => 0,
        };
        Self { latency, ..Self::skewed(amps.min(system.amps), spawns, total, fullest) }
    }
}

/// A statement that can arrive any number of times.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    /// What the outcome calls it.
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
    /// Whether that plan rests on no statistics, and so outlasts the periodic purge (manual, p. 16).
    pub is_exempt: bool,
    /// Other work: it skips the parser and is left out of the figures for each priority.
    pub background: bool,
}

impl Request {
    /// The steps of a predicted plan, and the tables that it names.
    pub fn of_plan(name: impl Into<String>, plan: &Plan, system: &System) -> Self {
        let parallel_steps = plan.steps.chunk_by(|first, second| first.number == second.number);
        let stages = parallel_steps.map(|steps| steps.iter().map(|step| StepLoad::of(step, system)).collect());
        Self {
            name: name.into(),
            stages: stages.collect(),
            tables: plan.steps.iter().flat_map(tables_named).unique().cloned().collect(),
            spoils: plan.steps.iter().filter(|step| is_spoil(step)).filter_map(|step| step.target.clone()).collect(),
            cacheable: true,
            is_exempt: plan.steps.iter().all(|step| matches!(step.amps, Some(Amps::One | Amps::Two))),
            ..Self::default()
        }
    }

    /// One request that does this and then `next`.
    pub fn then(mut self, next: Self) -> Self {
        self.stages.extend(next.stages);
        self.spoils.extend(next.spoils);
        self.tables = self.tables.into_iter().chain(next.tables).unique().collect();
        self.cacheable &= next.cacheable;
        self.is_exempt &= next.is_exempt;
        self
    }

    /// What one run asks, summed over steps and AMPs.
    pub fn demand(&self) -> Demand {
        let mut total = Demand::default();
        for StepLoad { amps, fullest, others, .. } in self.steps() {
            let other_amps = f64::from(amps.saturating_sub(1));
            total.cpu += fullest.cpu + others.cpu * other_amps;
            total.disk += fullest.disk + others.disk * other_amps;
            total.unshared += fullest.unshared + others.unshared * other_amps;
        }
        total
    }

    /// The steps of all stages.
    pub(super) fn steps(&self) -> impl Iterator<Item = &StepLoad> {
        self.stages.iter().flatten()
    }
}

fn tables_named(step: &Step) -> impl Iterator<Item = &String> {
    step.inputs.iter().filter_map(|input| input.table.as_ref()).chain(&step.target)
}

fn is_spoil(step: &Step) -> bool {
    step.op == Op::Other && step.detail.as_deref() == Some("SPOIL")
}
