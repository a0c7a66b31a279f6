//! Statements that change the catalog.

mod alter;
mod attachment;
pub(crate) mod attributes;
mod checks;
mod compression;
mod create;
mod design;
mod join_index;
mod partition;
mod ranges;
mod refusals;
mod statistics;
mod traits;

use std::sync::Arc;

use spoolcast_algebra::{self as algebra, Action, Id, TableId};
use spoolcast_catalog::{Catalog, Object, Stored, Table, Written};

use crate::ast::{ObjectName, Request, Statement};
use crate::bind::{Binder, Environment};
use crate::error::Result;
use crate::parse;
use crate::reading::Reading;
use crate::text::names;

pub use attachment::{altered_table, attach};
pub use checks::checks;
pub use design::same_columns;
pub use join_index::{rebind_join_indexes, recreate_join_index};
pub use partition::{level_text, partitioning};
pub use refusals::{new_refusals, refusals};
pub use traits::{ColumnTraits, TableTraits};

/// One DDL statement at work.
struct CatalogChange<'r, 'a> {
    environment: &'r Environment<'a>,
    request: &'r Request<'a>,
    /// The request's own text, without that of a macro around it.
    text: &'r str,
    /// The catalog as it will be. The environment has the one that was.
    catalog: Catalog,
    reading: &'r mut Reading,
}

/// Applies a request whose spans count from the start of `text`.
pub(crate) fn apply<'a>(
    environment: &Environment<'a>,
    request: &Request<'a>,
    text: &str,
    reading: &mut Reading,
) -> Result<()> {
    let own_text = &text[request.span.range()];
    let mut change =
        CatalogChange { environment, request, text: own_text, catalog: environment.catalog.clone(), reading };
    match request.statement {
        Statement::CreateTable(table) => change.create_table(table)?,
        Statement::CreateView(view) => change.store(&view.name, Object::View)?,
        Statement::CreateMacro(definition) => change.store(&definition.name, Object::Macro)?,
        Statement::CreateJoinIndex { ref name, query, design, row_ids } => {
            change.create_join_index(name, query, design, row_ids)?
        }
        Statement::CreateMap { name, amps } => {
            Arc::make_mut(&mut change.catalog.sparse_maps).0.insert(name.name(), amps);
        }
        Statement::Alter { ref table, changes } => change.alter(table, changes)?,
        Statement::Drop { kind: "INDEX", ref name } => change.drop("JOIN INDEX", name)?,
        Statement::Drop { kind, ref name } => change.drop(kind, name)?,
        Statement::Rename { ref from, ref to } => change.rename(from, to)?,
        Statement::Database(name) => change.catalog.database = Some(name.name()),
        Statement::Statistics(statistics) => change.statistics(statistics, text)?,
        _ => unreachable!("only DDL and statistics change the catalog here"),
    }
    change.reading.catalog = Some(change.catalog);
    Ok(())
}

fn kind_of(catalog: &Catalog, object: &Object) -> &'static str {
    match object {
        &Object::Table(id) if catalog.table(id).defined_as.is_some() => "join index",
        Object::Table(_) => "table",
        Object::View(_) => "view",
        Object::Macro(_) => "macro",
    }
}

