//! The confidence in the rows of a scan, a filter and a join (manual, pp. 360-362). That of groups is with `groups`.

use spoolcast_algebra::{Id, Op, ScalarId, SourceId};

use super::derivation::Derivation;
use super::estimates::ONE_ROW;
use super::selectivity::Selectivity;
use crate::steps::Confidence;

impl Derivation<'_> {
    /// High only with a row count and statistics on the primary index.
    pub fn scan_confidence(&self, source: SourceId) -> Confidence {
        let statistics = self.query.statistics(source);
        let primary_index = self.query.table(source).primary_index.as_ref();
        let is_counted = primary_index.is_none_or(|index| self.query.statistic_on(source, &index.columns).is_some());
        if statistics.row_count().is_none() {
            Confidence::No
        } else if is_counted && !statistics.rows_estimated {
            Confidence::High
        } else {
            Confidence::Low
        }
    }

    /// No more than the input's. A condition has low confidence if only some of its predicates have statistics.
    pub fn filter_confidence(&self, condition: ScalarId, input: Id, selectivity: Selectivity, rows: f64) -> Confidence {
        // A unique key gives one row however many the table has.
        if rows <= ONE_ROW && selectivity.confidence == Confidence::High {
            return Confidence::High;
        }
        let of_input = self.estimates[input].confidence;
        let is_compound = matches!(self.query.symbols[condition].op, Op::And | Op::Or);
        if selectivity.is_guess() && is_compound && of_input > Confidence::No {
            let is_partly_counted = self
                .estimates
                .with_estimator(self.query, input, |estimator| estimator.has_counted_predicate(condition));
            if is_partly_counted {
                return of_input.min(Confidence::Low);
            }
        }
        of_input.min(selectivity.confidence)
    }

    /// High only for one sure row on each side. Otherwise no more than either input's, or the condition's.
    pub fn join_confidence(&self, inputs: [Id; 2], condition: Selectivity) -> Confidence {
        let is_one_sure_row = |&input: &Id| {
            self.estimates[input].exact <= ONE_ROW && self.estimates[input].confidence == Confidence::High
        };
        if inputs.iter().all(is_one_sure_row) {
            return Confidence::High;
        }
        self.combined_confidence(&inputs).min(condition.confidence)
    }

    /// The confidence of an operator that combines inputs: their weakest, and at most low.
    pub fn combined_confidence(&self, inputs: &[Id]) -> Confidence {
        inputs.iter().map(|&input| self.estimates[input].confidence).fold(Confidence::Low, Confidence::min)
    }
}
