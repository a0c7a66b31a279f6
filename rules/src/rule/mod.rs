//! What a rule is, and how one is read from a file.

pub mod file;
pub mod rewrite;
pub mod set;

use itertools::Itertools;

use crate::context::kinds::On;
use crate::pattern::Pattern;
use crate::pattern::shape::Shape;
use crate::rule::rewrite::{Rewrite, Stage};

/// A rewrite with its name and standing. It is a handle: what it refers to lives as long as the program.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    /// A verb phrase in kebab case.
    pub name: &'static str,
    /// The heading that it is listed under.
    pub family: &'static str,
    /// What it does, in one sentence.
    pub summary: &'static str,
    /// Whether Teradata makes this rewrite itself.
    pub teradata: bool,
    /// When it is on.
    pub status: Status,
    /// What the rewrite takes on trust, to be told to whoever ships its result.
    pub assumes: Option<&'static str>,
    /// Its SQL before and after, for the manual.
    pub example: Option<Example>,
    /// SQL templates that steer the soundness harness to where the rule fires. A pattern needs none.
    pub shapes: &'static [&'static str],
    /// The operators that it is tried on.
    pub on: On,
    /// The operators that it looks for below its own, if it needs any; see [`Rule::over`].
    pub over: On,
    /// Its pattern or function, and the stage in which that runs.
    pub rewrite: Rewrite,
}

/// When a rule is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Some queries have no plan without it, so it is on even when no rules are asked for.
    Required,
    /// On if the [`Selection`](crate::Selection) has its kind.
    Default,
    /// Off unless asked for by name.
    Optional,
}

/// A statement on which a rule fires, and SQL for what it becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Example {
    /// As it is written.
    pub before: &'static str,
    /// With the rewrite made.
    pub after: &'static str,
}

impl Rule {
    /// The family of a rule that is not the library's.
    const OWN_FAMILY: &str = "custom";

    /// A default rule that is beyond Teradata: `optimize` uses it, and `explain` does not.
    pub const fn new(name: &'static str, summary: &'static str, on: On, rewrite: Rewrite) -> Self {
        Self {
            name,
            family: Self::OWN_FAMILY,
            summary,
            teradata: false,
            status: Status::Default,
            assumes: None,
            example: None,
            shapes: &[],
            on,
            over: if matches!(rewrite.stage(), Stage::Saturate) { On::ALL } else { On::empty() },
            rewrite,
        }
    }

    /// The rule as one that Teradata applies itself, so that it is part of the plan as written and no gain.
    pub const fn teradata(self) -> Self {
        Self { teradata: true, ..self }
    }

    /// The rule with another status.
    pub const fn status(self, status: Status) -> Self {
        Self { status, ..self }
    }

    /// The rule with something that it takes on trust, worded to follow "assumes that".
    pub const fn assumes(self, assumption: &'static str) -> Self {
        Self { assumes: Some(assumption), ..self }
    }

    /// The rule with templates of statements on which it fires, for the soundness harness.
    pub const fn shapes(self, shapes: &'static [&'static str]) -> Self {
        Self { shapes, ..self }
    }

    /// The rule with its SQL before and after.
    pub const fn example(self, before: &'static str, after: &'static str) -> Self {
        Self { example: Some(Example { before, after }), ..self }
    }

    /// The rule as one that needs an operator of these kinds below its own, and so is not tried on a statement that has
    /// none. If it explores, it is shown each such member of its inputs, one input at a time. Otherwise an input
    /// appears as the oldest member of its class.
    pub const fn over(self, kinds: On) -> Self {
        Self { over: kinds, ..self }
    }

    /// Whether it adds alternatives to the e-graph, instead of replacing what it matches.
    pub fn explores(&self) -> bool {
        matches!(self.rewrite.stage(), Stage::Explore | Stage::JoinOrders | Stage::Saturate)
    }

    /// Whether it is a user's, and not the library's.
    pub fn is_own(&self) -> bool {
        self.family == Self::OWN_FAMILY
    }

    /// Its pattern; `None` if it is code.
    pub fn pattern(&self) -> Option<&'static Pattern> {
        if let Rewrite::Pattern(_, pattern) = self.rewrite { Some(pattern) } else { None }
    }

    /// The rule with a pattern, which runs in `stage`. One of scalars may run in any stage but
    /// [`Stage::JoinOrders`], and one of relations in any but that and [`Stage::Scalar`].
    pub fn of_pattern(name: &'static str, summary: &'static str, stage: Stage, pattern: &'static Pattern) -> Self {
        let (stage, on) = match (stage, pattern.is_scalar()) {
            (Stage::Scalar | Stage::Normalize, true) => (Stage::Scalar, pattern.on()),
            (_, true) => (stage, On::CONDITION | On::PROJECT | On::AGGREGATE | On::ROLLUP | On::WINDOW),
            (_, false) => (stage, pattern.on()),
        };
        Self::new(name, summary, on, Rewrite::Pattern(stage, pattern)).over(pattern.over())
    }

    /// What the e-graph is searched for, if it explores.
    pub(crate) fn searched_shapes(&self) -> Vec<Shape> {
        let over_input = |position| Shape::new(self.on, vec![(position, Shape::new(self.over, Vec::new()))]);
        match self.pattern() {
            Some(pattern) if !pattern.is_scalar() => pattern.shapes().unique().cloned().collect(),
            None if !self.over.is_empty() => vec![over_input(0), over_input(1)],
            _ => vec![Shape::new(self.on, Vec::new())],
        }
    }
}
