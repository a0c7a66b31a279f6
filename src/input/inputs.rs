//! The files of a run, and the settings that go with them.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize, Serializer};
use spoolcast_catalog::System;
use spoolcast_import::tabular::{self, Header};
use spoolcast_import::{AmpCount, holds_input, is_export};
use spoolcast_sql::{fill_in, hide_passwords, is_password_variable};

use super::bundle::Bundle;
use super::error::{Error, Result};
use super::folder::{self, EXTENSIONS, LeftOut, Omission};
use super::log::{is_log, is_log_header};

/// One input: a SQL script, an export or, if its name ends in `.toml`, a system description.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// A file's path, or any name for a text that is in no file. Errors quote it.
    pub name: String,
    /// The whole content.
    pub text: String,
}

/// All that a run is given. It is serialized without its passwords.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Inputs {
    /// In the order in which their statements run.
    pub sources: Vec<Source>,
    /// System settings, which override those of the files.
    pub settings: Vec<(String, String)>,
    /// The values of `${NAME}` in scripts.
    pub variables: Vec<(String, String)>,
    /// The names of the sources that came with a folder, and so may not be meant.
    pub from_folders: BTreeSet<String>,
    /// What came with a folder, and is not among the sources.
    pub left_out: Vec<LeftOut>,
    /// What real plans and logs have shown, before they were taken out of the sources.
    pub amp_counts: Vec<AmpCount>,
}

/// Scripts are held in memory whole.
const MOST_BYTES: u64 = 1 << 30;

/// Where a file goes among those of a folder, so that tables are defined before they are used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum FolderOrder {
    TableDefinitions,
    OtherDefinitions,
    Queries,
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

    /// The source as it may be run and shown: without a shell script around it, with the values of the variables of
    /// `inputs`, and without passwords.
    pub(crate) fn prepared(mut self, inputs: &Inputs) -> Self {
        if let Cow::Owned(filled) = fill_in(&self.text, |name| inputs.variable(name)) {
            self.text = filled;
        }
        self.without_passwords()
    }

    pub(crate) fn without_passwords(mut self) -> Self {
        let Cow::Owned(hidden) = hide_passwords(&self.text) else { return self };
        // Each cell of an export or a log is a text of its own, and may be a whole statement.
        let is_table = |header: &Header| is_export(header) || is_log_header(header);
        let by_cell = if self.is_script() { None } else { tabular::edit(&self.text, is_table, hide_passwords).ok() };
        self.text = by_cell.unwrap_or(hidden);
        self
    }

    fn folder_order(&self) -> FolderOrder {
        /// As many as in CREATE MULTISET VOLATILE TABLE name, or CREATE SET TABLE name AS.
        const OPENING_WORDS: usize = 5;
        let mut order = FolderOrder::OtherDefinitions;
        for statement in spoolcast_sql::statements(&self.text) {
            let opening = statement.text.split_whitespace().take(OPENING_WORDS);
            let words: Vec<String> = opening.map(str::to_ascii_uppercase).collect();
            let has = |wanted: &str| words.iter().any(|word| word == wanted);
            match words.first().map_or("", String::as_str) {
                "SELECT" | "SEL" | "WITH" | "INSERT" | "INS" | "UPDATE" | "UPD" | "DELETE" | "DEL" | "MERGE" => {
                    return FolderOrder::Queries;
                }
                _ if statement.is_read_only() => return FolderOrder::Queries,
                "CT" if !has("AS") => order = FolderOrder::TableDefinitions,
                "CREATE" if has("TABLE") && !has("AS") => order = FolderOrder::TableDefinitions,
                _ => {}
            }
        }
        order
    }

    /// Why it is no input, for a file that came with a folder.
    fn omission(&self) -> Option<Omission> {
        if self.has_extension("toml") {
            return if System::is_described_by(&self.text) { None } else { Some(Omission::Foreign) };
        }
        if !["csv", "tsv", "txt"].iter().any(|extension| self.has_extension(extension)) {
            return None;
        }
        if is_log(&self.text) || spoolcast_report::is_explain(&self.text) {
            return Some(Omission::Record);
        }
        if holds_input(&self.text) { None } else { Some(Omission::Foreign) }
    }
}

