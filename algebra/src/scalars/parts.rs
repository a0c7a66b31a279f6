//! Taking scalars apart.

use crate::ids::{ColumnId, ScalarId};
use crate::scalars::scalar::{Comparison, Op, Scalars};
use crate::scalars::symbols::Symbols;
use crate::values::types::Collation;
use crate::values::value::Value;

impl Symbols {
    /// The terms of a conjunction: none for TRUE, and the condition itself if it is no AND.
    #[inline]
    pub fn conjuncts(&self, condition: ScalarId) -> Scalars {
        self.terms(condition, &Op::And, ScalarId::TRUE)
    }

    /// The terms of a disjunction: none for FALSE, and the condition itself if it is no OR.
    pub fn disjuncts(&self, condition: ScalarId) -> Scalars {
        self.terms(condition, &Op::Or, ScalarId::FALSE)
    }

    #[inline]
    fn terms(&self, condition: ScalarId, connective: &Op, neutral: ScalarId) -> Scalars {
        match &self[condition] {
            _ if condition == neutral => Scalars::new(),
            scalar if scalar.op.is_like(connective) => Scalars::from_slice(&scalar.args),
            _ => Scalars::from_slice(&[condition]),
        }
    }

    /// The column, if the scalar is nothing more.
    #[inline]
    pub fn column(&self, scalar: ScalarId) -> Option<ColumnId> {
        if let Op::Column(column) = self[scalar].op { Some(column) } else { None }
    }

    /// The value, if the scalar is a literal.
    #[inline]
    pub fn value(&self, scalar: ScalarId) -> Option<&Value> {
        if let Op::Literal(value) = &self[scalar].op { Some(value) } else { None }
    }

    /// The parts of `a comparison b`.
    #[inline]
    pub fn comparison(&self, condition: ScalarId) -> Option<(ScalarId, Comparison, ScalarId)> {
        match (&self[condition].op, &self[condition].args[..]) {
            (&Op::Compare(comparison), &[a, b]) => Some((a, comparison, b)),
            _ => None,
        }
    }

    /// The sides of `a = b`.
    #[inline]
    pub fn equality(&self, condition: ScalarId) -> Option<(ScalarId, ScalarId)> {
        match self.comparison(condition)? {
            (a, Comparison::Eq, b) => Some((a, b)),
            _ => None,
        }
    }

    /// Whether a condition hangs on the order of texts, and not only on which of them are equal.
    pub fn orders_texts(&self, condition: ScalarId) -> bool {
        let mut pending = vec![condition];
        while let Some(next) = pending.pop() {
            let test = &self[next];
            match test.op {
                Op::And | Op::Or | Op::Not => pending.extend(&test.args),
                Op::Compare(Comparison::Eq | Comparison::Ne) => {}
                // A LIKE is taken for the range around its prefix.
                Op::Compare(_) | Op::Like if self[test.args[0]].ty.text().is_some() => return true,
                _ => {}
            }
        }
        false
    }

    /// The first argument, if the scalar's operator is of the kind of `op`.
    #[inline]
    pub fn operand(&self, scalar: ScalarId, op: &Op) -> Option<ScalarId> {
        self[scalar].op.is_like(op).then(|| self[scalar].args[0])
    }

    /// How two scalars compare.
    pub fn collation(&self, a: ScalarId, b: ScalarId) -> Collation {
        self[a].ty.collation(self[b].ty)
    }

    /// The `x` of `x IS NOT NULL`.
    pub fn tested_for_not_null(&self, condition: ScalarId) -> Option<ScalarId> {
        self.operand(self.operand(condition, &Op::Not)?, &Op::IsNull)
    }
}
