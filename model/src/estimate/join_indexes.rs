//! The statistics that join indexes and their tables lend each other (manual, pp. 135 to 137).

use spoolcast_algebra::{ColumnId, ColumnSet, Cut, Id, Name, PlanSpace, Query, Ranges, Rel, TableId};
use spoolcast_catalog::{Catalog, JoinIndex, Statistic, Statistics, Subject, TableEntry};

use super::context::{QueryContext, source_entries};
use super::estimates::Estimates;
use crate::steps::Confidence;

/// A table's or a join index's entry, with the statistics that it lacks and can inherit.
pub(super) fn entry_with_inherited(catalog: &Catalog, id: TableId) -> TableEntry {
    let entry = catalog.entry(id);
    if entry.table.defined_as.is_none() && entry.table.join_indexes.is_empty() {
        return entry.clone();
    }
    let inherited = match &entry.table.defined_as {
        Some(index) => from_definition(catalog, index),
        None => from_copies(catalog, id),
    };
    let mut catalog = catalog.clone();
    catalog.change_statistics(id, |statistics| {
        if statistics.row_count().is_none() {
            statistics.rows = inherited.rows;
            statistics.rows_estimated = inherited.rows_estimated;
        }
        // A newer statistic must not change the row count that the table's own imply.
        statistics.rows = statistics.row_count();
        for statistic in inherited.collected {
            if statistics.about(&statistic.subject).is_none() {
                statistics.collected.push(statistic);
            }
        }
    });
    catalog.entry(id).clone()
}

/// What was collected on the join indexes that have one row for each of a table's.
fn from_copies(catalog: &Catalog, table: TableId) -> Statistics {
    let mut inherited = Statistics::default();
    for index in catalog.table(table).join_indexes.iter().filter(|index| index.is_whole_copy()) {
        let symbols = &index.definition.symbols;
        let collected = catalog.statistics(index.table);
        let name_in_table = |name: &Name| {
            let column = index.outputs()[catalog.table(index.table).position(name.as_str())?].column;
            symbols.position(column).map(|_| symbols[column].name.clone())
        };
        inherited.rows = inherited.rows.or(collected.row_count());
        inherited.collected.extend(collected.collected.iter().filter_map(|it| renamed(it, name_in_table)));
    }
    inherited
}

/// A statistic on columns, under their other names.
fn renamed(statistic: &Statistic, name: impl Fn(&Name) -> Option<Name>) -> Option<Statistic> {
    let Subject::Columns(names) = &statistic.subject else { return None };
    Some(Statistic { subject: Subject::Columns(names.iter().map(name).collect::<Option<_>>()?), ..statistic.clone() })
}

/// A join index's rows as its definition is estimated, and its tables' statistics scaled to those. Only a whole copy
/// of one table is documented to inherit them; for any other index this stands in for a sample of its rows.
fn from_definition(catalog: &Catalog, index: &JoinIndex) -> Statistics {
    let space = PlanSpace::from(Query::clone(&index.definition));
    let sources = source_entries(&space.symbols, catalog);
    let query = QueryContext {
        symbols: &space.symbols,
        classes: &space.rels,
        definitions: &space.definitions,
        catalog,
        sources: &sources,
    };
    let estimates = Estimates::new(query, |_, _| None);
    let rows = catalog.statistics(index.table).row_count().unwrap_or(estimates[space.root].rows());
    let is_grouped = space.rels.members.iter().any(|rel| matches!(rel, Rel::Aggregate { .. }));
    let columns = &catalog.table(index.table).columns;

    let mut inherited =
        Statistics { rows: Some(rows), rows_estimated: !index.is_whole_copy(), ..Statistics::default() };
    for (source, entry) in space.symbols.sources().iter().zip(sources.iter()) {
        let named = |name: &Name| source.columns.iter().find(|&column| space.symbols[column].name == *name);
        let name_in_index = |name: &Name| {
            let column = named(name)?;
            Some(columns[index.outputs().iter().position(|output| output.column == column)?].name.clone())
        };
        for known in &entry.statistics.collected {
            let (Some(mut statistic), Subject::Columns(names)) = (renamed(known, name_in_index), &known.subject) else {
                continue;
            };
            if !index.is_whole_copy() {
                let keys: ColumnSet = names.iter().filter_map(named).collect();
                let values = estimates.grouped(query, space.root, &keys).0;
                let kept =
                    names.iter().find_map(named).filter(|_| names.len() == 1).and_then(|it| kept_values(&space, it));
                statistic = resized(statistic, rows, values, kept.as_ref(), is_grouped);
            }
            inherited.collected.push(statistic);
        }
    }
    inherited
}

