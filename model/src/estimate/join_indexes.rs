//! The statistics that join indexes and their tables lend each other (manual, pp. 135 to 137).

use spoolcast_algebra::{ColumnId, ColumnSet, Cut, Id, Name, PlanSpace, Query, Ranges, Rel, TableId};
use spoolcast_catalog::{Catalog, JoinIndex, Statistic, Statistics, Subject, TableEntry};

use super::context::{QueryContext, source_entries};
use super::derivation::{Derivation, DerivedRows};
use super::estimates::Estimates;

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

impl Derivation<'_> {
    /// Gives a class the rows that are estimated for it from a join index, if those are better founded. They are where
    /// the index has a row count of its own, which shows how its conditions hang together (manual, p. 136), or where
    /// its design says more of a condition on it, as its primary index does.
    #[inline]
    pub(super) fn count_by_join_index(&self, class: Id, derived: &mut DerivedRows) {
        // The alternatives that read a join index come last in their class.
        for member in self.query.classes.members(class)[1..].iter().rev() {
            let Rel::Keep { input, .. } = *member else { return };
            let Some((index, is_filtered)) = self.join_index_under(input) else { return };
            let lent = &self.estimates[input];
            let is_counted = !index.is_whole_copy() && self.query.catalog.statistics(index.table).row_count().is_some();
            if (is_counted && lent.confidence >= derived.confidence)
                || (is_filtered && lent.confidence > derived.confidence)
            {
                derived.rows = lent.exact;
                derived.confidence = lent.confidence;
                derived.is_guess = lent.is_guess;
            }
        }
    }

    /// The join index that a class takes its rows from, and whether it filters them.
    fn join_index_under(&self, mut class: Id) -> Option<(&JoinIndex, bool)> {
        let mut is_filtered = false;
        loop {
            let rel = self.query.first_member(class);
            if let Rel::Scan(source) = *rel {
                return Some((self.query.table(source).defined_as.as_ref()?, is_filtered));
            }
            is_filtered |= matches!(rel, Rel::Filter { .. });
            class = *rel.inputs().first()?;
        }
    }
}
