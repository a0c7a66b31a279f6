//! Equivalence classes of scalars: a union-find for the rows being estimated, reused from one class to the next.

use std::ops::{Index, IndexMut, Range};

use spoolcast_algebra::{Id, Rel, ScalarId, Symbols};

use super::context::QueryContext;
use super::estimates::{Estimates, Membership};
use super::values::Values;

/// Room for the scalars that one operator usually knows of, so that `explain` does not regrow the lists.
const USUAL_TERMS: usize = 32;
/// Most of them are equal in pairs.
const USUAL_EQUIVALENCES: usize = USUAL_TERMS / 2;

/// Names an equivalence class within [`Equivalences`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct EquivalenceId(u32);

struct EquivalenceClass {
    /// The class that this one was merged into, or else itself.
    parent: EquivalenceId,
    values: Values,
    /// While storing: the size and id of the simplest member that readers can refer to.
    simplest_member: Option<(u32, ScalarId)>,
    /// While storing: its index in [`Estimates::equivalence_values`].
    stored_at: Option<u32>,
}

/// Scalars, grouped with those that they equal in every row. Indexing it gives the values of an equivalence class.
pub(super) struct Equivalences {
    /// By scalar id: the equivalence class that the scalar was put in, which may since have been merged.
    put_in: Vec<Option<EquivalenceId>>,
    /// The scalars that were put in one.
    terms: Vec<ScalarId>,
    classes: Vec<EquivalenceClass>,
}

impl Index<EquivalenceId> for Equivalences {
    type Output = Values;

    fn index(&self, id: EquivalenceId) -> &Values {
        &self.classes[id.0 as usize].values
    }
}

impl IndexMut<EquivalenceId> for Equivalences {
    fn index_mut(&mut self, id: EquivalenceId) -> &mut Values {
        &mut self.classes[id.0 as usize].values
    }
}

impl Equivalences {
    pub fn new(symbols: &Symbols) -> Equivalences {
        Equivalences {
            put_in: vec![None; symbols.scalar_count()],
            terms: Vec::with_capacity(USUAL_TERMS),
            classes: Vec::with_capacity(USUAL_EQUIVALENCES),
        }
    }

    pub fn clear(&mut self) {
        for term in self.terms.drain(..) {
            self.put_in[term.0 as usize] = None;
        }
        self.classes.clear();
    }

    /// The equivalence class of a scalar, if it has been put in one.
    pub fn find(&self, term: ScalarId) -> Option<EquivalenceId> {
        let mut id = self.put_in[term.0 as usize]?;
        while self.classes[id.0 as usize].parent != id {
            id = self.classes[id.0 as usize].parent;
        }
        Some(id)
    }

    /// The scalars that equal `term`, itself among them. None if it is in no equivalence class.
    pub fn equal_to(&self, term: ScalarId) -> impl Iterator<Item = ScalarId> {
        let id = self.find(term);
        self.terms.iter().copied().filter(move |&other| self.find(other) == id)
    }

    /// Gives a scalar an equivalence class of its own, whatever it equalled before.
    pub fn insert(&mut self, term: ScalarId, values: Values) -> EquivalenceId {
        let id = self.add_class(values);
        self.put(term, id);
        id
    }

    /// Moves one scalar into an equivalence class.
    pub fn put(&mut self, term: ScalarId, id: EquivalenceId) {
        let previous = self.put_in[term.0 as usize].replace(id);
        if previous.is_none() {
            self.terms.push(term);
        }
    }

    /// Makes two equivalence classes one, with these values.
    pub fn merge(&mut self, first: EquivalenceId, second: EquivalenceId, values: Values) {
        let root = first.min(second);
        let child = first.max(second);
        self.classes[child.0 as usize].parent = root;
        self[root] = values;
    }

    fn add_class(&mut self, values: Values) -> EquivalenceId {
        let id = EquivalenceId(self.classes.len() as u32);
        self.classes.push(EquivalenceClass { parent: id, values, simplest_member: None, stored_at: None });
        id
    }

    /// Takes in the equivalence classes of an input.
    pub fn inherit(&mut self, estimates: &Estimates, input: Id) {
        self.inherit_where(estimates, input, |_| true);
    }

    /// The same for an input that an outer join pads: its columns turn NULL together, but no expression or constant
    /// need turn with them.
    pub fn inherit_padded(&mut self, estimates: &Estimates, symbols: &Symbols, input: Id) {
        let start = self.classes.len();
        self.inherit_where(estimates, input, |term| symbols.column(term).is_some());
        for class in &mut self.classes[start..] {
            class.values.constant = None;
        }
    }

    fn inherit_where(&mut self, estimates: &Estimates, input: Id, is_inherited: impl Fn(ScalarId) -> bool) {
        let memberships = estimates.memberships_in(input);
        let start = self.classes.len() as u32;
        for membership in memberships {
            // The input's equivalence classes are stored side by side, in the order of their first mention.
            let id = EquivalenceId(start + membership.equivalence - memberships[0].equivalence);
            let is_first_mention = id.0 as usize == self.classes.len();
            if is_first_mention {
                self.add_class(estimates.equivalence_values[membership.equivalence as usize]);
            }
            if is_inherited(membership.term) {
                self.put(membership.term, id);
            }
        }
    }

    /// Stores the equivalence classes that the readers of `class` can refer to, and starts afresh. Returns their part
    /// of [`Estimates::memberships`].
    pub fn store(&mut self, estimates: &mut Estimates, query: QueryContext, class: Id) -> Range<u32> {
        self.find_simplest_members(query, class);
        let is_join = matches!(query.first_member(class), Rel::Join { .. });
        let start = estimates.memberships.len() as u32;
        for &term in &self.terms {
            let id = self.find(term).expect("a listed term has an equivalence class");
            let equivalence = &mut self.classes[id.0 as usize];
            let representative = match (equivalence.values.constant, equivalence.simplest_member) {
                (Some(constant), Some(_)) => constant,
                (None, Some((_, member))) => member,
                // Below any join, a column that no reader needs may still complete a primary index with its constant.
                (Some(constant), None) if !is_join => constant,
                (_, None) => continue,
            };
            let stored_at = *equivalence.stored_at.get_or_insert_with(|| {
                estimates.equivalence_values.push(equivalence.values);
                estimates.equivalence_values.len() as u32 - 1
            });
            estimates.memberships.push(Membership { term, representative, equivalence: stored_at });
        }
        self.clear();
        start..estimates.memberships.len() as u32
    }

    fn find_simplest_members(&mut self, query: QueryContext, class: Id) {
        for &term in &self.terms {
            if !query.is_needed(class, term) {
                continue;
            }
            let id = self.find(term).expect("a listed term has an equivalence class");
            let candidate = (query.symbols[term].size, term);
            let simplest = &mut self.classes[id.0 as usize].simplest_member;
            if simplest.is_none_or(|so_far| candidate < so_far) {
                *simplest = Some(candidate);
            }
        }
    }
}
