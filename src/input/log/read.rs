//! Streaming through a set of DBQL and ResUsage exports.

use std::io::BufRead;

use rustc_hash::{FxHashMap, FxHashSet};
use spoolcast_catalog::System;
use spoolcast_import::Fault;
use spoolcast_import::tabular::{Header, Reader, is_decoration};
use spoolcast_sql::hide_passwords;

use super::entry::{Entry, QueryLogColumns};
use super::filter::Filter;
use super::texts::{Texts, required_query_id};
use crate::input::error::{Error, ErrorKind};

/// What is said of a file that was to be a log.
pub const NOT_A_LOG: &str =
    "no row of titles has AMPCPUTime, TotalIOCount, SqlTextInfo, ExplainText, StepName or InuseMax";

/// The titles of a log are within this many bytes of its start, even after a long preamble of BTEQ's.
const TITLES_WITHIN_BYTES: usize = 1 << 16;

/// One row of QryLogStepsV.
#[derive(Clone, Debug, PartialEq)]
pub struct LoggedStep {
    /// StepLev1Num and StepLev2Num.
    pub number: [u32; 2],
    /// StepName, in capitals.
    pub name: String,
    /// CPUTime, in seconds.
    pub cpu: f64,
    /// IOCount.
    pub io: f64,
}

/// ResUsageSawt, summed over its rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskUsage {
    /// How many rows were summed.
    pub rows: u64,
    /// Of Work00 and Work01 together.
    pub in_use: f64,
    /// The export has only peaks, which overstate the mean.
    pub from_peaks: bool,
    /// AWTLimit.
    pub limit: Option<f64>,
}

/// Reads exports, and keeps what the rows of QryLogV refer to. Those rows themselves are passed on, not kept.
#[derive(Debug)]
pub struct Log {
    /// Which rows are passed on.
    pub filter: Filter,
    /// The length at which the logging rule cuts QueryText.
    pub text_limit: usize,
    /// Columns that QryLogV must have, beyond text, CPU and I/O.
    pub required: Vec<&'static str>,
    /// DBQLSqlTbl.
    pub sql: Texts,
    /// DBQLExplainTbl.
    pub explains: Texts,
    /// QryLogStepsV by QueryID, each request's in order.
    pub steps: FxHashMap<u64, Vec<LoggedStep>>,
    /// ResUsageSawt.
    pub task_usage: TaskUsage,
    /// Rows of QryLogV, whether the filter kept them or not.
    pub rows: u64,
    /// Those of them that the filter kept.
    pub kept: u64,
    /// Rows left out because an earlier one had their QueryID.
    pub repeats: u64,
    /// The largest NumOfActiveAMPs.
    pub most_amps: f64,
    seen_ids: FxHashSet<u64>,
}

/// The tables that an export can be of, in the order of reading: the rows of QryLogV refer to the others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum LogTable {
    Sql,
    Explain,
    Steps,
    TaskUsage,
    Queries,
}

fn table_of(header: &Header) -> Option<LogTable> {
    let marks = [
        ("StepName", LogTable::Steps),
        ("AMPCPUTime", LogTable::Queries),
        ("TotalIOCount", LogTable::Queries),
        ("SqlTextInfo", LogTable::Sql),
        ("ExplainText", LogTable::Explain),
        ("QueryText", LogTable::Queries),
        ("WorkTypeInuse00", LogTable::TaskUsage),
        ("InuseMax", LogTable::TaskUsage),
    ];
    // A lone word on a line is no row of titles.
    if header.titles().filter(|title| !title.is_empty()).count() < 2 {
        return None;
    }
    marks.into_iter().find(|(title, _)| header.has(title)).map(|(_, table)| table)
}

pub(in crate::input) fn is_log_header(header: &Header) -> bool {
    table_of(header).is_some()
}

