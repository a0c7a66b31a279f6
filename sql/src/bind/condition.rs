//! Predicates.

use smallvec::SmallVec;
use spoolcast_algebra::{Comparison, DataType, Op, ScalarId, Scalars};

use super::Binder;
use super::convert::Alignment;
use crate::ast::{Candidates, Expr, ExprKind, Quantified, ResultType, TestOperator};
use crate::error::{Result, Span};

/// What SQL asks of a predicate: only ever whether it is TRUE or, below an odd number of NOTs, whether it is FALSE. A
/// subquery's predicate answers just that question, and is never UNKNOWN.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Polarity {
    Positive,
    Negative,
}

impl Polarity {
    pub fn flipped(self) -> Self {
        match self {
            Self::Positive => Self::Negative,
            Self::Negative => Self::Positive,
        }
    }
}

impl<'a> Binder<'a> {
    pub(super) fn condition(&mut self, expr: &Expr<'a>) -> Result<ScalarId> {
        self.condition_with(expr, Polarity::Positive)
    }

    #[recursive::recursive]
    pub(super) fn condition_with(&mut self, expr: &Expr<'a>, polarity: Polarity) -> Result<ScalarId> {
        let span = expr.span;
        Ok(match expr.kind {
            ExprKind::And(terms) => {
                let terms = self.conditions(terms, polarity)?;
                self.symbols.and(terms)
            }
            ExprKind::Or(terms) => {
                let terms = self.conditions(terms, polarity)?;
                self.symbols.or(terms)
            }
            ExprKind::Not(inner) => {
                let inner = self.condition_with(inner, polarity.flipped())?;
                self.symbols.not(inner)
            }
            // Teradata reads `(a, b) = (SELECT ...)` as a search.
            ExprKind::Compare(test, [left, right])
                if let (ExprKind::Row(_), ExprKind::Subquery(query)) = (left.kind, right.kind) =>
            {
                let search = Quantified { left: *left, test, all: false, candidates: Candidates::Query(query) };
                self.condition_with(&Expr { kind: ExprKind::Quantified(self.arena.alloc(search)), span }, polarity)?
            }
            ExprKind::Compare(test, sides @ [left, right]) => {
                self.check_comparands(sides);
                let left = self.operands(left, test)?;
                let right = self.operands(right, test)?;
                self.test_rows(&left, test, &right, span)?
            }
            ExprKind::Between([value, low, high]) => {
                let value = self.value(value)?;
                let low = self.value(low)?;
                let high = self.value(high)?;
                let at_least = self.compare(value, Comparison::Ge, low, span)?;
                let at_most = self.compare(value, Comparison::Le, high, span)?;
                self.symbols.and([at_least, at_most])
            }
            ExprKind::IsNull(value) => {
                let value = self.value(value)?;
                self.symbols.is_null(value)
            }
            ExprKind::Quantified(quantified @ Quantified { candidates: Candidates::List(items), .. }) => {
                self.quantified_list(quantified, items, span)?
            }
            ExprKind::Opaque(syntax) if matches!(syntax.yields, ResultType::Truth) => self.opaque_syntax(syntax)?,
            _ => match self.counted_search(expr, polarity)? {
                Some(found) => found,
                None => {
                    // A fault in the value itself says more.
                    self.value(expr)?;
                    return Err(span.mismatch("expected a condition, such as a comparison, but this is a value"));
                }
            },
        })
    }

