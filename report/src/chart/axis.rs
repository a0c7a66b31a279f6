//! An axis: where it places a value, and its ticks.

use std::ops::Range;

use itertools::Itertools;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

use crate::words;

/// More would crowd the labels of a panel 500 pixels wide.
const MOST_TICKS: usize = 9;
/// The room beyond the outermost values, as a share of their distance, so that no dot lies on the frame.
const MARGIN: f64 = 0.04;
/// The room around a lone value, and beyond the first and last of some names.
const FIXED_MARGIN: f64 = 0.6;

/// One axis of a panel.
#[derive(Clone, Debug)]
pub struct ChartAxis {
    pub(super) caption: String,
    spacing: Spacing,
    /// In places, which are what is spaced evenly: values, their logarithms, or their negatives.
    span: Range<f64>,
    /// Each place with its label.
    pub(super) ticks: Vec<(f64, String)>,
}

#[derive(Clone, Copy, Debug)]
enum Spacing {
    Linear,
    Logarithmic,
    Descending,
}

impl ChartAxis {
    /// An axis that holds these values, with ticks at round numbers.
    pub fn linear(caption: &str, values: impl IntoIterator<Item = f64>) -> Self {
        Self::with_round_ticks(caption, span_around(values))
    }

    /// The same for values that are not negative, starting at exactly 0.
    pub fn from_zero(caption: &str, values: impl IntoIterator<Item = f64>) -> Self {
        Self::with_round_ticks(caption, 0.0..span_around(values.into_iter().chain([0.0])).end)
    }

    /// An axis on which equal ratios are equally far apart. It holds those of the values that are above 0.
    pub fn logarithmic(caption: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let span = span_around(values.into_iter().map(f64::log10));
        let ticks = round_logarithms(&span).into_iter().map(|place| (place, tick_label(10f64.powf(place)))).collect();
        Self { caption: caption.into(), spacing: Spacing::Logarithmic, span, ticks }
    }

    /// A vertical axis of names, from the top down. The value of a name is its index.
    pub fn of_names(caption: &str, names: &[String]) -> Self {
        let lowest = -(names.len().saturating_sub(1) as f64);
        let ticks = names.iter().enumerate().map(|(index, name)| (-(index as f64), name.clone())).collect();
        Self { caption: caption.into(), spacing: Spacing::Descending, span: lowest - FIXED_MARGIN..FIXED_MARGIN, ticks }
    }

    /// A linear axis over exactly this span, with a label at each of these values.
    pub fn with_ticks(caption: &str, span: Range<f64>, ticks: Vec<(f64, String)>) -> Self {
        Self { caption: caption.into(), spacing: Spacing::Linear, span, ticks }
    }

    fn with_round_ticks(caption: &str, span: Range<f64>) -> Self {
        let ticks = round_numbers(span.clone()).into_iter().map(|value| (value, tick_label(value))).collect();
        Self::with_ticks(caption, span, ticks)
    }

    /// The values at its two ends, the lesser first.
    pub fn ends(&self) -> Range<f64> {
        let Range { start, end } = self.span;
        match self.spacing {
            Spacing::Linear => start..end,
            Spacing::Logarithmic => 10f64.powf(start)..10f64.powf(end),
            Spacing::Descending => -end..-start,
        }
    }

    pub(super) fn place(&self, value: f64) -> Option<f64> {
        let place = match self.spacing {
            Spacing::Linear => value,
            Spacing::Logarithmic => value.log10(),
            Spacing::Descending => -value,
        };
        place.is_finite().then_some(place)
    }
}

fn span_around(places: impl IntoIterator<Item = f64>) -> Range<f64> {
    let finite = places.into_iter().filter(|place| place.is_finite());
    let (low, high) = finite.minmax().into_option().unwrap_or((0.0, 1.0));
    let margin = if low == high { FIXED_MARGIN } else { MARGIN * (high - low) };
    low - margin..high + margin
}

fn round_numbers(span: Range<f64>) -> Vec<f64> {
    RangedCoordf64::from(span).key_points(MOST_TICKS)
}

/// The logarithms of round numbers, within a span of logarithms.
fn round_logarithms(span: &Range<f64>) -> Vec<f64> {
    /// Under this many powers of ten, there could be only one of the ticks at 1, 2 and 5.
    const NARROW: f64 = 0.8;
    /// From this many, the powers of ten are ticks enough.
    const WIDE: f64 = 3.0;

    let powers = (span.start.floor() as i32..=span.end.ceil() as i32).map(f64::from);
    let mut places: Vec<f64> = match span.end - span.start {
        ..NARROW => round_numbers(10f64.powf(span.start)..10f64.powf(span.end)).into_iter().map(f64::log10).collect(),
        ..WIDE => powers.flat_map(|power| [1f64, 2.0, 5.0].map(|digit| power + digit.log10())).collect(),
        width => powers.step_by(1 + width as usize / (MOST_TICKS + 1)).collect(),
    };
    places.retain(|place| span.contains(place));
    places
}

fn tick_label(value: f64) -> String {
    match value {
        // Past the trillions, `words::short` has no unit.
        1e15.. => format!("{value:.0e}"),
        9999.0.. => words::short(value),
        // Adding 0 turns -0 into 0.
        _ => (words::to_figures(value, 5) + 0.0).to_string(),
    }
}

/// An axis as `plotters` takes it, over places.
pub(super) struct Places<'a>(pub &'a ChartAxis);

impl Ranged for Places<'_> {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, place: &f64, (first_pixel, last_pixel): (i32, i32)) -> i32 {
        let Range { start, end } = self.0.span;
        let share = ((place - start) / (end - start)).clamp(0.0, 1.0);
        first_pixel + (share * f64::from(last_pixel - first_pixel)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let is_for_minor_lines = hint.weight().allow_light_points();
        if is_for_minor_lines { Vec::new() } else { self.0.ticks.iter().map(|(place, _)| *place).collect() }
    }

    fn range(&self) -> Range<f64> {
        self.0.span.clone()
    }
}

impl ValueFormatter<f64> for Places<'_> {
    fn format_ext(&self, place: &f64) -> String {
        self.0.ticks.iter().find(|(own, _)| own == place).map(|(_, label)| label.clone()).unwrap_or_default()
    }
}
