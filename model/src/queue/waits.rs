//! The wait for AMP worker tasks: an M/M/c queue with priorities and no pre-emption.
//!
//! Erlang's C formula gives the chance that all tasks are busy, and Cobham's formula the wait of each class in the
//! queue. Spawned work is ahead of all new work, and higher priorities are ahead of lower. The corrections for
//! bursts and flow control were chosen to match the simulator.

use spoolcast_catalog::{Load, Priority};
use strum::EnumCount;

use crate::steps::Tasks;

/// The share of other work's messages that is spawned work (assumed: half of all steps move rows).
pub const SPAWNED_SHARE: f64 = 1.0 / 3.0;

/// The share of other work at each priority, lowest first (assumed).
pub const PRIORITY_SHARES: [f64; Priority::COUNT] = [0.25, 0.5, 0.2, 0.05];

/// An AMP with this many new-work messages queued is in flow control, and refuses more (documented).
pub(super) const FLOW_CONTROL_MESSAGES: usize = 20;

/// The variance of the tasks asked for over their mean. It is 1 for smooth arrivals, but a step with receivers takes
/// two tasks at once.
const PEAKEDNESS: f64 = 1.0 + 2.0 * SPAWNED_SHARE;

/// How many times longer a refused step stays away than flow control lasts, since its pauses double (fitted to the
/// simulator).
const RETRY_OVERSHOOT: f64 = 2.0;

/// Mean seconds that one message waits for a worker task, by work type.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Waits {
    /// Work00: a step as the dispatcher sends it.
    pub work_new: f64,
    /// Work01: spawned by a step.
    pub work_one: f64,
    /// Work02: spawned by spawned work.
    pub work_two: f64,
}

impl Waits {
    /// The waits of a query at `load.priority`. Tactical work with a reserve of its own does not wait.
    pub fn under(load: &Load) -> Waits {
        let is_expedited = load.priority == Priority::Tactical && load.expedited_reserve > 0;
        if load.awt_busy <= 0.0 || is_expedited {
            return Waits::default();
        }
        let tasks = f64::from(load.ordinary_awts());
        let busy = load.awt_busy;
        // By Hayward's approximation, a pool that fills in bursts acts as a smaller one under smooth arrivals.
        let all_busy = erlang_c((tasks / PEAKEDNESS).round() as u32, busy);
        // A step's tasks come free together, so what counts is the rate at which steps end.
        let until_one_is_free = all_busy * load.hold_s / (tasks * (1.0 - SPAWNED_SHARE));
        let queued = cobham_wait(until_one_is_free, busy, load.priority);
        // Flow control refuses any priority. A queue holds n messages or more for busy^n of the time that it holds any.
        let refused = RETRY_OVERSHOOT * busy.powi(FLOW_CONTROL_MESSAGES as i32) * until_one_is_free / (1.0 - busy);
        Waits { work_new: queued + refused, work_one: until_one_is_free, work_two: until_one_is_free }
    }

    /// The wait of a step, whose tasks start one after another.
    #[inline]
    pub fn of(&self, tasks: Tasks) -> f64 {
        self.work_new * f64::from(tasks.work_new)
            + self.work_one * f64::from(tasks.work_one)
            + self.work_two * f64::from(tasks.work_two)
    }
}

/// The chance that a message finds all of `tasks` busy, when each is busy for this share of the time.
pub fn erlang_c(tasks: u32, busy: f64) -> f64 {
    let offered = busy * f64::from(tasks);
    // Erlang's B formula by its recurrence, which needs no factorials: B(n) = a B(n − 1) / (n + a B(n − 1)).
    let mut erlang_b = 1.0;
    for servers in 1..=tasks {
        erlang_b = offered * erlang_b / (f64::from(servers) + offered * erlang_b);
    }
    erlang_b / (1.0 - busy * (1.0 - erlang_b))
}

/// Cobham's formula: the mean wait at a priority is the wait for the first free task, divided by the capacity that
/// higher priorities leave, and by that which they and this one leave.
pub(super) fn cobham_wait(until_one_is_free: f64, busy: f64, priority: Priority) -> f64 {
    let capacity_left_by = |shares: &[f64]| 1.0 - busy * shares.iter().sum::<f64>();
    let this_and_higher = &PRIORITY_SHARES[priority as usize..];
    let higher = &this_and_higher[1..];
    until_one_is_free / (capacity_left_by(this_and_higher) * capacity_left_by(higher))
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn erlang_c_matches_the_closed_forms() {
        assert!((erlang_c(1, 0.7) - 0.7).abs() < 1e-12);
        assert!((erlang_c(2, 0.5) - 1.0 / 3.0).abs() < 1e-12);
    }

    #[test]
    fn the_queue_favours_spawned_work_and_priority() {
        let at = |priority| Waits::under(&Load { awt_busy: 0.95, priority, ..Load::default() });
        let waits: Vec<Waits> = Priority::VARIANTS.iter().map(|&priority| at(priority)).collect();
        assert!(waits.windows(2).all(|pair| pair[0].work_new > pair[1].work_new));
        assert!(waits[3].work_new > waits[0].work_one && waits[0].work_one > 0.0);
        assert_eq!(Waits::under(&Load::default()), Waits::default());
    }
}
