//! `spoolcast log`.

use std::path::PathBuf;

use itertools::Itertools;
use jiff::civil::DateTime;
use serde::Serialize;
use spoolcast::advice::{Advisor, Finding};
use spoolcast::log::{self, Difference, Elapsed, Flags, Log, Measure, Ranking, Shape};
use spoolcast::model::Cost;
use spoolcast::report::{Grid, Symptom, read_explain, symptoms, words};
use spoolcast::{Catalog, Error, LeftOut, Result};

use super::Status;
use super::args::InputArgs;
use super::log_args::{FilterArgs, LogFiles, ReportArgs, catalog_of};
use super::output::report;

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

/// A whole log in figures.
#[derive(Serialize)]
struct Totals {
    rows: u64,
    filtered_out: u64,
    shapes: usize,
    period: Option<(DateTime, DateTime)>,
    cpu_s: f64,
    io: f64,
    elapsed: Option<Elapsed>,
    flags: Flags,
}

#[derive(Serialize)]
struct Ranked {
    totals: Totals,
    by: Measure,
    shapes: Vec<Worst>,
}

#[derive(Serialize)]
struct Worst {
    #[serde(flatten)]
    shape: Shape,
    /// Of the worst run.
    #[serde(skip_serializing_if = "Option::is_none")]
    predicted: Option<Cost>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_planned: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    findings: Vec<Finding>,
    /// What the real plan in DBQLExplainTbl shows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    symptoms: Vec<Symptom>,
}

#[derive(Serialize)]
struct Compared {
    baseline: Totals,
    totals: Totals,
    change: Elapsed,
    shapes: Vec<Difference>,
}

pub fn run(args: Args) -> Result<Status> {
    let (outputs, top) = ([args.report.output.as_deref()], args.top as usize);
    let (files, inputs) = LogFiles::sort(&args.input, &args.input.files, &outputs)?;
    let (files, catalog) = (files.require(&args.input.files)?, catalog_of(inputs)?);
    let needs_elapsed = args.by == Measure::Elapsed || !args.baseline.is_empty();
    let rank = |files: &LogFiles, mut log: Log| {
        let mut ranking = Ranking::new(&catalog.system);
        log.required.extend(args.by.columns());
        files.read(&catalog.system, &mut log, |entry, log| ranking.add(entry, log))?;
        log.require_rows()?;
        let (period, flags, shapes) = (ranking.period, ranking.flags, ranking.ranked(args.by));
        let elapsed = shapes.iter().filter_map(|shape| shape.elapsed).reduce(|a, b| a + b);
        if needs_elapsed && elapsed.is_none() {
            let columns = "ElapsedTime, TotalFirstRespTime, or StartTime and FirstRespTime";
            return Err(Error::new(
                spoolcast::ErrorKind::Input,
                format!("a log has no elapsed times; export {columns}"),
            ));
        }
        let (cpu_s, io) = shapes.iter().fold((0.0, 0.0), |(cpu, io), shape| (cpu + shape.cpu_s, io + shape.io));
        let (rows, filtered_out) = (log.kept, log.rows - log.kept);
        Ok((Totals { rows, filtered_out, shapes: shapes.len(), period, cpu_s, io, elapsed, flags }, shapes))
    };
    let (totals, shapes) = rank(&files, args.filter.log())?;
    if args.baseline.is_empty() {
        let shapes = diagnose(shapes.into_iter().take(top), &catalog)?;
        return args.report.write(&Ranked { totals, by: args.by, shapes }, Ranked::text).map(|()| Status::Success);
    }
    let (files, others) = LogFiles::sort(&args.input, &args.baseline, &outputs)?;
    if let Some(other) = others.sources.first() {
        return Err(Error::in_file(&other.name, format!("the baseline is not a query log: {}", log::NOT_A_LOG)));
    }
    LeftOut::warnings(&others.left_out).iter().for_each(|warning| report("warning", warning));
    others.left_out.iter().find_map(LeftOut::error).map_or(Ok(()), Err)?;
    let mut log = args.filter.log();
    (log.filter.from, log.filter.until) = (args.baseline_from, args.baseline_until);
    let (baseline, before) = rank(&files, log)?;
    let change = totals.elapsed.unwrap_or_default() - baseline.elapsed.unwrap_or_default();
    let shapes = log::compare(&before, &shapes).into_iter().take(top).collect();
    args.report.write(&Compared { baseline, totals, change, shapes }, Compared::text).map(|()| Status::Success)
}

