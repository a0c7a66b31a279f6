//! What holds of a table's partitions whatever the query. The catalog works it out when the table or its statistics
//! change, so that planning does not count the same partitions for each reference to the table.

use itertools::Itertools;
use spoolcast_algebra::{Cut, Ranges, ScalarId};

use crate::partitioning::{Level, Partitioning};
use crate::statistics::{Statistics, Subject};

/// The partitions of a table, before any condition.
#[derive(Debug)]
pub struct PartitionSummary {
    /// As [`Partitioning::columns`].
    pub columns: Vec<usize>,
    /// One for each of [`Partitioning::levels`].
    pub levels: Vec<LevelSummary>,
    /// The populated partitions that statistics on PARTITION counted.
    pub collected: Option<f64>,
    /// The mean values that fit in a partition, if the only level is RANGE_N on a column of whole numbers or days.
    pub values_per_partition: Option<f64>,
}

/// The partitions of one level.
#[derive(Debug)]
pub struct LevelSummary {
    /// As [`Partitioning::level_columns`].
    pub columns: Vec<usize>,
    /// How many there are.
    pub defined: u64,
    /// How many can hold rows, by the statistics on those columns. At least 1.
    pub populated: f64,
}

impl PartitionSummary {
    pub(crate) fn new(partitioning: &Partitioning, statistics: &Statistics) -> Self {
        Self {
            columns: partitioning.columns(),
            levels: partitioning
                .levels
                .iter()
                .map(|level| LevelSummary::new(partitioning, level, statistics))
                .collect(),
            collected: statistics.about(&Subject::Partition).and_then(|statistic| statistic.distinct),
            values_per_partition: values_per_partition(partitioning),
        }
    }

    /// The distinct values of a lone partitioning column, by the statistic on PARTITION (manual, p. 135).
    pub fn inherited_distinct(&self, position: usize) -> Option<f64> {
        (self.columns == [position]).then_some(self.collected? * self.values_per_partition?)
    }
}

fn values_per_partition(partitioning: &Partitioning) -> Option<f64> {
    let [level @ Level::Range { subject, ranges, .. }] = &partitioning.levels[..] else { return None };
    partitioning.symbols.column(*subject)?;
    let ty = partitioning.symbols[*subject].ty;
    let low = Cut::Below(ranges.first()?.start.clone()?);
    let high = Cut::Above(ranges.last()?.end.clone()?);
    let all = Ranges::between(low, high, ty, ty.collation(ty));
    Some(all.count(ty)? / partitioning.surviving(level, &|_| Some(all.clone())).count().max(1) as f64)
}

impl LevelSummary {
    fn new(partitioning: &Partitioning, level: &Level, statistics: &Statistics) -> Self {
        let columns = partitioning.level_columns(level);
        let defined = partitioning.surviving(level, &|_| None).count();
        let mut populated = match level {
            Level::Range { .. } => {
                partitioning.surviving(level, &|scalar| collected_range(partitioning, statistics, scalar)).count()
            }
            _ => defined,
        } as f64;
        let ascending = columns.iter().copied().sorted().collect_vec();
        if let Some(values) = statistics.on(&ascending).and_then(|statistic| statistic.distinct) {
            populated = populated.min(values);
        }
        Self { columns, defined, populated: populated.max(1.0) }
    }
}

/// The least to the greatest value that statistics found in a partitioning column.
fn collected_range(partitioning: &Partitioning, statistics: &Statistics, column: ScalarId) -> Option<Ranges> {
    let symbols = &partitioning.symbols;
    let (_, position) = symbols.position(symbols.column(column)?)?;
    let statistic = statistics.on(&[position])?;
    let low = Cut::Below(statistic.min.clone()?);
    let high = Cut::Above(statistic.max.clone()?);
    Some(Ranges::between(low, high, symbols[column].ty, symbols.collation(column, column)))
}
