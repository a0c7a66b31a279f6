//! Statistics that come as tables: DBC.StatsV, HELP STATISTICS, DBC.TableSizeV and row counts.

pub(crate) mod reports;
pub(crate) mod sizes;
pub(crate) mod stats_view;

use std::collections::BTreeMap;

use spoolcast_algebra::ObjectName;
use spoolcast_catalog::{Statistic, Statistics};

use crate::fault::Fault;
use crate::tabular::Cell;

/// Adding a statistic looks at all of the table's others, so their number is bounded, at twice Teradata's columns.
const MAX_STATISTICS: usize = 4096;

pub(crate) type ByTable = BTreeMap<ObjectName, Statistics>;

/// Adds a statistic to a table's. An error points at the cell that names its subject.
fn insert(statistics: &mut Statistics, statistic: Statistic, subject_cell: Cell) -> Result<(), Fault> {
    statistics.insert(statistic);
    if statistics.collected.len() > MAX_STATISTICS {
        return Err(subject_cell.fault("the table is past the limit of 4,096 statistics"));
    }
    Ok(())
}
