//! `spoolcast simulate`.

use std::path::PathBuf;

use rand::SeedableRng;
use rand_pcg::Pcg64;
use serde::Serialize;
use spoolcast::catalog::Priority;
use spoolcast::model::simulate::{Contender, Outcome, Simulator, Spread, Workload};
use spoolcast::report::{Grid, words};
use spoolcast::simulation::{LoggedWorkload, Mix, Rate, plot, priority_named, seconds_of};
use spoolcast::{Error, Inputs, Planner, Result, System};

use super::args::InputArgs;
use super::log_args::{FilterArgs, LogFiles, ReportArgs, catalog_of};
use super::output::{Output, report, report_inputs};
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
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Parsing engines, each with caches of its own.
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=2048))]
    engines: u16,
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
    let seconds = count.parse::<f64>().ok().zip(seconds_of(&text[count.len()..])).map(|(count, unit)| count * unit);
    seconds
        .filter(|seconds| (1.0..=1e8).contains(seconds))
        .ok_or_else(|| Error::usage("it must be from 1 s to 1e8 s, such as 90, 30min or 8h"))
}

fn factor(text: &str) -> Result<f64> {
    text.parse()
        .ok()
        .filter(|factor| (1e-3..=1e6).contains(factor))
        .ok_or_else(|| Error::usage("it must be from 0.001 to 1000000"))
}

fn assignment(text: &str) -> Result<(String, Priority)> {
    let (name, priority) = text.rsplit_once('=').ok_or_else(|| Error::usage("it has no `=`"))?;
    Ok((name.into(), priority_named(priority)?))
}

#[derive(Serialize)]
struct Simulated {
    amps: u32,
    /// The most worker tasks that ordinary new and spawned work may hold.
    ordinary_awts: u32,
    notes: Vec<String>,
    #[serde(flatten)]
    outcome: Outcome,
}

pub fn run(args: Args) -> Result<Status> {
    let (logs, inputs) =
        LogFiles::sort(&args.input, &args.input.files, &[args.report.output.as_deref(), args.plot.as_deref()])?;
    // The simulator draws from the seed itself.
    let mut random = Pcg64::seed_from_u64(!args.seed);
    let (mut status, mut notes) = (Status::Success, Vec::new());
    let (system, mut workload) = match logs.is_empty() {
        true => at_rates(&args, inputs, &mut random, &mut status, &mut notes)?,
        false => as_logged(&args, &logs, inputs, &mut notes)?,
    };
    if workload.arrivals.is_empty() {
        return Err(Error::usage("nothing arrives in that time; raise --rate or --duration"));
    }
    workload.add_other_work(&system, &mut random)?;
    let mut simulator = Simulator::new(&system, args.seed);
    simulator.parsers.engines = args.engines.into();
    simulator.check(&workload)?;
    let bar = progress::bar("Simulating", 1000);
    let outcome = simulator.run(&workload, |share| bar.set_position((1000.0 * share) as u64));
    drop(bar);
    let ordinary_awts = system.load.ordinary_awts();
    if let Some(path) = &args.plot {
        Output::write_whole(Some(path), plot::svg(&outcome.timeline, ordinary_awts))?;
    }
    args.report.write(&Simulated { amps: system.amps, ordinary_awts, notes, outcome }, Simulated::text).map(|()| status)
}

fn at_rates(
    args: &Args,
    inputs: Inputs,
    random: &mut Pcg64,
    status: &mut Status,
    notes: &mut Vec<String>,
) -> Result<(System, Workload)> {
    if args.speedup.is_some() || !args.priority.is_empty() || args.filter.log().filter != Default::default() {
        return Err(Error::usage("--speedup, --priority and the filters need a query log among the files"));
    }
    let (mut script, mut mix, planner) = (inputs.script()?, Mix::default(), Planner::default());
    for error in script.by_ref().filter_map(|statement| mix.add(&planner, &statement).err()) {
        report("error", error);
        *status = Status::Faulty;
    }
    report_inputs(&script);
    let (system, mut rates) = (System::clone(&script.catalog().system), args.rate.clone());
    if rates.is_empty() {
        rates.push(mix.busy_rate(&system)?);
        notes.push(format!("no --rate was given, so the queries arrive at {:.3}/min", 60.0 * rates[0].per_second));
    }
    let workload = mix.workload(&rates, args.duration.unwrap_or(3600.0), &system, random)?;
    Ok((system, workload))
}

