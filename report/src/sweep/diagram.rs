//! A sweep as a plan diagram: which plan wins where, beside what it costs.
//!
//! Each point is a cell of 1 by 1, so a position in a panel is a column and a row.

use itertools::{Itertools, iproduct};

use super::ticks::spaced_indexes;
use super::{SHOWN_REGIONS, SweepView, SweptSetting, plan_label};
use crate::chart::{Chart, ChartAxis, Colour, KeyEntry, Marks, Panel, Patch, Series};
use crate::words;

// Widths and heights, in pixels.
const MAP_SIZE: [u32; 2] = [390, 400];
const CURVE_SIZE: [u32; 2] = [950, 400];
const COLOUR_BAR_SIZE: [u32; 2] = [14, 400];
/// The room for one tick's label on each axis.
const TICK_ROOM: [u32; 2] = [60, 40];
/// A region is labelled only where it reaches this far each way.
const LABEL_REACH: [f64; 2] = [9.0, 5.0];

/// A label's place is sought among this many columns and rows, however large the grid.
const LABEL_CANDIDATES: usize = 60;
/// The characters of a difference in the key, which then is as wide as the panels.
const DIFFERENCE_WIDTH: usize = 125;

// As shares of its panel's height: where the curve of costs starts, how far it rises, and the labels above it.
const CURVE_FLOOR: f64 = 0.04;
const CURVE_RISE: f64 = 0.88;
const CURVE_LABELS: f64 = 0.97;
/// The ticks of the curve's axis cut it into this many parts.
const CURVE_PARTS: u32 = 6;

/// Paul Tol's light and muted colours, which colour-blind readers tell apart.
const PLAN_COLOURS: [u32; SHOWN_REGIONS] = [
    0x77aadd, 0xee8866, 0xeedd88, 0x44bb99, 0xffaabb, 0x99ddff, 0xbbcc33, 0xaa4499, 0x999933, 0xcc6677, 0x117733,
    0x6655aa,
];
/// For the regions that the key leaves out, in turn.
const MUTED_COLOURS: [u32; 7] = [0x8c8c8c, 0xc5d6c5, 0x7d94a6, 0xc9b8a0, 0x9488ad, 0xdddddd, 0x7fa39b];
/// From cheap to dear.
const COST_SHADES: [u32; 9] =
    [0xfff7ec, 0xfee8c8, 0xfdd49e, 0xfdbb84, 0xfc8d59, 0xef6548, 0xd7301f, 0xb30000, 0x7f0000];

fn plan_colour(region: usize) -> Colour {
    Colour(*PLAN_COLOURS.get(region).unwrap_or(&MUTED_COLOURS[region % MUTED_COLOURS.len()]))
}

/// Costs as shares of the way from the least to the greatest: logarithmic, unless the least is 0.
struct CostScale {
    least: f64,
    greatest: f64,
}

impl CostScale {
    fn cost_at(&self, share: f64) -> f64 {
        let Self { least, greatest } = *self;
        if least > 0.0 { least * (greatest / least).powf(share) } else { greatest * share }
    }

    fn share_of(&self, cost: f64) -> f64 {
        let Self { least, greatest } = *self;
        let share = if least > 0.0 { (cost / least).ln() / (greatest / least).ln() } else { cost / greatest };
        // Where all costs are the same, they lie in the middle.
        if share.is_finite() { share } else { 0.5 }
    }
}

impl SweptSetting<'_> {
    fn axis(&self, most_ticks: u32) -> ChartAxis {
        let ticks = self.ticks(most_ticks as usize).into_iter().map(|(index, label)| (index + 0.5, label));
        ChartAxis::with_ticks(self.key, 0.0..self.values.len() as f64, ticks.collect())
    }
}

