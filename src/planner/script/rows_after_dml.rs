//! What DML leaves behind for the statements after it: row counts, and the statistics that could be collected.

use spoolcast_algebra::{Action, Assignment, ColumnId, Op, Origin, Query, Rel, TableId, Value};
use spoolcast_catalog::{Catalog, Lifetime, Statistic, Statistics, Subject};

use crate::planner::copied_columns::{listed_values, may_be_padded};
use crate::planner::planning::{Planned, Planner};

const MERGE_NOTE: &str = "later statements assume that as many rows as possible matched, and the rest were inserted";

/// Padding counts once it gives an AMP this many times its share, so that no estimate makes a column look even.
const LEAST_SKEW_OF_PADDING: f64 = 2.0;

/// What came of estimating the rows that a statement leaves.
#[derive(Default)]
pub(crate) struct RowEstimate {
    /// What the new row count assumes.
    pub note: Option<&'static str>,
    /// The default planner's plan of the statement, if the estimate took one.
    pub planned: Option<Planned>,
}

/// Changes the row count of a statement's target by the statement's estimate.
pub(crate) fn estimate_rows_after(catalog: &mut Catalog, query: &Query) -> RowEstimate {
    let Some(table) = query.target() else { return RowEstimate::default() };
    if matches!(query.action, Action::Delete { .. }) && takes_every_row(catalog, query) {
        set_rows(catalog, table, 0.0);
        return RowEstimate::default();
    }
    if !changes_row_count(catalog, query, table) {
        return RowEstimate::default();
    }
    // Whoever asks for the statement's plan is told why there is none.
    let Ok(planned) = Planner::default().plan(catalog, query.clone()) else { return RowEstimate::default() };
    let before = catalog.statistics(table).row_count().unwrap_or(0.0);
    let changed = planned.physical.rows;
    let mut note = None;
    match &query.action {
        Action::Delete { .. } => {
            // An estimate does not show a table to be empty, which would open the fast path to it.
            let after = (before - changed).max(before.min(1.0));
            set_rows(catalog, table, after);
            purge_statistic(catalog, &planned.chosen(), table, after / before.max(1.0));
        }
        Action::Insert { values, .. } => {
            if before == 0.0 {
                let statistic = |value: &Assignment| {
                    let statistic = inherited(catalog, query, table, value, changed)?;
                    Some(with_padding(statistic, planned.prepared.padded_share(value.value), catalog.system.amps))
                };
                let latent = values.iter().filter_map(statistic).collect();
                catalog.change_statistics(table, |statistics| statistics.latent = latent);
            }
            set_rows(catalog, table, before + changed);
            undo_purges(catalog, query, table, values);
        }
        _ => {
            note = Some(MERGE_NOTE);
            set_rows(catalog, table, before.max(changed));
            undo_purges(catalog, query, table, &[]);
        }
    }
    RowEstimate { note, planned: Some(planned) }
}

/// Whether a statement has no condition, or one that always holds.
fn takes_every_row(catalog: &Catalog, query: &Query) -> bool {
    let is_whole_table = |query: &Query| matches!(rows_of(query), Rel::Scan(_));
    is_whole_table(query) || Planner::default().normalize(catalog, query.clone()).is_ok_and(|it| is_whole_table(&it))
}

/// The operator that decides which rows a statement has.
fn rows_of(query: &Query) -> &Rel {
    let mut id = query.root;
    while let Rel::Project { input, .. } | Rel::Keep { input, .. } | Rel::View { input, .. } = query.rels[id] {
        id = input;
    }
    &query.rels[id]
}

/// A DELETE of one column's lowest or highest values, such as old dates, moves that end of its statistic. The share
/// of the rows that is left would otherwise be spread over the values that are gone.
fn purge_statistic(catalog: &mut Catalog, delete: &Query, table: TableId, share_left: f64) {
    let symbols = &delete.symbols;
    let &Rel::Filter { condition, input } = rows_of(delete) else { return };
    let (Rel::Scan(_), Some((subject, deleted))) = (&delete.rels[input], symbols.ranges(condition)) else { return };
    let Some((_, position)) = symbols.column(subject).and_then(|column| symbols.position(column)) else { return };
    catalog.change_statistics(table, |statistics| {
        let all = statistics.collected.iter_mut().chain(&mut statistics.latent);
        for statistic in all.filter(|statistic| statistic.positions == [position]) {
            statistic.purge(&deleted.complement(), symbols[subject].ty, share_left);
        }
    });
}

