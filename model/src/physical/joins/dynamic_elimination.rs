//! The product join with dynamic partition elimination: each row of a duplicated spool names a partition of a table,
//! and is compared only with the rows of that one. The spool is sorted by partition for that (manual, p. 250).

use super::method::{InputOrder, JoinAlgorithm, Pair};
use super::product::{Narrowing, charge_comparisons};
use super::reached_partitions::ReachedPartitions;
use crate::cost::Meter;
use crate::physical::enforcers::charge_sort;
use crate::physical::plan::Join;
use crate::policy::FixedChoices;
use crate::prepare::NullKeys;
use crate::steps::{Confidence, JoinMethod};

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
        pair.join.null_keys == NullKeys::Ordinary && ReachedPartitions::of(pair).is_some()
    }

    fn is_ruled_out(&self, pair: &Pair, fixed: FixedChoices) -> bool {
        if !pair.join.is_subquery(pair.first_side) || !fixed.contains(FixedChoices::ELIMINATE_WITH_STATISTICS) {
            return false;
        }
        let partitions = pair.second_table().and_then(|path| pair.costing.query.partitions(path.read.source));
        partitions.is_none_or(|partitions| partitions.collected.is_none())
            || pair.costing.prepared.confidence(pair.first.class) == Confidence::No
    }

    fn charge(&self, pair: &Pair, meter: &mut Meter) {
        let reached = ReachedPartitions::of(pair).expect("the join names partitions");
        charge_sort(meter, &pair.first.volume, &pair.first.volume);
        reached.read(pair, meter);
        charge_comparisons(pair, meter, Narrowing { pairs: reached.share_of_one, second_input: reached.share_read });
    }

    fn annotate(&self, _: &Pair, join: &mut Join) {
        join.dynamic_elimination = true;
    }
}
