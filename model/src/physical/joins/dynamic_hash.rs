//! The dynamic hash join: a small duplicated spool is held in one hash table, and a table is scanned in place.

use super::hash::HashJoin;
use super::method::{InputOrder, JoinAlgorithm, Pair};
use crate::cost::{Amp, Meter, Operation};
use crate::physical::enforcers::charge_writing;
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
        pair.read_second_table(meter);
        if !fits_in_memory(pair) {
            return fall_back(pair, meter);
        }
        meter.charge(pair.amp_count(), |amp| Operation::HashJoin {
            build: pair.first.volume.on(amp),
            probe: pair.second.volume.on(amp),
            partitions: 1.0,
        });
    }
}

fn fits_in_memory(pair: &Pair) -> bool {
    pair.first.volume.on(Amp::Mean).bytes <= pair.costing.system.memory.dynamic_hash_bytes
}

/// One that was chosen for fewer rows than it is priced on costs what a classic one does, with the step that spools
/// its table.
fn fall_back(pair: &Pair, meter: &mut Meter) {
    meter.charge(pair.costing.amps, |_| Operation::Dispatch { alone: false });
    meter.hold_new_task();
    charge_writing(meter, Geography::Local, &pair.second.volume);
    read_spool(meter, &pair.second.volume);
    HashJoin.charge(pair, meter);
}
