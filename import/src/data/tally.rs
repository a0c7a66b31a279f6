//! Counting the values of one column, or of one group of columns, in bounded memory.
//!
//! Up to [`EXACT_VALUES`] distinct values, every figure is exact. Past that, the values whose hash is small stand for
//! the rest, which gives the distinct count and the histogram, and the most frequent are tracked apart.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{Collation, Value};
use spoolcast_catalog::{Statistic, Subject};

use super::histogram::{self, Counted};

/// The most distinct values that are counted exactly, for each column or group of columns.
pub const EXACT_VALUES: usize = 1 << 16;
/// How many candidates for the frequent values survive each pruning: several times the 500 that can stand out.
const CANDIDATES_KEPT: usize = 4096;
/// Pruning looks at every candidate, so it waits until it can drop half of them.
const MAX_CANDIDATES: usize = 2 * CANDIDATES_KEPT;
/// Characters of a text that are stored, which bounds a sample's memory. Counting goes by the whole text.
const STORED_CHARACTERS: usize = 100;

pub(super) struct Tally {
    collation: Collation,
    nulls: u64,
    bounds: Option<Bounds>,
    /// By hash: the values whose hash starts with `level` zero bits.
    sample: FxHashMap<u64, Sampled>,
    /// How often the sample has been halved.
    level: u32,
    /// By hash: the values that may be frequent. Empty while the sample has all values.
    candidates: FxHashMap<u64, Candidate>,
    /// The most rows that a value can have had without being a candidate.
    floor: u64,
}

struct Bounds {
    min: Value,
    max: Value,
}

/// A value with its exact count.
struct Sampled {
    value: Value,
    rows: u64,
}

struct Candidate {
    value: Value,
    /// Since it became a candidate.
    rows_seen: u64,
    /// The most that it can have had before.
    rows_missed: u64,
}

impl Candidate {
    fn most_rows(&self) -> u64 {
        self.rows_seen + self.rows_missed
    }
}

impl Tally {
    pub fn new(collation: Collation) -> Self {
        Self {
            collation,
            nulls: 0,
            bounds: None,
            sample: FxHashMap::default(),
            level: 0,
            candidates: FxHashMap::default(),
            floor: 0,
        }
    }

    pub fn add_null(&mut self) {
        self.nulls += 1;
    }

    /// Counts a row by its hash. The value is only for the statistic to show.
    pub fn add(&mut self, hash: u64, value: &Value) {
        if is_sampled(hash, self.level) {
            let sampled = self.sample.entry(hash).or_insert_with(|| Sampled { value: stored(value), rows: 0 });
            sampled.rows += 1;
            // A value seen before cannot move the bounds.
            if sampled.rows > 1 && self.is_exact() {
                return;
            }
        }
        self.widen_bounds(value);
        if !self.is_exact() {
            let new_candidate = || Candidate { value: stored(value), rows_seen: 0, rows_missed: self.floor };
            self.candidates.entry(hash).or_insert_with(new_candidate).rows_seen += 1;
        }
        if self.sample.len() > EXACT_VALUES {
            self.halve_sample();
        }
        if self.candidates.len() > MAX_CANDIDATES {
            self.prune_candidates();
        }
    }

    fn is_exact(&self) -> bool {
        self.level == 0
    }

    fn widen_bounds(&mut self, value: &Value) {
        match &mut self.bounds {
            None => self.bounds = Some(Bounds { min: stored(value), max: stored(value) }),
            Some(Bounds { min, .. }) if value.compare(min, self.collation).is_lt() => *min = stored(value),
            Some(Bounds { max, .. }) if value.compare(max, self.collation).is_gt() => *max = stored(value),
            Some(_) => {}
        }
    }

    fn halve_sample(&mut self) {
        if self.is_exact() {
            let candidate =
                |sampled: &Sampled| Candidate { value: sampled.value.clone(), rows_seen: sampled.rows, rows_missed: 0 };
            self.candidates = self.sample.iter().map(|(&hash, sampled)| (hash, candidate(sampled))).collect();
        }
        self.level += 1;
        self.sample.retain(|&hash, _| is_sampled(hash, self.level));
    }

