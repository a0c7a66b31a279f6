//! Patterns, replacements and guards, once they are read and their sorts are checked.

use crate::language::atom::Atom;
use crate::language::operator::Operator;
use crate::pattern::vocabulary::{GuardWord, HelperWord};

/// A variable, by its place among those of its [`Case`](crate::pattern::Case).
pub type Slot = usize;

/// What the name of a list ends in.
pub(crate) const LIST_MARK: &str = "...";

/// A pattern or a replacement.
#[derive(Debug)]
pub enum Term {
    /// `?x`, or one item of a list.
    Variable(Slot),
    /// `?xs...`, as any number of arguments.
    List(Slot),
    /// A constant.
    Atom(Atom),
    /// An operator and its arguments.
    Apply(Operator, Vec<Term>),
    /// In a pattern, the `and` that is the condition of a filter or join. It also matches one term, or none.
    Terms(Vec<Term>),
    /// In a pattern, `(named ?x pattern)`.
    Named(Slot, Box<Term>),
    /// Outside a pattern, an argument that is repeated for each item of a list.
    Each(Slot, Box<Term>),
    /// Outside a pattern, a helper and its arguments.
    Helper(&'static HelperWord, Vec<Term>),
    /// Outside a pattern, the first of two terms if a guard holds, and else the second.
    Choose(Box<Guard>, Vec<Term>),
}

/// A question about a match.
#[derive(Debug)]
pub enum Test {
    /// A guard of the vocabulary and its arguments.
    Word(&'static GuardWord, Vec<Term>),
    /// `(not test)`.
    Not(Box<Test>),
    /// `(and test...)`.
    And(Vec<Test>),
    /// `(or test...)`.
    Or(Vec<Test>),
    /// `(any test)`, of the items of a list.
    Any(Slot, Box<Test>),
}

/// A test as a rule states it.
#[derive(Debug)]
pub struct Guard {
    /// As it was written, which is its name in the harness.
    pub text: &'static str,
    /// The list for each of whose items it is asked, if it names one.
    pub each: Option<Slot>,
    /// What it asks.
    pub test: Test,
}

/// Why a rule has a guard, which decides what the harness does with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// `where`: it says what the rule is about.
    Scope,
    /// `if`: the rewrite would be wrong without it. The harness can drop it, to see that its tests would notice.
    Soundness,
    /// `worth`: the rewrite could not pay without it. The harness takes it as met.
    Worth,
}

/// What happens between a match and its replacement.
#[derive(Debug)]
pub enum Step {
    /// The match is given up unless the guard holds.
    Require(Purpose, Guard),
    /// A variable gets the meaning of a term.
    Let(Slot, Term),
}

/// If a `where` among `steps` asks the guard `name` of a variable, the other arguments of that.
pub fn scope_of<'s>(steps: &'s [Step], name: &str, slot: Slot) -> Option<&'s [Term]> {
    steps.iter().find_map(|step| match step {
        Step::Require(Purpose::Scope, Guard { test: Test::Word(word, terms), .. })
            if word.name == name && terms[0].slot() == Some(slot) =>
        {
            Some(&terms[1..])
        }
        _ => None,
    })
}

impl Term {
    /// The terms directly within it.
    pub fn children(&self) -> &[Term] {
        match self {
            Self::Variable(_) | Self::List(_) | Self::Atom(_) => &[],
            Self::Named(_, term) | Self::Each(_, term) => std::slice::from_ref(term),
            Self::Apply(_, terms) | Self::Terms(terms) | Self::Helper(_, terms) | Self::Choose(_, terms) => terms,
        }
    }

    /// The slot of a variable or a list.
    pub fn slot(&self) -> Option<Slot> {
        if let Self::Variable(slot) | Self::List(slot) = *self { Some(slot) } else { None }
    }

    /// The slot of a [`Term::List`].
    pub fn list(&self) -> Option<Slot> {
        if let Self::List(slot) = *self { Some(slot) } else { None }
    }
}
