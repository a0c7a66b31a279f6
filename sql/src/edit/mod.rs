//! The user's own text with one part replaced, so that what spoolcast does not model is not lost.

mod statement;

pub use statement::{rewritten, using_clause};
