//! What is wrong with a statement, and where.

use std::fmt;
use std::ops::Range;

use spoolcast_catalog::nearest;

/// The result of reading or printing SQL.
pub type Result<T> = std::result::Result<T, Error>;

/// A fault in one statement.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The class of fault.
    pub kind: ErrorKind,
    /// The cause, in a sentence that names the offending text.
    pub message: String,
    /// The offending bytes of the statement's text.
    pub span: Range<usize>,
}

impl Error {
    /// The same fault at another place, for one that was found in a text other than the statement's.
    pub(crate) fn at(self, span: Span) -> Self {
        Self { span: span.range(), ..self }
    }
}

/// The classes of fault. Syntax is checked before everything else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum ErrorKind {
    /// The text is not Teradata SQL.
    Syntax,
    /// A name is unknown, ambiguous or used twice.
    Name,
    /// Operands or clauses do not fit together.
    Type,
    /// Valid SQL that cannot be planned.
    Unsupported,
    /// The statement is past one of the [`limits`](crate::limits).
    Limit,
}

/// A range of bytes in a statement. Statements are far shorter than 4 GB.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of this one to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[cold]
    fn error(self, kind: ErrorKind, message: String) -> Error {
        Error { kind, message, span: self.range() }
    }

    /// This and the methods after it make an error of each [`ErrorKind`] at the span.
    pub fn syntax(self, message: impl Into<String>) -> Error {
        self.error(ErrorKind::Syntax, message.into())
    }

    pub fn name(self, message: impl Into<String>) -> Error {
        self.error(ErrorKind::Name, message.into())
    }

    pub fn mismatch(self, message: impl Into<String>) -> Error {
        self.error(ErrorKind::Type, message.into())
    }

    pub fn unsupported(self, what: impl fmt::Display) -> Error {
        self.error(ErrorKind::Unsupported, format!("{what} is not supported"))
    }

    pub fn limit(self, most: usize, what: &str) -> Error {
        self.error(ErrorKind::Limit, format!("the statement is past the limit of {most} {what}"))
    }

    /// An unknown name, with the nearest of the known ones if any is near.
    pub fn unknown<'a>(self, what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
        /// A shorter name is near to nearly any other.
        const SHORTEST_HINTED: usize = 3;
        let mut message = format!("there is no {what} `{name}`");
        if name.contains("${") {
            message += DEFINE_HINT;
        } else if name.len() >= SHORTEST_HINTED
            && let Some(meant) = nearest(name, known)
        {
            message += &format!("; did you mean `{meant}`?");
        }
        self.name(message)
    }
}

/// Ends the message about text that still holds a script variable.
pub(crate) const DEFINE_HINT: &str = "; give the variable a value with --define";
