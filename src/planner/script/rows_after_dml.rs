//! What DML leaves behind for the statements after it: row counts, and the statistics that could be collected.

use spoolcast_algebra::{Action, Assignment, Origin, Query, Rel, TableId};
use spoolcast_catalog::{Catalog, Lifetime, Statistic, Subject};

use crate::planner::copied_columns::{listed_values, may_be_padded};
use crate::planner::planning::Planner;

/// Changes the target's row count by the statement's estimate, and returns a note on what that assumes, if anything.
pub(crate) fn estimate_rows_after(catalog: &mut Catalog, query: &Query) -> Option<&'static str> {
    let table = match query.action {
        Action::Insert { table, .. } => table,
        Action::Delete { target, .. } => query.symbols[target].table,
        Action::Merge { target, ref unmatched, upsert: false, .. } if !unmatched.is_empty() => {
            query.symbols[target].table
        }
        _ => return None,
    };
    let before = catalog.statistics(table).row_count();
    let changed = || Planner::default().plan(catalog, query.clone()).ok().map(|planned| planned.physical.rows);
    let (mut latent, mut note) = (None, None);
    let rows = match &query.action {
        Action::Delete { .. } if matches!(query.rels[query.root], Rel::Scan(_)) => 0.0,
        Action::Delete { .. } => (before? - changed()?).max(0.0),
        // Statistics given for a table that the script creates are of its finished rows.
        Action::Insert { creates: true, .. } if before.is_some() => return None,
        // One row says nothing of the size of a table that may have been there before the script.
        Action::Insert { creates: false, .. }
            if before.is_none() && query.symbols.sources().is_empty() && is_lasting(catalog, table) =>
        {
            return None;
        }
        Action::Insert { values, .. } => {
            let added = changed()?;
            latent = (before.unwrap_or(0.0) == 0.0).then(|| inherited(catalog, query, table, values, added));
            before.unwrap_or(0.0) + added
        }
        _ => {
            note = Some("later statements assume that as many rows as possible matched, and the rest were inserted");
            before.unwrap_or(0.0).max(changed()?)
        }
    };
    catalog.change_statistics(table, |statistics| {
        (statistics.rows, statistics.rows_estimated) = (Some(rows), true);
        statistics.latent = latent.unwrap_or_else(|| std::mem::take(&mut statistics.latent));
    });
    note
}

fn is_lasting(catalog: &Catalog, table: TableId) -> bool {
    catalog.table(table).lifetime == Lifetime::Permanent
}

/// The statistics of the columns that are constants or copies of a column with statistics, scaled to `rows`.
fn inherited(catalog: &Catalog, query: &Query, table: TableId, values: &[Assignment], rows: f64) -> Vec<Statistic> {
    let symbols = &query.symbols;
    let of = |assignment: &Assignment| {
        let subject = Subject::Columns(vec![catalog.table(table).columns[assignment.position].name.clone()]);
        let empty = Statistic { rows: Some(rows), ..Statistic::new(subject) };
        let mut column = assignment.value;
        while let Origin::Computed(scalar) = symbols[column].origin {
            if symbols[scalar].columns.is_empty() {
                let value =
                    symbols.eval_constant(scalar, catalog.system.today).ok().filter(|value| !value.is_null())?;
                let (min, max, mode) = (Some(value.clone()), Some(value.clone()), Some(value));
                return Some(Statistic {
                    distinct: Some(1.0),
                    nulls: Some(0.0),
                    mode_frequency: Some(rows),
                    min,
                    max,
                    mode,
                    ..empty
                });
            }
            let is_cast = matches!(symbols[scalar].op, spoolcast_algebra::Op::Cast { .. });
            column = symbols.column(if is_cast { symbols[scalar].args[0] } else { scalar })?;
        }
        let (source, position) = symbols.position(column)?;
        let statistics = catalog.statistics(symbols[source].table);
        let known =
            statistics.on(&[position]).or_else(|| statistics.latent.iter().find(|it| it.positions == [position]))?;
        let share = rows / known.rows.or(statistics.row_count())?.max(1.0);
        let is_required = !catalog.table(symbols[source].table).columns[position].nullable;
        let nulls = if may_be_padded(query, column) {
            None
        } else if is_required {
            Some(0.0)
        } else {
            known.nulls.map(|nulls| nulls * share)
        };
        if let Some(values) = listed_values(query, column) {
            return Some(Statistic { distinct: Some((values as f64).min(rows)), nulls, ..empty });
        }
        Some(Statistic {
            distinct: known.distinct.map(|distinct| distinct.min(rows)),
            nulls,
            mode_frequency: known.mode_frequency.map(|frequency| (frequency * share).max(1.0)),
            mode: known.mode.clone(),
            min: known.min.clone(),
            max: known.max.clone(),
            ..empty
        })
    };
    values.iter().filter_map(of).collect()
}
