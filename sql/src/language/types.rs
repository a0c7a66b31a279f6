//! Type names and literals to the algebra's types and values.

use jiff::civil::{Date, DateTime, Time};
use spoolcast_algebra::{Charset, DataType, Decimal, Large, PeriodOf, TextType, Unit, Value};
use spoolcast_catalog::{DefaultCharset, System, TransactionMode, nearest};

use crate::ast::{Attributes, ColumnDefinition, IntervalFields, TypeName};
use crate::error::Result;
use crate::text::words::{is_any, leading_word};

/// The longest CHAR, VARCHAR, BYTE or VARBYTE.
pub(crate) const LONGEST: u32 = 64_000;

/// The digits of a second's fraction that TIME and TIMESTAMP have at most, and by default.
pub(crate) const FRACTION_DIGITS: u8 = 6;

/// TIMESTAMP without a size or zone.
pub(crate) const TIMESTAMP: DataType = DataType::Timestamp { precision: FRACTION_DIGITS, zoned: false };

/// The length given to text that is taken from a JSON or XML value (assumed).
pub(crate) const EXTRACTED_TEXT_LENGTH: u32 = 4_096;

/// The most characters of a UNICODE column, which takes two bytes for each (documented).
pub(crate) const LONGEST_UNICODE: u32 = LONGEST / 2;

/// A name close to one of these is a slip, and not that of a user-defined type.
const COMMON: [&str; 8] = ["INTEGER", "SMALLINT", "BYTEINT", "BIGINT", "DECIMAL", "VARCHAR", "FLOAT", "TIMESTAMP"];

/// VARCHAR with the session's defaults.
pub(crate) fn default_text(system: &System, length: u32) -> TextType {
    let charset = if system.charset == DefaultCharset::Unicode { Charset::Unicode } else { Charset::Latin };
    TextType { length, varying: true, charset, case_specific: system.mode == TransactionMode::Ansi }
}

pub(crate) fn unit(field: &str) -> Option<Unit> {
    Some(match field {
        "YEAR" => Unit::Year,
        "MONTH" => Unit::Month,
        "DAY" => Unit::Day,
        "HOUR" => Unit::Hour,
        "MINUTE" => Unit::Minute,
        "SECOND" => Unit::Second,
        _ => return None,
    })
}

/// The type that a name stands for. A text type takes its character set and case from `text`.
pub(crate) fn named(name: &TypeName, text: TextType) -> Result<DataType> {
    let size = |default: u32, least: u32, most: u32| match name.size.unwrap_or(default) {
        size if (least..=most).contains(&size) => Ok(size),
        _ => Err(name.span.mismatch(format!("the size of {} must be from {least} to {most}", name.name))),
    };
    let varying = name.name.starts_with("VAR");
    Ok(match name.name {
        "BYTEINT" => DataType::ByteInt,
        "SMALLINT" => DataType::SmallInt,
        "INTEGER" => DataType::Integer,
        "BIGINT" => DataType::BigInt,
        "FLOAT" => DataType::Float,
        "NUMBER" if name.size.is_none() && name.scale.is_none() => DataType::Number,
        "DECIMAL" | "NUMBER" => {
            let precision = size(if name.name == "NUMBER" { 38 } else { 5 }, 1, 38)?;
            let scale = name.scale.unwrap_or(0);
            if scale > precision {
                return Err(name.span.mismatch(format!("the scale of {} is above its precision", name.text)));
            }
            DataType::Decimal { precision: precision as u8, scale: scale as u8 }
        }
        "CHAR" | "VARCHAR" => DataType::Text(TextType { length: size(1, 1, LONGEST)?, varying, ..text }),
        "GRAPHIC" | "VARGRAPHIC" => {
            DataType::Text(TextType { length: size(1, 1, LONGEST)?, varying, charset: Charset::Unicode, ..text })
        }
        "BYTE" | "VARBYTE" => DataType::Bytes { length: size(1, 1, LONGEST)?, varying },
        "DATE" => DataType::Date,
        "TIME" => DataType::Time { precision: size(6, 0, 6)? as u8, zoned: name.zoned },
        "TIMESTAMP" => DataType::Timestamp { precision: size(6, 0, 6)? as u8, zoned: name.zoned },
        "INTERVAL" => interval_type(name.of, name.to, size(2, 1, 4)? as u8)
            .ok_or_else(|| name.span.mismatch(format!("there is no type {}", name.text)))?,
        "PERIOD" => DataType::Period(match name.of {
            "DATE" => PeriodOf::Date,
            "TIME" => PeriodOf::Time,
            _ => PeriodOf::Timestamp,
        }),
        "CLOB" => DataType::Large(Large::Clob),
        "BLOB" => DataType::Large(Large::Blob),
        "JSON" => DataType::Large(Large::Json),
        "XML" => DataType::Large(Large::Xml),
        "" if let Some(meant) = nearest(leading_word(name.text), COMMON) => {
            return Err(name.span.name(format!("there is no type `{}`; did you mean `{meant}`?", name.text)));
        }
        _ => DataType::Large(Large::Other),
    })
}

