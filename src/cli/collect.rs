//! `spoolcast collect`.

use std::path::PathBuf;

use itertools::Itertools;
use rayon::prelude::*;
use spoolcast::import::data::{self, DataFolder};
use spoolcast::import::write_values;
use spoolcast::{Error, LeftOut, Result};

use super::args::{InputArgs, forget_left_out, spare};
use super::output::{Output, report};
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
    let (mut inputs, folder) = (args.input.read()?, DataFolder::open(&args.data)?);
    forget_left_out(&mut inputs, &args.data);
    spare(args.output.as_deref(), inputs.sources.iter().map(|source| &source.name))?;
    let script = inputs.script()?;
    LeftOut::warnings(script.left_out()).iter().for_each(|warning| report("warning", warning));
    let catalog = script.finish()?;
    let mut jobs = Vec::new();
    for (_, table) in catalog.tables() {
        match folder.file_of(table)? {
            Some(path) => jobs.push((table, path)),
            None => report("warning", format_args!("{} has no file in {}", table.name, args.data.display())),
        }
    }
    let used: std::collections::HashSet<_> = jobs.iter().map(|(_, path)| *path).collect();
    spare(args.output.as_deref(), &used)?;
    folder
        .files()
        .filter(|path| !used.contains(path))
        .for_each(|path| report("warning", Error::in_file(path.display(), "no table has this name")));
    if jobs.is_empty() {
        return Err(Error::in_file(args.data.display(), "the folder has no file for any table"));
    }
    let bar = progress::bar("Reading rows", jobs.iter().map(|(_, path)| progress::size(path)).sum());
    let collected = jobs.par_iter().map(|(table, path)| {
        let statistics = data::collect(table, &path.display().to_string(), bar.wrap_read(data::open(path)?))?;
        Ok(write_values(&table.name, &statistics))
    });
    let statements: Vec<_> = collected.collect::<Vec<Result<_>>>().into_iter().try_collect()?;
    drop(bar);
    Output::write_whole(args.output.as_deref(), statements.join("\n")).map(|()| Status::Success)
}
