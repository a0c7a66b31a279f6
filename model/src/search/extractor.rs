//! The memo: the winners of each class, for each property that a reader has required.

use bumpalo::collections::Vec as ArenaVec;
use spoolcast_algebra::{DefinitionId, Id};
use spoolcast_catalog::Search;

use super::error::PlanError;
use super::forced::{Constraints, Force};
use super::keeping::Keeping;
use crate::physical::{
    Algorithm, Candidate, Choices, Costing, HashKey, Memo, Placement, Required, Role, RowSet, SpooledDefinition,
    Storage, Winners, actions, enforcers, operators,
};
use crate::policy::FixedChoices;
use crate::prepare::{LogicalJoin, MemberId, Side};
use crate::steps::Order;

/// One search of a space.
pub(crate) struct Extractor<'a> {
    pub(super) costing: &'a Costing<'a>,
    pub keeping: Keeping,
    pub(super) constraints: Option<Constraints>,
    /// Indexed by the classes' ids.
    pub(super) classes: Vec<ClassWinners<'a>>,
    pub(super) definitions: Vec<Option<SpooledDefinition<'a>>>,
    /// No candidate of the class being solved is of use if it costs more.
    pub(super) cost_limit: f64,
    /// Those in force for the class being solved.
    fixed_choices: FixedChoices,
    /// The member whose algorithms are being proposed.
    member: Option<MemberId>,
    /// The candidates kept so far for the class being solved.
    kept: Vec<&'a Candidate<'a>>,
}

/// Each requirement is worked out when it is first asked for.
pub(super) struct ClassWinners<'a> {
    pub least_cost_as_input: Option<f64>,
    own: Option<Winners<'a>>,
    local: Option<Winners<'a>>,
    sent: Option<Winners<'a>>,
    duplicated: Option<Winners<'a>>,
    duplicated_subquery: Option<Winners<'a>>,
    by_key: ArenaVec<'a, KeyWinners<'a>>,
}

struct KeyWinners<'a> {
    key: HashKey,
    redistributed: Option<Winners<'a>>,
    hashed: Option<Winners<'a>>,
    hashed_and_sorted: Option<Winners<'a>>,
}

impl<'a> ClassWinners<'a> {
    fn new(costing: &'a Costing, own: Winners<'a>) -> ClassWinners<'a> {
        let by_key = ArenaVec::new_in(&costing.arena);
        ClassWinners {
            least_cost_as_input: None,
            own: Some(own),
            local: None,
            sent: None,
            duplicated: None,
            duplicated_subquery: None,
            by_key,
        }
    }

    #[inline(always)]
    fn slot(&mut self, required: Required) -> &mut Option<Winners<'a>> {
        match required {
            Required::Nothing => &mut self.own,
            Required::Local => &mut self.local,
            Required::Sent => &mut self.sent,
            Required::Duplicated => &mut self.duplicated,
            Required::DuplicatedSubquery => &mut self.duplicated_subquery,
            Required::Redistributed(key) => &mut self.of_key(key).redistributed,
            Required::Hashed(key) => &mut self.of_key(key).hashed,
            Required::HashedAndSorted(key) => &mut self.of_key(key).hashed_and_sorted,
        }
    }

    #[inline]
    fn of_key(&mut self, key: HashKey) -> &mut KeyWinners<'a> {
        let place = self.by_key.iter().position(|winners| winners.key == key).unwrap_or_else(|| {
            self.by_key.push(KeyWinners { key, redistributed: None, hashed: None, hashed_and_sorted: None });
            self.by_key.len() - 1
        });
        &mut self.by_key[place]
    }
}

