//! The rows of tables, streamed from files that may be too large to hold, and the statistics of those rows.

mod collector;
mod files;
mod histogram;
mod reader;
mod tally;

pub use collector::Collector;
pub use files::{DataFolder, collect, decoded, open};
pub use reader::DataReader;
pub use tally::EXACT_VALUES;
