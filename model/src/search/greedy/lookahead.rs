//! One greedy order: find the cheapest chain of the next few joins, commit to its start, and repeat.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{Id, JoinKind, ScalarId};

use super::block::{JoinBlock, JoinMember};
use crate::physical::joins::indexed_input::IndexedInput;
use crate::physical::{Candidate, Memo, Required};
use crate::prepare::Side;
use crate::search::extractor::Extractor;

impl<'a> Extractor<'a> {
    /// The joins of a block in the order in which they were committed, each of them solved.
    pub(super) fn order_by_lookahead(&mut self, mut block: JoinBlock, lookahead: usize) -> Option<Vec<JoinMember>> {
        let mut order = Vec::new();
        while !block.settled.contains(&block.root) {
            block.narrow();
            let mut chain = self.cheapest_chain(&block, lookahead + 1)?;
            let compromise = self.compromise(&block, &chain);
            if compromise.is_some() || chain.last()?.class != block.root {
                chain = compromise.map_or(chain, Vec::from);
                let commits_second =
                    chain.get(1).is_some_and(|second| self.is_by_primary_index(second, chain[0].class));
                chain.truncate(if commits_second { 2 } else { 1 });
            }
            for join in chain {
                self.solve(join.class, [join.member]);
                block.commit(&join);
                order.push(join);
            }
        }
        Some(order)
    }

    /// The cheapest way to do up to `length` joins, each of which adds one relation to the result of the one before.
    fn cheapest_chain(&mut self, block: &JoinBlock, length: usize) -> Option<Vec<JoinMember>> {
        // For each class that the chains reach so far, what its settled relations have cost already.
        let mut ends: FxHashMap<Id, f64> = FxHashMap::default();
        for _ in 0..length {
            let is_next = |join: &&JoinMember| match join.inputs.map(|input| ends.contains_key(&input)) {
                _ if ends.is_empty() => block.is_ready(join),
                [true, false] => block.settled.contains(&join.inputs[1]),
                [false, true] => block.settled.contains(&join.inputs[0]),
                _ => false,
            };
            let mut next = block.joins.iter().filter(is_next).copied().collect_vec();
            // Unconnected relations come last.
            if !next.iter().all(|join| self.is_product(join)) {
                next.retain(|join| !self.is_product(join));
            }
            let mut reached = FxHashMap::default();
            for joins in next.chunk_by(|a, b| a.class == b.class) {
                self.solve(joins[0].class, joins.iter().map(|join| join.member));
                let spent =
                    joins[0].inputs.map(|input| ends.get(&input).copied().unwrap_or_else(|| self.cost_so_far(input)));
                if self.cost_so_far(joins[0].class).is_finite() {
                    reached.insert(joins[0].class, spent[0] + spent[1]);
                }
            }
            if reached.is_empty() {
                break;
            }
            ends = reached;
        }
        let added = ends.into_iter().map(|(class, spent)| (self.cost_when_read(class) - spent, class));
        let (_, end) = added.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))?;
        Some(self.chain_within(block, end))
    }

    /// The joins of a class's cheapest candidate that are not committed yet, first to last.
    fn chain_within(&mut self, block: &JoinBlock, end: Id) -> Vec<JoinMember> {
        let mut chain = Vec::new();
        let mut next = self.cheapest_when_read(end);
        while let Some(candidate) = next {
            chain.extend(candidate.member.and_then(|member| self.as_join(member)));
            next = candidate.inputs.iter().copied().find(|input| !block.settled.contains(&input.rows.class));
        }
        chain.reverse();
        chain
    }

    /// Where a chain begins by joining one relation to two unconnected ones, the product of those two and then its join,
    /// if that costs less.
    fn compromise(&mut self, block: &JoinBlock, chain: &[JoinMember]) -> Option<[JoinMember; 2]> {
        let &[first, second] = chain.first_chunk()?;
        if self.is_product(&first) || self.is_product(&second) {
            return None;
        }
        let added = second.other_input(first.class)?;
        let products = block.joins.iter().filter(|join| self.is_product(join) && block.is_ready(join));
        let (product, then) = products.filter(|product| product.inputs.contains(&added)).find_map(|product| {
            let is_then = |join: &&JoinMember| join.class == second.class && join.inputs.contains(&product.class);
            Some((*product, *block.joins.iter().find(is_then)?))
        })?;
        let [as_found, as_compromise] = [[first, second], [product, then]].map(|joins| {
            for join in joins {
                self.solve(join.class, [join.member]);
            }
            self.cost_when_read(second.class)
        });
        (as_compromise < as_found).then_some([product, then])
    }

    fn is_product(&self, join: &JoinMember) -> bool {
        let join = self.costing.prepared.join(join.member);
        join.kind == JoinKind::Inner && join.on == ScalarId::TRUE
    }

    /// Whether a join reaches a table by its primary index, from the rows of the class `from`.
    fn is_by_primary_index(&self, join: &JoinMember, from: Id) -> bool {
        let join = self.costing.prepared.join(join.member);
        let side = if join.inputs[Side::Left] == from { Side::Right } else { Side::Left };
        IndexedInput::each(self.costing, &join, side)
            .any(|(indexed, index)| index.secondary.is_none() && indexed.values(self.costing, &join).is_some())
    }

    fn cost_so_far(&mut self, class: Id) -> f64 {
        self.winners(class, Required::Nothing).iter().map(|candidate| candidate.cost).fold(f64::INFINITY, f64::min)
    }

    fn cheapest_when_read(&mut self, class: Id) -> Option<&'a Candidate<'a>> {
        let locals = self.winners(class, Required::Local).iter().copied();
        locals.min_by(|a, b| a.cost_when_read.total_cmp(&b.cost_when_read))
    }

    /// The least that a class's rows cost by the time that they are read again.
    pub(super) fn cost_when_read(&mut self, class: Id) -> f64 {
        self.cheapest_when_read(class).map_or(f64::INFINITY, |local| local.cost_when_read)
    }
}
