//! The product join with dynamic partition elimination: each row of a duplicated spool names a partition of a table,
//! and is compared only with the rows of that one.

use super::method::{InputOrder, JoinAlgorithm, Pair, is_partitioned_scan, partition_partners};
use super::product::{Narrowing, charge_comparisons};
use crate::cost::{Amp, Meter, Operation};
use crate::physical::plan::Join;
use crate::steps::JoinMethod;

#[derive(Debug)]
pub(crate) struct EliminatingProductJoin;

impl JoinAlgorithm for EliminatingProductJoin {
    fn method(&self) -> JoinMethod {
        JoinMethod::Product
    }

    fn refinement(&self) -> Option<&'static str> {
        Some("with dynamic partition elimination")
    }

    fn input_order(&self) -> InputOrder {
        InputOrder::Any
    }

    fn applies(&self, pair: &Pair) -> bool {
        is_partitioned_scan(pair.costing, pair.second)
            && pair.first.placement.is_duplicated()
            && !pair.join.preserves(pair.second_side())
            && pair.costing.is_own_table(pair.second)
            && partition_partners(pair.costing, pair.join, pair.second_side()).is_some()
    }

    fn charge(&self, pair: &Pair, meter: &mut Meter) {
        let partitions = pair.second_table().expect("the second input is a table").partitions;
        let partitions_read = pair.first.volume.rows(Amp::Mean).min(partitions);
        let share_read = partitions_read / partitions;
        meter.charge(pair.amp_count(), |amp| {
            let stored = pair.stored(pair.second).on(amp);
            Operation::ReadTable {
                found: stored.times(share_read),
                places: partitions_read,
                stored_bytes: stored.bytes,
            }
        });
        charge_comparisons(pair, meter, Narrowing { pairs: 1.0 / partitions, second_input: share_read });
    }

    fn annotate(&self, _: &Pair, join: &mut Join) {
        join.dynamic_elimination = true;
    }
}
