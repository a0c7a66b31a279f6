//! The classic hash join: both spools are fanned out into partitions, and each partition of the first is built into a
//! hash table that the second probes.

use super::method::{InputOrder, JoinAlgorithm, Pair};
use crate::cost::{Amp, Meter, Operation, hash_partitions};
use crate::physical::plan::Join;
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
        pair.costing.system.joins.hash && pair.join.has_keys() && pair.first.is_spool() && pair.second.is_spool()
    }

    fn charge(&self, pair: &Pair, meter: &mut Meter) {
        let partitions = partitions(pair);
        meter.charge(pair.amp_count(), |amp| Operation::HashJoin {
            build: pair.first.volume.on(amp),
            probe: pair.second.volume.on(amp),
            partitions,
        });
    }

    fn annotate(&self, pair: &Pair, join: &mut Join) {
        join.hash_partitions = Some(partitions(pair).ceil() as u32);
    }
}

/// The partitions are sized on the hash table's input, or on the outer one of an inclusion or exclusion join (assumed,
/// from a published plan).
fn partitions(pair: &Pair) -> f64 {
    let sizing = if pair.join.is_subquery(pair.first_side) { pair.second } else { pair.first };
    hash_partitions(sizing.volume.on(Amp::Mean).bytes, &pair.costing.system.memory)
}
