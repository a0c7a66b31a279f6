//! A simulation as text.

use std::fmt;

use spoolcast_model::queue::simulate::{CacheCounts, Contender, Service};
use spoolcast_report::{Grid, words};

use super::arrivals::Simulation;

impl fmt::Display for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let outcome = &self.outcome;
        writeln!(
            f,
            "{} of arrivals on {}.",
            words::seconds(outcome.seconds),
            words::plural(self.amps as usize, "AMP")
        )?;
        for why in outcome.no_steady_state.iter() {
            writeln!(f, "No steady state: {why}. The figures worsen with the duration.")?;
        }
        writeln!(f, "\n{}", priorities(&outcome.priorities))?;
        writeln!(
            f,
            "Asked of the busiest AMP: {:.0}% of its CPU, {:.0}% of its disk.",
            100.0 * outcome.cpu_load,
            100.0 * outcome.disk_load
        )?;
        self.write_worker_tasks(f)?;
        write_caches(f, &outcome.caches)?;
        for note in &self.notes {
            writeln!(f, "Note: {note}.")?;
        }
        Ok(())
    }
}

impl Simulation {
    fn write_worker_tasks(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let outcome = &self.outcome;
        writeln!(
            f,
            "Worker tasks in use: at most {} on an AMP; Work00 and Work01 together may hold {}.",
            outcome.peak_awts, self.ordinary_awts
        )?;
        writeln!(f, "  {}", spoolcast_report::timeline::sparkline(&outcome.timeline, self.ordinary_awts))?;
        if outcome.refusals > 0 {
            writeln!(f, "Flow control refused a step {} times.", count(outcome.refusals))?;
        }
        if let Some(first) = &outcome.first_overtake {
            writeln!(
                f,
                "A newer request got a worker task before an older one {} times. First at {:.1} s, on AMP {}:",
                count(outcome.overtakes),
                first.time_s,
                first.amp
            )?;
            writeln!(f, "  {} overtook {}.", contender(&first.newer), contender(&first.older))?;
        }
        Ok(())
    }
}

fn priorities(services: &[Service]) -> Grid {
    let mut grid = Grid::new(&[
        "Priority",
        ">Arrived",
        ">Unfinished",
        ">Per minute",
        ">Latency p50",
        ">p95",
        ">p99",
        ">Wait mean",
        ">p50",
        ">p95",
        ">p99",
    ]);
    for service in services {
        let unfinished = service.arrived - service.completed;
        let counts = [
            service.priority.to_string(),
            count(service.arrived as u64),
            if unfinished > 0 { count(unfinished as u64) } else { String::new() },
            format!("{:.1}", 60.0 * service.throughput),
        ];
        let latency = service.latency_s;
        let wait = service.wait_s;
        let times = [latency.p50, latency.p95, latency.p99, wait.mean, wait.p50, wait.p95, wait.p99];
        grid.row(counts.into_iter().chain(times.map(words::seconds)));
    }
    grid
}

fn write_caches(f: &mut fmt::Formatter, caches: &CacheCounts) -> fmt::Result {
    let hits = |hits: u64, misses: u64| format!("{} hits, {} misses", count(hits), count(misses));
    let requests = hits(caches.request_hits, caches.request_misses);
    let dictionary = hits(caches.dictionary_hits, caches.dictionary_misses);
    writeln!(f, "Request caches: {requests}. Dictionary caches: {dictionary}.")?;
    if caches.spoils > 0 {
        writeln!(
            f,
            "Spoils: {}. Optimizations under way that kept the older statistics: {}.",
            count(caches.spoils),
            count(caches.outdated_plans)
        )?;
    }
    Ok(())
}

fn contender(request: &Contender) -> String {
    format!("{} ({}, arrived at {:.1} s)", request.name, request.priority, request.arrived_s)
}

fn count(number: u64) -> String {
    words::count(number as f64)
}
