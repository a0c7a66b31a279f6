//! Fitting coefficients to measurements.
//!
//! A measurement is a sum of counts times coefficients, so the fit is linear. Errors are relative, since queries span
//! many orders of magnitude, and outliers lose their weight. What the data cannot tell apart stays as it was.

mod least_squares;

use itertools::Itertools;
use ndarray::{Array1, Array2, Axis, Zip};
use serde::Serialize;

use crate::queue::simulate::Spread;

/// One statement in this many is left out of the fit, to judge it.
const HELD_OUT: usize = 4;
/// A coefficient counts as identified if its standard error is at most this share of its size.
const MAX_RELATIVE_ERROR: f64 = 0.35;
/// A coefficient that never accounts for this share of a prediction cannot be measured.
const MIN_SHARE: f64 = 0.01;

/// The work counted for one run of a statement or step, and what was measured.
#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    /// Runs of the same statement are all fitted or all left out.
    pub statement: u64,
    /// One count for each coefficient.
    pub counts: Vec<f64>,
    pub measured: f64,
}

/// What became of a coefficient.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case", tag = "verdict")]
pub enum Verdict {
    Fitted {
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
    pub coefficients: Vec<f64>,
    pub verdicts: Vec<Verdict>,
    /// What the confounded coefficients explain together, over what they predict.
    pub rest_factor: Option<f64>,
    pub fitted_runs: usize,
    /// Fitted runs that were too far off to get any weight.
    pub outliers: usize,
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
pub struct TooFewStatements(pub usize);

/// Fits coefficients that are now `prior`. Runs that measured nothing, or for which nothing is predicted, are left out.
/// With `scale_rest`, the confounded coefficients are not left alone but multiplied by [`Fit::rest_factor`].
pub fn fit(observations: &[Observation], prior: &[f64], scale_rest: bool) -> Result<Fit, TooFewStatements> {
    let usable =
        || observations.iter().filter(|each| each.measured > 0.0 && each.counts.iter().any(|&count| count > 0.0));
    let statements = usable().map(|each| each.statement).unique().collect_vec();
    if statements.len() < HELD_OUT {
        return Err(TooFewStatements(statements.len()));
    }
    let held: rustc_hash::FxHashSet<_> = statements.into_iter().skip(HELD_OUT - 1).step_by(HELD_OUT).collect();
    let (test, train): (Vec<_>, Vec<_>) = usable().partition(|each| held.contains(&each.statement));
    let (test, train) = (Data::of(&test, prior.len()), Data::of(&train, prior.len()));
    let prior = Array1::from(prior.to_vec());
    let scaled = &prior * median(train.log_ratios(&prior).to_vec()).exp();

    let shares = &train.counts * &scaled / train.predict(&scaled).insert_axis(Axis(1));
    let is_used = |each: usize| {
        Zip::from(shares.column(each))
            .and(train.counts.column(each))
            .fold(false, |used, &share, &count| used || share >= MIN_SHARE || count > 0.0 && prior[each] == 0.0)
    };
    let used = (0..prior.len()).filter(|&each| is_used(each)).collect_vec();
    let Regression { coefficients: joint, standard_errors, outliers } = train.regress(&used, &scaled);
    let (mut verdicts, mut coefficients) = (vec![Verdict::Unused; prior.len()], prior.clone());
    let mut confounded = Array1::<f64>::zeros(prior.len());
    for (&each, &standard_error) in used.iter().zip(&standard_errors) {
        // A value near zero has no relative error to speak of, so it is held against the size that was expected.
        if standard_error <= MAX_RELATIVE_ERROR * joint[each].max(scaled[each] / 4.0) {
            (verdicts[each], coefficients[each]) = (Verdict::Fitted { standard_error }, joint[each]);
        } else {
            (verdicts[each], confounded[each]) = (Verdict::Confounded, 1.0);
        }
    }
    // The identified keep their values of the joint fit: fitting them again would have them make up for the others.
    let share_of_confounded =
        |values: &Array1<f64>| (train.counts.dot(&(values * &confounded)) / train.predict(&joint)).sum();
    let rest_factor =
        Some(share_of_confounded(&joint) / share_of_confounded(&prior)).filter(|factor| factor.is_normal());
    if let Some(factor) = rest_factor.filter(|_| scale_rest) {
        coefficients += &(&prior * &confounded * (factor - 1.0));
    }

    let error =
        |coefficients| Spread::of(test.log_ratios(coefficients).iter().map(|ratio| ratio.abs().exp()).collect());
    let total_error = |coefficients| test.log_ratios(coefficients).mapv(f64::abs).sum();
    Ok(Fit {
        improves: total_error(&coefficients) < total_error(&prior),
        error_before: error(&prior),
        error_after: error(&coefficients),
        coefficients: coefficients.to_vec(),
        verdicts,
        rest_factor,
        fitted_runs: train.measured.len(),
        outliers,
        held_out_runs: test.measured.len(),
    })
}

struct Data {
    counts: Array2<f64>,
    measured: Array1<f64>,
}

struct Regression {
    coefficients: Array1<f64>,
    /// Of the free coefficients.
    standard_errors: Array1<f64>,
    outliers: usize,
}

impl Data {
    fn of(observations: &[&Observation], width: usize) -> Self {
        Self {
            counts: Array2::from_shape_fn((observations.len(), width), |(row, each)| observations[row].counts[each]),
            measured: observations.iter().map(|each| each.measured).collect(),
        }
    }

    fn predict(&self, coefficients: &Array1<f64>) -> Array1<f64> {
        Zip::from(&self.counts.dot(coefficients))
            .and(&self.measured)
            .map_collect(|sum, measured| sum.max(1e-9 * measured))
    }

    fn log_ratios(&self, coefficients: &Array1<f64>) -> Array1<f64> {
        (&self.measured / &self.predict(coefficients)).mapv(f64::ln)
    }

    /// Fits the `free` coefficients, from `start`, where the others stay, by iteratively reweighted least squares.
    fn regress(&self, free: &[usize], start: &Array1<f64>) -> Regression {
        const ROUNDS: usize = 30;
        let mut coefficients = start.clone();
        free.iter().for_each(|&each| coefficients[each] = 0.0);
        let unexplained = &self.measured - &self.counts.dot(&coefficients);
        let counts = self.counts.select(Axis(1), free);
        let mut regression = Regression { coefficients: start.clone(), standard_errors: Array1::zeros(0), outliers: 0 };
        for round in 0..ROUNDS {
            let ratios = self.log_ratios(&regression.coefficients);
            // The median absolute residual as a standard deviation, allowing for the coefficients that it cost.
            let freedom = (ratios.len() as f64 / ratios.len().saturating_sub(free.len()).max(1) as f64).sqrt();
            let noise = (1.4826 * freedom * median(ratios.iter().map(|ratio| ratio.abs()).collect())).max(0.02);
            // Huber's weights find the right valley from afar; Tukey's then drop the outliers altogether.
            let robust = ratios.mapv(|ratio| match ratio.abs() / noise {
                distance if round < ROUNDS / 2 => (1.345 / distance).min(1.0),
                distance => (1.0 - (distance / 4.685).powi(2)).max(0.0).powi(2),
            });
            // With this slope, a linear residual pulls as hard as its logarithm would.
            let slope = ratios.mapv(|ratio| if ratio.abs() < 1e-9 { 1.0 } else { ratio / ratio.exp_m1() });
            let weights = (&robust * &slope).mapv(f64::sqrt) / self.predict(&regression.coefficients);
            let weighted = &counts * &weights.view().insert_axis(Axis(1));
            let solved = least_squares::non_negative(weighted.view(), (&unexplained * &weights).view());
            free.iter().zip(solved).for_each(|(&each, value)| coefficients[each] = value);
            regression = Regression {
                coefficients: coefficients.clone(),
                standard_errors: least_squares::standard_errors(weighted.view()) * noise,
                outliers: robust.iter().filter(|&&weight| weight == 0.0).count(),
            };
        }
        regression
    }
}

fn median(values: Vec<f64>) -> f64 {
    Spread::of(values).p50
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
    fn log(seed: u64, shape: impl Fn(&mut [f64])) -> Vec<Observation> {
        let mut random = Pcg64::seed_from_u64(seed);
        let observe = |statement| {
            let size = 10_f64.powf(random.random_range(3.0..8.0)) * 1e-6;
            let mut counts = PRIOR.map(|prior| size / prior * random.random::<f64>().powi(4));
            shape(&mut counts);
            let wild = random
                .random_range(5.0..100.0_f64)
                .powi([1, 1, -1].get(random.random_range(0..30)).copied().unwrap_or(0));
            let noise = random.sample(LogNormal::new(0.0, 0.15).unwrap());
            let measured = counts.iter().zip(TRUTH).map(|(count, seconds)| count * seconds).sum::<f64>() * noise * wild;
            Observation { statement, counts: counts.to_vec(), measured }
        };
        (0..800).map(observe).collect()
    }

    #[test]
    fn known_coefficients_are_recovered_despite_noise_and_outliers() {
        for seed in 0..3 {
            let fit = fit(&log(seed, |_| ()), &PRIOR, false).unwrap();
            for (found, truth) in fit.coefficients.iter().zip(TRUTH) {
                assert!((found / truth - 1.0).abs() < 0.15, "seed {seed}: {fit:?}");
            }
            assert!(fit.error_before.p50 > 1.8 && fit.error_after.p50 < 1.15, "{fit:?}");
            assert!((40..85).contains(&fit.outliers) && fit.held_out_runs == 200, "{fit:?}");
        }
    }

    #[test]
    fn what_the_data_cannot_identify_is_left_alone() {
        let fit = fit(&log(0, |counts| (counts[5], counts[2]) = (0.0, 100.0 * counts[1])), &PRIOR, false).unwrap();
        assert_eq!(
            [1, 2, 5].map(|each| fit.verdicts[each]),
            [Verdict::Confounded, Verdict::Confounded, Verdict::Unused]
        );
        assert_eq!([1, 2, 5].map(|each| fit.coefficients[each]), [PRIOR[1], PRIOR[2], PRIOR[5]]);
        assert!((fit.coefficients[4] / TRUTH[4] - 1.0).abs() < 0.15, "{fit:?}");
    }

    #[test]
    fn confounded_coefficients_can_be_scaled_together() {
        let fit = fit(&log(0, |counts| counts[4] = counts[0]), &PRIOR, true).unwrap();
        assert!(
            (fit.coefficients[0] / 3.5e-6 - 1.0).abs() < 0.1 && fit.coefficients[0] == fit.coefficients[4],
            "{fit:?}"
        );
        assert!(fit.error_after.p50 < 1.15, "{fit:?}");
    }

    #[test]
    fn three_statements_are_too_few() {
        assert_eq!(fit(&log(0, |_| ())[..3], &PRIOR, false), Err(TooFewStatements(3)));
    }
}
