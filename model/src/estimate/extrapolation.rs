//! Stale statistics: how a column's values have changed with its table's size (manual, pp. 167, 175).

use spoolcast_algebra::{DataType, SourceId, Value};
use spoolcast_catalog::Statistic;

use super::context::QueryContext;

/// A column with this many distinct values for each row counts as unique (documented).
pub(super) const NEARLY_UNIQUE: f64 = 0.95;

/// A statistic on dates is stale once its table has grown or shrunk by this fraction (assumed: the manual names no
/// threshold, and on p. 176 advises to collect again at this one).
const STALE_FROM: f64 = 0.1;

/// How a statistic's values have changed since it was collected.
///
/// Dates and nearly unique columns keep their rows for each value, and so gain or lose values. New ones follow the
/// greatest, as densely as the old ones lie, and dates reach no further than today. Other columns keep their values.
#[derive(Clone, Copy)]
pub(super) struct Extrapolation {
    /// The distinct values now over those then.
    pub factor: f64,
    /// How far the new values reach beyond the greatest, if there are any and their place is known.
    pub reach: Option<f64>,
    table_rows: f64,
}

impl Extrapolation {
    /// `ty` is the type of the statistic's subject. Several columns count as a DATE if one of them is.
    pub fn of(query: QueryContext, source: SourceId, statistic: &Statistic, ty: DataType) -> Extrapolation {
        let today = || Value::Date(query.catalog.system.current_date()).position();
        Extrapolation::until(today, query.table_rows(source), statistic, ty)
    }

    /// Whether a statistic has gained dates, so that it matters which day it is.
    pub fn has_new_dates(statistic: &Statistic, table_rows: impl FnOnce() -> f64) -> bool {
        matches!(statistic.max, Some(Value::Date(_) | Value::Timestamp(_)))
            && Extrapolation::until(|| None, table_rows(), statistic, DataType::Date).reach.is_some()
    }

    /// `last_day` gives the position that dates do not pass, if there is one.
    fn until(last_day: impl FnOnce() -> Option<f64>, table_rows: f64, statistic: &Statistic, ty: DataType) -> Self {
        let unchanged = Extrapolation { factor: 1.0, reach: None, table_rows };
        let collected_rows = statistic.rows.unwrap_or(table_rows).max(1.0);
        let growth = table_rows / collected_rows;
        let is_date = matches!(ty, DataType::Date | DataType::Timestamp { .. });
        let is_nearly_unique = statistic.distinct.is_some_and(|distinct| distinct >= NEARLY_UNIQUE * collected_rows);
        let is_stale_date = is_date && (growth - 1.0).abs() >= STALE_FROM;
        if !is_nearly_unique && !is_stale_date {
            return unchanged;
        }
        let scaled = Extrapolation { factor: growth, ..unchanged };
        if growth <= 1.0 {
            return scaled;
        }
        let position = |value: &Option<Value>| value.as_ref()?.position();
        let (Some(least), Some(greatest)) = (position(&statistic.min), position(&statistic.max)) else { return scaled };
        let width = greatest - least + 1.0;
        let mut reach = width * (growth - 1.0);
        if is_date && let Some(last_day) = last_day() {
            reach = reach.min(last_day - greatest);
        }
        match (reach > 0.0, is_nearly_unique) {
            (true, true) => Extrapolation { reach: Some(reach), ..scaled },
            (true, false) => Extrapolation { factor: 1.0 + reach / width, reach: Some(reach), table_rows },
            (false, true) => scaled,
            (false, false) => unchanged,
        }
    }

    /// The statistic's distinct values now.
    pub fn distinct(self, statistic: &Statistic) -> Option<f64> {
        Some((statistic.distinct? * self.factor).min(self.table_rows))
    }
}
