//! What a rule is, and sets of them.

use std::ops::BitOr;

use spoolcast_algebra::{Id, JoinKind, Op, Rel, ScalarId};
use spoolcast_catalog::nearest;

use crate::{Context, library};

/// A rewrite with its name and standing.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    /// A verb phrase in kebab case.
    pub name: &'static str,
    pub family: &'static str,
    pub summary: &'static str,
    /// Whether Teradata makes this rewrite itself.
    pub teradata: bool,
    pub status: Status,
    /// What the rewrite takes on trust, to be told to whoever ships its result.
    pub assumes: Option<&'static str>,
    /// SQL templates that steer the soundness harness to where the rule fires.
    pub shapes: &'static [&'static str],
    /// The operators that it is tried on.
    pub on: On,
    pub rewrite: Rewrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Some queries have no plan without it, so it is on even when no rules are asked for.
    Required,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

    pub const fn status(self, status: Status) -> Self {
        Self { status, ..self }
    }

    pub const fn assumes(self, assumption: &'static str) -> Self {
        Self { assumes: Some(assumption), ..self }
    }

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

/// A set of kinds of operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct On(u32);

macro_rules! kinds {
    ($($name:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Kind { $($name,)* }

        impl On {
            $(pub const $name: Self = Self(1 << Kind::$name as u32);)*
        }
    };
}

kinds! {
    SCAN SHARED UNIT FILTER PROJECT KEEP VIEW INNER LEFT FULL SEMI ANTI SINGLE AGGREGATE ROLLUP WINDOW TOP SAMPLE UNION
    AND OR NOT COMPARE IN CASE COALESCE OTHER_SCALAR
}

impl On {
    pub const JOIN: Self = Self::any(&[Self::INNER, Self::LEFT, Self::FULL, Self::SEMI, Self::ANTI, Self::SINGLE]);
    /// Filters and joins.
    pub const CONDITION: Self = Self::any(&[Self::FILTER, Self::JOIN]);
    /// Every relational operator.
    pub const ALL: Self = Self(!Self::SCALAR.0);
    /// Every scalar but a column or literal.
    pub const SCALAR: Self = Self(u32::MAX << Kind::AND as u32);

    /// The union, for use in constants.
    pub const fn any(kinds: &[Self]) -> Self {
        match kinds {
            [] => Self(0),
            [first, rest @ ..] => Self(first.0 | Self::any(rest).0),
        }
    }

    pub(crate) fn rel(rel: &Rel) -> Self {
        match rel {
            Rel::Scan(_) => Self::SCAN,
            Rel::Shared(_) => Self::SHARED,
            Rel::Unit => Self::UNIT,
            Rel::Filter { .. } => Self::FILTER,
            Rel::Project { .. } => Self::PROJECT,
            Rel::Keep { .. } => Self::KEEP,
            Rel::View { .. } => Self::VIEW,
            Rel::Join { kind, .. } => match kind {
                JoinKind::Inner => Self::INNER,
                JoinKind::Left => Self::LEFT,
                JoinKind::Full => Self::FULL,
                JoinKind::Semi => Self::SEMI,
                JoinKind::Anti => Self::ANTI,
                JoinKind::Single => Self::SINGLE,
            },
            Rel::Aggregate { .. } => Self::AGGREGATE,
            Rel::Rollup { .. } => Self::ROLLUP,
            Rel::Window { .. } => Self::WINDOW,
            Rel::Top { .. } => Self::TOP,
            Rel::Sample { .. } => Self::SAMPLE,
            Rel::UnionAll { .. } => Self::UNION,
        }
    }

    pub(crate) fn op(op: &Op) -> Self {
        match op {
            Op::And => Self::AND,
            Op::Or => Self::OR,
            Op::Not => Self::NOT,
            Op::Compare(_) => Self::COMPARE,
            Op::In => Self::IN,
            Op::Case => Self::CASE,
            Op::Coalesce => Self::COALESCE,
            _ => Self::OTHER_SCALAR,
        }
    }
}

impl BitOr for On {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Which of the library's rules are on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// Only what is needed to get a plan at all.
    None,
    /// The rewrites that Teradata makes itself.
    Teradata,
    All,
}

/// A name that is no rule's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no rule `{name}`{}", .nearest.map_or(String::new(), |near| format!("; did you mean `{near}`?")))]
pub struct UnknownRule {
    pub name: String,
    pub nearest: Option<&'static str>,
}

/// The rules of a search, indexed by stage and operator. Build one once and share it.
#[derive(Clone, Debug)]
pub struct RuleSet {
    rules: Vec<Rule>,
    /// For each stage and kind of operator, the rules to try, in order.
    dispatch: Vec<Vec<usize>>,
}

const KINDS: usize = u32::BITS as usize;

impl RuleSet {
    /// Exactly these rules, tried in this order.
    pub fn of(rules: impl IntoIterator<Item = Rule>) -> Self {
        let rules: Vec<Rule> = rules.into_iter().collect();
        let mut dispatch = vec![Vec::new(); (Stage::Saturate as usize + 1) * KINDS];
        for (index, rule) in rules.iter().enumerate() {
            for kind in (0..KINDS).filter(|kind| rule.on.0 >> kind & 1 == 1) {
                dispatch[rule.stage() as usize * KINDS + kind].push(index);
            }
        }
        Self { rules, dispatch }
    }

    /// A selection of the library.
    pub fn new(selection: Selection) -> Self {
        Self::of(library().filter(|rule| match rule.status {
            Status::Required => true,
            Status::Default => selection == Selection::All || (selection == Selection::Teradata && rule.teradata),
            Status::Optional => false,
        }))
    }

    /// The library's rule with this name.
    pub fn named(name: &str) -> Result<Rule, UnknownRule> {
        let unknown = || UnknownRule { name: name.into(), nearest: nearest(name, library().map(|rule| rule.name)) };
        library().find(|rule| rule.name == name).ok_or_else(unknown)
    }

    /// These rules with one more, which is tried first and replaces any of its name.
    pub fn with(&self, rule: Rule) -> Self {
        Self::of([rule].into_iter().chain(self.rules.iter().copied().filter(|other| other.name != rule.name)))
    }

    /// Those of these rules that pass a test.
    pub fn only(&self, keep: impl Fn(&Rule) -> bool) -> Self {
        Self::of(self.rules.iter().copied().filter(keep))
    }

    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The indexes of the rules of a stage for one kind of operator.
    pub(crate) fn matching(&self, stage: Stage, kind: On) -> &[usize] {
        &self.dispatch[stage as usize * KINDS + kind.0.trailing_zeros() as usize]
    }
}