/// The values of a column that a definition's WHERE lets through, if it says.
fn kept_values(definition: &PlanSpace, column: ColumnId) -> Option<Ranges> {
    let symbols = &definition.symbols;
    definition.rels.members.iter().find_map(|rel| match *rel {
        Rel::Filter { condition, .. } => symbols.ranges_of(symbols.read(column), condition),
        _ => None,
    })
}

/// A table's statistic for a join index of so many rows and distinct values. Where the index groups or filters the
/// column, its frequencies are not the table's, and only its bounds are kept.
fn resized(known: Statistic, rows: f64, values: f64, kept: Option<&Ranges>, is_grouped: bool) -> Statistic {
    let share = rows / known.rows.unwrap_or(rows).max(1.0);
    let distinct = known.distinct.map(|distinct| distinct.min(values));
    if is_grouped || kept.is_some() {
        let bound = |cut: Option<&Cut>| cut.and_then(|cut| cut.value().cloned());
        let least = bound(kept.and_then(|kept| kept.spans.first()).map(|span| &span.low));
        let greatest = bound(kept.and_then(|kept| kept.spans.last()).map(|span| &span.high));
        let (min, max) = (least.or(known.min), greatest.or(known.max));
        return Statistic { rows: Some(rows), distinct, nulls: Some(0.0), min, max, ..Statistic::new(known.subject) };
    }
    let mut resized = Statistic {
        rows: Some(rows),
        distinct,
        nulls: known.nulls.map(|nulls| nulls * share),
        mode_frequency: known.mode_frequency.map(|frequency| (frequency * share).max(1.0)),
        mode: known.mode,
        min: known.min,
        max: known.max,
        frequent: known.frequent,
        intervals: known.intervals,
        ..Statistic::new(known.subject)
    };
    for (_, frequency) in &mut resized.frequent {
        *frequency *= share;
    }
    for interval in &mut resized.intervals {
        interval.mode_frequency *= share;
        interval.other_rows *= share;
    }
    resized
}

/// `adjust`, after one table under conditions has taken its rows from a sparse join index that holds them, if that has
/// a row count of its own. The count shows how the conditions hang together.
pub(crate) fn counting_by_sparse_indexes(
    query: QueryContext,
    mut adjust: impl FnMut(Id, f64) -> Option<(f64, Confidence)>,
) -> impl FnMut(Id, f64) -> Option<(f64, Confidence)> {
    let is_counted = move |entry: &TableEntry| {
        entry.table.defined_as.as_ref().is_some_and(|index| {
            let is_sparse = |rel: &Rel| matches!(rel, Rel::Scan(_) | Rel::Filter { .. } | Rel::Project { .. });
            let own = query.catalog.statistics(index.table);
            !index.is_whole_copy() && index.definition.rels.0.iter().all(is_sparse) && own.row_count().is_some()
        })
    };
    let has_counted_index = query.sources.iter().any(is_counted);
    // For each class so far, its rows and how sure they are, if they come from such an index.
    let mut counted: Vec<Option<(f64, Confidence)>> = Vec::new();
    move |class, rows| {
        if !has_counted_index {
            return adjust(class, rows);
        }
        let of = |input: Id| counted[usize::from(input)];
        let members = query.classes.members(class);
        let own = match members[0] {
            Rel::Scan(source) => is_counted(&query.sources[source.0 as usize]).then_some((rows, Confidence::High)),
            Rel::Filter { input, .. } | Rel::Join { inputs: [input, _], .. } => {
                of(input).map(|_| (rows, Confidence::No))
            }
            Rel::Project { input, .. } => of(input),
            _ => None,
        };
        let lent = members[1..].iter().find_map(|member| match *member {
            Rel::Keep { input, .. } => of(input),
            _ => None,
        });
        counted.push(own);
        adjust(class, lent.map_or(rows, |(rows, _)| rows)).or(lent)
    }
}
