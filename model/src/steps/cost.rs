//! What a plan or a step costs, and how costs add up.

use std::iter::Sum;
use std::ops::Add;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use spoolcast_catalog::Objective;

/// Cost in DBQL's terms. A predicted plan has every figure; EXPLAIN text states at most the elapsed time.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cost {
    /// Wall time, with the wait for worker tasks.
    pub elapsed_s: Option<f64>,
    /// CPU time summed over AMPs, as AMPCPUTime.
    pub cpu_s: Option<f64>,
    /// Logical I/Os, as TotalIOCount.
    pub io: Option<f64>,
    /// For a plan its peak spool, for a step the spool it writes.
    pub spool_bytes: Option<f64>,
}

impl Cost {
    /// Of a predicted step that is not priced.
    pub(crate) const FREE: Cost =
        Cost { elapsed_s: Some(0.0), cpu_s: Some(0.0), io: Some(0.0), spool_bytes: Some(0.0) };

    /// The figure that an objective is about.
    pub fn of(&self, objective: Objective) -> f64 {
        match objective {
            Objective::Elapsed => self.elapsed(),
            Objective::Cpu => self.cpu(),
            Objective::Io => self.ios(),
            Objective::Spool => self.spool(),
        }
    }

    /// Elapsed seconds, or 0 where unstated.
    pub fn elapsed(&self) -> f64 {
        self.elapsed_s.unwrap_or(0.0)
    }

    /// CPU seconds, or 0 where unstated.
    pub fn cpu(&self) -> f64 {
        self.cpu_s.unwrap_or(0.0)
    }

    /// Logical I/Os, or 0 where unstated.
    pub fn ios(&self) -> f64 {
        self.io.unwrap_or(0.0)
    }

    /// Spool bytes, or 0 where unstated.
    pub fn spool(&self) -> f64 {
        self.spool_bytes.unwrap_or(0.0)
    }
}

/// The cost of one thing after another: times and I/Os add up, and the peak spool is the larger.
impl Add for Cost {
    type Output = Cost;

    fn add(self, other: Cost) -> Cost {
        Cost {
            elapsed_s: combine(self.elapsed_s, other.elapsed_s, f64::add),
            cpu_s: combine(self.cpu_s, other.cpu_s, f64::add),
            io: combine(self.io, other.io, f64::add),
            spool_bytes: combine(self.spool_bytes, other.spool_bytes, f64::max),
        }
    }
}

/// Both figures by `operation`, or the only one that is stated.
fn combine(first: Option<f64>, second: Option<f64>, operation: fn(f64, f64) -> f64) -> Option<f64> {
    match (first, second) {
        (Some(first), Some(second)) => Some(operation(first, second)),
        _ => first.or(second),
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Cost>>(costs: I) -> Cost {
        costs.fold(Cost::default(), Cost::add)
    }
}
