//! Running statements in order, each on the catalog that those before it leave.

mod logged_request;
mod rival_views;
mod rows_after_dml;
mod setup;
mod table_texts;
mod unread;
mod unread_code;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use spoolcast_algebra::{Action, Query};
use spoolcast_catalog::Catalog;
use spoolcast_import::{AmpCount, Importer};
use spoolcast_sql::Reading;

use crate::input::{Error, ErrorKind, Inputs, LeftOut, Place, Result, Source};
pub use logged_request::script_of;
use rival_views::Rivals;
pub(crate) use rows_after_dml::estimate_rows_after;
use setup::{DICTIONARY, Loaded};
pub use unread::{Unread, UnreadKind};
pub(crate) use unread_code::UnreadCode;

/// The statements of a run. Iterating applies each to the catalog, and leaves SELECTs to be read by whoever takes them,
/// on any thread.
pub struct Script {
    catalog: Catalog,
    /// Each file of a folder that cannot be read comes first, as a statement that fails.
    unreadable: VecDeque<Error>,
    scripts: VecDeque<Arc<Source>>,
    /// What is left of the first script: each statement's bytes, its line, and whether it is a SELECT.
    statements: std::vec::IntoIter<(Range<usize>, usize, bool)>,
    current: Option<Arc<Source>>,
    count: usize,
    rivals: Rivals,
    loaded: Loaded,
}

/// One statement, with the catalog that it meets.
#[derive(Clone, Debug)]
pub struct Statement {
    pub catalog: Catalog,
    /// From 1.
    pub line: usize,
    /// Its place among all statements of the run, from 0.
    pub number: usize,
    source: Arc<Source>,
    bytes: Range<usize>,
    /// The reading of a statement that had to be read for its effect, and how long that took.
    early: Option<Arc<(Result<Reading>, Duration)>>,
    /// The catalog that such a statement leaves.
    after: Option<Catalog>,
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
        let (mut loaded, mut importer) = (Loaded::default(), Importer::default());
        let scripts: VecDeque<_> =
            loaded.load(&mut catalog, inputs, &mut importer)?.into_iter().map(Arc::new).collect();
        let start = |catalog, loaded: Loaded| Self {
            catalog,
            unreadable: loaded.left_out.iter().filter_map(LeftOut::error).collect(),
            scripts: scripts.clone(),
            statements: Vec::new().into_iter(),
            current: None,
            count: 0,
            rivals: Rivals::default(),
            loaded,
        };
        let mut rehearsal = start(catalog.clone(), Loaded::default());
        loaded.warnings.extend(importer.attach_unnamed(&mut catalog, || {
            rehearsal.by_ref().for_each(drop);
            rehearsal.catalog
        }));
        Ok(start(catalog, loaded))
    }

    /// The catalog after the statements so far.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// The SQL that has not been started on: files without their exports, and the DDL of dictionary views.
    pub(crate) fn sources(&self) -> impl Iterator<Item = &Source> {
        self.scripts.iter().map(|source| &**source)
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

    /// Whether a system file or a setting gave the number of AMPs.
    pub(crate) fn sets_amps(&self) -> bool {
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
    pub fn finish(mut self) -> Result<Catalog> {
        match self.find_map(|statement| statement.fault()) {
            Some(error) => Err(error),
            None => Ok(self.catalog),
        }
    }

    fn statement(&mut self, source: Arc<Source>, bytes: Range<usize>, line: usize) -> Statement {
        self.count += 1;
        Statement {
            catalog: self.catalog.clone(),
            line,
            number: self.count - 1,
            source,
            bytes,
            early: None,
            after: None,
        }
    }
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
            let statement = self.statement(Arc::new(Source::new(file, "")), 0..0, 0);
            return Some(Statement { early: Some(Arc::new((Err(error), Duration::ZERO))), ..statement });
        }
        while self.statements.len() == 0 {
            let source = self.current.insert(self.scripts.pop_front()?);
            let found = spoolcast_sql::statements(&source.text);
            let found: Vec<_> =
                found.map(|it| (it.offset..it.offset + it.text.len(), it.line, it.is_read_only())).collect();
            self.rivals.is_in_script = found.iter().any(|&(.., is_read_only)| is_read_only);
            self.statements = found.into_iter();
        }
        let (bytes, line, is_read_only) = self.statements.next()?;
        let mut statement = self.statement(self.current.clone()?, bytes, line);
        if is_read_only {
            self.rivals.forget();
            return Some(statement);
        }
        let (mut reading, took) = statement.read_timed();
        if let Ok(Reading { catalog: Some(after), .. }) = &mut reading
            && statement.stores_text()
        {
            self.loaded.warnings.extend(self.rivals.define(&statement, after));
        }
        self.catalog = statement.define(&reading);
        if let Ok(Reading { queries, notes, is_explained: false, .. }) = &mut reading {
            if queries.iter().any(is_costed) {
                self.rivals.forget();
            }
            notes.extend(
                queries.iter().filter_map(|query| estimate_rows_after(&mut self.catalog, query)).map(String::from),
            );
        }
        statement.after = Some(self.catalog.clone());
        statement.early = Some(Arc::new((reading, took)));
        Some(statement)
    }
}

