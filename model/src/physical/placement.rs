//! Where rows lie.

use super::hash_key::HashKey;
use crate::steps::Amps;

/// Where some rows lie. A join or an aggregation is right only if this is, and `replay` tests it on real rows.
///
/// One AMP may find the rows by itself ([`Placement::is_on_one_amp`]). Rows that all AMPs gather on one are instead
/// hashed on [`HashKey::EMPTY`], since a step that reads them still runs on all.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Placement {
    /// What decides the AMP of each row, if it is something that a reader can name.
    key: Option<HashKey>,
    /// The AMPs that take part in getting the rows. With one or two, the rows all lie on one.
    amps: Amps,
    /// Whether every AMP has every row.
    is_duplicated: bool,
    /// The share of the rows that skew puts on the fullest AMP; 0 where they are spread evenly.
    hot_share: f64,
    /// Whether each row lies with the row of the statement's target table that it came from.
    is_with_target: bool,
}

impl Placement {
    /// Spread evenly over all AMPs, by nothing that a reader can rely on.
    pub const ANYWHERE: Placement = Placement::new(None, Amps::All, 0.0);
    /// Each on the AMP of the target table's row that it came from.
    pub const WITH_TARGET: Placement = Placement { is_with_target: true, ..Placement::ANYWHERE };
    pub const DUPLICATED: Placement = Placement { is_duplicated: true, ..Placement::ANYWHERE };

    /// On these AMPs, by the hash of `key` if there is one.
    pub const fn new(key: Option<HashKey>, amps: Amps, hot_share: f64) -> Placement {
        Placement { key, amps, is_duplicated: false, hot_share, is_with_target: false }
    }

    /// The same, for rows that are or are not beside those of the statement's target.
    pub fn with_target(self, is_with_target: bool) -> Placement {
        Placement { is_with_target, ..self }
    }

    /// The same place under another name: by a key that hashes alike, or by none if readers cannot name one.
    pub fn renamed(self, key: Option<HashKey>, hot_share: f64) -> Placement {
        Placement { key, hot_share, ..self }
    }

    pub fn key(&self) -> Option<HashKey> {
        self.key
    }

    pub fn amps(&self) -> Amps {
        self.amps
    }

    pub fn hot_share(&self) -> f64 {
        self.hot_share
    }

    pub fn is_with_target(&self) -> bool {
        self.is_with_target
    }

    pub fn is_duplicated(&self) -> bool {
        self.is_duplicated
    }

    pub fn is_on_one_amp(&self) -> bool {
        matches!(self.amps, Amps::One | Amps::Two)
    }

    /// For rows that one AMP finds by itself, which AMP that is: the one that this key hashes to. Two sets of rows
    /// that each lie on one AMP lie together only if these are equal.
    pub fn single_amp(&self) -> Option<HashKey> {
        if self.amps == Amps::One { self.key() } else { None }
    }

    /// Whether any reader would do as well with rows that lie so as with rows that lie like `other`.
    pub fn serves(&self, other: &Placement) -> bool {
        self.key == other.key
            && self.hot_share <= other.hot_share
            && self.amps == other.amps
            && self.is_duplicated == other.is_duplicated
            && self.is_with_target == other.is_with_target
    }
}