impl<'a> CatalogChange<'_, 'a> {
    fn note(&mut self, note: String) {
        self.reading.notes.push(note);
    }

    /// A design that Teradata refuses can still be planned.
    fn note_refusals(&mut self, refusals: Vec<String>) {
        for refusal in refusals {
            let message = format!("Teradata refuses this: {refusal}");
            self.reading.refusals.push(self.request.span.mismatch(message.clone()));
            self.note(message);
        }
    }

    /// Adds a bound statement to those that there are to plan.
    fn add_query(&mut self, binder: Binder, root: Id, action: Action) {
        let query = binder.finish(root, action, self.reading);
        self.reading.queries.push(query);
    }

    /// The statement as a table keeps it.
    fn written(&self) -> Written {
        Written { sql: self.text.into(), database: self.catalog.database.clone() }
    }

    /// A table as it was before the statement.
    fn table(&self, name: &ObjectName) -> Result<(TableId, &'a Table)> {
        let catalog = self.environment.catalog;
        let id = catalog.find_table(&name.owned()).map_err(|error| name.not_found(&error))?;
        Ok((id, catalog.table(id)))
    }

    /// Follows a change to a table in its join indexes.
    fn rebind_join_indexes(&mut self, table: TableId, name: &ObjectName) -> Result<()> {
        rebind_join_indexes(&mut self.catalog, table).map_err(|error| name.span().mismatch(error.message))
    }

    /// The name under which a new object of this kind is stored. It replaces one of its own kind only.
    fn new_name(&self, name: &ObjectName, kind: &str) -> Result<algebra::ObjectName> {
        let stored = self.catalog.qualified(name.owned());
        match self.catalog.stored(&stored).map(|object| kind_of(&self.catalog, object)).filter(|&other| other != kind) {
            Some(other) => Err(name.span().name(format!("there is a {other} called `{name}` already"))),
            None => Ok(stored),
        }
    }

    /// Views and macros are bound when they are used, so exports may define them in any order.
    fn store(&mut self, name: &ObjectName, kind: fn(Arc<Stored>) -> Object) -> Result<()> {
        let stored = self.catalog.qualified(name.owned());
        let database = self.catalog.database.clone();
        let object = kind(Arc::new(Stored { name: stored, text: self.text.to_owned(), database }));
        let name = self.new_name(name, kind_of(&self.catalog, &object))?;
        self.catalog.put(name, object);
        Ok(())
    }

    /// Scripts drop what may not be there and go on, so an unknown name is only noted.
    fn drop(&mut self, kind: &str, name: &ObjectName) -> Result<()> {
        let dropped = self.catalog.remove(&name.owned());
        match dropped.as_ref().map(|object| kind_of(&self.catalog, object)) {
            None => self.note(format!("nothing is dropped: `{name}` is not known")),
            Some(found) if found.eq_ignore_ascii_case(kind) => {}
            Some(found) => {
                return Err(name.span().name(format!("`{name}` is a {found}, not a {}", kind.to_lowercase())));
            }
        }
        if let Some(Object::Table(id)) = dropped {
            join_index::drop_join_indexes(&mut self.catalog, id);
        }
        Ok(())
    }

    fn rename(&mut self, from: &ObjectName, to: &ObjectName) -> Result<()> {
        let object = self.environment.catalog.find(&from.owned()).map_err(|error| from.not_found(&error))?;
        let name = self.catalog.qualified(to.owned());
        if self.catalog.stored(&name).is_some() {
            return Err(to.span().name(format!("`{to}` exists already")));
        }
        let renamed = match object {
            &Object::Table(id) if self.catalog.table(id).defined_as.is_some() => {
                return Err(from.span().name(format!("`{from}` is a join index, which cannot be renamed")));
            }
            &Object::Table(id) => {
                self.rename_table(id, name);
                return Ok(());
            }
            Object::View(stored) => Object::View(self.renamed(stored, &name)),
            Object::Macro(stored) => Object::Macro(self.renamed(stored, &name)),
        };
        self.catalog.remove(&from.owned());
        self.catalog.put(name, renamed);
        Ok(())
    }

    /// A foreign key to the table itself follows it.
    fn rename_table(&mut self, id: TableId, name: algebra::ObjectName) {
        let mut table = Table::clone(self.environment.catalog.table(id));
        for key in table.foreign_keys.iter_mut().filter(|key| key.parent == table.name) {
            key.parent = name.clone();
        }
        self.catalog.alter_table(id, Table { name, ..table });
    }

    /// A view or macro under a new name, in its text too.
    fn renamed(&self, stored: &Stored, name: &algebra::ObjectName) -> Arc<Stored> {
        let old_name = match parse::request(self.environment.arena, &stored.text).map(|request| request.statement) {
            Ok(Statement::CreateView(view)) => Some(view.name),
            Ok(Statement::CreateMacro(definition)) => Some(definition.name),
            _ => None,
        };
        let mut text = stored.text.clone();
        if let Some(old_name) = old_name {
            text.replace_range(old_name.span().range(), &names::object_name(name));
        }
        Arc::new(Stored { name: name.clone(), text, database: stored.database.clone() })
    }
}
