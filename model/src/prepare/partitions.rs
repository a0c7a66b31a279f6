//! Which partitions a table's conditions leave, and how many rows those hold.

use spoolcast_algebra::{ScalarId, Scalars};
use spoolcast_catalog::{Level, LevelSummary, MOST_TWO_BYTE_PARTITIONS, PartitionSummary, Partitioning, RangeSpec};

use super::feedback::fed_back_bound;
use super::path_finder::PathFinder;
use super::tables::AccessPath;
use crate::steps::Access;

/// A range reaches partly into one partition at each of its ends.
const END_PARTITIONS: f64 = 2.0;
/// Without statistics, the partitions read are taken to hold at most this many times the mean partition's rows
/// (assumed).
const MOST_UNEVEN: f64 = 2.0;

/// With more partitions than two bytes can number, static elimination stops at this many that survive (manual, p. 196).
const MOST_LISTED_PARTITIONS: u64 = 8_000;

/// The partitions of one level, or of all levels combined.
struct PartitionCounts {
    defined: u64,
    /// Those that the conditions do not rule out.
    surviving: u64,
    /// Those that hold rows.
    populated: f64,
    /// Those that survive and hold rows.
    read: f64,
}

impl PartitionCounts {
    const UNPARTITIONED: PartitionCounts = PartitionCounts { defined: 1, surviving: 1, populated: 1.0, read: 1.0 };

    fn combined_with(self, level: PartitionCounts) -> PartitionCounts {
        PartitionCounts {
            defined: self.defined.saturating_mul(level.defined),
            surviving: self.surviving.saturating_mul(level.surviving),
            populated: self.populated * level.populated,
            read: self.read * level.read,
        }
    }
}

impl PathFinder<'_> {
    /// Narrows a scan by static and delayed partition elimination.
    pub(super) fn eliminate_partitions(
        &self,
        partitioning: &Partitioning,
        summary: &PartitionSummary,
        scan: &mut AccessPath,
    ) {
        let statistics = self.query.statistics(self.source);
        let counts = self.count_partitions(partitioning, summary);

        let mut share = counts.read / counts.populated;
        if counts.surviving < counts.defined {
            scan.read.access = Access::Partitions;
            let selectivity = self.rows_passing(&summary.columns) / scan.rows;
            let has_statistics = summary.columns.iter().all(|&position| statistics.on(&[position]).is_some());
            share = if has_statistics && counts.read > END_PARTITIONS {
                // Statistics know where the rows are. The two partitions at the ends are read whole, half in vain.
                selectivity + 1.0 / counts.populated
            } else {
                share.max(selectivity.min(MOST_UNEVEN * share))
            };
            share = share.min(1.0);
        }
        let mut read = counts.read;
        if let Some(kept) = self.kept_by_feedback() {
            // The partition at the end is read whole.
            read = (kept * counts.read + 1.0).floor().min(counts.read);
            share *= read / counts.read;
            scan.read.partitions_after_feedback = Some(read as u64);
        }
        scan.read.partitions = Some(counts.surviving);
        scan.rows *= share;
        scan.stored_rows = scan.rows;
        scan.partitions = summary.collected.unwrap_or(f64::MAX).min(read).min(scan.rows).max(1.0);
    }

    /// The share of the rows that bounds keep whose values incremental planning will know, if there are any.
    fn kept_by_feedback(&self) -> Option<f64> {
        let is_fed_back = |&term: &ScalarId| fed_back_bound(self.query, term).is_some();
        let bounds: Scalars = self.conditions.iter().copied().filter(is_fed_back).collect();
        (!bounds.is_empty()).then(|| self.estimates.selectivity(self.query, self.scan_class, &bounds))
    }

    /// Eliminates level by level, the major one first.
    fn count_partitions(&self, partitioning: &Partitioning, summary: &PartitionSummary) -> PartitionCounts {
        let defined = summary.levels.iter().map(|level| level.defined).fold(1, u64::saturating_mul);
        let most_listed = if defined > MOST_TWO_BYTE_PARTITIONS { MOST_LISTED_PARTITIONS } else { u64::MAX };
        let mut counts = PartitionCounts::UNPARTITIONED;
        for (level, of_level) in partitioning.levels.iter().zip(&summary.levels) {
            let LevelSummary { defined, populated, .. } = *of_level;
            let mut surviving = defined;
            if !self.conditions.is_empty() {
                let passing = self.surviving_in_level(partitioning, summary, level, of_level);
                if counts.surviving.saturating_mul(passing) <= most_listed {
                    surviving = passing;
                }
            }
            let read = populated.min(surviving as f64);
            counts = counts.combined_with(PartitionCounts { defined, surviving, populated, read });
        }
        counts
    }

    fn surviving_in_level(
        &self,
        partitioning: &Partitioning,
        summary: &PartitionSummary,
        level: &Level,
        of_level: &LevelSummary,
    ) -> u64 {
        let Some(columns) = self.columns(&of_level.columns) else { return of_level.defined };
        let surviving = partitioning.passing_all(level, self.query.symbols, self.source, &self.conditions).count();
        // A constant that is no literal rules out no partition in advance, but reaches only one.
        let Some(values) = self.named_combinations(&columns) else { return surviving };
        // A generic plan finds that partition only if equalities fix every level (manual, p. 208).
        let is_generic = self.conditions.iter().any(|&term| {
            let reads = |&column: &ScalarId| self.query.symbols[term].args.first() == Some(&column);
            columns.iter().any(reads) && self.query.has_parameter(term)
        });
        if is_generic && self.columns(&summary.columns).and_then(|all| self.named_combinations(&all)) != Some(1.0) {
            return surviving;
        }
        surviving.min(values as u64)
    }

    /// How many combinations of values the conditions name for some columns. A comparison that treats case otherwise than
    /// its column does names none (manual, p. 198).
    fn named_combinations(&self, columns: &[ScalarId]) -> Option<f64> {
        let symbols = self.query.symbols;
        let named_values = |&column: &ScalarId| {
            let is_alike =
                self.ranges(column).is_none_or(|ranges| ranges.collation == symbols.collation(column, column));
            self.named_values(column).filter(|_| is_alike)
        };
        columns.iter().map(named_values).product()
    }
}

/// Whether two tables put the same values in the same partitions.
pub(crate) fn partitioned_alike(ours: &Partitioning, theirs: &Partitioning) -> bool {
    let are_alike = |levels: (&Level, &Level)| match levels {
        (
            Level::Range { subject: our_subject, ranges: our_ranges, rest: our_rest },
            Level::Range { subject: their_subject, ranges: their_ranges, rest: their_rest },
        ) => {
            let bounds = |range: &RangeSpec| (range.start.clone(), range.end.clone(), range.each.clone());
            ours.symbols.column(*our_subject).is_some()
                && theirs.symbols.column(*their_subject).is_some()
                && our_rest == their_rest
                && our_ranges.iter().map(bounds).eq(their_ranges.iter().map(bounds))
        }
        _ => false,
    };
    ours.text.eq_ignore_ascii_case(&theirs.text)
        || (ours.levels.len() == theirs.levels.len() && ours.levels.iter().zip(&theirs.levels).all(are_alike))
}
