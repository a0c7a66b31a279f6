//! Supplies: the cheapest ways for a step to read a class's rows where it needs them.
//!
//! Redistribution, duplication and sorting happen here, as part of the step that writes the spool.

use std::ops::Range;

use smallvec::SmallVec;
use spoolcast_algebra::{Id, Scalars};

use super::{Extractor, Feed, Key, Move, Offer};
use crate::costing::{Form, LEAST_SPLIT_SKEW, Side, Travel};
use crate::meter::Size;
use crate::steps::{Amps, Geography};

/// Rows ready to be read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Supply {
    /// With the reading of a spool, but not of a table in place.
    pub cost: f64,
    /// What sorting its spool would add; infinite where the supply writes none.
    pub sorting: f64,
    pub lump: f64,
    pub side: Side,
    pub feed: Feed,
    /// What the rows are hashed on.
    pub key: Key,
    pub home: bool,
}

impl Supply {
    /// The same rows, sorted as their spool is written.
    #[inline(always)]
    pub fn sorted(&self) -> Supply {
        Supply { cost: self.cost + self.sorting, feed: Feed { sort: true, ..self.feed }, ..*self }
    }
}

/// The spools of a class that are hashed on one key.
#[derive(Clone, Debug)]
pub(super) struct Port {
    key: Key,
    earlier: Option<u32>,
    /// The supplies to choose from: those that stay where they are, and those that are redistributed.
    ways: [Range<u32>; 2],
    pub is_skewed: bool,
    /// In any order.
    pub plain: Range<u32>,
    /// In the order of the row hash.
    pub sorted: Range<u32>,
}

