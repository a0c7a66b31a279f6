//! `spoolcast map`.

use itertools::Itertools;
use serde::Serialize;
use spoolcast::report::{self, Diagram, Note, Page, Section, Symptom, words};
use spoolcast::{Error, Inputs, Plan, Planner, RealPlan, Result};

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
    #[serde(skip)]
    earlier: Option<Plan>,
}

pub fn run(args: Args) -> Result<Status> {
    let mut inputs = args.input.read()?;
    args.output.check(&inputs)?;
    let mut real = inputs.take_real_plans()?;
    if real.is_empty() {
        real = inputs.sources.drain(..).map(|source| RealPlan::read(&source)).flatten_ok().try_collect()?;
    }
    let (predicted, status) = predict(inputs)?;
    let mut all = real.into_iter().map(|real| Mapped::new(real, &predicted)).collect_vec();
    if let [first, second] = &mut all[..]
        && second.predicted.is_none()
        && second.query_id.is_none()
    {
        second.differences = Some(report::differences(&first.plan, &second.plan));
        second.earlier = Some(first.plan.clone());
    }
    let page = || Page { title: "spoolcast".into(), sections: all.iter().map(Mapped::section).collect() };
    let text = match args.output.format {
        Format::Text => all.iter().map(Mapped::text).join("\n"),
        Format::Json => format!("{}\n", serde_json::json!({ "statements": all })),
        Format::Html => page().html(),
        Format::Dot => Diagram::dot(&page().diagrams()),
        Format::Svg => Diagram::svg(&page().diagrams()),
    };
    Output::write_whole(args.output.output.as_deref(), text).map(|()| status)
}

/// The model's plans for the SQL among the inputs.
fn predict(inputs: Inputs) -> Result<(Vec<Plan>, Status)> {
    let (mut plans, mut status) = (Vec::new(), Status::Success);
    let mut script = inputs.script()?;
    for statement in script.by_ref() {
        let planned = statement.read().and_then(|reading| {
            let catalog = reading.catalog.as_ref().unwrap_or(&statement.catalog);
            reading
                .queries
                .into_iter()
                .try_for_each(|query| Planner::default().plan(catalog, query).map(|planned| plans.push(planned.plan())))
        });
        if let Err(error) = planned {
            report("error", Error::at(error, statement.place(0..0)));
            status = Status::Faulty;
        }
    }
    // The real plans say for themselves how many AMPs they show.
    if plans.is_empty() {
        script.warnings().iter().for_each(|warning| report("warning", warning));
    } else {
        report_inputs(&script);
    }
    Ok((plans, status))
}

impl Mapped {
    fn new(RealPlan { file, query_id, plan }: RealPlan, predicted: &[Plan]) -> Self {
        let predicted =
            predicted.iter().max_by(|a, b| report::likeness(&plan, a).total_cmp(&report::likeness(&plan, b))).cloned();
        let differences = predicted.as_ref().map(|predicted| report::differences(&plan, predicted));
        Self {
            file,
            line: 1,
            status: "planned",
            query_id,
            findings: report::symptoms(&plan),
            plan,
            predicted,
            differences,
            earlier: None,
        }
    }

    fn title(&self) -> String {
        self.query_id
            .as_ref()
            .map_or_else(|| self.file.clone(), |id| format!("{}, QueryID {}", self.file, words::clip(id, 40)))
    }

    fn pair(&self) -> Option<(&Plan, &Plan, [&str; 2])> {
        let with_model = self.predicted.as_ref().map(|predicted| (&self.plan, predicted, ["Real", "Predicted"]));
        with_model.or(self.earlier.as_ref().map(|earlier| (earlier, &self.plan, ["First", "Second"])))
    }

    fn notes(&self) -> impl Iterator<Item = Note> {
        self.findings.iter().zip(1..).map(|(found, n)| Note {
            heading: format!("{n}. {} at step {}", found.code, found.step),
            paragraphs: vec![found.message.clone()],
            listings: Vec::new(),
        })
    }

    fn text(&self) -> String {
        let head = format!("-- {}\n{}", self.title(), report::table(&self.plan));
        let pair = self.pair().map(|(a, b, headings)| report::side_by_side(a, b, headings));
        [head].into_iter().chain(self.notes().map(|note| note.text())).chain(pair).join("\n")
    }

    fn section(&self) -> Section {
        let differences = self.differences.iter().flatten().map(|difference| format!("Differs: {difference}"));
        Section {
            title: self.title(),
            summary: [report::summary(&self.plan)]
                .into_iter()
                .chain(self.plan.notes.clone())
                .chain(differences)
                .collect(),
            notes: self.notes().collect(),
            plans: self.pair().map_or_else(
                || vec![Diagram::of_plan(&self.plan, "Real plan")],
                |(a, b, titles)| Diagram::of_pair(a, b, titles),
            ),
            query: None,
            listings: vec![("Steps".into(), report::table(&self.plan)), ("EXPLAIN".into(), report::prose(&self.plan))],
        }
    }
}
