//! The rows of tables, streamed from files that may be too large to hold, and the statistics of those rows.

mod collector;
mod files;
mod reader;

pub use collector::{Collector, EXACT_VALUES};
pub use files::{DataFolder, collect, decoded, open};
pub use reader::DataReader;
