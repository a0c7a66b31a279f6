//! What a table's design costs apart from the queries: loads, storage and skew.

use spoolcast_algebra::{Name, ObjectName, TableId};
use spoolcast_catalog::{Catalog, Index, Lifetime, Table};

use super::usage::UsedTable;
use crate::input::Result;
use crate::planner::Planner;
use crate::whatif::change::{Change, TableChange};

/// The bytes of an index row besides those of a table row with the same columns (assumed).
const INDEX_ROW_BYTES: f64 = 7.0;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Upkeep {
    /// The cost of the load that is assumed for each run of the workload.
    pub load: f64,
    /// The fullest AMP's bytes times the AMPs, since permanent space runs out on that one.
    pub bytes: f64,
    /// Rows on the fullest AMP over the mean; 1 for a table of no more than a block on any AMP.
    pub skew: f64,
}

impl Upkeep {
    /// After those of `changes` that are to this table. A load adds the share `churn` to a table that the workload
    /// itself does not write.
    pub fn of<'a>(used: &UsedTable, changes: impl IntoIterator<Item = &'a Change>, churn: f64) -> Result<Self> {
        let id = used.id;
        let name = used.table().name.to_string();
        let mut catalog = used.catalog.clone();
        // Skew and space are facts of the rows, whether their statistics have been collected or not.
        catalog.change_statistics(id, |statistics| {
            let unseen = statistics.latent.iter().filter(|latent| statistics.about(&latent.subject).is_none()).cloned();
            statistics.collected.extend(unseen.collect::<Vec<_>>());
        });
        for change in changes {
            if let Change::Table { table, change } = change
                && *table == name
            {
                change.apply(&mut catalog, id)?;
            }
        }
        let table = catalog.table(id);
        let system = &catalog.system;
        let rows = catalog.statistics(id).row_count().unwrap_or(system.default_rows);
        let table_bytes = rows * table.row_bytes(0..table.columns.len());
        let scan = format!("SELECT * FROM {}", spoolcast_sql::object_name(&table.name));
        let scan = Planner::default().plan_text(&catalog, &scan)?;
        let skew = scan.physical.spools.iter().map(|spool| spool.skew).fold(1.0, f64::max);
        let skew = if skew * table_bytes / f64::from(system.amps) <= system.memory.block_bytes { 1.0 } else { skew };
        let indexes: f64 = table.secondary_indexes.iter().map(|index| index_bytes(&catalog, id, index, rows)).sum();
        let is_lasting = table.lifetime == Lifetime::Permanent;
        Ok(Self {
            load: if is_lasting && !used.is_written && churn > 0.0 { load(catalog.clone(), id, churn)? } else { 0.0 },
            bytes: if is_lasting { skew * table_bytes + indexes } else { 0.0 },
            skew,
        })
    }
}

/// A unique index has a row for each of the table's. Another has one for each value on each AMP that has it.
fn index_bytes(catalog: &Catalog, id: TableId, index: &Index, rows: f64) -> f64 {
    let table = catalog.table(id);
    let mut positions = index.columns.clone();
    positions.sort_unstable();
    let entries = match catalog.statistics(id).on(&positions).and_then(|statistic| statistic.distinct) {
        Some(distinct) if !index.unique => rows.min(distinct * f64::from(catalog.system.amps)),
        _ => rows,
    };
    entries * (table.row_bytes(positions) + INDEX_ROW_BYTES) + rows * f64::from(table.row_id_type().max_bytes())
}

/// The cost of inserting a share of a table's rows from a staging table without a primary index.
fn load(mut catalog: Catalog, id: TableId, share: f64) -> Result<f64> {
    let table = catalog.table(id).clone();
    let statistics = catalog.statistics(id).clone();
    let name = ObjectName { name: Name::new(format!("{} (staged)", table.name.name)), ..table.name.clone() };
    let staged = Table { name: name.clone(), multiset: true, columns: table.columns.clone(), ..Table::default() };
    let staged = catalog.put_table(staged);
    catalog.change_statistics(staged, |own| own.clone_from(&statistics));
    TableChange::Scale(share).apply(&mut catalog, staged)?;
    let [into, from] = [&table.name, &name].map(spoolcast_sql::object_name);
    Ok(Planner::default().plan_text(&catalog, &format!("INSERT INTO {into} SELECT * FROM {from}"))?.cost())
}
