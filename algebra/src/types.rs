//! Teradata's data types: their sizes, and which of them hash alike.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The server character set of a text type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Charset {
    Latin,
    Unicode,
}

/// How two texts compare. Either way the shorter is padded with blanks first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collation {
    CaseBlind,
    CaseSpecific,
}

/// CHAR or VARCHAR. Values of a CHAR are held padded to its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TextType {
    /// In characters.
    pub length: u32,
    pub varying: bool,
    pub charset: Charset,
    pub case_specific: bool,
}

/// A field of a date, time or interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Unit {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

/// What a PERIOD spans.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum PeriodOf {
    Date,
    Time,
    Timestamp,
}

/// Types whose values are carried along but never looked into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Large {
    Clob,
    Blob,
    Json,
    Xml,
    /// A user-defined, array or geospatial type.
    Other,
}

/// The type of a column or scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum DataType {
    /// Of a bare NULL, a parameter or an unknown function: it fits wherever it is used.
    Unknown,
    /// Of conditions only; Teradata has no such columns.
    Boolean,
    ByteInt,
    SmallInt,
    Integer,
    BigInt,
    Decimal {
        precision: u8,
        scale: u8,
    },
    /// NUMBER without a scale.
    Number,
    Float,
    Text(TextType),
    Bytes {
        length: u32,
        varying: bool,
    },
    Date,
    Time {
        precision: u8,
        zoned: bool,
    },
    Timestamp {
        precision: u8,
        zoned: bool,
    },
    Interval {
        leading: Unit,
        trailing: Unit,
        precision: u8,
    },
    Period(PeriodOf),
    Large(Large),
    /// The address of a table's row: 8, 10 or 16 bytes.
    RowId {
        bytes: u8,
    },
}

/// Equal values of two types get the same row hash only if the types are of one family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HashFamily {
    /// Integers, decimals of one scale, and dates by their integer encoding.
    Exact {
        scale: u8,
    },
    Text(Charset),
    Other(std::mem::Discriminant<DataType>),
}

impl DataType {
    /// The text attributes, of CHAR and VARCHAR.
    pub fn text(self) -> Option<TextType> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Whether this is BYTEINT, SMALLINT, INTEGER or BIGINT.
    pub fn is_integer(self) -> bool {
        matches!(self, Self::ByteInt | Self::SmallInt | Self::Integer | Self::BigInt)
    }

    /// Whether values are numbers.
    pub fn is_numeric(self) -> bool {
        self.digits().is_some() || matches!(self, Self::Number | Self::Float)
    }

    /// Precision and scale of the narrowest DECIMAL that holds an integer or decimal type.
    pub fn digits(self) -> Option<(u8, u8)> {
        match self {
            Self::ByteInt => Some((3, 0)),
            Self::SmallInt => Some((5, 0)),
            Self::Integer => Some((10, 0)),
            Self::BigInt => Some((19, 0)),
            Self::Decimal { precision, scale } => Some((precision, scale)),
            _ => None,
        }
    }

    /// The family that decides whether two columns can be co-located.
    pub fn hash_family(self) -> HashFamily {
        match (self, self.digits()) {
            (_, Some((_, scale))) => HashFamily::Exact { scale },
            (Self::Date, _) => HashFamily::Exact { scale: 0 },
            (Self::Text(text), _) => HashFamily::Text(text.charset),
            _ => HashFamily::Other(std::mem::discriminant(&self)),
        }
    }

    /// How a value of this type compares with one of `other`: case-blind only if neither is case-specific.
    pub fn collation(self, other: Self) -> Collation {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) if !a.case_specific && !b.case_specific => Collation::CaseBlind,
            _ => Collation::CaseSpecific,
        }
    }

    /// Whether two values can be equal and yet not the same: `'a'` and `'A '`, or one moment in two time zones.
    pub fn has_loose_equality(self) -> bool {
        match self {
            Self::Time { zoned, .. } | Self::Timestamp { zoned, .. } => zoned,
            Self::Period(of) => of != PeriodOf::Date,
            _ => matches!(self, Self::Text(_) | Self::Bytes { .. } | Self::Large(_) | Self::Unknown),
        }
    }

    /// The most bytes that a value takes in a row, without the offset of a varying field.
    pub fn max_bytes(self) -> u32 {
        match self {
            Self::Boolean | Self::ByteInt => 1,
            Self::SmallInt => 2,
            Self::Unknown | Self::Integer | Self::Date => 4,
            Self::BigInt | Self::Float | Self::Period(PeriodOf::Date) => 8,
            Self::Decimal { precision, .. } => {
                [2, 4, 9, 18].into_iter().fold(1, |bytes, most| bytes << u32::from(precision > most))
            }
            Self::Number => 18,
            Self::Text(text) => text.length.saturating_mul(if text.charset == Charset::Unicode { 2 } else { 1 }),
            Self::Bytes { length, .. } => length,
            Self::Time { zoned, .. } => 6 + 2 * u32::from(zoned),
            Self::Timestamp { zoned, .. } => 10 + 2 * u32::from(zoned),
            Self::Interval { leading, trailing: Unit::Second, .. } => 2 * (Unit::Second as u32 - leading as u32) + 6,
            Self::Interval { leading, trailing, .. } => 2 * (trailing as u32).abs_diff(leading as u32) + 2,
            Self::Period(PeriodOf::Time) => 12,
            Self::Period(PeriodOf::Timestamp) => 20,
            // Only a locator is held in the row.
            Self::Large(_) => 40,
            Self::RowId { bytes } => bytes.into(),
        }
    }

    /// Whether the stored length varies with the value.
    pub fn is_varying(self) -> bool {
        matches!(self, Self::Text(TextType { varying: true, .. }) | Self::Bytes { varying: true, .. } | Self::Number)
    }
}

impl fmt::Display for Charset {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_uppercase())
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_uppercase())
    }
}

/// The type as Teradata SQL. The alternate form (`{:#}`) leaves out character set and case.
impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let prefix = |varying| if varying { "VAR" } else { "" };
        let zone = |zoned| if zoned { " WITH TIME ZONE" } else { "" };
        match *self {
            Self::Decimal { precision, scale } => write!(f, "DECIMAL({precision},{scale})"),
            Self::Text(TextType { length, varying, .. }) if f.alternate() => {
                write!(f, "{}CHAR({length})", prefix(varying))
            }
            Self::Text(TextType { length, varying, charset, case_specific }) => {
                let not = if case_specific { "" } else { "NOT " };
                write!(f, "{}CHAR({length}) CHARACTER SET {charset} {not}CASESPECIFIC", prefix(varying))
            }
            Self::Bytes { length, varying } => write!(f, "{}BYTE({length})", prefix(varying)),
            Self::Time { precision, zoned } => write!(f, "TIME({precision}){}", zone(zoned)),
            Self::Timestamp { precision, zoned } => write!(f, "TIMESTAMP({precision}){}", zone(zoned)),
            Self::Interval { leading, trailing, precision } if leading == trailing => {
                write!(f, "INTERVAL {leading}({precision})")
            }
            Self::Interval { leading, trailing, precision } => {
                write!(f, "INTERVAL {leading}({precision}) TO {trailing}")
            }
            Self::Period(of) => write!(f, "PERIOD({})", format!("{of:?}").to_uppercase()),
            Self::Large(large) => f.write_str(&format!("{large:?}").to_uppercase()),
            Self::RowId { .. } => f.write_str("ROWID"),
            _ => f.write_str(&format!("{self:?}").to_uppercase()),
        }
    }
}
