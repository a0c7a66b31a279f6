//! Join indexes in a migration. They go before any table is rebuilt, and come after the last.

use itertools::Itertools;
use spoolcast_algebra::{Name, TableId};
use spoolcast_catalog::{Catalog, Index, JoinIndex, Object, Table};
use spoolcast_sql::{self as sql, Decline};

use super::bteq::BteqScript;
use super::dictionary;
use super::statistics::{primary_index_collection, recollection};
use crate::whatif::change::kind_and_name;

pub(super) struct JoinIndexMoves<'a> {
    before: &'a Catalog,
    after: &'a Catalog,
    /// The rebuilt tables that have join indexes.
    rebuilt: Vec<TableId>,
    /// Those that the changes drop or replace.
    removed: Vec<&'a JoinIndex>,
    /// Those that the changes create.
    added: Vec<&'a JoinIndex>,
    /// Those that stay, but that no rebuilt table can be renamed under.
    suspended: Vec<&'a JoinIndex>,
}

impl<'a> JoinIndexMoves<'a> {
    /// `rebuilt` are among the `changed` tables.
    pub fn of(
        before: &'a Catalog,
        after: &'a Catalog,
        changed: &[TableId],
        rebuilt: &[TableId],
    ) -> Result<Self, Decline> {
        let indexes_in = |catalog: &'a Catalog| {
            changed.iter().flat_map(|&id| &catalog.table(id).join_indexes).unique_by(|index| index.table).collect_vec()
        };
        let old = indexes_in(before);
        let new = indexes_in(after);
        let (mut suspended, removed): (Vec<_>, Vec<_>) = old.iter().partition(|index| new.contains(index));
        suspended.retain(|index: &&JoinIndex| index.base_tables().any(|id| rebuilt.contains(&id)));
        for index in &suspended {
            check_restorable(before, index)?;
        }
        let added = new.into_iter().filter(|index| !old.contains(index)).collect();
        let rebuilt = rebuilt.iter().copied().filter(|&id| !before.table(id).join_indexes.is_empty()).collect();
        Ok(Self { before, after, rebuilt, removed, added, suspended })
    }

    pub fn drop(&self, ddl: &mut BteqScript, steps: &mut BteqScript) {
        if self.removed.is_empty() && self.suspended.is_empty() {
            return;
        }
        steps.stop_on_errors();
        if !self.suspended.is_empty() {
            steps.explain(
                "Stop the loads, and run this as a BTEQ batch. A table cannot be renamed while it has a join or hash \
                 index. These hold no rows of their own, and the end of this script creates them again. If it stops \
                 before that, run its end by hand.",
            );
        }
        for &id in &self.rebuilt {
            let table = self.before.table(id);
            dictionary::require_known_join_indexes(steps, &table.name, table.join_indexes.len());
        }
        steps.explain("Keep the log: it has each index as it really was, should the DDL given be out of date.");
        for index in self.removed.iter().chain(&self.suspended) {
            steps.show(&kind_and_name(index));
            steps.define(format!("DROP {};", kind_and_name(index)));
        }
        for index in &self.removed {
            ddl.define(format!("DROP {};", kind_and_name(index)));
        }
    }

    pub fn create(&self, ddl: &mut BteqScript, steps: &mut BteqScript) {
        if !self.added.is_empty() {
            steps.explain(
                "FastLoad and MultiLoad refuse a table that has a join index. Drop it for such a load, or load a \
                 staging table and insert from that.",
            );
        }
        for index in &self.added {
            let table = self.after.table(index.table);
            for statement in [terminated(index)].into_iter().chain(primary_index_collection(table)) {
                ddl.define(statement.clone());
                steps.define(statement);
            }
        }
        if !self.suspended.is_empty() {
            steps.explain("The indexes that were dropped. To go back to an old table, drop them again first.");
        }
        // Each is read in the default database that it was written for. Nothing sets that back to none.
        for index in self.suspended.iter().sorted_by_key(|index| &index.written.database) {
            if let Some(database) = &index.written.database {
                steps.define(database_statement(database));
            }
            self.restore(index, steps);
        }
        // What follows the script must find the tables that it did before.
        if let Some(database) = self.before.database.as_ref().filter(|_| self.leaves_default_database()) {
            steps.define(database_statement(database));
        }
    }

    /// Whether an index is created again in another default database than the session's.
    pub fn leaves_default_database(&self) -> bool {
        let mut databases = self.suspended.iter().map(|index| &index.written.database);
        databases.any(|database| database.is_some() && *database != self.before.database)
    }

    /// Creates an index again, with the secondary indexes and the statistics that it got later.
    fn restore(&self, index: &JoinIndex, steps: &mut BteqScript) {
        let table = self.after.table(index.table);
        steps.define(terminated(index));
        let as_written = recreated_table(self.before, index).map(|table| table.secondary_indexes).unwrap_or_default();
        for secondary in table.secondary_indexes.iter().filter(|secondary| !as_written.contains(secondary)) {
            steps.define(format!("CREATE {} ON {};", sql::index_ddl(table, secondary), sql::object_name(&table.name)));
        }
        if let Some(statement) = recollection(table, &self.before.statistics(index.table).collected) {
            steps.define(statement);
        }
    }
}

pub(super) fn database_statement(database: &Name) -> String {
    format!("DATABASE {};", sql::name(database))
}

fn terminated(index: &JoinIndex) -> String {
    format!("{};", sql::plain(&index.written.sql).trim_end_matches(';'))
}

/// The table of an index's rows as its text would make it now; `None` if that text no longer means the same tables.
fn recreated_table(catalog: &Catalog, index: &JoinIndex) -> Option<Table> {
    let catalog = sql::recreate_join_index(catalog, index).ok()?;
    let &Object::Table(id) = catalog.stored(&index.name)? else { return None };
    let table = catalog.table(id);
    table.defined_as.as_ref()?.base_tables().eq(index.base_tables()).then(|| Table::clone(table))
}

/// Declines an index that would not be the same once it has been dropped and created again.
fn check_restorable(catalog: &Catalog, index: &JoinIndex) -> Result<(), Decline> {
    let is_unique = |index: &Index| index.unique;
    let lacks_database = |id: TableId| catalog.table(id).name.database.is_none();
    let why = if !index.is_modelled {
        "has a query that is not modelled, so its rows could be others"
    } else if catalog.table(index.table).indexes().any(is_unique) {
        "is unique, and its key would go unenforced meanwhile"
    } else if catalog.table(index.table).partitioning.is_some() && index.written.sql.to_uppercase().contains("CURRENT_")
    {
        "has partitions that follow the date, so they would be others"
    } else if recreated_table(catalog, index).is_none() {
        "has a text that no longer names its tables"
    } else if index.written.database.is_some() && index.base_tables().any(lacks_database) {
        "reads a table whose database is not known"
    } else {
        return Ok(());
    };
    Err(Decline::Unsafe(format!("the join or hash index `{}` would have to be created again, but {why}", index.name)))
}
