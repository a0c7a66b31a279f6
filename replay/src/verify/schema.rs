//! The references that the rows of tables obey.

use spoolcast_algebra::TableId;
use spoolcast_catalog::{Catalog, Table};

use crate::oracle::database::keys;

/// A foreign key whose parent is defined.
pub struct Reference {
    pub columns: Vec<usize>,
    pub parent: TableId,
    pub parent_columns: Vec<usize>,
    /// Whether Teradata takes it on trust.
    pub soft: bool,
    /// Whether it is only one of the parent's keys that the constraint may mean.
    pub is_guess: bool,
}

pub fn references(catalog: &Catalog, table: &Table) -> Vec<Reference> {
    let mut references = Vec::new();
    for key in &table.foreign_keys {
        let Ok(parent) = catalog.find_table(&key.parent) else { continue };
        let known = key.referenced(catalog.table(parent));
        let is_guess = known.is_none();
        let meant = known.map_or_else(|| keys(catalog.table(parent)), |columns| vec![columns]);
        for parent_columns in meant.into_iter().filter(|columns| columns.len() == key.columns.len()) {
            references.push(Reference {
                columns: key.columns.clone(),
                parent,
                parent_columns,
                soft: key.soft,
                is_guess,
            });
        }
    }
    references
}
