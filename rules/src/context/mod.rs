//! What a rule works with: the operators of one query and their facts.

pub mod block;
mod build;
pub mod copy;
mod folding;
pub mod guards;
mod inlining;
mod keys;
pub mod kinds;
pub mod properties;
pub mod sequences;

use std::cell::{Cell, OnceCell};
use std::ops::Index;
use std::rc::Rc;

use jiff::civil::Date;
use recursive::recursive;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{
    ColumnId, ColumnSet, Definition, DefinitionId, Dispatched, Facts, Id, JoinKind, Rel, ScalarId, Scalars, Symbols,
    Tree,
};
use spoolcast_catalog::Catalog;

use crate::context::guards::Decline;
use crate::context::kinds::On;

/// Estimates rows for a search.
///
/// An estimate is finite and not negative, and the same question gets the same answer. Estimates steer which
/// alternatives are worth adding, never what is correct, so any such function gives a sound plan space. A closure
/// will do:
///
/// ```
/// use spoolcast_algebra::{Id, Rel, Symbols, Tree};
/// use spoolcast_rules::Sizes;
///
/// let sizes = |_: &Symbols, tree: &Tree, id: Id| if tree[id] == Rel::Unit { 1.0 } else { 1_000.0 };
///
/// let mut tree = Tree::default();
/// let one_row = tree.add(Rel::Unit);
/// assert_eq!(sizes.rows(&Symbols::default(), &tree, one_row), 1.0);
/// ```
pub trait Sizes {
    /// The rows of the operator at `id`. Within a search, `symbols` and `tree` only grow, so answers may be cached.
    fn rows(&self, symbols: &Symbols, tree: &Tree, id: Id) -> f64;
}

impl<F: Fn(&Symbols, &Tree, Id) -> f64> Sizes for F {
    fn rows(&self, symbols: &Symbols, tree: &Tree, id: Id) -> f64 {
        self(symbols, tree, id)
    }
}

/// The state of a rule under test.
#[derive(Default)]
pub(crate) struct Probe {
    /// The guards that the rule has consulted.
    pub guards: Vec<&'static str>,
    /// Why matches of its pattern were given up.
    pub declines: Vec<Decline>,
    /// The guard that is taken as met.
    pub dropped_guard: Option<String>,
    /// Whether the dropped guard would have stopped the current application.
    pub has_overridden: bool,
    /// Whether the rule being applied is the one under test.
    pub is_active: bool,
}

/// A shared definition, and the normalized roots under which all its readers are.
#[derive(Clone)]
pub(crate) struct Readers {
    pub definition: DefinitionId,
    pub roots: Vec<Id>,
}

/// The operators of one query. They never change: a rule adds new ones and returns the topmost. Index it with an
/// [`Id`] for an operator.
pub struct Context<'a> {
    /// The query's columns, table references and scalars, to which a rule may add.
    pub symbols: Symbols,
    /// The tables that it reads.
    pub catalog: &'a Catalog,
    /// The columns that the readers of the operator being rewritten use.
    pub needed: ColumnSet,
    /// For a [`Rewrite::Definition`](crate::Rewrite::Definition), the condition that each reader puts on its rows.
    pub readers: Scalars,
    /// For the same, the definition and where it is read.
    pub(crate) read_from: Option<Readers>,
    /// The statement's shared definitions as they were bound, and those that rules have added.
    pub(crate) definitions: Vec<Definition>,
    /// The value to fold CURRENT_DATE to.
    pub today: Option<Date>,
    /// Whether the session's collation is known to be the one that the evaluator has.
    pub(crate) orders_text_as_ascii: bool,
    /// Whether views stay in place, for SQL that is to be printed.
    pub(crate) keeps_views: bool,
    /// The subqueries that rules have set apart to run first; `None` where none may be, as in SQL that is to be printed.
    pub(crate) dispatched: Option<Vec<Dispatched>>,
    /// Whether a rule has declined only because of some size.
    pub(crate) met_size_limit: Cell<bool>,
    pub(crate) tree: Tree,
    /// The kinds of the operators that rules or the statement have added.
    pub(crate) kinds: On,
    pub(crate) probe: Option<Probe>,
    /// Whether a rule has asked for an estimate.
    pub(crate) read_sizes: bool,
    /// Indexed by operator.
    facts: Vec<OnceCell<Rc<Facts>>>,
    sizes: &'a dyn Sizes,
    /// The columns of [`Context::bind_once`], by their scalar and goal.
    introduced: FxHashMap<(ScalarId, ColumnId), ColumnId>,
    introduced_columns: ColumnSet,
}

impl Index<Id> for Context<'_> {
    type Output = Rel;

    #[inline]
    fn index(&self, id: Id) -> &Rel {
        &self.tree[id]
    }
}

