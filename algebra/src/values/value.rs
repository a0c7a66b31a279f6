//! Values, and how Teradata compares them.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use jiff::civil::{Date, DateTime, Time};
use ordered_float::OrderedFloat;
use smol_str::SmolStr;

use crate::values::decimal::Decimal;
use crate::values::time::{
    MICROSECOND_SCALE, MICROSECONDS_A_DAY, MICROSECONDS_A_SECOND, MONTHS_A_YEAR, SECONDS_A_DAY, SECONDS_A_MINUTE,
    SECONDS_AN_HOUR, encode_date,
};
use crate::values::types::Collation;

/// A value of any type. The derived traits go by representation; SQL's comparison is [`Value::compare`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    /// NULL of any type, and the UNKNOWN of conditions.
    Null,
    /// The TRUE or FALSE of a condition.
    Boolean(bool),
    /// Of any integer type, or a ROWID.
    Integer(i64),
    /// Of a DECIMAL or NUMBER.
    Decimal(Decimal),
    /// Of a FLOAT.
    Float(OrderedFloat<f64>),
    /// Of a CHAR, with its padding, or of a VARCHAR.
    Text(SmolStr),
    /// Of a BYTE or VARBYTE.
    Bytes(Arc<[u8]>),
    /// A day of the Gregorian calendar.
    Date(Date),
    /// A time of day, without a zone.
    Time(Time),
    /// A date and time, without a zone.
    Timestamp(DateTime),
    /// An interval of years and months.
    Months(i64),
    /// An interval of days to seconds.
    Microseconds(i64),
}

impl Collation {
    /// The letter that stands for `letter` in comparisons.
    pub fn fold(self, letter: char) -> char {
        match self {
            Self::CaseSpecific => letter,
            // The micro sign is assumed to have no capital, as LATIN has none for it.
            Self::CaseBlind if letter.is_ascii() || letter == 'µ' => letter.to_ascii_uppercase(),
            Self::CaseBlind => letter.to_uppercase().exactly_one().unwrap_or(letter),
        }
    }

    /// Orders two texts, the shorter padded with blanks.
    pub fn compare(self, a: &str, b: &str) -> Ordering {
        // What both start with needs no folding, and is often all of them.
        let alike = a.floor_char_boundary(a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count());
        let pairs = a[alike..].chars().zip_longest(b[alike..].chars()).map(|pair| pair.or(' ', ' '));
        pairs.map(|(a, b)| self.fold(a).cmp(&self.fold(b))).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}

impl Value {
    /// Whether it is an interval of whole days or months.
    pub fn keeps_time_of_day(&self) -> bool {
        match self {
            Self::Months(_) => true,
            Self::Microseconds(span) => span % MICROSECONDS_A_DAY == 0,
            _ => false,
        }
    }

    /// A FLOAT.
    pub fn float(number: f64) -> Self {
        Self::Float(OrderedFloat(number))
    }

    /// A text.
    pub fn text(text: impl AsRef<str>) -> Self {
        Self::Text(SmolStr::new(text))
    }

    /// Whether this is NULL.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// TRUE, FALSE, or `None` for UNKNOWN.
    pub fn truth(&self) -> Option<bool> {
        if let Self::Boolean(truth) = self { Some(*truth) } else { None }
    }

    /// The characters of a text.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The exact number, of an integer, a decimal, or a date in Teradata's integer encoding.
    pub fn exact(&self) -> Option<Decimal> {
        match *self {
            Self::Integer(integer) => Some(integer.into()),
            Self::Decimal(decimal) => Some(decimal),
            Self::Date(date) => Some(encode_date(date).into()),
            _ => None,
        }
    }

    /// The value on a line where distance means something: a number as it is, dates and timestamps in days.
    pub fn position(&self) -> Option<f64> {
        let days = |moment: DateTime| moment.duration_since(DateTime::ZERO).as_secs_f64() / SECONDS_A_DAY as f64;
        match *self {
            Self::Integer(number) | Self::Months(number) | Self::Microseconds(number) => Some(number as f64),
            Self::Decimal(decimal) => Some(decimal.to_f64()),
            Self::Float(float) => Some(float.0),
            Self::Date(date) => Some(days(date.into())),
            Self::Timestamp(moment) => Some(days(moment)),
            Self::Time(time) => Some(days(Date::ZERO.to_datetime(time))),
            _ => None,
        }
    }

    /// Teradata's sort order, in which NULL is lowest and equal to itself.
    #[inline]
    pub fn compare(&self, other: &Self, collation: Collation) -> Ordering {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => a.cmp(b),
            (Self::Date(a), Self::Date(b)) => a.cmp(b),
            _ => self.compare_in_general(other, collation),
        }
    }

