//! The system that plans are made for: its size, memory, load, session defaults and cost coefficients.
//!
//! A new setting is a field with its default in `settings`, and a line with its key and bounds in `text`.

mod choices;
mod clock;
mod fields;
mod release;
mod settings;
mod text;

pub use choices::{DefaultCharset, Objective, Policy, Priority, Search, TransactionMode};
pub use release::{Feature, Release};
pub use settings::{Io, Joins, Load, Memory, Storage, System};
pub use text::SettingError;
