//! Relational operators, and the statements and plan spaces that are made of them.

pub mod action;
pub mod dispatched;
pub mod facts;
mod outline;
pub mod query;
pub mod rel;
pub mod space;
pub mod upkeep;
