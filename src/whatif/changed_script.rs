//! A workload's script, run again with changes.
//!
//! Changes are made just before the first statement that is costed. Those to an object that the script creates later
//! wait for it, as [`DueEdits`].

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use spoolcast_algebra::ObjectName;
use spoolcast_catalog::Catalog;
use spoolcast_sql::Reading;

use super::change::Change;
use super::change::script::{Ddl, check_statistics};
use super::late_edits::{DueEdits, ObjectEdit};
use super::script_outline::{RanStatements, ScriptOutline};
use crate::input::{Error, ErrorKind, Result};
use crate::planner::{Planned, Planner, Reuse, Statement, is_costed, reads_alike, tables_of};

/// The catalog that each statement of a workload meets under some changes.
#[derive(Clone)]
pub(crate) struct ChangedScript {
    outline: Arc<ScriptOutline>,
    changes: Vec<Change>,
    notes: Vec<String>,
    /// The catalog before the first costed statement, with the changes made.
    start: Catalog,
    /// The changes to objects that are created after that.
    late_edits: Vec<ObjectEdit>,
    /// The last of the script's statements as they ran, from the first costed one at least.
    statements: Arc<[Statement]>,
    /// Two runs that share this resolve names alike.
    name_resolution: Arc<()>,
}

impl ChangedScript {
    /// The script without any change.
    pub fn new(outline: Arc<ScriptOutline>) -> Self {
        Self {
            changes: Vec::new(),
            notes: Vec::new(),
            start: outline.catalog_at_start().clone(),
            late_edits: Vec::new(),
            statements: outline.statements.clone(),
            name_resolution: Arc::new(()),
            outline,
        }
    }

    /// All the changes so far, in order.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// What the changes gave cause to say, such as that one can have no effect.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The catalog once all statements have run.
    pub fn catalog(&self) -> &Catalog {
        let has_costed_statement = self.outline.first_costed < self.outline.statements.len();
        match self.statements.last() {
            Some(last) if has_costed_statement => last.after(),
            _ => &self.start,
        }
    }

    /// The same statements with more changes.
    pub fn with(&self, changes: impl IntoIterator<Item = Change>) -> Result<Self> {
        let mut next = self.clone();
        for change in changes {
            next.add(change)?;
        }
        if !reads_alike(&self.start.system, &next.start.system) {
            next.start_over()?;
        }
        next.statements = next.run(self)?;
        next.note_merges(self);
        if next.changes[self.changes.len()..].iter().any(|change| matches!(change, Change::Script(_))) {
            check_statistics(self.catalog(), next.catalog())?;
        }
        Ok(next)
    }

    /// The plan here of a query that was planned as `old` in `before`, doing again only what the changes between the
    /// two touch; `None` if they touch nothing. The query goes by its statement's number and its place within that.
    pub fn replan(
        &self,
        planner: &Planner,
        (number, part): (usize, usize),
        before: &Self,
        old: &Planned,
    ) -> Result<Option<Planned>> {
        let statement = match self.sound_statement(number) {
            Some(statement) if self.resolves_names_as(before) => statement,
            _ => return self.plan(planner, (number, part)).map(Some),
        };
        let catalog = statement.catalog_of_queries();
        let mut reuse = Reuse::of(old, catalog);
        if self.selectivities().ne(before.selectivities()) {
            reuse = reuse.min(Reuse::Space);
        }
        match reuse {
            Reuse::Plan => Ok(None),
            Reuse::Nothing => self.plan(planner, (number, part)).map(Some),
            Reuse::Space | Reuse::Estimates => {
                let planner = planner.with_selectivities(self.selectivities(), catalog);
                if let Some(planned) = statement.kept_plan(&planner, part) {
                    return Ok(Some(planned));
                }
                planner.reuse(old, catalog, reuse).map(Some).map_err(|error| statement.locate(error))
            }
        }
    }

