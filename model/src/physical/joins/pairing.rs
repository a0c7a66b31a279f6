//! Brings the inputs of a join together in each way that its kind allows, and shows each pair to the join methods.
//!
//! Rows that may match must lie on one AMP. Either both inputs are hashed alike, or one is duplicated and the other
//! stays where it is.

use itertools::Itertools;
use smallvec::SmallVec;
use spoolcast_algebra::{Id, JoinKind};

use super::METHODS;
use super::indexed_input::IndexedInput;
use super::method::{InputOrder, JoinAlgorithm, Pair, is_partitioned_scan, partition_partners};
use super::sliding_window::SlidingWindowMergeJoin;
use super::step::{JoinStep, charge_start, kept_order, most_useful_storage, result_placement};
use crate::cost::Amp;
use crate::physical::candidate::{Candidate, Winners, both};
use crate::physical::costing::Costing;
use crate::physical::enforcers::{Duplicates, Sort, moved, sorted_afresh, sorted_by_row_hash};
use crate::physical::hash_key::HashKey;
use crate::physical::memo::{Memo, Required};
use crate::physical::placement::Placement;
use crate::physical::row_set::Storage;
use crate::policy::FixedChoices;
use crate::prepare::{AccessPath, LogicalJoin, MemberId, NullKeys, Side};
use crate::steps::Order;

/// All those of six keys. Their number doubles with each key, so of more keys only the smallest subsets are tried.
const MOST_SUBSETS_OF_KEYS: usize = 63;

/// Proposes each of [`METHODS`] on each pair of inputs that it applies to.
pub(super) fn propose<'a>(memo: &mut impl Memo<'a>, member: MemberId, join: &LogicalJoin) {
    let mut pairing = Pairing { costing: memo.costing(), fixed: memo.fixed_choices(), memo, member, join };
    if join.null_keys != NullKeys::MatchEverywhere {
        for keys in pairing.common_keys() {
            pairing.pair_hashed_alike(keys);
        }
    }
    // Every AMP would return the rows of a preserved or outer input, so only the other can be duplicated.
    let duplicable: &[Side] = match join.kind {
        JoinKind::Inner => &Side::BOTH,
        JoinKind::Full => &[],
        JoinKind::Left | JoinKind::Single | JoinKind::Semi | JoinKind::Anti => &[Side::Right],
    };
    for &side in duplicable {
        pairing.pair_with_duplicate(side);
    }
    if join.kind == JoinKind::Inner {
        for side in Side::BOTH {
            pairing.pair_through_lists(side);
        }
    }
}

/// The left and the right input.
type Inputs<'a> = [&'a Candidate<'a>; 2];

struct Pairing<'m, 'a, M> {
    memo: &'m mut M,
    costing: &'a Costing<'a>,
    fixed: FixedChoices,
    member: MemberId,
    join: &'m LogicalJoin<'m>,
}

/// The bar that some pairs must clear: where their result would lie, and what it must cost less than to be of use.
struct Bar {
    placement: Placement,
    /// The most useful state and order that any method could leave.
    storage: Storage,
    order: Option<Order>,
    cost_to_beat: f64,
    /// The same for a method that starts an n-way join, whose result is of more use and so may cost more.
    cost_to_beat_probing: f64,
}

impl Bar {
    #[inline(always)]
    fn new<'a>(memo: &impl Memo<'a>, storage: Storage, placement: Placement, order: Option<Order>) -> Bar {
        let cost_to_beat = memo.cost_to_beat(Storage::Piped, &placement, order);
        let cost_to_beat_probing =
            if storage == Storage::Piped { cost_to_beat } else { memo.cost_to_beat(storage, &placement, order) };
        Bar { placement, storage, order, cost_to_beat, cost_to_beat_probing }
    }
}

