//! Teradata's implicit conversions, made explicit. A constant is converted rather than a column.

use smol_str::SmolStr;
use spoolcast_algebra::{Charset, DataType, Decimal, Op, ScalarId, TextType, Value};

use super::Binder;
use super::value::not_a;
use crate::ast::Expr;
use crate::error::{Result, Span};
use crate::language::literals::{self, is_latin};
use crate::language::types::{self, is_datetime};

/// The length of `YYYY-MM-DD`. A shorter text cannot hold a day with all of its year.
pub(super) const ISO_DATE_LENGTH: usize = 10;

/// Room for the text of a value whose type or format is not known (assumed).
pub(super) const UNKNOWN_TEXT_LENGTH: u32 = 255;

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

/// How far the two sides of a comparison are brought together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Alignment {
    Comparable,
    /// Equal values also hash alike, unless one side is a constant that cannot.
    Hashable,
}

impl<'a> Binder<'a> {
    fn is_constant(&self, scalar: ScalarId) -> bool {
        self.symbols[scalar].columns.is_empty()
    }

    fn implicit_cast(&mut self, scalar: ScalarId, format: Option<SmolStr>, to: DataType) -> ScalarId {
        if to == DataType::Date && self.symbols[scalar].op.is_current_timestamp() {
            return self.today();
        }
        self.symbols.add(Op::Cast { format, implicit: true }, &[scalar], to)
    }

    /// NULL and parameters take the type that their place asks for.
    fn retype(&mut self, scalar: ScalarId, to: DataType) -> Option<ScalarId> {
        let op = &self.symbols[scalar].op;
        if self.ty(scalar) != DataType::Unknown || !matches!(op, Op::Literal(_) | Op::Parameter(_)) {
            return None;
        }
        Some(self.symbols.add(op.clone(), &[], to))
    }

    /// Converts the two sides of a comparison.
    pub(super) fn align(
        &mut self,
        mut sides: [ScalarId; 2],
        alignment: Alignment,
        span: Span,
    ) -> Result<[ScalarId; 2]> {
        let [left, right] = sides;
        if self.ty(left) == self.ty(right) {
            return Ok(sides);
        }
        if self.ty(left).text().is_some() && self.ty(right).text().is_some() {
            self.unify_charsets(&mut sides);
            return Ok(sides);
        }
        if let Some(right) = self.literal_like(right, left, span)? {
            return Ok([left, right]);
        }
        if let Some(left) = self.literal_like(left, right, span)? {
            return Ok([left, right]);
        }
        match self.comparison_type(sides, alignment, span)? {
            Some(common) => Ok(sides.map(|side| self.in_hash_family(side, common))),
            None => Ok(sides),
        }
    }

    /// The type in which two values of different types are compared; `None` if they are compared as they are.
    fn comparison_type(&self, sides: [ScalarId; 2], alignment: Alignment, span: Span) -> Result<Option<DataType>> {
        use DataType::*;
        let [left, right] = sides.map(|side| self.ty(side));
        Ok(match (left, right) {
            (Unknown | Large(_), _) | (_, Unknown | Large(_)) | (Period(_), Period(_)) => None,
            (Text(_), other) | (other, Text(_)) if converts(left, right) => {
                Some(if other.is_numeric() { Float } else { other })
            }
            (Date, Timestamp { .. }) | (Timestamp { .. }, Date) => Some(Date),
            (Interval { .. } | Time { .. }, number) if number.is_numeric() => Some(left),
            (number, Interval { .. } | Time { .. }) if number.is_numeric() => Some(right),
            _ => {
                let as_number = |ty| if ty == Date { Integer } else { ty };
                let Some(common) = as_number(left).common(as_number(right)) else {
                    return Err(span.mismatch(format!("{left:#} cannot be compared with {right:#}")));
                };
                if alignment == Alignment::Comparable || left.hash_family() == right.hash_family() {
                    None
                } else if self.is_constant(sides[0]) {
                    left.fits(right).then_some(right)
                } else if self.is_constant(sides[1]) {
                    right.fits(left).then_some(left)
                } else {
                    Some(common)
                }
            }
        })
    }

    /// A value that hashes as those of the type `to` do. A number stays a literal if it keeps its digits.
    fn in_hash_family(&mut self, scalar: ScalarId, to: DataType) -> ScalarId {
        let from = self.ty(scalar);
        if from.hash_family() == to.hash_family() {
            return scalar;
        }
        if from.is_numeric()
            && let Some(value) = self.symbols.value(scalar)
            && (to != DataType::Float || value.exact().is_none_or(Decimal::fits_float))
            && let Ok(converted) = value.cast(to)
        {
            return self.symbols.literal(converted, to);
        }
        self.implicit_cast(scalar, None, to)
    }

