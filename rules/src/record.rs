//! What a search did.

use serde::Serialize;
use spoolcast_algebra::{Id, PlanSpace, Query};

use crate::Rule;

/// A plan space, and how it came about.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub space: PlanSpace,
    pub record: Record,
}

#[derive(Clone, Debug)]
pub struct Record {
    pub stop_reason: StopReason,
    /// Whether every block of joins has all its orders.
    pub exhaustive: bool,
    /// Whether row estimates shaped the space, so that other statistics could give another.
    pub read_sizes: bool,
    /// The rules that fired, and how often.
    pub fired: Vec<(Rule, u32)>,
    pub trace: Vec<Firing>,
    /// For each of `fired`, its mark.
    pub(crate) marks: Vec<Marks>,
    /// For each of the space's members, the exploring rules that added it.
    pub(crate) origins: Vec<Marks>,
}

/// A set of rules, as bits by their place in their [`RuleSet`](crate::RuleSet).
pub(crate) type Marks = u128;

pub(crate) fn mark(rule: usize) -> Marks {
    Marks::rotate_left(1, rule as u32)
}

/// Why rewriting ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    /// No rule had more to add.
    Saturated,
    /// A rule declined a rewrite as too large, such as a union of many branches.
    SizeLimit,
    /// Rules apply at so many places that only some combinations of those were tried.
    CombinationLimit,
    NodeLimit,
    FiringLimit,
}

impl StopReason {
    /// The limit that was met, in words.
    pub fn limit(self) -> Option<&'static str> {
        match self {
            Self::Saturated => None,
            Self::SizeLimit => Some("a rewrite was too large to try"),
            Self::CombinationLimit => Some("only some combinations of the rewrites were tried"),
            Self::NodeLimit => Some("the e-graph reached its limit of nodes"),
            Self::FiringLimit => Some("the rules reached their limit of firings"),
        }
    }
}

/// One application of a rule, by the operator or scalar at its top.
#[derive(Clone, Debug, Serialize)]
pub struct Firing {
    pub rule: &'static str,
    pub before: String,
    pub after: String,
}

impl Record {
    fn marked(&self, marks: Marks) -> impl Iterator<Item = &Rule> {
        let fired = self.fired.iter().zip(&self.marks);
        fired.filter(move |&((rule, _), mark)| !rule.explores() || marks & mark != 0).map(|((rule, _), _)| rule)
    }

    /// The exploring rules that added the member at this index of the space's members.
    pub fn added_by(&self, member: usize) -> impl Iterator<Item = &Rule> {
        self.marked(self.origins[member]).filter(|rule| rule.explores())
    }

    /// The rules that led to one plan; `choose` gives, for each class met, the index of one of its members.
    pub fn rules_behind(&self, space: &PlanSpace, choose: impl Fn(Id) -> usize) -> impl Iterator<Item = &Rule> {
        let (mut marks, mut classes) = (0, space.roots().collect::<Vec<_>>());
        while let Some(class) = classes.pop() {
            let member = space.rels[class].members.start + choose(class);
            marks |= self.origins[member];
            classes.extend(space.rels.members[member].inputs());
        }
        self.marked(marks)
    }
}

impl Outcome {
    /// A plan in which some operator was added by `rule`, if there is one. `choice` picks among them.
    pub fn plan_using(&self, rule: &str, choice: u64) -> Option<Query> {
        let classes = &self.space.rels;
        // For each class, its members that are the rule's or can lead to one.
        let mut leading: Vec<Vec<usize>> = Vec::new();
        for class in classes.ids() {
            let first = classes[class].members.start;
            let leads = |&at: &usize| {
                self.record.added_by(first + at).any(|added| added.name == rule)
                    || classes.members[first + at].inputs().iter().any(|&input| !leading[usize::from(input)].is_empty())
            };
            leading.push((0..classes[class].members.len()).filter(leads).collect());
        }
        let pick = |class: Id| {
            let (members, spread) = (&leading[usize::from(class)], choice.rotate_left(7 * usize::from(class) as u32));
            spread.checked_rem(members.len() as u64).map_or(0, |at| members[at as usize])
        };
        self.space.roots().any(|root| !leading[usize::from(root)].is_empty()).then(|| self.space.extract(pick))
    }
}
