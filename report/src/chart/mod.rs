//! Charts of plain data, as SVG. `plotters` draws them, and needs no font to do so.
//!
//! ```
//! use spoolcast_report::chart::{Chart, ChartAxis, Colour, Marks, Panel, Series};
//!
//! let points = vec![(10.0, 42.0), (100.0, 5.1), (1000.0, 0.9)];
//! let x = ChartAxis::logarithmic("AMPs", points.iter().map(|point| point.0));
//! let y = ChartAxis::from_zero("seconds", points.iter().map(|point| point.1));
//! let mut panel = Panel::new(x, y, [500, 300]);
//! panel.series.push(Series { name: "q1".into(), colour: Colour::of_series(0), marks: Marks::Line, points });
//! let chart = Chart { title: "Elapsed time".into(), rows: vec![vec![panel]], key: Vec::new() };
//! assert!(chart.svg().starts_with("<svg"));
//! ```

mod axis;
mod draw;

use std::ops::Range;

pub use axis::ChartAxis;

/// Panels under a title, and over a key to their colours. Any part may be empty.
#[derive(Clone, Debug)]
pub struct Chart {
    /// The heading of the whole.
    pub title: String,
    /// From the top down, each from left to right.
    pub rows: Vec<Vec<Panel>>,
    /// One to a line, under the panels.
    pub key: Vec<KeyEntry>,
}

/// What a colour stands for, where that takes more than a name.
#[derive(Clone, Debug)]
pub struct KeyEntry {
    /// `None` for a remark.
    pub colour: Option<Colour>,
    /// A few characters, in bold.
    pub name: String,
    /// The rest of the line.
    pub description: String,
}

/// A pair of axes, and what is drawn between them. Positions are values of the axes.
#[derive(Clone, Debug)]
pub struct Panel {
    /// Stands above the panel.
    pub heading: String,
    /// The horizontal axis.
    pub x: ChartAxis,
    /// The vertical axis.
    pub y: ChartAxis,
    /// The width and height inside the axes, in pixels.
    pub size: [u32; 2],
    /// Drawn first, each over those before it. A panel without any has grid lines.
    pub patches: Vec<Patch>,
    /// Those that have a name are listed to the right of the panel.
    pub series: Vec<Series>,
    /// Words in bold, each centred on its position.
    pub labels: Vec<((f64, f64), String)>,
}

impl Panel {
    /// An empty panel, of this width and height inside its axes.
    pub fn new(x: ChartAxis, y: ChartAxis, size: [u32; 2]) -> Self {
        Self { heading: String::new(), x, y, size, patches: Vec::new(), series: Vec::new(), labels: Vec::new() }
    }
}

/// A filled rectangle. What lies beyond the axes is cut off.
#[derive(Clone, Debug)]
pub struct Patch {
    /// From its left edge to its right.
    pub x: Range<f64>,
    /// From its lower edge to its upper.
    pub y: Range<f64>,
    /// Its fill.
    pub colour: Colour,
}

/// Points that belong together. One that an axis cannot place, such as 0 on a logarithmic one, is left out.
#[derive(Clone, Debug)]
pub struct Series {
    /// Its name in the legend.
    pub name: String,
    /// The colour of its marks.
    pub colour: Colour,
    /// How the points are shown.
    pub marks: Marks,
    /// Each as `(x, y)`.
    pub points: Vec<(f64, f64)>,
}

/// How the points of a series are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marks {
    /// A dot at each.
    Dots,
    /// A line through them, in order.
    Line,
    /// A thinner line, for points that are very many or only guide the eye.
    ThinLine,
    /// A line, with a dot at each.
    LineAndDots,
}

/// A colour as `0xRRGGBB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Colour(pub u32);

impl Colour {
    /// The near black of text and axes.
    pub const INK: Colour = Colour(0x1c2228);
    /// For what only guides the eye.
    pub const GREY: Colour = Colour(0x808080);

    /// A colour for each of several series: Okabe and Ito's, which the colour-blind tell apart. They repeat after eight.
    pub fn of_series(index: usize) -> Colour {
        const PALETTE: [u32; 8] = [0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x000000, 0x969696];
        Colour(PALETTE[index % PALETTE.len()])
    }
}
