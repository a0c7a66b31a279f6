//! A workload's script, run again with changes.
//!
//! Changes are made just before the first statement that is costed. A table that the script creates later gets its
//! design before its first use, and its statistics before it is first read, when the script has filled it.

use std::sync::Arc;

use itertools::Itertools;
use spoolcast_algebra::{Action, ObjectName, Query};
use spoolcast_catalog::Catalog;
use spoolcast_sql::{Dialect, Reading, Verb};

use super::change::{Change, TableChange};
use super::workload::Outline;
use crate::input::{Error, ErrorKind, Result};
use crate::planner::{
    Planned, Planner, Reuse, Statement, estimate_rows_after, is_costed, reads_alike, tables_of, target_of,
};
use crate::whatif::change::script::{Ddl, check_statistics, nothing_collected};

/// The catalog that each statement of a workload meets under some changes. It holds no plans, so that a workload of
/// any size can be compared a statement at a time; a [`Scenario`](crate::whatif::Scenario) is one with its plans.
#[derive(Clone)]
pub struct Rerun {
    script: Arc<Outline>,
    changes: Vec<Change>,
    notes: Vec<String>,
    /// The catalog at the start with the changes made, and those of them that wait for a later object.
    start: Catalog,
    late: Vec<Edit>,
    /// The last of the script's statements, from the start at least.
    steps: Arc<[Step]>,
    /// Two reruns that share this resolve names alike.
    names: Arc<()>,
}

/// One statement as it ran.
pub(crate) struct Step {
    statement: Statement,
    /// Kept only where reading the statement again would not give it: for CREATE TABLE AS.
    reading: Option<Result<Reading>>,
    after: Catalog,
}

/// One change, or one statement of one, to an object that the script creates.
#[derive(Clone)]
struct Edit {
    object: ObjectName,
    is_statistics: bool,
    action: EditAction,
}

#[derive(Clone)]
enum EditAction {
    Change(TableChange),
    Ddl(Box<Ddl>),
}

impl Step {
    pub fn new(statement: &Statement, reading: Option<Result<Reading>>, after: &Catalog) -> Self {
        let creates = |reading: &Reading| reading.catalog.is_some() && reading.queries.iter().any(is_costed);
        let reading = reading.filter(|reading| reading.as_ref().map_or(true, creates));
        Self { statement: statement.on(&statement.catalog), reading, after: after.clone() }
    }

    /// The catalog that its queries refer to.
    fn catalog(&self) -> &Catalog {
        let own = self.reading.as_ref().and_then(|reading| reading.as_ref().ok()?.catalog.as_ref());
        own.unwrap_or(&self.statement.catalog)
    }
}

impl Edit {
    fn apply(&self, catalog: &mut Catalog) -> Result<Vec<String>> {
        match &self.action {
            EditAction::Ddl(ddl) => ddl.run(catalog),
            EditAction::Change(change) => {
                let id = catalog.find_table(&self.object)?;
                let before = catalog.statistics(id).clone();
                change.apply(catalog, id)?;
                let is_idle = matches!(change, TableChange::CollectStatistics(_)) && before == *catalog.statistics(id);
                Ok(is_idle.then(|| nothing_collected(catalog.table(id))).into_iter().collect())
            }
        }
    }
}

fn is_same(a: &ObjectName, b: &ObjectName) -> bool {
    a.name == b.name && a.database.as_ref().zip(b.database.as_ref()).is_none_or(|(a, b)| a == b)
}

