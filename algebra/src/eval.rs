//! The one evaluator of scalars, behind both constant folding and replay.

use jiff::civil::Date;
use jiff::{SignedDuration, Span};
use recursive::recursive;

use crate::value::MICROSECONDS_A_DAY;
use crate::{Arithmetic, Collation, ColumnId, DataType, Decimal, Op, Scalar, ScalarId, Symbols, Unit, Value};

mod aggregates;
mod functions;

pub use aggregates::Accumulator;

/// Why a scalar has no value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum EvalError {
    #[error("{value} cannot be converted to {to}")]
    Conversion { value: String, to: DataType },
    #[error("division by zero")]
    DivisionByZero,
    #[error("{0} overflows or has no result for its arguments")]
    OutOfRange(String),
    #[error("{0} cannot be evaluated")]
    Unsupported(String),
}

/// What a scalar reads.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub column: &'a dyn Fn(ColumnId) -> Value,
    /// CURRENT_DATE, if it is known.
    pub today: Option<Date>,
}

/// OR under three-valued logic.
pub(crate) fn or(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    if a == Some(true) || b == Some(true) { Some(true) } else { a.and(b) }
}

impl Symbols {
    /// The value of a scalar that reads no columns.
    pub fn eval_constant(&self, scalar: ScalarId, today: Option<Date>) -> Result<Value, EvalError> {
        match self[scalar].columns.is_empty() {
            true => self.eval(scalar, Row { column: &|_| Value::Null, today }),
            false => Err(self.unsupported(scalar)),
        }
    }

    /// The value of a scalar in one row.
    #[recursive]
    pub fn eval(&self, scalar: ScalarId, row: Row) -> Result<Value, EvalError> {
        let Scalar { op, args, ty, .. } = &self[scalar];
        let eval = |&arg: &ScalarId| self.eval(arg, row);
        let order = |a: &Value, b: &Value, at: usize| a.compare(b, self.collation(args[0], args[at]));
        Ok(match op {
            Op::Column(column) => (row.column)(*column),
            Op::Literal(value) => value.clone(),
            Op::And | Op::Or => {
                let flip = |truth: Option<bool>| truth.map(|truth| truth == (*op == Op::Or));
                let mut any = Some(false);
                // A term that settles the result hides the errors of the others, whatever their order.
                let mut failure = None;
                for term in args {
                    match eval(term) {
                        Ok(value) => any = or(any, flip(value.truth())),
                        Err(error) => failure = Some(error),
                    }
                    if any == Some(true) {
                        return Ok(flip(any).into());
                    }
                }
                failure.map_or(Ok(flip(any).into()), Err)?
            }
            Op::NotFalse => Value::Boolean(eval(&args[0])?.truth() != Some(false)),
            Op::IsNull => Value::Boolean(eval(&args[0])?.is_null()),
            Op::Same => Value::Boolean(order(&eval(&args[0])?, &eval(&args[1])?, 1).is_eq()),
            Op::In => {
                let (tested, mut any) = (eval(&args[0])?, Some(false));
                for (at, item) in args.iter().enumerate().skip(1) {
                    let item = eval(item)?;
                    any = or(any, (!tested.is_null() && !item.is_null()).then(|| order(&tested, &item, at).is_eq()));
                }
                any.into()
            }
            Op::Case => {
                for arm in args.chunks(2) {
                    if arm.len() == 1 || eval(&arm[0])?.truth() == Some(true) {
                        return eval(&arm[arm.len() - 1])?.cast(*ty);
                    }
                }
                Value::Null
            }
            Op::Coalesce => {
                args.iter().map(eval).find(|value| value != &Ok(Value::Null)).unwrap_or(Ok(Value::Null))?.cast(*ty)?
            }
            Op::NullIf => {
                let value = eval(&args[0])?;
                if order(&value, &eval(&args[1])?, 1).is_eq() { Value::Null } else { value }
            }
            _ if op.is_strict() => {
                let values = args.iter().map(eval).collect::<Result<smallvec::SmallVec<[Value; 3]>, _>>()?;
                if values.iter().any(Value::is_null) { Value::Null } else { self.apply(scalar, &values, row.today)? }
            }
            _ => return Err(self.unsupported(scalar)),
        })
    }

