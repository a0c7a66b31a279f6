//! The request and dictionary caches of the parsing engines.
//!
//! Spoiling a table raises its version. An entry remembers the versions it was built from, so it is spoiled on every
//! engine at once, and so is the plan of an optimization that was under way.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::workload::{Arrival, Request};

/// The parsing engines and what their work takes.
#[derive(Clone, Debug, PartialEq)]
pub struct Parsers {
    /// Assumed. Each request goes to one at random.
    pub engines: usize,
    /// Plans in each request cache. Documented.
    pub plans: usize,
    /// Seconds between purges of an engine's caches, one engine at a time. Reported, not confirmed.
    pub purge_s: f64,
    /// Seconds of optimization for each step of the plan. Assumed.
    pub optimize_step_s: f64,
    /// Seconds to read one table's definition and statistics from the dictionary. Assumed.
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
    pub request_hits: u64,
    pub request_misses: u64,
    pub dictionary_hits: u64,
    pub dictionary_misses: u64,
    /// Tables spoiled, counting each time.
    pub spoils: u64,
    /// Optimizations that kept the statistics they started with, though these were spoiled meanwhile.
    pub outdated_plans: u64,
}

#[derive(Default)]
struct Engine<'a> {
    purges: u64,
    dictionary: FxHashMap<&'a str, u64>,
    /// The version that each plan was built from, and its last use.
    plans: FxHashMap<u64, (u64, u64)>,
    by_last_use: BTreeMap<u64, u64>,
    seen: rustc_hash::FxHashSet<u64>,
}

/// An optimization under way.
#[derive(Clone, Copy)]
pub(super) struct Optimization {
    pub seconds: f64,
    engine: usize,
    version: u64,
    key: Option<u64>,
}

pub(super) struct Caches<'a> {
    parsers: &'a Parsers,
    engines: Vec<Engine<'a>>,
    versions: FxHashMap<&'a str, u64>,
    uses: u64,
    pub counts: CacheCounts,
}

impl<'a> Caches<'a> {
    pub fn new(parsers: &'a Parsers) -> Self {
        let engines = (0..parsers.engines).map(|_| Engine::default()).collect();
        Self { parsers, engines, versions: FxHashMap::default(), uses: 0, counts: CacheCounts::default() }
    }

    /// Versions only rise, so their sum changes whenever one does.
    fn version(&self, request: &Request) -> u64 {
        request.tables.iter().filter_map(|table| self.versions.get(table.as_str())).sum()
    }

    /// Starts to optimize a request, unless the engine has its plan.
    pub fn begin(&mut self, engine: usize, request: &'a Request, arrival: Arrival) -> Option<Optimization> {
        let key = request.cacheable.then_some(arrival.cache_key);
        let purges = (arrival.time / self.parsers.purge_s + engine as f64 / self.engines.len() as f64) as u64;
        if self.engines[engine].purges != purges {
            self.engines[engine] = Engine { purges, ..Engine::default() };
        }
        let version = self.version(request);
        if let Some(key) = key
            && self.engines[engine].plans.get(&key).is_some_and(|&(built_from, _)| built_from == version)
        {
            self.counts.request_hits += 1;
            self.store(engine, key, version);
            return None;
        }
        self.counts.request_misses += 1;
        let mut seconds = self.parsers.optimize_step_s * request.stages.iter().map(Vec::len).sum::<usize>() as f64;
        for table in &request.tables {
            let current = self.versions.get(table.as_str()).copied().unwrap_or(0);
            if self.engines[engine].dictionary.insert(table, current) == Some(current) {
                self.counts.dictionary_hits += 1;
            } else {
                self.counts.dictionary_misses += 1;
                seconds += self.parsers.dictionary_read_s;
            }
        }
        Some(Optimization { seconds, engine, version, key })
    }

    /// Ends an optimization. It never starts over; its plan is cached once the engine sees the text a second time.
    pub fn end(&mut self, optimization: Optimization, request: &Request) {
        let Optimization { engine, version, key, .. } = optimization;
        self.counts.outdated_plans += u64::from(version != self.version(request));
        if let Some(key) = key.filter(|&key| !self.engines[engine].seen.insert(key)) {
            self.store(engine, key, version);
        }
    }

    pub fn spoil(&mut self, request: &'a Request) {
        for table in &request.spoils {
            *self.versions.entry(table).or_default() += 1;
            self.counts.spoils += 1;
        }
    }

    fn store(&mut self, engine: usize, key: u64, version: u64) {
        let Engine { plans, by_last_use, .. } = &mut self.engines[engine];
        self.uses += 1;
        if let Some((_, last_use)) = plans.insert(key, (version, self.uses)) {
            by_last_use.remove(&last_use);
        }
        by_last_use.insert(self.uses, key);
        if plans.len() > self.parsers.plans
            && let Some((_, oldest)) = by_last_use.pop_first()
        {
            plans.remove(&oldest);
        }
    }
}
