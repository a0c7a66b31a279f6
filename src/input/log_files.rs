//! The query logs among the files of a run. They can be far larger than memory, so they are streamed.

use std::fs::File;
use std::io::{BufRead, Cursor, Read};
use std::path::{Path, PathBuf};

use spoolcast_import::data;

use super::error::Result;
use super::inputs::Inputs;
use super::log::{Entry, Log, amp_count, is_log};
use super::source::Source;

/// Enough of a file to tell a log by, and some thousand rows to see its AMPs in.
const SAMPLED_BYTES: u64 = 1 << 20;

/// The exports of a query log.
#[derive(Debug, Default)]
pub struct LogFiles {
    /// These are streamed.
    paths: Vec<PathBuf>,
    /// From folders, pipes and bundles.
    sources: Vec<Source>,
}

impl LogFiles {
    /// Sorts files and folders into logs and other inputs by what they hold. The inputs learn the number of AMPs that
    /// the logs show.
    pub fn separate(files: &[PathBuf]) -> Result<(Self, Inputs)> {
        let mut logs = Self::default();
        let mut inputs = Inputs::default();
        for path in files {
            let start = if path.is_file() && may_be_log(path) { start_of(path) } else { String::new() };
            let is_bundle = start.trim_start().starts_with('{');
            if is_log(&start) && !is_bundle {
                inputs.amp_counts.extend(amp_count(&path.display().to_string(), &start));
                logs.paths.push(path.clone());
            } else {
                inputs.add(path)?;
            }
        }
        let holds_log = |source: &mut Source| may_be_log(source.name.as_ref()) && is_log(&source.text);
        logs.sources = inputs.sources.extract_if(.., holds_log).collect();
        inputs.amp_counts.extend(logs.sources.iter().filter_map(|source| amp_count(&source.name, &source.text)));
        Ok((logs, inputs))
    }

    /// Whether no file was a log.
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.sources.is_empty()
    }

    /// All the files, as they were named.
    pub fn names(&self) -> impl Iterator<Item = &Path> {
        self.streamed().chain(self.sources.iter().map(|source| Path::new(&source.name)))
    }

    /// The files that are still to be read from disk.
    pub fn streamed(&self) -> impl Iterator<Item = &Path> {
        self.paths.iter().map(PathBuf::as_path)
    }

    /// Streams the files through `log`, as [`Log::read`] does. Each file on disk is read through what `watch` makes
    /// of it, such as a progress bar's reader.
    pub fn read<R: Read>(
        &self,
        log: &mut Log,
        watch: impl Fn(File) -> R,
        visit: impl FnMut(&Entry, &Log),
    ) -> Result<()> {
        let mut streams: Vec<(String, Box<dyn BufRead>)> = Vec::new();
        for path in &self.paths {
            let stream = data::decoded(watch(data::open(path)?));
            streams.push((path.display().to_string(), Box::new(stream)));
        }
        for source in &self.sources {
            streams.push((source.name.clone(), Box::new(Cursor::new(&source.text))));
        }
        log.read(streams, visit)
    }
}

fn may_be_log(path: &Path) -> bool {
    !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sql"))
}

/// Whoever reads the file in full reports any fault.
fn start_of(path: &Path) -> String {
    let mut start = Vec::new();
    _ = File::open(path).and_then(|file| data::decoded(file).take(SAMPLED_BYTES).read_to_end(&mut start));
    String::from_utf8_lossy(&start).into_owned()
}
