//! The classic hash join: both spools are fanned out into partitions, and each partition of the first is built into a
//! hash table that the second probes.

use super::method::{InputOrder, JoinAlgorithm, Pair};
use crate::cost::{Amp, Meter, Operation, Volume, hash_partitions};
use crate::physical::plan::Join;
use crate::policy::FixedChoices;
use crate::steps::JoinMethod;

#[derive(Debug)]
pub(crate) struct HashJoin;

impl JoinAlgorithm for HashJoin {
    fn method(&self) -> JoinMethod {
        JoinMethod::Hash
    }

    fn input_order(&self) -> InputOrder {
        InputOrder::Any
    }

    fn applies(&self, pair: &Pair) -> bool {
        // Only the step that writes a spool can fan it out, so one that a SUM step has left serves for one partition.
        let can_fan_out = || (pair.first.is_new_spool() && pair.second.is_new_spool()) || partitions(pair) <= 1.0;
        let has_spools = pair.first.is_spool() && pair.second.is_spool();
        pair.costing.system.joins.hash && pair.join.has_keys() && has_spools && can_fan_out()
    }

    fn is_ruled_out(&self, pair: &Pair, fixed: FixedChoices) -> bool {
        pair.join.is_subquery(pair.first_side)
            && fixed.contains(FixedChoices::HASH_SMALL_SUBQUERY)
            && pair.first.volume.on(Amp::Mean).bytes > pair.costing.system.memory.dynamic_hash_bytes
    }

    fn charge(&self, pair: &Pair, meter: &mut Meter) {
        charge_hashing(pair, meter, &pair.second.volume, partitions(pair));
    }

    fn annotate(&self, pair: &Pair, join: &mut Join) {
        join.hash_partitions = Some(partitions(pair).ceil() as u32);
        join.in_memory = pair.is_hashed_in_memory();
    }
}

/// Builds hash tables of the first input, which these rows of the second then probe.
#[inline]
pub(super) fn charge_hashing(pair: &Pair, meter: &mut Meter, probing: &Volume, partitions: f64) {
    let build = &pair.first.volume;
    if pair.is_hashed_in_memory() {
        meter.charge(pair.amp_count(), |amp| Operation::InMemoryHashJoin {
            build: build.on(amp),
            probe: probing.on(amp),
            partitions,
        });
    } else {
        meter.charge(pair.amp_count(), |amp| Operation::HashJoin {
            build: build.on(amp),
            probe: probing.on(amp),
            partitions,
        });
    }
}

/// The partitions are sized on the hash table's input (manual, p. 281). In an inclusion or exclusion join, which the
/// manual has only as a dynamic one, they are sized on the outer input (assumed, from a published plan).
fn partitions(pair: &Pair) -> f64 {
    let memory = &pair.costing.system.memory;
    let sizing = if pair.join.is_subquery(pair.first_side) { pair.second } else { pair.first };
    let table_bytes = if pair.is_hashed_in_memory() { memory.in_memory_hash_bytes } else { memory.hash_table_bytes };
    hash_partitions(sizing.volume.on(Amp::Mean).bytes, table_bytes, memory)
}
