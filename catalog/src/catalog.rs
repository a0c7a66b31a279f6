//! The catalog: persistent maps, so that a clone costs nothing and a change copies only what it touches.

use std::fmt::Display;
use std::sync::Arc;

use itertools::Itertools;
use spoolcast_algebra::{Name, ObjectName, TableId};

use crate::calendar;
use crate::maps::{MapSizes, TableMap, built_in_sparse_amps};
use crate::names::{Namespace, nearest};
use crate::partition_summary::PartitionSummary;
use crate::statistics::{Statistic, Statistics, Subject};
use crate::system::System;
use crate::table::Table;

use crate::object::Object;

/// An error names no more of the databases that have a table than fit on a line or two.
const MOST_DATABASES_NAMED: usize = 10;

/// Tables, views, macros, statistics and the system.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// The machine, its settings and its cost coefficients.
    pub system: Arc<System>,
    /// The default database, as DATABASE sets it.
    pub database: Option<Name>,
    /// What SET SESSION COLLATION has chosen, unless that is ASCII, the one order of texts that we know.
    pub collation: Option<Name>,
    /// What SET SESSION CALENDAR has chosen, unless that is Teradata's own, the one that we know.
    pub session_calendar: Option<Name>,
    /// The sparse maps that CREATE MAP has made.
    pub sparse_maps: Arc<MapSizes>,
    objects: Namespace<Object>,
    /// The bare names under which the views or macros of several databases were given.
    contested: imbl::HashSet<Name>,
    /// Indexed by [`TableId`]. Dropped tables stay, so that queries bound earlier can still be planned.
    tables: imbl::Vector<TableEntry>,
    /// Statistics whose table has not been defined.
    pending: Namespace<Arc<Statistics>>,
    /// The table of the system calendar, once something about it has been changed.
    calendar: Option<TableEntry>,
}

/// A table's definition, with what is known of its rows. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct TableEntry {
    /// As [`Catalog::table`] gives it.
    pub table: Arc<Table>,
    /// As [`Catalog::statistics`] gives them.
    pub statistics: Arc<Statistics>,
    /// What follows from those two, if the table is partitioned.
    pub partitions: Option<Arc<PartitionSummary>>,
}

/// A name that stands for nothing, or for several things.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LookupError {
    /// Nothing has this name.
    #[error("there is no table or view `{name}`{}", suggestion(.nearest.as_ref()))]
    Unknown {
        /// As the statement spells it.
        name: ObjectName,
        /// A name that it may be a slip for.
        nearest: Option<String>,
    },
    /// The name has no database, there is no default, and several databases have it.
    #[error("`{name}` is ambiguous: it is in the databases {}", .databases.iter().join(", "))]
    Ambiguous {
        /// As the statement spells it.
        name: ObjectName,
        /// The first few of those databases.
        databases: Vec<Name>,
    },
    /// See [`Catalog::contest`].
    #[error("`{0}` is ambiguous: several definitions have its name and no database; export them with SHOW QUALIFIED")]
    Contested(ObjectName),
    /// The name is that of a view or macro.
    #[error("`{0}` is not a table")]
    NotATable(ObjectName),
}

/// The end of a message about an unknown name.
fn suggestion(nearest: Option<impl Display>) -> String {
    nearest.map_or(String::new(), |nearest| format!("; did you mean `{nearest}`?"))
}

impl Catalog {
    /// An empty catalog on a system.
    pub fn new(system: System) -> Self {
        Self { system: Arc::new(system), ..Self::default() }
    }

    /// The system, to be changed.
    pub fn system_mut(&mut self) -> &mut System {
        Arc::make_mut(&mut self.system)
    }

    /// The name under which CREATE would store an object: in the default database, unless it names its own.
    pub fn qualified(&self, name: ObjectName) -> ObjectName {
        ObjectName { database: name.database.or_else(|| self.database.clone()), ..name }
    }

    /// The object stored under exactly this name.
    pub fn stored(&self, name: &ObjectName) -> Option<&Object> {
        self.objects.get(name)
    }

    /// What a statement means by `name` when the default database is `default`, with the database it is stored in.
    /// An object defined without a database is found in any; with no default, so is the only one of its name.
    pub fn find_in(&self, name: &ObjectName, default: Option<&Name>) -> Option<(&Option<Name>, &Object)> {
        let database = name.database.as_ref().or(default);
        if let Some(built_in) = database.and_then(|database| self.find_in_calendar(database, name)) {
            return Some(built_in);
        }
        let candidates = self.objects.named(&name.name)?;
        if let Some(exact) = candidates.get_key_value(&database.cloned()) {
            return Some(exact);
        }
        if let Some(without_database) = candidates.get_key_value(&None)
            && !self.contested.contains(&name.name)
        {
            return Some(without_database);
        }
        if database.is_some() {
            return None;
        }
        candidates.iter().exactly_one().ok()
    }

