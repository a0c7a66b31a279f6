//! The one evaluator of scalars, behind both constant folding and replay.

pub mod aggregates;
mod arithmetic;
mod dates;
mod functions;

use jiff::civil::Date;
use recursive::recursive;
use smallvec::SmallVec;

use crate::ids::{ColumnId, ScalarId};
use crate::scalars::eval::arithmetic::arithmetic;
use crate::scalars::scalar::{Arithmetic, Op, Scalar};
use crate::scalars::symbols::Symbols;
use crate::values::decimal::Decimal;
use crate::values::error::EvalError;
use crate::values::time::MICROSECOND_SCALE;
use crate::values::truth;
use crate::values::types::{Collation, Unit};
use crate::values::value::Value;

/// What a scalar reads.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    /// The value of each column.
    pub column: &'a dyn Fn(ColumnId) -> Value,
    /// CURRENT_DATE, if it is known.
    pub today: Option<Date>,
}

/// The SUB control character, which TRANSLATE ... WITH ERROR puts for a letter that it cannot translate.
const SUBSTITUTE: char = '\u{1a}';

impl Symbols {
    /// The value of a scalar that reads no columns.
    pub fn eval_constant(&self, scalar: ScalarId, today: Option<Date>) -> Result<Value, EvalError> {
        if !self[scalar].columns.is_empty() {
            return Err(self.unsupported(scalar));
        }
        self.eval(scalar, Row { column: &|_| Value::Null, today })
    }

    /// The value of a scalar in one row.
    #[recursive]
    pub fn eval(&self, scalar: ScalarId, row: Row) -> Result<Value, EvalError> {
        let Scalar { op, args, ty, .. } = &self[scalar];
        let argument = |at: usize| self.eval(args[at], row);
        let are_same = |a: &Value, b: &Value| a.compare(b, self.collation(args[0], args[1])).is_eq();
        match op {
            Op::Column(column) => Ok((row.column)(*column)),
            Op::Literal(value) => Ok(value.clone()),
            Op::And | Op::Or => self.eval_connective(op, args, row),
            Op::NotFalse => Ok(Value::Boolean(argument(0)?.truth() != Some(false))),
            Op::IsNull => Ok(Value::Boolean(argument(0)?.is_null())),
            Op::Same => Ok(Value::Boolean(are_same(&argument(0)?, &argument(1)?))),
            Op::In => self.eval_in(args[0], &args[1..], row),
            Op::Case => self.eval_case(scalar, row)?.cast(*ty),
            Op::Coalesce => self.eval_coalesce(args, row)?.cast(*ty),
            Op::NullIf => {
                let value = argument(0)?;
                Ok(if are_same(&value, &argument(1)?) { Value::Null } else { value })
            }
            _ if op.is_strict() => {
                let values = (0..args.len()).map(argument).collect::<Result<SmallVec<[Value; 3]>, _>>()?;
                if values.iter().any(Value::is_null) {
                    return Ok(Value::Null);
                }
                self.apply(scalar, &values, row.today)
            }
            _ => Err(self.unsupported(scalar)),
        }
    }

    /// AND or OR. A term that settles the result hides the errors of the others, whatever their order.
    fn eval_connective(&self, connective: &Op, terms: &[ScalarId], row: Row) -> Result<Value, EvalError> {
        let decisive = *connective == Op::Or;
        let mut result = Value::Boolean(!decisive);
        let mut failure = None;
        for &term in terms {
            match self.eval(term, row).map(|value| value.truth()) {
                Ok(Some(truth)) if truth == decisive => return Ok(Value::Boolean(decisive)),
                Ok(Some(_)) => {}
                Ok(None) => result = Value::Null,
                Err(error) => failure = Some(error),
            }
        }
        failure.map_or(Ok(result), Err)
    }

    fn eval_in(&self, tested: ScalarId, items: &[ScalarId], row: Row) -> Result<Value, EvalError> {
        let wanted = self.eval(tested, row)?;
        let mut is_found = Some(false);
        for &item in items {
            let value = self.eval(item, row)?;
            let is_equal = if wanted.is_null() || value.is_null() {
                None
            } else {
                Some(wanted.compare(&value, self.collation(tested, item)).is_eq())
            };
            is_found = truth::or(is_found, is_equal);
        }
        Ok(is_found.into())
    }

    fn eval_case(&self, case: ScalarId, row: Row) -> Result<Value, EvalError> {
        for (condition, result) in self[case].case_arms() {
            if self.eval(condition.unwrap_or(ScalarId::TRUE), row)?.truth() == Some(true) {
                return self.eval(result, row);
            }
        }
        Ok(Value::Null)
    }

