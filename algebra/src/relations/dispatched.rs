//! Subqueries that run first, and whose values the rest of a statement takes as parameters.

use std::sync::Arc;

use egg::Id;
use rustc_hash::FxHashMap;

use crate::column_set::ColumnSet;
use crate::ids::{ColumnId, ScalarId};
use crate::relations::facts::Facts;
use crate::relations::query::{Query, Tree};
use crate::relations::rel::{JoinKind, Rel};
use crate::scalars::scalar::{Op, Scalar, Scalars};
use crate::scalars::symbols::Symbols;

/// A larger expression is not looked into, since views can double one at each level.
const LARGEST_EXPRESSION: u32 = 64;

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
    /// Whether a scalar is a value of a [`Dispatched`] subquery, or an expression of such values and literals.
    pub fn is_dispatched(&self, scalar: ScalarId) -> bool {
        let Scalar { op, args, columns, size, .. } = &self[scalar];
        if let Op::Parameter(name) = op {
            return name.as_str().starts_with(Dispatched::PREFIX);
        }
        let mut unknown = args.iter().filter(|&&arg| self.value(arg).is_none()).peekable();
        columns.is_empty()
            && *size <= LARGEST_EXPRESSION
            && unknown.peek().is_some()
            && unknown.all(|&arg| self.is_dispatched(arg))
    }

    /// Whether a scalar has such a value anywhere within it, or is too large to tell.
    pub fn may_use_dispatched(&self, scalar: ScalarId) -> bool {
        let Scalar { args, size, .. } = &self[scalar];
        *size > LARGEST_EXPRESSION || self.is_dispatched(scalar) || args.iter().any(|&arg| self.may_use_dispatched(arg))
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
        let scalars = with_columns(&mut self.symbols, &dispatched);
        let mut restorer = Restorer {
            symbols: &self.symbols,
            scalars,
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

/// Each scalar with the columns of the subqueries in place of their parameters, indexed by its id.
fn with_columns(symbols: &mut Symbols, dispatched: &[Dispatched]) -> Vec<ScalarId> {
    let columns: FxHashMap<_, _> = dispatched.iter().flat_map(|subquery| subquery.values.iter().copied()).collect();
    let mut replaced: Vec<ScalarId> = Vec::new();
    // A scalar comes after its arguments.
    for scalar in (0..symbols.scalar_count() as u32).map(ScalarId) {
        let args: Scalars = symbols[scalar].args.iter().map(|arg| replaced[arg.0 as usize]).collect();
        replaced.push(match columns.get(&scalar) {
            Some(&column) => symbols.read(column),
            None => symbols.with_args(scalar, &args),
        });
    }
    replaced
}

struct Restorer<'a> {
    symbols: &'a Symbols,
    /// What [`with_columns`] gives.
    scalars: Vec<ScalarId>,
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
        let old = &self.old[id];
        let mut rel = old.map_inputs(|input| self.operator(input)).map_scalars(|it| self.scalars[it.0 as usize]);
        let newly_read = &rel.reads(self.symbols, None) - &old.reads(self.symbols, None);
        if newly_read.is_empty() {
            return self.new.add(rel);
        }
        for subquery in self.dispatched.iter().filter(|subquery| subquery.columns().intersects(&newly_read)) {
            let inputs = [rel.inputs()[0], self.subquery(subquery.root)];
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
}
