//! `spoolcast explain`.

use serde::Serialize;
use spoolcast::model::Cost;
use spoolcast::report::{self, Section};
use spoolcast::rules::Selection;
use spoolcast::{Detail, Explained, Planner, Result, Script, ScriptQuery, Statement};

use super::Status;
use super::args::{InputArgs, OutputArgs, SearchArgs};
use super::batch::{self, Answer, Closing};
use super::output::{self, Output};

/// Predict the plan of each statement as it is written.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spoolcast explain schema.sql stats.csv query.sql --amps 240
  spoolcast explain examples/charset --prose
  spoolcast explain examples/case-key --rules all --egraph | dot -Tsvg > egraph.svg
  spoolcast explain examples/case-key --rules all --egraph=json -o egraph.json")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    search: SearchArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    detail: DetailArgs,
    /// Print each statement's e-graph instead of its plan.
    #[arg(long, value_enum, value_name = "AS", num_args = 0..=1, require_equals = true, default_missing_value = "dot")]
    #[arg(conflicts_with = "format", help_heading = "Output")]
    egraph: Option<EGraphFormat>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum EGraphFormat {
    /// For Graphviz.
    Dot,
    /// That of egraph-serialize, with costs, which extraction-gym reads.
    Json,
}

/// How much to say of a plan.
#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct DetailArgs {
    /// Also print the plan in the numbered prose of EXPLAIN.
    #[arg(long)]
    prose: bool,
    /// Show each step's work, the best alternatives that lost, and how a rewrite was derived.
    #[arg(long)]
    why: bool,
    /// List each firing of a rule.
    #[arg(long)]
    pub trace: bool,
}

impl DetailArgs {
    pub fn detail(self) -> Detail {
        Detail { prose: self.prose, why: self.why }
    }
}

pub fn run(args: Args) -> Result<Status> {
    let inputs = args.input.read()?;
    let planner = Planner { trace: args.detail.trace, ..args.search.planner(Selection::Teradata)? };
    args.output.check(&inputs)?;
    let script = inputs.script()?;
    match args.egraph {
        None => batch::run(script, &args.output, |query| planner.explain(query, args.detail.detail()), closing),
        Some(EGraphFormat::Dot) => {
            let draw = |query: ScriptQuery| {
                let planned = planner.plan_query(query)?;
                let added_by = |member| planned.record.added_by(member).map(|rule| rule.name);
                Ok(EGraph { dot: report::egraph_dot(&planned.space, added_by) })
            };
            batch::run(script, &args.output, draw, |_| Closing::default())
        }
        Some(EGraphFormat::Json) => export_egraph(script, &planner, &args.output),
    }
}

/// Writes one e-graph for all statements, since a file of that format holds no more.
fn export_egraph(mut script: Script, planner: &Planner, output: &OutputArgs) -> Result<Status> {
    let mut status = Status::Success;
    let mut plans = Vec::new();
    for statement in script.by_ref() {
        for entry in statement.answer(|query| planner.plan_query(query)) {
            if let Some(error) = entry.error {
                output::report("error", error);
                status = Status::Faulty;
            }
            plans.extend(entry.answer);
        }
    }
    output::report_inputs(&script);
    Output::write_whole(output.output.as_deref(), output::pretty_json(&planner.serialized_egraph(&plans)?))?;
    Ok(status)
}

fn closing(costs: Vec<Cost>) -> Closing {
    Closing::from(report::script_total(&costs)).with("total", costs.into_iter().sum::<Cost>())
}

impl Answer for Explained {
    type Tally = Cost;

    fn text(&self, _: &Statement) -> String {
        self.to_string()
    }

    fn section(&self, statement: &Statement) -> Section {
        Explained::section(self, statement.text())
    }

    fn tally(&self, _: &Statement) -> Cost {
        self.plan.cost
    }
}

#[derive(Serialize)]
struct EGraph {
    dot: String,
}

impl Answer for EGraph {
    type Tally = ();
    const HEADING: &str = "//";

    fn text(&self, _: &Statement) -> String {
        self.dot.clone()
    }

    fn tally(&self, _: &Statement) {}
}
