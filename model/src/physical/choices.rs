//! A chosen plan, apart from the search that found it.

use std::ops::Index;

use recursive::recursive;
use smallvec::SmallVec;
use spoolcast_algebra::Id;

use super::algorithm::{Algorithm, Role};
use super::candidate::Candidate;
use super::costing::Costing;
use super::hash_key::{HashKeys, KeyLists};
use super::memo::SpooledDefinition;
use super::row_set::RowSet;
use crate::prepare::Prepared;

/// Room for a plan of a few joins, since a choice is large to move.
const USUAL_CHOICES: usize = 48;

/// All that was chosen for one plan, from which it can be built and priced on any system.
#[derive(Debug, Default)]
pub(crate) struct Choices {
    /// Each comes after its inputs. The last ends the statement.
    choices: Vec<Choice>,
    /// For each definition that the plan spools, how.
    pub(super) definitions: Vec<Option<ChosenDefinition>>,
    /// For each dispatched subquery, the choice that ends it.
    pub(super) dispatches: Vec<ChoiceId>,
    /// The cost of it all, as the search saw it.
    pub(super) cost: f64,
    keys: KeyLists,
}

/// A place in [`Choices`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ChoiceId(u32);

impl ChoiceId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A [`Candidate`] that won.
#[derive(Debug)]
pub(crate) struct Choice {
    pub algorithm: Box<dyn Algorithm>,
    /// A reader of a definition has none.
    pub inputs: SmallVec<[ChoiceId; 2]>,
    /// The place of its logical operator among the members of its class. An enforcer has none.
    pub member: Option<u32>,
    /// As the search saw them.
    pub rows: RowSet,
    pub cost: f64,
}

/// A [`SpooledDefinition`] that the plan reads.
#[derive(Clone, Copy, Debug)]
pub(super) struct ChosenDefinition {
    pub spool: ChoiceId,
    pub round: Option<ChoiceId>,
}

impl Choices {
    /// Copies the plan that `ending` ends, with its dispatched subqueries and the definitions that it reads.
    pub fn new(
        costing: &Costing,
        ending: &Candidate,
        dispatches: &[&Candidate],
        definitions: &[Option<SpooledDefinition>],
    ) -> Choices {
        let choices = Choices {
            choices: Vec::with_capacity(USUAL_CHOICES),
            definitions: vec![None; definitions.len()],
            dispatches: Vec::new(),
            cost: ending.cost + dispatches.iter().map(|dispatch| dispatch.cost).sum::<f64>(),
            keys: costing.keys.lists(),
        };
        let mut copier = Copier { costing, uncopied: definitions.to_vec(), choices };
        copier.choices.dispatches = dispatches.iter().map(|dispatch| copier.copy(dispatch)).collect();
        copier.copy(ending);
        copier.choices
    }

    /// The same plan for pricing under `new`, if each of its algorithms carries over.
    pub fn carried_over(&self, old: &Prepared, new: &mut Costing) -> Option<Choices> {
        self.lend_keys(new);
        let carry = |choice: &Choice| {
            let algorithm = choice.algorithm.carried_over(old, new)?;
            Some(Choice { algorithm, inputs: choice.inputs.clone(), ..*choice })
        };
        Some(Choices {
            choices: self.choices.iter().map(carry).collect::<Option<_>>()?,
            definitions: self.definitions.clone(),
            dispatches: self.dispatches.clone(),
            cost: self.cost,
            keys: self.keys.clone(),
        })
    }

    /// Makes a new costing understand the hash keys of these choices.
    pub fn lend_keys(&self, costing: &mut Costing) {
        costing.keys = HashKeys::continuing(&self.keys);
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (ChoiceId, &Choice)> + ExactSizeIterator {
        self.choices.iter().enumerate().map(|(index, choice)| (ChoiceId(index as u32), choice))
    }

    /// The choice that ends the statement.
    pub fn ending(&self) -> ChoiceId {
        ChoiceId(self.choices.len() as u32 - 1)
    }

    /// The place among a class's members of the one chosen.
    pub(super) fn member(&self, class: Id) -> Option<usize> {
        let mut of_class = self.choices.iter().filter(|choice| choice.rows.class == class);
        of_class.find_map(|choice| choice.member).map(|member| member as usize)
    }
}

impl Index<ChoiceId> for Choices {
    type Output = Choice;

    fn index(&self, id: ChoiceId) -> &Choice {
        &self.choices[id.index()]
    }
}

struct Copier<'c, 'a> {
    costing: &'c Costing<'c>,
    /// Each definition is taken from here by its first reader, which may lie within its own recursive step.
    uncopied: Vec<Option<SpooledDefinition<'a>>>,
    choices: Choices,
}

impl Copier<'_, '_> {
    #[recursive]
    fn copy(&mut self, candidate: &Candidate) -> ChoiceId {
        let mut inputs = SmallVec::new();
        if let Role::ReadsDefinition(definition) = candidate.algorithm.role() {
            self.copy_definition(definition.0 as usize);
        } else {
            inputs.extend(candidate.inputs.iter().map(|input| self.copy(input)));
        }
        let first_member = self.costing.query.classes[candidate.rows.class].members.start;
        self.choices.choices.push(Choice {
            algorithm: candidate.algorithm.boxed_copy(),
            inputs,
            member: candidate.member.map(|member| (member.index() - first_member) as u32),
            rows: candidate.rows,
            cost: candidate.cost,
        });
        self.choices.ending()
    }

    fn copy_definition(&mut self, number: usize) {
        let Some(spooled) = self.uncopied[number].take() else { return };
        self.choices.cost += spooled.cost;
        let spool = self.copy(spooled.spool);
        let round = spooled.round.map(|round| self.copy(round));
        self.choices.definitions[number] = Some(ChosenDefinition { spool, round });
    }
}
