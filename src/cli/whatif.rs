//! `spoolcast whatif`.

use serde::Serialize;
use spoolcast::report::Section;
use spoolcast::{BeforeAndAfter, Difference, Error, Result, ScriptQuery, Statement};

use super::Status;
use super::args::OutputArgs;
use super::batch::{self, Answer, Closing};
use super::output::report_all;
use super::workload::WorkloadArgs;

/// Compare plans and costs before and after a change.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spoolcast whatif examples/case-key --change amps=1000
  spoolcast whatif schema.sql stats.csv queries/ --change lineitem.primary_index=l_partkey --summary
  spoolcast whatif schema.sql stats.csv queries/ --with new-design.sql --weight q05=24")]
pub struct Args {
    #[command(flatten)]
    workload: WorkloadArgs,
    #[command(flatten)]
    output: OutputArgs,
    /// Print only the winners and losers, without plans.
    #[arg(long, conflicts_with = "format", help_heading = "Output")]
    summary: bool,
}

#[derive(Serialize)]
struct Compared {
    #[serde(flatten)]
    plans: BeforeAndAfter,
    #[serde(skip)]
    is_shown: bool,
}

pub fn run(args: Args) -> Result<Status> {
    let (inputs, changes) = args.workload.read(args.output.output.as_deref())?;
    if changes.is_empty() {
        return Err(Error::usage("say what changes, with --change KEY=VALUE or --with FILE"));
    }
    let rerun = args.workload.workload(inputs.clone())?.as_it_is().with(changes)?;
    report_all("warning", rerun.notes());
    let answer = |query: ScriptQuery| {
        let plans = rerun.compare(query)?;
        Ok(Compared { is_shown: !args.summary && plans.is_worth_showing(), plans })
    };
    let close = |differences: Vec<Option<Difference>>| {
        let comparison = rerun.comparison(differences.into_iter().flatten().collect());
        let text = match comparison.statements.len() {
            0 => String::new(),
            1 if !args.summary => comparison.summary() + "\n",
            _ => comparison.to_string(),
        };
        Closing::from(text).with("comparison", comparison.totals())
    };
    let status = batch::run(inputs.script()?, &args.output, answer, close)?;
    rerun.check_aliases()?;
    Ok(status)
}

impl Answer for Compared {
    type Tally = Option<Difference>;

    fn is_shown(&self) -> bool {
        self.is_shown
    }

    fn text(&self, _: &Statement) -> String {
        self.plans.to_string()
    }

    fn section(&self, statement: &Statement) -> Section {
        self.plans.section(statement.text())
    }

    fn tally(&self, _: &Statement) -> Self::Tally {
        self.plans.difference.clone()
    }
}
