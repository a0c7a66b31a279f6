//! What a rule is, and what it works with: a [`Context`], which can build operators and answer questions about them.

mod build;
pub mod context;
pub mod copy;
mod guards;
mod keys;
pub mod kinds;
pub mod properties;
pub mod set;

use spoolcast_algebra::{Id, ScalarId};

use crate::rule::context::Context;
use crate::rule::kinds::On;

/// A rewrite with its name and standing.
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
    /// SQL templates that steer the soundness harness to where the rule fires.
    pub shapes: &'static [&'static str],
    /// The operators that it is tried on.
    pub on: On,
    /// Its function, and the stage in which that runs.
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

/// A rule's function, by the stage in which it runs. Each returns `None` where it does not apply.
///
/// A relational rewrite returns the same bag of rows over [`Context::needed`]; it may add or drop other columns.
#[derive(Clone, Copy, Debug)]
pub enum Rewrite {
    /// Replaces a scalar by one of the same type and value, NULL and UNKNOWN included.
    Scalar(fn(&mut Context, ScalarId) -> Option<ScalarId>),
    /// Always helps. Runs from the top down until no rule applies.
    Normalize(fn(&mut Context, Id) -> Option<Id>),
    /// The same, but tried only once the operator's inputs are normal and no other rule applies.
    LastResort(fn(&mut Context, Id) -> Option<Id>),
    /// Always helps, but could go on for ever. Runs once on each operator; a tree of inner joins counts as one.
    Derive(fn(&mut Context, Id) -> Option<Id>),
    /// Runs once at the root of a shared definition, given its [`Context::readers`]. It may drop rows that none wants.
    Definition(fn(&mut Context, Id) -> Option<Id>),
    /// Offers an alternative that needs costing. The result is normalized and gets its own join orders.
    Explore(fn(&mut Context, Id) -> Option<Id>),
    /// The join enumerator.
    JoinOrders,
    /// Offers an alternative for each member of a class over each member of its inputs, until none is new.
    Saturate(fn(&mut Context, Id) -> Option<Id>),
}

/// A kind of [`Rewrite`], without its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumCount)]
pub(crate) enum Stage {
    Scalar,
    Normalize,
    LastResort,
    Derive,
    Definition,
    Explore,
    JoinOrders,
    Saturate,
}

impl Rule {
    /// A default rule that is beyond Teradata: `optimize` uses it, and `explain` does not.
    pub const fn new(name: &'static str, summary: &'static str, on: On, rewrite: Rewrite) -> Self {
        let status = Status::Default;
        Self { name, family: "custom", summary, teradata: false, status, assumes: None, shapes: &[], on, rewrite }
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

    /// Whether it adds alternatives to the e-graph, instead of replacing what it matches.
    pub fn explores(&self) -> bool {
        matches!(self.stage(), Stage::Explore | Stage::JoinOrders | Stage::Saturate)
    }

    pub(crate) fn stage(&self) -> Stage {
        match self.rewrite {
            Rewrite::Scalar(_) => Stage::Scalar,
            Rewrite::Normalize(_) => Stage::Normalize,
            Rewrite::LastResort(_) => Stage::LastResort,
            Rewrite::Derive(_) => Stage::Derive,
            Rewrite::Definition(_) => Stage::Definition,
            Rewrite::Explore(_) => Stage::Explore,
            Rewrite::JoinOrders => Stage::JoinOrders,
            Rewrite::Saturate(_) => Stage::Saturate,
        }
    }
}