    /// The system calendar's table or view, unless the catalog has been given its own under that name.
    fn find_in_calendar(&self, database: &Name, name: &ObjectName) -> Option<(&Option<Name>, &Object)> {
        let (database, object) = calendar::find(database, &name.name)?;
        let own = self.objects.named(&name.name);
        if own.is_some_and(|own| own.contains_key(&name.database) || own.contains_key(database)) {
            return None;
        }
        Some((database, object))
    }

    /// What a statement means by `name`.
    pub fn find(&self, name: &ObjectName) -> Result<&Object, LookupError> {
        self.find_in(name, self.database.as_ref()).map(|(_, object)| object).ok_or_else(|| self.not_found(name))
    }

    /// Why `name` stands for nothing, with the nearest name that does.
    pub fn not_found(&self, name: &ObjectName) -> LookupError {
        if self.contested.contains(&name.name) {
            return LookupError::Contested(name.clone());
        }
        let same = self.objects.named(&name.name).into_iter().flat_map(|found| found.keys().flatten().cloned());
        let databases: Vec<Name> = same.take(MOST_DATABASES_NAMED).collect();
        let nearest = match &databases[..] {
            [_, _, ..] if name.database.is_none() => return LookupError::Ambiguous { name: name.clone(), databases },
            [database, ..] => Some(format!("{database}.{}", name.name)),
            [] => self.objects.nearest(&name.name).map(|near| near.to_string()),
        };
        LookupError::Unknown { name: name.clone(), nearest }
    }

    /// The table that a statement means by `name`.
    pub fn find_table(&self, name: &ObjectName) -> Result<TableId, LookupError> {
        match self.find(name)? {
            Object::Table(id) => Ok(*id),
            _ => Err(LookupError::NotATable(name.clone())),
        }
    }

    /// A table's definition. Two catalogs have the same definition if these are one pointer.
    pub fn table(&self, id: TableId) -> &Arc<Table> {
        &self.entry(id).table
    }

    /// All that is known of a table. Finding it takes a while, so one who asks often keeps a clone.
    pub fn entry(&self, id: TableId) -> &TableEntry {
        match id {
            calendar::DATES => self.calendar.as_ref().unwrap_or(&calendar::TABLE),
            _ => &self.tables[id.0 as usize],
        }
    }

    fn entry_mut(&mut self, id: TableId) -> &mut TableEntry {
        match id {
            calendar::DATES => self.calendar.get_or_insert_with(|| calendar::TABLE.clone()),
            _ => &mut self.tables[id.0 as usize],
        }
    }

    /// A table's statistics.
    pub fn statistics(&self, id: TableId) -> &Arc<Statistics> {
        &self.entry(id).statistics
    }

    /// The AMPs that hold a table's rows on a system. A map of unknown size has all of the system's.
    pub fn map_of(&self, table: &Table, system: &System) -> TableMap {
        let Some(name) = &table.map else { return TableMap { name: None, colocation: None, amps: system.amps } };
        let sparse_amps = self.sparse_maps.0.get(name).copied().or_else(|| built_in_sparse_amps(name));
        // Unless it says otherwise, each table gets AMPs of its own in a sparse map (documented).
        let own_name = || Name::new(table.name.database.iter().chain([&table.name.name]).join("_"));
        TableMap {
            name: Some(name.clone()),
            colocation: table.colocation.clone().or_else(|| sparse_amps.map(|_| own_name())),
            amps: system.storage.maps.0.get(name).copied().or(sparse_amps).unwrap_or(system.amps),
        }
    }

    /// How many tables have been created, dropped ones included. Their ids count from 0.
    pub fn created(&self) -> u32 {
        self.tables.len() as u32
    }

    /// The tables that exist, in the order of their creation.
    pub fn tables(&self) -> impl Iterator<Item = (TableId, &Arc<Table>)> {
        self.tables_and_join_indexes().filter(|(_, table)| table.defined_as.is_none())
    }

    /// The same, with the tables that hold the rows of join indexes.
    pub fn tables_and_join_indexes(&self) -> impl Iterator<Item = (TableId, &Arc<Table>)> {
        let all = (0..).map(TableId).zip(self.tables.iter().map(|entry| &entry.table));
        all.filter(|(id, table)| matches!(self.objects.get(&table.name), Some(Object::Table(found)) if found == id))
    }

    /// All tables, views and macros, by name.
    pub fn objects(&self) -> impl Iterator<Item = (ObjectName, &Object)> {
        self.objects.iter().sorted_by(|a, b| a.0.cmp(&b.0))
    }

