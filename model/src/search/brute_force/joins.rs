//! Every plan of a join.

use itertools::{Itertools, iproduct};
use spoolcast_algebra::{JoinKind, ScalarId};

use super::{BruteForce, Plans, cheapest_of_each_kind};
use crate::physical::enforcers::{Duplicates, Sort, sent, spooled};
use crate::physical::joins::dynamic_elimination::EliminatingProductJoin;
use crate::physical::joins::dynamic_hash::DynamicHashJoin;
use crate::physical::joins::hash::HashJoin;
use crate::physical::joins::indexed_input::IndexedInput;
use crate::physical::joins::merge::MergeJoin;
use crate::physical::joins::method::{InputOrder, JoinAlgorithm, Pair, partition_partners};
use crate::physical::joins::n_way::FurtherProbe;
use crate::physical::joins::nested::NestedJoin;
use crate::physical::joins::partial_redistribution::{PartialJoin, SplitSpools};
use crate::physical::joins::product::ProductJoin;
use crate::physical::joins::remote_nested::RemoteNestedJoin;
use crate::physical::joins::rowkey_merge::RowkeyMergeJoin;
use crate::physical::joins::sliding_window::SlidingWindowMergeJoin;
use crate::physical::joins::step::JoinStep;
use crate::physical::{Candidate, HashKey, Route, RowSet, Storage, joins};
use crate::prepare::{LogicalJoin, MemberId, NullKeys, Side};
use crate::steps::{Geography, Order};

/// These are tried even if extraction's list loses one. A new method need not be added here.
const KNOWN_METHODS: [&dyn JoinAlgorithm; 7] = [
    &DynamicHashJoin,
    &EliminatingProductJoin,
    &HashJoin,
    &MergeJoin,
    &ProductJoin,
    &RowkeyMergeJoin,
    &SlidingWindowMergeJoin,
];

#[derive(Clone, Copy)]
struct JoinInput<'a> {
    plan: &'a Candidate<'a>,
    /// A sort for the join may be on its keys. An order that the rows came with is on their own.
    is_sorted_for_join: bool,
}

