//! Functions of dates, in Teradata's default calendar, whose weeks start on Sunday.

use jiff::civil::{Date, DateTime, Weekday};
use jiff::fmt::strtime;
use jiff::{Span, ToSpan};

use crate::scalars::eval::arithmetic::{add_months, add_span};
use crate::scalars::functions::Function;
use crate::values::time::MONTHS_A_YEAR;
use crate::values::value::Value;

const MONTHS_A_QUARTER: i8 = 3;
const DAYS_A_WEEK: i16 = 7;
/// That of the system calendar.
const FIRST_YEAR: i64 = 1900;

/// The elements of a format for TO_DATE that we know, each with its `strptime` form and the letters that it reads.
const ELEMENTS: [(&str, &str, usize); 7] = [
    ("YYYY", "%Y", 4),
    ("MON", "%b", 3),
    ("MM", "%m", 2),
    ("DD", "%d", 2),
    ("HH24", "%H", 2),
    ("MI", "%M", 2),
    ("SS", "%S", 2),
];

/// The elements of a format for TO_CHAR that we know, each before any that it starts with, and its `strftime` form.
/// All are digits, which no language or letter case changes.
const WRITTEN_ELEMENTS: [(&str, &str); 9] = [
    ("YYYY", "%Y"),
    ("YY", "%y"),
    ("Q", "%q"),
    ("MM", "%m"),
    ("DDD", "%j"),
    ("DD", "%d"),
    ("HH24", "%H"),
    ("MI", "%M"),
    ("SS", "%S"),
];

/// One of the [functions of dates](Function::is_of_dates), on arguments that are not NULL. `None` if its result is not
/// known: Teradata has more units and formats than these.
pub fn call(function: Function, args: &[Value]) -> Option<Value> {
    let word = args.get(1).and_then(Value::as_str).map(str::to_ascii_uppercase);
    let date = match args.first()? {
        Value::Text(text) if function == Function::ToDate => {
            return read(text, word.as_deref().unwrap_or("YYYY-MM-DD")).map(Value::Date);
        }
        Value::Date(date) if function == Function::ToChar => return write((*date).into(), &word?).map(Value::text),
        Value::Timestamp(moment) if function == Function::ToChar => return write(*moment, &word?).map(Value::text),
        Value::Date(date) => *date,
        Value::Timestamp(moment) => moment.date(),
        _ => return None,
    };
    if let Some(number) = calendar_number(function, date) {
        return Some(Value::Integer(number));
    }
    let result = match function {
        Function::Trunc => truncate(date, word.as_deref().unwrap_or("DD"))?,
        Function::NextDay => date.nth_weekday(1, weekday(&word?)?).ok()?,
        Function::OaddMonths => {
            let sum = add_months(date, args.get(1)?.exact()?.whole().try_into().ok()?)?;
            if date == date.last_of_month() { sum.last_of_month() } else { sum }
        }
        Function::TdMonthBegin => date.first_of_month(),
        Function::TdMonthEnd => date.last_of_month(),
        Function::TdQuarterBegin => first_of_quarter(date)?,
        Function::TdQuarterEnd => add_months(first_of_quarter(date)?, (MONTHS_A_QUARTER - 1).into())?.last_of_month(),
        // The days before a year's first Sunday are a part week of their own, whose beginning is not confirmed.
        Function::TdWeekBegin => truncate(date, "D").filter(|sunday| sunday.year() == date.year())?,
        Function::TdYearBegin => date.first_of_year(),
        Function::TdYearEnd => date.last_of_year(),
        _ => return None,
    };
    Some(Value::Date(result))
}

fn calendar_number(function: Function, date: Date) -> Option<i64> {
    let [year, month] = [i64::from(date.year()), i64::from(date.month())];
    Some(match function {
        Function::TdDayOfMonth => date.day().into(),
        Function::TdDayOfWeek => date.weekday().to_sunday_one_offset().into(),
        Function::TdMonthOfCalendar => MONTHS_A_YEAR * (year - FIRST_YEAR) + month,
        Function::TdMonthOfYear => month,
        Function::TdQuarterOfYear => (month - 1) / i64::from(MONTHS_A_QUARTER) + 1,
        Function::TdYearOfCalendar => year,
        _ => return None,
    })
}