    /// A strict operator on arguments that are not NULL.
    fn apply(&self, scalar: ScalarId, values: &[Value], today: Option<Date>) -> Result<Value, EvalError> {
        let Scalar { op, args, ty, .. } = &self[scalar];
        let collation = if let [a, b, ..] = args[..] { self.collation(a, b) } else { Collation::CaseSpecific };
        let value = match (op, values) {
            (Op::Not, [value]) => Some(value.truth().map(|truth| !truth).into()),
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
                Value::Text(text.chars().map(|letter| if to.charset.has(letter) { letter } else { '\u{1a}' }).collect())
            }),
            (Op::Cast { .. } | Op::Translate { .. }, [value]) => return value.cast(*ty),
            (Op::Extract(unit), [value]) => extract(*unit, value),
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
            return text.cast_exactly(*ty).ok_or_else(|| EvalError::Conversion { value: text.to_string(), to: *ty });
        }
        text.cast(*ty)
    }

    fn unsupported(&self, scalar: ScalarId) -> EvalError {
        EvalError::Unsupported(self.show(scalar).to_string())
    }
}

/// `None` on overflow, or for an impossible day. Integer division truncates; decimal division rounds to `ty`.
fn arithmetic(operator: Arithmetic, a: &Value, b: &Value, ty: DataType) -> Option<Value> {
    use {Arithmetic::*, Value as V};
    let signed = |amount: i64| if operator == Subtract { amount.checked_neg() } else { Some(amount) };
    match (a, b) {
        (V::Date(a), V::Date(b)) => Some(V::Integer(a.duration_since(*b).as_hours() / 24)),
        (V::Date(date), V::Months(months)) => {
            add_months(*date, signed(*months)?).filter(|to| to.day() == date.day()).map(V::Date)
        }
        (V::Date(_), V::Microseconds(span)) => arithmetic(operator, a, &V::Integer(span / MICROSECONDS_A_DAY), ty),
        (V::Date(date), _) => {
            let days = signed(b.exact()?.split().0.try_into().ok()?)?;
            date.checked_add(Span::new().try_days(days).ok()?).ok().filter(|to| to.year() > 0).map(V::Date)
        }
        (V::Timestamp(moment), V::Months(_)) => match arithmetic(operator, &V::Date(moment.date()), b, ty)? {
            V::Date(date) => Some(V::Timestamp(date.to_datetime(moment.time()))),
            _ => None,
        },
        (V::Timestamp(moment), V::Microseconds(span)) => {
            moment.checked_add(SignedDuration::from_micros(signed(*span)?)).ok().map(V::Timestamp)
        }
        (V::Time(time), V::Microseconds(span)) => {
            Some(V::Time(time.wrapping_add(SignedDuration::from_micros(signed(*span)?))))
        }
        (_, V::Date(_) | V::Timestamp(_) | V::Time(_)) => arithmetic(operator, b, a, ty),
        (V::Months(_) | V::Microseconds(_), _) | (_, V::Months(_) | V::Microseconds(_)) => {
            let amount = float_arithmetic(operator, a.position()?, b.position()?)? as i64;
            Some(if matches!((a, b), (V::Months(_), _) | (_, V::Months(_))) {
                V::Months(amount)
            } else {
                V::Microseconds(amount)
            })
        }
        (V::Integer(a), V::Integer(b)) if operator == Divide && ty.is_integer() => a.checked_div(*b).map(V::Integer),
        _ if ty != DataType::Float
            && let Some((a, b)) = a.exact().zip(b.exact()) =>
        {
            exact_arithmetic(operator, a, b, ty.digits().map_or(12, |(_, scale)| scale)).map(V::Decimal)
        }
        _ => float_arithmetic(operator, a.position()?, b.position()?).map(V::float),
    }
}

fn exact_arithmetic(operator: Arithmetic, a: Decimal, b: Decimal, scale: u8) -> Option<Decimal> {
    match operator {
        Arithmetic::Add => a.checked_add(b),
        Arithmetic::Subtract => a.checked_add(-b),
        Arithmetic::Multiply => a.checked_mul(b),
        Arithmetic::Divide => a.checked_div(b, scale),
        Arithmetic::Mod => a.checked_rem(b),
        Arithmetic::Power => None,
    }
}

fn float_arithmetic(operator: Arithmetic, a: f64, b: f64) -> Option<f64> {
    let result = match operator {
        Arithmetic::Add => a + b,
        Arithmetic::Subtract => a - b,
        Arithmetic::Multiply => a * b,
        Arithmetic::Divide => a / b,
        Arithmetic::Mod => a % b,
        Arithmetic::Power => a.powf(b),
    };
    result.is_finite().then_some(result)
}

/// Stops at the last day of a shorter month.
fn add_months(date: Date, months: i64) -> Option<Date> {
    date.checked_add(Span::new().try_months(months).ok()?).ok().filter(|to| to.year() > 0)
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
            return Some(Value::Decimal(Decimal { units, scale: 6 }));
        }
    }))
}
