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
    pub name: String,
    pub text: String,
}

/// All that a run is given. It is serialized without its passwords.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Inputs {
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

impl Source {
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
        if read.map_err(|error| Error::in_file(path.display(), error))? as u64 == MOST_BYTES {
            return Err(Error::in_file(path.display(), "the file is past the limit of 1 GB"));
        }
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        match text.contains('\0') {
            true => Err(Error::in_file(
                path.display(),
                "this is not text; save it as UTF-8, or as UTF-16 with a byte order mark",
            )),
            false => Ok(Self::new(path.display().to_string(), text)),
        }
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

    /// Where a file of a folder goes: table definitions first, then other DDL, then whatever has queries.
    fn rank(&self) -> u8 {
        let mut rank = 1;
        for statement in spoolcast_sql::statements(&self.text) {
            let words: Vec<String> = statement.text.split_whitespace().take(5).map(str::to_ascii_uppercase).collect();
            let has = |wanted: &str| words.iter().any(|word| word == wanted);
            match words.first().map_or("", String::as_str) {
                "SELECT" | "SEL" | "WITH" | "INSERT" | "INS" | "UPDATE" | "UPD" | "DELETE" | "DEL" | "MERGE" => {
                    return 2;
                }
                _ if statement.is_read_only() => return 2,
                "CT" if !has("AS") => rank = 0,
                "CREATE" if has("TABLE") && !has("AS") => rank = 0,
                _ => {}
            }
        }
        rank
    }
}

impl Inputs {
    /// Reads files and folders, in order.
    pub fn read(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let mut inputs = Self::default();
        paths.into_iter().try_for_each(|path| inputs.add(path.as_ref()))?;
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
        found.sort_by_cached_key(Source::rank);
        self.from_folders.extend(found.iter().map(|source| source.name.clone()));
        self.sources.append(&mut found);
        Ok(())
    }

    /// Leaves out the notes, results, plans and logs that came with a folder, with a warning for each.
    pub fn drop_foreign(&mut self) -> Vec<String> {
        let earlier = self.left_out.len();
        self.sources.retain(|source| {
            let may_be_foreign = self.from_folders.contains(&source.name)
                && ["csv", "tsv", "txt", "toml"].iter().any(|extension| source.has_extension(extension));
            let reason = match &source.text {
                _ if !may_be_foreign => return true,
                text if source.has_extension("toml") && System::is_described_by(text) => return true,
                _ if source.has_extension("toml") => Omission::Foreign,
                text if is_log(text) || spoolcast_report::is_explain(text) => Omission::Record,
                text if !holds_input(text) => Omission::Foreign,
                _ => return true,
            };
            self.left_out.push(LeftOut { path: source.name.clone(), reason });
            false
        });
        LeftOut::warnings(&self.left_out[earlier..])
    }

    /// The value of `${name}`.
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.iter().rev().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// The same run, with nothing in it that a password could be read from.
    fn without_passwords(&self) -> Self {
        let mut safe = self.clone();
        safe.drop_foreign();
        let shows = |name: &str, value: &str| {
            // A value that the scripts use, but only where it is removed, is an account or a password.
            const PROBE: &str = "value_of_the_variable";
            let variable = |other: &str| if other == name { Some(PROBE) } else { self.variable(other) };
            let texts = || safe.sources.iter().map(|source| &source.text);
            let is_used =
                texts().any(|text| text.contains(&format!("${name}")) || text.contains(&format!("${{{name}}}")));
            let is_shown = || texts().any(|text| spoolcast_sql::prepare(text, variable).contains(PROBE));
            !is_password_variable(name, value) && hide_passwords(value) == value && (!is_used || is_shown())
        };
        let variables = self.variables.iter().filter(|(name, value)| shows(name, value)).cloned().collect();
        Self { sources: safe.sources.into_iter().map(|source| source.prepared(self)).collect(), variables, ..safe }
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
