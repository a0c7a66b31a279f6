//! What the queries of a run still lack, and a BTEQ script that exports it.

use std::collections::BTreeSet;

use itertools::Itertools;
use spoolcast_algebra::{Name, ObjectName, Value};
use spoolcast_catalog::{Lifetime, System};
use spoolcast_sql::{is_cut_definition, mentions, object_name, subject};

use super::script::Script;
use crate::input::{Error, ErrorKind};

/// The definitions and statistics that a script's queries need and its inputs do not give.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Missing {
    /// Tables or views: a query does not show which.
    pub relations: BTreeSet<ObjectName>,
    /// Macros that a statement runs.
    pub macros: BTreeSet<ObjectName>,
    /// Tables that are defined but have no statistic.
    pub statistics: BTreeSet<ObjectName>,
    /// Tables whose definitions are too long for SHOW TABLE.
    pub cut_tables: BTreeSet<ObjectName>,
    /// Whether the number of AMPs is only the default.
    pub amp_count: bool,
}

impl Missing {
    /// With the syntax errors, which hide what their statements need.
    pub fn of(script: Script) -> (Self, Vec<Error>) {
        // A table whose CREATE TABLE AS fails for lack of its sources is not to be exported itself.
        let whole = script.sources().map(|source| &source.text).join("\n;\n");
        let never_created = mentions(script.catalog(), &whole).missing;
        let knows_amps = script.sets_amps()
            || script.amp_count().is_some()
            || script.catalog().system.amps != System::default().amps;
        let mut missing = Self { amp_count: !knows_amps, ..Self::default() };
        let mut errors = Vec::new();
        for statement in script {
            match statement.read() {
                Ok(_) if !statement.may_have_plan() => continue,
                Err(error) if matches!(error.kind, ErrorKind::Syntax | ErrorKind::Input) => errors.push(error),
                _ => {}
            }
            let catalog = &statement.catalog;
            let text = statement.text();
            missing.cut_tables.extend(cut_table(text).map(|name| catalog.qualified(name)));
            let found = mentions(catalog, text);
            for name in found.missing.into_iter().filter(|name| never_created.contains(name)) {
                if executes(text, &name) {
                    missing.macros.insert(name);
                } else {
                    missing.relations.insert(name);
                }
            }
            let bare = found.tables.into_iter().filter(|&id| catalog.statistics(id).collected.is_empty());
            let permanent = bare.map(|id| catalog.table(id)).filter(|table| table.lifetime == Lifetime::Permanent);
            missing.statistics.extend(permanent.map(|table| table.name.clone()));
        }
        missing.relations.retain(|name| !missing.cut_tables.contains(name));
        (missing, errors)
    }

    /// A script that only reads, and whose output files are inputs as they are. It has no `.LOGON`.
    pub fn bteq_script(&self) -> String {
        let tables = [&self.statistics, &self.relations, &self.cut_tables].into_iter().flatten().cloned().collect();
        let amps = if self.amp_count { "SELECT HASHAMP()+1 AS AMPCount;\n" } else { "" };
        // Without QUALIFIED, a view is shown as it was typed, which may be without any database.
        let definitions = each(&self.relations, "SHOW QUALIFIED SELECT * FROM") + &each(&self.macros, "SHOW MACRO");
        let dictionary = DICTIONARY_VIEWS.iter().map(|&(view, columns)| select(columns, view, &self.cut_tables));
        let files = [
            ("amps.txt", "ON", amps.to_owned()),
            ("definitions.sql", "OFF", definitions),
            ("dictionary.txt", "ON", dictionary.collect()),
            ("statsv.txt", "ON", select(STATISTICS_COLUMNS, "StatsV", &tables)),
            ("statistics.sql", "OFF", each(&tables, "SHOW STATISTICS VALUES ON")),
            ("sizes.txt", "ON", select("Vproc, CurrentPerm", "TableSizeV", &tables)),
        ];
        let mut exports = String::new();
        for (file, dashes, commands) in files {
            if !commands.is_empty() {
                exports +=
                    &format!("\n.SET TITLEDASHES {dashes}\n.EXPORT REPORT FILE = {file}\n{commands}.EXPORT RESET\n");
            }
        }
        if exports.is_empty() { "-- Nothing is missing.\n".into() } else { format!("{PREAMBLE}{exports}") }
    }
}

/// Whether a statement runs a macro of this name, and does not only come to it through one.
fn executes(text: &str, name: &ObjectName) -> bool {
    let lowercase = text.to_lowercase();
    lowercase.starts_with("exec") && lowercase.contains(&name.name.as_str().to_lowercase())
}

/// The table of a definition that SHOW TABLE has cut short.
fn cut_table(text: &str) -> Option<ObjectName> {
    if !is_cut_definition(text) {
        return None;
    }
    let (head, _) = text.split_once('(')?;
    Some(subject(&format!("{head} (any_column INTEGER)"))?.1)
}

/// A line end within a name would let BTEQ take the rest for a command.
fn printable(names: &BTreeSet<ObjectName>) -> impl Iterator<Item = &ObjectName> {
    names.iter().filter(|name| !name.to_string().contains(char::is_control))
}

fn each(names: &BTreeSet<ObjectName>, command: &str) -> String {
    printable(names).map(|name| format!("{command} {};\n", object_name(name))).collect()
}

/// Queries of a dictionary view's rows about some tables.
fn select(columns: &str, view: &str, tables: &BTreeSet<ObjectName>) -> String {
    /// Keeps each request far below Teradata's limits on size and nesting.
    const TABLES_A_QUERY: usize = 200;
    let literal = |name: &Name| Value::text(name.as_str()).to_string();
    let is_table = |name: &ObjectName| {
        let database = name.database.as_ref().map_or("DATABASE".into(), literal);
        let table = literal(&name.name);
        format!("(DatabaseName = {database} (NOT CASESPECIFIC) AND TableName = {table} (NOT CASESPECIFIC))")
    };
    let chunks = printable(tables).chunks(TABLES_A_QUERY);
    let queries = chunks.into_iter().map(|names| {
        let condition = names.map(is_table).join("\n   OR ");
        format!(
            "LOCKING ROW FOR ACCESS\nSELECT DatabaseName, TableName, {columns}\nFROM DBC.{view}\nWHERE {condition};\n"
        )
    });
    queries.collect()
}

/// ColumnName comes last, as BTEQ pads it to thousands of characters anywhere else.
const STATISTICS_COLUMNS: &str = "RowCount, UniqueValueCount, NullCount, HighModeFreq, SampleSizePct, ColumnName";

const DICTIONARY_VIEWS: [(&str, &str); 4] = [
    ("TablesV", "TableKind, CheckOpt"),
    (
        "ColumnsV",
        "ColumnName, ColumnId, ColumnType, ColumnLength,\n  \
         DecimalTotalDigits, DecimalFractionalDigits, CharType, UpperCaseFlag, Nullable",
    ),
    ("IndicesV", "IndexNumber, IndexType, UniqueFlag, ColumnName, ColumnPosition"),
    ("PartitioningConstraintsV", "ConstraintText"),
];

const PREAMBLE: &str = "\
-- This script only reads. Run it in BTEQ after .LOGON, in an empty folder: .EXPORT adds to a file that exists.
-- SHOW STATISTICS fails, harmlessly, on a view and on a table without statistics. It prints pieces of 64 KB; if
-- spoolcast cannot read one, leave statistics.sql out: statsv.txt has the main figures too.
-- Give spoolcast the files and ask for this script again: it then covers the tables under any views, and any table
-- that is longer than the 31,744 characters that SHOW prints.
.SET WIDTH 65531
";
