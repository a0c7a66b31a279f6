//! Costs a scenario at each point of a grid.

use std::hash::BuildHasher;

use itertools::{Itertools, iproduct};
use ndarray::Array2;
use rayon::prelude::*;

use super::axis::Axis;
use crate::input::Result;
use crate::whatif::change::Change;
use crate::whatif::progress::{Progress, tell};
use crate::whatif::scenario::{Scenario, each};

/// About this many statements are costed between two reports of progress.
const STATEMENTS_IN_A_BATCH: usize = 512;
/// However large the workload, so that the cores have points to share.
const FEWEST_POINTS_IN_A_BATCH: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct GridPoint {
    /// The workload's weighted cost.
    pub cost: f64,
    /// The same for two points only if every statement has the same plan at both.
    pub identity: u64,
}

/// What a change makes the planner do again, the least first.
#[derive(PartialEq, PartialOrd)]
enum Rework {
    Extraction,
    Estimates,
    Search,
}

impl Rework {
    fn of(change: &Change) -> Self {
        match change {
            Change::Setting { .. } => Self::Extraction,
            Change::Table { change, .. } if change.is_design() => Self::Search,
            _ => Self::Estimates,
        }
    }
}

/// Indexed `[y, x]`.
pub(super) fn cost_points(
    base: &Scenario,
    x: &Axis,
    y: Option<&Axis>,
    progress: Progress,
) -> Result<Array2<GridPoint>> {
    let across = x.changes()?;
    let Some(y) = y else { return cost_lines(base, &[None], &across, progress) };
    let down = y.changes()?;
    let as_lines = |changes: Vec<Change>| changes.into_iter().map(Some).collect_vec();
    // A line of points shares all work but that of its own setting, which should be the one that takes less.
    if Rework::of(&down[0]) < Rework::of(&across[0]) {
        let columns = cost_lines(base, &as_lines(across), &down, progress)?;
        return Ok(columns.t().as_standard_layout().into_owned());
    }
    cost_lines(base, &as_lines(down), &across, progress)
}

/// A row for each of `lines`, with a point for each change `along` it.
fn cost_lines(
    base: &Scenario,
    lines: &[Option<Change>],
    along: &[Change],
    progress: Progress,
) -> Result<Array2<GridPoint>> {
    let batch_size = (STATEMENTS_IN_A_BATCH / base.plans.len().max(1)).max(FEWEST_POINTS_IN_A_BATCH);
    let point = |line: &Scenario, change: &Change| {
        let scenario = line.with([change.clone()])?;
        let costs = scenario.iter().map(|(member, planned)| member.weight * planned.physical.cost.of(base.objective()));
        Ok(GridPoint { cost: costs.sum(), identity: identity(&scenario) })
    };
    let mut points = Vec::new();
    for changes in lines.chunks((batch_size / along.len()).max(1)) {
        let scenarios: Vec<Scenario> =
            each(changes, |_, change| base.with(change.clone())).into_iter().try_collect()?;
        for batch in iproduct!(&scenarios, along).collect_vec().chunks(batch_size) {
            tell(progress, points.len() as f64 / (lines.len() * along.len()) as f64)?;
            // All are collected, so that the error is that of the first point and not of the fastest thread.
            let costed: Vec<Result<GridPoint>> = batch.par_iter().map(|(line, change)| point(line, change)).collect();
            for point in costed {
                points.push(point?);
            }
        }
    }
    Ok(Array2::from_shape_vec((lines.len(), along.len()), points).expect("there is a point for each pair"))
}

pub(super) fn identity(scenario: &Scenario) -> u64 {
    scenario.plans.iter().fold(0, |all, planned| rustc_hash::FxBuildHasher.hash_one((all, planned.identity())))
}
