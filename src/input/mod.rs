//! What a run is given: files and folders, bundles, real plans and query logs, and the [`Error`] that names a place
//! in them.
//!
//! [`Inputs`] holds the texts and keeps passwords out of them. Nothing here runs a statement or plans one.

mod bundle;
mod error;
mod folder;
mod inputs;
mod log;
mod real_plans;

pub use bundle::{Bundle, VERSION};
pub use error::{Error, ErrorKind, Place, Result};
pub use folder::{LeftOut, Omission};
pub use inputs::{Inputs, Source};
pub use log::{Entry, Filter, Log, LoggedStep, NOT_A_LOG, TaskUsage, Texts, amp_count, is_log};
pub use real_plans::{RealPlan, Reproduction};
