//! Which partitions a table's conditions leave, and how many rows those hold.

use spoolcast_catalog::{Level, LevelSummary, PartitionSummary, Partitioning, RangeSpec};

use super::path_finder::PathFinder;
use super::tables::AccessPath;
use crate::steps::Access;

/// A range reaches partly into one partition at each of its ends.
const END_PARTITIONS: f64 = 2.0;
/// Without statistics, the partitions read are taken to hold at most this many times the mean partition's rows
/// (assumed).
const MOST_UNEVEN: f64 = 2.0;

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
        let levels = partitioning
            .levels
            .iter()
            .zip(&summary.levels)
            .map(|(level, summary)| self.count_partitions(partitioning, level, summary));
        let counts = levels.fold(PartitionCounts::UNPARTITIONED, PartitionCounts::combined_with);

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
        scan.read.partitions = Some(counts.surviving);
        scan.rows *= share;
        scan.stored_rows = scan.rows;
        scan.partitions = summary.collected.unwrap_or(f64::MAX).min(counts.read).min(scan.rows).max(1.0);
    }

    fn count_partitions(&self, partitioning: &Partitioning, level: &Level, summary: &LevelSummary) -> PartitionCounts {
        let LevelSummary { defined, populated, .. } = *summary;
        let mut surviving = defined;
        if !self.conditions.is_empty()
            && let Some(columns) = self.columns(&summary.columns)
        {
            let wanted = |scalar| self.ranges(partitioning.counterpart(scalar, self.query.symbols, self.source)?);
            surviving = partitioning.surviving(level, &wanted).count();
            // A parameter rules out no partition in advance, but reaches only one.
            if let Some(values) = columns.iter().map(|&column| self.named_values(column)).product::<Option<f64>>() {
                surviving = surviving.min(values as u64);
            }
        }
        PartitionCounts { defined, surviving, populated, read: populated.min(surviving as f64) }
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
