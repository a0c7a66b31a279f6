//! The one error type of the library: a cause and, where there is one, its place in a file.

use std::fmt;
use std::ops::Range;

use serde::Serialize;
use spoolcast_import::{Fault, FileFault};

/// The result of anything that reads input or plans.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong, and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    #[serde(flatten)]
    pub place: Option<Box<Place>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ErrorKind {
    Syntax,
    Name,
    Type,
    /// Valid SQL that cannot be planned.
    Unsupported,
    Limit,
    /// A file cannot be read or written, or is not what it should be.
    Input,
    /// An option, setting or change is wrong.
    Usage,
}

/// A place in a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Place {
    #[serde(skip)]
    pub file: String,
    /// From 1; 0 for the whole file.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    /// The text around the place, and a line that marks it.
    #[serde(skip)]
    pub excerpt: Option<[String; 2]>,
}

impl Place {
    /// The place of some bytes of a text whose byte `start` is on line `line`.
    pub fn of(file: &str, text: &str, (start, line): (usize, usize), span: Range<usize>) -> Self {
        const AROUND: usize = 60;
        let (before, rest) = text.split_at(text.floor_char_boundary(span.start.max(start)));
        let visible = |letter: char| if letter.is_control() { ' ' } else { letter };
        let head = &before[before.rfind(['\n', '\r']).map_or(0, |at| at + 1)..];
        let column = head.chars().count();
        let head: String = head.chars().skip(column.saturating_sub(AROUND)).map(visible).collect();
        let tail = rest.char_indices().take_while(|(_, letter)| !matches!(letter, '\n' | '\r')).take(AROUND);
        let marked = tail.clone().filter(|&(at, _)| at < span.len()).count().max(1);
        let marks = " ".repeat(head.chars().count()) + &"^".repeat(marked);
        let excerpt = head + &tail.map(|(_, letter)| visible(letter)).collect::<String>();
        let passed = &before[start.min(before.len())..];
        let line = line + passed.matches(['\n', '\r']).count() - passed.matches("\r\n").count();
        Self { file: file.into(), line, column: column + 1, excerpt: Some([excerpt, marks]) }
    }
}

impl Error {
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
        place.excerpt.iter().flatten().try_for_each(|line| write!(f, "\n  | {}", line.trim_end()))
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
