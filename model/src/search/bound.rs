//! Branch and bound: a first plan, found cheaply, rules out every candidate that costs more than all of it.
//!
//! Most join orders of a large space have a result that is dearer to spool than a good plan is to run.

use itertools::chain;
use spoolcast_algebra::{Action, Id, Rel};

use super::extractor::Extractor;
use super::keeping::Keeping;
use crate::physical::{Candidate, Memo, Required, actions, operators};
use crate::prepare::{MemberId, Prepared};

/// With fewer members to spare than this, a first plan saves no time. On TPC-H and TPC-DS, 8 to 32 do about as well.
const LEAST_SPARE_MEMBERS: usize = 16;
/// The same costs may be summed in another order the second time.
const ROUNDING: f64 = 1e-9;

impl Extractor<'_> {
    /// Whether a first plan is a bound on the one that is wanted, and worth finding.
    pub(super) fn is_worth_bounding(&self) -> bool {
        let classes = self.costing.query.classes;
        // A MERGE is done within its join wherever some candidate allows that, even a dearer one.
        let is_merge = matches!(self.costing.prepared.space().action, Action::Merge { .. });
        matches!(self.keeping, Keeping::Best)
            && self.constraints.is_none()
            && !is_merge
            && classes.members.len() - classes.classes.len() >= LEAST_SPARE_MEMBERS
    }

    /// Solves every class, without the candidates that cost more than a first plan.
    pub(super) fn solve_within_bound(&mut self) {
        let costing = self.costing;
        let prepared = costing.prepared;
        let leanest = leanest_members(prepared);
        let members = members_of_first_plan(prepared, &leanest);
        for (class, member) in prepared.space().rels.ids().zip(&members) {
            if let Some(member) = member {
                self.solve(class, [*member]);
            }
        }
        let endings = actions::endings(self);
        let ending = endings.iter().map(|ending| ending.cost).fold(f64::INFINITY, f64::min);
        let definitions: f64 = self.definitions.iter().flatten().map(|definition| definition.cost).sum();
        let dispatches: f64 = operators::dispatches(self).iter().flatten().map(|dispatch| dispatch.cost).sum();
        let limit = (ending + definitions + dispatches) * (1.0 + ROUNDING);
        if !limit.is_finite() {
            return self.solve_each_class();
        }

        let is_settled = settled_classes(prepared, &members);
        self.cost_limit = limit;
        for class in prepared.space().rels.ids().filter(|&class| !is_settled[usize::from(class)]) {
            // A good candidate, found early, rules out more of the others.
            let first = leanest[usize::from(class)];
            self.solve(class, chain([first], prepared.members(class).filter(|&member| member != first)));
        }
        self.cost_limit = f64::INFINITY;

        // The cheapest spool of a definition may lie so that its readers cost more than they did in the first plan.
        if actions::endings(self).iter().all(|ending| ending.cost > limit) {
            self.solve_each_class();
        }
    }

    /// A join reads its input where it is stored, or else from a spool that is written for it.
    pub(super) fn least_cost_as_input(&mut self, class: Id) -> f64 {
        if let Some(cost) = self.classes[usize::from(class)].least_cost_as_input {
            return cost;
        }
        let spooling = self.costing.least_cost_of_spooling(class);
        let as_input = |own: &&Candidate| if own.rows.is_piped() { own.cost + spooling } else { own.cost_when_read };
        let cost = self.winners(class, Required::Nothing).iter().map(as_input).fold(f64::INFINITY, f64::min);
        self.classes[usize::from(class)].least_cost_as_input = Some(cost);
        cost
    }
}

/// For each class, whether the first plan has solved it for good: it has only one member, as have all below it.
fn settled_classes(prepared: &Prepared, first_plan: &[Option<MemberId>]) -> Vec<bool> {
    let mut is_settled = Vec::with_capacity(first_plan.len());
    for (class, member) in prepared.space().rels.ids().zip(first_plan) {
        let has_no_choice = member.is_some_and(|member| {
            let rel = prepared.rel(member);
            prepared.members(class).count() == 1
                && !matches!(rel, Rel::Shared(_))
                && rel.inputs().iter().all(|&input| is_settled[usize::from(input)])
        });
        is_settled.push(has_no_choice);
    }
    is_settled
}

/// For each class, the member through which its results have the fewest bytes.
fn leanest_members(prepared: &Prepared) -> Vec<MemberId> {
    let space = prepared.space();
    let mut leanest: Vec<(MemberId, f64)> = Vec::with_capacity(space.rels.classes.len());
    for class in space.rels.ids() {
        let bytes_below = |member| {
            let below = prepared.rel(member).inputs().iter().map(|&input| leanest[usize::from(input)].1);
            if prepared.is_eligible(member) { below.sum() } else { f64::INFINITY }
        };
        let members = prepared.members(class).map(|member| (member, bytes_below(member)));
        let (member, below) = members.min_by(|a, b| a.1.total_cmp(&b.1)).expect("a class has a member");
        let size = prepared.class(class);
        leanest.push((member, below + size.rows * size.width));
    }
    leanest.into_iter().map(|(member, _)| member).collect()
}

/// For each class of the plan that takes only those, its member.
fn members_of_first_plan(prepared: &Prepared, leanest: &[MemberId]) -> Vec<Option<MemberId>> {
    let mut used = vec![None; leanest.len()];
    let mut unvisited: Vec<Id> = prepared.space().roots().collect();
    while let Some(class) = unvisited.pop() {
        let member = leanest[usize::from(class)];
        if used[usize::from(class)].replace(member).is_none() {
            unvisited.extend(prepared.rel(member).inputs());
        }
    }
    used
}
