//! Finding where each table of a text starts and ends, and streaming its rows.

use std::collections::VecDeque;
use std::io::BufRead;

use itertools::Itertools;

use super::cell::{Notation, Row};
use super::header::Header;
use super::layout::{self, Delimited, Layout};
use super::lines::{CODE_FENCE, Lines, MAX_ROW_BYTES, Upcoming, is_decoration, is_rule};
use super::record::{Padding, Record, closes_quotes};
use super::{dates, numbers};
use crate::fault::Fault;

/// How many rows are read ahead to learn how numbers and dates are written.
const ROWS_AHEAD: usize = 1000;

/// The most cells of a row that may span lines: one for each of a Teradata table's columns. The row is split anew
/// after each, so without a limit the time would grow with the square of its length.
const MAX_MULTILINE_CELLS: usize = 2048;

/// Reads the tables of a text, one after another.
pub struct Reader<'a, R> {
    lines: Lines<R>,
    wanted: Box<dyn Fn(&Header) -> bool + Send + 'a>,
    content: Content,
    /// Of the table that was opened last.
    header: Option<Header>,
    notation: Notation,
    /// The rows that have been read and not yet handed out.
    ahead: VecDeque<Record>,
    /// The row that was handed out last.
    current: Record,
    /// Whether the table has no rows but those in `ahead`.
    ended: bool,
}

/// What a text holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    /// Tables among prose, each of which ends at the first line that cannot be its row.
    Exports,
    /// One table, to the end of the text.
    Data,
}

/// What stands just above a line of a table.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Above {
    Row,
    Gap,
}

impl<'a, R: BufRead> Reader<'a, R> {
    /// A reader of the tables whose titles `wanted` accepts. A table ends at the first line that cannot be its row.
    pub fn new(input: R, wanted: impl Fn(&Header) -> bool + Send + 'a) -> Self {
        Self {
            lines: Lines::new(input),
            wanted: Box::new(wanted),
            content: Content::Exports,
            header: None,
            notation: Notation::default(),
            ahead: VecDeque::new(),
            current: Record::default(),
            ended: true,
        }
    }

    /// Reads a file of data instead: one table to the end of the text, whose rows of empty cells are kept.
    pub fn of_data(self) -> Self {
        Self { content: Content::Data, ..self }
    }

    /// Passes over titles and prose to the next table.
    pub fn seek(&mut self) -> Result<Option<Header>, Fault> {
        loop {
            if let Some(header) = self.open()? {
                return Ok(Some(header));
            }
            if self.next_line()?.is_none() {
                return Ok(None);
            }
        }
    }

    /// Starts a table if its titles are the next line.
    pub fn open(&mut self) -> Result<Option<Header>, Fault> {
        let Some(header) = self.header_ahead()? else { return Ok(None) };
        header.check_titles_differ()?;
        self.lines.take()?;
        if self.lines.peek()?.is_some_and(|upcoming| is_rule(upcoming.line)) {
            self.lines.take()?;
        }
        self.notation = Notation { has_semicolons: header.separator() == Some(';'), ..Notation::default() };
        self.header = Some(header);
        self.ended = false;
        self.ahead.clear();
        while self.ahead.len() < ROWS_AHEAD
            && let Some(record) = self.read_record()?
        {
            self.ahead.push_back(record);
        }
        Ok(self.header.clone())
    }

    /// Whether the table that was just opened has no rows.
    pub fn is_empty(&self) -> bool {
        self.ahead.is_empty()
    }

    /// Takes a line that belongs to no table, with its number.
    pub fn next_line(&mut self) -> Result<Option<(usize, String)>, Fault> {
        let number = self.lines.number();
        Ok(self.lines.take()?.map(|line| (number, line)))
    }

    /// Learns from the first rows of these columns of numbers and dates what `1.234` and `01/02/2024` mean.
    /// What a later call learns overrides an earlier one.
    pub fn learn_notation(&mut self, columns: impl IntoIterator<Item = usize>) {
        let columns: Vec<_> = columns.into_iter().collect();
        let cells = || self.ahead.iter().flat_map(|record| columns.iter().map(|&column| record.value(column).trim()));
        if let Ok(mark) = cells().filter_map(numbers::shown_decimal_mark).all_equal_value() {
            self.notation.decimal_mark = Some(mark);
        }
        if let Ok(order) = cells().filter_map(dates::shown_order).all_equal_value() {
            self.notation.date_order = Some(order);
        }
    }

    /// The next row of the table that is open.
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, Fault> {
        let record = match self.ahead.pop_front() {
            Some(record) => Some(record),
            None => self.read_record()?,
        };
        let Some(record) = record else { return Ok(None) };
        let Some(header) = &self.header else { return Ok(None) };
        self.current = record;
        Ok(Some(Row { record: &self.current, header, notation: self.notation }))
    }

    /// The next line as the titles of a wanted table, if it can be read so. The line is not taken.
    fn header_ahead(&mut self) -> Result<Option<Header>, Fault> {
        let Some(upcoming) = self.lines.peek()? else { return Ok(None) };
        if !may_be_titles(upcoming.line) {
            return Ok(None);
        }
        // Among prose, only a number under it tells a lone title from any other line.
        let may_be_bare_list = self.content == Content::Data || starts_with_digit(upcoming.next);
        let mut headers = layout::candidates(upcoming)
            .into_iter()
            .map(|candidate| Header { titles: candidate.titles, layout: candidate.layout })
            .filter(|header| may_be_bare_list || !header.is_bare_list());
        Ok(headers.find(|header| (self.wanted)(header)))
    }

