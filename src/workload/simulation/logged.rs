//! A query log as arrivals.

use std::hash::BuildHasher;

use jiff::civil::DateTime;
use rustc_hash::{FxBuildHasher, FxHashMap};
use spoolcast_catalog::{Catalog, Priority, Work};
use spoolcast_model::queue::simulate::{Arrival, Demand, Request, StepLoad, Workload};
use spoolcast_report::words;

use super::options::priority_named;
use super::request::request_of;
use crate::input::{Entry, Error, ErrorKind, Result};
use crate::planner::script_of;

/// The characters of a shape that name its request. Two names share a line of the report.
const NAME_WIDTH: usize = 50;

/// Turns logged requests into arrivals, each with the CPU and I/O that it used.
///
/// A shape that the catalog can plan gets the steps of its plan. Any other runs as one step.
pub(super) struct LoggedWorkload<'a> {
    catalog: &'a Catalog,
    /// See [`SimulationOptions::priorities`](super::SimulationOptions::priorities).
    priorities: &'a [(String, Priority)],
    /// The index of each shape's request in the workload, and what one run of that takes.
    shapes: FxHashMap<String, (usize, Consumption)>,
    workload: Workload,
    origin: Option<DateTime>,
    /// How many shapes have the steps of a plan.
    planned: usize,
    /// CALLs, whose statements have rows of their own, and rows without a start time.
    left_out: usize,
}

/// What a request takes, before it is scaled to a logged run.
#[derive(Clone, Copy)]
struct Consumption {
    cpu_s: f64,
    io: f64,
}

impl Consumption {
    const UNIT: Self = Self { cpu_s: 1.0, io: 1.0 };
}

impl<'a> LoggedWorkload<'a> {
    pub fn new(catalog: &'a Catalog, priorities: &'a [(String, Priority)]) -> Self {
        Self {
            catalog,
            priorities,
            shapes: FxHashMap::default(),
            workload: Workload::default(),
            origin: None,
            planned: 0,
            left_out: 0,
        }
    }

    pub fn add(&mut self, entry: &Entry) {
        let start = match entry.start {
            Some(start) if !entry.is_call() => start,
            _ => {
                self.left_out += 1;
                return;
            }
        };
        let (request, unscaled) = self.request_for(entry);
        let scale = |measured: f64, unscaled: f64| if unscaled > 0.0 { measured / unscaled } else { 1.0 };
        self.workload.arrivals.push(Arrival {
            time: start.duration_since(*self.origin.get_or_insert(start)).as_secs_f64() + entry.delay.unwrap_or(0.0),
            request,
            priority: self.priority(entry),
            scale: [scale(entry.cpu, unscaled.cpu_s), scale(entry.io, unscaled.io)],
            cache_key: FxBuildHasher.hash_one(entry.text),
        });
    }

    /// The request of an entry's shape, which the first entry of that shape makes.
    fn request_for(&mut self, entry: &Entry) -> (usize, Consumption) {
        let shape = entry.shape();
        if let Some(&known) = self.shapes.get(&shape) {
            return known;
        }
        let name = words::clip(&shape, NAME_WIDTH);
        let (request, consumption) = match self.plan(&name, entry) {
            Some(request) if !request.stages.is_empty() => {
                self.planned += 1;
                let Demand { cpu, disk, .. } = request.demand();
                (request, Consumption { cpu_s: cpu, io: disk / self.catalog.system.cost[Work::ReadBlock] })
            }
            // DDL has no steps, but may spoil the caches.
            Some(request) => (request.then(self.one_step(name, entry)), Consumption::UNIT),
            None => (self.one_step(name, entry), Consumption::UNIT),
        };
        let known = (self.workload.requests.len(), consumption);
        self.workload.requests.push(request);
        self.shapes.insert(shape, known);
        known
    }

    fn plan(&self, name: &str, entry: &Entry) -> Option<Request> {
        if entry.cut_off {
            return None;
        }
        let script = script_of(self.catalog, entry.database, entry.text).ok()?;
        let requests: Result<Vec<_>> = script.map(|statement| request_of(name, &statement)).collect();
        requests.ok()?.into_iter().reduce(Request::then)
    }

    /// One step of one CPU second and one I/O, on as many AMPs and as skewed as this run.
    fn one_step(&self, name: String, entry: &Entry) -> Request {
        let system = &self.catalog.system;
        let amps = entry.amps.unwrap_or(f64::MAX).clamp(1.0, system.amps.into());
        let [cpu, io] = entry.on_busiest_amp(amps);
        let share = |most: f64, all: f64| if all > 0.0 { (most / all).clamp(1.0 / amps, 1.0) } else { 1.0 / amps };
        let total = Demand { cpu: 1.0, disk: system.cost[Work::ReadBlock], unshared: 0.0 };
        let fullest = Demand { cpu: share(cpu, entry.cpu), disk: total.disk * share(io, entry.io), unshared: 0.0 };
        let stages = vec![vec![StepLoad::skewed(amps as u32, 0, total, fullest)]];
        Request { name, stages, cacheable: true, ..Request::default() }
    }

    fn priority(&self, entry: &Entry) -> Priority {
        for (name, priority) in self.priorities {
            let is_of_workload = entry.workload.is_some_and(|workload| workload.eq_ignore_ascii_case(name));
            if entry.is_of_user(name) || is_of_workload || entry.has_in_query_band(name) {
                return *priority;
            }
        }
        // The default workloads are called WD-Tactical, WD-High and so on.
        let mut words = entry.workload.unwrap_or_default().split(['-', '_', ' ']);
        words.find_map(|word| priority_named(word).ok()).unwrap_or(self.catalog.system.load.priority)
    }

    /// How the rows so far have become requests.
    pub fn notes(&self) -> Vec<String> {
        let shapes = words::plural(self.workload.requests.len(), "shape");
        let mut notes =
            vec![format!("{} of {shapes} have the steps of a plan; any other runs as one step", self.planned)];
        if self.left_out > 0 {
            let rows = words::plural(self.left_out, "row");
            notes.push(format!("left out as a CALL or for lack of a start time: {rows}"));
        }
        notes
    }

    /// The arrivals from the first on, `speedup` times as close together as they were logged.
    pub fn finish(self, speedup: f64) -> Result<Workload> {
        let mut workload = self.workload;
        let Some(first) = workload.arrivals.iter().map(|arrival| arrival.time).reduce(f64::min) else {
            return Err(Error::new(ErrorKind::Input, "every row of the log is a CALL or has no StartTime"));
        };
        for arrival in &mut workload.arrivals {
            arrival.time = (arrival.time - first) / speedup;
        }
        // A throughput needs a period, even if all arrive at once.
        workload.seconds = workload.arrivals.iter().map(|arrival| arrival.time).fold(1.0, f64::max);
        Ok(workload)
    }
}
