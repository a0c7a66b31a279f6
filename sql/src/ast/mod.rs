//! The syntax tree. It lives in an arena, borrows the statement's text and is never dropped node by node.

mod expr;
mod query;
mod statement;

use spoolcast_algebra::Name;
use spoolcast_catalog::LookupError;

use crate::error::{Error, Span};

pub use expr::*;
pub use query::*;
pub use statement::*;

#[derive(Clone, Copy, Debug)]
pub struct Ident<'a> {
    /// As written, without quotes.
    pub text: &'a str,
    pub span: Span,
}

/// The name of a table, view or macro.
#[derive(Clone, Copy, Debug)]
pub struct ObjectName<'a> {
    pub database: Option<Ident<'a>>,
    pub name: Ident<'a>,
}

impl Ident<'_> {
    pub fn name(&self) -> Name {
        Name::new(self.text)
    }

    /// Whether `text` spells this name. The lengths and the letters at the ends settle most comparisons.
    #[inline]
    pub fn is(&self, text: &str) -> bool {
        // Names in one table tend to differ at the end, and like names of two tables at the start.
        let (ours, theirs) = (self.text.as_bytes(), text.as_bytes());
        ours.len() == theirs.len()
            && may_be_same_letter(ours.first(), theirs.first())
            && may_be_same_letter(ours.last(), theirs.last())
            && self.has_the_letters_of(text)
    }

    fn has_the_letters_of(&self, text: &str) -> bool {
        self.text == text || self.text.eq_ignore_ascii_case(text) || (!text.is_ascii() && self.name().is(text))
    }
}

/// One byte of a letter outside ASCII says nothing of its other case.
#[inline]
fn may_be_same_letter(ours: Option<&u8>, theirs: Option<&u8>) -> bool {
    ours.zip(theirs).is_none_or(|(ours, theirs)| ours.eq_ignore_ascii_case(theirs) || !ours.is_ascii())
}

impl ObjectName<'_> {
    pub fn owned(&self) -> spoolcast_algebra::ObjectName {
        spoolcast_algebra::ObjectName {
            database: self.database.map(|database| database.name()),
            name: self.name.name(),
        }
    }

    /// Whether two names may be those of one object. A name without a database matches one in any.
    pub fn matches(&self, other: &ObjectName) -> bool {
        self.name.is(other.name.text) && self.database.zip(other.database).is_none_or(|(a, b)| a.is(b.text))
    }

    pub fn span(&self) -> Span {
        self.database.unwrap_or(self.name).span.to(self.name.span)
    }

    /// The error for a table or view that the catalog lacks.
    pub fn not_found(&self, error: &LookupError) -> Error {
        let written = self.to_string();
        if written.contains("${") {
            return self.span().unknown("table or view", &written, None);
        }
        self.span().name(error.to_string())
    }

    /// Shows a fault in the text of a view or macro where that is named. The message names the innermost one.
    pub fn blame(&self, kind: &str, error: Error) -> Error {
        let has_place = error.message.starts_with("in view ") || error.message.starts_with("in macro ");
        let message = if has_place { error.message } else { format!("in {kind} `{self}`: {error}") };
        Error { kind: error.kind, message, span: self.span().range() }
    }
}

impl std::fmt::Display for ObjectName<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.database {
            Some(database) => write!(f, "{}.{}", database.text, self.name.text),
            None => f.write_str(self.name.text),
        }
    }
}
