//! Dates and times as clients and spreadsheets print them.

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

/// A date with an optional time of day. One with a zone offset comes back in UTC.
pub(super) fn timestamp(text: &str, day_first: Option<bool>) -> Result<DateTime, &'static str> {
    let (day, clock) = split(text);
    let date = date(day, day_first)?;
    if clock.is_empty() {
        return Ok(date.into());
    }
    let (time, offset) = time(clock).ok_or("has no valid time of day; write it as HH:MM:SS")?;
    date.to_datetime(time).checked_sub(offset.duration_since(Offset::UTC)).map_err(|_| MALFORMED)
}

/// Whether the day comes before the month, if this date shows it.
pub(super) fn evidence(text: &str) -> Option<bool> {
    let day = split(text).0;
    let [first, second, _] = fields(day).filter(|_| date(day, None).is_ok())?;
    let (first, second) = (first.parse::<i8>().ok().filter(|_| first.len() <= 2)?, second.parse::<i8>().ok()?);
    (first.max(second) > 12).then_some(first > 12)
}

/// The date and the time of day, which starts with the digits before the first colon.
fn split(text: &str) -> (&str, &str) {
    let Some(colon) = text.find(':') else { return (text, "") };
    let day = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
    (day.trim_end_matches([' ', 'T', 't', ',']), &text[day.len()..])
}

fn fields(day: &str) -> Option<[&str; 3]> {
    if day.len() == 8 && is_digits(day) {
        return Some([&day[..4], &day[4..6], &day[6..]]);
    }
    itertools::Itertools::collect_array(day.split(['-', '/', '.', ' ', ',']).filter(|field| !field.is_empty()))
}

fn date(text: &str, day_first: Option<bool>) -> Result<Date, &'static str> {
    let [first, second, third] = fields(text).ok_or(MALFORMED)?;
    let build = |year: &str, month: &str, day: &str| {
        let named = || {
            let name = month.to_ascii_lowercase();
            MONTHS
                .iter()
                .zip(1..)
                .find(|(full, _)| name.len() >= 3 && full.starts_with(&name))
                .map(|(_, number)| number)
        };
        Date::new(year.parse().ok()?, month.parse().ok().or_else(named)?, day.parse().ok()?).ok()
    };
    if first.len() == 4 && is_digits(first) {
        return build(first, second, third).ok_or(MALFORMED);
    }
    if third.len() != 4 {
        return Err("has no four-digit year; write it as YYYY-MM-DD");
    }
    match (build(third, second, first), build(third, first, second)) {
        // Nobody writes the month first with points.
        (Some(by_day), Some(by_month)) if by_day != by_month => {
            match day_first.or(text.contains('.').then_some(true)) {
                Some(day_first) => Ok(if day_first { by_day } else { by_month }),
                None => Err("is ambiguous: the day or the month may come first; write it as YYYY-MM-DD"),
            }
        }
        (by_day, by_month) => by_day.or(by_month).ok_or(MALFORMED),
    }
}

/// `H:MM[:SS[.F]] [AM|PM] [Z|+HH:MM]`.
pub(super) fn time(text: &str) -> Option<(Time, Offset)> {
    let (clock, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c)).unwrap_or(text.len()));
    let (clock, fraction) = clock.split_once(['.', ',']).unwrap_or((clock, "0"));
    let mut fields = clock.split(':').map(|field| field.parse::<i8>().ok());
    let (mut hour, minute, second) = (fields.next()??, fields.next()??, fields.next().unwrap_or(Some(0))?);
    let nanoseconds =
        fraction.parse::<i32>().ok()?.checked_mul(10_i32.pow(9_u32.checked_sub(fraction.len() as u32)?))?;
    let rest = rest.trim().to_ascii_uppercase();
    let mut zone = rest.as_str();
    for (half, hours) in [("AM", 0), ("PM", 12)] {
        if let Some(after) = zone.strip_prefix(half).filter(|_| hour <= 12) {
            (hour, zone) = (hour % 12 + hours, after.trim());
        }
    }
    let offset = match zone {
        "" | "Z" | "UTC" => Offset::UTC,
        _ => jiff::fmt::strtime::parse("%z", zone.replace(':', "")).ok()?.offset()?,
    };
    fields.next().is_none().then_some((Time::new(hour, minute, second, nanoseconds).ok()?, offset))
}
