//! Statistics from a stream of rows, in bounded memory.
//!
//! Up to [`EXACT_VALUES`] distinct values of a subject, every figure is exact. Past that, the values whose hash is small
//! stand for the rest, which gives the distinct count and the histogram, and the most frequent are tracked apart.

use std::hash::{DefaultHasher, Hash, Hasher};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{Collation, DataType, Value};

use spoolcast_catalog::{Interval, Statistic, Statistics, Subject, Table};

/// The most distinct values that are counted exactly, for each column or group of columns.
pub const EXACT_VALUES: usize = 1 << 16;
/// Teradata's default number of intervals.
const INTERVALS: usize = 250;
/// How many candidates for the frequent values survive each pruning.
const CANDIDATES: usize = 4096;
/// Characters of a text that are stored. Counting goes by the whole text.
const STORED_CHARACTERS: usize = 100;

/// Collects statistics on each column of a table, and on the column groups of its indexes and foreign keys.
pub struct Collector<'a> {
    table: &'a Table,
    rows: u64,
    tallies: Vec<Tally>,
    /// Of the current row's values; `None` for NULL.
    hashes: Vec<Option<u64>>,
}

struct Tally {
    columns: Vec<usize>,
    collation: Collation,
    nulls: u64,
    bounds: Option<(Value, Value)>,
    /// By hash: the values whose hash starts with `level` zero bits, with their exact counts.
    sample: FxHashMap<u64, (Value, u64)>,
    level: u32,
    /// Once values are sampled: each candidate with the rows seen since it became one, and the most it had before.
    candidates: FxHashMap<u64, (Value, u64, u64)>,
    /// The most rows that a value can have had without being a candidate.
    floor: u64,
}

impl<'a> Collector<'a> {
    pub fn new(table: &'a Table) -> Self {
        let comparable = |&at: &usize| !matches!(table.columns[at].ty, DataType::Large(_));
        let singles = (0..table.columns.len()).filter(comparable).map(|at| vec![at]);
        let groups =
            table.indexes().map(|index| &index.columns).chain(table.foreign_keys.iter().map(|key| &key.columns));
        let subjects = singles
            .chain(groups.filter(|group| !group.is_empty()).map(|group| group.iter().copied().sorted().collect()))
            .unique();
        let tally = |columns: Vec<usize>| {
            let (ty, (sample, candidates)) = (table.columns[columns[0]].ty, Default::default());
            Tally {
                columns,
                collation: ty.collation(ty),
                nulls: 0,
                bounds: None,
                sample,
                level: 0,
                candidates,
                floor: 0,
            }
        };
        Self { table, rows: 0, tallies: subjects.map(tally).collect(), hashes: Vec::new() }
    }

    /// Counts a row, whose values are in the order of the table's columns.
    pub fn add(&mut self, row: &[Value]) {
        self.rows += 1;
        self.hashes.clear();
        self.hashes.extend(
            row.iter().zip(&self.table.columns).map(|(value, column)| {
                (!value.is_null()).then(|| hash(value.canonical(column.ty.collation(column.ty))))
            }),
        );
        for tally in &mut self.tallies {
            let key = tally.columns.iter().map(|&at| self.hashes[at]).reduce(|a, b| a.zip(b).map(hash)).flatten();
            match (key, &tally.columns[..]) {
                (None, _) => tally.nulls += 1,
                (Some(key), &[only]) => tally.add(key, &row[only]),
                (Some(key), _) => tally.add(key, &Value::Null),
            }
        }
    }