/// Plans the worst run of each shape and advises on it. Together they are the workload that prices a change to a table.
fn diagnose(shapes: impl Iterator<Item = Shape>, catalog: &Catalog) -> Result<Vec<Worst>> {
    let (mut all, mut statements, mut owners) = (Vec::new(), Vec::new(), Vec::new());
    let has_tables = catalog.tables().next().is_some();
    for shape in shapes {
        let run = &shape.worst;
        let mut not_planned = (has_tables && !run.whole).then(|| "no run of it is whole".to_owned());
        if has_tables && run.whole {
            statements.extend(log::script_of(catalog, run.database.as_deref(), &run.text)?);
            not_planned = statements[owners.len()..].iter().find_map(|statement| Some(statement.read().err()?.message));
            owners.resize(statements.len(), all.len());
        }
        let real = run.explain.iter().filter_map(|text| read_explain(text).ok()).flatten();
        let symptoms = real.flat_map(|plan| symptoms(&plan)).collect();
        all.push(Worst { shape, predicted: None, not_planned, findings: Vec::new(), symptoms });
    }
    for (owner, queries) in owners.into_iter().zip(Advisor::default().advise(&statements)) {
        let worst = &mut all[owner];
        for advice in queries {
            match advice {
                Ok(advice) => {
                    worst.predicted = Some(worst.predicted.unwrap_or_default() + advice.plan.cost);
                    worst.findings.extend(advice.findings);
                }
                Err(error) => worst.not_planned = Some(error.message),
            }
        }
    }
    Ok(all)
}

impl Worst {
    fn remarks(&self) -> Vec<String> {
        let run = &self.shape.worst;
        let predicted = self.predicted.map(|cost| {
            let (cpu, io) = (words::seconds(cost.cpu()), words::short(cost.ios()));
            format!(
                "Predicted {cpu} CPU and {io} I/Os; its worst run used {} and {}.",
                words::seconds(run.cpu_s),
                words::short(run.io)
            )
        });
        let not_planned = self.not_planned.iter().map(|why| format!("Not planned: {why}."));
        let symptoms = self
            .symptoms
            .iter()
            .map(|symptom| format!("Step {} of its logged plan: {}", symptom.step, symptom.message));
        let findings = self.findings.chunk_by(|a, b| a.message == b.message).map(|same| {
            let fixes = same.iter().filter_map(|finding| {
                let saving =
                    finding.saving.map_or(String::new(), |share| format!(" (saves {})", words::percent(share)));
                Some(format!("\n  Fix{saving}: {}", finding.fix.as_ref()?.summary))
            });
            format!("- {}{}", same[0].message, fixes.format(""))
        });
        predicted.into_iter().chain(not_planned).chain(findings).chain(symptoms).collect()
    }
}

fn flagged(Flags { cut_off, aborted, calls }: Flags) -> String {
    let counts = [(cut_off, "cut off"), (aborted, "aborted"), (calls, "CALL")];
    counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, word)| format!("{} {word}", words::count(*count as f64)))
        .join(", ")
}

