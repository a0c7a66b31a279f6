//! The figures of the logged requests that share a shape.

use std::ops::{Add, Sub};

use jiff::civil::DateTime;
use serde::Serialize;

use crate::input::Entry;

/// What shapes are ranked by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// AMPCPUTime, summed over runs
    Cpu,
    /// TotalIOCount, summed over runs
    Io,
    /// Elapsed time, summed over runs
    Elapsed,
    /// CPU of the busiest AMP times the number of AMPs
    Impact,
    /// The share of impact CPU that skew wastes
    Skew,
    /// Product join indicator: CPU milliseconds for each I/O
    Pji,
    /// Unnecessary I/O indicator: I/Os for each CPU millisecond
    Uii,
    /// The CPU seconds by which a run grows each day
    Growth,
}

impl Measure {
    /// The columns that it needs, beyond CPU and I/O.
    pub fn columns(self) -> &'static [&'static str] {
        match self {
            Self::Impact | Self::Skew => &["MaxAMPCPUTime", "NumOfActiveAMPs"],
            Self::Growth => &["StartTime"],
            _ => &[],
        }
    }

    /// A shape's figure, if it has one.
    pub fn of(self, shape: &RequestShape) -> Option<f64> {
        match self {
            Self::Cpu => Some(shape.cpu_s),
            Self::Io => Some(shape.io),
            Self::Elapsed => shape.elapsed.map(|elapsed| elapsed.total_s),
            Self::Impact => shape.impact_cpu_s,
            Self::Skew => shape.cpu_skew,
            Self::Pji => shape.pji,
            Self::Uii => shape.uii,
            Self::Growth => shape.growth.map(|growth| growth.cpu_s_a_day),
        }
    }
}

/// The runs of statements that differ only in their literals.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RequestShape {
    /// Their text, with `?` for each literal.
    pub shape: String,
    /// How many there are.
    pub runs: u64,
    /// AMPCPUTime, summed.
    pub cpu_s: f64,
    /// TotalIOCount, summed.
    pub io: f64,
    /// The CPU of the busiest AMP times the number of AMPs, summed.
    pub impact_cpu_s: Option<f64>,
    /// One less CPU over impact CPU: 0 where the AMPs work evenly.
    pub cpu_skew: Option<f64>,
    /// The same for I/O.
    pub io_skew: Option<f64>,
    /// See [`Measure::Pji`].
    pub pji: Option<f64>,
    /// See [`Measure::Uii`].
    pub uii: Option<f64>,
    /// The most SpoolUsage of any run.
    pub peak_spool_bytes: Option<f64>,
    /// Summed over the runs that have elapsed times.
    pub elapsed: Option<Elapsed>,
    /// `None` unless there are three runs, over more than a day.
    pub growth: Option<Growth>,
    /// The runs that cannot be taken at face value.
    pub flags: FlaggedRuns,
    /// The run with the most CPU, among the whole ones if there are any.
    pub worst: LoggedRun,
}

/// Elapsed seconds, and what they were spent on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Elapsed {
    /// From the start to the first response: the sum of the other three.
    pub total_s: f64,
    /// In workload management's delay queue.
    pub delay_s: f64,
    /// What the busiest AMP's CPU and I/O explain.
    pub work_s: f64,
    /// The rest: locks, worker tasks, other work on the CPUs, parsing.
    pub unexplained_s: f64,
}

/// The slope of a least-squares line through the runs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Growth {
    /// The CPU seconds by which a run grows each day.
    pub cpu_s_a_day: f64,
    /// The same for I/Os.
    pub io_a_day: f64,
    /// The CPU slope over the mean run.
    pub share_a_day: f64,
}

/// How many runs cannot be taken at face value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct FlaggedRuns {
    /// Those whose text is only the start of the request.
    pub cut_off: u64,
    /// Those that were aborted or ended in an error.
    pub aborted: u64,
    /// Those that call a procedure, whose statements have rows of their own.
    pub calls: u64,
}

impl FlaggedRuns {
    pub(crate) fn count(&mut self, entry: &Entry) {
        self.cut_off += u64::from(entry.cut_off);
        self.aborted += u64::from(entry.aborted);
        self.calls += u64::from(entry.is_call());
    }
}

/// One run.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct LoggedRun {
    /// As text, since JSON readers round numbers of 18 digits.
    pub query_id: Option<String>,
    /// Without passwords.
    pub text: String,
    /// UserName.
    pub user: Option<String>,
    /// DefaultDatabase.
    pub database: Option<String>,
    /// StartTime.
    pub start: Option<DateTime>,
    /// AMPCPUTime.
    pub cpu_s: f64,
    /// TotalIOCount.
    pub io: f64,
    /// See [`Entry::is_whole`].
    pub whole: bool,
    /// From DBQLExplainTbl.
    pub explain: Option<String>,
}

impl Elapsed {
    fn combine(self, other: Self, by: fn(f64, f64) -> f64) -> Self {
        Self {
            total_s: by(self.total_s, other.total_s),
            delay_s: by(self.delay_s, other.delay_s),
            work_s: by(self.work_s, other.work_s),
            unexplained_s: by(self.unexplained_s, other.unexplained_s),
        }
    }
}

impl Add for Elapsed {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, f64::add)
    }
}

impl Sub for Elapsed {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, f64::sub)
    }
}
