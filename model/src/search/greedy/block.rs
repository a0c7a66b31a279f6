//! The joins among which one order is chosen, and those that are committed so far.

use rustc_hash::{FxHashMap, FxHashSet};
use spoolcast_algebra::Id;

use crate::prepare::{MemberId, Side};

/// A member that is a join.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct JoinMember {
    pub class: Id,
    pub member: MemberId,
    pub inputs: [Id; 2],
}

/// The classes and joins among which one join order is chosen.
#[derive(Clone)]
pub(super) struct JoinBlock {
    pub root: Id,
    /// Those that may still be in the order. Inputs come first.
    pub joins: Vec<JoinMember>,
    /// The classes that are settled: those that are no joins, and those committed to.
    pub settled: FxHashSet<Id>,
    /// The committed joins that no other committed join has taken in yet.
    committed: Vec<Id>,
}

impl JoinMember {
    /// Its input besides `own`, if `own` is one.
    pub fn other_input(&self, own: Id) -> Option<Id> {
        Side::BOTH.into_iter().find(|&side| self.inputs[side] == own).map(|side| self.inputs[side.other()])
    }
}

impl JoinBlock {
    pub fn new(root: Id) -> JoinBlock {
        JoinBlock { root, joins: Vec::new(), settled: FxHashSet::default(), committed: Vec::new() }
    }

    /// Drops the joins that are in no order of the whole block which has all that is committed.
    pub fn narrow(&mut self) {
        self.joins.retain(|join| !self.settled.contains(&join.class));

        // For each class, the most committed joins that an order of it can take in.
        let mut most_taken: FxHashMap<Id, usize> =
            self.settled.iter().map(|&class| (class, usize::from(self.committed.contains(&class)))).collect();
        let taken_by = |most_taken: &FxHashMap<Id, usize>, join: &JoinMember| {
            Some(most_taken.get(&join.inputs[0])? + most_taken.get(&join.inputs[1])?)
        };
        for join in &self.joins {
            if let Some(taken) = taken_by(&most_taken, join) {
                let most = most_taken.entry(join.class).or_insert(taken);
                *most = taken.max(*most);
            }
        }

        // From the root down, keep the joins that take in as many as their class can.
        let mut wanted = FxHashSet::from_iter([self.root]);
        let mut kept = Vec::new();
        for join in self.joins.iter().rev() {
            if wanted.contains(&join.class)
                && taken_by(&most_taken, join).is_some_and(|taken| taken == most_taken[&join.class])
            {
                wanted.extend(join.inputs);
                kept.push(*join);
            }
        }
        kept.reverse();
        self.joins = kept;
    }

    /// Whether a join can be done next.
    pub fn is_ready(&self, join: &JoinMember) -> bool {
        join.inputs.iter().all(|input| self.settled.contains(input))
    }

    pub fn commit(&mut self, join: &JoinMember) {
        self.committed.retain(|class| !join.inputs.contains(class));
        self.committed.push(join.class);
        self.settled.insert(join.class);
    }
}
