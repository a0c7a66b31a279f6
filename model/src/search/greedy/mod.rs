//! Teradata's search for a join order (manual, pp. 232 and 233).
//!
//! It makes up to three orders and keeps the cheapest: by looking one join ahead, by looking five ahead, and by joining
//! all the small relations before the large one. Methods and geographies are still chosen exactly for that order.

mod block;
mod lookahead;

use recursive::recursive;
use rustc_hash::FxHashSet;
use spoolcast_algebra::{Id, Rel};

use self::block::{JoinBlock, JoinMember};
use super::extractor::Extractor;
use crate::physical::{Memo, Required};
use crate::prepare::MemberId;

const NEAR_LOOKAHEAD: usize = 1;
const FAR_LOOKAHEAD: usize = 5;
/// Further orders are tried past thresholds of cost and size that are not published. A relation of so many rows is taken
/// to pass them (assumed).
const LARGE_ROWS: f64 = 1e6;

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

    /// Solves the joins of the best order below `root`, and gives the last one, which is `root`'s own.
    fn order_joins(&mut self, root: Id, visited: &mut FxHashSet<Id>) -> Option<MemberId> {
        let prepared = self.costing.prepared;
        let block = self.block_under(root, visited);
        let largest = block
            .settled
            .iter()
            .copied()
            .max_by(|&a, &b| prepared.rows(a).total_cmp(&prepared.rows(b)).then(a.cmp(&b)))?;
        let mut attempts = vec![(block.clone(), NEAR_LOOKAHEAD)];
        if prepared.rows(largest) >= LARGE_ROWS && block.settled.len() > 3 {
            if !block.joins.iter().any(|join| prepared.join(join.member).kind.pads_right()) {
                attempts.push((block.clone(), FAR_LOOKAHEAD));
            }
            let mut star = block;
            star.joins.retain(|join| join.inputs.contains(&largest) == (join.class == root));
            attempts.push((star, NEAR_LOOKAHEAD));
        }
        let orders = attempts.into_iter().filter_map(|(block, lookahead)| {
            let order = self.order_by_lookahead(block, lookahead)?;
            Some((order, self.cost_when_read(root)))
        });
        let (mut order, _) = orders.min_by(|a, b| a.1.total_cmp(&b.1))?;
        let last = order.pop()?;
        for join in order {
            self.solve(join.class, [join.member]);
        }
        Some(last.member)
    }

    /// Finds the joins below a class, and solves what they join.
    fn block_under(&mut self, root: Id, visited: &mut FxHashSet<Id>) -> JoinBlock {
        let mut block = JoinBlock::new(root);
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
}
