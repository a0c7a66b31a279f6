//! Reading one file, in which exports, SQL and prose may alternate.

use spoolcast_algebra::ObjectName;
use spoolcast_catalog::{Catalog, Statistics};

use super::kind::{Kind, is_export};
use super::prose::{Place, Prose};
use super::unnamed::UnnamedReport;
use super::{Import, Importer};
use crate::amps::{self, AmpEvidence};
use crate::fault::Fault;
use crate::names;
use crate::statistics::{reports, sizes, stats_view};
use crate::tabular::{Header, Reader};

/// A file's name as it was given, perhaps with its folders.
#[derive(Clone, Copy)]
pub(super) struct FileName<'a>(pub &'a str);

impl<'a> FileName<'a> {
    /// Whether the extension promises a table.
    pub fn is_tabular(self) -> bool {
        let (_, extension) = self.stem_and_extension();
        extension.eq_ignore_ascii_case("csv") || extension.eq_ignore_ascii_case("tsv")
    }

    /// The table that the file is named after.
    fn table(self) -> ObjectName {
        let (stem, _) = self.stem_and_extension();
        names::object(stem)
    }

    fn stem_and_extension(self) -> (&'a str, &'a str) {
        let base = self.0.rsplit(['/', '\\']).next().unwrap_or(self.0);
        base.rsplit_once('.').unwrap_or((base, ""))
    }
}

pub(super) struct FileReader<'a> {
    importer: &'a mut Importer,
    name: FileName<'a>,
    reader: Reader<'a, &'a [u8]>,
    prose: Prose,
    place: Place,
    /// These wait for the end of the file, so that an error leaves the catalog as it was.
    statistics: Vec<(ObjectName, Statistics)>,
    warnings: Vec<Fault>,
}

impl<'a> FileReader<'a> {
    pub fn new(importer: &'a mut Importer, name: FileName<'a>, text: &'a str) -> Self {
        Self {
            importer,
            name,
            reader: Reader::new(text.as_bytes(), is_export),
            prose: Prose::default(),
            place: Place::AboveExports,
            statistics: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn read(mut self, catalog: &mut Catalog) -> Result<Option<Import>, Fault> {
        loop {
            if !self.prose.is_mid_statement()
                && let Some(header) = self.reader.open()?
                && let Some(kind) = Kind::of(&header)
            {
                self.start_table(kind, &header);
                self.read_table(kind, &header)?;
            } else if let Some((number, line)) = self.reader.next_line()? {
                self.prose.add_line(number, &line, self.place);
            } else {
                return self.finish(catalog);
            }
        }
    }

    fn start_table(&mut self, kind: Kind, header: &Header) {
        self.warnings.extend(self.prose.end_at_table());
        // Any query may answer with a count, so one does not make its file an export.
        if kind != Kind::RowCount {
            self.place = Place::BelowExport;
        }
        if self.reader.is_empty() {
            self.warnings.push(Fault::on_line(header.line(), "the table has no rows"));
        }
    }

    fn read_table(&mut self, kind: Kind, header: &Header) -> Result<(), Fault> {
        let reader = &mut self.reader;
        let warnings = &mut self.warnings;
        let dictionary = &mut self.importer.dictionary;
        match kind {
            Kind::HelpStatistics => {
                let report = reports::help_statistics(reader, header)?;
                self.add_report(report, header);
            }
            Kind::RowCount => {
                let report = reports::row_count(reader)?;
                self.add_report(report, header);
            }
            Kind::StatsView => self.statistics.extend(stats_view::read(reader, header, warnings)?),
            Kind::Sizes => {
                let sizes = sizes::read(reader, header, warnings)?;
                self.statistics.extend(sizes.tables);
                self.importer.add_amp_counts(sizes.amps, AmpEvidence::Vprocs, self.name);
            }
            Kind::AmpCount => {
                self.importer.add_amp_counts(amps::answer(reader, header)?, AmpEvidence::Hashamp, self.name);
            }
            Kind::Columns => {
                let file_table = self.name.table();
                if !header.has("TableName") {
                    let message = format!("TableName is missing; the table is called {file_table}");
                    warnings.push(Fault::on_line(header.line(), message));
                }
                dictionary.read_columns(reader, header, &file_table)?;
            }
            Kind::Indexes => dictionary.read_indexes(reader, header, warnings)?,
            Kind::Partitioning => dictionary.read_partitioning(reader, header)?,
            Kind::Tables => dictionary.read_tables(reader, header, warnings)?,
        }
        Ok(())
    }

    /// A report is about the table that the prose above it has named, if it has.
    fn add_report(&mut self, statistics: Statistics, header: &Header) {
        match &self.prose.named_table {
            Some(table) => self.statistics.push((table.clone(), statistics)),
            None => self.importer.unnamed.push(UnnamedReport {
                place: format!("{}:{}", self.name.0, header.line()),
                file_table: self.name.table(),
                statistics,
            }),
        }
    }

    fn finish(mut self, catalog: &mut Catalog) -> Result<Option<Import>, Fault> {
        if self.place == Place::AboveExports {
            if self.name.is_tabular() && self.prose.sql.is_empty() {
                let message = "no row of titles is that of an export; statistics need at least TableName and RowCount";
                return Err(Fault::on_line(1, message));
            }
            return Ok(None);
        }
        self.warnings.extend(self.prose.end_at_end_of_file()?);
        for (table, statistics) in &self.statistics {
            catalog.add_statistics(table, statistics);
        }
        Ok(Some(Import { sql: self.prose.sql, warnings: self.warnings, passed_over: self.prose.passed_over }))
    }
}
