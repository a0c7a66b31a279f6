//! `spoolcast verify`.

use std::path::PathBuf;

use spoolcast::replay::verify::Verdict;
use spoolcast::rules::Selection;
use spoolcast::{Result, Source, VerifyOptions};

use super::Status;
use super::args::{InputArgs, ReportFormat, SearchArgs, forget_left_out, spare, spare_sources};
use super::output::{Output, pretty_json, report_inputs};

/// Say whether two statements are equivalent, with a proof or with rows that tell them apart.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spoolcast verify examples/verify/schema.sql --old examples/verify/old.sql --new examples/verify/not-in.sql
  spoolcast verify schema.sql stats.csv --old before.sql --new after.sql --format json

The exit status is 1 if they are different, and 0 if they are equivalent or that is unknown.")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// The file with the SELECT or DML statement as it was.
    #[arg(long, value_name = "FILE", help_heading = "Statements")]
    old: PathBuf,
    /// The file with the one that is to replace it.
    #[arg(long, value_name = "FILE", help_heading = "Statements")]
    new: PathBuf,
    #[command(flatten)]
    search: SearchArgs,
    /// Do N times the usual work before giving up.
    #[arg(long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u16).range(1..), help_heading = "Search")]
    effort: u16,
    #[arg(long, value_enum, default_value = "text", help_heading = "Output")]
    format: ReportFormat,
    /// Write to this file instead of standard output. It is replaced only once the result is whole.
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Status> {
    let mut inputs = args.input.read()?;
    let planner = args.search.planner(Selection::All)?;
    spare_sources(args.output.as_deref(), &inputs)?;
    spare(args.output.as_deref(), [&args.old, &args.new])?;
    // The two may lie in a folder that is given for its tables.
    for path in [&args.old, &args.new] {
        forget_left_out(&mut inputs, path);
        let is_that_file = |name: &str| {
            path.canonicalize().is_ok_and(|own| std::fs::canonicalize(name).is_ok_and(|other| other == own))
        };
        inputs.sources.retain(|source| !(inputs.from_folders.contains(&source.name) && is_that_file(&source.name)));
    }
    let options = VerifyOptions { variables: inputs.variables.clone(), effort: args.effort };
    let mut script = inputs.script()?;
    script.run_to_end()?;
    report_inputs(&script);
    let verified = planner.verify(script.catalog(), Source::read(&args.old)?, Source::read(&args.new)?, &options)?;
    let content = match args.format {
        ReportFormat::Text => verified.to_string(),
        ReportFormat::Json => pretty_json(&verified),
    };
    Output::write_whole(args.output.as_deref(), content)?;
    Ok(if verified.verification.verdict == Verdict::Different { Status::Faulty } else { Status::Success })
}
