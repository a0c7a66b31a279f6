//! The alternatives that lost to each step of a plan.

use itertools::Itertools;
use spoolcast_algebra::{Action, Id};
use spoolcast_catalog::System;

use super::describer::{Describer, index_name};
use crate::physical::enforcers::spooled;
use crate::physical::{Candidate, ChoiceId, Choices, Costing, HashKey, Physical, Role, Route, RowSet, Storage};
use crate::prepare::{PathId, Prepared};
use crate::search::{Extractor, Keeping, Options, PlanError};
use crate::steps::{Alternative, Geography, Plan};

/// How many alternatives a step shows.
const SHOWN: usize = 3;

impl Prepared {
    /// The plan as [`Prepared::describe`] gives it, with the best alternatives to each step's way of getting its rows.
    ///
    /// Each is costed with the cheapest steps below it, up to a spool of the geography that the plan needs there. One
    /// that is cheaper up to that point lost because of where its rows would have lain for later steps.
    pub fn why(&self, physical: &Physical, system: &System, options: &Options) -> Result<Plan, PlanError> {
        let describer = Describer::new(self, physical, system);
        let choices = &*physical.choices;
        let mut costing = options.costing(self, system);
        choices.lend_keys(&mut costing);
        let mut extractor = Extractor::new(&costing, Keeping::Best, &options.forced)?;
        extractor.solve_all();
        extractor.keeping = Keeping::EveryProposal;

        let comparer = Comparer::new(&describer, &costing, choices);
        let mut steps = describer.steps();
        for (step, physical) in steps.iter_mut().zip(&physical.steps) {
            if let Some(choice) = physical.choice {
                let class = choices[choice].rows.class;
                step.alternatives = comparer.alternatives(choice, extractor.candidates(class, self.members(class)));
            }
        }
        Ok(describer.plan(steps))
    }
}

/// Compares choices with their rivals.
struct Comparer<'a> {
    describer: &'a Describer<'a>,
    costing: &'a Costing<'a>,
    choices: &'a Choices,
    /// Each choice as the candidate that it was.
    chosen: Vec<&'a Candidate<'a>>,
    /// For each choice, the one that has it as an input.
    readers: Vec<Option<ChoiceId>>,
}

impl<'a> Comparer<'a> {
    fn new(describer: &'a Describer, costing: &'a Costing, choices: &'a Choices) -> Comparer<'a> {
        let mut chosen: Vec<&Candidate> = Vec::new();
        let mut readers = vec![None; choices.iter().len()];
        for (id, choice) in choices.iter() {
            let inputs = choice.inputs.iter().map(|input| chosen[input.index()]).collect_vec();
            chosen.push(Candidate::priced(costing, &*choice.algorithm, &inputs, choice.rows, choice.cost, None));
            for input in &choice.inputs {
                readers[input.index()] = Some(id);
            }
        }
        Comparer { describer, costing, choices, chosen, readers }
    }

    fn alternatives(&self, choice: ChoiceId, rivals: &[&'a Candidate<'a>]) -> Vec<Alternative> {
        let route = self.route_needed(choice);
        let chosen = self.chosen[choice.index()];
        let chosen_cost = self.cost_delivered(chosen, route);
        let chosen_summary = self.summary(chosen);
        rivals
            .iter()
            .map(|rival| (self.cost_delivered(rival, route), rival))
            .sorted_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(cost, rival)| Alternative { summary: self.summary(rival), cost, chosen_cost })
            .filter(|alternative| alternative.summary != chosen_summary)
            .unique_by(|alternative| alternative.summary.clone())
            .take(SHOWN)
            .collect()
    }

