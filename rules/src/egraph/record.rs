//! What a search did.

use spoolcast_algebra::{Id, PlanSpace, Query};

use crate::egraph::budget::StopReason;
use crate::normalize::Firing;
use crate::rule::Rule;

/// A plan space, and how it came about.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// Every plan that the search found.
    pub space: PlanSpace,
    /// What it did to find them.
    pub record: Record,
}

/// What a search did, and what it left undone.
#[derive(Clone, Debug)]
pub struct Record {
    /// The most serious limit that it met.
    pub stop_reason: StopReason,
    /// Whether every block of joins has all its orders.
    pub exhaustive: bool,
    /// Whether row estimates shaped the space, so that other statistics could give another.
    pub read_sizes: bool,
    /// The rules that fired, and how often.
    pub fired: Vec<(Rule, u32)>,
    /// Each firing in order, if [`Search::trace`](crate::Search::trace) asked for them.
    pub trace: Vec<Firing>,
    /// For each of `fired`, its mark.
    pub(crate) marks: Vec<Marks>,
    /// For each of the space's members, the exploring rules that added it.
    pub(crate) origins: Vec<Marks>,
}

/// A set of rules, as bits by their place in their [`RuleSet`](crate::RuleSet).
pub(crate) type Marks = u128;

/// The set of the one rule with this index. Past 128 rules the marks repeat, and a plan may credit too many.
pub(crate) fn mark(rule: usize) -> Marks {
    Marks::rotate_left(1, rule as u32)
}

impl Record {
    /// The rules that fired, but for the exploring ones that are not among `marks`.
    fn marked(&self, marks: Marks) -> impl Iterator<Item = &Rule> {
        let fired = self.fired.iter().zip(&self.marks);
        fired.filter_map(move |((rule, _), mark)| (!rule.explores() || marks & mark != 0).then_some(rule))
    }

    /// The exploring rules that added the member at this index of the space's members.
    pub fn added_by(&self, member: usize) -> impl Iterator<Item = &Rule> {
        self.marked(self.origins[member]).filter(|rule| rule.explores())
    }

    /// The rules that led to one plan; `choose` gives, for each class met, the index of one of its members.
    pub fn rules_behind(&self, space: &PlanSpace, choose: impl Fn(Id) -> usize) -> impl Iterator<Item = &Rule> {
        let mut marks = 0;
        let mut classes = space.roots().collect::<Vec<_>>();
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
        if self.space.roots().all(|root| leading[usize::from(root)].is_empty()) {
            return None;
        }
        Some(self.space.extract(|class| {
            let members = &leading[usize::from(class)];
            if members.is_empty() {
                return 0;
            }
            // An odd rotation gives each of 64 classes other bits of the choice.
            let own_choice = choice.rotate_left(7 * usize::from(class) as u32);
            members[(own_choice % members.len() as u64) as usize]
        }))
    }
}
