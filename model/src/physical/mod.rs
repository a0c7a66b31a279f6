//! Physical operators, and the executable plans that they make.
//!
//! The public types are a finished plan: a [`Physical`] with its [`Step`]s and [`Spool`]s.
//!
//! Within the crate, each way to compute rows is an `Algorithm` in a file of its own:
//!
//! | Folder | Algorithms |
//! |---|---|
//! | `enforcers/` | Those that move, store or sort rows without changing them |
//! | `joins/` | The join methods |
//! | `operators/` | Those of every other logical operator |
//! | `actions/` | Those that end a statement |

pub(crate) mod actions;
mod algorithm;
mod build;
mod builder;
mod candidate;
mod choices;
mod costing;
pub(crate) mod enforcers;
mod hash_key;
pub(crate) mod joins;
mod layout;
mod locks;
mod memo;
pub(crate) mod operators;
mod placement;
mod plan;
mod reading;
mod route;
mod row_set;
mod schedule;
mod skew;

pub(crate) use algorithm::{Algorithm, Role};
pub(crate) use build::build;
pub(crate) use candidate::{Candidate, Winners};
pub(crate) use choices::{ChoiceId, Choices};
pub(crate) use costing::Costing;
pub(crate) use hash_key::HashKey;
pub(crate) use locks::{Locking, target};
pub(crate) use memo::{Memo, Required, SpooledDefinition};
pub(crate) use placement::Placement;
pub use plan::{
    Destination, Distinct, Input, Join, Loop, Operator, Physical, Probe, Rows, Split, Spool, SpoolId, Stage, Step,
};
pub use route::Route;
pub(crate) use row_set::{RowSet, Storage};

pub use crate::prepare::TableRead;
