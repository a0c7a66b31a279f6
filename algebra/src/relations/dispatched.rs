//! Subqueries that run first, and whose values the rest of a statement takes as parameters.

use std::sync::Arc;

use egg::Id;
use rustc_hash::FxHashMap;

use crate::column_set::ColumnSet;
use crate::ids::{ColumnId, ScalarId};
use crate::relations::facts::Facts;
use crate::relations::query::{Query, Tree};
use crate::relations::rel::{JoinKind, Rel};
use crate::scalars::scalar::{Op, Scalars};
use crate::scalars::symbols::Symbols;

/// A subquery of at most one row, which the dispatcher hands on to later steps. A second row is an error.
#[derive(Clone, Debug)]
pub struct Dispatched {
    /// Its rows. It reads no outer columns.
    pub root: Id,
    /// Each [`Op::Parameter`] with the column that gives its value, which is NULL if there is no row.
    pub values: Vec<(ScalarId, ColumnId)>,
    /// How many of the statement's definitions come before it. It may read only those, and only the others may use
    /// its values.
    pub definitions_before: usize,
}

impl Dispatched {
    /// How the name of each of its parameters starts, as in EXPLAIN. No parameter of a user's can be called so.
    pub const PREFIX: &str = ":%SSQ";

    /// The columns that give its values.
    pub fn columns(&self) -> ColumnSet {
        self.values.iter().map(|&(_, column)| column).collect()
    }
}

impl Symbols {
    /// Whether a scalar is a value of a [`Dispatched`] subquery.
    pub fn is_dispatched(&self, scalar: ScalarId) -> bool {
        matches!(&self[scalar].op, Op::Parameter(name) if name.as_str().starts_with(Dispatched::PREFIX))
    }
}

impl Query {
    /// The same statement as SQL would have it: each operator that uses a dispatched value joins to its subquery.
    pub(super) fn with_subqueries_in_place(mut self) -> Self {
        if self.dispatched.is_empty() {
            return self;
        }
        let dispatched = std::mem::take(&mut self.dispatched);
        let old = std::mem::take(&mut self.rels);
        let roots: Vec<Id> = self.roots().collect();
        let facts = old.facts(&self.symbols);
        let mut restorer = Restorer {
            symbols: &mut self.symbols,
            dispatched: &dispatched,
            old: &old,
            facts: &facts,
            new: Tree::default(),
            places: FxHashMap::default(),
        };
        let roots = roots.into_iter().map(|root| restorer.operator(root)).collect();
        let tree = restorer.new;
        self.with_roots(tree, roots)
    }
}

struct Restorer<'a> {
    symbols: &'a mut Symbols,
    dispatched: &'a [Dispatched],
    old: &'a Tree,
    /// Of the old operators.
    facts: &'a [Facts],
    new: Tree,
    /// The new place of each subquery, which all its users share.
    places: FxHashMap<Id, Id>,
}

impl Restorer<'_> {
    #[recursive::recursive]
    fn operator(&mut self, id: Id) -> Id {
        let mut used = Vec::new();
        let old = self.old;
        let mut rel = old[id].map_inputs(|input| self.operator(input)).map_scalars(|it| self.scalar(it, &mut used));
        if used.is_empty() {
            return self.new.add(rel);
        }
        for number in used {
            let inputs = [rel.inputs()[0], self.subquery(self.dispatched[number].root)];
            rel.inputs_mut()[0] = self.new.add(Rel::Join { kind: JoinKind::Single, on: ScalarId::TRUE, inputs });
        }
        // The subquery's columns go no further, so that another operator can join to it again.
        let columns = Arc::new(self.facts[usize::from(id)].columns.clone());
        let input = self.new.add(rel);
        self.new.add(Rel::Keep { columns, input })
    }

    fn subquery(&mut self, root: Id) -> Id {
        if let Some(&place) = self.places.get(&root) {
            return place;
        }
        let place = self.operator(root);
        self.places.insert(root, place);
        place
    }

    /// A scalar with columns in place of dispatched values. The subqueries that give them are added to `used`.
    #[recursive::recursive]
    fn scalar(&mut self, scalar: ScalarId, used: &mut Vec<usize>) -> ScalarId {
        for (number, subquery) in self.dispatched.iter().enumerate() {
            if let Some(&(_, column)) = subquery.values.iter().find(|&&(parameter, _)| parameter == scalar) {
                if !used.contains(&number) {
                    used.push(number);
                }
                return self.symbols.read(column);
            }
        }
        let args: Scalars = self.symbols[scalar].args.clone().into_iter().map(|arg| self.scalar(arg, used)).collect();
        self.symbols.with_args(scalar, &args)
    }
}
