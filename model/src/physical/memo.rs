//! What physical operators ask of the search, and tell it.

use spoolcast_algebra::{DefinitionId, Id};

use super::algorithm::Algorithm;
use super::candidate::{Candidate, Winners};
use super::costing::Costing;
use super::hash_key::HashKey;
use super::placement::Placement;
use super::row_set::{RowSet, Storage};
use crate::policy::FixedChoices;
use crate::prepare::LogicalJoin;
use crate::steps::{Geography, Order};

/// The physical property that an operator requires of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Required {
    /// None: the class's own candidates, in whatever state they leave the rows.
    Nothing,
    /// Stored on the AMPs where the rows arise: a table in place, or a spool.
    Local,
    /// Sent off from their AMPs, for a spool that is yet to be named.
    Sent,
    /// In a spool on every AMP.
    Duplicated,
    /// The same for a subquery, whose duplicates may be dropped first.
    DuplicatedSubquery,
    /// In a new spool that is redistributed by this key.
    Redistributed(HashKey),
    /// In a spool that is hashed on this key, whether the rows lay so already or not.
    Hashed(HashKey),
    /// The same, and in the order of the row hash.
    HashedAndSorted(HashKey),
}

impl Required {
    /// The geography, if only one meets the requirement.
    pub fn geography(self) -> Option<Geography> {
        match self {
            Required::Local => Some(Geography::Local),
            Required::Duplicated | Required::DuplicatedSubquery => Some(Geography::Duplicated),
            Required::Redistributed(_) => Some(Geography::Redistributed),
            Required::Nothing | Required::Sent | Required::Hashed(_) | Required::HashedAndSorted(_) => None,
        }
    }
}

/// How a definition is spooled for all its readers.
#[derive(Clone, Copy)]
pub(crate) struct SpooledDefinition<'a> {
    /// The spool of its rows; for a recursive one, of its seed.
    pub spool: &'a Candidate<'a>,
    /// The spool of one round of a recursive one.
    pub round: Option<&'a Candidate<'a>>,
    /// Of the spool and all rounds.
    pub cost: f64,
}

/// The search, as the operators of the class being solved see it.
///
/// An operator asks for the winners of its inputs, and proposes an algorithm over each that suits it. It does not know
/// how many are kept, nor by what they are judged.
pub(crate) trait Memo<'a> {
    fn costing(&self) -> &'a Costing<'a>;

    /// The choices that are fixed for the class being solved.
    fn fixed_choices(&self) -> FixedChoices;

    /// The best ways to have a solved class's rows as required.
    fn winners(&mut self, class: Id, required: Required) -> Winners<'a>;

    /// The best of some ways to have the same rows in the same state.
    fn best_of(&mut self, rivals: impl Iterator<Item = &'a Candidate<'a>>) -> Winners<'a>;

    /// The best ways to take one candidate from each list.
    fn best_combinations(&self, lists: &[Vec<&'a Candidate<'a>>]) -> Vec<Vec<&'a Candidate<'a>>>;

    /// No proposal that costs more than this is of use.
    fn cost_limit(&self) -> f64;

    /// Whether the two inputs of a join cost more than that, once a step has read them.
    fn is_too_dear_to_read(&mut self, join: &LogicalJoin) -> bool;

    /// A proposal that leaves piped rows so is of use only if it costs less than this.
    fn cost_to_beat(&self, storage: Storage, placement: &Placement, order: Option<Order>) -> f64;

    /// Offers a way to compute the class being solved.
    fn propose(&mut self, algorithm: impl Algorithm + Copy, inputs: &[&'a Candidate<'a>]) {
        let rows = Candidate::output_of(self.costing(), &algorithm, inputs);
        let cost = Candidate::cost_of(self.costing(), &algorithm, inputs, &rows);
        self.propose_priced(algorithm, inputs, rows, cost);
    }

    /// The same, for an operator that has worked out the rows and the cost already.
    fn propose_priced(
        &mut self,
        algorithm: impl Algorithm + Copy,
        inputs: &[&'a Candidate<'a>],
        rows: RowSet,
        cost: f64,
    );

    /// Says how a definition is spooled, should the chosen plan read it.
    fn spool_definition(&mut self, definition: DefinitionId, spooled: SpooledDefinition<'a>);
}
