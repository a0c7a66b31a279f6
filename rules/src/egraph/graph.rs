//! The e-graph, its analysis, and freezing it into a plan space.

use std::rc::Rc;

use egg::{Analysis, DidMerge, EGraph};
use recursive::recursive;
use spoolcast_algebra::{Classes, Facts, Id, Rel, Symbols};

use crate::egraph::record::Marks;

/// Room for the e-graph of a query of a few joins, so that filling and freezing it seldom grow a list.
const USUAL_NODES: usize = 160;
const USUAL_PENDING_MEMBERS: usize = 64;

/// The analysis that gives each class its [`Facts`].
#[derive(Default)]
pub(crate) struct FactsAnalysis {
    /// The facts of the node being added. They come from outside, since they depend on the query's symbols.
    incoming: Rc<Facts>,
}

impl Analysis<Rel> for FactsAnalysis {
    type Data = Rc<Facts>;

    fn make(egraph: &mut EGraph<Rel, Self>, _: &Rel, _: Id) -> Rc<Facts> {
        egraph.analysis.incoming.clone()
    }

    /// What was found of a class stays true when its inputs learn more.
    fn remake(egraph: &mut EGraph<Rel, Self>, _: &Rel, id: Id) -> Rc<Facts> {
        egraph[id].data.clone()
    }

    /// The members are one bag of rows, so a column that any of them shows not to be NULL is not.
    fn merge(&mut self, to: &mut Rc<Facts>, from: Rc<Facts>) -> DidMerge {
        let learns = !from.not_null.is_subset(&to.not_null);
        let teaches = !to.not_null.is_subset(&from.not_null);
        if learns {
            Rc::make_mut(to).not_null |= &from.not_null;
        }
        DidMerge(learns, teaches)
    }
}

/// The e-graph, with the rule that added each node.
pub(crate) struct Graph {
    pub egraph: EGraph<Rel, FactsAnalysis>,
    /// The rules whose alternative is being added.
    pub adding_for: Marks,
    /// Indexed by node.
    origins: Vec<Marks>,
    /// Whether classes that had readers were merged, so that some of those readers may have become equal.
    congruence_due: bool,
}

impl Graph {
    pub fn new() -> Self {
        Self {
            egraph: EGraph::default(),
            adding_for: 0,
            origins: Vec::with_capacity(USUAL_NODES),
            congruence_due: false,
        }
    }

    pub fn node_count(&self) -> usize {
        self.egraph.nodes().len()
    }

    pub fn facts(&self, class: Id) -> &Rc<Facts> {
        &self.egraph[class].data
    }

    /// Adds a node whose facts are known.
    #[inline]
    pub fn add_known(&mut self, rel: Rel, facts: Rc<Facts>) -> Id {
        self.egraph.analysis.incoming = facts;
        let class = self.egraph.add(rel);
        if self.origins.len() < self.egraph.nodes().len() {
            self.origins.push(self.adding_for);
        }
        class
    }

    pub fn add(&mut self, rel: Rel, symbols: &Symbols) -> Id {
        let facts = Facts::of(&rel, symbols, |input| self.facts(input));
        self.add_known(rel, Rc::new(facts))
    }

    /// Makes two classes of the same rows and columns one. `newer` has often just been added.
    #[inline]
    pub fn union(&mut self, older: Id, newer: Id) {
        let has_no_readers = usize::from(newer) + 1 == self.egraph.nodes().len();
        self.congruence_due |= self.egraph.union(older, newer) && !has_no_readers;
    }

    /// Merges the nodes that unions have made equal.
    pub fn rebuild(&mut self) {
        if std::mem::take(&mut self.congruence_due) {
            // egg times a rebuild for its log, and a real clock would first spin for milliseconds to calibrate itself.
            quanta::with_clock(&quanta::Clock::mock().0, || self.egraph.rebuild());
        }
    }

    /// The nodes of each class, oldest first.
    pub fn members(&self) -> Members {
        let count = self.egraph.nodes().len();
        let mut members = Members { first: vec![None; count], next: vec![None; count] };
        for node in (0..count).rev() {
            let class = usize::from(self.egraph.find(Id::from(node)));
            members.next[node] = members.first[class].replace(Id::from(node));
        }
        members
    }

    /// The classes that `roots` reach, inputs first, with each root's place among them and each member's rule.
    pub fn freeze(&mut self, roots: &[Id]) -> (Classes, Vec<Id>, Vec<Marks>) {
        self.rebuild();
        let count = self.egraph.nodes().len();
        let classes = Classes {
            classes: Vec::with_capacity(self.egraph.number_of_classes()),
            members: Vec::with_capacity(count),
        };
        let members = self.members();
        let states = vec![FreezingState::Unvisited; count];
        let origins = Vec::with_capacity(count);
        let mut freezer = Freezer {
            graph: self,
            members,
            states,
            classes,
            origins,
            pending: Vec::with_capacity(USUAL_PENDING_MEMBERS),
        };
        let roots = roots.iter().filter_map(|&root| freezer.place(root)).collect();
        (freezer.classes, roots, freezer.origins)
    }
}

/// Lists of nodes, threaded through their ids.
pub(crate) struct Members {
    first: Vec<Option<Id>>,
    next: Vec<Option<Id>>,
}

impl Members {
    /// The nodes of a class, given by its canonical id when the lists were made.
    pub fn of(&self, class: Id) -> impl Iterator<Item = Id> + Clone {
        std::iter::successors(self.first[usize::from(class)], |&node| self.next[usize::from(node)])
    }
}

#[derive(Clone, Copy)]
enum FreezingState {
    Unvisited,
    Open,
    Placed(Id),
}

struct Freezer<'a> {
    graph: &'a Graph,
    members: Members,
    states: Vec<FreezingState>,
    classes: Classes,
    origins: Vec<Marks>,
    /// A stack of the members of the open classes.
    pending: Vec<(Rel, Marks)>,
}

impl Freezer<'_> {
    /// The place of a class; `None` if every way to compute it needs a class that is waiting for it.
    #[inline]
    fn place(&mut self, class: Id) -> Option<Id> {
        let class = self.graph.egraph.find(class);
        match self.states[usize::from(class)] {
            FreezingState::Placed(place) => Some(place),
            FreezingState::Open => None,
            FreezingState::Unvisited => self.open(class),
        }
    }

    #[recursive]
    fn open(&mut self, class: Id) -> Option<Id> {
        self.states[usize::from(class)] = FreezingState::Open;
        let start = self.pending.len();
        let mut next = self.members.first[usize::from(class)];
        while let Some(node) = next {
            let mut acyclic = true;
            let rel = self.graph.egraph.id_to_node(node).map_inputs(|input| {
                self.place(input).unwrap_or_else(|| {
                    acyclic = false;
                    input
                })
            });
            if acyclic {
                self.pending.push((rel, self.graph.origins[usize::from(node)]));
            }
            next = self.members.next[usize::from(node)];
        }
        if self.pending.len() == start {
            // It may yet be placed, once the classes that it waits for are.
            self.states[usize::from(class)] = FreezingState::Unvisited;
            return None;
        }
        self.origins.extend(self.pending[start..].iter().map(|(_, origin)| *origin));
        let members = self.pending.drain(start..).map(|(rel, _)| rel);
        let place = self.classes.add(members, Facts::clone(self.graph.facts(class)));
        self.states[usize::from(class)] = FreezingState::Placed(place);
        Some(place)
    }
}
