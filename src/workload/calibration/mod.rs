//! Fitting a system's coefficients to its query log.

mod text;

use std::hash::BuildHasher;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;
use spoolcast_catalog::{Catalog, Resource, System, Work};
use spoolcast_model::calibrate::{Confounded, Fit, Observation, fit};
use spoolcast_model::steps::{Op, Step};
use strum::VariantArray;

use super::log::FlaggedRuns;
use crate::input::{Entry, Error, ErrorKind, Log, LoggedStep, Result};
use crate::planner::Planner;

/// More runs of one shape would only outvote the other shapes.
const RUNS_OF_A_SHAPE: usize = 50;
/// Each run is planned, and this many are plenty for a few coefficients.
const MOST_RUNS: u64 = 20_000;
/// A pool that was always full has no steady state. This is as near as the wait formula can go.
const BUSIEST_POOL: f64 = 0.99;

/// Plans logged requests as they stream by, and then fits the coefficients.
pub struct Calibrator<'a> {
    catalog: &'a Catalog,
    planner: &'a Planner,
    runs_by_shape: FxHashMap<u64, usize>,
    cpu_observations: Vec<Observation>,
    io_observations: Vec<Observation>,
    most_amps: f64,
    usage: RowUsage,
    /// Whether coefficients that the log cannot tell apart are multiplied by one common factor, or left alone.
    pub scale_rest: bool,
}

/// What became of the log's rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct RowUsage {
    /// The requests that the coefficients are fitted to.
    pub used: u64,
    /// Of those, the ones whose logged steps match the predicted steps, and so count step by step.
    pub by_step: u64,
    /// Those whose figures are not of one whole statement.
    pub left_out: FlaggedRuns,
    /// Statements that have no plan, or whose plan cannot be predicted.
    pub unplanned: u64,
    /// Why the first of those has none.
    pub first_planning_error: Option<String>,
    /// Runs beyond the limits for one shape and for all.
    pub surplus: u64,
}

/// A fitted system, and how it came about.
#[derive(Clone, Debug, Serialize)]
pub struct Calibration {
    /// The catalog's, with the fitted settings.
    pub system: System,
    /// Which rows were used.
    pub rows: RowUsage,
    /// `None` for a log of ResUsageSawt alone.
    pub cpu: Option<Fitted>,
    /// `None` also where the log's I/O could not be fitted; a note says why.
    pub io: Option<Fitted>,
    /// How the load was set, and what to doubt.
    pub notes: Vec<String>,
    #[serde(skip)]
    scaled_rest: bool,
}

/// The fit to one measurement.
#[derive(Clone, Debug, Serialize)]
pub struct Fitted {
    /// The settings that the coefficients of `fit` stand for.
    pub settings: Vec<String>,
    /// Their values before.
    pub before: Vec<f64>,
    /// Applied only if it improves the predictions for the statements left out.
    #[serde(flatten)]
    pub fit: Fit,
}

/// The figures of a request or a step.
#[derive(Clone, Copy)]
struct Measured {
    cpu_s: f64,
    io: f64,
}

fn kinds(resource: Resource) -> impl Iterator<Item = Work> {
    Work::ALL.into_iter().filter(move |work| work.resource() == resource)
}

impl<'a> Calibrator<'a> {
    /// The catalog must have the tables that the logged statements read.
    pub fn new(catalog: &'a Catalog, planner: &'a Planner) -> Self {
        Self {
            catalog,
            planner,
            runs_by_shape: FxHashMap::default(),
            cpu_observations: Vec::new(),
            io_observations: Vec::new(),
            most_amps: 0.0,
            usage: RowUsage::default(),
            scale_rest: false,
        }
    }

