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
    pub amps: u32,
    pub evidence: AmpEvidence,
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

impl AmpCount {
    /// The count to go by. An export may be partial, and statistics older than the last expansion, so of those the
    /// largest is nearest the truth.
    pub fn best(all: &[Self]) -> Option<&Self> {
        let trust = |count: &Self| match count.evidence {
            AmpEvidence::Hashamp => 2,
            AmpEvidence::Vprocs | AmpEvidence::Statistics | AmpEvidence::QueryLog => 1,
            AmpEvidence::RealPlan => 0,
        };
        all.iter().rev().max_by_key(|count| (trust(count), count.amps))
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

/// The column that has the answer to `SELECT HASHAMP()+1`, and what to add to its figure.
pub(super) fn column_of_answer(header: &Header) -> Option<(usize, f64)> {
    /// Beside other columns, these may count anything.
    const LONE_ALIASES: &[&str] = &["AMPs", "NumAMPs", "NumOfAMPs", "NumberOfAMPs", "NoOfAMPs", "TotalAMPs"];
    let with_mark = |name: &str, mark: char| {
        header.find(name).filter(|&column| header.titles().nth(column).is_some_and(|title| title.contains(mark)))
    };
    let is_alone = header.titles().filter(|title| !title.is_empty()).count() == 1;
    let lone_alias = || LONE_ALIASES.iter().filter(|_| is_alone).find_map(|alias| header.find(alias));
    let sum = with_mark("HASHAMP 1", '+').or_else(|| with_mark("1 HASHAMP", '+'));
    match sum.or_else(|| header.find("AMPCount")).or_else(lone_alias) {
        Some(column) => Some((column, 0.0)),
        // Without an argument, HASHAMP gives the number of the last AMP.
        None => with_mark("HASHAMP", '(').map(|column| (column, 1.0)),
    }
}

/// The answer to `SELECT HASHAMP()+1`.
pub(super) fn answer<R: BufRead>(reader: &mut Reader<R>, header: &Header) -> Result<Option<u32>, Fault> {
    let Some((column, offset)) = column_of_answer(header) else { return Ok(None) };
    let mut answer = None;
    while let Some(row) = reader.next_row()? {
        let cell = row.cell(column);
        let amps = cell.count()?.and_then(|figure| number_of_amps(figure + offset));
        let amps = amps.ok_or_else(|| cell.unfit("is not a number of AMPs"))?;
        if answer.replace(amps).is_some_and(|earlier| earlier != amps) {
            return Err(cell.unfit("is a second number of AMPs"));
        }
    }
    Ok(answer)
}

fn number_of_amps(figure: f64) -> Option<u32> {
    ((1.0..=MOST_AMPS).contains(&figure) && figure.fract() == 0.0).then_some(figure as u32)
}

/// The number of AMPs, from the Vprocs of each table or database. AMPs are numbered from 0 without a gap, and a table
/// that is not on a sparse map has a row for each. Anything else is part of an export.
pub(super) fn of_vprocs(all: &[&FxHashSet<u32>]) -> Option<u32> {
    let last = *all.iter().copied().flatten().max()?;
    let has_whole_table = all.iter().any(|vprocs| vprocs.len() > last as usize);
    // This is how an export looks that was sorted by Vproc and cut short.
    let stops_midway = all.iter().any(|vprocs| vprocs.len() == last as usize && !vprocs.contains(&last));
    // No system has a single AMP.
    if last == 0 || !has_whole_table || stops_midway { None } else { number_of_amps(f64::from(last) + 1.0) }
}

/// The numbers of AMPs in SHOW STATISTICS VALUES: one for each statement, whose history may have smaller ones.
pub(super) fn in_statistics(text: &str) -> Vec<u32> {
    let after_label = |comment: &str| {
        let (label, rest) = comment.split_once("*/")?;
        let is_amps = ["NumOfAMPs", "NumAMPs"].iter().any(|known| label.trim().eq_ignore_ascii_case(known));
        let figure = rest.split([',', ')']).next().filter(|_| is_amps)?;
        number_of_amps(figure.split_whitespace().collect::<String>().parse().ok()?)
    };
    if !text.contains("/*") {
        return Vec::new();
    }
    let of_statement = |statement: &str| statement.split("/*").skip(1).filter_map(after_label).max();
    text.split(';').filter_map(of_statement).unique().collect()
}
