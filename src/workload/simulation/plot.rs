//! Worker tasks in use over time, as SVG and as a line of text.

pub use spoolcast_report::timeline::{sparkline, svg};
