//! What scalars do with NULLs.

use recursive::recursive;

use crate::column_set::ColumnSet;
use crate::ids::ScalarId;
use crate::scalars::functions::{Aggregate, WindowFunction};
use crate::scalars::scalar::{Op, Scalar};
use crate::scalars::symbols::Symbols;

impl Symbols {
    /// Whether `scalar` is NULL when all of `nulls` are.
    #[recursive]
    pub fn is_null_when(&self, scalar: ScalarId, nulls: &ColumnSet) -> bool {
        let Scalar { op, args, .. } = &self[scalar];
        let is_null = |&arg: &ScalarId| self.is_null_when(arg, nulls);
        match op {
            Op::Column(column) => nulls.contains(*column),
            Op::Literal(value) => value.is_null(),
            Op::In | Op::NullIf => is_null(&args[0]),
            Op::And | Op::Or | Op::Coalesce => args.iter().all(is_null),
            Op::Case => self[scalar].case_arms().all(|(condition, result)| {
                is_null(&result) || condition.is_some_and(|condition| self.rejects(condition, nulls))
            }),
            _ => op.is_strict() && args.iter().any(is_null),
        }
    }

    /// Whether `condition` cannot be TRUE when all of `nulls` are NULL.
    #[recursive]
    pub fn rejects(&self, condition: ScalarId, nulls: &ColumnSet) -> bool {
        let Scalar { op, args, .. } = &self[condition];
        match op {
            Op::And => args.iter().any(|&term| self.rejects(term, nulls)),
            Op::Or => args.iter().all(|&term| self.rejects(term, nulls)),
            Op::Not if let Some(tested) = self.operand(args[0], &Op::IsNull) => self.is_null_when(tested, nulls),
            _ => condition == ScalarId::FALSE || self.is_null_when(condition, nulls),
        }
    }

    /// Adds to `not_null` the columns that cannot be NULL in a row that passes `condition`.
    pub fn add_rejected(&self, condition: ScalarId, not_null: &mut ColumnSet) {
        if self[condition].columns.is_subset(not_null) {
            return;
        }
        for term in self.conjuncts(condition) {
            if self[term].columns.is_subset(not_null) {
                continue;
            }
            for column in self[term].columns.iter() {
                if !not_null.contains(column) && self.rejects(term, &ColumnSet::of(column)) {
                    not_null.insert(column);
                }
            }
        }
    }

    /// Whether `scalar` cannot be NULL, given columns that cannot.
    #[recursive]
    pub fn is_never_null(&self, scalar: ScalarId, not_null: &ColumnSet) -> bool {
        let Scalar { op, args, .. } = &self[scalar];
        let is_known = |&arg: &ScalarId| self.is_never_null(arg, not_null);
        match op {
            Op::Column(column) => not_null.contains(*column),
            Op::Literal(value) => !value.is_null(),
            Op::IsNull | Op::NotFalse | Op::Same => true,
            Op::Coalesce => args.iter().any(is_known),
            Op::Case => self[scalar].case_arms().all(|(_, result)| is_known(&result)),
            Op::And | Op::Or | Op::In => args.iter().all(is_known),
            Op::Aggregate { function, .. } => matches!(function, Aggregate::Count | Aggregate::Grouping),
            Op::Window { function, .. } => {
                matches!(function, WindowFunction::RowNumber | WindowFunction::Rank | WindowFunction::DenseRank)
            }
            _ => op.is_strict() && args.iter().all(is_known),
        }
    }
}
