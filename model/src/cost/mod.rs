//! From work to cost.
//!
//! A step is made of [`Operation`]s, such as reading a spool or sorting it. A formula says how much of each kind of
//! work an operation takes on one AMP, and the system's coefficients say what a unit of each kind costs.

mod counts;
mod formulas;
mod ledger;
mod meter;
mod operation;
mod rates;
mod volume;

pub use counts::{Counts, Tally};
pub use formulas::CostModel;
pub(crate) use formulas::hash_partitions;
pub(crate) use ledger::{Ledger, StepId, StepShare, StepShares, StepWork};
pub(crate) use meter::{Meter, SpawnedTask};
pub use operation::{Amount, Operation};
pub(crate) use rates::Rates;
pub(crate) use volume::{Amp, Volume};
