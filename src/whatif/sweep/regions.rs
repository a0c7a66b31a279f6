//! Sorts the points of a grid into regions of one plan each, and finds where those meet.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use ndarray::{Array2, ArrayView2};

use super::axis::Axis;
use super::grid::{GridPoint, identity};
use super::{Flip, Region};
use crate::input::Result;
use crate::whatif::change::Change;
use crate::whatif::scenario::{Scenario, each};

/// The regions that have been met so far.
pub(super) struct RegionFinder<'a> {
    base: &'a Scenario,
    /// `x`, then `y` if there is one.
    axes: Vec<&'a Axis>,
    regions: Vec<FoundRegion>,
    index_by_identity: HashMap<u64, usize>,
}

struct FoundRegion {
    identity: u64,
    points: usize,
    /// The value on each axis at its first point.
    first_values: Vec<String>,
}

impl<'a> RegionFinder<'a> {
    /// Starts with the regions of a grid, the largest first.
    pub fn new(base: &'a Scenario, x: &'a Axis, y: Option<&'a Axis>, grid: &Array2<GridPoint>) -> Self {
        let axes = [x].into_iter().chain(y).collect_vec();
        let mut finder = Self { base, axes: axes.clone(), regions: Vec::new(), index_by_identity: HashMap::new() };
        for ((row, column), point) in grid.indexed_iter() {
            let values = || axes.iter().zip([column, row]).map(|(axis, at)| axis.values[at].clone()).collect();
            let index = finder.find_or_add(point.identity, values);
            finder.regions[index].points += 1;
        }
        finder.regions.sort_by_key(|region| Reverse(region.points));
        finder.index_by_identity =
            finder.regions.iter().enumerate().map(|(index, region)| (region.identity, index)).collect();
        finder
    }

    /// The index of the region of a point of the grid.
    pub fn region_of(&self, point: &GridPoint) -> usize {
        self.index_by_identity[&point.identity]
    }

    fn find_or_add(&mut self, identity: u64, values: impl FnOnce() -> Vec<String>) -> usize {
        *self.index_by_identity.entry(identity).or_insert_with(|| {
            self.regions.push(FoundRegion { identity, points: 0, first_values: values() });
            self.regions.len() - 1
        })
    }

    fn scenario_at(&self, values: &[String]) -> Result<Scenario> {
        let changes: Vec<Change> =
            self.axes.iter().zip(values).map(|(axis, value)| Change::parse(&axis.key, value)).try_collect()?;
        self.base.with(changes)
    }

    /// Bisects a flip of a sweep that has one axis. Other plans may turn up in it, and make several flips of it.
    pub fn narrow(&mut self, flip: Flip, narrowed: &mut Vec<Flip>) -> Result<()> {
        let Some(middle) = self.axes[0].between(&flip.from, &flip.to) else {
            narrowed.push(flip);
            return Ok(());
        };
        let values = vec![middle.clone()];
        let plan = self.find_or_add(identity(&self.scenario_at(&values)?), || values);
        let [first, second] = flip.plans;
        if plan != first {
            self.narrow(Flip { to: middle.clone(), plans: [first, plan], ..flip.clone() }, narrowed)?;
        }
        if plan != second {
            self.narrow(Flip { from: middle, plans: [plan, second], ..flip }, narrowed)?;
        }
        Ok(())
    }

    /// Plans each region at its first point, and compares it with the largest.
    pub fn describe(&self) -> Result<Vec<Region>> {
        let largest = self.scenario_at(&self.regions[0].first_values)?;
        let references = largest.plans.iter().map(|planned| (planned.identity(), planned.plan())).collect_vec();
        let describe = |index: usize, found: &FoundRegion| {
            let at = found.first_values.clone();
            let scenario = self.scenario_at(&at)?;
            let mut region = Region { points: found.points, at, differences: Vec::new(), plans: Vec::new() };
            for ((member, planned), (reference_identity, reference)) in scenario.iter().zip(&references) {
                if index > 0 && planned.identity() == *reference_identity {
                    continue;
                }
                let plan = planned.plan();
                let prefix = if references.len() > 1 { format!("{}: ", member.name) } else { String::new() };
                for difference in spoolcast_report::differences(reference, &plan) {
                    region.differences.push(format!("{prefix}{difference}"));
                }
                region.plans.push((member.name.clone(), plan));
            }
            Ok(region)
        };
        each(&self.regions, describe).into_iter().collect()
    }
}

/// The neighbouring points whose plans differ: along `x`, then along `y`.
pub(super) fn flips_between_neighbours(plans: &Array2<usize>, x: &Axis, y: Option<&Axis>) -> Vec<Flip> {
    let mut flips = flips_along_rows(plans.view(), x, y);
    if let Some(y) = y {
        flips.extend(flips_along_rows(plans.t(), y, Some(x)));
    }
    flips
}

fn flips_along_rows(plans: ArrayView2<usize>, moving: &Axis, fixed: Option<&Axis>) -> Vec<Flip> {
    let mut flips = Vec::new();
    for (row, plans) in plans.rows().into_iter().enumerate() {
        for ((&first, from), (&second, to)) in plans.iter().zip(&moving.values).tuple_windows() {
            if first != second {
                let other = fixed.map(|axis| axis.values[row].clone());
                flips.push(Flip {
                    key: moving.key.clone(),
                    from: from.clone(),
                    to: to.clone(),
                    other,
                    plans: [first, second],
                });
            }
        }
    }
    flips
}
