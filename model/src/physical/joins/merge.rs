//! The merge join: both inputs are read in the order of their row hashes, and rows with equal hashes are compared.

use super::method::{InputOrder, JoinAlgorithm, Pair, is_partitioned_scan};
use crate::cost::{Meter, Operation};
use crate::steps::JoinMethod;

#[derive(Debug)]
pub(crate) struct MergeJoin;

impl JoinAlgorithm for MergeJoin {
    fn method(&self) -> JoinMethod {
        JoinMethod::Merge
    }

    fn input_order(&self) -> InputOrder {
        InputOrder::Sorted
    }

    fn applies(&self, pair: &Pair) -> bool {
        !is_partitioned_scan(pair.costing, pair.first) && !is_partitioned_scan(pair.costing, pair.second)
    }

    fn charge(&self, pair: &Pair, meter: &mut Meter) {
        charge_merging(pair, meter, 1.0);
    }

    fn keeps_order(&self) -> bool {
        true
    }
}

/// One pass over both inputs, in which each row hash of the first is sought in so many partitions of the second.
#[inline]
pub(super) fn charge_merging(pair: &Pair, meter: &mut Meter, partitions_sought: f64) {
    let amps = pair.amp_count();
    let (first, second) = (&pair.first.volume, &pair.second.volume);
    let in_place = pair.second.table().is_some();
    let skipping = pair.second_table().filter(|path| path.is_scan() && !pair.join.preserves(pair.second_side()));
    let Some(path) = skipping else {
        pair.read_second_table(meter);
        return meter.charge(amps, |amp| Operation::MergeJoin { rows: [first.rows(amp), second.rows(amp)], in_place });
    };
    // A RowHash match scan reads only the blocks and rows that the other input's row hashes lead to.
    let stored = pair.stored(pair.second);
    let share_found = |amp| (first.rows(amp) * path.rows_per_value / stored.rows(amp)).min(1.0);
    let places = |amp| first.rows(amp) * partitions_sought;
    let compressed = pair.costing.compressed(path.read.source, stored);
    let on_disk = compressed.as_ref().unwrap_or(stored);
    meter.charge(amps, |amp| Operation::ReadTable {
        found: on_disk.on(amp).times(share_found(amp)),
        places: places(amp),
        stored_bytes: on_disk.on(amp).bytes,
    });
    if compressed.is_some() {
        let share_read = |amp| places(amp) * pair.costing.system.memory.block_bytes / on_disk.on(amp).bytes;
        meter.charge(amps, |amp| Operation::Decompress {
            bytes: stored.on(amp).bytes * share_read(amp).max(share_found(amp)).min(1.0),
        });
    }
    meter.charge(amps, |amp| Operation::MergeJoin {
        rows: [first.rows(amp), second.rows(amp) * share_found(amp)],
        in_place,
    });
}
