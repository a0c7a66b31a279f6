//! Searching the e-graph for the operators of a costed rule. The rule itself then looks at their scalars.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use egg::{SearchMatches, Searcher, Subst, Var};
use smallvec::{SmallVec, smallvec};
use spoolcast_algebra::Id;

use crate::egraph::analysis::{PlanAnalysis, PlanGraph};
use crate::egraph::members::Member;
use crate::language::kinds::On;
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
    pub fn new(shapes: Arc<[Shape]>) -> Self {
        Self { shapes, first_new: AtomicUsize::new(0) }
    }
}

impl<'a> Searcher<Node, PlanAnalysis<'a>> for ShapeSearcher {
    fn search_with_limit(&self, egraph: &PlanGraph<'a>, limit: usize) -> Vec<SearchMatches<'_, Node>> {
        let first_new = self.first_new.swap(egraph.nodes().len(), Ordering::Relaxed);
        let is_new = |binding: &Binding| binding.iter().any(|&node| usize::from(node) >= first_new);
        let as_match =
            |binding: Binding| SearchMatches { eclass: binding[0], substs: vec![subst(&binding)], ast: None };
        bindings(egraph, &self.shapes).filter(is_new).take(limit).map(as_match).collect()
    }

    fn search_eclass_with_limit(
        &self,
        egraph: &PlanGraph<'a>,
        eclass: Id,
        limit: usize,
    ) -> Option<SearchMatches<'_, Node>> {
        let found = bindings(egraph, &self.shapes).filter(|binding| egraph.find(binding[0]) == egraph.find(eclass));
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

/// Every binding of any of the shapes, the oldest root first.
pub(crate) fn bindings<'g>(egraph: &'g PlanGraph, shapes: &'g [Shape]) -> impl Iterator<Item = Binding> {
    let members = &egraph.analysis.members;
    let possible = shapes.iter().filter(|shape| is_among(shape, members.kinds));
    let root_kinds: On = possible.map(|shape| shape.on).collect();
    // Most statements lack some operator of most rules, and are not searched at all.
    let searched = if root_kinds.is_empty() { 0 } else { usize::MAX };
    let roots = members.iter().take(searched).filter(move |(_, member)| root_kinds.intersects(member.kind));
    roots.flat_map(move |(node, member)| shapes.iter().flat_map(move |shape| bindings_at(egraph, shape, node, member)))
}

fn is_among(shape: &Shape, kinds: On) -> bool {
    shape.on.intersects(kinds) && shape.inputs.iter().all(|(_, input)| is_among(input, kinds))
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