    fn compare_in_general(&self, other: &Self, collation: Collation) -> Ordering {
        use Value::*;
        match (self, other) {
            (Text(a), Text(b)) => collation.compare(a, b),
            (Bytes(a), Bytes(b)) => {
                let pairs = a.iter().zip_longest(b.iter()).map(|pair| pair.or(&0, &0));
                pairs.map(|(a, b)| a.cmp(b)).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
            }
            (Date(a), Timestamp(b)) => DateTime::from(*a).cmp(b),
            (Timestamp(_), Date(_)) | (Integer(_) | Decimal(_), Float(_)) => other.compare(self, collation).reverse(),
            (Float(a), Integer(_) | Decimal(_)) => Some(*a).cmp(&other.position().map(OrderedFloat)),
            _ => match (self.exact(), other.exact()) {
                (Some(a), Some(b)) => a.compare(b),
                _ => self.cmp(other),
            },
        }
    }

    /// The one value that stands for all those of its kind that compare equal to this.
    pub fn canonical(&self, collation: Collation) -> Self {
        match self {
            Self::Text(text) => Self::Text(text.trim_end_matches(' ').chars().map(|c| collation.fold(c)).collect()),
            Self::Bytes(bytes) => {
                let unpadded_length = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
                Self::Bytes(bytes[..unpadded_length].into())
            }
            Self::Decimal(decimal) => match decimal.trimmed() {
                Decimal { units, scale: 0 } if let Ok(integer) = units.try_into() => Self::Integer(integer),
                trimmed => Self::Decimal(trimmed),
            },
            _ => self.clone(),
        }
    }
}

impl From<Option<bool>> for Value {
    fn from(truth: Option<bool>) -> Self {
        truth.map_or(Self::Null, Self::Boolean)
    }
}

/// The value as a literal of Teradata SQL. The alternate form (`{:#}`) is its bare text, as in a CSV cell.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if f.alternate() { self.write_bare(f) } else { self.write_literal(f) }
    }
}

impl Value {
    fn write_bare(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Boolean(true) => f.write_str("1 = 1"),
            Self::Boolean(false) => f.write_str("1 = 0"),
            Self::Integer(number) | Self::Months(number) | Self::Microseconds(number) => write!(f, "{number}"),
            Self::Decimal(decimal) => write!(f, "{decimal}"),
            Self::Float(float) => write!(f, "{float}"),
            Self::Text(text) => f.write_str(text),
            Self::Bytes(bytes) => write!(f, "{:02X}", bytes.iter().format("")),
            Self::Date(date) => write!(f, "{date}"),
            Self::Time(time) => write!(f, "{time}"),
            Self::Timestamp(moment) => write!(f, "{} {}", moment.date(), moment.time()),
        }
    }

    fn write_literal(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            // Without its point it would be read as an integer.
            Self::Decimal(decimal) if decimal.scale == 0 => write!(f, "{decimal}."),
            Self::Boolean(_) | Self::Integer(_) | Self::Decimal(_) => self.write_bare(f),
            Self::Float(float) => write!(f, "{:E}", float.0),
            Self::Text(text) => write!(f, "'{}'", text.replace('\'', "''")),
            Self::Bytes(_) => write!(f, "'{self:#}'XB"),
            Self::Date(_) => write!(f, "DATE '{self:#}'"),
            Self::Time(_) => write!(f, "TIME '{self:#}'"),
            Self::Timestamp(_) => write!(f, "TIMESTAMP '{self:#}'"),
            &Self::Months(months) => write_interval(f, months, &[(MONTHS_A_YEAR, "YEAR"), (1, "MONTH")]),
            &Self::Microseconds(span) if span % MICROSECONDS_A_SECOND == 0 => {
                let units =
                    [(SECONDS_A_DAY, "DAY"), (SECONDS_AN_HOUR, "HOUR"), (SECONDS_A_MINUTE, "MINUTE"), (1, "SECOND")];
                write_interval(f, span / MICROSECONDS_A_SECOND, &units)
            }
            &Self::Microseconds(span) => {
                write!(f, "INTERVAL '{}' SECOND", Decimal { units: span.into(), scale: MICROSECOND_SCALE })
            }
        }
    }
}

/// Writes a count in the largest unit that divides it.
fn write_interval(f: &mut fmt::Formatter, count: i64, units: &[(i64, &str)]) -> fmt::Result {
    let (size, unit) = units.iter().find(|(size, _)| count % size == 0).ok_or(fmt::Error)?;
    let sign = if count < 0 { "-" } else { "" };
    write!(f, "INTERVAL {sign}'{}' {unit}", (count / size).unsigned_abs())
}
