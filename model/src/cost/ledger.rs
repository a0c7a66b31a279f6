//! The work of a chosen plan, counted step by step.

use smallvec::{SmallVec, smallvec};
use spoolcast_catalog::Work;

use super::counts::{Counts, Tally};
use crate::steps::{Amps, Tasks};

/// A step's place in its plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StepId(pub usize);

/// Steps that handle some rows between them, as the branches of a union do, each with its share of the rows.
pub(crate) type StepShares = SmallVec<[(StepId, f64); 1]>;

/// What one step does.
#[derive(Clone, Debug, Default)]
pub(crate) struct StepWork {
    /// Summed over AMPs.
    pub total: Counts,
    /// On the fullest AMP.
    pub fullest: Counts,
    pub tasks: Tasks,
}

impl StepWork {
    pub fn add(&mut self, other: &StepWork) {
        self.total.add_scaled(&other.total, 1.0);
        self.fullest.add_scaled(&other.fullest, 1.0);
    }
}

/// The work of each step so far.
#[derive(Default)]
pub(crate) struct Ledger {
    /// Indexed by [`StepId`].
    pub steps: Vec<StepWork>,
    /// The AMPs that take part in each.
    pub amps: Vec<Amps>,
    /// The steps that are charged now.
    pub open: StepShares,
    /// Work that was charged while no step was open. It falls to the step that reads the rows later.
    pub deferred: Option<Box<StepWork>>,
}

impl Ledger {
    pub fn with_capacity(steps: usize) -> Ledger {
        Ledger { steps: Vec::with_capacity(steps), amps: Vec::with_capacity(steps), ..Ledger::default() }
    }

    /// Adds a step, which is charged from now on.
    pub(super) fn start_step(&mut self, amps: Amps) {
        self.open = smallvec![(StepId(self.steps.len()), 1.0)];
        self.steps.push(StepWork::default());
        self.amps.push(amps);
    }

    /// Calls `count` with each step that is charged now, and its share.
    pub(super) fn charge(&mut self, mut count: impl FnMut(&mut StepWork, f64)) {
        if self.open.is_empty() {
            count(self.deferred.get_or_insert_default(), 1.0);
        }
        for &(step, share) in &self.open {
            count(&mut self.steps[step.0], share);
        }
    }

    /// The tasks of the last open step. Steps that write one spool share their receivers.
    pub(super) fn tasks(&mut self) -> &mut Tasks {
        let &(step, _) = self.open.last().expect("only a step holds worker tasks");
        &mut self.steps[step.0].tasks
    }
}

/// Counts each unit of work so many times.
pub(super) struct Scaled<'a> {
    pub counts: &'a mut Counts,
    pub times: f64,
}

impl Tally for Scaled<'_> {
    fn add(&mut self, work: Work, units: f64) {
        self.counts.add(work, units * self.times);
    }
}
