//! One setting, and the values that a sweep gives it.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::input::{Error, Result};
use crate::whatif::change::Change;

const DEFAULT_POINTS: usize = 25;
pub(super) const MOST_POINTS: usize = 1_000_000;

/// A key of [`Change::parse`] with its values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Axis {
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
        Self::spread(key, ndarray::Array1::linspace(low, high, points).to_vec(), "")
    }

    /// `points` values from `low` to `high`, in equal ratios. Both must be above 0.
    pub fn log(key: &str, low: f64, high: f64, points: usize) -> Self {
        Self::spread(key, ratios(low, high, points), "")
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
        let ends = number(low.trim()).zip(parts.next().and_then(number));
        let ((low, unit), (high, other)) = ends.ok_or_else(|| refused("write LOW..HIGH[:POINTS][:log|:linear]"))?;
        let (mut points, mut log) = (DEFAULT_POINTS, low > 0.0 && high >= 100.0 * low);
        for part in parts {
            match (part, part.parse()) {
                ("log" | "linear", _) => log = part == "log",
                (_, Ok(count @ 2..=MOST_POINTS)) => points = count,
                _ => {
                    return Err(refused(&format!(
                        "`{part}` is not `log`, `linear` or 2 to the limit of {MOST_POINTS} points"
                    )));
                }
            }
        }
        match () {
            () if unit != other => Err(refused("both ends must have the same unit")),
            () if low >= high => Err(refused("the range must ascend")),
            () if log && low <= 0.0 => Err(refused("a logarithmic range starts above 0")),
            () if log => Ok(Self::spread(key, ratios(low, high, points), unit)),
            () => Ok(Self::spread(key, ndarray::Array1::linspace(low, high, points).to_vec(), unit)),
        }
    }

    /// The values as numbers, if they all are.
    pub fn numbers(&self) -> Option<Vec<f64>> {
        self.values.iter().map(|value| Some(number(value)?.0)).collect()
    }

    pub(super) fn changes(&self) -> Result<Vec<Change>> {
        match self.values.is_empty() {
            true => Err(Error::usage(format!("the sweep of `{}` has no values", self.key))),
            false => self.values.iter().map(|value| Change::parse(&self.key, value)).collect(),
        }
    }

    /// A value halfway between two, unless they are next to each other or within a thousandth.
    pub(super) fn between(&self, a: &str, b: &str) -> Option<String> {
        let ((a, unit), (b, other)) = (number(a)?, number(b)?);
        let middle = if a > 0.0 && b > 0.0 { (a * b).sqrt() } else { f64::midpoint(a, b) };
        let middle = if is_whole(&self.key, unit) { middle.round() } else { tidy(middle) };
        let is_far = (a - b).abs() > (1e-3 * a.abs().max(b.abs())).max(1e-12);
        (unit == other && is_far && middle != a && middle != b).then(|| format!("{middle}{unit}"))
    }

    fn spread(key: &str, mut values: Vec<f64>, unit: &str) -> Self {
        values.iter_mut().for_each(|value| *value = tidy(*value));
        if is_whole(key, unit) && values.is_sorted() {
            // Where rounding would make two values one, the second is the next whole number.
            let (mut least, most) = (f64::MIN, values.last().map_or(0.0, |high| high.round()));
            for value in &mut values {
                *value = value.round().max(least).min(most);
                least = *value + 1.0;
            }
        }
        Self::new(key, values.into_iter().dedup().map(|value| format!("{value}{unit}")))
    }
}

fn ratios(low: f64, high: f64, points: usize) -> Vec<f64> {
    ndarray::Array1::linspace(low.ln(), high.ln(), points).mapv(f64::exp).to_vec()
}

/// A number, and the `x` or `%` after it.
pub(super) fn number(text: &str) -> Option<(f64, &str)> {
    let digits = text.trim_end_matches(['x', 'X', '%']);
    Some((digits.replace('_', "").parse().ok().filter(|number: &f64| number.is_finite())?, &text[digits.len()..]))
}

/// To ten figures, which hides what powers and roots get wrong.
fn tidy(value: f64) -> f64 {
    format!("{value:.9e}").parse().unwrap_or(value)
}

/// Whether the key takes only whole numbers.
fn is_whole(key: &str, unit: &str) -> bool {
    let key = key.trim().to_ascii_lowercase();
    let counts = [".rows", ".partitions", ".distinct"].iter().any(|property| key.ends_with(property));
    let refusal = || spoolcast_catalog::System::default().set(&key, "0.5").err();
    unit.is_empty() && (counts || refusal().is_some_and(|error| error.to_string().contains("whole number")))
}
