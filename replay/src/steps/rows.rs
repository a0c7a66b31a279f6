//! Rows on AMPs, and what is done to them one at a time.

use std::cell::Cell;

use jiff::civil::Date;
use spoolcast_algebra::{self as algebra, Binding, ColumnId, ScalarId, Symbols, Value};
use spoolcast_model::physical::Stage;

use crate::oracle::answer::Row;
use crate::oracle::error::Error;
use crate::oracle::relation::{Relation, places};
use crate::steps::hash::RowHash;

/// Evaluates scalars in rows whose columns are listed beside them.
#[derive(Clone, Copy)]
pub struct RowEvaluator<'a> {
    pub symbols: &'a Symbols,
    pub today: Option<Date>,
}

impl RowEvaluator<'_> {
    /// A scalar's value. To read a column that the row lacks is a fault of the plan.
    pub fn value(self, scalar: ScalarId, columns: &[ColumnId], row: &Row) -> Result<Value, Error> {
        let missing = Cell::new(None);
        let column = |column| match columns.iter().position(|&own| own == column) {
            Some(place) => row[place].clone(),
            None => {
                missing.set(Some(column));
                Value::Null
            }
        };
        let value = self.symbols.eval(scalar, algebra::Row { column: &column, today: self.today })?;
        match missing.get() {
            None => Ok(value),
            Some(column) => Err(Error::missing(self.symbols, column)),
        }
    }

    pub fn hash(self, keys: &[ScalarId], columns: &[ColumnId], row: &Row) -> Result<RowHash, Error> {
        keys.iter().map(|&key| Ok(RowHash::of(&self.value(key, columns, row)?, self.symbols[key].ty))).collect()
    }
}

/// Rows with the AMPs that they lie on.
#[derive(Clone)]
pub struct PlacedRows {
    pub columns: Vec<ColumnId>,
    /// The rows that each AMP has to itself.
    pub by_amp: Vec<Vec<Row>>,
    /// Rows of which every AMP has a copy.
    pub duplicated: Vec<Row>,
}

impl PlacedRows {
    pub fn empty(columns: impl IntoIterator<Item = ColumnId>, amps: usize) -> Self {
        Self { columns: columns.into_iter().collect(), by_amp: vec![Vec::new(); amps], duplicated: Vec::new() }
    }

    /// Puts each row on the AMP that `amp_of` gives for its number and values.
    pub fn place(
        relation: Relation,
        amps: usize,
        amp_of: impl Fn(usize, &[ColumnId], &Row) -> Result<usize, Error>,
    ) -> Result<Self, Error> {
        let mut placed = Self::empty(relation.columns, amps);
        for (number, row) in relation.rows.into_iter().enumerate() {
            let amp = amp_of(number, &placed.columns, &row)?;
            placed.by_amp[amp].push(row);
        }
        Ok(placed)
    }

    /// What one AMP sees.
    pub fn seen_by(&self, amp: usize) -> impl Iterator<Item = &Row> {
        self.by_amp[amp].iter().chain(&self.duplicated)
    }

    /// How many rows each AMP sees.
    pub fn counts(&self) -> impl Iterator<Item = usize> {
        self.by_amp.iter().map(|own| own.len() + self.duplicated.len())
    }

    /// Every copy of every row, with its AMP.
    pub fn into_rows(self) -> impl Iterator<Item = (usize, Row)> {
        let Self { by_amp, duplicated, .. } = self;
        let seen_by_amp = by_amp.into_iter().map(move |own| own.into_iter().chain(duplicated.clone()));
        seen_by_amp.enumerate().flat_map(|(amp, rows)| rows.map(move |row| (amp, row)))
    }

    /// Drops the rows on the AMPs where `group` has none, since those take no part in the step.
    pub fn keep_amps_of(&mut self, group: &PlacedRows) {
        for (rows, count) in self.by_amp.iter_mut().zip(group.counts()) {
            if count == 0 {
                rows.clear();
            }
        }
    }

    /// Every copy of every row.
    pub fn gathered(self) -> Relation {
        Relation { columns: self.columns.clone(), rows: self.into_rows().map(|(_, row)| row).collect() }
    }

    /// Every copy of every row, with its AMP in a last column.
    pub fn tagged(self, tag: ColumnId) -> Relation {
        let columns = self.columns.iter().copied().chain([tag]).collect();
        let mut rows = Vec::new();
        for (amp, mut row) in self.into_rows() {
            row.push(Value::Integer(amp as i64));
            rows.push(row);
        }
        Relation { columns, rows }
    }

    /// Each AMP's own rows, and then the duplicated ones.
    pub fn parts_mut(&mut self) -> impl Iterator<Item = &mut Vec<Row>> {
        self.by_amp.iter_mut().chain([&mut self.duplicated])
    }

    /// Keeps only these columns, in this order.
    pub fn narrow(&mut self, symbols: &Symbols, columns: Vec<ColumnId>) -> Result<(), Error> {
        let kept = places(symbols, &self.columns, columns.iter().copied())?;
        for row in self.parts_mut().flatten() {
            *row = kept.iter().map(|&place| row[place].clone()).collect();
        }
        self.columns = columns;
        Ok(())
    }

    pub fn retain(&mut self, is_kept: impl Fn(&[ColumnId], &Row) -> Result<bool, Error>) -> Result<(), Error> {
        let columns = self.columns.clone();
        for part in self.parts_mut() {
            for row in std::mem::take(part) {
                if is_kept(&columns, &row)? {
                    part.push(row);
                }
            }
        }
        Ok(())
    }

    /// The rows after each of `stages` in turn. None of them moves a row.
    pub fn after_stages(mut self, stages: &[Stage], evaluator: RowEvaluator) -> Result<Self, Error> {
        for stage in stages {
            match stage {
                Stage::Filter(condition) => {
                    self.retain(|columns, row| Ok(evaluator.value(*condition, columns, row)?.truth() == Some(true)))?;
                }
                Stage::Project(bindings) => self.add_columns(bindings, evaluator)?,
                Stage::Rename(pairs) => {
                    self.narrow(evaluator.symbols, pairs.iter().map(|&(_, old)| old).collect())?;
                    self.columns = pairs.iter().map(|&(new, _)| new).collect();
                }
            }
        }
        Ok(self)
    }

    fn add_columns(&mut self, bindings: &[Binding], evaluator: RowEvaluator) -> Result<(), Error> {
        let old_columns = self.columns.clone();
        for row in self.parts_mut().flatten() {
            for binding in bindings {
                row.push(evaluator.value(binding.scalar, &old_columns, row)?);
            }
        }
        self.columns.extend(bindings.iter().map(|binding| binding.column));
        Ok(())
    }
}
