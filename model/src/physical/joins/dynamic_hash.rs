//! The dynamic hash join: a small duplicated spool is held in one hash table, and a table is scanned in place (manual,
//! p. 286). If the join is on the table's partitioning columns, only the partitions that the spool names are read.

use spoolcast_catalog::System;

use super::hash::{HashJoin, charge_hashing};
use super::method::{InputOrder, JoinAlgorithm, Pair};
use super::reached_partitions::ReachedPartitions;
use crate::cost::{Amp, Meter, Operation};
use crate::physical::enforcers::charge_writing;
use crate::physical::plan::Join;
use crate::physical::reading::read_spool;
use crate::steps::{Geography, JoinMethod};

#[derive(Debug)]
pub(crate) struct DynamicHashJoin;

impl JoinAlgorithm for DynamicHashJoin {
    fn method(&self) -> JoinMethod {
        JoinMethod::DynamicHash
    }

    fn input_order(&self) -> InputOrder {
        InputOrder::Any
    }

    fn applies(&self, pair: &Pair) -> bool {
        pair.second.table().is_some()
            && pair.first.placement.is_duplicated()
            && pair.costing.system.joins.hash
            && pair.join.has_keys()
            && fits_in_memory(pair)
    }

    fn charge(&self, pair: &Pair, meter: &mut Meter) {
        if !fits_in_memory(pair) {
            return fall_back(pair, meter);
        }
        match ReachedPartitions::of(pair) {
            Some(reached) => {
                reached.read(pair, meter);
                charge_hashing(pair, meter, &pair.second.volume.times(reached.share_read), 1.0);
            }
            None => {
                pair.read_second_table(meter);
                charge_hashing(pair, meter, &pair.second.volume, 1.0);
            }
        }
    }

    fn starts_n_way_join(&self) -> bool {
        true
    }

    fn annotate(&self, pair: &Pair, join: &mut Join) {
        join.in_memory = pair.is_hashed_in_memory();
        join.dynamic_elimination = ReachedPartitions::of(pair).is_some_and(|reached| reached.share_read < 1.0);
    }
}

/// The most bytes that an inner dynamic hash join holds.
pub(crate) fn most_held(system: &System) -> f64 {
    if system.joins_in_memory() { system.memory.in_memory_hash_bytes } else { system.memory.dynamic_hash_bytes }
}

pub(super) fn fits_in_memory(pair: &Pair) -> bool {
    let system = pair.costing.system;
    let room = if pair.is_hashed_in_memory() { most_held(system) } else { system.memory.dynamic_hash_bytes };
    pair.first.volume.on(Amp::Mean).bytes <= room
}

/// One that was chosen for fewer rows than it is priced on costs what a classic one does, with the step that spools
/// its large input.
pub(super) fn fall_back(pair: &Pair, meter: &mut Meter) {
    pair.read_second_table(meter);
    meter.charge(pair.costing.amps, |_| Operation::Dispatch { alone: false });
    meter.hold_new_task();
    charge_writing(meter, Geography::Local, &pair.second.volume);
    read_spool(meter, &pair.second.volume);
    HashJoin.charge(pair, meter);
}
