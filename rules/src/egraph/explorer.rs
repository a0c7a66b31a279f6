//! Putting a normalized tree into the e-graph, with its join orders and the alternatives that rules offer.

use std::sync::Arc;

use recursive::recursive;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{ColumnSet, Id, JoinKind, Query, Rel};

use crate::egraph::budget::{Budget, StopReason};
use crate::egraph::graph::Graph;
use crate::egraph::record::{Marks, Outcome, Record, mark};
use crate::joins::is_reorderable;
use crate::normalize::Rewriter;

/// Fills the e-graph of one statement.
pub(crate) struct Explorer<'a> {
    pub rewriter: Rewriter<'a>,
    pub graph: Graph,
    pub budget: Budget,
    /// Whether every block so far got all its join orders.
    pub exhaustive: bool,
    /// The most serious limit for which alternatives were left out.
    pub stop_reason: StopReason,
    /// The size of the tree past which exploring rules are no longer tried. Their copies can double it at each firing.
    pub most_operators: usize,
    /// The class of each operator added.
    classes: FxHashMap<Id, Id>,
    /// How many alternatives enclose the operator being added.
    depth: usize,
}

/// Alternatives within alternatives are explored to this depth.
const MOST_NESTED_ALTERNATIVES: usize = 2;

/// An operator in the tree is allowed for this many nodes of the budget, since its join orders multiply it.
const NODES_AN_OPERATOR: usize = 5;

/// Room for the operators of a query of a few joins.
const USUAL_OPERATORS: usize = 28;

impl<'a> Explorer<'a> {
    pub fn new(rewriter: Rewriter<'a>, budget: Budget) -> Self {
        let graph = Graph::new();
        let classes = FxHashMap::with_capacity_and_hasher(USUAL_OPERATORS, Default::default());
        let most_operators = rewriter.cx.tree.0.len() + budget.nodes / NODES_AN_OPERATOR;
        Self {
            rewriter,
            graph,
            budget,
            most_operators,
            exhaustive: true,
            stop_reason: StopReason::Saturated,
            classes,
            depth: 0,
        }
    }

    /// Adds a tree with all its alternatives. The class has at least the `needed` columns.
    #[recursive]
    pub fn insert(&mut self, id: Id, needed: &ColumnSet) -> Id {
        if let Some(&class) = self.classes.get(&id)
            && needed.is_subset(&self.graph.facts(class).columns)
        {
            return class;
        }
        let mut class = self.insert_as_it_stands(id, needed);
        let alternatives = if self.depth < MOST_NESTED_ALTERNATIVES {
            self.alternatives(id, needed)
        } else {
            self.pass_over(id, needed)
        };
        for (rules, alternative) in alternatives {
            if self.graph.node_count() >= self.budget.nodes {
                self.cut_short(StopReason::NodeLimit);
                break;
            }
            let outside = self.graph.adding_for;
            self.graph.adding_for |= rules;
            self.depth += 1;
            let other = self.insert_as_it_stands(alternative, needed);
            self.depth -= 1;
            self.graph.adding_for = outside;
            class = self.merge(class, other, needed, rules);
        }
        self.classes.insert(id, class);
        class
    }

    /// The plan space of `statement`, whose roots have these classes, with the record of the search.
    pub fn freeze(&mut self, mut statement: Query, roots: &[Id]) -> Outcome {
        let (classes, roots, origins) = self.graph.freeze(roots);
        std::mem::swap(&mut statement.symbols, &mut self.rewriter.cx.symbols);
        let mut space = statement.with_roots(classes, roots);
        space.mark_needed();

        if self.rewriter.cx.met_size_limit.get() {
            self.cut_short(StopReason::SizeLimit);
        }
        if self.rewriter.firings_left == 0 {
            self.cut_short(StopReason::FiringLimit);
        }
        let Rewriter { rules, fired, trace, cx, .. } = &mut self.rewriter;
        let fired_rules = (0..fired.len()).filter(|&index| fired[index] > 0);
        let record = Record {
            stop_reason: self.stop_reason,
            exhaustive: self.exhaustive,
            read_sizes: cx.read_sizes,
            fired: fired_rules.clone().map(|index| (rules.rules()[index], fired[index])).collect(),
            marks: fired_rules.map(mark).collect(),
            origins,
            trace: trace.take().unwrap_or_default(),
        };
        Outcome { space, record }
    }

    /// Records that alternatives are left out.
    pub fn cut_short(&mut self, reason: StopReason) {
        self.stop_reason = self.stop_reason.max(reason);
    }

    /// One class for two that agree on the `needed` columns.
    fn merge(&mut self, mut class: Id, mut other: Id, needed: &ColumnSet, rules: Marks) -> Id {
        if self.graph.facts(class).columns != self.graph.facts(other).columns {
            class = self.narrowed(class, needed);
            let outside = std::mem::replace(&mut self.graph.adding_for, rules);
            other = self.narrowed(other, needed);
            self.graph.adding_for = outside;
        }
        self.graph.union(class, other);
        class
    }

    /// The class with exactly these of its columns.
    pub fn narrowed(&mut self, input: Id, columns: &ColumnSet) -> Id {
        if self.graph.facts(input).columns == *columns {
            return input;
        }
        self.graph.add(Rel::Keep { columns: Arc::new(columns.clone()), input }, &self.rewriter.cx.symbols)
    }

    fn insert_as_it_stands(&mut self, id: Id, needed: &ColumnSet) -> Id {
        if !is_reorderable(&self.rewriter.cx, id) {
            return self.insert_operator(id, needed, Self::insert);
        }
        self.enumerate(id, needed).unwrap_or_else(|| self.insert_in_written_order(id, needed))
    }

    #[recursive]
    fn insert_in_written_order(&mut self, id: Id, needed: &ColumnSet) -> Id {
        self.insert_operator(id, needed, |this, input, needed| {
            if this.is_in_block(id, input) {
                this.insert_in_written_order(input, needed)
            } else {
                this.insert(input, needed)
            }
        })
    }

    fn insert_operator(
        &mut self,
        id: Id,
        needed: &ColumnSet,
        mut insert: impl FnMut(&mut Self, Id, &ColumnSet) -> Id,
    ) -> Id {
        let wanted = self.rewriter.needed_of_inputs(id, needed);
        let outside = self.rewriter.in_view;
        let rel = self.rewriter.cx[id].clone();
        self.rewriter.in_view |= self.rewriter.is_kept_view(id);
        let mut same_columns = true;
        let rel = rel.map_inputs(|input| {
            let class = insert(self, input, &(&wanted & self.rewriter.cx.columns(input)));
            same_columns &= self.graph.facts(class).columns == *self.rewriter.cx.columns(input);
            class
        });
        self.rewriter.in_view = outside;
        if same_columns {
            self.graph.add_known(rel, self.rewriter.cx.facts(id).clone())
        } else {
            self.graph.add(rel, &self.rewriter.cx.symbols)
        }
    }

    /// Whether `input` is reordered together with its reader.
    pub fn is_in_block(&self, reader: Id, input: Id) -> bool {
        let cx = &self.rewriter.cx;
        let dependent = cx.as_join(reader).is_some_and(|(kind, _, _, right)| right == input && kind != JoinKind::Inner);
        !dependent && is_reorderable(cx, reader) && is_reorderable(cx, input)
    }
}
