//! `spoolcast advise`.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use itertools::Itertools;
use serde::Serialize;
use spoolcast::advice::{self, Actuals, Advice, Advisor, Cause, Code, Finding};
use spoolcast::report::{self, Diagram, Grid, Note, Section, TimeSpent, words};
use spoolcast::rules::Selection;
use spoolcast::{Error, Result, Source, Statement, Unread, UnreadKind};

use super::Status;
use super::args::{FILLED_IN, InputArgs, OutputArgs, SearchArgs, forget_left_out, spare};
use super::batch::{self, Answer, Closing, Job};
use super::output::report;

/// Say what is wrong with each statement, with fixes that are priced by planning them.
#[derive(clap::Args)]
#[command(after_help = "\
A file of real EXPLAIN text among the inputs is compared with the model, and savings are withheld where they differ.

Examples:
  spoolcast advise examples/charset
  spoolcast advise schema.sql stats.csv query.sql explain.txt --actuals probes.csv
  spoolcast advise nightly/ --fail-on cartesian-product,alias-misuse")]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// The answers of the HASHAMP probes, or an export of DBC.QryLogStepsV, to price with.
    #[arg(long, value_name = "FILE")]
    actuals: Vec<PathBuf>,
    /// The user's spool space over all AMPs, such as 500GB.
    #[arg(long, value_name = "BYTES", value_parser = size)]
    spool_limit: Option<f64>,
    /// Exit with status 1 if there is a finding with one of these codes, or `any`, or if some code was not read.
    #[arg(long, value_name = "CODE", value_delimiter = ',', hide_possible_values = true,
        value_parser = PossibleValuesParser::new(Code::ALL.iter().map(|code| code.name()).chain(["any"])))]
    fail_on: Vec<String>,
    /// Let --fail-on pass code of these kinds that was not read.
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_enum, requires = "fail_on")]
    allow_unread: Vec<UnreadKind>,
    #[command(flatten)]
    search: SearchArgs,
    #[command(flatten)]
    output: OutputArgs,
}

fn size(text: &str) -> std::result::Result<f64, String> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = text[digits.len()..].to_uppercase();
    let power =
        ["", "K", "M", "G", "T", "P"].iter().position(|prefix| *prefix == unit.strip_suffix('B').unwrap_or(&unit));
    let bytes = digits.trim().parse::<f64>().ok().zip(power).map(|(number, power)| number * 1e3_f64.powi(power as i32));
    bytes.filter(|bytes| bytes.is_finite() && *bytes > 0.0).ok_or("expected a size such as 500GB or 2e12".into())
}

#[derive(Serialize)]
struct Advised {
    #[serde(flatten)]
    advice: Advice,
    /// Of a slow statement without a finding.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    time_spent: Vec<TimeSpent>,
    /// What is said if there is no finding.
    #[serde(skip)]
    verdict: &'static str,
}