impl Function {
    /// Whether a word in capitals is a unit, weekday or format that the function is evaluated with.
    pub fn knows_word(self, word: &str) -> bool {
        match self {
            Function::Trunc => truncate(Date::ZERO, word).is_some(),
            Function::NextDay => weekday(word).is_some(),
            Function::ToChar => write(DateTime::ZERO, word).is_some(),
            Function::ToDate => strptime_pattern(word).is_some(),
            _ => false,
        }
    }
}

/// The first day of the unit that `date` lies in.
fn truncate(date: Date, unit: &str) -> Option<Date> {
    let days_back: Span = match unit {
        "SYYYY" | "YYYY" | "SYEAR" | "YEAR" | "YYY" | "YY" | "Y" => return Some(date.first_of_year()),
        "Q" => return first_of_quarter(date),
        "MONTH" | "MON" | "MM" | "RM" => return Some(date.first_of_month()),
        "DDD" | "DD" | "J" => return Some(date),
        "DAY" | "DY" | "D" => date.weekday().to_sunday_zero_offset().days(),
        "IW" => date.weekday().to_monday_zero_offset().days(),
        // These weeks are counted from the first day of the year, and of the month.
        "WW" => ((date.day_of_year() - 1) % DAYS_A_WEEK).days(),
        "W" => ((i16::from(date.day()) - 1) % DAYS_A_WEEK).days(),
        _ => return None,
    };
    add_span(date, -days_back)
}

fn first_of_quarter(date: Date) -> Option<Date> {
    Date::new(date.year(), date.month() - (date.month() - 1) % MONTHS_A_QUARTER, 1).ok()
}

/// A day of the week by its name in capitals, or the first three letters of that.
fn weekday(name: &str) -> Option<Weekday> {
    const NAMES: [&str; 7] = ["SUNDAY", "MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY"];
    let offset = NAMES.iter().position(|own| name == *own || name == &own[..3])?;
    Weekday::from_sunday_zero_offset(offset as i8).ok()
}

fn write(moment: DateTime, mut format: &str) -> Option<String> {
    let mut text = String::new();
    while let Some(next) = format.chars().next() {
        if let Some((element, field)) = WRITTEN_ELEMENTS.iter().find(|(element, _)| format.starts_with(element)) {
            text += &moment.strftime(field).to_string();
            format = &format[element.len()..];
            // YYY and SSSSS are elements of their own.
            if format.starts_with(next) {
                return None;
            }
        } else if "-/.: ".contains(next) {
            text.push(next);
            format = &format[1..];
        } else {
            return None;
        }
    }
    (!text.is_empty()).then_some(text)
}

/// The date that a text spells, if it has each element of the format in full. A time of day is dropped, and a month
/// without a day begins on its first.
fn read(text: &str, format: &str) -> Option<Date> {
    let (pattern, length) = strptime_pattern(format)?;
    if text.len() != length || text.contains('+') || text.matches(' ').count() != pattern.matches(' ').count() {
        return None;
    }
    let mut fields = strtime::parse(pattern, text).ok()?;
    fields.set_day(fields.day().or(Some(1))).ok()?;
    fields.to_date().ok().filter(|date| date.year() > 0)
}

/// A format of TO_DATE as `strptime` takes it, and how many letters it reads.
fn strptime_pattern(mut format: &str) -> Option<(String, usize)> {
    let mut pattern = String::new();
    let mut length = 0;
    while let Some(next) = format.chars().next() {
        if let Some((element, field, letters)) = ELEMENTS.iter().find(|(element, ..)| format.starts_with(element)) {
            pattern += field;
            length += letters;
            format = &format[element.len()..];
        } else if "-/.: ".contains(next) {
            pattern.push(next);
            length += 1;
            format = &format[1..];
        } else {
            return None;
        }
    }
    Some((pattern, length))
}
