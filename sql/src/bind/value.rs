//! Expressions that have a value.

use spoolcast_algebra::{Arithmetic, Comparison, DataType, Name, Op, Purity, ScalarId, Scalars, TextType, Unit, Value};

use super::Binder;
use crate::ast::{Case, Expr, ExprKind, Form, Operator, Yields};
use crate::error::{Result, Span, UNDEFINED};
use crate::language::types;
use crate::limits;
use crate::script::variables::holds_variable;

impl<'a> Binder<'a> {
    #[inline]
    pub fn value(&mut self, expr: &Expr<'a>) -> Result<ScalarId> {
        let span = expr.span;
        match expr.kind {
            ExprKind::Column(table, name) => match self.resolve(table, name) {
                Ok(Some(scalar)) => Ok(scalar),
                Ok(None) => self.unlisted(None, name)?.ok_or_else(|| self.unknown_column(&name)),
                Err(error) if table.is_some() => self.unlisted(table, name).ok().flatten().ok_or(error),
                Err(error) => Err(error),
            },
            ExprKind::Number(text) => self.number(text, false, span),
            ExprKind::Text(text) if holds_variable(text) => Ok(self.unfilled(text)),
            ExprKind::Text(text) => Ok(self.literal(Value::text(text))),
            _ => {
                let scalar = self.compound(expr)?;
                match self.symbols[scalar].size as usize > limits::EXPRESSION_NODES {
                    true => Err(span.limit(limits::EXPRESSION_NODES, "operators and operands in one expression")),
                    false => Ok(scalar),
                }
            }
        }
    }

    /// A value that reads no column.
    pub fn constant(&mut self, expr: &Expr<'a>) -> Result<ScalarId> {
        let scalar = self.value(expr)?;
        if self.symbols[scalar].columns.is_empty() {
            Ok(scalar)
        } else {
            Err(expr.span.mismatch("expected a constant"))
        }
    }

    /// A value or condition of DDL, which reads one row of one table and nothing else.
    pub fn row_value(&mut self, expr: &Expr<'a>, is_condition: bool) -> Result<ScalarId> {
        let scalar = if is_condition { self.condition(expr, false)? } else { self.value(expr)? };
        let scope = self.current();
        match scope.ranges.len() == 1 && self.symbols[scalar].columns.is_subset(&scope.local) {
            true => Ok(scalar),
            false => Err(expr.span.mismatch("only the table's own columns can stand here")),
        }
    }

    #[recursive::recursive]
    fn compound(&mut self, expr: &Expr<'a>) -> Result<ScalarId> {
        let span = expr.span;
        match expr.kind {
            ExprKind::Null => Ok(self.literal(Value::Null)),
            ExprKind::Bytes(bytes) => Ok(self.literal(Value::Bytes(bytes.into()))),
            ExprKind::Temporal(keyword, text) => self.temporal(keyword, text, span),
            ExprKind::Interval(text, fields) => match types::interval(text, fields) {
                Some((value, ty)) => Ok(self.symbols.literal(value, ty)),
                None => Err(not_a(text, format_args!("INTERVAL {}", fields.text), span)),
            },
            ExprKind::Parameter(name) => Ok(self.parameter(name, span)),
            ExprKind::Negate(Expr { kind: ExprKind::Number(text), .. }) => self.number(text, true, span),
            ExprKind::Negate(operand) => {
                let operand = self.value(operand)?;
                let operand = self.as_number(operand, span)?;
                let ty = Arithmetic::Multiply.result(self.ty(operand), DataType::ByteInt).filter(|ty| ty.is_integer());
                Ok(self.symbols.add(Op::Negate, &[operand], ty.unwrap_or(self.ty(operand))))
            }
            ExprKind::Binary(Operator::Concat, operands) => self.concatenation(operands, span),
            ExprKind::Binary(Operator::Arithmetic(operator), [left, right]) => {
                let operands = [self.value(left)?, self.value(right)?];
                self.arithmetic(operator, operands, span)
            }
            ExprKind::Case(case) => self.case(case, span),
            ExprKind::Cast(operand, attributes) => self.cast(operand, attributes, span),
            ExprKind::Extract(field, operand) => self.extract(field, operand),
            ExprKind::Call(call) => self.call(call, span),
            ExprKind::Subquery(query) => self.scalar_subquery(query, span),
            ExprKind::Form(form) if !matches!(form.yields, Yields::Truth) => self.form(form),
            ExprKind::Default => Err(span.unsupported("DEFAULT inside an expression")),
            ExprKind::Row(_) => Err(span.mismatch("expected one value, but this is a list")),
            _ => {
                self.condition(expr, false)?;
                Err(span.mismatch("a condition is not a value on Teradata; put it in CASE WHEN"))
            }
        }
    }

