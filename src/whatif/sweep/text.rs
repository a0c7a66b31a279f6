//! A sweep as text, CSV and JSON.

use std::fmt;

use itertools::Itertools;
use serde::ser::{Serialize, SerializeStruct, Serializer};
use spoolcast_report::{Grid, words};

use super::{Sweep, axis};
use crate::whatif::comparison::{amount, quantity};

/// The regions that text and pictures describe.
pub(super) const SHOWN: usize = 12;

/// `P1` for the largest region.
pub(super) fn label(region: usize) -> String {
    format!("P{}", region + 1)
}

/// A value of an axis to about three figures.
pub(super) fn brief(value: &str) -> String {
    let Some((number, unit)) = axis::number(value) else { return words::clip(value, 16) };
    let rounded: f64 = format!("{number:.2e}").parse().unwrap_or(number);
    match number.abs() {
        100.0.. => words::short(number) + unit,
        0.0 | 1e-4.. => format!("{rounded}{unit}"),
        _ => format!("{rounded:e}{unit}"),
    }
}

impl Sweep {
    /// One line for each point, with its settings, its cost and the number of its plan, from 1.
    pub fn csv(&self) -> String {
        let axes = [&self.x].into_iter().chain(&self.y).collect_vec();
        let header = axes.iter().map(|axis| axis.key.clone()).chain(["cost".into(), "plan".into()]).collect_vec();
        let lines = self.cost.indexed_iter().map(|((y, x), cost)| {
            let values = axes.iter().zip([x, y]).map(|(axis, at)| axis.values[at].clone());
            values.chain([cost.to_string(), (self.plan[[y, x]] + 1).to_string()]).collect_vec()
        });
        spoolcast_report::csv([header].into_iter().chain(lines))
    }

    /// The least and the greatest cost.
    pub(super) fn extremes(&self) -> (f64, f64) {
        self.cost.fold((f64::INFINITY, 0.0), |(low, high), &cost| (low.min(cost), cost.max(high)))
    }

    pub(super) fn headline(&self) -> String {
        let ((low, high), plans) = (self.extremes(), words::plural(self.regions.len(), "plan"));
        let [low, high] = [low, high].map(|cost| amount(self.objective, cost));
        format!(
            "{plans} at {}. Predicted {}: {low} to {high}.",
            words::plural(self.cost.len(), "point"),
            quantity(self.objective)
        )
    }

    fn line(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut grid = Grid::new(&[&format!(">{}", self.x.key), &format!(">{}", quantity(self.objective)), "plan"]);
        for ((value, &cost), &plan) in self.x.values.iter().zip(&self.cost).zip(&self.plan) {
            grid.row([brief(value), amount(self.objective, cost), label(plan)]);
        }
        write!(f, "{grid}{}", if self.flips.is_empty() { "" } else { "\n" })?;
        for flip in &self.flips {
            let [from, to] = flip.plans.map(label);
            let [low, high] = [&flip.from, &flip.to].map(|value| match axis::number(value) {
                Some((number, "")) if number.fract() == 0.0 => words::count(number),
                Some((number, unit)) => format!("{}{unit}", format!("{number:.3e}").parse().unwrap_or(number)),
                None => value.clone(),
            });
            writeln!(f, "{from} gives way to {to} between {} = {low} and {high}.", flip.key)?;
        }
        Ok(())
    }

    /// The plans' numbers at up to 12 by 25 of the points.
    fn map(&self, f: &mut fmt::Formatter, y: &super::Axis) -> fmt::Result {
        let (columns, rows) = (spaced(self.x.values.len(), 12), spaced(y.values.len(), 25));
        let headings = columns.iter().map(|&x| format!(">{}", brief(&self.x.values[x])));
        let headings = [format!(">{} \\ {}", y.key, self.x.key)].into_iter().chain(headings).collect_vec();
        let mut grid = Grid::new(&headings.iter().map(String::as_str).collect_vec());
        for &row in rows.iter().rev() {
            grid.row([brief(&y.values[row])].into_iter().chain(columns.iter().map(|&x| label(self.plan[[row, x]]))));
        }
        write!(f, "{grid}")?;
        match columns.len() * rows.len() < self.plan.len() {
            true => writeln!(f, "This is a sample of the points; CSV and SVG have them all."),
            false => Ok(()),
        }
    }
}

/// Up to `most` of `count` places, with the first and the last.
pub(super) fn spaced(count: usize, most: usize) -> Vec<usize> {
    let shown = count.min(most);
    (0..shown).map(|at| (at * (count - 1) + shown / 2 - usize::from(shown > 1)) / (shown - 1).max(1)).collect()
}

impl fmt::Display for Sweep {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.y {
            Some(y) => self.map(f, y)?,
            None => self.line(f)?,
        }
        writeln!(f, "\n{}", self.headline())?;
        for (at, region) in self.regions.iter().enumerate().take(SHOWN).filter(|_| self.regions.len() > 1) {
            let share = words::percent(region.points as f64 / self.cost.len() as f64);
            let colon = if region.differences.is_empty() { "." } else { ", against P1:" };
            writeln!(f, "{} has {share} of the points{colon}", label(at))?;
            let shown = region.differences.iter().take(4).map(|text| words::clip(text, 160));
            let more = region.differences.len().checked_sub(5).map(|more| format!("and {} more", more + 1));
            shown.chain(more).try_for_each(|line| writeln!(f, "    {line}"))?;
        }
        Ok(())
    }
}

/// Grids are lists of rows.
impl Serialize for Sweep {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Sweep", 7)?;
        fields.serialize_field("x", &self.x)?;
        fields.serialize_field("y", &self.y)?;
        fields.serialize_field("objective", &self.objective)?;
        fields.serialize_field("cost", &self.cost.rows().into_iter().map(|row| row.to_vec()).collect_vec())?;
        fields.serialize_field("plan", &self.plan.rows().into_iter().map(|row| row.to_vec()).collect_vec())?;
        fields.serialize_field("regions", &self.regions)?;
        fields.serialize_field("flips", &self.flips)?;
        fields.end()
    }
}