/// Whether the algebra's type says all that the name does. If not, SQL is printed with the name as written.
pub(crate) fn is_exact(name: &TypeName) -> bool {
    match name.name {
        "NUMBER" => name.size.is_none() && name.scale.is_none(),
        "INTERVAL" => name.to != "SECOND",
        "PERIOD" => name.of == "DATE",
        "" | "CLOB" | "BLOB" | "JSON" | "XML" | "ST_GEOMETRY" | "DATASET" | "GRAPHIC" | "VARGRAPHIC" => false,
        _ => true,
    }
}

/// `ty` with the character set and case that the attributes name.
pub(crate) fn with_attributes(ty: DataType, attributes: &Attributes) -> DataType {
    let DataType::Text(text) = ty else { return ty };
    let charset = |name| if name == "LATIN" { Charset::Latin } else { Charset::Unicode };
    DataType::Text(TextType {
        charset: attributes.character_set.map_or(text.charset, charset),
        case_specific: attributes.case_specific.unwrap_or(text.case_specific && !attributes.uppercase),
        ..text
    })
}

fn interval_type(first: &str, last: &str, precision: u8) -> Option<DataType> {
    let leading = unit(first)?;
    let trailing = unit(last)?;
    let sound = leading <= trailing && (leading <= Unit::Month) == (trailing <= Unit::Month);
    sound.then_some(DataType::Interval { leading, trailing, precision })
}

/// The type that a literal of this value has when nothing says otherwise.
pub(crate) fn natural(value: &Value, system: &System) -> DataType {
    let precision =
        |nanoseconds: i32| (0..6).find(|&digits| nanoseconds % 10_i32.pow(9 - digits) == 0).unwrap_or(6) as u8;
    match value {
        Value::Null | Value::Months(_) | Value::Microseconds(_) => DataType::Unknown,
        Value::Boolean(_) => DataType::Boolean,
        Value::Integer(-128..=127) => DataType::ByteInt,
        Value::Integer(-32_768..=32_767) => DataType::SmallInt,
        Value::Integer(-2_147_483_648..=2_147_483_647) => DataType::Integer,
        // A literal is never a BIGINT.
        &Value::Integer(whole) => DataType::Decimal { precision: Decimal::from(whole).precision(), scale: 0 },
        Value::Decimal(decimal) => DataType::Decimal { precision: decimal.precision().max(1), scale: decimal.scale },
        Value::Float(_) => DataType::Float,
        Value::Text(text) => {
            let length = (text.chars().count() as u32).max(1);
            DataType::Text(TextType { charset: Charset::Unicode, ..default_text(system, length) })
        }
        Value::Bytes(bytes) => DataType::Bytes { length: bytes.len().max(1) as u32, varying: true },
        Value::Date(_) => DataType::Date,
        Value::Time(time) => DataType::Time { precision: precision(time.subsec_nanosecond()), zoned: false },
        Value::Timestamp(at) => DataType::Timestamp { precision: precision(at.subsec_nanosecond()), zoned: false },
    }
}

/// The sign in front of a numeric literal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sign {
    Plus,
    Minus,
}

/// A numeric literal; `None` past 38 digits or the range of FLOAT.
pub(crate) fn number(text: &str, sign: Sign) -> Option<Value> {
    let is_negative = sign == Sign::Minus;
    if let Ok(integer) = text.parse::<i64>() {
        return Some(Value::Integer(if is_negative { -integer } else { integer }));
    }
    if text.contains('E') {
        let float = text.parse::<f64>().ok().filter(|float| float.is_finite())?;
        return Some(Value::float(if is_negative { -float } else { float }));
    }
    let decimal = Decimal::parse(text)?;
    Some(Value::Decimal(if is_negative { -decimal } else { decimal }))
}

