//! What has been computed of a sketch. Each result holds until a column that it read is written.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::verify::logic::term::{Head, Term, Terms};
use crate::verify::refute::evaluate::Binding;
use crate::verify::refute::sketch::{Part, Sketch};

/// A term, and what its free variables stand for.
pub type Question = (Term, Vec<Binding>);

/// The parts of a sketch that each term reads. It serves all attempts.
#[derive(Default)]
pub struct Reads(FxHashMap<Term, Rc<[Part]>>);

impl Reads {
    pub fn of(&mut self, terms: &Terms, term: Term) -> Rc<[Part]> {
        let part = |own: Term| match terms[own].head {
            Head::Field { table, position, .. } => Some((table, Some(position))),
            _ => terms.table(own).map(|table| (table, None)),
        };
        let parts = || terms.beneath([term]).into_iter().filter_map(part).unique().collect();
        self.0.entry(term).or_insert_with(parts).clone()
    }
}

/// Answers, each with the version of the sketch that it was found in.
pub struct Memo<T>(FxHashMap<Question, (usize, T)>);

impl<T: Clone> Memo<T> {
    pub fn new() -> Self {
        Self(FxHashMap::default())
    }

    pub fn get(&self, question: &Question, sketch: &Sketch, read: &[Part]) -> Option<T> {
        self.0
            .get(question)
            .filter(|(version, _)| !sketch.has_changed(read, *version))
            .map(|(_, answer)| answer.clone())
    }

    pub fn put(&mut self, question: Question, sketch: &Sketch, answer: T) -> T {
        self.0.insert(question, (sketch.version, answer.clone()));
        answer
    }
}
