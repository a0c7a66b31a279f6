//! Changes to what is known of a table's rows.

use std::ops::RangeInclusive;

use spoolcast_algebra::TableId;
use spoolcast_catalog::{Catalog, Interval, Statistic, Statistics, Subject, Table};

use super::{TableChange, same_columns, some_positions};
use crate::input::{Error, ErrorKind, Result};

/// A column with this many values for each row is taken for a key, or part of one, that grows with its table.
const KEY_LIKE: f64 = 0.1;
/// Far past any real table, and within a 64-bit count.
const MOST_ROWS: f64 = 1e18;

/// The table's statistics after a change to them.
pub(super) fn changed(catalog: &Catalog, id: TableId, change: &TableChange) -> Result<Statistics> {
    let table = catalog.table(id);
    let mut statistics = Statistics::clone(catalog.statistics(id));
    let rows = statistics.row_count().unwrap_or(catalog.system.default_rows);
    let mut edit = StatisticsEdit { table, statistics: &mut statistics, rows };
    match change {
        TableChange::Rows(new) => edit.resize(*new)?,
        TableChange::Scale(factor) => edit.resize(rows * factor)?,
        TableChange::Distinct(columns, values) => edit.set_distinct(columns, *values)?,
        TableChange::Skew(columns, share) => edit.set_skew(columns, *share)?,
        TableChange::Nulls(columns, share) => edit.set_nulls(columns, *share)?,
        TableChange::CollectStatistics(columns) => statistics.collect(&subject(table, columns)?),
        TableChange::DropStatistics(columns) => edit.drop_statistics(columns)?,
        _ => unreachable!("{change:?} is no change of statistics"),
    }
    Ok(statistics)
}

/// The statistics of one table, while they are changed.
struct StatisticsEdit<'a> {
    table: &'a Table,
    statistics: &'a mut Statistics,
    /// Before the change.
    rows: f64,
}

impl StatisticsEdit<'_> {
    fn resize(&mut self, new_rows: f64) -> Result<()> {
        self.check_range("rows", new_rows, 0.0..=MOST_ROWS)?;
        let factor = new_rows / self.rows.max(1.0);
        let statistics = &mut *self.statistics;
        statistics.rows = Some(new_rows.round());
        statistics.bytes = statistics.bytes.map(|bytes| bytes * factor);
        for statistic in statistics.collected.iter_mut().chain(&mut statistics.latent) {
            scale(statistic, factor, statistic.rows.unwrap_or(self.rows));
        }
        Ok(())
    }

    fn set_distinct(&mut self, columns: &[String], values: f64) -> Result<()> {
        let rows = self.rows;
        self.check_range("distinct values", values, 1.0..=rows.max(1.0))?;
        self.restate(columns, |statistic| {
            let filled = rows - statistic.nulls.unwrap_or(0.0);
            statistic.distinct = Some(values);
            statistic.mode_frequency = Some((filled / values).ceil());
        })
    }

    fn set_skew(&mut self, columns: &[String], share: f64) -> Result<()> {
        let rows = self.rows;
        self.check_range("share of the most frequent value", share, 0.0..=1.0)?;
        let frequency = (share * rows).ceil().max(1.0);
        self.refuse_key(columns, frequency)?;
        self.restate(columns, |statistic| {
            statistic.nulls = statistic.nulls.map(|nulls| nulls.min(rows - frequency).max(0.0));
            statistic.distinct = statistic.distinct.map(|distinct| distinct.min(rows - frequency + 1.0).max(1.0));
            statistic.mode_frequency = Some(frequency);
        })
    }

    fn set_nulls(&mut self, columns: &[String], share: f64) -> Result<()> {
        let Self { table, rows, .. } = *self;
        self.check_range("share of NULLs", share, 0.0..=1.0)?;
        let nulls = (share * rows).round();
        self.refuse_key(columns, nulls)?;
        if nulls > 0.0 && some_positions(table, columns)?.iter().all(|&at| !table.columns[at].nullable) {
            return Err(Error::usage(format!("`{}` of `{}` is NOT NULL", columns.join(", "), table.name)));
        }
        self.restate(columns, |statistic| {
            let kept = (rows - nulls) / (rows - statistic.nulls.unwrap_or(0.0)).max(1.0);
            statistic.mode_frequency = statistic.mode_frequency.map(|frequency| (frequency * kept).ceil());
            statistic.distinct = statistic.distinct.map(|distinct| distinct.min(rows - nulls));
            statistic.nulls = Some(nulls);
        })
    }

    /// What is dropped stays latent, so that collecting it again brings it back.
    fn drop_statistics(&mut self, columns: &[String]) -> Result<()> {
        let statistics = &mut *self.statistics;
        statistics.rows = statistics.row_count();
        let dropped: Vec<_> = if columns.is_empty() {
            std::mem::take(&mut statistics.collected)
        } else {
            let subject = subject(self.table, columns)?;
            if statistics.about(&subject).is_none() {
                let message = format!("`{}` has no statistics on ({subject})", self.table.name);
                return Err(Error::new(ErrorKind::Name, message));
            }
            statistics.collected.extract_if(.., |statistic| subject.is_same(&statistic.subject)).collect()
        };
        statistics.latent.retain(|old| !dropped.iter().any(|new| new.subject.is_same(&old.subject)));
        statistics.latent.extend(dropped);
        Ok(())
    }

    /// Changes the statistic on some columns, or a new one. Its histogram would contradict the change, and goes.
    fn restate(&mut self, columns: &[String], change: impl FnOnce(&mut Statistic)) -> Result<()> {
        let subject = subject(self.table, columns)?;
        let mut statistic = self.statistics.about(&subject).cloned().unwrap_or_else(|| Statistic::new(subject));
        let counted = statistic.rows.unwrap_or(self.rows);
        scale(&mut statistic, self.rows / counted.max(1.0), counted);
        statistic.rows = Some(self.rows);
        statistic.frequent.clear();
        statistic.intervals.clear();
        statistic.joint = Default::default();
        change(&mut statistic);
        self.statistics.insert(statistic);
        // So would the skew that was measured for the table, if these columns place its rows.
        let positions = some_positions(self.table, columns)?;
        if self.table.primary_index.as_ref().is_some_and(|index| same_columns(&index.columns, &positions)) {
            self.statistics.skew = None;
        }
        Ok(())
    }

    fn check_range(&self, what: &str, value: f64, range: RangeInclusive<f64>) -> Result<()> {
        if range.contains(&value) {
            return Ok(());
        }
        let (low, high) = range.into_inner();
        Err(Error::usage(format!("the {what} of `{}` must be from {low} to {high}, not {value}", self.table.name)))
    }

    /// A unique index allows one row for each value.
    fn refuse_key(&self, columns: &[String], rows_alike: f64) -> Result<()> {
        let positions = some_positions(self.table, columns)?;
        if rows_alike > 1.0 && self.table.keys().any(|key| same_columns(key, &positions)) {
            return Err(Error::usage(format!("`{}` is a unique key of `{}`", columns.join(", "), self.table.name)));
        }
        Ok(())
    }
}

