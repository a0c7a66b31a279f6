//! Changes to what is known of a table's rows.

use std::ops::RangeInclusive;

use spoolcast_algebra::TableId;
use spoolcast_catalog::{Catalog, Statistic, Statistics, Subject, Table};

use super::{TableChange, same_columns, some_positions};
use crate::input::{Error, ErrorKind, Result};

/// A column with this many values for each row is taken for a key, or part of one, that grows with its table.
const KEY_LIKE: f64 = 0.1;
const MOST_ROWS: f64 = 1e18;

/// The table's statistics after a change to them.
pub(super) fn changed(catalog: &Catalog, id: TableId, change: &TableChange) -> Result<Statistics> {
    let (table, mut statistics) = (catalog.table(id), Statistics::clone(catalog.statistics(id)));
    let rows = statistics.row_count().unwrap_or(catalog.system.default_rows);
    let within = |what: &str, value: f64, range: RangeInclusive<f64>| match range.contains(&value) {
        true => Ok(value),
        false => {
            let (name, (low, high)) = (&table.name, range.into_inner());
            Err(Error::usage(format!("the {what} of `{name}` must be from {low} to {high}, not {value}")))
        }
    };
    match change {
        &TableChange::Rows(new) => resize(&mut statistics, rows, within("rows", new, 0.0..=MOST_ROWS)?),
        &TableChange::Scale(factor) => resize(&mut statistics, rows, within("rows", rows * factor, 0.0..=MOST_ROWS)?),
        TableChange::Distinct(columns, distinct) => {
            let distinct = within("distinct values", *distinct, 1.0..=rows.max(1.0))?;
            restate(table, &mut statistics, columns, rows, |statistic| {
                let filled = rows - statistic.nulls.unwrap_or(0.0);
                (statistic.distinct, statistic.mode_frequency) = (Some(distinct), Some((filled / distinct).ceil()));
            })?;
        }
        TableChange::Skew(columns, share) => {
            let frequency = (within("share of the most frequent value", *share, 0.0..=1.0)? * rows).ceil().max(1.0);
            refuse_key(table, columns, frequency)?;
            restate(table, &mut statistics, columns, rows, |statistic| {
                statistic.nulls = statistic.nulls.map(|nulls| nulls.min(rows - frequency).max(0.0));
                statistic.distinct = statistic.distinct.map(|distinct| distinct.min(rows - frequency + 1.0).max(1.0));
                statistic.mode_frequency = Some(frequency);
            })?;
        }
        TableChange::Nulls(columns, share) => {
            let nulls = (within("share of NULLs", *share, 0.0..=1.0)? * rows).round();
            refuse_key(table, columns, nulls)?;
            if nulls > 0.0 && some_positions(table, columns)?.iter().all(|&at| !table.columns[at].nullable) {
                return Err(Error::usage(format!("`{}` of `{}` is NOT NULL", columns.join(", "), table.name)));
            }
            restate(table, &mut statistics, columns, rows, |statistic| {
                let kept = (rows - nulls) / (rows - statistic.nulls.unwrap_or(0.0)).max(1.0);
                statistic.mode_frequency = statistic.mode_frequency.map(|frequency| (frequency * kept).ceil());
                statistic.distinct = statistic.distinct.map(|distinct| distinct.min(rows - nulls));
                statistic.nulls = Some(nulls);
            })?;
        }
        TableChange::CollectStatistics(columns) => statistics.collect(&subject(table, columns)?),
        TableChange::DropStatistics(columns) => {
            let subject = (!columns.is_empty()).then(|| subject(table, columns)).transpose()?;
            if let Some(subject) = subject.as_ref().filter(|subject| statistics.about(subject).is_none()) {
                return Err(Error::new(ErrorKind::Name, format!("`{}` has no statistics on ({subject})", table.name)));
            }
            // What was dropped stays latent, so that collecting it again brings it back.
            let is_dropped = |it: &mut Statistic| subject.as_ref().is_none_or(|subject| subject.is_same(&it.subject));
            statistics.rows = statistics.row_count();
            let dropped: Vec<_> = statistics.collected.extract_if(.., is_dropped).collect();
            statistics.latent.retain(|old| !dropped.iter().any(|new| new.subject.is_same(&old.subject)));
            statistics.latent.extend(dropped);
        }
        _ => {}
    }
    Ok(statistics)
}

