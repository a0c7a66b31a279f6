//! Rewrites as data: a pattern, its guards and its replacement.
//!
//! One matcher serves every stage. It reads a [`Context`], where the normalizer keeps its tree and where the e-graph's
//! analysis keeps the meaning of each node. Unlike egg's own, it takes AND and OR as sets and tries both sides of a
//! comparison, which would otherwise each need rules that fill the e-graph with permutations.

mod bindings;
pub(crate) mod compile;
mod evaluate;
mod matcher;
mod safety;
pub(crate) mod shape;
mod syntax;
pub mod term;
pub mod vocabulary;

use recursive::recursive;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use spoolcast_algebra::{Id, ScalarId, Symbols};

use crate::context::Context;
use crate::context::kinds::On;
use crate::language::meaning::Meaning;
use crate::language::operator::Sort;
use crate::pattern::matcher::Matcher;
use crate::pattern::safety::Precaution;
use crate::pattern::shape::Shape;
use crate::pattern::term::{LIST_MARK, Purpose, Slot, Step, Term};

/// A pattern can match one operator in a number of ways that is a power of its terms. Only so many are offered.
const MOST_ALTERNATIVES: usize = 16;

/// One pattern of a rule, with what it becomes.
#[derive(Debug)]
pub struct Case {
    /// Its pattern, as it was written.
    pub text: String,
    /// What it matches.
    pub pattern: Term,
    /// The sort of that.
    pub sort: Sort,
    /// Its guards and `let`s, in order.
    pub steps: Vec<Step>,
    /// What takes the place of a match.
    pub replacement: Term,
    /// The name and sort of each, by slot.
    pub(crate) variables: Vec<(&'static str, Sort)>,
    /// The two lists of an AND or OR. The first takes the terms that pass its guards, and the second the others.
    pub(crate) selection: Option<[Slot; 2]>,
    precautions: Vec<Precaution>,
    shapes: Vec<Shape>,
}

impl Case {
    /// The kinds of join that the first argument of one of its joins can match.
    pub fn join_kinds(&self, kind: &Term) -> On {
        shape::join_kinds(kind, &self.steps)
    }

    /// The text of each guard after an `if`.
    pub fn soundness_guards(&self) -> impl Iterator<Item = &'static str> {
        self.steps.iter().filter_map(|step| match step {
            Step::Require(Purpose::Soundness, guard) => Some(guard.text),
            _ => None,
        })
    }

    pub(crate) fn has_lists(&self) -> bool {
        self.variables.iter().any(|(name, _)| name.ends_with(LIST_MARK))
    }
}

/// The cases of a rule, which are all of relations or all of scalars.
#[derive(Debug)]
pub struct Pattern {
    /// In the order in which they are tried.
    pub cases: Vec<Case>,
}

/// What the matches of a pattern become.
type Results = SmallVec<[Meaning; 2]>;

impl Pattern {
    /// Whether it matches conditions or values, instead of relations.
    pub fn is_scalar(&self) -> bool {
        self.cases.iter().all(|case| case.sort.is_scalar())
    }

    /// The operators of each case, without its scalars.
    pub(crate) fn shapes(&self) -> impl Iterator<Item = &Shape> {
        self.cases.iter().flat_map(|case| &case.shapes)
    }

    /// The kinds of operator or scalar that it can match.
    pub(crate) fn on(&self) -> On {
        self.shapes().map(|shape| shape.on).collect()
    }

    /// The kinds of operator of which every match has one as an input; none if some case takes any inputs.
    pub(crate) fn over(&self) -> On {
        let first_inputs = self.shapes().map(|shape| shape.inputs.first().map(|(_, input)| input.on));
        first_inputs.collect::<Option<On>>().unwrap_or(On::empty())
    }

    /// What the first match of a scalar becomes.
    #[inline]
    pub(crate) fn rewrite_scalar(&self, cx: &mut Context, scalar: ScalarId) -> Option<ScalarId> {
        self.results(cx, Meaning::Scalar(scalar), 1).first()?.scalar()
    }

    /// What the first match at an operator makes of it.
    #[inline]
    pub(crate) fn rewrite(&self, cx: &mut Context, id: Id) -> Option<Id> {
        self.results_at(cx, id, 1).first()?.relation()
    }

    /// What each match at an operator makes of it, apart from the others.
    pub(crate) fn alternatives(&self, cx: &mut Context, id: Id) -> SmallVec<[Id; 2]> {
        let mut results = self.results_at(cx, id, MOST_ALTERNATIVES + 1);
        if !cx.is_within_limit(results.len() <= MOST_ALTERNATIVES) {
            results.pop();
        }
        results.into_iter().filter_map(Meaning::relation).collect()
    }

    /// A pattern of scalars is matched anywhere in those of the operator.
    #[inline]
    fn results_at(&self, cx: &mut Context, id: Id, most: usize) -> Results {
        if !self.is_scalar() {
            return self.results(cx, Meaning::Relation(id), most);
        }
        let mut results = Results::new();
        for old in scalars_within(cx, id) {
            for new in self.results(cx, Meaning::Scalar(old), most - results.len()) {
                let Meaning::Scalar(new) = new else { continue };
                let rel = cx[id].clone().map_scalars(|scalar| replaced(&mut cx.symbols, scalar, old, new));
                results.push(Meaning::Relation(cx.add(rel)));
            }
        }
        results
    }

    fn results(&self, cx: &mut Context, subject: Meaning, most: usize) -> Results {
        let mut results = Results::new();
        for case in &self.cases {
            if results.len() >= most {
                break;
            }
            if case.shapes.iter().any(|shape| shape.fits(cx, subject)) {
                Matcher::new(cx, case, subject, &mut results, most).run();
            }
        }
        results
    }
}

/// The scalars of an operator and all their parts, but for columns and literals.
fn scalars_within(cx: &Context, id: Id) -> Vec<ScalarId> {
    let mut found = Vec::new();
    let mut seen = FxHashSet::default();
    let mut pending: Vec<ScalarId> = cx[id].scalars().collect();
    while let Some(scalar) = pending.pop() {
        let args = &cx.symbols[scalar].args;
        if !args.is_empty() && seen.insert(scalar) {
            found.push(scalar);
            pending.extend(args.iter().rev());
        }
    }
    found
}

/// `scalar` with `new` wherever it has `old`.
#[recursive]
fn replaced(symbols: &mut Symbols, scalar: ScalarId, old: ScalarId, new: ScalarId) -> ScalarId {
    // A scalar is younger than its parts.
    if scalar <= old {
        return if scalar == old { new } else { scalar };
    }
    let mut args = symbols[scalar].args.clone();
    for arg in &mut args {
        *arg = replaced(symbols, *arg, old, new);
    }
    symbols.with_args(scalar, &args)
}
