//! Teradata's data types: their sizes, and which of them hash alike.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The server character set of a text type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Charset {
    /// One byte a letter.
    Latin,
    /// Two bytes a letter. It holds every LATIN text, and so sorts after it here.
    Unicode,
}

/// How two texts compare. Either way the shorter is padded with blanks first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collation {
    /// NOT CASESPECIFIC: letters compare as their capitals.
    CaseBlind,
    /// CASESPECIFIC: letters compare by their codes.
    CaseSpecific,
}

/// CHAR or VARCHAR. Values of a CHAR are held padded to its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TextType {
    /// In characters.
    pub length: u32,
    /// Whether it is a VARCHAR.
    pub varying: bool,
    /// Its server character set.
    pub charset: Charset,
    /// Whether it is CASESPECIFIC, which makes any comparison with it so.
    pub case_specific: bool,
}

/// A field of a date, time or interval, the largest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Unit {
    /// Twelve months.
    Year,
    /// No fixed count of days, so intervals of months and of days do not mix.
    Month,
    /// 24 hours.
    Day,
    /// 60 minutes.
    Hour,
    /// 60 seconds.
    Minute,
    /// With a fraction, down to microseconds.
    Second,
}

/// What a PERIOD spans.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum PeriodOf {
    /// Days.
    Date,
    /// Times of day, perhaps with a zone.
    Time,
    /// Timestamps, perhaps with a zone.
    Timestamp,
}

/// Types whose values are carried along but never looked into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Large {
    /// A large text.
    Clob,
    /// A large string of bytes.
    Blob,
    /// A JSON document.
    Json,
    /// An XML document.
    Xml,
    /// A user-defined, array or geospatial type.
    Other,
}

/// The type of a column or scalar. The integer types are in order of width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum DataType {
    /// Of a bare NULL, a parameter or an unknown function: it fits wherever it is used.
    Unknown,
    /// Of conditions only; Teradata has no such columns.
    Boolean,
    /// An integer of 8 bits.
    ByteInt,
    /// An integer of 16 bits.
    SmallInt,
    /// An integer of 32 bits.
    Integer,
    /// An integer of 64 bits.
    BigInt,
    /// An exact number with a fixed point.
    Decimal {
        /// All its digits, up to 38.
        precision: u8,
        /// Those after the point.
        scale: u8,
    },
    /// NUMBER without a scale.
    Number,
    /// A binary floating-point number of 64 bits.
    Float,
    /// CHAR or VARCHAR.
    Text(TextType),
    /// BYTE or VARBYTE. The shorter of two is padded with zeros to compare them.
    Bytes {
        /// In bytes.
        length: u32,
        /// Whether it is a VARBYTE.
        varying: bool,
    },
    /// A day, which is stored and hashed as an integer.
    Date,
    /// A time of day.
    Time {
        /// The digits of a second's fraction.
        precision: u8,
        /// WITH TIME ZONE.
        zoned: bool,
    },
    /// A date and a time of day.
    Timestamp {
        /// The digits of a second's fraction.
        precision: u8,
        /// WITH TIME ZONE.
        zoned: bool,
    },
    /// `INTERVAL leading(precision) TO trailing`.
    Interval {
        /// Its largest field.
        leading: Unit,
        /// Its smallest field.
        trailing: Unit,
        /// The digits of the largest.
        precision: u8,
    },
    /// A span of time between two bounds.
    Period(PeriodOf),
    /// A type whose values are never looked into.
    Large(Large),
    /// The address of a table's row.
    RowId {
        /// 8, or 10 or 16 with a partition number.
        bytes: u8,
    },
}

/// Equal values of two types get the same row hash only if the types are of one family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HashFamily {
    /// Integers, decimals of one scale, and dates by their integer encoding.
    Exact {
        /// The digits after the point.
        scale: u8,
    },
    /// Texts of one character set, whatever their lengths.
    Text(Charset),
    /// Any other kind of type, which hashes only like itself.
    Other(std::mem::Discriminant<DataType>),
}

impl DataType {
    /// The text attributes, of CHAR and VARCHAR.
    pub fn text(self) -> Option<TextType> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Whether its values are whole numbers or days.
    pub fn is_discrete(self) -> bool {
        self == Self::Date || self.digits().is_some_and(|(_, scale)| scale == 0)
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
            Self::Decimal { precision, .. } => match precision {
                ..=2 => 1,
                3..=4 => 2,
                5..=9 => 4,
                10..=18 => 8,
                _ => 16,
            },
            Self::Number => 18,
            Self::Text(TextType { length, charset: Charset::Latin, .. }) => length,
            Self::Text(TextType { length, charset: Charset::Unicode, .. }) => length.saturating_mul(2),
            Self::Bytes { length, .. } => length,
            Self::Time { zoned: false, .. } => 6,
            Self::Time { zoned: true, .. } => 8,
            Self::Timestamp { zoned: false, .. } => 10,
            Self::Timestamp { zoned: true, .. } => 12,
            // Each field takes two bytes, and seconds with their fraction six.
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
            Self::Period(of) => write!(f, "PERIOD({of})"),
            Self::Large(large) => write!(f, "{large}"),
            Self::RowId { .. } => f.write_str("ROWID"),
            _ => f.write_str(&format!("{self:?}").to_uppercase()),
        }
    }
}
