//! Rows that know their columns.

use itertools::Itertools;
use spoolcast_algebra::{ColumnId, Sample, Size, Symbols, Value};

use crate::oracle::answer::Row;
use crate::oracle::error::Error;
use crate::oracle::scramble::scramble;

/// Rows, with the columns that they hold.
#[derive(Clone, Default)]
pub struct Relation {
    pub columns: Vec<ColumnId>,
    pub rows: Vec<Row>,
}

/// Where each of `wanted` is among `columns`.
pub fn places(
    symbols: &Symbols,
    columns: &[ColumnId],
    wanted: impl IntoIterator<Item = ColumnId>,
) -> Result<Vec<usize>, Error> {
    let place = |column| columns.iter().position(|&own| own == column).ok_or_else(|| Error::missing(symbols, column));
    wanted.into_iter().map(place).collect()
}

/// The values at `places` of each row.
pub fn pick<'a>(rows: impl IntoIterator<Item = &'a Row>, places: &[usize]) -> Vec<Row> {
    rows.into_iter().map(|row| places.iter().map(|&at| row[at].clone()).collect()).collect()
}

impl Relation {
    /// The rows with only these columns.
    pub fn select(&self, symbols: &Symbols, columns: impl IntoIterator<Item = ColumnId>) -> Result<Vec<Row>, Error> {
        Ok(pick(&self.rows, &places(symbols, &self.columns, columns)?))
    }

    /// One of the samples that Teradata could draw, and the same one in whatever order the rows come.
    pub fn sampled(self, sample: &Sample) -> Self {
        let Self { mut columns, mut rows } = self;
        rows.sort();
        let mut places: Box<dyn Iterator<Item = usize>> = if sample.with_replacement && !rows.is_empty() {
            Box::new((0..).map(|turn| (scramble(turn) % rows.len() as u64) as usize))
        } else {
            Box::new((0..rows.len()).sorted_by_key(|&place| scramble(place as u64)))
        };
        let mut drawn = Vec::new();
        for (size, number) in sample.sizes.iter().zip(1..) {
            let count = match size {
                Size::Rows(count) => *count as usize,
                Size::Fraction(share) => (share.to_f64() * rows.len() as f64).round() as usize,
            };
            let id = sample.id.map(|_| Value::Integer(number));
            drawn.extend(places.by_ref().take(count).map(|at| rows[at].iter().cloned().chain(id.clone()).collect()));
        }
        columns.extend(sample.id);
        Self { columns, rows: drawn }
    }
}
