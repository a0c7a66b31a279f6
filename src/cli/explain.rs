//! `spoolcast explain`.

use itertools::Itertools;
use serde::Serialize;
use spoolcast::model::Cost;
use spoolcast::report::{self, Diagram, Section, words};
use spoolcast::rules::{Firing, Selection};
use spoolcast::{Plan, Planned, Planner, Result, SearchSummary, Statement};

use super::Status;
use super::args::{InputArgs, OutputArgs, SearchArgs};
use super::batch::{self, Answer, Closing, Job};

/// Predict the plan of each statement as it is written.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spoolcast explain schema.sql stats.csv query.sql --amps 240
  spoolcast explain examples/charset --prose
  spoolcast explain examples/case-key --rules all --egraph | dot -Tsvg > egraph.svg")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    search: SearchArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    detail: Detail,
    /// Print each statement's e-graph as DOT, instead of its plan.
    #[arg(long, conflicts_with = "format", help_heading = "Output")]
    egraph: bool,
}

/// How much to say of a plan.
#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Detail {
    /// Also print the plan in the numbered prose of EXPLAIN.
    #[arg(long)]
    prose: bool,
    /// Show each step's work, and the best alternatives that lost.
    #[arg(long)]
    why: bool,
    /// List each firing of a rule.
    #[arg(long)]
    pub trace: bool,
}

/// A plan with the search that found it.
#[derive(Serialize)]
pub struct Explained {
    pub plan: Plan,
    pub search: SearchSummary,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    trace: Vec<Firing>,
    #[serde(skip)]
    detail: Detail,
    #[serde(skip)]
    planned: Planned,
}

pub fn run(args: Args) -> Result<Status> {
    let (inputs, planner) =
        (args.input.read()?, Planner { trace: args.detail.trace, ..args.search.planner(Selection::Teradata)? });
    args.output.check(&inputs)?;
    let plan = |job: Job| {
        let planned = planner.plan(job.catalog, job.query)?;
        Ok(Planned { seconds: planned.seconds + job.reading.as_secs_f64(), ..planned })
    };
    if args.egraph {
        let draw =
            |job: Job| plan(job).map(|planned| EGraph { dot: spoolcast::rules::dot(&planned.space, &planned.record) });
        return batch::run(inputs.script()?, &args.output, draw, |_| Closing::default());
    }
    batch::run(inputs.script()?, &args.output, |job| Explained::new(plan(job)?, &planner, args.detail), total)
}

/// The cost of a whole script.
pub fn total(costs: Vec<Cost>) -> Closing {
    let (count, cost) = (costs.len(), costs.into_iter().sum::<Cost>());
    let text = format!(
        "Predicted for all {count} statements: {} elapsed, {} CPU, {} I/Os, {} peak spool.\n",
        words::seconds(cost.elapsed()),
        words::seconds(cost.cpu()),
        words::short(cost.ios()),
        words::bytes(cost.spool())
    );
    let json = [("total".to_owned(), serde_json::json!(cost))].into_iter().collect();
    Closing { text: if count > 1 { text } else { String::new() }, json }
}

impl Explained {
    pub fn new(planned: Planned, planner: &Planner, detail: Detail) -> Result<Self> {
        let mut plan = match detail.why {
            true => planned.prepared.why(&planned.physical, &planned.catalog.system, &planner.options)?,
            false => planned.plan(),
        };
        // The counts are half of a plan's JSON.
        plan.steps.iter_mut().filter(|_| !detail.why).for_each(|step| step.work.clear());
        Ok(Self { plan, search: planned.search(), trace: planned.record.trace.clone(), detail, planned })
    }

    /// What a limit left out, if anything.
    fn shortfall(&self) -> Option<String> {
        self.search.shortfall().map(|what| format!("Note: the search was cut short: {what}."))
    }
}

impl Answer for Explained {
    type Tally = Cost;

    fn text(&self, _: &Statement) -> String {
        let mut parts = vec![report::table(&self.plan)];
        parts.extend(self.shortfall());
        parts.extend(self.detail.why.then(|| format!("\n{}", report::why(&self.plan, &self.planned.catalog.system))));
        parts.extend(self.detail.prose.then(|| format!("\n{}", report::prose(&self.plan))));
        let firings = self
            .trace
            .iter()
            .map(|it| format!("{}: {}\n    => {}", it.rule, words::clip(&it.before, 200), words::clip(&it.after, 200)));
        let counts = self.planned.record.fired.iter().map(|(rule, times)| format!("{} x{times}", rule.name));
        parts.extend(self.detail.trace.then(|| format!("\n{}\nFired: {}", firings.format("\n"), counts.format(", "))));
        parts.iter().map(|part| part.trim_end()).join("\n")
    }

    fn section(&self, statement: &Statement) -> Section {
        Section {
            summary: [report::summary(&self.plan)].into_iter().chain(self.plan.notes.clone()).collect(),
            plans: vec![Diagram::of_plan(&self.plan, "Plan")],
            listings: vec![("SQL".into(), statement.text().into()), ("EXPLAIN".into(), report::prose(&self.plan))],
            ..Section::default()
        }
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

    fn section(&self, _: &Statement) -> Section {
        Section::default()
    }

    fn tally(&self, _: &Statement) {}
}
