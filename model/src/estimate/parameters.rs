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

/// When a constant's value becomes known. The later is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum KnownFrom {
    /// Before the plan is made, as for a literal or USER.
    Parsing,
    /// Incremental planning runs a subquery, and plans the rest with its value (manual, pp. 68-71).
    Feedback,
    /// The plan is generic: it must serve for any value (manual, pp. 21-24).
    Execution,
}

impl QueryContext<'_> {
    /// When the last of the constants in a scalar becomes known.
    #[recursive]
    pub fn known_from(self, scalar: ScalarId) -> KnownFrom {
        let Scalar { op, args, size, .. } = &self.symbols[scalar];
        match op {
            _ if self.symbols.is_dispatched(scalar) && self.catalog.system.plans_incrementally() => KnownFrom::Feedback,
            Op::Parameter(_) => KnownFrom::Execution,
            _ if *size > LARGEST_EXPRESSION => KnownFrom::Parsing,
            _ => args.iter().map(|&arg| self.known_from(arg)).max().unwrap_or(KnownFrom::Parsing),
        }
    }
}