/// Whether a text, of which the start is enough, is an export of DBQL or ResUsageSawt.
pub fn is_log(text: &str) -> bool {
    let start = &text[..text.floor_char_boundary(TITLES_WITHIN_BYTES)];
    !matches!(Reader::new(start.as_bytes(), is_log_header).seek(), Ok(None))
}

impl Default for Log {
    fn default() -> Self {
        Self::new(Filter::default())
    }
}

impl Log {
    /// The length at which Teradata cuts QueryText unless the logging rule says otherwise.
    pub const DEFAULT_TEXT_LIMIT: usize = 200;

    /// A log that has read nothing yet.
    pub fn new(filter: Filter) -> Self {
        Self {
            filter,
            text_limit: Self::DEFAULT_TEXT_LIMIT,
            required: Vec::new(),
            sql: Texts::default(),
            explains: Texts::default(),
            steps: FxHashMap::default(),
            task_usage: TaskUsage::default(),
            rows: 0,
            kept: 0,
            repeats: 0,
            most_amps: 0.0,
            seen_ids: FxHashSet::default(),
        }
    }

    /// Reads named files in any order, and shows `visit` each request that the filter keeps, with its full text and
    /// without passwords.
    pub fn read<R: BufRead>(
        &mut self,
        files: impl IntoIterator<Item = (String, R)>,
        mut visit: impl FnMut(&Entry, &Log),
    ) -> Result<(), Error> {
        let mut opened = Vec::new();
        for (file, input) in files {
            let mut reader = Reader::new(input, is_log_header);
            match reader.seek() {
                Ok(Some(header)) => opened.push((file, reader, header)),
                Ok(None) => return Err(Error::in_file(file, NOT_A_LOG)),
                Err(fault) => return Err(Error::of_fault(file, fault)),
            }
        }
        opened.sort_by_key(|(.., header)| table_of(header));
        for (file, mut reader, header) in opened {
            self.read_file(&mut reader, header, &mut visit).map_err(|fault| Error::of_fault(file, fault))?;
        }
        Ok(())
    }

    /// An error unless some request was kept.
    pub fn require_rows(&self) -> Result<(), Error> {
        match (self.rows, self.kept) {
            (0, _) => Err(Error::new(ErrorKind::Input, "the log is empty: it has no rows of QryLogV")),
            (rows, 0) => Err(Error::new(ErrorKind::Input, format!("the filters leave none of the log's {rows} rows"))),
            _ => Ok(()),
        }
    }

