//! The selectivity of a whole condition, from those of its terms.

use recursive::recursive;
use smallvec::SmallVec;
use spoolcast_algebra::{Comparison, Id, Op, Scalar, ScalarId, Scalars};

use super::context::QueryContext;
use super::estimates::Estimates;
use super::joint::take_leading_columns;
use super::multi_column::take_column_group;
use super::restrictions::{Restriction, RestrictionProduct};
use super::selectivity::{INEQUALITY, LEAST_NOT_EQUAL, OPEN_RANGE, OTHER_CONDITION, Selectivity};
use super::values::Values;
use crate::steps::Confidence;

/// A term of more nodes is not looked into: its shared parts could make the walk take exponential time.
const LARGEST_TERM: u32 = 1_000_000;

/// What a conjunction says of single scalars: one restriction for each.
pub(super) type Restrictions<'q> = SmallVec<[Restriction<'q>; 2]>;

/// Estimates conditions on the rows of one class, or on the pairs of rows of two.
pub(super) struct SelectivityEstimator<'a, 'q> {
    pub estimates: &'a Estimates,
    pub query: QueryContext<'q>,
    pub inputs: &'a [Id],
    /// The values of a scalar in those rows.
    pub values_of: &'a dyn Fn(ScalarId) -> Values,
}

impl<'q> SelectivityEstimator<'_, 'q> {
    /// The selectivity of any condition.
    #[recursive]
    pub fn condition(&self, condition: ScalarId) -> Selectivity {
        let (selectivity, _) = self.conjunction(&self.query.symbols.conjuncts(condition));
        selectivity
    }

    /// The selectivity of all of `terms` together, and what they say of single scalars.
    ///
    /// It is the product over predicates. The terms that compare one scalar with constants are one predicate, and so
    /// are the two ends of a band, and the equalities that one multi-column statistic or index covers.
    pub fn conjunction(&self, terms: &[ScalarId]) -> (Selectivity, Restrictions<'q>) {
        let mut selectivity = Selectivity::ALL;
        let mut predicates = 0;
        let mut restrictions = Restrictions::new();
        let mut other_terms = Scalars::new();
        for &term in terms {
            let Some(restriction) = self.restriction(term) else {
                other_terms.push(term);
                continue;
            };
            match restrictions.iter_mut().find(|earlier| earlier.subject == restriction.subject) {
                Some(earlier) => self.intersect(earlier, restriction),
                None => restrictions.push(restriction),
            }
        }

        while let Some(of_band) = self.take_band(&mut other_terms) {
            selectivity = selectivity.and(of_band);
            predicates += 1;
        }
        for &term in &other_terms {
            selectivity = selectivity.and(self.other_term(term));
            predicates += 1;
        }

        let mut ungrouped = restrictions.iter().collect();
        while let Some(of_group) =
            take_leading_columns(self.query, &mut ungrouped).or_else(|| take_column_group(self.query, &mut ungrouped))
        {
            selectivity = selectivity.and(of_group);
            predicates += 1;
        }
        let mut product = RestrictionProduct::starting_from(selectivity);
        for restriction in ungrouped {
            product.include(restriction);
            if !restriction.only_rejects_nulls {
                predicates += 1;
            }
        }

        let mut selectivity = product.selectivity;
        // Several predicates have low confidence at best (documented).
        if predicates > 1 {
            selectivity.confidence = selectivity.confidence.min(Confidence::Low);
        }
        (selectivity, restrictions)
    }

    /// Whether statistics estimate any of the predicates that a condition ANDs or ORs.
    #[recursive]
    pub fn has_counted_predicate(&self, condition: ScalarId) -> bool {
        if let Some(restriction) = self.restriction(condition) {
            return !restriction.only_rejects_nulls && !restriction.selectivity.is_guess();
        }
        let Scalar { op, args, size, .. } = &self.query.symbols[condition];
        matches!(op, Op::And | Op::Or)
            && *size <= LARGEST_TERM
            && args.iter().any(|&arg| self.has_counted_predicate(arg))
    }

    /// The selectivity of a term that is no restriction of one scalar.
    fn other_term(&self, term: ScalarId) -> Selectivity {
        if term == ScalarId::FALSE || term == ScalarId::UNKNOWN {
            return Selectivity::NONE;
        }
        let Scalar { op, args, size, .. } = &self.query.symbols[term];
        if *size > LARGEST_TERM {
            return Selectivity::guess(OTHER_CONDITION);
        }
        match op {
            Op::Or => args.iter().map(|&arg| self.condition(arg)).fold(Selectivity::NONE, Selectivity::or),
            Op::Not => self.condition(args[0]).complement(),
            Op::NotFalse => self.condition(args[0]),
            Op::Compare(Comparison::Eq) | Op::Same => self.equal(args[0], args[1]),
            Op::Compare(Comparison::Ne) => {
                let unequal = self.equal(args[0], args[1]).complement();
                Selectivity { fraction: unequal.fraction.max(LEAST_NOT_EQUAL), ..unequal }
            }
            Op::Compare(_) if self.query.is_constant(args[1]) => Selectivity::guess(OPEN_RANGE),
            Op::Compare(_) => Selectivity::guess(INEQUALITY),
            _ => Selectivity::guess(OTHER_CONDITION),
        }
    }

    /// The selectivity of `left = right`, as if they were the keys of a join.
    fn equal(&self, left: ScalarId, right: ScalarId) -> Selectivity {
        let left = (self.values_of)(left);
        let right = (self.values_of)(right);
        Selectivity { fraction: 1.0 / left.join_divisor(&right), confidence: left.join_confidence(&right) }
    }
}

impl Estimates {
    /// The fraction of a class's rows for which all of `terms` hold.
    pub fn selectivity(&self, query: QueryContext, class: Id, terms: &[ScalarId]) -> f64 {
        self.with_estimator(query, class, |estimator| estimator.conjunction(terms).0.fraction)
    }

    /// Asks something of the estimator for the rows of a class.
    pub(super) fn with_estimator<'q, T>(
        &self,
        query: QueryContext<'q>,
        class: Id,
        ask: impl FnOnce(&SelectivityEstimator<'_, 'q>) -> T,
    ) -> T {
        let values_of = |term| self.values(query, class, term);
        ask(&SelectivityEstimator { estimates: self, query, inputs: &[class], values_of: &values_of })
    }
}
