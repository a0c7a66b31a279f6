//! What the e-graph knows of each class.

use std::cell::Cell;

use egg::{Analysis, DidMerge, EGraph, Justification};
use spoolcast_algebra::{Facts, Id, ScalarId};

use crate::context::Context;
use crate::context::kinds::On;
use crate::egraph::budget::{Budget, Limits};
use crate::egraph::members::Members;
use crate::egraph::spelling::Spelling;
use crate::language::meaning::{Meaning, Parts};
use crate::language::node::Node;
use crate::normalize::Rewriter;

/// The e-graph of a statement.
pub type PlanGraph<'a> = EGraph<Node, PlanAnalysis<'a>>;

/// Gives each class its [`Meaning`], from a node and the meanings of its children.
///
/// A scalar gets its type and the columns that it reads, and its class stands for the smallest of its members. A
/// relation gets its [`Facts`], once and when they are first asked for. Its class stands for the oldest member, with
/// what the others are known to show of the rows.
/// The data is `None` for a node that makes no sense, such as the sum of two texts.
pub struct PlanAnalysis<'a> {
    pub(crate) rewriter: Rewriter<'a>,
    pub(crate) members: Members,
    pub(crate) limits: Limits,
    pub(crate) spelling: Spelling,
    /// The first rule that equated terms which cannot be equal.
    pub(crate) mismatch: Cell<Option<&'static str>>,
}

impl<'a> PlanAnalysis<'a> {
    pub(crate) fn new(rewriter: Rewriter<'a>, budget: Budget, spelling: Spelling) -> Self {
        Self { rewriter, members: Members::new(), limits: Limits::new(budget), spelling, mismatch: Cell::new(None) }
    }

    /// What the meanings refer to. Ask it for types, keys and the conditions that rows have passed.
    pub fn context(&self) -> &Context<'a> {
        &self.rewriter.cx
    }

    /// The facts of a class with this data, if it is a relation.
    pub fn facts(&self, data: Option<Meaning>) -> Option<&Facts> {
        Some(self.context().facts(data?.relation()?))
    }

    fn can_be_equal(&self, a: Option<Meaning>, b: Option<Meaning>) -> bool {
        let cx = self.context();
        match (a, b) {
            (Some(Meaning::Relation(a)), Some(Meaning::Relation(b))) => cx.columns(a) == cx.columns(b),
            (Some(Meaning::Scalar(a)), Some(Meaning::Scalar(b))) => cx.symbols[a].ty.common(cx.symbols[b].ty).is_some(),
            _ => a.is_some() && a == b,
        }
    }

    fn merge_relations(&mut self, to: &mut Id, from: Id) -> DidMerge {
        let older = from.min(*to);
        let younger = from.max(*to);
        self.members.merge(older, younger);
        let cx = &mut self.rewriter.cx;
        // Most members are join orders that are merged as soon as they are added, and have nothing new to tell.
        let is_informative = cx.has_facts(younger);
        let younger_learns = is_informative && !cx.facts(older).not_null.is_subset(&cx.facts(younger).not_null);
        let older_learns = is_informative && cx.learn_from(older, younger);
        if std::mem::replace(to, older) == older {
            DidMerge(older_learns, younger_learns)
        } else {
            DidMerge(younger_learns, older_learns)
        }
    }

    fn merge_scalars(&self, to: &mut ScalarId, from: ScalarId) -> DidMerge {
        let rank = |scalar: ScalarId| (self.context().symbols[scalar].size, scalar);
        let merged = DidMerge(rank(from) < rank(*to), rank(*to) < rank(from));
        if merged.0 {
            *to = from;
        }
        merged
    }
}

impl Analysis<Node> for PlanAnalysis<'_> {
    type Data = Option<Meaning>;

    #[inline]
    fn make(egraph: &mut EGraph<Node, Self>, node: &Node, id: Id) -> Option<Meaning> {
        let meaning = meaning_of(egraph, node)?;
        if let Meaning::Relation(operator) = meaning {
            let Self { rewriter, members, .. } = &mut egraph.analysis;
            members.add(id, operator, On::of_rel(&rewriter.cx[operator]));
        }
        Some(meaning)
    }

    /// A child has learnt something, so the node's facts are wanted at once. It is no new member.
    fn remake(egraph: &mut EGraph<Node, Self>, node: &Node, _: Id) -> Option<Meaning> {
        let meaning = meaning_of(egraph, node);
        egraph.analysis.facts(meaning);
        meaning
    }

    #[inline]
    fn pre_union(egraph: &EGraph<Node, Self>, a: Id, b: Id, justification: &Option<Justification>) {
        let analysis = &egraph.analysis;
        match justification {
            Some(Justification::Congruence) if a != b => analysis.members.mark_as_duplicate(a.max(b)),
            Some(Justification::Rule(rule)) if !analysis.can_be_equal(egraph[a].data, egraph[b].data) => {
                analysis.mismatch.update(|first| first.or(Some(rule.as_str())));
            }
            _ => {}
        }
    }

    #[inline]
    fn merge(&mut self, to: &mut Option<Meaning>, from: Option<Meaning>) -> DidMerge {
        match (to, from) {
            (Some(Meaning::Relation(to)), Some(Meaning::Relation(from))) => self.merge_relations(to, from),
            (Some(Meaning::Scalar(to)), Some(Meaning::Scalar(from))) => self.merge_scalars(to, from),
            _ => DidMerge(false, false),
        }
    }
}

#[inline]
fn meaning_of(egraph: &mut PlanGraph, node: &Node) -> Option<Meaning> {
    match node {
        Node::Packed(rel) => {
            let mut has_relations = true;
            let rel = rel.map_inputs(|input| {
                let operator = egraph[input].data.and_then(Meaning::relation);
                has_relations &= operator.is_some();
                operator.unwrap_or(input)
            });
            has_relations.then(|| Meaning::Relation(egraph.analysis.rewriter.cx.add_lazily(rel)))
        }
        Node::Apply(operator, children) => {
            let parts: Parts = children.iter().map(|&child| egraph[child].data).collect::<Option<_>>()?;
            let meaning = Meaning::of(&mut egraph.analysis.rewriter.cx, *operator, &parts);
            // Every subquery is unnested by now, so a column from outside is one that is not there.
            let reads_missing_column = egraph.analysis.facts(meaning).is_some_and(|facts| !facts.outer.is_empty());
            if reads_missing_column { None } else { meaning }
        }
        Node::Atom(atom) => Some(atom.meaning(&mut egraph.analysis.rewriter.cx)),
        &Node::Scalar(scalar) => Some(Meaning::Scalar(scalar)),
        &Node::Clause(operator) => Some(Meaning::Clause(operator.into())),
    }
}
