//! Units of time, and how Teradata stores a date.

use jiff::civil::Date;

/// For intervals and steps that count months.
pub const MONTHS_A_YEAR: i64 = 12;
pub const SECONDS_A_MINUTE: i64 = 60;
pub const SECONDS_AN_HOUR: i64 = 60 * SECONDS_A_MINUTE;
pub const SECONDS_A_DAY: i64 = 24 * SECONDS_AN_HOUR;
pub const MICROSECONDS_A_SECOND: i64 = 1_000_000;
/// For intervals of days, which are held as microseconds.
pub const MICROSECONDS_A_DAY: i64 = SECONDS_A_DAY * MICROSECONDS_A_SECOND;

/// The scale of a decimal number of seconds whose units are microseconds.
pub const MICROSECOND_SCALE: u8 = 6;

/// A date as the integer that Teradata stores: `(year - 1900) * 10000 + month * 100 + day`.
pub fn encode_date(date: Date) -> i64 {
    (i64::from(date.year()) - 1900) * 10_000 + i64::from(date.month()) * 100 + i64::from(date.day())
}

/// The date that [`encode_date`] gives this integer for, if there is one.
pub fn decode_date(encoded: i128) -> Option<Date> {
    let year = encoded.div_euclid(10_000) + 1900;
    let month_and_day = encoded.rem_euclid(10_000);
    Date::new(year.try_into().ok()?, (month_and_day / 100) as i8, (month_and_day % 100) as i8).ok()
}
