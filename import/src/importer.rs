//! Telling exports from SQL, and reading the files that mix them.

use spoolcast_algebra::ObjectName;

use crate::amps::{self, AmpCount, AmpEvidence};
use crate::dictionary::Dictionary;
use crate::fault::Fault;
use crate::names;
use crate::prose::{Prose, starts_statement};
use crate::stats_tables;
use crate::tabular::{Header, Reader};
use spoolcast_catalog::{Catalog, Statistics, Subject};

/// Reads exports into a catalog. The dictionary views that define a table may come in separate files, in any order.
#[derive(Clone, Debug, Default)]
pub struct Importer {
    dictionary: Dictionary,
    /// Reports that name no table, each with its place and its file's name.
    unnamed: Vec<(String, ObjectName, Statistics)>,
    amp_counts: Vec<AmpCount>,
}

/// What is left to do after a file of exports has been read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Import {
    /// The SQL statements among the exports, such as SHOW TABLE's, on their own lines. Empty if there are none.
    pub sql: String,
    pub warnings: Vec<Fault>,
    /// The lines that belong neither to a table nor to `sql`, with their numbers.
    pub passed_over: Vec<(usize, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    StatsView,
    HelpStatistics,
    Columns,
    Indexes,
    Partitioning,
    Tables,
    Sizes,
    RowCount,
    AmpCount,
}

fn kind(header: &Header) -> Option<Kind> {
    let marks = [
        (["Unique Values", "Column Names"], Kind::HelpStatistics),
        (["ColumnName", "ColumnType"], Kind::Columns),
        (["TableName", "IndexType"], Kind::Indexes),
        (["TableName", "RowCount"], Kind::StatsView),
        (["ColumnName", "RowCount"], Kind::StatsView),
        (["ColumnName", "UniqueValueCount"], Kind::StatsView),
        (["TableName", "ConstraintText"], Kind::Partitioning),
        (["TableName", "CurrentPerm"], Kind::Sizes),
        (["Vproc", "CurrentPerm"], Kind::Sizes),
        (["TableName", "TableKind"], Kind::Tables),
    ];
    let counts = header.is_report()
        && header.titles().count() == 1
        && ["Count(*)", "num_rows", "RowCount"].iter().any(|title| header.has(title));
    let marked = marks.into_iter().find(|(titles, _)| titles.iter().all(|title| header.has(title)));
    let answers = amps::column_of_answer(header).map(|_| Kind::AmpCount);
    marked.map(|(_, kind)| kind).or(counts.then_some(Kind::RowCount)).or(answers)
}

/// Whether these are the titles of an export that [`Importer`] reads.
pub fn is_export(header: &Header) -> bool {
    kind(header).is_some()
}

/// A quick test that spares most scripts a closer look.
fn may_hold_exports(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let has_title = |[first, second]: [&str; 2]| {
        text.match_indices(first).any(|(at, _)| {
            let rest = &text[at + first.len()..];
            rest.strip_prefix([' ', '_', '-']).unwrap_or(rest).starts_with(second)
        })
    };
    [["table", "name"], ["column", "name"], ["amp", "count"]].into_iter().any(has_title)
        || ["vproc", "amps", "hashamp"].iter().any(|title| text.contains(title))
}

/// Whether a text has an export or a SQL statement in it, as notes and query results have not.
pub fn holds_input(text: &str) -> bool {
    let has_export = || !matches!(Reader::new(text.as_bytes(), is_export).seek(), Ok(None));
    text.contains(';') && text.lines().any(starts_statement) || may_hold_exports(text) && has_export()
}

