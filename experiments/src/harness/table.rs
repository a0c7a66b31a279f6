//! Rows of results under named columns.

use std::fmt;

use itertools::Itertools;
use spoolcast::report::words;

/// One value of a table.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    /// A name or a word.
    Text(String),
    /// A count or a measure. NaN stands for none.
    Number(f64),
}

/// Results. A column's name that the table lacks is a fault of the experiment, and panics.
#[derive(Clone, Debug)]
pub struct Table {
    columns: Vec<&'static str>,
    rows: Vec<Vec<Cell>>,
}

/// The cells of one row, from texts and numbers.
macro_rules! row {
    ($($value:expr),* $(,)?) => { vec![$($crate::harness::Cell::from($value)),*] };
}
pub(crate) use row;

impl Cell {
    /// `None` for a text.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Cell::Number(number) => Some(number),
            Cell::Text(_) => None,
        }
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Cell::Text(text)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Cell::Text(text.into())
    }
}

impl From<&String> for Cell {
    fn from(text: &String) -> Self {
        Cell::Text(text.clone())
    }
}

impl From<f64> for Cell {
    fn from(number: f64) -> Self {
        Cell::Number(number)
    }
}

impl From<u32> for Cell {
    fn from(count: u32) -> Self {
        Cell::Number(count.into())
    }
}

impl From<usize> for Cell {
    fn from(count: usize) -> Self {
        Cell::Number(count as f64)
    }
}

/// Whole numbers in full, and others to five figures. NaN is empty.
impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Cell::Text(ref text) => f.write_str(text),
            Cell::Number(number) if number.is_nan() => Ok(()),
            Cell::Number(number) if number.fract() == 0.0 => write!(f, "{number}"),
            Cell::Number(number) => write!(f, "{}", words::to_figures(number, 5)),
        }
    }
}

impl Table {
    /// A table with these columns, and no rows.
    pub fn new(columns: &[&'static str]) -> Self {
        Self { columns: columns.into(), rows: Vec::new() }
    }

    /// Adds a row, which must have a cell for each column.
    pub fn push(&mut self, row: Vec<Cell>) {
        assert_eq!(row.len(), self.columns.len(), "a row of {:?}", self.columns);
        self.rows.push(row);
    }

    /// The rows with this value in a column.
    pub fn only(&self, column: &str, value: impl Into<Cell>) -> Self {
        let at = self.index_of(column);
        let value = value.into();
        Self { columns: self.columns.clone(), rows: self.rows.iter().filter(|row| row[at] == value).cloned().collect() }
    }

    /// The rows for each value of a column, in order of first appearance.
    pub fn groups(&self, column: &str) -> Vec<(String, Self)> {
        let values = self.cells(column).unique_by(ToString::to_string);
        values.map(|value| (value.to_string(), self.only(column, value.clone()))).collect()
    }

    /// The cells of a column, from the top down.
    pub fn cells(&self, column: &str) -> impl Iterator<Item = &Cell> + use<'_> {
        let at = self.index_of(column);
        self.rows.iter().map(move |row| &row[at])
    }

    /// The numbers of a column, without its texts and NaNs.
    pub fn numbers(&self, column: &str) -> Vec<f64> {
        self.cells(column).filter_map(Cell::number).filter(|number| !number.is_nan()).collect()
    }

    /// The titles and the rows.
    pub fn csv(&self) -> String {
        let titles = self.columns.iter().map(|title| title.to_string()).collect_vec();
        let rows = self.rows.iter().map(|row| row.iter().map(Cell::to_string).collect_vec());
        spoolcast::report::csv([titles].into_iter().chain(rows))
    }

    fn index_of(&self, column: &str) -> usize {
        self.columns.iter().position(|&own| own == column).unwrap_or_else(|| panic!("no column `{column}`"))
    }
}

impl Extend<Vec<Cell>> for Table {
    fn extend<I: IntoIterator<Item = Vec<Cell>>>(&mut self, rows: I) {
        for row in rows {
            self.push(row);
        }
    }
}
