//! `spoolcast replay`.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;
use serde::{Serialize, Serializer};
use serde_json::json;
use spoolcast::algebra::{Action, Query, Value};
use spoolcast::import::data::DataFolder;
use spoolcast::model::physical::SpoolId;
use spoolcast::replay::{self, Measured};
use spoolcast::report::{Grid, Section, csv, words};
use spoolcast::rules::Selection;
use spoolcast::{Catalog, Error, Plan, Planner, Replayer, Result, Script, Statement};

use super::Status;
use super::args::{Format, InputArgs, OutputArgs, SearchArgs, forget_left_out, spare};
use super::batch::{self, Answer, Closing, Job};
use super::output::{Output, report, report_inputs};

/// The rows of a result that the text shows.
const SHOWN: usize = 10;

/// Run each plan's steps over rows in CSV files, and compare its estimates with what each spool holds.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spoolcast replay examples/replay --data examples/replay/data --amps 8
  spoolcast replay examples/replay --data examples/replay/data --format csv

The files are never changed: INSERT, UPDATE, DELETE and MERGE change a copy in memory.")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    search: SearchArgs,
    /// The folder with a TABLE.csv for each table: a row of titles, then the rows. An empty cell is NULL.
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// With csv, the last statement's result or, if it changes a table, that table.
    #[arg(long, value_parser = ["text", "json", "csv"], default_value = "text", help_heading = "Output")]
    format: String,
    /// Write to this file instead of standard output. It is replaced only once the result is whole.
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Accepted as by the other commands, though statements are replayed one after another.
    #[arg(long, short, value_name = "N", hide = true)]
    jobs: Option<u16>,
}

pub fn run(args: Args) -> Result<Status> {
    let (mut inputs, planner, folder) =
        (args.input.read()?, args.search.planner(Selection::Teradata)?, DataFolder::open(&args.data)?);
    forget_left_out(&mut inputs, &args.data);
    spare(args.output.as_deref(), folder.files())?;
    let format = if args.format == "json" { Format::Json } else { Format::Text };
    let output = OutputArgs { format, output: args.output, jobs: Some(1) };
    output.check(&inputs)?;
    if args.format == "csv" {
        return write_last_result(inputs.script()?, &planner, Replayer::new(folder), &output);
    }
    let replayer = Mutex::new(Replayer::new(folder));
    let answer = |job: Job| {
        let mut replayer = replayer.lock().unwrap_or_else(PoisonError::into_inner);
        Compared::new(&mut replayer, &planner, job.catalog, job.query)
    };
    batch::run(inputs.script()?, &output, answer, |_| Closing::default())
}

/// Stops at the first fault, since any statement may bear on the last one's result.
fn write_last_result(
    mut script: Script,
    planner: &Planner,
    mut replayer: Replayer,
    output: &OutputArgs,
) -> Result<Status> {
    let mut last = None;
    for statement in script.by_ref() {
        let reading = statement.read()?;
        for why in &reading.unplanned {
            report("warning", format_args!("{}: {why}", statement.file_and_line()));
        }
        let catalog = reading.catalog.as_ref().unwrap_or(&statement.catalog);
        for query in reading.queries.into_iter().filter(|query| !only_counts(query)) {
            let target = query.target();
            let replayed = planner.plan(catalog, query).and_then(|planned| replayer.run(&planned));
            let answer = replayed.map_err(|error| error.at(statement.place(0..0)))?.answer;
            last = Some((answer, target.map(|table| (catalog.clone(), table))));
        }
    }
    report_inputs(&script);
    let (answer, changed) = last.ok_or_else(|| Error::usage("the input has no statement to replay"))?;
    let answer = changed.map_or(answer, |(catalog, table)| replayer.database().contents(&catalog, table));
    let titles = answer.columns.iter().map(|(name, _)| name.to_string()).collect_vec();
    let rows = answer.rows.iter().map(|row| row.iter().map(cell).collect_vec());
    Output::write_whole(output.output.as_deref(), csv([titles].into_iter().chain(rows)))?;
    Ok(Status::Success)
}

/// COLLECT STATISTICS has a plan, but no result and no effect on rows.
fn only_counts(query: &Query) -> bool {
    matches!(query.action, Action::CollectStatistics { .. })
}

fn cell(value: &Value) -> String {
    if matches!(value, Value::Months(_) | Value::Microseconds(_)) { value.to_string() } else { format!("{value:#}") }
}

