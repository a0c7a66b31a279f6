//! `spoolcast export-script`.

use std::path::PathBuf;

use spoolcast::{LeftOut, Missing, Result};

use super::Status;
use super::args::{InputArgs, spare_sources};
use super::output::{Output, report_all};

/// Print a read-only BTEQ script that exports the definitions, statistics and AMP count which the queries still lack.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  spoolcast export-script examples/workload/reports.sql --output export.bteq")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Write to this file instead of standard output. It is replaced only once the result is whole.
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Status> {
    let inputs = args.input.read()?;
    spare_sources(args.output.as_deref(), &inputs)?;
    let script = inputs.script()?;
    report_all("warning", LeftOut::warnings(script.left_out()));
    let (missing, errors) = Missing::of(script);
    report_all("error", &errors);
    Output::write_whole(args.output.as_deref(), missing.bteq_script())?;
    Ok(if errors.is_empty() { Status::Success } else { Status::Faulty })
}
