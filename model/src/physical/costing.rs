//! All that physical operators consult: the prepared space, the system and its rates.

use std::cell::RefCell;
use std::sync::Arc;

use bumpalo::Bump;
use spoolcast_algebra::{ColumnSet, Id, ScalarId, Scalars};
use spoolcast_catalog::{System, TableMap};

use super::hash_key::{HashKey, HashKeys};
use super::layout::working_map;
use super::placement::Placement;
use super::row_set::{RowSet, Storage};
use super::skew::CarriedKeys;
use crate::cost::{CostModel, Meter, Rates, Volume};
use crate::estimate::{HiddenSkew, QueryContext, Relations};
use crate::prepare::{AccessPath, PathId, Prepared};
use crate::steps::{Amps, Confidence};

/// Rows are on few AMPs if they reach at most this share of them (assumed).
const MOST_OF_A_GROUP: f64 = 0.5;

/// Room for the candidates of a query of a few joins. An arena that doubles its way there touches fresh memory each time.
const USUAL_ARENA_BYTES: usize = 60 << 10;

/// A prepared space on one system.
pub(crate) struct Costing<'a> {
    pub prepared: &'a Prepared,
    pub query: QueryContext<'a>,
    pub system: &'a System,
    pub rates: Rates,
    pub keys: HashKeys,
    /// Holds the candidates of a search, which all die together.
    pub arena: Bump,
    /// The map that the statement works in, if any of its tables names one.
    pub map: Option<TableMap>,
    /// The AMPs of that map, or else the system's.
    pub amps: f64,
    /// One AMP's part of what is spread evenly.
    pub(super) even_share: f64,
    /// `n` values hashed at random put about `n / amps + scatter * sqrt(n)` on the fullest AMP.
    pub(super) scatter: f64,
    pub(super) hidden_skew: HiddenSkew,
    /// What is duplicated with no confidence in its size counts as this many times as large.
    pub caution: f64,
    /// Set if an estimator's figures for skew count.
    pub(super) measured: Option<Relations<'a>>,
    pub(super) carried: RefCell<CarriedKeys>,
    /// For each access path, the rows in the partitions that it reads.
    stored: Vec<Volume>,
}