impl<'a> Context<'a> {
    pub(crate) fn new(symbols: Symbols, tree: Tree, catalog: &'a Catalog, sizes: &'a dyn Sizes) -> Self {
        // Each firing adds a few operators and removes none, so a tree usually ends some times its first size.
        let room = 4 * tree.0.len() + 32;
        let mut cx = Self {
            symbols,
            catalog,
            needed: ColumnSet::new(),
            readers: Scalars::new(),
            read_from: None,
            definitions: Vec::new(),
            today: Some(catalog.system.current_date()),
            orders_text_as_ascii: catalog.collation.is_none(),
            keeps_views: false,
            dispatched: None,
            met_size_limit: Cell::new(false),
            tree: Tree(Vec::with_capacity(room)),
            kinds: On::empty(),
            probe: None,
            read_sizes: false,
            facts: Vec::with_capacity(room),
            sizes,
            introduced: FxHashMap::default(),
            introduced_columns: ColumnSet::new(),
        };
        for rel in tree.0 {
            cx.add(rel);
        }
        cx
    }

    /// The estimated rows of an operator. A search that asks depends on statistics from then on.
    pub fn rows(&mut self, id: Id) -> f64 {
        self.read_sizes = true;
        self.sizes.rows(&self.symbols, &self.tree, id)
    }

    /// What holds of an operator's rows.
    #[inline]
    pub fn facts(&self, id: Id) -> &Rc<Facts> {
        self.facts[usize::from(id)].get_or_init(|| self.work_out_facts(id))
    }

    #[cold]
    #[recursive]
    fn work_out_facts(&self, id: Id) -> Rc<Facts> {
        Rc::new(Facts::of(&self[id], &self.symbols, |input| self.facts(input)))
    }

    /// The columns that an operator returns.
    #[inline]
    pub fn columns(&self, id: Id) -> &ColumnSet {
        &self.facts(id).columns
    }

    /// The columns that the inputs of an operator return.
    pub fn input_columns(&self, id: Id) -> ColumnSet {
        let mut columns = ColumnSet::new();
        for &input in self[id].inputs() {
            columns |= self.columns(input);
        }
        columns
    }

    /// Whether a scalar reads no columns but those of an operator.
    #[inline]
    pub fn reads_only(&self, scalar: ScalarId, id: Id) -> bool {
        self.symbols[scalar].columns.is_subset(self.columns(id))
    }

    /// Whether a scalar reads any column of an operator.
    #[inline]
    pub fn reads(&self, scalar: ScalarId, id: Id) -> bool {
        self.symbols[scalar].columns.intersects(self.columns(id))
    }

    /// Adds an operator.
    pub fn add(&mut self, rel: Rel) -> Id {
        let facts = Facts::of(&rel, &self.symbols, |input| self.facts(input));
        self.facts.push(Rc::new(facts).into());
        self.kinds |= On::of_rel(&rel);
        self.tree.add(rel)
    }

    /// Adds an operator whose facts are worked out only if something asks for them.
    #[inline]
    pub(crate) fn add_lazily(&mut self, rel: Rel) -> Id {
        self.facts.push(OnceCell::new());
        self.tree.add(rel)
    }

    /// Gives the facts of one operator to another with the same rows, unless that has its own.
    #[inline]
    pub(crate) fn share_facts(&self, from: Id, to: Id) {
        if !self.has_facts(to) {
            _ = self.facts[usize::from(to)].set(self.facts(from).clone());
        }
    }

    /// Whether an operator's facts have been worked out.
    #[inline]
    pub(crate) fn has_facts(&self, id: Id) -> bool {
        self.facts[usize::from(id)].get().is_some()
    }

    /// Shares with `id` what is known of another operator with the same rows. Tells whether any of that was new.
    pub(crate) fn learn_from(&mut self, id: Id, equivalent: Id) -> bool {
        let (own, other) = (self.facts(id), self.facts(equivalent));
        if other.not_null.is_subset(&own.not_null) {
            return false;
        }
        let learnt = Facts { not_null: &own.not_null | &other.not_null, ..Facts::clone(own) };
        self.facts[usize::from(id)] = Rc::new(learnt).into();
        true
    }

    /// Whether an operator is a view that printed SQL will name, so that no rule may look into it.
    #[inline]
    pub(crate) fn is_kept_view(&self, id: Id) -> bool {
        self.keeps_views && matches!(self[id], Rel::View { .. })
    }

    /// The kind, condition, left input and right input of a join.
    #[inline]
    pub fn as_join(&self, id: Id) -> Option<(JoinKind, ScalarId, Id, Id)> {
        if let Rel::Join { kind, on, inputs: [left, right] } = self[id] { Some((kind, on, left, right)) } else { None }
    }

    /// The condition and input of a filter.
    #[inline]
    pub fn as_filter(&self, id: Id) -> Option<(ScalarId, Id)> {
        if let Rel::Filter { condition, input } = self[id] { Some((condition, input)) } else { None }
    }

    /// The terms of a condition that pass a test, and the others.
    pub fn split(
        &mut self,
        condition: ScalarId,
        mut test: impl FnMut(&mut Self, ScalarId) -> bool,
    ) -> (Scalars, Scalars) {
        self.symbols.conjuncts(condition).into_iter().partition(|&term| test(self, term))
    }
}
