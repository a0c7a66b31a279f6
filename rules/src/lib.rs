//! Rewrite rules and join enumeration on an egg e-graph.
//!
//! A [`Search`] takes a query through the [`Stage`]s of its rules. Those that always help rewrite a tree and drop what
//! they replace. What is left goes into the e-graph with every join order, egg runs the rules that need costing, and
//! the result is frozen into a [`PlanSpace`](spoolcast_algebra::PlanSpace). Nothing here knows costs.
//!
//! ```
//! use spoolcast_algebra::{Id, Symbols, Tree};
//! use spoolcast_rules::{RuleSet, Search, Selection};
//!
//! let catalog = spoolcast_sql::catalog("CREATE TABLE part (id INTEGER NOT NULL, weight INTEGER)")?;
//! let query = spoolcast_sql::query(&catalog, "SELECT id FROM part WHERE NOT (weight + 1 <= 10)")?;
//!
//! let rules = RuleSet::new(Selection::Teradata);
//! let sizes = |_: &Symbols, _: &Tree, _: Id| 1_000.0;
//! let outcome = Search::new(&catalog, &rules, &sizes).run(query)?;
//!
//! let first_plan = outcome.space.extract(|_| 0);
//! assert_eq!(first_plan.to_string(), "filter part.weight > 9\n  scan part\n");
//! assert!(outcome.record.fired.iter().any(|(rule, _)| rule.name == "push-not"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

// Imports run one way, down this list.
mod search;
pub mod smt;

mod egraph;
mod library;

mod join_indexes;
mod joins;
mod normalize;

mod rule;

pub mod pattern;

pub mod language;

mod context;
mod error;
mod fusion;

pub use context::copy::Renaming;
pub use context::guards::Decline;
pub use context::kinds::On;
pub use context::properties::InnerJoins;
pub use context::{Context, Sizes};
/// The version of egg whose types are in this crate's signatures.
pub use egg;
pub use egraph::analysis::{PlanAnalysis, PlanGraph};
pub use egraph::budget::{Budget, StopReason};
pub use egraph::derivation::{DerivationStep, Prover};
pub use egraph::exploration::Exploration;
pub use egraph::record::{Outcome, Record};
pub use error::SearchError;
pub use language::meaning::Meaning;
pub use language::node::Node;
pub use library::{Selection, UnknownRule, library};
pub use normalize::renesting::RENESTING;
pub use normalize::tidy::tidy;
pub use normalize::trace::Firing;
pub use rule::file::{RuleFileError, parse_rules};
pub use rule::rewrite::{Closure, Rewrite, Stage};
pub use rule::set::RuleSet;
pub use rule::{Example, Rule, Status};
pub use search::{Printing, Search, Trial};
