//! Answering for each statement of a run: on all cores, in input order, a few hundred at a time.

use std::time::Duration;

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use spoolcast::algebra::{Action, Query};
use spoolcast::report::{Diagram, Page, Section, words};
use spoolcast::{Catalog, Error, LeftOut, Result, Script, Statement};

use super::Status;
use super::args::{Format, OutputArgs};
use super::output::{Output, report, report_inputs};

/// Statements in flight at once, which bounds memory.
const CHUNK: usize = 512;

/// One query of a statement; a macro has several.
pub struct Job<'a> {
    pub statement: &'a Statement,
    /// The catalog that the query refers to.
    pub catalog: &'a Catalog,
    pub query: Query,
    /// Its place among the statement's queries.
    pub part: usize,
    /// The time that it took to tokenize, parse and bind.
    pub reading: Duration,
}

/// What a command says of one query. Its fields join those of the statement in JSON.
pub trait Answer: Serialize {
    /// What the command keeps of it for its closing words.
    type Tally: Send;
    /// What opens the line that names the statement in text: a comment mark.
    const HEADING: &str = "--";

    /// Whether text and pictures have it; JSON always does.
    fn is_shown(&self) -> bool {
        true
    }

    fn text(&self, statement: &Statement) -> String;
    /// All but the title.
    fn section(&self, statement: &Statement) -> Section;
    fn tally(&self, statement: &Statement) -> Self::Tally;
}

/// What a command says after the last statement.
#[derive(Default)]
pub struct Closing {
    pub text: String,
    /// Fields beside `statements`.
    pub json: serde_json::Map<String, serde_json::Value>,
}

#[derive(Serialize)]
struct Entry<'a, A> {
    file: &'a str,
    line: usize,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a Error>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notes: &'a [String],
    #[serde(flatten)]
    answer: Option<&'a A>,
}

/// An entry as its format wants it.
struct Rendered<T> {
    text: String,
    section: Option<Section>,
    error: Option<Error>,
    tally: Option<T>,
}

/// Runs a script, writes `answer` for each query, and ends with what `close` makes of their tallies.
pub fn run<A: Answer>(
    mut script: Script,
    args: &OutputArgs,
    answer: impl Fn(Job) -> Result<A> + Sync,
    close: impl FnOnce(Vec<A::Tally>) -> Closing,
) -> Result<Status> {
    let mut output = Output::open(args.output.as_deref())?;
    let (mut status, mut tallies, mut sections, mut count) = (Status::Success, Vec::new(), Vec::new(), 0);
    let mut pool = None;
    if args.format == Format::Json {
        output.write("{\"statements\": [")?;
    }
    for chunk in &script.by_ref().chunks(CHUNK) {
        let (chunk, render) = (chunk.collect_vec(), |statement: &Statement| render(statement, args.format, &answer));
        // Threads cost more to start than a query or two take to plan.
        let rendered: Vec<_> = match args.jobs == Some(1) || chunk.iter().filter(|it| it.may_have_plan()).count() < 4 {
            true => chunk.iter().map(render).collect(),
            false => {
                let start = || rayon::ThreadPoolBuilder::new().num_threads(args.jobs.unwrap_or(0).into()).build();
                let pool = pool.get_or_insert_with(start).as_ref().map_err(Error::usage)?;
                pool.install(|| chunk.par_iter().with_max_len(1).map(render).collect())
            }
        };
        for entry in rendered.into_iter().flatten() {
            if let Some(error) = entry.error {
                report("error", error);
                status = Status::Faulty;
            }
            if args.format == Format::Json {
                output.write(if count == 0 { "\n" } else { ",\n" })?;
            }
            output.write(entry.text)?;
            tallies.extend(entry.tally);
            sections.extend(entry.section);
            count += 1;
        }
    }
    report_inputs(&script);
    if tallies.is_empty() && status == Status::Success {
        report("warning", "the input has no statement to plan");
    }
    let mut closing = close(tallies);
    closing.json.extend(script.amp_count().map(|count| ("amp_count".to_owned(), serde_json::json!(count))));
    if !script.left_out().is_empty() {
        closing.json.insert("left_out".into(), serde_json::json!(script.left_out()));
    }
    // A page is read away from the terminal that had the diagnostics.
    let of_inputs = script.amp_count().map(|count| format!("Note: {count}.")).into_iter();
    let of_inputs = of_inputs.chain(LeftOut::warnings(script.left_out())).collect_vec();
    if !of_inputs.is_empty() {
        sections.push(Section { title: "Inputs".into(), summary: of_inputs, ..Section::default() });
    }
    if !closing.text.is_empty() {
        let (title, listings) = ("All statements".into(), vec![("Details".into(), closing.text.clone())]);
        let summary = closing.text.lines().last().map(String::from).into_iter().collect();
        sections.push(Section { title, summary, listings, ..Section::default() });
    }
    let page = Page { title: "spoolcast".into(), sections };
    output.write(match args.format {
        Format::Text => closing.text,
        Format::Json => {
            format!("\n]{}}}\n", closing.json.iter().map(|(key, value)| format!(", {key:?}: {value}")).join(""))
        }
        Format::Html => page.html(),
        Format::Dot => Diagram::dot(&page.diagrams()),
        Format::Svg => Diagram::svg(&page.diagrams()),
    })?;
    output.finish().map(|()| status)
}

