//! The e-graph: a normalized tree goes in, gains its join orders and the alternatives that rules offer, and comes out
//! as a plan space.

mod alternatives;
pub mod budget;
pub mod explorer;
mod graph;
mod join_orders;
pub mod record;
mod saturate;
