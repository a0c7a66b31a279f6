//! A system's traffic as a whole: ranking its query [`log`], fitting the cost model to it ([`calibration`]), running it
//! through the queues ([`simulation`]), holding the model to its plans ([`score`]), and packing a run for
//! someone else ([`bundle`]).
//!
//! The weighted statements of a what-if question are a [`Workload`](crate::whatif::Workload), in `whatif`.

pub mod bundle;
pub mod calibration;
pub mod log;
pub mod score;
pub mod simulation;
