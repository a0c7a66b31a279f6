//! From a statement to its plan.
//!
//! A [`Planner`] plans one statement, prices its plan under other assumptions, or looks for better SQL. A [`Script`]
//! gives each statement of a run the catalog that those before it leave, which takes planning their DML.

mod alternatives;
mod copied_columns;
mod missing_exports;
mod optimize;
mod plan_identity;
mod planning;
mod recost;
#[cfg(feature = "replay")]
mod replayer;
mod script;
mod space_outline;

pub(crate) use copied_columns::{listed_values, may_be_padded};
pub use missing_exports::Missing;
pub use optimize::Optimized;
pub(crate) use optimize::{admit, is_of_modest_size};
pub use planning::{Planned, Planner, SearchSummary};
pub(crate) use recost::{Reuse, reads_alike, tables_of, target_of};
#[cfg(feature = "replay")]
pub use replayer::Replayer;
pub use script::{Script, Statement, Unread, UnreadKind, script_of};
pub(crate) use script::{UnreadCode, estimate_rows_after, is_costed};
pub use space_outline::{SpaceClass, SpaceMember, SpaceOutline};
