//! Which values of a swept setting are shown, and in what words.

use super::{SweptSetting, SweptValue};
use crate::words;

/// The characters of a value that is no number.
const LONGEST_WORD: usize = 16;
/// Lets a round number count as within a range that misses it by an error of rounding.
const ROUNDING: f64 = 1e-9;

impl SweptValue<'_> {
    /// To about three figures.
    pub(super) fn brief(&self) -> String {
        match self.number {
            Some((number, unit)) => brief_number(number, unit),
            None => words::clip(self.text, LONGEST_WORD),
        }
    }
}

fn brief_number(number: f64, unit: &str) -> String {
    let rounded = words::to_figures(number, 3);
    match number.abs() {
        100.0.. => words::short(number) + unit,
        0.0 | 1e-4.. => format!("{rounded}{unit}"),
        _ => format!("{rounded:e}{unit}"),
    }
}

/// Up to `most` evenly spaced indexes below `count`, with the first and the last.
pub(super) fn spaced_indexes(count: usize, most: usize) -> Vec<usize> {
    let shown = count.min(most);
    if shown <= 1 {
        return (0..shown).collect();
    }
    let gaps = shown - 1;
    let rounding = shown / 2 - 1;
    (0..shown).map(|nth| (nth * (count - 1) + rounding) / gaps).collect()
}

impl SweptSetting<'_> {
    /// Up to `most` ticks, each at its fractional index among the values: round numbers where the values are many.
    pub(super) fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        let numbers: Vec<f64> = self.values.iter().filter_map(|value| Some(value.number?.0)).collect();
        let is_a_range = numbers.len() == self.values.len() && numbers.is_sorted_by(|a, b| a < b);
        if !is_a_range || numbers.len() <= most {
            let indexes = spaced_indexes(self.values.len(), most);
            return indexes.into_iter().map(|index| (index as f64, self.values[index].brief())).collect();
        }
        let unit = self.values[0].number.map_or("", |(_, unit)| unit);
        let fractional_index = |number: f64| {
            let below = numbers.partition_point(|&own| own <= number).clamp(1, numbers.len() - 1) - 1;
            below as f64 + (number - numbers[below]) / (numbers[below + 1] - numbers[below])
        };
        let round = round_numbers(&numbers, most);
        round.into_iter().map(|number| (fractional_index(number), brief_number(number, unit))).collect()
    }
}

/// Up to `most` round numbers within some that ascend: powers of ten if those grow in ratios, and else equal steps.
fn round_numbers(numbers: &[f64], most: usize) -> Vec<f64> {
    let low = numbers[0];
    let median = numbers[numbers.len() / 2];
    let high = numbers[numbers.len() - 1];
    // With equal steps the median is near half of the greatest, and a factor of 100 holds two powers of ten.
    let grows_in_ratios = low > 0.0 && high >= 100.0 * low && median < high / 4.0;
    if grows_in_ratios {
        let powers = (low.log10() - ROUNDING).ceil() as i32..=(high.log10() + ROUNDING).floor() as i32;
        let stride = powers.clone().count().div_ceil(most);
        return powers.step_by(stride).map(|power| 10f64.powi(power)).collect();
    }
    let least_step = (high - low) / (most - 1) as f64;
    let round_steps = [1.0, 2.0, 5.0, 10.0].map(|digit| digit * 10f64.powf(least_step.log10().floor()));
    let step = round_steps.into_iter().find(|&step| step >= least_step).unwrap_or(least_step);
    let multiples = (low / step - ROUNDING).ceil() as i64..=(high / step + ROUNDING).floor() as i64;
    multiples.map(|multiple| multiple as f64 * step).collect()
}