    pub fn finish(self) -> Statistics {
        let collected = self.tallies.into_iter().map(|tally| tally.finish(self.table, self.rows)).collect();
        Statistics { rows: Some(self.rows as f64), collected, ..Statistics::default() }
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn stored(value: &Value) -> Value {
    match value {
        Value::Text(text) => Value::Text(text.trim_end_matches(' ').chars().take(STORED_CHARACTERS).collect()),
        Value::Bytes(bytes) if bytes.len() > STORED_CHARACTERS => Value::Bytes(bytes[..STORED_CHARACTERS].into()),
        _ => value.clone(),
    }
}

impl Tally {
    fn add(&mut self, key: u64, value: &Value) {
        if key.leading_zeros() >= self.level {
            let (_, count) = self.sample.entry(key).or_insert_with(|| (stored(value), 0));
            *count += 1;
            // A value seen before cannot move the bounds.
            if *count > 1 && self.level == 0 {
                return;
            }
        }
        match &mut self.bounds {
            None => self.bounds = Some((stored(value), stored(value))),
            Some((min, _)) if value.compare(min, self.collation).is_lt() => *min = stored(value),
            Some((_, max)) if value.compare(max, self.collation).is_gt() => *max = stored(value),
            _ => {}
        }
        if self.level > 0 {
            self.candidates.entry(key).or_insert_with(|| (stored(value), 0, self.floor)).1 += 1;
        }
        if self.sample.len() > EXACT_VALUES {
            if self.level == 0 {
                self.candidates =
                    self.sample.iter().map(|(&key, (value, count))| (key, (value.clone(), *count, 0))).collect();
            }
            self.level += 1;
            self.sample.retain(|key, _| key.leading_zeros() >= self.level);
        }
        if self.candidates.len() > 2 * CANDIDATES {
            let mut most = self.candidates.values().map(|(_, seen, before)| seen + before).collect_vec();
            self.floor = *most.select_nth_unstable_by(CANDIDATES, |a, b| b.cmp(a)).1;
            self.candidates.retain(|_, (_, seen, before)| *seen + *before > self.floor);
            self.candidates.shrink_to(2 * CANDIDATES + 1);
        }
    }

    fn finish(self, table: &Table, rows: u64) -> Statistic {
        let present = (rows - self.nulls) as f64;
        let weight = f64::from(self.level).exp2();
        let mut counts: FxHashMap<_, _> =
            self.candidates.into_iter().map(|(key, (value, seen, _))| (key, (value, seen))).collect();
        let sampled = self.sample.len() as f64 * weight;
        counts.extend(self.sample);
        let in_order = |a: &Value, b: &Value| a.compare(b, self.collation);
        let mut counts = counts.into_iter().map(|(key, (value, count))| (value, count as f64, key)).collect_vec();
        counts.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| in_order(&a.0, &b.0)).then(a.2.cmp(&b.2)));
        let mode = counts.first().cloned();
        // Where no sampled value repeats, the row count is a better figure than the estimate.
        let unique = self.level > 0 && mode.as_ref().is_some_and(|(_, count, _)| *count == 1.0);
        let distinct = if unique { present } else { sampled.min(present) };
        let names = self.columns.iter().map(|&at| table.columns[at].name.clone()).collect();
        let mut statistic = Statistic {
            rows: Some(rows as f64),
            distinct: Some(distinct),
            nulls: Some(self.nulls as f64),
            mode_frequency: Some(mode.as_ref().map_or(0.0, |(_, count, _)| *count)),
            ..Statistic::new(Subject::Columns(names))
        };
        let Some((min, max)) =
            self.bounds.filter(|(min, _)| !matches!(min, Value::Null | Value::Months(_) | Value::Microseconds(_)))
        else {
            return statistic;
        };
        let stands_out = |count: f64| count >= present / (2 * INTERVALS) as f64 && count >= 2.0 * present / distinct;
        let frequent = if counts.len() <= INTERVALS {
            counts.len()
        } else {
            counts.partition_point(|(_, count, _)| stands_out(*count))
        };
        let rest = counts.split_off(frequent).into_iter().filter(|(.., key)| key.leading_zeros() >= self.level);
        let rest = rest.map(|(value, count, _)| (value, count)).sorted_by(|a, b| in_order(&a.0, &b.0)).collect_vec();
        statistic.frequent =
            counts.into_iter().map(|(value, count, _)| (value, count)).sorted_by(|a, b| in_order(&a.0, &b.0)).collect();
        let frequent_rows: f64 = statistic.frequent.iter().map(|(_, count)| count).sum();
        statistic.intervals = intervals(&rest, present - frequent_rows, distinct - frequent as f64);
        if let Some(last) = statistic.intervals.last_mut().filter(|_| self.level > 0) {
            last.max = max.clone();
        }
        Statistic { mode: mode.map(|(value, ..)| value), min: Some(min), max: Some(max), ..statistic }
    }
}

/// Equal-height intervals over ascending values, which stand for `rows` rows and `distinct` values.
fn intervals(counts: &[(Value, f64)], rows: f64, distinct: f64) -> Vec<Interval> {
    let counted: f64 = counts.iter().map(|(_, count)| count).sum();
    let mut before = 0.0;
    let chunks = counts.iter().chunk_by(|(_, count)| {
        before += count;
        ((before - count) / counted * INTERVALS as f64) as usize
    });
    let interval = |chunk: Vec<&(Value, f64)>| {
        let (mode, mode_frequency) = (*chunk.iter().rev().max_by(|a, b| a.1.total_cmp(&b.1))?).clone();
        let share: f64 = chunk.iter().map(|(_, count)| count / counted).sum();
        let other_values = ((chunk.len() as f64 * distinct / counts.len() as f64).round() - 1.0).max(0.0);
        let other_rows = ((share * rows).round() - mode_frequency).max(other_values);
        Some(Interval { max: chunk.last()?.0.clone(), mode, mode_frequency, other_values, other_rows })
    };
    chunks.into_iter().filter_map(|(_, chunk)| interval(chunk.collect())).collect()
}