    /// Plans a request, as [`Log::read`] shows it, and notes what it used.
    pub fn add(&mut self, entry: &Entry, log: &Log) {
        self.most_amps = self.most_amps.max(entry.amps.unwrap_or(0.0));
        if !entry.is_whole() {
            self.usage.left_out.count(entry);
            return;
        }
        let shape = FxBuildHasher.hash_one(entry.shape());
        let runs = self.runs_by_shape.entry(shape).or_default();
        *runs += 1;
        if *runs > RUNS_OF_A_SHAPE || self.usage.used >= MOST_RUNS {
            self.usage.surplus += 1;
            return;
        }
        let plans = self.planner.plans_of_request(self.catalog, entry.database, entry.text).unwrap_or_else(|error| {
            self.usage.first_planning_error.get_or_insert(error.message);
            Vec::new()
        });
        if plans.is_empty() {
            self.usage.unplanned += 1;
            return;
        }
        self.usage.used += 1;
        let steps = plans.iter().flat_map(|plan| &plan.steps).collect_vec();
        let logged_steps = entry.id.and_then(|id| log.steps.get(&id)).map_or(&[][..], Vec::as_slice);
        self.observe_request(shape, &steps, logged_steps, Measured { cpu_s: entry.cpu, io: entry.io });
    }

    /// Observes each step that writes a spool on its own, if the log has the same such steps, and else all as one.
    fn observe_request(&mut self, shape: u64, steps: &[&Step], logged: &[LoggedStep], mut measured: Measured) {
        let (spooling, mut rest): (Vec<&Step>, Vec<&Step>) =
            steps.iter().partition(|step| step_name(step.op).is_some());
        let logged =
            logged.iter().filter(|step| Op::VARIANTS.iter().any(|&op| step_name(op) == Some(&step.name))).collect_vec();
        let predicted_names = spooling.iter().filter_map(|step| step_name(step.op));
        if !logged.is_empty() && logged.iter().map(|step| step.name.as_str()).eq(predicted_names) {
            self.usage.by_step += 1;
            for (step, logged) in spooling.into_iter().zip(logged) {
                self.observe(shape, &[step], Measured { cpu_s: logged.cpu, io: logged.io });
                measured.cpu_s -= logged.cpu;
                measured.io -= logged.io;
            }
            // What is left of a query that changes nothing is rounding.
            rest.retain(|step| matches!(step.op, Op::Merge | Op::Update | Op::Delete));
        } else {
            rest.extend(spooling);
        }
        self.observe(shape, &rest, measured);
    }

    fn observe(&mut self, shape: u64, steps: &[&Step], measured: Measured) {
        let total = |work: Work| {
            let counts = steps.iter().flat_map(|step| &step.work);
            counts.filter(|counted| counted.kind == work).map(|counted| counted.total).sum()
        };
        let observation = |resource, measured| Observation {
            statement: shape,
            counts: kinds(resource).map(total).collect(),
            measured,
        };
        self.cpu_observations.push(observation(Resource::Cpu, measured.cpu_s));
        self.io_observations.push(observation(Resource::Disk, measured.io));
    }

    /// Fits CPU and I/O to the requests seen, and `load` to the log's ResUsageSawt rows.
    pub fn finish(mut self, log: &Log) -> Result<Calibration> {
        if log.rows == 0 {
            self.add_steps_alone(log);
        }
        let mut system = System::clone(&self.catalog.system);
        let mut notes = Vec::new();
        let amps = f64::from(system.amps);
        // Requests on one or two AMPs say nothing of how many there are.
        if self.most_amps > amps || (self.most_amps > 2.0 && self.most_amps < amps) {
            notes
                .push(format!("the log shows up to {} AMPs but the plans are for {amps}; give --amps", self.most_amps));
        }
        let has_load = log.task_usage.rows > 0;
        if has_load {
            notes.push(fit_load(&mut system, log)?);
        }
        let has_only_load = has_load && log.rows == 0 && log.steps.is_empty();
        let mut cpu = None;
        let mut io = None;
        if !has_only_load {
            if self.usage == RowUsage::default() {
                log.require_rows()?;
            }
            let cpu_settings = kinds(Resource::Cpu).map(|work| (format!("cost.{}", work.name()), system.cost[work]));
            cpu = Some(self.fit(&self.cpu_observations, cpu_settings.collect(), &mut system)?);
            let io_settings = kinds(Resource::Disk).map(|work| (format!("io.{}", work.name()), system.io.per(work)));
            match self.fit(&self.io_observations, io_settings.collect(), &mut system) {
                Ok(fitted) => io = Some(fitted),
                Err(error) => notes.push(format!("I/O was not fitted: {error}")),
            }
        }
        Ok(Calibration { system, rows: self.usage, cpu, io, notes, scaled_rest: self.scale_rest })
    }

