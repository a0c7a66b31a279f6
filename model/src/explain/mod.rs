//! A physical plan as people and programs read it: the [`Plan`](crate::Plan), with names in place of ids.
//!
//! Laying that out as text or a picture is the job of the `report` crate.

mod actions;
mod conditions;
mod describe;
mod describer;
mod estimate_notes;
mod limits;
mod locks;
mod notes;
mod operators;
mod storage;
mod why;
