//! `spoolcast sweep`.

use std::path::PathBuf;

use spoolcast::{Axis, Error, Result};

use super::args::pair;
use super::output::Output;
use super::workload::WorkloadArgs;
use super::{Status, progress};

/// Cost a query or workload over one or two settings, and find where its plan flips.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spoolcast sweep examples/case-key --vary amps=1..10000
  spoolcast sweep schema.sql stats.csv q08.sql --vary part.selectivity=1e-5..1:100 \\
      --vary orders.rows=0.01x..100x:100 --output q08.svg")]
pub struct Args {
    #[command(flatten)]
    workload: WorkloadArgs,
    /// A key of --change with its values, as A,B,C or LOW..HIGH[:POINTS][:log|:linear]. Give one or two.
    #[arg(long, required = true, value_name = "KEY=VALUES", value_parser = pair, help_heading = "Changes")]
    vary: Vec<(String, String)>,
    /// [default: by the extension of --output, else text]
    #[arg(long, value_parser = FORMATS, help_heading = "Output")]
    format: Option<String>,
    /// Write to this file instead of standard output.
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Threads to plan on [default: one for each core].
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), help_heading = "Output")]
    jobs: Option<u16>,
}

const FORMATS: [&str; 5] = ["text", "json", "csv", "svg", "html"];

pub fn run(args: Args) -> Result<Status> {
    let axis = |(key, values): &(String, String)| Axis::parse(key, values);
    let (x, y) = match &args.vary[..] {
        [x] => (axis(x)?, None),
        [x, y] => (axis(x)?, Some(axis(y)?)),
        _ => return Err(Error::usage("a sweep varies one or two settings")),
    };
    let (scenario, status) = args.workload.scenario(args.output.as_deref(), args.jobs)?;
    let sweep = scenario.sweep_watched(x, y, &mut progress::of_shares("Sweeping"))?;
    let extension = args.output.as_ref().and_then(|path| Some(path.extension()?.to_str()?.to_ascii_lowercase()));
    let content = match args.format.or(extension).as_deref() {
        Some("json") => serde_json::to_string(&sweep).expect("a sweep has only string keys") + "\n",
        Some("csv") => sweep.csv(),
        Some("svg") => sweep.svg(),
        Some("html") => sweep.html(),
        _ => sweep.to_string(),
    };
    Output::write_whole(args.output.as_deref(), content)?;
    Ok(status)
}