    fn conditions(&mut self, terms: &[Expr<'a>], polarity: Polarity) -> Result<SmallVec<[ScalarId; 8]>> {
        terms.iter().map(|term| self.condition_with(term, polarity)).collect()
    }

    /// One value, or several in parentheses.
    pub(super) fn row(&mut self, expr: &Expr<'a>) -> Result<Scalars> {
        match expr.kind {
            ExprKind::Row(values) => self.values(values),
            _ => Ok(Scalars::from_slice(&[self.value(expr)?])),
        }
    }

    fn operands(&mut self, expr: &Expr<'a>, test: TestOperator) -> Result<Scalars> {
        match (test, expr.kind) {
            (TestOperator::Like { .. }, ExprKind::Cast(..)) => Ok(Scalars::from_slice(&[self.text(expr)?])),
            _ => self.row(expr),
        }
    }

    /// `left test right`, where each side is one value or a row of them.
    pub(super) fn test_rows(
        &mut self,
        left: &[ScalarId],
        test: TestOperator<'a>,
        right: &[ScalarId],
        span: Span,
    ) -> Result<ScalarId> {
        if left.len() != right.len() {
            return Err(span.mismatch(format!("{} values are compared with {}", left.len(), right.len())));
        }
        match (test, left, right) {
            (TestOperator::Compare(comparison), ..) => self.compare_rows(left, comparison, right, span),
            (TestOperator::Like { negated, escape }, &[value], &[pattern]) => {
                let like = self.like(value, pattern, escape, span)?;
                Ok(if negated { self.symbols.not(like) } else { like })
            }
            (TestOperator::Like { .. }, ..) => Err(span.unsupported("LIKE on rows of several values")),
        }
    }

    /// Rows of several values can only be equal or not.
    fn compare_rows(
        &mut self,
        left: &[ScalarId],
        comparison: Comparison,
        right: &[ScalarId],
        span: Span,
    ) -> Result<ScalarId> {
        if left.len() > 1 && !matches!(comparison, Comparison::Eq | Comparison::Ne) {
            return Err(span.unsupported("ordering rows of several values"));
        }
        let terms = left.iter().zip(right).map(|(&a, &b)| self.compare(a, comparison, b, span));
        let terms: Scalars = terms.collect::<Result<_>>()?;
        Ok(if comparison == Comparison::Ne { self.symbols.or(terms) } else { self.symbols.and(terms) })
    }

    fn like(&mut self, value: ScalarId, pattern: ScalarId, escape: Option<&Expr<'a>>, span: Span) -> Result<ScalarId> {
        let mut args = Scalars::from_slice(&[self.as_text(value, None, span)?, self.as_text(pattern, None, span)?]);
        if let Some(escape) = escape {
            args.push(self.text(escape)?);
        }
        self.unify_charsets(&mut args);
        Ok(self.symbols.test(Op::Like, &args))
    }

    pub(super) fn compare(&mut self, a: ScalarId, comparison: Comparison, b: ScalarId, span: Span) -> Result<ScalarId> {
        if let Some(test) = self.partition_test(a, comparison, b) {
            return Ok(test);
        }
        let alignment = if comparison == Comparison::Eq { Alignment::Hashable } else { Alignment::Comparable };
        let [a, b] = self.align([a, b], alignment, span)?;
        Ok(self.symbols.compare(a, comparison, b))
    }

    /// IN, ANY or ALL over a list.
    fn quantified_list(&mut self, quantified: &Quantified<'a>, items: &[Expr<'a>], span: Span) -> Result<ScalarId> {
        let Quantified { test, all, .. } = *quantified;
        let left = self.operands(&quantified.left, test)?;
        match (&left[..], test) {
            (&[value], TestOperator::Compare(Comparison::Eq)) if !all => return self.in_list(value, items),
            (&[value], TestOperator::Compare(Comparison::Ne)) if all => {
                let found = self.in_list(value, items)?;
                return Ok(self.symbols.not(found));
            }
            _ => {}
        }
        // `(a, b) IN ((1, 2))` has lost one pair of parentheses to the parser.
        let is_one_row = left.len() > 1 && items.iter().all(|item| !matches!(item.kind, ExprKind::Row(_)));
        let rows = if is_one_row {
            vec![self.values(items)?]
        } else {
            items.iter().map(|item| self.row(item)).collect::<Result<_>>()?
        };
        let terms = rows.iter().map(|right| self.test_rows(&left, test, right, span)).collect::<Result<Vec<_>>>()?;
        Ok(if all { self.symbols.and(terms) } else { self.symbols.or(terms) })
    }

    /// Items that call for different conversions of the value, or compare differently with it, form separate lists.
    fn in_list(&mut self, value: ScalarId, items: &[Expr<'a>]) -> Result<ScalarId> {
        // Each list starts with the value as it is converted for that list.
        let mut lists: SmallVec<[Vec<ScalarId>; 1]> = SmallVec::new();
        let mut partition_tests = Scalars::new();
        for item in items {
            let scalar = self.value(item)?;
            if let Some(test) = self.partition_test(value, Comparison::Eq, scalar) {
                partition_tests.push(test);
                continue;
            }
            let [value, scalar] = self.align([value, scalar], Alignment::Hashable, item.span)?;
            let collation = |item| self.symbols.collation(value, item);
            match lists.iter_mut().find(|list| list[0] == value && collation(list[1]) == collation(scalar)) {
                Some(list) => list.push(scalar),
                None => lists.push(vec![value, scalar]),
            }
        }
        let tests = lists.iter().map(|list| match list[..] {
            [value, item] => self.symbols.equal(value, item),
            _ => self.symbols.add(Op::In, list, DataType::Boolean),
        });
        let tests: Scalars = tests.chain(partition_tests).collect();
        Ok(self.symbols.or(tests))
    }
}