impl SweepView<'_> {
    /// The plan diagram, as SVG. Two settings give a map of plans and one of costs; one gives a curve over its plans.
    pub fn svg(&self) -> String {
        let scale = CostScale { least: self.least_cost(), greatest: self.greatest_cost() };
        let panels = match &self.y {
            Some(y) => vec![self.plan_map(y), self.cost_map(y, &scale), self.colour_bar(&scale)],
            None => vec![self.curve(&scale)],
        };
        Chart { title: self.headline(), rows: vec![panels], key: self.key() }.svg()
    }

    fn cost_caption(&self) -> String {
        format!("Predicted {}", words::quantity(self.objective))
    }

    fn empty_map(&self, y: &SweptSetting) -> Panel {
        Panel::new(self.x.axis(MAP_SIZE[0] / TICK_ROOM[0]), y.axis(MAP_SIZE[1] / TICK_ROOM[1]), MAP_SIZE)
    }

    fn plan_map(&self, y: &SweptSetting) -> Panel {
        Panel {
            heading: "Plan".into(),
            patches: self.plan_patches(),
            labels: self.plan_labels(MAP_SIZE),
            ..self.empty_map(y)
        }
    }

    fn cost_map(&self, y: &SweptSetting, scale: &CostScale) -> Panel {
        let shade = |&cost: &f64| {
            let index = (scale.share_of(cost) * COST_SHADES.len() as f64) as usize;
            Colour(COST_SHADES[index.min(COST_SHADES.len() - 1)])
        };
        let patches = patches(&self.costs.iter().map(shade).collect_vec(), self.column_count());
        Panel { heading: self.cost_caption(), patches, ..self.empty_map(y) }
    }

    fn colour_bar(&self, scale: &CostScale) -> Panel {
        let shades = COST_SHADES.len() as f64;
        let tick = |edge: f64| (edge, words::amount(self.objective, scale.cost_at(edge / shades)));
        let ticks = (0..=COST_SHADES.len()).map(|edge| tick(edge as f64)).collect();
        let x = ChartAxis::with_ticks("", 0.0..1.0, Vec::new());
        let y = ChartAxis::with_ticks("", 0.0..shades, ticks);
        Panel { patches: patches(&COST_SHADES.map(Colour), 1), ..Panel::new(x, y, COLOUR_BAR_SIZE) }
    }

    fn curve(&self, scale: &CostScale) -> Panel {
        let height = |share: f64| CURVE_FLOOR + CURVE_RISE * share;
        let tick = |share: f64| (height(share), words::amount(self.objective, scale.cost_at(share)));
        let ticks = (0..=CURVE_PARTS).map(|part| tick(f64::from(part) / f64::from(CURVE_PARTS))).collect();
        let x = self.x.axis(CURVE_SIZE[0] / TICK_ROOM[0]);
        let y = ChartAxis::with_ticks(&self.cost_caption(), 0.0..1.0, ticks);

        let point = |(column, &cost): (usize, &f64)| (column as f64 + 0.5, height(scale.share_of(cost)));
        let points = self.costs.iter().enumerate().map(point).collect();
        let labels = self.plan_labels(CURVE_SIZE).into_iter().map(|((x, _), label)| ((x, CURVE_LABELS), label));
        Panel {
            heading: "Cost, over the plan that wins".into(),
            patches: self.plan_patches(),
            series: vec![Series { name: String::new(), colour: Colour::INK, marks: Marks::Line, points }],
            labels: labels.collect(),
            ..Panel::new(x, y, CURVE_SIZE)
        }
    }

    fn plan_patches(&self) -> Vec<Patch> {
        patches(&self.plans.iter().copied().map(plan_colour).collect_vec(), self.column_count())
    }

    /// The label of each larger region, at the point of it that lies deepest in a panel of this size.
    fn plan_labels(&self, [width, height]: [u32; 2]) -> Vec<((f64, f64), String)> {
        let mut most_room = [0.0; SHOWN_REGIONS];
        let mut deepest = [None; SHOWN_REGIONS];
        let rows = spaced_indexes(self.row_count(), LABEL_CANDIDATES);
        let columns = spaced_indexes(self.column_count(), LABEL_CANDIDATES);
        for (row, column) in iproduct!(rows, columns) {
            let region = self.plan_at(row, column);
            if region >= SHOWN_REGIONS {
                continue;
            }
            let across =
                f64::from(width) * reach(self.column_count(), column, |other| self.plan_at(row, other) == region);
            let down = f64::from(height) * reach(self.row_count(), row, |other| self.plan_at(other, column) == region);
            if across > LABEL_REACH[0] && down > LABEL_REACH[1] && across * down > most_room[region] {
                most_room[region] = across * down;
                deepest[region] = Some((column as f64 + 0.5, row as f64 + 0.5));
            }
        }
        deepest.into_iter().enumerate().filter_map(|(region, position)| Some((position?, plan_label(region)))).collect()
    }

    fn key(&self) -> Vec<KeyEntry> {
        let shown = &self.regions[..self.regions.len().min(SHOWN_REGIONS)];
        let sharers = shown.iter().flat_map(|region| region.differences).counts();
        let mut key = Vec::new();
        for (index, region) in shown.iter().enumerate() {
            // A region is described by the difference that it shares with the fewest others.
            let mut description = match region.differences.iter().min_by_key(|difference| sharers[difference]) {
                Some(difference) => words::clip(difference, DIFFERENCE_WIDTH),
                None if index == 0 && shown.len() > 1 => "The others say how they differ from this one.".into(),
                None => String::new(),
            };
            if region.differences.len() > 1 {
                description += &format!(" (and {} more)", region.differences.len() - 1);
            }
            let name = format!("{} ({})", plan_label(index), self.share_of_points(region));
            key.push(KeyEntry { colour: Some(plan_colour(index)), name, description });
        }
        if self.regions.len() > shown.len() {
            let description = format!("and {} smaller ones, in muted colours", self.regions.len() - shown.len());
            key.push(KeyEntry { colour: None, name: String::new(), description });
        }
        key
    }
}

/// How far a region reaches both ways from the middle of cell `from`, as a share of a line of `length` cells.
fn reach(length: usize, from: usize, is_inside: impl Fn(usize) -> bool) -> f64 {
    let before = (0..from).rev().take_while(|&cell| is_inside(cell)).count();
    let after = (from + 1..length).take_while(|&cell| is_inside(cell)).count();
    (before.min(after) as f64 + 0.5) / length as f64
}

/// A patch for each run of one colour in a row of cells. Each reaches one cell under those that are drawn after it,
/// or the background would show between them when the picture is scaled.
fn patches(cells: &[Colour], column_count: usize) -> Vec<Patch> {
    let mut patches = Vec::new();
    for (row, colours) in cells.chunks(column_count).enumerate() {
        let mut column = 0;
        for (length, &colour) in colours.iter().dedup_with_count() {
            patches.push(Patch {
                x: column as f64..(column + length + 1) as f64,
                y: row as f64..(row + 2) as f64,
                colour,
            });
            column += length;
        }
    }
    patches
}
