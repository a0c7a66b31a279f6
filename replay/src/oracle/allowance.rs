//! A limit on the work of running statements. It is counted and not timed, so it is met alike on any machine.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The work that is left, in about the steps of SQLite's virtual machine. Clones share it. By default there is no limit.
#[derive(Clone, Debug, Default)]
pub struct Allowance(Option<Arc<AtomicUsize>>);

impl Allowance {
    pub fn of(work: usize) -> Self {
        Self(Some(Arc::new(work.into())))
    }

    pub fn left(&self) -> usize {
        self.0.as_ref().map_or(usize::MAX, |left| left.load(Ordering::Relaxed))
    }

    /// Counts some work, and tells whether any is left.
    pub fn spend(&self, work: usize) -> bool {
        if let Some(left) = &self.0 {
            left.store(self.left().saturating_sub(work), Ordering::Relaxed);
        }
        self.left() > 0
    }
}
