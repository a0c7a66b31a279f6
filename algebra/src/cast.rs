//! Conversions between types. Rounding is assumed, so constant folding leaves it alone.

use jiff::civil::{Date, DateTime, Time};

use crate::{Charset, DataType, Decimal, EvalError, TextType, Unit, Value};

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
        cast.compare(self, crate::Collation::CaseSpecific).is_eq().then_some(cast)
    }

    fn converted(&self, to: DataType) -> Option<Self> {
        use DataType as T;
        Some(match (self, to) {
            (Self::Null, _) | (_, T::Unknown | T::Large(_) | T::Period(_) | T::RowId { .. }) => self.clone(),
            (Self::Text(text), T::Text(to)) => fit(text, to)?,
            (_, T::Text(to)) => fit(&format!("{self:#}"), to)?,
            (Self::Text(text), _) => read(text.trim_matches(' '), to)?.converted(to)?,
            (Self::Date(_), T::Float) => Self::float(self.exact()?.to_f64()),
            (Self::Integer(_) | Self::Decimal(_) | Self::Float(_), T::Float) => Self::float(self.position()?),
            (Self::Float(float), _) if to.is_integer() => Self::float_as_decimal(float.trunc(), 0)?.converted(to)?,
            (Self::Float(float), T::Decimal { scale, .. }) => Self::float_as_decimal(float.0, scale)?.converted(to)?,
            (Self::Float(float), T::Number) => Self::Decimal(Decimal::parse(&float.to_string())?),
            (_, T::ByteInt) => Self::Integer(i8::try_from(self.exact()?.split().0).ok()?.into()),
            (_, T::SmallInt) => Self::Integer(i16::try_from(self.exact()?.split().0).ok()?.into()),
            (_, T::Integer) => Self::Integer(i32::try_from(self.exact()?.split().0).ok()?.into()),
            (_, T::BigInt) => Self::Integer(self.exact()?.split().0.try_into().ok()?),
            (_, T::Decimal { precision, scale }) => {
                Self::Decimal(self.exact()?.rescale(scale).filter(|decimal| decimal.precision() <= precision)?)
            }
            (_, T::Number) => Self::Decimal(self.exact()?.trimmed()),
            (Self::Timestamp(moment), T::Date) => Self::Date(moment.date()),
            (_, T::Date) => Self::Date(decode_date(self.exact()?.split().0)?),
            (Self::Timestamp(moment), T::Time { .. }) => Self::Time(moment.time()),
            (Self::Date(date), T::Timestamp { .. }) => Self::Timestamp((*date).into()),
            (Self::Bytes(bytes), T::Bytes { length, varying }) => {
                let padding = std::iter::repeat_n(0, if varying { 0 } else { length as usize });
                Self::Bytes(bytes.iter().copied().chain(padding).take(length as usize).collect())
            }
            (Self::Integer(count), T::Interval { trailing, .. }) => trailing.interval(*count)?,
            (Self::Boolean(_), T::Boolean)
            | (Self::Time(_), T::Time { .. })
            | (Self::Timestamp(_), T::Timestamp { .. })
            | (Self::Months(_) | Self::Microseconds(_), T::Interval { .. }) => self.clone(),
            _ => return None,
        })
    }

    fn float_as_decimal(float: f64, scale: u8) -> Option<Self> {
        Decimal::parse(&format!("{float:.*}", scale.into())).map(Self::Decimal)
    }
}

impl Unit {
    /// An interval of `count` of this unit; `None` on overflow.
    pub fn interval(self, count: i64) -> Option<Value> {
        let seconds = match self {
            Self::Year => return count.checked_mul(12).map(Value::Months),
            Self::Month => return Some(Value::Months(count)),
            Self::Day => 86_400,
            Self::Hour => 3_600,
            Self::Minute => 60,
            Self::Second => 1,
        };
        count.checked_mul(seconds * 1_000_000).map(Value::Microseconds)
    }
}

/// Cuts or pads a text to its type.
fn fit(text: &str, to: TextType) -> Option<Value> {
    let padding = std::iter::repeat_n(' ', if to.varying { 0 } else { to.length as usize });
    let letters = text.chars().chain(padding).take(to.length as usize);
    text.chars().all(|letter| to.charset.has(letter)).then(|| Value::Text(letters.collect()))
}

fn read(text: &str, to: DataType) -> Option<Value> {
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
        _ => Decimal::parse(text)
            .map(Value::Decimal)
            .or_else(|| text.parse().ok().filter(|float: &f64| float.is_finite()).map(Value::float)),
    }
}

/// The date stored as `(year - 1900) * 10000 + month * 100 + day`.
fn decode_date(encoded: i128) -> Option<Date> {
    let (year, rest) = (encoded.div_euclid(10_000) + 1900, encoded.rem_euclid(10_000));
    Date::new(year.try_into().ok()?, (rest / 100) as i8, (rest % 100) as i8).ok()
}
