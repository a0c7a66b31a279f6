//! Experiments on the public `spoolcast` library.
//!
//! To add one, copy a file of `studies/` and list it in [`studies::ALL`]. The [`harness`] does the rest.

#![warn(missing_docs)]

pub mod harness;
pub mod studies;
