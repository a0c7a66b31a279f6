//! Running statements in order, each on the catalog that those before it leave.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use spoolcast_catalog::exports::Importer;
use spoolcast_catalog::{Catalog, SettingError};
use spoolcast_sql::Reading;

use crate::{Error, ErrorKind, Inputs, Place, Result, Source, effects};

/// The statements of a run. Iterating applies each to the catalog, and leaves SELECTs to be read by whoever takes them,
/// on any thread.
pub struct Script {
    catalog: Catalog,
    scripts: VecDeque<Arc<Source>>,
    /// What is left of the first script: each statement's bytes, its line, and whether it is a SELECT.
    statements: std::vec::IntoIter<(Range<usize>, usize, bool)>,
    current: Option<Arc<Source>>,
    count: usize,
    warnings: Vec<String>,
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
}

impl Script {
    /// The statements of `inputs`, to be run on `catalog`. System files, settings and exports apply first.
    pub fn new(mut catalog: Catalog, mut inputs: Inputs) -> Result<Self> {
        let mut warnings = inputs.drop_foreign();
        let sources = std::mem::take(&mut inputs.sources);
        let (systems, others): (Vec<_>, Vec<_>) = sources.into_iter().partition(|source| source.has_extension("toml"));
        for Source { name, text } in systems {
            catalog.system_mut().apply_toml(&text).map_err(|error| match error {
                SettingError::Toml { line, message } => {
                    Error::of_fault(name, spoolcast_catalog::exports::Fault::on_line(line, message))
                }
                error => Error::in_file(name, error),
            })?;
        }
        inputs.settings.iter().try_for_each(|(key, value)| catalog.system_mut().set(key, value))?;

        let (mut importer, mut scripts) = (Importer::default(), VecDeque::new());
        for Source { name, mut text } in others {
            if let std::borrow::Cow::Owned(prepared) = spoolcast_sql::prepare(&text, |name| inputs.variable(name)) {
                text = prepared;
            }
            if let Some(import) =
                importer.read(&mut catalog, &name, &text).map_err(|fault| Error::of_fault(&name, fault))?
            {
                warnings.extend(import.warnings.into_iter().map(|fault| Error::of_fault(&name, fault).to_string()));
                text = import.sql;
            }
            scripts.push_back(Arc::new(Source { name, text }));
        }
        let (ddl, more) = importer.take_ddl();
        warnings.extend(more.iter().map(ToString::to_string));
        scripts.push_front(Arc::new(Source::new("(dictionary exports)", ddl)));
        let start = |catalog, warnings| Self {
            catalog,
            scripts: scripts.clone(),
            statements: Vec::new().into_iter(),
            current: None,
            count: 0,
            warnings,
        };
        let mut rehearsal = start(catalog.clone(), Vec::new());
        warnings.extend(importer.attach_unnamed(&mut catalog, || {
            rehearsal.by_ref().for_each(drop);
            rehearsal.catalog
        }));
        Ok(start(catalog, warnings))
    }

    /// The catalog after the statements so far.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// The SQL that has not been started on: files without their exports, and the DDL of dictionary views.
    pub(crate) fn sources(&self) -> impl Iterator<Item = &Source> {
        self.scripts.iter().map(|source| &**source)
    }

    /// What the exports gave cause to say, and the statistics that no table or column has matched so far.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.iter().cloned().chain(self.catalog.unmatched_statistics()).collect()
    }

    /// Runs the rest for its effect on the catalog. The first fault in any but a SELECT is an error.
    pub fn finish(mut self) -> Result<Catalog> {
        match self.find_map(|statement| statement.fault()) {
            Some(error) => Err(error),
            None => Ok(self.catalog),
        }
    }
}

impl Iterator for Script {
    type Item = Statement;

    fn next(&mut self) -> Option<Statement> {
        while self.statements.len() == 0 {
            let source = self.current.insert(self.scripts.pop_front()?);
            let found = spoolcast_sql::statements(&source.text);
            let found: Vec<_> =
                found.map(|it| (it.offset..it.offset + it.text.len(), it.line, it.is_read_only())).collect();
            self.statements = found.into_iter();
        }
        let (bytes, line, is_read_only) = self.statements.next()?;
        let (catalog, source) = (self.catalog.clone(), self.current.clone()?);
        let mut statement = Statement { catalog, line, number: self.count, source, bytes, early: None };
        self.count += 1;
        if !is_read_only {
            let (mut reading, took) = statement.read_timed();
            if let Ok(Reading { catalog, queries, notes, .. }) = &mut reading {
                self.catalog = catalog.as_ref().unwrap_or(&self.catalog).clone();
                notes.extend(
                    queries.iter().filter_map(|query| effects::apply(&mut self.catalog, query)).map(String::from),
                );
            }
            statement.early = Some(Arc::new((reading, took)));
        }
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

    /// The same statement, not yet read, as it meets another catalog.
    pub(crate) fn on(&self, catalog: &Catalog) -> Self {
        let Self { line, number, ref source, ref bytes, .. } = *self;
        Self { catalog: catalog.clone(), line, number, source: source.clone(), bytes: bytes.clone(), early: None }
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
        let reading = spoolcast_sql::read(&self.catalog, self.text());
        let took = start.elapsed();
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
