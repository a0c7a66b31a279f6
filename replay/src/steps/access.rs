//! Reading a table as a step does: each row on its AMP, and only those that the access path reaches.

use spoolcast_algebra::{ColumnId, ScalarId, SourceId, Value};
use spoolcast_catalog::{Level, Partitioning, Partitions, Table};
use spoolcast_model::physical::{Stage, TableRead};
use spoolcast_model::steps::Access;

use crate::oracle::answer::Row;
use crate::oracle::error::Error;
use crate::oracle::partition::partition;
use crate::steps::hash::RowHash;
use crate::steps::lookups::IndexLookup;
use crate::steps::rows::PlacedRows;
use crate::steps::runner::PlanRunner;

/// Where the values come from that a step looks up in an index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IndexValues {
    /// From the table's conditions.
    Constants,
    /// From the other input of a nested join, so that any row may be reached.
    FromJoin,
}

/// The rows of a table that an access path gets to.
struct Reach<'a> {
    table: &'a Table,
    /// `None` if the path is not confined to some row hashes.
    lookups: Option<Vec<IndexLookup>>,
    /// For each level of partitioning, what static elimination leaves.
    surviving: Vec<(&'a Partitioning, &'a Level, Partitions)>,
}

impl Reach<'_> {
    fn includes(&self, row: &Row) -> Result<bool, Error> {
        if let Some(lookups) = &self.lookups
            && !lookups.iter().any(|lookup| lookup.finds(self.table, row))
        {
            return Ok(false);
        }
        for (partitioning, level, partitions) in &self.surviving {
            if !partition(partitioning, level, row)?.is_some_and(|number| partitions.contains(number)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl<'a> PlanRunner<'a> {
    /// The AMP of a table's row. Those of a table without a primary index are dealt out in turn.
    fn owner(&self, table: &Table, place: usize, row: &Row) -> usize {
        let amp = match &table.primary_index {
            Some(index) => RowHash::of_columns(table, &index.columns, row).amp(self.amps),
            None => place % self.amps,
        };
        // Any other AMP shows up a plan that counts on two maps agreeing.
        let own_map = || self.catalog.map_of(table, &self.catalog.system);
        let is_in_other_map = self.plan.map.as_ref().is_some_and(|working| !own_map().is_colocated_with(working));
        (amp + usize::from(is_in_other_map)) % self.amps
    }

    /// The AMP of the row of `source` whose ROWID is in the column `row_id`, unless that is NULL.
    pub fn owner_by_row_id(
        &self,
        source: SourceId,
        row_id: ColumnId,
        columns: &[ColumnId],
        row: &Row,
    ) -> Result<Option<usize>, Error> {
        let value = self.evaluator().value(self.symbols.read(row_id), columns, row)?;
        let Value::Integer(place) = value else { return Ok(None) };
        let table = self.symbols[source].table;
        let stored = &self.database.rows(table)[place as usize];
        Ok(Some(self.owner(self.catalog.table(table), place as usize, stored)))
    }

    /// The rows that `read` reaches. The filters among `stages` say what it looks up, and are not applied here.
    pub fn read_table(
        &mut self,
        read: &TableRead,
        stages: &[Stage],
        index_values: IndexValues,
    ) -> Result<PlacedRows, Error> {
        let condition = self.symbols.and(stages.iter().filter_map(|stage| match stage {
            Stage::Filter(condition) => Some(*condition),
            Stage::Project(_) | Stage::Rename(_) => None,
        }));
        let reach = self.reach(read, condition, index_values)?;
        self.read_reached(read, &reach)
    }

    /// The rows of a table that lie in these partitions of each level, whatever their values.
    pub fn read_partitions(&self, read: &TableRead, levels: &[Partitions]) -> Result<PlacedRows, Error> {
        let mut reach = self.reach(read, ScalarId::TRUE, IndexValues::Constants)?;
        for ((_, _, reached), listed) in reach.surviving.iter_mut().zip(levels) {
            reached.clone_from(listed);
        }
        self.read_reached(read, &reach)
    }

    fn read_reached(&self, read: &TableRead, reach: &Reach) -> Result<PlacedRows, Error> {
        let mut placed = PlacedRows::empty(self.readable_columns(read, reach), self.amps);
        for (place, row) in self.database.rows(self.symbols[read.source].table).iter().enumerate() {
            if !reach.includes(row)? {
                continue;
            }
            let amp = self.owner(reach.table, place, row);
            placed.by_amp[amp].push(self.database.read(&self.symbols, read.source, place, &placed.columns));
        }
        Ok(placed)
    }

    fn reach(&self, read: &TableRead, condition: ScalarId, index_values: IndexValues) -> Result<Reach<'a>, Error> {
        let table = self.catalog.table(self.symbols[read.source].table);
        let hashed_index = match read.access {
            Access::PrimaryIndex => table.primary_index.as_ref().map(|index| &index.columns),
            Access::UniqueIndex => read.index.map(|place| &table.secondary_indexes[place].columns),
            _ => None,
        };
        let lookups = match hashed_index {
            Some(index) if index_values == IndexValues::Constants => {
                Some(self.lookups(read.source, index, condition)?)
            }
            _ => None,
        };
        let mut surviving = Vec::new();
        if read.partitions.is_some()
            && let Some(partitioning) = &table.partitioning
        {
            for level in &partitioning.levels {
                let partitions = partitioning.passing(level, &self.symbols, read.source, condition);
                surviving.push((partitioning, level, partitions));
            }
        }
        Ok(Reach { table, lookups, surviving })
    }

    /// All the columns of a table, or those that its covering index holds, and the ROWID.
    fn readable_columns(&self, read: &TableRead, reach: &Reach) -> Vec<ColumnId> {
        let mut columns: Vec<_> = self.symbols[read.source].columns.iter().collect();
        let held = read.index.map(|place| &reach.table.secondary_indexes[place].columns);
        if read.covering
            && let Some(held) = held
        {
            columns.retain(|&column| self.symbols.position(column).is_none_or(|(_, place)| held.contains(&place)));
        }
        columns
    }
}
