//! A row and its cells, read as text, numbers or dates.

use std::borrow::Cow;
use std::fmt::Display;

use jiff::civil::{DateTime, Time};
use spoolcast_algebra::{DataType, Decimal, Value};

use super::layout::Record;
use super::numbers::{self, Unreadable};
use super::{Header, dates};
use crate::fault::Fault;

/// How a table writes numbers and dates, as far as its first rows show.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Notation {
    pub decimal: Option<char>,
    pub day_first: Option<bool>,
    /// Semicolons suggest a spreadsheet whose decimal mark is a comma.
    pub semicolons: bool,
}

/// One row of a table.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(super) record: &'a Record,
    pub(super) header: &'a Header,
    pub(super) notation: Notation,
}

impl<'a> Row<'a> {
    /// The line on which the row starts.
    pub fn line(&self) -> usize {
        self.record.line
    }

    /// Whether no cell holds anything.
    pub fn is_empty(&self) -> bool {
        self.record.is_empty()
    }

    /// The cell of a column. Where the table lacks the column (`None`), the cell is NULL.
    pub fn cell(&self, column: impl Into<Option<usize>>) -> Cell<'a> {
        Cell { row: *self, column: column.into().unwrap_or(usize::MAX) }
    }
}

/// One cell. Each way of reading it gives `None` for NULL.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    row: Row<'a>,
    column: usize,
}

impl<'a> Cell<'a> {
    /// The cell as character data, blanks included. Only an empty cell and a bare `?` are NULL.
    pub fn verbatim(&self) -> Option<&'a str> {
        let text = self.row.record.value(self.column).trim_end_matches('\0');
        let quoted = self.row.record.spans.get(self.column).is_some_and(|span| span.quoted);
        (!text.is_empty() && (quoted || text != "?")).then_some(text)
    }

    /// The cell without its padding. Every client's spelling of NULL is NULL.
    pub fn text(&self) -> Option<&'a str> {
        let text = self.row.record.value(self.column).trim_matches(|c: char| c.is_whitespace() || c == '\0');
        let null =
            ["", "?", "null", "(null)", "<null>", "[null]", "\\N"].iter().any(|null| text.eq_ignore_ascii_case(null));
        (!null).then_some(text)
    }

    /// The cell as a number in plain notation, with every digit kept. `whole` says that the column has no fractions.
    pub fn numeral(&self, whole: bool) -> Result<Option<Cow<'a, str>>, Fault> {
        let Some(text) = self.text() else { return Ok(None) };
        let Notation { decimal, semicolons, .. } = self.row.notation;
        let read = numbers::plain(text, decimal).or_else(|why| match why {
            Unreadable::Ambiguous(mark) if whole && (!text.ends_with("000") || mark == ',' && !semicolons) => {
                numbers::plain(text, Some(numbers::other_mark(mark)))
            }
            Unreadable::Ambiguous(mark) if !whole && !semicolons && (mark == '.' || self.row.header.is_report()) => {
                numbers::plain(text, Some('.'))
            }
            _ => Err(why),
        });
        read.map(Some).map_err(|why| match why {
            Unreadable::Ambiguous(mark) => self.unfit(format_args!(
                "is ambiguous: `{mark}` may start a fraction or group thousands; save the numbers without grouping"
            )),
            Unreadable::Malformed if text.starts_with(['*', '#']) && text.ends_with(['*', '#']) => {
                self.unfit("is a number too wide for its column; export it with a wider format")
            }
            Unreadable::Malformed => self.unfit("is not a number"),
        })
    }

    /// A finite number that is not negative.
    pub fn quantity(&self) -> Result<Option<f64>, Fault> {
        self.measure(false)
    }

    /// A quantity that counts things.
    pub fn count(&self) -> Result<Option<f64>, Fault> {
        self.measure(true)
    }

    fn measure(&self, whole: bool) -> Result<Option<f64>, Fault> {
        match self.numeral(whole)?.map(|numeral| numeral.parse::<f64>()) {
            None => Ok(None),
            Some(Ok(number)) if number < 0.0 => Err(self.unfit("is negative")),
            Some(Ok(number)) if number <= 1e30 => Ok(Some(number.abs())),
            Some(_) => Err(self.unfit("is above the limit of 1e30")),
        }
    }

    /// A date, with its time of day if it has one; in UTC if it has a zone offset.
    pub fn timestamp(&self) -> Result<Option<DateTime>, Fault> {
        let read = |text| dates::timestamp(text, self.row.notation.day_first).map_err(|why| self.unfit(why));
        self.text().map(read).transpose()
    }

    /// A time of day; in UTC if it has a zone offset.
    pub fn time(&self) -> Result<Option<Time>, Fault> {
        let read = |text| dates::time(text).ok_or_else(|| self.unfit("is not a time of day; write it as HH:MM:SS"));
        let in_utc =
            |(time, offset): (Time, jiff::tz::Offset)| time.wrapping_sub(offset.duration_since(jiff::tz::Offset::UTC));
        Ok(self.text().map(read).transpose()?.map(in_utc))
    }

    /// The cell as a value of this type, which it must fit without loss.
    pub fn value(&self, ty: DataType) -> Result<Value, Fault> {
        let untyped = match ty {
            DataType::Text(text) => {
                let Some(letters) = self.verbatim() else { return Ok(Value::Null) };
                // Leading blanks are data, unless the value fits only without them.
                let fits = |letters: &&str| letters.trim_end_matches(' ').chars().nth(text.length as usize).is_none();
                let fitting = [letters, letters.trim_start()].into_iter().find(fits);
                Some(Value::text(fitting.ok_or_else(|| self.unfit(format_args!("is too long for {ty:#}")))?))
            }
            DataType::Date | DataType::Timestamp { .. } => self.timestamp()?.map(Value::Timestamp),
            DataType::Time { .. } => self.time()?.map(Value::Time),
            _ if ty.is_numeric() => self.numeral(ty.is_integer())?.map(|numeral| number(&numeral)),
            _ => self.text().map(Value::text),
        };
        let Some(untyped) = untyped else { return Ok(Value::Null) };
        // A decimal is rounded to its scale, as a load would; an integer or a date drops nothing.
        let typed =
            if ty.is_integer() || ty == DataType::Date { untyped.cast_exactly(ty) } else { untyped.cast(ty).ok() };
        typed.ok_or_else(|| self.unfit(format_args!("does not fit {ty}")))
    }

    /// A fault that quotes the cell and says what is wrong with it: `unfit("is negative")`.
    pub fn unfit(&self, predicate: impl Display) -> Fault {
        let text = self.row.record.value(self.column).trim();
        let shown: String = text.chars().take(40).map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect();
        let cut = if text.chars().nth(40).is_some() { "..." } else { "" };
        self.fault(format_args!("`{shown}{cut}` {predicate}"))
    }

    /// A fault at this cell, which names its column.
    pub fn fault(&self, message: impl Display) -> Fault {
        let record = self.row.record;
        let before = &record.source[..record.spans.get(self.column).map_or(0, |span| span.at)];
        let title = self.row.header.titles().nth(self.column).map_or(String::new(), |title| format!("{title}: "));
        Fault::after(record.line, before, format!("{title}{message}"))
    }
}

/// A numeral's value: exact where it can be.
fn number(numeral: &str) -> Value {
    let float = || numeral.parse().ok().filter(|float: &f64| float.is_finite()).map(Value::float);
    let exact = numeral.parse().ok().map(Value::Integer).or_else(|| Decimal::parse(numeral).map(Value::Decimal));
    exact.or_else(float).unwrap_or_else(|| Value::text(numeral))
}
