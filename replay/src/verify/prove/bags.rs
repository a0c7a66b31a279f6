//! When two unions of blocks have the same rows, each as many times.

use itertools::Itertools;

use crate::verify::laws::Law;
use crate::verify::logic::block::{Block, Kind};
use crate::verify::logic::term::{Head, Term};
use crate::verify::prove::Context;
use crate::verify::prove::facts::Facts;

/// How many ways to pair the counted terms of two blocks are tried.
const MOST_PAIRINGS: usize = 120;

impl Context<'_> {
    pub fn same_rows(&mut self, facts: &Facts, ours: Vec<Block>, theirs: Vec<Block>) -> bool {
        let [mut ours, mut theirs] =
            [ours, theirs].map(|own| own.iter().map(|block| self.terms.close(block)).collect_vec());
        // Those that are one term pair off first, so that none of them takes the partner of another.
        pair_off(&mut ours, &mut theirs, |a, b| a == b);
        let [mut ours, mut theirs] =
            [ours, theirs].map(|own| own.into_iter().map(|block| self.terms.open(block)).collect_vec());
        if ours.len() + theirs.len() > 2 {
            [ours, theirs] = [ours, theirs].map(|blocks| self.without_empty(facts, blocks));
        }
        pair_off(&mut ours, &mut theirs, |a, b| self.same_block(facts, a, b));
        if ours.len() < 2 && theirs.len() < 2 {
            return ours.iter().chain(&theirs).all(|block| self.is_empty(facts, block));
        }
        let Some(ours) = self.disjoint_union(facts, &ours) else { return false };
        let is_same = self.disjoint_union(facts, &theirs).is_some_and(|theirs| self.same_block(facts, &ours, &theirs));
        self.note(Law::Disjoint, is_same)
    }

    pub fn without_empty(&mut self, facts: &Facts, mut blocks: Vec<Block>) -> Vec<Block> {
        blocks.retain(|block| !self.is_empty(facts, block));
        blocks
    }

    fn is_empty(&mut self, facts: &Facts, block: &Block) -> bool {
        let denial = self.terms.not(block.condition);
        let is_empty = self.entails(facts, denial);
        self.note(Law::Empty, is_empty)
    }

    fn same_block(&mut self, facts: &Facts, ours: &Block, theirs: &Block) -> bool {
        if ours.outputs.len() != theirs.outputs.len() {
            return false;
        }
        if self.correspond(facts, ours, theirs) {
            return true;
        }
        // Counting nothing, the blocks are sets. That these are the same is needed, and is quicker to refuse.
        let [our_set, their_set] = [ours, theirs].map(|block| Block { counted: Vec::new(), ..block.clone() });
        if (&our_set, &their_set) == (ours, theirs) || !self.correspond(facts, &our_set, &their_set) {
            return false;
        }
        let [ours, theirs] =
            [(ours, theirs), (theirs, ours)].map(|(own, other)| self.counting_least(facts, own, other));
        let is_same = ours.counted.len() + theirs.counted.len() == 0 || self.correspond(facts, &ours, &theirs);
        self.note(Law::Determined, is_same)
    }

    /// Whether the counted terms of two blocks can be paired, so that each has the other's rows under the same counts.
    fn correspond(&mut self, facts: &Facts, ours: &Block, theirs: &Block) -> bool {
        let [our_counted, their_counted] = [ours, theirs].map(|block| self.by_kind(&block.counted));
        let kinds = |groups: &[(Kind, Vec<Term>)]| groups.iter().map(|(kind, own)| (*kind, own.len())).collect_vec();
        if kinds(&our_counted) != kinds(&their_counted) {
            return false;
        }
        let ours = Block { counted: our_counted.into_iter().flat_map(|(_, terms)| terms).collect(), ..ours.clone() };
        let orders = their_counted.iter().map(|(_, terms)| terms.iter().copied().permutations(terms.len()));
        let is_same = orders.multi_cartesian_product().take(MOST_PAIRINGS).any(|pairing| {
            let theirs = Block { counted: pairing.concat(), ..theirs.clone() };
            self.contains(facts, &theirs, &ours) && self.contains(facts, &ours, &theirs)
        });
        self.note(Law::Containment, is_same)
    }

    /// Terms by their kinds, and within each by the columns that they read, so that the first pairing is the likeliest.
    fn by_kind(&self, counted: &[Term]) -> Vec<(Kind, Vec<Term>)> {
        let first_column = |term: Term| {
            let heads = self.terms.beneath([term]).into_iter().map(|part| self.terms[part].head.clone());
            heads.into_iter().find(|head| matches!(head, Head::Field { .. }))
        };
        let varying = counted.iter().copied().filter(|&term| self.terms.value(term).is_none()).unique();
        let sorted = varying.sorted_by_cached_key(|&term| (self.terms.kind(term), first_column(term)));
        sorted.chunk_by(|&term| self.terms.kind(term)).into_iter().map(|(kind, own)| (kind, own.collect())).collect()
    }

    /// Whether `outer` has each row of `inner`, with the same counted terms.
    fn contains(&mut self, facts: &Facts, outer: &Block, inner: &Block) -> bool {
        let inner = inner.copy(self.terms);
        let alike =
            [self.terms.all_same(&outer.counted, &inner.counted), self.terms.all_same(&outer.outputs, &inner.outputs)];
        let has_row = self.terms.and(alike.into_iter().chain([outer.condition]));
        let has_row = self.terms.exists(&outer.variables, has_row);
        let facts = self.assuming(facts, inner.condition);
        self.entails(&facts, has_row)
    }

    /// The same rows, counted by as little as tells their duplicates apart, and by rows of tables where it can be.
    /// Where there is a choice, it keeps the kinds that `other` counts.
    fn counting_least(&mut self, facts: &Facts, block: &Block, other: &Block) -> Block {
        let mut counted = block.counted.iter().copied().unique().collect_vec();
        if counted.iter().any(|&term| self.terms.kind(term) == Kind::Value) {
            for &row in &block.variables {
                if self.terms.table(row).is_some()
                    && !counted.contains(&row)
                    && self.determine(facts, block, &counted, row)
                {
                    counted.push(row);
                }
            }
        }
        let is_ours_alone =
            |kind| kind == Kind::Value || other.counted.iter().all(|&term| self.terms.kind(term) != kind);
        counted.sort_by_key(|&term| (is_ours_alone(self.terms.kind(term)), self.terms.kind(term)));
        for at in (0..counted.len()).rev() {
            let term = counted.remove(at);
            if !self.determine(facts, block, &counted, term) {
                counted.insert(at, term);
            }
        }
        Block { counted, ..block.clone() }
    }

    /// Whether any two ways to satisfy a block that agree on its outputs and on `given` agree on `term`.
    pub fn determine(&mut self, facts: &Facts, block: &Block, given: &[Term], term: Term) -> bool {
        let mut counted = given.to_vec();
        for &output in &block.outputs {
            // Rows that agree on the text of a group agree on its key.
            let forms = [output, self.terms.fold(output, false), self.terms.fold(output, true)];
            counted.extend(forms.into_iter().find(|&form| !self.terms[form].has_aggregate));
        }
        let one = Block { counted, outputs: vec![term], ..block.clone() };
        let other = one.copy(self.terms);
        let agree = self.terms.all_same(&one.counted, &other.counted);
        let premise = self.terms.and([one.condition, other.condition, agree]);
        let facts = self.assuming(facts, premise);
        let facts = self.without_aggregates(&facts);
        let goal = self.terms.same(term, other.outputs[0]);
        self.entails(&facts, goal)
    }

    /// One block for several, if no two of them have a row with the same counted terms.
    fn disjoint_union(&mut self, facts: &Facts, blocks: &[Block]) -> Option<Block> {
        let width = blocks.iter().map(|block| block.outputs.len()).all_equal_value().ok()?;
        let grouped = blocks.iter().map(|block| self.by_kind(&block.counted)).collect_vec();
        // A slot for each counted term, which is NULL in the blocks that have none for it.
        let slots = grouped.iter().flatten().flat_map(|(kind, terms)| (0..terms.len()).map(|at| (*kind, at)));
        let slots = slots.sorted().dedup().collect_vec();
        let aligned = blocks.iter().zip(&grouped).map(|(block, groups)| {
            let term = |&(kind, at): &(Kind, usize)| groups.iter().find(|group| group.0 == kind)?.1.get(at).copied();
            let counted = slots.iter().map(|slot| term(slot).unwrap_or(Term::NULL));
            block.with_outputs(block.outputs.iter().copied().chain(counted).collect()).copy(self.terms)
        });
        let aligned = aligned.collect_vec();
        for [a, b] in aligned.iter().array_combinations() {
            let overlap = self.terms.all_same(&a.outputs, &b.outputs);
            let both = a.joined(self.terms, b).filtered(self.terms, overlap);
            let denial = self.terms.not(both.condition);
            if !self.entails(facts, denial) {
                return None;
            }
        }
        let mut union = self.terms.merged(&aligned);
        union.counted = union.outputs.split_off(width);
        Some(union)
    }
}

/// Removes from both lists each pair of blocks that are the same.
fn pair_off<T>(ours: &mut Vec<T>, theirs: &mut Vec<T>, mut are_same: impl FnMut(&T, &T) -> bool) {
    ours.retain(|block| theirs.iter().position(|other| are_same(block, other)).map(|at| theirs.remove(at)).is_none());
}
