//! Cutting a row's text into cells.
//!
//! The `csv` crate does not fit here: a file may hold several tables and prose, BTEQ quotes nothing, and a quoted
//! `"?"` has to be told from a bare one.

use std::ops::Range;

/// What a blank becomes when a report is copied from a web page or a chat.
pub(crate) const NO_BREAK_SPACE: char = '\u{a0}';

/// Whether the blanks around a cell are there only to fill its column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Padding {
    Padded,
    Unpadded,
}

/// The place of one cell.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    /// Where the cell starts in the source, in bytes.
    pub source_start: usize,
    /// Where its value ends in `values`; it starts where the one before ends.
    value_end: usize,
    pub quoted: bool,
}

/// One row: its text as saved, and its cells without their quotes.
#[derive(Clone, Debug, Default)]
pub(super) struct Record {
    pub line: usize,
    pub source: String,
    pub spans: Vec<Span>,
    /// The values of all cells, end to end.
    values: String,
}

impl Record {
    /// A row that has no cells until it is [split](Self::split) or [cut](Self::cut).
    pub fn new(line: usize, source: String) -> Self {
        Self { line, values: String::with_capacity(source.len()), source, spans: Vec::new() }
    }

    /// The value of a cell, which is empty if the row has no such cell.
    pub fn value(&self, index: usize) -> &str {
        let Some(span) = self.spans.get(index) else { return "" };
        let start = if index == 0 { 0 } else { self.spans[index - 1].value_end };
        &self.values[start..span.value_end]
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        (0..self.spans.len()).map(|index| self.value(index))
    }

    pub fn is_empty(&self) -> bool {
        self.values.trim().is_empty()
    }

    /// Cuts at separators. Returns false if the text ends inside quotes.
    pub fn split(&mut self, separator: char, padding: Padding) -> bool {
        self.spans.clear();
        self.values.clear();
        let mut source_start = 0;
        loop {
            let rest = &self.source[source_start..];
            let mut quoted_length = None;
            if let Some(inside) = rest.trim_start_matches(' ').strip_prefix('"') {
                let Some(close) = closing_quote(inside) else { return false };
                let after = inside[close + 1..].trim_start_matches(' ');
                // In `"db"."t"` the quotes are part of an unquoted value.
                if after.is_empty() || after.starts_with(separator) {
                    self.values.extend(itertools::intersperse(inside[..close].split("\"\""), "\""));
                    quoted_length = Some(rest.len() - after.len());
                }
            }
            let length = match quoted_length {
                Some(length) => length,
                None => {
                    let bare = rest.split(separator).next().unwrap_or(rest);
                    self.values.push_str(if padding == Padding::Padded { bare.trim() } else { bare });
                    bare.len()
                }
            };
            self.spans.push(Span { source_start, value_end: self.values.len(), quoted: quoted_length.is_some() });
            if length == rest.len() {
                return true;
            }
            source_start += length + separator.len_utf8();
        }
    }

    /// Cuts where the columns after the first start, in characters. Returns false, and changes nothing, unless the
    /// character before each is a `gap`.
    pub fn cut(&mut self, starts: impl Iterator<Item = usize>, gap: char) -> bool {
        let Some(cells) = fixed_cells(&self.source, starts, gap) else { return false };
        self.spans.clear();
        self.values.clear();
        for cell in cells {
            let text = self.source[cell.clone()].trim_start();
            self.values.push_str(text.trim_end());
            self.spans.push(Span { source_start: cell.end - text.len(), value_end: self.values.len(), quoted: false });
        }
        true
    }
}

/// The bytes of each cell for [`Record::cut`].
fn fixed_cells(line: &str, starts: impl Iterator<Item = usize>, gap: char) -> Option<Vec<Range<usize>>> {
    let is_gap = |found: char| found == gap || (gap == ' ' && found == NO_BREAK_SPACE);
    let mut characters = line.char_indices();
    let mut characters_read = 0;
    let mut cells = Vec::new();
    let mut cell_start = 0;
    for start in starts {
        let gap_bytes = match characters.nth(start - 1 - characters_read) {
            Some((offset, found)) if is_gap(found) => offset..offset + found.len_utf8(),
            // The blanks at the end of a line may have been trimmed.
            None if gap == ' ' => line.len()..line.len(),
            _ => return None,
        };
        cells.push(cell_start..gap_bytes.start);
        cell_start = gap_bytes.end;
        characters_read = start;
    }
    cells.push(cell_start..line.len());
    Some(cells)
}

/// The place of the first quote that is not doubled.
fn closing_quote(inside: &str) -> Option<usize> {
    let mut from = 0;
    loop {
        let quote = from + inside[from..].find('"')?;
        if !inside[quote + 1..].starts_with('"') {
            return Some(quote);
        }
        from = quote + "\"\"".len();
    }
}

/// Whether this line, read inside quotes, ends them.
pub(super) fn closes_quotes(line: &str) -> bool {
    closing_quote(line).is_some()
}
