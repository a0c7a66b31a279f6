//! Waiting for AMP worker tasks: by formula for one step, and by simulation for a whole workload.

pub mod simulate;
mod waits;

pub use waits::{PRIORITY_SHARES, SPAWNED_SHARE, Waits, erlang_c};