fn subject(table: &Table, columns: &[String]) -> Result<Subject> {
    Ok(Subject::Columns(some_positions(table, columns)?.iter().map(|&at| table.columns[at].name.clone()).collect()))
}

/// A unique index allows one row for each value.
fn refuse_key(table: &Table, columns: &[String], alike: f64) -> Result<()> {
    let positions = some_positions(table, columns)?;
    match alike > 1.0 && table.keys().any(|key| same_columns(key, &positions)) {
        true => Err(Error::usage(format!("`{}` is a unique key of `{}`", columns.join(", "), table.name))),
        false => Ok(()),
    }
}

/// Changes the statistic on some columns, or a new one. Its histogram would contradict the change, and goes.
fn restate(
    table: &Table,
    statistics: &mut Statistics,
    columns: &[String],
    rows: f64,
    change: impl FnOnce(&mut Statistic),
) -> Result<()> {
    let subject = subject(table, columns)?;
    let mut statistic = statistics.about(&subject).cloned().unwrap_or_else(|| Statistic::new(subject));
    let counted = statistic.rows.unwrap_or(rows);
    scale(&mut statistic, rows / counted.max(1.0), counted);
    (statistic.rows, statistic.frequent, statistic.intervals) = (Some(rows), Vec::new(), Vec::new());
    change(&mut statistic);
    statistics.insert(statistic);
    let positions = some_positions(table, columns)?;
    statistics.skew.take_if(|_| table.primary_index.as_ref().is_some_and(|it| same_columns(&it.columns, &positions)));
    Ok(())
}

fn resize(statistics: &mut Statistics, old: f64, new: f64) {
    let factor = new / old.max(1.0);
    (statistics.rows, statistics.bytes) = (Some(new.round()), statistics.bytes.map(|bytes| bytes * factor));
    for statistic in statistics.collected.iter_mut().chain(&mut statistics.latent) {
        scale(statistic, factor, statistic.rows.unwrap_or(old));
    }
}

/// Makes a statistic of `rows` rows one of `factor` times as many.
fn scale(statistic: &mut Statistic, factor: f64, rows: f64) {
    let distinct = statistic.distinct.unwrap_or(0.0);
    let is_key = distinct >= KEY_LIKE * rows && statistic.subject != Subject::Partition;
    let values = if is_key { factor } else { (rows * factor / distinct.max(1.0)).min(1.0) };
    let each = if values > 0.0 { factor / values } else { 0.0 };
    let times = |count: &mut f64, by: f64| *count = (*count * by).round().max(count.min(1.0).min(factor.ceil()));
    statistic.rows.iter_mut().chain(&mut statistic.nulls).for_each(|count| *count = (*count * factor).round());
    statistic.distinct.iter_mut().for_each(|count| times(count, values));
    let frequent = statistic.frequent.iter_mut().map(|(_, frequency)| frequency);
    statistic.mode_frequency.iter_mut().chain(frequent).for_each(|count| times(count, each));
    for interval in &mut statistic.intervals {
        // The rows that a key's mode does not gain go to the new values beside it.
        interval.other_rows = ((interval.other_rows + interval.mode_frequency) * factor).round();
        interval.other_values = ((interval.other_values + 1.0) * values - 1.0).round().max(0.0);
        times(&mut interval.mode_frequency, each);
        interval.other_rows = (interval.other_rows - interval.mode_frequency).max(0.0);
    }
}