impl Importer {
    /// Reads the exports in a file's text. `None` means that it has none, and is to be run as SQL.
    ///
    /// Statistics go into the catalog at once, unless there is an error. Definitions wait for [`Self::take_ddl`],
    /// and reports that name no table for [`Self::attach_unnamed`].
    pub fn read(&mut self, catalog: &mut Catalog, file_name: &str, text: &str) -> Result<Option<Import>, Fault> {
        let base = file_name.rsplit(['/', '\\']).next().unwrap_or(file_name);
        let (stem, extension) = base.rsplit_once('.').unwrap_or((base, ""));
        let tabular = ["csv", "tsv"].iter().any(|each| extension.eq_ignore_ascii_case(each));
        if text.trim_start().starts_with("/** ")
            && text.contains("/** Biased")
            && !text.to_uppercase().contains("COLLECT")
        {
            return Err(Fault::on_line(
                1,
                "this part of SHOW STATISTICS VALUES names no table; save it from COLLECT to its semicolon",
            ));
        }
        let count_of = |evidence| move |amps| AmpCount { amps, evidence, file: file_name.into() };
        self.amp_counts.extend(amps::in_statistics(text).into_iter().map(count_of(AmpEvidence::Statistics)));
        if !tabular && !may_hold_exports(text) {
            return Ok(None);
        }
        let mut reader = Reader::new(text.as_bytes(), is_export);
        let (mut prose, mut found, mut tables) = (Prose::default(), Vec::new(), 0);
        let mut warnings = Vec::new();
        loop {
            let header = if prose.is_mid_statement() { None } else { reader.open()? };
            let Some((kind, header)) = header.and_then(|header| Some((kind(&header)?, header))) else {
                let Some((number, line)) = reader.next_line()? else { break };
                prose.take(number, &line, tables > 0);
                continue;
            };
            warnings.extend(prose.end_at_table());
            tables += usize::from(kind != Kind::RowCount);
            if reader.is_empty() {
                warnings.push(Fault::on_line(header.line(), "the table has no rows"));
            }
            let (reader, header, file_table) = (&mut reader, &header, names::object(stem));
            let mut of_one_table = |statistics: Statistics| match prose.table.clone() {
                Some(name) => Some((name, statistics)),
                None => {
                    self.unnamed.push((format!("{file_name}:{}", header.line()), file_table.clone(), statistics));
                    None
                }
            };
            match kind {
                Kind::HelpStatistics => found.extend(of_one_table(stats_tables::help_statistics(reader, header)?)),
                Kind::RowCount => found.extend(of_one_table(stats_tables::row_count(reader)?)),
                Kind::StatsView => found.extend(stats_tables::stats_view(reader, header, &mut warnings)?),
                Kind::Sizes => {
                    let (sizes, amps) = stats_tables::table_sizes(reader, header, &mut warnings)?;
                    found.extend(sizes);
                    self.amp_counts.extend(amps.map(count_of(AmpEvidence::Vprocs)));
                }
                Kind::AmpCount => {
                    self.amp_counts.extend(amps::answer(reader, header)?.map(count_of(AmpEvidence::Hashamp)));
                }
                Kind::Columns => {
                    if !header.has("TableName") {
                        warnings.push(Fault::on_line(
                            header.line(),
                            format!("TableName is missing; the table is called {file_table}"),
                        ));
                    }
                    self.dictionary.columns(reader, header, &file_table)?;
                }
                Kind::Indexes => self.dictionary.indexes(reader, header, &mut warnings)?,
                Kind::Partitioning => self.dictionary.partitioning(reader, header)?,
                Kind::Tables => self.dictionary.tables(reader, header, &mut warnings)?,
            }
        }
        if tables == 0 {
            let expected = "no row of titles is that of an export; statistics need at least TableName and RowCount";
            return if tabular && prose.sql.is_empty() { Err(Fault::on_line(1, expected)) } else { Ok(None) };
        }
        if let Some((first, last)) = prose.strays.filter(|(first, last)| first < last && prose.strays_follow_rows) {
            return Err(Fault::on_line(
                first,
                format!("the line is not a row of the table above, so lines {first} to {last} cannot be read"),
            ));
        }
        warnings.extend(prose.strays_warning());
        found.iter().for_each(|(name, statistics)| catalog.add_statistics(name, statistics));
        Ok(Some(Import { sql: prose.sql, warnings, passed_over: prose.passed_over }))
    }

    /// Gives each report that names no table to one of those that `defined` returns, and says which.
    pub fn attach_unnamed(&mut self, catalog: &mut Catalog, defined: impl FnOnce() -> Catalog) -> Vec<String> {
        let defined = std::cell::LazyCell::new(defined);
        let attach = |(place, file_table, statistics): (String, ObjectName, Statistics)| {
            let name = owner(&defined, &file_table, &statistics);
            catalog.add_statistics(&name, &statistics);
            format!("{place}: the report names no table; it is taken to be of {name}")
        };
        self.unnamed.drain(..).map(attach).collect()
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

/// The table of statistics that name none: the file's, or else the only one that has all their columns.
fn owner(catalog: &Catalog, file_table: &ObjectName, statistics: &Statistics) -> ObjectName {
    let has_columns = |table: &spoolcast_catalog::Table| {
        statistics.collected.iter().all(|statistic| match &statistic.subject {
            Subject::Columns(names) => names.iter().all(|name| table.position(name.as_str()).is_some()),
            _ => true,
        })
    };
    let only = itertools::Itertools::exactly_one(catalog.tables().filter(|(_, table)| has_columns(table))).ok();
    only.filter(|_| catalog.find_in(file_table, None).is_none()).map_or(file_table, |(_, table)| &table.name).clone()
}
