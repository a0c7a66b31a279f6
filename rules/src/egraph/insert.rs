//! Putting a tree of operators into the e-graph.

use std::sync::Arc;

use recursive::recursive;
use spoolcast_algebra::{ColumnSet, Id, JoinKind, Rel};

use crate::context::Context;
use crate::egraph::analysis::PlanGraph;
use crate::egraph::spelling::node_for;
use crate::joins::is_reorderable;

/// Which join orders the blocks of a tree get.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Orders {
    /// Those of the statement itself: all or, past the budget, the promising ones.
    Statement,
    /// Those of a rule's alternative: all if they are few, and else only the one that it has.
    Alternative,
    AsWritten,
}

pub(crate) struct Inserter<'g, 'a> {
    pub egraph: &'g mut PlanGraph<'a>,
    pub orders: Orders,
}

impl<'a> Inserter<'_, 'a> {
    pub(super) fn cx(&self) -> &Context<'a> {
        self.egraph.analysis.context()
    }

    /// Adds an operator and those of its inputs that are not members already.
    #[recursive]
    pub fn insert(&mut self, id: Id) -> Id {
        if let Some(node) = self.egraph.analysis.members.node_of(id) {
            return node;
        }
        let node = if self.orders == Orders::AsWritten || !is_reorderable(self.cx(), id) {
            self.insert_operator(id, Self::insert)
        } else {
            self.enumerate(id).unwrap_or_else(|| self.insert_in_written_order(id))
        };
        // The node has the rows of the operator, whose facts need not be worked out a second time.
        if let Some(member) = self.egraph.analysis.members.get(node) {
            self.cx().share_facts(id, member.operator);
        }
        node
    }

    /// A class with exactly these of its columns.
    pub fn narrowed(&mut self, input: Id, columns: &ColumnSet) -> Id {
        if self.egraph.analysis.facts(self.egraph[input].data).is_some_and(|facts| facts.columns == *columns) {
            return input;
        }
        self.add(Rel::Keep { columns: Arc::new(columns.clone()), input })
    }

    /// Adds an operator whose inputs are classes.
    #[inline]
    pub(super) fn add(&mut self, rel: Rel) -> Id {
        let node = node_for(self.egraph, rel);
        // An explanation is of this very node, and not just of its class.
        self.egraph.add_uncanonical(node)
    }

    /// Makes two classes one, in the name of the rule with this index.
    #[inline]
    pub fn union(&mut self, from: Id, to: Id, rule: usize) {
        if self.egraph.are_explanations_enabled() {
            self.egraph.union_trusted(from, to, self.egraph.analysis.rewriter.rules.rules()[rule].name);
        } else {
            self.egraph.union(from, to);
        }
    }

    #[recursive]
    fn insert_in_written_order(&mut self, id: Id) -> Id {
        self.insert_operator(id, |this, input| {
            let is_new = this.egraph.analysis.members.node_of(input).is_none();
            if is_new && is_in_block(this.cx(), id, input) {
                this.insert_in_written_order(input)
            } else {
                this.insert(input)
            }
        })
    }

    fn insert_operator(&mut self, id: Id, mut insert: impl FnMut(&mut Self, Id) -> Id) -> Id {
        let outside = self.egraph.analysis.members.origin;
        self.egraph.analysis.members.origin.in_view |= self.cx().is_kept_view(id);
        let mut rel = self.cx()[id].clone();
        for input in rel.inputs_mut() {
            *input = insert(self, *input);
        }
        self.egraph.analysis.members.origin = outside;
        self.add(rel)
    }
}

/// Whether `input` is reordered together with its reader.
fn is_in_block(cx: &Context, reader: Id, input: Id) -> bool {
    let dependent = cx.as_join(reader).is_some_and(|(kind, _, _, right)| right == input && kind != JoinKind::Inner);
    !dependent && is_reorderable(cx, input)
}