impl<'a, M: Memo<'a>> Pairing<'_, 'a, M> {
    /// What the inputs may be hashed on to meet: some keys that one is hashed on already, or all of them.
    fn common_keys(&mut self) -> SmallVec<[[HashKey; 2]; 2]> {
        let all_keys = match *self.join.keys {
            // Only one AMP can tell which rows of a full join have no match.
            [] if self.join.kind == JoinKind::Full => Some([HashKey::EMPTY; 2]),
            [] => None,
            [key] => Some(key.map(HashKey::one)),
            _ => Some(Side::BOTH.map(|side| self.costing.keys.of(self.join.keys_of(side)))),
        };
        let mut found = SmallVec::new();
        for side in Side::BOTH {
            for candidate in self.memo.winners(self.join.inputs[side], Required::Nothing) {
                if let Some(keys) = self.keys_to_meet(side, &candidate.rows.placement)
                    && Some(keys) != all_keys
                    && !found.contains(&keys)
                {
                    found.push(keys);
                }
            }
        }
        if let Some(keys) = all_keys {
            found.push(keys);
        }
        if !self.fixed.contains(FixedChoices::REDISTRIBUTE_ON_ALL_KEYS) {
            self.add_subsets_of_keys(&mut found);
        }
        found
    }

    fn add_subsets_of_keys(&self, found: &mut SmallVec<[[HashKey; 2]; 2]>) {
        let nonempty_subsets = self.join.keys.iter().powerset().skip(1);
        for subset in nonempty_subsets.take(MOST_SUBSETS_OF_KEYS) {
            let keys = Side::BOTH.map(|side| self.costing.keys.of(subset.iter().map(|key| key[side]).collect()));
            if !found.contains(&keys) {
                found.push(keys);
            }
        }
    }

    /// The keys of both inputs, if the other can be hashed to meet rows of `side` that lie so.
    #[inline]
    fn keys_to_meet(&mut self, side: Side, placement: &Placement) -> Option<[HashKey; 2]> {
        let Pairing { costing, join, .. } = *self;
        let key = placement.key()?;
        if join.keys.len() == 1 && key.only_term().is_some() && placement.single_amp().is_none() {
            // Either this is all the keys, or it is none of them.
            return None;
        }
        if !costing.keys.all(key, |term| join.partner(side, term).is_none()) {
            let partner = |term| join.partner(side, term).or_else(|| costing.query.is_constant(term).then_some(term));
            return Some(side.pair(key, costing.keys.map(key, partner)?));
        }
        // Constants alone say nothing of the join: they count only if both tables are looked up by them.
        let amp = placement.single_amp().filter(|&amp| amp != HashKey::EMPTY)?;
        let others = self.memo.winners(join.inputs[side.other()], Required::Nothing);
        let is_shared = others.iter().any(|other| other.rows.placement.single_amp() == Some(amp));
        (is_shared && costing.keys.all(amp, |term| costing.query.is_constant(term))).then_some([amp; 2])
    }

    fn pair_hashed_alike(&mut self, keys: [HashKey; 2]) {
        let mut merges_in_place = false;
        for side in Side::BOTH {
            for table in self.tables_hashed_on(side, keys[side]) {
                if is_in_hash_order(self.costing, table) {
                    merges_in_place |= self.merge_with_table(side, table, keys[side.other()]);
                }
                if !self.fixed.contains(FixedChoices::SPOOL_UNLESS_MERGED) && !self.join.is_subquery(side) {
                    for &other in self.spools(side.other(), keys[side.other()]) {
                        self.try_pair(side.pair(table, other), side.other(), InputOrder::Any);
                    }
                }
            }
        }
        let has_keys = self.join.has_keys();
        if has_keys && merges_in_place && self.fixed.contains(FixedChoices::MERGE_IN_PLACE) {
            return;
        }
        if self.are_too_dear_hashed(keys) {
            return;
        }
        let must_merge =
            has_keys && self.join.is_subquery(Side::Right) && self.fixed.contains(FixedChoices::MERGE_SUBQUERY);
        if !must_merge {
            self.pair_spools(keys);
        }
        if has_keys {
            let rights = self.sorted_spools(Side::Right, keys[1], Order::RowHash);
            for &left in self.sorted_spools(Side::Left, keys[0], Order::RowHash) {
                for &right in rights {
                    self.try_pair([left, right], Side::Left, InputOrder::Sorted);
                }
            }
        }
    }

