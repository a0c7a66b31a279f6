//! Lays a chart out, and has `plotters` draw it. Lengths are in pixels.

use std::io;

use itertools::Itertools;
use plotters::coord::Shift;
use plotters::coord::ranged1d::Ranged;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use textwrap::core::display_width;

use super::axis::Places;
use super::{Chart, Colour, KeyEntry, Marks, Panel, Series};
use crate::markup::legal_in_xml;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<io::Error>>;

/// Sizes of type as `plotters` counts them, which is 1.24 times SVG's.
const TEXT_SIZE: u32 = 15;
const TITLE_SIZE: u32 = 19;
/// A generous mean width of a character of the text and of the title. No font is at hand to measure them.
const TEXT_CHARACTER: u32 = 7;
const TITLE_CHARACTER: u32 = 9;

const MARGIN: u32 = 14;
const TITLE_HEIGHT: u32 = 30;
/// A line of text, with its leading.
const LINE_HEIGHT: u32 = 20;
/// Under a panel: its tick labels and its caption.
const X_AXIS_HEIGHT: u32 = 46;
/// Beside the tick labels of a vertical axis: the ticks, and the caption.
const Y_AXIS_ROOM: u32 = 36;
/// Short tick labels get the room of this many characters, so that panels above each other line up.
const SHORT_LABEL: u32 = 5;
/// A square of colour in a legend or key, and the distance from its left edge to its text.
const SWATCH: u32 = 12;
const SWATCH_PITCH: u32 = 19;
const TICK_LENGTH: u32 = 4;
const DOT_RADIUS: u32 = 3;

impl Chart {
    /// The chart as SVG. The same chart always gives the same text.
    pub fn svg(&self) -> String {
        let mut svg = String::new();
        let canvas = SVGBackend::with_string(&mut svg, self.size()).into_drawing_area();
        self.draw(&canvas).expect("a string takes any drawing");
        drop(canvas);
        // `plotters` escapes markup, but lets control characters through.
        svg.chars().map(legal_in_xml).collect()
    }

    fn size(&self) -> (u32, u32) {
        let title_width = TITLE_CHARACTER * display_width(&self.title) as u32;
        let row_widths = self.rows.iter().map(|row| row.iter().map(Panel::outer_width).sum());
        let key_width = self.description_indent() + widest(self.key.iter().map(|entry| &entry.description));
        let width = row_widths.fold(title_width.max(key_width), u32::max);
        let rows_height: u32 = self.rows.iter().map(|row| row_height(row)).sum();
        let height = self.title_height() + rows_height + LINE_HEIGHT * self.key.len() as u32;
        (width + 2 * MARGIN, height + 2 * MARGIN)
    }

    fn title_height(&self) -> u32 {
        if self.title.is_empty() { 0 } else { TITLE_HEIGHT }
    }

    fn description_indent(&self) -> u32 {
        SWATCH_PITCH + widest(self.key.iter().map(|entry| &entry.name)) + 2 * MARGIN
    }

    fn draw(&self, canvas: &Area) -> Drawn {
        canvas.fill(&WHITE)?;
        let inside = canvas.margin(MARGIN, MARGIN, MARGIN, MARGIN);
        inside.draw_text(&self.title, &bold(TITLE_SIZE), (0, 0))?;
        let mut top = self.title_height();
        for row in &self.rows {
            let mut left = 0;
            for panel in row {
                panel.draw(&inside.clone().shrink((left, top), (panel.outer_width(), panel.outer_height())))?;
                left += panel.outer_width();
            }
            top += row_height(row);
        }
        for KeyEntry { colour, name, description } in &self.key {
            if let Some(colour) = colour {
                draw_swatch(&inside, *colour, (0, top))?;
            }
            inside.draw_text(name, &bold(TEXT_SIZE), pixel((SWATCH_PITCH, top + 1)))?;
            inside.draw_text(description, &plain(), pixel((self.description_indent(), top + 1)))?;
            top += LINE_HEIGHT;
        }
        canvas.present()
    }
}

fn row_height(row: &[Panel]) -> u32 {
    row.iter().map(Panel::outer_height).max().unwrap_or(0)
}

impl Panel {
    fn y_axis_width(&self) -> u32 {
        Y_AXIS_ROOM + widest(self.y.ticks.iter().map(|(_, label)| label)).max(SHORT_LABEL * TEXT_CHARACTER)
    }

    fn named_series(&self) -> impl Iterator<Item = &Series> {
        self.series.iter().filter(|series| !series.name.is_empty())
    }

    /// With the room that the last tick label takes beyond the axis.
    fn legend_width(&self) -> u32 {
        match widest(self.named_series().map(|series| &series.name)) {
            0 => MARGIN,
            names => MARGIN + SWATCH_PITCH + names,
        }
    }

    fn outer_width(&self) -> u32 {
        self.y_axis_width() + self.size[0] + self.legend_width()
    }

