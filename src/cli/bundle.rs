//! `spoolcast bundle`.

use std::path::PathBuf;

use spoolcast::{Result, bundle};

use super::Status;
use super::args::{InputArgs, spare_sources};
use super::output::{Output, report_all, report_inputs};

/// Save definitions, statistics, system and queries as one file that every command reads.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  spoolcast bundle examples/case-key --amps 240 --output run.json
  spoolcast explain run.json")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Replace names, texts, numbers and dates so that plans are kept, and drop comments. See docs/bundles.md.
    #[arg(long)]
    redact: bool,
    /// Write to this file instead of standard output. It is replaced only once the result is whole.
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Status> {
    let inputs = args.input.read()?;
    spare_sources(args.output.as_deref(), &inputs)?;
    let mut script = inputs.clone().script()?;
    script.by_ref().for_each(drop);
    report_inputs(&script);
    let mut packed = bundle::pack(inputs)?;
    if args.redact {
        let redacted = bundle::redact(packed.clone())?;
        report_all("warning", bundle::redaction_warnings(&packed, &redacted)?);
        packed = redacted;
    }
    Output::write_whole(args.output.as_deref(), packed.to_json())?;
    Ok(Status::Success)
}
