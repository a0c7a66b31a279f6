//! Why a plan equals the statement, from egg's explanations.

use egg::{FlatTerm, Symbol};
use itertools::Itertools;
use recursive::recursive;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{Id, PlanSpace, Rel, Symbols, Tree};

use crate::egraph::analysis::PlanGraph;
use crate::language::node::Node;
use crate::normalize::trace::Firing;

/// What is kept of a search to derive its plans, from [`Search::run_explained`](crate::Search::run_explained).
pub struct Prover<'a> {
    pub(crate) egraph: PlanGraph<'a>,
    /// The terms that the statement was added as.
    pub(crate) roots: Vec<Id>,
    /// What led to those terms.
    pub(crate) normalizing: Vec<Firing>,
}

/// One step from the statement to a plan.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct DerivationStep {
    /// The rule, with the scalar or the operators that it changed.
    #[serde(flatten)]
    pub firing: Firing,
    /// Whether Teradata makes this rewrite itself.
    pub teradata: bool,
    /// Whether the step goes from the rule's result to what it matched.
    pub is_reversed: bool,
}

impl Prover<'_> {
    /// The steps to one plan of the search's space: the normalizer's, then those of the e-graph. `choose` gives, for
    /// each class met, the index of one of its members.
    pub fn derivation(&mut self, space: &PlanSpace, choose: impl Fn(Id) -> usize) -> Vec<DerivationStep> {
        let mut steps = self.normalizing.iter().map(|firing| (firing.clone(), false)).collect_vec();
        for (root, written) in space.roots().zip(self.roots.clone()) {
            let chosen = self.add_plan(space, root, &choose);
            let mut explanation = self.egraph.explain_id_equivalence(written, chosen);
            let terms = explanation.make_flat_explanation();
            steps.extend(terms.iter().tuple_windows().filter_map(|(old, new)| step(&space.symbols, old, new)));
        }
        let rules = self.egraph.analysis.rewriter.rules.rules();
        let described = |(firing, is_reversed): (Firing, bool)| {
            let teradata = rules.iter().any(|rule| rule.name == firing.rule && rule.teradata);
            DerivationStep { firing, teradata, is_reversed }
        };
        steps.into_iter().map(described).collect()
    }

    /// The term of a plan, which is in the e-graph already.
    #[recursive]
    fn add_plan(&mut self, space: &PlanSpace, class: Id, choose: &dyn Fn(Id) -> usize) -> Id {
        let rel = space.rels.members(class)[choose(class)].map_inputs(|input| self.add_plan(space, input, choose));
        self.egraph.add_uncanonical(Node::Packed(rel))
    }
}

/// The one rewrite between two terms of a flat explanation, and whether it goes against its rule.
fn step(symbols: &Symbols, old: &FlatTerm<Node>, new: &FlatTerm<Node>) -> Option<(Firing, bool)> {
    let mut pending = vec![(old, new)];
    while let Some((old, new)) = pending.pop() {
        if let Some(rule) = new.forward_rule.or(new.backward_rule) {
            return Some((firing(symbols, rule, old, new), new.forward_rule.is_none()));
        }
        pending.extend(old.children.iter().zip(&new.children));
    }
    None
}

fn firing(symbols: &Symbols, rule: Symbol, old: &FlatTerm<Node>, new: &FlatTerm<Node>) -> Firing {
    let mut tree = Tree::default();
    let mut ids = FxHashMap::default();
    let [old, new] = [old, new].map(|term| add_term(term, &mut tree, &mut ids));
    Firing::outlined(rule.as_str(), symbols, &tree, old, new)
}

/// Equal terms get one id, by which an outline knows what is unchanged.
#[recursive]
fn add_term(term: &FlatTerm<Node>, tree: &mut Tree, ids: &mut FxHashMap<Rel, Id>) -> Id {
    let Node::Packed(rel) = &term.node else { unreachable!("an explained search packs its operators") };
    let inputs = term.children.iter().map(|child| add_term(child, tree, ids)).collect_vec();
    *ids.entry(rel.with_inputs(&inputs)).or_insert_with_key(|rel| tree.add(rel.clone()))
}