    /// Plans a query from its text, unless running the script has done so.
    pub fn plan(&self, planner: &Planner, (number, part): (usize, usize)) -> Result<Planned> {
        let statement = self.statement(number).ok_or_else(|| Error::usage("the workload has no such statement"))?;
        let mut queries = statement.queries()?.collect_vec();
        let costed = queries.iter().filter(|query| is_costed(query.query())).count();
        if costed != self.outline.roles[number].costed_parts.len() || part >= queries.len() {
            let error = Error::new(ErrorKind::Unsupported, "the change alters the number of this macro's statements");
            return Err(statement.locate(error));
        }
        let planner = planner.with_selectivities(self.selectivities(), statement.catalog_of_queries());
        planner.plan_query(queries.swap_remove(part)).map_err(|error| statement.locate(error))
    }

    /// The catalog that a costed statement meets.
    pub fn catalog_of(&self, number: usize) -> &Catalog {
        self.statement(number).map_or(&self.start, Statement::catalog_of_queries)
    }

    /// All the statements of the script, as they first ran.
    pub fn statements(&self) -> Vec<Statement> {
        self.outline.statements.to_vec()
    }

    /// Each alias with the share of its rows that a change lets its conditions keep.
    pub fn selectivities(&self) -> impl Iterator<Item = (&str, f64)> {
        self.changes.iter().filter_map(|change| match change {
            Change::Selectivity { alias, share } => Some((alias.as_str(), *share)),
            _ => None,
        })
    }

    /// Refuses a selectivity for an alias that no statement reads, which is likely a slip.
    pub fn check_aliases(&self, is_read: impl Fn(&str) -> bool) -> Result<()> {
        match self.selectivities().find(|(alias, _)| !is_read(alias)) {
            Some((alias, _)) => {
                Err(Error::new(ErrorKind::Name, format!("no statement reads a table or alias `{alias}`")))
            }
            None => Ok(()),
        }
    }

    fn statement(&self, number: usize) -> Option<&Statement> {
        let not_run = self.outline.statements.len() - self.statements.len();
        self.statements.get(number.checked_sub(not_run)?)
    }

    /// The statement, unless it is known to be faulty here.
    fn sound_statement(&self, number: usize) -> Option<&Statement> {
        self.statement(number).filter(|statement| !matches!(statement.early(), Some(Err(_))))
    }

