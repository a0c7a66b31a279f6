//! The types of literals.

use crate::values::decimal::Decimal;
use crate::values::types::{Charset, DataType, TextType};
use crate::values::value::Value;

impl Value {
    /// The type that a literal of this value has when nothing says otherwise.
    pub fn literal_type(&self, ansi_mode: bool) -> DataType {
        match self {
            Self::Null | Self::Months(_) | Self::Microseconds(_) => DataType::Unknown,
            Self::Boolean(_) => DataType::Boolean,
            &Self::Integer(whole) if i8::try_from(whole).is_ok() => DataType::ByteInt,
            &Self::Integer(whole) if i16::try_from(whole).is_ok() => DataType::SmallInt,
            &Self::Integer(whole) if i32::try_from(whole).is_ok() => DataType::Integer,
            // A literal is never a BIGINT.
            &Self::Integer(whole) => DataType::Decimal { precision: Decimal::from(whole).precision(), scale: 0 },
            Self::Decimal(decimal) => DataType::Decimal { precision: decimal.precision().max(1), scale: decimal.scale },
            Self::Float(_) => DataType::Float,
            Self::Text(text) => {
                let length = (text.chars().count() as u32).max(1);
                DataType::Text(TextType { length, varying: true, charset: Charset::Unicode, case_specific: ansi_mode })
            }
            Self::Bytes(bytes) => DataType::Bytes { length: bytes.len().max(1) as u32, varying: true },
            Self::Date(_) => DataType::Date,
            Self::Time(time) => DataType::Time { precision: fraction_digits(time.subsec_nanosecond()), zoned: false },
            Self::Timestamp(at) => {
                DataType::Timestamp { precision: fraction_digits(at.subsec_nanosecond()), zoned: false }
            }
        }
    }
}

/// The fewest digits that show the fraction of a second.
fn fraction_digits(nanoseconds: i32) -> u8 {
    const NANOSECOND_DIGITS: u8 = 9;
    let suffice = |&digits: &u8| nanoseconds % 10_i32.pow((NANOSECOND_DIGITS - digits).into()) == 0;
    (0..DataType::FRACTION_DIGITS).find(suffice).unwrap_or(DataType::FRACTION_DIGITS)
}