fn as_logged(args: &Args, logs: &LogFiles, inputs: Inputs, notes: &mut Vec<String>) -> Result<(System, Workload)> {
    if !args.rate.is_empty() || args.duration.is_some() {
        return Err(Error::usage(
            "a query log sets the arrivals, so --rate and --duration do not apply; see --speedup and --until",
        ));
    }
    let (catalog, planner, mut log) = (catalog_of(inputs)?, Planner::default(), args.filter.log());
    let mut logged = LoggedWorkload::new(&catalog, &planner, &args.priority);
    log.required.push("StartTime");
    logs.read(&catalog.system, &mut log, |entry, _| logged.add(entry))?;
    log.require_rows()?;
    let (planned, left_out, workload) = (logged.planned, logged.left_out, logged.finish(args.speedup.unwrap_or(1.0))?);
    notes.push(format!(
        "{planned} of {} have the steps of a plan; any other runs as one step",
        words::plural(workload.requests.len(), "shape")
    ));
    notes.extend(
        (left_out > 0)
            .then(|| format!("left out as a CALL or for lack of a start time: {}", words::plural(left_out, "row"))),
    );
    Ok((System::clone(&catalog.system), workload))
}

impl Simulated {
    fn text(&self) -> String {
        let Outcome { caches, .. } = &self.outcome;
        let (outcome, count) = (&self.outcome, |count: u64| words::count(count as f64));
        let mut grid = Grid::new(&[
            "Priority",
            ">Arrived",
            ">Unfinished",
            ">Per minute",
            ">Latency p50",
            ">p95",
            ">p99",
            ">Wait mean",
            ">p50",
            ">p95",
            ">p99",
        ]);
        for service in &outcome.priorities {
            let unfinished =
                Some(service.arrived - service.completed).filter(|&left| left > 0).map(|left| count(left as u64));
            let head = [
                service.priority.name().into(),
                count(service.arrived as u64),
                unfinished.unwrap_or_default(),
                format!("{:.1}", 60.0 * service.throughput),
            ];
            let (Spread { p50, p95, p99, .. }, wait) = (service.latency_s, service.wait_s);
            grid.row(
                head.into_iter().chain([p50, p95, p99, wait.mean, wait.p50, wait.p95, wait.p99].map(words::seconds)),
            );
        }
        let mut lines = vec![format!(
            "{} of arrivals on {}.",
            words::seconds(outcome.seconds),
            words::plural(self.amps as usize, "AMP")
        )];
        lines.extend(
            outcome
                .no_steady_state
                .iter()
                .map(|why| format!("No steady state: {why}. The figures worsen with the duration.")),
        );
        lines.push(format!("\n{grid}"));
        lines.push(format!(
            "Asked of the busiest AMP: {:.0}% of its CPU, {:.0}% of its disk.",
            100.0 * outcome.cpu_load,
            100.0 * outcome.disk_load
        ));
        lines.push(format!(
            "Worker tasks in use: at most {} on an AMP; Work00 and Work01 together may hold {}.",
            outcome.peak_awts, self.ordinary_awts
        ));
        lines.push(format!("  {}", plot::sparkline(&outcome.timeline, self.ordinary_awts)));
        lines.extend(
            (outcome.refusals > 0).then(|| format!("Flow control refused a step {} times.", count(outcome.refusals))),
        );
        if let Some(first) = &outcome.first_overtake {
            let named =
                |it: &Contender| format!("{} ({}, arrived at {:.1} s)", it.name, it.priority.name(), it.arrived_s);
            lines.push(format!(
                "A newer request got a worker task before an older one {} times. First at {:.1} s, on AMP {}:",
                count(outcome.overtakes),
                first.time_s,
                first.amp
            ));
            lines.push(format!("  {} overtook {}.", named(&first.newer), named(&first.older)));
        }
        let hits = |hits: u64, misses: u64| format!("{} hits, {} misses", count(hits), count(misses));
        let (plans, tables) =
            (hits(caches.request_hits, caches.request_misses), hits(caches.dictionary_hits, caches.dictionary_misses));
        lines.push(format!("Request caches: {plans}. Dictionary caches: {tables}."));
        lines.extend((caches.spoils > 0).then(|| {
            format!(
                "Spoils: {}. Optimizations under way that kept the older statistics: {}.",
                count(caches.spoils),
                count(caches.outdated_plans)
            )
        }));
        lines.extend(self.notes.iter().map(|note| format!("Note: {note}.")));
        lines.join("\n") + "\n"
    }
}
