//! Putting terms in the places of free variables.

use recursive::recursive;
use rustc_hash::FxHashMap;

use crate::verify::logic::term::{Args, Term, Terms};

pub struct Substitution {
    variables: Args,
    /// What each term has become, the variables among them.
    done: FxHashMap<Term, Term>,
}

impl Substitution {
    pub fn new(pairs: impl IntoIterator<Item = (Term, Term)>) -> Self {
        let done: FxHashMap<Term, Term> = pairs.into_iter().collect();
        Self { variables: done.keys().copied().collect(), done }
    }

    #[recursive]
    pub fn apply(&mut self, terms: &mut Terms, term: Term) -> Term {
        if !terms[term].free.iter().any(|variable| self.variables.contains(variable)) {
            return term;
        }
        if let Some(&known) = self.done.get(&term) {
            return known;
        }
        let args: Args = terms[term].args.clone().into_iter().map(|arg| self.apply(terms, arg)).collect();
        let result = terms.apply(terms[term].head.clone(), &args);
        self.done.insert(term, result);
        result
    }
}
