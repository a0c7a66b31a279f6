//! Values as SQLite holds them: exact, and in an order that SQLite's own comparisons keep.

use jiff::SignedDuration;
use jiff::civil::{DateTime, Time};
use rusqlite::types::{Value as Stored, ValueRef};
use spoolcast_algebra::{Collation, DataType, Decimal, Unit, Value};

/// How the values of a type are held. SQLite can compare two values only if they are held alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// Conditions, whole numbers, and dates as Teradata stores them.
    Integer,
    /// A blob of the whole part and then 38 digits of the fraction.
    Decimal,
    Float,
    Text,
    /// Hexadecimal digits, so that a collation can pad them.
    Bytes,
    /// A count of microseconds or months.
    Ticks(std::mem::Discriminant<DataType>),
    /// Values that are only carried along.
    Opaque,
}

/// With this bit flipped, the bytes of signed numbers sort as the numbers do.
const SIGN_BIT: i128 = i128::MIN;

impl Encoding {
    pub fn of(ty: DataType) -> Self {
        use DataType as T;
        match ty {
            T::Boolean | T::ByteInt | T::SmallInt | T::Integer | T::BigInt | T::Date | T::RowId { .. } => Self::Integer,
            // Any 18 digits fit in SQLite's integers.
            T::Decimal { precision: ..=18, scale: 0 } => Self::Integer,
            T::Decimal { .. } | T::Number => Self::Decimal,
            T::Float => Self::Float,
            T::Text(_) => Self::Text,
            T::Bytes { .. } => Self::Bytes,
            T::Time { .. } | T::Timestamp { .. } | T::Interval { .. } => Self::Ticks(std::mem::discriminant(&ty)),
            T::Unknown | T::Period(_) | T::Large(_) => Self::Opaque,
        }
    }
}

/// The COLLATE clause under which a value of type `a` compares with one of type `b`.
pub fn collate(a: DataType, b: DataType) -> &'static str {
    match (Encoding::of(a), a.collation(b)) {
        (Encoding::Text, Collation::CaseBlind) => " COLLATE case_blind",
        (Encoding::Text, Collation::CaseSpecific) => " COLLATE case_specific",
        (Encoding::Bytes, _) => " COLLATE bytes",
        _ => "",
    }
}

/// A value of type `ty` as SQLite is to hold it.
pub fn encode(value: &Value, ty: DataType) -> Stored {
    match (value, Encoding::of(ty)) {
        (Value::Null, _) => Stored::Null,
        (_, Encoding::Integer) if let Some(exact) = value.exact() => Stored::Integer(exact.whole() as i64),
        (_, Encoding::Decimal) if let Some(exact) = value.exact() => {
            let (whole, fraction) = exact.split();
            let fraction = fraction * power_of_ten(Decimal::MAX_DIGITS.saturating_sub(exact.scale));
            Stored::Blob([(whole ^ SIGN_BIT).to_be_bytes(), (fraction ^ SIGN_BIT).to_be_bytes()].concat())
        }
        (_, Encoding::Float) if let Some(float) = value.position() => Stored::Real(float),
        (&Value::Boolean(truth), _) => Stored::Integer(truth.into()),
        (&(Value::Integer(count) | Value::Months(count) | Value::Microseconds(count)), _) => Stored::Integer(count),
        (Value::Time(time), _) => Stored::Integer(time.duration_since(Time::MIN).as_micros() as i64),
        (Value::Timestamp(moment), _) => Stored::Integer(moment.duration_since(DateTime::ZERO).as_micros() as i64),
        (Value::Text(text), _) => Stored::Text(text.to_string()),
        _ => Stored::Text(format!("{value:#}")),
    }
}

/// The inverse of [`encode`].
pub fn decode(stored: ValueRef, ty: DataType) -> Value {
    let cast = |value: Value| value.cast(ty).unwrap_or(value);
    match stored {
        ValueRef::Null => Value::Null,
        ValueRef::Real(float) => Value::float(float),
        ValueRef::Integer(count) => match ty {
            DataType::Boolean => Value::Boolean(count != 0),
            DataType::Date | DataType::Decimal { .. } => cast(Value::Integer(count)),
            DataType::Time { .. } => Value::Time(Time::MIN.wrapping_add(SignedDuration::from_micros(count))),
            DataType::Timestamp { .. } => {
                Value::Timestamp(DateTime::ZERO.saturating_add(SignedDuration::from_micros(count)))
            }
            DataType::Interval { leading: Unit::Year | Unit::Month, .. } => Value::Months(count),
            DataType::Interval { .. } => Value::Microseconds(count),
            _ => Value::Integer(count),
        },
        ValueRef::Text(bytes) => {
            let text = Value::text(String::from_utf8_lossy(bytes));
            if Encoding::of(ty) == Encoding::Bytes { cast(text) } else { text }
        }
        ValueRef::Blob(bytes) => {
            let [whole, fraction] = [0, 1].map(|at| i128::from_be_bytes(bytes.as_chunks().0[at]) ^ SIGN_BIT);
            let scale = match ty.digits() {
                Some((_, scale)) => scale,
                None => Decimal { units: fraction, scale: Decimal::MAX_DIGITS }.trimmed().scale,
            };
            let units = whole * power_of_ten(scale) + fraction / power_of_ten(Decimal::MAX_DIGITS - scale);
            Value::Decimal(Decimal { units, scale })
        }
    }
}

fn power_of_ten(digits: u8) -> i128 {
    10i128.pow(digits.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_keep_their_value_and_order() {
        let ascending = ["-9999999999999999999999999999.5", "-1.25", "-1", "-0.5", "0", "0.001", "1", "1.5", "12"];
        let values = ascending.map(|text| Value::Decimal(Decimal::parse(text).unwrap()));
        let blobs = values.clone().map(|value| match encode(&value, DataType::Number) {
            Stored::Blob(blob) => blob,
            other => panic!("{other:?}"),
        });
        assert!(blobs.is_sorted_by(|a, b| a < b));
        assert_eq!(blobs.map(|blob| decode(ValueRef::Blob(&blob), DataType::Number)), values);
    }

    #[test]
    fn every_kind_of_value_comes_back() {
        let cases = [
            ("1776-07-04", DataType::Date),
            ("23:59:58.25", DataType::Time { precision: 6, zoned: false }),
            ("1969-12-31 01:02:03.5", DataType::Timestamp { precision: 6, zoned: false }),
            ("00FF00", DataType::Bytes { length: 3, varying: true }),
            ("-12.30", DataType::Decimal { precision: 9, scale: 2 }),
            ("77", DataType::Decimal { precision: 9, scale: 0 }),
            ("3", DataType::Interval { leading: Unit::Year, trailing: Unit::Year, precision: 2 }),
        ];
        for (text, ty) in cases {
            let value = Value::text(text).cast(ty).unwrap();
            assert_eq!(decode((&encode(&value, ty)).into(), ty), value);
        }
    }
}
