//! One row of QryLogV.

use jiff::civil::DateTime;
use spoolcast_import::Fault;
use spoolcast_import::tabular::{Cell, Header, Row};

use super::texts::{Texts, query_id};

/// QueryText holds at most this many characters, whatever the logging rule asks for.
const LONGEST_QUERY_TEXT: usize = 10_000;
/// SqlTextInfo holds this many characters in each row.
const LONGEST_SQL_TEXT_ROW: usize = 31_000;
/// Clients trim blanks from both ends, so a cut text may be this much short of its limit.
const TRIMMED_CHARACTERS: usize = 2;
/// The tokens that count in the shape of a text that was cut off. Nearly any 200 characters of SQL have as many.
const TOKENS_OF_A_CUT_TEXT: usize = 30;
/// This error only says that a workload rule reclassified the request, which ran on.
const RECLASSIFIED: f64 = 3158.0;

/// One logged request. Times are in seconds; a figure that the export lacks is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry<'a> {
    /// QueryID.
    pub id: Option<u64>,
    /// The full text if DBQLSqlTbl has it, and else QueryText.
    pub text: &'a str,
    /// UserName.
    pub user: Option<&'a str>,
    /// DefaultDatabase.
    pub database: Option<&'a str>,
    /// QueryBand.
    pub query_band: Option<&'a str>,
    /// WDName, the workload that it was classified into.
    pub workload: Option<&'a str>,
    /// StartTime.
    pub start: Option<DateTime>,
    /// AMPCPUTime, over all AMPs.
    pub cpu: f64,
    /// TotalIOCount.
    pub io: f64,
    /// MaxAMPCPUTime.
    pub max_amp_cpu: Option<f64>,
    /// MaxAmpIO.
    pub max_amp_io: Option<f64>,
    /// NumOfActiveAMPs.
    pub amps: Option<f64>,
    /// SpoolUsage.
    pub spool_bytes: Option<f64>,
    /// From the start to the first response.
    pub elapsed: Option<f64>,
    /// The part of that spent in workload management's delay queue.
    pub delay: Option<f64>,
    /// The text is only the start of the request.
    pub cut_off: bool,
    /// It was aborted or ended in an error, so its figures cover part of the work.
    pub aborted: bool,
}

impl Entry<'_> {
    /// Whether it calls a procedure, whose statements are logged in rows of their own.
    pub fn is_call(&self) -> bool {
        self.text.split_whitespace().next().is_some_and(|word| word.eq_ignore_ascii_case("call"))
    }

    pub(crate) fn is_of_user(&self, name: &str) -> bool {
        self.user.is_some_and(|user| user.eq_ignore_ascii_case(name))
    }

    /// In any letter case.
    pub(crate) fn has_in_query_band(&self, part: &str) -> bool {
        self.query_band.is_some_and(|band| band.to_lowercase().contains(&part.to_lowercase()))
    }

    /// Whether its text and its figures belong to one whole statement.
    pub fn is_whole(&self) -> bool {
        !(self.cut_off || self.aborted || self.is_call())
    }

    /// Its text without the literals. Texts that were cut off end at different points of their statement, so only
    /// their first tokens count.
    pub fn shape(&self) -> String {
        spoolcast_sql::shape(self.text, if self.cut_off { TOKENS_OF_A_CUT_TEXT } else { usize::MAX })
    }

    /// CPU seconds and I/Os on the busiest AMP. Where the log does not say, an even share among its AMPs, or `amps`.
    pub fn on_busiest_amp(&self, amps: f64) -> [f64; 2] {
        let amps = self.amps.unwrap_or(amps).max(1.0);
        [self.max_amp_cpu.unwrap_or(self.cpu / amps), self.max_amp_io.unwrap_or(self.io / amps)]
    }
}

/// Where the figures of an [`Entry`] stand in an export.
pub(super) struct QueryLogColumns {
    id: Option<usize>,
    text: Option<usize>,
    full_text: Option<usize>,
    text_row: Option<usize>,
    user: Option<usize>,
    database: Option<usize>,
    query_band: Option<usize>,
    workload: Option<usize>,
    start: Option<usize>,
    first_response: Option<usize>,
    cpu: usize,
    io: usize,
    max_amp_cpu: Option<usize>,
    max_amp_io: Option<usize>,
    amps: Option<usize>,
    spool: Option<usize>,
    elapsed: Option<usize>,
    delay: Option<usize>,
    error_code: Option<usize>,
    abort_flag: Option<usize>,
}

