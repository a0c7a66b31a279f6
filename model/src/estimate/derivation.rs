//! The state in which classes are estimated one after another. `operators` and `joins` have the formulas.

use spoolcast_algebra::{ColumnId, Id, Purity, ScalarId};

use super::conditions::SelectivityEstimator;
use super::context::QueryContext;
use super::equivalence::{EquivalenceId, Equivalences};
use super::estimates::{Estimate, Estimates};
use super::implied::RepeatedTerms;
use super::restrictions::Restriction;
use super::selectivity::Selectivity;
use super::values::Values;
use crate::steps::Confidence;

/// An estimate is at most this many rows, so that a join can multiply two and stay finite.
const MOST_ESTIMATED_ROWS: f64 = 1e150;

/// What an operator's formula gives.
pub(super) struct DerivedRows {
    pub rows: f64,
    pub confidence: Confidence,
    /// As [`Estimate::is_guess`].
    pub is_guess: bool,
    /// As [`Estimate::padded`].
    pub padded: [f64; 2],
}

impl DerivedRows {
    /// Rows of which none are padded.
    pub fn new(rows: f64, confidence: Confidence) -> DerivedRows {
        DerivedRows { rows, confidence, is_guess: false, padded: [0.0; 2] }
    }
}

/// The estimates so far, and what is known of the rows of the current class.
pub(super) struct Derivation<'q> {
    pub query: QueryContext<'q>,
    /// Of the classes before the current one, which include its inputs.
    pub estimates: Estimates,
    /// Of the current class.
    pub equivalences: Equivalences,
    pub repeated_terms: RepeatedTerms,
}

impl<'q> Derivation<'q> {
    pub fn new(query: QueryContext<'q>) -> Self {
        Derivation {
            query,
            estimates: Estimates::with_capacity(query.classes.classes.len(), query.symbols.column_count()),
            equivalences: Equivalences::new(query.symbols),
            repeated_terms: RepeatedTerms::default(),
        }
    }

    /// Adds the current class to the estimates, and makes ready for the next.
    pub fn finish_class(&mut self, class: Id, DerivedRows { rows, confidence, is_guess, padded }: DerivedRows) {
        let memberships = self.equivalences.store(&mut self.estimates, self.query, class);
        let exact = rows.min(MOST_ESTIMATED_ROWS);
        self.estimates.classes.push(Estimate { exact, confidence, is_guess, padded, memberships });
    }

    /// What is known of a scalar in the rows of the current class.
    pub fn values(&self, term: ScalarId) -> Values {
        let recorded = |term| self.equivalences.find(term).map(|id| self.equivalences[id]);
        self.estimates.values_given(self.query, term, &recorded)
    }

    /// The same, to be changed. The change holds for all the scalars that equal it.
    pub fn values_mut(&mut self, term: ScalarId) -> &mut Values {
        let id = self.equivalence_of(term);
        &mut self.equivalences[id]
    }

    /// The equivalence class of a scalar, which gets one of its own if it has none.
    pub fn equivalence_of(&mut self, term: ScalarId) -> EquivalenceId {
        match self.equivalences.find(term) {
            Some(id) => id,
            None => self.equivalences.insert(term, self.values(term)),
        }
    }

    /// Records the values of a column that the current class binds.
    pub fn define_column(&mut self, column: ColumnId, values: Values) {
        // Rules may bind a column's id a second time. Its new values then hold only from this class up.
        let recorded = &mut self.estimates.columns[column.0 as usize];
        let is_bound = self.query.symbols.position(column).is_some() || recorded.is_some();
        if is_bound {
            self.equivalences.insert(self.query.symbols.read(column), values);
        } else {
            *recorded = Some(values);
        }
    }

    /// The selectivity of `terms` on the rows, or pairs of rows, of `inputs`. Narrows the values of the scalars that
    /// they restrict. Equalities between columns go to [`Derivation::apply_equalities`] instead.
    pub fn apply_terms(&mut self, terms: &[ScalarId], inputs: &[Id]) -> Selectivity {
        if terms.is_empty() {
            return Selectivity::ALL;
        }
        let query = self.query;
        let values_of = |term| self.values(term);
        let estimator = SelectivityEstimator { estimates: &self.estimates, query, inputs, values_of: &values_of };
        let (selectivity, restrictions) = estimator.conjunction(terms);
        for restriction in &restrictions {
            // RANDOM has other values the next time that it is read.
            if query.symbols[restriction.subject].purity != Purity::Volatile {
                self.apply_restriction(restriction);
            }
        }
        for (term, constant) in terms.iter().filter_map(|&term| query.symbols.equality(term)) {
            if query.is_constant(constant) && !query.is_constant(term) && query.hash_alike(term, constant) {
                self.values_mut(term).constant.get_or_insert(constant);
            }
        }
        selectivity
    }

    /// Narrows the values of a restriction's subject, and of the columns that depend on it.
    fn apply_restriction(&mut self, restriction: &Restriction) {
        let query = self.query;
        let values = self.values_mut(restriction.subject);
        let before = *values;
        restriction.narrow_values(query, values);
        let kept_values = values.present / before.present;
        if kept_values < 1.0 && before.confidence > Confidence::No {
            self.narrow_dependents(restriction.subject, kept_values, restriction.selectivity.fraction);
            self.narrow_days(restriction.subject, restriction.selectivity.fraction);
        }
    }
}