fn subject(table: &Table, columns: &[String]) -> Result<Subject> {
    Ok(Subject::Columns(some_positions(table, columns)?.iter().map(|&at| table.columns[at].name.clone()).collect()))
}

/// Makes a statistic of `rows` rows one of `factor` times as many.
fn scale(statistic: &mut Statistic, factor: f64, rows: f64) {
    let distinct = statistic.distinct.unwrap_or(0.0);
    let is_key = distinct >= KEY_LIKE * rows && statistic.subject != Subject::Partition;
    // Any other column keeps its values, for as long as there is a row for each.
    let values_factor = if is_key { factor } else { (rows * factor / distinct.max(1.0)).min(1.0) };
    let frequency_factor = if values_factor > 0.0 { factor / values_factor } else { 0.0 };
    // Rounding must not take a count to 0, unless the table is emptied.
    let scaled = |count: f64, by: f64| (count * by).round().max(count.min(1.0).min(factor.ceil()));

    statistic.rows = statistic.rows.map(|rows| (rows * factor).round());
    statistic.nulls = statistic.nulls.map(|nulls| (nulls * factor).round());
    statistic.distinct = statistic.distinct.map(|distinct| scaled(distinct, values_factor));
    statistic.mode_frequency = statistic.mode_frequency.map(|frequency| scaled(frequency, frequency_factor));
    let of_combinations = statistic.joint.frequent.iter_mut().map(|(_, frequency)| frequency);
    for frequency in statistic.frequent.iter_mut().map(|(_, frequency)| frequency).chain(of_combinations) {
        *frequency = scaled(*frequency, frequency_factor);
    }
    let of_values = statistic.intervals.iter_mut().map(counts_of);
    for [mode_frequency, other_values, other_rows] in
        of_values.chain(statistic.joint.intervals.iter_mut().map(counts_of))
    {
        // The rows that a key's mode does not gain go to the new values beside it.
        let all_rows = ((*other_rows + *mode_frequency) * factor).round();
        *other_values = ((*other_values + 1.0) * values_factor - 1.0).round().max(0.0);
        *mode_frequency = scaled(*mode_frequency, frequency_factor);
        *other_rows = (all_rows - *mode_frequency).max(0.0);
    }
}

fn counts_of<V>(interval: &mut Interval<V>) -> [&mut f64; 3] {
    [&mut interval.mode_frequency, &mut interval.other_values, &mut interval.other_rows]
}
