//! The rows of each kind of join.

use spoolcast_algebra::{Id, JoinKind, ScalarId, Scalars};

use super::derivation::{Derivation, DerivedRows};
use super::equalities::{Equality, split_equalities};
use super::selectivity::fraction_of;

/// The least fraction of its rows that an exclusion join keeps (assumed). Containment often finds a match for every
/// row, but a statement that asks for those without expects some.
const LEAST_UNMATCHED: f64 = 0.1;

/// A join's condition, with the selectivities of its two parts on pairs of rows.
struct EstimatedCondition<'a> {
    equalities: &'a [Equality],
    of_equalities: f64,
    of_other_terms: f64,
}

impl Derivation<'_> {
    /// With pairs = left × right × the condition's selectivity:
    ///
    /// | Join | Rows |
    /// |---|---|
    /// | Inner | pairs |
    /// | Inclusion (semi) | The left rows with a match |
    /// | Exclusion (anti) | The left rows without, and at least [`LEAST_UNMATCHED`] of all |
    /// | Scalar subquery (single) | left |
    /// | Left outer | pairs, and at least left |
    /// | Full outer | pairs + the rows of each side without a match, and at least either side |
    pub fn join(&mut self, kind: JoinKind, on: ScalarId, inputs: [Id; 2]) -> DerivedRows {
        for input in inputs {
            self.equivalences.inherit(&self.estimates, input);
        }
        let (equalities, other_terms) = split_equalities(self.query, on);
        let of_other_terms = self.apply_terms(&other_terms, &inputs);
        let of_equalities = self.apply_equalities(&equalities, &inputs);
        let confidence = self.join_confidence(inputs, of_other_terms.and(of_equalities));
        let condition = EstimatedCondition {
            equalities: &equalities,
            of_equalities: of_equalities.fraction / self.implied_selectivity(&other_terms, inputs),
            of_other_terms: of_other_terms.fraction,
        };

        let [left, right] = inputs;
        let left_rows = self.estimates[left].exact;
        let right_rows = self.estimates[right].exact;
        let pairs = left_rows * condition.of_equalities * right_rows * condition.of_other_terms;
        let unmatched_left = || left_rows * (1.0 - self.fraction_with_match_in(right, &condition));
        let unmatched_right = || right_rows * (1.0 - self.fraction_with_match_in(left, &condition));
        // The rows in which the left input's columns are padded with NULLs, and those in which the right's are.
        let mut padded_rows = [0.0; 2];
        let rows = match kind {
            JoinKind::Inner => return DerivedRows::new(pairs, confidence),
            JoinKind::Semi => left_rows * self.fraction_with_match_in(right, &condition),
            JoinKind::Anti => left_rows * self.fraction_not_excluded(on, inputs, &condition),
            JoinKind::Single => {
                padded_rows = [0.0, unmatched_left()];
                left_rows
            }
            JoinKind::Left => {
                padded_rows = [0.0, unmatched_left()];
                pairs.max(left_rows)
            }
            JoinKind::Full => {
                padded_rows = [unmatched_right(), unmatched_left()];
                (pairs + padded_rows[0] + padded_rows[1]).max(left_rows).max(right_rows)
            }
        };
        if kind != JoinKind::Semi {
            self.forget_condition(kind, inputs);
        }
        DerivedRows {
            padded: padded_rows.map(|padded| fraction_of(padded, rows)),
            ..DerivedRows::new(rows, confidence)
        }
    }

    /// The fraction of one input's rows that have a match in `other`. It is the least of: 1; the matches that a row
    /// has on average; and the chance that its key is there, which is `other`'s distinct keys / the divisor.
    fn fraction_with_match_in(&self, other: Id, condition: &EstimatedCondition) -> f64 {
        let key_of_other =
            |equality: &Equality| equality.terms.into_iter().find(|&term| self.query.returns(other, term));
        let keys: Scalars = condition.equalities.iter().filter_map(key_of_other).collect();
        let key_is_present = self.estimates.groups(self.query, other, &keys) * condition.of_equalities;
        let matches_per_row = self.estimates[other].exact * condition.of_equalities * condition.of_other_terms;
        key_is_present.min(matches_per_row).min(1.0)
    }

    /// The fraction of its left rows that an exclusion join keeps.
    fn fraction_not_excluded(&self, on: ScalarId, [left, right]: [Id; 2], condition: &EstimatedCondition) -> f64 {
        // An uncorrelated NOT EXISTS keeps all rows or none, and is taken to keep them (assumed).
        if on == ScalarId::TRUE {
            return 1.0;
        }
        let excluded = if self.query.returns(left, on) {
            // However many rows the other side has, only those rows go that meet their own condition.
            condition.of_equalities * condition.of_other_terms
        } else {
            self.fraction_with_match_in(right, condition)
        };
        (1.0 - excluded).max(LEAST_UNMATCHED)
    }

    /// Goes back to what held in the inputs, for a join that returns rows in which its condition does not.
    fn forget_condition(&mut self, kind: JoinKind, [left, right]: [Id; 2]) {
        self.equivalences.clear();
        if kind == JoinKind::Full {
            self.equivalences.inherit_padded(&self.estimates, self.query.symbols, left);
        } else {
            self.equivalences.inherit(&self.estimates, left);
        }
        if kind.returns_right() {
            self.equivalences.inherit_padded(&self.estimates, self.query.symbols, right);
        }
    }
}
