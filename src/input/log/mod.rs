//! Reading exports of DBQL and ResUsage, a row at a time and without passwords.

mod amps;
mod entry;
mod filter;
mod read;
mod texts;

pub use amps::amp_count;
pub use entry::Entry;
pub(super) use entry::is_cut_query_text;
pub use filter::Filter;
pub(super) use read::is_log_header;
pub use read::{Log, LoggedStep, NOT_A_LOG, TaskUsage, is_log};
pub use texts::Texts;
pub(super) use texts::query_id;
