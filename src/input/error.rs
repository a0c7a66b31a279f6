//! The one error type of the library: a cause and, where there is one, its place in a file.

use std::fmt;

use serde::Serialize;
use spoolcast_import::{Fault, FileFault};

use super::place::Place;

/// The result of anything that reads input or plans.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong, and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Error {
    /// What sort of fault it is, for a program to act on.
    pub kind: ErrorKind,
    /// The cause, without the place.
    pub message: String,
    /// `None` for a fault that is in no file, such as a wrong option.
    #[serde(flatten)]
    pub place: Option<Box<Place>>,
}

/// The sorts of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ErrorKind {
    /// The text is not SQL.
    Syntax,
    /// A name is unknown or ambiguous.
    Name,
    /// Values of these types cannot be combined or converted.
    Type,
    /// Valid SQL that cannot be planned.
    Unsupported,
    /// The input is larger or deeper than is allowed.
    Limit,
    /// A file cannot be read or written, or is not what it should be.
    Input,
    /// An option, setting or change is wrong.
    Usage,
}

impl Error {
    /// An error without a place.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string(), place: None }
    }

    /// A wrong option, setting or change.
    pub fn usage(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    /// A fault of a whole file.
    pub fn in_file(file: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Input, message).at(Place { file: file.to_string(), ..Place::default() })
    }

    /// A fault in an export or data file.
    pub fn of_fault(file: impl fmt::Display, Fault { line, column, message }: Fault) -> Self {
        // The message may quote a cell of a log, which is streamed and has not been searched for passwords.
        let message = spoolcast_sql::hide_passwords(&message);
        Self::new(ErrorKind::Input, message).at(Place { file: file.to_string(), line, column, excerpt: None })
    }

    /// The error at a place, unless it has one.
    pub fn at(mut self, place: Place) -> Self {
        self.place.get_or_insert_with(|| Box::new(place));
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(place) = &self.place else { return f.write_str(&self.message) };
        match place.line {
            0 => write!(f, "{}: {}", place.file, self.message)?,
            line => write!(f, "{}:{line}:{}: {}", place.file, place.column, self.message)?,
        }
        for line in place.excerpt.iter().flatten() {
            write!(f, "\n  | {}", line.trim_end())?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

impl From<spoolcast_sql::Error> for Error {
    fn from(error: spoolcast_sql::Error) -> Self {
        use spoolcast_sql::ErrorKind as Sql;
        let kind = match error.kind {
            Sql::Syntax => ErrorKind::Syntax,
            Sql::Name => ErrorKind::Name,
            Sql::Type => ErrorKind::Type,
            Sql::Unsupported => ErrorKind::Unsupported,
            Sql::Limit => ErrorKind::Limit,
        };
        Self::new(kind, error)
    }
}

impl From<FileFault> for Error {
    fn from(FileFault { file, fault }: FileFault) -> Self {
        Self::of_fault(file, fault)
    }
}

impl From<spoolcast_catalog::LookupError> for Error {
    fn from(error: spoolcast_catalog::LookupError) -> Self {
        Self::new(ErrorKind::Name, error)
    }
}

impl From<spoolcast_catalog::SettingError> for Error {
    fn from(error: spoolcast_catalog::SettingError) -> Self {
        Self::new(ErrorKind::Usage, error)
    }
}
