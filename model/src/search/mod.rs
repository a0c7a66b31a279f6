//! Extraction: the cheapest plan of a space, by dynamic programming over its classes.
//!
//! Classes are solved inputs first. The operators of a class propose candidates, and the class keeps the best one for
//! each state that its rows can be in: how they are stored, placed and sorted. The operators know nothing of the modes:
//!
//! | Mode | File | Changes |
//! |---|---|---|
//! | Best, k best, random | `keeping.rs` | Which candidates are kept |
//! | Forced | `forced.rs` | Which are allowed |
//! | Greedy | `greedy/` | Which members of which classes are solved |
//! | Bounded | `bound.rs` | Nothing but the time that finding the best takes |
//! | Without detours | `detours.rs` | The same, but for a rare plan |

mod bound;
#[cfg(test)]
mod brute_force;
mod detours;
mod error;
mod extraction;
mod extractor;
mod forced;
mod greedy;
mod keeping;
mod member_costs;
mod options;
mod reprice;

pub use error::PlanError;
pub(crate) use extractor::Extractor;
pub use forced::Force;
pub(crate) use keeping::Keeping;
pub use options::Options;