    /// Without QryLogV, a request's figures are the sums of its steps'.
    fn add_steps_alone(&mut self, log: &Log) {
        for (&id, steps) in log.steps.iter().sorted_by_key(|(id, _)| **id) {
            let text = log.sql.get(Some(id)).unwrap_or_default();
            let cpu = steps.iter().map(|step| step.cpu).sum();
            let io = steps.iter().map(|step| step.io).sum();
            self.add(&Entry { id: Some(id), text: &text, cpu, io, cut_off: text.is_empty(), ..Entry::default() }, log);
        }
    }

    /// Fits some settings, given by key and value, and gives `system` the new values if they are better.
    fn fit(&self, observations: &[Observation], settings: Vec<(String, f64)>, system: &mut System) -> Result<Fitted> {
        let (settings, before): (Vec<_>, Vec<_>) = settings.into_iter().unzip();
        let confounded = if self.scale_rest { Confounded::Scaled } else { Confounded::Kept };
        let fit = fit(observations, &before, confounded)
            .map_err(|error| Error::new(ErrorKind::Input, format!("{error}. {}", self.usage.why_unused())))?;
        for (key, value, before) in itertools::izip!(&settings, &fit.coefficients, &before) {
            if fit.improves && value != before {
                system.set(key, &format!("{value:.3e}"))?;
            }
        }
        Ok(Fitted { settings, before, fit })
    }
}

impl RowUsage {
    fn why_unused(&self) -> String {
        let FlaggedRuns { cut_off, aborted, calls } = self.left_out;
        let mut text = format!(
            "Of the log, {cut_off} rows are cut off (add DBQLSqlTbl), {aborted} aborted, {calls} CALLs and {} have no \
             plan",
            self.unplanned
        );
        if let Some(message) = &self.first_planning_error {
            text += &format!(" (the first: {message})");
        }
        text
    }
}

/// The StepName that DBQL gives a step which writes a spool.
fn step_name(op: Op) -> Option<&'static str> {
    match op {
        Op::Retrieve => Some("RET"),
        Op::Join => Some("JIN"),
        Op::Sum => Some("SUM"),
        Op::Stat => Some("STATFN"),
        Op::Sample => Some("SAMP"),
        _ => None,
    }
}

/// Sets the size of the pool and how busy it is, and says so.
fn fit_load(system: &mut System, log: &Log) -> Result<String> {
    let usage = &log.task_usage;
    if let Some(limit) = usage.limit {
        system
            .set("load.awts", &limit.to_string())
            .map_err(|error| Error::new(ErrorKind::Input, format!("AWTLimit: {error}")))?;
    }
    let in_use = usage.in_use / usage.rows as f64;
    let ceiling = system.load.ordinary_awts();
    system.set("load.awt_busy", &format!("{:.3}", (in_use / f64::from(ceiling)).min(BUSIEST_POOL)))?;
    let source = if usage.from_peaks { "InuseMax, a peak that overstates the load" } else { "WorkTypeInuse00 and 01" };
    Ok(format!(
        "load.awt_busy is {}: on average {in_use:.1} of {ceiling} worker tasks in {} rows of {source}",
        system.load.awt_busy, usage.rows
    ))
}