    /// Whether spools that are hashed on these keys cost too much even unsorted. A subquery's may shrink in a sort.
    fn are_too_dear_hashed(&mut self, keys: [HashKey; 2]) -> bool {
        let mut spare = self.memo.cost_limit();
        if spare == f64::INFINITY {
            return false;
        }
        let join = self.join;
        Side::BOTH.into_iter().filter(|&side| !join.is_subquery(side)).any(|side| {
            let spools = self.memo.winners(join.inputs[side], Required::Hashed(keys[side]));
            spare -= spools.iter().map(|spool| spool.cost_when_read).fold(f64::INFINITY, f64::min);
            spare < 0.0
        })
    }

    /// Unsorted spools.
    fn pair_spools(&mut self, keys: [HashKey; 2]) {
        let lefts = self.spools(Side::Left, keys[0]);
        let rights = self.spools(Side::Right, keys[1]);
        for &left in lefts {
            for &right in rights {
                let bytes = |input: &Candidate| input.rows.volume.on(Amp::Mean).bytes;
                let held: &[Side] = if self.join.is_subquery(Side::Right) {
                    &[Side::Right]
                } else if !self.fixed.contains(FixedChoices::HOLD_SMALLER_INPUT) {
                    &Side::BOTH
                } else if bytes(right) < bytes(left) {
                    &[Side::Right]
                } else {
                    &[Side::Left]
                };
                for &first in held {
                    self.try_pair([left, right], first, InputOrder::Any);
                }
            }
        }
    }

    /// Pairs a table in place with the other input, sorted on `other_key`. Tells whether some merge needs no window.
    fn merge_with_table(&mut self, side: Side, table: &'a Candidate<'a>, other_key: HashKey) -> bool {
        let first = side.other();
        let mut by_rowkey: Winners = &[];
        let mut by_row_hash: Winners = &[];
        if self.join.has_keys() {
            let has_rowkey = is_partitioned_scan(self.costing, &table.rows)
                && self.costing.is_own_table(&table.rows)
                && partition_partners(self.costing, self.join, side).is_some();
            if has_rowkey {
                by_rowkey = self.sorted_spools(first, other_key, Order::RowKey);
            }
            if !has_rowkey || !self.fixed.contains(FixedChoices::MERGE_BY_ROWKEY) {
                by_row_hash = self.sorted_spools(first, other_key, Order::RowHash);
            }
        }
        let costing = self.costing;
        let in_place = self.tables_hashed_on(first, other_key).filter(|other| is_in_hash_order(costing, other));
        let others = by_rowkey.iter().chain(by_row_hash).copied().chain(in_place);

        let mut needs_no_window = false;
        for other in others {
            let inputs = side.pair(table, other);
            self.try_pair(inputs, first, InputOrder::Sorted);
            needs_no_window |= !SlidingWindowMergeJoin.applies(&self.pair(inputs, first));
        }
        needs_no_window
    }

    /// Pairs a table whose primary index is in part joined and in part fixed by IN lists. The lists count as dimensions
    /// of a star join: each row of the other input goes to every AMP that it and their values hash to (manual, p. 319).
    fn pair_through_lists(&mut self, side: Side) {
        let Pairing { costing, join, .. } = *self;
        let Some(route) = IndexedInput::route_through_lists(costing, join, side) else { return };
        if !self.fixed.lets_read_in_place(join, side) {
            return;
        }
        let tables = self.memo.winners(join.inputs[side], Required::Local).iter().copied();
        let is_merged = |path: &AccessPath| path.is_scan() && path.is_in_hash_order();
        for table in tables
            .filter(|table| costing.is_own_table(&table.rows) && costing.path_of(&table.rows).is_some_and(is_merged))
        {
            for &spool in moved(self.memo, join.inputs[side.other()], route) {
                self.try_pair(side.pair(table, sorted_by_row_hash(costing, spool)), side.other(), InputOrder::Sorted);
            }
        }
    }

