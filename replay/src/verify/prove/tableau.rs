//! Proof by contradiction: assume that the goal fails, and split into cases until each one is impossible.

use std::cmp::Reverse;

use recursive::recursive;

use crate::verify::logic::term::Term;
use crate::verify::prove::Context;
use crate::verify::prove::facts::{Facts, Task};

/// How often one branch uses the fact that a block is empty.
const MOST_INSTANCES: usize = 4;
/// How many such instances one branch uses in all. Each may bring new rows, for which there are new instances.
const MOST_INSTANCES_IN_ALL: usize = 24;

/// One branch of a proof.
#[derive(Clone)]
struct Case {
    facts: Facts,
    /// Aggregates of which nothing could be shown, to try again once all is split.
    postponed: Vec<Task>,
    has_split_since: bool,
    instances: usize,
}

impl Context<'_> {
    /// Whether a goal follows from some facts. `false` means only that no proof was found.
    pub fn entails(&mut self, facts: &Facts, goal: Term) -> bool {
        if goal == Term::TRUE {
            return true;
        }
        let mut facts = self.copy(facts);
        let terms = &*self.terms;
        let bears_on_goal = |term: &Term| terms[*term].free.iter().any(|variable| terms[goal].free.contains(variable));
        // A split that the proof does not need multiplies its work, and a list of values is seldom needed.
        facts.agenda.sort_by_key(|task| {
            let is_split = matches!(task, Task::Clause(_) | Task::Case(_));
            let has_subquery = task.terms().iter().any(|&term| terms[term].height > 0);
            let is_urgent =
                !matches!(task, Task::Compare(_) | Task::Bound(_)) && task.terms().iter().any(bears_on_goal);
            (is_urgent, Reverse(task.terms().len().max(2)), has_subquery, is_split, matches!(task, Task::Empty { .. }))
        });
        facts.settle(self);
        let denial = self.terms.not(goal);
        facts.assume(self, denial);
        self.refutes(Case { facts, postponed: Vec::new(), has_split_since: false, instances: 0 })
    }

    /// Some facts and one more.
    pub fn assuming(&mut self, facts: &Facts, formula: Term) -> Facts {
        let mut facts = self.copy(facts);
        facts.assume(self, formula);
        facts
    }

    pub fn copy(&mut self, facts: &Facts) -> Facts {
        self.terms.spend(facts.classes.size());
        facts.clone()
    }

    /// Whether a case is impossible.
    #[recursive]
    fn refutes(&mut self, mut case: Case) -> bool {
        loop {
            case.facts.settle(self);
            if self.terms.is_spent() || case.facts.is_contradictory {
                return !self.terms.is_spent();
            }
            let Some(task) = next_task(&mut case) else { return false };
            match task {
                Task::Clause(alternatives) => {
                    if !self.refutes_all_but_last(&mut case, &alternatives) {
                        return false;
                    }
                }
                Task::Case(condition) => {
                    let alternatives = [condition, self.terms.not(condition)];
                    if !self.refutes_all_but_last(&mut case, &alternatives) {
                        return false;
                    }
                }
                Task::Bound(extreme) => {
                    let bounds = self.bounds_of(extreme);
                    case.facts.assume(self, bounds);
                }
                Task::Empty { block, instances, .. } => self.instantiate(&mut case, block, instances),
                Task::Compare(aggregate) | Task::Resolve(aggregate) => {
                    let same = match task {
                        Task::Compare(_) => self.same_aggregate(&case.facts, aggregate),
                        _ => self.plain_value(&case.facts, aggregate),
                    };
                    match same {
                        Some(same) => {
                            case.facts.agenda.retain(|other| !matches!(other, Task::Resolve(own) if *own == aggregate));
                            case.facts.merge(self, aggregate, same);
                        }
                        None => case.postponed.push(task),
                    }
                }
            }
        }
    }

    /// Refutes each alternative of a clause in turn. The case then goes on with the last.
    fn refutes_all_but_last(&mut self, case: &mut Case, alternatives: &[Term]) -> bool {
        case.has_split_since |= !case.postponed.is_empty();
        let Some((&last, others)) = alternatives.split_last() else { return true };
        for &alternative in others {
            let facts = self.assuming(&case.facts, alternative);
            if !self.refutes(Case { facts, postponed: case.postponed.clone(), ..*case }) {
                return false;
            }
            // What was just shown may help the next alternative, but is no work for it.
            let tasks = case.facts.agenda.len();
            let denial = self.terms.not(alternative);
            case.facts.assume(self, denial);
            let new_tasks = case.facts.agenda.split_off(tasks);
            let kept = new_tasks.into_iter().filter(|task| matches!(task, Task::Clause(_) | Task::Empty { .. }));
            case.facts.agenda.splice(0..0, kept);
        }
        case.facts.assume(self, last);
        true
    }

    /// Uses that an empty block lacks the row that it seems likeliest to have.
    fn instantiate(&mut self, case: &mut Case, block: Term, instances: usize) {
        let bound = self.terms.block(block);
        let instance = self.likeliest_row(&case.facts, &bound);
        let instances = instances + usize::from(instance.is_some());
        if instances < MOST_INSTANCES {
            let rows_searched = instance.is_none().then_some(case.facts.rows.len());
            case.facts.agenda.insert(0, Task::Empty { block, instances, rows_searched });
        }
        if let Some(instance) = instance {
            case.instances += 1;
            let denial = self.terms.not(instance.condition);
            case.facts.assume(self, denial);
        }
    }
}

/// Takes the most urgent task that can be done now.
fn next_task(case: &mut Case) -> Option<Task> {
    let rows = case.facts.rows.len();
    let may_instantiate = case.instances < MOST_INSTANCES_IN_ALL;
    let is_ready = |task: &Task| match task {
        Task::Empty { rows_searched, .. } => may_instantiate && *rows_searched != Some(rows),
        _ => true,
    };
    if !case.facts.agenda.iter().any(is_ready) && std::mem::take(&mut case.has_split_since) {
        case.facts.agenda.extend(case.postponed.drain(..).rev());
    }
    let at = case.facts.agenda.iter().rposition(is_ready)?;
    Some(case.facts.agenda.remove(at))
}
