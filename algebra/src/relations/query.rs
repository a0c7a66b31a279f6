//! A statement: a relation, and what to do with its rows.

use std::ops::Index;

use egg::Id;

use crate::ids::{ColumnId, TableId};
use crate::name::{Name, ObjectName};
use crate::relations::action::{Action, Lock};
use crate::relations::dispatched::Dispatched;
use crate::relations::facts::Facts;
use crate::relations::rel::Rel;
use crate::relations::upkeep::Upkeep;
use crate::scalars::symbols::Symbols;

/// A statement whose operators are held in `Rels`: a [`Tree`], or the classes of a [`PlanSpace`](crate::PlanSpace).
#[derive(Clone, Debug)]
pub struct Query<Rels = Tree> {
    /// The columns, table references and scalars that its operators refer to.
    pub symbols: Symbols,
    /// The operators of the statement and of its definitions.
    pub rels: Rels,
    /// The rows that the action takes.
    pub root: Id,
    /// Indexed by [`DefinitionId`](crate::DefinitionId). Each reads only earlier ones, and itself if it is recursive.
    pub definitions: Vec<Definition>,
    /// The subqueries that run first, each before those that use its values. Only a plan space has any: in a tree
    /// they are joins.
    pub dispatched: Vec<Dispatched>,
    /// Whether it returns its rows or changes a table by them.
    pub action: Action,
    /// The changes to join indexes that follow from that. Only a plan space has any.
    pub upkeep: Vec<Upkeep>,
    /// What its LOCKING modifiers ask for, and those of its views.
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

/// A WITH query or view that several readers share. It reads no outer columns.
#[derive(Clone, Debug)]
pub struct Definition {
    /// What the WITH clause or the catalog calls it.
    pub name: ObjectName,
    /// Whether printed SQL names it as a view of the catalog, instead of defining it in a WITH clause.
    pub is_view: bool,
    /// Its rows; for a recursive one, the seed. Columns that no reader uses may be missing from it.
    pub root: Id,
    /// Each with the name that readers use.
    pub columns: Vec<(Name, ColumnId)>,
    /// The step, if it is recursive.
    pub recursion: Option<Recursion>,
}

impl Definition {
    /// Whether an operator gives its rows, or those of its step.
    pub fn has_root(&self, id: Id) -> bool {
        self.root == id || self.recursion.as_ref().is_some_and(|step| step.root == id)
    }
}

/// The step of a recursive definition, repeated until it returns nothing. Its readers of that definition see only the
/// rows of the round before.
#[derive(Clone, Debug)]
pub struct Recursion {
    /// The rows of one round.
    pub root: Id,
    /// The step's column for each of the definition's.
    pub columns: Vec<ColumnId>,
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

    /// The relations that no operator has as an input: each definition's, each dispatched subquery's and upkeep's, and last the
    /// statement's.
    pub fn roots(&self) -> impl DoubleEndedIterator<Item = Id> {
        let of = |definition: &Definition| [Some(definition.root), definition.recursion.as_ref().map(|step| step.root)];
        self.definitions
            .iter()
            .flat_map(of)
            .flatten()
            .chain(self.dispatched.iter().map(|subquery| subquery.root))
            .chain(self.upkeep.iter().map(|upkeep| upkeep.root))
            .chain([self.root])
    }

    /// The same statement over other operators, in which `root` gives the place of each of its roots.
    pub fn with_rels<Other>(self, rels: Other, mut root: impl FnMut(Id) -> Id) -> Query<Other> {
        let Self { symbols, mut definitions, mut dispatched, action, mut upkeep, locks, .. } = self;
        for definition in &mut definitions {
            definition.root = root(definition.root);
            if let Some(step) = &mut definition.recursion {
                step.root = root(step.root);
            }
        }
        for subquery in &mut dispatched {
            subquery.root = root(subquery.root);
        }
        for upkeep in &mut upkeep {
            upkeep.root = root(upkeep.root);
        }
        Query { symbols, rels, root: root(self.root), definitions, dispatched, action, upkeep, locks }
    }

    /// The same statement over other operators, given their places for [`roots`](Self::roots), in that order.
    ///
    /// # Panics
    ///
    /// If there are too few places.
    pub fn with_roots<Other>(self, rels: Other, roots: Vec<Id>) -> Query<Other> {
        let mut roots = roots.into_iter();
        self.with_rels(rels, |_| roots.next().expect("a place for each root"))
    }
}
