//! One streaming reader for every table that users save as text: delimited by any usual separator, or a BTEQ report.
//!
//! ```
//! use spoolcast_import::tabular::Reader;
//!
//! let text = "Monday's export\n\nTable Name;Row Count\norders;1.500.000,00\n";
//! let mut reader = Reader::new(text.as_bytes(), |header| header.has("TableName"));
//! let rows = reader.seek()?.expect("a header").require("RowCount")?;
//! assert_eq!(reader.next_row()?.expect("a row").cell(rows).count()?, Some(1_500_000.0));
//! # Ok::<(), spoolcast_import::Fault>(())
//! ```

mod cell;
mod dates;
mod edit;
mod layout;
mod lines;
mod numbers;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::io::BufRead;

use itertools::Itertools;

use cell::Notation;
pub use cell::{Cell, Row};
pub use edit::edit;
use layout::{Layout, Record};
use lines::Lines;
pub use lines::{MAX_ROW_BYTES, is_decoration};

use crate::fault::Fault;

/// How many rows are read ahead to learn how numbers and dates are written.
const ROWS_AHEAD: usize = 1000;

/// The titles of a table's columns.
#[derive(Clone, Debug)]
pub struct Header {
    titles: Record,
    layout: Layout,
}

impl Header {
    /// The line of the titles.
    pub fn line(&self) -> usize {
        self.titles.line
    }

    pub fn titles(&self) -> impl Iterator<Item = &str> {
        self.titles.values().map(str::trim)
    }

    /// Whether the table is a fixed-width report.
    pub fn is_report(&self) -> bool {
        matches!(self.layout, Layout::Report { .. })
    }

    /// The column with this title, in any letter case and with or without blanks and underscores.
    pub fn find(&self, name: &str) -> Option<usize> {
        fn letters(text: &str) -> impl Iterator<Item = char> {
            text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
        }
        (self.titles().position(|title| title.eq_ignore_ascii_case(name)))
            .or_else(|| self.titles().position(|title| !title.is_empty() && letters(title).eq(letters(name))))
    }

    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// Like [`find`](Self::find), where a missing column is an error that names it.
    pub fn require(&self, name: &str) -> Result<usize, Fault> {
        let hint = if self.is_report() { " (BTEQ cuts lines at its .WIDTH, 75 by default)" } else { "" };
        self.find(name).ok_or_else(|| Fault::on_line(self.line(), format!("the column {name} is missing{hint}")))
    }
}

/// Reads the tables of a text, one after another.
pub struct Reader<'a, R> {
    lines: Lines<R>,
    wanted: Box<dyn Fn(&Header) -> bool + Send + 'a>,
    data: bool,
    header: Option<Header>,
    notation: Notation,
    ahead: VecDeque<Record>,
    current: Record,
    ended: bool,
}

impl<'a, R: BufRead> Reader<'a, R> {
    /// A reader of the tables whose titles `wanted` accepts. A table ends at the first line that cannot be its row.
    pub fn new(input: R, wanted: impl Fn(&Header) -> bool + Send + 'a) -> Self {
        Self {
            lines: Lines::new(input),
            wanted: Box::new(wanted),
            data: false,
            header: None,
            notation: Notation::default(),
            ahead: VecDeque::new(),
            current: Record::default(),
            ended: true,
        }
    }

    /// Reads a file of data instead: one table to the end of the text, whose rows of empty cells are kept.
    pub fn of_data(self) -> Self {
        Self { data: true, ..self }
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
        if let Some(title) =
            header.titles().filter(|title| !title.is_empty()).map(str::to_lowercase).duplicates().next()
        {
            return Err(Fault::on_line(header.line(), format!("two columns are titled {title}")));
        }
        self.lines.take()?;
        if self.lines.peek()?.is_some_and(|(line, _)| lines::is_rule(line)) {
            self.lines.take()?;
        }
        let semicolons = matches!(header.layout, Layout::Delimited { separator: ';', .. });
        self.notation = Notation { semicolons, ..Notation::default() };
        (self.header, self.ended) = (Some(header), false);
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
        self.notation.decimal = cells().filter_map(numbers::evidence).all_equal_value().ok().or(self.notation.decimal);
        self.notation.day_first =
            cells().filter_map(dates::evidence).all_equal_value().ok().or(self.notation.day_first);
    }

    /// The next row of the table that is open.
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, Fault> {
        let record = match self.ahead.pop_front() {
            None => self.read_record()?,
            record => record,
        };
        let (Some(record), Some(header)) = (record, &self.header) else { return Ok(None) };
        self.current = record;
        Ok(Some(Row { record: &self.current, header, notation: self.notation }))
    }

