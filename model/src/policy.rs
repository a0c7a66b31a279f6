//! The choices that Teradata makes whatever they cost.
//!
//! Each one only takes alternatives away, so each can make a plan dearer. The setting `policy=none` lifts them all,
//! and extraction then finds the cheapest plan that the operators can make.

use bitflags::bitflags;
use spoolcast_catalog::Policy;

use crate::prepare::{AccessPath, LogicalJoin, Side};
use crate::steps::{Access, Amps};

/// An index is probed for up to this many values whatever it costs (assumed).
const MOST_VALUES_ALWAYS_PROBED: f64 = 100.0;

/// How many times its estimate Teradata allows for, where it duplicates rows with no confidence (assumed).
pub(crate) const CAUTION: f64 = 2.0;

bitflags! {
    /// The fixed choices in force. Those that cite the manual are documented. The others are assumed, and name their
    /// source or reason if they have one.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct FixedChoices: u32 {
        /// Equality on a whole primary index or USI is answered through that index. Published plans do so on tables
        /// of a few rows.
        const PROBE_INDEX = 1 << 0;
        /// Where a merge join can read a table in place without a sliding window, inputs hashed on that key are
        /// merged, as in published joins on a primary index.
        const MERGE_IN_PLACE = 1 << 1;
        /// An inclusion or exclusion join is a merge join unless its subquery is duplicated, as in published plans of
        /// IN and NOT IN.
        const MERGE_SUBQUERY = 1 << 2;
        /// A spool that meets a partitioned table on all its partitioning columns is sorted for a rowkey-based merge
        /// join, as in a published plan, and never left to a sliding window.
        const MERGE_BY_ROWKEY = 1 << 3;
        /// Unless the other input is duplicated, only a merge join reads a table in place. No published plan at hand
        /// shows another method doing so.
        const SPOOL_UNLESS_MERGED = 1 << 4;
        /// A table whose join keys need a TRANSLATE is spooled first, as in the published character set study.
        const SPOOL_TRANSLATED_KEYS = 1 << 5;
        /// Of two spools that are hashed alike, a hash or product join holds the one with fewer bytes in memory, as
        /// the manual describes those joins.
        const HOLD_SMALLER_INPUT = 1 << 6;
        /// The subquery of an inclusion or exclusion join loses its duplicates before it is duplicated or merged, and
        /// only then, as in published plans of IN and NOT IN.
        const DEDUPLICATE_SUBQUERY = 1 << 7;
        /// Groups that each lie on one AMP already are finished there, as in published plans that group by a primary
        /// index.
        const AGGREGATE_IN_PLACE = 1 << 8;
        /// The skew of expression keys and outer-join padding plays no part in a choice, as in the published CASE
        /// study. The plan's price includes it all the same.
        const OVERLOOK_HIDDEN_SKEW = 1 << 9;
        /// Inputs that must both move are redistributed on all the keys of their join, which spreads them most
        /// evenly. Fewer keys could leave the result hashed for the next step.
        const REDISTRIBUTE_ON_ALL_KEYS = 1 << 10;
        /// Rows that an index finds are spooled before they meet a duplicated input. This has no published source.
        const SPOOL_INDEXED_ROWS = 1 << 11;
        /// A spool that is merged with a duplicated one is sorted for that, whatever order its rows came in. This has
        /// no published source.
        const SORT_BESIDE_DUPLICATE = 1 << 12;
        /// A window's rows are spread by ranges of values if it has fewer partitions than there are AMPs, and are
        /// otherwise hashed, so that no AMP is left idle.
        const SPREAD_FEW_PARTITIONS = 1 << 13;
        /// A table that can be changed as it is read or merged into is never changed through a spool of
        /// ROWIDs, which would read its rows twice.
        const CHANGE_IN_PLACE = 1 << 14;
        /// Rows that are estimated with no confidence are duplicated only if that would still pay for [`CAUTION`]
        /// times as many. The manual says that plans get more cautious, but not how (p. 359).
        const DUPLICATE_WITH_CAUTION = 1 << 15;
        /// An inclusion or exclusion join hashes only a subquery that fits one partition (manual, p. 279).
        const HASH_SMALL_SUBQUERY = 1 << 16;
        /// An inclusion or exclusion product join eliminates partitions only with statistics on PARTITION, and some
        /// confidence in its subquery (manual, p. 304).
        const ELIMINATE_WITH_STATISTICS = 1 << 17;
        /// A frequent value is split off only where statistics show that it survives: not after a join, nor after a
        /// condition on another column unless one statistic has both (manual, pp. 245 to 247).
        const SPLIT_SURVIVING_VALUE = 1 << 18;
        /// Rows are fetched through a NUSI only if fewer than one qualifies for each data block (manual, p. 177).
        const INDEX_BELOW_ROW_A_BLOCK = 1 << 19;
        /// A join is not done a dearer way for the sake of where it leaves its rows, if to move and sort the largest
        /// result still to come would cost less. This has no published source.
        const NO_DETOURS = 1 << 20;

        /// The choices that would keep a forced join method out.
        const JOIN_METHOD = Self::MERGE_IN_PLACE.bits() | Self::MERGE_SUBQUERY.bits() | Self::MERGE_BY_ROWKEY.bits() | Self::HASH_SMALL_SUBQUERY.bits();
    }
}

impl From<Policy> for FixedChoices {
    fn from(policy: Policy) -> FixedChoices {
        match policy {
            Policy::Teradata => FixedChoices::all(),
            Policy::None => FixedChoices::empty(),
        }
    }
}

impl FixedChoices {
    /// Whether a path is taken in preference to any that is not.
    pub fn always_takes(self, path: &AccessPath) -> bool {
        self.contains(FixedChoices::PROBE_INDEX) && path.amps != Amps::All && path.values <= MOST_VALUES_ALWAYS_PROBED
    }

    /// Whether a path may be taken at all, where blocks have so many bytes.
    pub fn allows(self, path: &AccessPath, block_bytes: f64) -> bool {
        let fetches = path.read.access == Access::SecondaryIndex && !path.read.covering && path.amps == Amps::All;
        let blocks = || path.stored_rows * path.width / block_bytes;
        !fetches || !self.contains(FixedChoices::INDEX_BELOW_ROW_A_BLOCK) || path.rows < blocks()
    }

    /// Whether a join may read one of its inputs in place, if that is a table.
    pub fn lets_read_in_place(self, join: &LogicalJoin, side: Side) -> bool {
        join.translations[side] == 0 || !self.contains(FixedChoices::SPOOL_TRANSLATED_KEYS)
    }

    /// Whether a join with a duplicated input may read its other input in place by this path.
    pub fn lets_meet_duplicate(self, join: &LogicalJoin, side: Side, path: &AccessPath) -> bool {
        (path.is_scan() || !self.contains(FixedChoices::SPOOL_INDEXED_ROWS)) && self.lets_read_in_place(join, side)
    }
}
