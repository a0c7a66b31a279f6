//! The language in which patterns and the e-graph spell out operators and scalars.

pub mod atom;
pub mod meaning;
pub mod node;
pub mod operator;
pub(crate) mod typing;