/// An interval literal such as `'1 12:30' DAY TO MINUTE`.
pub(crate) fn interval(text: &str, fields: &IntervalFields) -> Option<(Value, DataType)> {
    const UNITS: [Unit; 6] = [Unit::Year, Unit::Month, Unit::Day, Unit::Hour, Unit::Minute, Unit::Second];
    let ty = interval_type(fields.first, fields.last, 4)?;
    let units = &UNITS[unit(fields.first)? as usize..=unit(fields.last)? as usize];
    let parts = text.trim_start_matches(['-', '+']).split(['-', ' ', ':']).filter(|part| !part.is_empty());
    let mut total = 0_i64;
    for pair in itertools::Itertools::zip_longest(parts, units) {
        let (part, unit) = pair.both()?;
        let amount = match unit {
            Unit::Second => Decimal::parse(part)?.rescale(6)?.units.try_into().ok()?,
            _ => match unit.interval(part.parse().ok()?)? {
                Value::Months(amount) | Value::Microseconds(amount) => amount,
                _ => return None,
            },
        };
        total = total.checked_add(amount)?;
    }
    let total = if text.starts_with('-') { -total } else { total };
    Some((if units[0] <= Unit::Month { Value::Months(total) } else { Value::Microseconds(total) }, ty))
}

/// Whether the text of a time or timestamp ends with a zone, as in `10:00:00+01:00`.
pub(crate) fn has_zone(text: &str) -> bool {
    text.split_once(':').is_some_and(|(_, rest)| rest.contains(['+', '-', 'Z']))
}

/// Reads a date, time or timestamp by a FORMAT. `None` also where the format is beyond us.
pub(crate) fn read_formatted(text: &str, format: &str, ty: DataType) -> Option<Value> {
    const MONTHS: [&str; 12] = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];
    const FIELDS: [(&str, usize, usize); 8] = [
        ("YYYY", 0, 4),
        ("Y4", 0, 4),
        ("MMM", 1, 3),
        ("MM", 1, 2),
        ("DD", 2, 2),
        ("HH", 3, 2),
        ("MI", 4, 2),
        ("SS", 5, 2),
    ];
    let text = text.trim().to_ascii_uppercase();
    let format = format.to_ascii_uppercase();
    let mut text = text.as_str();
    let mut format = format.as_str();
    let mut values = [-1, 1, 1, 0, 0, 0];
    while let Some(next) = format.chars().next() {
        if let Some(&(field, at, width)) = FIELDS.iter().find(|(field, ..)| format.starts_with(field)) {
            let (part, rest) = text.split_at_checked(width)?;
            let month = || MONTHS.iter().position(|month| *month == part).map(|index| index as i16 + 1);
            values[at] = if field == "MMM" { month()? } else { part.parse().ok()? };
            text = rest;
            format = &format[field.len()..];
        } else if next == 'B' || next.is_ascii_punctuation() {
            text = text.strip_prefix(if next == 'B' { ' ' } else { next })?;
            format = &format[1..];
        } else {
            return None;
        }
    }
    let [year, month, day, hour, minute, second] = values;
    let date = || Date::new(year, month as i8, day as i8).ok().filter(|_| year > 0);
    let time = Time::new(hour as i8, minute as i8, second as i8, 0).ok().filter(|_| text.is_empty())?;
    match ty {
        DataType::Date => date().map(Value::Date),
        DataType::Time { zoned: false, .. } => Some(Value::Time(time)),
        DataType::Timestamp { zoned: false, .. } => Some(Value::Timestamp(DateTime::from_parts(date()?, time))),
        _ => None,
    }
}

/// The type of COUNT. In ANSI mode a site may set more digits than these, the default.
pub(crate) fn count(system: &System) -> DataType {
    match system.mode {
        TransactionMode::Teradata => DataType::Integer,
        TransactionMode::Ansi => DataType::Decimal { precision: 15, scale: 0 },
    }
}

/// Whether LATIN has all the letters of a value.
pub(crate) fn is_latin(value: &Value) -> bool {
    value.as_str().is_none_or(|text| text.chars().all(|letter| Charset::Latin.has(letter)))
}

/// Whether this is DATE, TIME or TIMESTAMP.
pub(crate) fn is_datetime(ty: DataType) -> bool {
    matches!(ty, DataType::Date | DataType::Time { .. } | DataType::Timestamp { .. })
}

/// The type of a column or parameter.
pub(crate) fn column_type(column: &ColumnDefinition, system: &System) -> Result<DataType> {
    let name = column.attributes.data_type;
    let name =
        name.ok_or_else(|| column.name.span.syntax(format!("expected a data type after `{}`", column.name.text)))?;
    let ty = with_attributes(named(&name, default_text(system, 1))?, &column.attributes);
    Ok(match ty.text() {
        // LONG VARCHAR is as long as its character set allows (documented).
        Some(text) if text.charset == Charset::Latin && is_any(leading_word(name.text), &["LONG"]) => {
            DataType::Text(TextType { length: LONGEST, ..text })
        }
        _ => ty,
    })
}

/// Whether two types are text, and differ at most in whether case counts.
pub(crate) fn are_same_but_for_case(a: DataType, b: DataType) -> bool {
    a.text().zip(b.text()).is_some_and(|(a, b)| TextType { case_specific: b.case_specific, ..a } == b)
}
