//! The frozen e-graph: every plan of a statement in flat arrays, to be costed as often as wanted.

use std::ops::{Index, Range};

use egg::Id;
use recursive::recursive;

use crate::column_set::ColumnSet;
use crate::relations::facts::Facts;
use crate::relations::query::{Query, Tree};
use crate::relations::rel::Rel;
use crate::scalars::symbols::Symbols;

/// A statement with all the equivalent ways to compute it. No member of it reads outer columns.
pub type PlanSpace = Query<Classes>;

/// Classes of equivalent operators. Each comes after the inputs of all its members, and a definition's before its
/// readers'. An inner or full join appears with its inputs in one order only.
#[derive(Clone, Debug, Default)]
pub struct Classes {
    /// Indexed by [`Id`].
    pub classes: Vec<Class>,
    /// Those of one class are adjacent.
    pub members: Vec<Rel>,
}

/// One bag of rows.
#[derive(Clone, Debug)]
pub struct Class {
    /// Where its members are in [`Classes::members`]. The first is the nearest to the statement as written.
    pub members: Range<usize>,
    /// What holds of its rows, whichever member computes them.
    pub facts: Facts,
    /// Those of its columns that some reader uses.
    pub needed: ColumnSet,
}

impl Classes {
    /// Appends a class, all of whose members' inputs are there already.
    pub fn add(&mut self, members: impl IntoIterator<Item = Rel>, facts: Facts) -> Id {
        let start = self.members.len();
        self.members.extend(members);
        self.classes.push(Class { members: start..self.members.len(), facts, needed: ColumnSet::new() });
        Id::from(self.classes.len() - 1)
    }

    /// The ways to compute a class.
    #[inline]
    pub fn members(&self, class: Id) -> &[Rel] {
        &self.members[self[class].members.clone()]
    }

    /// All classes, inputs first.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Id> + use<> {
        (0..self.classes.len()).map(Id::from)
    }

    #[recursive]
    fn add_tree(&mut self, tree: &Tree, id: Id, symbols: &Symbols) -> Id {
        let rel = tree[id].map_inputs(|input| self.add_tree(tree, input, symbols));
        let facts = Facts::of(&rel, symbols, |input| &self[input].facts);
        self.add([rel], facts)
    }

    #[recursive]
    fn extract(&self, class: Id, choose: &mut dyn FnMut(Id) -> usize, tree: &mut Tree) -> Id {
        let rel = self.members(class)[choose(class)].map_inputs(|input| self.extract(input, choose, tree));
        tree.add(rel)
    }
}

impl Index<Id> for Classes {
    type Output = Class;

    #[inline]
    fn index(&self, id: Id) -> &Class {
        &self.classes[usize::from(id)]
    }
}

impl PlanSpace {
    /// Works out each class's `needed`, once all are added.
    pub fn mark_needed(&mut self) {
        let Classes { classes, members } = &mut self.rels;
        classes[usize::from(self.root)].needed = self.action.reads();
        for definition in &self.definitions {
            if let Some(step) = &definition.recursion {
                // Each round reads the one before, so every column is needed.
                let seed = &mut classes[usize::from(definition.root)];
                seed.needed.extend(definition.columns.iter().map(|&(_, column)| column));
                classes[usize::from(step.root)].needed.extend(step.columns.iter().copied());
            }
        }
        for subquery in &self.dispatched {
            classes[usize::from(subquery.root)].needed |= &subquery.columns();
        }
        for upkeep in &self.upkeep {
            classes[usize::from(upkeep.root)].needed |= &upkeep.reads();
        }
        for index in (0..classes.len()).rev() {
            // Readers have asked for the columns of their other inputs too.
            let needed = &classes[index].needed & &classes[index].facts.columns;
            for member in &members[classes[index].members.clone()] {
                if let Rel::Shared(reader) = member {
                    let read = reader.columns.iter().filter(|(own, _)| needed.contains(*own)).map(|&(_, read)| read);
                    let definition = &self.definitions[reader.definition.0 as usize];
                    classes[usize::from(definition.root)].needed.extend(read);
                }
                let mut wanted = member.reads(&self.symbols, Some(&needed));
                wanted |= &needed;
                for &input in member.inputs() {
                    classes[usize::from(input)].needed |= &wanted;
                }
            }
            classes[index].needed = needed;
        }
    }

    /// One plan as a tree: `choose` gives, for each class met, the index of one of its members.
    pub fn extract(&self, mut choose: impl FnMut(Id) -> usize) -> Query {
        let mut tree = Tree::default();
        let without_classes = Query {
            symbols: self.symbols.clone(),
            rels: (),
            root: self.root,
            definitions: self.definitions.clone(),
            dispatched: self.dispatched.clone(),
            action: self.action.clone(),
            upkeep: Vec::new(),
            locks: self.locks.clone(),
        };
        let roots = without_classes.roots().map(|root| self.rels.extract(root, &mut choose, &mut tree)).collect();
        without_classes.with_roots(tree, roots).with_subqueries_in_place()
    }
}

impl From<Query> for PlanSpace {
    /// The space whose only plan is the query as it stands.
    fn from(query: Query) -> Self {
        let mut classes = Classes::default();
        let roots: Vec<Id> = query.roots().map(|root| classes.add_tree(&query.rels, root, &query.symbols)).collect();
        let mut space = query.with_roots(classes, roots);
        space.mark_needed();
        space
    }
}