    /// A text that a shell or a scheduler has yet to fill in. Nothing may be concluded from its letters.
    fn unfilled(&mut self, text: &str) -> ScalarId {
        let literal = Value::text(text);
        self.note(format!("{literal} seems to hold a variable, so it is planned as a parameter{UNDEFINED}"));
        let ty = types::natural(&literal, &self.catalog.system);
        self.opaque(&literal.to_string(), &[], ty, Purity::Pure)
    }

    fn number(&mut self, text: &str, negative: bool, span: Span) -> Result<ScalarId> {
        let value = types::number(text, negative).ok_or_else(|| span.limit(38, "digits in a number"))?;
        Ok(self.literal(value))
    }

    fn temporal(&mut self, keyword: &str, text: &str, span: Span) -> Result<ScalarId> {
        let digits = |fraction: &str| fraction.bytes().take_while(u8::is_ascii_digit).count().min(6) as u8;
        let (precision, zoned) = (text.split_once('.').map_or(0, |(_, it)| digits(it)), types::has_zone(text));
        let ty = match keyword {
            "DATE" => DataType::Date,
            "TIME" => DataType::Time { precision, zoned },
            _ => DataType::Timestamp { precision, zoned },
        };
        let value = Value::text(text).cast(ty).ok().filter(|_| ty != DataType::Date || !text.contains(':'));
        let value = value.ok_or_else(|| not_a(text, keyword, span))?;
        Ok(match zoned {
            true => self.opaque(&format!("{keyword} {}", Value::text(text)), &[], ty, Purity::Pure),
            false => self.symbols.literal(value, ty),
        })
    }

    fn parameter(&mut self, text: &str, span: Span) -> ScalarId {
        let declared = |&&(name, _): &&(&str, _)| text.starts_with(':') && name.eq_ignore_ascii_case(&text[1..]);
        if let Some(&(_, scalar)) = self.parameters.iter().rev().find(declared) {
            return scalar;
        }
        // Question marks are named by their place, since clauses are not bound in the order of the text.
        let name = if text == "?" { format!("?{}", span.start) } else { format!(":{}", &text[1..]) };
        self.symbols.add(Op::Parameter(Name::new(name)), &[], DataType::Unknown)
    }

    pub(super) fn arithmetic(
        &mut self,
        operator: Arithmetic,
        mut operands: [ScalarId; 2],
        span: Span,
    ) -> Result<ScalarId> {
        let written = operands.map(|operand| self.ty(operand));
        if operator.result(written[0], written[1]).is_none() {
            for (at, operand) in operands.iter_mut().enumerate() {
                // Text beside a date or an interval is a date, if it reads as one.
                let dated = matches!(written[1 - at], DataType::Date | DataType::Interval { .. });
                let date =
                    self.symbols.value(*operand).filter(|it| dated && it.as_str().is_some_and(|text| text.len() >= 10));
                *operand = match date.and_then(|text| text.cast(DataType::Date).ok()) {
                    Some(date) => self.literal(date),
                    None if written[at] == DataType::Date
                        && matches!(operator, Arithmetic::Add | Arithmetic::Subtract) =>
                    {
                        *operand
                    }
                    None => self.as_number(*operand, span)?,
                };
            }
        }
        match operator.result(self.ty(operands[0]), self.ty(operands[1])) {
            Some(ty) => Ok(self.symbols.add(Op::Arithmetic(operator), &operands, ty)),
            None => {
                let hint = match (operator, written) {
                    (Arithmetic::Subtract, [DataType::Timestamp { .. } | DataType::Time { .. }, b])
                        if !b.is_numeric() =>
                    {
                        "; name the interval, as in (a - b) DAY(4) TO SECOND"
                    }
                    _ => "",
                };
                Err(span.mismatch(format!("there is no {:#} {} {:#}{hint}", written[0], operator.symbol(), written[1])))
            }
        }
    }

