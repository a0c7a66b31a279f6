//! How much of a partitioned table the rows that a statement writes can lie in.

use spoolcast_algebra::{Assignment, ColumnId, Cut, Id, JoinKind, Ranges, Rel, ScalarId, TableId};

use super::maintenance::RowChange;
use crate::physical::costing::Costing;

/// The share of a table's populated partitions that a change reaches, if that is not all. New rows have `values`.
pub(super) fn share_reached(costing: &Costing, id: TableId, change: RowChange, values: &[Assignment]) -> Option<f64> {
    let summary = costing.query.catalog.entry(id).partitions.as_ref()?;
    // A row that moves may go anywhere.
    if change.assigns(&summary.columns) {
        return None;
    }
    let mut share: f64 = 0.0;
    if change.inserted > 0.0 {
        share = share_of(costing, id, &|position| Some(values.iter().find(|it| it.position == position)?.value))?;
    }
    if change.updated + change.deleted > 0.0 {
        let target = costing.prepared.space().action.changed_source()?;
        share = share.max(share_of(costing, id, &|position| costing.query.symbols.table_column(target, position))?);
    }
    (share < 1.0).then_some(share)
}

/// A level has no more partitions written than its columns have values, nor than the range of those values covers.
/// `column_at` gives the statement's column for each of the table's.
fn share_of(costing: &Costing, id: TableId, column_at: &dyn Fn(usize) -> Option<ColumnId>) -> Option<f64> {
    let entry = costing.query.catalog.entry(id);
    let partitioning = entry.table.partitioning.as_ref()?;
    let own = &partitioning.symbols;
    let range_of = |scalar: ScalarId| {
        let column = column_at(own.position(own.column(scalar)?)?.1)?;
        let is_alike = costing.query.symbols[costing.query.symbols.read(column)].ty == own[scalar].ty;
        range(costing, column).filter(|_| is_alike)
    };
    let root = costing.prepared.space().root;
    let values_at = |&position: &usize| column_at(position).map_or(f64::INFINITY, |it| distinct(costing, root, it));
    let mut share = 1.0;
    for (level, summary) in partitioning.levels.iter().zip(&entry.partitions.as_ref()?.levels) {
        let values: f64 = summary.columns.iter().map(values_at).product();
        let covered = partitioning.surviving(level, &range_of).count() as f64;
        share *= values.min(covered).clamp(1.0, summary.populated) / summary.populated;
    }
    Some(share)
}

/// What a table's column can hold, by its statistic and by the conditions on that table.
fn range(costing: &Costing, column: ColumnId) -> Option<Ranges> {
    let symbols = costing.query.symbols;
    let (source, _) = symbols.position(column)?;
    let subject = symbols.read(column);
    let collation = symbols.collation(subject, subject);
    let collected = costing.query.statistic(subject).and_then(|statistic| {
        let (low, high) = (Cut::Below(statistic.min.clone()?), Cut::Above(statistic.max.clone()?));
        Some(Ranges::between(low, high, symbols[subject].ty, collation))
    });
    let references = costing.prepared.tables().iter().filter(|table| table.source == source);
    let tested = references.flat_map(|table| &table.conditions).filter_map(|&term| symbols.ranges_of(subject, term));
    tested.filter(|ranges| ranges.collation == collation).chain(collected).reduce(|all, next| all.intersection([&next]))
}

/// At most so many values of a column occur in a class. An estimate forgets a column once no reader needs it, so this
/// also asks the classes that the column comes through, and those that it is equated with there.
fn distinct(costing: &Costing, mut class: Id, column: ColumnId) -> f64 {
    let query = costing.query;
    let subject = query.symbols.read(column);
    let present = |class, term| {
        let values = costing.prepared.estimates.values(query, class, term);
        if values.constant.is_some() { 1.0 } else { values.present }
    };
    let mut fewest = present(class, subject);
    loop {
        let rel = &query.classes.members(class)[0];
        let has_column = |&input: &Id| query.classes[input].facts.columns.contains(column);
        let Some(side) = rel.inputs().iter().position(has_column) else { return fewest };
        // The rows of a padded side are there only if they have matched.
        if let Rel::Join { kind, on, inputs } = *rel
            && matches!((kind, side), (JoinKind::Inner | JoinKind::Semi, _) | (JoinKind::Left, 1))
        {
            for (a, b) in query.symbols.conjuncts(on).into_iter().filter_map(|term| query.symbols.equality(term)) {
                if a == subject || b == subject {
                    fewest = fewest.min(present(inputs[1 - side], if a == subject { b } else { a }));
                }
            }
        }
        class = rel.inputs()[side];
        fewest = fewest.min(present(class, subject));
    }
}
