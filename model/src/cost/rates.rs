//! What work costs on one system, in the unit of its objective.

use std::sync::Arc;

use spoolcast_catalog::{Memory, Objective, Resource, System, Work};

use super::counts::{Counts, Tally, Weights};
use super::formulas::CostModel;
use super::ledger::StepWork;
use super::operation::Operation;
use super::volume::Amp;
use crate::queue::Waits;

/// Plans with the same I/O or spool are told apart by this part of their CPU seconds, which is too little to outweigh
/// one I/O in a plan of minutes.
const TIE_BREAK: f64 = 1e-3;

/// The formulas, and the price of each kind of work that they count.
pub(crate) struct Rates {
    pub(super) weights: Weights,
    /// The AMP whose work the objective is about.
    pub(super) amp: Amp,
    pub(super) waits: Waits,
    pub(super) memory: Memory,
    pub(super) model: Option<Arc<dyn CostModel>>,
}

impl Rates {
    /// With a `model`, its formulas replace the built-in ones.
    pub fn new(system: &System, model: Option<Arc<dyn CostModel>>) -> Rates {
        let cpu_seconds = |work: Work| if work.resource() == Resource::Cpu { system.cost[work] } else { 0.0 };
        let weights = Work::ALL.map(|work| match system.objective {
            Objective::Elapsed => system.cost[work],
            Objective::Cpu => cpu_seconds(work),
            Objective::Io => system.io.per(work) + TIE_BREAK * cpu_seconds(work),
            Objective::Spool => f64::from(work == Work::SpoolByte) + TIE_BREAK * cpu_seconds(work),
        });
        let (amp, waits) = match system.objective {
            Objective::Elapsed => (Amp::Fullest, Waits::under(&system.load)),
            Objective::Cpu | Objective::Io | Objective::Spool => (Amp::Mean, Waits::default()),
        };
        Rates { weights, amp, waits, memory: system.memory.clone(), model }
    }

    /// Whether a [`CostModel`] replaces the built-in formulas.
    pub fn has_own_formulas(&self) -> bool {
        self.model.is_some()
    }

    /// The price of one run of a step whose work has been counted.
    pub fn price_of_step(&self, step: &StepWork) -> f64 {
        let work = match self.amp {
            Amp::Mean => &step.total,
            Amp::Fullest => &step.fullest,
        };
        work.weighed(&self.weights) + self.waits.of(step.tasks)
    }

    /// Tells `tally` the work of an operation, by whichever formulas are in use.
    pub(super) fn count(&self, operation: &Operation, tally: &mut impl Tally) {
        let Some(model) = &self.model else { return operation.count(&self.memory, tally) };
        let mut counts = Counts::default();
        model.count(operation, &self.memory, &mut counts);
        for (work, units) in counts.iter() {
            tally.add(work, units);
        }
    }
}
