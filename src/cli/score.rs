//! `spoolcast score`.

use std::path::PathBuf;

use clap::ValueEnum;
use spoolcast::Result;
use spoolcast::rules::Selection;

use super::Status;
use super::args::{InputArgs, SearchArgs, spare_sources};
use super::output::{Output, pretty_json, report_all};

/// Say how often the model predicts the real plans of your system, and list what it misses.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spoolcast score examples/score
  spoolcast score schema.sql stats.csv explains.log --amps 240
  spoolcast score ddl/ dbql-explain.csv dbql-sql.csv --misses to-send.json")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    search: SearchArgs,
    #[arg(long, value_enum, default_value = "text", help_heading = "Output")]
    format: ScoreFormat,
    /// Write to this file instead of standard output. It is replaced only once the result is whole.
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Also write a redacted bundle of the plans that were missed. See docs/score.md.
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    misses: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ScoreFormat {
    Text,
    Json,
    /// One page that works offline.
    Html,
}

pub fn run(args: Args) -> Result<Status> {
    let mut inputs = args.input.read()?;
    inputs.add_plans_of_folders();
    for path in [&args.output, &args.misses] {
        spare_sources(path.as_deref(), &inputs)?;
    }
    let score = args.search.planner(Selection::Teradata)?.score(inputs)?;
    report_all("warning", &score.warnings);
    if let Some(path) = &args.misses {
        let misses = score.redacted_misses();
        report_all("warning", &misses.warnings);
        if misses.bundle.sources.is_empty() {
            report_all("note", [format!("no plan was missed, so {} is not written", path.display())]);
        } else {
            Output::write_whole(Some(path), misses.bundle.to_json())?;
        }
    }
    let content = match args.format {
        ScoreFormat::Text => score.to_string(),
        ScoreFormat::Json => pretty_json(&score),
        ScoreFormat::Html => score.page().html(),
    };
    Output::write_whole(args.output.as_deref(), content)?;
    Ok(if score.is_success() { Status::Success } else { Status::Faulty })
}
