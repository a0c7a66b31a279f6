//! What the variables of a pattern stand for in one match.

use smallvec::{SmallVec, smallvec};
use spoolcast_algebra::{ScalarId, Scalars};

use crate::language::meaning::Meaning;
use crate::pattern::term::Slot;

#[derive(Clone)]
pub(super) struct Bindings {
    /// By slot. That of a list holds the item at hand.
    pub values: SmallVec<[Option<Meaning>; 12]>,
    /// The latest for a slot counts.
    lists: SmallVec<[(Slot, Scalars); 2]>,
}

impl Bindings {
    pub fn new(variable_count: usize) -> Self {
        Self { values: smallvec![None; variable_count], lists: SmallVec::new() }
    }

    /// The items of a list, which are none until it is bound.
    pub fn list(&self, slot: Slot) -> &[ScalarId] {
        self.lists.iter().rfind(|(bound, _)| *bound == slot).map_or(&[], |(_, items)| items)
    }

    pub fn push_list(&mut self, slot: Slot, items: Scalars) {
        self.lists.push((slot, items));
    }

    /// Undoes the last [`push_list`](Self::push_list).
    pub fn pop_list(&mut self) {
        self.lists.pop();
    }
}
