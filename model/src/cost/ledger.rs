//! The work of a chosen plan, counted step by step.

use smallvec::{SmallVec, smallvec};
use spoolcast_catalog::Work;

use super::counts::{Counts, Tally};
use crate::steps::{Amps, Tasks};

/// A step's place in its plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StepId(pub usize);

/// Steps that handle some rows between them, as the branches of a union do.
pub(crate) type StepShares = SmallVec<[StepShare; 1]>;

/// One step's part in handling some rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StepShare {
    pub step: StepId,
    /// Its share of all the rows.
    pub of_total: f64,
    /// Its share of those on the fullest AMP.
    pub of_fullest: f64,
}

impl StepShare {
    pub fn whole(step: StepId) -> StepShare {
        StepShare::even(step, 1.0)
    }

    /// The same share on every AMP.
    pub fn even(step: StepId, share: f64) -> StepShare {
        StepShare { step, of_total: share, of_fullest: share }
    }
}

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
        self.open = smallvec![StepShare::whole(StepId(self.steps.len()))];
        self.steps.push(StepWork::default());
        self.amps.push(amps);
    }

    /// Calls `count` with each step that is charged now, and its shares of the total and of the fullest AMP's work.
    pub(super) fn charge(&mut self, mut count: impl FnMut(&mut StepWork, f64, f64)) {
        if self.open.is_empty() {
            count(self.deferred.get_or_insert_default(), 1.0, 1.0);
        }
        for share in &self.open {
            count(&mut self.steps[share.step.0], share.of_total, share.of_fullest);
        }
    }

    /// The tasks of the last open step. Steps that write one spool share their receivers.
    pub(super) fn tasks(&mut self) -> &mut Tasks {
        let &StepShare { step, .. } = self.open.last().expect("only a step holds worker tasks");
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
