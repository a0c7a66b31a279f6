//! Teradata's search: a greedy choice of the join order, with a lookahead of one join.
//!
//! Of the joins that can be done next, it commits to the one that starts the cheapest pair of joins, and repeats.
//! Methods and geographies are still chosen exactly for that order.

use recursive::recursive;
use rustc_hash::{FxHashMap, FxHashSet};
use spoolcast_algebra::{Id, Rel};

use super::extractor::Extractor;
use crate::physical::{Memo, Required};
use crate::prepare::{MemberId, Side};

/// A member that is a join.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct JoinMember {
    class: Id,
    member: MemberId,
    inputs: [Id; 2],
}

/// The classes and joins among which one join order is chosen.
struct JoinBlock {
    root: Id,
    /// Those that may still be in the order. Inputs come first.
    joins: Vec<JoinMember>,
    /// The classes that are settled: those that are no joins, and those committed to.
    settled: FxHashSet<Id>,
    /// The committed joins that no other committed join has taken in yet.
    committed: Vec<Id>,
}

impl JoinBlock {
    /// Drops the joins that are in no order of the whole block which has all that is committed.
    fn narrow(&mut self) {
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

    fn commit(&mut self, join: &JoinMember) {
        self.committed.retain(|class| !join.inputs.contains(class));
        self.committed.push(join.class);
        self.settled.insert(join.class);
    }
}

impl Extractor<'_> {
    pub(super) fn solve_greedily(&mut self) {
        let mut visited = FxHashSet::default();
        for root in self.costing.prepared.space().roots() {
            self.solve_with_inputs(root, &mut visited);
        }
    }

    /// Solves a class after all below it.
    #[recursive]
    fn solve_with_inputs(&mut self, class: Id, visited: &mut FxHashSet<Id>) {
        if !visited.insert(class) {
            return;
        }
        let prepared = self.costing.prepared;
        let mut members: Vec<MemberId> =
            prepared.members(class).filter(|&member| self.as_join(member).is_none()).collect();
        for &input in members.iter().flat_map(|&member| prepared.rel(member).inputs()) {
            self.solve_with_inputs(input, visited);
        }
        if self.has_joins(class) {
            members.extend(self.order_joins(class, visited));
        }
        self.solve(class, members);
    }

    fn as_join(&self, member: MemberId) -> Option<JoinMember> {
        let Rel::Join { inputs, .. } = *self.costing.prepared.rel(member) else { return None };
        Some(JoinMember { class: self.costing.prepared.class_of(member), member, inputs })
    }

    fn has_joins(&self, class: Id) -> bool {
        self.costing.prepared.members(class).any(|member| self.as_join(member).is_some())
    }

    /// Commits to joins until one of `root`'s is next, and gives that one.
    fn order_joins(&mut self, root: Id, visited: &mut FxHashSet<Id>) -> Option<MemberId> {
        let mut block = self.block_under(root, visited);
        loop {
            block.narrow();
            let join = self.next_join(&block)?;
            if join.class == root {
                return Some(join.member);
            }
            self.solve(join.class, [join.member]);
            block.commit(&join);
        }
    }

    /// Finds the joins below a class, and solves what they join.
    fn block_under(&mut self, root: Id, visited: &mut FxHashSet<Id>) -> JoinBlock {
        let mut block = JoinBlock { root, joins: Vec::new(), settled: FxHashSet::default(), committed: Vec::new() };
        let mut unexplored = vec![root];
        let mut seen = FxHashSet::default();
        while let Some(class) = unexplored.pop() {
            if class != root && (visited.contains(&class) || !self.has_joins(class)) {
                self.solve_with_inputs(class, visited);
                if !self.winners(class, Required::Nothing).is_empty() {
                    block.settled.insert(class);
                }
                continue;
            }
            let allowed = self.costing.prepared.members(class).filter(|&member| self.allows(member));
            for join in allowed.filter_map(|member| self.as_join(member)) {
                block.joins.push(join);
                unexplored.extend(join.inputs.into_iter().filter(|&input| seen.insert(input)));
            }
        }
        block.joins.sort_unstable();
        block
    }

    /// The join that starts the cheapest pair of joins.
    fn next_join(&mut self, block: &JoinBlock) -> Option<JoinMember> {
        // For each class, the joins that could follow it at once, each with its other input.
        let mut followers: FxHashMap<Id, Vec<(JoinMember, Id)>> = FxHashMap::default();
        for join in &block.joins {
            for side in Side::BOTH {
                let other = join.inputs[side.other()];
                if block.settled.contains(&other) {
                    followers.entry(join.inputs[side]).or_default().push((*join, other));
                }
            }
        }
        let mut best = None;
        let mut least_added = f64::INFINITY;
        for join in block.joins.iter().filter(|join| join.inputs.iter().all(|input| block.settled.contains(input))) {
            self.solve(join.class, [join.member]);
            let spent = self.cost_so_far(join.inputs[0]) + self.cost_so_far(join.inputs[1]);
            let alone = self.cost_when_read(join.class);
            let with_each_follower = followers.get(&join.class).into_iter().flatten().map(|&(follower, other)| {
                self.solve(follower.class, [follower.member]);
                self.cost_when_read(follower.class) - self.cost_so_far(other)
            });
            let added = with_each_follower.reduce(f64::min).unwrap_or(alone) - spent;
            if added < least_added {
                least_added = added;
                best = Some(*join);
            }
        }
        best
    }

    fn cost_so_far(&mut self, class: Id) -> f64 {
        self.winners(class, Required::Nothing).iter().map(|candidate| candidate.cost).fold(f64::INFINITY, f64::min)
    }

    /// The least that a class's rows cost by the time that they are read again.
    fn cost_when_read(&mut self, class: Id) -> f64 {
        self.winners(class, Required::Local).iter().map(|local| local.cost_when_read).fold(f64::INFINITY, f64::min)
    }
}
