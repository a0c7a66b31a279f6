//! What RANGE_N, and statistics on PARTITION, say of a partitioning column that has no statistics of its own.

use spoolcast_algebra::{Collation, Cut, DataType, Ranges, SourceId, Value};
use spoolcast_catalog::{Level, Partitioning, Partitions, Subject};

use super::context::QueryContext;
use super::histogram::Histogram;
use super::selectivity::fraction_of;
use super::values::Values;

/// A column that a level of its table's partitioning tests by ranges.
pub(super) struct PartitioningColumn<'q> {
    query: QueryContext<'q>,
    source: SourceId,
    ty: DataType,
    partitioning: &'q Partitioning,
    level: &'q Level,
}

impl<'q> QueryContext<'q> {
    /// The column that these are the values of, if it is one.
    pub(super) fn partitioning_column(self, values: &Values) -> Option<PartitioningColumn<'q>> {
        let column = values.origin?;
        let source = self.source_of(column)?;
        let partitioning = self.table(source).partitioning.as_ref()?;
        let level = partitioning.levels.iter().find(|level| match level {
            Level::Range { subject, .. } => partitioning.counterpart(*subject, self.symbols, source) == Some(column),
            _ => false,
        })?;
        Some(PartitioningColumn { query: self, source, ty: self.symbols[column].ty, partitioning, level })
    }
}

impl PartitioningColumn<'_> {
    pub fn share_of_one_partition(&self) -> f64 {
        1.0 / self.partitioning.surviving(self.level, &|_| None).count().max(1) as f64
    }

    /// The fraction of the level's partitions that hold values in the ranges.
    pub fn share_of_partitions(&self, ranges: &Ranges) -> f64 {
        self.reached(ranges).count() as f64 * self.share_of_one_partition()
    }

    /// The fraction of rows in the ranges, by the statistic on PARTITION, which a lone partitioning column inherits
    /// (manual, p. 135). Within the partitions reached, all values are taken to be equally frequent.
    pub fn counted_share(&self, ranges: &Ranges) -> Option<f64> {
        let values_in_each = self.query.partitions(self.source)?.values_per_partition?;
        let statistic = self.query.statistics(self.source).about(&Subject::Partition)?;
        let reached = self.reached(ranges);
        let histogram = Histogram::new(self.query, self.source, statistic, DataType::BigInt);
        let in_partitions = histogram.fraction_in(&numbers_of(&reached)).or_else(|| {
            Some(fraction_of(reached.count() as f64, statistic.distinct?)).filter(|_| ranges.count(self.ty).is_some())
        })?;
        let wanted = ranges.count(self.ty).unwrap_or(f64::INFINITY);
        Some(in_partitions * fraction_of(wanted, reached.count() as f64 * values_in_each))
    }

    fn reached(&self, ranges: &Ranges) -> Partitions {
        self.partitioning.surviving(self.level, &|_| Some(ranges.clone()))
    }
}

/// The values of PARTITION in some partitions. It counts from 1.
fn numbers_of(partitions: &Partitions) -> Ranges {
    let number = |number: u64| Value::Integer(i64::try_from(number).unwrap_or(i64::MAX));
    let between = |low, high| Ranges::between(low, high, DataType::BigInt, Collation::CaseSpecific);
    let runs: Vec<Ranges> =
        partitions.0.iter().map(|run| between(Cut::Above(number(run.start)), Cut::Above(number(run.end)))).collect();
    between(Cut::Top, Cut::Top).union(&runs)
}
