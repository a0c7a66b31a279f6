//! Selectivities: how they combine, and those that are used without statistics.

use crate::steps::Confidence;

/// Of one equality with a constant, without statistics (documented).
pub(super) const EQUALITY: f64 = 0.1;
/// Of each further such equality in a conjunction (documented).
pub(super) const FURTHER_EQUALITY: f64 = 0.75;
/// Of a range with one end, without statistics (fitted to published plans).
pub(super) const OPEN_RANGE: f64 = 1.0 / 3.0;
/// Of a range with two ends, without statistics (fitted to a query log), and the most for a list of values (assumed).
pub(super) const RANGE: f64 = 0.2;
/// Of IS NULL without statistics, and the least share of its preserved rows that an outer join pads (assumed, as an equality).
pub(super) const IS_NULL: f64 = 0.1;
/// Of `<`, `<=`, `>` or `>=` between two columns (assumed, as is usual since System R).
pub(super) const INEQUALITY: f64 = 1.0 / 3.0;
/// The least for `<>` between two columns (assumed): that of columns with two values.
pub(super) const LEAST_NOT_EQUAL: f64 = 0.5;
/// Of LIKE, and of a condition of any other kind (assumed, as an equality).
pub(super) const OTHER_CONDITION: f64 = 0.1;

/// The distinct values for each row of a column without statistics (fitted to published plans and a query log). A GROUP
/// BY on it keeps 3/4 of the rows, and a join to it gives 4/3 of the other input's.
pub(super) const VALUES_PER_ROW: f64 = 0.75;

/// Stands in for a divisor of zero, so that 0 / 0 is 0.
const NEAR_ZERO: f64 = 1e-300;

/// The fraction of rows, or of pairs of rows, for which a condition holds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Selectivity {
    pub fraction: f64,
    pub confidence: Confidence,
}

impl Selectivity {
    pub const ALL: Selectivity = Selectivity::sure(1.0);
    pub const NONE: Selectivity = Selectivity::sure(0.0);

    /// A fraction that statistics or logic give.
    pub const fn sure(fraction: f64) -> Selectivity {
        Selectivity { fraction, confidence: Confidence::High }
    }

    /// A fraction that nothing in the catalog supports.
    pub const fn guess(fraction: f64) -> Selectivity {
        Selectivity { fraction, confidence: Confidence::No }
    }

    pub fn is_guess(self) -> bool {
        self.confidence == Confidence::No
    }

    /// s(a AND b) = s(a) × s(b): conditions are taken to be independent.
    pub fn and(self, other: Selectivity) -> Selectivity {
        Selectivity { fraction: self.fraction * other.fraction, confidence: self.confidence.min(other.confidence) }
    }

    /// s(a OR b) = s(a) + s(b) − s(a) × s(b). If either is a guess, they just add up (documented).
    pub fn or(self, other: Selectivity) -> Selectivity {
        let both = self.and(other);
        let overlap = if both.is_guess() { 0.0 } else { both.fraction };
        Selectivity {
            fraction: (self.fraction + other.fraction - overlap).min(1.0),
            confidence: both.confidence.min(Confidence::Low),
        }
    }

    /// s(NOT a) = 1 − s(a).
    pub fn complement(self) -> Selectivity {
        Selectivity { fraction: 1.0 - self.fraction, ..self }
    }
}

/// `part` / `whole`, but at most 1, and 0 if both are.
pub(super) fn fraction_of(part: f64, whole: f64) -> f64 {
    (part / whole.max(NEAR_ZERO)).min(1.0)
}
