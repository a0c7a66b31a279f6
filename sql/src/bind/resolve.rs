//! What a column's name stands for: a column of this block or of an outer one, or an alias.

use spoolcast_algebra::{DataType, Purity, ScalarId};

use super::Binder;
use super::scope::{ColumnAddress, Listing, RangeColumns, RangeVariable, Visibility, alias_of};
use crate::ast::{Ident, ObjectName};
use crate::error::{Error, Result};
use crate::language::functions::Returns;
use crate::language::types;
use crate::text::names;

pub(super) enum Referent {
    Column(ColumnAddress),
    /// An item of the select list of the scope at `level`.
    Alias {
        level: usize,
        item: usize,
    },
}

impl<'a> Binder<'a> {
    /// The value of a name; `None` if it is unqualified and stands for nothing.
    pub(super) fn resolve(&mut self, table: Option<&ObjectName<'a>>, name: Ident<'a>) -> Result<Option<ScalarId>> {
        let mut referent = self.referent(table, &name)?;
        if referent.is_none()
            && let Some(table) = table
        {
            if let Some(member) = self.json_member(table, &name) {
                return Ok(Some(member));
            }
            self.join_implicitly(table)?;
            referent = self.referent(Some(table), &name)?;
        }
        Ok(match referent {
            Some(Referent::Column(address)) => {
                let column = self.column_at(address);
                Some(self.symbols.read(column))
            }
            Some(Referent::Alias { level, item }) if level == self.level() => Some(self.item(item)?),
            Some(Referent::Alias { level, item }) => Some(self.outer_item(level, item)?),
            None => None,
        })
    }

    /// An item of an outer select list is bound in its own block, as if the inner ones were not there.
    fn outer_item(&mut self, level: usize, item: usize) -> Result<ScalarId> {
        let inner_scopes = self.scopes.split_off(level + 1);
        let value = self.item(item);
        self.scopes.extend(inner_scopes);
        let value = value?;
        self.scopes[level].correlated |= &self.symbols[value].columns;
        Ok(value)
    }

    /// `document.name`, where what looked like a table is a JSON column.
    fn json_member(&mut self, path: &ObjectName<'a>, name: &Ident) -> Option<ScalarId> {
        let table = path.database.map(|name| ObjectName { database: None, name });
        let Ok(Some(Referent::Column(address))) = self.referent(table.as_ref(), &path.name) else { return None };
        let document_type = match &self.scopes[address.level].ranges[address.range].columns {
            RangeColumns::Table { table, .. } => table.columns.get(address.position)?.ty,
            RangeColumns::Fields(fields) => self.symbols[fields[address.position].column].ty,
        };
        if !matches!(document_type, DataType::Large(_)) {
            return None;
        }
        let document = self.column_at(address);
        let template = format!("{{}}.{}", names::name(&name.name()));
        let ty = self.result_type(Returns::Text(types::EXTRACTED_TEXT_LENGTH), &[]);
        Some(self.opaque(&template, &[self.symbols.read(document)], ty, Purity::Pure))
    }

    /// On Teradata an alias serves anywhere in its block, but a real column of that name comes first.
    pub(super) fn referent(&self, table: Option<&ObjectName>, name: &Ident) -> Result<Option<Referent>> {
        for level in (self.first_visible_scope..self.scopes.len()).rev() {
            let column = match table {
                Some(table) => self.qualified(level, table, name)?,
                None => self.unqualified(level, name)?,
            };
            if let Some(address) = column {
                return Ok(Some(Referent::Column(address)));
            }
            if table.is_none()
                && let Some(item) = self.scopes[level].alias(name)
            {
                return Ok(Some(Referent::Alias { level, item }));
            }
        }
        Ok(None)
    }

    /// A table that joined by being named gives way to one that FROM lists.
    pub(super) fn unqualified(&self, level: usize, name: &Ident) -> Result<Option<ColumnAddress>> {
        let scope = &self.scopes[level];
        let mut found: Option<ColumnAddress> = None;
        for (range, variable) in scope.visible() {
            let Some(position) = variable.position(name) else { continue };
            if let Some(earlier) = found {
                if variable.is_implicit() {
                    continue;
                }
                if !scope.ranges[earlier.range].is_implicit() {
                    return Err(ambiguous(name, [&scope.ranges[earlier.range], variable]));
                }
            }
            found = Some(ColumnAddress { level, range, position });
        }
        if found.is_none()
            && let [only] = &scope.ranges[..]
        {
            found = only.row_id_position(name).map(|position| ColumnAddress { level, range: 0, position });
        }
        Ok(found)
    }

    fn qualified(&self, level: usize, table: &ObjectName, name: &Ident) -> Result<Option<ColumnAddress>> {
        let Some(range) = self.range_called(level, table)? else { return Ok(None) };
        let variable = &self.scopes[level].ranges[range];
        match variable.position(name).or_else(|| variable.row_id_position(name)) {
            Some(position) => Ok(Some(ColumnAddress { level, range, position })),
            None => Err(name.span.unknown(&format!("column of `{table}` called"), name.text, variable.names())),
        }
    }

    pub(super) fn range_called(&self, level: usize, table: &ObjectName) -> Result<Option<usize>> {
        let mut called = self.scopes[level].visible().filter(|(_, variable)| variable.is_called(table));
        let Some((range, _)) = called.next() else { return Ok(None) };
        if called.next().is_some() {
            return Err(table.span().name(format!("`{table}` is ambiguous: FROM has it twice")));
        }
        Ok(Some(range))
    }

    /// A table that is named but is not in FROM, or is there under an alias only, joins the block.
    pub(super) fn join_implicitly(&mut self, table: &ObjectName<'a>) -> Result<()> {
        let scope = self.scope();
        let is_inside_from = scope.visibility != Visibility::All;
        if is_inside_from && scope.ranges.iter().any(|range| range.is_called(table)) {
            return Err(table.span().name(format!("`{table}` is outside this join, so its ON clause cannot name it")));
        }
        if is_inside_from || !self.is_readable(table) {
            let ranges = self.scopes[self.first_visible_scope..].iter().flat_map(|scope| &scope.ranges);
            let labels = ranges.filter_map(|range| range.label).map(|label| label.name.text);
            return Err(table.span().unknown("table or alias in FROM called", &table.to_string(), labels));
        }
        if !scope.ranges.iter().all(RangeVariable::is_implicit) {
            self.note(format!("`{table}` is named but is not in FROM under that name, so it joins as one more table"));
        }
        let rows = self.named_source(table, None, &[], Listing::Implicit)?;
        self.scope_mut().implicit.push(rows);
        Ok(())
    }

    pub(super) fn unknown_column(&self, name: &Ident) -> Error {
        let scopes = &self.scopes[self.first_visible_scope..];
        let columns = scopes.iter().flat_map(|scope| scope.visible()).flat_map(|(_, range)| range.names());
        let aliases = scopes.iter().flat_map(|scope| scope.items).filter_map(alias_of).map(|alias| alias.text);
        name.span.unknown("column", name.text, columns.chain(aliases).filter(|known| !name.is(known)))
    }
}

fn ambiguous(name: &Ident, owners: [&RangeVariable; 2]) -> Error {
    let [first, second] = owners.map(|owner| owner.label.map_or("", |label| label.name.text));
    name.span.name(format!("column `{}` is ambiguous: `{first}` and `{second}` have it", name.text))
}
