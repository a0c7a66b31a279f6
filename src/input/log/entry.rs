//! One row of QryLogV.

use jiff::civil::DateTime;
use spoolcast_import::Fault;
use spoolcast_import::tabular::{Cell, Header, Row};

/// QueryText holds at most this many characters, whatever the logging rule asks for.
const LONGEST_QUERY_TEXT: usize = 10_000;

/// One logged request. Times are in seconds; a figure that the export lacks is `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry<'a> {
    pub id: Option<u64>,
    pub text: &'a str,
    pub user: Option<&'a str>,
    pub database: Option<&'a str>,
    pub query_band: Option<&'a str>,
    pub workload: Option<&'a str>,
    pub start: Option<DateTime>,
    pub cpu: f64,
    pub io: f64,
    pub max_amp_cpu: Option<f64>,
    pub max_amp_io: Option<f64>,
    pub amps: Option<f64>,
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

    /// Whether its text and its figures belong to one whole statement.
    pub fn is_whole(&self) -> bool {
        !(self.cut_off || self.aborted || self.is_call())
    }

    /// Its text without the literals. Texts that were cut off end at different points of their statement, so only
    /// their first 30 tokens count.
    pub fn shape(&self) -> String {
        spoolcast_sql::shape(self.text, if self.cut_off { 30 } else { usize::MAX })
    }

    /// CPU seconds and I/Os on the busiest AMP. Where the log does not say, an even share among its AMPs, or `amps`.
    pub fn on_busiest_amp(&self, amps: f64) -> [f64; 2] {
        let amps = self.amps.unwrap_or(amps).max(1.0);
        [self.max_amp_cpu.unwrap_or(self.cpu / amps), self.max_amp_io.unwrap_or(self.io / amps)]
    }
}

/// Where the figures of an [`Entry`] stand in an export.
pub(super) struct Columns {
    id: Option<usize>,
    text: Option<usize>,
    full_text: Option<usize>,
    text_row: Option<usize>,
    names: [Option<usize>; 4],
    times: [Option<usize>; 2],
    cpu: usize,
    io: usize,
    figures: [Option<usize>; 6],
    elapsed: Option<usize>,
    abort_flag: Option<usize>,
}

impl Columns {
    /// `has_texts` says that DBQLSqlTbl can stand in for QueryText.
    pub fn of(header: &Header, has_texts: bool) -> Result<Self, Fault> {
        let (id, full_text) = (header.find("QueryID"), header.find("SqlTextInfo"));
        if full_text.is_none() && !(has_texts && id.is_some()) {
            header.require("QueryText")?;
        }
        Ok(Self {
            id,
            text: header.find("QueryText"),
            full_text,
            text_row: header.find("SqlRowNo"),
            names: ["UserName", "DefaultDatabase", "QueryBand", "WDName"].map(|name| header.find(name)),
            times: ["StartTime", "FirstRespTime"].map(|name| header.find(name)),
            cpu: header.require("AMPCPUTime")?,
            io: header.require("TotalIOCount")?,
            figures: ["MaxAMPCPUTime", "DelayTime", "MaxAmpIO", "NumOfActiveAMPs", "SpoolUsage", "ErrorCode"]
                .map(|name| header.find(name)),
            elapsed: ["TotalFirstRespTime", "ElapsedTime", "RunSecs"].into_iter().find_map(|name| header.find(name)),
            abort_flag: header.find("AbortFlag"),
        })
    }

    /// The columns of numbers and dates.
    pub fn measured(&self) -> impl Iterator<Item = usize> {
        self.figures.into_iter().chain(self.times).chain([self.elapsed]).flatten().chain([self.cpu, self.io])
    }

    /// Reads a row. In a join with DBQLSqlTbl, a long text repeats the row; those repeats are `None`.
    pub fn read<'a>(&self, row: Row<'a>, text_limit: usize) -> Result<Option<Entry<'a>>, Fault> {
        if row.cell(self.text_row).count()?.is_some_and(|number| number > 1.0) {
            return Ok(None);
        }
        let [user, database, query_band, workload] = self.names.map(|column| row.cell(column).text());
        let [max_amp_cpu, delay, max_amp_io, amps, spool, error] = self.figures.map(|column| row.cell(column));
        let (start, response) = (row.cell(self.times[0]).timestamp()?, row.cell(self.times[1]).timestamp()?);
        let between =
            start.zip(response).map(|(start, response)| response.duration_since(start).as_secs_f64().max(0.0));
        let (text, limits) = match row.cell(self.full_text).verbatim() {
            Some(text) => (text, [31_000; 2]),
            None => (row.cell(self.text).verbatim().unwrap_or_default(), [text_limit, LONGEST_QUERY_TEXT]),
        };
        // Clients trim blanks from both ends, so a cut text may be a little short of the limit.
        let length = text.chars().count();
        let at_limit = limits.iter().any(|&limit| (limit.saturating_sub(2)..=limit).contains(&length));
        Ok(Some(Entry {
            id: query_id(row.cell(self.id))?,
            text: text.trim(),
            user,
            database,
            query_band,
            workload,
            start,
            cpu: row.cell(self.cpu).quantity()?.unwrap_or(0.0),
            io: row.cell(self.io).count()?.unwrap_or(0.0),
            max_amp_cpu: max_amp_cpu.quantity()?,
            max_amp_io: max_amp_io.count()?,
            amps: amps.count()?,
            spool_bytes: spool.count()?,
            elapsed: duration(row.cell(self.elapsed))?.or(between),
            delay: delay.quantity()?,
            cut_off: text.trim().is_empty() || at_limit && !text.trim_end().ends_with(';'),
            // Error 3158 only says that a workload rule reclassified the request, which ran on.
            aborted: row.cell(self.abort_flag).text().is_some_and(|flag| flag.starts_with(['T', 't', 'Y', 'y']))
                || error.count()?.is_some_and(|code| code != 0.0 && code != 3158.0),
        }))
    }
}

/// A QueryID has 18 digits, which a float would round.
pub(super) fn query_id(cell: Cell) -> Result<Option<u64>, Fault> {
    let Some(numeral) = cell.numeral(true)? else { return Ok(None) };
    let whole = numeral.split_once('.').filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'));
    let id = whole.map_or(&*numeral, |(whole, _)| whole).parse();
    id.map(Some)
        .map_err(|_| cell.unfit("has lost digits, as in a spreadsheet; export QueryID as text, or leave it out"))
}

/// Seconds, or an interval of hours, minutes and seconds.
fn duration(cell: Cell) -> Result<Option<f64>, Fault> {
    let Some(text) = cell.text().filter(|text| text.contains(':')) else { return cell.quantity() };
    let field = |field: &str| field.replace(',', ".").parse::<f64>().ok().filter(|number| (0.0..1e9).contains(number));
    match itertools::Itertools::collect_array(text.split(':').map(field)) {
        Some([Some(hours), Some(minutes), Some(seconds)]) => Ok(Some(3600.0 * hours + 60.0 * minutes + seconds)),
        _ => Err(cell.unfit("is neither seconds nor H:MM:SS")),
    }
}
