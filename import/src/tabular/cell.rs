//! A row and its cells, read as text, numbers or dates.

use std::borrow::Cow;
use std::fmt::Display;

use jiff::civil::{DateTime, Time};
use spoolcast_algebra::{DataType, Decimal, TextType, Value};

use super::dates::{self, DateOrder};
use super::header::Header;
use super::numbers::{self, Unreadable};
use super::record::Record;
use crate::fault::Fault;

/// The largest count or size that is read: far above any real one, and so small that a product of ten is finite.
pub(crate) const MAX_QUANTITY: f64 = 1e30;

/// How much of a cell a message quotes, so that the message fits on a line.
const QUOTED_CHARACTERS: usize = 40;

/// How clients print NULL, in any letter case.
const NULL_SPELLINGS: [&str; 7] = ["", "?", "null", "(null)", "<null>", "[null]", "\\N"];

/// A column that no row has, so that its cells are empty.
const MISSING_COLUMN: usize = usize::MAX;

/// How a table writes numbers and dates, as far as its first rows show.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Notation {
    pub decimal_mark: Option<char>,
    pub date_order: Option<DateOrder>,
    /// Semicolons between cells suggest a spreadsheet whose decimal mark is a comma.
    pub has_semicolons: bool,
}

/// Which numbers a column holds. This helps to settle what `1.234` means.
#[derive(Clone, Copy)]
enum Numbers {
    Whole,
    Any,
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
        Cell { row: *self, column: column.into().unwrap_or(MISSING_COLUMN) }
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
        let is_null = text.is_empty() || (text == "?" && !quoted);
        if is_null { None } else { Some(text) }
    }

    /// The cell without its padding. Every client's spelling of NULL is NULL.
    pub fn text(&self) -> Option<&'a str> {
        let text = self.row.record.value(self.column).trim_matches(|c: char| c.is_whitespace() || c == '\0');
        let is_null = NULL_SPELLINGS.iter().any(|null| text.eq_ignore_ascii_case(null));
        if is_null { None } else { Some(text) }
    }

    /// The text of a cell that may not be NULL.
    pub(crate) fn required_text(&self) -> Result<&'a str, Fault> {
        self.text().ok_or_else(|| self.fault("the cell is empty"))
    }

    /// A one-letter code of the dictionary, such as `Y` or `N`, in upper case.
    pub(crate) fn flag(&self) -> Option<char> {
        self.text()?.chars().next().map(|letter| letter.to_ascii_uppercase())
    }

    /// The cell as a number in plain notation, with every digit kept.
    pub fn numeral(&self) -> Result<Option<Cow<'a, str>>, Fault> {
        self.numeral_among(Numbers::Any)
    }

    /// Like [`numeral`](Self::numeral), in a column that has no fractions, so that `1.234` is over a thousand.
    pub fn whole_numeral(&self) -> Result<Option<Cow<'a, str>>, Fault> {
        self.numeral_among(Numbers::Whole)
    }

    fn numeral_among(&self, numbers: Numbers) -> Result<Option<Cow<'a, str>>, Fault> {
        let Some(text) = self.text() else { return Ok(None) };
        let mut read = numbers::plain(text, self.row.notation.decimal_mark);
        if let Err(Unreadable::Ambiguous(mark)) = read
            && let Some(decimal_mark) = self.likely_decimal_mark(text, mark, numbers)
        {
            read = numbers::plain(text, Some(decimal_mark));
        }
        read.map(Some).map_err(|why| self.unreadable_number(text, why))
    }

    /// The decimal mark to assume for a `text` like `1.234`, whose `mark` the other rows do not explain.
    fn likely_decimal_mark(&self, text: &str, mark: char, numbers: Numbers) -> Option<char> {
        let has_semicolons = self.row.notation.has_semicolons;
        match numbers {
            Numbers::Whole => {
                // `5.000` is whole either way.
                let would_be_fraction = !text.ends_with("000");
                let is_grouping_comma = mark == ',' && !has_semicolons;
                if would_be_fraction || is_grouping_comma { Some(numbers::other_mark(mark)) } else { None }
            }
            Numbers::Any if has_semicolons => None,
            Numbers::Any if mark == '.' || self.row.header.is_report() => Some('.'),
            Numbers::Any => None,
        }
    }

    fn unreadable_number(&self, text: &str, why: Unreadable) -> Fault {
        match why {
            Unreadable::Ambiguous(mark) => self.unfit(format_args!(
                "is ambiguous: `{mark}` may start a fraction or group thousands; save the numbers without grouping"
            )),
            Unreadable::Malformed if text.starts_with(['*', '#']) && text.ends_with(['*', '#']) => {
                self.unfit("is a number too wide for its column; export it with a wider format")
            }
            Unreadable::Malformed => self.unfit("is not a number"),
        }
    }

    /// A finite number that is not negative.
    pub fn quantity(&self) -> Result<Option<f64>, Fault> {
        self.quantity_among(Numbers::Any)
    }

    /// A quantity that counts things.
    pub fn count(&self) -> Result<Option<f64>, Fault> {
        self.quantity_among(Numbers::Whole)
    }

    fn quantity_among(&self, numbers: Numbers) -> Result<Option<f64>, Fault> {
        let Some(numeral) = self.numeral_among(numbers)? else { return Ok(None) };
        match numeral.parse::<f64>() {
            Ok(number) if number < 0.0 => Err(self.unfit("is negative")),
            // `-0` loses its sign.
            Ok(number) if number <= MAX_QUANTITY => Ok(Some(number.abs())),
            _ => Err(self.unfit(format_args!("is above the limit of {MAX_QUANTITY:e}"))),
        }
    }

    /// A date, with its time of day if it has one; in UTC if it has a zone offset.
    pub fn timestamp(&self) -> Result<Option<DateTime>, Fault> {
        let Some(text) = self.text() else { return Ok(None) };
        dates::timestamp(text, self.row.notation.date_order).map(Some).map_err(|why| self.unfit(why))
    }

    /// A time of day; in UTC if it has a zone offset.
    pub fn time(&self) -> Result<Option<Time>, Fault> {
        let Some(text) = self.text() else { return Ok(None) };
        dates::time(text).map(Some).ok_or_else(|| self.unfit("is not a time of day; write it as HH:MM:SS"))
    }

    /// The cell as a value of this type, which it must fit without loss.
    pub fn value(&self, ty: DataType) -> Result<Value, Fault> {
        let untyped = match ty {
            DataType::Text(text_type) => self.text_that_fits(text_type)?.map(Value::text),
            DataType::Date | DataType::Timestamp { .. } => self.timestamp()?.map(Value::Timestamp),
            DataType::Time { .. } => self.time()?.map(Value::Time),
            _ if ty.is_integer() => self.whole_numeral()?.as_deref().map(number),
            _ if ty.is_numeric() => self.numeral()?.as_deref().map(number),
            _ => self.text().map(Value::text),
        };
        let Some(untyped) = untyped else { return Ok(Value::Null) };
        // A decimal is rounded to its scale, as a load would; an integer or a date drops nothing.
        let must_be_exact = ty.is_integer() || ty == DataType::Date;
        let typed = if must_be_exact { untyped.cast_exactly(ty) } else { untyped.cast(ty).ok() };
        typed.ok_or_else(|| self.unfit(format_args!("does not fit {ty}")))
    }

    /// Leading blanks are data, unless the value fits only without them.
    fn text_that_fits(&self, text_type: TextType) -> Result<Option<&'a str>, Fault> {
        let Some(text) = self.verbatim() else { return Ok(None) };
        let fits = |text: &&str| text.trim_end_matches(' ').chars().nth(text_type.length as usize).is_none();
        match [text, text.trim_start()].into_iter().find(fits) {
            Some(fitting) => Ok(Some(fitting)),
            None => Err(self.unfit(format_args!("is too long for {:#}", DataType::Text(text_type)))),
        }
    }

    /// A fault that quotes the cell and says what is wrong with it: `unfit("is negative")`.
    pub fn unfit(&self, predicate: impl Display) -> Fault {
        let text = self.row.record.value(self.column).trim();
        let printable = |c: char| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c };
        let shown: String = text.chars().take(QUOTED_CHARACTERS).map(printable).collect();
        let cut = if text.chars().nth(QUOTED_CHARACTERS).is_some() { "..." } else { "" };
        self.fault(format_args!("`{shown}{cut}` {predicate}"))
    }

    /// A fault at this cell, which names its column.
    pub fn fault(&self, message: impl Display) -> Fault {
        let record = self.row.record;
        let before = &record.source[..record.spans.get(self.column).map_or(0, |span| span.source_start)];
        let title = self.row.header.titles().nth(self.column).map_or(String::new(), |title| format!("{title}: "));
        Fault::after(record.line, before, format!("{title}{message}"))
    }
}

/// A numeral's value: exact where it can be.
fn number(numeral: &str) -> Value {
    if let Ok(integer) = numeral.parse() {
        return Value::Integer(integer);
    }
    if let Some(decimal) = Decimal::parse(numeral) {
        return Value::Decimal(decimal);
    }
    match numeral.parse::<f64>() {
        Ok(float) if float.is_finite() => Value::float(float),
        _ => Value::text(numeral),
    }
}
