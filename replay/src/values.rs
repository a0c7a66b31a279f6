//! The values that tell statements apart: plain ones, those around a literal, and a type's extremes.

use itertools::Itertools;
use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time, date};
use spoolcast_algebra::{DataType, Decimal, Unit, Value};

/// The day that plain dates count from.
const FIRST_DAY: Date = date(2020, 1, 1);
/// A number up to this may be a length or a position in a text.
const LONGEST_TEXT: usize = 40;
const LETTERS: u64 = 26;

/// One of a type's plain values, which any engine reads and compares alike. Other numbers give other values, as far as
/// the type has them. `None` if we have no values of the type.
pub fn plain(ty: DataType, number: u64) -> Option<Value> {
    let steps = i64::try_from(number).ok()?;
    match ty {
        DataType::Text(text) => {
            let higher = std::iter::successors(Some(number), |rest| (rest / LETTERS).checked_sub(1));
            let letters = higher.map(|rest| char::from(b'A' + (rest % LETTERS) as u8));
            Value::text(letters.take(text.length as usize).collect::<String>()).cast(ty).ok()
        }
        DataType::Bytes { .. } => Value::Bytes(number.to_le_bytes().into()).cast(ty).ok(),
        DataType::Date => shifted(&Value::Date(FIRST_DAY), ty, steps),
        DataType::Time { .. } => shifted(&Value::Time(Time::midnight()), ty, steps),
        DataType::Timestamp { .. } => shifted(&Value::Timestamp(FIRST_DAY.into()), ty, steps),
        DataType::Interval { trailing, .. } => trailing.interval(steps),
        // A type too narrow for the number counts in its least steps, and then starts again.
        _ if ty.is_numeric() => Value::Integer(steps).cast(ty).ok().or_else(|| {
            let count = greatest(ty)?.exact()?.units + 1;
            shifted(&Value::Integer(0), ty, (i128::from(steps) % count) as i64)
        }),
        _ => None,
    }
}

/// The value so many of the type's least steps further: a cent, a day, a second. `None` past the type's end.
pub fn shifted(value: &Value, ty: DataType, steps: i64) -> Option<Value> {
    let seconds = SignedDuration::from_secs(steps);
    match (value.cast(ty).ok()?, ty) {
        (Value::Date(day), _) => {
            let day = day.checked_add(jiff::Span::new().try_days(steps).ok()?).ok()?;
            (day.year() > 0).then_some(Value::Date(day))
        }
        (Value::Time(time), _) => Some(Value::Time(time.wrapping_add(seconds))),
        (Value::Timestamp(moment), _) => {
            moment.checked_add(seconds).ok().filter(|moment| moment.year() > 0).map(Value::Timestamp)
        }
        (Value::Months(count) | Value::Microseconds(count), DataType::Interval { trailing, .. }) => {
            match trailing.interval(steps)? {
                Value::Months(more) => count.checked_add(more).map(Value::Months),
                Value::Microseconds(more) => count.checked_add(more).map(Value::Microseconds),
                _ => None,
            }
        }
        (Value::Float(float), _) => Some(Value::float(float.0 + steps as f64 / 2.0)),
        (number, _) => {
            let scale = ty.digits().map_or(1, |(_, scale)| scale);
            Value::Decimal(number.exact()?.checked_add(Decimal { units: steps.into(), scale })?).cast(ty).ok()
        }
    }
}

/// The values of a type that sit on a literal's boundary: itself first, then those on either side.
pub fn around(literal: &Value, ty: DataType) -> Vec<Value> {
    let near = match (literal, ty) {
        (Value::Null, _) => Vec::new(),
        (Value::Text(text), DataType::Text(_)) => {
            // It may be a pattern of LIKE.
            let bare = text.trim_end().replace('%', "").replace('_', "X");
            let longer = [format!("{bare}X"), format!("X{bare}")];
            let shorter = bare.chars().dropping_back(1).collect();
            [bare].into_iter().chain(longer).chain([shorter]).map(Value::text).collect()
        }
        (Value::Integer(length @ 2..), DataType::Text(_)) if *length as usize <= LONGEST_TEXT => {
            vec![Value::text("A".repeat(*length as usize) + "B")]
        }
        (Value::Text(_), _) | (_, DataType::Text(_)) => Vec::new(),
        // A date converts to a number and back, which tells nothing.
        (Value::Date(_), _) if ty.is_numeric() => Vec::new(),
        (Value::Integer(_) | Value::Decimal(_), DataType::Date) => Vec::new(),
        _ => {
            let negated = literal.exact().filter(|_| ty.is_numeric()).map(|number| Value::Decimal(-number));
            [0, -1, 1].into_iter().filter_map(|steps| shifted(literal, ty, steps)).chain(negated).collect()
        }
    };
    near.into_iter().filter_map(|value| value.cast(ty).ok()).unique().collect()
}

/// Texts that Teradata may take for the same as this one, and other engines do not.
pub fn respellings(text: &str) -> [Value; 3] {
    [text.to_lowercase(), text.to_uppercase(), format!("{text} ")].map(Value::text)
}

/// The values at the ends of a type, and those at which arithmetic changes its ways.
pub fn extremes(ty: DataType) -> Vec<Value> {
    let values = match ty {
        DataType::Text(text) => vec![Value::text(""), Value::text("Z".repeat(LONGEST_TEXT.min(text.length as usize)))],
        DataType::Date | DataType::Timestamp { .. } => {
            let days = [date(1, 1, 1), date(1899, 12, 31), date(2024, 2, 29), date(9999, 12, 31)];
            days.map(|day| Value::Timestamp(DateTime::from(day) + SignedDuration::from_secs(86_399))).into()
        }
        DataType::Time { .. } => vec![Value::Time(Time::midnight()), Value::Time(Time::constant(23, 59, 59, 0))],
        DataType::Interval { trailing, .. } => {
            [0, -1, 99].into_iter().filter_map(|count| Unit::interval(trailing, count)).collect()
        }
        _ if ty.is_numeric() => {
            let greatest = greatest(ty);
            let least = greatest.as_ref().and_then(Value::exact).map(|number| Value::Decimal(-number));
            [0, -1, -7].map(Value::Integer).into_iter().chain(greatest).chain(least).collect()
        }
        _ => Vec::new(),
    };
    values.into_iter().filter_map(|value| value.cast(ty).ok()).collect()
}

/// The greatest value of an exact type.
fn greatest(ty: DataType) -> Option<Value> {
    Some(match ty {
        DataType::ByteInt => Value::Integer(i8::MAX.into()),
        DataType::SmallInt => Value::Integer(i16::MAX.into()),
        DataType::Integer => Value::Integer(i32::MAX.into()),
        DataType::BigInt => Value::Integer(i64::MAX),
        DataType::Decimal { precision, scale } => {
            Value::Decimal(Decimal { units: 10_i128.pow(precision.into()) - 1, scale })
        }
        _ => return None,
    })
}
