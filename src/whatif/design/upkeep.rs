//! What a table's design costs apart from the queries: loads, storage and skew.

use spoolcast_algebra::{Name, ObjectName, TableId};
use spoolcast_catalog::{Catalog, Index, Lifetime, Table};

use super::usage::Used;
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
    pub fn of<'a>(used: &Used, changes: impl Iterator<Item = &'a Change>, churn: f64) -> Result<Self> {
        let (mut catalog, id, name) = (used.catalog.clone(), used.id, used.table().name.to_string());
        catalog.change_statistics(id, |statistics| {
            let unseen = statistics.latent.iter().filter(|it| statistics.about(&it.subject).is_none()).cloned();
            statistics.collected.extend(unseen.collect::<Vec<_>>());
        });
        for change in changes {
            match change {
                Change::Table { table, change } if *table == name => change.apply(&mut catalog, id)?,
                _ => {}
            }
        }
        let (table, system) = (catalog.table(id), &catalog.system);
        let rows = catalog.statistics(id).row_count().unwrap_or(system.default_rows);
        let (own, amps) = (rows * table.row_bytes(0..table.columns.len()), f64::from(system.amps));
        let scan = format!("SELECT * FROM {}", spoolcast_sql::object_name(&table.name));
        let scan = Planner::default().plan_text(&catalog, &scan)?;
        let skew = scan.physical.spools.iter().map(|spool| spool.skew).fold(1.0, f64::max);
        let skew = if skew * own / amps <= system.memory.block_bytes { 1.0 } else { skew };
        let indexes: f64 = table.secondary_indexes.iter().map(|index| index_bytes(&catalog, id, index, rows)).sum();
        let is_lasting = table.lifetime == Lifetime::Permanent;
        Ok(Self {
            load: if is_lasting && !used.is_written && churn > 0.0 { load(catalog.clone(), id, churn)? } else { 0.0 },
            bytes: if is_lasting { skew * own + indexes } else { 0.0 },
            skew,
        })
    }
}

/// A unique index has a row for each of the table's. Another has one for each value on each AMP that has it.
fn index_bytes(catalog: &Catalog, id: TableId, index: &Index, rows: f64) -> f64 {
    let (table, mut positions) = (catalog.table(id), index.columns.clone());
    positions.sort_unstable();
    let distinct = catalog.statistics(id).on(&positions).and_then(|it| it.distinct).filter(|_| !index.unique);
    let entries = distinct.map_or(rows, |distinct| rows.min(distinct * f64::from(catalog.system.amps)));
    entries * (table.row_bytes(positions) + INDEX_ROW_BYTES) + rows * f64::from(table.row_id_type().max_bytes())
}

/// The cost of inserting a share of a table's rows from a staging table without a primary index.
fn load(mut catalog: Catalog, id: TableId, share: f64) -> Result<f64> {
    let (table, statistics) = (catalog.table(id).clone(), catalog.statistics(id).clone());
    let name = ObjectName { name: Name::new(format!("{} (staged)", table.name.name)), ..table.name.clone() };
    let staged = Table { name: name.clone(), multiset: true, columns: table.columns.clone(), ..Table::default() };
    let staged = catalog.put_table(staged);
    catalog.change_statistics(staged, |own| own.clone_from(&statistics));
    TableChange::Scale(share).apply(&mut catalog, staged)?;
    let [into, from] = [&table.name, &name].map(spoolcast_sql::object_name);
    Ok(Planner::default().plan_text(&catalog, &format!("INSERT INTO {into} SELECT * FROM {from}"))?.cost())
}
