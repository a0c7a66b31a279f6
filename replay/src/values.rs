//! The values that tell statements apart: plain ones, those around a literal, and a type's extremes.

use itertools::Itertools;
use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time, date};
use spoolcast_algebra::{DataType, Decimal, Value};

/// The day that plain dates count from.
const FIRST_DAY: Date = date(2020, 1, 1);
/// A number up to this may be a length or a position in a text.
const LONGEST_TEXT: usize = 40;
const LETTERS: u64 = 26;
const NANOSECONDS_A_SECOND: i64 = 1_000_000_000;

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
        DataType::Time { .. } | DataType::Timestamp { .. } => {
            let moment = DateTime::from(FIRST_DAY).checked_add(SignedDuration::from_secs(steps)).ok()?;
            Value::Timestamp(moment).cast(ty).ok()
        }
        DataType::Interval { trailing, .. } => trailing.interval(steps % interval_count(ty)?),
        // A type too narrow for the number counts in its least steps, and then starts again.
        _ if ty.is_numeric() => Value::Integer(steps).cast(ty).ok().or_else(|| {
            let count = greatest(ty)?.exact()?.units + 1;
            shifted(&Value::Integer(0), ty, (i128::from(steps) % count) as i64)
        }),
        _ => None,
    }
}

/// The value so many of the type's least steps further: a cent, a day, the last digit of a second. `None` past the
/// type's end.
pub fn shifted(value: &Value, ty: DataType, steps: i64) -> Option<Value> {
    match (value.cast(ty).ok()?, ty) {
        (Value::Date(day), _) => {
            let day = day.checked_add(jiff::Span::new().try_days(steps).ok()?).ok()?;
            (day.year() > 0).then_some(Value::Date(day))
        }
        (Value::Time(time), DataType::Time { precision, .. }) => {
            Some(Value::Time(time.wrapping_add(ticks_from(time, precision, steps)?)))
        }
        (Value::Timestamp(moment), DataType::Timestamp { precision, .. }) => {
            let moment = moment.checked_add(ticks_from(moment.time(), precision, steps)?).ok()?;
            (moment.year() > 0).then_some(Value::Timestamp(moment))
        }
        (interval, DataType::Interval { trailing, .. }) => {
            let count = match (interval, trailing.interval(1)?) {
                (Value::Months(span), Value::Months(unit)) | (Value::Microseconds(span), Value::Microseconds(unit)) => {
                    (span / unit).checked_add(steps)?
                }
                _ => return None,
            };
            trailing.interval(count).filter(|_| interval_count(ty).is_some_and(|limit| count.abs() < limit))
        }
        (Value::Float(float), _) => Some(Value::float(float.0 + steps as f64 / 2.0)),
        (number, _) => {
            let scale = ty.digits().map_or(1, |(_, scale)| scale);
            Value::Decimal(number.exact()?.checked_add(Decimal { units: steps.into(), scale })?).cast(ty).ok()
        }
    }
}

