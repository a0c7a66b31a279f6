//! Dates and times as clients and spreadsheets print them.

use itertools::Itertools;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;

use super::numbers::is_digits;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const MALFORMED: &str = "is not a date; write it as YYYY-MM-DD";
const YEAR_DIGITS: usize = 4;
const MAX_DAY_DIGITS: usize = 2;
const LAST_MONTH: i8 = 12;
/// Fewer letters would not tell June from July.
const MIN_MONTH_LETTERS: usize = 3;
const HOURS_TO_NOON: i8 = 12;
const NANOSECOND_DIGITS: usize = 9;

/// How to read a date that ends with its year.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// A date with an optional time of day. One with a zone offset comes back in UTC.
pub(super) fn timestamp(text: &str, order: Option<DateOrder>) -> Result<DateTime, &'static str> {
    let (day, clock) = split_at_clock(text);
    let date = date(day, order)?;
    if clock.is_empty() {
        return Ok(date.into());
    }
    let (time, offset) = time_and_offset(clock).ok_or("has no valid time of day; write it as HH:MM:SS")?;
    date.to_datetime(time).checked_sub(offset.duration_since(Offset::UTC)).map_err(|_| MALFORMED)
}

/// A time of day. One with a zone offset comes back in UTC.
pub(super) fn time(text: &str) -> Option<Time> {
    let (time, offset) = time_and_offset(text)?;
    Some(time.wrapping_sub(offset.duration_since(Offset::UTC)))
}

/// The order of day and month, if this date shows it by a number that can be no month.
pub(super) fn shown_order(text: &str) -> Option<DateOrder> {
    let (day, _) = split_at_clock(text);
    let [first, second, _] = fields(day)?;
    if first.len() > MAX_DAY_DIGITS || date(day, None).is_err() {
        return None;
    }
    let first: i8 = first.parse().ok()?;
    let second: i8 = second.parse().ok()?;
    if first > LAST_MONTH {
        Some(DateOrder::DayFirst)
    } else if second > LAST_MONTH {
        Some(DateOrder::MonthFirst)
    } else {
        None
    }
}

/// The date and the time of day, which starts with the digits before the first colon.
fn split_at_clock(text: &str) -> (&str, &str) {
    let Some(colon) = text.find(':') else { return (text, "") };
    let day = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
    (day.trim_end_matches([' ', 'T', 't', ',']), &text[day.len()..])
}

/// The year, month and day, in the order in which they are written.
fn fields(text: &str) -> Option<[&str; 3]> {
    if text.len() == "YYYYMMDD".len() && is_digits(text) {
        let (year, rest) = text.split_at(YEAR_DIGITS);
        let (month, day) = rest.split_at("MM".len());
        return Some([year, month, day]);
    }
    text.split(['-', '/', '.', ' ', ',']).filter(|field| !field.is_empty()).collect_array()
}

fn date(text: &str, order: Option<DateOrder>) -> Result<Date, &'static str> {
    let [first, second, third] = fields(text).ok_or(MALFORMED)?;
    if first.len() == YEAR_DIGITS && is_digits(first) {
        return calendar_date(first, second, third).ok_or(MALFORMED);
    }
    if third.len() != YEAR_DIGITS {
        return Err("has no four-digit year; write it as YYYY-MM-DD");
    }
    let day_first = calendar_date(third, second, first);
    let month_first = calendar_date(third, first, second);
    match (day_first, month_first) {
        (Some(day_first), Some(month_first)) if day_first != month_first => match order {
            Some(DateOrder::DayFirst) => Ok(day_first),
            Some(DateOrder::MonthFirst) => Ok(month_first),
            // Nobody writes the month first with points.
            None if text.contains('.') => Ok(day_first),
            None => Err("is ambiguous: the day or the month may come first; write it as YYYY-MM-DD"),
        },
        _ => day_first.or(month_first).ok_or(MALFORMED),
    }
}

fn calendar_date(year: &str, month: &str, day: &str) -> Option<Date> {
    Date::new(year.parse().ok()?, month_number(month)?, day.parse().ok()?).ok()
}

/// A month from its number, its English name, or the start of that.
fn month_number(text: &str) -> Option<i8> {
    if let Ok(number) = text.parse() {
        return Some(number);
    }
    if text.len() < MIN_MONTH_LETTERS {
        return None;
    }
    let start = text.to_ascii_lowercase();
    let index = MONTHS.iter().position(|name| name.starts_with(&start))?;
    Some(index as i8 + 1)
}

/// `H:MM[:SS[.F]] [AM|PM] [Z|+HH:MM]`.
fn time_and_offset(text: &str) -> Option<(Time, Offset)> {
    let clock_end = text.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c)).unwrap_or(text.len());
    let (clock, suffix) = text.split_at(clock_end);
    let (clock, fraction) = clock.split_once(['.', ',']).unwrap_or((clock, "0"));
    let mut fields = clock.split(':');
    let mut hour: i8 = fields.next()?.parse().ok()?;
    let minute = fields.next()?.parse().ok()?;
    let second = fields.next().unwrap_or("0").parse().ok()?;
    if fields.next().is_some() {
        return None;
    }
    let suffix = suffix.trim().to_ascii_uppercase();
    let mut zone = suffix.as_str();
    for (half_of_day, first_hour) in [("AM", 0), ("PM", HOURS_TO_NOON)] {
        if hour <= HOURS_TO_NOON
            && let Some(after) = zone.strip_prefix(half_of_day)
        {
            hour = hour % HOURS_TO_NOON + first_hour;
            zone = after.trim();
        }
    }
    let time = Time::new(hour, minute, second, nanoseconds(fraction)?).ok()?;
    Some((time, offset(zone)?))
}

/// What the digits after the seconds' decimal mark stand for.
fn nanoseconds(fraction: &str) -> Option<i32> {
    let missing_digits = NANOSECOND_DIGITS.checked_sub(fraction.len())?;
    fraction.parse::<i32>().ok()?.checked_mul(10_i32.pow(missing_digits as u32))
}

fn offset(zone: &str) -> Option<Offset> {
    match zone {
        "" | "Z" | "UTC" => Some(Offset::UTC),
        _ => jiff::fmt::strtime::parse("%z", zone.replace(':', "")).ok()?.offset(),
    }
}
