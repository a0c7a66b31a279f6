//! `spoolcast rules`.

use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;
use spoolcast::replay::Harness;
use spoolcast::rule_library::{self, CheckOptions, CheckProgress, ProveOptions, RuleCheck, RuleProofs};
use spoolcast::rules::library;
use spoolcast::rules::smt::Z3;
use spoolcast::{Result, read_rules};

use super::args::{ReportFormat, thread_pool};
use super::output::{Output, pretty_json};
use super::{Status, progress};

/// List the rewrite rules, or test or prove their soundness.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spoolcast rules list
  spoolcast rules check --rules-file mine.rules --guards
  spoolcast rules check --cases 5000 --seed 7
  spoolcast rules check unnest-subquery move-translate --guards
  spoolcast rules prove --rules-file mine.rules")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List every rule, whether Teradata applies it itself, and whether it is proved or tested.
    List {
        #[arg(long, value_enum, default_value = "text")]
        format: ListFormat,
        /// List the rules of this file, instead of the library's.
        #[arg(long = "rules-file", value_name = "FILE")]
        rules_files: Vec<PathBuf>,
    },
    /// List the operators, guards and helpers that a rule file may name.
    Vocabulary,
    /// Run random statements on SQLite before and after each rule, and before and after the whole optimizer.
    Check(CheckArgs),
    /// Prove or refute patterns of scalars with Z3, which must be on PATH.
    Prove(ProveArgs),
}

#[derive(Clone, Copy, ValueEnum)]
enum ListFormat {
    Text,
    Json,
    Markdown,
}

#[derive(clap::Args)]
struct CheckArgs {
    /// Rules, or the properties random-members, printed-sql, losing-plans and plain-sqlite [default: all].
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Check the rules of this file, instead of the library's.
    #[arg(long = "rules-file", value_name = "FILE")]
    rules_files: Vec<PathBuf>,
    /// The statements to try for each.
    #[arg(long, value_name = "N", default_value_t = Harness::default().cases, value_parser = clap::value_parser!(u32).range(1..))]
    cases: u32,
    /// Another seed gives other statements.
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Also test the tests: drop each guard in turn, try the classic wrong rules, and expect a counterexample for each.
    #[arg(long)]
    guards: bool,
    #[arg(long, value_enum, default_value = "text")]
    format: ReportFormat,
    /// Threads to test on [default: one for each core].
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

#[derive(clap::Args)]
struct ProveArgs {
    /// Rules [default: each pattern of scalars].
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Prove the rules of this file, instead of the library's.
    #[arg(long = "rules-file", value_name = "FILE")]
    rules_files: Vec<PathBuf>,
    /// Also drop each `if` guard in turn, and look for a counterexample.
    #[arg(long)]
    guards: bool,
    /// The time that Z3 gets for each query.
    #[arg(long, value_name = "SECONDS", default_value_t = Z3::default().time_limit.as_secs(), value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    #[arg(long, value_enum, default_value = "text")]
    format: ProofFormat,
    /// Solvers to run at once [default: one for each core].
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum ProofFormat {
    Text,
    Json,
    /// The queries in SMT-LIB, unsolved. This needs no Z3.
    Smt,
}

pub fn run(args: Args) -> Result<Status> {
    match args.action {
        Action::List { format, rules_files } => list(format, &rules_files),
        Action::Vocabulary => Output::write_whole(None, rule_library::vocabulary()).map(|()| Status::Success),
        Action::Check(args) => check(args),
        Action::Prove(args) => prove(args),
    }
}

fn list(format: ListFormat, rules_files: &[PathBuf]) -> Result<Status> {
    let rules = if rules_files.is_empty() { library().collect() } else { read_rules(rules_files)? };
    let content = match format {
        ListFormat::Text => rule_library::text(&rules),
        ListFormat::Json => pretty_json(&rule_library::json(&rules)),
        ListFormat::Markdown => rule_library::markdown(&rules),
    };
    Output::write_whole(None, content)?;
    Ok(Status::Success)
}

fn check(args: CheckArgs) -> Result<Status> {
    let options = CheckOptions {
        names: args.names,
        own_rules: read_rules(&args.rules_files)?,
        cases: args.cases,
        seed: args.seed,
        guards: args.guards,
        // Only JSON shows those counterexamples.
        shrink_mutants: args.format == ReportFormat::Json,
    };
    let bar = progress::bar("Checking", 0);
    let show_progress = move |CheckProgress { doing, done, total }| {
        if done == 0 {
            bar.reset();
            bar.set_message(doing);
            bar.set_length(total as u64);
        }
        bar.set_position(done as u64);
    };
    let checked = thread_pool(args.jobs)?.install(|| RuleCheck::run(&options, show_progress))?;
    let content = match args.format {
        ReportFormat::Text => checked.to_string(),
        ReportFormat::Json => pretty_json(&checked),
    };
    Output::write_whole(None, content)?;
    Ok(if checked.passed() { Status::Success } else { Status::Faulty })
}

fn prove(args: ProveArgs) -> Result<Status> {
    let options = ProveOptions {
        names: args.names,
        own_rules: read_rules(&args.rules_files)?,
        guards: args.guards,
        z3: Z3 { time_limit: Duration::from_secs(args.timeout), ..Z3::default() },
    };
    if args.format == ProofFormat::Smt {
        Output::write_whole(None, options.smt_lib()?)?;
        return Ok(Status::Success);
    }
    let bar = progress::bar("Proving", 0);
    let show_progress = move |done: usize, total: usize| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    };
    let proofs = thread_pool(args.jobs)?.install(|| RuleProofs::run(&options, show_progress))?;
    let content = if args.format == ProofFormat::Json { pretty_json(&proofs) } else { proofs.to_string() };
    Output::write_whole(None, content)?;
    Ok(if proofs.passed() { Status::Success } else { Status::Faulty })
}
