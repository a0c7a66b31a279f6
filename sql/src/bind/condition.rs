//! Predicates.

use smallvec::SmallVec;
use spoolcast_algebra::{Comparison, DataType, Op, ScalarId, Scalars};

use super::Binder;
use crate::ast::{Candidates, Expr, ExprKind, Quantified, Test, Yields};
use crate::error::{Result, Span};

impl<'a> Binder<'a> {
    /// Binds a predicate. SQL only ever asks whether one is TRUE, or below an odd number of NOTs (`negated`) whether
    /// it is FALSE. A subquery's predicate answers just that question, and is never UNKNOWN.
    #[recursive::recursive]
    pub fn condition(&mut self, expr: &Expr<'a>, negated: bool) -> Result<ScalarId> {
        let span = expr.span;
        Ok(match expr.kind {
            ExprKind::And(terms) | ExprKind::Or(terms) => {
                let terms = terms.iter().map(|term| self.condition(term, negated));
                let terms: SmallVec<[_; 8]> = terms.collect::<Result<_>>()?;
                if matches!(expr.kind, ExprKind::And(_)) { self.symbols.and(terms) } else { self.symbols.or(terms) }
            }
            ExprKind::Not(inner) => {
                let inner = self.condition(inner, !negated)?;
                self.symbols.not(inner)
            }
            // Teradata reads `(a, b) = (SELECT ...)` as a search.
            ExprKind::Compare(
                test,
                &[left @ Expr { kind: ExprKind::Row(_), .. }, Expr { kind: ExprKind::Subquery(query), .. }],
            ) => {
                let search = Quantified { left, test, all: false, candidates: Candidates::Query(query) };
                self.condition(&Expr { kind: ExprKind::Quantified(self.arena.alloc(search)), span }, negated)?
            }
            ExprKind::Compare(test, sides @ [left, right]) => {
                self.check_comparands(sides);
                let (left, right) = (self.operands(left, test)?, self.operands(right, test)?);
                self.test_rows(&left, test, false, &right, span)?
            }
            ExprKind::Between([value, low, high]) => {
                let (value, low, high) = (self.value(value)?, self.value(low)?, self.value(high)?);
                let ends =
                    [self.compare(value, Comparison::Ge, low, span)?, self.compare(value, Comparison::Le, high, span)?];
                self.symbols.and(ends)
            }
            ExprKind::IsNull(value) => {
                let value = self.value(value)?;
                self.symbols.is_null(value)
            }
            ExprKind::Quantified(list @ Quantified { candidates: Candidates::List(items), .. }) => {
                self.list(list, items, span)?
            }
            ExprKind::Form(form) if matches!(form.yields, Yields::Truth) => self.form(form)?,
            _ => match self.counted_search(expr, negated)? {
                Some(found) => found,
                None => {
                    self.value(expr)?;
                    return Err(span.mismatch("expected a condition, such as a comparison, but this is a value"));
                }
            },
        })
    }

    /// One value, or several in parentheses.
    pub(super) fn row(&mut self, expr: &Expr<'a>) -> Result<Scalars> {
        match expr.kind {
            ExprKind::Row(values) => values.iter().map(|value| self.value(value)).collect(),
            _ => Ok(Scalars::from_slice(&[self.value(expr)?])),
        }
    }

    fn operands(&mut self, expr: &Expr<'a>, test: Test) -> Result<Scalars> {
        match (test, expr.kind) {
            (Test::Like { .. }, ExprKind::Cast(..)) => Ok(Scalars::from_slice(&[self.text(expr)?])),
            _ => self.row(expr),
        }
    }

    /// `left test right`, or its opposite. Rows of several values can only be equal or not.
    pub(super) fn test_rows(
        &mut self,
        left: &[ScalarId],
        test: Test<'a>,
        opposite: bool,
        right: &[ScalarId],
        span: Span,
    ) -> Result<ScalarId> {
        if left.len() != right.len() {
            return Err(span.mismatch(format!("{} values are compared with {}", left.len(), right.len())));
        }
        let (negated, escape) = match test {
            Test::Like { negated, escape } => (negated != opposite, escape),
            Test::Compare(comparison) => {
                let comparison = if opposite { comparison.negated() } else { comparison };
                if left.len() > 1 && !matches!(comparison, Comparison::Eq | Comparison::Ne) {
                    return Err(span.unsupported("ordering rows of several values"));
                }
                let pairs = left.iter().zip(right).map(|(&a, &b)| self.compare(a, comparison, b, span));
                let terms: Scalars = pairs.collect::<Result<_>>()?;
                return Ok(if comparison == Comparison::Ne { self.symbols.or(terms) } else { self.symbols.and(terms) });
            }
        };
        let (&[value], &[pattern]) = (left, right) else {
            return Err(span.unsupported("LIKE on rows of several values"));
        };
        let mut args = Scalars::from_slice(&[self.as_text(value, None, span)?, self.as_text(pattern, None, span)?]);
        args.extend(escape.map(|escape| self.text(escape)).transpose()?);
        self.one_charset(&mut args);
        let like = self.symbols.test(Op::Like, &args);
        Ok(if negated { self.symbols.not(like) } else { like })
    }

    pub(super) fn compare(&mut self, a: ScalarId, comparison: Comparison, b: ScalarId, span: Span) -> Result<ScalarId> {
        if let Some(test) = self.partition_test(a, comparison, b) {
            return Ok(test);
        }
        let [a, b] = self.comparable([a, b], comparison == Comparison::Eq, span)?;
        Ok(self.symbols.compare(a, comparison, b))
    }

    /// IN, ANY or ALL over a list.
    fn list(
        &mut self,
        &Quantified { ref left, test, all, .. }: &Quantified<'a>,
        items: &[Expr<'a>],
        span: Span,
    ) -> Result<ScalarId> {
        let left = self.operands(left, test)?;
        if let (&[value], Test::Compare(Comparison::Eq), false) | (&[value], Test::Compare(Comparison::Ne), true) =
            (&left[..], test, all)
        {
            let found = self.in_list(value, items)?;
            return Ok(if all { self.symbols.not(found) } else { found });
        }
        // `(a, b) IN ((1, 2))` has lost one pair of parentheses to the parser.
        let single = left.len() > 1 && items.iter().all(|item| !matches!(item.kind, ExprKind::Row(_)));
        let rows = if single {
            vec![items.iter().map(|item| self.value(item)).collect::<Result<Scalars>>()?]
        } else {
            items.iter().map(|item| self.row(item)).collect::<Result<_>>()?
        };
        let terms =
            rows.iter().map(|right| self.test_rows(&left, test, false, right, span)).collect::<Result<Vec<_>>>()?;
        Ok(if all { self.symbols.and(terms) } else { self.symbols.or(terms) })
    }

    /// Items that call for different conversions of the value, or compare differently with it, form separate lists.
    fn in_list(&mut self, value: ScalarId, items: &[Expr<'a>]) -> Result<ScalarId> {
        let mut lists: SmallVec<[Vec<ScalarId>; 1]> = SmallVec::new();
        let mut ranges = Scalars::new();
        for item in items {
            let scalar = self.value(item)?;
            if let Some(test) = self.partition_test(value, Comparison::Eq, scalar) {
                ranges.push(test);
                continue;
            }
            let [value, scalar] = self.comparable([value, scalar], true, item.span)?;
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
        let tests: Scalars = tests.chain(ranges).collect();
        Ok(self.symbols.or(tests))
    }
}
