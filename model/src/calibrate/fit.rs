//! Which coefficients the measurements identify, and how well the fit predicts statements that it has not seen.

use itertools::Itertools;
use ndarray::{Array1, Array2, Axis};
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::regression::{Runs, median};
use crate::queue::simulate::Spread;

/// One statement in this many is left out of the fit, to judge it.
const HELD_OUT: usize = 4;
/// A coefficient counts as identified if its standard error is at most this share of its size (assumed): it is then
/// about three standard errors from zero.
const MAX_RELATIVE_ERROR: f64 = 0.35;
/// A value near zero has no relative error to speak of, so its size counts as at least this share of the size that
/// was expected (assumed).
const LEAST_SHARE_OF_EXPECTED: f64 = 0.25;
/// A coefficient that never accounts for this share of a prediction is lost in the noise (assumed).
const LEAST_SHARE_OF_PREDICTION: f64 = 0.01;

/// The work counted for one run of a statement or step, and what was measured.
#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    /// Runs of the same statement are all fitted or all left out.
    pub statement: u64,
    /// One count for each coefficient.
    pub counts: Vec<f64>,
    /// In the unit of the coefficients: seconds, or I/Os.
    pub measured: f64,
}

/// What became of a coefficient.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case", tag = "verdict")]
pub enum Verdict {
    /// The measurements identify it.
    Fitted {
        /// In the coefficient's own unit.
        standard_error: f64,
    },
    /// Left alone: the statements do next to none of this work.
    Unused,
    /// Left alone: other work can stand in for it, or noise hides it.
    Confounded,
}

/// Fitted coefficients, and their error on the statements that were left out.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fit {
    /// In the order of those given, with those that were left alone.
    pub coefficients: Vec<f64>,
    /// One for each coefficient.
    pub verdicts: Vec<Verdict>,
    /// What the confounded coefficients explain together, over what they predict.
    pub rest_factor: Option<f64>,
    /// The runs that the coefficients were fitted to.
    pub fitted_runs: usize,
    /// Fitted runs that were too far off to get any weight.
    pub outliers: usize,
    /// The runs that were left out, on which the errors are measured.
    pub held_out_runs: usize,
    /// The factor between prediction and measurement, whichever is larger, with the coefficients given.
    pub error_before: Spread,
    /// The same with the fitted coefficients.
    pub error_after: Spread,
    /// Whether the geometric mean of that factor fell.
    pub improves: bool,
}

/// Too little data to fit and to judge the fit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a fit needs at least {HELD_OUT} different statements with predicted and measured work; there are {0}")]
pub struct TooFewStatements(
    /// How many there are.
    pub usize,
);

/// What becomes of the coefficients that a fit cannot tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confounded {
    /// They keep their values.
    Kept,
    /// They are multiplied by [`Fit::rest_factor`].
    Scaled,
}

/// Fits coefficients that are now `prior`. Runs that measured nothing, or for which nothing is predicted, are left out.
pub fn fit(observations: &[Observation], prior: &[f64], confounded: Confounded) -> Result<Fit, TooFewStatements> {
    let SplitRuns { fitted, held_out } = split(observations, prior.len())?;
    let prior = Array1::from(prior.to_vec());
    // The system may be faster or slower throughout, so start from the prior times the typical ratio.
    let expected = &prior * median(fitted.residuals(&prior).to_vec()).exp();
    let used = used_coefficients(&fitted, &expected);
    let joint = fitted.regress(&used, &expected);

    // The identified keep their values of the joint fit: fitting them again would have them make up for the others.
    let mut coefficients = prior.clone();
    let mut verdicts = vec![Verdict::Unused; prior.len()];
    for (&index, &standard_error) in used.iter().zip(&joint.standard_errors) {
        let size = joint.coefficients[index].max(LEAST_SHARE_OF_EXPECTED * expected[index]);
        if standard_error <= MAX_RELATIVE_ERROR * size {
            verdicts[index] = Verdict::Fitted { standard_error };
            coefficients[index] = joint.coefficients[index];
        } else {
            verdicts[index] = Verdict::Confounded;
        }
    }

    let is_confounded: Array1<f64> =
        verdicts.iter().map(|&verdict| if verdict == Verdict::Confounded { 1.0 } else { 0.0 }).collect();
    let predicted = fitted.predicted(&joint.coefficients);
    let share_of_confounded = |values: &Array1<f64>| (fitted.counts.dot(&(values * &is_confounded)) / &predicted).sum();
    let factor = share_of_confounded(&joint.coefficients) / share_of_confounded(&prior);
    let rest_factor = factor.is_normal().then_some(factor);
    if confounded == Confounded::Scaled
        && let Some(factor) = rest_factor
    {
        coefficients += &(&prior * &is_confounded * (factor - 1.0));
    }

    let log_errors_before = held_out.residuals(&prior).mapv(f64::abs);
    let log_errors_after = held_out.residuals(&coefficients).mapv(f64::abs);
    Ok(Fit {
        coefficients: coefficients.to_vec(),
        verdicts,
        rest_factor,
        fitted_runs: fitted.measured.len(),
        outliers: joint.outliers,
        held_out_runs: held_out.measured.len(),
        error_before: Spread::of(log_errors_before.mapv(f64::exp).to_vec()),
        error_after: Spread::of(log_errors_after.mapv(f64::exp).to_vec()),
        improves: log_errors_after.sum() < log_errors_before.sum(),
    })
}

