//! Fitting a system's coefficients to its query log.

use std::hash::BuildHasher;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;
use spoolcast_catalog::{Catalog, Resource, System, Work};
use spoolcast_model::calibrate::{Fit, Observation, fit};
use spoolcast_model::steps::{Op, Step};

use super::log::Flags;
use crate::input::{Entry, Error, ErrorKind, Log, LoggedStep, Result};
use crate::planner::Planner;

/// More runs of one shape would only outvote the other shapes.
const RUNS_OF_A_SHAPE: usize = 50;
/// Each run is planned, and this many are plenty for a few coefficients.
const MOST_RUNS: u64 = 20_000;

/// Plans logged requests as they stream by, and then fits the coefficients.
pub struct Calibrator<'a> {
    catalog: &'a Catalog,
    planner: &'a Planner,
    runs_by_shape: FxHashMap<u64, usize>,
    /// Of CPU, and of I/O.
    observations: [Vec<Observation>; 2],
    most_amps: f64,
    usage: Usage,
    /// Whether coefficients that the log cannot tell apart are multiplied by one common factor, or left alone.
    pub scale_rest: bool,
}

/// What became of the log's rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Usage {
    pub used: u64,
    /// Of those, the ones whose logged steps match the predicted steps, and so count step by step.
    pub by_step: u64,
    pub left_out: Flags,
    /// Statements that have no plan, or whose plan cannot be predicted.
    pub unplanned: u64,
    pub first_planning_error: Option<String>,
    /// Runs beyond the limits for one shape and for all.
    pub surplus: u64,
}

/// A fitted system, and how it came about.
#[derive(Clone, Debug, Serialize)]
pub struct Calibration {
    pub system: System,
    pub rows: Usage,
    pub cpu: Option<Fitted>,
    pub io: Option<Fitted>,
    pub notes: Vec<String>,
}

/// The fit to one measurement.
#[derive(Clone, Debug, Serialize)]
pub struct Fitted {
    /// The settings that the coefficients of `fit` stand for.
    pub settings: Vec<String>,
    pub before: Vec<f64>,
    /// Applied only if it improves the predictions for the statements left out.
    #[serde(flatten)]
    pub fit: Fit,
}

const MEASURED: [Resource; 2] = [Resource::Cpu, Resource::Disk];

fn kinds(resource: Resource) -> impl Iterator<Item = Work> {
    Work::ALL.into_iter().filter(move |work| work.resource() == resource)
}

impl<'a> Calibrator<'a> {
    pub fn new(catalog: &'a Catalog, planner: &'a Planner) -> Self {
        let (runs_by_shape, observations, usage) = Default::default();
        Self { catalog, planner, runs_by_shape, observations, most_amps: 0.0, usage, scale_rest: false }
    }

