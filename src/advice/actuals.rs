//! Reads what was measured on the real system: the answers of probes, and logged steps.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use spoolcast_import::Fault as ExportFault;
use spoolcast_import::tabular::{Header, Reader};
use spoolcast_model::steps::Op;

use crate::input::{Error, Result, Source};
use crate::planner::Statement;

/// DBQL's names of the steps that write a spool.
const STEP_NAMES: [(&str, Op); 5] =
    [("RET", Op::Retrieve), ("JIN", Op::Join), ("SUM", Op::Sum), ("STATFN", Op::Stat), ("SAMP", Op::Sample)];

/// Measured rows and skew.
#[derive(Clone, Debug, Default)]
pub struct Actuals {
    pub(super) answers: Vec<ProbeAnswer>,
    /// The steps of each logged query, in order.
    pub(super) logged_queries: Vec<Vec<LoggedStep>>,
}

/// The row that a probe returns.
#[derive(Clone, Debug)]
pub(super) struct ProbeAnswer {
    /// As [`probe_place`] gives it.
    pub place: String,
    pub spool: u32,
    pub rows: f64,
    pub fullest_amp_rows: Option<f64>,
}

/// A row of `DBC.QryLogStepsV`.
#[derive(Clone, Debug)]
pub(super) struct LoggedStep {
    /// The step, and its place among parallel steps or 0.
    pub number: [u32; 2],
    pub op: Op,
    pub estimate: Option<f64>,
    pub rows: f64,
    /// The fullest AMP's share of the spool.
    pub fullest_share: Option<f64>,
}

/// Logged steps by their `QueryID`, which an export need not have.
type StepsByQuery = BTreeMap<Option<String>, Vec<LoggedStep>>;

/// How a probe names its statement: by the file's own name, so that the folder may move.
pub(super) fn probe_place(statement: &Statement) -> String {
    format!("{}:{}", statement.file().rsplit(['/', '\\']).next().unwrap_or_default(), statement.line)
}

impl Actuals {
    /// Adds the tables of a file: answers of probes, or an export of `DBC.QryLogStepsV`.
    pub fn read(&mut self, source: &Source) -> Result<()> {
        let row_count = self.read_tables(&source.text).map_err(|fault| Error::of_fault(&source.name, fault))?;
        if row_count == 0 {
            return Err(Error::in_file(
                &source.name,
                "no rows under the titles spool_no and total_rows (a probe's answer) or StepLev1Num, StepName and \
                 RowCount (QryLogStepsV)",
            ));
        }
        Ok(())
    }

    /// The places that probes name and that none of the statements has.
    pub fn unmatched(&self, statements: &[Statement]) -> Vec<&str> {
        let known: HashSet<String> =
            statements.iter().map(|statement| probe_place(statement).to_ascii_lowercase()).collect();
        let named = self.answers.iter().map(|answer| &*answer.place);
        named.filter(|place| !known.contains(&place.to_ascii_lowercase())).unique().collect()
    }

    /// Returns how many rows the tables have.
    fn read_tables(&mut self, text: &str) -> std::result::Result<usize, ExportFault> {
        let is_wanted = |header: &Header| header.has("spool_no") || header.has("StepLev1Num");
        let mut reader = Reader::new(text.as_bytes(), is_wanted);
        let mut row_count = 0;
        let mut steps = StepsByQuery::new();
        while let Some(header) = reader.seek()? {
            row_count += if header.has("spool_no") {
                read_answers(&mut reader, &header, &mut self.answers)?
            } else {
                read_steps(&mut reader, &header, &mut steps)?
            };
        }
        for mut query in steps.into_values() {
            query.sort_by_key(|step| step.number);
            self.logged_queries.push(query);
        }
        Ok(row_count)
    }
}

/// Reads the rows under a probe's titles, and returns how many there are.
fn read_answers(
    reader: &mut Reader<&[u8]>,
    header: &Header,
    answers: &mut Vec<ProbeAnswer>,
) -> std::result::Result<usize, ExportFault> {
    let place = header.require("statement_at")?;
    let spool = header.require("spool_no")?;
    let total_rows = header.require("total_rows")?;
    let total_amps = header.find("total_amps");
    let fullest = header.find("max_rows_per_amp");
    reader.learn_notation([Some(total_rows), fullest].into_iter().flatten());
    let mut row_count = 0;
    while let Some(row) = reader.next_row()? {
        row_count += 1;
        let rows = row.cell(total_rows).count()?;
        let spool = row.cell(spool).count()?.ok_or_else(|| row.cell(spool).unfit("is no number"))? as u32;
        let rows = match (rows, row.cell(total_amps).count()?) {
            (Some(rows), _) => rows,
            // The sum over no AMPs is NULL.
            (None, Some(0.0)) => 0.0,
            (None, _) => return Err(row.cell(total_rows).fault("the count is missing")),
        };
        let place = row.cell(place).text().unwrap_or_default().into();
        answers.push(ProbeAnswer { place, spool, rows, fullest_amp_rows: row.cell(fullest).count()? });
    }
    Ok(row_count)
}

/// Reads the rows under the titles of `DBC.QryLogStepsV`, and returns how many there are. Those of steps that write no
/// spool, or that did not finish, are passed over.
fn read_steps(
    reader: &mut Reader<&[u8]>,
    header: &Header,
    steps: &mut StepsByQuery,
) -> std::result::Result<usize, ExportFault> {
    let name = header.require("StepName")?;
    let number = header.require("StepLev1Num")?;
    let rows = header.require("RowCount")?;
    let query = header.find("QueryID");
    let branch = header.find("StepLev2Num");
    let estimate = header.find("EstRowCount");
    let all_bytes = header.find("SpoolUsage");
    let fullest_bytes = header.find("MaxAMPSpool");
    reader.learn_notation([Some(rows), estimate, all_bytes, fullest_bytes].into_iter().flatten());
    let mut row_count = 0;
    while let Some(row) = reader.next_row()? {
        row_count += 1;
        let rows = row.cell(rows).count()?;
        let number = row.cell(number).count()?.ok_or_else(|| row.cell(number).unfit("is no number"))? as u32;
        let name = row.cell(name).text().unwrap_or_default();
        let kind = STEP_NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let (Some(&(_, op)), Some(rows)) = (kind, rows) else { continue };
        let fullest_share = match (row.cell(fullest_bytes).quantity()?, row.cell(all_bytes).quantity()?) {
            (Some(fullest), Some(all)) if all > 0.0 => Some(fullest / all),
            _ => None,
        };
        let branch = row.cell(branch).count()?.unwrap_or(0.0) as u32;
        let step =
            LoggedStep { number: [number, branch], op, estimate: row.cell(estimate).quantity()?, rows, fullest_share };
        steps.entry(row.cell(query).text().map(str::to_owned)).or_default().push(step);
    }
    Ok(row_count)
}
