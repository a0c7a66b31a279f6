//! The number of AMPs that a query log shows.

use std::ops::RangeInclusive;

use itertools::Itertools;
use spoolcast_import::tabular::Reader;
use spoolcast_import::{AmpCount, AmpEvidence};

/// A request on one or two AMPs says nothing of the system, and a figure above a million is no count of AMPs.
const TELLING_FIGURES: RangeInclusive<f64> = 3.0..=1e6;

/// The number of AMPs, from the start of an export. Most requests use one AMP, two or all, and the rest a group of any
/// size. So the largest figure is believed if it is also the commonest above two, and is not alone.
pub fn amp_count(file: &str, start: &str) -> Option<AmpCount> {
    let mut reader = Reader::new(start.as_bytes(), |header| header.has("NumOfActiveAMPs"));
    let column = reader.seek().ok()??.find("NumOfActiveAMPs");
    let mut figures = Vec::new();
    // A fault, such as the row that the start cuts through, is for the log's own reader to report.
    while let Ok(Some(row)) = reader.next_row() {
        figures.extend(row.cell(column).count().ok().flatten().filter(|amps| TELLING_FIGURES.contains(amps)));
    }
    let rows = figures.iter().counts_by(|&amps| amps as u32);
    let (&amps, &times) = rows.iter().max_by_key(|&(amps, _)| amps)?;
    let is_sound = times > 1 && rows.values().all(|&other| other <= times);
    if !is_sound {
        return None;
    }
    Some(AmpCount { amps, evidence: AmpEvidence::QueryLog, file: file.into() })
}
