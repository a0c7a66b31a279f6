//! How evenly some columns would spread a table over the AMPs, as its primary index.

use itertools::Itertools;
use spoolcast_algebra::{ColumnId, Query, TableId};
use spoolcast_catalog::{Catalog, Statistic};

use crate::planner::{listed_values, may_be_padded};

/// The most that a proposed primary index may put on one AMP, over the mean (assumed).
pub(crate) const TOLERATED_SKEW: f64 = 1.5;
/// Below this, a measured spread needs no check on the real system (assumed).
const EVEN_SKEW: f64 = 1.1;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Spread {
    /// The fullest AMP's rows over those that it would have if every row had a value of its own.
    pub skew: f64,
    pub rows_per_value: f64,
    /// Whether a key or collected frequencies show it, and not only a count of values or an estimate.
    is_measured: bool,
}

impl Spread {
    /// `None` if neither a key nor a statistic tells. More columns spread at least as well as any of them.
    pub fn of(catalog: &Catalog, id: TableId, columns: &[usize]) -> Option<Self> {
        let table = catalog.table(id);
        let is_among = |part: &[usize]| !part.is_empty() && part.iter().all(|at| columns.contains(at));
        if table.is_unique_on(|at| columns.contains(&at)) {
            return Some(Self { skew: 1.0, rows_per_value: 1.0, is_measured: true });
        }
        let statistics = catalog.statistics(id);
        let amps = f64::from(catalog.system.amps);
        let spread_by = |statistic: &Statistic| {
            if !is_among(&statistic.positions) {
                return None;
            }
            let rows = statistic.rows.or(statistics.row_count())?;
            let rows_per_value = rows / statistic.distinct?.max(1.0);
            Some(Self { skew: skew(statistic, rows, amps)?, rows_per_value, is_measured: false })
        };
        let knows_nulls = |statistic: &Statistic| {
            statistic.nulls.is_some() || statistic.positions.iter().all(|&at| !table.columns[at].nullable)
        };
        let collected = statistics.collected.iter().filter_map(|statistic| {
            let spread = spread_by(statistic)?;
            Some(Self { is_measured: knows_nulls(statistic) && statistic.mode_frequency.is_some(), ..spread })
        });
        // An estimate has no count of NULLs where an outer join may have filled the column with them.
        let latent = statistics.latent.iter().filter_map(|statistic| {
            let spread = spread_by(statistic)?;
            if knows_nulls(statistic) { Some(spread) } else { None }
        });
        collected.chain(latent).min_by(|a, b| a.skew.total_cmp(&b.skew))
    }

    pub fn is_surely_even(self) -> bool {
        self.is_measured && self.skew < EVEN_SKEW
    }
}

/// Whether some columns of a query's rows are known to make a good primary index: they copy columns that spread their
/// own table well, and the query neither fixes nor pads those.
pub(crate) fn spreads_result(catalog: &Catalog, query: &Query, columns: &[ColumnId]) -> bool {
    let intact = columns.iter().filter(|&&it| listed_values(query, it).is_none() && !may_be_padded(query, it));
    let by_source = intact.filter_map(|&column| query.symbols.position(column)).into_group_map();
    by_source.into_iter().any(|(source, positions)| {
        let id = query.symbols[source].table;
        // The keys of a small table are few, however many rows a join repeats them in.
        let rows = catalog.statistics(id).row_count().unwrap_or(0.0);
        let amps = f64::from(catalog.system.amps);
        Spread::of(catalog, id, &positions).is_some_and(|spread| spread.skew * by_chance(rows, amps) <= TOLERATED_SKEW)
    })
}

/// Of `lots` equal lots that fall at random, the fullest AMP gets about this many times its share.
fn by_chance(lots: f64, amps: f64) -> f64 {
    // The expected greatest of as many normal draws as there are AMPs, in standard deviations.
    let greatest = ((2.0 * amps.ln()).sqrt() - 0.5).max(0.0);
    1.0 + greatest * (amps / lots).sqrt()
}

/// The commonest value lands on one AMP, and the others fall at random.
fn skew(statistic: &Statistic, rows: f64, amps: f64) -> Option<f64> {
    // Figures from an empty table say nothing of the rows to come.
    if rows < 1.0 {
        return None;
    }
    let values = statistic.distinct?.clamp(1.0, rows);
    let commonest = statistic.mode_frequency.unwrap_or(rows / values).max(statistic.nulls.unwrap_or(0.0));
    let piled = (commonest - 1.0).max(0.0) / rows * (amps - 1.0);
    Some((by_chance(values, amps) + piled) / by_chance(rows, amps))
}
