//! The catalog: persistent maps, so that a clone costs nothing and a change copies only what it touches.

use std::sync::Arc;

use itertools::Itertools;
use spoolcast_algebra::{Name, ObjectName, TableId};

use crate::names::Namespace;
use crate::{Statistics, Subject, System, Table, calendar, nearest};

/// Tables, views, macros, statistics and the system.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    pub system: Arc<System>,
    /// The default database, as DATABASE sets it.
    pub database: Option<Name>,
    /// What SET SESSION COLLATION has chosen, unless that is ASCII, the one order of texts that we know.
    pub collation: Option<Name>,
    objects: Namespace<Object>,
    /// The bare names under which the views or macros of several databases were given.
    contested: imbl::HashSet<Name>,
    /// Indexed by [`TableId`]. Dropped tables stay, so that queries bound earlier can still be planned.
    tables: imbl::Vector<(Arc<Table>, Arc<Statistics>)>,
    /// Statistics whose table has not been defined.
    pending: Namespace<Arc<Statistics>>,
    /// The table of the system calendar, once something about it has been changed.
    calendar: Option<(Arc<Table>, Arc<Statistics>)>,
}

/// What a name stands for.
#[derive(Clone, Debug)]
pub enum Object {
    Table(TableId),
    View(Arc<Stored>),
    Macro(Arc<Stored>),
}

/// A view or macro. It is kept as text and bound at each use, as on Teradata.
#[derive(Clone, Debug)]
pub struct Stored {
    pub name: ObjectName,
    /// The whole CREATE or REPLACE statement.
    pub text: String,
    /// The default database when it was created.
    pub database: Option<Name>,
}

/// A name that stands for nothing, or for several things.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LookupError {
    #[error("there is no table or view `{name}`{}", .nearest.as_ref().map_or(String::new(), |n| format!("; did you mean `{n}`?")))]
    Unknown { name: ObjectName, nearest: Option<String> },
    #[error("`{name}` is ambiguous: it is in the databases {}", .databases.iter().join(", "))]
    Ambiguous { name: ObjectName, databases: Vec<Name> },
    #[error("`{0}` is ambiguous: several definitions have its name and no database; export them with SHOW QUALIFIED")]
    Contested(ObjectName),
    #[error("`{0}` is not a table")]
    NotATable(ObjectName),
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
        let built_in = name.database.as_ref().or(default).and_then(|database| calendar::find(database, &name.name));
        if let Some((database, _)) = built_in.filter(|_| self.objects.get(name).is_none())
            && self.objects.named(&name.name).is_none_or(|own| !own.contains_key(database))
        {
            return built_in;
        }
        let candidates = self.objects.named(&name.name)?;
        let database = name.database.as_ref().or(default).cloned();
        let only = || candidates.iter().exactly_one().ok().filter(|_| database.is_none());
        let bare = || candidates.get_key_value(&None).filter(|_| !self.contested.contains(&name.name));
        candidates.get_key_value(&database).or_else(bare).or_else(only)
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
        let databases: Vec<Name> = same.take(10).collect();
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
        &self.entry(id).0
    }

    fn entry(&self, id: TableId) -> &(Arc<Table>, Arc<Statistics>) {
        match id {
            calendar::DATES => self.calendar.as_ref().unwrap_or(&calendar::TABLE),
            _ => &self.tables[id.0 as usize],
        }
    }

    fn entry_mut(&mut self, id: TableId) -> &mut (Arc<Table>, Arc<Statistics>) {
        match id {
            calendar::DATES => self.calendar.get_or_insert_with(|| calendar::TABLE.clone()),
            _ => &mut self.tables[id.0 as usize],
        }
    }

    /// A table's statistics.
    pub fn statistics(&self, id: TableId) -> &Arc<Statistics> {
        &self.entry(id).1
    }

    /// How many tables have been created, dropped ones included. Their ids count from 0.
    pub fn created(&self) -> u32 {
        self.tables.len() as u32
    }

    /// The tables that exist, in the order of their creation.
    pub fn tables(&self) -> impl Iterator<Item = (TableId, &Arc<Table>)> {
        let all = (0..).map(TableId).zip(self.tables.iter().map(|(table, _)| table));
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
        let old = std::mem::replace(&mut self.entry_mut(id).0, Arc::new(table));
        let name = self.table(id).name.clone();
        if old.name != name {
            self.objects.remove(&old.name);
            self.objects.insert(name.clone(), Object::Table(id));
        }
        let fits =
            |database: &&Option<Name>| name.database.is_none() || database.is_none() || **database == name.database;
        let databases = self.pending.named(&name.name).into_iter().flat_map(|found| found.keys().filter(fits));
        let waiting = databases.map(|database| ObjectName { database: database.clone(), ..name.clone() }).collect_vec();
        // Statistics of several databases' tables cannot all be of this one.
        let waiting = if name.database.is_none() && waiting.len() > 1 { vec![name] } else { waiting };
        let waiting = waiting.iter().filter_map(|name| self.pending.remove(name)).collect_vec();
        let new = self.table(id).clone();
        self.change_statistics(id, |statistics| {
            statistics.follow(&old, &new);
            waiting.iter().for_each(|newer| statistics.absorb(newer));
        });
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
        let (table, statistics) = self.entry_mut(id);
        let statistics = Arc::make_mut(statistics);
        change(statistics);
        statistics.collected.iter_mut().chain(&mut statistics.latent).for_each(|statistic| statistic.attach(table));
        statistics.imply_rows(table);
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
        let tables = self.pending.iter().map(|(name, _)| name).sorted();
        let mut warnings =
            tables.map(|name| format!("statistics are not used: {}", self.not_found(&name))).collect_vec();
        for (id, table) in self.tables() {
            for statistic in &self.statistics(id).collected {
                if let (Some(value), &[position]) = (&statistic.unfit, &statistic.positions[..]) {
                    let (name, column) = (&table.name, &table.columns[position]);
                    warnings.push(format!(
                        "the value {value} in the statistics of `{name}.{}` is not used: it is no {:#}",
                        column.name, column.ty
                    ));
                }
                let Subject::Columns(names) = &statistic.subject else { continue };
                for name in names.iter().filter(|name| table.position(name.as_str()).is_none()) {
                    let near = nearest(name.as_str(), table.columns.iter().map(|column| &column.name));
                    let hint = near.map_or(String::new(), |near| format!("; did you mean `{near}`?"));
                    warnings.push(format!("statistics are not used: `{}` has no column `{name}`{hint}", table.name));
                }
            }
        }
        warnings
    }
}
