//! Blocks: the one form that every join, filter, DISTINCT and subquery takes. A relation is a UNION ALL of them.

use itertools::Itertools;
use recursive::recursive;
use rustc_hash::FxHashMap;
use spoolcast_algebra::TableId;

use crate::verify::logic::substitution::Substitution;
use crate::verify::logic::term::{Args, Domain, Head, Term, Terms, VariableName};

/// A bag of rows. Of all the ways to give the variables values that satisfy the condition, those that agree on the
/// counted terms and on the outputs are one row.
///
/// A join counts the rows of its tables, GROUP BY counts its keys, and the tables of an EXISTS are not counted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub variables: Vec<Term>,
    pub condition: Term,
    pub counted: Vec<Term>,
    pub outputs: Vec<Term>,
}

impl Block {
    /// One row without columns.
    pub const UNIT: Self =
        Self { variables: Vec::new(), condition: Term::TRUE, counted: Vec::new(), outputs: Vec::new() };

    /// Its rows for which a formula holds.
    pub fn filtered(&self, terms: &mut Terms, formula: Term) -> Self {
        Self { condition: terms.and([self.condition, formula]), ..self.clone() }
    }

    /// Each of its rows with each of another's, whose outputs they have.
    pub fn joined(&self, terms: &mut Terms, other: &Self) -> Self {
        Self {
            variables: [&self.variables[..], &other.variables].concat(),
            condition: terms.and([self.condition, other.condition]),
            counted: [&self.counted[..], &other.counted].concat(),
            outputs: other.outputs.clone(),
        }
    }

    pub fn with_outputs(&self, outputs: Vec<Term>) -> Self {
        Self { outputs, ..self.clone() }
    }

    /// The block with these terms in the places of its variables.
    pub fn instance(&self, terms: &mut Terms, variables: Vec<Term>) -> Self {
        let mut substitution = Substitution::new(self.variables.iter().copied().zip(variables.iter().copied()));
        let mut all = |list: &[Term]| list.iter().map(|&term| substitution.apply(terms, term)).collect_vec();
        Self {
            variables,
            condition: all(&[self.condition])[0],
            counted: all(&self.counted),
            outputs: all(&self.outputs),
        }
    }

    /// The same block with variables of its own.
    pub fn copy(&self, terms: &mut Terms) -> Self {
        let domains = self.variables.iter().filter_map(|&variable| terms.domain(variable)).collect_vec();
        let variables = domains.into_iter().map(|domain| terms.variable(domain)).collect();
        self.instance(terms, variables)
    }

    pub fn terms(&self) -> impl Iterator<Item = Term> {
        [self.condition].into_iter().chain(self.counted.iter().chain(&self.outputs).copied())
    }
}

/// What a counted term tells apart. Only terms of one kind can stand for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Row(TableId),
    Value,
}

impl Terms {
    pub fn kind(&self, counted: Term) -> Kind {
        self.table(self.unpadded(counted)).map_or(Kind::Value, Kind::Row)
    }

    /// What a term is where no outer join has made it NULL.
    pub fn unpadded(&self, mut term: Term) -> Term {
        while let (Head::If, &[_, then, otherwise]) = (&self[term].head, &self[term].args[..]) {
            term = if then == Term::NULL { otherwise } else { then };
        }
        term
    }

    /// The parts of a term that is a block, under the names that it binds.
    pub fn block(&self, term: Term) -> Block {
        let Head::Block { variables, counted } = self[term].head else { unreachable!("only blocks are taken apart") };
        let (variables, rest) = self[term].args.split_at(variables);
        let (counted, outputs) = rest[1..].split_at(counted);
        Block { variables: variables.into(), condition: rest[0], counted: counted.into(), outputs: outputs.into() }
    }

    /// The same with new free variables.
    pub fn open(&mut self, term: Term) -> Block {
        self.block(term).copy(self)
    }

