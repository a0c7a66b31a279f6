//! Writing rows to a spool by its route, and reading them back.

use std::collections::BTreeSet;

use itertools::Itertools;
use spoolcast_algebra::{Collation, ColumnId, ScalarId};
use spoolcast_model::physical::{Distinct, Route, Split, SpoolId};

use crate::oracle::answer::Row;
use crate::oracle::error::Error;
use crate::oracle::relation::places;
use crate::steps::hash::RowHash;
use crate::steps::lookups::Sought;
use crate::steps::operators::aggregation;
use crate::steps::rows::PlacedRows;
use crate::steps::runner::PlanRunner;

/// What a spool held. For one that a recursive query fills again and again, in its largest round.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Measured {
    /// Counting every copy.
    pub rows: usize,
    /// Rows on the fullest AMP over the mean, which counts as at least one row.
    pub skew: f64,
}

impl Measured {
    fn of(placed: &PlacedRows) -> Self {
        let rows: usize = placed.counts().sum();
        let fullest = placed.counts().max().unwrap_or(0);
        let mean = rows as f64 / placed.by_amp.len() as f64;
        Self { rows, skew: fullest as f64 / mean.max(1.0) }
    }
}

/// A spool while its plan runs.
#[derive(Clone)]
pub struct SpoolState {
    rows: Option<PlacedRows>,
    /// Whether duplicates are gone and rows counted since the last write.
    is_complete: bool,
    pub measured: Measured,
}

impl SpoolState {
    pub const UNWRITTEN: Self = Self { rows: None, is_complete: false, measured: Measured { rows: 0, skew: 1.0 } };

    pub fn replace_rows(&mut self, rows: PlacedRows) {
        self.rows = Some(rows);
        self.is_complete = false;
    }

    pub fn clear(&mut self) {
        self.rows = None;
    }
}

/// Where a route sends a row.
enum Receiver {
    Amp(usize),
    Amps(BTreeSet<usize>),
    AllAmps,
}

impl PlanRunner<'_> {
    pub fn spool_mut(&mut self, id: SpoolId) -> &mut SpoolState {
        &mut self.spools[id.0 as usize]
    }

    /// Adds rows to a spool, and to the one that takes its skewed value if it is split.
    pub fn write_spool(&mut self, id: SpoolId, mut rows: PlacedRows) -> Result<(), Error> {
        let plan = self.plan;
        let Some(split) = &plan[id].split else { return self.route_rows(id, rows) };
        let mut skewed = rows.clone();
        rows.retain(|columns, row| Ok(!self.is_split_off(split, columns, row)?))?;
        skewed.retain(|columns, row| self.is_split_off(split, columns, row))?;
        self.route_rows(id, rows)?;
        self.route_rows(split.spool, skewed)
    }

    fn is_split_off(&self, split: &Split, columns: &[ColumnId], row: &Row) -> Result<bool, Error> {
        let key = self.evaluator().value(split.key, columns, row)?;
        Ok(key.compare(&split.value, Collation::CaseBlind).is_eq())
    }

    fn route_rows(&mut self, id: SpoolId, rows: PlacedRows) -> Result<(), Error> {
        let spool = &self.plan[id];
        let columns = rows.columns.clone();
        let kept = places(&self.symbols, &columns, spool.columns.iter())?;
        let mut contents = self.take_contents(id);
        for (sender, row) in rows.into_rows() {
            let narrowed: Row = kept.iter().map(|&place| row[place].clone()).collect();
            match self.receiver(&spool.route, sender, &columns, &row)? {
                Receiver::Amp(amp) => contents.by_amp[amp].push(narrowed),
                Receiver::Amps(amps) => amps.into_iter().for_each(|amp| contents.by_amp[amp].push(narrowed.clone())),
                Receiver::AllAmps => contents.duplicated.push(narrowed),
            }
        }
        self.spool_mut(id).replace_rows(contents);
        Ok(())
    }

    fn receiver(&self, route: &Route, sender: usize, columns: &[ColumnId], row: &Row) -> Result<Receiver, Error> {
        let amp = match route {
            Route::Duplicated => return Ok(Receiver::AllAmps),
            Route::Local | Route::Owner { row: None, .. } => sender,
            Route::Hashed(keys) => self.evaluator().hash(keys, columns, row)?.amp(self.amps),
            Route::Listed { key, lists } => {
                let hashes = self.with_each_listed(self.evaluator().hash(key, columns, row)?, lists)?;
                return Ok(Receiver::Amps(hashes.into_iter().map(|hash| hash.amp(self.amps)).collect()));
            }
            // Any AMP will do, and another one shows up a plan that counts on the row staying.
            Route::Scattered => (sender + 1) % self.amps,
            Route::Owner { source, row: Some(row_id) } => {
                self.owner_by_row_id(*source, *row_id, columns, row)?.unwrap_or(sender)
            }
        };
        Ok(Receiver::Amp(amp))
    }

    /// A hash together with each combination of the values of some IN lists.
    fn with_each_listed(&self, hash: RowHash, lists: &[ScalarId]) -> Result<Vec<RowHash>, Error> {
        let mut hashes = vec![hash];
        for &list in lists {
            let (&column, constants) = self.symbols[list].args.split_first().expect("a list has its column");
            let own = self.hashes_as_stored(column, constants.iter().copied().map(Sought::Scalar))?;
            hashes = own.iter().cartesian_product(hashes).map(|(own, earlier)| own.and(earlier)).collect();
        }
        Ok(hashes)
    }

    /// The rows of a spool. The first read after a write removes duplicates, if the plan says so, and counts rows.
    pub fn read_spool(&mut self, id: SpoolId) -> Result<PlacedRows, Error> {
        let mut rows = self.take_contents(id);
        if !self.spool_mut(id).is_complete {
            rows = self.without_duplicates(id, rows)?;
            let measured = Measured::of(&rows);
            let state = self.spool_mut(id);
            state.is_complete = true;
            if measured.rows > state.measured.rows {
                state.measured = measured;
            }
        }
        self.spool_mut(id).rows = Some(rows.clone());
        Ok(rows)
    }

    fn take_contents(&mut self, id: SpoolId) -> PlacedRows {
        let written = self.spool_mut(id).rows.take();
        written.unwrap_or_else(|| PlacedRows::empty(self.plan[id].columns.iter(), self.amps))
    }

    fn without_duplicates(&mut self, id: SpoolId, mut rows: PlacedRows) -> Result<PlacedRows, Error> {
        let spool = &self.plan[id];
        match spool.distinct {
            None => Ok(rows),
            Some(Distinct::Equal) => self.on_each_amp(aggregation(spool.columns.clone(), Vec::new()), &[rows], &[]),
            Some(Distinct::Identical) => {
                for part in rows.parts_mut() {
                    *part = part.drain(..).unique().collect();
                }
                Ok(rows)
            }
        }
    }
}
