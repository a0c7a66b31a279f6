//! `spoolcast simulate`.

use std::path::PathBuf;

use spoolcast::catalog::Priority;
use spoolcast::log::{Filter, LogFiles};
use spoolcast::simulation::{Arrivals, Rate, SimulationOptions, priority_named, seconds_of};
use spoolcast::{Error, Inputs, Result};

use super::args::InputArgs;
use super::log_args::{FilterArgs, ReportArgs, catalog_of, reading_bar, separate_logs};
use super::output::{Output, report, report_all, report_inputs};
use super::{Status, progress};

/// Simulate many queries at once on the AMPs' worker tasks and the parsers' caches.
#[derive(clap::Args)]
#[command(after_help = "\
The statements of the SQL files arrive at the rates given. If a DBQL export is among the files, its requests arrive instead.

Examples:
  spoolcast simulate examples/workload --rate lookups=20@tactical --rate reports=3/min --rate nightly=10/h@low
  spoolcast simulate examples/workload examples/log/bad-night.csv --speedup 4 --plot tasks.svg")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// How often statements arrive: all queries, those of one file, or the one at FILE:LINE. RATE is a number a second,
    /// or N/min or N/h [default: all queries, at about 70% load].
    #[arg(long, value_name = "[FILE=]RATE[@PRIORITY]", allow_negative_numbers = true)]
    rate: Vec<Rate>,
    /// For how long they arrive: seconds, or 30min or 8h [default: 1h].
    #[arg(long, value_name = "TIME", value_parser = duration, allow_negative_numbers = true)]
    duration: Option<f64>,
    #[arg(long, value_name = "N", default_value_t = SimulationOptions::default().seed)]
    seed: u64,
    /// Parsing engines, each with caches of its own.
    #[arg(long, value_name = "N", default_value_t = SimulationOptions::default().engines)]
    engines: usize,
    /// Draw the worker tasks in use and the backlog over time, as SVG.
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// The priority of a user, a workload or the query bands that contain NAME.
    #[arg(long, value_name = "NAME=PRIORITY", value_parser = assignment, help_heading = "Log")]
    priority: Vec<(String, Priority)>,
    /// Let the log's requests arrive this many times as fast.
    #[arg(long, value_name = "FACTOR", value_parser = factor, allow_negative_numbers = true, help_heading = "Log")]
    speedup: Option<f64>,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    report: ReportArgs,
}

fn duration(text: &str) -> Result<f64> {
    let count = text.trim_end_matches(char::is_alphabetic);
    match (count.parse::<f64>(), seconds_of(&text[count.len()..])) {
        (Ok(count), Some(unit)) if SimulationOptions::SECONDS.contains(&(count * unit)) => Ok(count * unit),
        _ => Err(Error::usage("it must be from 1 s to 1e8 s, such as 90, 30min or 8h")),
    }
}

fn factor(text: &str) -> Result<f64> {
    match text.parse() {
        Ok(factor) if SimulationOptions::SPEEDUPS.contains(&factor) => Ok(factor),
        _ => Err(Error::usage("it must be from 0.001 to 1000000")),
    }
}

fn assignment(text: &str) -> Result<(String, Priority)> {
    let (name, priority) = text.rsplit_once('=').ok_or_else(|| Error::usage("it has no `=`"))?;
    Ok((name.into(), priority_named(priority)?))
}

pub fn run(args: Args) -> Result<Status> {
    let (logs, inputs) = separate_logs(&args.input.files, &[args.report.output.as_deref(), args.plot.as_deref()])?;
    let inputs = args.input.configure(inputs);
    let options = SimulationOptions {
        rates: args.rate,
        seconds: args.duration,
        speedup: args.speedup,
        priorities: args.priority,
        seed: args.seed,
        engines: args.engines,
    };
    let (arrivals, status) = if logs.is_empty() {
        at_rates(inputs, &args.filter, &options)?
    } else {
        (as_logged(&logs, inputs, &args.filter, &options)?, Status::Success)
    };
    if arrivals.is_empty() {
        return Err(Error::usage("nothing arrives in that time; raise --rate or --duration"));
    }
    let mut show_progress = progress::of_shares("Simulating");
    let simulation = arrivals.simulate(move |done| _ = show_progress(done))?;
    if let Some(path) = &args.plot {
        Output::write_whole(Some(path), simulation.svg())?;
    }
    args.report.write(&simulation, ToString::to_string)?;
    Ok(status)
}

fn at_rates(inputs: Inputs, filter: &FilterArgs, options: &SimulationOptions) -> Result<(Arrivals, Status)> {
    options.check_for_script()?;
    if filter.log().filter != Filter::default() {
        return Err(Error::usage("the filters need a query log among the files"));
    }
    let mut script = inputs.script()?;
    let mut status = Status::Success;
    let arrivals = Arrivals::at_rates(&mut script, options, |fault| {
        report("error", fault);
        status = Status::Faulty;
        Ok(())
    });
    // These may say why nothing could arrive.
    report_inputs(&script);
    Ok((arrivals?, status))
}

fn as_logged(logs: &LogFiles, inputs: Inputs, filter: &FilterArgs, options: &SimulationOptions) -> Result<Arrivals> {
    options.check_for_log()?;
    let catalog = catalog_of(inputs)?;
    let mut log = filter.log();
    let bar = reading_bar(logs);
    let arrivals = Arrivals::as_logged(&catalog, logs, &mut log, options, |file| bar.wrap_read(file));
    drop(bar);
    report_all("warning", log.warnings(&catalog.system));
    arrivals
}