impl QueryLogColumns {
    /// `full_texts` are those of DBQLSqlTbl, which can stand in for QueryText.
    pub fn of(header: &Header, full_texts: &Texts) -> Result<Self, Fault> {
        let id = header.find("QueryID");
        let full_text = header.find("SqlTextInfo");
        let can_look_texts_up = id.is_some() && !full_texts.is_empty();
        if full_text.is_none() && !can_look_texts_up {
            header.require("QueryText")?;
        }
        Ok(Self {
            id,
            text: header.find("QueryText"),
            full_text,
            text_row: header.find("SqlRowNo"),
            user: header.find("UserName"),
            database: header.find("DefaultDatabase"),
            query_band: header.find("QueryBand"),
            workload: header.find("WDName"),
            start: header.find("StartTime"),
            first_response: header.find("FirstRespTime"),
            cpu: header.require("AMPCPUTime")?,
            io: header.require("TotalIOCount")?,
            max_amp_cpu: header.find("MaxAMPCPUTime"),
            max_amp_io: header.find("MaxAmpIO"),
            amps: header.find("NumOfActiveAMPs"),
            spool: header.find("SpoolUsage"),
            elapsed: ["TotalFirstRespTime", "ElapsedTime", "RunSecs"].into_iter().find_map(|name| header.find(name)),
            delay: header.find("DelayTime"),
            error_code: header.find("ErrorCode"),
            abort_flag: header.find("AbortFlag"),
        })
    }

    /// The columns of numbers and dates.
    pub fn measured(&self) -> impl Iterator<Item = usize> {
        let figures = [self.max_amp_cpu, self.delay, self.max_amp_io, self.amps, self.spool, self.error_code];
        let times = [self.start, self.first_response, self.elapsed];
        figures.into_iter().chain(times).flatten().chain([self.cpu, self.io])
    }

    /// Reads a row. In a join with DBQLSqlTbl, a long text repeats the row; those repeats are `None`.
    pub fn read<'a>(&self, row: Row<'a>, text_limit: usize) -> Result<Option<Entry<'a>>, Fault> {
        if row.cell(self.text_row).count()?.is_some_and(|number| number > 1.0) {
            return Ok(None);
        }
        let start = row.cell(self.start).timestamp()?;
        let until_response = match (start, row.cell(self.first_response).timestamp()?) {
            (Some(start), Some(response)) => Some(response.duration_since(start).as_secs_f64().max(0.0)),
            _ => None,
        };
        let (text, limits): (&str, &[usize]) = match row.cell(self.full_text).verbatim() {
            Some(text) => (text, &[LONGEST_SQL_TEXT_ROW]),
            None => (row.cell(self.text).verbatim().unwrap_or_default(), &[text_limit, LONGEST_QUERY_TEXT]),
        };
        Ok(Some(Entry {
            id: query_id(row.cell(self.id))?,
            text: text.trim(),
            user: row.cell(self.user).text(),
            database: row.cell(self.database).text(),
            query_band: row.cell(self.query_band).text(),
            workload: row.cell(self.workload).text(),
            start,
            cpu: row.cell(self.cpu).quantity()?.unwrap_or(0.0),
            io: row.cell(self.io).count()?.unwrap_or(0.0),
            max_amp_cpu: row.cell(self.max_amp_cpu).quantity()?,
            max_amp_io: row.cell(self.max_amp_io).count()?,
            amps: row.cell(self.amps).count()?,
            spool_bytes: row.cell(self.spool).count()?,
            elapsed: duration(row.cell(self.elapsed))?.or(until_response),
            delay: row.cell(self.delay).quantity()?,
            cut_off: is_cut_off(text, limits),
            aborted: self.is_aborted(row)?,
        }))
    }

    fn is_aborted(&self, row: Row) -> Result<bool, Fault> {
        if row.cell(self.abort_flag).text().is_some_and(|flag| flag.starts_with(['T', 't', 'Y', 'y'])) {
            return Ok(true);
        }
        Ok(row.cell(self.error_code).count()?.is_some_and(|code| code != 0.0 && code != RECLASSIFIED))
    }
}

/// Whether a text is missing, or stops at one of the lengths where the log cuts texts.
fn is_cut_off(text: &str, limits: &[usize]) -> bool {
    if text.trim().is_empty() {
        return true;
    }
    let length = text.chars().count();
    let is_at_limit = limits.iter().any(|&limit| (limit.saturating_sub(TRIMMED_CHARACTERS)..=limit).contains(&length));
    is_at_limit && !text.trim_end().ends_with(';')
}

/// Whether a QueryText may have been cut, at the default limit or at the largest.
pub(in crate::input) fn is_cut_query_text(text: &str) -> bool {
    is_cut_off(text, &[super::Log::DEFAULT_TEXT_LIMIT, LONGEST_QUERY_TEXT])
}

/// Seconds, or an interval of hours, minutes and seconds.
fn duration(cell: Cell) -> Result<Option<f64>, Fault> {
    let Some(text) = cell.text().filter(|text| text.contains(':')) else { return cell.quantity() };
    // The bound keeps out infinities, and is past any real interval.
    let field = |field: &str| field.replace(',', ".").parse::<f64>().ok().filter(|number| (0.0..1e9).contains(number));
    match itertools::Itertools::collect_array(text.split(':').map(field)) {
        Some([Some(hours), Some(minutes), Some(seconds)]) => Ok(Some(3600.0 * hours + 60.0 * minutes + seconds)),
        _ => Err(cell.unfit("is neither seconds nor H:MM:SS")),
    }
}
