//! A column's type as SQL, from the codes and figures of DBC.ColumnsV.

use crate::fault::Fault;
use crate::tabular::{Cell, Header, Row};

// What Teradata takes where a definition gives no figure.
const DEFAULT_LENGTH: f64 = 1.0;
const DEFAULT_SECOND_DIGITS: f64 = 6.0;
const DEFAULT_INTERVAL_DIGITS: f64 = 2.0;

/// The widest DECIMAL or NUMBER.
const MAX_DIGITS: f64 = 38.0;
/// For each size in bytes of a narrower DECIMAL, the most digits that it holds.
const DECIMAL_DIGITS: [(f64, f64); 4] = [(1.0, 2.0), (2.0, 4.0), (4.0, 9.0), (8.0, 18.0)];

/// The values of CharType for UNICODE and GRAPHIC.
const WIDE_CHAR_TYPES: [f64; 2] = [2.0, 4.0];
const WIDE_CHARACTER_BYTES: f64 = 2.0;

/// Which column of the export has what.
pub(super) struct TypePlaces {
    code: Option<usize>,
    length: usize,
    total_digits: Option<usize>,
    fractional_digits: Option<usize>,
    char_type: Option<usize>,
    upper_case_flag: Option<usize>,
    format: Option<usize>,
}

struct Size {
    bytes: f64,
    total_digits: Option<f64>,
    fractional_digits: Option<f64>,
}

impl TypePlaces {
    pub fn of(header: &Header) -> Result<Self, Fault> {
        Ok(Self {
            code: header.find("ColumnType"),
            length: header.require("ColumnLength")?,
            total_digits: header.find("DecimalTotalDigits"),
            fractional_digits: header.find("DecimalFractionalDigits"),
            char_type: header.find("CharType"),
            upper_case_flag: header.find("UpperCaseFlag"),
            format: header.find("ColumnFormat"),
        })
    }

    /// The type of the column that a row is about, if it gives one.
    pub fn sql(&self, row: Row) -> Result<Option<String>, Fault> {
        let Some(code) = row.cell(self.code).text().map(str::to_uppercase) else { return Ok(None) };
        let size = Size {
            bytes: figure(row.cell(self.length))?.unwrap_or(DEFAULT_LENGTH),
            total_digits: figure(row.cell(self.total_digits))?,
            fractional_digits: figure(row.cell(self.fractional_digits))?,
        };
        let second_digits = size.fractional_digits.unwrap_or(DEFAULT_SECOND_DIGITS);
        let sql = match code.as_str() {
            "CF" => self.character("CHAR", row, size.bytes)?,
            "CV" => self.character("VARCHAR", row, size.bytes)?,
            "D" => decimal(&size, row.cell(self.format).text()),
            "N" => number(&size),
            "BF" => format!("BYTE({})", size.bytes),
            "BV" => format!("VARBYTE({})", size.bytes),
            "AT" => format!("TIME({second_digits})"),
            "TZ" => format!("TIME({second_digits}) WITH TIME ZONE"),
            "TS" => format!("TIMESTAMP({second_digits})"),
            "SZ" => format!("TIMESTAMP({second_digits}) WITH TIME ZONE"),
            other => interval(other, &size)
                .or_else(|| without_figures(other).map(str::to_owned))
                .ok_or_else(|| row.cell(self.code).unfit("is not a type code of ColumnsV"))?,
        };
        Ok(Some(sql))
    }

    fn character(&self, keyword: &str, row: Row, bytes: f64) -> Result<String, Fault> {
        let wide_characters = bytes / WIDE_CHARACTER_BYTES;
        let is_wide = match figure(row.cell(self.char_type))? {
            Some(char_type) => WIDE_CHAR_TYPES.contains(&char_type),
            None => row.cell(self.format).text().and_then(characters_in_format) == Some(wide_characters),
        };
        let length = if is_wide { wide_characters.ceil() } else { bytes };
        let charset = if is_wide { "UNICODE" } else { "LATIN" };
        let not = if row.cell(self.upper_case_flag).flag() == Some('C') { "" } else { "NOT " };
        Ok(format!("{keyword}({length}) CHARACTER SET {charset} {not}CASESPECIFIC"))
    }
}

/// A negative figure is none: NUMBER shows -128 for a precision or scale that was not declared.
fn figure(cell: Cell) -> Result<Option<f64>, Fault> {
    let Some(numeral) = cell.whole_numeral()? else { return Ok(None) };
    Ok(numeral.parse().ok().filter(|&figure| figure >= 0.0))
}

/// The 20 of `X(20)`.
fn characters_in_format(format: &str) -> Option<f64> {
    format.to_uppercase().strip_prefix("X(")?.strip_suffix(')')?.parse().ok()
}

fn decimal(size: &Size, format: Option<&str>) -> String {
    if let Some(precision) = size.total_digits
        && let Some(scale) = size.fractional_digits
    {
        return format!("DECIMAL({precision},{scale})");
    }
    // The widest precision that the length holds, and the scale that the format shows.
    let narrowest = DECIMAL_DIGITS.into_iter().find(|&(bytes, _)| size.bytes <= bytes);
    let precision = narrowest.map_or(MAX_DIGITS, |(_, digits)| digits);
    let scale = format.map_or(0, scale_in_format);
    format!("DECIMAL({precision},{scale})")
}

/// The 2 of `-----.99` or of `-(5).9(2)`.
fn scale_in_format(format: &str) -> usize {
    let Some((_, fraction)) = format.rsplit_once('.') else { return 0 };
    let repeated = fraction.strip_prefix("9(").and_then(|count| count.trim_end_matches(')').parse().ok());
    repeated.unwrap_or(fraction.len())
}

fn number(size: &Size) -> String {
    match size.fractional_digits {
        Some(scale) => format!("NUMBER({},{scale})", size.total_digits.unwrap_or(MAX_DIGITS)),
        None => "NUMBER".to_owned(),
    }
}

fn interval(code: &str, size: &Size) -> Option<String> {
    let (leading, trailing) = match code {
        "YR" => ("YEAR", ""),
        "YM" => ("YEAR", " TO MONTH"),
        "MO" => ("MONTH", ""),
        "DY" => ("DAY", ""),
        "DH" => ("DAY", " TO HOUR"),
        "DM" => ("DAY", " TO MINUTE"),
        "DS" => ("DAY", " TO SECOND"),
        "HR" => ("HOUR", ""),
        "HM" => ("HOUR", " TO MINUTE"),
        "HS" => ("HOUR", " TO SECOND"),
        "MI" => ("MINUTE", ""),
        "MS" => ("MINUTE", " TO SECOND"),
        "SC" => ("SECOND", ""),
        _ => return None,
    };
    let digits = size.total_digits.unwrap_or(DEFAULT_INTERVAL_DIGITS);
    Some(format!("INTERVAL {leading}({digits}){trailing}"))
}

/// The types that their code alone defines.
fn without_figures(code: &str) -> Option<&'static str> {
    Some(match code {
        "I1" => "BYTEINT",
        "I2" => "SMALLINT",
        "I" => "INTEGER",
        "I8" => "BIGINT",
        "F" => "FLOAT",
        "DA" => "DATE",
        "PD" => "PERIOD(DATE)",
        "PT" | "PZ" => "PERIOD(TIME)",
        "PS" | "PM" => "PERIOD(TIMESTAMP)",
        "CO" => "CLOB",
        "JN" => "JSON",
        "XM" => "XML",
        // Arrays, datasets and user-defined types are carried along like any large object.
        "BO" | "A1" | "AN" | "DT" | "UT" => "BLOB",
        _ => return None,
    })
}
