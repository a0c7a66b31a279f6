//! The request and dictionary caches of the parsing engines.
//!
//! Spoiling a table raises its version. An entry remembers the versions it was built from, so it is spoiled on every
//! engine at once, and so is the plan of an optimization that was under way.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::request::Request;
use super::workload::Arrival;

/// The parsing engines and what their work takes.
#[derive(Clone, Debug, PartialEq)]
pub struct Parsers {
    /// How many there are: 4 (assumed), and at least 1. Each request goes to one at random.
    pub engines: usize,
    /// Plans in each request cache: 600 (documented).
    pub plans: usize,
    /// Seconds between purges of an engine's caches, one engine at a time: 4 hours (assumed; reported, not confirmed).
    pub purge_s: f64,
    /// Seconds of optimization for each step of the plan: 5 ms (assumed).
    pub optimize_step_s: f64,
    /// Seconds to read one table's definition and statistics from the dictionary: 20 ms (assumed).
    pub dictionary_read_s: f64,
}

impl Default for Parsers {
    fn default() -> Self {
        Self { engines: 4, plans: 600, purge_s: 4.0 * 3600.0, optimize_step_s: 0.005, dictionary_read_s: 0.02 }
    }
}

/// How the caches fared.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CacheCounts {
    /// Requests whose plan was in the request cache.
    pub request_hits: u64,
    /// Requests that were optimized.
    pub request_misses: u64,
    /// Tables that an optimization found in the dictionary cache.
    pub dictionary_hits: u64,
    /// Tables that it had to read from the dictionary.
    pub dictionary_misses: u64,
    /// Tables spoiled, counting each time.
    pub spoils: u64,
    /// Optimizations that kept the statistics they started with, though these were spoiled meanwhile.
    pub outdated_plans: u64,
}

struct CachedPlan {
    /// The [`Caches::version`] that it was built from.
    version: u64,
    last_use: u64,
    is_exempt: bool,
}

/// The plans of one parsing engine, by [`Arrival::cache_key`].
#[derive(Default)]
struct RequestCache {
    plans: FxHashMap<u64, CachedPlan>,
    keys_by_last_use: BTreeMap<u64, u64>,
    /// The texts that have been optimized before, whether or not their plans were kept.
    seen: FxHashSet<u64>,
    uses: u64,
}

impl RequestCache {
    fn has(&self, key: u64, version: u64) -> bool {
        self.plans.get(&key).is_some_and(|plan| plan.version == version)
    }

    /// Stores a plan, or marks it as used. A cache that is then too full drops the plan that was used longest ago.
    fn keep(&mut self, key: u64, version: u64, request: &Request, capacity: usize) {
        self.uses += 1;
        if let Some(replaced) =
            self.plans.insert(key, CachedPlan { version, last_use: self.uses, is_exempt: request.is_exempt })
        {
            self.keys_by_last_use.remove(&replaced.last_use);
        }
        self.keys_by_last_use.insert(self.uses, key);
        if self.plans.len() > capacity
            && let Some((_, oldest)) = self.keys_by_last_use.pop_first()
        {
            self.plans.remove(&oldest);
        }
    }

    fn purge(&mut self) {
        self.plans.retain(|_, plan| plan.is_exempt);
        self.keys_by_last_use.retain(|_, key| self.plans.contains_key(key));
        self.seen.clear();
    }
}

#[derive(Default)]
struct ParsingEngine<'a> {
    /// How often its caches have been purged.
    purges: u64,
    /// The version of each table that it has read.
    dictionary: FxHashMap<&'a str, u64>,
    requests: RequestCache,
}

/// An optimization under way.
#[derive(Clone, Copy)]
pub(super) struct Optimization {
    pub seconds: f64,
    engine: usize,
    /// The [`Caches::version`] that it started with.
    version: u64,
    /// Set if its plan may be cached.
    cache_key: Option<u64>,
}

pub(super) struct Caches<'a> {
    parsers: &'a Parsers,
    engines: Vec<ParsingEngine<'a>>,
    /// How often each table has been spoiled.
    table_versions: FxHashMap<&'a str, u64>,
    pub counts: CacheCounts,
}

impl<'a> Caches<'a> {
    pub fn new(parsers: &'a Parsers) -> Self {
        let engines = (0..parsers.engines).map(|_| ParsingEngine::default()).collect();
        Self { parsers, engines, table_versions: FxHashMap::default(), counts: CacheCounts::default() }
    }

    /// Starts to optimize a request, unless the engine has its plan.
    pub fn begin_optimization(
        &mut self,
        engine: usize,
        request: &'a Request,
        arrival: Arrival,
    ) -> Option<Optimization> {
        self.purge_if_due(engine, arrival.time);
        let version = self.version(request);
        let cache = &mut self.engines[engine].requests;
        if request.cacheable && cache.has(arrival.cache_key, version) {
            self.counts.request_hits += 1;
            cache.keep(arrival.cache_key, version, request, self.parsers.plans);
            return None;
        }
        self.counts.request_misses += 1;
        let mut seconds = self.parsers.optimize_step_s * request.steps().count() as f64;
        for table in &request.tables {
            let current = self.table_version(table);
            let cached = self.engines[engine].dictionary.insert(table, current);
            if cached == Some(current) {
                self.counts.dictionary_hits += 1;
            } else {
                self.counts.dictionary_misses += 1;
                seconds += self.parsers.dictionary_read_s;
            }
        }
        Some(Optimization { seconds, engine, version, cache_key: request.cacheable.then_some(arrival.cache_key) })
    }

    /// Ends an optimization. It never starts over; its plan is cached once the engine sees the text a second time.
    pub fn end_optimization(&mut self, optimization: Optimization, request: &Request) {
        let Optimization { engine, version, cache_key, .. } = optimization;
        if version != self.version(request) {
            self.counts.outdated_plans += 1;
        }
        let Some(key) = cache_key else { return };
        let cache = &mut self.engines[engine].requests;
        let is_first_sight = cache.seen.insert(key);
        if !is_first_sight {
            cache.keep(key, version, request, self.parsers.plans);
        }
    }

    /// Spoils the tables whose definitions or statistics a request has changed.
    pub fn spoil(&mut self, request: &'a Request) {
        for table in &request.spoils {
            *self.table_versions.entry(table).or_default() += 1;
            self.counts.spoils += 1;
        }
    }

    /// The engines' purges are spread evenly over the period between two of them.
    fn purge_if_due(&mut self, engine: usize, now: f64) {
        let head_start = engine as f64 / self.engines.len() as f64;
        let purges = (now / self.parsers.purge_s + head_start) as u64;
        let engine = &mut self.engines[engine];
        if engine.purges != purges {
            engine.purges = purges;
            engine.dictionary.clear();
            engine.requests.purge();
        }
    }

    fn table_version(&self, table: &str) -> u64 {
        self.table_versions.get(table).copied().unwrap_or(0)
    }

    /// The sum over a request's tables. Versions only rise, so it changes whenever one does.
    fn version(&self, request: &Request) -> u64 {
        request.tables.iter().map(|table| self.table_version(table)).sum()
    }
}
