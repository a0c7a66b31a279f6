//! ALTER TABLE, CREATE INDEX and DROP INDEX.

use bumpalo::Bump;
use spoolcast_catalog::{Index, Subject, System, Table, TableColumn};

use super::create::{check, column};
use super::design::{apply_design, position, positions, same_columns};
use super::{Change, attributes, new_refusals, partition};
use crate::ast::{Alteration, ColumnDefinition, Ident, ObjectName};
use crate::error::{Error, Result};
use crate::{limits, parse, print};

impl<'a> Change<'_, 'a> {
    pub(super) fn alter(&mut self, name: &ObjectName, changes: &[Alteration<'a>]) -> Result<()> {
        let (id, before) = self.table(name)?;
        let catalog = self.environment.catalog;
        let span = name.span();
        let mut table = before.clone();
        if changes.len() > limits::COLUMNS {
            return Err(span.limit(limits::COLUMNS, "changes in one ALTER TABLE"));
        }
        for change in changes {
            match *change {
                Alteration::Column(ref definition) => match table.position(definition.name.text) {
                    Some(at) => table.columns[at] = altered(&table.columns[at], definition, &catalog.system)?,
                    None => table.columns.push(column(definition, None, &catalog.system)?),
                },
                Alteration::DropColumn(ref name) => drop_column(&mut table, name)?,
                Alteration::RenameColumn(ref from, to) => {
                    let at = position(&table, from)?;
                    table.columns[at].name = to.name();
                }
                Alteration::Add(design) => apply_design(&mut table, &[design], catalog)?,
                Alteration::DropIndex(ref index) => {
                    let columns = positions(&table, index.columns)?;
                    let is_it = |it: &Index| match index.name {
                        Some(name) if columns.is_empty() => it.name.as_ref().is_some_and(|own| name.is(own.as_str())),
                        _ => same_columns(&it.columns, &columns),
                    };
                    match table.secondary_indexes.iter().position(is_it) {
                        Some(at) => drop(table.secondary_indexes.remove(at)),
                        None => self.note(format!("nothing is dropped: `{name}` has no such secondary index or key")),
                    }
                }
                Alteration::DropForeignKey(names) => {
                    let columns = positions(&table, names)?;
                    table.foreign_keys.retain(|key| !same_columns(&key.columns, &columns));
                }
                Alteration::PrimaryIndex { unique, ref index } => {
                    let columns = positions(&table, index.columns)?;
                    let primary = table.primary_index.get_or_insert_default();
                    primary.unique = unique.unwrap_or(primary.unique);
                    primary.name = index.name.map(|name| name.name()).or(primary.name.take());
                    if !columns.is_empty() {
                        primary.columns = columns;
                    } else if primary.columns.is_empty() {
                        return Err(span.mismatch(format!("`{name}` has no primary index to modify")));
                    }
                }
                Alteration::AddRanges { level, ranges, rest } | Alteration::DropRanges { level, ranges, rest } => {
                    let added = matches!(change, Alteration::AddRanges { .. });
                    table.partitioning =
                        Some(partition::change_ranges(catalog, &table, (level, ranges, rest), added, span)?);
                }
                Alteration::Other => {}
            }
        }
        let alters_columns = |it: &Alteration| {
            matches!(it, Alteration::Column(_) | Alteration::DropColumn(_) | Alteration::RenameColumn(..))
        };
        if let Some(old) = table.partitioning.as_ref().filter(|_| changes.iter().any(alters_columns)) {
            let refused =
                |error: Error| span.mismatch(format!("the partitioning of `{name}` would no longer hold: {error}"));
            table.partitioning = partition::partitioning(catalog, &table, &old.text).map_err(refused)?;
        }
        check(&table, span)?;
        self.note_refusals(new_refusals(catalog, before, &table));
        if !table.text.statements.is_empty() {
            table.text.statements.push(self.written());
        }
        self.catalog.alter_table(id, table);
        self.catalog.change_statistics(id, |statistics| {
            for list in [&mut statistics.collected, &mut statistics.latent] {
                list.retain_mut(|statistic| follow(&mut statistic.subject, changes));
            }
        });
        Ok(())
    }
}

/// A column with what ALTER TABLE ADD says of it. All else about it stays.
fn altered(old: &TableColumn, change: &ColumnDefinition, system: &System) -> Result<TableColumn> {
    // Faults of the change are found in its own text, where they have a place.
    column(change, Some(old.clone()), system)?;
    let placed = |error: Error| Error { span: change.name.span.range(), ..error };
    let merged = attributes::merged(&print::column_ddl(old), change.text).map_err(placed)?;
    let arena = Bump::new();
    let definition = parse::whole(&arena, &merged, parse::Parser::column).map_err(placed)?;
    column(&definition, None, system).map_err(placed)
}

/// Renames the columns of a statistic, and tells whether they all remain.
fn follow(subject: &mut Subject, changes: &[Alteration]) -> bool {
    let Subject::Columns(names) = subject else { return true };
    itertools::iproduct!(changes, 0..names.len()).all(|(change, at)| match change {
        Alteration::RenameColumn(from, to) if from.is(names[at].as_str()) => {
            names[at] = to.name();
            true
        }
        Alteration::DropColumn(dropped) => !dropped.is(names[at].as_str()),
        _ => true,
    })
}

fn drop_column(table: &mut Table, name: &Ident) -> Result<()> {
    let dropped = position(table, name)?;
    let mut is_used = table.columns.len() == 1;
    table.columns.remove(dropped);
    // The condition of a sparse join index has positions of its own, which cannot follow.
    for index in &mut table.join_indexes {
        index.copy.take_if(|copy| copy.filter.is_some());
    }
    let indexes = table.primary_index.iter_mut().chain(&mut table.secondary_indexes);
    let copies = table.join_indexes.iter_mut().flat_map(|index| &mut index.copy);
    let used = indexes.flat_map(|index| index.columns.iter_mut().chain(&mut index.ordered_by));
    let used = used.chain(copies.flat_map(|copy| copy.columns.iter_mut().chain(&mut copy.primary_index)));
    for position in used.chain(table.foreign_keys.iter_mut().flat_map(|key| &mut key.columns)) {
        is_used |= *position == dropped;
        *position -= usize::from(*position > dropped);
    }
    if is_used {
        Err(name
            .span
            .mismatch(format!("`{}` cannot be dropped: it is in an index or key, or is the last column", name.text)))
    } else {
        Ok(())
    }
}
