//! Results to standard output or a file, diagnostics to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;
use spoolcast::{Error, Result, Script};

/// As much as a pipe holds, so that each write fills it.
const STREAM_BUFFER_BYTES: usize = 1 << 16;

/// Writes a diagnostic, such as `error: ...`. Nobody is left to tell if that fails.
pub fn report(level: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{level}: {message}");
}

/// Writes a diagnostic for each of some messages.
pub fn report_all(level: &str, messages: impl IntoIterator<Item = impl Display>) {
    for message in messages {
        report(level, message);
    }
}

/// Says where the number of AMPs came from, and gives the warnings of a script so far.
pub fn report_inputs(script: &Script) {
    report_all("note", script.amp_count());
    report_all("warning", script.warnings());
}

/// Where results go. A file is replaced by [`Output::finish`], and otherwise stays as it was.
pub struct Output {
    name: String,
    sink: Sink,
}

enum Sink {
    Stream(BufWriter<Box<dyn Write + Send>>),
    File(BufWriter<AtomicWriteFile>),
}

impl Output {
    /// Opens a file, or standard output for `None`.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let stream =
            |stream: Box<dyn Write + Send>| Sink::Stream(BufWriter::with_capacity(STREAM_BUFFER_BYTES, stream));
        let Some(path) = path else {
            return Ok(Self { name: "standard output".into(), sink: stream(Box::new(io::stdout())) });
        };
        // A device or pipe must be written to, not replaced; a link leads to the file that is meant.
        let sink = match path.metadata() {
            Ok(found) if !found.is_file() => std::fs::File::create(path).map(|file| stream(Box::new(file))),
            _ => AtomicWriteFile::open(path.canonicalize().unwrap_or(path.into()))
                .map(|file| Sink::File(BufWriter::new(file))),
        };
        Ok(Self {
            name: path.display().to_string(),
            sink: sink.map_err(|error| Error::in_file(path.display(), error))?,
        })
    }

    /// Writes a whole result.
    pub fn write_whole(path: Option<&Path>, content: impl AsRef<[u8]>) -> Result<()> {
        let mut output = Self::open(path)?;
        output.write(content)?;
        output.finish()
    }

    pub fn write(&mut self, content: impl AsRef<[u8]>) -> Result<()> {
        let written = match &mut self.sink {
            Sink::Stream(stream) => stream.write_all(content.as_ref()),
            Sink::File(file) => file.write_all(content.as_ref()),
        };
        checked(&self.name, written)
    }

    pub fn finish(self) -> Result<()> {
        let finished = match self.sink {
            Sink::Stream(mut stream) => stream.flush(),
            Sink::File(file) => file.into_inner().map_err(io::Error::from).and_then(AtomicWriteFile::commit),
        };
        checked(&self.name, finished)
    }
}

fn checked(name: &str, result: io::Result<()>) -> Result<()> {
    match result {
        // The reader, such as `head`, has all that it wants.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
        result => result.map_err(|error| Error::in_file(name, error)),
    }
}

/// Indented, with a line break at the end.
pub fn pretty_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("there are only string keys") + "\n"
}