impl Extractor<'_> {
    #[inline(always)]
    pub(super) fn supply(&self, at: u32) -> &Supply {
        &self.supplies[at as usize]
    }

    fn mark(&self) -> u32 {
        self.supplies.len() as u32
    }

    fn may_move(&self, class: Id, geography: Geography) -> bool {
        self.steering.as_ref().is_none_or(|steering| steering.allows_move(class, geography))
    }

    /// Adds one of the alternatives that start at `start`, if it is among the cheapest.
    #[inline]
    fn compete(&mut self, start: u32, mut supply: Supply) {
        supply.cost = self.judged(supply.cost);
        let rivals = &mut self.supplies[start as usize..];
        if rivals.len() < self.keep {
            return self.supplies.push(supply);
        }
        if let Some(worst) =
            rivals.iter_mut().max_by(|a, b| a.cost.total_cmp(&b.cost)).filter(|worst| supply.cost < worst.cost)
        {
            *worst = supply;
        }
    }

    /// The cost of an offer's rows coming out of a step.
    #[inline]
    pub(super) fn piped_cost(&self, offer: &Offer) -> f64 {
        offer.cost + self.rates.price(|meter| self.costing.retrieve(meter, &offer.flow()))
    }

    /// What it costs to write a spool of rows that have left their step, and to read it; and to sort it.
    #[inline(always)]
    fn spool_costs(&self, travel: Travel, size: &Size) -> (f64, f64) {
        let spooled = self.rates.price(|meter| {
            self.costing.arrive(meter, travel, size);
            self.costing.read_spool(meter, size);
        });
        (spooled, self.rates.price(|meter| self.costing.sort(meter, size)))
    }

    /// Every way to read the rows on the AMPs where they arise: in place, or from a local spool.
    #[inline(always)]
    pub(super) fn stays(&mut self, class: Id) -> Range<u32> {
        self.classes[usize::from(class)].stays.clone().unwrap_or_else(|| self.find_stays(class))
    }

    fn find_stays(&mut self, class: Id) -> Range<u32> {
        let start = self.mark();
        for at in self.offers_of(class) {
            if !self.may_move(class, Geography::Local) {
                break;
            }
            let offer = self.offers[at as usize];
            let side = Side { size: self.costing.size_of(&offer.flow()), table: None, amps: offer.amps };
            let Offer { cost, lump, key, home, .. } = offer;
            let direct =
                Supply { cost, sorting: f64::INFINITY, lump, side, feed: Feed::new(at, Move::Direct), key, home };
            match offer.form {
                Form::Table(path) => self.supplies.push(Supply { side: Side { table: Some(path), ..side }, ..direct }),
                Form::Spool(_) => {
                    let read = self.rates.price(|meter| self.costing.read(meter, &offer.flow()));
                    self.supplies.push(Supply { cost: cost + read, ..direct });
                }
                Form::Piped | Form::Values => {}
            }
            let (spooled, sorting) = self.spool_costs(Travel::Stay, &side.size);
            let cost = self.piped_cost(&offer) + spooled;
            self.supplies.push(Supply { cost, sorting, feed: Feed::new(at, Move::Local), ..direct });
        }
        self.classes[usize::from(class)].stays.insert(start..self.supplies.len() as u32).clone()
    }

    /// The cheapest ways to have the rows leave their AMPs. These are not ready to be read.
    #[inline]
    pub(super) fn departures(&mut self, class: Id) -> Range<u32> {
        if let Some(found) = self.classes[usize::from(class)].departures.clone() {
            return found;
        }
        let start = self.mark();
        for at in self.offers_of(class) {
            let offer = &self.offers[at as usize];
            let side = Side { size: self.costing.size_of(&offer.flow()), table: None, amps: Amps::All };
            let cost = self.piped_cost(offer) + self.rates.price(|meter| self.costing.leave(meter, &side.size));
            let feed = Feed::new(at, Move::Hashed);
            self.compete(start, Supply { cost, sorting: 0.0, lump: 0.0, side, feed, key: Key::ANY, home: false });
        }
        self.classes[usize::from(class)].departures.insert(start..self.supplies.len() as u32).clone()
    }

    /// The cheapest ways to read the rows after they have moved to a spool of this size.
    pub(super) fn moved(&mut self, class: Id, movement: Move, key: Key, lump: f64, size: Size) -> Range<u32> {
        let travel = if movement == Move::Duplicated { Travel::Copied } else { Travel::Sent };
        let (departures, (spooled, sorting)) = (self.departures(class), self.spool_costs(travel, &size));
        let start = self.mark();
        for at in departures {
            let Supply { cost, feed, .. } = *self.supply(at);
            let (side, feed) = (Side { size, table: None, amps: Amps::All }, Feed { movement, key, ..feed });
            self.supplies.push(Supply { cost: cost + spooled, sorting, lump, side, feed, key, home: false });
        }
        start..self.mark()
    }

    /// The cheapest ways to read a copy of the rows on every AMP.
    #[inline(always)]
    pub(super) fn copies(&mut self, class: Id) -> Range<u32> {
        self.classes[usize::from(class)].copies.clone().unwrap_or_else(|| self.find_copies(class))
    }

    fn find_copies(&mut self, class: Id) -> Range<u32> {
        let shape = self.costing.prepared.shape(class);
        let found = match self.may_move(class, Geography::Duplicated) {
            true => self.moved(class, Move::Duplicated, Key::ANY, 0.0, self.costing.copies(shape.rows, shape.width)),
            false => 0..0,
        };
        self.classes[usize::from(class)].copies.insert(found).clone()
    }

    /// The same for the subquery of an inclusion or exclusion join, which first loses its duplicates.
    pub(super) fn distinct_copies(&mut self, class: Id) -> Range<u32> {
        let (query, prepared) = (self.costing.query, self.costing.prepared);
        let Some(&rows) = prepared.distinct.get(&class).filter(|_| self.may_move(class, Geography::Duplicated)) else {
            return self.copies(class);
        };
        let columns: Scalars = query.classes[class].needed.iter().map(|column| query.symbols.read(column)).collect();
        let gathered = self.gathered(class, &columns);
        let size = self.costing.copies(rows, prepared.shape(class).width);
        let ((spooled, sorting), start) = (self.spool_costs(Travel::Copied, &size), self.mark());
        for at in gathered {
            let Supply { cost, side, feed, .. } = self.without_duplicates(self.supply(at), rows);
            let sent = self.rates.price(|meter| {
                self.costing.dispatch(meter, side.amps, class);
                self.costing.leave(meter, &side.size);
            });
            let feed = Feed { key: feed.key, ..Feed::new(feed.offer, Move::Deduplicated) };
            let (cost, side) = (cost + sent + spooled, Side { size, table: None, amps: Amps::All });
            self.compete(start, Supply { cost, sorting, lump: 0.0, side, feed, key: Key::ANY, home: false });
        }
        start..self.mark()
    }

    /// An unsorted supply, with a sort that leaves only so many distinct rows to be read.
    pub(super) fn without_duplicates(&self, supply: &Supply, rows: f64) -> Supply {
        let (size, kept) = (&supply.side.size, self.costing.without_duplicates(&supply.side.size, rows));
        let unread = supply.cost - self.rates.price(|meter| self.costing.read_spool(meter, size));
        let sorted = self.rates.price(|meter| {
            self.costing.sort_to(meter, size, &kept);
            self.costing.read_spool(meter, &kept);
        });
        let (side, feed) = (Side { size: kept, ..supply.side }, Feed { sort: true, distinct: true, ..supply.feed });
        Supply { cost: unread + sorted, side, feed, ..*supply }
    }

    /// The supplies that write a spool in which rows with equal `terms` lie on one AMP. Without terms, the rows stay
    /// where they are.
    pub(super) fn gathered(&mut self, class: Id, terms: &Scalars) -> SmallVec<[u32; 8]> {
        let (key, stays) = (self.key_of(class, terms), self.stays(class));
        let is_gathered = |supply: &Supply| terms.is_empty() || self.is_within(supply.key, key);
        let mut found: SmallVec<_> =
            stays.filter(|&at| self.supply(at).feed.movement == Move::Local && is_gathered(self.supply(at))).collect();
        if !terms.is_empty() {
            let lump = self.costing.key_lump(class, &self.keys.terms(key)).0;
            found.extend(self.moved(class, Move::Hashed, key, lump, self.costing.size(class, Amps::All, lump)));
        }
        found
    }

    /// The key of a class that hashes each of these scalars once.
    pub(super) fn key_of(&mut self, class: Id, terms: &[spoolcast_algebra::ScalarId]) -> Key {
        let mut leaders: Scalars =
            terms.iter().map(|&term| self.costing.prepared.estimates.canonical(class, term)).collect();
        leaders.sort_unstable();
        leaders.dedup();
        self.keys.of(self.costing.query, leaders)
    }

    /// Whether rows hashed on `key` lie together when they agree on `wider`.
    pub(super) fn is_within(&self, key: Key, wider: Key) -> bool {
        let is_fixed =
            |term| self.keys.with(wider, |wider| wider.contains(&term)) || self.costing.query.is_constant(term);
        key != Key::ANY && self.keys.all(key, is_fixed)
    }

    /// The cheapest spools hashed on `key`, whether the rows lie so already or are redistributed.
    #[inline(always)]
    pub(super) fn hashed(&mut self, class: Id, key: Key) -> Port {
        let mut at = self.classes[usize::from(class)].port;
        while let Some(port) = at.map(|at| &self.ports[at as usize]) {
            if port.key == key {
                return port.clone();
            }
            at = port.earlier;
        }
        self.find_hashed(class, key)
    }

    fn find_hashed(&mut self, class: Id, key: Key) -> Port {
        let stays = self.stays(class);
        let natural = stays.clone().map(|at| self.supply(at)).find(|stay| stay.key == key).map(|stay| stay.lump);
        let lump = natural.unwrap_or_else(|| self.keys.with(key, |terms| self.costing.key_lump(class, terms).0));
        let moved = match self.may_move(class, Geography::Redistributed) {
            true => self.moved(class, Move::Hashed, key, lump, self.costing.size(class, Amps::All, lump)),
            false => 0..0,
        };
        let ways = [if natural.is_some() { stays } else { 0..0 }, moved.clone()];
        let plain = if natural.is_some() { self.choose(key, &ways, Sorting::Never) } else { moved };
        let sorted = self.choose(key, &ways, Sorting::IfNeeded);
        let is_skewed = lump * self.costing.amps >= LEAST_SPLIT_SKEW;
        let earlier = self.classes[usize::from(class)].port.replace(self.ports.len() as u32);
        let port = Port { key, earlier, ways, is_skewed, plain, sorted };
        self.ports.push(port.clone());
        port
    }

    /// The cheapest spools hashed on `key` that are sorted as they are written, so in whatever order the reader wants.
    pub(super) fn resorted(&mut self, class: Id, key: Key) -> Range<u32> {
        let port = self.hashed(class, key);
        self.choose(key, &port.ways, Sorting::Always)
    }

    /// The cheapest of some supplies that are spools hashed on `key`.
    #[inline]
    fn choose(&mut self, key: Key, ways: &[Range<u32>; 2], sorting: Sorting) -> Range<u32> {
        let start = self.mark();
        for at in ways[0].clone().chain(ways[1].clone()) {
            let supply = self.supply(at);
            if supply.key != key || supply.side.table.is_some() {
                continue;
            }
            let is_sorted = || supply.feed.movement != Move::Hashed && self.offers[supply.feed.offer as usize].sorted;
            let sort = sorting == Sorting::Always || (sorting == Sorting::IfNeeded && !is_sorted());
            let cost = supply.cost + if sort { supply.sorting } else { 0.0 };
            if cost < f64::INFINITY {
                self.compete(start, Supply { cost, feed: Feed { key, sort, ..supply.feed }, ..*supply });
            }
        }
        start..self.mark()
    }
}

/// When a spool is sorted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sorting {
    Never,
    IfNeeded,
    Always,
}
