//! `spoolcast bundle`.

use std::path::PathBuf;

use spoolcast::Result;
use spoolcast::bundle::{self, Bundle};

use super::Status;
use super::args::{InputArgs, spare};
use super::output::{Output, report, report_inputs};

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
    spare(args.output.as_deref(), inputs.sources.iter().map(|source| &source.name))?;
    let mut script = inputs.clone().script()?;
    script.by_ref().for_each(drop);
    report_inputs(&script);
    let bundle = bundle::pack(inputs)?;
    let bundle = if args.redact { redacted(bundle)? } else { bundle };
    Output::write_whole(args.output.as_deref(), bundle.to_json()).map(|()| Status::Success)
}

/// Redacts, and warns of each query whose predicted cost moves by more than 1%.
fn redacted(bundle: Bundle) -> Result<Bundle> {
    let (before, bundle) = (bundle::costs(&bundle)?, bundle::redact(bundle)?);
    let after = bundle::costs(&bundle)?;
    if before.len() != after.len() {
        report(
            "warning",
            format_args!("{} queries can be planned before redaction, and {} after", before.len(), after.len()),
        );
        return Ok(bundle);
    }
    for ((place, before), (_, after)) in before.iter().zip(after) {
        if (after.elapsed() - before.elapsed()).abs() > 0.01 * before.elapsed() {
            report(
                "warning",
                format_args!("{}:{}: redaction changes the predicted cost of this query", place.file, place.line),
            );
        }
    }
    Ok(bundle)
}
