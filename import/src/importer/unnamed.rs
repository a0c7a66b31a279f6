//! Finding the table of a report that names none.

use itertools::Itertools;
use spoolcast_algebra::ObjectName;
use spoolcast_catalog::{Catalog, Statistics, Subject, Table};

#[derive(Clone, Debug)]
pub(super) struct UnnamedReport {
    /// Its file and line.
    pub place: String,
    /// The table that its file is named after.
    pub file_table: ObjectName,
    pub statistics: Statistics,
}

impl UnnamedReport {
    /// The file's table, unless that is not defined and just one table has all of the report's columns.
    pub fn owner<'a>(&'a self, defined: &'a Catalog) -> &'a ObjectName {
        if defined.find_in(&self.file_table, None).is_some() {
            return &self.file_table;
        }
        match defined.tables().filter(|(_, table)| self.fits(table)).exactly_one() {
            Ok((_, only)) => &only.name,
            Err(_) => &self.file_table,
        }
    }

    fn fits(&self, table: &Table) -> bool {
        self.statistics.collected.iter().all(|statistic| match &statistic.subject {
            Subject::Columns(names) => names.iter().all(|name| table.position(name.as_str()).is_some()),
            _ => true,
        })
    }
}
