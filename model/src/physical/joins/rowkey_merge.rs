//! The rowkey-based merge join: a partitioned table that is joined on its partitioning columns too is merged partition
//! by partition, with a spool sorted to match or a table partitioned alike.

use super::merge::charge_merging;
use super::method::{InputOrder, JoinAlgorithm, Pair, is_partitioned_scan, partition_partners};
use crate::cost::Meter;
use crate::prepare::partitioned_alike;
use crate::steps::{JoinMethod, Order};

#[derive(Debug)]
pub(crate) struct RowkeyMergeJoin;

impl JoinAlgorithm for RowkeyMergeJoin {
    fn method(&self) -> JoinMethod {
        JoinMethod::RowkeyMerge
    }

    fn input_order(&self) -> InputOrder {
        InputOrder::Sorted
    }

    fn applies(&self, pair: &Pair) -> bool {
        if !is_partitioned_scan(pair.costing, pair.second) || !pair.costing.is_own_table(pair.second) {
            return false;
        }
        match pair.first.table() {
            Some(_) => {
                pair.costing.is_own_table(pair.first) && are_joined_partition_to_partition(pair).unwrap_or(false)
            }
            None => pair.first.order == Some(Order::RowKey),
        }
    }

    fn charge(&self, pair: &Pair, meter: &mut Meter) {
        charge_merging(pair, meter, 1.0);
    }
}

/// Whether two tables are joined on all their partitioning columns, and partitioned alike. `None` if one has none.
fn are_joined_partition_to_partition(pair: &Pair) -> Option<bool> {
    let Pair { costing, join, first, second, .. } = *pair;
    let first_table = costing.prepared.table(first.class)?;
    let second_table = costing.prepared.table(second.class)?;
    let partners = partition_partners(costing, join, pair.second_side())?;
    let first_columns = first_table.partitioned_on.as_ref()?.iter();
    let are_equated =
        first_columns.map(|&column| costing.prepared.estimates.canonical(first.class, column)).eq(partners);
    let partitioning = |source| costing.query.table(source).partitioning.as_ref();
    Some(are_equated && partitioned_alike(partitioning(second_table.source)?, partitioning(first_table.source)?))
}
