//! Runs spoolcast's algebra and plans on SQLite, verifies pairs of statements, and tests rules for soundness.
//!
//! [`Database::run`] gives the meaning of a statement as it is written. [`Database::replay`] runs the steps of a plan
//! on simulated AMPs, and must give the same rows. The [`Harness`] compares the two, and each rule's result, on random
//! statements.
//!
//! ```
//! use spoolcast_replay::Database;
//!
//! let catalog = spoolcast_sql::catalog("CREATE MULTISET TABLE visit (town VARCHAR(9), nights INTEGER)")?;
//! let mut database = Database::default();
//! for row in ["'Bern', 2", "'BERN ', 3", "'Graz', NULL"] {
//!     let insert = spoolcast_sql::query(&catalog, &format!("INSERT INTO visit VALUES ({row})"))?;
//!     database.run(&catalog, &insert)?;
//! }
//!
//! // Texts compare as on Teradata, without regard to case or trailing blanks.
//! let query = spoolcast_sql::query(&catalog, "SELECT SUM(nights) FROM visit WHERE town = 'bern'")?;
//! assert_eq!(database.run(&catalog, &query)?.to_string(), "(5)");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

// Imports run one way: `harness` uses `steps` and `verify`, and all use `oracle` and `values`.
mod harness;
mod oracle;
mod steps;
mod values;
pub mod verify;

pub use harness::pipeline::Property;
pub use harness::wrong::WRONG_RULES;
pub use harness::{Counterexample, Harness, Verdict};
pub use oracle::answer::{Answer, Row};
pub use oracle::database::Database;
pub use oracle::error::Error;
pub use steps::{Measured, Replayed};