impl<'a> BruteForce<'a> {
    pub(super) fn joins(&self, member: MemberId) -> Plans<'a> {
        let join = self.costing.prepared.join(member);
        let [lefts, rights] = Side::BOTH.map(|side| self.join_inputs(&join, side));
        let methods =
            KNOWN_METHODS.iter().chain(joins::METHODS).unique_by(|method| format!("{method:?}")).collect_vec();
        let mut plans = Vec::new();
        for (&left, &right, first) in iproduct!(&lefts, &rights, Side::BOTH) {
            let pair = Pair::new(self.costing, &join, [&left.plan.rows, &right.plan.rows], first);
            if !self.has_matches_together(&pair) {
                continue;
            }
            for &&method in &methods {
                let second = [left, right][first.other()];
                if self.suits(&pair, second, method.input_order()) && method.applies(&pair) {
                    plans.push(self.apply(JoinStep { member, method, first }, &[left.plan, right.plan]));
                }
            }
        }
        for side in Side::BOTH {
            plans.extend(self.nested_joins(member, &join, side));
            plans.extend(self.partial_joins(member, &join, side));
            plans.extend(self.further_probes(member, &join, side));
            plans.extend(self.merges_through_lists(member, &join, side));
        }
        plans
    }

    /// One input in place, duplicated or redistributed on any of the join's keys, each sorted in every way or not.
    fn join_inputs(&self, join: &LogicalJoin, side: Side) -> Vec<JoinInput<'a>> {
        let costing = self.costing;
        let class = join.inputs[side];
        let mut keys =
            join.keys_of(side).into_iter().powerset().map(|terms| costing.keys.of(terms.into())).collect_vec();
        // To meet a table that is looked up by constants, rows are hashed on those constants too.
        for other in self.plans(join.inputs[side.other()]).filter_map(|plan| plan.rows.placement.key()) {
            keys.extend(costing.keys.map(other, |term| self.counterpart(join, side.other(), term)));
        }
        let routes = keys.into_iter().map(Route::Hashed).chain([Route::Duplicated]);
        let mut inputs = self.in_place(class);
        inputs.extend(routes.flat_map(|route| self.spools(class, route)));

        let may_lose_duplicates = join.is_subquery(side) && costing.prepared.distinct_rows.contains_key(&class);
        if may_lose_duplicates {
            let dropping = Sort { order: Order::Key, duplicates: Duplicates::Dropped };
            for spool in self.spools_of_groups(class, &costing.query.classes[class].needed) {
                inputs.push(spooled(costing, dropping.apply(costing, spool), Route::Duplicated));
            }
        }
        let mut sorted = Vec::new();
        for (&spool, order) in iproduct!(&inputs, [Order::RowHash, Order::RowKey]) {
            if !spool.rows.is_new_spool() {
                continue;
            }
            sorted.push(Sort::by(order).apply(costing, spool));
            if may_lose_duplicates && !spool.rows.placement.is_duplicated() {
                sorted.push(Sort { order, duplicates: Duplicates::Dropped }.apply(costing, spool));
            }
        }
        let unsorted =
            cheapest_of_each_kind(inputs).into_iter().map(|plan| JoinInput { plan, is_sorted_for_join: false });
        let sorted = cheapest_of_each_kind(sorted).into_iter().map(|plan| JoinInput { plan, is_sorted_for_join: true });
        unsorted.chain(sorted).collect()
    }

    /// What has the same value as `term` of one input in the rows of the other that it matches.
    fn counterpart(&self, join: &LogicalJoin, side: Side, term: ScalarId) -> Option<ScalarId> {
        join.partner(side, term).or(self.costing.query.is_constant(term).then_some(term))
    }

    /// Whether each AMP can find its part of the result from its own rows.
    fn has_matches_together(&self, pair: &Pair) -> bool {
        let Pair { join, first, second, first_side, .. } = *pair;
        if second.placement.is_duplicated() {
            return false;
        }
        if first.placement.is_duplicated() {
            let returns_its_rows_alone = join.preserves(first_side) || join.is_subquery(first_side.other());
            // Rows are moved only to meet others, and never ahead of a later step's need.
            return !returns_its_rows_alone && !second.is_deduplicated && second.geography() == Geography::Local;
        }
        let (Some(first_key), Some(second_key)) = (first.placement.key(), second.placement.key()) else { return false };
        let keys = &self.costing.keys;
        let is_alike = keys.map(first_key, |term| self.counterpart(join, first_side, term)) == Some(second_key)
            || keys.map(second_key, |term| self.counterpart(join, first_side.other(), term)) == Some(first_key);
        // Sending everything to one AMP is right too, but is done only where there is no other way.
        let is_on_join_keys = !keys.all(first_key, |term| join.partner(first_side, term).is_none());
        let are_looked_up = first.placement.single_amp().is_some() && first_key != HashKey::EMPTY;
        let has_no_other_way = join.kind == JoinKind::Full && !join.has_keys() && first_key == HashKey::EMPTY;
        is_alike
            && join.null_keys != NullKeys::MatchEverywhere
            && (is_on_join_keys
                || has_no_other_way
                || (are_looked_up && self.is_looked_up_by(second.class, second_key)))
    }

    fn is_looked_up_by(&self, class: spoolcast_algebra::Id, key: HashKey) -> bool {
        self.plans(class).any(|plan| plan.rows.placement.single_amp() == Some(key))
    }

    /// Whether a pair is as a method that takes its inputs in this order needs it.
    fn suits(&self, pair: &Pair, second_input: JoinInput, order: InputOrder) -> bool {
        let Pair { join, first, second, first_side, .. } = *pair;
        match order {
            // The rows of a subquery are the ones that are held.
            InputOrder::Any => first.is_spool() && !join.is_subquery(first_side.other()),
            InputOrder::Sorted if !join.has_keys() => false,
            InputOrder::Sorted if first.placement.is_duplicated() => {
                first.order == Some(Order::RowHash)
                    && self.is_sorted_on_join_keys(join, first_side.other(), second_input)
            }
            InputOrder::Sorted => {
                let has_table_last = first.table().is_none() || second.table().is_some();
                let has_partitions_to_meet = || partition_partners(self.costing, join, first_side.other()).is_some();
                has_table_last
                    && self.is_sorted(first)
                    && self.is_sorted(second)
                    && (first.order != Some(Order::RowKey) || has_partitions_to_meet())
                    && second.order != Some(Order::RowKey)
            }
        }
    }

    fn is_sorted(&self, rows: &RowSet) -> bool {
        self.costing.path_of(rows).map_or(rows.order.is_some(), |path| path.is_in_hash_order())
    }

    fn is_sorted_on_join_keys(&self, join: &LogicalJoin, side: Side, input: JoinInput) -> bool {
        let rows = &input.plan.rows;
        if input.is_sorted_for_join {
            return rows.order == Some(Order::RowHash);
        }
        let is_joined = |key| self.costing.keys.all(key, |term| join.partner(side, term).is_some());
        self.is_sorted(rows) && rows.placement.key().is_some_and(is_joined)
    }

    /// Those that look rows up in a table on `side`.
    fn nested_joins(&self, member: MemberId, join: &LogicalJoin, side: Side) -> Plans<'a> {
        let costing = self.costing;
        let outer_class = join.inputs[side.other()];
        let mut plans = Vec::new();
        let tables = self.plans(join.inputs[side]).filter(|plan| plan.rows.table().is_some());
        for (table, (indexed, index)) in iproduct!(tables, IndexedInput::each(costing, join, side).collect_vec()) {
            let Some(values) = indexed.values(costing, join) else { continue };
            let is_joined = values.iter().any(|&value| join.partner(side.other(), value).is_some());
            if join.kind == JoinKind::Inner && index.secondary.is_some() && is_joined {
                let route = if index.is_unique { Route::Hashed(costing.keys.of(values)) } else { Route::Duplicated };
                let lying_so = self
                    .in_place(outer_class)
                    .into_iter()
                    .filter(|plan| plan.rows.is_spool() && plan.rows.placement.key().map(Route::Hashed) == Some(route));
                for spool in lying_so.chain(self.spools(outer_class, route)) {
                    let sorted = match spool.rows.order {
                        Some(Order::RowHash) => spool,
                        _ if spool.rows.is_new_spool() => Sort::by(Order::RowHash).apply(costing, spool),
                        _ => continue,
                    };
                    plans.push(self.apply(NestedJoin { member, indexed }, &side.pair(table, sorted)));
                }
            }
            let returns_table_rows_alone = join.preserves(side) || join.is_subquery(side.other());
            let is_hashed = index.is_unique || index.secondary.is_none();
            if is_hashed && !returns_table_rows_alone && join.null_keys == NullKeys::Ordinary {
                for outer in self.plans(outer_class).filter(|outer| self.is_one_row(&outer.rows)) {
                    plans.push(self.apply(RemoteNestedJoin { member, indexed }, &side.pair(table, outer)));
                }
            }
        }
        plans
    }

    fn is_one_row(&self, rows: &RowSet) -> bool {
        let is_sure = self.costing.path_of(rows).is_some_and(|path| path.finds_at_most_one_row);
        (is_sure || rows.storage == Storage::Constants) && self.costing.prepared.rows(rows.class) == 1.0
    }

    /// Those in which a scan that probes hash tables probes one more, of the input `small`.
    fn further_probes(&self, member: MemberId, join: &LogicalJoin, small: Side) -> Plans<'a> {
        let further = FurtherProbe { member, small };
        iproduct!(
            self.spools(join.inputs[small], Route::Duplicated),
            self.plans(join.inputs[small.other()]).collect_vec()
        )
        .filter(|(_, probing)| join.kind == JoinKind::Inner && further.can_follow(self.costing, &probing.rows))
        .filter(|(copies, probing)| further.has_room_for(self.costing, &[&copies.rows, &probing.rows]))
        .map(|(copies, probing)| self.apply(further, &[copies, probing]))
        .collect()
    }

    /// Those in which IN lists complete the primary index of a table on `side`.
    fn merges_through_lists(&self, member: MemberId, join: &LogicalJoin, side: Side) -> Plans<'a> {
        let route = IndexedInput::route_through_lists(self.costing, join, side);
        let Some(route) = route.filter(|_| join.kind == JoinKind::Inner) else { return Vec::new() };
        let is_scanned = |plan: &&Candidate| self.costing.path_of(&plan.rows).is_some_and(|path| path.is_scan());
        let tables = self.plans(join.inputs[side]).filter(is_scanned).collect_vec();
        let methods: [&dyn JoinAlgorithm; 2] = [&MergeJoin, &SlidingWindowMergeJoin];
        let mut plans = Vec::new();
        for (spool, table, method) in iproduct!(self.spools(join.inputs[side.other()], route), tables, methods) {
            let inputs = side.pair(table, Sort::by(Order::RowHash).apply(self.costing, spool));
            if method.applies(&Pair::new(self.costing, join, inputs.map(|input| &input.rows), side.other())) {
                plans.push(self.apply(JoinStep { member, method, first: side.other() }, &inputs));
            }
        }
        plans
    }

    /// Those that leave the rows of `skewed` with its frequent value where they are.
    fn partial_joins(&self, member: MemberId, join: &LogicalJoin, skewed: Side) -> Plans<'a> {
        let costing = self.costing;
        let is_enabled = costing.system.joins.partial_redistribution && costing.system.joins.hash;
        let may_duplicate_other = join.kind == JoinKind::Inner || (join.kind == JoinKind::Left && skewed == Side::Left);
        if !is_enabled || !may_duplicate_other || join.keys.len() != 1 || join.null_keys != NullKeys::Ordinary {
            return Vec::new();
        }
        let Some(partial) = PartialJoin::new(costing, member, skewed) else { return Vec::new() };
        let split = |side, plan| self.apply(SplitSpools { join: partial, side }, &[sent(costing, plan)]);
        let key = HashKey::one(join.keys[0][skewed]);
        let lies_otherwise = |plan: &&Candidate| plan.rows.placement.key() != Some(key);
        let others = self.plans(join.inputs[skewed.other()]).collect_vec();
        iproduct!(self.plans(join.inputs[skewed]).filter(lies_otherwise), others)
            .map(|(own, other)| self.apply(partial, &skewed.pair(split(skewed, own), split(skewed.other(), other))))
            .collect()
    }
}
