//! The types that proofs cover, and how their values are written as integers.

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use spoolcast_algebra::{DataType, Decimal, Unit, Value};

use crate::smt::formula::{Formula, TRUE, integer, power_of_ten};

/// The types that a variable takes in turn. The queries of a case are a power of their count.
pub const TYPES: &[DataType] = &[
    // Counterexamples have the first types that will do.
    DataType::Integer,
    DataType::ByteInt,
    DataType::SmallInt,
    DataType::BigInt,
    DataType::Decimal { precision: 9, scale: 2 },
    // Its sums and common types are cut to the greatest precision.
    DataType::Decimal { precision: Decimal::MAX_DIGITS, scale: 4 },
    DataType::Date,
    DataType::Timestamp { precision: DataType::FRACTION_DIGITS, zoned: false },
    DataType::Interval { leading: Unit::Day, trailing: Unit::Day, precision: 4 },
    DataType::Interval { leading: Unit::Day, trailing: Unit::Second, precision: 4 },
];

/// In microseconds.
pub const DAY: i128 = 86_400_000_000;
/// From 0001-01-01 to 9999-12-31.
const CALENDAR_DAYS: i128 = 3_652_059;
const FIRST_MOMENT: DateTime = date(1, 1, 1).at(0, 0, 0, 0);

/// The digits after the point.
pub fn scale(ty: DataType) -> u8 {
    ty.digits().map_or(0, |(_, scale)| scale)
}

/// That the type has a value with these units.
pub fn is_in_range(units: &str, ty: DataType) -> Formula {
    let between = |least: i128, greatest: i128| format!("(<= {} {units} {})", integer(least), integer(greatest));
    match ty {
        _ if ty.is_integer() => {
            let half = 1 << (u8::BITS * ty.max_bytes() - 1);
            between(-half, half - 1)
        }
        DataType::Decimal { precision, .. } => format!("(< (- {0}) {units} {0})", power_of_ten(precision)),
        DataType::Date => between(0, CALENDAR_DAYS - 1),
        DataType::Timestamp { .. } => between(0, CALENDAR_DAYS * DAY - 1),
        DataType::Interval { trailing, precision, .. } => {
            let greatest = 10_i128.pow(precision.into()) * DAY - 1;
            let is_whole = if trailing == Unit::Day { format!("(= (mod {units} {DAY}) 0)") } else { TRUE.into() };
            format!("(and {} {is_whole})", between(-greatest, greatest))
        }
        _ => TRUE.into(),
    }
}

/// The value that has these units, which are in the type's range.
pub fn value_of(units: i128, ty: DataType) -> Option<Value> {
    let moment =
        |microseconds: i128| FIRST_MOMENT.checked_add(SignedDuration::from_micros(microseconds.try_into().ok()?)).ok();
    Some(match ty {
        DataType::Decimal { scale, .. } => Value::Decimal(Decimal { units, scale }),
        DataType::Date => Value::Date(moment(units * DAY)?.date()),
        DataType::Timestamp { .. } => Value::Timestamp(moment(units)?),
        DataType::Interval { .. } => Value::Microseconds(units.try_into().ok()?),
        _ => Value::Integer(units.try_into().ok()?),
    })
}
