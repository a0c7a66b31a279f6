//! A query log as arrivals.

use std::hash::BuildHasher;

use jiff::civil::DateTime;
use rustc_hash::{FxBuildHasher, FxHashMap};
use spoolcast_catalog::{Catalog, Priority, Work};
use spoolcast_model::simulate::{Arrival, Demand, Request, StepLoad, Workload};
use spoolcast_report::words;

use super::request_of;
use crate::input::{Entry, Error, ErrorKind, Result};
use crate::planner::{Planner, script_of};

/// Turns logged requests into arrivals, each with the CPU and I/O that it used.
///
/// A shape that the catalog can plan gets the steps of its plan. Any other runs as one step.
pub struct LoggedWorkload<'a> {
    catalog: &'a Catalog,
    planner: &'a Planner,
    /// A user, a workload's name or a part of a query band, with its priority. The first that matches counts.
    priorities: &'a [(String, Priority)],
    /// Each shape's request, with the CPU seconds and I/Os of an unscaled run.
    shapes: FxHashMap<String, (usize, [f64; 2])>,
    workload: Workload,
    origin: Option<DateTime>,
    /// How many shapes have the steps of a plan.
    pub planned: usize,
    /// CALLs, whose statements have rows of their own, and rows without a start time.
    pub left_out: usize,
}

impl<'a> LoggedWorkload<'a> {
    pub fn new(catalog: &'a Catalog, planner: &'a Planner, priorities: &'a [(String, Priority)]) -> Self {
        let (shapes, workload) = Default::default();
        Self { catalog, planner, priorities, shapes, workload, origin: None, planned: 0, left_out: 0 }
    }

    pub fn add(&mut self, entry: &Entry) {
        let Some(start) = entry.start.filter(|_| !entry.is_call()) else {
            self.left_out += 1;
            return;
        };
        let shape = entry.shape();
        let (request, unscaled) = self.shapes.get(&shape).copied().unwrap_or_else(|| {
            let name = words::clip(&shape, 50);
            let (request, unscaled) = self.planned(&name, entry).unwrap_or_else(|| self.measured(name, entry));
            self.workload.requests.push(request);
            *self.shapes.entry(shape).or_insert((self.workload.requests.len() - 1, unscaled))
        });
        let scale = |measured: f64, unscaled: f64| if unscaled > 0.0 { measured / unscaled } else { 1.0 };
        self.workload.arrivals.push(Arrival {
            time: start.duration_since(*self.origin.get_or_insert(start)).as_secs_f64() + entry.delay.unwrap_or(0.0),
            request,
            priority: self.priority(entry),
            scale: [scale(entry.cpu, unscaled[0]), scale(entry.io, unscaled[1])],
            cache_key: FxBuildHasher.hash_one(entry.text),
        });
    }

    fn planned(&mut self, name: &str, entry: &Entry) -> Option<(Request, [f64; 2])> {
        let script = script_of(self.catalog, entry.database, Some(entry.text).filter(|_| !entry.cut_off)?).ok()?;
        let requests: Result<Vec<_>> = script.map(|statement| request_of(self.planner, name, &statement)).collect();
        let request = requests.ok()?.into_iter().reduce(Request::then)?;
        if request.stages.is_empty() {
            let (measured, unscaled) = self.measured(name.into(), entry);
            return Some((request.then(measured), unscaled));
        }
        self.planned += 1;
        let Demand { cpu, disk, .. } = request.demand();
        Some((request, [cpu, disk / self.catalog.system.cost[Work::ReadBlock]]))
    }

    /// One step of one CPU second and one I/O, on as many AMPs and as skewed as this run.
    fn measured(&self, name: String, entry: &Entry) -> (Request, [f64; 2]) {
        let system = &self.catalog.system;
        let amps = entry.amps.unwrap_or(f64::MAX).clamp(1.0, system.amps.into());
        let [cpu, io] = entry.on_busiest_amp(amps);
        let share = |most: f64, all: f64| if all > 0.0 { (most / all).clamp(1.0 / amps, 1.0) } else { 1.0 / amps };
        let total = Demand { cpu: 1.0, disk: system.cost[Work::ReadBlock], unshared: 0.0 };
        let fullest = Demand { cpu: share(cpu, entry.cpu), disk: total.disk * share(io, entry.io), unshared: 0.0 };
        let stages = vec![vec![StepLoad::skewed(amps as u32, 0, total, fullest)]];
        (Request { name, stages, cacheable: true, ..Request::default() }, [1.0; 2])
    }

    fn priority(&self, entry: &Entry) -> Priority {
        let contains = |text: Option<&str>, part: &str| {
            text.is_some_and(|text| text.to_lowercase().contains(&part.to_lowercase()))
        };
        let is = |text: Option<&str>, name: &str| text.is_some_and(|text| text.eq_ignore_ascii_case(name));
        let given = self
            .priorities
            .iter()
            .find(|(name, _)| is(entry.user, name) || is(entry.workload, name) || contains(entry.query_band, name));
        // The default workloads are called WD-Tactical, WD-High and so on.
        let named = || entry.workload?.split(['-', '_', ' ']).find_map(|word| super::priority_named(word).ok());
        given.map(|(_, priority)| *priority).or_else(named).unwrap_or(self.catalog.system.load.priority)
    }

    /// The arrivals from the first on, `speedup` times as close together as they were logged.
    pub fn finish(self, speedup: f64) -> Result<Workload> {
        let mut workload = self.workload;
        let first = workload.arrivals.iter().map(|arrival| arrival.time).reduce(f64::min);
        let first =
            first.ok_or_else(|| Error::new(ErrorKind::Input, "every row of the log is a CALL or has no StartTime"))?;
        workload.arrivals.iter_mut().for_each(|arrival| arrival.time = (arrival.time - first) / speedup);
        workload.seconds = workload.arrivals.iter().map(|arrival| arrival.time).fold(1.0, f64::max);
        Ok(workload)
    }
}
