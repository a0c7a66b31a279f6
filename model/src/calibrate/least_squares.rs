//! Non-negative least squares, by Lawson and Hanson's active set method on the normal equations.
//!
//! There are few unknowns and many rows, so the rows are folded into a small matrix once.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

/// A slope below this share of the length of `b` is a rounding error, and frees no unknown.
const NEGLIGIBLE_SLOPE: f64 = 1e-10;
/// Lawson and Hanson's limit on the rounds for each unknown. Only rounding errors can make the method reach it.
const ROUNDS_PER_UNKNOWN: usize = 3;
/// Added to the diagonal, so that every pivot is positive even where columns depend on each other.
const RIDGE: f64 = 1e-12;

/// The `x >= 0` that minimises `|a x - b|`.
pub(super) fn non_negative(a: ArrayView2<f64>, b: ArrayView1<f64>) -> Array1<f64> {
    let lengths = column_lengths(a);
    let a = &a / &lengths;
    let equations = NormalEquations { gram: a.t().dot(&a), moments: a.t().dot(&b) };
    let tolerance = NEGLIGIBLE_SLOPE * b.dot(&b).sqrt();
    let mut x = Array1::zeros(a.ncols());
    // The unknowns that are not held at zero.
    let mut free: Vec<usize> = Vec::new();
    for _ in 0..ROUNDS_PER_UNKNOWN * a.ncols() {
        // Free the unknown whose growth lowers the error fastest.
        let slopes = &equations.moments - &equations.gram.dot(&x);
        let candidates = (0..x.len()).filter(|unknown| !free.contains(unknown) && slopes[*unknown] > tolerance);
        let Some(entering) = candidates.max_by(|&first, &second| slopes[first].total_cmp(&slopes[second])) else {
            break;
        };
        free.push(entering);
        x = equations.descend(x, &mut free);
    }
    x / lengths
}

/// For each unknown, its standard error where the residuals have a standard deviation of 1. It is huge for a column
/// that is empty or that the others can stand in for.
pub(super) fn standard_errors(a: ArrayView2<f64>) -> Array1<f64> {
    let lengths = column_lengths(a);
    let a = &a / &lengths;
    inverse(&a.t().dot(&a)).diag().mapv(|variance| variance.abs().sqrt()) / lengths
}

/// Columns differ by many orders of magnitude, so each is divided by its length. That of an empty one is not quite 0.
fn column_lengths(a: ArrayView2<f64>) -> Array1<f64> {
    a.map_axis(Axis(0), |column| column.dot(&column).sqrt().max(f64::MIN_POSITIVE))
}

/// `gram x = moments`, where `gram` is `aᵀ a` and `moments` is `aᵀ b`.
struct NormalEquations {
    gram: Array2<f64>,
    moments: Array1<f64>,
}

impl NormalEquations {
    /// The best values of the `free` unknowns, whatever their signs, with the others at zero.
    fn solve(&self, free: &[usize]) -> Array1<f64> {
        let gram = self.gram.select(Axis(0), free).select(Axis(1), free);
        let solved = inverse(&gram).dot(&self.moments.select(Axis(0), free));
        let mut x = Array1::zeros(self.moments.len());
        for (&unknown, value) in free.iter().zip(solved) {
            x[unknown] = value;
        }
        x
    }

    /// Moves `x` towards that solution. Each unknown that reaches zero on the way is held there, and leaves `free`.
    fn descend(&self, mut x: Array1<f64>, free: &mut Vec<usize>) -> Array1<f64> {
        loop {
            let target = self.solve(free);
            let share_until_zero = |unknown: usize| x[unknown] / (x[unknown] - target[unknown]);
            let negative = free.iter().copied().filter(|&unknown| target[unknown] < 0.0);
            let Some(leaving) =
                negative.min_by(|&first, &second| share_until_zero(first).total_cmp(&share_until_zero(second)))
            else {
                return target;
            };
            let share = share_until_zero(leaving);
            x = (&x + &((target - &x) * share)).mapv(|value: f64| value.max(0.0));
            x[leaving] = 0.0;
            free.retain(|&unknown| unknown != leaving);
        }
    }
}

/// Gauss-Jordan elimination of a Gram matrix of unit columns, which needs no pivoting.
fn inverse(gram: &Array2<f64>) -> Array2<f64> {
    let mut matrix = gram + &(Array2::<f64>::eye(gram.nrows()) * RIDGE);
    let mut inverse = Array2::<f64>::eye(gram.nrows());
    for pivot in 0..matrix.nrows() {
        let scale = matrix[[pivot, pivot]];
        let unit_row = &matrix.row(pivot) / scale;
        let inverse_row = &inverse.row(pivot) / scale;
        for row in 0..matrix.nrows() {
            // This leaves 1 in the pivot's own row, and 0 in the rest of its column.
            let factor = if row == pivot { scale - 1.0 } else { matrix[[row, pivot]] };
            matrix.row_mut(row).scaled_add(-factor, &unit_row);
            inverse.row_mut(row).scaled_add(-factor, &inverse_row);
        }
    }
    inverse
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        /// The Karush-Kuhn-Tucker conditions: no unknown can move, within its bound, and lower the error.
        #[test]
        fn the_solution_is_optimal(cells in prop::collection::vec(-9..9, 40), b in prop::collection::vec(-9..9, 8)) {
            let a = Array2::from_shape_vec((8, 5), cells).unwrap().mapv(f64::from);
            let b = Array1::from(b).mapv(f64::from);
            let x = non_negative(a.view(), b.view());
            for (value, slope) in x.iter().zip(a.t().dot(&(&b - &a.dot(&x)))) {
                prop_assert!(*value >= 0.0 && slope < 1e-5 && (*value == 0.0 || slope > -1e-5), "{x}");
            }
        }
    }
}
