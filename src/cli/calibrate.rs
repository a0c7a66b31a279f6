//! `spoolcast calibrate`.

use spoolcast::calibration::{Calibration, Calibrator};
use spoolcast::{Planner, Result};

use super::Status;
use super::args::{InputArgs, ReportFormat};
use super::log_args::{FilterArgs, ReportArgs, logs_and_catalog, read_log};
use super::output::Output;

/// Fit the cost coefficients to the CPU and I/O of a DBQL export, and write a system file.
#[derive(clap::Args)]
#[command(after_help = "\
FILE is QryLogV or QryLogStepsV, DBQLSqlTbl for full texts, ResUsageSawt for the load, and the definitions and
statistics of the tables that the logged statements read.

Example:
  spoolcast calibrate examples/log/month.csv examples/log/sql.csv examples/log/sawt.csv examples/workload -o site.toml")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Multiply the coefficients that the log cannot tell apart by one common factor, instead of leaving them alone.
    #[arg(long)]
    scale_rest: bool,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    report: ReportArgs,
}

pub fn run(args: Args) -> Result<Status> {
    let (files, catalog) = logs_and_catalog(&args.input, args.report.output.as_deref())?;
    let planner = Planner::default();
    let mut calibrator = Calibrator::new(&catalog, &planner);
    calibrator.scale_rest = args.scale_rest;
    let mut log = args.filter.log();
    read_log(&files, &catalog.system, &mut log, |entry, log| calibrator.add(entry, log))?;
    let calibration = calibrator.finish(&log)?;
    args.report.write(&calibration, Calibration::system_file)?;
    if args.report.output.is_some() && args.report.format == ReportFormat::Text {
        Output::write_whole(None, calibration.account())?;
    }
    Ok(Status::Success)
}