/// A plan, and what running it gave.
#[derive(Default, Serialize)]
struct Compared {
    #[serde(skip_serializing_if = "Option::is_none")]
    plan: Option<Plan>,
    /// Rows returned or changed.
    actual_rows: usize,
    actual_spools: Vec<Actual>,
    #[serde(rename = "result", serialize_with = "exactly", skip_serializing_if = "has_no_columns")]
    answer: replay::Answer,
}

fn has_no_columns(answer: &replay::Answer) -> bool {
    answer.columns.is_empty()
}

/// Decimals are strings, since most readers of JSON would round them to a float.
fn exactly<S: Serializer>(answer: &replay::Answer, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    let exact = |value: &Value| match *value {
        Value::Null => json!(null),
        Value::Integer(number) => json!(number),
        Value::Float(number) => json!(number.0),
        _ => json!(cell(value)),
    };
    let columns = answer.columns.iter().map(|(name, _)| name.as_str()).collect_vec();
    let rows = answer.rows.iter().map(|row| row.iter().map(exact).collect_vec()).collect_vec();
    json!({ "columns": columns, "rows": rows }).serialize(serializer)
}

#[derive(Serialize)]
struct Actual {
    spool: u32,
    rows: usize,
    skew: f64,
}

impl Compared {
    fn new(replayer: &mut Replayer, planner: &Planner, catalog: &Catalog, query: Query) -> Result<Self> {
        if only_counts(&query) {
            return Ok(Self::default());
        }
        let planned = planner.plan(catalog, query)?;
        let replay::Replayed { answer, spools } = replayer.run(&planned)?;
        let actual =
            |(id, Measured { rows, skew })| Actual { spool: planned.physical.spool_number(SpoolId(id)), rows, skew };
        let actual_spools = (0..).zip(spools).map(actual).collect();
        Ok(Self { plan: Some(planned.plan()), actual_rows: answer.rows.len() + answer.changed, actual_spools, answer })
    }
}

impl Answer for Compared {
    type Tally = ();

    fn text(&self, _: &Statement) -> String {
        let Some(plan) = &self.plan else { return "Not replayed: it changes no rows.".into() };
        let mut spools = Grid::new(&[
            ">Spool",
            "Step",
            "Holds",
            "Geography",
            ">Est. rows",
            ">Actual rows",
            ">Est. skew",
            ">Actual skew",
        ]);
        let written = plan.steps.iter().flat_map(|step| step.outputs().map(move |output| (step, output))).collect_vec();
        // Of several steps that add to one spool, the last has the whole.
        for (step, output) in
            written.into_iter().rev().unique_by(|(_, output)| output.spool).collect_vec().into_iter().rev()
        {
            let Some(actual) = self.actual_spools.iter().find(|actual| actual.spool == output.spool) else { continue };
            spools.row([
                output.spool.to_string(),
                format!("{} {}", words::number(step), words::operation(step)),
                words::clip(&output.aliases.join(", "), 30),
                words::clip(&words::geography(output).unwrap_or_default(), 50),
                output.rows.map(words::count).unwrap_or_default(),
                words::count(actual.rows as f64),
                output.skew.map(|skew| format!("{skew:.1}")).unwrap_or_default(),
                format!("{:.1}", actual.skew),
            ]);
        }
        let titles = self.answer.columns.iter().map(|(name, _)| words::clip(name.as_str(), 30)).collect_vec();
        let mut result = Grid::new(&titles.iter().map(String::as_str).collect_vec());
        for row in self.answer.rows.iter().take(SHOWN) {
            result
                .row(row.iter().map(|value| if value.is_null() { "?".into() } else { words::clip(&cell(value), 30) }));
        }
        let (verb, estimate) =
            (if titles.is_empty() { "Changed" } else { "Returned" }, words::count(plan.rows.unwrap_or(0.0)));
        let shown = if self.answer.rows.len() > SHOWN { format!(" The first {SHOWN}:") } else { String::new() };
        let summary = format!("{verb} {} (estimated: {estimate}).{shown}", words::plural(self.actual_rows, "row"));
        [spools.to_string(), summary, result.to_string()]
            .iter()
            .map(|part| part.trim_end())
            .filter(|part| !part.is_empty())
            .join("\n")
    }

    fn section(&self, _: &Statement) -> Section {
        Section::default()
    }

    fn tally(&self, _: &Statement) {}
}
