//! What a search did.

use rustc_hash::FxHashSet;
use spoolcast_algebra::{Id, PlanSpace, Query};

use crate::egraph::analysis::PlanAnalysis;
use crate::egraph::budget::StopReason;
use crate::egraph::members::Lineage;
use crate::normalize::trace::Firing;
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
    /// The names of each lineage's rules.
    lineages: Vec<Vec<&'static str>>,
    /// For each of the space's members, the exploring rules that added it.
    origins: Vec<Lineage>,
}

impl Record {
    /// That of a finished search, whose space has these nodes as its members.
    pub(crate) fn new(analysis: &mut PlanAnalysis, nodes: &[Id]) -> Self {
        let PlanAnalysis { rewriter, members, limits, .. } = analysis;
        if rewriter.cx.met_size_limit.get() {
            limits.cut_short(StopReason::SizeLimit);
        }
        if rewriter.firings_left == 0 {
            limits.cut_short(StopReason::FiringLimit);
        }
        let rules = rewriter.rules.rules();
        let fired = rules.iter().zip(&rewriter.fired).filter(|&(_, &count)| count > 0);
        let names = |lineage: &Vec<usize>| lineage.iter().map(|&index| rules[index].name).collect();
        Self {
            stop_reason: limits.stop_reason,
            exhaustive: limits.is_exhaustive,
            read_sizes: rewriter.cx.read_sizes,
            fired: fired.map(|(&rule, &count)| (rule, count)).collect(),
            trace: rewriter.trace.take().map_or(Vec::new(), |trace| trace.firings),
            lineages: members.lineages.iter().map(names).collect(),
            origins: nodes.iter().map(|&node| members[node].origin.lineage).collect(),
        }
    }

    fn lineage_of(&self, member: usize) -> &[&'static str] {
        &self.lineages[self.origins[member].0 as usize]
    }

    /// The exploring rules that added the member at this index of the space's members.
    pub fn added_by(&self, member: usize) -> impl Iterator<Item = &Rule> {
        let lineage = self.lineage_of(member);
        self.fired.iter().map(|(rule, _)| rule).filter(|rule| lineage.contains(&rule.name))
    }

    /// The rules that led to one plan; `choose` gives, for each class met, the index of one of its members.
    pub fn rules_behind(&self, space: &PlanSpace, choose: impl Fn(Id) -> usize) -> impl Iterator<Item = &Rule> {
        let mut used: FxHashSet<&str> = FxHashSet::default();
        let mut classes = space.roots().collect::<Vec<_>>();
        while let Some(class) = classes.pop() {
            let member = space.rels[class].members.start + choose(class);
            used.extend(self.lineage_of(member));
            classes.extend(space.rels.members[member].inputs());
        }
        self.fired.iter().map(|(rule, _)| rule).filter(move |rule| !rule.explores() || used.contains(rule.name))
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