    /// The next row in the text. An error ends the table too.
    fn read_record(&mut self) -> Result<Option<Record>, Fault> {
        // The header is moved out so that the reader can change while it is borrowed.
        let Some(header) = self.header.take() else { return Ok(None) };
        let record = self.read_under(&header);
        self.header = Some(header);
        if !matches!(record, Ok(Some(_))) {
            self.ended = true;
        }
        record
    }

    fn read_under(&mut self, header: &Header) -> Result<Option<Record>, Fault> {
        let mut above = Above::Row;
        while !self.ended
            && let Some(upcoming) = self.lines.peek()?
        {
            if self.content.is_gap(header, upcoming.line) {
                above = Above::Gap;
                self.lines.take()?;
                continue;
            }
            let record = match &header.layout {
                Layout::Report { starts } => self.read_report_row(starts, above)?,
                Layout::Delimited(delimited) => self.read_delimited_row(header, delimited)?,
            };
            let Some(record) = record else { break };
            if self.content == Content::Data || !record.is_empty() {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    /// Takes the next line as a row of a report, unless the report ends before it.
    fn read_report_row(&mut self, starts: &[usize], above: Above) -> Result<Option<Record>, Fault> {
        let Some(Upcoming { number, line, next }) = self.lines.peek()? else { return Ok(None) };
        let mut record = Record::new(number, line.to_owned());
        let lines_up = record.cut(starts.iter().copied(), ' ');
        if self.content == Content::Exports {
            // After a blank line, only a line that reaches the last column carries the report on.
            let reaches_last_column = lines_up && !starts.is_empty() && !record.value(starts.len()).is_empty();
            let is_stray = above == Above::Gap && !reaches_last_column;
            // BTEQ draws `+---------+` above each request that it echoes, and plain dashes under titles.
            let is_next_titles = is_rule(next) && !next.contains('+');
            if is_stray || is_next_titles || is_decoration(line) {
                return Ok(None);
            }
        }
        if !lines_up {
            return Err(Fault::on_line(number, "the row does not line up with the dashes under the titles"));
        }
        self.lines.take()?;
        Ok(Some(record))
    }

    /// Takes the next row of a delimited table, unless the table ends before it.
    fn read_delimited_row(&mut self, header: &Header, delimited: &Delimited) -> Result<Option<Record>, Fault> {
        let Some(upcoming) = self.lines.peek()? else { return Ok(None) };
        let mut record = Record::new(upcoming.number, upcoming.line.to_owned());
        let separator = delimited.separator;
        if self.content == Content::Exports && self.ends_delimited_table(header, separator, &record.source)? {
            return Ok(None);
        }
        self.lines.take()?;
        // BTEQ pads its columns and quotes nothing, so a separator may be part of a value.
        let may_be_of_bteq = delimited.padding == Padding::Padded && separator != ',';
        let lines_up = may_be_of_bteq && record.cut(delimited.stops.iter().map(|stop| stop + 1), separator);
        if !lines_up || record.value(0).starts_with('"') {
            self.split_over_lines(&mut record, delimited)?;
            header.check_width(&record)?;
        }
        Ok(Some(record))
    }

    /// Whether `line`, which is the next, is prose or the titles of another table.
    fn ends_delimited_table(&mut self, header: &Header, separator: char, line: &str) -> Result<bool, Fault> {
        let is_listed_number = header.is_bare_list() && starts_with_digit(line);
        let may_be_row = is_listed_number || header.separates(line);
        if !may_be_row || is_decoration(line) {
            return Ok(true);
        }
        let has_number = line.split(separator).any(starts_with_digit);
        Ok(!has_number && self.header_ahead()?.is_some())
    }

    /// Splits a row, taking more lines while a quoted cell is open.
    fn split_over_lines(&mut self, record: &mut Record, delimited: &Delimited) -> Result<(), Fault> {
        let mut multiline_cells = 0;
        while !record.split(delimited.separator, delimited.padding) {
            multiline_cells += 1;
            loop {
                let is_within_limits = record.source.len() < MAX_ROW_BYTES && multiline_cells <= MAX_MULTILINE_CELLS;
                let line = match self.lines.take()? {
                    Some(line) if is_within_limits => line,
                    _ => {
                        let message = "a quote is not closed before the end of the file or the limit on a row's size";
                        return Err(Fault::on_line(record.line, message));
                    }
                };
                record.source.extend(["\n", &line]);
                if closes_quotes(&line) {
                    break;
                }
            }
        }
        Ok(())
    }
}

impl Content {
    /// Whether a line neither is a row of the table nor ends it.
    fn is_gap(self, header: &Header, line: &str) -> bool {
        if line.trim().is_empty() {
            // In a bare list, this is how NULL looks.
            return !header.is_bare_list();
        }
        if self == Content::Exports || !is_decoration(line) {
            return false;
        }
        // A value may look like decoration, as `*** urgent` does.
        let may_be_row = header.is_bare_list() || header.separates(line);
        line.starts_with(CODE_FENCE) || !may_be_row
    }
}

/// A comment, or a SELECT list that BTEQ echoes, could otherwise pass for titles.
fn may_be_titles(line: &str) -> bool {
    let line = line.trim_start();
    let starts_with = |word: &str| line.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    let is_sql = ["--", "/*", "sel ", "select "].into_iter().any(starts_with);
    !is_sql && line.contains(char::is_alphabetic)
}

fn starts_with_digit(cell: &str) -> bool {
    cell.trim_start_matches([' ', '"']).starts_with(|c: char| c.is_ascii_digit())
}
