//! What a statement does with its rows, and the locks that it asks for.

use smol_str::SmolStr;

use crate::column_set::ColumnSet;
use crate::ids::{ColumnId, SourceId, TableId};
use crate::name::{Name, ObjectName};
use crate::relations::rel::SortKey;

/// What a statement does with the rows of its root. A row of a target that appears several times is still one row.
#[derive(Clone, Debug)]
pub enum Action {
    /// Returns them.
    Select {
        /// The select list.
        outputs: Vec<Output>,
        /// ORDER BY, whose columns need not be among the outputs.
        order: Vec<SortKey>,
    },
    /// Adds them to a table.
    Insert {
        /// The table that gets them.
        table: TableId,
        /// Its name, as the statement spells it.
        name: ObjectName,
        /// Columns without a value get their default.
        values: Vec<Assignment>,
        /// Whether the statement is CREATE TABLE AS.
        creates: bool,
    },
    /// Changes the rows of a table that they name.
    Update {
        /// The reference to that table.
        target: SourceId,
        /// Its ROWID column.
        row: ColumnId,
        /// The SET clause.
        assignments: Vec<Assignment>,
    },
    /// Removes the rows of a table that they name.
    Delete {
        /// The reference to that table.
        target: SourceId,
        /// Its ROWID column.
        row: ColumnId,
    },
    /// Changes or adds rows. The root is the source left-joined to the target.
    Merge {
        /// The reference to the table that changes.
        target: SourceId,
        /// Its ROWID column, which is NULL where nothing matched.
        row: ColumnId,
        /// WHEN MATCHED.
        matched: Matched,
        /// WHEN NOT MATCHED; empty if such rows are not inserted.
        unmatched: Vec<Assignment>,
        /// Whether the statement is UPDATE ... ELSE INSERT.
        upsert: bool,
    },
    /// Counts their values.
    CollectStatistics {
        /// The reference that the root scans.
        target: SourceId,
        /// The columns of each statistic.
        sets: Vec<ColumnSet>,
    },
}

/// A column of a result.
#[derive(Clone, Debug)]
pub struct Output {
    /// Empty for an expression without an alias.
    pub name: Name,
    /// The root's column that it returns.
    pub column: ColumnId,
    /// The FORMAT that a client would show it by.
    pub format: Option<SmolStr>,
    /// The TITLE that a client would head it with.
    pub title: Option<SmolStr>,
}

/// A value for one column of the target table.
#[derive(Clone, Copy, Debug)]
pub struct Assignment {
    /// The column's place in that table.
    pub position: usize,
    /// The root's column that holds the value, already of the right type.
    pub value: ColumnId,
}

/// What MERGE does to the rows that it finds.
#[derive(Clone, Debug)]
pub enum Matched {
    /// Leaves them as they are.
    Nothing,
    /// Sets these columns.
    Update(Vec<Assignment>),
    /// Removes them.
    Delete,
}

/// A lock asked for by LOCKING.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lock {
    /// What is locked, in SQL: `ROW`, `TABLE t`, `VIEW v` or `DATABASE d`.
    pub target: SmolStr,
    /// The table, where the target is one.
    pub table: Option<TableId>,
    /// The level that it is planned as.
    pub level: LockLevel,
    /// The level in SQL, which tells LOAD COMMITTED and CHECKSUM from the levels that they are planned as.
    pub severity: SmolStr,
    /// NOWAIT: the statement fails if it cannot have the lock at once.
    pub no_wait: bool,
    /// Whether a view's own text asks for it. It is then the `view_lock` of that view's sources.
    pub in_view: bool,
}

/// The severity of a lock, the mildest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LockLevel {
    /// Reads while others write.
    Access,
    /// Keeps writers out.
    Read,
    /// Keeps out all but those who ask for access.
    Write,
    /// Keeps everyone out.
    Exclusive,
}

impl Action {
    /// The reference to the table whose own rows it changes.
    pub fn changed_source(&self) -> Option<SourceId> {
        match *self {
            Self::Update { target, .. } | Self::Delete { target, .. } | Self::Merge { target, .. } => Some(target),
            Self::Select { .. } | Self::Insert { .. } | Self::CollectStatistics { .. } => None,
        }
    }

    /// Makes an action that changes a table take other columns of its root.
    pub fn rename_inputs(&mut self, rename: impl Fn(ColumnId) -> ColumnId) {
        let rename_all = |assignments: &mut [Assignment]| {
            for assignment in assignments {
                assignment.value = rename(assignment.value);
            }
        };
        match self {
            Self::Insert { values, .. } => rename_all(values),
            Self::Update { row, assignments, .. } => {
                *row = rename(*row);
                rename_all(assignments);
            }
            Self::Delete { row, .. } => *row = rename(*row),
            Self::Merge { row, matched, unmatched, .. } => {
                *row = rename(*row);
                rename_all(unmatched);
                if let Matched::Update(assignments) = matched {
                    rename_all(assignments);
                }
            }
            Self::Select { .. } | Self::CollectStatistics { .. } => {}
        }
    }

    /// The columns of the root that the action uses.
    pub fn reads(&self) -> ColumnSet {
        let values = |assignments: &[Assignment]| assignments.iter().map(|a| a.value).collect::<ColumnSet>();
        match self {
            Self::Select { outputs, order } => {
                outputs.iter().map(|output| output.column).chain(order.iter().map(|key| key.column)).collect()
            }
            Self::Insert { values: assignments, .. } => values(assignments),
            Self::Update { row, assignments, .. } => &values(assignments) | &ColumnSet::of(*row),
            Self::Delete { row, .. } => ColumnSet::of(*row),
            Self::Merge { row, matched, unmatched, .. } => {
                let updated = if let Matched::Update(assignments) = matched { &assignments[..] } else { &[] };
                &(&values(updated) | &values(unmatched)) | &ColumnSet::of(*row)
            }
            Self::CollectStatistics { sets, .. } => sets.iter().flat_map(ColumnSet::iter).collect(),
        }
    }
}
