//! One setting, and the values that a sweep gives it.

use itertools::Itertools;
use ndarray::Array1;
use serde::{Deserialize, Serialize};
use spoolcast_report::words;

use crate::input::{Error, Result};
use crate::whatif::change::Change;

/// Enough for a curve, and for a map that takes seconds.
const DEFAULT_POINTS: usize = 25;
/// Of one axis, and of a whole grid. More are a slip, and would take hours.
pub(super) const MOST_POINTS: usize = 1_000_000;
/// A range that spans this factor is logarithmic unless it says otherwise.
const WIDE_RANGE: f64 = 100.0;
/// Two values are not told apart within this share of the greater, or within this distance near 0.
const RESOLUTION: f64 = 1e-3;
const RESOLUTION_NEAR_ZERO: f64 = 1e-12;
/// The significant figures of a value, which hide what powers and roots get wrong.
const FIGURES: usize = 10;

#[derive(Clone, Copy, PartialEq)]
enum Progression {
    EqualSteps,
    EqualRatios,
}

impl Progression {
    fn values(self, low: f64, high: f64, points: usize) -> Vec<f64> {
        match self {
            Self::EqualSteps => Array1::linspace(low, high, points).to_vec(),
            Self::EqualRatios => Array1::linspace(low.ln(), high.ln(), points).mapv(f64::exp).to_vec(),
        }
    }
}

/// A key of [`Change::parse`] with its values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    /// Such as `amps` or `sale.rows`.
    pub key: String,
    /// Each as the change takes it: `240`, `0.5`, `10x` or `tactical`.
    pub values: Vec<String>,
}

impl Axis {
    /// An axis with these values.
    pub fn new(key: &str, values: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { key: key.trim().into(), values: values.into_iter().map(|value| value.to_string()).collect() }
    }

    /// `points` values from `low` to `high`, at equal distances.
    pub fn linear(key: &str, low: f64, high: f64, points: usize) -> Self {
        Self::of_numbers(key, &Progression::EqualSteps.values(low, high, points), "")
    }

    /// `points` values from `low` to `high`, in equal ratios. Both must be above 0.
    pub fn log(key: &str, low: f64, high: f64, points: usize) -> Self {
        Self::of_numbers(key, &Progression::EqualRatios.values(low, high, points), "")
    }

    /// Reads `A,B,C` or `LOW..HIGH[:POINTS][:log|:linear]`. A range that spans a factor of 100 is logarithmic unless it
    /// says otherwise.
    ///
    /// ```
    /// use spoolcast::Axis;
    ///
    /// assert_eq!(Axis::parse("amps", "10..1000:3")?.values, ["10", "100", "1000"]);
    /// assert_eq!(Axis::parse("sale.rows", "1x..2x:3")?.values, ["1x", "1.5x", "2x"]);
    /// # Ok::<(), spoolcast::Error>(())
    /// ```
    pub fn parse(key: &str, text: &str) -> Result<Self> {
        let Some((low, rest)) = text.split_once("..") else {
            return Ok(Self::new(key, text.split(',').map(str::trim)));
        };
        let refused = |why: &str| Error::usage(format!("cannot sweep `{key}` over `{text}`: {why}"));
        let mut parts = rest.split(':').map(str::trim);
        let (Some((low, unit)), Some((high, high_unit))) =
            (number_and_unit(low.trim()), parts.next().and_then(number_and_unit))
        else {
            return Err(refused("write LOW..HIGH[:POINTS][:log|:linear]"));
        };
        let mut points = DEFAULT_POINTS;
        let is_wide = low > 0.0 && high >= WIDE_RANGE * low;
        let mut progression = if is_wide { Progression::EqualRatios } else { Progression::EqualSteps };
        for part in parts {
            match (part, part.parse()) {
                ("log", _) => progression = Progression::EqualRatios,
                ("linear", _) => progression = Progression::EqualSteps,
                (_, Ok(count @ 2..=MOST_POINTS)) => points = count,
                _ => {
                    let why = format!("`{part}` is not `log`, `linear` or 2 to the limit of {MOST_POINTS} points");
                    return Err(refused(&why));
                }
            }
        }
        if unit != high_unit {
            return Err(refused("both ends must have the same unit"));
        }
        if low >= high {
            return Err(refused("the range must ascend"));
        }
        if progression == Progression::EqualRatios && low <= 0.0 {
            return Err(refused("a logarithmic range starts above 0"));
        }
        Ok(Self::of_numbers(key, &progression.values(low, high, points), unit))
    }

    /// The values as numbers, if they all are.
    pub fn numbers(&self) -> Option<Vec<f64>> {
        self.values.iter().map(|value| number_and_unit(value).map(|(number, _)| number)).collect()
    }

    /// One for each value, and at least one.
    pub(super) fn changes(&self) -> Result<Vec<Change>> {
        if self.values.is_empty() {
            return Err(Error::usage(format!("the sweep of `{}` has no values", self.key)));
        }
        self.values.iter().map(|value| Change::parse(&self.key, value)).collect()
    }

    /// A value halfway between two, unless they are next to each other or within a thousandth.
    pub(super) fn between(&self, a: &str, b: &str) -> Option<String> {
        let (a, unit) = number_and_unit(a)?;
        let (b, other_unit) = number_and_unit(b)?;
        let resolution = (RESOLUTION * a.abs().max(b.abs())).max(RESOLUTION_NEAR_ZERO);
        if unit != other_unit || (a - b).abs() <= resolution {
            return None;
        }
        let middle = if a > 0.0 && b > 0.0 { (a * b).sqrt() } else { f64::midpoint(a, b) };
        let middle =
            if takes_whole_numbers(&self.key, unit) { middle.round() } else { words::to_figures(middle, FIGURES) };
        if middle == a || middle == b { None } else { Some(format!("{middle}{unit}")) }
    }

    fn of_numbers(key: &str, numbers: &[f64], unit: &str) -> Self {
        let mut numbers = numbers.iter().map(|&number| words::to_figures(number, FIGURES)).collect_vec();
        if takes_whole_numbers(key, unit) && numbers.is_sorted() {
            // Where rounding would make two values one, the second is the next whole number.
            let most = numbers.last().map_or(0.0, |high| high.round());
            let mut least = f64::MIN;
            for number in &mut numbers {
                *number = number.round().max(least).min(most);
                least = *number + 1.0;
            }
        }
        Self::new(key, numbers.into_iter().dedup().map(|number| format!("{number}{unit}")))
    }
}

/// A number, and the `x` or `%` after it.
pub(super) fn number_and_unit(text: &str) -> Option<(f64, &str)> {
    let digits = text.trim_end_matches(['x', 'X', '%']);
    let number: f64 = digits.replace('_', "").parse().ok()?;
    number.is_finite().then_some((number, &text[digits.len()..]))
}

fn takes_whole_numbers(key: &str, unit: &str) -> bool {
    let key = key.trim().to_ascii_lowercase();
    let is_a_count = [".rows", ".partitions", ".distinct"].iter().any(|property| key.ends_with(property));
    // Only the system knows the types of its settings, and it tells them by refusing a fraction.
    let refusal = || spoolcast_catalog::System::default().set(&key, "0.5").err();
    unit.is_empty() && (is_a_count || refusal().is_some_and(|error| error.to_string().contains("whole number")))
}
