//! Proofs of scalar patterns, by translating them into SMT-LIB for Z3.
//!
//! A case is run on unknown values, once for each way to choose the types of its variables, the lengths of its lists
//! and the answers of its guards. Each run that reaches the replacement is a query: can the match have a value, and the
//! replacement another or none? The case is proved if no query can, and the premises of some query can be met.
//!
//! Types are never unknown, so the optimizer's own code types each operator and answers the guards of types. What
//! operators, helpers and the other guards do to values is stated here a second time, and is trusted.
//!
//! ```
//! let rules = spoolcast_rules::parse_rules("rule twice \n match (not (not ?c)) \n replace ?c")?;
//! let case = &rules[0].pattern().unwrap().cases[0];
//! assert!(spoolcast_rules::smt::script(case).contains("(check-sat)"));
//! # Ok::<(), spoolcast_rules::RuleFileError>(())
//! ```

// Imports run one way, down this list.
mod proof;
mod z3;

mod query;
mod run;

mod guards;
mod helpers;
mod operators;

mod calendar;

mod arithmetic;

mod path;
mod symbolic;

mod formula;
mod types;

#[cfg(test)]
mod tests;

pub use proof::{Assignment, Verdict, prove, script};
pub use run::MOST_ITEMS;
pub use types::TYPES;
pub use z3::{SolverError, Z3};

/// The functions that every [`script`] calls.
pub const PRELUDE: &str = include_str!("prelude.smt2");
