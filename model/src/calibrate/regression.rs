//! Robust regression on relative errors, by iteratively reweighted least squares.

use ndarray::{Array1, Array2, Axis, Zip};

use super::least_squares;
use crate::queue::simulate::Spread;

/// Rounds with Huber's weights, which find the right valley from afar (assumed to be enough).
const HUBER_ROUNDS: usize = 15;
/// Rounds with Tukey's weights after those, which drop the outliers altogether.
const TUKEY_ROUNDS: usize = 15;
/// The standard deviations from which Huber's weight falls: the textbook value, 95% efficient on normal errors.
const HUBER_THRESHOLD: f64 = 1.345;
/// The standard deviations from which Tukey's weight is 0: the textbook value for the same efficiency.
const TUKEY_THRESHOLD: f64 = 4.685;
/// A normal distribution's standard deviation over its median absolute deviation.
const DEVIATION_PER_MEDIAN: f64 = 1.4826;
/// Measurements are taken to be off by at least 2% (assumed). Else exact data would make outliers of rounding errors.
const LEAST_NOISE: f64 = 0.02;
/// A prediction counts as at least this share of its measurement, so that their ratio has a logarithm.
const LEAST_PREDICTED_SHARE: f64 = 1e-9;
/// Below this, r / (e^r − 1) is taken as its limit of 1.
const NEGLIGIBLE_RESIDUAL: f64 = 1e-9;

/// Runs, one to a row.
pub(super) struct Runs {
    /// One column for each coefficient.
    pub counts: Array2<f64>,
    pub measured: Array1<f64>,
}

pub(super) struct Regression {
    /// All of them, free or not.
    pub coefficients: Array1<f64>,
    /// Of the free coefficients.
    pub standard_errors: Array1<f64>,
    /// The runs that got no weight.
    pub outliers: usize,
}

impl Runs {
    pub fn predicted(&self, coefficients: &Array1<f64>) -> Array1<f64> {
        Zip::from(&self.counts.dot(coefficients))
            .and(&self.measured)
            .map_collect(|sum, measured| sum.max(LEAST_PREDICTED_SHARE * measured))
    }

    /// ln(measured / predicted) for each run.
    pub fn residuals(&self, coefficients: &Array1<f64>) -> Array1<f64> {
        (&self.measured / &self.predicted(coefficients)).mapv(f64::ln)
    }

    /// Fits the `free` coefficients, from `start`, where the others stay.
    pub fn regress(&self, free: &[usize], start: &Array1<f64>) -> Regression {
        let mut fixed = start.clone();
        for &coefficient in free {
            fixed[coefficient] = 0.0;
        }
        let unexplained = &self.measured - &self.counts.dot(&fixed);
        let free_counts = self.counts.select(Axis(1), free);

        let mut coefficients = start.clone();
        let mut round = 0;
        loop {
            let residuals = self.residuals(&coefficients);
            let noise = standard_deviation(&residuals, free.len());
            let weight_at = if round < HUBER_ROUNDS { huber_weight } else { tukey_weight };
            let weights = residuals.mapv(|residual| weight_at(residual.abs() / noise));
            // Least squares squares these factors. Dividing by the prediction makes the errors relative.
            let row_factors = (&weights * &residuals.mapv(slope)).mapv(f64::sqrt) / self.predicted(&coefficients);
            let weighted_counts = &free_counts * &row_factors.view().insert_axis(Axis(1));
            let solved = least_squares::non_negative(weighted_counts.view(), (&unexplained * &row_factors).view());
            for (&coefficient, value) in free.iter().zip(solved) {
                coefficients[coefficient] = value;
            }
            round += 1;
            if round == HUBER_ROUNDS + TUKEY_ROUNDS {
                return Regression {
                    coefficients,
                    standard_errors: least_squares::standard_errors(weighted_counts.view()) * noise,
                    outliers: weights.iter().filter(|&&weight| weight == 0.0).count(),
                };
            }
        }
    }
}

/// By the median absolute residual, which outliers do not move, allowing for the degrees of freedom that were fitted.
fn standard_deviation(residuals: &Array1<f64>, fitted: usize) -> f64 {
    let degrees_of_freedom = residuals.len().saturating_sub(fitted).max(1);
    let correction = (residuals.len() as f64 / degrees_of_freedom as f64).sqrt();
    let typical = median(residuals.iter().map(|residual| residual.abs()).collect());
    (DEVIATION_PER_MEDIAN * correction * typical).max(LEAST_NOISE)
}

fn huber_weight(deviations: f64) -> f64 {
    (HUBER_THRESHOLD / deviations).min(1.0)
}

fn tukey_weight(deviations: f64) -> f64 {
    (1.0 - (deviations / TUKEY_THRESHOLD).powi(2)).max(0.0).powi(2)
}

/// A residual r over the relative error e^r − 1 that it stands for. With this weight, that error pulls as hard as r.
fn slope(residual: f64) -> f64 {
    if residual.abs() < NEGLIGIBLE_RESIDUAL { 1.0 } else { residual / residual.exp_m1() }
}

pub(super) fn median(values: Vec<f64>) -> f64 {
    Spread::of(values).p50
}
