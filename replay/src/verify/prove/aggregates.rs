//! When an aggregate is the same as another, or as a plain value.

use itertools::Itertools;

use crate::verify::laws::Law;
use crate::verify::logic::block::Block;
use crate::verify::logic::term::{Head, Reducer, Term, Terms};
use crate::verify::prove::Context;
use crate::verify::prove::facts::Facts;

impl Context<'_> {
    /// An aggregate of another class that reduces the same rows in the same way.
    pub fn same_aggregate(&mut self, facts: &Facts, aggregate: Term) -> Option<Term> {
        let (reducer, ours) = self.opened(aggregate)?;
        let is_rival = |&other: &Term| {
            self.terms[other].head == self.terms[aggregate].head
                && facts.known_class(other) != facts.known_class(aggregate)
        };
        let rivals =
            facts.aggregates.iter().rev().copied().filter(is_rival).unique_by(|&other| facts.known_class(other));
        let own_columns = self.reduced_columns(aggregate);
        let rivals = rivals.sorted_by_key(|&other| self.reduced_columns(other) != own_columns).collect_vec();
        let facts = self.without_aggregates(facts);
        rivals.into_iter().find(|&other| {
            let Some((_, theirs)) = self.opened(other) else { return false };
            if !reducer.ignores_duplicates() {
                return self.same_rows(&facts, ours.clone(), theirs);
            }
            let sets = [&ours, &theirs].map(|blocks| vec![self.terms.merged(blocks)]);
            self.same_rows(&facts, sets[0].clone(), sets[1].clone())
        })
    }

    /// The value of an aggregate of no rows, or of no value but that of one known row.
    pub fn plain_value(&mut self, facts: &Facts, aggregate: Term) -> Option<Term> {
        let (reducer, blocks) = self.opened(aggregate)?;
        let of_no_rows = reducer.of_no_rows()?;
        let facts = self.without_aggregates(facts);
        let blocks = self.without_empty(&facts, blocks);
        if blocks.is_empty() {
            return Some(of_no_rows);
        }
        if blocks.len() > 1 && !reducer.ignores_duplicates() {
            return None;
        }
        let row = blocks.iter().find_map(|block| self.likeliest_row(&facts, block))?;
        let identity = |block: &Block| [&block.counted[..], &block.outputs].concat();
        let has_no_other = blocks.iter().all(|block| {
            let is_that_row = self.terms.all_same(&identity(block), &identity(&row));
            let of_any_row = self.assuming(&facts, block.condition);
            self.entails(&of_any_row, is_that_row)
        });
        if !self.note(Law::OneRow, has_no_other) {
            return None;
        }
        let has_row = if self.entails(&facts, row.condition) { Term::TRUE } else { self.terms.any_row(&blocks) };
        Some(self.terms.choose(has_row, row.outputs[0], of_no_rows))
    }

    /// That no row lies beyond a least or greatest value, and that one has it unless there is none.
    pub fn bounds_of(&mut self, extreme: Term) -> Term {
        let Some((reducer, blocks)) = self.opened(extreme) else { return Term::TRUE };
        self.used.insert(Law::Extreme);
        let mut any_row_where = |test: &dyn Fn(&mut Terms, Term) -> Term| {
            let passing = blocks.iter().map(|block| {
                let passes = test(self.terms, block.outputs[0]);
                block.filtered(self.terms, passes)
            });
            let passing = passing.collect_vec();
            self.terms.any_row(&passing)
        };
        let is_beyond = any_row_where(&|terms, value| match reducer {
            Reducer::Least => terms.less(value, extreme, false),
            _ => terms.less(extreme, value, false),
        });
        let is_reached = any_row_where(&|terms, value| terms.same(value, extreme));
        let is_null = self.terms.same(extreme, Term::NULL);
        let parts = [self.terms.not(is_beyond), self.terms.or([is_null, is_reached])];
        self.terms.and(parts)
    }

    fn opened(&mut self, aggregate: Term) -> Option<(Reducer, Vec<Block>)> {
        let Head::Aggregate(reducer) = self.terms[aggregate].head else { return None };
        Some((reducer, self.terms[aggregate].args.clone().into_iter().map(|block| self.terms.open(block)).collect()))
    }

    /// The tables' columns that an aggregate's values come from. Two that are the same mostly have the same.
    fn reduced_columns(&self, aggregate: Term) -> Vec<Head> {
        let outputs = self.terms[aggregate].args.iter().flat_map(|&block| self.terms.block(block).outputs);
        let heads = self.terms.beneath(outputs).into_iter().map(|term| self.terms[term].head.clone());
        heads.filter(|head| matches!(head, Head::Field { .. })).sorted().dedup().collect()
    }

    /// The facts for a proof about one aggregate, which is not to start on the others.
    pub fn without_aggregates(&mut self, facts: &Facts) -> Facts {
        let mut facts = self.copy(facts);
        facts.agenda.retain(|task| !task.terms().iter().any(|&term| self.terms[term].has_aggregate));
        facts
    }
}
