//! Telling exports from SQL, and reading the files that mix them.

mod file;
mod kind;
mod prose;
mod unnamed;

use std::cell::LazyCell;

use spoolcast_catalog::Catalog;

use crate::amps::{self, AmpCount, AmpEvidence};
use crate::dictionary::Dictionary;
use crate::fault::Fault;
use crate::tabular::Reader;
use file::{FileName, FileReader};
pub use kind::is_export;
use kind::may_hold_exports;
use prose::starts_statement;
use unnamed::UnnamedReport;

/// Reads exports into a catalog. The dictionary views that define a table may come in separate files, in any order.
#[derive(Clone, Debug, Default)]
pub struct Importer {
    dictionary: Dictionary,
    unnamed: Vec<UnnamedReport>,
    amp_counts: Vec<AmpCount>,
}

/// What is left to do after a file of exports has been read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Import {
    /// The SQL statements among the exports, such as SHOW TABLE's, on their own lines. Empty if there are none.
    pub sql: String,
    /// What was not read, or had to be assumed.
    pub warnings: Vec<Fault>,
    /// The lines that belong neither to a table nor to `sql`, with their numbers.
    pub passed_over: Vec<(usize, String)>,
}

/// Whether a text has an export or a SQL statement in it, as notes and query results have not.
pub fn holds_input(text: &str) -> bool {
    let has_statement = text.contains(';') && text.lines().any(starts_statement);
    if has_statement {
        return true;
    }
    // A damaged export is one too.
    may_hold_exports(text) && !matches!(Reader::new(text.as_bytes(), is_export).seek(), Ok(None))
}

impl Importer {
    /// Reads the exports in a file's text. `None` means that it has none, and is to be run as SQL.
    ///
    /// Statistics go into the catalog at once, unless there is an error. Definitions wait for [`Self::take_ddl`],
    /// and reports that name no table for [`Self::attach_unnamed`].
    pub fn read(&mut self, catalog: &mut Catalog, file_name: &str, text: &str) -> Result<Option<Import>, Fault> {
        if is_values_without_head(text) {
            let message = "this part of SHOW STATISTICS VALUES names no table; save it from COLLECT to its semicolon";
            return Err(Fault::on_line(1, message));
        }
        let name = FileName(file_name);
        self.add_amp_counts(amps::in_statistics(text), AmpEvidence::Statistics, name);
        if !name.is_tabular() && !may_hold_exports(text) {
            return Ok(None);
        }
        FileReader::new(self, name, text).read(catalog)
    }

    fn add_amp_counts(&mut self, counts: impl IntoIterator<Item = u32>, evidence: AmpEvidence, file: FileName) {
        self.amp_counts.extend(counts.into_iter().map(|amps| AmpCount { amps, evidence, file: file.0.into() }));
    }

    /// Gives each report that names no table to one of those that `defined` returns, and says which.
    pub fn attach_unnamed(&mut self, catalog: &mut Catalog, defined: impl FnOnce() -> Catalog) -> Vec<String> {
        let defined = LazyCell::new(defined);
        let mut notes = Vec::new();
        for report in self.unnamed.drain(..) {
            let table = report.owner(&defined);
            catalog.add_statistics(table, &report.statistics);
            notes.push(format!("{}: the report names no table; it is taken to be of {table}", report.place));
        }
        notes
    }

    /// The numbers of AMPs that the files so far have shown.
    pub fn take_amp_counts(&mut self) -> Vec<AmpCount> {
        std::mem::take(&mut self.amp_counts)
    }

    /// The statements that define the tables and views of the dictionary exports read so far, and warnings about them.
    pub fn take_ddl(&mut self) -> (String, Vec<String>) {
        std::mem::take(&mut self.dictionary).into_ddl()
    }
}

/// Whether a text was copied from the middle of SHOW STATISTICS VALUES.
fn is_values_without_head(text: &str) -> bool {
    text.trim_start().starts_with("/** ") && text.contains("/** Biased") && !text.to_uppercase().contains("COLLECT")
}