pub fn run(args: Args) -> Result<Status> {
    let mut inputs = args.input.read()?;
    args.output.check(&inputs)?;
    spare(args.output.output.as_deref(), &args.actuals)?;
    for used in args.actuals.iter().chain(&args.output.output) {
        forget_left_out(&mut inputs, used);
    }
    let mut actuals = Actuals::default();
    args.actuals.iter().try_for_each(|path| actuals.read(&Source::read(path)?))?;
    let (planner, real_plans) = (args.search.planner(Selection::All)?, inputs.take_real_plans()?);
    let advisor = Advisor { planner, spool_limit: args.spool_limit, actuals, real_plans };

    // A fix to a table is priced over all statements, so the advice on each is known before the first is written.
    let mut script = inputs.clone().script()?;
    let statements = script.by_ref().collect_vec();
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(args.output.jobs.unwrap_or(0).into())
        .build()
        .map_err(Error::usage)?;
    let mut all = pool.install(|| advisor.advise(&statements));
    if !inputs.variables.is_empty() {
        let findings = all.iter_mut().flatten().flatten().flat_map(|advice| &mut advice.findings);
        for finding in findings.filter(|finding| finding.fix.is_some()) {
            finding.evidence.push(format!("The fix assumes that {FILLED_IN}."));
        }
    }
    for place in advisor.actuals.unmatched(&statements) {
        report("warning", format!("the actuals name {place}, where no statement starts"));
    }
    let mut unread = script.unread(&statements);
    for (statement, queries) in statements.iter().zip(&all) {
        let errors = queries.iter().filter_map(|advice| advice.as_ref().err());
        unread.extend(errors.map(|error| Unread::at(statement, UnreadKind::Error, &error.message)));
    }
    let compared = all.iter().flatten().flatten().filter_map(|advice| Some(&advice.real.as_ref()?.file)).collect_vec();
    for file in advisor.real_plans.iter().map(|real| &real.file).dedup().filter(|file| !compared.contains(file)) {
        report("warning", format!("{file}: no statement reads the tables of this plan, so it is not used"));
        let reason = "it is taken for a real plan, and any SQL in it is not read".into();
        unread.push(Unread { kind: UnreadKind::File, file: file.clone(), line: 0, reason });
    }
    let fails = |finding: &&Finding| args.fail_on.iter().any(|code| code == "any" || code == finding.code.name());
    let failures = all.iter().flatten().flatten().flat_map(|advice| &advice.findings).filter(fails).count();

    let verdict = if unread.is_empty() { "No advice." } else { "No finding here, but not all code was examined." };
    let answer = |job: Job| {
        let advice = all[job.statement.number][job.part].clone()?;
        Ok(Advised { time_spent: advice.time_spent(&job.catalog.system), advice, verdict })
    };
    let status = batch::run(inputs.script()?, &args.output, answer, |tallies| closing(tallies, &unread))?;
    if failures > 0 {
        report("error", format!("--fail-on matches {}", words::plural(failures, "finding")));
    }
    unread.retain(|unread| !args.fail_on.is_empty() && !args.allow_unread.contains(&unread.kind));
    if !unread.is_empty() {
        report("error", format!("--fail-on does not pass code that was not examined:\n{}", listed(&unread).trim_end()));
    }
    Ok(if failures > 0 || !unread.is_empty() { Status::Faulty } else { status })
}

/// A line for each, by kind. JSON has them all.
fn listed(unread: &[Unread]) -> String {
    const MOST_OF_A_KIND: usize = 20;
    let mut text = String::new();
    for alike in unread.iter().sorted_by_key(|unread| unread.kind).collect_vec().chunk_by(|a, b| a.kind == b.kind) {
        let kind = alike[0].kind;
        for unread in alike.iter().take(MOST_OF_A_KIND) {
            text += &format!("  [{kind}] {}\n", words::clip(&unread.to_string(), 400));
        }
        if alike.len() > MOST_OF_A_KIND {
            text += &format!("  [{kind}] and {} more\n", words::count((alike.len() - MOST_OF_A_KIND) as f64));
        }
    }
    text
}

fn closing(statements: Vec<(String, Vec<Finding>)>, unread: &[Unread]) -> Closing {
    let causes = advice::causes(statements.iter().map(|(place, findings)| (place.clone(), &findings[..])));
    let mut grid = Grid::new(&["finding", "cause", ">statements", ">saves", "first at"]);
    for Cause { code, cause, statements, saving_s } in &causes {
        let saving = if *saving_s > 0.0 { words::seconds(*saving_s) } else { String::new() };
        grid.row([
            code.to_string(),
            words::clip(cause, 60),
            statements.len().to_string(),
            saving,
            statements[0].clone(),
        ]);
    }
    let clean = statements.iter().filter(|(_, findings)| findings.is_empty()).count();
    let planned = statements.len();
    let totals = match unread.len() {
        0 if planned <= 1 => String::new(),
        0 => format!("{clean} of {} draw no advice.\n", words::plural(planned, "statement")),
        places => format!(
            "Not examined:\n{}Statements planned: {planned}, without a finding: {clean}. Places not examined: {places}.\n",
            listed(unread)
        ),
    };
    let text = if statements.len() > 1 && !causes.is_empty() {
        format!("Findings by cause. Savings are predicted, and those of one statement do not add up.\n{grid}{totals}")
    } else {
        totals
    };
    let json = [("causes", serde_json::json!(causes)), ("unread", serde_json::json!(unread))];
    Closing { text, json: json.into_iter().map(|(key, value)| (key.to_owned(), value)).collect() }
}

