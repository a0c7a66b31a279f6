//! Changes to objects that a workload's own script creates.
//!
//! Such a table gets its design before its first use, and its statistics before it is first read, when the script has
//! filled it.

use itertools::Itertools;
use spoolcast_algebra::{Action, ObjectName, Query};
use spoolcast_catalog::Catalog;
use spoolcast_sql::{Dialect, Reading, Verb};

use super::change::TableChange;
use super::change::script::{Ddl, nothing_collected};
use crate::input::Result;
use crate::planner::Statement;

/// One change, or one statement of one, to a named object.
#[derive(Clone)]
pub(super) struct ObjectEdit {
    pub object: ObjectName,
    action: EditAction,
}

#[derive(Clone)]
enum EditAction {
    Change(TableChange),
    Ddl(Box<Ddl>),
}

/// The edits whose objects have been created, and that have not been made yet.
#[derive(Default)]
pub(super) struct DueEdits<'a>(Vec<&'a ObjectEdit>);

impl ObjectEdit {
    pub fn of_change(table: &str, change: TableChange) -> Self {
        Self { object: table.into(), action: EditAction::Change(change) }
    }

    pub fn of_ddl(object: ObjectName, ddl: Ddl) -> Self {
        Self { object, action: EditAction::Ddl(ddl.into()) }
    }

    /// A name without a database matches that name in any.
    pub fn is_to(&self, name: &ObjectName) -> bool {
        let databases = self.object.database.as_ref().zip(name.database.as_ref());
        self.object.name == name.name && databases.is_none_or(|(own, other)| own == other)
    }

    /// Makes the edit, and returns what there is to say of it.
    pub fn apply(&self, catalog: &mut Catalog) -> Result<Vec<String>> {
        let change = match &self.action {
            EditAction::Ddl(ddl) => return ddl.run(catalog),
            EditAction::Change(change) => change,
        };
        let id = catalog.find_table(&self.object)?;
        let before = catalog.statistics(id).clone();
        change.apply(catalog, id)?;
        if matches!(change, TableChange::CollectStatistics(_)) && before == *catalog.statistics(id) {
            return Ok(vec![nothing_collected(catalog.table(id))]);
        }
        Ok(Vec::new())
    }

    fn is_of_design(&self) -> bool {
        match &self.action {
            EditAction::Change(change) => change.is_design(),
            EditAction::Ddl(ddl) => !matches!(ddl.subject, Some((Verb::Statistics, _))),
        }
    }
}

impl<'a> DueEdits<'a> {
    /// The script creates `name`, perhaps again. Its edits among `all` become due, and the table of a CREATE TABLE AS
    /// gets its design at once, before it is filled.
    pub fn on_creation(&mut self, name: &ObjectName, all: &'a [ObjectEdit], reading: &mut Reading) -> Result<()> {
        self.0.retain(|edit| !edit.is_to(name));
        self.0.extend(all.iter().filter(|edit| edit.is_to(name)));

        let (Some(catalog), [fill]) = (&mut reading.catalog, &mut reading.queries[..]) else { return Ok(()) };
        let Some(target) = fill.target() else { return Ok(()) };
        let as_written = catalog.clone();
        self.make_designs(catalog)?;
        let types = |catalog: &Catalog| catalog.table(target).columns.iter().map(|column| column.ty).collect_vec();
        if types(catalog) != types(&as_written) {
            rebind_fill(fill, &as_written, catalog)?;
        }
        Ok(())
    }

    /// Makes the edits that `next` must see: all of design, and the statistics of the tables that it reads.
    pub fn make_for(&mut self, next: &Statement, catalog: &mut Catalog) -> Result<()> {
        self.forget_dropped(catalog);
        self.make_designs(catalog)?;
        if self.0.is_empty() {
            return Ok(());
        }
        let queries = next.on(catalog).read().map(|reading| reading.queries).unwrap_or_default();
        let read = queries.iter().flat_map(|query| query.symbols.sources()).map(|source| source.table).collect_vec();
        let is_read = |edit: &mut &ObjectEdit| catalog.find_table(&edit.object).is_ok_and(|id| read.contains(&id));
        for edit in self.0.extract_if(.., is_read).collect_vec() {
            edit.apply(catalog)?;
        }
        Ok(())
    }

    /// Makes the edits that no statement came to use, since they must still be legal.
    pub fn make_rest(mut self, catalog: &mut Catalog) -> Result<()> {
        self.forget_dropped(catalog);
        for edit in self.0 {
            edit.apply(catalog)?;
        }
        Ok(())
    }

    fn forget_dropped(&mut self, catalog: &Catalog) {
        self.0.retain(|edit| catalog.find(&edit.object).is_ok());
    }

    fn make_designs(&mut self, catalog: &mut Catalog) -> Result<()> {
        for edit in self.0.extract_if(.., |edit| edit.is_of_design()) {
            edit.apply(catalog)?;
        }
        Ok(())
    }
}

/// Binds the INSERT of a CREATE TABLE AS again, for a table whose columns have other types.
fn rebind_fill(fill: &mut Query, old: &Catalog, new: &Catalog) -> Result<()> {
    // It is printed as a plain INSERT, since the table is there already.
    if let Action::Insert { creates, .. } = &mut fill.action {
        *creates = false;
    }
    *fill = spoolcast_sql::query(new, &spoolcast_sql::print(fill, old, Dialect::Teradata)?)?;
    if let Action::Insert { creates, .. } = &mut fill.action {
        *creates = true;
    }
    Ok(())
}
