//! Joins of inputs that are hashed alike: on all the keys, or on some that one input is hashed on already.

use std::ops::Range;

use smallvec::SmallVec;
use spoolcast_algebra::{Id, JoinKind, Scalars};

use super::joins::{Goal, Pair, ordered};
use super::supplies::Supply;
use super::{Extractor, Feed, Key, Move, Offer, Way};
use crate::access::partitioned_alike;
use crate::costing::{JoinWay, Joined, join_amps};
use crate::formulas::larger;
use crate::meter::Amp;
use crate::prepare::NullKeys;
use crate::steps::{Amps, JoinMethod};

impl Extractor<'_> {
    pub(super) fn colocate(&mut self, pair: &Pair) {
        let query = self.costing.query;
        let all = match pair.keys {
            // Only one AMP can tell which rows of a full join have no match.
            [] => (pair.join.kind == JoinKind::Full).then_some([Key::NONE; 2]),
            [[left, right]] => Some([self.keys.one(query, *left), self.keys.one(query, *right)]),
            keys => Some([0, 1].map(|side| self.keys.of(query, keys.iter().map(|key| key[side]).collect()))),
        };
        let mut tried = SmallVec::<[[Key; 2]; 4]>::new();
        for side in 0..2 {
            let class = pair.join.inputs[side];
            // With one key, only a list that adds constants to it can be another geography.
            if pair.keys.len() <= 1 && !self.classes[usize::from(class)].has_constants {
                continue;
            }
            for at in self.offers_of(class) {
                let key = self.offers[at as usize].key;
                let other = match key.single() {
                    Some(term) => pair.partner(side, term).map(|term| self.keys.one(query, term)),
                    None if key == Key::ANY || key == Key::NONE => None,
                    None => self.partner_key(pair, side, key),
                };
                let keys = other.map(|other| ordered(side, key, other));
                if let Some(keys) = keys.filter(|found| keys != all && !tried.contains(found)) {
                    tried.push(keys);
                    self.colocated(pair, keys);
                }
            }
        }
        if let Some(keys) = all {
            self.colocated(pair, keys);
        }
    }

    /// What the other input must be hashed on to meet rows of `side` that are hashed on a list of scalars.
    fn partner_key(&mut self, pair: &Pair, side: usize, key: Key) -> Option<Key> {
        let query = self.costing.query;
        let other =
            self.keys.map(query, key, |term| pair.partner(side, term).or(query.is_constant(term).then_some(term)))?;
        // Constants alone say nothing of the join: they count only if both tables are looked up by them.
        let is_looked_up = |class| {
            self.offers_of(class).map(|at| &self.offers[at as usize]).any(|o| o.key == key && o.amps == Amps::One)
        };
        let joined = !self.keys.all(key, |term| pair.partner(side, term).is_none());
        (joined || pair.join.inputs.into_iter().all(is_looked_up)).then_some(other)
    }

    /// The state of a join whose inputs lie so.
    #[inline(always)]
    fn colocated_goal(&mut self, pair: &Pair, keys: [Key; 2], supplies: [u32; 2], sorted: bool) -> Goal {
        let (Joined { class, kind, .. }, left, right) =
            (*pair.join, self.supply(supplies[0]), self.supply(supplies[1]));
        let (inherited, amps, home) =
            (larger(left.lump, right.lump), join_amps(kind, [&left.side, &right.side]), left.home || right.home);
        // After an outer join the rows are not hashed on the padded input's key.
        let (mut key, mut lump) =
            if kind == JoinKind::Full { (Key::ANY, inherited) } else { self.carried(class, keys[0], inherited) };
        if key == Key::ANY && kind == JoinKind::Inner {
            (key, lump) = self.carried(class, keys[1], inherited);
        }
        self.goal(Goal { key, lump, amps, home, sorted: sorted && key != Key::ANY, bar: f64::INFINITY })
    }

    /// Teradata merges where it can read a table in the order of its primary index, and for a subquery that it does
    /// not duplicate, whatever a hash join would cost (both assumed, from published plans).
    fn colocated(&mut self, pair: &Pair, keys: [Key; 2]) {
        let (Joined { class, inputs, kind, .. }, has_keys) = (*pair.join, !pair.keys.is_empty());
        let mut merges_in_place = false;
        for side in 0..2 {
            if self.costing.prepared.shape(inputs[side]).base.is_some() && pair.reads_in_place(side) {
                merges_in_place |= self.merge_in_place(pair, keys, side);
            }
            if self.costing.prepared.names_frequent_values
                && pair.keys.len() == 1
                && self.hashed(inputs[side], keys[side]).is_skewed
            {
                self.split(pair, side);
            }
        }
        let is_forced = self.steering.as_ref().is_some_and(|steering| steering.forces_method(class));
        if merges_in_place && has_keys && !is_forced {
            return;
        }
        let [left, right] = [self.hashed(inputs[0], keys[0]), self.hashed(inputs[1], keys[1])];
        if kind.returns_right() || !has_keys || is_forced {
            for left in left.plain {
                right.plain.clone().for_each(|right| self.unsorted(pair, keys, [left, right]));
            }
        }
        if has_keys {
            let right = if kind.returns_right() { right.sorted } else { self.sorted(pair, 1, keys[1], false) };
            for left in left.sorted {
                for right in right.clone() {
                    let mut goal = self.colocated_goal(pair, keys, [left, right], true);
                    self.try_way(pair, &mut goal, JoinWay::new(JoinMethod::Merge, 0), [left, right], [false; 2]);
                }
            }
        }
    }

    /// The spools of one input for a merge join. The sort of a subquery's also eliminates its duplicates.
    fn sorted(&mut self, pair: &Pair, side: usize, key: Key, afresh: bool) -> Range<u32> {
        let (class, is_subquery) = (pair.join.inputs[side], side == 1 && !pair.join.kind.returns_right());
        let Some(&rows) = is_subquery.then(|| self.costing.prepared.distinct.get(&class)).flatten() else {
            return if afresh { self.resorted(class, key) } else { self.hashed(class, key).sorted };
        };
        let resorted = self.resorted(class, key);
        for at in resorted.clone() {
            let supply = self.supply(at);
            self.supplies[at as usize] =
                self.without_duplicates(&Supply { cost: supply.cost - supply.sorting, ..*supply }, rows);
        }
        resorted
    }

    /// Hash and product joins of two spools. The smaller is held in memory.
    #[inline(always)]
    fn unsorted(&mut self, pair: &Pair, keys: [Key; 2], supplies: [u32; 2]) {
        let mut goal = self.colocated_goal(pair, keys, supplies, false);
        let bytes = |side: usize| self.supply(supplies[side]).side.size.on(Amp::Mean).bytes;
        let first = usize::from(!pair.join.kind.returns_right() || bytes(1) < bytes(0));
        if !pair.keys.is_empty() && self.costing.system.joins.hash {
            self.try_way(pair, &mut goal, JoinWay::new(JoinMethod::Hash, first), supplies, [false; 2]);
        }
        self.try_way(pair, &mut goal, JoinWay::new(JoinMethod::Product, first), supplies, [false; 2]);
    }

    /// Whether a supply is a table that is read in place, in the order of its row hash.
    #[inline]
    fn is_in_hash_order(&self, at: u32, key: Key) -> bool {
        let supply = self.supply(at);
        supply.key == key && supply.side.table.is_some_and(|path| self.costing.path(path).in_hash_order())
    }

    /// Merge joins that find the rows of the input `side` in its table. Tells whether one needs no windows.
    #[inline]
    fn merge_in_place(&mut self, pair: &Pair, keys: [Key; 2], side: usize) -> bool {
        let (other, mut is_direct): (Id, _) = (pair.join.inputs[1 - side], false);
        for table in self.stays(pair.join.inputs[side]) {
            if !self.is_in_hash_order(table, keys[side]) {
                continue;
            }
            let by_row_key = self.is_partitioned(table) && self.partition_partners(pair, side).is_some();
            let spools =
                if pair.keys.is_empty() { 0..0 } else { self.sorted(pair, 1 - side, keys[1 - side], by_row_key) };
            let is_table = self.costing.prepared.shape(other).base.is_some() && pair.reads_in_place(1 - side);
            let tables = if is_table { self.stays(other) } else { 0..0 };
            for driver in spools.clone().chain(tables) {
                let is_spool = spools.contains(&driver);
                let method = match (self.is_partitioned(table), self.is_partitioned(driver)) {
                    _ if !is_spool && !self.is_in_hash_order(driver, keys[1 - side]) => continue,
                    (false, false) => JoinMethod::Merge,
                    _ if by_row_key && (is_spool || self.partitioned_alike(pair, side)) => JoinMethod::RowkeyMerge,
                    _ => JoinMethod::SlidingWindowMerge,
                };
                let supplies = ordered(side, table, driver);
                let mut goal = self.colocated_goal(pair, keys, supplies, method == JoinMethod::Merge);
                self.try_way(pair, &mut goal, JoinWay::new(method, 1 - side), supplies, [false; 2]);
                is_direct |= method != JoinMethod::SlidingWindowMerge;
            }
        }
        is_direct
    }

    #[inline]
    fn is_partitioned(&self, supply: u32) -> bool {
        let path = self.supply(supply).side.table.map(|path| self.costing.path(path));
        path.is_some_and(|path| path.is_partitioned() && path.is_scan())
    }

    /// What the join equates with each partitioning column of the table `side`, if it equates them all.
    pub(super) fn partition_partners(&self, pair: &Pair, side: usize) -> Option<Scalars> {
        let (class, prepared) = (pair.join.inputs[side], self.costing.prepared);
        let columns = prepared.base(class)?.partitioned_on.as_ref()?;
        columns.iter().map(|&column| pair.partner(side, prepared.estimates.canonical(class, column))).collect()
    }

    /// Whether two tables are joined on all their partitioning columns, and partitioned alike.
    fn partitioned_alike(&self, pair: &Pair, side: usize) -> bool {
        let (prepared, other) = (self.costing.prepared, pair.join.inputs[1 - side]);
        let alike = || {
            let [ours, theirs] = [side, 1 - side].map(|side| prepared.base(pair.join.inputs[side]));
            let leaders =
                theirs?.partitioned_on.as_ref()?.iter().map(|&column| prepared.estimates.canonical(other, column));
            let [a, b] = [ours?, theirs?].map(|base| self.costing.query.table(base.source).partitioning.as_ref());
            Some(leaders.eq(self.partition_partners(pair, side)?) && partitioned_alike(a?, b?))
        };
        alike() == Some(true)
    }

    /// Partial redistribution and partial duplication, for a named frequent value in the input `skewed`.
    #[cold]
    fn split(&mut self, pair: &Pair, skewed: usize) {
        let (Joined { class, kind, inputs, member }, joins) = (*pair.join, &self.costing.system.joins);
        let allowed = kind == JoinKind::Inner || (kind == JoinKind::Left && skewed == 0);
        if !(allowed && joins.partial_redistribution && joins.hash && member.null_keys == NullKeys::No) {
            return;
        }
        let Some(sizes) = self.costing.split_sizes(pair.join, skewed, pair.keys[0]) else { return };
        let way = JoinWay { special: true, ..JoinWay::new(JoinMethod::Hash, 1 - skewed) };
        let joining = self.rates.price(|meter| {
            [sizes.hashed, sizes.skewed]
                .into_iter()
                .for_each(|spools| _ = self.costing.join_part(meter, pair.join, way, spools));
        });
        let keys = pair.keys[0].map(|term| self.keys.one(self.costing.query, term));
        let written = |part: usize, side: usize| {
            let offers = self.offers_of(inputs[side]).map(|at| (at, &self.offers[at as usize]));
            // Rows that lie by this very key would stay on their hot AMP.
            let costs = offers.filter(|(_, offer)| part == 1 || offer.key != keys[side]).map(|(at, offer)| {
                let from = self.costing.size_of(&offer.flow());
                let cost = self.piped_cost(offer)
                    + self.rates.price(|meter| self.costing.write_split(meter, &from, &sizes, part));
                (cost, Feed { key: keys[side], ..Feed::new(at, Move::Hashed) })
            });
            costs.collect::<Vec<_>>()
        };
        for (ours, theirs) in itertools::iproduct!(written(0, skewed), written(1, 1 - skewed)) {
            let offer = Offer {
                cost: ours.0 + theirs.0 + joining,
                inputs: ordered(skewed, ours.1, theirs.1),
                ..Offer::new(class, pair.member, Way::Join(way))
            };
            self.offer_join(offer, JoinMethod::Hash);
        }
    }
}
