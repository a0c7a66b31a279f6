//! A sweep as a plan diagram: which plan wins where, beside what it costs.

use itertools::Itertools;
use spoolcast_report::{escape, words};

use super::axis::number;
use super::text::{SHOWN, brief, label, spaced};
use super::{Axis, Sweep};
use crate::whatif::comparison::{amount, quantity};

const WIDTH: f64 = 1080.0;
const TOP: f64 = 62.0;
const SIDE: f64 = 400.0;
const LEADING: f64 = 19.0;
/// Paul Tol's light and muted colours, which colour-blind readers tell apart.
const COLOURS: [&str; SHOWN] = [
    "#77aadd", "#ee8866", "#eedd88", "#44bb99", "#ffaabb", "#99ddff", "#bbcc33", "#aa4499", "#999933", "#cc6677",
    "#117733", "#6655aa",
];
/// From cheap to dear.
const SHADES: [&str; 9] =
    ["#fff7ec", "#fee8c8", "#fdd49e", "#fdbb84", "#fc8d59", "#ef6548", "#d7301f", "#b30000", "#7f0000"];

fn colour(region: usize) -> String {
    // Past the palette, hues a golden angle apart.
    COLOURS
        .get(region)
        .map_or_else(|| format!("hsl({},30%,{}%)", region * 137 % 360, 60 + region % 3 * 10), |it| (*it).into())
}

fn text(x: f64, y: f64, attributes: &str, content: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" {attributes}>{}</text>\n", escape(content))
}

fn rect([x, y, width, height]: [f64; 4], fill: &str, title: &str) -> String {
    let place = format!("x=\"{x:.2}\" y=\"{y:.2}\" width=\"{width:.2}\" height=\"{height:.2}\"");
    format!("<rect {place} fill=\"{fill}\"><title>{}</title></rect>\n", escape(title))
}

const CENTRED: &str = "text-anchor=\"middle\"";

/// Up to `most` marks of an axis, each at its place among the points: round numbers where the points are many.
fn ticks(axis: &Axis, most: usize) -> Vec<(f64, String)> {
    let (count, first) = (axis.values.len(), &axis.values[0]);
    let Some(numbers) = axis.numbers().filter(|numbers| count > most && numbers.is_sorted_by(|a, b| a < b)) else {
        return spaced(count, most).into_iter().map(|at| (at as f64, brief(&axis.values[at]))).collect();
    };
    let (low, high, unit) = (numbers[0], numbers[count - 1], number(first).map_or("", |(_, unit)| unit));
    let round: Vec<f64> = if low > 0.0 && high >= 100.0 * low && numbers[count / 2] < high / 4.0 {
        let decades = (low.log10() - 1e-9).ceil() as i32..=(high.log10() + 1e-9).floor() as i32;
        decades.clone().step_by(decades.count().div_ceil(most)).map(|power| 10f64.powi(power)).collect()
    } else {
        let least = (high - low) / (most - 1) as f64;
        let steps = [1.0, 2.0, 5.0, 10.0].map(|times| times * 10f64.powf(least.log10().floor()));
        let step = steps.into_iter().find(|&step| step >= least).unwrap_or(least);
        ((low / step - 1e-9).ceil() as i64..=(high / step + 1e-9).floor() as i64)
            .map(|times| times as f64 * step)
            .collect()
    };
    let place = |value: f64| {
        let at = numbers.partition_point(|&it| it <= value).clamp(1, count - 1) - 1;
        at as f64 + (value - numbers[at]) / (numbers[at + 1] - numbers[at])
    };
    round.into_iter().map(|value| (place(value), brief(&format!("{value}{unit}")))).collect()
}

/// A frame in which each point has a cell.
#[derive(Clone, Copy)]
struct Panel {
    left: f64,
    width: f64,
    columns: usize,
    rows: usize,
}

impl Panel {
    fn x(self, column: f64) -> f64 {
        self.left + self.width * column / self.columns as f64
    }

    fn y(self, row: f64) -> f64 {
        TOP + SIDE * (1.0 - row / self.rows as f64)
    }

