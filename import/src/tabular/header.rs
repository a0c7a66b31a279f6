//! A table's row of titles, and finding a column by its title.

use itertools::Itertools;

use super::layout::Layout;
use super::record::Record;
use crate::fault::Fault;

/// The titles of a table's columns.
#[derive(Clone, Debug)]
pub struct Header {
    pub(super) titles: Record,
    pub(super) layout: Layout,
}

impl Header {
    /// The line of the titles.
    pub fn line(&self) -> usize {
        self.titles.line
    }

    /// The titles from left to right, without their padding.
    pub fn titles(&self) -> impl Iterator<Item = &str> {
        self.titles.values().map(str::trim)
    }

    /// Whether the table is a fixed-width report.
    pub fn is_report(&self) -> bool {
        matches!(self.layout, Layout::Report { .. })
    }

    /// The column with this title, in any letter case and with or without blanks and underscores.
    pub fn find(&self, name: &str) -> Option<usize> {
        let exact = self.titles().position(|title| title.eq_ignore_ascii_case(name));
        exact.or_else(|| self.titles().position(|title| !title.is_empty() && letters(title).eq(letters(name))))
    }

    /// Whether [`find`](Self::find) finds the column.
    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// Like [`find`](Self::find), where a missing column is an error that names it.
    pub fn require(&self, name: &str) -> Result<usize, Fault> {
        let hint = if self.is_report() { " (BTEQ cuts lines at its .WIDTH, 75 by default)" } else { "" };
        self.find(name).ok_or_else(|| Fault::on_line(self.line(), format!("the column {name} is missing{hint}")))
    }

    /// Whether the table is a bare list: it has no separator, and no dashes under its title.
    pub(super) fn is_bare_list(&self) -> bool {
        self.titles.spans.len() == 1 && !self.is_report()
    }

    /// What stands between the cells, unless the table is a report.
    pub(super) fn separator(&self) -> Option<char> {
        match &self.layout {
            Layout::Delimited(delimited) => Some(delimited.separator),
            Layout::Report { .. } => None,
        }
    }

    /// Whether a line has the table's separator, or a quote, whose cell may go on in the next line.
    pub(super) fn separates(&self, line: &str) -> bool {
        self.separator().is_some_and(|separator| line.contains([separator, '"']))
    }

    pub(super) fn check_titles_differ(&self) -> Result<(), Fault> {
        let titles = self.titles().filter(|title| !title.is_empty());
        match titles.map(str::to_lowercase).duplicates().next() {
            Some(title) => Err(Fault::on_line(self.line(), format!("two columns are titled {title}"))),
            None => Ok(()),
        }
    }

    /// A row has a cell for each title, and nothing in any further cell.
    pub(super) fn check_width(&self, record: &Record) -> Result<(), Fault> {
        let found = record.spans.len();
        let expected = self.titles.spans.len();
        let has_extra_cells = record.values().skip(expected).any(|value| !value.trim().is_empty());
        let lacks_cells = self.titles().skip(found).any(|title| !title.is_empty());
        let fits = !has_extra_cells && !lacks_cells;
        if fits || record.is_empty() {
            return Ok(());
        }
        let hint = if found > expected { "; put quotes around values that hold the separator" } else { "" };
        Err(Fault::on_line(record.line, format!("the row has {found} cells under {expected} titles{hint}")))
    }
}

/// The letters and digits of a title, in lower case.
fn letters(title: &str) -> impl Iterator<Item = char> {
    title.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
}
