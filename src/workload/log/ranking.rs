//! Logged requests, grouped by shape and ranked.

use std::ops::{Add, Sub};

use itertools::Itertools;
use jiff::civil::DateTime;
use rustc_hash::FxHashMap;
use serde::Serialize;
use spoolcast_catalog::{System, Work};

use crate::input::{Entry, Log};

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
    pub fn of(self, shape: &Shape) -> Option<f64> {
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
pub struct Shape {
    pub shape: String,
    pub runs: u64,
    pub cpu_s: f64,
    pub io: f64,
    pub impact_cpu_s: Option<f64>,
    /// One less CPU over impact CPU: 0 where the AMPs work evenly.
    pub cpu_skew: Option<f64>,
    /// The same for I/O.
    pub io_skew: Option<f64>,
    pub pji: Option<f64>,
    pub uii: Option<f64>,
    pub peak_spool_bytes: Option<f64>,
    pub elapsed: Option<Elapsed>,
    pub growth: Option<Growth>,
    pub flags: Flags,
    /// The run with the most CPU, among the whole ones if there are any.
    pub worst: Example,
}

/// Elapsed seconds, and what they were spent on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Elapsed {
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
    pub cpu_s_a_day: f64,
    pub io_a_day: f64,
    /// The CPU slope over the mean run.
    pub share_a_day: f64,
}

/// How many runs cannot be taken at face value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Flags {
    pub cut_off: u64,
    pub aborted: u64,
    pub calls: u64,
}

impl Flags {
    pub fn count(&mut self, entry: &Entry) {
        self.cut_off += u64::from(entry.cut_off);
        self.aborted += u64::from(entry.aborted);
        self.calls += u64::from(entry.is_call());
    }
}

/// One run.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Example {
    /// As text, since JSON readers round numbers of 18 digits.
    pub query_id: Option<String>,
    pub text: String,
    pub user: Option<String>,
    pub database: Option<String>,
    pub start: Option<DateTime>,
    pub cpu_s: f64,
    pub io: f64,
    pub whole: bool,
    /// From DBQLExplainTbl.
    pub explain: Option<String>,
}

/// Groups a stream of requests. Its memory grows with the number of shapes.
#[derive(Debug)]
pub struct Ranking {
    places: FxHashMap<String, usize>,
    tallies: Vec<Tally>,
    seconds_an_io: f64,
    amps: f64,
    /// Of all shapes together.
    pub flags: Flags,
    /// The first and the last start time.
    pub period: Option<(DateTime, DateTime)>,
}

#[derive(Debug, Default)]
struct Tally {
    runs: u64,
    cpu: f64,
    io: f64,
    /// Actual and impact figures, over the runs that have both.
    cpu_impact: Option<[f64; 2]>,
    io_impact: Option<[f64; 2]>,
    spool: Option<f64>,
    elapsed: Option<Elapsed>,
    trend: Trend,
    flags: Flags,
    worst: Example,
}

/// Sums for a regression of CPU and I/O on days since the first run seen.
#[derive(Debug, Default)]
struct Trend {
    origin: Option<DateTime>,
    span: [f64; 2],
    runs: f64,
    days: f64,
    days_squared: f64,
    figures: [f64; 2],
    products: [f64; 2],
}

impl Default for Ranking {
    fn default() -> Self {
        Self::new(&System::default())
    }
}

impl Ranking {
    /// The system gives the time of an I/O, and the number of AMPs where the log does not.
    pub fn new(system: &System) -> Self {
        let (places, tallies, flags) = Default::default();
        Self {
            places,
            tallies,
            seconds_an_io: system.cost[Work::ReadBlock],
            amps: system.amps.into(),
            flags,
            period: None,
        }
    }

