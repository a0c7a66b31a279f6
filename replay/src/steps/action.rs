//! Handing a plan's rows to its statement, which returns them or changes a table with them.

use std::sync::Arc;

use spoolcast_algebra::{Action, Assignment, ColumnId, Rel, TableId, Upkeep};

use crate::oracle::action::{action_columns, action_order};
use crate::oracle::answer::Row;
use crate::oracle::error::Error;
use crate::steps::amps::input_id;
use crate::steps::rows::PlacedRows;
use crate::steps::runner::PlanRunner;

/// Which AMPs a step that changes a table is sent to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dispatch {
    WhereRowsLie,
    /// The parsing engine works out a row of constants, and sends the step to the AMP that owns it.
    ToOwner,
}

impl PlanRunner<'_> {
    /// Hands rows to a statement that changes a table. An AMP can change only its own part of it.
    pub fn change_table(&mut self, mut rows: PlacedRows, dispatch: Dispatch) -> Result<(), Error> {
        let columns = action_columns(self.action);
        rows.narrow(&self.symbols, columns.clone())?;
        for (amp, row) in rows.into_rows() {
            if self.required_amp(dispatch, &columns, &row)?.is_some_and(|owner| owner != amp) {
                return Err(Error::Plan("a row is changed on an AMP that does not own it".into()));
            }
            self.action_rows.push(row);
        }
        Ok(())
    }

    /// The AMP that a row must be on for the action to take it; `None` if any will do.
    fn required_amp(&self, dispatch: Dispatch, columns: &[ColumnId], row: &Row) -> Result<Option<usize>, Error> {
        match self.action {
            Action::Update { target, row: row_id, .. }
            | Action::Delete { target, row: row_id }
            | Action::Merge { target, row: row_id, .. } => self.owner_by_row_id(*target, *row_id, columns, row),
            Action::Insert { table, values, .. } if dispatch == Dispatch::WhereRowsLie => {
                self.owner_by_values(*table, values, columns, row)
            }
            Action::Insert { .. } | Action::Select { .. } | Action::CollectStatistics { .. } => Ok(None),
        }
    }

    /// The AMP that a row of a table belongs on, if `values` give all of its primary index.
    fn owner_by_values(
        &self,
        table: TableId,
        values: &[Assignment],
        columns: &[ColumnId],
        row: &Row,
    ) -> Result<Option<usize>, Error> {
        let Some(index) = &self.catalog.table(table).primary_index else { return Ok(None) };
        let mut keys = Vec::new();
        for &position in &index.columns {
            let Some(given) = values.iter().find(|value| value.position == position) else { return Ok(None) };
            keys.push(self.symbols.read(given.value));
        }
        Ok(Some(self.evaluator().hash(&keys, columns, row)?.amp(self.amps)))
    }

    /// Hands rows to a step that keeps a join index up. Its rows are worked out afresh for the next statement, so all
    /// that matters is that each of these has reached the AMP that can change it.
    pub fn change_join_index(&self, upkeep: &Upkeep, rows: PlacedRows) -> Result<(), Error> {
        let columns = rows.columns.clone();
        for (amp, row) in rows.into_rows() {
            let owner = self.owner_by_values(self.symbols[upkeep.index].table, &upkeep.values, &columns, &row)?;
            if owner.is_some_and(|owner| owner != amp) {
                return Err(Error::Plan("a join index's row is changed on an AMP that does not own it".into()));
            }
        }
        Ok(())
    }

    /// Merges the rows of the result spool across AMPs, in the statement's order.
    pub fn send_result(&mut self) -> Result<(), Error> {
        let Some(result) = self.plan.result else { return Ok(()) };
        let rows = self.read_spool(result)?.gathered();
        let unchanged = Rel::Keep { columns: Arc::new(rows.columns.iter().copied().collect()), input: input_id(0) };
        let sorted = self.on_all_rows(unchanged, [rows], action_order(self.action))?;
        self.action_rows = sorted.select(&self.symbols, action_columns(self.action))?;
        Ok(())
    }
}
