//! SQL as text, before it has a grammar: tokens, words, quoted names and splices.

pub mod lexer;
pub mod names;
pub mod search;
pub mod shape;
pub mod splice;
pub mod words;
pub(crate) mod wrapping;