    /// Where the plan needs the rows of a choice to be.
    fn route_needed(&self, choice: ChoiceId) -> Route<HashKey> {
        let mut above = std::iter::successors(self.readers[choice.index()], |reader| self.readers[reader.index()])
            .map(|reader| &self.choices[reader])
            .peekable();
        let enforcers = above.peeking_take_while(|reader| reader.algorithm.role() == Role::Enforcer).collect_vec();
        let first_spool = enforcers.iter().map(|enforcer| &enforcer.rows).find(|rows| rows.is_new_spool());
        let rows = first_spool.unwrap_or(&self.choices[choice].rows);
        // Rows that stay where they are may do so because that is where their reader needs them.
        let is_key_needed = above.next().is_some_and(|reader| match reader.algorithm.role() {
            Role::Join(_) => reader.inputs.iter().all(|&input| !self.choices[input].rows.placement.is_duplicated()),
            Role::Action => {
                matches!(self.costing.prepared.space().action, Action::Insert { .. }) && rows.order.is_some()
            }
            _ => false,
        });
        match (rows.geography(), rows.placement.key()) {
            (Geography::Duplicated, _) => Route::Duplicated,
            (Geography::Redistributed, Some(key)) => Route::Hashed(key),
            (Geography::Local, Some(key)) if is_key_needed => Route::Hashed(key),
            _ => Route::Local,
        }
    }

    /// The cost of a candidate's rows in a spool that lies as a route would have it.
    fn cost_delivered(&self, candidate: &'a Candidate<'a>, route: Route<HashKey>) -> f64 {
        let route = match route {
            Route::Hashed(key) if candidate.rows.placement.key() == Some(key) => Route::Local,
            _ => route,
        };
        if route == Route::Local && candidate.rows.is_spool() {
            return candidate.cost;
        }
        spooled(self.costing, candidate, route).cost
    }

    /// A candidate in a few words.
    fn summary(&self, candidate: &Candidate) -> String {
        if let Storage::Table(path) = candidate.rows.storage {
            return self.path_summary(candidate.rows.class, path);
        }
        let input = |place: usize| self.input_summary(&candidate.inputs[place].rows);
        match candidate.algorithm.role() {
            Role::Join(method) => {
                let join = format!("{} join of {} and {}", method.to_string().replace('_', " "), input(0), input(1));
                match candidate.algorithm.refinement() {
                    Some(refinement) => format!("{join}, {refinement}"),
                    None => join,
                }
            }
            Role::Step(words) => format!("{words} {}", input(0)),
            Role::Distinct => format!("sort eliminating duplicates of {}", input(0)),
            Role::Union => format!("union of {} branches", candidate.inputs.len()),
            Role::Stage => self.summary(candidate.inputs[0]),
            Role::Constants | Role::ReadsDefinition(_) => {
                format!("the spool of {}", self.aliases(candidate.rows.class))
            }
            Role::Enforcer | Role::Action => unreachable!("the candidate is one of a class's own"),
        }
    }

    fn path_summary(&self, class: Id, path: PathId) -> String {
        let read = &self.costing.prepared.path(path).read;
        let table = self.costing.query.table(read.source);
        let index = read.index.map(|number| format!(" ({})", index_name(table, &table.secondary_indexes[number])));
        format!("{} by {}{}", self.aliases(class), read.access.to_string().replace('_', " "), index.unwrap_or_default())
    }

    fn input_summary(&self, rows: &RowSet) -> String {
        let how = match (rows.geography(), rows.placement.key()) {
            (Geography::Local, _) if rows.table().is_some() => "in place".to_owned(),
            (Geography::Local, _) if rows.is_piped() => "in the same scan".to_owned(),
            (Geography::Local, _) => "spooled locally".to_owned(),
            (Geography::Duplicated, _) => "duplicated".to_owned(),
            (Geography::Redistributed, None) => "redistributed".to_owned(),
            (Geography::Redistributed, Some(key)) => {
                format!("redistributed by {}", self.describer.key_names(&self.costing.keys.terms(key)).join(", "))
            }
        };
        format!("{} {how}", self.aliases(rows.class))
    }

    fn aliases(&self, class: Id) -> String {
        self.describer.aliases[usize::from(class)].iter().join("+")
    }
}
