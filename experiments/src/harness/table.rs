//! Rows of results under named columns.

use std::fmt;

use itertools::Itertools;

/// One value of a table.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Text(String),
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

macro_rules! cells {
    ($($from:ty),* => |$value:ident| $cell:expr) => {
        $(impl From<$from> for Cell {
            fn from($value: $from) -> Self {
                $cell
            }
        })*
    };
}

cells!(&str, &String, bool => |value| Cell::Text(value.to_string()));
cells!(String => |value| Cell::Text(value));
cells!(f64 => |value| Cell::Number(value));
cells!(usize, u32, u64 => |value| Cell::Number(value as f64));

/// Whole numbers in full, and others to five figures. NaN is empty.
impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Cell::Text(ref text) => f.write_str(text),
            Cell::Number(number) if number.is_nan() => Ok(()),
            Cell::Number(number) if number.fract() == 0.0 => write!(f, "{number}"),
            Cell::Number(number) => write!(f, "{}", format!("{number:.4e}").parse().unwrap_or(number)),
        }
    }
}

impl Table {
    pub fn new(columns: &[&'static str]) -> Self {
        Self { columns: columns.into(), rows: Vec::new() }
    }

    pub fn push(&mut self, row: Vec<Cell>) {
        assert_eq!(row.len(), self.columns.len(), "a row of {:?}", self.columns);
        self.rows.push(row);
    }

    /// The rows with this value in a column.
    pub fn only(&self, column: &str, value: impl Into<Cell>) -> Self {
        let (at, value) = (self.place(column), value.into());
        Self { columns: self.columns.clone(), rows: self.rows.iter().filter(|row| row[at] == value).cloned().collect() }
    }

    /// The rows for each value of a column, in order of first appearance.
    pub fn groups(&self, column: &str) -> Vec<(String, Self)> {
        let values = self.cells(column).unique_by(ToString::to_string);
        values.map(|value| (value.to_string(), self.only(column, value.clone()))).collect()
    }

    pub fn cells(&self, column: &str) -> impl Iterator<Item = &Cell> + use<'_> {
        let at = self.place(column);
        self.rows.iter().map(move |row| &row[at])
    }

    /// The numbers of a column, without its texts and NaNs.
    pub fn numbers(&self, column: &str) -> Vec<f64> {
        let number = |cell: &Cell| if let Cell::Number(number) = *cell { Some(number) } else { None };
        self.cells(column).filter_map(number).filter(|number| !number.is_nan()).collect()
    }

    pub fn csv(&self) -> String {
        let titles = self.columns.iter().map(|title| title.to_string()).collect_vec();
        let rows = self.rows.iter().map(|row| row.iter().map(Cell::to_string).collect_vec());
        spoolcast::report::csv([titles].into_iter().chain(rows))
    }

    fn place(&self, column: &str) -> usize {
        self.columns.iter().position(|&own| own == column).unwrap_or_else(|| panic!("no column `{column}`"))
    }
}

impl Extend<Vec<Cell>> for Table {
    fn extend<I: IntoIterator<Item = Vec<Cell>>>(&mut self, rows: I) {
        rows.into_iter().for_each(|row| self.push(row));
    }
}
