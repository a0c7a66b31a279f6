//! Dates, moved by whole leap cycles so that every month keeps its length.

use spoolcast_algebra::{DataType, Value};

/// Years outside these stand for "always" and "never", and would leave the calendar if they moved.
const YEARS: std::ops::Range<i128> = 1_000..9_000;

const YEAR_DIGITS: usize = 4;

pub(super) fn moved_year(year: i128, by: i128) -> i128 {
    if YEARS.contains(&year) { year + by } else { year }
}

/// Whether a text reads as a date or time without a FORMAT.
pub(super) fn is_datetime(text: &str) -> bool {
    let types = [DataType::Date, DataType::Time { precision: DataType::FRACTION_DIGITS, zoned: false }];
    text.contains(['-', '/', ':']) && types.into_iter().any(|ty| Value::text(text).cast(ty).is_ok())
}

/// A date whose format says at which byte its year starts.
pub(super) fn moved_at(text: &str, year_at: usize, by: i128) -> String {
    let digits = year_at..year_at + YEAR_DIGITS;
    let Some(year) = text.get(digits.clone()).and_then(|year| year.parse().ok()) else { return moved(text, by) };
    format!("{}{:0YEAR_DIGITS$}{}", &text[..digits.start], moved_year(year, by), &text[digits.end..])
}

/// A date, timestamp or period in any format, with each year of four digits moved.
pub(super) fn moved(text: &str, by: i128) -> String {
    let mut out = String::new();
    let mut rest = text;
    while let Some(start) = rest.find(|character: char| character.is_ascii_digit()) {
        out += &rest[..start];
        let length = rest[start..].bytes().take_while(u8::is_ascii_digit).count();
        let mut digits = rest[start..start + length].to_owned();
        // As in `:59.123456`.
        let is_fraction = out.ends_with('.') && out.bytes().nth_back("59.".len()) == Some(b':');
        if length >= YEAR_DIGITS && !is_fraction {
            // A date without separators starts with its year, unless that cannot be one.
            let has_year_last = length == "DDMMYYYY".len() && !digits.starts_with(['1', '2', '9']);
            let year = if has_year_last { length - YEAR_DIGITS..length } else { 0..YEAR_DIGITS };
            let moved = moved_year(digits[year.clone()].parse().unwrap_or(0), by);
            digits.replace_range(year, &format!("{moved:0YEAR_DIGITS$}"));
        }
        out += &digits;
        rest = &rest[start + length..];
    }
    // The one leap cycle near us that has no leap day.
    (out + rest).replace("1900-02-29", "1900-02-28").replace("2100-02-29", "2100-02-28")
}
