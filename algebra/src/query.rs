//! A statement: a relation, and what to do with its rows.

use std::ops::Index;

use egg::Id;
use smol_str::SmolStr;

use crate::{ColumnId, ColumnSet, Facts, Name, ObjectName, Rel, SortKey, SourceId, Symbols, TableId};

/// A statement whose operators are held in `Rels`: a [`Tree`], or the classes of a [`PlanSpace`](crate::PlanSpace).
#[derive(Clone, Debug)]
pub struct Query<Rels = Tree> {
    pub symbols: Symbols,
    pub rels: Rels,
    /// The rows that the action takes.
    pub root: Id,
    /// Indexed by [`DefinitionId`]. Each reads only those before it, and itself if it is recursive.
    pub definitions: Vec<Definition>,
    pub action: Action,
    pub locks: Vec<Lock>,
}

/// Operators, each after its inputs. Some may be unreachable.
#[derive(Clone, Debug, Default)]
pub struct Tree(pub Vec<Rel>);

impl Tree {
    /// Appends an operator.
    pub fn add(&mut self, rel: Rel) -> Id {
        self.0.push(rel);
        Id::from(self.0.len() - 1)
    }

    /// The facts of every operator, in order.
    pub fn facts(&self, symbols: &Symbols) -> Vec<Facts> {
        let mut all: Vec<Facts> = Vec::with_capacity(self.0.len());
        for rel in &self.0 {
            all.push(Facts::of(rel, symbols, |input| &all[usize::from(input)]));
        }
        all
    }
}

impl Index<Id> for Tree {
    type Output = Rel;

    fn index(&self, id: Id) -> &Rel {
        &self.0[usize::from(id)]
    }
}

/// An index into a query's definitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DefinitionId(pub u32);

/// A WITH query or view that several readers share. It reads no outer columns.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: ObjectName,
    /// Whether printed SQL names it as a view of the catalog, instead of defining it in a WITH clause.
    pub is_view: bool,
    /// Its rows; for a recursive one, the seed. Columns that no reader uses may be missing from it.
    pub root: Id,
    pub columns: Vec<(Name, ColumnId)>,
    pub recursion: Option<Recursion>,
}

/// The step of a recursive definition, repeated until it returns nothing. Its readers of that definition see only the
/// rows of the round before.
#[derive(Clone, Debug)]
pub struct Recursion {
    pub root: Id,
    /// The step's column for each of the definition's.
    pub columns: Vec<ColumnId>,
}

/// What a statement does with the rows of its root. A `row` is the ROWID column of the target; a row of the target
/// that appears several times is still one row.
#[derive(Clone, Debug)]
pub enum Action {
    Select {
        outputs: Vec<Output>,
        order: Vec<SortKey>,
    },
    /// Columns without a value get their default. `creates` marks CREATE TABLE AS.
    Insert {
        table: TableId,
        name: ObjectName,
        values: Vec<Assignment>,
        creates: bool,
    },
    Update {
        target: SourceId,
        row: ColumnId,
        assignments: Vec<Assignment>,
    },
    Delete {
        target: SourceId,
        row: ColumnId,
    },
    /// The root is the source left-joined to the target, so `row` is NULL where nothing matched. `unmatched` is empty
    /// if such rows are not inserted. `upsert` marks UPDATE ... ELSE INSERT.
    Merge {
        target: SourceId,
        row: ColumnId,
        matched: Matched,
        unmatched: Vec<Assignment>,
        upsert: bool,
    },
    /// The root scans the target; each set is one statistic.
    CollectStatistics {
        target: SourceId,
        sets: Vec<ColumnSet>,
    },
}

/// A column of a result.
#[derive(Clone, Debug)]
pub struct Output {
    /// Empty for an expression without an alias.
    pub name: Name,
    pub column: ColumnId,
    pub format: Option<SmolStr>,
    pub title: Option<SmolStr>,
}

/// The value, already of the right type, for the column at `position` in the target table.
#[derive(Clone, Copy, Debug)]
pub struct Assignment {
    pub position: usize,
    pub value: ColumnId,
}

/// What MERGE does to the rows that it finds.
#[derive(Clone, Debug)]
pub enum Matched {
    Nothing,
    Update(Vec<Assignment>),
    Delete,
}

/// A lock asked for by LOCKING.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lock {
    /// What is locked, in SQL: `ROW`, `TABLE t`, `VIEW v` or `DATABASE d`.
    pub target: SmolStr,
    /// The table, where the target is one.
    pub table: Option<TableId>,
    pub level: LockLevel,
    /// The level in SQL, which tells LOAD COMMITTED and CHECKSUM from the levels that they are planned as.
    pub severity: SmolStr,
    pub no_wait: bool,
    /// Whether a view's own text asks for it. It is then the `view_lock` of that view's sources.
    pub in_view: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LockLevel {
    Access,
    Read,
    Write,
    Exclusive,
}

impl Action {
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

impl<Rels> Query<Rels> {
    /// The table whose rows the statement changes, if any.
    pub fn target(&self) -> Option<TableId> {
        match self.action {
            Action::Insert { table, .. } => Some(table),
            Action::Update { target, .. } | Action::Delete { target, .. } | Action::Merge { target, .. } => {
                Some(self.symbols[target].table)
            }
            Action::Select { .. } | Action::CollectStatistics { .. } => None,
        }
    }

    /// The relations that no operator has as an input: each definition's, in order, then the statement's.
    pub fn roots(&self) -> impl DoubleEndedIterator<Item = Id> {
        let of = |definition: &Definition| [Some(definition.root), definition.recursion.as_ref().map(|step| step.root)];
        self.definitions.iter().flat_map(of).flatten().chain([self.root])
    }

    /// The same statement over other operators, in which `root` gives the place of each of its roots.
    pub fn with_rels<Other>(self, rels: Other, mut root: impl FnMut(Id) -> Id) -> Query<Other> {
        let Self { symbols, mut definitions, action, locks, .. } = self;
        for definition in &mut definitions {
            definition.root = root(definition.root);
            definition.recursion.iter_mut().for_each(|step| step.root = root(step.root));
        }
        Query { symbols, rels, root: root(self.root), definitions, action, locks }
    }
}
