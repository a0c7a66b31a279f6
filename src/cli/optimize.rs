//! `spoolcast optimize`.

use itertools::Itertools;
use serde::Serialize;
use spoolcast::algebra::Action;
use spoolcast::model::Cost;
use spoolcast::report::{self, Diagram, Section, words};
use spoolcast::rules::Selection;
use spoolcast::{Plan, Planner, RealPlan, Reproduction, Result, Statement};

use super::Status;
use super::args::{FILLED_IN, InputArgs, OutputArgs, SearchArgs};
use super::batch::{self, Answer, Closing, Job};
use super::explain::{self, Detail, Explained};

/// Find equivalent SQL with a cheaper plan, and predict the gain.
#[derive(clap::Args)]
#[command(after_help = "\
A file of real EXPLAIN text among the inputs is compared with the model, and the gain is withheld if they differ.

Examples:
  spoolcast optimize examples/case-key
  spoolcast optimize schema.sql stats.csv query.sql --amps 240 --compare")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    search: SearchArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    detail: Detail,
    /// Also print a read-only query that finds any row on which the old and the new SELECT differ.
    #[arg(long, help_heading = "Output")]
    compare: bool,
}

#[derive(Serialize)]
struct Rewritten {
    #[serde(flatten)]
    best: Explained,
    as_written: Plan,
    sql: String,
    rules: Vec<&'static str>,
    /// The predicted share of the objective saved; none if the model does not reproduce the real plan.
    gain: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    real: Option<Reproduction>,
    assumptions: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    caveats: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    comparison: Option<String>,
}

pub fn run(args: Args) -> Result<Status> {
    let (mut inputs, planner) =
        (args.input.read()?, Planner { trace: args.detail.trace, ..args.search.planner(Selection::All)? });
    args.output.check(&inputs)?;
    let real_plans = inputs.take_real_plans()?;
    let has_variables = !inputs.variables.is_empty();
    let answer = |job: Job| {
        let start = std::time::Instant::now();
        let mut found = planner.optimize(job.catalog, &job.query, job.statement.text())?;
        found.best.seconds = (job.reading + start.elapsed()).as_secs_f64();
        let compares = args.compare && found.is_rewritten() && matches!(job.query.action, Action::Select { .. });
        let as_written = found.as_written.plan();
        let real = RealPlan::compare(&real_plans, &as_written);
        let mut comparison = None;
        if compares {
            match spoolcast::sql::comparison(job.catalog, job.statement.text(), &found.sql) {
                Ok(sql) => comparison = Some(sql),
                Err(why) => found.notes.push(why.message),
            }
        }
        if has_variables && found.is_rewritten() {
            found.assumptions.push(FILLED_IN.into());
        }
        Ok(Rewritten {
            comparison,
            gain: real.as_ref().is_none_or(Reproduction::is_reproduced).then(|| found.gain()),
            real,
            as_written,
            best: Explained::new(found.best, &planner, args.detail)?,
            sql: found.sql,
            rules: found.rules,
            assumptions: found.assumptions,
            caveats: found.notes,
        })
    };
    batch::run(inputs.script()?, &args.output, answer, total)
}

fn total(costs: Vec<[Cost; 2]>) -> Closing {
    let written: Cost = costs.iter().map(|[written, _]| *written).sum();
    let mut closing = explain::total(costs.iter().map(|[_, best]| *best).collect());
    if costs.len() > 1 {
        closing.text += &format!("As written they take {}.\n", words::seconds(written.elapsed()));
    }
    closing.json.insert("total_as_written".into(), serde_json::json!(written));
    closing
}

impl Rewritten {
    /// The gain, the rules and what they rest on.
    fn verdict(&self) -> Vec<String> {
        let [before, after] = [&self.as_written, &self.best.plan].map(|plan| words::seconds(plan.cost.elapsed()));
        let mut lines = match self.rules[..] {
            [] => vec!["No equivalent SQL is predicted to be cheaper than the statement as written.".into()],
            _ => vec![
                self.gain.map_or("The rewrite is equivalent, but its gain is unknown.".into(), |gain| {
                    format!(
                        "Predicted gain: {} (elapsed {before} as written, {after} rewritten).",
                        words::percent(gain)
                    )
                }),
                format!("Rules: {}.", self.rules.join(", ")),
                format!("Assumes: {}.", self.assumptions.join("; ")),
            ],
        };
        lines.extend(self.real.iter().map(Reproduction::verdict));
        lines.extend(self.caveats.iter().map(|caveat| format!("Note: {caveat}.")));
        lines
    }
}

impl Answer for Rewritten {
    type Tally = [Cost; 2];

    fn text(&self, statement: &Statement) -> String {
        let (best, verdict) = (self.best.text(statement), words::wrapped(&self.verdict().join("\n")));
        if self.rules.is_empty() {
            return format!("{best}\n\n{verdict}");
        }
        let written = report::table(&Plan { notes: Vec::new(), ..self.as_written.clone() });
        let comparison = self.comparison.iter().map(|sql| format!("-- Returns no rows if the two agree:\n{sql}"));
        let parts = [format!("As written:\n{written}"), format!("Rewritten:\n{best}"), self.sql.clone(), verdict];
        parts.into_iter().chain(comparison).map(|part| part.trim_end().to_owned()).join("\n\n")
    }

    fn section(&self, statement: &Statement) -> Section {
        let mut section = self.best.section(statement);
        section.summary.splice(0..0, self.verdict());
        if !self.rules.is_empty() {
            section.plans = Diagram::of_pair(&self.as_written, &self.best.plan, ["As written", "Rewritten"]);
            section.listings.insert(1, ("Rewritten SQL".into(), self.sql.clone()));
            section.listings.extend(self.comparison.clone().map(|sql| ("Comparison".into(), sql)));
        }
        section
    }

    fn tally(&self, _: &Statement) -> [Cost; 2] {
        [self.as_written.cost, self.best.plan.cost]
    }
}