    pub fn add(&mut self, entry: &Entry, log: &Log) {
        let place = *self.places.entry(entry.shape()).or_insert(self.tallies.len());
        if place == self.tallies.len() {
            self.tallies.push(Tally::default());
        }
        self.flags.count(entry);
        if let Some(start) = entry.start {
            self.period = Some(self.period.map_or((start, start), |(first, last)| (first.min(start), last.max(start))));
        }
        let elapsed = self.split(entry);
        let tally = &mut self.tallies[place];
        if tally.runs == 0 || (entry.is_whole(), entry.cpu) > (tally.worst.whole, tally.worst.cpu_s) {
            tally.worst = Example {
                query_id: entry.id.map(|id| id.to_string()),
                text: entry.text.to_owned(),
                user: entry.user.map(str::to_owned),
                database: entry.database.map(str::to_owned),
                start: entry.start,
                cpu_s: entry.cpu,
                io: entry.io,
                whole: entry.is_whole(),
                explain: log.explains.get(entry.id),
            };
        }
        tally.runs += 1;
        tally.cpu += entry.cpu;
        tally.io += entry.io;
        let impacts =
            [(&mut tally.cpu_impact, entry.cpu, entry.max_amp_cpu), (&mut tally.io_impact, entry.io, entry.max_amp_io)];
        for (sums, actual, most) in impacts {
            if let Some((most, amps)) = most.zip(entry.amps) {
                let [actuals, impacts] = sums.unwrap_or_default();
                *sums = Some([actuals + actual, impacts + most * amps]);
            }
        }
        tally.spool = tally.spool.into_iter().chain(entry.spool_bytes).reduce(f64::max);
        tally.elapsed = tally.elapsed.into_iter().chain(elapsed).reduce(Add::add);
        tally.flags.count(entry);
        if let Some(start) = entry.start.filter(|_| !entry.aborted) {
            tally.trend.add(start, [entry.cpu, entry.io]);
        }
    }

    fn split(&self, entry: &Entry) -> Option<Elapsed> {
        let total_s = entry.elapsed?;
        let delay_s = entry.delay.unwrap_or(0.0).min(total_s);
        let [cpu, io] = entry.on_busiest_amp(self.amps);
        let work_s = (cpu + io * self.seconds_an_io).min(total_s - delay_s);
        Some(Elapsed { total_s, delay_s, work_s, unexplained_s: total_s - delay_s - work_s })
    }

    /// Every shape, worst first. By a ratio, those under 1 CPU second and 10,000 I/Os come last: theirs is noise.
    pub fn ranked(self, by: Measure) -> Vec<Shape> {
        let shapes = self.places.into_iter().sorted_by_key(|(_, place)| *place).zip(self.tallies);
        let mut shapes = shapes.map(|((shape, _), tally)| tally.summary(shape)).collect_vec();
        let is_ratio = matches!(by, Measure::Skew | Measure::Pji | Measure::Uii);
        let key =
            |shape: &Shape| by.of(shape).map(|figure| (!is_ratio || shape.cpu_s >= 1.0 || shape.io >= 1e4, figure));
        shapes.sort_by(|a, b| key(b).partial_cmp(&key(a)).unwrap_or(std::cmp::Ordering::Equal));
        shapes
    }
}

impl Tally {
    fn summary(self, shape: String) -> Shape {
        let skew = |sums: Option<[f64; 2]>| {
            sums.filter(|[_, impact]| *impact > 0.0).map(|[actual, impact]| (1.0 - actual / impact).max(0.0))
        };
        let pji = (self.cpu > 0.0 && self.io > 0.0).then(|| 1000.0 * self.cpu / self.io);
        Shape {
            shape,
            runs: self.runs,
            cpu_s: self.cpu,
            io: self.io,
            impact_cpu_s: self.cpu_impact.map(|[_, impact]| impact),
            cpu_skew: skew(self.cpu_impact),
            io_skew: skew(self.io_impact),
            pji,
            uii: pji.map(f64::recip),
            peak_spool_bytes: self.spool,
            elapsed: self.elapsed,
            growth: self.trend.growth(),
            flags: self.flags,
            worst: self.worst,
        }
    }
}

impl Trend {
    fn add(&mut self, start: DateTime, figures: [f64; 2]) {
        let days = start.duration_since(*self.origin.get_or_insert(start)).as_secs_f64() / 86_400.0;
        self.span = [self.span[0].min(days), self.span[1].max(days)];
        self.runs += 1.0;
        self.days += days;
        self.days_squared += days * days;
        self.figures = [0, 1].map(|each| self.figures[each] + figures[each]);
        self.products = [0, 1].map(|each| self.products[each] + days * figures[each]);
    }

    /// It takes three runs over more than a day to speak of growth.
    fn growth(&self) -> Option<Growth> {
        let spread = self.runs * self.days_squared - self.days * self.days;
        let [cpu_s_a_day, io_a_day] =
            [0, 1].map(|each| (self.runs * self.products[each] - self.days * self.figures[each]) / spread);
        let share_a_day = if self.figures[0] > 0.0 { cpu_s_a_day * self.runs / self.figures[0] } else { 0.0 };
        (self.runs >= 3.0 && self.span[1] - self.span[0] > 1.0).then_some(Growth { cpu_s_a_day, io_a_day, share_a_day })
    }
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
