//! A Teradata-like cost model and plan extractor.
//!
//! [`Prepared`] holds a plan space with its estimates. [`Prepared::extract`] finds its cheapest [`Physical`] plan on a
//! system, as often as wanted, and [`Prepared::describe`] puts that in words as a [`Plan`].

mod access;
mod build;
pub mod calibrate;
mod costing;
mod describe;
mod estimate;
mod extract;
mod formulas;
mod meter;
pub mod physical;
mod prepare;
pub mod queue;
pub mod steps;
mod work;

pub use estimate::{Cardinalities, Estimator, Relation, Relations, rows_of};
pub use extract::{Force, Options, PlanError};
pub use formulas::{Amount, CostModel, Operation};
pub use physical::Physical;
pub use prepare::Prepared;
pub use queue::simulate;
pub use steps::{Cost, Plan, Step};
pub use work::{Counts, Tally};
