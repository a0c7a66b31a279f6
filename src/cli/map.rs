//! `spoolcast map`.

use itertools::Itertools;
use serde::Serialize;
use spoolcast::report::{self, Diagram, Page, RealPlanView, Symptom, words};
use spoolcast::{Error, ErrorKind, Plan, Planner, RealPlan, Result, Script, Statement};

use super::Status;
use super::args::{Format, InputArgs, OutputArgs};
use super::output::{Output, report, report_inputs};

/// Read real EXPLAIN text into steps, name what looks wrong, and compare it with a second EXPLAIN or with the model.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spoolcast map explain.txt
  spoolcast map before.txt after.txt --format html --output plans.html
  spoolcast map explain.txt schema.sql stats.csv query.sql")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    output: OutputArgs,
}

/// The characters of a QueryID in a title.
const QUERY_ID_WIDTH: usize = 40;

/// A real plan, with the fields that JSON has for any statement.
#[derive(Serialize)]
struct Mapped {
    file: String,
    line: usize,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    query_id: Option<String>,
    plan: Plan,
    findings: Vec<Symptom>,
    /// The model's plan for the same statement.
    #[serde(skip_serializing_if = "Option::is_none")]
    predicted: Option<Plan>,
    /// From this plan to the predicted one, or else from the first of two EXPLAINs to this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    differences: Option<Vec<String>>,
    /// The first of two EXPLAINs, if this is the second.
    #[serde(skip)]
    earlier: Option<Plan>,
}

pub fn run(args: Args) -> Result<Status> {
    let mut inputs = args.input.read()?;
    inputs.add_plans_of_folders();
    args.output.check(&inputs)?;
    let mut real = inputs.take_real_plans()?;
    if real.is_empty() {
        real = inputs.sources.drain(..).map(|source| RealPlan::read(&source)).flatten_ok().try_collect()?;
    }
    let mut script = inputs.script()?;
    let (predicted, status) = predict(&mut script);
    let mapped = |real: RealPlan| match predict_request(&script, &real) {
        Some(own) => Mapped::new(real, &own),
        None => Mapped::new(real, &predicted),
    };
    let mut all = real.into_iter().map(mapped).collect_vec();
    if let [first, second] = &mut all[..]
        && second.predicted.is_none()
        && second.query_id.is_none()
    {
        second.differences = Some(report::differences(&first.plan, &second.plan));
        second.earlier = Some(first.plan.clone());
    }
    let page =
        || Page { title: "spoolcast".into(), sections: all.iter().map(|mapped| mapped.view().section()).collect() };
    let text = match args.output.format {
        Format::Text => all.iter().map(|mapped| mapped.view().text()).join("\n"),
        Format::Json => format!("{}\n", serde_json::json!({ "statements": all })),
        Format::Html => page().html(),
        Format::Dot => Diagram::dot(&page().diagrams()),
        Format::Svg => Diagram::svg(&page().diagrams()),
    };
    Output::write_whole(args.output.output.as_deref(), text)?;
    Ok(status)
}

/// The model's plans for the SQL among the inputs.
fn predict(script: &mut Script) -> (Vec<Plan>, Status) {
    let mut plans = Vec::new();
    let mut status = Status::Success;
    for statement in script.by_ref() {
        if let Err(error) = add_plans(&statement, &mut plans) {
            report("error", Error::at(error, statement.place(0..0)));
            status = Status::Faulty;
        }
    }
    // The real plans say for themselves how many AMPs they show.
    if plans.is_empty() {
        for warning in script.warnings() {
            report("warning", warning);
        }
    } else {
        report_inputs(script);
    }
    (plans, status)
}

/// The model's plans for the SQL that came with a real plan. It needs no DDL to be read, so a lack of that is no fault.
fn predict_request(script: &Script, real: &RealPlan) -> Option<Vec<Plan>> {
    let request = real.request.as_ref().filter(|request| !request.is_cut_off)?;
    let mut plans = Vec::new();
    let planned = script
        .of_request(script.catalog(), request)
        .and_then(|mut own| own.try_for_each(|statement| add_plans(&statement, &mut plans)));
    match planned {
        Ok(()) => Some(plans),
        Err(error) if request.tables.is_empty() && error.kind == ErrorKind::Name => None,
        Err(error) => {
            report("warning", format!("{}: its SQL cannot be planned: {}", real.file, error.message));
            None
        }
    }
}

fn add_plans(statement: &Statement, plans: &mut Vec<Plan>) -> Result<()> {
    let reading = statement.read()?;
    let catalog = reading.catalog.as_ref().unwrap_or(&statement.catalog);
    for query in reading.queries {
        plans.push(Planner::default().plan(catalog, query)?.plan());
    }
    Ok(())
}

impl Mapped {
    /// Pairs a real plan with the predicted one that reads most nearly the same tables.
    fn new(RealPlan { file, line, query_id, plan, .. }: RealPlan, predicted: &[Plan]) -> Self {
        let predicted =
            predicted.iter().max_by(|a, b| report::likeness(&plan, a).total_cmp(&report::likeness(&plan, b))).cloned();
        let differences = predicted.as_ref().map(|predicted| report::differences(&plan, predicted));
        Self {
            file,
            line,
            status: "planned",
            query_id,
            findings: report::symptoms(&plan),
            plan,
            predicted,
            differences,
            earlier: None,
        }
    }

    fn view(&self) -> RealPlanView<'_> {
        let title = match &self.query_id {
            Some(id) => format!("{}, QueryID {}", self.file, words::clip(id, QUERY_ID_WIDTH)),
            None if self.line > 1 => format!("{}:{}", self.file, self.line),
            None => self.file.clone(),
        };
        let comparison = match (&self.predicted, &self.earlier) {
            (Some(predicted), _) => Some(([&self.plan, predicted], ["Real", "Predicted"])),
            (None, Some(earlier)) => Some(([earlier, &self.plan], ["First", "Second"])),
            (None, None) => None,
        };
        RealPlanView { title, plan: &self.plan, symptoms: &self.findings, comparison }
    }
}
