//! A seeded discrete-event simulation of requests on the parsing engines and the AMPs' worker tasks.
//!
//! A request is parsed, then its stages are dispatched in turn. On each AMP a step takes a new-work task, then one for
//! each generation of work that it spawns, runs on the CPU, the disk and the network, and gives them all back. A step
//! only ever waits for a higher work type than those it holds, and each type has a reserve, so nothing deadlocks.

mod amp;
mod caches;
mod engine;
mod outcome;
mod pool;
mod recorder;
mod request;
mod simulator;
#[cfg(test)]
mod tests;
mod timers;
pub mod validation;
mod workload;

pub use caches::{CacheCounts, Parsers};
pub use outcome::{Contender, Outcome, Overtake, Sample, Service, Spread};
pub use pool::Pool;
pub use request::{Demand, Request, StepLoad};
pub use simulator::Simulator;
pub use workload::{Arrival, TooLarge, Workload};
