//! `spoolcast calibrate`.

use itertools::Itertools;
use spoolcast::calibration::{Calibration, Calibrator, Fitted};
use spoolcast::model::calibrate::Verdict;
use spoolcast::report::Grid;
use spoolcast::{Planner, Result};

use super::Status;
use super::args::InputArgs;
use super::log_args::{FilterArgs, Format, LogFiles, ReportArgs, catalog_of};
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
    let (files, inputs) = LogFiles::sort(&args.input, &args.input.files, &[args.report.output.as_deref()])?;
    let (files, catalog, planner) = (files.require(&args.input.files)?, catalog_of(inputs)?, Planner::default());
    let (mut calibrator, mut log) = (Calibrator::new(&catalog, &planner), args.filter.log());
    calibrator.scale_rest = args.scale_rest;
    files.read(&catalog.system, &mut log, |entry, log| calibrator.add(entry, log))?;
    let calibration = calibrator.finish(&log)?;
    let account = account(&calibration, args.scale_rest);
    let comments = account.lines().map(|line| format!("# {line}").trim_end().to_owned()).join("\n");
    args.report.write(&calibration, |calibration| format!("{comments}\n\n{}", calibration.system.to_toml()))?;
    if args.report.output.is_some() && args.report.format == Format::Text {
        Output::write_whole(None, account)?;
    }
    Ok(Status::Success)
}

fn account(Calibration { rows, cpu, io, notes, .. }: &Calibration, scale_rest: bool) -> String {
    let mut parts = Vec::new();
    if cpu.is_some() {
        let left_out = [
            (rows.left_out.cut_off, "cut off"),
            (rows.left_out.aborted, "aborted"),
            (rows.left_out.calls, "CALL"),
            (rows.unplanned, "without a plan"),
            (rows.surplus, "surplus"),
        ];
        let left_out = left_out.iter().filter(|(count, _)| *count > 0).map(|(count, why)| format!("{count} {why}"));
        let left_out = left_out.reduce(|list, next| format!("{list}, {next}")).unwrap_or("none".into());
        parts
            .push(format!("{} requests used, {} of them step by step. Left out: {left_out}.", rows.used, rows.by_step));
        parts.extend(rows.first_planning_error.iter().map(|message| {
            format!("The first that could not be planned: {}", spoolcast::report::words::clip(message, 200))
        }));
    }
    parts.extend(
        [("CPU", cpu), ("I/O", io)]
            .into_iter()
            .filter_map(|(title, fitted)| Some(section(title, fitted.as_ref()?, scale_rest))),
    );
    parts.extend(notes.iter().map(|note| format!("Note: {note}.")));
    parts.iter().map(|part| part.trim_end()).join("\n\n") + "\n"
}

fn section(title: &str, Fitted { settings, before, fit }: &Fitted, scale_rest: bool) -> String {
    let mut grid = Grid::new(&["Setting", ">Before", ">Fitted", ">Standard error"]);
    let (mut unused, mut confounded) = (Vec::new(), Vec::new());
    for (key, before, after, verdict) in itertools::izip!(settings, before, &fit.coefficients, &fit.verdicts) {
        match verdict {
            Verdict::Fitted { standard_error } => grid.row([
                key.clone(),
                format!("{before:.2e}"),
                format!("{after:.2e}"),
                format!("{standard_error:.1e}"),
            ]),
            Verdict::Unused => unused.push(key),
            Verdict::Confounded => confounded.push(key),
        }
    }
    let mut text = format!(
        "{title}: fitted to {} measurements, {} of them outliers. On {} of other statements, predictions are off by a\n\
         median factor of {:.2} before and {:.2} after (95th percentile: {:.2} and {:.2}).\n",
        fit.fitted_runs,
        fit.outliers,
        fit.held_out_runs,
        fit.error_before.p50,
        fit.error_after.p50,
        fit.error_before.p95,
        fit.error_after.p95
    );
    text += &if fit.improves { grid.to_string() } else { "That is no better, so nothing is changed.\n".into() };
    if !unused.is_empty() {
        text += &format!("Left alone, as the log has too little of this work: {}.\n", unused.iter().format(", "));
    }
    if !confounded.is_empty() {
        let fate = if scale_rest { "Scaled together" } else { "Left alone" };
        text += &format!("{fate}, as the log cannot tell them apart: {}.\n", confounded.iter().format(", "));
    }
    if let Some(factor) = fit.rest_factor {
        let hint = if scale_rest { "" } else { "; --scale-rest applies that factor" };
        text += &format!("Together those explain {factor:.2} times what they predicted{hint}.\n");
    }
    text
}
