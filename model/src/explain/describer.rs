//! What every part of a description needs, and the names of things.

use itertools::Itertools;
use spoolcast_algebra::{ColumnSet, Name, Rel, ScalarId, TableId, View};
use spoolcast_catalog::{Index, System, Table};

use crate::estimate::{QueryContext, aliases_by_class, key_name};
use crate::physical::{self, Physical};
use crate::prepare::Prepared;

pub(super) struct Describer<'a> {
    pub prepared: &'a Prepared,
    pub query: QueryContext<'a>,
    pub system: &'a System,
    pub physical: &'a Physical,
    /// For each class, the aliases of the tables that it reads.
    pub aliases: Vec<Vec<Name>>,
    /// For each spool, the last step that reads it.
    pub last_uses: Vec<Option<usize>>,
    /// For each source, the innermost view that it is read through.
    pub views: Vec<Option<&'a View>>,
}

impl<'a> Describer<'a> {
    pub fn new(prepared: &'a Prepared, physical: &'a Physical, system: &'a System) -> Describer<'a> {
        Describer {
            prepared,
            query: prepared.query(),
            system,
            physical,
            aliases: aliases_by_class(prepared.space()),
            last_uses: physical.last_uses(),
            views: innermost_views(prepared, physical),
        }
    }

    pub fn text(&self, scalar: ScalarId) -> String {
        self.prepared.space().symbols.show(scalar).to_string()
    }

    pub fn key_names(&self, keys: &[ScalarId]) -> Vec<String> {
        keys.iter().map(|&key| key_name(self.query.symbols, key)).collect()
    }

    pub fn column_names(&self, columns: &ColumnSet) -> Vec<String> {
        columns.iter().map(|column| key_name(self.query.symbols, self.query.symbols.read(column))).collect()
    }

    pub fn table_name(&self, table: TableId) -> String {
        self.query.catalog.table(table).name.to_string()
    }

    /// The table that the statement acts on.
    pub fn target(&self) -> Option<TableId> {
        physical::target(self.prepared.space())
    }
}

/// An index by its name, or else by its columns.
pub(super) fn index_name(table: &Table, index: &Index) -> String {
    match &index.name {
        Some(name) => name.to_string(),
        None => index.columns.iter().map(|&position| &table.columns[position].name).join(", "),
    }
}

fn innermost_views<'a>(prepared: &'a Prepared, physical: &Physical) -> Vec<Option<&'a View>> {
    let space = prepared.space();
    let mut of_source = vec![None; space.symbols.sources().len()];
    let mut of_choice = vec![None; physical.choices.iter().len()];
    // Backwards, each choice comes before its inputs.
    for (id, choice) in physical.choices.iter().rev() {
        let mut around = of_choice[id.index()];
        match choice.member.map(|member| &space.rels.members(choice.rows.class)[member as usize]) {
            Some(Rel::Scan(source)) => of_source[source.0 as usize] = around,
            Some(Rel::View { view, .. }) => around = Some(&**view),
            _ => {}
        }
        for input in &choice.inputs {
            of_choice[input.index()] = around;
        }
    }
    of_source
}
