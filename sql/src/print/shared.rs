//! Views and WITH queries that are read more than once.

use itertools::Itertools;
use spoolcast_algebra::{ColumnId, Definition, DefinitionId, Name, ObjectName, Reader};

use super::block::{SelectBlock, UniqueNames, ValueUsage};
use super::layout::nested;
use super::{SqlPrinter, cannot};
use crate::error::Result;
use crate::text::names::{name, object_name};

fn column_names(definition: &Definition) -> Vec<Name> {
    let mut names = UniqueNames::default();
    definition.columns.iter().map(|(name, _)| names.fresh(name, "field")).collect()
}

impl<'q> SqlPrinter<'q> {
    pub(super) fn shared(&mut self, reader: &Reader) -> Result<SelectBlock<'q>> {
        let definition = &self.query.definitions[reader.definition.0 as usize];
        let names = column_names(definition);
        let name_of =
            |of: ColumnId| definition.columns.iter().position(|&(_, column)| column == of).map(|at| names[at].clone());
        let columns = reader.columns.iter().map(|&(own, of)| (own, name_of(of).unwrap_or_default())).collect_vec();
        if definition.is_view {
            return Ok(self.table(&object_name(&definition.name), Some(&definition.name.name), &reader.alias, columns));
        }
        Ok(match self.with_name(reader.definition)? {
            Some(with) => self.table(&name(&with), Some(&with), &reader.alias, columns),
            None if definition.recursion.is_some() => return Err(cannot("recursion where no WITH clause can stand")),
            None => {
                let (_, query) = self.definition(definition)?;
                self.table(&nested(&query), None, &reader.alias, columns)
            }
        })
    }

    /// The name of a definition in the WITH clause, to which it is added when it is first read.
    fn with_name(&mut self, id: DefinitionId) -> Result<Option<Name>> {
        let Some(names) = &mut self.with_names else { return Ok(None) };
        if let Some(known) = names.get(&id) {
            return Ok(Some(known.clone()));
        }
        let definition = &self.query.definitions[id.0 as usize];
        let stem = if definition.name.name.as_str().is_empty() { "shared" } else { definition.name.name.as_str() };
        let is_free = |name: &Name| {
            let object = ObjectName { database: None, name: name.clone() };
            self.catalog.find_in(&object, self.catalog.database.as_ref()).is_none()
                && names.values().all(|taken| taken != name)
        };
        let numbered = (id.0 + 1..).map(|number| Name::new(format!("{stem}_{number}")));
        let with = [Name::new(stem)].into_iter().chain(numbered).find(is_free).unwrap_or_default();
        names.insert(id, with.clone());
        let (columns, query) = self.definition(definition)?;
        let entry = match definition.recursion {
            Some(_) => format!("{}{} ({columns})", if self.is_portable() { "" } else { "RECURSIVE " }, name(&with)),
            None => name(&with),
        };
        self.with_entries.push(format!("{entry} AS {}", nested(&query)));
        Ok(Some(with))
    }

    /// The names of a definition's columns, and its query.
    fn definition(&mut self, definition: &'q Definition) -> Result<(String, String)> {
        let outer_labels = std::mem::take(&mut self.labels);
        // Rules drop the columns that no reader needs.
        let mut positions = Vec::new();
        let mut entries = Vec::new();
        for (position, (name, &(_, column))) in
            column_names(definition).into_iter().zip(&definition.columns).enumerate()
        {
            if self.facts(definition.root).columns.contains(column) {
                positions.push(position);
                entries.push(self.entry(column, name, ValueUsage::Result));
            }
        }
        let names = entries.iter().map(|entry| name(&entry.name)).join(", ");
        let query = match &definition.recursion {
            None if !entries.is_empty() => self.select(definition.root, &entries, &[])?,
            None => self.operand(definition.root, entries)?,
            Some(step) => {
                let step_entries = positions
                    .iter()
                    .map(|&position| self.entry(step.columns[position], Name::default(), ValueUsage::Branch));
                let step_entries = step_entries.collect_vec();
                let seed = self.operand(definition.root, entries)?;
                let step = self.select(step.root, &step_entries, &[])?;
                format!("{seed}\nUNION ALL\n{step}")
            }
        };
        self.labels = outer_labels;
        Ok((names, query))
    }
}
