//! The files of a folder: those that are read, and those that are left out.

use std::fmt;
use std::io::Read;
use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use spoolcast_catalog::System;
use spoolcast_import::holds_input;
use spoolcast_report::words;
use walkdir::{DirEntry, WalkDir};

use super::error::Error;
use super::log::is_log;
use super::source::Source;

/// The extensions of the files that a folder supplies.
pub(crate) const EXTENSIONS: &[&str] = &["sql", "ddl", "bteq", "btq", "csv", "tsv", "txt", "toml"];

/// A file or subfolder that came with a folder, and is not read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    /// Its path, starting with the folder's.
    pub path: String,
    /// Why it is not read.
    pub reason: Omission,
}

/// Why something is left out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Omission {
    /// It should have been read. This is the only omission that is an error.
    Unreadable(String),
    /// A folder supplies no file with its extension.
    Extension,
    /// Its name starts with a dot.
    Hidden,
    /// A folder named `data`.
    Rows,
    /// A text that is neither SQL nor an export.
    Foreign,
    /// A query log or a real plan, given to a command that has no use for one.
    Record,
    /// A link to a folder that holds the link.
    Loop,
}

impl fmt::Display for Omission {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Unreadable(cause) => cause,
            Self::Extension => "a folder supplies no file of that extension; name the file to have it read",
            Self::Hidden => "it is hidden",
            Self::Rows => "a folder named data is taken to hold the rows of tables",
            Self::Foreign => "it is neither SQL nor an export of definitions, statistics or settings",
            Self::Record => "it is a query log or a real plan, which this command does not read",
            Self::Loop => "it links to a folder that holds it",
        })
    }
}

/// The files of a folder and its subfolders, by name, and all that is not among them.
pub(crate) fn read(folder: &Path) -> (Vec<Source>, Vec<LeftOut>) {
    let by_name = |a: &DirEntry, b: &DirEntry| natord::compare(&name_of(a.path()), &name_of(b.path()));
    let mut walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by(by_name).into_iter();
    let mut sources = Vec::new();
    let mut left_out = Vec::new();
    let mut leave_out = |path: &Path, reason| left_out.push(LeftOut { path: path.display().to_string(), reason });
    while let Some(entry) = walk.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                leave_out(error.path().unwrap_or(folder), omission_by_error(folder, &error));
                continue;
            }
        };
        let path = entry.path();
        if let Some(omission) = omission_by_name(path) {
            if entry.file_type().is_dir() {
                walk.skip_current_dir();
            }
            leave_out(path, omission);
        } else if entry.file_type().is_file() {
            match Source::read(path) {
                Ok(source) => sources.push(source),
                Err(error) => leave_out(path, Omission::Unreadable(error.message)),
            }
        } else if !entry.file_type().is_dir() {
            // Opening a pipe could wait for ever.
            leave_out(path, Omission::Unreadable("this is not a file".into()));
        }
    }
    (sources, left_out)
}

/// What cannot be opened is no error if it would have been left out anyway.
fn omission_by_error(folder: &Path, error: &walkdir::Error) -> Omission {
    if error.loop_ancestor().is_some() {
        return Omission::Loop;
    }
    if let Some(path) = error.path()
        && path != folder
        && let Some(omission) = omission_by_name(path)
    {
        return omission;
    }
    Omission::Unreadable(error.io_error().map_or_else(|| error.to_string(), ToString::to_string))
}

