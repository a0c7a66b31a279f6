//! Running work without the GIL, so that Ctrl-C can stop it.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use spoolcast::Progress;

use crate::convert::Raise;

/// Short enough for Ctrl-C to seem immediate.
const BETWEEN_SIGNALS: Duration = Duration::from_millis(50);

/// How long some work may take.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Length {
    /// It runs on the calling thread, since handing it to another would take about as long.
    Short,
    /// It runs on the pool, while the caller watches for signals. After one, it ends at its next report of progress.
    Long,
}

/// Runs work without the GIL, and raises its error.
pub fn run<T: Send + 'static>(
    py: Python,
    length: Length,
    work: impl FnOnce(Progress) -> spoolcast::Result<T> + Send + 'static,
) -> PyResult<T> {
    if length == Length::Short {
        return py.detach(|| work(&mut |_| ControlFlow::Continue(()))).raise(py);
    }
    let (sender, mut receiver) = channel();
    let is_stopped = Arc::new(AtomicBool::new(false));
    let stop_flag = is_stopped.clone();
    pool()?.spawn(move || {
        let mut progress =
            |_| if is_stopped.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        // Nobody listens after an interruption.
        _ = sender.send(work(&mut progress));
    });
    loop {
        let waiting = &mut receiver;
        match py.detach(move || waiting.recv_timeout(BETWEEN_SIGNALS)) {
            Ok(result) => return result.raise(py),
            Err(RecvTimeoutError::Timeout) => {
                py.check_signals().inspect_err(|_| stop_flag.store(true, Ordering::Relaxed))?
            }
            Err(RecvTimeoutError::Disconnected) => return Err(PyRuntimeError::new_err("spoolcast failed internally")),
        }
    }
}

/// For long work that reports its progress but cannot be told to stop. An interruption unwinds it, without a panic's
/// message.
pub fn unwinding_on_stop(progress: Progress) -> impl FnMut(f64) {
    move |done| {
        if progress(done).is_break() {
            std::panic::resume_unwind(Box::new("interrupted"));
        }
    }
}

/// This process's threads. A forked child has none of its parent's, and starts its own.
fn pool() -> PyResult<Arc<ThreadPool>> {
    static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);
    let mut pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    // Dropping a parent's pool would signal threads that are not there.
    std::mem::forget(pool.take_if(|(owner, _)| *owner != std::process::id()));
    if let Some((_, threads)) = &*pool {
        return Ok(threads.clone());
    }
    let threads = ThreadPoolBuilder::new().panic_handler(drop).build();
    let threads = Arc::new(threads.map_err(|error| PyRuntimeError::new_err(error.to_string()))?);
    *pool = Some((std::process::id(), threads.clone()));
    Ok(threads)
}
