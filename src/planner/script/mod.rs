//! Running statements in order, each on the catalog that those before it leave.

mod logged_request;
mod queries;
mod rival_views;
mod rows_after_dml;
mod setup;
mod statement;
mod table_texts;
mod text;
mod unread;
mod unread_code;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use spoolcast_algebra::{Action, Query};
use spoolcast_catalog::Catalog;
use spoolcast_import::{AmpCount, Importer};
use spoolcast_sql::Reading;

use crate::input::{Error, Inputs, LeftOut, Result, Source, TextPosition};
pub use logged_request::script_of;
pub use queries::{Answered, ScriptQuery, StatementStatus};
use rival_views::RivalViews;
pub(crate) use rows_after_dml::estimate_rows_after;
use setup::Loaded;
pub use statement::Statement;
pub use unread::{Unread, UnreadKind};
pub(crate) use unread_code::UnreadCode;

/// The statements of a run. Iterating applies each to the catalog, and leaves SELECTs to be read by whoever takes them,
/// on any thread.
pub struct Script {
    catalog: Catalog,
    /// Each file of a folder that cannot be read comes first, as a statement that fails.
    unreadable: VecDeque<Error>,
    /// The files that have not been started on.
    files: VecDeque<Arc<Source>>,
    current_file: Option<Arc<Source>>,
    /// What is left of the current file.
    upcoming: std::vec::IntoIter<Upcoming>,
    next_number: usize,
    rivals: RivalViews,
    /// DML is only explained, and leaves the row counts as they are.
    explains_dml: bool,
    loaded: Loaded,
}

/// Where a statement stands in its file.
struct Upcoming {
    start: TextPosition,
    length: usize,
    is_select: bool,
}

impl Script {
    /// The statements of `inputs`, to be run on `catalog`. System files, settings and exports apply first.
    pub fn new(catalog: Catalog, inputs: Inputs) -> Result<Self> {
        let mut script = Self::load(catalog, inputs)?;
        script.loaded.adopt_amp_count(&mut script.catalog)?;
        script.loaded.check_amp_counts(&script.catalog.system);
        Ok(script)
    }

    /// The same for a change. Its statistics say nothing of the AMPs: they would differ only after the change.
    pub(crate) fn load(mut catalog: Catalog, inputs: Inputs) -> Result<Self> {
        let mut loaded = Loaded::default();
        let mut importer = Importer::default();
        let files: VecDeque<_> = loaded.load(&mut catalog, inputs, &mut importer)?.into_iter().map(Arc::new).collect();
        // An export that names no table belongs to one that only running the scripts will show.
        let mut rehearsal = Self::start(catalog.clone(), files.clone(), Loaded::default());
        loaded.warnings.extend(importer.attach_unnamed(&mut catalog, || {
            rehearsal.by_ref().for_each(drop);
            rehearsal.catalog
        }));
        Ok(Self::start(catalog, files, loaded))
    }

    fn start(catalog: Catalog, files: VecDeque<Arc<Source>>, loaded: Loaded) -> Self {
        Self {
            catalog,
            unreadable: loaded.left_out.iter().filter_map(LeftOut::error).collect(),
            files,
            current_file: None,
            upcoming: Vec::new().into_iter(),
            next_number: 0,
            rivals: RivalViews::default(),
            explains_dml: false,
            loaded,
        }
    }

    /// The same statements, with all DML taken as if it stood after EXPLAIN.
    pub(crate) fn explaining_dml(self) -> Self {
        Self { explains_dml: true, ..self }
    }

    /// The catalog after the statements so far.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// The SQL that has not been started on: files without their exports, and the DDL of dictionary views.
    pub(crate) fn sources(&self) -> impl Iterator<Item = &Source> {
        self.files.iter().map(|source| &**source)
    }

    /// What was left out, what the exports gave cause to say, and the statistics that no table or column has matched
    /// so far.
    pub fn warnings(&self) -> Vec<String> {
        self.loaded.warnings.iter().cloned().chain(self.catalog.unmatched_statistics()).collect()
    }

    /// All that came with a folder and is not read.
    pub fn left_out(&self) -> &[LeftOut] {
        &self.loaded.left_out
    }

    /// What the number of AMPs was taken from; `None` if it was set, or is the default.
    pub fn amp_count(&self) -> Option<&AmpCount> {
        self.loaded.amp_count.as_ref()
    }

    /// Whether a system file or a setting gave the number of AMPs, even as the default.
    pub fn sets_amps(&self) -> bool {
        self.loaded.sets_amps
    }