    /// One rectangle for each run of like cells in a row.
    fn cells(self, class: impl Fn([usize; 2]) -> usize, look: impl Fn(usize) -> (String, String)) -> String {
        let mut svg = String::from("<g shape-rendering=\"crispEdges\">\n");
        for row in 0..self.rows {
            let mut start = 0;
            for (length, class) in (0..self.columns).map(|column| class([row, column])).dedup_with_count() {
                let (x, y, (fill, title)) = (self.x(start as f64), self.y(row as f64 + 1.0), look(class));
                start += length;
                svg += &rect([x, y, self.x(start as f64) - x, self.y(row as f64) - y], &fill, &title);
            }
        }
        svg + "</g>\n"
    }

    /// The border, the horizontal axis, and a vertical one with these marks at their heights.
    fn frame(self, heading: &str, x: &Axis, title: &str, marks: impl Iterator<Item = (f64, String)>) -> String {
        let (left, bottom, middle) = (self.left, TOP + SIDE, self.left + self.width / 2.0);
        let mut svg = text(left, TOP - 8.0, "font-weight=\"bold\"", heading);
        let mut path = format!("M{left} {TOP}h{}v{SIDE}H{left}z", self.width);
        for (column, mark) in ticks(x, (self.width / 60.0) as usize) {
            let at = self.x(column + 0.5);
            path += &format!("M{at:.1} {bottom}v4");
            svg += &text(at, bottom + 17.0, CENTRED, &mark);
        }
        for (at, mark) in marks {
            path += &format!("M{left} {at:.1}h-4");
            svg += &text(left - 7.0, at + 4.0, "text-anchor=\"end\"", &mark);
        }
        svg += &text(middle, bottom + 36.0, CENTRED, &x.key);
        let turned = format!("{CENTRED} transform=\"translate({} {}) rotate(-90)\"", left - 70.0, TOP + SIDE / 2.0);
        svg + &text(0.0, 0.0, &turned, title) + &format!("<path d=\"{path}\" fill=\"none\" stroke=\"#1c2228\"/>\n")
    }
}