    pub(super) fn concatenation(&mut self, operands: &[Expr<'a>], span: Span) -> Result<ScalarId> {
        let mut args: Scalars = operands.iter().map(|operand| self.value(operand)).collect::<Result<_>>()?;
        if args.iter().any(|&arg| matches!(self.ty(arg), DataType::Bytes { .. })) {
            let length = args.iter().map(|&arg| self.ty(arg).max_bytes()).sum::<u32>().min(types::LONGEST);
            let template = vec!["{}"; args.len()].join(" || ");
            return Ok(self.opaque(&template, &args, DataType::Bytes { length, varying: true }, Purity::Pure));
        }
        for (arg, operand) in args.iter_mut().zip(operands) {
            *arg = self.operand_as_text(*arg, operand)?;
        }
        self.one_charset(&mut args);
        let texts = args.iter().filter_map(|&arg| self.ty(arg).text());
        let joined = texts.reduce(|a, b| TextType {
            length: (a.length + b.length).min(types::LONGEST),
            varying: a.varying || b.varying,
            case_specific: a.case_specific || b.case_specific,
            ..a
        });
        match joined {
            Some(text) if args.len() > 1 => Ok(self.symbols.add(Op::Concat, &args, DataType::Text(text))),
            _ => Err(span.mismatch("concatenation takes two or more values")),
        }
    }

    fn case(&mut self, case: &Case<'a>, span: Span) -> Result<ScalarId> {
        let operand = case.operand.as_ref().map(|operand| self.value(operand)).transpose()?;
        let (mut conditions, mut results) = (Scalars::new(), Scalars::new());
        for [when, then] in case.branches {
            conditions.push(match operand {
                Some(operand) => {
                    self.value(when).and_then(|value| self.compare(operand, Comparison::Eq, value, when.span))?
                }
                None => self.condition(when, false)?,
            });
            results.push(self.value(then)?);
        }
        results.extend(case.otherwise.as_ref().map(|otherwise| self.value(otherwise)).transpose()?);
        self.choose(&conditions, results, span)
    }

    /// CASE, with one more result than conditions if it has an ELSE.
    pub(super) fn choose(&mut self, conditions: &[ScalarId], mut results: Scalars, span: Span) -> Result<ScalarId> {
        if results.len() == conditions.len() {
            results.push(self.literal(Value::Null));
        }
        let ty = self.unify(&mut results, span)?;
        let arms = conditions.iter().zip(&results).flat_map(|(&when, &then)| [when, then]);
        let args: Scalars = arms.chain(results.last().copied()).collect();
        Ok(self.symbols.add(Op::Case, &args, ty))
    }

    pub(super) fn extract(&mut self, field: &str, operand: &Expr<'a>) -> Result<ScalarId> {
        let mut value = self.value(operand)?;
        let unit = types::unit(field);
        let of_date = unit.is_some_and(|unit| unit <= Unit::Day);
        if self.ty(value).text().is_some() {
            let ty = if of_date { DataType::Date } else { DataType::Timestamp { precision: 6, zoned: false } };
            value = self.assign(value, None, ty, operand.span)?;
        }
        let ty =
            if unit == Some(Unit::Second) { DataType::Decimal { precision: 8, scale: 6 } } else { DataType::Integer };
        match (unit, self.ty(value), of_date) {
            (Some(unit), DataType::Timestamp { .. } | DataType::Unknown, _)
            | (Some(unit), DataType::Date, true)
            | (Some(unit), DataType::Time { .. }, false) => Ok(self.symbols.add(Op::Extract(unit), &[value], ty)),
            (_, DataType::Interval { .. }, _) | (None, ..) => {
                Ok(self.opaque(&format!("EXTRACT({field} FROM {{}})"), &[value], ty, Purity::Pure))
            }
            (_, other, _) => Err(operand.span.mismatch(format!("{other:#} has no {field}"))),
        }
    }

    pub(super) fn form(&mut self, form: &Form<'a>) -> Result<ScalarId> {
        let args: Scalars =
            form.operands.iter().map(|operand| self.value_or_condition(operand)).collect::<Result<_>>()?;
        let ty = match form.yields {
            Yields::Truth => DataType::Boolean,
            Yields::LikeFirst => args.first().map_or(DataType::Unknown, |&first| self.ty(first)),
            Yields::Type(name) => types::named(&name, types::default_text(&self.catalog.system, 1))?,
        };
        Ok(self.opaque(form.template, &args, ty, Purity::Pure))
    }

    fn value_or_condition(&mut self, expr: &Expr<'a>) -> Result<ScalarId> {
        use ExprKind::*;
        match expr.kind {
            Not(_) | And(_) | Or(_) | Compare(..) | Quantified(_) | Between(_) | IsNull(_) => {
                self.condition(expr, false)
            }
            _ => self.value(expr),
        }
    }

    /// A construct that is planned but not evaluated. The template has `{}` for each argument.
    pub(super) fn opaque(&mut self, template: &str, args: &[ScalarId], ty: DataType, purity: Purity) -> ScalarId {
        let pieces = template.splitn(args.len() + 1, "{}").map(Into::into).collect();
        self.symbols.add(Op::Opaque { pieces, purity }, args, ty)
    }
}

/// The text of a literal does not read as its type.
pub(super) fn not_a(text: &str, ty: impl std::fmt::Display, span: Span) -> crate::error::Error {
    let hint = if text.contains("${") { UNDEFINED } else { "" };
    span.mismatch(format!("'{}' is not a valid {ty:#}{hint}", &text[..text.floor_char_boundary(60)]))
}
