//! Logged requests, grouped by shape and ranked.

use std::cmp::Ordering;
use std::ops::Add;

use itertools::Itertools;
use jiff::civil::DateTime;
use rustc_hash::FxHashMap;
use spoolcast_catalog::{System, Work};

use super::shape::{Elapsed, FlaggedRuns, LoggedRun, Measure, RequestShape};
use super::trend::Trend;
use crate::input::{Entry, Log};

/// A shape that takes less than both of these has ratios that are noise: DBQL rounds its figures.
const TELLING_CPU_S: f64 = 1.0;
const TELLING_IO: f64 = 1e4;

/// Groups a stream of requests. Its memory grows with the number of shapes.
#[derive(Debug)]
pub struct Ranking {
    index_by_shape: FxHashMap<String, usize>,
    /// In the order in which the shapes were first seen, which breaks ties.
    sums: Vec<ShapeSums>,
    seconds_an_io: f64,
    amps: f64,
    /// Of all shapes together.
    pub flags: FlaggedRuns,
    /// The first and the last start time.
    pub period: Option<(DateTime, DateTime)>,
}

#[derive(Debug, Default)]
struct ShapeSums {
    runs: u64,
    cpu: f64,
    io: f64,
    cpu_impact: Option<Impact>,
    io_impact: Option<Impact>,
    peak_spool: Option<f64>,
    elapsed: Option<Elapsed>,
    trend: Trend,
    flags: FlaggedRuns,
    worst: LoggedRun,
}

/// Sums of CPU or I/O, over the runs whose busiest AMP is known.
#[derive(Clone, Copy, Debug, Default)]
struct Impact {
    actual: f64,
    /// If every AMP had done as much as the busiest.
    as_if_all_busiest: f64,
}

impl Default for Ranking {
    fn default() -> Self {
        Self::new(&System::default())
    }
}

impl Ranking {
    /// The system gives the time of an I/O, and the number of AMPs where the log does not.
    pub fn new(system: &System) -> Self {
        Self {
            index_by_shape: FxHashMap::default(),
            sums: Vec::new(),
            seconds_an_io: system.cost[Work::ReadBlock],
            amps: system.amps.into(),
            flags: FlaggedRuns::default(),
            period: None,
        }
    }

    /// Counts a request, as [`Log::read`] shows it.
    pub fn add(&mut self, entry: &Entry, log: &Log) {
        let index = *self.index_by_shape.entry(entry.shape()).or_insert(self.sums.len());
        if index == self.sums.len() {
            self.sums.push(ShapeSums::default());
        }
        self.flags.count(entry);
        if let Some(start) = entry.start {
            let (first, last) = self.period.unwrap_or((start, start));
            self.period = Some((first.min(start), last.max(start)));
        }
        let elapsed = self.split_elapsed(entry);
        self.sums[index].add(entry, elapsed, log);
    }

    fn split_elapsed(&self, entry: &Entry) -> Option<Elapsed> {
        let total_s = entry.elapsed?;
        let delay_s = entry.delay.unwrap_or(0.0).min(total_s);
        let [cpu, io] = entry.on_busiest_amp(self.amps);
        let work_s = (cpu + io * self.seconds_an_io).min(total_s - delay_s);
        Some(Elapsed { total_s, delay_s, work_s, unexplained_s: total_s - delay_s - work_s })
    }

    /// Every shape, worst first. By a ratio, those under 1 CPU second and 10,000 I/Os come last: theirs is noise.
    pub fn ranked(self, by: Measure) -> Vec<RequestShape> {
        let texts = self.index_by_shape.into_iter().sorted_by_key(|(_, index)| *index).map(|(text, _)| text);
        let mut shapes = texts.zip(self.sums).map(|(text, sums)| sums.into_shape(text)).collect_vec();
        let is_ratio = matches!(by, Measure::Skew | Measure::Pji | Measure::Uii);
        let badness = |shape: &RequestShape| {
            let is_telling = !is_ratio || shape.cpu_s >= TELLING_CPU_S || shape.io >= TELLING_IO;
            by.of(shape).map(|figure| (is_telling, figure))
        };
        shapes.sort_by(|a, b| badness(b).partial_cmp(&badness(a)).unwrap_or(Ordering::Equal));
        shapes
    }
}

impl ShapeSums {
    fn add(&mut self, entry: &Entry, elapsed: Option<Elapsed>, log: &Log) {
        if self.runs == 0 || (entry.is_whole(), entry.cpu) > (self.worst.whole, self.worst.cpu_s) {
            self.worst = LoggedRun {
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
        self.runs += 1;
        self.cpu += entry.cpu;
        self.io += entry.io;
        if let Some(amps) = entry.amps {
            if let Some(most) = entry.max_amp_cpu {
                self.cpu_impact.get_or_insert_default().add(entry.cpu, most * amps);
            }
            if let Some(most) = entry.max_amp_io {
                self.io_impact.get_or_insert_default().add(entry.io, most * amps);
            }
        }
        self.peak_spool = self.peak_spool.into_iter().chain(entry.spool_bytes).reduce(f64::max);
        self.elapsed = self.elapsed.into_iter().chain(elapsed).reduce(Add::add);
        self.flags.count(entry);
        if let Some(start) = entry.start
            && !entry.aborted
        {
            self.trend.add(start, entry.cpu, entry.io);
        }
    }

    fn into_shape(self, text: String) -> RequestShape {
        let cpu_ms = 1000.0 * self.cpu;
        let pji = if cpu_ms > 0.0 && self.io > 0.0 { Some(cpu_ms / self.io) } else { None };
        RequestShape {
            shape: text,
            runs: self.runs,
            cpu_s: self.cpu,
            io: self.io,
            impact_cpu_s: self.cpu_impact.map(|impact| impact.as_if_all_busiest),
            cpu_skew: self.cpu_impact.and_then(Impact::skew),
            io_skew: self.io_impact.and_then(Impact::skew),
            pji,
            uii: pji.map(f64::recip),
            peak_spool_bytes: self.peak_spool,
            elapsed: self.elapsed,
            growth: self.trend.growth(),
            flags: self.flags,
            worst: self.worst,
        }
    }
}

impl Impact {
    fn add(&mut self, actual: f64, as_if_all_busiest: f64) {
        self.actual += actual;
        self.as_if_all_busiest += as_if_all_busiest;
    }

    fn skew(self) -> Option<f64> {
        if self.as_if_all_busiest > 0.0 { Some((1.0 - self.actual / self.as_if_all_busiest).max(0.0)) } else { None }
    }
}