fn omission_by_name(path: &Path) -> Option<Omission> {
    if name_of(path).starts_with('.') {
        Some(Omission::Hidden)
    } else if path.is_dir() {
        if name_of(path) == "data" { Some(Omission::Rows) } else { None }
    } else if !EXTENSIONS.contains(&extension_of(path).as_str()) {
        Some(Omission::Extension)
    } else if extension_of(path) == "txt" && is_for_people(path) {
        Some(Omission::Foreign)
    } else {
        None
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn extension_of(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Documents, pictures and logs. They may quote SQL, but nothing runs them.
fn is_for_people(path: &Path) -> bool {
    const NAMES: &[&str] = &["readme", "license", "licence", "copying", "changelog", "contributing"];
    #[rustfmt::skip]
    const DOCUMENTS: &[&str] = &[
        "adoc", "bmp", "doc", "docx", "drawio", "gif", "htm", "html", "ico", "jpeg", "jpg", "log", "markdown", "md", "odt",
        "pdf", "png", "ppt", "pptx", "rst", "rtf", "svg", "tif", "tiff", "vsdx", "webp",
    ];
    let name = name_of(path).to_lowercase();
    DOCUMENTS.contains(&extension_of(path).as_str()) || NAMES.contains(&name.trim_end_matches(".txt"))
}

impl LeftOut {
    /// The file, if it holds real plans and was left out only for its extension.
    pub(crate) fn as_plans(&self) -> Option<Source> {
        const OF_PLANS: &[&str] = &["exp", "explain", "log", "lst", "out", "plan", "xml"];
        let path = Path::new(&self.path);
        if self.reason != Omission::Extension || !OF_PLANS.contains(&extension_of(path).as_str()) || !path.is_file() {
            return None;
        }
        Source::read(path).ok().filter(Source::holds_plans)
    }

    /// The error of a file that should have been read.
    pub fn error(&self) -> Option<Error> {
        match &self.reason {
            Omission::Unreadable(cause) => Some(Error::in_file(&self.path, cause)),
            _ => None,
        }
    }

    /// Whether there may be SQL in it that someone runs. This looks into files; in doubt, there may.
    pub fn may_hold_sql(&self) -> bool {
        /// What tools keep for themselves.
        #[rustfmt::skip]
        const OF_TOOLS: &[&str] = &[
            ".git", ".hg", ".svn", ".idea", ".vscode", ".venv", ".tox", ".ipynb_checkpoints", ".mypy_cache",
            ".pytest_cache", ".ruff_cache",
        ];
        match self.reason {
            Omission::Unreadable(_) => true,
            Omission::Record | Omission::Loop => false,
            Omission::Extension | Omission::Hidden | Omission::Rows | Omission::Foreign => {
                let walk = WalkDir::new(&self.path).follow_links(true).into_iter();
                let mut entries = walk.filter_entry(|entry| !OF_TOOLS.contains(&name_of(entry.path()).as_str()));
                entries.any(|entry| match entry {
                    Ok(entry) => !entry.file_type().is_dir() && file_may_hold_sql(entry.path()),
                    Err(error) => error.loop_ancestor().is_none() && error.path().is_none_or(file_may_hold_sql),
                })
            }
        }
    }

    /// A warning for each, or one for all that share their reason where those are many. The unreadable are left to
    /// their errors.
    pub fn warnings(all: &[Self]) -> Vec<String> {
        /// More would scroll the other warnings off a screen.
        const MOST_WARNINGS: usize = 20;
        let mut warnings = Vec::new();
        let readable = all.iter().filter(|file| file.error().is_none());
        let sorted = readable.sorted_by_key(|file| &file.reason).collect_vec();
        for alike in sorted.chunk_by(|a, b| a.reason == b.reason) {
            if alike.len() <= MOST_WARNINGS {
                warnings.extend(alike.iter().map(|file| format!("{} is left out: {}", file.path, file.reason)));
            } else {
                let files = words::plural(alike.len(), "file");
                warnings.push(format!("{files} are left out ({}): {}", alike[0].reason, listed(alike)));
            }
        }
        warnings
    }
}

/// The names of the files that are likeliest to matter, and a count of the rest.
fn listed(files: &[&LeftOut]) -> String {
    /// About a screenful.
    const MOST_NAMES: usize = 50;
    let paths = files.iter().map(|file| Path::new(&file.path));
    let mut paths = paths.sorted_by_cached_key(|path| (!is_named_as_sql(path), is_for_people(path)));
    let named = paths.by_ref().take(MOST_NAMES).map(Path::display).join(", ");
    match paths.len() {
        0 => named,
        more => format!("{named} and {} more, which JSON lists as `left_out`", words::count(more as f64)),
    }
}

fn is_named_as_sql(path: &Path) -> bool {
    #[rustfmt::skip]
    const OF_SQL: &[&str] = &[
        "bteq", "btq", "ddl", "dml", "fexp", "fld", "fnc", "mac", "macro", "mld", "mload", "prc", "proc", "sp", "spl",
        "sql", "tbl", "tpt", "trg", "view", "viw", "vw",
    ];
    OF_SQL.contains(&extension_of(path).as_str())
}

fn file_may_hold_sql(path: &Path) -> bool {
    const ARCHIVES: &[&str] = &["7z", "bz2", "gz", "jar", "rar", "tar", "tgz", "xz", "zip", "zst"];
    /// Their first rows show what they hold.
    const TABLES: &[&str] = &["csv", "dat", "tsv", "txt"];
    const BINARIES: &[&str] = &["avro", "class", "db", "dll", "exe", "orc", "parquet", "pyc", "so", "xls", "xlsx"];
    /// A larger file is not searched, but suspected.
    const SEARCHED_BYTES: usize = 1 << 20;
    let extension = extension_of(path);
    if is_for_people(path) || BINARIES.contains(&extension.as_str()) || name_of(path) == ".DS_Store" {
        return false;
    }
    if is_named_as_sql(path) || ARCHIVES.contains(&extension.as_str()) || !path.is_file() {
        return true;
    }
    let mut start = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(SEARCHED_BYTES as u64).read_to_end(&mut start));
    let has_unsearched_rest = start.len() == SEARCHED_BYTES && !TABLES.contains(&extension.as_str());
    if read.is_err() || has_unsearched_rest {
        return true;
    }
    let (text, ..) = encoding_rs::UTF_8.decode(&start);
    // Text in EBCDIC, or in UTF-16 without its mark, cannot be searched. The latter is half zeros, so a quarter is a
    // safe line between it and a text with a few stray bytes.
    let is_garbled = text.matches(['\0', char::REPLACEMENT_CHARACTER]).count() > start.len() / 4;
    is_garbled || spoolcast_sql::may_hold_sql(&text)
}

/// Where a file goes among those of a folder, so that tables are defined before they are used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum FolderOrder {
    TableDefinitions,
    OtherDefinitions,
    Queries,
}

impl Source {
    pub(super) fn folder_order(&self) -> FolderOrder {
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
    pub(super) fn omission(&self) -> Option<Omission> {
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
