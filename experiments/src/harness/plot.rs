//! Plots of a table's columns, as SVG.

use itertools::Itertools;
use spoolcast::report::chart::{Chart, ChartAxis, Colour, Marks, Panel, Series};

use super::table::{Cell, Table};

/// The width and height inside the axes, in pixels. With names on its vertical axis, a plot grows to hold them.
const SIZE: [u32; 2] = [560, 350];
const NAME_HEIGHT: u32 = 24;
const LEAST_NAMES: u32 = 10;
/// Beside a name, the series are spread over this share of its height, so that none hides another.
const DODGE: f64 = 0.4;

/// A column of a table along one axis.
#[derive(Clone, Copy)]
pub struct PlotAxis<'a> {
    column: &'a str,
    scale: Scale,
    caption: &'a str,
}

#[derive(Clone, Copy, PartialEq)]
enum Scale {
    Linear,
    Log,
    Names,
}

impl<'a> PlotAxis<'a> {
    /// Equal differences are equally far apart.
    pub fn linear(column: &'a str, caption: &'a str) -> Self {
        Self { column, scale: Scale::Linear, caption }
    }

    /// Equal ratios are equally far apart. Values that are not above 0 are left out.
    pub fn log(column: &'a str, caption: &'a str) -> Self {
        Self { column, scale: Scale::Log, caption }
    }

    /// For the vertical axis: each distinct value has a line, from the top down.
    pub fn names(column: &'a str) -> Self {
        Self { column, scale: Scale::Names, caption: "" }
    }

    fn distinct_names(&self, table: &Table) -> Vec<String> {
        table.cells(self.column).map(Cell::to_string).unique().collect()
    }

    fn chart_axis(&self, table: &Table) -> ChartAxis {
        match self.scale {
            Scale::Linear => ChartAxis::linear(self.caption, table.numbers(self.column)),
            Scale::Log => ChartAxis::logarithmic(self.caption, table.numbers(self.column)),
            Scale::Names => ChartAxis::of_names(self.caption, &self.distinct_names(table)),
        }
    }

    /// The value of each of some `rows` of a table, or NaN if it has none.
    fn values(&self, rows: &Table, table: &Table) -> Vec<f64> {
        let cells = rows.cells(self.column);
        if self.scale != Scale::Names {
            return cells.map(|cell| cell.number().unwrap_or(f64::NAN)).collect();
        }
        let names = self.distinct_names(table);
        let index = |cell: &Cell| names.iter().position(|name| *name == cell.to_string());
        cells.map(|cell| index(cell).map_or(f64::NAN, |index| index as f64)).collect()
    }
}

/// A mark for each row of a table.
pub struct Plot<'a> {
    /// Stands above the plot.
    pub title: &'a str,
    /// The horizontal axis.
    pub x: PlotAxis<'a>,
    /// The vertical axis.
    pub y: PlotAxis<'a>,
    /// The column that decides the colour.
    pub series: &'a str,
}

impl Plot<'_> {
    /// Points that are joined within each series.
    pub fn lines(&self, table: &Table) -> String {
        self.svg(self.panel(table, Marks::LineAndDots))
    }

    /// Points alone.
    pub fn points(&self, table: &Table) -> String {
        self.svg(self.panel(table, Marks::Dots))
    }

    /// Points around the line on which both values agree.
    pub fn agreement(&self, table: &Table) -> String {
        let mut panel = self.panel(table, Marks::Dots);
        let across = panel.x.ends();
        let up = panel.y.ends();
        let low = across.start.max(up.start);
        let high = across.end.min(up.end);
        // Where the axes have no value in common, the line does not cross the plot.
        if low < high {
            let points = vec![(low, low), (high, high)];
            panel.series.push(Series { name: String::new(), colour: Colour::GREY, marks: Marks::ThinLine, points });
        }
        self.svg(panel)
    }

    fn panel(&self, table: &Table, marks: Marks) -> Panel {
        let mut panel = Panel::new(self.x.chart_axis(table), self.y.chart_axis(table), SIZE);
        let mut dodge = 0.0;
        if self.y.scale == Scale::Names {
            panel.size[1] = NAME_HEIGHT * LEAST_NAMES.max(self.y.distinct_names(table).len() as u32);
            dodge = DODGE;
        }
        let groups = table.groups(self.series);
        for (index, (name, rows)) in groups.iter().enumerate() {
            let offset = dodge * ((index as f64 + 0.5) / groups.len() as f64 - 0.5);
            let heights = self.y.values(rows, table).into_iter().map(|value| value + offset);
            let points = self.x.values(rows, table).into_iter().zip(heights).collect();
            panel.series.push(Series { name: name.clone(), colour: Colour::of_series(index), marks, points });
        }
        panel
    }

    fn svg(&self, panel: Panel) -> String {
        Chart { title: self.title.into(), rows: vec![vec![panel]], key: Vec::new() }.svg()
    }
}
