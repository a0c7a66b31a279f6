//! What a statement that changes a table does to the table's join indexes.

use egg::Id;

use crate::column_set::ColumnSet;
use crate::ids::SourceId;
use crate::relations::action::Assignment;

/// Rows that leave or enter one join index: its definition, over just the rows that the statement changes.
#[derive(Clone, Debug)]
pub struct Upkeep {
    /// A reference to the join index, which no operator scans.
    pub index: SourceId,
    /// What happens to the rows.
    pub effect: Effect,
    /// The rows, as the tables give them before the statement.
    pub root: Id,
    /// The root's column for each of the index's.
    pub values: Vec<Assignment>,
}

/// What happens to the rows of an [`Upkeep`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// They leave the index.
    Remove,
    /// They leave it, and the next upkeep adds a row for each, with the same primary index value and partition. So
    /// they may be updated where they lie instead.
    Replace,
    /// They enter it.
    Add,
}

impl Upkeep {
    /// The columns of the root that it uses.
    pub fn reads(&self) -> ColumnSet {
        self.values.iter().map(|assignment| assignment.value).collect()
    }
}
