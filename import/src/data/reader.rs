//! A table's rows, from a delimited file with a row of titles.

use std::io::BufRead;

use itertools::Itertools;
use spoolcast_algebra::{DataType, Value};
use spoolcast_catalog::Table;

use crate::fault::Fault;
use crate::tabular::{Header, Reader};

/// One name may be a word of prose, so a row of titles has to have two, if the table has.
const MIN_TITLES: usize = 2;

/// Streams rows as typed values, in the order of the table's columns.
///
/// Columns are matched by title, and others are passed over. An empty cell and a bare `?` are NULL.
pub struct DataReader<'a, R> {
    reader: Reader<'a, R>,
    table: &'a Table,
    /// For each column of the table, its column in the file.
    places: Vec<usize>,
    values: Vec<Value>,
    line: usize,
}

impl<'a, R: BufRead> DataReader<'a, R> {
    /// Finds the titles, which must name every column of `table`.
    pub fn new(input: R, table: &'a Table) -> Result<Self, Fault> {
        let mut reader = Reader::new(input, |header| is_header_of(table, header)).of_data();
        let header = reader.seek()?.ok_or_else(|| {
            let names = table.columns.iter().map(|column| &column.name).join(", ");
            Fault::on_line(1, format!("no row of titles names the columns of {}: {names}", table.name))
        })?;
        let places: Vec<_> = table.columns.iter().map(|column| header.require(column.name.as_str())).try_collect()?;
        let with_notation = table.columns.iter().positions(|column| has_notation(column.ty));
        reader.learn_notation(with_notation.map(|column| places[column]));
        Ok(Self { reader, table, places, values: Vec::new(), line: header.line() })
    }

    /// The next row. A cell that does not fit its column is an error.
    pub fn next_row(&mut self) -> Result<Option<&[Value]>, Fault> {
        while let Some(row) = self.reader.next_row()? {
            // Spreadsheets leave rows of bare separators. They are rows of NULLs only where the table allows one.
            if row.is_empty() && self.table.columns.iter().any(|column| !column.nullable) {
                continue;
            }
            self.line = row.line();
            self.values.clear();
            for (&place, column) in self.places.iter().zip(&self.table.columns) {
                let value = row.cell(place).value(column.ty)?;
                if value.is_null() && !column.nullable {
                    return Err(row.cell(place).fault("the cell is NULL, but the column is NOT NULL"));
                }
                self.values.push(value);
            }
            return Ok(Some(&self.values));
        }
        Ok(None)
    }

    /// The line on which the last row started.
    pub fn line(&self) -> usize {
        self.line
    }
}

/// Half of the names are enough, so that a column that is missing can be named in the error.
fn is_header_of(table: &Table, header: &Header) -> bool {
    let columns = table.columns.len();
    let needed = (columns / 2).max(MIN_TITLES).min(columns);
    if header.titles().count() < needed {
        return false;
    }
    table.columns.iter().filter(|column| header.has(column.name.as_str())).count() >= needed
}

/// Whether values of this type are written differently from one country to another.
fn has_notation(ty: DataType) -> bool {
    ty.is_numeric() || matches!(ty, DataType::Date | DataType::Timestamp { .. })
}