    fn prune_candidates(&mut self) {
        let mut most_rows = self.candidates.values().map(Candidate::most_rows).collect_vec();
        let (_, first_dropped, _) = most_rows.select_nth_unstable_by(CANDIDATES_KEPT, |a, b| b.cmp(a));
        self.floor = *first_dropped;
        self.candidates.retain(|_, candidate| candidate.most_rows() > self.floor);
        // The first candidates were the whole sample, which took far more room.
        self.candidates.shrink_to(MAX_CANDIDATES + 1);
    }

    /// The statistic of a table that has `rows` rows.
    pub fn finish(mut self, subject: Subject, rows: u64) -> Statistic {
        let present = (rows - self.nulls) as f64;
        let estimated_distinct = self.sample.len() as f64 * f64::from(self.level).exp2();
        let counts = self.take_counts();
        let mode_frequency = counts.first().map_or(0.0, |mode| mode.rows);
        // Where no sampled value repeats, the row count is a better figure than the estimate.
        let looks_unique = !self.is_exact() && mode_frequency == 1.0;
        let distinct = if looks_unique { present } else { estimated_distinct.min(present) };
        let mut statistic = Statistic {
            rows: Some(rows as f64),
            distinct: Some(distinct),
            nulls: Some(self.nulls as f64),
            mode_frequency: Some(mode_frequency),
            ..Statistic::new(subject)
        };
        let Some(Bounds { min, max }) = self.bounds.take() else { return statistic };
        // A group of columns has no values to show, and an interval none that a statement of statistics can hold.
        if matches!(min, Value::Null | Value::Months(_) | Value::Microseconds(_)) {
            return statistic;
        }
        statistic.mode = counts.first().map(|mode| mode.value.clone());
        self.add_histogram(&mut statistic, counts, present, distinct);
        // The sample may lack the largest value.
        if !self.is_exact()
            && let Some(last) = statistic.intervals.last_mut()
        {
            last.max = max.clone();
        }
        Statistic { min: Some(min), max: Some(max), ..statistic }
    }

    /// The sample and the candidates, the most frequent first.
    fn take_counts(&mut self) -> Vec<Counted> {
        let mut by_hash = FxHashMap::default();
        for (hash, Candidate { value, rows_seen, .. }) in std::mem::take(&mut self.candidates) {
            by_hash.insert(hash, Counted { value, rows: rows_seen as f64, hash });
        }
        // Where a value is both, the sample has the exact count.
        for (hash, Sampled { value, rows }) in std::mem::take(&mut self.sample) {
            by_hash.insert(hash, Counted { value, rows: rows as f64, hash });
        }
        let mut counts = by_hash.into_values().collect_vec();
        counts.sort_by(|a, b| {
            let by_value = || a.value.compare(&b.value, self.collation);
            b.rows.total_cmp(&a.rows).then_with(by_value).then(a.hash.cmp(&b.hash))
        });
        counts
    }

    /// Gives a statistic its frequent values and its intervals, from counts that have the most frequent first.
    fn add_histogram(&self, statistic: &mut Statistic, counts: Vec<Counted>, present: f64, distinct: f64) {
        let mut frequent = counts;
        let mut others = frequent.split_off(histogram::number_of_frequent(&frequent, present, distinct));
        // Only the sample stands for all values alike.
        others.retain(|counted| is_sampled(counted.hash, self.level));
        let by_value = |a: &Counted, b: &Counted| a.value.compare(&b.value, self.collation);
        frequent.sort_by(by_value);
        others.sort_by(by_value);
        let frequent_rows: f64 = frequent.iter().map(|counted| counted.rows).sum();
        statistic.intervals = histogram::intervals(&others, present - frequent_rows, distinct - frequent.len() as f64);
        statistic.frequent = frequent.into_iter().map(|counted| (counted.value, counted.rows)).collect();
    }
}

fn is_sampled(hash: u64, level: u32) -> bool {
    hash.leading_zeros() >= level
}

fn stored(value: &Value) -> Value {
    match value {
        Value::Text(text) => Value::Text(text.trim_end_matches(' ').chars().take(STORED_CHARACTERS).collect()),
        Value::Bytes(bytes) if bytes.len() > STORED_CHARACTERS => Value::Bytes(bytes[..STORED_CHARACTERS].into()),
        _ => value.clone(),
    }
}
