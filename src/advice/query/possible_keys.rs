//! What statistics say against a key.

use spoolcast_catalog::{Statistic, Statistics};

/// Whether a table's statistics leave it possible that no two of its rows agree on the columns at `positions`.
pub(in crate::advice) fn could_be_key(statistics: &Statistics, positions: &[usize]) -> bool {
    /// A sampled or older statistic may count this share of a key's values (assumed).
    const LEAST_SHARE_COUNTED: f64 = 0.9;
    let Some(rows) = statistics.row_count() else { return true };
    let values = |statistic: &Statistic| Some(statistic.distinct? + statistic.nulls.unwrap_or(0.0));
    let wider = statistics.collected.iter().filter(|it| positions.iter().all(|at| it.positions.contains(at)));
    let combinations: Option<f64> = positions.iter().map(|&at| values(statistics.on(&[at])?)).product();
    wider.filter_map(values).chain(combinations).all(|most| most >= LEAST_SHARE_COUNTED * rows)
}
