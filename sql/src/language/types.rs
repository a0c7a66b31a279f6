//! Type names to the algebra's types.

use spoolcast_algebra::{Charset, DataType, Decimal, Large, PeriodOf, TextType, Unit};
use spoolcast_catalog::{DefaultCharset, System, TransactionMode, nearest};

use crate::ast::{Attributes, ColumnDefinition, TypeName};
use crate::error::Result;
use crate::text::words::{is_any, leading_word};

/// TIMESTAMP without a size or zone.
pub(crate) const TIMESTAMP: DataType = DataType::Timestamp { precision: DataType::FRACTION_DIGITS, zoned: false };

/// The length given to text that is taken from a JSON or XML value (assumed).
pub(crate) const EXTRACTED_TEXT_LENGTH: u32 = 4_096;

/// The most characters of a UNICODE column, which takes two bytes for each (documented).
pub(crate) const LONGEST_UNICODE: u32 = DataType::LONGEST / 2;

/// The most digits of an interval's leading field.
pub(super) const INTERVAL_DIGITS: u8 = 4;

/// The digits of an INTERVAL or DECIMAL that states none.
const DEFAULT_INTERVAL_DIGITS: u8 = 2;
const DEFAULT_DECIMAL_DIGITS: u8 = 5;

/// A name close to one of these is a slip, and not that of a user-defined type.
const COMMON: [&str; 8] = ["INTEGER", "SMALLINT", "BYTEINT", "BIGINT", "DECIMAL", "VARCHAR", "FLOAT", "TIMESTAMP"];

/// VARCHAR with the session's defaults.
pub(crate) fn default_text(system: &System, length: u32) -> TextType {
    let charset = if system.charset == DefaultCharset::Unicode { Charset::Unicode } else { Charset::Latin };
    TextType { length, varying: true, charset, case_specific: system.mode == TransactionMode::Ansi }
}

/// The unit that a field of an interval or of EXTRACT names, in capitals.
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
    let length = || size(1, 1, DataType::LONGEST);
    let digits =
        |default: u8, least: u8, most: u8| size(default.into(), least.into(), most.into()).map(|size| size as u8);
    let fraction_digits = || digits(DataType::FRACTION_DIGITS, 0, DataType::FRACTION_DIGITS);
    let varying = name.name.starts_with("VAR");
    Ok(match name.name {
        "BYTEINT" => DataType::ByteInt,
        "SMALLINT" => DataType::SmallInt,
        "INTEGER" => DataType::Integer,
        "BIGINT" => DataType::BigInt,
        "FLOAT" => DataType::Float,
        "NUMBER" if name.size.is_none() && name.scale.is_none() => DataType::Number,
        "DECIMAL" | "NUMBER" => {
            let default = if name.name == "NUMBER" { Decimal::MAX_DIGITS } else { DEFAULT_DECIMAL_DIGITS };
            let precision = digits(default, 1, Decimal::MAX_DIGITS)?;
            let scale = name.scale.unwrap_or(0);
            if scale > precision.into() {
                return Err(name.span.mismatch(format!("the scale of {} is above its precision", name.text)));
            }
            DataType::Decimal { precision, scale: scale as u8 }
        }
        "CHAR" | "VARCHAR" => DataType::Text(TextType { length: length()?, varying, ..text }),
        "GRAPHIC" | "VARGRAPHIC" => {
            DataType::Text(TextType { length: length()?, varying, charset: Charset::Unicode, ..text })
        }
        "BYTE" | "VARBYTE" => DataType::Bytes { length: length()?, varying },
        "DATE" => DataType::Date,
        "TIME" => DataType::Time { precision: fraction_digits()?, zoned: name.zoned },
        "TIMESTAMP" => DataType::Timestamp { precision: fraction_digits()?, zoned: name.zoned },
        "INTERVAL" => interval_type(name.of, name.to, digits(DEFAULT_INTERVAL_DIGITS, 1, INTERVAL_DIGITS)?)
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

/// `None` for fields out of order, or for a mix of months and days, whose ratio varies.
pub(super) fn interval_type(first: &str, last: &str, precision: u8) -> Option<DataType> {
    let leading = unit(first)?;
    let trailing = unit(last)?;
    let sound = leading <= trailing && (leading <= Unit::Month) == (trailing <= Unit::Month);
    sound.then_some(DataType::Interval { leading, trailing, precision })
}

/// The type of COUNT. In ANSI mode a site may set more digits than these, the default.
pub(crate) fn count(system: &System) -> DataType {
    match system.mode {
        TransactionMode::Teradata => DataType::Integer,
        TransactionMode::Ansi => DataType::Decimal { precision: 15, scale: 0 },
    }
}

/// Whether this is DATE, TIME or TIMESTAMP.
pub(crate) fn is_datetime(ty: DataType) -> bool {
    matches!(ty, DataType::Date | DataType::Time { .. } | DataType::Timestamp { .. })
}

/// The type of a column or parameter.
pub(crate) fn column_type(column: &ColumnDefinition, system: &System) -> Result<DataType> {
    let Some(name) = column.attributes.data_type else {
        return Err(column.name.span.syntax(format!("expected a data type after `{}`", column.name.text)));
    };
    let ty = with_attributes(named(&name, default_text(system, 1))?, &column.attributes);
    Ok(match ty.text() {
        // LONG VARCHAR is as long as its character set allows (documented).
        Some(text) if text.charset == Charset::Latin && is_any(leading_word(name.text), &["LONG"]) => {
            DataType::Text(TextType { length: DataType::LONGEST, ..text })
        }
        _ => ty,
    })
}

/// Whether two types are text, and differ at most in whether case counts.
pub(crate) fn are_same_but_for_case(a: DataType, b: DataType) -> bool {
    a.text().zip(b.text()).is_some_and(|(a, b)| TextType { case_specific: b.case_specific, ..a } == b)
}
