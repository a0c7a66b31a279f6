//! What the commands that read a query log share.

use std::io::{BufRead, Cursor, Read};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use jiff::civil::DateTime;
use serde::Serialize;
use spoolcast::import::data;
use spoolcast::log::{Entry, Filter, Log, NOT_A_LOG, amp_count, is_log};
use spoolcast::{Catalog, Error, Inputs, Result, Source, System};

use super::args::{InputArgs, spare};
use super::output::{Output, report, report_inputs};
use super::progress;

/// Which rows of the log count.
#[derive(clap::Args)]
#[command(next_help_heading = "Log")]
pub struct FilterArgs {
    /// Only these users' requests.
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    user: Vec<String>,
    /// Only requests whose query band contains this.
    #[arg(long, value_name = "TEXT")]
    query_band: Option<String>,
    /// Only requests that started at or after this, such as 2024-03-01 or "2024-03-01 22:00".
    #[arg(long, value_name = "TIME")]
    from: Option<DateTime>,
    /// Only requests that started before this.
    #[arg(long, value_name = "TIME")]
    until: Option<DateTime>,
    /// The length at which the logging rule cuts QueryText (LIMIT SQLTEXT).
    #[arg(long, value_name = "CHARACTERS", default_value_t = 200)]
    text_limit: usize,
}

impl FilterArgs {
    pub fn log(&self) -> Log {
        let mut log = Log::new(Filter {
            users: self.user.clone(),
            query_band: self.query_band.clone(),
            from: self.from,
            until: self.until,
        });
        log.text_limit = self.text_limit;
        log
    }
}

/// The exports of a log among a command's files.
#[derive(Default)]
pub struct LogFiles {
    /// These are streamed.
    paths: Vec<PathBuf>,
    /// From folders, pipes and bundles.
    sources: Vec<Source>,
}

impl LogFiles {
    /// Sorts files into logs and other inputs by what they hold. None may be one of the `outputs`.
    pub fn sort(input: &InputArgs, files: &[PathBuf], outputs: &[Option<&Path>]) -> Result<(Self, Inputs)> {
        let may_be_log = |name: &Path| !name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sql"));
        let (mut paths, mut others, mut amp_counts) = (Vec::new(), Vec::new(), Vec::new());
        for path in files {
            let start = if path.is_file() && may_be_log(path) { start_of(path) } else { String::new() };
            // A bundle that holds a log is not one.
            if is_log(&start) && !start.trim_start().starts_with('{') {
                amp_counts.extend(amp_count(&path.display().to_string(), &start));
                paths.push(path.clone());
            } else {
                others.push(path.clone());
            }
        }
        let mut inputs = input.read_from(&others)?;
        for &output in outputs {
            spare(
                output,
                paths.iter().map(PathBuf::as_path).chain(inputs.sources.iter().map(|source| Path::new(&source.name))),
            )?;
        }
        let sources: Vec<_> =
            inputs.sources.extract_if(.., |source| may_be_log(source.name.as_ref()) && is_log(&source.text)).collect();
        amp_counts.extend(sources.iter().filter_map(|source| amp_count(&source.name, &source.text)));
        inputs.amp_counts.extend(amp_counts);
        Ok((Self { paths, sources }, inputs))
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.sources.is_empty()
    }

    /// An error unless there is a log among `files`.
    pub fn require(self, files: &[PathBuf]) -> Result<Self> {
        let names = itertools::join(files.iter().map(|path| path.display()), ", ");
        if self.is_empty() {
            Err(Error::in_file(names, format!("there is no query log here: {NOT_A_LOG}")))
        } else {
            Ok(self)
        }
    }

    /// Streams the files, which are of `system`, through `log`, with a progress bar.
    pub fn read(&self, system: &System, log: &mut Log, visit: impl FnMut(&Entry, &Log)) -> Result<()> {
        let bar = progress::bar("Reading the log", self.paths.iter().map(|path| progress::size(path)).sum());
        let mut streams: Vec<(String, Box<dyn BufRead>)> = Vec::new();
        for path in &self.paths {
            streams.push((path.display().to_string(), Box::new(data::decoded(bar.wrap_read(data::open(path)?)))));
        }
        streams
            .extend(self.sources.iter().map(|source| (source.name.clone(), Box::new(Cursor::new(&source.text)) as _)));
        log.read(streams, visit)?;
        drop(bar);
        if log.repeats > 0 {
            report("warning", format_args!("{} rows repeat the QueryID of another and are left out", log.repeats));
        }
        if log.most_amps > f64::from(system.amps) {
            let (amps, most) = (system.amps, log.most_amps);
            report("warning", format_args!("the AMP count is {amps}, but a logged request used {most}; give --amps"));
        }
        Ok(())
    }
}

/// Enough of a file to tell a log by, and to see its AMPs. Whoever reads it in full reports any fault.
fn start_of(path: &Path) -> String {
    const BYTES: u64 = 1 << 20;
    let mut start = Vec::new();
    std::fs::File::open(path).and_then(|file| data::decoded(file).take(BYTES).read_to_end(&mut start)).ok();
    String::from_utf8_lossy(&start).into_owned()
}

/// The catalog that inputs define, with their warnings reported.
pub fn catalog_of(inputs: Inputs) -> Result<Catalog> {
    let mut script = inputs.script()?;
    script
        .by_ref()
        .filter(|statement| !statement.may_have_plan())
        .try_for_each(|statement| statement.read().map(drop))?;
    report_inputs(&script);
    Ok(script.catalog().clone())
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// Where a report goes, and in what form.
#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct ReportArgs {
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    /// Write to this file instead of standard output. It is replaced only once the result is whole.
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

impl ReportArgs {
    pub fn write<T: Serialize>(&self, report: &T, text: impl FnOnce(&T) -> String) -> Result<()> {
        let content = match self.format {
            Format::Text => text(report),
            Format::Json => serde_json::to_string(report).expect("reports have only string keys") + "\n",
        };
        Output::write_whole(self.output.as_deref(), content)
    }
}
