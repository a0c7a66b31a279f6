//! Values, and how Teradata compares them.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use jiff::civil::{Date, DateTime, Time};
use ordered_float::OrderedFloat;
use smol_str::SmolStr;

use crate::{Collation, Decimal};

/// A value of any type. The derived traits go by representation; SQL's comparison is [`Value::compare`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    Null,
    Boolean(bool),
    Integer(i64),
    Decimal(Decimal),
    Float(OrderedFloat<f64>),
    Text(SmolStr),
    Bytes(Arc<[u8]>),
    Date(Date),
    Time(Time),
    Timestamp(DateTime),
    /// An interval of years and months.
    Months(i64),
    /// An interval of days to seconds.
    Microseconds(i64),
}

pub(crate) const MICROSECONDS_A_DAY: i64 = 86_400_000_000;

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
        let pairs = a.chars().zip_longest(b.chars()).map(|pair| pair.or(' ', ' '));
        pairs.map(|(a, b)| self.fold(a).cmp(&self.fold(b))).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}

impl Value {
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
            Self::Date(date) => Some(
                ((i64::from(date.year()) - 1900) * 10_000 + i64::from(date.month()) * 100 + i64::from(date.day()))
                    .into(),
            ),
            _ => None,
        }
    }

    /// The value on a line where distance means something: a number as it is, dates and timestamps in days.
    pub fn position(&self) -> Option<f64> {
        let days = |moment: DateTime| moment.duration_since(DateTime::ZERO).as_secs_f64() / 86_400.0;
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
            _ => self.exact().zip(other.exact()).map_or_else(|| self.cmp(other), |(a, b)| a.compare(b)),
        }
    }

    /// The one value that stands for all those of its kind that compare equal to this.
    pub fn canonical(&self, collation: Collation) -> Self {
        match self {
            Self::Text(text) => Self::Text(text.trim_end_matches(' ').chars().map(|c| collation.fold(c)).collect()),
            Self::Bytes(bytes) => {
                Self::Bytes(bytes[..bytes.iter().rposition(|&b| b != 0).map_or(0, |at| at + 1)].into())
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
        match (self, f.alternate()) {
            (Self::Null, true) => Ok(()),
            (Self::Null, false) => f.write_str("NULL"),
            (Self::Boolean(truth), _) => f.write_str(if *truth { "1 = 1" } else { "1 = 0" }),
            (Self::Integer(number), _) | (Self::Months(number) | Self::Microseconds(number), true) => {
                write!(f, "{number}")
            }
            (Self::Decimal(decimal), false) if decimal.scale == 0 => write!(f, "{decimal}."),
            (Self::Decimal(decimal), _) => write!(f, "{decimal}"),
            (Self::Float(float), true) => write!(f, "{float}"),
            (Self::Float(float), false) => write!(f, "{:E}", float.0),
            (Self::Text(text), true) => f.write_str(text),
            (Self::Text(text), false) => write!(f, "'{}'", text.replace('\'', "''")),
            (Self::Bytes(bytes), true) => write!(f, "{:02X}", bytes.iter().format("")),
            (Self::Bytes(bytes), false) => write!(f, "'{:02X}'XB", bytes.iter().format("")),
            (Self::Date(date), true) => write!(f, "{date}"),
            (Self::Date(date), false) => write!(f, "DATE '{date}'"),
            (Self::Time(time), true) => write!(f, "{time}"),
            (Self::Time(time), false) => write!(f, "TIME '{time}'"),
            (Self::Timestamp(moment), true) => write!(f, "{} {}", moment.date(), moment.time()),
            (Self::Timestamp(moment), false) => write!(f, "TIMESTAMP '{} {}'", moment.date(), moment.time()),
            (&Self::Months(months), false) => write_interval(f, months, &[(12, "YEAR"), (1, "MONTH")]),
            (&Self::Microseconds(span), false) if span % 1_000_000 == 0 => {
                write_interval(f, span / 1_000_000, &[(86_400, "DAY"), (3_600, "HOUR"), (60, "MINUTE"), (1, "SECOND")])
            }
            (&Self::Microseconds(span), false) => {
                write!(f, "INTERVAL '{}' SECOND", Decimal { units: span.into(), scale: 6 })
            }
        }
    }
}

/// Writes a count in the largest unit that divides it.
fn write_interval(f: &mut fmt::Formatter, count: i64, units: &[(i64, &str)]) -> fmt::Result {
    let (size, unit) = units.iter().find(|(size, _)| count % size == 0).ok_or(fmt::Error)?;
    write!(f, "INTERVAL {}'{}' {unit}", if count < 0 { "-" } else { "" }, (count / size).unsigned_abs())
}
