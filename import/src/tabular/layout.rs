//! How a table is laid out, as its row of titles shows.

use std::cmp::Reverse;

use itertools::Itertools;

use super::lines::{Upcoming, is_rule};
use super::record::{Padding, Record};

const SEPARATORS: [char; 7] = [',', '\t', ';', '|', '~', '^', '\u{1}'];

/// Stands in for the separator of a single column, whose cells nothing separates.
const NO_SEPARATOR: char = '\0';

#[derive(Clone, Debug)]
pub(super) enum Layout {
    Delimited(Delimited),
    /// A BTEQ report.
    Report {
        /// Where each column after the first starts, in characters.
        starts: Vec<usize>,
    },
}

#[derive(Clone, Debug)]
pub(super) struct Delimited {
    pub separator: char,
    pub padding: Padding,
    /// Where the separators stand among the titles, in characters.
    pub stops: Vec<usize>,
}

impl Layout {
    /// Whether each column has one width in all rows.
    pub fn is_aligned(&self) -> bool {
        match self {
            Layout::Delimited(delimited) => delimited.padding == Padding::Padded,
            Layout::Report { .. } => true,
        }
    }
}

/// One way to read a line as a row of titles.
pub(super) struct Candidate {
    pub layout: Layout,
    pub titles: Record,
}

/// The ways to read the upcoming line as a row of titles. The likeliest, which gives the most titles, is first.
pub(super) fn candidates(upcoming: Upcoming) -> Vec<Candidate> {
    let separators = SEPARATORS.into_iter().filter(|&separator| upcoming.line.contains(separator));
    let mut found = separators.filter_map(|separator| as_delimited(upcoming, separator)).collect_vec();
    if is_rule(upcoming.next) {
        found.extend(as_report(upcoming));
    } else if !upcoming.line.contains(SEPARATORS) {
        found.extend(as_delimited(upcoming, NO_SEPARATOR));
    }
    found.sort_by_key(|candidate| Reverse(candidate.titles.spans.len()));
    found
}

fn as_delimited(upcoming: Upcoming, separator: char) -> Option<Candidate> {
    let mut titles = Record::new(upcoming.number, upcoming.line.to_owned());
    if !titles.split(separator, Padding::Unpadded) {
        return None;
    }
    let is_padded = titles.values().any(|title| title.starts_with(' ') || title.ends_with("  "));
    let padding = if is_padded { Padding::Padded } else { Padding::Unpadded };
    let stops = upcoming.line.chars().positions(|c| c == separator).collect();
    Some(Candidate { layout: Layout::Delimited(Delimited { separator, padding, stops }), titles })
}

/// Each run of dashes in the line under the titles is a column.
fn as_report(upcoming: Upcoming) -> Option<Candidate> {
    let rule = upcoming.next.chars().collect_vec();
    let starts_run = |&at: &usize| rule[at] == '-' && !rule[..at].ends_with(&['-']);
    let starts = (0..rule.len()).filter(starts_run).skip(1).collect_vec();
    let mut titles = Record::new(upcoming.number, upcoming.line.to_owned());
    if !titles.cut(starts.iter().copied(), ' ') {
        return None;
    }
    Some(Candidate { layout: Layout::Report { starts }, titles })
}
