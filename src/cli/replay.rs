//! `spoolcast replay`.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use clap::ValueEnum;
use spoolcast::import::data::DataFolder;
use spoolcast::rules::Selection;
use spoolcast::{Error, ReplayedPlan, Replayer, Result, ScriptQuery, Statement};

use super::Status;
use super::args::{Format, InputArgs, OutputArgs, SearchArgs, forget_left_out, spare, spare_sources};
use super::batch::{self, Answer, Closing};
use super::output::{Output, report, report_inputs};

/// Run each plan's steps over rows in CSV files, and compare its estimates with what each spool holds.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spoolcast replay examples/replay --data examples/replay/data --amps 8
  spoolcast replay examples/replay --data examples/replay/data --format csv

The files are never changed: INSERT, UPDATE, DELETE and MERGE change a copy in memory.")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    search: SearchArgs,
    /// The folder with a TABLE.csv for each table: a row of titles, then the rows. An empty cell is NULL.
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// With csv, the last statement's result or, if it changes a table, that table.
    #[arg(long, value_enum, default_value = "text", help_heading = "Output")]
    format: ReplayFormat,
    /// Write to this file instead of standard output. It is replaced only once the result is whole.
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Accepted as by the other commands, though statements are replayed one after another.
    #[arg(long, short, value_name = "N", hide = true)]
    jobs: Option<u16>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ReplayFormat {
    Text,
    Json,
    Csv,
}

pub fn run(args: Args) -> Result<Status> {
    let mut inputs = args.input.read()?;
    let planner = args.search.planner(Selection::Teradata)?;
    let folder = DataFolder::open(&args.data)?;
    forget_left_out(&mut inputs, &args.data);
    spare(args.output.as_deref(), folder.files())?;
    spare_sources(args.output.as_deref(), &inputs)?;
    let mut script = inputs.script()?;
    let mut replayer = Replayer::new(folder);
    let format = match args.format {
        ReplayFormat::Text => Format::Text,
        ReplayFormat::Json => Format::Json,
        ReplayFormat::Csv => {
            let csv = replayer.last_result_as_csv(&planner, &mut script, |warning| report("warning", warning))?;
            report_inputs(&script);
            let csv = csv.ok_or_else(|| Error::usage("the input has no statement to replay"))?;
            Output::write_whole(args.output.as_deref(), csv)?;
            return Ok(Status::Success);
        }
    };
    // Each statement needs the rows that those before it leave.
    let output = OutputArgs { format, output: args.output, jobs: Some(1) };
    let replayer = Mutex::new(replayer);
    let answer = |query: ScriptQuery| replayer.lock().unwrap_or_else(PoisonError::into_inner).compare(&planner, query);
    batch::run(script, &output, answer, |_| Closing::default())
}

impl Answer for ReplayedPlan {
    type Tally = ();

    fn text(&self, _: &Statement) -> String {
        self.to_string()
    }

    fn tally(&self, _: &Statement) {}
}
