//! ALTER TABLE, CREATE INDEX and DROP INDEX.

use bumpalo::Bump;
use spoolcast_catalog::{Subject, System, Table, TableColumn};

use super::create::{check, column};
use super::design::{apply_design, position, positions, same_columns};
use super::{CatalogChange, attributes, new_refusals, partition, ranges};
use crate::ast::{self, Alteration, ColumnDefinition, Ident, ObjectName};
use crate::error::{Error, Result};
use crate::{limits, parse, print};

impl<'a> CatalogChange<'_, 'a> {
    pub(super) fn alter(&mut self, name: &ObjectName, changes: &[Alteration<'a>]) -> Result<()> {
        let (id, before) = self.table(name)?;
        let catalog = self.environment.catalog;
        let span = name.span();
        if changes.len() > limits::COLUMNS {
            return Err(span.limit(limits::COLUMNS, "changes in one ALTER TABLE"));
        }
        if before.defined_as.is_some() && changes.iter().any(alters_column) {
            return Err(span.name(format!("`{name}` is a join index, whose columns cannot be altered")));
        }
        let mut table = before.clone();
        if changes.iter().any(|change| may_void_checks(before, change)) {
            table.doubt_checks();
        }
        for change in changes {
            self.apply_alteration(&mut table, name, change)?;
        }
        // A partitioning reads its columns by position, so it is bound again.
        if changes.iter().any(alters_column)
            && let Some(old) = &table.partitioning
        {
            let refused =
                |error: Error| span.mismatch(format!("the partitioning of `{name}` would no longer hold: {error}"));
            table.partitioning = partition::partitioning(catalog, &table, &old.text).map_err(refused)?;
        }
        check(&table, span)?;
        table.checks.condition = super::checks::bind(catalog, &table);
        self.note_refusals(new_refusals(catalog, before, &table));
        if !table.text.statements.is_empty() {
            table.text.statements.push(self.written());
        }
        self.catalog.alter_table(id, table);
        self.catalog.change_statistics(id, |statistics| {
            for list in [&mut statistics.collected, &mut statistics.latent] {
                list.retain_mut(|statistic| follow_columns(&mut statistic.subject, changes));
            }
        });
        self.rebind_join_indexes(id, name)
    }

    fn apply_alteration(&mut self, table: &mut Table, name: &ObjectName, change: &Alteration<'a>) -> Result<()> {
        let catalog = self.environment.catalog;
        match *change {
            Alteration::Column(ref definition) => match table.position(definition.name.text) {
                Some(at) => table.columns[at] = altered(&table.columns[at], definition, &catalog.system)?,
                None => table.columns.push(column(definition, None, &catalog.system)?),
            },
            Alteration::DropColumn(ref column) => drop_column(table, column)?,
            Alteration::RenameColumn(ref from, to) => {
                let at = position(table, from)?;
                table.columns[at].name = to.name();
            }
            Alteration::Add(design) => apply_design(table, &[design], catalog)?,
            Alteration::DropIndex(ref index) => match secondary_index(table, index)? {
                Some(at) => {
                    table.secondary_indexes.remove(at);
                }
                None => self.note(format!("nothing is dropped: `{name}` has no such secondary index or key")),
            },
            Alteration::DropForeignKey(columns) => {
                let columns = positions(table, columns)?;
                table.foreign_keys.retain(|key| !same_columns(&key.columns, &columns));
            }
            Alteration::PrimaryIndex { unique, ref index } => {
                let columns = positions(table, index.columns)?;
                let primary = table.primary_index.get_or_insert_default();
                primary.unique = unique.unwrap_or(primary.unique);
                primary.name = index.name.map(|name| name.name()).or(primary.name.take());
                if !columns.is_empty() {
                    primary.columns = columns;
                } else if primary.columns.is_empty() {
                    return Err(name.span().mismatch(format!("`{name}` has no primary index to modify")));
                }
            }
            Alteration::Ranges(ref change) => {
                table.partitioning = Some(ranges::change_ranges(catalog, table, change, name.span())?);
            }
            Alteration::Other => {}
        }
        Ok(())
    }
}

fn alters_column(change: &Alteration) -> bool {
    matches!(change, Alteration::Column(_) | Alteration::DropColumn(_) | Alteration::RenameColumn(..))
}

/// Whether a change may drop a CHECK, or give its text another meaning.
fn may_void_checks(table: &Table, change: &Alteration) -> bool {
    match change {
        Alteration::Column(definition) => table.position(definition.name.text).is_some(),
        // DROP CONSTRAINT names either an index or a CHECK.
        Alteration::DropIndex(index) => !matches!(secondary_index(table, index), Ok(Some(_))),
        Alteration::DropColumn(_) | Alteration::RenameColumn(..) | Alteration::Other => true,
        Alteration::Add(_)
        | Alteration::DropForeignKey(_)
        | Alteration::PrimaryIndex { .. }
        | Alteration::Ranges(_) => false,
    }
}

/// Finds a secondary index by its columns, or else by its name.
fn secondary_index(table: &Table, wanted: &ast::Index) -> Result<Option<usize>> {
    let columns = positions(table, wanted.columns)?;
    Ok(table.secondary_indexes.iter().position(|index| match wanted.name {
        Some(name) if columns.is_empty() => index.name.as_ref().is_some_and(|own| name.is(own.as_str())),
        _ => same_columns(&index.columns, &columns),
    }))
}

/// A column with what ALTER TABLE ADD says of it. All else about it stays.
fn altered(old: &TableColumn, change: &ColumnDefinition, system: &System) -> Result<TableColumn> {
    // Faults of the change are found in its own text, where they have a place.
    column(change, Some(old.clone()), system)?;
    let placed = |error: Error| error.at(change.name.span);
    let merged = attributes::merged(&print::column_ddl(old), change.text).map_err(placed)?;
    let arena = Bump::new();
    let definition = parse::whole(&arena, &merged, parse::Parser::column).map_err(placed)?;
    column(&definition, None, system).map_err(placed)
}

/// Renames the columns of a statistic, and tells whether they all remain.
fn follow_columns(subject: &mut Subject, changes: &[Alteration]) -> bool {
    let Subject::Columns(names) = subject else { return true };
    for change in changes {
        for name in names.iter_mut() {
            match change {
                Alteration::RenameColumn(from, to) if from.is(name.as_str()) => *name = to.name(),
                Alteration::DropColumn(dropped) if dropped.is(name.as_str()) => return false,
                _ => {}
            }
        }
    }
    true
}

fn drop_column(table: &mut Table, name: &Ident) -> Result<()> {
    let dropped = position(table, name)?;
    let mut is_used = table.columns.len() == 1;
    table.columns.remove(dropped);
    for position in column_references(table) {
        is_used |= *position == dropped;
        if *position > dropped {
            *position -= 1;
        }
    }
    if is_used {
        let message = format!("`{}` cannot be dropped: it is in an index or key, or is the last column", name.text);
        return Err(name.span.mismatch(message));
    }
    Ok(())
}

/// Every position of a column that a table's indexes and keys hold.
fn column_references(table: &mut Table) -> impl Iterator<Item = &mut usize> {
    let indexes = table.primary_index.iter_mut().chain(&mut table.secondary_indexes);
    let of_indexes = indexes.flat_map(|index| index.columns.iter_mut().chain(&mut index.ordered_by));
    let of_foreign_keys = table.foreign_keys.iter_mut().flat_map(|key| &mut key.columns);
    of_indexes.chain(of_foreign_keys)
}
