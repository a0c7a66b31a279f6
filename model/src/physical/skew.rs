//! How unevenly rows lie, and how a placement carries from an operator's input to its result.

use spoolcast_algebra::Id;

use super::costing::Costing;
use super::hash_key::HashKey;
use super::placement::Placement;
use crate::estimate::KeySpread;
use crate::prepare::AccessPath;
use crate::steps::SkewCause;

/// Less than this on the fullest AMP, over the mean, is taken as no skew (assumed). Otherwise plans that differ only
/// in a trace of skew would all be kept.
const LEAST_SKEW: f64 = 1.25;

/// The skew of rows that are hashed on a key.
pub(crate) struct Skew {
    /// The share of the rows on the fullest AMP; 0 where they are spread evenly.
    pub hot_share: f64,
    pub cause: SkewCause,
}

/// What the keys of its inputs become in the class last asked about. Every join of a class asks about the same few.
#[derive(Default)]
pub(super) struct CarriedKeys {
    class: Option<Id>,
    keys: Vec<CarriedKey>,
}

#[derive(Clone, Copy)]
struct CarriedKey {
    in_input: HashKey,
    /// `None` if the class's readers cannot name it.
    in_class: Option<HashKey>,
    hot_share: f64,
}

impl Costing<'_> {
    /// The hot share of a table's own rows: measured if the statistics have that, or else by its primary index.
    pub fn table_hot_share(&self, path: &AccessPath) -> f64 {
        let by_values = match self.query.statistics(path.read.source).skew {
            Some(skew) => self.if_notable(skew * self.even_share),
            _ => self.hot_share(&path.spread),
        };
        let own_amps = self.amps_of_other_map(self.query.table(path.read.source));
        own_amps.map_or(by_values, |amps| by_values.max(self.if_notable(1.0 / amps)))
    }

    /// The estimated skew of a class that lies hashed on `key`.
    pub fn key_skew(&self, class: Id, key: HashKey) -> Skew {
        let estimates = &self.prepared.estimates;
        let spread =
            self.keys.with_terms(key, |terms| estimates.key_spread(self.query, class, terms, self.hidden_skew));
        Skew { hot_share: self.hot_share(&spread), cause: spread.cause }
    }

    /// The same for a redistribution, of which an estimator may know better.
    pub fn redistribution_skew(&self, class: Id, key: HashKey) -> Skew {
        let estimated = self.key_skew(class, key);
        let (Some(estimator), Some(relations)) = (&self.prepared.estimator, &self.measured) else { return estimated };
        match estimator.skew(&relations.of(class), &self.keys.terms(key)) {
            Some(skew) if skew >= 1.0 => Skew {
                hot_share: (skew / self.amps).min(1.0),
                cause: if estimated.hot_share > 0.0 { estimated.cause } else { SkewCause::FrequentValue },
            },
            _ => estimated,
        }
    }

    /// The fullest AMP has either the most frequent key and its part of the rest, or more than its part of the keys.
    fn hot_share(&self, spread: &KeySpread) -> f64 {
        let with_the_hottest_key = spread.hot + (1.0 - spread.hot) * self.even_share;
        self.if_notable(with_the_hottest_key.max(self.share_by_chance(spread.values)))
    }

    /// The share of so many equally frequent values that chance puts on the fullest AMP.
    pub fn share_by_chance(&self, values: f64) -> f64 {
        self.even_share + self.scatter / values.sqrt()
    }

    pub fn if_notable(&self, hot_share: f64) -> f64 {
        if hot_share * self.amps < LEAST_SKEW { 0.0 } else { hot_share.min(1.0) }
    }

    /// Where the rows of a class lie, if each stays where the row of its input lay.
    ///
    /// They keep the input's key if the class's readers can name it, and their skew is then estimated afresh.
    /// Otherwise they keep only the input's skew.
    #[inline(always)]
    pub fn carry(&self, input: Placement, class: Id) -> Placement {
        let Some(key) = input.key() else { return input };
        let carried = self.carried_key(class, key);
        // A measured skew outlives the estimate that it replaced.
        let keeps_skew =
            carried.in_class.is_none() || (self.measured.is_some() && input.hot_share() > carried.hot_share);
        input.renamed(carried.in_class, if keeps_skew { input.hot_share() } else { carried.hot_share })
    }

    #[inline(always)]
    fn carried_key(&self, class: Id, in_input: HashKey) -> CarriedKey {
        let known = &mut *self.carried.borrow_mut();
        if known.class != Some(class) {
            known.class = Some(class);
            known.keys.clear();
        }
        match known.keys.iter().find(|known| known.in_input == in_input) {
            Some(&carried) => carried,
            None => self.carry_new_key(class, in_input, &mut known.keys),
        }
    }

    fn carry_new_key(&self, class: Id, in_input: HashKey, known: &mut Vec<CarriedKey>) -> CarriedKey {
        let in_class = self.keys.map(in_input, |term| self.prepared.estimates.representative(self.query, class, term));
        let hot_share = match (known.iter().find(|known| known.in_class == in_class), in_class) {
            (Some(alike), _) => alike.hot_share,
            (None, Some(key)) => self.key_skew(class, key).hot_share,
            (None, None) => 0.0,
        };
        let carried = CarriedKey { in_input, in_class, hot_share };
        known.push(carried);
        carried
    }
}
