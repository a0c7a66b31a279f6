//! Streaming through a set of DBQL and ResUsage exports.

use std::io::BufRead;

use itertools::Itertools;
use jiff::civil::DateTime;
use rustc_hash::{FxHashMap, FxHashSet};
use spoolcast_import::Fault;
use spoolcast_import::tabular::{Header, Reader, is_decoration};
use spoolcast_sql::hide_passwords;

use super::entry::{Columns, Entry, query_id};
use crate::input::error::{Error, ErrorKind};

/// What is said of a file that was to be a log.
pub const NOT_A_LOG: &str =
    "no row of titles has AMPCPUTime, TotalIOCount, SqlTextInfo, ExplainText, StepName or InuseMax";

/// Which rows of a log count.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// Any of these, in any letter case. Empty for all.
    pub users: Vec<String>,
    /// Text that the query band contains, in any letter case.
    pub query_band: Option<String>,
    pub from: Option<DateTime>,
    /// The first start time that is left out.
    pub until: Option<DateTime>,
}

impl Filter {
    fn columns(&self) -> impl Iterator<Item = &'static str> {
        let timed = self.from.is_some() || self.until.is_some();
        let used =
            [("UserName", !self.users.is_empty()), ("QueryBand", self.query_band.is_some()), ("StartTime", timed)];
        used.into_iter().filter_map(|(column, used)| used.then_some(column))
    }

    fn keeps(&self, entry: &Entry) -> bool {
        let in_band =
            |part: &String| entry.query_band.is_some_and(|band| band.to_lowercase().contains(&part.to_lowercase()));
        (self.users.is_empty()
            || self.users.iter().any(|user| entry.user.is_some_and(|name| name.eq_ignore_ascii_case(user))))
            && self.query_band.as_ref().is_none_or(in_band)
            && self.from.is_none_or(|from| entry.start.is_some_and(|start| start >= from))
            && self.until.is_none_or(|until| entry.start.is_some_and(|start| start < until))
    }
}

/// One row of QryLogStepsV.
#[derive(Clone, Debug, PartialEq)]
pub struct LoggedStep {
    /// StepLev1Num and StepLev2Num.
    pub number: [u32; 2],
    pub name: String,
    pub cpu: f64,
    pub io: f64,
}

/// ResUsageSawt, summed over its rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskUsage {
    pub rows: u64,
    /// Of Work00 and Work01 together.
    pub in_use: f64,
    /// The export has only peaks, which overstate the mean.
    pub from_peaks: bool,
    /// AWTLimit.
    pub limit: Option<f64>,
}

/// Texts that DBQL splits over numbered rows, by QueryID.
#[derive(Debug, Default)]
pub struct Texts(FxHashMap<u64, Vec<(u32, Box<str>)>>);

impl Texts {
    /// The whole text, without passwords. One may lie across two rows.
    pub fn get(&self, id: Option<u64>) -> Option<String> {
        let text: String = self.0.get(&id?)?.iter().sorted().dedup().map(|(_, part)| &**part).collect();
        Some(hide_passwords(&text).into_owned())
    }
}

/// Reads exports, and keeps what the rows of QryLogV refer to. Those rows themselves are passed on, not kept.
#[derive(Debug)]
pub struct Log {
    pub filter: Filter,
    /// The length at which the logging rule cuts QueryText.
    pub text_limit: usize,
    /// Columns that QryLogV must have, beyond text, CPU and I/O.
    pub required: Vec<&'static str>,
    pub sql: Texts,
    pub explains: Texts,
    pub steps: FxHashMap<u64, Vec<LoggedStep>>,
    pub task_usage: TaskUsage,
    /// Rows of QryLogV, whether the filter kept them or not.
    pub rows: u64,
    pub kept: u64,
    /// Rows left out because an earlier one had their QueryID.
    pub repeats: u64,
    /// The largest NumOfActiveAMPs.
    pub most_amps: f64,
    seen: FxHashSet<u64>,
}

/// In the order of reading.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Sql,
    Explain,
    Steps,
    TaskUsage,
    Queries,
}

fn kind(header: &Header) -> Option<Kind> {
    let marks = [
        ("StepName", Kind::Steps),
        ("AMPCPUTime", Kind::Queries),
        ("TotalIOCount", Kind::Queries),
        ("SqlTextInfo", Kind::Sql),
        ("ExplainText", Kind::Explain),
        ("QueryText", Kind::Queries),
        ("WorkTypeInuse00", Kind::TaskUsage),
        ("InuseMax", Kind::TaskUsage),
    ];
    let named = header.titles().filter(|title| !title.is_empty()).count();
    marks.into_iter().find(|(title, _)| header.has(title) && named > 1).map(|(_, kind)| kind)
}

pub(in crate::input) fn is_log_header(header: &Header) -> bool {
    kind(header).is_some()
}