/// New rows may bring purged values back, unless only old ones went and the `values` inserted are known to be newer.
fn undo_purges(catalog: &mut Catalog, query: &Query, table: TableId, values: &[Assignment]) {
    let Statistics { collected, latent, .. } = &**catalog.statistics(table);
    let is_undone = |statistic: &&Statistic| {
        let Some(before) = &statistic.before_purge else { return false };
        let inserted = values.iter().find(|value| statistic.positions == [value.position]);
        let least = inserted.and_then(|value| inherited(catalog, query, table, value, 1.0)?.min);
        before.max != statistic.max || least < statistic.min
    };
    let undone = collected.iter().chain(latent).filter(is_undone).map(|it| it.positions.clone()).collect::<Vec<_>>();
    if undone.is_empty() {
        return;
    }
    catalog.change_statistics(table, |statistics| {
        for statistic in statistics.collected.iter_mut().chain(&mut statistics.latent) {
            if let Some(before) = statistic.before_purge.take_if(|before| undone.contains(&before.positions)) {
                *statistic = *before;
            }
        }
    });
}

/// Whether the statement's estimate tells anything of the rows that `table` has afterwards.
fn changes_row_count(catalog: &Catalog, query: &Query, table: TableId) -> bool {
    let has_row_count = catalog.statistics(table).row_count().is_some();
    match &query.action {
        Action::Delete { .. } => has_row_count,
        // Statistics given for a table that the script creates are of its finished rows.
        Action::Insert { creates: true, .. } => !has_row_count,
        Action::Insert { creates: false, .. } => {
            // One row says nothing of the size of a table that may have been there before the script.
            let is_one_row = query.symbols.sources().is_empty();
            has_row_count || !is_one_row || catalog.table(table).lifetime != Lifetime::Permanent
        }
        Action::Merge { unmatched, upsert, .. } => !upsert && !unmatched.is_empty(),
        Action::Update { .. } | Action::Select { .. } | Action::CollectStatistics { .. } => false,
    }
}

fn set_rows(catalog: &mut Catalog, table: TableId, rows: f64) {
    catalog.change_statistics(table, |statistics| {
        statistics.rows = Some(rows);
        statistics.rows_estimated = true;
    });
}

/// The statistic of a column of `table` that is filled with `rows` constants, or copies of a column with statistics.
fn inherited(
    catalog: &Catalog,
    query: &Query,
    table: TableId,
    assignment: &Assignment,
    rows: f64,
) -> Option<Statistic> {
    let symbols = &query.symbols;
    let subject = Subject::Columns(vec![catalog.table(table).columns[assignment.position].name.clone()]);
    let blank = Statistic { rows: Some(rows), ..Statistic::new(subject) };
    let mut column = assignment.value;
    while let Origin::Computed(scalar) = symbols[column].origin {
        if symbols[scalar].columns.is_empty() {
            return of_constant(symbols.eval_constant(scalar, Some(catalog.system.current_date())).ok()?, blank);
        }
        let is_cast = matches!(symbols[scalar].op, Op::Cast { .. });
        column = symbols.column(if is_cast { symbols[scalar].args[0] } else { scalar })?;
    }
    of_copy(catalog, query, column, blank)
}

/// A copy has the skew of the NULLs that an outer join gave it. An estimate of few of those is no count, and is left out.
fn with_padding(statistic: Statistic, padded_share: f64, amps: u32) -> Statistic {
    let is_skewed = padded_share * f64::from(amps) >= LEAST_SKEW_OF_PADDING;
    if is_skewed { Statistic { nulls: statistic.rows.map(|rows| padded_share * rows), ..statistic } } else { statistic }
}

/// `blank` has the subject and the rows.
fn of_constant(value: Value, blank: Statistic) -> Option<Statistic> {
    if value.is_null() {
        return None;
    }
    Some(Statistic {
        distinct: Some(1.0),
        nulls: Some(0.0),
        mode_frequency: blank.rows,
        min: Some(value.clone()),
        max: Some(value.clone()),
        mode: Some(value),
        ..blank
    })
}

/// The statistic of the table's column that `column` is, scaled to the rows of `blank`.
fn of_copy(catalog: &Catalog, query: &Query, column: ColumnId, blank: Statistic) -> Option<Statistic> {
    let rows = blank.rows?;
    let (source, position) = query.symbols.position(column)?;
    let table = query.symbols[source].table;
    let statistics = catalog.statistics(table);
    let known =
        statistics.on(&[position]).or_else(|| statistics.latent.iter().find(|it| it.positions == [position]))?;
    let share = rows / known.rows.or(statistics.row_count())?.max(1.0);
    let nulls = if may_be_padded(query, column) {
        None
    } else if catalog.table(table).columns[position].nullable {
        known.nulls.map(|nulls| nulls * share)
    } else {
        Some(0.0)
    };
    if let Some(values) = listed_values(query, column) {
        return Some(Statistic { distinct: Some((values as f64).min(rows)), nulls, ..blank });
    }
    Some(Statistic {
        distinct: known.distinct.map(|distinct| distinct.min(rows)),
        nulls,
        mode_frequency: known.mode_frequency.map(|frequency| (frequency * share).max(1.0)),
        mode: known.mode.clone(),
        min: known.min.clone(),
        max: known.max.clone(),
        ..blank
    })
}
