//! The e-graph: a normalized tree goes in with its join orders, egg runs the costed rules on the classes, and a plan
//! space comes out.

pub mod analysis;
pub mod budget;
mod costed;
pub mod derivation;
pub mod exploration;
mod freeze;
mod insert;
mod join_indexes;
mod join_orders;
mod members;
pub mod record;
mod searcher;
pub mod spelling;
