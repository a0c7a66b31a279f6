//! Constants whose values are not known when the plan is made, such as parameters.
//!
//! Whatever [`QueryContext::is_constant`] accepts and is no literal is such a constant. Equal to one, a column has its
//! average value's rows. A range that ends at one gets the selectivity that it would have without statistics: see
//! `conditions` for one end and `bands` for two.

use recursive::recursive;
use spoolcast_algebra::{Aggregate, Comparison, Op, Scalar, ScalarId};

use super::conditions::SelectivityEstimator;
use super::context::QueryContext;
use super::expressions::LARGEST_EXPRESSION;
use super::heuristics::equal_to_any;
use super::restrictions::Restriction;

impl<'q> SelectivityEstimator<'_, 'q> {
    /// `=` or IN with such constants.
    pub fn restriction_to_unknown_values(&self, term: ScalarId) -> Option<Restriction<'q>> {
        let Scalar { op, args, .. } = &self.query.symbols[term];
        if !matches!(op, Op::Compare(Comparison::Eq) | Op::Same | Op::In) {
            return None;
        }
        let (&subject, constants) = args.split_first()?;
        if self.query.is_constant(subject) || !constants.iter().all(|&arg| self.query.is_constant(arg)) {
            return None;
        }
        let values = (self.values_of)(subject);
        let listed = constants.len() as f64;
        let mut selectivity = equal_to_any(&values, listed);
        if selectivity.is_guess() && self.is_total(subject) {
            selectivity.fraction = selectivity.fraction.min(listed / values.domain());
        } else if selectivity.is_guess()
            && let Some(column) = self.query.partitioning_column(&values)
        {
            selectivity.fraction = selectivity.fraction.min(listed * column.share_of_one_partition());
        }
        Some(Restriction { subject, selectivity, listed_values: Some(listed), ranges: None, only_rejects_nulls: false })
    }

    /// Whether a scalar is each group's SUM or AVG. Those hardly ever repeat (assumed).
    fn is_total(&self, subject: ScalarId) -> bool {
        self.query.computation_of(self.inputs, subject).is_some_and(|computation| {
            matches!(computation.call.op, Op::Aggregate { function: Aggregate::Sum | Aggregate::Avg, .. })
        })
    }
}

impl QueryContext<'_> {
    /// Whether a scalar reads a value that the plan is made without. The plan is then generic: it must serve for any
    /// (manual, pp. 21-24). Incremental planning has the values of subqueries (p. 69).
    #[recursive]
    pub fn has_parameter(self, scalar: ScalarId) -> bool {
        let Scalar { op, args, size, .. } = &self.symbols[scalar];
        match op {
            Op::Parameter(_) => !(self.symbols.is_dispatched(scalar) && self.catalog.system.plans_incrementally()),
            _ => *size <= LARGEST_EXPRESSION && args.iter().any(|&arg| self.has_parameter(arg)),
        }
    }
}
