//! Arithmetic on numbers, dates, times and intervals that are not NULL.

use jiff::civil::Date;
use jiff::{SignedDuration, Span};

use crate::scalars::scalar::Arithmetic;
use crate::values::decimal::Decimal;
use crate::values::time::{MICROSECONDS_A_DAY, SECONDS_A_DAY};
use crate::values::types::DataType;
use crate::values::value::Value;

/// The digits kept of a quotient of NUMBERs, which have no scale of their own. Assumed.
const NUMBER_QUOTIENT_SCALE: u8 = 12;

/// `None` on overflow, or for an impossible day. Integer division truncates; decimal division rounds to `ty`.
pub fn arithmetic(operator: Arithmetic, a: &Value, b: &Value, ty: DataType) -> Option<Value> {
    let signed = |amount: i64| if operator == Arithmetic::Subtract { amount.checked_neg() } else { Some(amount) };
    let on_floats = || float_arithmetic(operator, a.position()?, b.position()?);
    match (a, b) {
        (Value::Date(a), Value::Date(b)) => Some(Value::Integer(a.duration_since(*b).as_secs() / SECONDS_A_DAY)),
        (Value::Date(date), Value::Months(months)) => add_months_exactly(*date, signed(*months)?).map(Value::Date),
        (Value::Date(date), Value::Microseconds(span)) => add_days(*date, signed(span / MICROSECONDS_A_DAY)?),
        (Value::Date(date), days) => add_days(*date, signed(days.exact()?.whole().try_into().ok()?)?),
        (Value::Timestamp(moment), Value::Months(months)) => {
            let date = add_months_exactly(moment.date(), signed(*months)?)?;
            Some(Value::Timestamp(date.to_datetime(moment.time())))
        }
        (Value::Timestamp(moment), Value::Microseconds(span)) => {
            let sum = moment.checked_add(SignedDuration::from_micros(signed(*span)?)).ok()?;
            is_in_calendar(sum.date()).then_some(Value::Timestamp(sum))
        }
        (Value::Time(time), Value::Microseconds(span)) => {
            Some(Value::Time(time.wrapping_add(SignedDuration::from_micros(signed(*span)?))))
        }
        // Swapping two such operands would go on for ever.
        (Value::Timestamp(_) | Value::Time(_), _) => None,
        (_, Value::Date(_) | Value::Timestamp(_) | Value::Time(_)) => arithmetic(operator, b, a, ty),
        (Value::Months(_), _) | (_, Value::Months(_)) => Some(Value::Months(on_floats()? as i64)),
        (Value::Microseconds(_), _) | (_, Value::Microseconds(_)) => Some(Value::Microseconds(on_floats()? as i64)),
        (Value::Integer(a), Value::Integer(b)) if operator == Arithmetic::Divide && ty.is_integer() => {
            a.checked_div(*b).map(Value::Integer)
        }
        _ => match (a.exact(), b.exact()) {
            (Some(a), Some(b)) if ty != DataType::Float => {
                let scale = ty.digits().map_or(NUMBER_QUOTIENT_SCALE, |(_, scale)| scale);
                exact_arithmetic(operator, a, b, scale).map(Value::Decimal)
            }
            _ => on_floats().map(Value::float),
        },
    }
}

fn add_days(date: Date, days: i64) -> Option<Value> {
    add_span(date, Span::new().try_days(days).ok()?).map(Value::Date)
}

/// As ADD_MONTHS does, which stops at the last day of a shorter month.
pub fn add_months(date: Date, months: i64) -> Option<Date> {
    add_span(date, Span::new().try_months(months).ok()?)
}

/// As adding an interval does, which fails where the month has no such day.
fn add_months_exactly(date: Date, months: i64) -> Option<Date> {
    add_months(date, months).filter(|sum| sum.day() == date.day())
}

/// `None` outside the calendar.
pub fn add_span(date: Date, span: Span) -> Option<Date> {
    date.checked_add(span).ok().filter(|&sum| is_in_calendar(sum))
}

/// Teradata's calendar starts with the year 1.
fn is_in_calendar(date: Date) -> bool {
    date.year() > 0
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
