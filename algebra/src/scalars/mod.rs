//! Typed expressions over columns: how they are stored, evaluated, printed and reasoned about.

pub mod column;
pub mod display;
pub mod eval;
pub mod functions;
mod nulls;
mod parts;
mod ranges;
pub mod scalar;
pub mod symbols;
mod totality;
mod typing;