    /// Stores a table under exactly its name. One that is there already is replaced, and keeps its id and statistics.
    pub fn put_table(&mut self, table: Table) -> TableId {
        let id = match self.objects.get(&table.name) {
            Some(Object::Table(id)) => *id,
            _ => {
                self.tables.push_back(Default::default());
                TableId(self.tables.len() as u32 - 1)
            }
        };
        self.objects.insert(table.name.clone(), Object::Table(id));
        self.alter_table(id, table);
        id
    }

    /// Gives a table another definition, and perhaps another name.
    pub fn alter_table(&mut self, id: TableId, table: Table) {
        let old = std::mem::replace(&mut self.entry_mut(id).table, Arc::new(table));
        let name = self.table(id).name.clone();
        if old.name != name {
            self.objects.remove(&old.name);
            self.objects.insert(name.clone(), Object::Table(id));
        }
        let pending = self.take_pending(name);
        let new = self.table(id).clone();
        self.change_statistics(id, |statistics| {
            statistics.follow(&old, &new);
            for newer in &pending {
                statistics.absorb(newer);
            }
        });
    }

    /// The statistics that were waiting for the table with this name.
    fn take_pending(&mut self, table: ObjectName) -> Vec<Arc<Statistics>> {
        let Some(by_database) = self.pending.named(&table.name) else { return Vec::new() };
        let mut names: Vec<ObjectName> = by_database
            .keys()
            .filter(|database| table.database.is_none() || database.is_none() || **database == table.database)
            .map(|database| ObjectName { database: database.clone(), name: table.name.clone() })
            .collect();
        // Statistics of several databases' tables cannot all be of this one.
        if table.database.is_none() && names.len() > 1 {
            names = vec![table];
        }
        names.iter().filter_map(|name| self.pending.remove(name)).collect()
    }

    /// Stores a view or macro under exactly this name.
    pub fn put(&mut self, name: ObjectName, object: Object) {
        self.objects.insert(name, object);
    }

    /// Stops what is stored under this bare name from being found in every database: it is one of several.
    pub fn contest(&mut self, name: Name) {
        self.contested.insert(name);
    }

    /// Undoes [`contest`](Self::contest).
    pub fn settle(&mut self, name: &Name) {
        self.contested.remove(name);
    }

    /// Drops what a statement means by `name`.
    pub fn remove(&mut self, name: &ObjectName) -> Option<Object> {
        let database = self.find_in(name, self.database.as_ref())?.0.clone();
        self.objects.remove(&ObjectName { database, name: name.name.clone() })
    }

    /// Changes a table's statistics. Values may be given as text: they are converted to their columns' types.
    pub fn change_statistics(&mut self, id: TableId, change: impl FnOnce(&mut Statistics)) {
        let TableEntry { table, statistics, partitions } = self.entry_mut(id);
        let statistics = Arc::make_mut(statistics);
        change(statistics);
        for statistic in statistics.collected.iter_mut().chain(&mut statistics.latent) {
            statistic.attach(table);
        }
        statistics.imply_rows(table);
        *partitions =
            table.partitioning.as_ref().map(|partitioning| PartitionSummary::new(partitioning, statistics).into());
    }

    /// Adds statistics to those of the table with this name, now or once it is defined.
    pub fn add_statistics(&mut self, name: &ObjectName, newer: &Statistics) {
        match self.find_in(name, self.database.as_ref()).or_else(|| self.find_in(name, None)) {
            Some((_, &Object::Table(id))) => self.change_statistics(id, |statistics| statistics.absorb(newer)),
            _ => {
                let mut statistics = self.pending.remove(name).unwrap_or_default();
                Arc::make_mut(&mut statistics).absorb(newer);
                self.pending.insert(name.clone(), statistics);
            }
        }
    }

    /// A warning for each table and column that has statistics but no definition, and for values of the wrong type.
    pub fn unmatched_statistics(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for name in self.pending.iter().map(|(name, _)| name).sorted() {
            warnings.push(format!("statistics are not used: {}", self.not_found(&name)));
        }
        for (id, table) in self.tables_and_join_indexes() {
            for statistic in &self.statistics(id).collected {
                warn_of_mismatches(table, statistic, &mut warnings);
            }
        }
        warnings
    }
}

fn warn_of_mismatches(table: &Table, statistic: &Statistic, warnings: &mut Vec<String>) {
    if let Some(value) = &statistic.unfit
        && let [position] = statistic.positions[..]
    {
        let column = &table.columns[position];
        warnings.push(format!(
            "the value {value} in the statistics of `{}.{}` is not used: it is no {:#}",
            table.name, column.name, column.ty
        ));
    }
    let Subject::Columns(names) = &statistic.subject else { return };
    for name in names.iter().filter(|name| table.position(name.as_str()).is_none()) {
        let hint = suggestion(nearest(name.as_str(), table.columns.iter().map(|column| &column.name)));
        warnings.push(format!("statistics are not used: `{}` has no column `{name}`{hint}", table.name));
    }
}
