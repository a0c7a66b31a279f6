//! Answering for each statement of a run: on all cores, in input order, a few hundred at a time.

use itertools::Itertools;
use rayon::ThreadPool;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;
use spoolcast::report::{Diagram, Page, Section};
use spoolcast::{Answered, Error, Result, Scenario, Script, ScriptQuery, Statement};

use super::Status;
use super::args::{Format, OutputArgs, thread_pool};
use super::output::{Output, report, report_inputs};

/// Statements in flight at once, which bounds memory.
const CHUNK: usize = 512;

/// What a command says of one query, in each format. Its fields join those of the statement in JSON.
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
    fn section(&self, _statement: &Statement) -> Section {
        Section::default()
    }

    fn tally(&self, statement: &Statement) -> Self::Tally;
}

/// What a command says after the last statement.
#[derive(Default)]
pub struct Closing {
    pub text: String,
    /// Fields beside `statements`.
    pub json: serde_json::Map<String, serde_json::Value>,
}

impl Closing {
    /// With one more field in JSON.
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.json.insert(key.into(), json!(value));
        self
    }
}

impl From<String> for Closing {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

/// An entry as its format wants it.
struct Rendered<T> {
    /// As text or JSON.
    text: String,
    /// For a page or a picture.
    section: Option<Section>,
    error: Option<Error>,
    tally: Option<T>,
}

/// Runs a script, writes `answer` for each query, and ends with what `close` makes of their tallies.
pub fn run<A: Answer>(
    mut script: Script,
    args: &OutputArgs,
    answer: impl Fn(ScriptQuery) -> Result<A> + Sync,
    close: impl FnOnce(Vec<A::Tally>) -> Closing,
) -> Result<Status> {
    let mut writer = EntryWriter::open(args)?;
    let mut threads = Threads { jobs: args.jobs, pool: None };
    let mut status = Status::Success;
    let mut tallies = Vec::new();
    let render_all = |statement: &Statement| {
        statement.answer(&answer).into_iter().map(|entry| render(entry, args.format)).collect_vec()
    };
    for chunk in &script.by_ref().chunks(CHUNK) {
        for entry in threads.map(&chunk.collect_vec(), render_all)?.into_iter().flatten() {
            if let Some(error) = entry.error {
                report("error", error);
                status = Status::Faulty;
            }
            writer.write(&entry.text, entry.section)?;
            tallies.extend(entry.tally);
        }
    }
    report_inputs(&script);
    if tallies.is_empty() && status == Status::Success {
        report("warning", "the input has no statement to plan");
    }
    writer.finish(&script, close(tallies))?;
    Ok(status)
}

fn render<A: Answer>(entry: Answered<A>, format: Format) -> Rendered<A::Tally> {
    let statement = entry.statement;
    let answer = entry.answer.as_ref();
    let mut text = String::new();
    let mut section = None;
    match format {
        Format::Json => text = serde_json::to_string(&entry).expect("entries have only string keys"),
        _ if !is_shown(&entry, format) => {}
        Format::Text => text = entry.text(A::HEADING, answer.map(|answer| answer.text(statement))),
        Format::Html | Format::Dot | Format::Svg => {
            section = Some(entry.section(answer.map(|answer| answer.section(statement)).unwrap_or_default()));
        }
    }
    Rendered { text, section, tally: answer.map(|answer| answer.tally(statement)), error: entry.error }
}

fn is_shown<A: Answer>(entry: &Answered<A>, format: Format) -> bool {
    match &entry.answer {
        Some(answer) => answer.is_shown(),
        // Text has its errors beside it, on standard error.
        None => !entry.notes.is_empty() || (entry.error.is_some() && format != Format::Text),
    }
}

/// A pool that is started only once there is enough work to pay for that.
struct Threads {
    jobs: Option<u16>,
    pool: Option<ThreadPool>,
}

impl Threads {
    fn map<R: Send>(&mut self, statements: &[Statement], work: impl Fn(&Statement) -> R + Sync) -> Result<Vec<R>> {
        let to_plan = statements.iter().filter(|statement| statement.may_have_plan()).count();
        if self.jobs == Some(1) || to_plan < Scenario::FEWEST_FOR_THREADS {
            return Ok(statements.iter().map(work).collect());
        }
        let pool = match &self.pool {
            Some(pool) => pool,
            None => self.pool.insert(thread_pool(self.jobs)?),
        };
        Ok(pool.install(|| statements.par_iter().with_max_len(1).map(&work).collect()))
    }
}

/// Writes text and JSON as they come. A page or a picture is written whole, at the end.
struct EntryWriter {
    output: Output,
    format: Format,
    has_entries: bool,
    sections: Vec<Section>,
}

impl EntryWriter {
    fn open(args: &OutputArgs) -> Result<Self> {
        let mut output = Output::open(args.output.as_deref())?;
        if args.format == Format::Json {
            output.write("{\"statements\": [")?;
        }
        Ok(Self { output, format: args.format, has_entries: false, sections: Vec::new() })
    }

    fn write(&mut self, text: &str, section: Option<Section>) -> Result<()> {
        if self.format == Format::Json {
            self.output.write(if self.has_entries { ",\n" } else { "\n" })?;
        }
        self.has_entries = true;
        self.sections.extend(section);
        self.output.write(text)
    }

    fn finish(mut self, script: &Script, closing: Closing) -> Result<()> {
        let end = match self.format {
            Format::Text => closing.text,
            Format::Json => end_of_json(script, closing),
            Format::Html => page(self.sections, script, &closing).html(),
            Format::Dot => Diagram::dot(&page(self.sections, script, &closing).diagrams()),
            Format::Svg => Diagram::svg(&page(self.sections, script, &closing).diagrams()),
        };
        self.output.write(end)?;
        self.output.finish()
    }
}

fn end_of_json(script: &Script, mut closing: Closing) -> String {
    if let Some(count) = script.amp_count() {
        closing = closing.with("amp_count", count);
    }
    if !script.left_out().is_empty() {
        closing = closing.with("left_out", script.left_out());
    }
    let fields = closing.json.iter().map(|(key, value)| format!(", {key:?}: {value}")).join("");
    format!("\n]{fields}}}\n")
}

fn page(mut sections: Vec<Section>, script: &Script, closing: &Closing) -> Page {
    sections.extend(script.inputs_section());
    if !closing.text.is_empty() {
        sections.push(Section::of_all_statements(&closing.text));
    }
    Page::of_sections(sections)
}