/// Whether a text, of which the start is enough, is an export of DBQL or ResUsageSawt.
pub fn is_log(text: &str) -> bool {
    let start = &text[..text.floor_char_boundary(1 << 16)];
    !matches!(Reader::new(start.as_bytes(), is_log_header).seek(), Ok(None))
}

impl Default for Log {
    fn default() -> Self {
        Self::new(Filter::default())
    }
}

impl Log {
    pub fn new(filter: Filter) -> Self {
        let (sql, explains, steps, task_usage, seen) = Default::default();
        Self {
            filter,
            text_limit: 200,
            required: Vec::new(),
            sql,
            explains,
            steps,
            task_usage,
            rows: 0,
            kept: 0,
            repeats: 0,
            most_amps: 0.0,
            seen,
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
        opened.sort_by_key(|(.., header)| kind(header));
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

    fn read_file<R: BufRead>(
        &mut self,
        reader: &mut Reader<R>,
        mut header: Header,
        visit: &mut impl FnMut(&Entry, &Log),
    ) -> Result<(), Fault> {
        loop {
            match kind(&header) {
                Some(Kind::Queries) => self.read_queries(reader, &header, visit)?,
                _ if self.rows > 0 => {
                    return Err(Fault::on_line(
                        header.line(),
                        "this table follows QryLogV's; save it first, or in a file of its own",
                    ));
                }
                Some(Kind::Sql) => read_texts(&mut self.sql, reader, &header, ["SqlRowNo", "SqlTextInfo"])?,
                Some(Kind::Explain) => read_texts(&mut self.explains, reader, &header, ["ExpRowNo", "ExplainText"])?,
                Some(Kind::Steps) => self.read_steps(reader, &header)?,
                Some(Kind::TaskUsage) | None => self.read_task_usage(reader, &header)?,
            }
            // After BTEQ's prompt come echoed commands. Any other stray line may be a broken row.
            let mut prompted = false;
            header = loop {
                if let Some(next) = reader.open()? {
                    break next;
                }
                let Some((number, line)) = reader.next_line()? else { return Ok(()) };
                prompted |= line.starts_with("+---") || line.contains("BTEQ -- ");
                if !(prompted || line.trim().is_empty() || is_decoration(&line)) {
                    return Err(Fault::on_line(
                        number,
                        "the line is not a row of the table above; put quotes around texts with line ends",
                    ));
                }
            };
        }
    }

    fn read_queries<R: BufRead>(
        &mut self,
        reader: &mut Reader<R>,
        header: &Header,
        visit: &mut impl FnMut(&Entry, &Log),
    ) -> Result<(), Fault> {
        let columns = Columns::of(header, !self.sql.0.is_empty())?;
        self.filter
            .columns()
            .chain(self.required.iter().copied())
            .try_for_each(|name| header.require(name).map(drop))?;
        reader.learn_notation(columns.measured());
        while let Some(row) = reader.next_row()? {
            let Some(entry) = columns.read(row, self.text_limit)? else { continue };
            if entry.id.is_some_and(|id| !self.seen.insert(id)) {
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
        let (id, name) = (header.require("QueryID")?, header.require("StepName")?);
        let (cpu, io) = (header.require("CPUTime")?, header.require("IOCount")?);
        let levels = [Some(header.require("StepLev1Num")?), header.find("StepLev2Num")];
        reader.learn_notation([id, cpu, io]);
        while let Some(row) = reader.next_row()? {
            let level = |column| row.cell(column).count().map(|number| number.unwrap_or(0.0) as u32);
            let step = LoggedStep {
                number: [level(levels[0])?, level(levels[1])?],
                name: row.cell(name).text().unwrap_or_default().to_uppercase(),
                cpu: row.cell(cpu).quantity()?.unwrap_or(0.0),
                io: row.cell(io).count()?.unwrap_or(0.0),
            };
            let id = query_id(row.cell(id))?.ok_or_else(|| row.cell(id).fault("the cell is empty"))?;
            self.steps.entry(id).or_default().push(step);
        }
        self.steps.values_mut().for_each(|steps| steps.sort_by_key(|step| step.number));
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

fn read_texts<R: BufRead>(
    texts: &mut Texts,
    reader: &mut Reader<R>,
    header: &Header,
    [number, text]: [&str; 2],
) -> Result<(), Fault> {
    let (id, number, text) = (header.require("QueryID")?, header.find(number), header.require(text)?);
    while let Some(row) = reader.next_row()? {
        let parts =
            texts.0.entry(query_id(row.cell(id))?.ok_or_else(|| row.cell(id).fault("the cell is empty"))?).or_default();
        let number = row.cell(number).count()?.map_or(parts.len() as u32, |number| number as u32);
        parts.reserve_exact(1);
        parts.push((number, row.cell(text).verbatim().unwrap_or_default().into()));
    }
    Ok(())
}
