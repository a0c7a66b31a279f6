//! The wait for AMP worker tasks: an M/M/c queue with priorities and no pre-emption.
//!
//! Erlang's C formula gives the chance that all tasks are busy, and Cobham's formula the wait of each class in the
//! queue. Spawned work is ahead of all new work, and higher priorities are ahead of lower. The corrections for
//! bursts and flow control were chosen to match the simulator.

pub mod simulate;

use spoolcast_catalog::{Load, Priority};

use crate::steps::Tasks;

/// The share of other work's messages that is spawned work (assumed: half of all steps move rows).
pub const SPAWNED_SHARE: f64 = 1.0 / 3.0;

/// The share of other work at each priority, lowest first (assumed).
pub const PRIORITY_SHARES: [f64; 4] = [0.25, 0.5, 0.2, 0.05];

/// Mean seconds that one message waits for a worker task, by work type.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Waits {
    pub work_new: f64,
    pub work_one: f64,
    pub work_two: f64,
}

impl Waits {
    /// The waits of a query at `load.priority`. Tactical work with a reserve of its own does not wait.
    pub fn under(load: &Load) -> Waits {
        if load.awt_busy <= 0.0 || (load.priority == Priority::Tactical && load.expedited_reserve > 0) {
            return Waits::default();
        }
        let (tasks, busy) = (f64::from(load.ordinary_awts()), load.awt_busy);
        // A step with receivers takes two tasks at once, so the pool fills in bursts. By Hayward's approximation it
        // then acts as a smaller pool under smooth arrivals.
        let burstiness = 1.0 + 2.0 * SPAWNED_SHARE;
        let all_busy = erlang_c((tasks / burstiness).round() as u32, busy);
        let until_one_is_free = all_busy * load.hold_s / (tasks * (1.0 - SPAWNED_SHARE));
        let left_by = |first: usize| 1.0 - busy * PRIORITY_SHARES[first..].iter().sum::<f64>();
        let queued = until_one_is_free / (left_by(load.priority as usize) * left_by(load.priority as usize + 1));
        // Flow control refuses any priority while 20 messages wait; doubling pauses outlast the spell about twofold.
        let refused = 2.0 * busy.powi(20) * until_one_is_free / (1.0 - busy);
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
    let erlang_b = (1..=tasks).fold(1.0, |blocked, n| offered * blocked / (f64::from(n) + offered * blocked));
    erlang_b / (1.0 - busy * (1.0 - erlang_b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn erlang_c_matches_the_closed_forms() {
        assert!((erlang_c(1, 0.7) - 0.7).abs() < 1e-12);
        assert!((erlang_c(2, 0.5) - 1.0 / 3.0).abs() < 1e-12);
    }

    #[test]
    fn the_queue_favours_spawned_work_and_priority() {
        let at = |priority| Waits::under(&Load { awt_busy: 0.95, priority, ..Load::default() });
        let waits: Vec<Waits> = Priority::ALL.iter().map(|&priority| at(priority)).collect();
        assert!(waits.windows(2).all(|pair| pair[0].work_new > pair[1].work_new));
        assert!(waits[3].work_new > waits[0].work_one && waits[0].work_one > 0.0);
        assert_eq!(Waits::under(&Load::default()), Waits::default());
    }
}