    fn eval_coalesce(&self, args: &[ScalarId], row: Row) -> Result<Value, EvalError> {
        for &arg in args {
            let value = self.eval(arg, row)?;
            if !value.is_null() {
                return Ok(value);
            }
        }
        Ok(Value::Null)
    }

    /// A strict operator on arguments that are not NULL.
    fn apply(&self, scalar: ScalarId, values: &[Value], today: Option<Date>) -> Result<Value, EvalError> {
        let Scalar { op, args, ty, .. } = &self[scalar];
        let collation = if let [a, b, ..] = args[..] { self.collation(a, b) } else { Collation::CaseSpecific };
        let value = match (op, values) {
            (Op::Not, [value]) => Some(truth::not(value.truth()).into()),
            (Op::Compare(comparison), [a, b]) => Some(Value::Boolean(comparison.holds(a.compare(b, collation)))),
            (Op::Like, _) => functions::like(values, collation).map(Value::Boolean),
            (Op::Arithmetic(Arithmetic::Divide | Arithmetic::Mod), [_, b]) if b.position() == Some(0.0) => {
                return Err(EvalError::DivisionByZero);
            }
            (Op::Arithmetic(operator), [a, b]) => arithmetic(*operator, a, b, *ty),
            (Op::Negate, [value]) => arithmetic(Arithmetic::Multiply, value, &Value::Integer(-1), *ty),
            (Op::Concat, _) => Some(Value::text(values.iter().map(|value| format!("{value:#}")).collect::<String>())),
            (Op::Cast { .. }, [value]) if ty.text().is_some() => return self.cast_to_text(scalar, value),
            (Op::Cast { format: Some(format), .. }, [Value::Text(_)]) if !format.eq_ignore_ascii_case("YYYY-MM-DD") => {
                return Err(self.unsupported(scalar));
            }
            (Op::Translate { with_error: true, .. }, [Value::Text(text)]) => ty.text().map(|to| {
                Value::Text(
                    text.chars().map(|letter| if to.charset.has(letter) { letter } else { SUBSTITUTE }).collect(),
                )
            }),
            (Op::Cast { .. } | Op::Translate { .. }, [value]) => return value.cast(*ty),
            (Op::Extract(unit), [value]) => extract(*unit, value),
            (Op::Function(function), _) if function.is_of_dates() => {
                return dates::call(*function, values).ok_or_else(|| self.unsupported(scalar));
            }
            (Op::Function(function), _) => functions::call(*function, values, collation, today),
            _ => None,
        };
        let value = value.ok_or_else(|| EvalError::OutOfRange(self.show(scalar).to_string()))?;
        if ty.is_numeric() { value.cast(*ty) } else { Ok(value) }
    }

    /// A number or date is laid out by its FORMAT first. CAST then takes a number's blanks off, which an implicit
    /// conversion keeps.
    fn cast_to_text(&self, cast: ScalarId, value: &Value) -> Result<Value, EvalError> {
        let Scalar { op: Op::Cast { format, implicit }, args, ty, .. } = &self[cast] else { unreachable!() };
        let from = self[args[0]].ty;
        let text = match value {
            Value::Text(_) => value.clone(),
            _ => {
                let laid_out = value.formatted(from, format.as_deref()).ok_or_else(|| self.unsupported(cast))?;
                Value::text(if from.is_numeric() && !implicit { laid_out.trim() } else { &laid_out })
            }
        };
        if self.ansi_mode {
            // Cutting a text short is an error there.
            return text.cast_exactly(*ty).ok_or_else(|| EvalError::Conversion { value: text.to_string(), to: *ty });
        }
        text.cast(*ty)
    }

    fn unsupported(&self, scalar: ScalarId) -> EvalError {
        EvalError::Unsupported(self.show(scalar).to_string())
    }
}

fn extract(unit: Unit, value: &Value) -> Option<Value> {
    let moment = match *value {
        Value::Date(date) => date.into(),
        Value::Time(time) => Date::ZERO.to_datetime(time),
        Value::Timestamp(moment) => moment,
        _ => return None,
    };
    Some(Value::Integer(match unit {
        Unit::Year => moment.year().into(),
        Unit::Month => moment.month().into(),
        Unit::Day => moment.day().into(),
        Unit::Hour => moment.hour().into(),
        Unit::Minute => moment.minute().into(),
        Unit::Second => {
            let units = i128::from(moment.second()) * 1_000_000 + i128::from(moment.subsec_nanosecond() / 1_000);
            return Some(Value::Decimal(Decimal { units, scale: MICROSECOND_SCALE }));
        }
    }))
}
