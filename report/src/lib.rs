//! All text, tables and pictures, and real EXPLAIN text as plans.
//!
//! A plan is drawn from the model's steps. What this crate cannot know, such as a sweep or a finding, comes as a view:
//! a struct of plain data that the library fills in.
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

#![warn(missing_docs)]

/// A regular expression that is compiled on first use.
macro_rules! regex {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("the pattern is valid"));
        &*REGEX
    }};
}

pub mod advice;
pub mod chart;
mod compare;
mod csv;
pub mod design;
mod egraph;
mod flow;
mod grid;
mod join_methods;
mod markup;
mod page;
mod picture;
mod prose;
mod query_map;
mod read;
mod real_plan;
mod script_totals;
mod sections;
mod side_by_side;
pub mod sweep;
mod symptoms;
mod table;
mod time_spent;
pub mod timeline;
mod why;
pub mod words;

pub use compare::{Aspect, FarEstimate, Stated, Verdict, differences, is_column, join_count, likeness, verdicts};
pub use csv::csv;
pub use egraph::egraph_dot;
pub use flow::Flow;
pub use grid::Grid;
pub use markup::escape;
pub use page::{Note, Page, Section};
pub use picture::Diagram;
pub use prose::prose;
pub use query_map::{MapTable, QueryMap, Term, TermKind};
pub use read::{NoSteps, flaw, is_explain, read_explain};
pub use real_plan::RealPlanView;
pub use script_totals::{rewritten_script_total, script_total};
pub use side_by_side::side_by_side;
pub use symptoms::{Symptom, symptoms};
pub use table::{summary, table};
pub use time_spent::{TimeSpent, time_spent};
pub use why::why;
