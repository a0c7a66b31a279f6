//! Costs and plans over a grid of one or two settings.

mod axis;
mod diagram;
mod text;

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::ops::ControlFlow;

use itertools::{Itertools, iproduct};
use ndarray::Array2;
use rayon::prelude::*;
use serde::Serialize;
use spoolcast_catalog::Objective;
use spoolcast_model::Plan;

use super::change::Change;
use super::progress::{Progress, tell};
use super::scenario::{Scenario, each};
use crate::input::{Error, ErrorKind, Result};
pub use axis::Axis;

/// About this many statements are costed between two reports of progress.
const BATCH: usize = 512;

/// A scenario at each point of a grid. Arrays are indexed `[y, x]`, and have one row where there is no `y`.
///
/// ```
/// use spoolcast::{Axis, Inputs, Workload};
///
/// let scenario = Workload::new(Inputs::read(["examples/charset"])?)?.plan()?;
/// let sweep = scenario.sweep(Axis::log("amps", 1.0, 1000.0, 4), None)?;
/// assert!(sweep.cost[[0, 3]] < sweep.cost[[0, 0]]);
/// # Ok::<(), spoolcast::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sweep {
    pub x: Axis,
    pub y: Option<Axis>,
    pub objective: Objective,
    /// The workload's weighted cost.
    pub cost: Array2<f64>,
    /// An index into `regions`.
    pub plan: Array2<usize>,
    /// The largest first.
    pub regions: Vec<Region>,
    pub flips: Vec<Flip>,
}

/// The points at which each statement has one plan.
#[derive(Clone, Debug, Serialize)]
pub struct Region {
    /// None, for a plan that was found only between two points.
    pub points: usize,
    /// The value of `x`, and of `y`, at its first point.
    pub at: Vec<String>,
    /// How it differs from the largest region, in words.
    pub differences: Vec<String>,
    /// For the largest region every statement's plan at that point, by name; for another, those that differ.
    pub plans: Vec<(String, Plan)>,
}

/// Where a plan gives way to another as one setting moves. A sweep of one number narrows that down to neighbouring
/// whole numbers, or a thousandth; in a sweep of two, `from` and `to` are neighbours on the grid.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Flip {
    /// The setting that moves.
    pub key: String,
    pub from: String,
    pub to: String,
    /// The value of the other setting.
    pub other: Option<String>,
    /// Indexes into the regions.
    pub plans: [usize; 2],
}

impl Scenario {
    /// Costs the scenario at each value of `x`, or of `x` and `y`.
    pub fn sweep(&self, x: Axis, y: Option<Axis>) -> Result<Sweep> {
        self.sweep_watched(x, y, &mut |_| ControlFlow::Continue(()))
    }

