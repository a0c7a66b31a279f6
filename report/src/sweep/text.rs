//! A sweep as text and CSV.

use std::fmt;

use itertools::Itertools;

use super::ticks::spaced_indexes;
use super::{SHOWN_REGIONS, SweepView, SweptSetting, SweptValue, plan_label};
use crate::csv::csv;
use crate::grid::Grid;
use crate::words;

/// What fits a terminal of the map of plans.
const MOST_COLUMNS: usize = 12;
const MOST_ROWS: usize = 25;
/// The differences that are listed for each region.
const MOST_DIFFERENCES: usize = 4;

impl SweepView<'_> {
    /// One line for each point, with its settings, its cost and the number of its plan, from 1.
    pub fn csv(&self) -> String {
        let mut titles = vec![self.x.key.to_owned()];
        titles.extend(self.y.as_ref().map(|y| y.key.to_owned()));
        titles.extend(["cost".into(), "plan".into()]);
        let lines = self.costs.iter().zip(&self.plans).enumerate().map(|(point, (cost, plan))| {
            let mut cells = vec![self.x.values[point % self.column_count()].text.to_owned()];
            cells.extend(self.y.as_ref().map(|y| y.values[point / self.column_count()].text.to_owned()));
            cells.extend([cost.to_string(), (plan + 1).to_string()]);
            cells
        });
        csv([titles].into_iter().chain(lines))
    }

    /// For one setting: the cost and plan at each value, then the flips.
    fn write_list(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut grid =
            Grid::new(&[&format!(">{}", self.x.key), &format!(">{}", words::quantity(self.objective)), "plan"]);
        for ((value, &cost), &plan) in self.x.values.iter().zip(&self.costs).zip(&self.plans) {
            grid.row([value.brief(), words::amount(self.objective, cost), plan_label(plan)]);
        }
        write!(f, "{grid}")?;
        if !self.flips.is_empty() {
            writeln!(f)?;
        }
        for flip in &self.flips {
            let [from, to] = flip.plans.map(plan_label);
            let [low, high] = flip.values.map(flip_value);
            writeln!(f, "{from} gives way to {to} between {} = {low} and {high}.", self.x.key)?;
        }
        Ok(())
    }

    /// For two settings: the plans at some of the points.
    fn write_map(&self, f: &mut fmt::Formatter, y: &SweptSetting) -> fmt::Result {
        let columns = spaced_indexes(self.column_count(), MOST_COLUMNS);
        let rows = spaced_indexes(self.row_count(), MOST_ROWS);
        let mut headings = vec![format!(">{} \\ {}", y.key, self.x.key)];
        headings.extend(columns.iter().map(|&column| format!(">{}", self.x.values[column].brief())));
        let mut grid = Grid::new(&headings.iter().map(String::as_str).collect_vec());
        for &row in rows.iter().rev() {
            let plans = columns.iter().map(|&column| plan_label(self.plan_at(row, column)));
            grid.row([y.values[row].brief()].into_iter().chain(plans));
        }
        write!(f, "{grid}")?;
        if columns.len() * rows.len() < self.plans.len() {
            writeln!(f, "This is a sample of the points; CSV and SVG have them all.")?;
        }
        Ok(())
    }

    fn write_regions(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, region) in self.regions.iter().enumerate().take(SHOWN_REGIONS) {
            let ending = if region.differences.is_empty() { "." } else { ", against P1:" };
            writeln!(f, "{} has {} of the points{ending}", plan_label(index), self.share_of_points(region))?;
            for difference in region.differences.iter().take(MOST_DIFFERENCES) {
                writeln!(f, "    {}", words::clip(difference, words::PHRASE_WIDTH))?;
            }
            if region.differences.len() > MOST_DIFFERENCES {
                writeln!(f, "    and {} more", region.differences.len() - MOST_DIFFERENCES)?;
            }
        }
        Ok(())
    }
}

/// A flip is narrowed to whole numbers or a thousandth, which takes four figures to show.
fn flip_value(value: SweptValue) -> String {
    match value.number {
        Some((number, "")) if number.fract() == 0.0 => words::count(number),
        Some((number, unit)) => format!("{}{unit}", words::to_figures(number, 4)),
        None => value.text.to_owned(),
    }
}

impl fmt::Display for SweepView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.y {
            Some(y) => self.write_map(f, y)?,
            None => self.write_list(f)?,
        }
        writeln!(f, "\n{}", self.headline())?;
        if self.regions.len() > 1 {
            self.write_regions(f)?;
        }
        Ok(())
    }
}