    fn header_ahead(&mut self) -> Result<Option<Header>, Fault> {
        let number = self.lines.number();
        let Some((line, next)) = self.lines.peek()? else { return Ok(None) };
        // A comment, or a SELECT list that BTEQ echoes, can pass for titles.
        let starts =
            |word: &&str| line.trim_start().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        if !line.contains(char::is_alphabetic) || ["--", "/*", "sel ", "select "].iter().any(starts) {
            return Ok(None);
        }
        let mut headers =
            Layout::candidates(number, line, next).into_iter().map(|(layout, titles)| Header { titles, layout });
        // Among prose, only a number under it tells a lone title from any other line.
        let is_table = |header: &Header| self.data || !header.is_one_column() || is_numeric(next);
        Ok(headers.find(|header| is_table(header) && (self.wanted)(header)))
    }

    fn read_record(&mut self) -> Result<Option<Record>, Fault> {
        let Some(header) = self.header.take() else { return Ok(None) };
        let record = self.read_under(&header);
        self.header = Some(header);
        self.ended |= !matches!(record, Ok(Some(_)));
        record
    }

    fn read_under(&mut self, header: &Header) -> Result<Option<Record>, Fault> {
        let one_column = header.is_one_column();
        let mut after_blank = false;
        while !self.ended {
            let number = self.lines.number();
            let Some((line, next)) = self.lines.peek()? else { break };
            let blank = line.trim().is_empty();
            if blank && !one_column
                || is_decoration(line)
                    && self.data
                    && (line.starts_with("```") || !one_column && !header.separates(line))
            {
                after_blank = true;
                self.lines.take()?;
                continue;
            }
            let mut record = Record::new(number, line.to_owned());
            match &header.layout {
                Layout::Report { starts } => {
                    let fits = record.cut(starts.iter().copied(), ' ');
                    // After a blank line, only a line that reaches the last column carries the report on.
                    let stray = after_blank && (!fits || starts.is_empty() || record.value(starts.len()).is_empty());
                    if !self.data && (stray || is_decoration(line) || lines::is_rule(next) && !next.contains('+')) {
                        break;
                    }
                    if !fits {
                        return Err(Fault::on_line(
                            number,
                            "the row does not line up with the dashes under the titles",
                        ));
                    }
                    self.lines.take()?;
                }
                &Layout::Delimited { separator, padded, ref stops } => {
                    if !self.data
                        && (!(header.separates(line) || one_column && is_numeric(line))
                            || is_decoration(line)
                            || !line.split(separator).any(is_numeric) && self.header_ahead()?.is_some())
                    {
                        break;
                    }
                    self.lines.take()?;
                    // BTEQ pads its columns and quotes nothing, so a separator may be part of a value.
                    let aligned =
                        padded && separator != ',' && record.cut(stops.iter().map(|stop| stop + 1), separator);
                    if !aligned || record.value(0).starts_with('"') {
                        self.split(&mut record, separator, padded)?;
                        header.check_width(&record)?;
                    }
                }
            }
            if self.data || !record.is_empty() {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    /// Splits a row, taking more lines while a quoted cell is open.
    fn split(&mut self, record: &mut Record, separator: char, padded: bool) -> Result<(), Fault> {
        let mut rounds = 0;
        while !record.split(separator, padded) {
            rounds += 1;
            loop {
                let line = self.lines.take()?.filter(|_| record.source.len() < MAX_ROW_BYTES && rounds <= 2048);
                let unclosed = "a quote is not closed before the end of the file or the limit on a row's size";
                let line = line.ok_or_else(|| Fault::on_line(record.line, unclosed))?;
                record.source.extend(["\n", &line]);
                if layout::closes_quotes(&line) {
                    break;
                }
            }
        }
        Ok(())
    }
}

fn is_numeric(cell: &str) -> bool {
    cell.trim_start_matches([' ', '"']).starts_with(|c: char| c.is_ascii_digit())
}

impl Header {
    fn is_one_column(&self) -> bool {
        self.titles.spans.len() == 1 && !self.is_report()
    }

    fn separates(&self, line: &str) -> bool {
        matches!(self.layout, Layout::Delimited { separator, .. } if line.contains([separator, '"']))
    }

    /// A row has a cell for each title, and nothing in any further cell.
    fn check_width(&self, record: &Record) -> Result<(), Fault> {
        let (found, expected) = (record.spans.len(), self.titles.spans.len());
        let blank = |text: &str| text.trim().is_empty();
        if record.is_empty() || record.values().skip(expected).all(blank) && self.titles().skip(found).all(blank) {
            return Ok(());
        }
        let hint = if found > expected { "; put quotes around values that hold the separator" } else { "" };
        Err(Fault::on_line(record.line, format!("the row has {found} cells under {expected} titles{hint}")))
    }
}
