//! From the e-graph to the flat classes of a plan space.

use egg::Language;
use recursive::recursive;
use spoolcast_algebra::{Classes, Facts, Id, Rel};

use crate::egraph::analysis::PlanGraph;
use crate::egraph::spelling::Spelling;
use crate::language::meaning::Meaning;

/// Room for the members of the classes that are open at once, in a query of a few joins.
const USUAL_PENDING_MEMBERS: usize = 64;

pub(crate) struct Frozen {
    /// Those that the roots reach, inputs first.
    pub classes: Classes,
    /// The place of each root among them.
    pub roots: Vec<Id>,
    /// The node that each member was.
    pub nodes: Vec<Id>,
}

/// A member that would need its own class is left out.
pub(crate) fn freeze(egraph: &PlanGraph, roots: &[Id]) -> Frozen {
    let count = egraph.analysis.members.count;
    let mut freezer = Freezer {
        egraph,
        states: vec![FreezingState::Unvisited; egraph.nodes().len()],
        classes: Classes {
            classes: Vec::with_capacity(egraph.number_of_classes()),
            members: Vec::with_capacity(count),
        },
        nodes: Vec::with_capacity(count),
        pending: Vec::with_capacity(USUAL_PENDING_MEMBERS),
    };
    let roots = roots.iter().map(|&root| freezer.place(root).expect("the oldest members need no cycle")).collect();
    Frozen { classes: freezer.classes, roots, nodes: freezer.nodes }
}

#[derive(Clone, Copy)]
enum FreezingState {
    Unvisited,
    Open,
    Placed(Id),
}

struct Freezer<'g, 'a> {
    egraph: &'g PlanGraph<'a>,
    /// By canonical id.
    states: Vec<FreezingState>,
    classes: Classes,
    nodes: Vec<Id>,
    /// A stack of the members of the open classes, each with its node.
    pending: Vec<(Rel, Id)>,
}

impl Freezer<'_, '_> {
    /// The place of a node's class; `None` if every way to compute it needs a class that is waiting for it.
    #[inline]
    fn place(&mut self, node: Id) -> Option<Id> {
        let class = self.egraph.find(node);
        match self.states[usize::from(class)] {
            FreezingState::Placed(place) => Some(place),
            FreezingState::Open => None,
            FreezingState::Unvisited => self.open(class),
        }
    }

    #[recursive]
    fn open(&mut self, class: Id) -> Option<Id> {
        let analysis = &self.egraph.analysis;
        let meaning = self.egraph[class].data?.relation()?;
        self.states[usize::from(class)] = FreezingState::Open;
        let start = self.pending.len();
        for (node, member) in analysis.members.of_class(meaning) {
            let mut is_acyclic = true;
            let rel = analysis.context()[member.operator].map_inputs(|input| {
                let place = analysis.members.node_of(input).and_then(|input| self.place(input));
                is_acyclic &= place.is_some();
                place.unwrap_or(input)
            });
            if is_acyclic {
                self.pending.push((self.with_smallest_condition(rel, node), node));
            }
        }
        if self.pending.len() == start {
            // It may yet be placed, once the classes that it waits for are.
            self.states[usize::from(class)] = FreezingState::Unvisited;
            return None;
        }
        self.nodes.extend(self.pending[start..].iter().map(|&(_, node)| node));
        let members = self.pending.drain(start..).map(|(rel, _)| rel);
        let place = self.classes.add(members, Facts::clone(analysis.context().facts(meaning)));
        self.states[usize::from(class)] = FreezingState::Placed(place);
        Some(place)
    }

    /// A condition that is spelled out has a class, which may have gained members since the node was added.
    #[inline]
    fn with_smallest_condition(&self, rel: Rel, node: Id) -> Rel {
        if let Spelling::Packed = self.egraph.analysis.spelling {
            return rel;
        }
        match self
            .egraph
            .id_to_node(node)
            .children()
            .iter()
            .find_map(|&child| self.egraph[child].data.and_then(Meaning::scalar))
        {
            Some(condition) => rel.map_scalars(|_| condition),
            None => rel,
        }
    }
}