impl Totals {
    fn text(&self) -> String {
        let minute = |time: DateTime| time.strftime("%F %R");
        let period =
            self.period.map_or(String::new(), |(first, last)| format!(", {} to {}", minute(first), minute(last)));
        let (rows, shapes) = (words::plural(self.rows as usize, "request"), words::plural(self.shapes, "shape"));
        let mut text = format!(
            "{rows} of {shapes}{period}: {} CPU, {} I/Os.\n",
            words::seconds(self.cpu_s),
            words::short(self.io)
        );
        if self.filtered_out > 0 {
            text += &format!("The filters leave out {} more.\n", words::count(self.filtered_out as f64));
        }
        if self.flags != Flags::default() {
            text += &format!("Flagged: {}.\n", flagged(self.flags));
        }
        text
    }
}

impl Ranked {
    fn text(&self) -> String {
        let mut grid = Grid::new(&[
            ">#",
            ">Runs",
            ">CPU",
            ">Share",
            ">I/Os",
            ">Elapsed",
            ">Impact",
            ">Skew",
            ">PJI",
            ">UII",
            ">CPU a day",
            "Shape",
        ]);
        let mut remarks = String::new();
        for (rank, worst @ Worst { shape, .. }) in (1..).zip(&self.shapes) {
            let shown = |figure: Option<f64>, show: fn(f64) -> String| figure.map(show).unwrap_or_default();
            let flags =
                Some(flagged(shape.flags)).filter(|flags| !flags.is_empty()).map(|flags| format!("\n[{flags}]"));
            grid.row([
                rank.to_string(),
                words::count(shape.runs as f64),
                words::seconds(shape.cpu_s),
                shown(Some(shape.cpu_s / self.totals.cpu_s).filter(|share| share.is_finite()), words::percent),
                words::short(shape.io),
                shown(shape.elapsed.map(|elapsed| elapsed.total_s), words::seconds),
                shown(shape.impact_cpu_s, words::seconds),
                shown(shape.cpu_skew, words::percent),
                shown(shape.pji, |pji| format!("{pji:.1}")),
                shown(shape.uii, |uii| format!("{uii:.1}")),
                shown(shape.growth.map(|growth| growth.share_a_day), |share| format!("{:+.1}%", 100.0 * share)),
                shape_text(&shape.shape) + &flags.unwrap_or_default(),
            ]);
            let lines = worst.remarks();
            if !lines.is_empty() {
                remarks += &format!("\n{rank}. {}\n", lines.join("\n").replace('\n', "\n   "));
            }
        }
        format!("{}\n{grid}{remarks}", self.totals.text())
    }
}

fn shape_text(shape: &str) -> String {
    if shape.is_empty() { "(no text)".into() } else { words::clip(shape, 60) }
}

impl Compared {
    fn text(&self) -> String {
        let signed = |seconds: f64| {
            if seconds.abs() < 5e-4 {
                "0".into()
            } else {
                format!("{}{}", if seconds < 0.0 { '-' } else { '+' }, words::seconds(seconds.abs()))
            }
        };
        let parts = |change: Elapsed| [change.total_s, change.delay_s, change.work_s, change.unexplained_s].map(signed);
        let mut grid = Grid::new(&[">Runs", ">Elapsed", ">Change", ">Delay", ">Work", ">Unexplained", "Shape"]);
        let mut row = |runs: [u64; 2], elapsed: [Elapsed; 2], name: String| {
            let pairs =
                [runs.map(|runs| words::count(runs as f64)), elapsed.map(|elapsed| words::seconds(elapsed.total_s))];
            grid.row(
                pairs.map(|pair| pair.join(" > ")).into_iter().chain(parts(elapsed[1] - elapsed[0])).chain([name]),
            );
        };
        let sides = [&self.baseline, &self.totals];
        row(sides.map(|side| side.rows), sides.map(|side| side.elapsed.unwrap_or_default()), "(all)".into());
        self.shapes.iter().for_each(|each| row(each.runs, each.elapsed, shape_text(&each.shape)));
        format!(
            "Baseline: {}Log: {}\n{grid}\nDelay is time in the delay queue, and work what the busiest AMP's CPU and I/O explain.\n\
             Unexplained time is spent on locks, worker tasks or other work's turn.\n",
            self.baseline.text(),
            self.totals.text()
        )
    }
}