impl Inputs {
    /// Reads files and folders, in order.
    pub fn read(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let mut inputs = Self::default();
        for path in paths {
            inputs.add(path.as_ref())?;
        }
        Ok(inputs)
    }

    /// Adds a file, or those of a folder and its subfolders: definitions first, and otherwise by name.
    /// What it leaves out is added to [`left_out`](Self::left_out).
    pub fn add(&mut self, path: &Path) -> Result<()> {
        if !path.is_dir() {
            let source = Source::read(path)?;
            match Bundle::read(&source)? {
                Some(bundle) => self.sources.extend(bundle.into_sources()),
                None => self.sources.push(source),
            }
            return Ok(());
        }
        let (mut found, mut left_out) = folder::read(path);
        if found.is_empty() {
            let mut lines = vec![format!("the folder has no readable .{} file", EXTENSIONS.join(", ."))];
            lines.extend(left_out.iter().filter_map(LeftOut::error).map(|error| error.to_string()));
            lines.extend(LeftOut::warnings(&left_out));
            return Err(Error::in_file(path.display(), lines.join("\n  ")));
        }
        self.left_out.append(&mut left_out);
        found.sort_by_cached_key(Source::folder_order);
        self.from_folders.extend(found.iter().map(|source| source.name.clone()));
        self.sources.append(&mut found);
        Ok(())
    }

    /// Leaves out the notes, results, plans and logs that came with a folder, with a warning for each.
    pub fn drop_foreign(&mut self) -> Vec<String> {
        let earlier = self.left_out.len();
        self.sources.retain(|source| {
            if !self.from_folders.contains(&source.name) {
                return true;
            }
            let Some(reason) = source.omission() else { return true };
            self.left_out.push(LeftOut { path: source.name.clone(), reason });
            false
        });
        LeftOut::warnings(&self.left_out[earlier..])
    }

    /// Takes the warnings about all that is left out, so that running these inputs does not give them again. A file
    /// that cannot be read stays an error.
    pub fn take_warnings(&mut self) -> Vec<String> {
        self.drop_foreign();
        let warnings = LeftOut::warnings(&self.left_out);
        self.left_out.retain(|file| file.error().is_some());
        warnings
    }

    /// The error of the first file of a folder that could not be read, if there is one.
    pub fn require_readable(&self) -> Result<()> {
        match self.left_out.iter().find_map(LeftOut::error) {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    /// The value of `${name}`.
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.iter().rev().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// The same run, with nothing in it that a password could be read from.
    fn without_passwords(&self) -> Self {
        let mut safe = self.clone();
        safe.drop_foreign();
        let variables = self.variables.iter().filter(|(name, value)| !safe.is_secret(name, value)).cloned().collect();
        let sources = safe.sources.into_iter().map(|source| source.prepared(self)).collect();
        Self { sources, variables, ..safe }
    }

    /// Whether a variable may hold a password.
    fn is_secret(&self, name: &str, value: &str) -> bool {
        if is_password_variable(name, value) || hide_passwords(value) != value {
            return true;
        }
        // A value that the scripts use, but only where it is removed, is an account or a password.
        const PROBE: &str = "value_of_the_variable";
        let probed = |other: &str| if other == name { Some(PROBE) } else { self.variable(other) };
        let texts = || self.sources.iter().map(|source| &source.text);
        let is_used = texts().any(|text| text.contains(&format!("${name}")) || text.contains(&format!("${{{name}}}")));
        is_used && !texts().any(|text| spoolcast_sql::prepare(text, probed).contains(PROBE))
    }

    /// These inputs with a text more.
    pub fn with_text(mut self, name: &str, text: &str) -> Self {
        self.sources.push(Source::new(name, text));
        self
    }

    /// These inputs with a system setting, such as `amps` or `load.priority`.
    pub fn with_setting(mut self, key: &str, value: impl ToString) -> Self {
        self.settings.push((key.into(), value.to_string()));
        self
    }
}

impl Serialize for Inputs {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let Self { sources, settings, variables, from_folders, left_out, amp_counts } = self.without_passwords();
        let fields = serde_json::json!({
            "sources": sources, "settings": settings, "variables": variables, "from_folders": from_folders,
            "left_out": left_out, "amp_counts": amp_counts,
        });
        fields.serialize(serializer)
    }
}
