//! The code of a run that has not been planned, about which no finding means nothing.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use spoolcast_algebra::ObjectName;
use spoolcast_catalog::{Catalog, Object};
use spoolcast_sql::{Reading, mentions};

use super::Statement;
use super::setup::DICTIONARY;
use crate::input::LeftOut;

/// Code that was given, and was not read or not planned in full.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unread {
    /// What sort of code it is.
    pub kind: UnreadKind,
    /// The file, as it was named.
    pub file: String,
    /// From 1; 0 for the whole file.
    pub line: usize,
    /// Why it was not examined.
    pub reason: String,
}

/// The sorts of [`Unread`] code, as `--allow-unread` names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum UnreadKind {
    /// A faulty statement.
    #[cfg_attr(feature = "cli", value(skip))]
    Error,
    /// A file that a folder leaves out, and that may hold SQL.
    File,
    /// Lines of a shell script that may run SQL.
    Shell,
    /// BTEQ's .RUN, .COMPILE and .OS.
    Command,
    /// A procedure, CALL, trigger or other statement that is not planned.
    Statement,
    /// A macro that nothing runs.
    Macro,
    /// A view that joins tables, and that nothing reads.
    View,
    /// A statement that is planned by a stand-in, and so is not rewritten.
    Approximation,
}

impl fmt::Display for Unread {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}: {}", self.file, self.reason),
            line => write!(f, "{}:{line}: {}", self.file, self.reason),
        }
    }
}

impl Unread {
    /// A whole statement that was not examined.
    pub fn at(statement: &Statement, kind: UnreadKind, reason: impl Into<String>) -> Self {
        Self { kind, file: statement.file().into(), line: statement.line, reason: reason.into() }
    }

    /// An unreadable file is not among these: it has a statement of its own, which fails.
    pub(crate) fn of_files(left_out: &[LeftOut]) -> impl Iterator<Item = Self> {
        let matters = |file: &&LeftOut| file.error().is_none() && file.may_hold_sql();
        left_out.iter().filter(matters).map(|file| Self {
            kind: UnreadKind::File,
            file: file.path.clone(),
            line: 0,
            reason: "it is left out, and may hold SQL".into(),
        })
    }

    /// `end` is the catalog after the last statement.
    pub(crate) fn of_statements<'a>(statements: &'a [Statement], end: &Catalog) -> Vec<(&'a Statement, Self)> {
        let mut unread = Vec::new();
        let mut unused = BTreeMap::<ObjectName, &Statement>::new();
        for statement in statements {
            let reading = match statement.read() {
                Ok(reading) => reading,
                Err(error) => {
                    unread.push((statement, Self::at(statement, UnreadKind::Error, error.message)));
                    continue;
                }
            };
            unread.extend(Self::of_reading(statement, &reading).into_iter().map(|it| (statement, it)));
            if let Some(name) = stored_by(statement, &reading) {
                if let Some(replaced) = unused.insert(name.clone(), statement)
                    && replaced.text() != statement.text()
                    && let Some(why) = Self::of_unused(replaced, &name, &statement.catalog)
                {
                    unread.push((replaced, why));
                }
            } else if !reading.queries.is_empty() && !unused.is_empty() {
                for used in mentions(&statement.catalog, statement.text()).stored {
                    unused.remove(&used);
                }
            }
        }
        for (name, definition) in unused {
            unread.extend(Self::of_unused(definition, &name, end).map(|why| (definition, why)));
        }
        unread
    }

    fn of_reading(statement: &Statement, reading: &Reading) -> Vec<Self> {
        let kind = if statement.text().starts_with('.') { UnreadKind::Command } else { UnreadKind::Statement };
        let mut unread: Vec<_> = reading.unplanned.iter().map(|why| Self::at(statement, kind, why)).collect();
        if let Some(construct) = reading.queries.iter().find_map(|query| query.symbols.approximated) {
            let reason = format!("{construct} is only approximated, so no rewrite is tried");
            unread.push(Self::at(statement, UnreadKind::Approximation, reason));
        }
        unread
    }

    /// `catalog` is the last in which the definition stands. A view of one table has nothing of its own to go wrong.
    fn of_unused(definition: &Statement, name: &ObjectName, catalog: &Catalog) -> Option<Self> {
        let own = definition.read().ok()?.catalog?;
        if matches!(own.stored(name)?, Object::Macro(_)) {
            return Some(Self::at(definition, UnreadKind::Macro, format!("no statement runs the macro {name}")));
        }
        let catalog = if catalog.stored(name).is_some() { catalog } else { &own };
        let whole = spoolcast_sql::query(catalog, &format!("SELECT * FROM {}", spoolcast_sql::object_name(name)));
        if whole.is_ok_and(|query| query.symbols.sources().len() <= 1) {
            return None;
        }
        Some(Self::at(definition, UnreadKind::View, format!("no statement reads the view {name}")))
    }
}

/// The view or macro that a statement of the user's has stored.
fn stored_by(statement: &Statement, reading: &Reading) -> Option<ObjectName> {
    let catalog = reading.catalog.as_ref()?;
    if !statement.stores_text() || statement.file() == DICTIONARY {
        return None;
    }
    Some(catalog.qualified(spoolcast_sql::subject(statement.text())?.1))
}
