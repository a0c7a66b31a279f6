//! Rewrite rules and join enumeration on an egg e-graph.
//!
//! A [`Search`] takes a query through the stages of [`Rewrite`]. Rules that always help rewrite a tree and drop what
//! they replace. What is left goes into the e-graph, with every join order and the alternatives that need costing,
//! and is frozen into a [`PlanSpace`](spoolcast_algebra::PlanSpace). Nothing here knows costs.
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

// Imports run one way. `library`, `normalize` and `joins` use only `rule`. `egraph` builds on the last two, and
// `search` drives them.
mod egraph;
mod joins;
mod library;
mod normalize;
mod rule;
mod search;

pub use egraph::budget::{Budget, StopReason};
pub use egraph::record::{Outcome, Record};
pub use library::{Selection, UnknownRule, library};
pub use normalize::Firing;
pub use normalize::tidy::tidy;
pub use rule::context::{Context, Sizes};
pub use rule::copy::Renaming;
pub use rule::kinds::On;
pub use rule::properties::InnerJoins;
pub use rule::set::RuleSet;
pub use rule::{Rewrite, Rule, Status};
pub use search::{Printing, Search, SearchError, Trial};