    /// The same, with reports of its progress.
    pub fn sweep_watched(&self, x: Axis, y: Option<Axis>, progress: Progress) -> Result<Sweep> {
        if y.as_ref().is_some_and(|y| y.key.eq_ignore_ascii_case(&x.key)) {
            return Err(Error::usage(format!("both axes vary `{}`", x.key)));
        }
        if x.values.len().saturating_mul(y.as_ref().map_or(1, |y| y.values.len())) > axis::MOST_POINTS {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("the sweep is past the limit of {} points", axis::MOST_POINTS),
            ));
        }
        let grid = self.grid(&x, y.as_ref(), progress)?;
        let mut found = Found::default();
        for ((row, column), &(_, identity)) in grid.indexed_iter() {
            let at = || [&x.values[column]].into_iter().chain(y.iter().map(|y| &y.values[row])).cloned().collect();
            let region = found.region(identity, at);
            found.points[region].0 += 1;
        }
        found.sort();
        let plan = grid.map(|(_, identity)| found.places[identity]);
        let mut flips = neighbours(&plan, &x, y.as_ref());
        if y.is_none() {
            for (done, flip) in std::mem::take(&mut flips).into_iter().enumerate() {
                tell(progress, 1.0 - 0.01 / (1 + done) as f64)?;
                self.narrow(&x, flip, &mut found, &mut flips)?;
            }
        }
        let keys = [&x].into_iter().chain(&y).map(|axis| &axis.key).collect_vec();
        let regions = self.describe(&keys, found.points)?;
        Ok(Sweep { objective: self.objective(), cost: grid.map(|&(cost, _)| cost), plan, regions, flips, x, y })
    }

    /// The cost and identity at each point.
    fn grid(&self, x: &Axis, y: Option<&Axis>, progress: Progress) -> Result<Array2<(f64, u64)>> {
        let (across, down) = (x.changes()?, y.map(Axis::changes).transpose()?);
        // A line of points shares all work but that of its own setting, which should be the one that takes less.
        let effort = |changes: &[Change]| match &changes[0] {
            Change::Setting { .. } => 0,
            Change::Table { change, .. } if change.is_design() => 2,
            _ => 1,
        };
        let turned = down.as_ref().is_some_and(|down| effort(down) < effort(&across));
        let (inner, outer) = match down {
            Some(down) if turned => (down, across.into_iter().map(Some).collect()),
            Some(down) => (across, down.into_iter().map(Some).collect()),
            None => (across, vec![None]),
        };
        let (size, mut points) = ((BATCH / self.plans.len().max(1)).max(4), Vec::new());
        let point = |line: &Self, change: &Change| {
            let scenario = line.with([change.clone()])?;
            let costs = scenario.iter().map(|(member, it)| member.weight * it.physical.cost.of(self.objective()));
            Ok((costs.sum(), scenario.identity()))
        };
        for lines in outer.chunks((size / inner.len()).max(1)) {
            let lines: Vec<Self> = each(lines, |_, change| self.with(change.clone())).into_iter().try_collect()?;
            for batch in iproduct!(&lines, &inner).collect_vec().chunks(size) {
                tell(progress, points.len() as f64 / (inner.len() * outer.len()) as f64)?;
                let costed: Vec<Result<_>> = batch.par_iter().map(|(line, change)| point(line, change)).collect();
                costed.into_iter().try_for_each(|point| point.map(|point| points.push(point)))?;
            }
        }
        let grid = Array2::from_shape_vec((outer.len(), inner.len()), points).expect("there is a point for each pair");
        Ok(if turned { grid.t().as_standard_layout().into_owned() } else { grid })
    }

    fn identity(&self) -> u64 {
        let each = self.plans.iter().map(|planned| planned.identity());
        each.fold(0, |all, one| rustc_hash::FxBuildHasher.hash_one((all, one)))
    }

    /// Bisects a flip, in which other plans may turn up.
    fn narrow(&self, axis: &Axis, flip: Flip, found: &mut Found, flips: &mut Vec<Flip>) -> Result<()> {
        let Some(middle) = axis.between(&flip.from, &flip.to) else {
            flips.push(flip);
            return Ok(());
        };
        let plan = found.region(self.with([Change::parse(&axis.key, &middle)?])?.identity(), || vec![middle.clone()]);
        let lower = Flip { to: middle.clone(), plans: [flip.plans[0], plan], ..flip.clone() };
        let upper = Flip { from: middle, plans: [plan, flip.plans[1]], ..flip };
        let mut halves = [lower, upper].into_iter().filter(|half| half.plans[0] != half.plans[1]);
        halves.try_for_each(|half| self.narrow(axis, half, found, flips))
    }

    fn describe(&self, keys: &[&String], points: Vec<(usize, Vec<String>)>) -> Result<Vec<Region>> {
        let at = |values: &[String]| {
            self.with(
                keys.iter().zip(values).map(|(key, value)| Change::parse(key, value)).collect::<Result<Vec<_>>>()?,
            )
        };
        let largest = at(&points[0].1)?;
        let references = largest.plans.iter().map(|planned| (planned.identity(), planned.plan())).collect_vec();
        let region = |place: usize, (points, values): &(usize, Vec<String>)| {
            let mut region = Region { points: *points, at: values.clone(), differences: Vec::new(), plans: Vec::new() };
            for ((member, planned), (identity, reference)) in at(values)?.iter().zip(&references) {
                if place == 0 || planned.identity() != *identity {
                    let (plan, name) = (planned.plan(), &member.name);
                    let named = |text| if references.len() > 1 { format!("{name}: {text}") } else { text };
                    region.differences.extend(spoolcast_report::differences(reference, &plan).into_iter().map(named));
                    region.plans.push((name.clone(), plan));
                }
            }
            Ok(region)
        };
        each(&points, region).into_iter().collect()
    }
}

/// The plans met so far.
#[derive(Default)]
struct Found {
    /// By identity.
    places: HashMap<u64, usize>,
    /// For each, how many points it has, and the values at the first.
    points: Vec<(usize, Vec<String>)>,
}

impl Found {
    fn region(&mut self, identity: u64, at: impl FnOnce() -> Vec<String>) -> usize {
        *self.places.entry(identity).or_insert_with(|| {
            self.points.push((0, at()));
            self.points.len() - 1
        })
    }

    fn sort(&mut self) {
        let order =
            self.places.drain().sorted_by_key(|&(_, old)| (std::cmp::Reverse(self.points[old].0), old)).collect_vec();
        self.points = order.iter().map(|&(_, old)| std::mem::take(&mut self.points[old])).collect();
        self.places = order.iter().enumerate().map(|(new, &(identity, _))| (identity, new)).collect();
    }
}

/// The neighbouring points whose plans differ: along `x`, then along `y`.
fn neighbours(plan: &Array2<usize>, x: &Axis, y: Option<&Axis>) -> Vec<Flip> {
    let mut flips = Vec::new();
    for (lines, moving, fixed) in [(plan.view(), x, y)].into_iter().chain(y.map(|y| (plan.t(), y, Some(x)))) {
        for (line, plans) in lines.rows().into_iter().enumerate() {
            let pairs = plans.iter().zip(&moving.values).tuple_windows().filter(|((a, _), (b, _))| a != b);
            flips.extend(pairs.map(|((&a, from), (&b, to))| Flip {
                key: moving.key.clone(),
                from: from.clone(),
                to: to.clone(),
                other: fixed.map(|axis| axis.values[line].clone()),
                plans: [a, b],
            }));
        }
    }
    flips
}
