//! Costed rules as egg's rewrites.

use egg::{Applier, PatternAst, Subst, Symbol};
use smallvec::SmallVec;
use spoolcast_algebra::Id;

use crate::egraph::analysis::{PlanAnalysis, PlanGraph};
use crate::egraph::budget::StopReason;
use crate::egraph::insert::{Inserter, Orders};
use crate::egraph::members::Origin;
use crate::egraph::searcher::{Binding, ShapeSearcher, binding_of, bindings};
use crate::language::node::Node;
use crate::rule::rewrite::Stage;

/// The costed rules of the search.
pub(crate) fn costed_rewrites<'a>(egraph: &PlanGraph<'a>) -> Vec<egg::Rewrite<Node, PlanAnalysis<'a>>> {
    let rules = egraph.analysis.rewriter.rules;
    let rewrites = rules.searched().iter().map(|&(rule, ref shapes)| {
        egg::Rewrite::new(rules.rules()[rule].name, ShapeSearcher::new(shapes.clone()), RuleApplier { rule })
    });
    rewrites.map(|rewrite| rewrite.expect("the applier names no variables")).collect()
}

/// Whether some costed rule has an alternative to offer, for a binding with a node no older than `first_new`.
pub(crate) fn would_any_fire(egraph: &mut PlanGraph, first_new: usize) -> bool {
    egraph.analysis.rewriter.rules.searched().iter().any(|&(rule, ref shapes)| {
        bindings(egraph, shapes, first_new).iter().any(|binding| !alternatives(egraph, rule, binding).1.is_empty())
    })
}

/// Runs the rule with this index on a binding, and adds what it offers to the class of the binding's root.
struct RuleApplier {
    rule: usize,
}

impl<'a> Applier<Node, PlanAnalysis<'a>> for RuleApplier {
    fn apply_one(
        &self,
        egraph: &mut PlanGraph<'a>,
        _: Id,
        subst: &Subst,
        _: Option<&PatternAst<Node>>,
        _: Symbol,
    ) -> Vec<Id> {
        let binding = binding_of(subst);
        let PlanAnalysis { rewriter, members, limits, .. } = &mut egraph.analysis;
        if members.count >= limits.budget.nodes {
            limits.cut_short(StopReason::NodeLimit);
            return Vec::new();
        }
        let condition = rewriter.cx[members[binding[0]].operator].condition();
        if limits.has_refused_copying(self.rule, condition) {
            return Vec::new();
        }
        let sources_before = rewriter.cx.symbols.sources().len();
        let (matched, offered) = alternatives(egraph, self.rule, &binding);
        if offered.is_empty() {
            return Vec::new();
        }

        let PlanAnalysis { rewriter, members, limits, .. } = &mut egraph.analysis;
        let origins: SmallVec<[Origin; 3]> = binding.iter().map(|&node| members[node].origin).collect();
        let mut copyings = origins.iter().map(|origin| origin.copyings).max().unwrap_or(0);
        if rewriter.cx.symbols.sources().len() > sources_before {
            if !limits.allow_copying(self.rule, condition, copyings) {
                return Vec::new();
            }
            copyings += 1;
        }
        let lineage = members.lineage(origins.iter().map(|origin| origin.lineage), self.rule);
        members.origin = Origin { lineage, copyings, in_view: origins[0].in_view };
        let changed = offered.into_iter().filter_map(|new| self.add_alternative(egraph, matched, new)).collect();
        egraph.analysis.members.origin = Origin::default();
        changed
    }
}

impl RuleApplier {
    /// Puts `new` into the class of `matched`, and returns that if it has changed.
    fn add_alternative(&self, egraph: &mut PlanGraph, matched: Id, new: Id) -> Option<Id> {
        let rewriter = &mut egraph.analysis.rewriter;
        let columns = rewriter.cx.columns(matched).clone();
        let mut new = rewriter.accept(self.rule, matched, new, &columns)?;
        let mut orders = Orders::AsWritten;
        if rewriter.rules.rules()[self.rule].rewrite.stage() == Stage::Explore {
            new = rewriter.rewrite(new, &columns);
            orders = Orders::Alternative;
        }
        let old = Inserter { egraph, orders: Orders::AsWritten }.insert(matched);
        let mut inserter = Inserter { egraph, orders };
        let wide = inserter.insert(new);
        let new = inserter.narrowed(wide, &columns);
        inserter.union(old, new, self.rule).then_some(old)
    }
}

/// The operator that a binding stands for, and what a rule offers for that.
fn alternatives(egraph: &mut PlanGraph, rule: usize, binding: &Binding) -> (Id, SmallVec<[Id; 2]>) {
    let matched = bound_operator(egraph, &mut &binding[..]);
    let PlanAnalysis { rewriter, members, .. } = &mut egraph.analysis;
    rewriter.in_view = members[binding[0]].origin.in_view;
    (matched, rewriter.alternatives(rule, matched))
}

/// Takes the first of `nodes`, with those after it that are members of its inputs in their places.
fn bound_operator(egraph: &mut PlanGraph, nodes: &mut &[Id]) -> Id {
    let operator = egraph.analysis.members[nodes[0]].operator;
    *nodes = &nodes[1..];
    if nodes.is_empty() {
        return operator;
    }
    let mut inputs = SmallVec::<[Id; 2]>::from_slice(egraph.analysis.context()[operator].inputs());
    for input in &mut inputs {
        let class = egraph.analysis.members.node_of(*input).map(|node| egraph.find(node));
        if nodes.first().map(|&next| egraph.find(next)) == class {
            *input = bound_operator(egraph, nodes);
        }
    }
    let cx = &mut egraph.analysis.rewriter.cx;
    cx.add_lazily(cx[operator].with_inputs(&inputs))
}
