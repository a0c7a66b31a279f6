//! Searching the e-graph for the operators of a costed rule. The rule itself then looks at their scalars.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use egg::{SearchMatches, Searcher, Subst, Var};
use smallvec::{SmallVec, smallvec};
use spoolcast_algebra::Id;

use crate::context::kinds::On;
use crate::egraph::analysis::{PlanAnalysis, PlanGraph};
use crate::egraph::members::Member;
use crate::language::meaning::Meaning;
use crate::language::node::Node;
use crate::pattern::shape::Shape;

/// One member for each operator of a shape, each before those of its inputs: Cascades' binding.
pub(crate) type Binding = SmallVec<[Id; 3]>;

/// Gives each binding as a substitution of `?#0`, `?#1` and so on.
pub(crate) struct ShapeSearcher {
    shapes: Arc<[Shape]>,
    /// Bindings among the nodes before this one have been found already.
    first_new: AtomicUsize,
}

impl ShapeSearcher {
    pub fn new(shapes: Arc<[Shape]>, first_new: usize) -> Self {
        Self { shapes, first_new: first_new.into() }
    }
}

impl<'a> Searcher<Node, PlanAnalysis<'a>> for ShapeSearcher {
    fn search_with_limit(&self, egraph: &PlanGraph<'a>, limit: usize) -> Vec<SearchMatches<'_, Node>> {
        let first_new = self.first_new.swap(egraph.nodes().len(), Ordering::Relaxed);
        let as_match =
            |binding: Binding| SearchMatches { eclass: binding[0], substs: vec![subst(&binding)], ast: None };
        bindings(egraph, &self.shapes, first_new).into_iter().take(limit).map(as_match).collect()
    }

    fn search_eclass_with_limit(
        &self,
        egraph: &PlanGraph<'a>,
        eclass: Id,
        limit: usize,
    ) -> Option<SearchMatches<'_, Node>> {
        let found = bindings(egraph, &self.shapes, 0)
            .into_iter()
            .filter(|binding| egraph.find(binding[0]) == egraph.find(eclass));
        let substs: Vec<Subst> = found.take(limit).map(|binding| subst(&binding)).collect();
        if substs.is_empty() { None } else { Some(SearchMatches { eclass, substs, ast: None }) }
    }

    fn vars(&self) -> Vec<Var> {
        vec![Var::from_u32(0)]
    }
}

fn subst(binding: &Binding) -> Subst {
    let mut subst = Subst::default();
    for (&node, number) in binding.iter().zip(0..) {
        subst.insert(Var::from_u32(number), node);
    }
    subst
}

/// The binding that a [`ShapeSearcher`] gave as this substitution.
pub(crate) fn binding_of(subst: &Subst) -> Binding {
    (0..).map_while(|number| subst.get(Var::from_u32(number)).copied()).collect()
}

/// Every binding of any of the shapes that has a node no older than `first_new`. Those at whole blocks come
/// first, in case the budget ends, and otherwise the oldest.
pub(crate) fn bindings(egraph: &PlanGraph, shapes: &[Shape], first_new: usize) -> Vec<Binding> {
    let members = &egraph.analysis.members;
    // Most statements lack some operator of most rules, and are not searched at all.
    let is_possible = |shape: &&Shape| shape.is_possible(members.kinds, egraph.analysis.context());
    let shapes: SmallVec<[&Shape; 4]> = shapes.iter().filter(is_possible).collect();
    let mut found = Vec::new();
    if shapes.is_empty() {
        return found;
    }
    let root_kinds: On = shapes.iter().map(|shape| shape.on).collect();
    let is_new = |binding: &Binding| binding.iter().any(|&node| usize::from(node) >= first_new);
    for (node, member) in members.iter().filter(|(_, member)| root_kinds.intersects(member.kind)) {
        for shape in &shapes {
            found.extend(bindings_at(egraph, shape, node, member).into_iter().filter(is_new));
        }
    }
    found.sort_by_key(|binding| members[binding[0]].origin.is_partial);
    found
}

fn bindings_at(egraph: &PlanGraph, shape: &Shape, node: Id, member: &Member) -> SmallVec<[Binding; 1]> {
    let members = &egraph.analysis.members;
    if !shape.on.intersects(member.kind) {
        return SmallVec::new();
    }
    let mut found: SmallVec<[Binding; 1]> = smallvec![smallvec![node]];
    for (position, input_shape) in &shape.inputs {
        let input = egraph.analysis.context()[member.operator].inputs().get(*position);
        let class = input.and_then(|&input| class_of(egraph, input));
        let Some(class) = class.filter(|&class| input_shape.on.intersects(members.kinds_of_class(class))) else {
            return SmallVec::new();
        };
        let above = std::mem::take(&mut found);
        for (node, member) in members.of_class(class) {
            for below in bindings_at(egraph, input_shape, node, member) {
                found.extend(above.iter().map(|above| above.iter().chain(&below).copied().collect()));
            }
        }
    }
    found
}

/// The present meaning of the class of a member's operator.
#[inline]
fn class_of(egraph: &PlanGraph, operator: Id) -> Option<Id> {
    egraph[egraph.analysis.members.node_of(operator)?].data.and_then(Meaning::relation)
}
