//! When a statement may skip the transient journal: by filling an empty table, or by dropping whole cylinders.

use spoolcast_algebra::{Action, Id, Rel, Scalars, SourceId, TableId};
use spoolcast_catalog::{Attachment, Catalog, Lifetime, Object, Partitions, System, Table, TransactionMode};

use crate::estimate::QueryContext;
use crate::prepare::Prepared;

/// Why a statement that could take a fast path changes its rows one by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub(crate) enum Obstacle {
    /// Assumed: it needs the rows.
    #[strum(to_string = "the table has a trigger")]
    Trigger,
    /// Documented for partitions, in SQL Data Manipulation Language, and assumed for whole tables.
    #[strum(to_string = "a foreign key is enforced on the table")]
    Reference,
    /// Documented, in SQL Data Manipulation Language.
    #[strum(to_string = "the table is on the padded side of a join index's outer join")]
    OuterJoinIndex,
    /// Manual, p. 474.
    #[strum(to_string = "in ANSI mode it needs a COMMIT in the same request, which is assumed not to be there")]
    AnsiMode,
    #[strum(to_string = "no row count or earlier statement shows the table to be empty")]
    UnknownSize,
}

/// Whether an INSERT takes the fast path into an empty table. `None` if the table has rows, or it adds only one.
pub(crate) fn fast_insert(prepared: &Prepared) -> Option<Result<(), Obstacle>> {
    let space = prepared.space();
    let Action::Insert { table: id, creates, .. } = space.action else { return None };
    let table = prepared.catalog().table(id);
    // The statistics of a table that the statement creates are of its finished rows.
    let rows = if creates { Some(0.0) } else { prepared.catalog().statistics(id).row_count() };
    if rows.is_some_and(|rows| rows > 0.0) || !reads_a_table(prepared.query(), space.root) {
        return None;
    }
    Some(if rows.is_none() && table.lifetime == Lifetime::Permanent {
        Err(Obstacle::UnknownSize)
    } else if has_trigger(table) {
        Err(Obstacle::Trigger)
    } else if is_child(table) {
        Err(Obstacle::Reference)
    } else {
        Ok(())
    })
}

fn reads_a_table(query: QueryContext, mut class: Id) -> bool {
    loop {
        let rel = &query.classes.members(class)[0];
        match rel.inputs() {
            &[input] => class = input,
            _ => return *rel != Rel::Unit,
        }
    }
}

/// What a DELETE can drop without reading it: the partitions of each level, or no list for the whole table. `None` if
/// its condition covers no partition wholly.
pub(crate) fn fast_delete(prepared: &Prepared, system: &System) -> Option<Result<Vec<Partitions>, Obstacle>> {
    let query = prepared.query();
    let space = prepared.space();
    let Action::Delete { target, .. } = space.action else { return None };
    let table = query.table(target);
    let terms = conditions_on(query, space.root, target)?;
    let mut covered = Vec::new();
    if !terms.is_empty() {
        covered = table.partitioning.as_ref()?.covered(query.symbols, target, &terms)?;
        if covered.iter().any(|level| level.count() == 0) {
            return None;
        }
    }
    let id = query.symbols[target].table;
    Some(if system.mode == TransactionMode::Ansi {
        Err(Obstacle::AnsiMode)
    } else if has_trigger(table) {
        Err(Obstacle::Trigger)
    } else if is_parent(query.catalog, id) || (!terms.is_empty() && is_child(table)) {
        Err(Obstacle::Reference)
    } else if table.join_indexes.iter().any(|index| index.pads(id)) {
        Err(Obstacle::OuterJoinIndex)
    } else {
        Ok(covered)
    })
}

/// All the terms of a class that is one table under conditions.
fn conditions_on(query: QueryContext, mut class: Id, table: SourceId) -> Option<Scalars> {
    let mut terms = Scalars::new();
    loop {
        class = match query.classes.members(class)[0] {
            Rel::Scan(source) => return (source == table).then_some(terms),
            Rel::Filter { condition, input } => {
                terms.extend(query.symbols.conjuncts(condition));
                input
            }
            Rel::Project { input, .. } | Rel::Keep { input, .. } | Rel::View { input, .. } => input,
            _ => return None,
        };
    }
}

fn has_trigger(table: &Table) -> bool {
    table.attachments.iter().any(|attachment| matches!(attachment, Attachment::Trigger(_)))
}

fn is_child(table: &Table) -> bool {
    table.foreign_keys.iter().any(|key| !key.soft)
}

fn is_parent(catalog: &Catalog, id: TableId) -> bool {
    catalog.tables().any(|(_, child)| {
        child.foreign_keys.iter().filter(|key| !key.soft).any(|key| {
            let parent = catalog.find_in(&key.parent, child.name.database.as_ref());
            matches!(parent, Some((_, &Object::Table(parent))) if parent == id)
        })
    })
}
