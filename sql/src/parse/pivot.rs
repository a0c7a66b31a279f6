//! PIVOT and UNPIVOT.

use itertools::Itertools;
use spoolcast_algebra::Comparison;

use super::Parser;
use crate::ast::{Call, Case, Expr, ExprKind, Ident, Pivot, Pivoted, Source, TestOperator, Unpivot};
use crate::error::Result;
use crate::limits;
use crate::text::lexer::TokenKind;

impl<'a> Parser<'a> {
    pub(super) fn at_pivot(&self) -> bool {
        matches!(self.word(), "PIVOT" | "UNPIVOT") && matches!(self.ahead(1).word, "(" | "INCLUDE" | "EXCLUDE")
    }

    pub(super) fn pivoted(&mut self, source: Source<'a>) -> Result<Source<'a>> {
        Ok(if self.is("PIVOT") {
            Source::Pivot(self.pivoted_by(source, |parser| parser.parenthesized(Self::pivot))?)
        } else {
            Source::Unpivot(self.pivoted_by(source, Self::unpivot)?)
        })
    }

    fn pivoted_by<How>(
        &mut self,
        source: Source<'a>,
        rule: fn(&mut Self) -> Result<How>,
    ) -> Result<&'a Pivoted<'a, How>> {
        let start = self.advance().span;
        let how = rule(self)?;
        let span = self.since(start);
        let (alias, columns) = self.alias_and_columns()?;
        Ok(self.alloc(Pivoted { source, how, alias, columns, span }))
    }

    /// One, or several in parentheses.
    fn one_or_more<T>(&mut self, rule: fn(&mut Self) -> Result<T>) -> Result<&'a [T]> {
        if self.is("(") {
            return self.parenthesized(|parser| parser.list(rule));
        }
        let only = rule(self)?;
        Ok(self.list_of_one(only))
    }

    fn pivot(&mut self) -> Result<Pivot<'a>> {
        let start = self.here();
        let aggregates = self.list(|parser| Ok((parser.value()?, parser.alias()?)))?;
        self.expect("FOR")?;
        let keys = self.one_or_more(Self::value)?;
        self.expect("IN")?;
        if self.at_wrapped_query() {
            self.parenthesized(Self::query)?;
            self.unsupported(start, "PIVOT on a subquery, whose columns depend on the data,");
            self.skip_until(&[])?;
            return Ok(&[]);
        }
        let choice = |parser: &mut Self| Ok((parser.one_or_more(Self::value)?, parser.alias()?));
        let choices = self.parenthesized(|parser| parser.list(choice))?;
        if self.is("WITH") {
            self.skip_until(&[])?;
            self.unsupported(start, "WITH in PIVOT");
        }
        if choices.len() * aggregates.len() > limits::COLUMNS {
            return Err(start.limit(limits::COLUMNS, "columns in a PIVOT"));
        }
        let mut columns = self.vec();
        for (&(values, alias), &(aggregate, suffix)) in choices.iter().cartesian_product(aggregates) {
            let written = || values.iter().map(|value| self.written(value.span)).join("_");
            let mut name = alias.map_or_else(written, |alias| alias.text.to_owned());
            if let Some(suffix) = suffix {
                name.extend(["_", suffix.text]);
            }
            let rows = self.alloc([keys, values].map(|row| Expr { kind: ExprKind::Row(row), span: values[0].span }));
            let test =
                Expr { kind: ExprKind::Compare(TestOperator::Compare(Comparison::Eq), rows), span: values[0].span };
            self.record(|survey| survey.exprs.push(test));
            columns.push((self.keep(name), self.restricted(aggregate, test)?));
        }
        Ok(columns.into_bump_slice())
    }

    /// An aggregate of only the rows that pass a test.
    fn restricted(&self, aggregate: Expr<'a>, test: Expr<'a>) -> Result<Expr<'a>> {
        let ExprKind::Call(call @ Call { window: None, .. }) = aggregate.kind else {
            return Err(aggregate.span.syntax("expected an aggregate"));
        };
        // COUNT(*) counts a constant.
        let any = [Expr { kind: ExprKind::Number("1"), ..aggregate }];
        let guarded = |&argument: &Expr<'a>| {
            let case = Case { operand: None, branches: self.alloc([[test, argument]]), otherwise: None };
            Expr { kind: ExprKind::Case(self.alloc(case)), ..argument }
        };
        let arguments = if call.arguments.is_empty() { &any } else { call.arguments };
        let arguments = self.arena.alloc_slice_fill_iter(arguments.iter().map(guarded));
        Ok(Expr { kind: ExprKind::Call(self.alloc(Call { arguments, ..*call })), ..aggregate })
    }

    fn unpivot(&mut self) -> Result<Unpivot<'a>> {
        let include_nulls = !self.eat_phrase("EXCLUDE NULLS") && self.eat_phrase("INCLUDE NULLS");
        self.expect("(")?;
        let values = self.one_or_more(Self::any_ident)?;
        self.expect("FOR")?;
        let label = self.any_ident()?;
        self.expect("IN")?;
        let rows = self.parenthesized(|parser| parser.list(Self::unpivoted_row))?;
        self.expect(")")?;
        Ok(Unpivot { include_nulls, values, label, rows })
    }

    fn unpivoted_row(&mut self) -> Result<(&'a [Ident<'a>], &'a str)> {
        let columns = self.one_or_more(Self::any_ident)?;
        let label = if self.eat("AS") || self.peek().kind == TokenKind::Text {
            self.string()?
        } else {
            self.keep(columns.iter().map(|column| column.text).join("_"))
        };
        Ok((columns, label))
    }
}