impl Advised {
    fn summary(&self) -> Vec<String> {
        let advice = &self.advice;
        let mut sentences = advice.real.iter().map(|real| real.verdict()).chain(advice.caveats.clone()).collect_vec();
        if advice.findings.is_empty() {
            let more = if self.time_spent.is_empty() { "" } else { " This is where the time goes:" };
            sentences.push(format!("{}{more}", self.verdict));
            sentences.extend(self.time_spent.iter().map(ToString::to_string));
        }
        sentences
    }

    fn notes(&self) -> Vec<Note> {
        let mut notes: Vec<Note> = Vec::new();
        for (at, finding) in self.advice.findings.iter().enumerate() {
            let sql = |finding: &Finding| finding.fix.as_ref().map(|fix| fix.sql.clone());
            let mut note = finding.note(at + 1);
            if let Some(same) = self.advice.findings[..at]
                .iter()
                .position(|earlier| finding.fix.is_some() && sql(earlier) == sql(finding))
            {
                note.listings.clear();
                note.paragraphs.push(format!("The fix of finding {} cures this too.", same + 1));
            }
            if let Some(same) = self.advice.findings[..at].iter().position(|earlier| earlier.message == finding.message)
            {
                let shared = 1 + finding.evidence.len();
                note.paragraphs.splice(..shared, [format!("Another cure for finding {}.", same + 1)]);
            }
            notes.push(note);
        }
        let probes = self
            .advice
            .probes
            .iter()
            .map(|probe| (format!("Spool {}, as {}", probe.spool, probe.reason), probe.sql.clone()));
        notes.extend((!self.advice.probes.is_empty()).then(|| Note {
            heading: "Probes".into(),
            paragraphs: vec![
                    "Run these on the real system to measure the suspect spools, and pass their answers to --actuals."
                        .into(),
                ],
            listings: probes.collect(),
        }));
        notes
    }
}

impl Answer for Advised {
    type Tally = (String, Vec<Finding>);

    fn text(&self, _: &Statement) -> String {
        let advice = &self.advice;
        let is_unremarkable = advice.findings.is_empty() && self.time_spent.is_empty();
        let plan = if is_unremarkable { report::summary(&advice.plan) + "\n" } else { report::table(&advice.plan) };
        let summary = self.summary().iter().map(|sentence| words::wrapped(sentence) + "\n").join("");
        [plan + &summary].into_iter().chain(self.notes().iter().map(Note::text)).join("\n")
    }

    fn section(&self, statement: &Statement) -> Section {
        let advice = &self.advice;
        let fixed =
            advice.findings.iter().zip(1..).find_map(|(finding, n)| Some((finding.fix.as_ref()?.plan.as_ref()?, n)));
        let plans = match (advice.real.as_ref().filter(|real| !real.is_reproduced()), fixed) {
            (Some(real), _) => Diagram::of_pair(&real.real, &advice.plan, ["Real", "Predicted"]),
            (_, Some((after, n))) => Diagram::of_pair(&advice.plan, after, ["As written", &format!("With fix {n}")]),
            _ => vec![Diagram::of_plan(&advice.plan, "As written")],
        };
        Section {
            summary: [report::summary(&advice.plan)]
                .into_iter()
                .chain(advice.plan.notes.clone())
                .chain(self.summary())
                .collect(),
            notes: self.notes(),
            plans,
            query: (advice.map.graph.node_count() > 0).then(|| Diagram::of_query(&advice.map)),
            listings: vec![("SQL".into(), statement.text().into()), ("EXPLAIN".into(), report::prose(&advice.plan))],
            ..Section::default()
        }
    }

    fn tally(&self, statement: &Statement) -> Self::Tally {
        let brief = self.advice.findings.iter().map(|finding| Finding { fix: None, ..finding.clone() });
        (statement.file_and_line(), brief.collect())
    }
}