    fn resolves_names_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.name_resolution, &other.name_resolution)
    }

    fn add(&mut self, change: Change) -> Result<()> {
        match &change {
            Change::Selectivity { alias, share } => {
                if !(0.0..=1.0).contains(share) {
                    return Err(Error::usage(format!("the selectivity of `{alias}` must be from 0 to 1, not {share}")));
                }
            }
            Change::Table { table, change } => self.add_edit(ObjectEdit::of_change(table, change.clone()))?,
            Change::Script(inputs) => {
                for ddl in Ddl::read(&mut self.start, inputs, &mut self.notes)? {
                    self.add_ddl(ddl)?;
                }
            }
            Change::Setting { .. } => change.apply(&mut self.start)?,
        }
        self.changes.push(change);
        Ok(())
    }

    fn add_ddl(&mut self, ddl: Ddl) -> Result<()> {
        if !ddl.keeps_names(&self.start) {
            self.name_resolution = Arc::new(());
        }
        match ddl.subject.clone() {
            Some((_, object)) => self.add_edit(ObjectEdit::of_ddl(object, ddl))?,
            None => self.notes.extend(ddl.run(&mut self.start)?),
        }
        Ok(())
    }

    /// An object that is there at the start and is created again later gets the edit both times.
    fn add_edit(&mut self, edit: ObjectEdit) -> Result<()> {
        let is_late = self.outline.late_objects.iter().any(|name| edit.is_to(name));
        if !is_late || self.start.find(&edit.object).is_ok() {
            self.notes.extend(edit.apply(&mut self.start)?);
        }
        if is_late {
            self.late_edits.push(edit);
        }
        Ok(())
    }

    /// Teradata refuses a MERGE or upsert that does not name its target's primary index and partitioning columns.
    fn note_merges(&mut self, before: &Self) {
        for (number, role) in self.outline.roles.iter().enumerate() {
            if let Some(target) = &role.merges_into
                && let Some(new) = placing_columns(self.catalog_of(number), target)
                && let Some(old) = placing_columns(before.catalog_of(number), target)
                && new.iter().any(|column| !old.contains(column))
            {
                self.notes.push(format!(
                    "{}: Teradata refuses this statement unless it matches on the new primary index and partitioning \
                     columns of `{target}`",
                    self.outline.statements[number].file_and_line()
                ));
            }
        }
    }

    /// Sets the catalog up again, since the mode, the default character set and the date give DDL its meaning.
    fn start_over(&mut self) -> Result<()> {
        let outline = self.outline.clone();
        let wanted = self.start.system.clone();
        self.start = outline.first_catalog.clone();
        let system = self.start.system_mut();
        system.mode = wanted.mode;
        system.charset = wanted.charset;
        system.today = wanted.today;
        for (written, role) in outline.statements[..outline.first_costed].iter().zip(&outline.roles) {
            let statement = written.on(&self.start);
            self.start = match statement.read() {
                Err(error) if !role.fails => return Err(error),
                reading => statement.define(&reading),
            };
        }
        self.late_edits.clear();
        self.notes.clear();
        self.name_resolution = Arc::new(());
        for change in std::mem::take(&mut self.changes) {
            self.add(change)?;
        }
        Ok(())
    }

    /// Runs the statements from the first costed one on.
    fn run(&self, previous: &Self) -> Result<Arc<[Statement]>> {
        let mut catalog = self.start.clone();
        let mut due = DueEdits::default();
        let mut ran = RanStatements::default();
        let outline = &self.outline;
        for (written, role) in outline.statements.iter().zip(&outline.roles).skip(outline.first_costed) {
            if role.is_costed() {
                due.make_for(written, &mut catalog)?;
            }
            let mut statement = written.on(&catalog);
            if role.is_select {
                ran.push(statement);
                continue;
            }
            let mut reading = statement.read();
            match (&mut reading, &role.creates) {
                (Ok(reading), Some(name)) => due.on_creation(name, &self.late_edits, reading)?,
                // A costed statement has its error when it is planned. Any other would lose it.
                (Err(error), _) if !role.fails && !role.is_costed() => return Err(error.clone()),
                _ => {}
            }
            catalog = statement.define(&reading);
            if let Ok(reading) = &reading
                && !reading.is_explained
                && !self.copy_effect(previous, statement.number, reading, &mut catalog)
            {
                statement.estimate_rows(reading, &mut catalog);
            }
            ran.push(statement.read_as(reading, Duration::ZERO).leaving(&catalog));
        }
        due.make_rest(&mut catalog)?;
        Ok(ran.ending_in(&catalog))
    }

    /// Gives DML whose tables are as in `previous` the effect that it had there, and tells whether it could.
    fn copy_effect(&self, previous: &Self, number: usize, reading: &Reading, catalog: &mut Catalog) -> bool {
        if let [query] = &reading.queries[..]
            && let Some(target) = query.target()
            && let Some(earlier) = previous.sound_statement(number)
            && self.resolves_names_as(previous)
            && Reuse::of_tables(tables_of(query), earlier.catalog_of_queries(), catalog) >= Reuse::Estimates
        {
            catalog.change_statistics(target, |statistics| statistics.clone_from(earlier.after().statistics(target)));
            return true;
        }
        false
    }
}

/// The columns of a table's primary index and partitioning.
fn placing_columns(catalog: &Catalog, name: &ObjectName) -> Option<Vec<usize>> {
    let table = catalog.table(catalog.find_table(name).ok()?);
    let hashed = table.primary_index.iter().flat_map(|index| index.columns.clone());
    Some(hashed.chain(table.partitioning.iter().flat_map(|by| by.columns())).collect())
}
