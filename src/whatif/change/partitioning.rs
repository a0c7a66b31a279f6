//! The same ranges, cut into more or fewer partitions. Their bounds stay as written, empty partitions included.

use itertools::Itertools;
use spoolcast_algebra::{MICROSECONDS_A_DAY, TableId, Value};
use spoolcast_catalog::{Catalog, Level, RangeSpec, Table};
use spoolcast_sql::PartitioningText;

use super::Change;
use super::design::illegal;
use crate::input::{Error, Result};

/// Steps of months need a start that every month has (assumed).
const LAST_DAY_OF_EVERY_MONTH: i8 = 28;

/// The partitionings that a table could have with fewer partitions, finest first: each RANGE_N level by the next
/// larger steps (week, month, quarter, year; or tenfold), each level left out, and last none at all.
pub fn coarser_partitionings(catalog: &Catalog, id: TableId) -> Vec<Change> {
    let table = catalog.table(id);
    let Some(old) = &table.partitioning else { return Vec::new() };
    if table.column_partitioned {
        return Vec::new();
    }
    let mut texts = Vec::new();
    if let Ok(text) = PartitioningText::of(old) {
        for (at, level) in old.levels.iter().enumerate() {
            let steps = match first_step(level) {
                Some(&Value::Integer(each)) if !is_dated(level) => {
                    [10, 100, 1000].map(|times| Value::Integer(each.saturating_mul(times))).to_vec()
                }
                _ => calendar_steps(&text, at, level),
            };
            texts.extend(steps.iter().map(|step| text.with_step(at, step)));
            texts.extend(text.without_level(at));
        }
    }
    let coarser = counted(catalog, table, texts).filter(|(count, _)| (2..old.count()).contains(count));
    let finest_first = coarser.sorted_by_key(|(count, _)| std::cmp::Reverse(*count)).map(|(_, text)| Some(text));
    finest_first.chain([None]).map(|by| Change::partitioning(&table.name, by.as_deref())).collect()
}

/// The partitionings in which one level over dates has smaller steps, each with its number of partitions.
pub(crate) fn finer_partitionings(catalog: &Catalog, table: &Table, level: usize) -> Vec<(u64, String)> {
    let Some(old) = &table.partitioning else { return Vec::new() };
    let Ok(text) = PartitioningText::of(old) else { return Vec::new() };
    let steps = calendar_steps(&text, level, &old.levels[level]);
    let texts = steps.iter().map(|step| text.with_step(level, step)).collect();
    counted(catalog, table, texts).filter(|(count, _)| *count > old.count()).collect()
}

/// The texts that are partitionings of the table, each with its number of partitions.
fn counted(catalog: &Catalog, table: &Table, texts: Vec<String>) -> impl Iterator<Item = (u64, String)> {
    texts.into_iter().unique().filter_map(|text| {
        let partitioning = spoolcast_sql::partitioning(catalog, table, &text).ok()??;
        Some((partitioning.count(), text))
    })
}

/// The steps that a level over dates could take; none for any other level.
fn calendar_steps(text: &PartitioningText, at: usize, level: &Level) -> Vec<Value> {
    if !is_dated(level) {
        return Vec::new();
    }
    let starts_early = |range: &RangeSpec| match range.start {
        Some(Value::Date(date)) => date.day() <= LAST_DAY_OF_EVERY_MONTH,
        Some(Value::Timestamp(moment)) => moment.day() <= LAST_DAY_OF_EVERY_MONTH,
        _ => false,
    };
    let is_monthly = stepped(level).all(|range| matches!(range.each, Some(Value::Months(_))));
    let mut steps = vec![days(1), days(7)];
    if is_monthly || (!text.follows_the_date(at) && stepped(level).all(starts_early)) {
        steps.extend([1, 3, 12].map(Value::Months));
    }
    steps
}

/// The table's partitioning with one more level.
pub(super) fn with_level(table: &Table, level: &str) -> Result<String> {
    let Some(old) = &table.partitioning else {
        if table.column_partitioned {
            return Err(Error::usage(format!("`{}` is partitioned by column: give all of its levels", table.name)));
        }
        return Ok(level.to_owned());
    };
    if old.levels.iter().any(|level| matches!(level, Level::Expression(_))) {
        let why = "is partitioned by an expression, and each of several levels must be a RANGE_N or CASE_N";
        return Err(illegal(format!("`{}` {why}", table.name)));
    }
    Ok(PartitioningText::of(old)?.with_level(level))
}

/// The table's partitioning with about `count` partitions in its first RANGE_N level that has steps.
pub(super) fn cut_into(table: &Table, count: u64) -> Result<String> {
    let refused = || Error::usage(format!("`{}` has no RANGE_N with EACH over dates or whole numbers", table.name));
    let old = table.partitioning.as_ref().ok_or_else(refused)?;
    let at = old.levels.iter().position(|level| first_step(level).is_some()).ok_or_else(refused)?;
    let length = |range: &RangeSpec| Some(range.end.as_ref()?.position()? - range.start.as_ref()?.position()? + 1.0);
    let whole: f64 = stepped(&old.levels[at]).map(length).sum::<Option<_>>().ok_or_else(refused)?;
    if count == 0 {
        return Err(Error::usage(format!("`{}` cannot have 0 partitions", table.name)));
    }
    let step = (whole / count as f64).ceil().max(1.0) as i64;
    let each = if is_dated(&old.levels[at]) { days(step) } else { Value::Integer(step) };
    Ok(PartitioningText::of(old)?.with_step(at, &each))
}

fn days(count: i64) -> Value {
    Value::Microseconds(count.saturating_mul(MICROSECONDS_A_DAY))
}

/// The ranges of a level that have an EACH.
fn stepped(level: &Level) -> impl Iterator<Item = &RangeSpec> {
    let ranges = if let Level::Range { ranges, .. } = level { &ranges[..] } else { &[] };
    ranges.iter().filter(|range| range.each.is_some())
}

fn first_step(level: &Level) -> Option<&Value> {
    stepped(level).next()?.each.as_ref()
}

fn is_dated(level: &Level) -> bool {
    stepped(level).any(|range| matches!(range.start, Some(Value::Date(_) | Value::Timestamp(_))))
}