    /// A literal or parameter in the type of what it is compared with, if that keeps its meaning.
    fn literal_like(&mut self, scalar: ScalarId, other: ScalarId, span: Span) -> Result<Option<ScalarId>> {
        let from = self.ty(scalar);
        let to = self.ty(other);
        if let Some(typed) = self.retype(scalar, to) {
            return Ok(Some(typed));
        }
        let value = match self.symbols.value(scalar) {
            Some(Value::Text(text)) if to.is_numeric() => {
                let number = bare_number(text).cast(DataType::Number).map_err(|_| not_a(text, "number", span))?;
                let number = self.literal(number.canonical(from.collation(from)));
                return Ok(Some(self.literal_like(number, other, span)?.unwrap_or(number)));
            }
            Some(Value::Text(text)) if is_datetime(to) => {
                let format = self.inherited_format(other);
                return self.datetime_literal(scalar, &text.clone(), format.as_deref(), to, span).map(Some);
            }
            // A FLOAT literal makes the comparison one of floats.
            Some(_) if from == DataType::Float => None,
            Some(value) if from.is_numeric() && (to.is_numeric() || to == DataType::Date) => value.cast_exactly(to),
            _ => None,
        };
        Ok(value.map(|value| self.symbols.literal(value, to)))
    }

    /// A text literal as a date, time or timestamp. One that only its FORMAT can explain is left to run time.
    fn datetime_literal(
        &mut self,
        scalar: ScalarId,
        text: &str,
        format: Option<&str>,
        to: DataType,
        span: Span,
    ) -> Result<ScalarId> {
        if let Some(value) = format.and_then(|format| literals::read_formatted(text, format, to)) {
            return Ok(self.symbols.literal(value, to));
        }
        let is_spelled_out = text.len() >= ISO_DATE_LENGTH || matches!(to, DataType::Time { .. });
        if is_spelled_out
            && !literals::has_zone(text)
            && let Ok(value) = Value::text(text).cast(to)
        {
            return Ok(self.symbols.literal(value, to));
        }
        // The default format of dates differs between systems, but none reads an ISO date that does not exist.
        let has_digits = text.contains(|character: char| character.is_ascii_digit());
        if !has_digits || to == DataType::Date && looks_like_iso_date(text) {
            return Err(not_a(text, to, span));
        }
        Ok(self.implicit_cast(scalar, format.map(SmolStr::new), to))
    }

    /// Brings texts into one character set. Constants go to LATIN if all else is LATIN and they can; otherwise what
    /// is LATIN goes to UNICODE.
    pub(super) fn unify_charsets(&mut self, scalars: &mut [ScalarId]) {
        let is_in = |scalar, charset| self.ty(scalar).text().is_some_and(|text| text.charset == charset);
        let any_is_in = |charset| scalars.iter().any(|&scalar| is_in(scalar, charset));
        if !any_is_in(Charset::Latin) || !any_is_in(Charset::Unicode) {
            return;
        }
        let all_fit = scalars.iter().all(|&scalar| !is_in(scalar, Charset::Unicode) || self.fits_latin(scalar));
        let charset = if all_fit { Charset::Latin } else { Charset::Unicode };
        for scalar in scalars {
            *scalar = self.translated(*scalar, charset);
        }
    }

    /// Whether a text is a constant that LATIN can hold. A parameter or a value such as USER is taken to be one.
    fn fits_latin(&self, scalar: ScalarId) -> bool {
        if let Some(value) = self.symbols.value(scalar) {
            return is_latin(value);
        }
        self.is_constant(scalar)
            && (self.symbols[scalar].args.is_empty()
                || self.symbols.eval_constant(scalar, None).as_ref().is_ok_and(is_latin))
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
        let datetime = types().filter(|&ty| is_datetime(ty)).max();
        let has_text = types().any(|ty| ty.text().is_some());
        for result in results.iter_mut() {
            let ty = self.ty(*result);
            if let Some(datetime) = datetime {
                let mixes = ty == DataType::Unknown || ty.common(datetime).is_some();
                if !mixes && (self.is_constant(*result) || ty == DataType::Date) {
                    *result = self.assign(*result, None, datetime, span)?;
                }
            } else if has_text && ty.is_numeric() {
                *result = self.as_text(*result, None, span)?;
            }
        }
        self.unify_charsets(results);
        let mut common = DataType::Unknown;
        for &result in results.iter() {
            let ty = self.ty(result);
            common =
                common.common(ty).ok_or_else(|| span.mismatch(format!("the results mix {common:#} with {ty:#}")))?;
        }
        Ok(common)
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
            (Some(Value::Text(text)), _) if is_datetime(to) => {
                self.datetime_literal(scalar, &text.clone(), format, to, span)
            }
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
            _ if from.text().is_some() => Ok(self.implicit_cast(scalar, format.map(SmolStr::new), to)),
            _ => Ok(self.implicit_cast(scalar, None, to)),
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
        let length = match self.ty(scalar) {
            DataType::Text(_) => return Ok(scalar),
            DataType::Large(_) => types::LONGEST_UNICODE,
            ty => {
                let format = format.clone().or_else(|| self.inherited_format(scalar));
                ty.formatted_width(format.as_deref()).unwrap_or(UNKNOWN_TEXT_LENGTH)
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

fn looks_like_iso_date(text: &str) -> bool {
    let dashes = |text| str::match_indices(text, '-').map(|(at, _)| at);
    text.len() == ISO_DATE_LENGTH && dashes(text).eq(dashes("YYYY-MM-DD"))
}
