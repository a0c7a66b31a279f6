//! What a run is given: files and folders, bundles, real plans and query logs, and the [`Error`] that names a place
//! in them.
//!
//! [`Inputs`] holds the texts and keeps passwords out of them. Nothing here runs a statement or plans one.

mod bundle;
mod error;
mod folder;
mod inputs;
mod log;
mod log_files;
mod place;
mod real_plans;
mod source;
mod table_files;

pub use bundle::{Bundle, VERSION};
pub use error::{Error, ErrorKind, Result};
pub use folder::{LeftOut, Omission};
pub use inputs::Inputs;
pub use log::{Entry, Filter, Log, LoggedStep, NOT_A_LOG, TaskUsage, Texts, amp_count, is_log};
pub use log_files::LogFiles;
pub use place::Place;
pub(crate) use place::TextPosition;
pub(crate) use real_plans::{LEAST_LIKENESS, RealPlans};
pub use real_plans::{RealPlan, Reproduction, Request, StatedTable};
pub use source::Source;
pub use table_files::TableFiles;