    fn outer_height(&self) -> u32 {
        LINE_HEIGHT + self.size[1] + X_AXIS_HEIGHT + MARGIN
    }

    fn draw(&self, area: &Area) -> Drawn {
        area.draw_text(&self.heading, &bold(TEXT_SIZE), pixel((self.y_axis_width(), 0)))?;
        let mut chart = ChartBuilder::on(area)
            .margin_top(LINE_HEIGHT)
            .margin_right(self.legend_width())
            .margin_bottom(MARGIN)
            .x_label_area_size(X_AXIS_HEIGHT)
            .y_label_area_size(self.y_axis_width())
            .build_cartesian_2d(Places(&self.x), Places(&self.y))?;

        let mut mesh = chart.configure_mesh();
        if !self.patches.is_empty() {
            mesh.disable_mesh();
        }
        mesh.bold_line_style(BLACK.mix(0.1)).axis_style(rgb(Colour::INK)).label_style(plain());
        mesh.set_all_tick_mark_size(TICK_LENGTH);
        mesh.x_desc(&self.x.caption).y_desc(&self.y.caption).draw()?;

        let plot = chart.plotting_area();
        self.draw_patches(plot)?;
        // The first series matters most, so it lies on top.
        for series in self.series.iter().rev() {
            self.draw_series(plot, series)?;
        }
        for (position, text) in &self.labels {
            let Some(place) = self.place(*position) else { continue };
            plot.draw(&Text::new(text.as_str(), place, bold(TEXT_SIZE).pos(Pos::new(HPos::Center, VPos::Center))))?;
        }
        self.draw_legend(area)
    }

    fn place(&self, (x, y): (f64, f64)) -> Option<(f64, f64)> {
        Some((self.x.place(x)?, self.y.place(y)?))
    }

    fn draw_patches(&self, plot: &Plot) -> Drawn {
        if self.patches.is_empty() {
            return Ok(());
        }
        for patch in &self.patches {
            let Some(upper_left) = self.place((patch.x.start, patch.y.end)) else { continue };
            let Some(lower_right) = self.place((patch.x.end, patch.y.start)) else { continue };
            plot.draw(&Rectangle::new([upper_left, lower_right], rgb(patch.colour).filled()))?;
        }
        let across = Places(&self.x).range();
        let up = Places(&self.y).range();
        plot.draw(&Rectangle::new([(across.start, up.end), (across.end, up.start)], rgb(Colour::INK)))
    }

    fn draw_series(&self, plot: &Plot, series: &Series) -> Drawn {
        let colour = rgb(series.colour);
        let places = series.points.iter().filter_map(|&point| self.place(point)).collect_vec();
        if let Marks::Dots | Marks::LineAndDots = series.marks {
            for &place in &places {
                // Dots that lie on each other show through.
                plot.draw(&Circle::new(place, DOT_RADIUS, colour.mix(0.7).filled()))?;
            }
        }
        match series.marks {
            Marks::Dots => Ok(()),
            Marks::ThinLine => plot.draw(&PathElement::new(places, colour.stroke_width(1))),
            Marks::Line | Marks::LineAndDots => plot.draw(&PathElement::new(places, colour.stroke_width(2))),
        }
    }

    fn draw_legend(&self, area: &Area) -> Drawn {
        let left = self.y_axis_width() + self.size[0] + MARGIN;
        for (series, line) in self.named_series().zip(1..) {
            let top = LINE_HEIGHT * line;
            draw_swatch(area, series.colour, (left, top))?;
            area.draw_text(&series.name, &plain(), pixel((left + SWATCH_PITCH, top + 1)))?;
        }
        Ok(())
    }
}

/// The inside of a panel's axes.
type Plot<'a, 'b> = DrawingArea<SVGBackend<'a>, Cartesian2d<Places<'b>, Places<'b>>>;

fn draw_swatch(area: &Area, colour: Colour, (left, top): (u32, u32)) -> Drawn {
    area.draw(&Rectangle::new([pixel((left, top)), pixel((left + SWATCH, top + SWATCH))], rgb(colour).filled()))
}

fn widest<'a>(texts: impl Iterator<Item = &'a String>) -> u32 {
    texts.map(|text| TEXT_CHARACTER * display_width(text) as u32).max().unwrap_or(0)
}

fn pixel((x, y): (u32, u32)) -> (i32, i32) {
    (x as i32, y as i32)
}

fn rgb(colour: Colour) -> RGBColor {
    let [_, red, green, blue] = colour.0.to_be_bytes();
    RGBColor(red, green, blue)
}

fn plain() -> TextStyle<'static> {
    ("sans-serif", TEXT_SIZE).into_font().color(&rgb(Colour::INK))
}

fn bold(size: u32) -> TextStyle<'static> {
    ("sans-serif", size, FontStyle::Bold).into_font().color(&rgb(Colour::INK))
}
