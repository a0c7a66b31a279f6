//! Row partitioning, as a table defines it.

use std::ops::Range;

use itertools::Itertools;
use smol_str::SmolStr;
use spoolcast_algebra::{Ranges, ScalarId, SourceId, Symbols, Value};

use crate::known::counterpart;

/// The most partitions whose numbers fit in two bytes, and so all that a bare expression can have.
pub const MOST_TWO_BYTE_PARTITIONS: u64 = 65_535;

/// PARTITION BY.
#[derive(Clone, Debug)]
pub struct Partitioning {
    /// What follows PARTITION BY, as written.
    pub text: SmolStr,
    /// Of the levels' scalars. Their only source is the table.
    pub symbols: Symbols,
    /// The major level first.
    pub levels: Vec<Level>,
}

impl PartialEq for Partitioning {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

/// One partitioning expression. Its partitions are numbered from 0.
#[derive(Clone, Debug)]
pub enum Level {
    /// RANGE_N.
    Range {
        /// The scalar that is tested.
        subject: ScalarId,
        /// In ascending order.
        ranges: Vec<RangeSpec>,
        /// Where values go that are NULL or in no range.
        rest: Rest,
    },
    /// CASE_N: the first TRUE condition wins, unless an UNKNOWN one comes before it.
    Case {
        /// One for each partition.
        conditions: Vec<ScalarId>,
        /// Where rows go that no condition takes.
        rest: Rest,
    },
    /// A bare integer expression, whose value is the partition's number from 1.
    Expression(ScalarId),
}

/// `start AND end EACH step`, with values of the subject's type.
#[derive(Clone, Debug)]
pub struct RangeSpec {
    /// `None` for `*`.
    pub start: Option<Value>,
    /// Inclusive. `None` runs up to the next range's start or, in the last range, is `*`.
    pub end: Option<Value>,
    /// A number or an interval.
    pub each: Option<Value>,
}

/// The partitions for rows that fit no range or condition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rest {
    /// NO RANGE or NO CASE.
    pub no_match: bool,
    /// UNKNOWN.
    pub unknown: bool,
    /// Whether one partition serves for both, as in NO RANGE OR UNKNOWN.
    pub merged: bool,
}

impl Rest {
    /// The number of the UNKNOWN partition, in a level whose ranges or conditions have this many partitions.
    pub fn unknown_partition(self, matching_partitions: u64) -> u64 {
        if self.no_match && !self.merged { matching_partitions + 1 } else { matching_partitions }
    }
}

/// Partitions of one level, as ascending runs of numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Partitions(pub Vec<Range<u64>>);

impl Partitions {
    /// How many partitions there are.
    pub fn count(&self) -> u64 {
        self.0.iter().map(|run| run.end - run.start).sum()
    }

    /// Whether the partition with this number is among them.
    pub fn contains(&self, number: u64) -> bool {
        self.0.iter().any(|run| run.contains(&number))
    }
}

/// What is known of the values of each of the partitioning's scalars; `None` where nothing is.
pub type Known<'a> = &'a dyn Fn(ScalarId) -> Option<Ranges>;

impl Partitioning {
    /// The combined partitions defined.
    pub fn count(&self) -> u64 {
        let counts = self.levels.iter().map(|level| self.surviving(level, &|_| None).count());
        counts.fold(1, u64::saturating_mul)
    }

    /// The positions of the columns that one level reads.
    pub fn level_columns(&self, level: &Level) -> Vec<usize> {
        let scalars = match level {
            Level::Range { subject, .. } | Level::Expression(subject) => std::slice::from_ref(subject),
            Level::Case { conditions, .. } => conditions,
        };
        let columns = scalars.iter().flat_map(|&scalar| self.symbols[scalar].columns.iter());
        columns.filter_map(|column| self.symbols.position(column)).map(|(_, position)| position).unique().collect()
    }

    /// The positions of all partitioning columns.
    pub fn columns(&self) -> Vec<usize> {
        self.levels.iter().flat_map(|level| self.level_columns(level)).unique().collect()
    }

    /// One of this partitioning's scalars as a query has it for `source`, if the query has it at all.
    pub fn counterpart(&self, scalar: ScalarId, query: &Symbols, source: SourceId) -> Option<ScalarId> {
        counterpart(&self.symbols, scalar, query, source)
    }
}