    /// The code that planning these statements, which are all that the script gave, leaves unexamined.
    ///
    /// ```
    /// let mut script = spoolcast::Inputs::default().with_text("job.sql", "SELECT 1;\nCALL nightly();").script()?;
    /// let statements: Vec<_> = script.by_ref().collect();
    /// assert_eq!(script.unread(&statements)[0].line, 2);
    /// # Ok::<(), spoolcast::Error>(())
    /// ```
    pub fn unread(&self, statements: &[Statement]) -> Vec<Unread> {
        let in_files = Unread::of_files(self.left_out()).chain(self.loaded.unread.iter().cloned());
        in_files.chain(Unread::of_statements(statements, &self.catalog).into_iter().map(|(_, unread)| unread)).collect()
    }

    /// Runs the rest for its effect on the catalog. The first fault in any but a SELECT is an error.
    pub fn run_to_end(&mut self) -> Result<()> {
        match self.find_map(|statement| statement.fault()) {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    /// The catalog after [`run_to_end`](Self::run_to_end).
    pub fn finish(mut self) -> Result<Catalog> {
        self.run_to_end()?;
        Ok(self.catalog)
    }

    fn statement(&mut self, source: Arc<Source>, start: TextPosition, length: usize) -> Statement {
        let number = self.next_number;
        self.next_number += 1;
        Statement::new(self.catalog.clone(), number, source, start, length)
    }

    /// The next statement of this file, or else of the next file that has one.
    fn next_upcoming(&mut self) -> Option<Upcoming> {
        while self.upcoming.len() == 0 {
            let file = self.current_file.insert(self.files.pop_front()?);
            let statements = split(&file.text);
            self.rivals.is_in_script = statements.iter().any(|statement| statement.is_select);
            self.upcoming = statements.into_iter();
        }
        self.upcoming.next()
    }

    /// Reads any statement but a SELECT, and gives the catalog its effect.
    fn run(&mut self, mut statement: Statement) -> Statement {
        let (mut reading, took) = statement.read_timed();
        if let Ok(Reading { catalog: Some(after), .. }) = &mut reading
            && statement.stores_text()
        {
            self.loaded.warnings.extend(self.rivals.define(&statement, after));
        }
        self.catalog = statement.define(&reading);
        if let Ok(reading) = &mut reading
            && !reading.is_explained
            && (reading.catalog.is_some() || !self.explains_dml)
        {
            if reading.queries.iter().any(is_costed) {
                self.rivals.forget();
            }
            let notes = statement.estimate_rows(reading, &mut self.catalog);
            reading.notes.extend(notes);
        }
        statement.read_as(reading, took).leaving(&self.catalog)
    }
}

fn split(text: &str) -> Vec<Upcoming> {
    let mut start = TextPosition::START;
    let mut statements = Vec::new();
    for statement in spoolcast_sql::statements(text) {
        let column = start.column_of(text, statement.offset);
        start = TextPosition { offset: statement.offset, line: statement.line, column };
        statements.push(Upcoming { start, length: statement.text.len(), is_select: statement.is_read_only() });
    }
    statements
}

// Running statements takes the planner, which estimates the rows that DML leaves.
impl Inputs {
    /// The statements, to be run on an empty catalog.
    pub fn script(self) -> Result<Script> {
        Script::new(Catalog::default(), self)
    }

    /// The catalog once all statements have run. The first fault in any but a SELECT is an error.
    pub fn catalog(self) -> Result<Catalog> {
        self.script()?.finish()
    }
}

impl Iterator for Script {
    type Item = Statement;

    fn next(&mut self) -> Option<Statement> {
        if let Some(error) = self.unreadable.pop_front() {
            let file = error.place.as_ref().map_or("", |place| &place.file);
            let whole_file = TextPosition { line: 0, ..TextPosition::START };
            let statement = self.statement(Arc::new(Source::new(file, "")), whole_file, 0);
            return Some(statement.read_as(Err(error), Duration::ZERO));
        }
        let Upcoming { start, length, is_select } = self.next_upcoming()?;
        let statement = self.statement(self.current_file.clone()?, start, length);
        if is_select {
            self.rivals.forget();
            return Some(statement);
        }
        Some(self.run(statement))
    }
}

/// Whether a query counts towards the cost of a workload.
pub(crate) fn is_costed(query: &Query) -> bool {
    !matches!(query.action, Action::CollectStatistics { .. })
}
