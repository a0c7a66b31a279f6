//! Teradata's types and values: how they compare, convert and print, and ranges of them.

pub mod cast;
pub mod decimal;
pub mod error;
pub mod format;
mod literal;
pub mod ranges;
pub mod time;
pub mod truth;
pub mod types;
pub mod value;
