//! Summaries of samples. That of no values is NaN, for which no claim holds.

use itertools::Itertools;

/// The value at a share of the sorted values, interpolated.
pub fn quantile(values: &[f64], share: f64) -> f64 {
    let sorted = values.iter().copied().sorted_by(f64::total_cmp).collect_vec();
    let Some(last) = sorted.len().checked_sub(1) else { return f64::NAN };
    let place = share * last as f64;
    let below = sorted[place.floor() as usize];
    let above = sorted[place.ceil() as usize];
    below + (above - below) * place.fract()
}

/// The middle value, or the mean of the two middle ones.
pub fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

/// The greatest value.
pub fn largest(values: &[f64]) -> f64 {
    quantile(values, 1.0)
}

/// The mean for ratios, in which a doubling and a halving cancel.
pub fn geometric_mean(values: &[f64]) -> f64 {
    mean(&values.iter().map(|value| value.ln()).collect_vec()).exp()
}

/// How many values exceed a bound.
pub fn above(values: &[f64], bound: f64) -> usize {
    values.iter().filter(|&&value| value > bound).count()
}

/// The factor by which one figure misses another, in either direction.
pub fn factor(a: f64, b: f64) -> f64 {
    (a / b).max(b / a)
}

/// The [`factor`] between two counts of rows, each taken as at least one.
pub fn q_error(estimated: f64, actual: f64) -> f64 {
    factor(estimated.max(1.0), actual.max(1.0))
}

/// The least-squares exponent `e` of `y = c x^e`.
pub fn exponent(x: &[f64], y: &[f64]) -> f64 {
    let [x, y] = [x, y].map(|values| values.iter().map(|value| value.ln()).collect_vec());
    covariance(&x, &y) / covariance(&x, &x)
}

/// Spearman's coefficient, with the mean rank for ties.
pub fn rank_correlation(x: &[f64], y: &[f64]) -> f64 {
    let ranks = |values: &[f64]| {
        let rank = |&value: &f64| above(values, value) + values.iter().filter(|&&other| other >= value).count();
        values.iter().map(|value| rank(value) as f64).collect_vec()
    };
    let x = ranks(x);
    let y = ranks(y);
    covariance(&x, &y) / (covariance(&x, &x) * covariance(&y, &y)).sqrt()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn covariance(x: &[f64], y: &[f64]) -> f64 {
    let mean_x = mean(x);
    let mean_y = mean(y);
    x.iter().zip(y).map(|(x, y)| (x - mean_x) * (y - mean_y)).sum()
}
