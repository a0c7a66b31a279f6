//! Cutting a row's text into cells.
//!
//! The `csv` crate does not fit here: a file may hold several tables and prose, BTEQ quotes nothing, and a quoted
//! `"?"` has to be told from a bare one.

use super::lines::is_rule;

pub(super) const SEPARATORS: [char; 7] = [',', '\t', ';', '|', '~', '^', '\u{1}'];

#[derive(Clone, Debug)]
pub(super) enum Layout {
    Delimited {
        separator: char,
        /// Whether blanks around a cell are padding, as the titles show.
        padded: bool,
        /// Where the separators stand among the titles, in characters.
        stops: Vec<usize>,
    },
    /// A BTEQ report: where each column after the first starts, in characters.
    Report { starts: Vec<usize> },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    /// Where the cell starts in the source, in bytes.
    pub at: usize,
    /// Where its value ends in `values`; it starts where the one before ends.
    end: usize,
    pub quoted: bool,
}

/// One row: its text as saved, and its cells without their quotes.
#[derive(Clone, Debug, Default)]
pub(super) struct Record {
    pub line: usize,
    pub source: String,
    pub spans: Vec<Span>,
    values: String,
}

impl Record {
    pub fn new(line: usize, source: String) -> Self {
        Self { line, values: String::with_capacity(source.len()), source, spans: Vec::new() }
    }

    pub fn value(&self, index: usize) -> &str {
        let start = index.checked_sub(1).and_then(|before| self.spans.get(before)).map_or(0, |span| span.end);
        self.spans.get(index).map_or("", |span| &self.values[start..span.end])
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        (0..self.spans.len()).map(|index| self.value(index))
    }

    pub fn is_empty(&self) -> bool {
        self.values.trim().is_empty()
    }

    /// Cuts at separators. Returns false if the text ends inside quotes.
    pub fn split(&mut self, separator: char, padded: bool) -> bool {
        self.spans.clear();
        self.values.clear();
        let mut at = 0;
        loop {
            let rest = &self.source[at..];
            let mut quoted = None;
            if let Some(inside) = rest.trim_start_matches(' ').strip_prefix('"') {
                let Some(close) = closing_quote(inside) else { return false };
                let after = inside[close + 1..].trim_start_matches(' ');
                // In `"db"."t"` the quotes are part of an unquoted value.
                if after.is_empty() || after.starts_with(separator) {
                    self.values.extend(itertools::intersperse(inside[..close].split("\"\""), "\""));
                    quoted = Some(rest.len() - after.len());
                }
            }
            let length = quoted.unwrap_or_else(|| {
                let bare = rest.split(separator).next().unwrap_or(rest);
                self.values.push_str(if padded { bare.trim() } else { bare });
                bare.len()
            });
            self.spans.push(Span { at, end: self.values.len(), quoted: quoted.is_some() });
            if length == rest.len() {
                return true;
            }
            at += length + separator.len_utf8();
        }
    }

    /// Cuts at fixed places, if the character before each is a `gap`.
    pub fn cut(&mut self, starts: impl Iterator<Item = usize>, gap: char) -> bool {
        let (mut characters, mut place) = (self.source.char_indices(), 0);
        let mut cells = Vec::new();
        let mut at = 0;
        for start in starts {
            let (end, next) = match characters.nth(start - 1 - place) {
                Some((offset, found)) if found == gap || gap == ' ' && found == '\u{a0}' => {
                    (offset, offset + found.len_utf8())
                }
                None if gap == ' ' => (self.source.len(), self.source.len()),
                _ => return false,
            };
            cells.push(at..end);
            (at, place) = (next, start);
        }
        cells.push(at..self.source.len());
        self.spans.clear();
        self.values.clear();
        for cell in cells {
            let text = self.source[cell.clone()].trim_start();
            self.values.push_str(text.trim_end());
            self.spans.push(Span { at: cell.end - text.len(), end: self.values.len(), quoted: false });
        }
        true
    }
}

fn closing_quote(inside: &str) -> Option<usize> {
    let mut from = 0;
    loop {
        let quote = from + inside[from..].find('"')?;
        if !inside[quote + 1..].starts_with('"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}

/// Whether this line, read inside quotes, ends them.
pub(super) fn closes_quotes(line: &str) -> bool {
    closing_quote(line).is_some()
}

impl Layout {
    /// The ways to read `line` as a row of titles, likeliest first, each with the titles that it gives.
    pub fn candidates(number: usize, line: &str, next: &str) -> Vec<(Layout, Record)> {
        let mut found = Vec::new();
        let titles = Record::new(number, line.to_owned());
        let mut delimit = |separator: char| {
            let mut titles = titles.clone();
            if titles.split(separator, false) {
                let padded = titles.values().any(|title| title.starts_with(' ') || title.ends_with("  "));
                let stops = line.chars().enumerate().filter(|&(_, c)| c == separator).map(|(at, _)| at).collect();
                found.push((Layout::Delimited { separator, padded, stops }, titles));
            }
        };
        SEPARATORS.into_iter().filter(|&separator| line.contains(separator)).for_each(&mut delimit);
        if is_rule(next) {
            let rule: Vec<char> = next.chars().collect();
            let mut starts: Vec<_> =
                (0..rule.len()).filter(|&i| rule[i] == '-' && (i == 0 || rule[i - 1] != '-')).collect();
            starts.remove(0);
            let mut titles = titles.clone();
            if titles.cut(starts.iter().copied(), ' ') {
                found.push((Layout::Report { starts }, titles));
            }
        } else if !line.contains(SEPARATORS) {
            // A single column: nothing separates its cells.
            delimit('\0');
        }
        found.sort_by_key(|(_, titles)| std::cmp::Reverse(titles.spans.len()));
        found
    }
}
