//! Runs the experiments.

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use clap::builder::PossibleValuesParser;
use spoolcast::{Source, System};
use spoolcast_experiments::harness::{Report, Setup};
use spoolcast_experiments::studies::ALL;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Run experiments, and write their tables, plots and conclusions.
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Examples:
  spoolcast-experiments
  spoolcast-experiments search misestimates --workloads workloads"
)]
struct Args {
    /// The experiments to run; by default all.
    #[arg(value_parser = PossibleValuesParser::new(ALL.iter().map(|experiment| experiment.name)))]
    names: Vec<String>,
    /// The folder whose subfolders `tpcds` and `job` hold those workloads, as convert.py writes them.
    #[arg(long, value_name = "DIR")]
    workloads: Option<PathBuf>,
    /// The folder for the results, each in a subfolder of its own.
    #[arg(long, short, value_name = "DIR", default_value = "target/experiments")]
    output: PathBuf,
    /// A system description, for example with calibrated coefficients.
    #[arg(long, value_name = "FILE")]
    system: Option<PathBuf>,
    /// The seed of all that is random.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Use sizes that show only whether everything runs.
    #[arg(long)]
    quick: bool,
    /// Skip the reruns with the assumed coefficients halved and doubled.
    #[arg(long)]
    once: bool,
    /// A Python that has the duckdb package.
    #[arg(long, value_name = "PROGRAM", default_value = if cfg!(windows) { "python" } else { "python3" })]
    python: PathBuf,
}

fn run(Args { names, workloads, output, system, seed, quick, once, python }: Args) -> Result<()> {
    if let Some(folder) = &workloads {
        let has_one = ["tpcds", "job"].iter().any(|name| folder.join(name).is_dir());
        ensure!(has_one, "{} has no subfolder `tpcds` or `job`", folder.display());
    }
    let system = match system {
        Some(path) => System::from_toml(&Source::read(&path)?.text).with_context(|| path.display().to_string())?,
        None => System::default(),
    };
    let setup = Setup { system, seed, quick, once, workloads, python };
    for experiment in ALL.iter().filter(|it| names.is_empty() || names.iter().any(|name| name == it.name)) {
        let report = Report::of(experiment, &setup).with_context(|| format!("experiment `{}`", experiment.name))?;
        report.write(&output.join(experiment.name))?;
        // The files are the result, so a closed pipe does not stop the run.
        _ = writeln!(stdout(), "{report}");
    }
    _ = writeln!(stdout(), "The results are in {}.", output.display());
    Ok(())
}

fn main() -> ExitCode {
    match run(Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
