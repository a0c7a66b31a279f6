//! Rows on AMPs, and what is done to them one at a time.

use itertools::Itertools;
use jiff::civil::Date;
use spoolcast_algebra::{self as algebra, ColumnId, ScalarId, Symbols, Value};
use spoolcast_model::physical::Stage;

use super::hash::RowHash;
use crate::oracle::relation::{Relation, places};
use crate::{Error, Row};

/// Rows with the AMPs that they lie on.
#[derive(Clone)]
pub struct Spread {
    pub columns: Vec<ColumnId>,
    /// Indexed by AMP.
    pub on: Vec<Vec<Row>>,
    /// Rows of which every AMP has a copy.
    pub everywhere: Vec<Row>,
}

/// Evaluates scalars in the rows of one [`Spread`].
#[derive(Clone, Copy)]
pub struct Evaluator<'a> {
    pub symbols: &'a Symbols,
    pub today: Option<Date>,
}

impl Evaluator<'_> {
    pub fn value(self, scalar: ScalarId, columns: &[ColumnId], row: &Row) -> Result<Value, Error> {
        let missing = std::cell::Cell::new(None);
        let column = |column| match columns.iter().position(|&own| own == column) {
            Some(at) => row[at].clone(),
            None => {
                missing.set(Some(column));
                Value::Null
            }
        };
        let value = self.symbols.eval(scalar, algebra::Row { column: &column, today: self.today })?;
        missing.get().map_or(Ok(value), |column| Err(Error::missing(self.symbols, column)))
    }

    pub fn hash(self, keys: &[ScalarId], columns: &[ColumnId], row: &Row) -> Result<RowHash, Error> {
        keys.iter().map(|&key| Ok(RowHash::of(&self.value(key, columns, row)?, self.symbols[key].ty))).collect()
    }
}

impl Spread {
    pub fn new(columns: impl IntoIterator<Item = ColumnId>, amps: usize) -> Self {
        Self { columns: columns.into_iter().collect(), on: vec![Vec::new(); amps], everywhere: Vec::new() }
    }

    /// `relation` with each row on the AMP that `amp` gives for its number and values.
    pub fn placed(
        Relation { columns, rows }: Relation,
        amps: usize,
        mut amp: impl FnMut(usize, &[ColumnId], &Row) -> Result<usize, Error>,
    ) -> Result<Self, Error> {
        let mut spread = Self::new(columns, amps);
        for (number, row) in rows.into_iter().enumerate() {
            spread.on[amp(number, &spread.columns, &row)? % amps].push(row);
        }
        Ok(spread)
    }

    /// What one AMP sees.
    pub fn seen_by(&self, amp: usize) -> impl Iterator<Item = &Row> {
        self.on[amp].iter().chain(&self.everywhere)
    }

    /// Every copy of every row, with its AMP.
    pub fn into_rows(self) -> impl Iterator<Item = (usize, Row)> {
        let Self { on, everywhere, .. } = self;
        on.into_iter()
            .enumerate()
            .flat_map(move |(amp, rows)| rows.into_iter().chain(everywhere.clone()).map(move |row| (amp, row)))
    }

    /// Every copy of every row.
    pub fn gathered(self) -> Relation {
        Relation { columns: self.columns.clone(), rows: self.into_rows().map(|(_, row)| row).collect() }
    }

    /// The same with each row's AMP in a last column.
    pub fn tagged(self, tag: ColumnId) -> Relation {
        let columns = self.columns.iter().copied().chain([tag]).collect();
        let tagged = |(amp, row): (usize, Row)| row.into_iter().chain([Value::Integer(amp as i64)]).collect();
        Relation { columns, rows: self.into_rows().map(tagged).collect() }
    }

    pub fn parts(&mut self) -> impl Iterator<Item = &mut Vec<Row>> {
        self.on.iter_mut().chain([&mut self.everywhere])
    }

    /// The same rows with only some columns.
    pub fn narrow(&mut self, symbols: &Symbols, columns: Vec<ColumnId>) -> Result<(), Error> {
        let places = places(symbols, &self.columns, columns.iter().copied())?;
        self.parts().flatten().for_each(|row| *row = places.iter().map(|&at| row[at].clone()).collect());
        self.columns = columns;
        Ok(())
    }

    fn retain(&mut self, mut keep: impl FnMut(&[ColumnId], &Row) -> Result<bool, Error>) -> Result<(), Error> {
        let columns = self.columns.clone();
        for rows in self.parts() {
            let kept = std::mem::take(rows).into_iter().map(|row| Ok(keep(&columns, &row)?.then_some(row)));
            *rows = kept.flatten_ok().try_collect::<_, _, Error>()?;
        }
        Ok(())
    }

    /// The rows after each of `stages` in turn. None of them moves a row.
    pub fn through(mut self, stages: &[Stage], evaluator: Evaluator) -> Result<Self, Error> {
        for stage in stages {
            match stage {
                Stage::Filter(condition) => {
                    self.retain(|columns, row| Ok(evaluator.value(*condition, columns, row)?.truth() == Some(true)))?;
                }
                Stage::Project(bindings) => {
                    let columns = self.columns.clone();
                    for row in self.parts().flatten() {
                        for binding in bindings {
                            row.push(evaluator.value(binding.scalar, &columns, row)?);
                        }
                    }
                    self.columns.extend(bindings.iter().map(|binding| binding.column));
                }
                Stage::Rename(pairs) => {
                    self.narrow(evaluator.symbols, pairs.iter().map(|&(_, old)| old).collect())?;
                    self.columns = pairs.iter().map(|&(new, _)| new).collect();
                }
            }
        }
        Ok(self)
    }
}
