//! A sweep of one or two settings as text, CSV, SVG and HTML.

mod diagram;
mod text;
mod ticks;

use spoolcast_catalog::Objective;

use crate::markup::escape;
use crate::words;

/// The regions that text and pictures describe: as many as there are colours that can be told apart.
const SHOWN_REGIONS: usize = 12;

/// Costs and plans over a grid, which has at least one point. It displays as text.
#[derive(Clone, Debug)]
pub struct SweepView<'a> {
    /// The setting that varies along a row.
    pub x: SweptSetting<'a>,
    /// The setting that varies from row to row. Without it there is one row.
    pub y: Option<SweptSetting<'a>>,
    /// The unit of the costs.
    pub objective: Objective,
    /// At each point, row after row.
    pub costs: Vec<f64>,
    /// At each point, row after row: an index into `regions`.
    pub plans: Vec<usize>,
    /// The largest first.
    pub regions: Vec<RegionView<'a>>,
    /// Shown only for a sweep of one setting.
    pub flips: Vec<FlipView<'a>>,
}

/// A setting, and the values that it is given.
#[derive(Clone, Debug)]
pub struct SweptSetting<'a> {
    /// Such as `amps`.
    pub key: &'a str,
    /// In the order of the grid.
    pub values: Vec<SweptValue<'a>>,
}

/// One value of a setting.
#[derive(Clone, Copy, Debug)]
pub struct SweptValue<'a> {
    /// As the user would write it: `240`, `10x` or `tactical`.
    pub text: &'a str,
    /// The number that it is, with the `x` or `%` after it.
    pub number: Option<(f64, &'a str)>,
}

/// The points that have one plan.
#[derive(Clone, Debug)]
pub struct RegionView<'a> {
    /// How many there are.
    pub points: usize,
    /// How the plan differs from that of the largest region.
    pub differences: &'a [String],
}

/// Where one plan gives way to another.
#[derive(Clone, Debug)]
pub struct FlipView<'a> {
    /// The last value with the first plan, and the first with the second.
    pub values: [SweptValue<'a>; 2],
    /// Indexes into the regions.
    pub plans: [usize; 2],
}

impl SweepView<'_> {
    /// A page with the diagram, and the text under it.
    pub fn html(&self) -> String {
        format!(
            "<!DOCTYPE html>\n<meta charset=\"utf-8\">\n<title>spoolcast sweep</title>\n{}<pre>{}</pre>\n",
            self.svg(),
            escape(&self.to_string())
        )
    }

    fn column_count(&self) -> usize {
        self.x.values.len()
    }

    fn row_count(&self) -> usize {
        self.y.as_ref().map_or(1, |y| y.values.len())
    }

    fn plan_at(&self, row: usize, column: usize) -> usize {
        self.plans[row * self.column_count() + column]
    }

    fn least_cost(&self) -> f64 {
        self.costs.iter().copied().fold(f64::INFINITY, f64::min)
    }

    fn greatest_cost(&self) -> f64 {
        self.costs.iter().copied().fold(0.0, f64::max)
    }

    fn share_of_points(&self, region: &RegionView) -> String {
        words::percent(region.points as f64 / self.costs.len() as f64)
    }

    fn headline(&self) -> String {
        format!(
            "{} at {}. Predicted {}: {} to {}.",
            words::plural(self.regions.len(), "plan"),
            words::plural(self.costs.len(), "point"),
            words::quantity(self.objective),
            words::amount(self.objective, self.least_cost()),
            words::amount(self.objective, self.greatest_cost())
        )
    }
}

/// `P1` for the largest region.
fn plan_label(region: usize) -> String {
    format!("P{}", region + 1)
}
