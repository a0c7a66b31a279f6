//! A progress bar on standard error, drawn only on a terminal and gone once it is dropped.

use std::ops::ControlFlow;
use std::path::Path;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// The steps of a bar of shares: more than any terminal is wide.
const STEPS: u64 = 1000;

pub fn bar(doing: &'static str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left").expect("the template is valid");
    ProgressBar::new(length).with_style(style).with_message(doing).with_finish(ProgressFinish::AndClear)
}

/// A bar that hears the share of the work that is done, and never stops it.
pub fn of_shares(doing: &'static str) -> impl FnMut(f64) -> ControlFlow<()> {
    let bar = bar(doing, STEPS);
    move |done| {
        bar.set_position((STEPS as f64 * done) as u64);
        ControlFlow::Continue(())
    }
}

/// A bar as long as some files together, for [`ProgressBar::wrap_read`].
pub fn of_files<'a>(doing: &'static str, paths: impl Iterator<Item = &'a Path>) -> ProgressBar {
    bar(doing, paths.filter_map(|path| path.metadata().ok()).map(|metadata| metadata.len()).sum())
}