impl Rerun {
    pub(crate) fn new(script: Arc<Outline>) -> Self {
        let start = script.start.checked_sub(1).map_or(&script.first, |last| &script.steps[last].after).clone();
        Self {
            changes: Vec::new(),
            notes: Vec::new(),
            start,
            late: Vec::new(),
            steps: script.steps.clone(),
            names: Arc::new(()),
            script,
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
        self.step(self.script.start).and(self.steps.last()).map_or(&self.start, |step| &step.after)
    }

    /// The same statements with more changes.
    pub fn with(&self, changes: impl IntoIterator<Item = Change>) -> Result<Self> {
        let mut next = self.clone();
        changes.into_iter().try_for_each(|change| next.add(change))?;
        if !reads_alike(&self.start.system, &next.start.system) {
            next.start_over()?;
        }
        let steps = next.run(self)?;
        next.steps = steps;
        next.note_merges(self);
        if next.changes[self.changes.len()..].iter().any(|change| matches!(change, Change::Script(_))) {
            check_statistics(self.catalog(), next.catalog())?;
        }
        Ok(next)
    }

    /// The plan here of a query that was planned as `old` in `before`, doing again only what the changes between the
    /// two touch; `None` if they touch nothing. `place` is the statement's number, and the query's within a macro.
    pub fn replan(
        &self,
        planner: &Planner,
        place: (usize, usize),
        before: &Self,
        old: &Planned,
    ) -> Result<Option<Planned>> {
        let step = self.step(place.0).filter(|step| !matches!(step.reading, Some(Err(_))));
        let mut reuse = match step {
            Some(step) if Arc::ptr_eq(&self.names, &before.names) => Reuse::of(old, step.catalog()),
            _ => Reuse::Nothing,
        };
        if self.selectivities().ne(before.selectivities()) {
            reuse = reuse.min(Reuse::Space);
        }
        match step.filter(|_| reuse != Reuse::Nothing) {
            None => self.plan(planner, place).map(Some),
            Some(_) if reuse == Reuse::Plan => Ok(None),
            Some(step) => {
                let planned =
                    planner.with_selectivities(self.selectivities(), step.catalog()).reuse(old, step.catalog(), reuse);
                planned.map(Some).map_err(|error| error.at(step.statement.place(0..0)))
            }
        }
    }

    /// Plans a query from its text.
    pub(crate) fn plan(&self, planner: &Planner, (number, part): (usize, usize)) -> Result<Planned> {
        let step = self.step(number).ok_or_else(|| Error::usage("the workload has no such statement"))?;
        let mut queries = step.reading.clone().unwrap_or_else(|| step.statement.read())?.queries;
        let costed = queries.iter().filter(|query| is_costed(query)).count();
        let planned = match costed == self.script.roles[number].queries && part < queries.len() {
            true => planner
                .with_selectivities(self.selectivities(), step.catalog())
                .plan(step.catalog(), queries.swap_remove(part)),
            false => Err(Error::new(ErrorKind::Unsupported, "the change alters the number of this macro's statements")),
        };
        planned.map_err(|error| error.at(step.statement.place(0..0)))
    }

    /// The catalog that a costed statement meets.
    pub(crate) fn catalog_of(&self, number: usize) -> &Catalog {
        self.step(number).map_or(&self.start, Step::catalog)
    }

    /// All the statements of the script, as they first ran.
    pub(crate) fn statements(&self) -> Vec<Statement> {
        self.script.steps.iter().map(|step| step.statement.clone()).collect()
    }

    pub(crate) fn selectivities(&self) -> impl Iterator<Item = (&str, f64)> {
        self.changes.iter().filter_map(|change| match change {
            Change::Selectivity { alias, share } => Some((alias.as_str(), *share)),
            _ => None,
        })
    }

    fn step(&self, number: usize) -> Option<&Step> {
        self.steps.get((number + self.steps.len()).checked_sub(self.script.steps.len())?)
    }

    fn add(&mut self, change: Change) -> Result<()> {
        match &change {
            Change::Selectivity { alias, share } if !(0.0..=1.0).contains(share) => {
                return Err(Error::usage(format!("the selectivity of `{alias}` must be from 0 to 1, not {share}")));
            }
            Change::Selectivity { .. } => {}
            Change::Table { table, change } => {
                let (object, action) = (table.as_str().into(), EditAction::Change(change.clone()));
                self.edit(Edit { object, is_statistics: !change.is_design(), action })?;
            }
            Change::Script(inputs) => {
                Ddl::read(&mut self.start, inputs, &mut self.notes)?
                    .into_iter()
                    .try_for_each(|ddl| self.add_ddl(ddl))?;
            }
            Change::Setting { .. } => change.apply(&mut self.start)?,
        }
        self.changes.push(change);
        Ok(())
    }

    fn add_ddl(&mut self, ddl: Ddl) -> Result<()> {
        if !ddl.keeps_names(&self.start) {
            self.names = Arc::new(());
        }
        match ddl.subject.clone() {
            Some((verb, object)) => {
                self.edit(Edit { object, is_statistics: verb == Verb::Statistics, action: EditAction::Ddl(ddl.into()) })
            }
            None => ddl.run(&mut self.start).map(|notes| self.notes.extend(notes)),
        }
    }

    fn edit(&mut self, edit: Edit) -> Result<()> {
        let is_late = self.script.late.iter().any(|name| is_same(name, &edit.object));
        if !is_late || self.start.find(&edit.object).is_ok() {
            self.notes.extend(edit.apply(&mut self.start)?);
        }
        self.late.extend(is_late.then_some(edit));
        Ok(())
    }

    /// Teradata refuses a MERGE or upsert that does not name its target's primary index and partitioning columns.
    fn note_merges(&mut self, before: &Self) {
        for (number, role) in self.script.roles.iter().enumerate() {
            let Some(target) = &role.merges else { continue };
            let placed_by = |rerun: &Self| {
                let catalog = rerun.catalog_of(number);
                let table = catalog.table(catalog.find_table(target).ok()?);
                let hashed = table.primary_index.iter().flat_map(|index| index.columns.clone());
                Some(hashed.chain(table.partitioning.iter().flat_map(|by| by.columns())).collect_vec())
            };
            if placed_by(self).zip(placed_by(before)).is_some_and(|(new, old)| new.iter().any(|at| !old.contains(at))) {
                let statement = &self.script.steps[number].statement;
                self.notes.push(format!(
                    "{}: Teradata refuses this statement unless it matches on the new primary index and partitioning \
                     columns of `{target}`",
                    statement.file_and_line()
                ));
            }
        }
    }

    /// Sets the catalog up again, since the mode, the default character set and the date give DDL its meaning.
    fn start_over(&mut self) -> Result<()> {
        let (script, wanted) = (self.script.clone(), self.start.system.clone());
        self.start = script.first.clone();
        let system = self.start.system_mut();
        (system.mode, system.charset, system.today) = (wanted.mode, wanted.charset, wanted.today);
        for (step, role) in script.steps[..script.start].iter().zip(&script.roles) {
            let statement = step.statement.on(&self.start);
            self.start = match statement.read() {
                Err(error) if !role.fails => return Err(error),
                reading => statement.define(&reading),
            };
        }
        self.late.clear();
        self.notes.clear();
        self.names = Arc::new(());
        std::mem::take(&mut self.changes).into_iter().try_for_each(|change| self.add(change))
    }

    /// Runs the statements from the start. DML whose tables are as in `previous` has the effect that it had there.
    fn run(&self, previous: &Self) -> Result<Arc<[Step]>> {
        let (mut catalog, mut due, mut steps) = (self.start.clone(), Vec::<&Edit>::new(), Vec::new());
        for (number, role) in self.script.roles.iter().enumerate().skip(self.script.start) {
            let written = &self.script.steps[number].statement;
            if role.queries > 0 && !due.is_empty() {
                make_due(&mut due, &mut catalog, written)?;
            }
            let statement = written.on(&catalog);
            let mut reading = (!role.is_select).then(|| statement.read());
            match &mut reading {
                Some(Ok(reading)) => {
                    if let Some(name) = &role.creates {
                        due.retain(|edit| !is_same(&edit.object, name));
                        due.extend(self.late.iter().filter(|edit| is_same(&edit.object, name)));
                        redesign(reading, &mut due)?;
                    }
                }
                Some(Err(error)) if !role.fails && role.queries == 0 => return Err(error.clone()),
                _ => {}
            }
            if let Some(reading) = &reading {
                catalog = statement.define(reading);
            }
            if let Some(Ok(Reading { queries, is_explained: false, .. })) = &reading {
                let earlier = previous.step(number).filter(|_| Arc::ptr_eq(&self.names, &previous.names));
                take_effect(&mut catalog, queries, earlier);
            }
            steps.push(Step::new(&statement, reading, &catalog));
        }
        // What no statement came to use must still be legal.
        for edit in due.iter().filter(|edit| catalog.find(&edit.object).is_ok()).collect_vec() {
            edit.apply(&mut catalog)?;
        }
        steps.last_mut().into_iter().for_each(|step| step.after = catalog.clone());
        Ok(steps.into())
    }
}

/// Makes the edits that `next` must see.
fn make_due(due: &mut Vec<&Edit>, catalog: &mut Catalog, next: &Statement) -> Result<()> {
    due.retain(|edit| catalog.find(&edit.object).is_ok());
    due.extract_if(.., |edit| !edit.is_statistics).try_for_each(|edit| edit.apply(catalog).map(drop))?;
    if due.is_empty() {
        return Ok(());
    }
    let queries = next.on(catalog).read().map(|reading| reading.queries).unwrap_or_default();
    let read = queries.iter().flat_map(|query| query.symbols.sources()).map(|source| source.table).collect_vec();
    let is_read = |edit: &mut &Edit| catalog.find_table(&edit.object).is_ok_and(|id| read.contains(&id));
    due.extract_if(.., is_read).collect_vec().iter().try_for_each(|edit| edit.apply(catalog).map(drop))
}

/// Gives the table of CREATE TABLE AS its design before it is filled.
fn redesign(reading: &mut Reading, due: &mut Vec<&Edit>) -> Result<()> {
    let (Some(catalog), [fill]) = (&mut reading.catalog, &mut reading.queries[..]) else { return Ok(()) };
    let (Some(target), as_written) = (target_of(fill), catalog.clone()) else { return Ok(()) };
    due.extract_if(.., |edit| !edit.is_statistics).try_for_each(|edit| edit.apply(catalog).map(drop))?;
    let types = |catalog: &Catalog| catalog.table(target).columns.iter().map(|column| column.ty).collect_vec();
    if types(catalog) != types(&as_written) {
        // The values were bound for the old types.
        set_creates(fill, false);
        *fill = spoolcast_sql::query(catalog, &spoolcast_sql::print(fill, &as_written, Dialect::Teradata)?)?;
        set_creates(fill, true);
    }
    Ok(())
}

fn set_creates(query: &mut Query, value: bool) {
    if let Action::Insert { creates, .. } = &mut query.action {
        *creates = value;
    }
}

fn take_effect(catalog: &mut Catalog, queries: &[Query], earlier: Option<&Step>) {
    if let ([query], Some(earlier)) = (queries, earlier.filter(|step| !matches!(step.reading, Some(Err(_)))))
        && let Some(target) = target_of(query)
        && Reuse::of_tables(tables_of(query), earlier.catalog(), catalog) >= Reuse::Estimates
    {
        return catalog.change_statistics(target, |statistics| statistics.clone_from(earlier.after.statistics(target)));
    }
    for query in queries {
        estimate_rows_after(catalog, query);
    }
}