    pub fn add(&mut self, entry: &Entry, log: &Log) {
        self.most_amps = self.most_amps.max(entry.amps.unwrap_or(0.0));
        if !entry.is_whole() {
            return self.usage.left_out.count(entry);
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
        let (paired, mut rest): (Vec<_>, Vec<_>) =
            plans.iter().flat_map(|plan| &plan.steps).partition(|step| step_name(step.op).is_some());
        let logged = entry.id.and_then(|id| log.steps.get(&id)).into_iter().flatten();
        let logged: Vec<&LoggedStep> =
            logged.filter(|step| Op::ALL.iter().any(|&op| step_name(op) == Some(&step.name))).collect();
        let mut measured = [entry.cpu, entry.io];
        if !logged.is_empty()
            && logged.iter().map(|step| Some(&*step.name)).eq(paired.iter().map(|step| step_name(step.op)))
        {
            self.usage.by_step += 1;
            for (step, logged) in paired.into_iter().zip(logged) {
                self.observe(shape, &[step], [logged.cpu, logged.io]);
                measured = [measured[0] - logged.cpu, measured[1] - logged.io];
            }
            // What is left of a query that changes nothing is rounding.
            rest.retain(|step| matches!(step.op, Op::Merge | Op::Update | Op::Delete));
        } else {
            rest.extend(paired);
        }
        self.observe(shape, &rest, measured);
    }

    fn observe(&mut self, statement: u64, steps: &[&Step], measured: [f64; 2]) {
        let total = |work| {
            steps
                .iter()
                .flat_map(|step| &step.work)
                .filter(|counted| counted.kind == work)
                .map(|counted| counted.total)
                .sum()
        };
        for ((observations, resource), measured) in self.observations.iter_mut().zip(MEASURED).zip(measured) {
            observations.push(Observation { statement, counts: kinds(resource).map(total).collect(), measured });
        }
    }

    /// Fits CPU and I/O to the requests seen, and `load` to the log's ResUsageSawt rows.
    pub fn finish(mut self, log: &Log) -> Result<Calibration> {
        if log.rows == 0 {
            self.add_steps_alone(log);
        }
        let (mut system, mut notes) = (System::clone(&self.catalog.system), Vec::new());
        if self.most_amps > f64::from(system.amps) || self.most_amps > 2.0 && self.most_amps < f64::from(system.amps) {
            notes.push(format!(
                "the log shows up to {} AMPs but the plans are for {}; give --amps",
                self.most_amps, system.amps
            ));
        }
        let has_load = log.task_usage.rows > 0;
        if has_load {
            notes.push(fit_load(&mut system, log)?);
        }
        let [mut cpu, mut io] = [None, None];
        if !has_load || log.rows > 0 || !log.steps.is_empty() {
            if self.usage == Usage::default() {
                log.require_rows()?;
            }
            cpu = Some(self.fit(&mut system, 0)?);
            io = self.fit(&mut system, 1).inspect_err(|error| notes.push(format!("I/O was not fitted: {error}"))).ok();
        }
        Ok(Calibration { system, rows: self.usage, cpu, io, notes })
    }

    /// Without QryLogV, a request's figures are the sums of its steps'.
    fn add_steps_alone(&mut self, log: &Log) {
        for (&id, steps) in log.steps.iter().sorted_by_key(|(id, _)| **id) {
            let text = log.sql.get(Some(id)).unwrap_or_default();
            let (cpu, io) = steps.iter().fold((0.0, 0.0), |(cpu, io), step| (cpu + step.cpu, io + step.io));
            self.add(&Entry { id: Some(id), text: &text, cpu, io, cut_off: text.is_empty(), ..Entry::default() }, log);
        }
    }

    fn fit(&self, system: &mut System, measure: usize) -> Result<Fitted> {
        let setting = |work: Work| match MEASURED[measure] {
            Resource::Cpu => (format!("cost.{}", work.name()), system.cost[work]),
            _ => (format!("io.{}", work.name()), system.io.per(work)),
        };
        let (settings, before): (Vec<_>, Vec<_>) = kinds(MEASURED[measure]).map(setting).unzip();
        let fit = fit(&self.observations[measure], &before, self.scale_rest).map_err(|error| {
            let Usage { left_out: Flags { cut_off, aborted, calls }, unplanned, first_planning_error, .. } = &self.usage;
            let example = first_planning_error.as_ref().map_or(String::new(), |message| format!(" (the first: {message})"));
            let rows = format!("{cut_off} rows are cut off (add DBQLSqlTbl), {aborted} aborted, {calls} CALLs and {unplanned} have no plan");
            Error::new(ErrorKind::Input, format!("{error}. Of the log, {rows}{example}"))
        })?;
        for (key, value, before) in itertools::izip!(&settings, &fit.coefficients, &before) {
            if fit.improves && value != before {
                system.set(key, &format!("{value:.3e}"))?;
            }
        }
        Ok(Fitted { settings, before, fit })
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
    let (in_use, ceiling) = (usage.in_use / usage.rows as f64, system.load.ordinary_awts());
    // A pool that was always full has no steady state; 0.99 is as near as the wait formula can go.
    system.set("load.awt_busy", &format!("{:.3}", (in_use / f64::from(ceiling)).min(0.99)))?;
    let source = if usage.from_peaks { "InuseMax, a peak that overstates the load" } else { "WorkTypeInuse00 and 01" };
    Ok(format!(
        "load.awt_busy is {}: on average {in_use:.1} of {ceiling} worker tasks in {} rows of {source}",
        system.load.awt_busy, usage.rows
    ))
}
