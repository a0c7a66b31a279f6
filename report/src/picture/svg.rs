//! Draws diagrams as SVG. The type is monospaced, so that the size of a box is known without a font engine.

use itertools::Itertools;
use textwrap::core::display_width;

use super::layout::{self, BoxSize, Rect};
use super::{Diagram, Edge, Node, Stroke};
use crate::markup::escape;

// Lengths are in pixels, for type of 12.
const CHARACTER_WIDTH: f64 = 7.3;
const LINE_HEIGHT: f64 = 15.0;
/// Between a box's outline and its text.
const PADDING: f64 = 7.0;
const MARGIN: f64 = 12.0;

/// Room for the title and the legend, with the baseline of each.
const HEADING_HEIGHT: f64 = 62.0;
const TITLE_BASELINE: f64 = 22.0;
const LEGEND_BASELINE: f64 = 41.0;
/// The side of a square of colour in the legend, and the gaps after it and after its text.
const SWATCH: f64 = 11.0;
const SWATCH_GAP: f64 = 4.0;
const LEGEND_GAP: f64 = 12.0;

/// Between a flag's ends and its text, and between it and what follows.
const FLAG_PADDING: f64 = 6.0;
const FLAG_GAP: f64 = 3.0;
/// From the corner of a box to its first flag, and from the top of a flag to its baseline.
const FLAG_OFFSET: (f64, f64) = (5.0, 4.0);
const FLAG_BASELINE: f64 = 11.5;

const SWATCH_RADIUS: f64 = 2.0;
const BOX_RADIUS: f64 = 5.0;
const BAND_RADIUS: f64 = 4.0;
const FLAG_RADIUS: f64 = 7.0;
const OUTLINE: f64 = 1.0;
const FLAGGED_OUTLINE: f64 = 2.5;

const ARROW_LENGTH: f64 = 9.0;
/// How far an arrowhead juts out on each side of its line.
const ARROW_BARB: f64 = 4.0;

/// A page may shrink a picture to this share of its size, under which its type is too small to read.
const LEAST_SCALE: f64 = 0.75;
const BOLD: &str = "font-weight=\"bold\"";

/// A diagram's elements, and the room that they take.
struct Drawing {
    svg: String,
    width: f64,
    height: f64,
}

impl Diagram {
    /// One SVG picture of the diagrams, side by side.
    pub fn svg(diagrams: &[Diagram]) -> String {
        let mut body = String::new();
        let mut width = 0.0;
        let mut height = 0.0_f64;
        for drawing in diagrams.iter().map(Diagram::draw) {
            body += &format!("<g transform=\"translate({width:.0} 0)\">\n{}</g>\n", drawing.svg);
            width += drawing.width;
            height = height.max(drawing.height);
        }
        let least = LEAST_SCALE * width;
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" \
             viewBox=\"0 0 {width:.0} {height:.0}\" style=\"min-width:{least:.0}px\" font-size=\"12\" fill=\"#1c2228\" \
             font-family=\"ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{body}</svg>\n"
        )
    }

    fn draw(&self) -> Drawing {
        let mut svg = text(MARGIN, TITLE_BASELINE, BOLD, &self.title);
        let mut x = MARGIN;
        for (tone, meaning) in &self.legend {
            let swatch = Rect { x, y: LEGEND_BASELINE + OUTLINE - SWATCH, width: SWATCH, height: SWATCH };
            svg += &rect(swatch, SWATCH_RADIUS, tone.fill(), tone.line(), OUTLINE);
            svg += &text(x + (SWATCH + SWATCH_GAP), LEGEND_BASELINE, "", meaning);
            x += SWATCH + SWATCH_GAP + LEGEND_GAP + text_width(meaning);
        }

        let sizes = self.nodes.iter().map(Node::size).collect_vec();
        let layout = layout::arrange(&sizes, &self.edges.iter().map(|edge| (edge.from, edge.to)).collect_vec());
        let inner_width = layout.width.max(x - MARGIN).max(text_width(&self.title));
        let indent = MARGIN + (inner_width - layout.width) / 2.0;
        svg += &format!("<g transform=\"translate({indent:.0} {HEADING_HEIGHT})\">\n");
        svg.extend(self.edges.iter().zip(&layout.routes).map(|(edge, route)| edge.draw(route)));
        svg.extend(self.nodes.iter().zip(&layout.boxes).map(|(node, place)| node.draw(*place)));
        svg += "</g>\n";
        Drawing { svg, width: inner_width + 2.0 * MARGIN, height: HEADING_HEIGHT + layout.height + MARGIN }
    }
}

impl Node {
    fn size(&self) -> BoxSize {
        let lines = self.lines.iter().chain([&self.title]).chain(self.bands.iter().flat_map(|band| &band.lines));
        let flags_width: f64 = self.flags.iter().map(|flag| flag_width(&flag.text) + FLAG_GAP).sum();
        let bands_height: f64 = self.bands.iter().map(|band| paragraph_height(band.lines.len())).sum();
        BoxSize {
            width: lines.map(|line| text_width(line)).fold(flags_width, f64::max) + 2.0 * PADDING,
            height: self.height_above_bands() + bands_height,
        }
    }

