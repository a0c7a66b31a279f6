//! Teradata's search: a greedy choice of the join order, with a lookahead of one join.
//!
//! Of the joins that can be done next, it commits to the one that starts the cheapest pair of joins, and repeats.
//! Methods and geographies are still chosen exactly for that order.

use recursive::recursive;
use rustc_hash::{FxHashMap, FxHashSet};
use spoolcast_algebra::{Id, Rel};

use super::Extractor;

/// A join's class, its place among all members, and its inputs.
type Join = (Id, usize, [Id; 2]);

/// The classes and joins among which one join order is chosen.
struct Block {
    root: Id,
    /// Inputs come first.
    joins: Vec<Join>,
    /// The classes that are settled: those that are no joins, and those committed to.
    ready: FxHashSet<Id>,
    /// The committed joins that no other committed join has taken in yet.
    tops: Vec<Id>,
}

impl Block {
    /// Drops the joins that are in no order of the whole block which has all that is committed.
    fn narrow(&mut self) {
        // The most committed joins that an order of each class can take in.
        let mut most: FxHashMap<Id, usize> =
            self.ready.iter().map(|&class| (class, usize::from(self.tops.contains(&class)))).collect();
        self.joins.retain(|(class, ..)| !self.ready.contains(class));
        let taken = |most: &FxHashMap<Id, usize>, inputs: &[Id; 2]| Some(most.get(&inputs[0])? + most.get(&inputs[1])?);
        for (class, _, inputs) in &self.joins {
            if let Some(count) = taken(&most, inputs) {
                most.entry(*class).and_modify(|most| *most = count.max(*most)).or_insert(count);
            }
        }
        let mut wanted = FxHashSet::from_iter([self.root]);
        self.joins.reverse();
        self.joins.retain(|(class, _, inputs)| {
            let kept = wanted.contains(class) && taken(&most, inputs).is_some_and(|count| count == most[class]);
            wanted.extend(inputs.iter().filter(|_| kept));
            kept
        });
        self.joins.reverse();
    }
}

impl Extractor<'_> {
    pub(super) fn solve_greedily(&mut self) {
        let mut done = FxHashSet::default();
        self.costing.prepared.space().roots().for_each(|root| self.descend(root, &mut done));
    }

    /// Solves a class after all below it.
    #[recursive]
    fn descend(&mut self, class: Id, done: &mut FxHashSet<Id>) {
        if !done.insert(class) {
            return;
        }
        let classes = self.costing.query.classes;
        let mut members: Vec<usize> = classes[class].members.clone().filter(|&at| self.join_at(at).is_none()).collect();
        members.iter().flat_map(|&at| classes.members[at].inputs()).for_each(|&input| self.descend(input, done));
        if members.len() < classes[class].members.len() {
            members.extend(self.order_joins(class, done));
        }
        self.solve(class, members.into_iter());
    }

    fn join_at(&self, at: usize) -> Option<[Id; 2]> {
        if let Rel::Join { inputs, .. } = self.costing.query.classes.members[at] { Some(inputs) } else { None }
    }

    /// Commits to joins until one of `root`'s is next, and gives that one.
    fn order_joins(&mut self, root: Id, done: &mut FxHashSet<Id>) -> Option<usize> {
        let classes = self.costing.query.classes;
        let mut block = Block { root, joins: Vec::new(), ready: FxHashSet::default(), tops: Vec::new() };
        let (mut stack, mut seen) = (vec![root], FxHashSet::default());
        while let Some(class) = stack.pop() {
            let members = classes[class].members.clone();
            if class != root && (done.contains(&class) || members.clone().all(|at| self.join_at(at).is_none())) {
                self.descend(class, done);
                block.ready.extend(Some(class).filter(|&class| !self.offers_of(class).is_empty()));
                continue;
            }
            let allowed =
                members.filter(|&at| self.steering.as_ref().is_none_or(|steering| steering.allows_member(at)));
            for (at, inputs) in allowed.filter_map(|at| Some((at, self.join_at(at)?))) {
                block.joins.push((class, at, inputs));
                stack.extend(inputs.into_iter().filter(|&input| seen.insert(input)));
            }
        }
        block.joins.sort_unstable();
        loop {
            block.narrow();
            let (class, at, inputs) = self.next_join(&block)?;
            if class == root {
                return Some(at);
            }
            self.solve(class, [at].into_iter());
            block.tops.retain(|top| !inputs.contains(top));
            block.tops.push(class);
            block.ready.insert(class);
        }
    }

    /// The join that starts the cheapest pair of joins.
    fn next_join(&mut self, block: &Block) -> Option<Join> {
        let mut followers: FxHashMap<Id, Vec<(Id, usize, Id)>> = FxHashMap::default();
        for &(class, at, inputs) in &block.joins {
            for side in (0..2).filter(|&side| block.ready.contains(&inputs[1 - side])) {
                followers.entry(inputs[side]).or_default().push((class, at, inputs[1 - side]));
            }
        }
        let mut best: Option<(f64, Join)> = None;
        for &join in block.joins.iter().filter(|join| join.2.iter().all(|input| block.ready.contains(input))) {
            let (class, at, inputs) = join;
            self.solve(class, [at].into_iter());
            let (spent, alone) = (self.sunk(inputs[0]) + self.sunk(inputs[1]), self.spooled(class));
            let pairs = followers.get(&class).into_iter().flatten().map(|&(above, at, other)| {
                self.solve(above, [at].into_iter());
                self.spooled(above) - self.sunk(other)
            });
            let added = pairs.reduce(f64::min).unwrap_or(alone) - spent;
            if added < f64::INFINITY && best.is_none_or(|(least, _)| added < least) {
                best = Some((added, join));
            }
        }
        best.map(|(_, join)| join)
    }

    /// What has been spent on a class already.
    fn sunk(&self, class: Id) -> f64 {
        self.offers_of(class).map(|at| self.offers[at as usize].cost).fold(f64::INFINITY, f64::min)
    }

    /// The least that a class's rows cost by the time that they are read again.
    fn spooled(&mut self, class: Id) -> f64 {
        self.stays(class).map(|at| self.supply(at).cost).fold(f64::INFINITY, f64::min)
    }
}
