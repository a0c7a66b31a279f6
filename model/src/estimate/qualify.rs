//! QUALIFY: the fraction of rows whose window function lies in some ranges. The manual has no formulas, so all are
//! assumed.

use spoolcast_algebra::{Aggregate, Op, Ranges, Window, WindowFunction};

use super::computations::Computation;
use super::conditions::SelectivityEstimator;
use super::tails::{fraction_of_counts, fraction_of_numbers};

impl SelectivityEstimator<'_, '_> {
    /// With m rows in the mean partition, and sizes that are geometric, (1 − 1 / m)^k of the rows come after the k-th
    /// of theirs. So one row of each partition is its first. Rows that tie share a rank.
    pub fn qualifying(&self, computation: &Computation, window: &Window, ranges: &Ranges) -> Option<f64> {
        let Op::Window { function, frame } = computation.call.op else { return None };
        let size = computation.rows_per_group(self.estimates, self.query);
        let after = |places: f64, rows_in_each: f64| {
            let share = (rows_in_each / size).min(1.0);
            if window.partition.is_empty() { (1.0 - places * share).max(0.0) } else { (1.0 - share).powf(places) }
        };
        match function {
            WindowFunction::RowNumber => fraction_of_counts(ranges, |number| after(number, 1.0)),
            WindowFunction::Rank => {
                let ties = self.rows_that_tie(computation, window);
                fraction_of_counts(ranges, |rank| after(rank, 1.0).min(after(1.0, ties)))
            }
            WindowFunction::DenseRank => {
                let ties = self.rows_that_tie(computation, window);
                fraction_of_counts(ranges, |rank| after(rank, ties))
            }
            WindowFunction::PercentRank | WindowFunction::CumeDist => {
                fraction_of_numbers(ranges, |bound| 1.0 - bound.clamp(0.0, 1.0))
            }
            // A large partition has more rows to count, so its size is the more likely.
            WindowFunction::Aggregate(Aggregate::Count) if frame.is_none() && !window.partition.is_empty() => {
                fraction_of_counts(ranges, |count| after(count, 1.0) * (1.0 + count / size))
            }
            _ => None,
        }
    }

    /// The mean rows that agree on both PARTITION BY and ORDER BY.
    fn rows_that_tie(&self, computation: &Computation, window: &Window) -> f64 {
        let mut terms = computation.key_terms(self.query);
        terms.extend(window.order.iter().map(|key| self.query.symbols.read(key.column)));
        let rows = self.estimates[computation.input].rows();
        rows / self.estimates.groups(self.query, computation.input, &terms)
    }
}
