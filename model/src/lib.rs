//! A Teradata-like cost model and plan extractor.
//!
//! [`Prepared`] holds a plan space with its estimates. [`Prepared::extract`] finds its cheapest [`Physical`] plan on a
//! system, as often as wanted, and [`Prepared::describe`] puts that in words as a [`Plan`].
//!
//! ```
//! use std::sync::Arc;
//!
//! use spoolcast_model::steps::Geography;
//! use spoolcast_model::Prepared;
//!
//! let catalog = spoolcast_sql::catalog(
//!     "CREATE TABLE sale (id INTEGER, shop INTEGER) PRIMARY INDEX (id);
//!      CREATE TABLE shop (id INTEGER NOT NULL, town CHAR(20)) UNIQUE PRIMARY INDEX (id);",
//! )?;
//! let query = spoolcast_sql::query(&catalog, "SELECT town FROM sale JOIN shop ON sale.shop = shop.id")?;
//!
//! // Without the `rules` crate, the space holds only the query as it is written.
//! let prepared = Prepared::new(Arc::new(query.into()), &catalog);
//! let physical = prepared.extract(&catalog.system)?;
//! let plan = prepared.describe(&physical, &catalog.system);
//!
//! let first_spool = plan.steps.iter().find_map(|step| step.output.as_ref()).unwrap();
//! assert_eq!(first_spool.geography, Some(Geography::Redistributed));
//! assert_eq!(first_spool.hash_by, ["sale.shop"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each module imports only from those above it:
//!
//! | Module | Holds |
//! |---|---|
//! | [`steps`] | A plan as people and programs read it |
//! | [`queue`] | The wait for AMP worker tasks, by formula and by simulation |
//! | [`calibrate`] | Fitting the coefficients to measurements |
//! | `cost` | The formulas, and the meter that adds them up |
//! | `estimate` | Rows, distinct values and skew |
//! | `prepare` | What does not depend on the system: estimates, access paths and join keys |
//! | `policy` | The choices that Teradata makes whatever they cost |
//! | [`physical`] | Each physical operator and join method, and the plans that they make |
//! | `search` | Choosing among those plans |
//! | `explain` | From a physical plan to its steps, and the alternatives that lost |

#![warn(missing_docs)]

// The unit tests draw their cases from `tests/`, which knows the crate by its name.
#[cfg(test)]
extern crate self as spoolcast_model;

pub mod calibrate;
mod cost;
mod estimate;
mod explain;
pub mod physical;
mod policy;
mod prepare;
pub mod queue;
mod search;
pub mod steps;

pub use cost::{Amount, CostModel, Counts, Operation, Tally};
pub use estimate::{Cardinalities, Estimator, Relation, Relations, depends_on_today, rows_of};
pub use physical::Physical;
pub use prepare::Prepared;
pub use search::{Force, Options, PlanError};
pub use steps::{Cost, Plan, Step};
