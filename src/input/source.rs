//! One file of a run, as text.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};
use spoolcast_import::is_export;
use spoolcast_import::tabular::{self, Header};
use spoolcast_sql::hide_passwords;

use super::error::{Error, Result};
use super::log::is_log_header;

/// Scripts are held in memory whole.
const MOST_BYTES: u64 = 1 << 30;

/// One input: a SQL script, an export or, if its name ends in `.toml`, a system description.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// A file's path, or any name for a text that is in no file. Errors quote it.
    pub name: String,
    /// The whole content.
    pub text: String,
}

impl Source {
    /// A text that is in memory already.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    /// Reads a file, or standard input for `-`, as UTF-8 or as its byte order mark says.
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let read = match path.to_str() {
            Some("-") => std::io::stdin().take(MOST_BYTES).read_to_end(&mut bytes),
            _ => std::fs::File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes)),
        };
        let length = read.map_err(|error| Error::in_file(path.display(), error))?;
        if length as u64 == MOST_BYTES {
            return Err(Error::in_file(path.display(), "the file is past the limit of 1 GB"));
        }
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        if text.contains('\0') {
            let message = "this is not text; save it as UTF-8, or as UTF-16 with a byte order mark";
            return Err(Error::in_file(path.display(), message));
        }
        Ok(Self::new(path.display().to_string(), text))
    }

    pub(crate) fn has_extension(&self, extension: &str) -> bool {
        Path::new(&self.name).extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
    }

    /// Whether its name says that it is SQL.
    pub(crate) fn is_script(&self) -> bool {
        ["sql", "ddl", "bteq", "btq"].iter().any(|extension| self.has_extension(extension))
    }

    pub(crate) fn without_passwords(mut self) -> Self {
        let Cow::Owned(hidden) = hide_passwords(&self.text) else { return self };
        // Each cell of an export or a log is a text of its own, and may be a whole statement.
        let is_table = |header: &Header| is_export(header) || is_log_header(header);
        let by_cell = if self.is_script() { None } else { tabular::edit(&self.text, is_table, hide_passwords).ok() };
        self.text = by_cell.unwrap_or(hidden);
        self
    }
}
