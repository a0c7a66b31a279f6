//! Watching and stopping long work.

use std::ops::ControlFlow;

use crate::input::{Error, Result};

/// Hears the share of the work that is done, from 0 to 1, and may stop it. It is called on the caller's thread.
pub type Progress<'a> = &'a mut dyn FnMut(f64) -> ControlFlow<()>;

pub(crate) fn tell(progress: Progress, done: f64) -> Result<()> {
    progress(done).continue_value().ok_or_else(|| Error::usage("interrupted"))
}
