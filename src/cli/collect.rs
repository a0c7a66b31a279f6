//! `spoolcast collect`.

use std::path::PathBuf;

use spoolcast::import::data::DataFolder;
use spoolcast::{Error, LeftOut, Result, TableFiles};

use super::args::{InputArgs, forget_left_out, spare, spare_sources};
use super::output::{Output, report, report_all};
use super::{Status, progress};

/// Compute statistics, with histograms and frequent values, from rows in CSV files.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  spoolcast collect examples/collect/schema.sql --data examples/collect/data --output statistics.sql")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// The folder with a TABLE.csv for each table: a row of titles, then the rows. An empty cell is NULL.
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Write to this file instead of standard output. It is replaced only once the result is whole.
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Status> {
    let mut inputs = args.input.read()?;
    let folder = DataFolder::open(&args.data)?;
    forget_left_out(&mut inputs, &args.data);
    spare_sources(args.output.as_deref(), &inputs)?;
    let script = inputs.script()?;
    report_all("warning", LeftOut::warnings(script.left_out()));
    let catalog = script.finish()?;

    let files = TableFiles::of(&catalog, &folder)?;
    for table in &files.tables_without_file {
        report("warning", format_args!("{} has no file in {}", table.name, args.data.display()));
    }
    spare(args.output.as_deref(), files.paths())?;
    for path in &files.files_without_table {
        report("warning", Error::in_file(path.display(), "no table has this name"));
    }
    if files.paths().len() == 0 {
        return Err(Error::in_file(args.data.display(), "the folder has no file for any table"));
    }
    let bar = progress::of_files("Reading rows", files.paths());
    let statistics = files.statistics_sql(|file| bar.wrap_read(file))?;
    drop(bar);
    Output::write_whole(args.output.as_deref(), statistics)?;
    Ok(Status::Success)
}
