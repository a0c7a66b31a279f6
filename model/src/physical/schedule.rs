//! What follows from a plan's steps: which run in parallel, the peak spool, and the cost.

use itertools::Itertools;
use spoolcast_catalog::{Resource, System};

use super::plan::{Destination, Physical, Step};
use crate::cost::Counts;
use crate::queue::Waits;
use crate::steps::Cost;

/// The most steps that run in parallel (assumed).
const MOST_IN_PARALLEL: usize = 20;
/// The resources that parallel steps contend for.
const SHARED_RESOURCES: [Resource; 3] = [Resource::Cpu, Resource::Disk, Resource::Network];

/// Gives neighbours that run in parallel the same number. Proxy locks take the first numbers.
pub(super) fn number_steps(plan: &mut Physical, proxy_locks: usize) {
    let mut number = proxy_locks as u32;
    let mut group_start = 0;
    for index in 0..plan.steps.len() {
        if index == 0 || !can_join_group(plan, group_start, index) {
            number += 1;
            group_start = index;
        }
        plan.steps[index].number = number;
    }
}

/// Steps that write spools run in parallel, unless one reads or writes what another writes.
fn can_join_group(plan: &Physical, group_start: usize, index: usize) -> bool {
    let step = &plan.steps[index];
    let group = &plan.steps[group_start..index];
    let writes_a_spool = |step: &Step| matches!(step.destination, Destination::Spool(_));
    let is_independent = |earlier: &Step| {
        let is_written_earlier = |spool| plan.writes(earlier).contains(&spool);
        writes_a_spool(earlier) && !step.reads().chain(plan.writes(step)).any(is_written_earlier)
    };
    let is_edge_of_loop = plan.loops.iter().any(|each| each.steps.start == index || each.steps.end == index);
    writes_a_spool(step) && !is_edge_of_loop && group.len() < MOST_IN_PARALLEL && group.iter().all(is_independent)
}

/// Works out the cost of each step from its work, and that of the plan.
pub(super) fn add_up_costs(plan: &mut Physical, system: &System) {
    let waits = Waits::under(&system.load);
    let written_bytes = written_bytes(plan);
    for (step, spool_bytes) in plan.steps.iter_mut().zip(written_bytes) {
        if step.repeats != 1.0 {
            step.total.scale(step.repeats);
            step.fullest.scale(step.repeats);
        }
        step.wait = step.repeats * waits.of(step.tasks);
        step.cost = Cost {
            elapsed_s: Some(seconds(&step.fullest, system, |_| true) + step.wait),
            cpu_s: Some(seconds(&step.total, system, |used| used == Resource::Cpu)),
            io: Some(step.total.iter().map(|(work, count)| count * system.io.per(work)).sum()),
            spool_bytes: Some(spool_bytes),
        };
    }

    // Parallel steps take as long as the longest, or as the busiest resource that they share.
    let elapsed = |group: &[Step]| {
        let longest = group.iter().map(|step| step.cost.elapsed()).fold(0.0, f64::max);
        if group.len() == 1 {
            return longest;
        }
        let mut together = Counts::default();
        for step in group {
            together.add_scaled(&step.fullest, 1.0);
        }
        let busy = SHARED_RESOURCES.map(|shared| seconds(&together, system, |used| used == shared));
        busy.into_iter().fold(longest, f64::max)
    };
    plan.cost = Cost {
        elapsed_s: Some(plan.steps.chunk_by(|a, b| a.number == b.number).map(elapsed).sum()),
        cpu_s: Some(plan.steps.iter().map(|step| step.cost.cpu()).sum()),
        io: Some(plan.steps.iter().map(|step| step.cost.ios()).sum()),
        spool_bytes: Some(peak_spool(plan)),
    };
}

/// The time of the work on some resources.
fn seconds(counts: &Counts, system: &System, is_counted: impl Fn(Resource) -> bool) -> f64 {
    counts.iter().filter(|(work, _)| is_counted(work.resource())).map(|(work, count)| count * system.cost[work]).sum()
}

/// The spool that each step writes. Steps that write one spool are taken to write equal parts of it.
fn written_bytes(plan: &Physical) -> Vec<f64> {
    let mut writers = vec![0.0; plan.spools.len()];
    for spool in plan.steps.iter().flat_map(|step| plan.writes(step)) {
        writers[spool.0 as usize] += 1.0;
    }
    // Unlike `sum`, this gives 0.0 and not -0.0 for a step that writes nothing.
    let written =
        |step| plan.writes(step).fold(0.0, |bytes, spool| bytes + plan[spool].bytes / writers[spool.0 as usize]);
    plan.steps.iter().map(written).collect()
}

/// A spool is held until its last reader, and the steps that run in parallel with that, have ended.
fn peak_spool(plan: &Physical) -> f64 {
    let last_uses = plan.last_uses();
    let mut held = 0.0;
    let mut released = 0.0;
    let mut peak = 0.0f64;
    for (index, step) in plan.steps.iter().enumerate() {
        held += step.cost.spool();
        let last_used = step.reads().filter(|spool| last_uses[spool.0 as usize] == Some(index));
        released += last_used.dedup().map(|spool| plan[spool].bytes).sum::<f64>();
        if plan.steps.get(index + 1).is_none_or(|next| next.number != step.number) {
            peak = peak.max(held);
            held -= released;
            released = 0.0;
        }
    }
    peak
}
