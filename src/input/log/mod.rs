//! Reading exports of DBQL and ResUsage, a row at a time and without passwords.

mod amps;
mod entry;
mod read;

pub use amps::amp_count;
pub use entry::Entry;
pub(super) use read::is_log_header;
pub use read::{Filter, Log, LoggedStep, NOT_A_LOG, TaskUsage, Texts, is_log};
