//! Teradata's implicit conversions, made explicit. A constant is converted rather than a column.

use smol_str::SmolStr;
use spoolcast_algebra::{Charset, DataType, Decimal, Op, ScalarId, TextType, Value};

use super::Binder;
use super::value::not_a;
use crate::ast::Expr;
use crate::error::{Result, Span};
use crate::language::types::{self, is_latin, is_moment};

/// Whether Teradata converts the one type to the other at all.
pub(super) fn converts(from: DataType, to: DataType) -> bool {
    use DataType::*;
    match (from, to) {
        (Unknown | Large(_), _) | (_, Unknown | Large(_)) | (Bytes { .. }, Bytes { .. }) => true,
        (Bytes { .. } | RowId { .. }, _) | (_, Bytes { .. } | RowId { .. }) => from == to,
        (Text(_), _) | (_, Text(_)) | (Period(_), Period(_)) => true,
        (Date | Time { .. } | Period(_), Timestamp { .. }) | (Timestamp { .. } | Period(_), Date | Time { .. }) => true,
        (Date | Interval { .. }, number) | (number, Date | Interval { .. } | Time { .. }) if number.is_numeric() => {
            true
        }
        _ => from.common(to).is_some(),
    }
}

impl<'a> Binder<'a> {
    fn is_constant(&self, scalar: ScalarId) -> bool {
        self.symbols[scalar].columns.is_empty()
    }

    fn implicit_cast(&mut self, scalar: ScalarId, format: Option<SmolStr>, to: DataType) -> ScalarId {
        self.symbols.add(Op::Cast { format, implicit: true }, &[scalar], to)
    }

    /// NULL and parameters take the type that their place asks for.
    fn retype(&mut self, scalar: ScalarId, to: DataType) -> Option<ScalarId> {
        let op = &self.symbols[scalar].op;
        let untyped = self.ty(scalar) == DataType::Unknown && matches!(op, Op::Literal(_) | Op::Parameter(_));
        untyped.then(|| op.clone()).map(|op| self.symbols.add(op, &[], to))
    }

    /// The two sides of a comparison. Those of an `equality` hash alike, unless one is a constant that cannot.
    pub(super) fn comparable(&mut self, mut sides: [ScalarId; 2], equality: bool, span: Span) -> Result<[ScalarId; 2]> {
        let types = sides.map(|side| self.ty(side));
        match types {
            [a, b] if a == b => return Ok(sides),
            [DataType::Text(_), DataType::Text(_)] => {
                self.one_charset(&mut sides);
                return Ok(sides);
            }
            _ => {}
        }
        for at in [1, 0] {
            if let Some(converted) = self.literal_like(sides[at], sides[1 - at], span)? {
                sides[at] = converted;
                return Ok(sides);
            }
        }
        let [a, b] = types;
        let common = match (a, b) {
            (DataType::Unknown | DataType::Large(_), _) | (_, DataType::Unknown | DataType::Large(_)) => {
                return Ok(sides);
            }
            (DataType::Text(_), other) | (other, DataType::Text(_)) if converts(a, b) => {
                if other.is_numeric() {
                    DataType::Float
                } else {
                    other
                }
            }
            (DataType::Date, DataType::Timestamp { .. }) | (DataType::Timestamp { .. }, DataType::Date) => {
                DataType::Date
            }
            (DataType::Period(_), DataType::Period(_)) => return Ok(sides),
            (interval @ (DataType::Interval { .. } | DataType::Time { .. }), number)
            | (number, interval @ (DataType::Interval { .. } | DataType::Time { .. }))
                if number.is_numeric() =>
            {
                interval
            }
            _ => {
                let numeric = |ty| if ty == DataType::Date { DataType::Integer } else { ty };
                let common = numeric(a).common(numeric(b));
                let common = common.ok_or_else(|| span.mismatch(format!("{a:#} cannot be compared with {b:#}")))?;
                let constant = sides.iter().position(|&side| self.is_constant(side));
                match constant {
                    _ if !equality || a.hash_family() == b.hash_family() => return Ok(sides),
                    Some(at) if types[at].fits(types[1 - at]) => types[1 - at],
                    Some(_) => return Ok(sides),
                    None => common,
                }
            }
        };
        for (side, ty) in sides.iter_mut().zip(types).filter(|(_, ty)| ty.hash_family() != common.hash_family()) {
            let keeps_digits =
                |value: &&Value| common != DataType::Float || value.exact().is_none_or(Decimal::fits_float);
            let number = self.symbols.value(*side).filter(|_| ty.is_numeric()).filter(keeps_digits);
            let exact = number.and_then(|value| value.cast(common).ok());
            *side = match exact {
                Some(value) => self.symbols.literal(value, common),
                None => self.implicit_cast(*side, None, common),
            };
        }
        Ok(sides)
    }

