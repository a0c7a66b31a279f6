//! The number of AMPs, from whatever shows it.

use std::fmt;
use std::io::BufRead;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::fault::Fault;
use crate::tabular::{Header, Reader};

/// The largest value of the setting `amps`.
const MOST_AMPS: f64 = 1e6;

/// A number of AMPs, and the place that shows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AmpCount {
    /// How many the system has.
    pub amps: u32,
    /// What shows it.
    pub evidence: AmpEvidence,
    /// The file that it stands in, as it was named.
    pub file: String,
}

/// What shows a number of AMPs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AmpEvidence {
    /// The answer to `SELECT HASHAMP()+1`.
    Hashamp,
    /// The Vprocs of DBC.TableSizeV or DBC.DiskSpaceV.
    Vprocs,
    /// NumOfAMPs in SHOW STATISTICS VALUES.
    Statistics,
    /// NumOfActiveAMPs in DBQL.
    QueryLog,
    /// The rows of a duplicated spool in a real EXPLAIN.
    RealPlan,
}

/// How far evidence can be relied on, from least to most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Trust {
    Inferred,
    Recorded,
    Asked,
}

impl AmpEvidence {
    fn trust(self) -> Trust {
        match self {
            Self::Hashamp => Trust::Asked,
            Self::Vprocs | Self::Statistics | Self::QueryLog => Trust::Recorded,
            Self::RealPlan => Trust::Inferred,
        }
    }
}

impl AmpCount {
    /// The count to go by. An export may be partial, and statistics older than the last expansion, so of those the
    /// largest is nearest the truth.
    pub fn best(all: &[Self]) -> Option<&Self> {
        // Of equal counts, the first is taken.
        all.iter().rev().max_by_key(|count| (count.evidence.trust(), count.amps))
    }

    /// Where it stands, such as `the Vprocs in sizes.txt`.
    pub fn source(&self) -> String {
        let what = match self.evidence {
            AmpEvidence::Hashamp => "the count",
            AmpEvidence::Vprocs => "the Vprocs",
            AmpEvidence::Statistics => "NumOfAMPs",
            AmpEvidence::QueryLog => "NumOfActiveAMPs",
            AmpEvidence::RealPlan => "the real plan",
        };
        format!("{what} in {}", self.file)
    }
}

impl fmt::Display for AmpCount {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the system has {} AMPs, by {}", self.amps, self.source())
    }
}

/// The column that has the answer to `SELECT HASHAMP()+1`.
pub(crate) struct AnswerColumn {
    column: usize,
    /// What to add to its figure.
    offset: f64,
}

impl AnswerColumn {
    pub fn of(header: &Header) -> Option<Self> {
        let count = titled_with_mark(header, "HASHAMP 1", '+')
            .or_else(|| titled_with_mark(header, "1 HASHAMP", '+'))
            .or_else(|| header.find("AMPCount"))
            .or_else(|| lone_alias(header));
        match count {
            Some(column) => Some(Self { column, offset: 0.0 }),
            // Without an argument, HASHAMP gives the number of the last AMP.
            None => titled_with_mark(header, "HASHAMP", '(').map(|column| Self { column, offset: 1.0 }),
        }
    }
}

/// Titles are found by their letters and digits alone, by which `HASHAMP(1)` would pass for `HASHAMP()+1`.
fn titled_with_mark(header: &Header, name: &str, mark: char) -> Option<usize> {
    let column = header.find(name)?;
    if header.titles().nth(column)?.contains(mark) { Some(column) } else { None }
}

fn lone_alias(header: &Header) -> Option<usize> {
    /// Beside other columns, these may count anything.
    const ALIASES: &[&str] = &["AMPs", "NumAMPs", "NumOfAMPs", "NumberOfAMPs", "NoOfAMPs", "TotalAMPs"];
    if header.titles().filter(|title| !title.is_empty()).count() != 1 {
        return None;
    }
    ALIASES.iter().find_map(|alias| header.find(alias))
}

/// The answer to `SELECT HASHAMP()+1`.
pub(crate) fn answer<R: BufRead>(reader: &mut Reader<R>, header: &Header) -> Result<Option<u32>, Fault> {
    let Some(AnswerColumn { column, offset }) = AnswerColumn::of(header) else { return Ok(None) };
    let mut answer = None;
    while let Some(row) = reader.next_row()? {
        let cell = row.cell(column);
        let amps = cell.count()?.and_then(|figure| number_of_amps(figure + offset));
        let amps = amps.ok_or_else(|| cell.unfit("is not a number of AMPs"))?;
        if answer.is_some_and(|earlier| earlier != amps) {
            return Err(cell.unfit("is a second number of AMPs"));
        }
        answer = Some(amps);
    }
    Ok(answer)
}

fn number_of_amps(figure: f64) -> Option<u32> {
    let is_possible = (1.0..=MOST_AMPS).contains(&figure) && figure.fract() == 0.0;
    if is_possible { Some(figure as u32) } else { None }
}

/// The number of AMPs, from the Vprocs of each table or database. AMPs are numbered from 0 without a gap, and a table
/// that is not on a sparse map has a row for each. Anything else is part of an export.
pub(crate) fn of_vprocs(all: &[&FxHashSet<u32>]) -> Option<u32> {
    let last = *all.iter().copied().flatten().max()?;
    let has_whole_table = all.iter().any(|vprocs| vprocs.len() > last as usize);
    // This is how an export looks that was sorted by Vproc and cut short.
    let stops_midway = all.iter().any(|vprocs| vprocs.len() == last as usize && !vprocs.contains(&last));
    // No system has a single AMP.
    if last == 0 || !has_whole_table || stops_midway { None } else { number_of_amps(f64::from(last) + 1.0) }
}

/// The numbers of AMPs in SHOW STATISTICS VALUES: one for each statement, whose history may have smaller ones.
pub(crate) fn in_statistics(text: &str) -> Vec<u32> {
    if !text.contains("/*") {
        return Vec::new();
    }
    let of_statement = |statement: &str| statement.split("/*").skip(1).filter_map(labelled_amps).max();
    text.split(';').filter_map(of_statement).unique().collect()
}

/// The number in `NumOfAMPs */ 96, ...`, a text that starts within a comment.
fn labelled_amps(text: &str) -> Option<u32> {
    let (label, rest) = text.split_once("*/")?;
    if !["NumOfAMPs", "NumAMPs"].iter().any(|known| label.trim().eq_ignore_ascii_case(known)) {
        return None;
    }
    let figure: String = rest.split([',', ')']).next()?.split_whitespace().collect();
    number_of_amps(figure.parse().ok()?)
}
