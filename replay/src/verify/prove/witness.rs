//! Which of the known rows a block most nearly has.

use itertools::Itertools;

use crate::verify::logic::block::Block;
use crate::verify::logic::substitution::Substitution;
use crate::verify::logic::term::{Domain, Head, Term};
use crate::verify::prove::Context;
use crate::verify::prove::facts::Facts;

/// The assignments that are kept after each variable.
const BEAM_WIDTH: usize = 12;
/// A conjunct that is still open counts as much as so many rows that are used twice.
const COST_OF_OPEN_CONJUNCT: usize = 4;

#[derive(Clone, Default)]
struct Assignment {
    pairs: Vec<(Term, Term)>,
    cost: usize,
}

impl Context<'_> {
    /// The instance of a block over known rows that leaves the fewest conjuncts open and makes none false.
    pub fn likeliest_row(&mut self, facts: &Facts, block: &Block) -> Option<Block> {
        // Trying a conjunct adds its values to the e-graph.
        let mut facts = self.copy(facts);
        let mut unbound = block.variables.clone();
        let mut waiting = self.terms.conjuncts(block.condition).to_vec();
        let mut beam = vec![Assignment::default()];
        while let Some(variable) = self.take_most_tested(&mut unbound, &waiting) {
            let is_ready = |conjunct: &mut Term| !self.terms[*conjunct].free.iter().any(|free| unbound.contains(free));
            let ready = waiting.extract_if(.., is_ready).collect_vec();
            let candidates = self.candidates(&mut facts, variable, &ready);
            let extended = beam.iter().cartesian_product(candidates);
            let extended =
                extended.filter_map(|(so_far, row)| self.extended(&mut facts, so_far, (variable, row), &ready));
            beam = extended.sorted_by_key(|assignment| assignment.cost).take(BEAM_WIDTH).collect();
        }
        let mut best = Substitution::new(beam.into_iter().next()?.pairs);
        let rows = block.variables.iter().map(|&variable| best.apply(self.terms, variable)).collect();
        Some(block.instance(self.terms, rows))
    }

    /// Takes out the variable that alone keeps the most conjuncts from being tested.
    fn take_most_tested(&self, unbound: &mut Vec<Term>, waiting: &[Term]) -> Option<Term> {
        let waits_only_for = |variable: &Term, conjunct: Term| {
            self.terms[conjunct].free.iter().filter(|free| unbound.contains(free)).eq([variable])
        };
        let tests = |variable: &Term| waiting.iter().filter(|&&conjunct| waits_only_for(variable, conjunct)).count();
        let at = unbound.iter().map(|variable| std::cmp::Reverse(tests(variable))).position_min()?;
        Some(unbound.remove(at))
    }

    fn candidates(&mut self, facts: &mut Facts, variable: Term, tests: &[Term]) -> Vec<Term> {
        let Some(domain) = self.terms.domain(variable) else { return Vec::new() };
        if let Domain::Branch(branches) = domain {
            return (0..branches).map(|branch| self.terms.number(branch)).collect();
        }
        let alike = facts.rows.iter().copied().filter(|&row| self.terms.domain(row) == Some(domain)).collect_vec();
        let known = alike.into_iter().unique_by(|&row| facts.class(self.terms, row)).collect_vec();
        // The row of an outer join without a match can be any.
        let may_be_any = !tests.contains(&self.terms.apply(Head::Stored, &[variable]));
        if known.is_empty() && may_be_any { vec![self.terms.variable(domain)] } else { known }
    }

    fn extended(
        &mut self,
        facts: &mut Facts,
        so_far: &Assignment,
        pair: (Term, Term),
        tests: &[Term],
    ) -> Option<Assignment> {
        let mut assignment = so_far.clone();
        assignment.cost += so_far.pairs.iter().filter(|(_, row)| *row == pair.1).count();
        assignment.pairs.push(pair);
        let mut substitution = Substitution::new(assignment.pairs.iter().copied());
        for &test in tests {
            let test = substitution.apply(self.terms, test);
            match facts.truth(self.terms, test) {
                Some(true) => {}
                Some(false) => return None,
                None => assignment.cost += COST_OF_OPEN_CONJUNCT,
            }
        }
        Some(assignment)
    }
}
