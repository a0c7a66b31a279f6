//! What the commands that read a query log share.

use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use jiff::civil::DateTime;
use serde::Serialize;
use spoolcast::log::{Entry, Filter, Log, LogFiles, NOT_A_LOG};
use spoolcast::{Catalog, Error, Inputs, Result, System};

use super::args::{InputArgs, ReportFormat, spare, spare_sources};
use super::output::{Output, report_all, report_inputs};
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
    #[arg(long, value_name = "CHARACTERS", default_value_t = Log::DEFAULT_TEXT_LIMIT)]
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

/// Sorts files into logs and other inputs. None may be one of the `outputs`.
pub fn separate_logs(files: &[PathBuf], outputs: &[Option<&Path>]) -> Result<(LogFiles, Inputs)> {
    let (logs, inputs) = LogFiles::separate(files)?;
    for &output in outputs {
        spare(output, logs.names())?;
        spare_sources(output, &inputs)?;
    }
    Ok((logs, inputs))
}

/// The logs among a command's files, of which there must be one, and the catalog that the other files define.
pub fn logs_and_catalog(input: &InputArgs, output: Option<&Path>) -> Result<(LogFiles, Catalog)> {
    let (logs, inputs) = separate_logs(&input.files, &[output])?;
    if logs.is_empty() {
        let names = itertools::join(input.files.iter().map(|path| path.display()), ", ");
        return Err(Error::in_file(names, format!("there is no query log here: {NOT_A_LOG}")));
    }
    Ok((logs, catalog_of(input.configure(inputs))?))
}

/// The catalog that inputs define, with their warnings reported.
pub fn catalog_of(inputs: Inputs) -> Result<Catalog> {
    let mut script = inputs.script()?;
    script.run_to_end()?;
    report_inputs(&script);
    Ok(script.catalog().clone())
}

pub fn reading_bar(files: &LogFiles) -> ProgressBar {
    progress::of_files("Reading the log", files.streamed())
}

/// Streams files of `system` through `log` with a progress bar, and reports what is doubtful about them.
pub fn read_log(files: &LogFiles, system: &System, log: &mut Log, visit: impl FnMut(&Entry, &Log)) -> Result<()> {
    let bar = reading_bar(files);
    files.read(log, |file| bar.wrap_read(file), visit)?;
    drop(bar);
    report_all("warning", log.warnings(system));
    Ok(())
}

/// Where a report goes, and in what form.
#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct ReportArgs {
    #[arg(long, value_enum, default_value = "text")]
    pub format: ReportFormat,
    /// Write to this file instead of standard output. It is replaced only once the result is whole.
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

impl ReportArgs {
    pub fn write<T: Serialize>(&self, report: &T, text: impl FnOnce(&T) -> String) -> Result<()> {
        let content = match self.format {
            ReportFormat::Text => text(report),
            ReportFormat::Json => serde_json::to_string(report).expect("reports have only string keys") + "\n",
        };
        Output::write_whole(self.output.as_deref(), content)
    }
}