    /// What is doubtful about the rows so far, if they are to be of `system`.
    pub fn warnings(&self, system: &System) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.repeats > 0 {
            warnings.push(format!("{} rows repeat the QueryID of another and are left out", self.repeats));
        }
        if self.most_amps > f64::from(system.amps) {
            let used = self.most_amps;
            warnings.push(format!("the AMP count is {}, but a logged request used {used}; give --amps", system.amps));
        }
        warnings
    }

    fn read_file<R: BufRead>(
        &mut self,
        reader: &mut Reader<R>,
        mut header: Header,
        visit: &mut impl FnMut(&Entry, &Log),
    ) -> Result<(), Fault> {
        loop {
            match table_of(&header) {
                Some(LogTable::Queries) => self.read_queries(reader, &header, visit)?,
                _ if self.rows > 0 => {
                    let message = "this table follows QryLogV's; save it first, or in a file of its own";
                    return Err(Fault::on_line(header.line(), message));
                }
                Some(LogTable::Sql) => self.sql.read(reader, &header, "SqlRowNo", "SqlTextInfo")?,
                Some(LogTable::Explain) => self.explains.read(reader, &header, "ExpRowNo", "ExplainText")?,
                Some(LogTable::Steps) => self.read_steps(reader, &header)?,
                Some(LogTable::TaskUsage) | None => self.read_task_usage(reader, &header)?,
            }
            match next_table(reader)? {
                Some(next) => header = next,
                None => return Ok(()),
            }
        }
    }

    fn read_queries<R: BufRead>(
        &mut self,
        reader: &mut Reader<R>,
        header: &Header,
        visit: &mut impl FnMut(&Entry, &Log),
    ) -> Result<(), Fault> {
        let columns = QueryLogColumns::of(header, &self.sql)?;
        for title in self.filter.columns().iter().chain(&self.required) {
            header.require(title)?;
        }
        reader.learn_notation(columns.measured());
        while let Some(row) = reader.next_row()? {
            let Some(entry) = columns.read(row, self.text_limit)? else { continue };
            if entry.id.is_some_and(|id| !self.seen_ids.insert(id)) {
                self.repeats += 1;
                continue;
            }
            self.rows += 1;
            self.most_amps = self.most_amps.max(entry.amps.unwrap_or(0.0));
            if self.filter.keeps(&entry) {
                self.kept += 1;
                let query_band = entry.query_band.map(hide_passwords);
                let entry = Entry { query_band: query_band.as_deref(), ..entry };
                match self.sql.get(entry.id) {
                    Some(text) => visit(&Entry { text: text.trim(), cut_off: false, ..entry }, self),
                    None => visit(&Entry { text: &hide_passwords(entry.text), ..entry }, self),
                }
            }
        }
        Ok(())
    }

    fn read_steps<R: BufRead>(&mut self, reader: &mut Reader<R>, header: &Header) -> Result<(), Fault> {
        let id = header.require("QueryID")?;
        let name = header.require("StepName")?;
        let cpu = header.require("CPUTime")?;
        let io = header.require("IOCount")?;
        let first_level = header.require("StepLev1Num")?;
        let second_level = header.find("StepLev2Num");
        reader.learn_notation([id, cpu, io]);
        while let Some(row) = reader.next_row()? {
            let level = |column| row.cell(column).count().map(|number| number.unwrap_or(0.0) as u32);
            let step = LoggedStep {
                number: [level(Some(first_level))?, level(second_level)?],
                name: row.cell(name).text().unwrap_or_default().to_uppercase(),
                cpu: row.cell(cpu).quantity()?.unwrap_or(0.0),
                io: row.cell(io).count()?.unwrap_or(0.0),
            };
            self.steps.entry(required_query_id(row.cell(id))?).or_default().push(step);
        }
        for steps in self.steps.values_mut() {
            steps.sort_by_key(|step| step.number);
        }
        Ok(())
    }

    fn read_task_usage<R: BufRead>(&mut self, reader: &mut Reader<R>, header: &Header) -> Result<(), Fault> {
        let usage = &mut self.task_usage;
        let columns = match header.find("WorkTypeInuse00") {
            Some(new_work) => vec![new_work, header.require("WorkTypeInuse01")?],
            None => vec![header.require("InuseMax")?],
        };
        usage.from_peaks |= columns.len() == 1;
        let limit = header.find("AWTLimit");
        while let Some(row) = reader.next_row()? {
            usage.rows += 1;
            for &column in &columns {
                usage.in_use += row.cell(column).count()?.ok_or_else(|| row.cell(column).fault("the cell is empty"))?;
            }
            usage.limit = row.cell(limit).count()?.or(usage.limit);
        }
        Ok(())
    }
}

/// The titles of the file's next table. After BTEQ's prompt come echoed commands; any other stray line before the
/// titles may be a broken row.
fn next_table<R: BufRead>(reader: &mut Reader<R>) -> Result<Option<Header>, Fault> {
    let mut is_after_prompt = false;
    loop {
        if let Some(header) = reader.open()? {
            return Ok(Some(header));
        }
        let Some((number, line)) = reader.next_line()? else { return Ok(None) };
        is_after_prompt |= line.starts_with("+---") || line.contains("BTEQ -- ");
        if !(is_after_prompt || line.trim().is_empty() || is_decoration(&line)) {
            let message = "the line is not a row of the table above; put quotes around texts with line ends";
            return Err(Fault::on_line(number, message));
        }
    }
}
