//! Dates, moved by whole leap cycles so that every month keeps its length.

use spoolcast_algebra::{DataType, Value};

/// Years outside these stand for "always" and "never", and would leave the calendar if they moved.
const YEARS: std::ops::Range<i128> = 1_000..9_000;

pub(super) fn moved_year(year: i128, by: i128) -> i128 {
    if YEARS.contains(&year) { year + by } else { year }
}

/// Whether a text reads as a date or time without a FORMAT.
pub(super) fn is_datetime(text: &str) -> bool {
    let types = [DataType::Date, DataType::Time { precision: 6, zoned: false }];
    text.contains(['-', '/', ':']) && types.into_iter().any(|ty| Value::text(text).cast(ty).is_ok())
}

/// A date, timestamp or period in any format, with each year of four digits moved.
pub(super) fn moved(text: &str, by: i128) -> String {
    let mut out = String::new();
    let mut rest = text;
    while let Some(start) = rest.find(|it: char| it.is_ascii_digit()) {
        out += &rest[..start];
        let length = rest[start..].bytes().take_while(u8::is_ascii_digit).count();
        let mut digits = rest[start..start + length].to_owned();
        let is_fraction = out.ends_with('.') && out.bytes().nth_back(3) == Some(b':');
        if length >= 4 && !is_fraction {
            let at = if length == 8 && !digits.starts_with(['1', '2', '9']) { 4 } else { 0 };
            let year = moved_year(digits[at..at + 4].parse().unwrap_or(0), by);
            digits.replace_range(at..at + 4, &format!("{year:04}"));
        }
        out += &digits;
        rest = &rest[start + length..];
    }
    // The one leap cycle near us that has no leap day.
    (out + rest).replace("1900-02-29", "1900-02-28").replace("2100-02-29", "2100-02-28")
}