impl<'a> Costing<'a> {
    /// For choosing among plans.
    pub fn new(
        prepared: &'a Prepared,
        system: &'a System,
        model: Option<Arc<dyn CostModel>>,
        hidden_skew: HiddenSkew,
    ) -> Costing<'a> {
        let map = working_map(prepared, system);
        let amps = f64::from(map.as_ref().map_or(system.amps, |map| map.amps).max(1));
        let mut costing = Costing {
            prepared,
            query: prepared.query(),
            system,
            rates: Rates::new(system, model),
            keys: HashKeys::default(),
            arena: Bump::with_capacity(USUAL_ARENA_BYTES),
            map,
            amps,
            even_share: 1.0 / amps,
            // The largest of `amps` normal variables lies about sqrt(2 ln amps) deviations above their mean.
            scatter: (2.0 * amps.ln() / amps).sqrt(),
            hidden_skew,
            caution: 1.0,
            measured: None,
            carried: RefCell::default(),
            stored: Vec::new(),
        };
        costing.stored = prepared.paths.iter().map(|path| costing.volume_of_table(path)).collect();
        costing
    }

    fn volume_of_table(&self, path: &AccessPath) -> Volume {
        let volume = self.spread(path.stored_rows, path.width, self.table_hot_share(path));
        match self.amps_of_other_map(self.query.table(path.read.source)) {
            Some(amps) => Volume { mean: path.stored_rows / amps, amps, ..volume },
            None => volume,
        }
    }

    /// The same with all skew in view and no caution, for pricing a plan once it is chosen.
    pub fn seeing_all_skew(self) -> Costing<'a> {
        let measured = self.prepared.estimator.as_ref().map(|_| Relations::new(self.prepared.space()));
        Costing { hidden_skew: HiddenSkew::Seen, caution: 1.0, measured, carried: RefCell::default(), ..self }
    }

    /// The price of what `work` charges.
    #[inline(always)]
    pub fn price(&self, work: impl FnOnce(&mut Meter)) -> f64 {
        let mut meter = Meter::pricing(&self.rates);
        work(&mut meter);
        meter.price()
    }

    /// The access path of rows that are read in place.
    pub fn path_of(&self, rows: &RowSet) -> Option<&'a AccessPath> {
        rows.table().map(|path| self.prepared.path(path))
    }

    /// Whether rows are read in place from the table that [`Prepared::table`] gives for their class, and not from a join
    /// index that stands in for it.
    pub fn is_own_table(&self, rows: &RowSet) -> bool {
        let own = self.prepared.table(rows.class);
        self.path_of(rows).zip(own).is_some_and(|(path, table)| path.read.source == table.source)
    }

    /// The rows in the partitions that a path reads, before any condition.
    pub fn stored(&self, path: PathId) -> &Volume {
        &self.stored[path.index()]
    }

    /// All the rows of a class, in no order.
    pub fn row_set(&self, class: Id, storage: Storage, placement: Placement) -> RowSet {
        let volume = self.volume(class, &placement);
        RowSet { class, storage, placement, order: None, is_deduplicated: false, volume }
    }

    /// The rows of a class as a spool that lies so would hold them.
    pub fn volume(&self, class: Id, placement: &Placement) -> Volume {
        let size = self.prepared.class(class);
        if placement.is_duplicated() {
            let is_guess = self.prepared.confidence(class) == Confidence::No;
            return self.copies(if is_guess { size.rows * self.caution } else { size.rows }, size.width);
        }
        let on_all_amps = || self.spread_with_root(size.rows, size.sqrt_rows, size.width, placement.hot_share());
        match placement.amps() {
            Amps::All => on_all_amps(),
            Amps::One | Amps::Two => Volume::even(size.rows, size.width, 1.0),
            Amps::Group => {
                let amps = self.group_size(class);
                let mean = size.rows / amps;
                Volume { mean, fullest: on_all_amps().fullest.max(mean), width: size.width, amps }
            }
        }
    }

    /// Rows hashed over all AMPs.
    pub fn spread(&self, rows: f64, width: f64, hot_share: f64) -> Volume {
        self.spread_with_root(rows, rows.sqrt(), width, hot_share)
    }

    fn spread_with_root(&self, rows: f64, sqrt_rows: f64, width: f64, hot_share: f64) -> Volume {
        let mean = rows * self.even_share;
        let by_chance = mean + self.scatter * sqrt_rows;
        let fullest = by_chance.max(rows * hot_share).max(1.0).min(rows);
        Volume { mean, fullest, width, amps: self.amps }
    }

    /// Rows of which every AMP has a copy.
    pub fn copies(&self, rows: f64, width: f64) -> Volume {
        Volume::even(rows, width, self.amps)
    }

    /// What is left of a spool once only so many distinct rows are.
    pub fn without_duplicates(&self, spool: &Volume, distinct_rows: f64) -> Volume {
        let mean = distinct_rows / spool.amps;
        let fullest = self.spread(distinct_rows, spool.width, 0.0).fullest.min(spool.fullest).max(mean);
        Volume { mean, fullest, ..*spool }
    }

    /// The AMPs of a group that holds the rows of a class: at most one for each row.
    pub(super) fn group_size(&self, class: Id) -> f64 {
        self.prepared.rows(class).min(self.amps)
    }

    /// Whether rows lie on a group of AMPs that is small enough for a step to run on it alone.
    pub fn is_on_few_amps(&self, rows: &RowSet) -> bool {
        rows.placement.amps() != Amps::All && rows.volume.amps <= MOST_OF_A_GROUP * self.amps
    }

    /// Whether rows would still lie so after a redistribution (manual, p. 388).
    pub(super) fn reaches_few_amps(&self, rows: &RowSet) -> bool {
        rows.placement.amps() != Amps::All && self.group_size(rows.class) <= MOST_OF_A_GROUP * self.amps
    }

    /// The ways to take one value from each of some IN lists.
    pub fn combinations(&self, lists: &[ScalarId]) -> f64 {
        lists.iter().map(|&list| (self.query.symbols[list].args.len() - 1) as f64).product()
    }

    /// The key that hashes each of these columns of a class, once if several are equal.
    pub fn key_of(&self, class: Id, columns: &ColumnSet) -> HashKey {
        let canonical = |column| self.prepared.estimates.canonical(class, self.query.symbols.read(column));
        let mut terms: Scalars = columns.iter().map(canonical).collect();
        terms.sort_unstable();
        terms.dedup();
        self.keys.of(terms)
    }

    /// What a table's rows are hashed on, as named in a class that is that table under conditions.
    pub fn table_key(&self, class: Id, path: &AccessPath) -> Option<HashKey> {
        if self.amps_of_other_map(self.query.table(path.read.source)).is_some() {
            return None;
        }
        let representative = |&term: &ScalarId| self.prepared.estimates.representative(self.query, class, term);
        let terms = path.hashed_on.as_ref()?.iter().map(representative).collect::<Option<_>>()?;
        Some(self.keys.of(terms))
    }

    /// Whether rows that agree on the scalars of `grouping` lie on one AMP: all rows do, or they are hashed so.
    pub fn lie_together(&self, placement: &Placement, grouping: HashKey) -> bool {
        if placement.is_on_one_amp() {
            return true;
        }
        let Some(key) = placement.key() else { return false };
        let grouped = self.keys.terms(grouping);
        self.keys.all(key, |term: ScalarId| grouped.contains(&term) || self.query.is_constant(term))
    }
}
