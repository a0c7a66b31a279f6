//! Plans as text and pictures, and real EXPLAIN text as plans.
//!
//! ```
//! use spoolcast_report::{prose, read_explain, table};
//!
//! let text = "1) First, we do an all-AMPs RETRIEVE step from shop.sale by way of an all-rows scan with no residual
//!     conditions into Spool 2, which is duplicated on all AMPs. The size of Spool 2 is estimated to be 80 rows.";
//! let plan = &read_explain(text)?[0];
//! assert!(table(plan).contains("duplicated"));
//! assert_eq!(read_explain(&prose(plan))?[0].steps[0].output, plan.steps[0].output);
//! # Ok::<(), spoolcast_report::NoSteps>(())
//! ```

/// A regular expression that is compiled on first use.
macro_rules! regex {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("the pattern is valid"));
        &*REGEX
    }};
}

mod compare;
mod csv;
mod flow;
mod grid;
mod picture;
mod prose;
mod query_map;
mod read;
mod script_totals;
mod sections;
mod symptoms;
mod table;
mod time_spent;
mod why;
pub mod words;

pub use compare::{differences, likeness, side_by_side};
pub use csv::csv;
pub use flow::Flow;
pub use grid::Grid;
pub use picture::{Diagram, Note, Page, Section, escape};
pub use prose::prose;
pub use query_map::{MapTable, QueryMap, Term, TermKind};
pub use read::{NoSteps, is_explain, read_explain};
pub use script_totals::{rewritten_script_total, script_total};
pub use symptoms::{Symptom, symptoms};
pub use table::{summary, table};
pub use time_spent::{TimeSpent, time_spent};
pub use why::why;