/// The way from a time to so many steps further, of those that `precision` digits of a second can show.
fn ticks_from(time: Time, precision: u8, steps: i64) -> Option<SignedDuration> {
    let tick = NANOSECONDS_A_SECOND / 10_i64.pow(precision.into());
    let excess = i64::from(time.subsec_nanosecond()) % tick;
    Some(SignedDuration::from_nanos(steps.checked_mul(tick)?.checked_sub(excess)?))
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
        (_, DataType::Text(_)) => Vec::new(),
        // It may spell a date or a number.
        (Value::Text(_), _) => literal.cast(ty).map_or(Vec::new(), |spelled| around(&spelled, ty)),
        (Value::Bytes(_), _) => vec![literal.clone()],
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
            days.into_iter().filter_map(|day| shifted(&Value::Timestamp(day.to_datetime(Time::MAX)), ty, 0)).collect()
        }
        DataType::Time { .. } => {
            [0, -1].into_iter().filter_map(|steps| shifted(&Value::Time(Time::MIN), ty, steps)).collect()
        }
        DataType::Interval { trailing, .. } => {
            let most = interval_count(ty).map_or(0, |count| count - 1);
            [0, -1, most, -most].into_iter().filter_map(|count| trailing.interval(count)).collect()
        }
        _ if ty.is_numeric() => {
            let greatest = greatest(ty);
            let least = greatest.as_ref().and_then(Value::exact).map(|number| Value::Decimal(-number));
            // An integer type goes one further down, to the one value that has no negation.
            let least = least.map(|least| shifted(&least, ty, -1).unwrap_or(least));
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

/// How many of its last field an interval type holds, from zero up.
fn interval_count(ty: DataType) -> Option<i64> {
    let DataType::Interval { leading, trailing, precision } = ty else { return None };
    let limit = leading.interval(10_i64.pow(precision.into()))?;
    Some((limit.position()? / trailing.interval(1)?.position()?) as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ty(sql: &str) -> DataType {
        let catalog = spoolcast_sql::catalog(&format!("CREATE TABLE t (k INTEGER, c {sql})")).unwrap();
        catalog.tables().next().unwrap().1.columns[1].ty
    }

    fn near(literal: Value, sql: &str) -> String {
        around(&literal, ty(sql)).iter().join(", ")
    }

    #[test]
    fn plain_values_differ_as_far_as_their_type_has_them() {
        let roomy = ["INTEGER", "FLOAT", "CHAR(2)", "BYTE(2)", "DATE", "TIME(6)", "TIMESTAMP(0)", "INTERVAL DAY(4)"];
        let narrow = [("BYTEINT", 128), ("DECIMAL(2,2)", 100), ("CHAR(1)", 26), ("INTERVAL MONTH(1)", 10)];
        for (sql, count) in roomy.map(|sql| (sql, 300)).into_iter().chain(narrow) {
            let ty = ty(sql);
            assert_eq!((0..300).map(|number| plain(ty, number).expect(sql)).unique().count(), count, "{sql}");
        }
    }

    #[test]
    fn the_values_around_a_literal_are_of_the_type() {
        assert_eq!(near(Value::Integer(10), "INTEGER"), "10, 9, 11, -10");
        assert_eq!(near(Value::Integer(127), "BYTEINT"), "127, 126, -127");
        assert_eq!(near(Value::Integer(1), "DECIMAL(5,2)"), "1.00, 0.99, 1.01, -1.00");
        assert_eq!(near(Value::Integer(2), "VARCHAR(9)"), "'AAB'");
        assert_eq!(near(Value::text("ab%"), "VARCHAR(9)"), "'ab', 'abX', 'Xab', 'a'");
        assert_eq!(near(Value::text("2024-03-01"), "DATE"), "DATE '2024-03-01', DATE '2024-02-29', DATE '2024-03-02'");
        let noon_and_a_bit = Value::Time(Time::constant(12, 0, 0, 250_000_000));
        assert_eq!(near(noon_and_a_bit.clone(), "TIME(0)"), "TIME '12:00:00', TIME '11:59:59', TIME '12:00:01'");
        assert_eq!(near(noon_and_a_bit, "TIME(1)"), "TIME '12:00:00.2', TIME '12:00:00.1', TIME '12:00:00.3'");
        assert_eq!(near(Value::Months(118), "INTERVAL YEAR(1)"), "INTERVAL '9' YEAR, INTERVAL '8' YEAR");
        assert_eq!(near(Value::Months(1), "INTERVAL DAY"), "");
    }

    #[test]
    fn extremes_reach_both_ends_of_a_type() {
        let ends = |sql| extremes(ty(sql)).into_iter().tail(2).join(", ");
        assert_eq!(ends("SMALLINT"), "32767, -32768");
        assert_eq!(ends("BIGINT"), "9223372036854775807, -9223372036854775808");
        assert_eq!(ends("DECIMAL(3,1)"), "99.9, -99.9");
        assert_eq!(ends("DATE"), "DATE '2024-02-29', DATE '9999-12-31'");
        assert_eq!(ends("TIME(2)"), "TIME '00:00:00', TIME '23:59:59.99'");
        assert_eq!(ends("TIMESTAMP(0)"), "TIMESTAMP '2024-02-29 23:59:59', TIMESTAMP '9999-12-31 23:59:59'");
        assert_eq!(ends("INTERVAL YEAR(1) TO MONTH"), "INTERVAL '119' MONTH, INTERVAL -'119' MONTH");
    }
}