    /// A literal or parameter in the type of what it is compared with, if that keeps its meaning.
    fn literal_like(&mut self, scalar: ScalarId, other: ScalarId, span: Span) -> Result<Option<ScalarId>> {
        let (from, to) = (self.ty(scalar), self.ty(other));
        if let Some(typed) = self.retype(scalar, to) {
            return Ok(Some(typed));
        }
        let value = match self.symbols.value(scalar) {
            Some(Value::Text(text)) if to.is_numeric() => {
                let number = bare_number(text).cast(DataType::Number).map_err(|_| not_a(text, "number", span))?;
                let number = self.literal(number.canonical(from.collation(from)));
                return Ok(Some(self.literal_like(number, other, span)?.unwrap_or(number)));
            }
            Some(Value::Text(text)) if is_moment(to) => {
                let format = self.inherited_format(other);
                return self.moment(scalar, &text.clone(), format.as_deref(), to, span).map(Some);
            }
            Some(value) if from.is_numeric() && (to.is_numeric() || to == DataType::Date) => {
                // A FLOAT literal makes the comparison one of floats.
                value.cast_exactly(to).filter(|_| from != DataType::Float)
            }
            _ => None,
        };
        Ok(value.map(|value| self.symbols.literal(value, to)))
    }

    /// A text literal as a date, time or timestamp. One that only its FORMAT can explain is left to run time.
    fn moment(
        &mut self,
        scalar: ScalarId,
        text: &str,
        format: Option<&str>,
        to: DataType,
        span: Span,
    ) -> Result<ScalarId> {
        let formatted = format.and_then(|format| types::read_formatted(text, format, to));
        let has_year = text.len() >= 10 || matches!(to, DataType::Time { .. });
        let plain = || Value::text(text).cast(to).ok().filter(|_| has_year && !types::has_zone(text));
        match formatted.or_else(plain) {
            Some(value) => Ok(self.symbols.literal(value, to)),
            None if !text.contains(|digit: char| digit.is_ascii_digit()) => Err(not_a(text, to, span)),
            // The default format of dates differs between systems, but none reads an ISO date that does not exist.
            None if to == DataType::Date
                && text.len() == 10
                && text.match_indices('-').map(|(at, _)| at).eq([4, 7]) =>
            {
                Err(not_a(text, to, span))
            }
            None => Ok(self.implicit_cast(scalar, format.map(SmolStr::new), to)),
        }
    }

    /// Brings texts into one character set. Constants go to LATIN if all else is LATIN and they can; otherwise what
    /// is LATIN goes to UNICODE.
    pub(super) fn one_charset(&mut self, scalars: &mut [ScalarId]) {
        let has = |scalar, charset| self.ty(scalar).text().is_some_and(|text| text.charset == charset);
        if [Charset::Latin, Charset::Unicode].iter().any(|&charset| !scalars.iter().any(|&it| has(it, charset))) {
            return;
        }
        let fits_latin = |scalar: ScalarId| match self.symbols.value(scalar) {
            Some(value) => is_latin(value),
            None => {
                self.is_constant(scalar) && self.symbols.eval_constant(scalar, None).as_ref().is_ok_and(is_latin)
                    || self.is_constant(scalar) && self.symbols[scalar].args.is_empty()
            }
        };
        let latin = scalars.iter().all(|&scalar| !has(scalar, Charset::Unicode) || fits_latin(scalar));
        for scalar in scalars {
            *scalar = self.translated(*scalar, if latin { Charset::Latin } else { Charset::Unicode });
        }
    }

    fn translated(&mut self, scalar: ScalarId, charset: Charset) -> ScalarId {
        let Some(text) = self.ty(scalar).text().filter(|text| text.charset != charset) else { return scalar };
        let ty = DataType::Text(TextType { charset, ..text });
        match self.symbols.value(scalar) {
            Some(value) if charset == Charset::Unicode || is_latin(value) => self.symbols.literal(value.clone(), ty),
            _ => self.symbols.add(Op::Translate { with_error: false, implicit: true }, &[scalar], ty),
        }
    }