impl Statement {
    /// The file, as it was named.
    pub fn file(&self) -> &str {
        &self.source.name
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.bytes.clone()]
    }

    /// `job.sql:12`.
    pub fn file_and_line(&self) -> String {
        format!("{}:{}", self.file(), self.line)
    }

    /// Whether BTEQ sends it in one request with others, as it does where a line goes on after a semicolon.
    pub(crate) fn shares_request(&self) -> bool {
        let before = self.source.text[..self.bytes.start].trim_end_matches([' ', '\t']);
        let after = self.source.text[self.bytes.end..].trim_start_matches([' ', '\t']);
        before.ends_with(';') || after.starts_with(|next: char| next.is_alphabetic() || next == '(')
    }

    /// Whether it creates or replaces a view or a macro.
    pub(crate) fn stores_text(&self) -> bool {
        spoolcast_sql::Statement { text: self.text(), offset: self.bytes.start, line: self.line }.stores_text()
    }

    /// The same statement, not yet read, as it meets another catalog.
    pub(crate) fn on(&self, catalog: &Catalog) -> Self {
        let Self { line, number, ref source, ref bytes, .. } = *self;
        // A file that could not be read has no text to read again.
        let early = self.early.clone().filter(|_| bytes.is_empty());
        Self {
            catalog: catalog.clone(),
            line,
            number,
            source: source.clone(),
            bytes: bytes.clone(),
            early,
            after: None,
        }
    }

    /// Its catalog with what it defines, given its reading. Row counts stay as they are.
    pub(crate) fn define(&self, reading: &Result<Reading>) -> Catalog {
        let mut catalog = self.catalog.clone();
        match reading {
            Ok(Reading { is_explained: true, .. }) => {}
            Ok(Reading { catalog: Some(after), replaces_table, .. }) => {
                catalog = after.clone();
                if *replaces_table {
                    table_texts::doubt_if_rivalled(&mut catalog, self);
                }
            }
            Ok(_) => spoolcast_sql::attach(&mut catalog, self.text()),
            Err(_) => table_texts::doubt_if_altered(&mut catalog, self),
        }
        catalog
    }

    /// The catalog that it leaves.
    pub(crate) fn after(&self) -> &Catalog {
        self.after.as_ref().unwrap_or(&self.catalog)
    }

    /// The reading that a script has made of any statement but a SELECT.
    pub(crate) fn early(&self) -> Option<&Result<Reading>> {
        self.early.as_ref().map(|early| &early.0)
    }

    /// What is wrong with any statement but a SELECT, which has not been read yet.
    pub fn fault(&self) -> Option<Error> {
        self.early()?.as_ref().err().cloned()
    }

    /// Whether there may be a query in it; false once it is known that there is none.
    pub fn may_have_plan(&self) -> bool {
        self.early.as_ref().is_none_or(|early| early.0.as_ref().is_ok_and(|reading| !reading.queries.is_empty()))
    }

    /// What the statement does. Its queries refer to the reading's catalog if it has one, and else to the statement's.
    pub fn read(&self) -> Result<Reading> {
        self.read_timed().0
    }

    /// The same, with the time that reading took.
    pub fn read_timed(&self) -> (Result<Reading>, Duration) {
        if let Some(early) = &self.early {
            return (**early).clone();
        }
        let start = Instant::now();
        let mut reading = spoolcast_sql::read(&self.catalog, self.text());
        let took = start.elapsed();
        if self.source.name == DICTIONARY
            && let Ok(Reading { catalog: Some(catalog), .. }) = &mut reading
        {
            table_texts::disown(catalog, self.text());
        }
        // Bytes that are not UTF-8 do no harm in a comment, but would change a name or a literal.
        let reading = match spoolcast_sql::find_in_code(self.text(), char::REPLACEMENT_CHARACTER) {
            Some(at) => {
                Err(Error::new(ErrorKind::Syntax, "the file is not UTF-8; save it as UTF-8").at(self.place(at..at + 1)))
            }
            None => reading.map_err(|error| Error::from(error.clone()).at(self.place(error.span))),
        };
        (reading, took)
    }

    /// The place of some bytes of the statement's text.
    pub fn place(&self, span: Range<usize>) -> Place {
        let start = self.bytes.start;
        Place::of(self.file(), &self.source.text, (start, self.line), start + span.start..start + span.end)
    }
}

/// Whether a query counts towards the cost of a workload.
pub(crate) fn is_costed(query: &Query) -> bool {
    !matches!(query.action, Action::CollectStatistics { .. })
}