    fn height_above_bands(&self) -> f64 {
        let title_lines = if self.title.is_empty() { 0 } else { 1 };
        paragraph_height(title_lines + self.lines.len()) + self.flags_height()
    }

    fn flags_height(&self) -> f64 {
        if self.flags.is_empty() { 0.0 } else { LINE_HEIGHT + FLAG_GAP }
    }

    fn draw(&self, place: Rect) -> String {
        // The page's script splits this at the tabs, into a list of details.
        let mut details =
            self.details.iter().map(|(name, value)| format!("{name}\t{}", value.replace(['\n', '\t'], " ")));
        let mut svg = format!("<g class=\"node\" tabindex=\"0\"><title>{}</title>\n", escape(&details.join("\n")));
        svg += &filled(place, BOX_RADIUS, self.tone.fill());

        let x = place.x + PADDING;
        let mut y = place.y + self.flags_height();
        if !self.title.is_empty() {
            y += LINE_HEIGHT;
            svg += &text(x, y, BOLD, &self.title);
        }
        svg += &paragraph(x, y, &self.lines);
        y = place.y + self.height_above_bands();
        for band in &self.bands {
            let height = paragraph_height(band.lines.len());
            svg += &filled(Rect { y, height, ..place }, BAND_RADIUS, band.tone.fill());
            svg += &paragraph(x, y, &band.lines);
            y += height;
        }
        svg += &self.draw_flags(place);
        if !self.title.is_empty() {
            svg += &match self.flags.first() {
                Some(flag) => rect(place, BOX_RADIUS, "none", flag.tone.line(), FLAGGED_OUTLINE),
                None => rect(place, BOX_RADIUS, "none", self.tone.line(), OUTLINE),
            };
        }
        svg + "</g>\n"
    }

    fn draw_flags(&self, place: Rect) -> String {
        let mut svg = String::new();
        let mut x = place.x + FLAG_OFFSET.0;
        let y = place.y + FLAG_OFFSET.1;
        for flag in &self.flags {
            let width = flag_width(&flag.text);
            svg += &filled(Rect { x, y, width, height: LINE_HEIGHT }, FLAG_RADIUS, flag.tone.line());
            svg += &text(x + FLAG_PADDING, y + FLAG_BASELINE, &format!("fill=\"#fff\" {BOLD}"), &flag.text);
            x += width + FLAG_GAP;
        }
        svg
    }
}

impl Edge {
    fn draw(&self, route: &[(f64, f64)]) -> String {
        let colour = self.tone.line();
        let mut points = route.to_vec();
        let mut head = String::new();
        if let (Stroke::Arrow, Some((x, y))) = (self.stroke, points.last_mut()) {
            let half = ARROW_BARB + self.width / 2.0;
            let base = 2.0 * half;
            head = format!("<path d=\"M{x:.1} {y:.1}l-{half:.1} -{ARROW_LENGTH}h{base:.1}z\" fill=\"{colour}\"/>\n");
            // The line ends just inside the head, so that no gap shows and the tip stays sharp.
            *y -= ARROW_LENGTH - 1.0;
        }
        let mut path = format!("M{:.1} {:.1}", points[0].0, points[0].1);
        for ((x0, y0), (x1, y1)) in points.into_iter().tuple_windows() {
            let middle = (y0 + y1) / 2.0;
            path += &if x0 == x1 {
                format!("V{y1:.1}")
            } else {
                format!("C{x0:.1} {middle:.1} {x1:.1} {middle:.1} {x1:.1} {y1:.1}")
            };
        }
        let dashes = if self.stroke == Stroke::Dashed { " stroke-dasharray=\"5 4\"" } else { "" };
        format!(
            "<path d=\"{path}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"{:.1}\"{dashes}/>\n{head}",
            self.width
        )
    }
}

fn text_width(text: &str) -> f64 {
    CHARACTER_WIDTH * display_width(text) as f64
}

fn flag_width(flag: &str) -> f64 {
    text_width(flag) + 2.0 * FLAG_PADDING
}

fn paragraph_height(lines: usize) -> f64 {
    LINE_HEIGHT * lines as f64 + PADDING
}

fn paragraph(x: f64, top: f64, lines: &[String]) -> String {
    lines.iter().zip(1..).map(|(line, n)| text(x, top + LINE_HEIGHT * f64::from(n), "", line)).collect()
}

fn text(x: f64, y: f64, attributes: &str, content: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" {attributes}>{}</text>\n", escape(content))
}

fn filled(place: Rect, radius: f64, fill: &str) -> String {
    rect(place, radius, fill, "none", 0.0)
}

fn rect(Rect { x, y, width, height }: Rect, radius: f64, fill: &str, line: &str, line_width: f64) -> String {
    format!(
        "<rect x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" rx=\"{radius}\" fill=\"{fill}\" \
         stroke=\"{line}\" stroke-width=\"{line_width}\"/>\n"
    )
}
