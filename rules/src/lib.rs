//! Rewrite rules and join enumeration on an egg e-graph.
//!
//! A [`Search`] takes a query through the stages of [`Rewrite`]. Rules that always help rewrite a tree and drop what
//! they replace. What is left goes into the e-graph, with every join order and the alternatives that need costing,
//! and is frozen into a [`PlanSpace`](spoolcast_algebra::PlanSpace). Nothing here knows costs.

mod alternatives;
mod context;
mod copy;
mod dot;
mod explore;
mod graph;
mod joins;
mod keys;
mod library;
mod normalize;
mod properties;
mod record;
mod rule;
mod saturate;
mod search;
mod tidy;

pub use context::{Context, Sizes};
pub use copy::Renaming;
pub use dot::dot;
pub use library::library;
pub use properties::Block;
pub use record::{Firing, Outcome, Record, StopReason};
pub use rule::{On, Rewrite, Rule, RuleSet, Selection, Status, UnknownRule};
pub use search::{Budget, Printing, Search, SearchError, Trial};
pub use tidy::tidy;
