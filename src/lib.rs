//! An e-graph query optimizer with a Teradata-like cost model.
//!
//! ```
//! use spoolcast::{Change, Inputs, Workload};
//!
//! let base = Workload::new(Inputs::read(["examples/case-key"])?)?.plan()?;
//! let larger = base.with([Change::amps(1000), Change::load(0.8)])?;
//! println!("{}", base.compare(&larger));
//! println!("{}", spoolcast::report::table(&larger.planned("query")?.plan()));
//! # Ok::<(), spoolcast::Error>(())
//! ```
//!
//! A [`Scenario`] is a planned [`Workload`] under some [`Change`]s; it can be compared, swept and designed for. A
//! [`Planner`] plans or optimizes one statement, with any rules, estimator, cost model or forced choices.
//!
//! [`Inputs`] reads files as the command line does, and a [`Script`] runs their statements in order. The layers below
//! are all public: [`algebra`], [`catalog`], [`import`], [`sql`], [`rules`], [`model`], [`replay`] and [`report`].

pub mod advice;
mod alternatives;
pub mod bundle;
pub mod calibration;
mod change;
mod comparison;
mod copied_columns;
mod design;
mod effects;
mod error;
mod folder;
mod identity;
mod inputs;
mod load;
pub mod log;
mod migration;
mod missing;
mod optimize;
mod planner;
mod progress;
mod real;
mod recost;
mod replayer;
mod rerun;
mod rivals;
mod scenario;
mod script;
pub mod simulation;
mod space;
mod sweep;
mod table_texts;
mod unread;
mod unread_code;
mod workload;

pub use change::{Change, TableChange, coarser_partitionings};
pub use comparison::{Comparison, Difference};
pub use design::{Aspect, Design, DesignOptions, Proposal};
pub use error::{Error, ErrorKind, Place, Result};
pub use folder::{LeftOut, Omission};
pub use inputs::{Inputs, Source};
pub use migration::{Migration, Risk};
pub use missing::Missing;
pub use optimize::Optimized;
pub use planner::{Planned, Planner, SearchSummary};
pub use progress::Progress;
pub use real::{RealPlan, Reproduction};
pub use replayer::Replayer;
pub use rerun::Rerun;
pub use scenario::Scenario;
pub use script::{Script, Statement};
pub use space::{SpaceClass, SpaceMember, SpaceOutline};
pub use spoolcast_catalog::{Catalog, System};
pub use spoolcast_model::Plan;
pub use sweep::{Axis, Flip, Region, Sweep};
pub use unread::{Unread, UnreadKind};
pub use workload::{Member, Workload};
pub use {
    spoolcast_algebra as algebra, spoolcast_catalog as catalog, spoolcast_import as import, spoolcast_model as model,
    spoolcast_replay as replay, spoolcast_report as report, spoolcast_rules as rules, spoolcast_sql as sql,
};

#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct Manual;
