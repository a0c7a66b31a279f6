//! Pictures of plans and query maps: one [`Diagram`], printed as SVG or DOT, or placed on a [`Page`](crate::Page).

mod dot;
mod layout;
mod of_plan;
mod of_query;
mod svg;

use crate::words;

/// Boxes and lines, not yet placed.
#[derive(Clone, Debug, Default)]
pub struct Diagram {
    title: String,
    nodes: Vec<Node>,
    /// Each leads from an earlier node to a later one.
    edges: Vec<Edge>,
    legend: Vec<(Tone, &'static str)>,
}

#[derive(Clone, Debug, Default)]
struct Node {
    /// A node with no title is a bare label.
    title: String,
    lines: Vec<String>,
    bands: Vec<Band>,
    tone: Tone,
    /// The first also colours the outline.
    flags: Vec<Flag>,
    /// Names and values, shown on a click or as a tooltip.
    details: Vec<(&'static str, String)>,
}

/// A coloured lower part of a box, such as a spool that a step writes.
#[derive(Clone, Debug)]
struct Band {
    tone: Tone,
    lines: Vec<String>,
}

/// What makes a box stand out.
#[derive(Clone, Debug)]
struct Flag {
    tone: Tone,
    text: String,
}

#[derive(Clone, Copy, Debug)]
struct Edge {
    from: usize,
    to: usize,
    width: f64,
    tone: Tone,
    stroke: Stroke,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stroke {
    Arrow,
    Solid,
    Dashed,
}

/// What a colour means.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Tone {
    #[default]
    Plain,
    Table,
    Local,
    Redistributed,
    Duplicated,
    Alarm,
    Changed,
}

impl Tone {
    fn line(self) -> &'static str {
        self.line_and_fill().0
    }

    fn fill(self) -> &'static str {
        self.line_and_fill().1
    }

    /// The three geographies stay apart under the common kinds of colour blindness.
    fn line_and_fill(self) -> (&'static str, &'static str) {
        match self {
            Tone::Plain => ("#66707a", "#ffffff"),
            Tone::Table => ("#66707a", "#eceff2"),
            Tone::Local => ("#00875f", "#d9f2e6"),
            Tone::Redistributed => ("#0a6cc2", "#d8eafc"),
            Tone::Duplicated => ("#c77700", "#ffe9c2"),
            Tone::Alarm => ("#c4161c", "#fde3e3"),
            Tone::Changed => ("#6b3fa0", "#ece2f8"),
        }
    }
}

/// A diagram with more lines than this cannot be read, and its lanes would grow with their square.
const MOST_EDGES: usize = 2000;

impl Diagram {
    /// A diagram that has grown too large, as a box that says so.
    fn too_large(self) -> Diagram {
        let lines =
            box_lines(&format!("It is past the limit of {MOST_EDGES} lines; the text and JSON have all of it."), 3);
        Diagram {
            title: self.title,
            nodes: vec![Node { title: "Not drawn".to_owned(), lines, ..Node::default() }],
            ..Diagram::default()
        }
    }
}

/// Characters to a line of a box.
const BOX_WIDTH: usize = 32;

/// A condition as it is shown in its table's own box.
fn unqualified(condition: &str) -> String {
    regex!(r"('[^']*')|\b[[:alpha:]_][\w$#]*\.").replace_all(&words::brief(condition), "$1").into_owned()
}

/// Breaks text into at most `most_lines` lines of a box. The details hold all of it.
fn box_lines(text: &str, most_lines: usize) -> Vec<String> {
    let text = words::clip(text, BOX_WIDTH * (most_lines + 1));
    let mut lines: Vec<String> = textwrap::wrap(&text, BOX_WIDTH).into_iter().map(String::from).collect();
    if lines.len() > most_lines {
        lines[most_lines - 1] = words::clip(&lines[most_lines - 1..].join(" "), BOX_WIDTH);
        lines.truncate(most_lines);
    }
    lines
}
