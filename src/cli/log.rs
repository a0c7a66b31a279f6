//! `spoolcast log`.

use std::path::PathBuf;

use jiff::civil::DateTime;
use spoolcast::log::{Log, LogFiles, Measure, NOT_A_LOG, RankedLog, Ranking};
use spoolcast::{Error, LeftOut, Result, System};

use super::Status;
use super::args::InputArgs;
use super::log_args::{FilterArgs, ReportArgs, logs_and_catalog, read_log, separate_logs};
use super::output::report_all;

/// Rank the statements of a DBQL export by what they cost.
#[derive(clap::Args)]
#[command(after_help = "\
FILE is QryLogV, with DBQLSqlTbl for full texts. With definitions and statistics too, the worst statements are
planned and advised on.

Examples:
  spoolcast log examples/log/month.csv --by growth
  spoolcast log examples/log/month.csv examples/log/sql.csv examples/workload --top 3
  spoolcast log examples/log/bad-night.csv --baseline examples/log/good-night.csv")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// What to rank by.
    #[arg(long, value_enum, default_value = "cpu", conflicts_with = "baseline")]
    by: Measure,
    /// How many shapes to show.
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,
    /// Compare with this log of a good period. Repeat it for more files.
    #[arg(long, value_name = "FILE")]
    baseline: Vec<PathBuf>,
    /// What --from is to the log.
    #[arg(long, value_name = "TIME", requires = "baseline")]
    baseline_from: Option<DateTime>,
    /// What --until is to the log.
    #[arg(long, value_name = "TIME", requires = "baseline")]
    baseline_until: Option<DateTime>,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    report: ReportArgs,
}

pub fn run(args: Args) -> Result<Status> {
    let (files, catalog) = logs_and_catalog(&args.input, args.report.output.as_deref())?;
    let ranked = rank(&files, args.filter.log(), &catalog.system, args.by)?;
    let top = args.top as usize;
    if args.baseline.is_empty() {
        args.report.write(&ranked.worst(top, &catalog)?, ToString::to_string)?;
    } else {
        let baseline = rank_baseline(&args, &catalog.system)?;
        args.report.write(&ranked.against(baseline, top)?, ToString::to_string)?;
    }
    Ok(Status::Success)
}

fn rank(files: &LogFiles, mut log: Log, system: &System, by: Measure) -> Result<RankedLog> {
    let mut ranking = Ranking::new(system);
    log.required.extend(by.columns());
    read_log(files, system, &mut log, |entry, log| ranking.add(entry, log))?;
    RankedLog::new(ranking, &log, by)
}

fn rank_baseline(args: &Args, system: &System) -> Result<RankedLog> {
    let (files, others) = separate_logs(&args.baseline, &[args.report.output.as_deref()])?;
    if let Some(other) = others.sources.first() {
        return Err(Error::in_file(&other.name, format!("the baseline is not a query log: {NOT_A_LOG}")));
    }
    report_all("warning", LeftOut::warnings(&others.left_out));
    others.require_readable()?;
    let mut log = args.filter.log();
    log.filter.from = args.baseline_from;
    log.filter.until = args.baseline_until;
    rank(&files, log, system, args.by)
}
