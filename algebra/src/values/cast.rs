//! Conversions between types. Rounding is assumed, so constant folding leaves it alone.

use jiff::civil::{Date, DateTime, Time};

use crate::values::decimal::Decimal;
use crate::values::error::EvalError;
use crate::values::time::{
    MICROSECONDS_A_SECOND, MONTHS_A_YEAR, SECONDS_A_DAY, SECONDS_A_MINUTE, SECONDS_AN_HOUR, decode_date,
};
use crate::values::types::{Charset, Collation, DataType, TextType, Unit};
use crate::values::value::Value;

impl Charset {
    /// Whether the set has this letter. LATIN is ISO 8859-1 with the eight letters that ISO 8859-15 adds.
    pub fn has(self, letter: char) -> bool {
        self == Self::Unicode || u32::from(letter) <= 0xFF || "€ŠšŽžŒœŸ".contains(letter)
    }
}

impl Value {
    /// The value as one of type `to`. Texts are read in their default formats, and written as in a CSV cell.
    pub fn cast(&self, to: DataType) -> Result<Self, EvalError> {
        self.converted(to).ok_or_else(|| EvalError::Conversion { value: self.to_string(), to })
    }

    /// The value as one of type `to`, if that loses nothing.
    pub fn cast_exactly(&self, to: DataType) -> Option<Self> {
        let cast = self.converted(to)?;
        cast.compare(self, Collation::CaseSpecific).is_eq().then_some(cast)
    }

    fn converted(&self, to: DataType) -> Option<Self> {
        match (self, to) {
            (Self::Null, _) => Some(Self::Null),
            (_, DataType::Unknown | DataType::Large(_) | DataType::Period(_) | DataType::RowId { .. }) => {
                Some(self.clone())
            }
            (Self::Text(text), DataType::Text(to)) => fit_text(text, to),
            (_, DataType::Text(to)) => fit_text(&format!("{self:#}"), to),
            (Self::Text(text), _) => parse_text(text.trim_matches(' '), to)?.converted(to),
            (Self::Date(_), DataType::Float) => Some(Self::float(self.exact()?.to_f64())),
            (Self::Integer(_) | Self::Decimal(_) | Self::Float(_), DataType::Float) => self.position().map(Self::float),
            (Self::Float(float), _) if to.is_numeric() => float_to_exact(float.0, to),
            _ if to.is_numeric() => fit_exact(self.exact()?, to),
            (Self::Timestamp(moment), DataType::Date) => Some(Self::Date(moment.date())),
            (_, DataType::Date) => decode_date(self.exact()?.whole()).map(Self::Date),
            (Self::Timestamp(moment), DataType::Time { .. }) => Some(Self::Time(moment.time())),
            (Self::Date(date), DataType::Timestamp { .. }) => Some(Self::Timestamp((*date).into())),
            (Self::Bytes(bytes), DataType::Bytes { length, varying }) => {
                let padding = std::iter::repeat_n(0, if varying { 0 } else { length as usize });
                Some(Self::Bytes(bytes.iter().copied().chain(padding).take(length as usize).collect()))
            }
            (Self::Integer(count), DataType::Interval { trailing, .. }) => trailing.interval(*count),
            (Self::Boolean(_), DataType::Boolean)
            | (Self::Time(_), DataType::Time { .. })
            | (Self::Timestamp(_), DataType::Timestamp { .. })
            | (Self::Months(_) | Self::Microseconds(_), DataType::Interval { .. }) => Some(self.clone()),
            _ => None,
        }
    }
}

impl Unit {
    /// An interval of `count` of this unit; `None` on overflow.
    pub fn interval(self, count: i64) -> Option<Value> {
        let seconds = match self {
            Self::Year => return count.checked_mul(MONTHS_A_YEAR).map(Value::Months),
            Self::Month => return Some(Value::Months(count)),
            Self::Day => SECONDS_A_DAY,
            Self::Hour => SECONDS_AN_HOUR,
            Self::Minute => SECONDS_A_MINUTE,
            Self::Second => 1,
        };
        count.checked_mul(seconds * MICROSECONDS_A_SECOND).map(Value::Microseconds)
    }
}

/// A number as a value of an exact type; `None` on overflow. An integer drops the fraction, and a DECIMAL rounds it.
fn fit_exact(number: Decimal, to: DataType) -> Option<Value> {
    let integer = match to {
        DataType::ByteInt => i8::try_from(number.whole()).ok()?.into(),
        DataType::SmallInt => i16::try_from(number.whole()).ok()?.into(),
        DataType::Integer => i32::try_from(number.whole()).ok()?.into(),
        DataType::BigInt => i64::try_from(number.whole()).ok()?,
        DataType::Decimal { precision, scale } => {
            let rounded = number.rescale(scale)?;
            return (rounded.precision() <= precision).then_some(Value::Decimal(rounded));
        }
        DataType::Number => return Some(Value::Decimal(number.trimmed())),
        _ => return None,
    };
    Some(Value::Integer(integer))
}

/// Goes by way of the FLOAT's digits, which Rust prints exactly.
fn float_to_exact(float: f64, to: DataType) -> Option<Value> {
    let digits = match to {
        DataType::Number => return Decimal::parse(&float.to_string()).map(Value::Decimal),
        DataType::Decimal { scale, .. } => format!("{float:.*}", scale.into()),
        _ => format!("{:.0}", float.trunc()),
    };
    fit_exact(Decimal::parse(&digits)?, to)
}

/// Cuts or pads a text to its type; `None` if the type's character set lacks one of its letters.
fn fit_text(text: &str, to: TextType) -> Option<Value> {
    if !text.chars().all(|letter| to.charset.has(letter)) {
        return None;
    }
    let padding = std::iter::repeat_n(' ', if to.varying { 0 } else { to.length as usize });
    Some(Value::Text(text.chars().chain(padding).take(to.length as usize).collect()))
}

/// The value that a text spells, which may still have to be converted to `to`.
fn parse_text(text: &str, to: DataType) -> Option<Value> {
    match to {
        DataType::Date => text.replace('/', "-").parse::<Date>().ok().map(Value::Date),
        DataType::Time { .. } => text.parse::<Time>().ok().map(Value::Time),
        DataType::Timestamp { .. } => text.parse::<DateTime>().ok().map(Value::Timestamp),
        DataType::Interval { .. } => text.parse().ok().map(Value::Integer),
        DataType::Bytes { .. } => {
            let pairs = (0..text.len()).step_by(2).map(|at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok());
            pairs.collect::<Option<_>>().map(Value::Bytes)
        }
        _ if !to.is_numeric() => None,
        // Teradata reads a blank text as zero.
        _ if text.is_empty() => Some(Value::Integer(0)),
        _ if let Some(decimal) = Decimal::parse(text) => Some(Value::Decimal(decimal)),
        _ => text.parse::<f64>().ok().filter(|float| float.is_finite()).map(Value::float),
    }
}
