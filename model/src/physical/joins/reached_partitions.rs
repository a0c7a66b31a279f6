//! Dynamic partition elimination: the partitions of a table that the rows of a duplicated spool name.

use spoolcast_algebra::SourceId;
use spoolcast_catalog::LevelSummary;

use super::method::{Pair, is_partitioned_scan};
use crate::cost::{Amp, Meter};
use crate::steps::Confidence;

/// What a join leaves of the second input, by equalities on the columns of some levels of its partitioning (manual,
/// p. 250).
#[derive(Clone, Copy)]
pub(super) struct ReachedPartitions {
    /// The share of the table's rows that are read.
    pub share_read: f64,
    /// The share of them that one row of the first input names.
    pub share_of_one: f64,
}

impl ReachedPartitions {
    /// `None` unless the second input is a partitioned table, and the join equates all the columns of some level.
    #[inline]
    pub fn of(pair: &Pair) -> Option<ReachedPartitions> {
        if !is_partitioned_scan(pair.costing, pair.second) || !pair.first.placement.is_duplicated() {
            return None;
        }
        let path = pair.second_table()?;
        let levels = pair.costing.query.partitions(path.read.source)?.levels.iter();
        let reached = levels.filter_map(|level| Self::of_level(pair, path.read.source, level, path.partitions));
        let combined = reached.reduce(|a, b| ReachedPartitions {
            share_read: a.share_read * b.share_read,
            share_of_one: a.share_of_one * b.share_of_one,
        })?;
        let least = 1.0 / path.partitions;
        // Rows without a match are returned too if the table is preserved.
        let share_read = if pair.join.preserves(pair.second_side()) { 1.0 } else { combined.share_read.max(least) };
        Some(ReachedPartitions { share_read, share_of_one: combined.share_of_one.max(least) })
    }

    /// Each value names a partition. Where statistics count the column's values, those named are taken to be
    /// neighbours, as the days of a quarter are (assumed).
    fn of_level(pair: &Pair, source: SourceId, level: &LevelSummary, surviving: f64) -> Option<ReachedPartitions> {
        let Pair { costing, join, first, second, .. } = *pair;
        let (query, estimates) = (costing.query, &costing.prepared.estimates);
        let partitions = level.populated.min(surviving);
        let mut named = 1.0;
        let mut share_of_values: f64 = 1.0;
        for &position in &level.columns {
            let column = query.symbols.read(query.symbols.table_column(source, position)?);
            let partner = join.partner(pair.second_side(), estimates.canonical(second.class, column))?;
            let sought = estimates.values(query, first.class, partner).present.min(first.volume.rows(Amp::Mean));
            let stored = estimates.values(query, second.class, column);
            named *= sought;
            if stored.confidence != Confidence::No {
                share_of_values *= sought / stored.present;
            }
        }
        // A range reaches partly into one more partition than it fills.
        let reached = named.min(share_of_values * partitions + 1.0).min(partitions);
        Some(ReachedPartitions { share_read: reached / partitions, share_of_one: 1.0 / partitions })
    }

    /// Reads those partitions.
    pub fn read(self, pair: &Pair, meter: &mut Meter) {
        let source = pair.second_table().expect("the second input is a table").read.source;
        pair.costing.scan(meter, source, &pair.stored(pair.second).times(self.share_read));
    }
}
