//! The meter, which a physical operator charges without knowing why it is asked.
//!
//! While plans are compared, a meter adds up one price. Once a plan is chosen, it counts each kind of work for each
//! step instead.

use spoolcast_catalog::Work;

use super::counts::{Tally, Weights};
use super::ledger::{Ledger, Scaled};
use super::operation::Operation;
use super::rates::Rates;
use super::volume::Amp;
use crate::steps::Amps;

/// A worker task that a step holds besides its own.
#[derive(Clone, Copy)]
pub(crate) enum SpawnedTask {
    /// Spawned by the step, such as the receiver of a redistribution.
    WorkOne,
    /// Spawned by spawned work.
    WorkTwo,
}

/// Takes the operations of steps.
pub(crate) struct Meter<'a> {
    rates: &'a Rates,
    price: f64,
    ledger: Option<&'a mut Ledger>,
    /// Whether all that is wanted is elapsed time by the built-in formulas, as in most searches.
    is_plain: bool,
}

impl<'a> Meter<'a> {
    /// A meter that adds up a price.
    pub fn pricing(rates: &'a Rates) -> Meter<'a> {
        Meter { rates, price: 0.0, ledger: None, is_plain: rates.amp == Amp::Fullest && rates.model.is_none() }
    }

    /// A meter that counts work in a ledger.
    pub fn counting(rates: &'a Rates, ledger: &'a mut Ledger) -> Meter<'a> {
        Meter { rates, price: 0.0, ledger: Some(ledger), is_plain: false }
    }

    /// The price of all that was charged, in the objective's unit.
    pub fn price(&self) -> f64 {
        self.price
    }

    /// Each of `amps` AMPs does what `operation` gives for it.
    #[inline(always)]
    pub fn charge(&mut self, amps: f64, operation: impl Fn(Amp) -> Operation) {
        if self.is_plain {
            let mut price = Price::new(&self.rates.weights);
            operation(Amp::Fullest).count(&self.rates.memory, &mut price);
            self.price += price.sum;
        } else {
            self.charge_in_general(amps, &operation(Amp::Mean), &operation(Amp::Fullest));
        }
    }

    #[cold]
    #[inline(never)]
    fn charge_in_general(&mut self, amps: f64, mean: &Operation, fullest: &Operation) {
        let rates = self.rates;
        if let Some(ledger) = &mut self.ledger {
            return ledger.charge(|step, of_total, of_fullest| {
                rates.count(mean, &mut Scaled { counts: &mut step.total, times: amps * of_total });
                rates.count(fullest, &mut Scaled { counts: &mut step.fullest, times: of_fullest });
            });
        }
        let (operation, times) = match rates.amp {
            Amp::Mean => (mean, amps),
            Amp::Fullest => (fullest, 1.0),
        };
        let mut price = Price::new(&rates.weights);
        rates.count(operation, &mut price);
        self.price += times * price.sum;
    }

    /// What is charged from now on belongs to a new step.
    pub fn next_step(&mut self, amps: Amps) {
        if let Some(ledger) = &mut self.ledger {
            ledger.start_step(amps);
        }
    }

    /// The step takes a worker task for new work on each of its AMPs.
    pub fn hold_new_task(&mut self) {
        self.price += self.rates.waits.work_new;
        if let Some(ledger) = &mut self.ledger {
            ledger.tasks().work_new += 1;
        }
    }

    /// The step takes a further worker task on each of its AMPs.
    pub fn hold(&mut self, task: SpawnedTask) {
        self.price += match task {
            SpawnedTask::WorkOne => self.rates.waits.work_one,
            SpawnedTask::WorkTwo => self.rates.waits.work_two,
        };
        if let Some(ledger) = &mut self.ledger {
            match task {
                SpawnedTask::WorkOne => ledger.tasks().work_one += 1,
                SpawnedTask::WorkTwo => ledger.tasks().work_two += 1,
            }
        }
    }
}

/// Sums work by its weights.
struct Price<'a> {
    weights: &'a Weights,
    sum: f64,
}

impl<'a> Price<'a> {
    fn new(weights: &'a Weights) -> Price<'a> {
        // Adding to -0.0 changes no number, so the compiler leaves the first addition out.
        Price { weights, sum: -0.0 }
    }
}

impl Tally for Price<'_> {
    fn add(&mut self, work: Work, units: f64) {
        self.sum += self.weights[work as usize] * units;
    }
}