impl<'a> Extractor<'a> {
    pub fn new(costing: &'a Costing<'a>, keeping: Keeping, forced: &[Force]) -> Result<Extractor<'a>, PlanError> {
        let space = costing.prepared.space();
        if space.roots().any(|root| !space.rels[root].facts.outer.is_empty()) {
            return Err(PlanError::Correlated);
        }
        Ok(Extractor {
            costing,
            keeping,
            constraints: if forced.is_empty() { None } else { Some(Constraints::new(space, forced)?) },
            classes: space.rels.ids().map(|_| ClassWinners::new(costing, &[])).collect(),
            definitions: vec![None; space.definitions.len()],
            cost_limit: f64::INFINITY,
            fixed_choices: costing.system.policy.into(),
            member: None,
            kept: Vec::new(),
        })
    }

    /// Solves what the system's search needs for its plans.
    pub(super) fn solve_for_plans(&mut self) {
        if self.costing.system.search == Search::Exact && self.is_worth_bounding() {
            self.solve_within_bound();
        } else {
            self.solve_all();
        }
    }

    /// Solves every class that the system's search looks at, however dear its candidates.
    pub fn solve_all(&mut self) {
        match self.costing.system.search {
            Search::Exact => self.solve_each_class(),
            // Committing to one join at a time would pass over an index that stands for some of a block's joins.
            Search::Greedy if self.costing.prepared.has_joined_index() => self.solve_each_class(),
            Search::Greedy => self.solve_greedily(),
        }
    }

    pub(super) fn solve_each_class(&mut self) {
        for class in self.costing.query.classes.ids() {
            self.solve(class, self.costing.prepared.members(class));
        }
    }

    /// Finds the winners of a class from some of its members, in place of any that it had.
    pub(super) fn solve(&mut self, class: Id, members: impl IntoIterator<Item = MemberId>) {
        let candidates = self.candidates(class, members);
        self.classes[usize::from(class)] = ClassWinners::new(self.costing, candidates);
    }

    /// The candidates that are kept of those which some members of a class propose.
    pub fn candidates(&mut self, class: Id, members: impl IntoIterator<Item = MemberId>) -> Winners<'a> {
        // A class that reads outer columns could only be evaluated for each outer row, which no step does.
        if !self.costing.query.classes[class].facts.outer.is_empty() {
            return &[];
        }
        self.fixed_choices = self.costing.system.policy.into();
        if self.constraints.as_ref().is_some_and(|constraints| constraints.forces_method(class)) {
            self.fixed_choices -= FixedChoices::JOIN_METHOD;
        }
        self.kept.clear();
        // Each cheaper join lowers the limit, for this class only.
        let limit_on_plans = self.cost_limit;
        for member in members {
            if self.allows(member) {
                self.member = Some(member);
                operators::propose(self, member);
            }
        }
        let limit = std::mem::replace(&mut self.cost_limit, limit_on_plans);
        self.kept.retain(|candidate| candidate.cost <= limit);
        self.costing.arena.alloc_slice_copy(&self.kept)
    }

    pub(super) fn allows(&self, member: MemberId) -> bool {
        self.costing.prepared.is_eligible(member)
            && self.constraints.as_ref().is_none_or(|constraints| constraints.allows_member(member))
    }

    /// The plans that are kept, best first, once all classes are solved.
    pub(super) fn finish(mut self) -> Result<Vec<Choices>, PlanError> {
        let endings = actions::endings(&mut self);
        let Some(dispatches) = operators::dispatches(&mut self).filter(|_| !endings.is_empty()) else {
            return Err(if self.constraints.is_some() { PlanError::Infeasible } else { PlanError::Correlated });
        };
        let kept = self.keeping.best_of(&self.costing.arena, endings.into_iter(), |ending| ending.cost);
        Ok(kept.iter().map(|ending| Choices::new(self.costing, ending, &dispatches, &self.definitions)).collect())
    }

    fn find_winners(&mut self, class: Id, required: Required) -> Winners<'a> {
        let is_allowed = match (&self.constraints, required.geography()) {
            (Some(constraints), Some(geography)) => constraints.allows_geography(class, geography),
            _ => true,
        };
        let winners = if is_allowed { enforcers::enforce(self, class, required) } else { &[] };
        *self.classes[usize::from(class)].slot(required) = Some(winners);
        winners
    }
}

impl<'a> Memo<'a> for Extractor<'a> {
    fn costing(&self) -> &'a Costing<'a> {
        self.costing
    }

    fn fixed_choices(&self) -> FixedChoices {
        self.fixed_choices
    }

    #[inline(always)]
    fn winners(&mut self, class: Id, required: Required) -> Winners<'a> {
        match *self.classes[usize::from(class)].slot(required) {
            Some(winners) => winners,
            None => self.find_winners(class, required),
        }
    }

    fn best_of(&mut self, rivals: impl Iterator<Item = &'a Candidate<'a>>) -> Winners<'a> {
        self.keeping.best_of(&self.costing.arena, rivals, |rival| rival.cost_when_read)
    }

    fn best_combinations(&self, lists: &[Vec<&'a Candidate<'a>>]) -> Vec<Vec<&'a Candidate<'a>>> {
        self.keeping.best_combinations(lists)
    }

    #[inline(always)]
    fn cost_to_beat(&self, storage: Storage, placement: &Placement, order: Option<Order>) -> f64 {
        self.keeping.cost_to_beat(&self.kept, storage, placement, order, self.cost_limit)
    }

    fn cost_limit(&self) -> f64 {
        self.cost_limit
    }

    fn is_too_dear_to_read(&mut self, join: &LogicalJoin) -> bool {
        if self.cost_limit == f64::INFINITY {
            return false;
        }
        // A subquery may lose its duplicates before it is read.
        let read_whole = Side::BOTH.into_iter().filter(|&side| !join.is_subquery(side));
        read_whole.map(|side| self.least_cost_as_input(join.inputs[side])).sum::<f64>() > self.cost_limit
    }

    #[inline]
    fn propose_priced(
        &mut self,
        algorithm: impl Algorithm + Copy,
        inputs: &[&'a Candidate<'a>],
        rows: RowSet,
        cost: f64,
    ) {
        if let Some(constraints) = &self.constraints
            && let Role::Join(method) = algorithm.role()
            && !constraints.allows_join(rows.class, method, inputs)
        {
            return;
        }
        let cost = self.keeping.rank(cost);
        if !self.keeping.is_outdone(&self.kept, &rows, cost) {
            if matches!(algorithm.role(), Role::Join(_)) && self.kept.iter().all(|rival| rival.cost > cost) {
                self.limit_detours(&rows, cost);
            }
            let algorithm = self.costing.arena.alloc(algorithm);
            let candidate = Candidate::priced(self.costing, algorithm, inputs, rows, cost, self.member);
            self.keeping.keep(&mut self.kept, candidate);
        }
    }

    fn spool_definition(&mut self, definition: DefinitionId, spooled: SpooledDefinition<'a>) {
        self.definitions[definition.0 as usize] = Some(spooled);
    }
}