    /// The type of a CASE or COALESCE with these results, which are converted where they do not mix as they are.
    pub(super) fn unify(&mut self, results: &mut [ScalarId], span: Span) -> Result<DataType> {
        let types = || results.iter().map(|&result| self.ty(result));
        let moment = types().filter(|&ty| is_moment(ty)).max();
        let has_text = types().any(|ty| ty.text().is_some());
        for result in results.iter_mut() {
            let ty = self.ty(*result);
            match moment {
                Some(moment)
                    if ty != DataType::Unknown
                        && ty.common(moment).is_none()
                        && (self.is_constant(*result) || ty == DataType::Date) =>
                {
                    *result = self.assign(*result, None, moment, span)?;
                }
                None if has_text && ty.is_numeric() => *result = self.as_text(*result, None, span)?,
                _ => {}
            }
        }
        self.one_charset(results);
        results.iter().map(|&result| self.ty(result)).try_fold(DataType::Unknown, |all, ty| {
            all.common(ty).ok_or_else(|| span.mismatch(format!("the results mix {all:#} with {ty:#}")))
        })
    }

    /// A value as exactly the type of the column, parameter or union that takes it. `format` is that of the value
    /// if it goes to text, and of the target if text goes there.
    pub fn assign(&mut self, scalar: ScalarId, format: Option<&str>, to: DataType, span: Span) -> Result<ScalarId> {
        let from = self.ty(scalar);
        if from == to || to == DataType::Unknown {
            return Ok(scalar);
        }
        if let Some(typed) = self.retype(scalar, to) {
            return Ok(typed);
        }
        if !converts(from, to) {
            return Err(span.mismatch(format!("{from:#} cannot be converted to {to:#}")));
        }
        match (self.symbols.value(scalar), to) {
            (Some(Value::Text(text)), _) if is_moment(to) => self.moment(scalar, &text.clone(), format, to, span),
            (Some(value), _)
                if from.is_numeric()
                    && to.is_numeric()
                    && let Some(value) = value.cast_exactly(to) =>
            {
                Ok(self.symbols.literal(value, to))
            }
            (_, DataType::Text(text)) if from.text().is_some() => {
                let scalar = self.translated(scalar, text.charset);
                Ok(if self.ty(scalar) == to { scalar } else { self.implicit_cast(scalar, None, to) })
            }
            (_, DataType::Text(_)) => {
                let format = format.map(SmolStr::new).or_else(|| self.inherited_format(scalar));
                Ok(self.implicit_cast(scalar, format, to))
            }
            _ => {
                let format = format.filter(|_| from.text().is_some());
                Ok(self.implicit_cast(scalar, format.map(SmolStr::new), to))
            }
        }
    }

    /// An operand where text is wanted.
    pub(super) fn text(&mut self, expr: &Expr<'a>) -> Result<ScalarId> {
        let scalar = self.value(expr)?;
        self.operand_as_text(scalar, expr)
    }

    pub(super) fn operand_as_text(&mut self, scalar: ScalarId, expr: &Expr<'a>) -> Result<ScalarId> {
        if self.ty(scalar).text().is_some() {
            Ok(scalar)
        } else {
            self.as_text(scalar, self.format_of(expr), expr.span)
        }
    }

    pub(super) fn as_text(&mut self, scalar: ScalarId, format: Option<SmolStr>, span: Span) -> Result<ScalarId> {
        /// Room for a value whose format we do not know.
        const ANY_FORMAT: u32 = 255;
        let length = match self.ty(scalar) {
            DataType::Text(_) => return Ok(scalar),
            DataType::Large(_) => types::LONGEST / 2,
            ty => {
                let format = format.clone().or_else(|| self.inherited_format(scalar));
                ty.formatted_width(format.as_deref()).unwrap_or(ANY_FORMAT)
            }
        };
        self.assign(scalar, format.as_deref(), DataType::Text(types::default_text(&self.catalog.system, length)), span)
    }

    /// An operand where a number is wanted: text is read as FLOAT, and a date is its integer.
    pub(super) fn as_number(&mut self, scalar: ScalarId, span: Span) -> Result<ScalarId> {
        match (self.ty(scalar), self.symbols.value(scalar)) {
            (_, Some(Value::Text(text))) => {
                let number = bare_number(text).cast(DataType::Float).map_err(|_| not_a(text, "number", span))?;
                Ok(self.literal(number))
            }
            (DataType::Text(_), _) => Ok(self.implicit_cast(scalar, None, DataType::Float)),
            (DataType::Date, _) => Ok(self.implicit_cast(scalar, None, DataType::Integer)),
            (ty, _) if ty.is_numeric() || matches!(ty, DataType::Unknown | DataType::Interval { .. }) => Ok(scalar),
            (DataType::Time { .. } | DataType::Timestamp { .. }, _) => Ok(scalar),
            (ty, _) => Err(span.mismatch(format!("expected a number, but this is {ty:#}"))),
        }
    }
}

/// Teradata reads a number past a currency sign and the commas that group its digits.
fn bare_number(text: &str) -> Value {
    Value::text(text.replace(['$', ','], ""))
}
