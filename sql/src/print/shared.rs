//! Views and WITH queries that are read more than once.

use itertools::Itertools;
use spoolcast_algebra::{ColumnId, Definition, DefinitionId, Name, Reader};

use super::block::{Block, Entry, Place};
use super::layout::nested;
use super::{Printer, cannot};
use crate::error::Result;
use crate::text::names::{name, object_name};

fn column_names(definition: &Definition) -> Vec<Name> {
    let mut names = super::block::Names::default();
    definition.columns.iter().map(|(name, _)| names.fresh(name, "field")).collect()
}

impl<'q> Printer<'q> {
    pub(super) fn shared(&mut self, reader: &Reader) -> Result<Block<'q>> {
        let definition = &self.query.definitions[reader.definition.0 as usize];
        let names = column_names(definition);
        let name_of = |of: ColumnId| definition.columns.iter().position(|it| it.1 == of).map(|at| names[at].clone());
        let columns = reader.columns.iter().map(|&(own, of)| (own, name_of(of).unwrap_or_default())).collect_vec();
        if definition.is_view {
            return Ok(self.table(&object_name(&definition.name), Some(&definition.name.name), &reader.alias, columns));
        }
        Ok(match self.with_name(reader.definition)? {
            Some(with) => self.table(&name(&with), Some(&with), &reader.alias, columns),
            None if definition.recursion.is_some() => return Err(cannot("recursion where no WITH clause can stand")),
            None => {
                let query = self.definition(definition)?.1;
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
            let object = spoolcast_algebra::ObjectName { database: None, name: name.clone() };
            self.catalog.find_in(&object, self.catalog.database.as_ref()).is_none()
                && names.values().all(|it| it != name)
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
        let outer = std::mem::take(&mut self.labels);
        let names = column_names(definition);
        let present =
            (0..names.len()).filter(|&at| self.facts(definition.root).columns.contains(definition.columns[at].1));
        let present = present.collect_vec();
        let entries = present.iter().map(|&at| self.entry(definition.columns[at].1, names[at].clone(), Place::Result));
        let entries: Vec<Entry> = entries.collect();
        let query = match &definition.recursion {
            None if !entries.is_empty() => self.select(definition.root, &entries, &[])?,
            None => self.operand(definition.root, entries)?,
            Some(step) => {
                let next = present
                    .iter()
                    .map(|&at| self.entry(step.columns[at], Name::default(), Place::Branch))
                    .collect_vec();
                format!(
                    "{}\nUNION ALL\n{}",
                    self.operand(definition.root, entries)?,
                    self.select(step.root, &next, &[])?
                )
            }
        };
        self.labels = outer;
        Ok((present.iter().map(|&at| name(&names[at])).join(", "), query))
    }
}
