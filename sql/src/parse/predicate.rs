//! Conditions: AND, OR, NOT, comparisons and the other predicates.

use spoolcast_algebra::Comparison;

use super::Parser;
use crate::ast::{Candidates, Expr, ExprKind, Quantified, ResultType, TestOperator};
use crate::error::Result;
use crate::text::lexer::TokenKind;

impl<'a> Parser<'a> {
    /// A condition or a value. The binder tells which of them its place takes.
    pub fn expr(&mut self) -> Result<Expr<'a>> {
        self.nested(|parser| parser.chain("OR", ExprKind::Or, Self::conjunction))
    }

    fn conjunction(&mut self) -> Result<Expr<'a>> {
        self.chain("AND", ExprKind::And, Self::negation)
    }

    /// Operands with a word between them, as one node if there are several.
    #[inline]
    fn chain(
        &mut self,
        separator: &str,
        kind: fn(&'a [Expr<'a>]) -> ExprKind<'a>,
        operand: impl Fn(&mut Self) -> Result<Expr<'a>>,
    ) -> Result<Expr<'a>> {
        let first = operand(self)?;
        if !self.is(separator) {
            return Ok(first);
        }
        let mut operands = self.vec();
        operands.push(first);
        while self.eat(separator) {
            operands.push(operand(self)?);
        }
        Ok(self.node(first.span, kind(operands.into_bump_slice())))
    }

    fn negation(&mut self) -> Result<Expr<'a>> {
        let start = self.here();
        if self.eat("NOT") {
            let operand = self.nested(Self::negation)?;
            return Ok(self.node(start, ExprKind::Not(self.alloc(operand))));
        }
        let left = self.value()?;
        let whole = if matches!(self.word(), "," | ")") { left } else { self.predicate(left)? };
        self.record(|survey| survey.exprs.push(whole));
        Ok(whole)
    }

    /// The predicate that starts with `left`, or else `left` itself.
    fn predicate(&mut self, left: Expr<'a>) -> Result<Expr<'a>> {
        if let Some(comparison) = self.comparison() {
            return self.test(left, TestOperator::Compare(comparison));
        }
        let before = self.at;
        let after_is = self.eat("IS");
        let negated = self.eat("NOT");
        let word = self.advance().word;
        let predicate = match word {
            "NULL" if after_is => self.node(left.span, ExprKind::IsNull(self.alloc(left))),
            "UNTIL_CHANGED" if after_is => self.opaque(left.span, "{} IS UNTIL_CHANGED", &[left], ResultType::Truth),
            "UNTIL_CLOSED" if after_is => self.opaque(left.span, "{} IS UNTIL_CLOSED", &[left], ResultType::Truth),
            "IN" => self.in_predicate(left)?,
            "BETWEEN" => self.between(left, "AND")?,
            "LIKE" => return self.test(left, TestOperator::Like { negated, escape: None }),
            "OVERLAPS" | "CONTAINS" | "MEETS" | "PRECEDES" | "SUCCEEDS" | "EQUALS" | "IMMEDIATELY"
                if !Self::ends_select_item(self.word()) =>
            {
                self.period_predicate(left, word)?
            }
            _ if after_is => {
                if !word.is_empty() {
                    self.step_back();
                }
                return Err(self.expected("NULL"));
            }
            _ => {
                self.at = before;
                return Ok(left);
            }
        };
        Ok(if negated { self.node(left.span, ExprKind::Not(self.alloc(predicate))) } else { predicate })
    }

    /// What follows IN: a list, a subquery or `(1 TO 9)`.
    fn in_predicate(&mut self, left: Expr<'a>) -> Result<Expr<'a>> {
        // The first bound is a number, with or without a sign.
        let is_range =
            self.is("(") && (self.ahead(2).word == "TO" || self.ahead(3).word == "TO") && !self.at_wrapped_query();
        if is_range {
            return self.parenthesized(|parser| parser.between(left, "TO"));
        }
        let candidates = self.candidates()?;
        let any_equal = Quantified { left, test: TestOperator::Compare(Comparison::Eq), all: false, candidates };
        Ok(self.node(left.span, ExprKind::Quantified(self.alloc(any_equal))))
    }

    fn between(&mut self, value: Expr<'a>, separator: &str) -> Result<Expr<'a>> {
        let low = self.value()?;
        self.expect(separator)?;
        let high = self.value()?;
        Ok(self.node(value.span, ExprKind::Between(self.alloc([value, low, high]))))
    }

    fn period_predicate(&mut self, left: Expr<'a>, word: &str) -> Result<Expr<'a>> {
        let then = if word == "IMMEDIATELY" { self.expect_any(&["PRECEDES", "SUCCEEDS"])? } else { "" };
        let operator = format!("{word} {then}");
        let right = self.value()?;
        let mut operands = self.vec();
        let [first, second] = [left, right].map(|side| match side.kind {
            ExprKind::Row(ends @ [_, _]) => {
                operands.extend_from_slice(ends);
                "({}, {})"
            }
            _ => {
                operands.push(side);
                "{}"
            }
        });
        let template = self.keep(format!("{first} {} {second}", operator.trim_end()));
        Ok(self.opaque(left.span, template, &operands, ResultType::Truth))
    }

    fn comparison(&mut self) -> Option<Comparison> {
        let (comparison, length) = match (self.word(), self.ahead(1).word) {
            ("NOT", "=") | ("<", ">") => (Comparison::Ne, 2),
            ("<", "=") => (Comparison::Le, 2),
            (">", "=") => (Comparison::Ge, 2),
            ("=", _) => (Comparison::Eq, 1),
            ("<>" | "!=" | "^=" | "¬=", _) => (Comparison::Ne, 1),
            ("<", _) => (Comparison::Lt, 1),
            ("<=", _) => (Comparison::Le, 1),
            (">", _) => (Comparison::Gt, 1),
            (">=", _) => (Comparison::Ge, 1),
            (_, next) if Self::ends_select_item(next) => return None,
            ("EQ", _) => (Comparison::Eq, 1),
            ("NE", _) => (Comparison::Ne, 1),
            ("LT", _) => (Comparison::Lt, 1),
            ("LE", _) => (Comparison::Le, 1),
            ("GT", _) => (Comparison::Gt, 1),
            ("GE", _) => (Comparison::Ge, 1),
            _ => return None,
        };
        self.at += length;
        Some(comparison)
    }

    /// The right side of a comparison or LIKE.
    fn test(&mut self, left: Expr<'a>, test: TestOperator<'a>) -> Result<Expr<'a>> {
        let kind = if matches!(self.word(), "ANY" | "SOME" | "ALL") {
            let all = self.advance().word == "ALL";
            let candidates = self.candidates()?;
            let test = self.with_escape(test)?;
            ExprKind::Quantified(self.alloc(Quantified { left, test, all, candidates }))
        } else {
            let right = self.value()?;
            ExprKind::Compare(self.with_escape(test)?, self.alloc([left, right]))
        };
        Ok(self.node(left.span, kind))
    }

    fn with_escape(&mut self, test: TestOperator<'a>) -> Result<TestOperator<'a>> {
        match test {
            TestOperator::Like { negated, .. } if self.eat("ESCAPE") => {
                let escape = self.value()?;
                Ok(TestOperator::Like { negated, escape: Some(self.alloc(escape)) })
            }
            _ => Ok(test),
        }
    }

    /// What follows IN, ANY or ALL. Literals need no parentheses.
    fn candidates(&mut self) -> Result<Candidates<'a>> {
        let bare = !self.is("(");
        let operand = if bare { self.value()? } else { self.nested(Self::parentheses)? };
        Ok(match operand.kind {
            ExprKind::Subquery(query) => Candidates::Query(query),
            ExprKind::Row(values) => Candidates::List(values),
            _ => {
                let mut values = self.vec();
                values.push(operand);
                while bare && matches!(self.ahead(1).kind, TokenKind::Number | TokenKind::Text) && self.eat(",") {
                    values.push(self.value()?);
                }
                Candidates::List(values.into_bump_slice())
            }
        })
    }

    /// Whether a word that could be an operator is an alias, since no operand follows it.
    fn ends_select_item(word: &str) -> bool {
        matches!(word, "," | "FROM" | ")" | ";" | "")
    }
}