    /// The ways to read an input in place, if it is a table that is hashed on `key`.
    #[inline]
    fn tables_hashed_on(&mut self, side: Side, key: HashKey) -> impl Iterator<Item = &'a Candidate<'a>> + use<'a, M> {
        let class = self.join.inputs[side];
        let may_be_in_place =
            self.costing.prepared.may_be_in_place(class) && self.fixed.lets_read_in_place(self.join, side);
        let local = if may_be_in_place { self.memo.winners(class, Required::Local) } else { &[] };
        local
            .iter()
            .copied()
            .filter(move |input| input.rows.placement.key() == Some(key) && input.rows.table().is_some())
    }

    /// The spools of an input in any order. A subquery's may have been sorted to drop its duplicates.
    #[inline]
    fn spools(&mut self, side: Side, key: HashKey) -> Winners<'a> {
        let spools = self.memo.winners(self.join.inputs[side], Required::Hashed(key));
        if self.fixed.contains(FixedChoices::DEDUPLICATE_SUBQUERY) || !self.may_lose_duplicates(side) {
            return spools;
        }
        both(self.costing, spools, self.deduplicated(side, key, Order::RowHash))
    }

    /// The spools of an input for a merge join. The sort of a subquery's may also drop its duplicates.
    #[inline]
    fn sorted_spools(&mut self, side: Side, key: HashKey, order: Order) -> Winners<'a> {
        let class = self.join.inputs[side];
        if !self.may_lose_duplicates(side) {
            return self.sorted_with_duplicates(class, key, order);
        }
        let deduplicated = self.deduplicated(side, key, order);
        if self.fixed.contains(FixedChoices::DEDUPLICATE_SUBQUERY) {
            return deduplicated;
        }
        both(self.costing, deduplicated, self.sorted_with_duplicates(class, key, order))
    }

    fn may_lose_duplicates(&self, side: Side) -> bool {
        self.join.is_subquery(side) && self.costing.prepared.distinct_rows.contains_key(&self.join.inputs[side])
    }

    fn deduplicated(&mut self, side: Side, key: HashKey, order: Order) -> Winners<'a> {
        sorted_afresh(self.memo, self.join.inputs[side], key, Sort { order, duplicates: Duplicates::Dropped })
    }

    #[inline]
    fn sorted_with_duplicates(&mut self, class: Id, key: HashKey, order: Order) -> Winners<'a> {
        match order {
            Order::RowHash => self.memo.winners(class, Required::HashedAndSorted(key)),
            _ => sorted_afresh(self.memo, class, key, Sort::by(order)),
        }
    }

    /// Pairs copies of the input `small` with the other where it lies.
    fn pair_with_duplicate(&mut self, small: Side) {
        let big = small.other();
        let copied = if self.join.is_subquery(small) { Required::DuplicatedSubquery } else { Required::Duplicated };
        let copies = self.memo.winners(self.join.inputs[small], copied);
        let locals = self.memo.winners(self.join.inputs[big], Required::Local);
        for &copy in copies {
            if copy.cost_when_read > self.memo.cost_limit() {
                continue;
            }
            for &local in locals {
                let path = self.costing.path_of(&local.rows);
                if path.is_some_and(|path| !self.fixed.lets_meet_duplicate(self.join, big, path)) {
                    continue;
                }
                let inputs = small.pair(copy, local);
                // Sorting moves no row and only adds to the cost, so one bar serves for both orders.
                let Some(mut bar) = self.bar(inputs, small, InputOrder::Any) else { continue };
                let started = self.try_methods(inputs, small, InputOrder::Any, &mut bar);
                if started < bar.cost_to_beat
                    && let Some(sorted) = self.sorted_on_join_keys(big, local)
                {
                    let inputs = small.pair(sorted_by_row_hash(self.costing, copy), sorted);
                    if least_cost(inputs) < bar.cost_to_beat {
                        self.try_methods(inputs, small, InputOrder::Sorted, &mut bar);
                    }
                }
            }
        }
    }

    /// An input that stays where it is, for a merge with copies: as it is if its hash key is joined, or sorted.
    fn sorted_on_join_keys(&self, side: Side, local: &'a Candidate<'a>) -> Option<&'a Candidate<'a>> {
        if !self.join.has_keys() {
            return None;
        }
        let has_usable_order = match local.rows.table() {
            Some(_) => is_in_hash_order(self.costing, local),
            None => {
                !self.fixed.contains(FixedChoices::SORT_BESIDE_DUPLICATE) && local.rows.order == Some(Order::RowHash)
            }
        };
        let is_joined = |key| self.costing.keys.all(key, |term| self.join.partner(side, term).is_some());
        if has_usable_order && local.rows.placement.key().is_some_and(is_joined) {
            Some(local)
        } else if local.rows.is_new_spool() {
            Some(sorted_by_row_hash(self.costing, local))
        } else {
            None
        }
    }

    fn pair<'p>(&'p self, inputs: Inputs<'a>, first: Side) -> Pair<'p> {
        Pair::new(self.costing, self.join, [&inputs[0].rows, &inputs[1].rows], first)
    }

    /// Shows a pair to the methods that take inputs in this order.
    fn try_pair(&mut self, inputs: Inputs<'a>, first: Side, order: InputOrder) {
        if let Some(mut bar) = self.bar(inputs, first, order) {
            self.try_methods(inputs, first, order, &mut bar);
        }
    }

    /// `None` if the inputs alone cost too much for any method to be of use. Most pairs end here.
    #[inline(always)]
    fn bar(&self, inputs: Inputs<'a>, first: Side, order: InputOrder) -> Option<Bar> {
        if least_cost(inputs) >= self.memo.cost_limit() {
            return None;
        }
        let pair = self.pair(inputs, first);
        let placement = result_placement(&pair);
        let order = if order == InputOrder::Sorted { placement.key().and(kept_order(&pair)) } else { None };
        let bar = Bar::new(self.memo, most_useful_storage(&pair), placement, order);
        (least_cost(inputs) < bar.cost_to_beat_probing).then_some(bar)
    }

    /// Prices each method as [`JoinStep`] charges it, with the start that they share priced once. Gives the cost
    /// up to there.
    fn try_methods(&mut self, inputs: Inputs<'a>, first: Side, order: InputOrder, bar: &mut Bar) -> f64 {
        let pair = Pair::new(self.costing, self.join, [&inputs[0].rows, &inputs[1].rows], first);
        let started = inputs[0].cost + inputs[1].cost + self.costing.price(|meter| charge_start(&pair, meter));
        if started >= bar.cost_to_beat_probing {
            return started;
        }
        for &method in METHODS.iter().filter(|method| method.input_order() == order) {
            let cost_to_beat = if method.starts_n_way_join() { bar.cost_to_beat_probing } else { bar.cost_to_beat };
            if started >= cost_to_beat || !method.applies(&pair) || method.is_ruled_out(&pair, self.fixed) {
                continue;
            }
            let cost = started + self.costing.price(|meter| method.charge(&pair, meter));
            if cost < cost_to_beat {
                let step = JoinStep { member: self.member, method, first };
                self.memo.propose_priced(step, &inputs, step.result(&pair, bar.placement), cost);
                *bar = Bar::new(self.memo, bar.storage, bar.placement, bar.order);
            }
        }
        started
    }
}

fn is_in_hash_order(costing: &Costing, table: &Candidate) -> bool {
    costing.path_of(&table.rows).is_some_and(|path| path.is_in_hash_order())
}

/// Every method reads its spools in full.
fn least_cost(inputs: Inputs) -> f64 {
    inputs[0].cost_when_read + inputs[1].cost_when_read
}