impl Sweep {
    /// The plan diagram, as SVG. Two settings give a map of plans and one of costs; one gives a curve over its plans.
    pub fn svg(&self) -> String {
        let mut svg = text(16.0, 24.0, "font-size=\"14\" font-weight=\"bold\"", &self.headline());
        svg += &self.y.as_ref().map_or_else(|| self.curve(), |y| self.maps(y));
        // Each region is described by the difference that it shares with the fewest others.
        let shared = self.regions.iter().take(SHOWN).flat_map(|region| &region.differences).counts();
        let mut y = TOP + SIDE + 52.0;
        for (at, region) in self.regions.iter().enumerate().take(SHOWN) {
            let share = words::percent(region.points as f64 / self.cost.len() as f64);
            let more = region.differences.len().checked_sub(2).map(|more| format!(" (and {} more)", more + 1));
            let telling = region.differences.iter().min_by_key(|difference| shared[difference]);
            let first = telling.map(|first| words::clip(first, 135) + &more.unwrap_or_default());
            let about = first
                .unwrap_or_else(|| if at == 0 { "The others say how they differ from this one." } else { "" }.into());
            svg += &rect([16.0, y, 13.0, 13.0], &colour(at), &region.differences.join("\n"));
            svg += &text(35.0, y + 11.0, "font-weight=\"bold\"", &label(at));
            svg += &text(102.0, y + 11.0, "text-anchor=\"end\"", &share);
            svg += &text(112.0, y + 11.0, "", if self.regions.len() > 1 { &about } else { "" });
            y += LEADING;
        }
        if self.regions.len() > SHOWN {
            svg += &text(
                35.0,
                y + 11.0,
                "",
                &format!("and {} smaller ones, in muted colours", self.regions.len() - SHOWN),
            );
            y += LEADING;
        }
        let height = y + 10.0;
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" viewBox=\"0 0 {WIDTH} {height}\" \
             font-family=\"system-ui,'DejaVu Sans',sans-serif\" font-size=\"11\" fill=\"#1c2228\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{svg}</svg>\n"
        )
    }

    /// The cost at a share of the way from the least to the greatest, on a logarithmic scale.
    fn cost_at(&self, share: f64) -> f64 {
        let (low, high) = self.extremes();
        if low > 0.0 { low * (high / low).powf(share) } else { high * share }
    }

    /// The inverse, for each point.
    fn shares(&self) -> ndarray::Array2<f64> {
        let (low, high) = self.extremes();
        let share = |cost: f64| if low > 0.0 { (cost / low).ln() / (high / low).ln() } else { cost / high };
        self.cost.mapv(|cost| Some(share(cost)).filter(|share| share.is_finite()).unwrap_or(0.5))
    }

    /// The plans' cells, with each larger region's label at the point of it that lies deepest.
    fn plans(&self, panel: Panel) -> String {
        let mut svg = panel.cells(|at| self.plan[at], |region| (colour(region), label(region)));
        let mut deepest = vec![(0.0, [0, 0]); SHOWN];
        for (row, column) in itertools::iproduct!(spaced(panel.rows, 60), spaced(panel.columns, 60)) {
            let region = self.plan[[row, column]];
            let reach = |line: ndarray::ArrayView1<usize>, at: usize| {
                let before = line.iter().take(at).rev().take_while(|&&it| it == region).count();
                (before.min(line.iter().skip(at + 1).take_while(|&&it| it == region).count()) as f64 + 0.5)
                    / line.len() as f64
            };
            let (across, down) =
                (reach(self.plan.row(row), column) * panel.width, reach(self.plan.column(column), row) * SIDE);
            if let Some(best) =
                deepest.get_mut(region).filter(|best| across > 9.0 && down > 5.0 && across * down > best.0)
            {
                *best = (across * down, [row, column]);
            }
        }
        for (region, &(_, [row, column])) in deepest.iter().enumerate().filter(|(_, (room, _))| *room > 0.0) {
            let y = if self.y.is_some() { panel.y(row as f64 + 0.5) + 4.0 } else { TOP + 14.0 };
            svg += &text(panel.x(column as f64 + 0.5), y, &format!("{CENTRED} font-weight=\"bold\""), &label(region));
        }
        svg
    }

    fn maps(&self, y: &Axis) -> String {
        let left = Panel { left: 90.0, width: SIDE - 10.0, columns: self.x.values.len(), rows: y.values.len() };
        let (right, shares, count) = (Panel { left: 590.0, ..left }, self.shares(), SHADES.len() as f64);
        let marks = || ticks(y, 10).into_iter().map(|(row, mark)| (left.y(row + 0.5), mark));
        let bound = |shade: usize| amount(self.objective, self.cost_at(shade as f64 / count));
        let looks = (0..SHADES.len())
            .map(|at| (SHADES[at].to_owned(), format!("{} to {}", bound(at), bound(at + 1))))
            .collect_vec();
        let mut svg = self.plans(left) + &left.frame("Plan", &self.x, &y.key, marks());
        svg += &right.cells(|at| ((shares[at] * count) as usize).min(SHADES.len() - 1), |shade| looks[shade].clone());
        svg += &right.frame(&format!("Predicted {}", quantity(self.objective)), &self.x, &y.key, marks());
        let (x, height) = (right.left + right.width + 14.0, SIDE / count);
        for shade in 0..=SHADES.len() {
            let y = TOP + SIDE - shade as f64 * height;
            svg.extend(looks.get(shade).map(|(fill, title)| rect([x, y - height, 14.0, height], fill, title)));
            svg += &text(x + 19.0, y + 4.0, "", &bound(shade));
        }
        svg
    }

    fn curve(&self) -> String {
        let panel = Panel { left: 90.0, width: WIDTH - 130.0, columns: self.x.values.len(), rows: 1 };
        let height = |share: f64| panel.y(0.04 + 0.88 * share);
        let shares = self.shares();
        let points = shares
            .iter()
            .zip(0..)
            .map(|(&share, at)| format!("{:.1},{:.1}", panel.x(f64::from(at) + 0.5), height(share)));
        let marks = (0..=6)
            .map(|at| f64::from(at) / 6.0)
            .map(|share| (height(share), amount(self.objective, self.cost_at(share))));
        self.plans(panel)
            + &format!(
                "<polyline points=\"{}\" fill=\"none\" stroke=\"#1c2228\" stroke-width=\"2\"/>\n",
                points.format(" ")
            )
            + &panel.frame(
                "Cost, over the plan that wins",
                &self.x,
                &format!("Predicted {}", quantity(self.objective)),
                marks,
            )
    }
}