fn render<A: Answer>(
    statement: &Statement,
    format: Format,
    answer: impl Fn(Job) -> Result<A>,
) -> Vec<Rendered<A::Tally>> {
    let entry = |status, notes: &[String], result: Option<Result<A>>| {
        let (answer, error) = match result {
            Some(Ok(answer)) => (Some(answer), None),
            Some(Err(error)) => (None, Some(error.at(statement.place(0..0)))),
            None => (None, None),
        };
        let (file, line, status) = (statement.file(), statement.line, if error.is_some() { "error" } else { status });
        let entry = Entry { file, line, status, error: error.as_ref(), notes, answer: answer.as_ref() };
        let (text, section) = entry.render(statement, format);
        Rendered { text, section, tally: answer.map(|answer| answer.tally(statement)), error }
    };
    match statement.read_timed() {
        (Err(error), _) => vec![entry("error", &[], Some(Err(error)))],
        (Ok(reading), _) if reading.queries.is_empty() => {
            vec![entry(if reading.is_skipped() { "skipped" } else { "applied" }, &reading.notes, None)]
        }
        (Ok(reading), took) => {
            let catalog = reading.catalog.as_ref().unwrap_or(&statement.catalog);
            let of_query = |(part, query): (usize, Query)| {
                let status =
                    if matches!(query.action, Action::CollectStatistics { .. }) { "applied" } else { "planned" };
                entry(status, &reading.notes, Some(answer(Job { statement, catalog, query, part, reading: took })))
            };
            reading.queries.into_iter().enumerate().map(of_query).collect()
        }
    }
}

impl<A: Answer> Entry<'_, A> {
    fn render(&self, statement: &Statement, format: Format) -> (String, Option<Section>) {
        if format == Format::Json {
            return (serde_json::to_string(self).expect("entries have only string keys"), None);
        }
        let is_empty = self.notes.is_empty() && (format == Format::Text || self.error.is_none());
        if self.answer.map_or(is_empty, |answer| !answer.is_shown()) {
            return (String::new(), None);
        }
        let title = format!("{}:{}  {}", self.file, self.line, words::clip(&words::brief(statement.text()), 70));
        let notes = self.notes.iter().map(|note| format!("Note: {note}"));
        if format == Format::Text {
            let body = self.answer.map(|answer| answer.text(statement)).into_iter().chain(notes);
            return (
                format!("{} {title}\n{}\n\n", A::HEADING, body.map(|part| part.trim_end().to_owned()).join("\n")),
                None,
            );
        }
        let mut section = Section { title, ..self.answer.map(|answer| answer.section(statement)).unwrap_or_default() };
        section.summary.extend(self.error.map(|error| format!("Error: {}", error.message)).into_iter().chain(notes));
        (String::new(), Some(section))
    }
}
