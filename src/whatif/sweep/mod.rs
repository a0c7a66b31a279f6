//! Costs and plans over a grid of one or two settings.

mod axis;
mod grid;
mod regions;
mod view;

use std::ops::ControlFlow;

use ndarray::Array2;
use serde::Serialize;
use spoolcast_catalog::Objective;
use spoolcast_model::Plan;

use super::progress::{Progress, tell};
use super::scenario::Scenario;
use crate::input::{Error, ErrorKind, Result};
pub use axis::Axis;
use axis::MOST_POINTS;
use regions::RegionFinder;

/// The share of its progress that a sweep shows as left when it starts to narrow its flips.
const NARROWING_SHARE: f64 = 0.01;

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
    /// The setting that varies along a row.
    pub x: Axis,
    /// The setting that varies from row to row.
    pub y: Option<Axis>,
    /// The unit of the costs.
    pub objective: Objective,
    /// The workload's weighted cost.
    pub cost: Array2<f64>,
    /// An index into `regions`.
    pub plan: Array2<usize>,
    /// The largest first.
    pub regions: Vec<Region>,
    /// Where one plan gives way to another: along `x`, then along `y`.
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
    /// Its last value with the first plan.
    pub from: String,
    /// Its first value with the second.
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
        if x.values.len().saturating_mul(y.as_ref().map_or(1, |y| y.values.len())) > MOST_POINTS {
            return Err(Error::new(ErrorKind::Limit, format!("the sweep is past the limit of {MOST_POINTS} points")));
        }
        let points = grid::cost_points(self, &x, y.as_ref(), progress)?;
        let mut finder = RegionFinder::new(self, &x, y.as_ref(), &points);
        let plan = points.map(|point| finder.region_of(point));
        let mut flips = regions::flips_between_neighbours(&plan, &x, y.as_ref());
        if y.is_none() {
            for (done, flip) in std::mem::take(&mut flips).into_iter().enumerate() {
                tell(progress, 1.0 - NARROWING_SHARE / (1 + done) as f64)?;
                finder.narrow(flip, &mut flips)?;
            }
        }
        let regions = finder.describe()?;
        Ok(Sweep { objective: self.objective(), cost: points.map(|point| point.cost), plan, regions, flips, x, y })
    }
}