    /// A block as a term, which binds the variables that it uses.
    pub fn close(&mut self, block: &Block) -> Term {
        let is_used = |variable: &Term| block.terms().any(|term| self[term].free.contains(variable));
        let mut used = Block { variables: block.variables.iter().copied().filter(is_used).collect(), ..block.clone() };
        let repeated = used.variables.iter().filter_map(|&variable| self.domain(variable)).duplicates().collect_vec();
        used.variables.sort_by_cached_key(|&variable| {
            self.domain(variable).filter(|domain| repeated.contains(domain)).map(|_| self.role(block, variable))
        });
        let height = used.terms().map(|term| self[term].height).max().unwrap_or(0);
        let mut counts = FxHashMap::<Domain, usize>::default();
        let domains = used.variables.iter().filter_map(|&variable| self.domain(variable)).collect_vec();
        let bound = domains.into_iter().map(|domain| {
            let index = *counts.entry(domain).and_modify(|count| *count += 1).or_default();
            self.intern(Head::Variable(domain, VariableName::Bound { height, index }), &[])
        });
        let bound = bound.collect();
        let Block { variables, condition, counted, outputs } = used.instance(self, bound);
        let counted = counted.into_iter().filter(|&term| self.value(term).is_none()).sorted().dedup().collect_vec();
        let head = Head::Block { variables: variables.len(), counted: counted.len() };
        let args: Args = variables.into_iter().sorted().chain([condition]).chain(counted).chain(outputs).collect();
        self.intern(head, &args)
    }

    /// What a block says of one variable, whatever the variables are called. Two rows of one table are named in the
    /// order of their roles, and so alike in any order of the joins.
    fn role(&mut self, block: &Block, variable: Term) -> Vec<Term> {
        let parts = self.conjuncts(block.condition).into_iter().chain(block.outputs.iter().copied());
        let parts =
            parts.filter(|&part| self[part].free.contains(&variable) && !self[part].has_aggregate).collect_vec();
        let free = parts.iter().flat_map(|&part| self[part].free.clone()).unique().collect_vec();
        let anonymous = free.into_iter().filter_map(|free| {
            let name = VariableName::Anonymous { is_subject: free == variable };
            Some((free, self.intern(Head::Variable(self.domain(free)?, name), &[])))
        });
        let mut substitution = Substitution::new(anonymous.collect_vec());
        parts.into_iter().map(|part| substitution.apply(self, part)).sorted().collect()
    }

    /// Whether any of some blocks has a row.
    pub fn any_row(&mut self, blocks: &[Block]) -> Term {
        let each: Args = blocks.iter().map(|block| self.exists(&block.variables, block.condition)).collect();
        self.or(each)
    }

    /// Whether some variables can satisfy a formula. It binds only rows: each branch is written out.
    #[recursive]
    pub fn exists(&mut self, variables: &[Term], formula: Term) -> Term {
        let variables =
            variables.iter().copied().filter(|variable| self[formula].free.contains(variable)).collect_vec();
        if variables.is_empty() || self.is_spent() {
            return formula;
        }
        for &variable in &variables {
            if let Some(Domain::Branch(branches)) = self.domain(variable) {
                let in_branch = |branch| {
                    let number = self.number(branch);
                    let formula = Substitution::new([(variable, number)]).apply(self, formula);
                    self.exists(&variables, formula)
                };
                let each: Args = (0..branches).map(in_branch).collect();
                return self.or(each);
            }
        }
        let is_inner = |&conjunct: &Term| self[conjunct].free.iter().any(|variable| variables.contains(variable));
        let (inner, mut outer): (Args, Args) = self.conjuncts(formula).into_iter().partition(is_inner);
        let condition = self.and(inner);
        let block = self.close(&Block { variables, condition, ..Block::UNIT });
        outer.push(self.intern(Head::Exists, &[block]));
        self.and(outer)
    }

    /// One block with the distinct outputs of several, which have as many each. It counts none of them.
    pub fn merged(&mut self, blocks: &[Block]) -> Block {
        let Some((last, others)) = blocks.split_last() else { return Block { condition: Term::FALSE, ..Block::UNIT } };
        let mut merged = Block { counted: Vec::new(), ..last.clone() };
        if others.is_empty() {
            return merged;
        }
        let branch = self.variable(Domain::Branch(blocks.len()));
        let mut alternatives = Args::new();
        for (index, block) in blocks.iter().enumerate().rev() {
            let number = self.number(index);
            let is_taken = self.same(branch, number);
            alternatives.push(self.and([is_taken, block.condition]));
            for (output, &own) in merged.outputs.iter_mut().zip(&block.outputs) {
                *output = self.choose(is_taken, own, *output);
            }
        }
        merged.condition = self.or(alternatives);
        merged.variables = blocks.iter().flat_map(|block| &block.variables).copied().chain([branch]).unique().collect();
        merged
    }
}