struct SplitRuns {
    fitted: Runs,
    held_out: Runs,
}

/// The usable runs, with those of every [`HELD_OUT`]th statement set aside.
fn split(observations: &[Observation], coefficient_count: usize) -> Result<SplitRuns, TooFewStatements> {
    let is_usable = |run: &&Observation| run.measured > 0.0 && run.counts.iter().any(|&count| count > 0.0);
    let usable = || observations.iter().filter(is_usable);
    let statements = usable().map(|run| run.statement).unique().collect_vec();
    if statements.len() < HELD_OUT {
        return Err(TooFewStatements(statements.len()));
    }
    let held_out_statements: FxHashSet<u64> = statements.into_iter().skip(HELD_OUT - 1).step_by(HELD_OUT).collect();
    let (held_out, fitted): (Vec<_>, Vec<_>) = usable().partition(|run| held_out_statements.contains(&run.statement));
    let as_rows = |runs: Vec<&Observation>| Runs {
        counts: Array2::from_shape_fn((runs.len(), coefficient_count), |(run, index)| runs[run].counts[index]),
        measured: runs.iter().map(|run| run.measured).collect(),
    };
    Ok(SplitRuns { fitted: as_rows(fitted), held_out: as_rows(held_out) })
}

/// The coefficients that matter to some run. One that is now 0 has no share to judge by, so any work counts for it.
fn used_coefficients(runs: &Runs, expected: &Array1<f64>) -> Vec<usize> {
    let shares = &runs.counts * expected / runs.predicted(expected).insert_axis(Axis(1));
    let is_used = |&index: &usize| {
        if expected[index] == 0.0 {
            runs.counts.column(index).iter().any(|&count| count > 0.0)
        } else {
            shares.column(index).iter().any(|&share| share >= LEAST_SHARE_OF_PREDICTION)
        }
    };
    (0..expected.len()).filter(is_used).collect()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_distr::LogNormal;
    use rand_pcg::Pcg64;

    use super::*;

    const PRIOR: [f64; 6] = [1e-6, 2e-6, 4e-9, 5e-7, 1e-6, 3e-6];
    const TRUTH: [f64; 6] = [3e-6, 0.8e-6, 9e-9, 1e-7, 4e-6, 7e-6];

    /// 800 runs over five orders of magnitude, with 15% noise; one in ten is off by a factor of 5 to 100.
    /// `adjust` may change the counts of each before it is measured.
    fn log(seed: u64, adjust: impl Fn(&mut [f64])) -> Vec<Observation> {
        let mut random = Pcg64::seed_from_u64(seed);
        let observe = |statement| {
            let size = 10_f64.powf(random.random_range(3.0..8.0)) * 1e-6;
            let mut counts = PRIOR.map(|prior| size / prior * random.random::<f64>().powi(4));
            adjust(&mut counts);
            let far_off: f64 = random.random_range(5.0..100.0);
            let outlier_factor = match random.random_range(0..30_usize) {
                0 | 1 => far_off,
                2 => 1.0 / far_off,
                _ => 1.0,
            };
            let noise = random.sample(LogNormal::new(0.0, 0.15).unwrap());
            let exact: f64 = counts.iter().zip(TRUTH).map(|(count, seconds)| count * seconds).sum();
            Observation { statement, counts: counts.to_vec(), measured: exact * noise * outlier_factor }
        };
        (0..800).map(observe).collect()
    }

    #[test]
    fn known_coefficients_are_recovered_despite_noise_and_outliers() {
        for seed in 0..3 {
            let fit = fit(&log(seed, |_| ()), &PRIOR, Confounded::Kept).unwrap();
            for (found, truth) in fit.coefficients.iter().zip(TRUTH) {
                assert!((found / truth - 1.0).abs() < 0.15, "seed {seed}: {fit:?}");
            }
            assert!(fit.error_before.p50 > 1.8 && fit.error_after.p50 < 1.15, "{fit:?}");
            assert!((40..85).contains(&fit.outliers) && fit.held_out_runs == 200, "{fit:?}");
        }
    }

    #[test]
    fn what_the_data_cannot_identify_is_left_alone() {
        let observations = log(0, |counts| {
            counts[2] = 100.0 * counts[1];
            counts[5] = 0.0;
        });
        let fit = fit(&observations, &PRIOR, Confounded::Kept).unwrap();
        assert_eq!(
            [1, 2, 5].map(|each| fit.verdicts[each]),
            [Verdict::Confounded, Verdict::Confounded, Verdict::Unused]
        );
        assert_eq!([1, 2, 5].map(|each| fit.coefficients[each]), [PRIOR[1], PRIOR[2], PRIOR[5]]);
        assert!((fit.coefficients[4] / TRUTH[4] - 1.0).abs() < 0.15, "{fit:?}");
    }

    #[test]
    fn confounded_coefficients_can_be_scaled_together() {
        let fit = fit(&log(0, |counts| counts[4] = counts[0]), &PRIOR, Confounded::Scaled).unwrap();
        assert!(
            (fit.coefficients[0] / 3.5e-6 - 1.0).abs() < 0.1 && fit.coefficients[0] == fit.coefficients[4],
            "{fit:?}"
        );
        assert!(fit.error_after.p50 < 1.15, "{fit:?}");
    }

    #[test]
    fn three_statements_are_too_few() {
        assert_eq!(fit(&log(0, |_| ())[..3], &PRIOR, Confounded::Kept), Err(TooFewStatements(3)));
    }
}
