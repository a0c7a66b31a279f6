//! A block of joins as a graph of its inputs.
//!
//! The right input of a left, semi or anti join is one *dependent* input. It can be joined, alone and by its own join,
//! to any set that has the inputs which its condition reads. Conditions above such a join wait for it.

use recursive::recursive;
use smallvec::SmallVec;
use spoolcast_algebra::{ColumnSet, Id, JoinKind, ScalarId, Symbols};
use spoolcast_catalog::Search;

use crate::context::Context;
use crate::joins::equal_keys::EqualKeys;
use crate::joins::input_set::{InputSet, is_single, is_subset, lowest, members, only, up_to};
use crate::joins::is_reorderable;

/// Room for a block of a few joins.
const USUAL_INPUTS: usize = 8;
const USUAL_TERMS: usize = 16;

/// An operator that a block joins to others.
pub struct JoinInput {
    pub id: Id,
    /// The kind and condition of its join, if it is dependent.
    pub join: Option<(JoinKind, ScalarId)>,
    /// The inputs that must be joined before it.
    pub requires: InputSet,
    /// The inputs to its left as written.
    scope: InputSet,
}

/// A term of an inner join or filter, with the inputs that it waits for.
#[derive(Clone, Copy)]
pub struct JoinTerm {
    pub inputs: InputSet,
    pub condition: ScalarId,
}

#[derive(Default)]
pub struct JoinGraph {
    pub inputs: Vec<JoinInput>,
    /// For each input, those that it may be joined to.
    pub neighbours: Vec<InputSet>,
    /// The columns that the block's conditions read.
    pub reads: ColumnSet,
    /// All but the equalities that `equal_keys` stand for.
    pub(super) terms: Vec<JoinTerm>,
    pub(super) equal_keys: Vec<EqualKeys>,
}

impl JoinGraph {
    /// The graph of the block at `id`; `None` if it has more inputs than an [`InputSet`] holds.
    pub fn of(cx: &mut Context, id: Id) -> Option<Self> {
        let mut graph = Self {
            inputs: Vec::with_capacity(USUAL_INPUTS),
            terms: Vec::with_capacity(USUAL_TERMS),
            ..Self::default()
        };
        graph.flatten(cx, id)?;
        graph.neighbours = vec![0; graph.inputs.len()];
        for at in 0..graph.terms.len() {
            let inputs = graph.terms[at].inputs;
            if inputs.count_ones() == 2 {
                graph.link(inputs);
            }
        }
        if graph.inputs.len() > 2 {
            graph.gather_equal_keys(cx);
            if cx.catalog.system.search == Search::Greedy {
                graph.link_small_neighbours(cx);
            }
            graph.link_star_dimensions(cx);
        }
        for at in 0..graph.inputs.len() {
            let JoinInput { requires, scope, .. } = graph.inputs[at];
            graph.connect(cx, requires, scope);
            for required in members(requires) {
                graph.link(only(required) | only(at));
            }
        }
        graph.connect(cx, graph.all(), graph.all());
        Some(graph)
    }

    /// The set of all inputs.
    pub fn all(&self) -> InputSet {
        up_to(self.inputs.len() - 1)
    }

    /// How many conditions each pair of sets is tried for.
    pub fn term_count(&self) -> usize {
        self.terms.len() + self.equal_keys.len()
    }

    /// The join of a set that is one dependent input.
    #[inline]
    pub fn dependent(&self, set: InputSet) -> Option<&(JoinKind, ScalarId)> {
        if is_single(set) { self.inputs[lowest(set)].join.as_ref() } else { None }
    }

    /// Two sets as the left and right of a join, if they may be joined.
    #[inline]
    pub fn oriented(&self, a: InputSet, b: InputSet) -> Option<(InputSet, InputSet)> {
        let (left, dependent) = match (self.dependent(a), self.dependent(b)) {
            (None, None) => return Some((a, b)),
            (Some(_), Some(_)) => return None,
            (None, Some(_)) => (a, b),
            (Some(_), None) => (b, a),
        };
        is_subset(self.inputs[lowest(dependent)].requires, left).then_some((left, dependent))
    }

    /// The conditions that can first be applied when two sets are joined, each with the inputs that it reads.
    #[inline]
    pub fn terms_between(
        &mut self,
        symbols: &mut Symbols,
        a: InputSet,
        b: InputSet,
        mut visit: impl FnMut(InputSet, ScalarId),
    ) {
        // A single input has had no join that could apply a term.
        let is_applied = |inputs: InputSet, side: InputSet| is_subset(inputs, side) && !is_single(side);
        for &JoinTerm { inputs, condition } in &self.terms {
            if is_subset(inputs, a | b) && !is_applied(inputs, a) && !is_applied(inputs, b) {
                visit(inputs, condition);
            }
        }
        for class in &mut self.equal_keys {
            if let Some(equality) = class.equality_between(symbols, a, b) {
                visit(equality.inputs, equality.condition);
            }
        }
    }

    /// Those conditions as one.
    #[inline]
    pub fn condition(&mut self, symbols: &mut Symbols, a: InputSet, b: InputSet) -> ScalarId {
        let mut terms = SmallVec::<[ScalarId; 8]>::new();
        self.terms_between(symbols, a, b, |_, term| terms.push(term));
        if let [term] = terms[..] { term } else { symbols.and(terms) }
    }

    /// Adds the operators of the block at `id`, and returns its inputs.
    #[recursive]
    fn flatten(&mut self, cx: &Context, id: Id) -> Option<InputSet> {
        if !is_reorderable(cx, id) {
            return self.push(JoinInput { id, join: None, requires: 0, scope: 0 });
        }
        let condition = cx[id].condition()?;
        self.reads |= &cx.symbols[condition].columns;
        let mut scope = self.flatten(cx, cx[id].inputs()[0])?;
        match cx.as_join(id) {
            Some((JoinKind::Inner, _, _, right)) => scope |= self.flatten(cx, right)?,
            Some((kind, on, _, right)) => {
                let requires = self.waits_for(cx, on, scope);
                let dependent = self.push(JoinInput { id: right, join: Some((kind, on)), requires, scope })?;
                return Some(scope | dependent);
            }
            None => {}
        }
        for term in cx.symbols.conjuncts(condition) {
            self.terms.push(JoinTerm { inputs: self.waits_for(cx, term, scope), condition: term });
        }
        Some(scope)
    }

    /// Adds an input, and returns its set; `None` if there is no bit left for it.
    fn push(&mut self, input: JoinInput) -> Option<InputSet> {
        self.inputs.push(input);
        InputSet::checked_shl(1, self.inputs.len() as u32 - 1)
    }

    /// A condition that reads no input of `scope` waits for the first, so that it keeps a place.
    fn waits_for(&self, cx: &Context, condition: ScalarId, scope: InputSet) -> InputSet {
        match self.inputs_read(cx, condition, scope) {
            0 => only(lowest(scope)),
            inputs => inputs,
        }
    }

    /// Those inputs of `scope` that a scalar reads.
    pub(super) fn inputs_read(&self, cx: &Context, scalar: ScalarId, scope: InputSet) -> InputSet {
        members(scope).filter(|&at| cx.reads(scalar, self.inputs[at].id)).fold(0, |set, at| set | only(at))
    }

    /// Makes all of a set neighbours.
    pub(super) fn link(&mut self, set: InputSet) {
        for at in members(set) {
            self.neighbours[at] |= set & !only(at);
        }
    }
}
