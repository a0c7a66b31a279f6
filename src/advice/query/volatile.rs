//! A volatile table that holds an intermediate result.

use itertools::Itertools;
use spoolcast_algebra::{Action, Binding, ColumnId, ColumnSet, Id, Name, Query, Rel, Source, Symbols, TableId, Tree};
use spoolcast_catalog::Catalog;
use spoolcast_sql::{self as sql, Dialect};

use super::edit;
use crate::input::Inputs;
use crate::planner::Script;
use crate::whatif::Spread;

pub(in crate::advice) struct VolatileTable {
    /// One that the catalog does not have.
    pub name: Name,
    /// The SELECT that fills it.
    pub select: String,
    /// The statements that create it and collect its statistics.
    pub script: String,
}

/// A volatile table, once its script has run.
pub(in crate::advice) struct CreatedTable {
    pub catalog: Catalog,
    id: TableId,
    name: Name,
}

impl VolatileTable {
    /// Stores the rows of a SELECT, hashed on `index` if that has any columns, with statistics on them.
    pub fn new(catalog: &Catalog, select: &Query, stem: &str, index: &[Name]) -> Option<Self> {
        let name = edit::numbered_names(stem).find(|name| catalog.find(&name.as_str().into()).is_err())?;
        // The table's columns must turn into text as those do that they stand for.
        let mut select = select.clone();
        let columns = sql::result_columns(&select, catalog);
        if let Action::Select { outputs, .. } = &mut select.action {
            for (output, column) in outputs.iter_mut().zip(columns) {
                output.format = column.format;
            }
        }
        let select = sql::print(&select, catalog, Dialect::Teradata).ok()?;
        // DDL takes no parameters.
        if sql::has_parameters(&select) {
            return None;
        }
        // The printer puts each lock on a line of its own, and writes no line break inside a literal.
        let (locks, body): (Vec<_>, Vec<_>) =
            select.trim_end_matches(';').lines().partition(|line| line.starts_with("LOCKING "));
        let primary_index =
            if index.is_empty() { "NO PRIMARY INDEX".to_owned() } else { format!("PRIMARY INDEX ({})", listed(index)) };
        let script = format!(
            "{}CREATE MULTISET VOLATILE TABLE {} AS (\n  {}\n) WITH DATA {primary_index} ON COMMIT PRESERVE ROWS;",
            locks.iter().map(|lock| format!("{lock}\n")).join(""),
            sql::name(&name),
            body.join("\n  ")
        );
        let mut table = Self { name, select, script };
        table.collect_statistics(index);
        Some(table)
    }

    /// Adds statistics on some columns together, if there are any, to the script.
    pub fn collect_statistics(&mut self, columns: &[Name]) {
        if !columns.is_empty() {
            self.script += &format!("\nCOLLECT STATISTICS COLUMN ({}) ON {};", listed(columns), sql::name(&self.name));
        }
    }

    /// Runs the script on a copy of the catalog.
    pub fn create(&self, catalog: &Catalog) -> Option<CreatedTable> {
        let catalog =
            Script::new(catalog.clone(), Inputs::default().with_text("fix", &self.script)).ok()?.finish().ok()?;
        let id = catalog.find_table(&self.name.as_str().into()).ok()?;
        Some(CreatedTable { catalog, id, name: self.name.clone() })
    }
}

fn listed(columns: &[Name]) -> String {
    columns.iter().map(sql::name).join(", ")
}

impl CreatedTable {
    /// The skew of its rows when they are hashed on some columns, if its statistics tell.
    pub fn known_skew(&self, columns: &[Name]) -> Option<f64> {
        let position = |name: &Name| self.catalog.table(self.id).position(name.as_str());
        let positions: Vec<usize> = columns.iter().map(position).collect::<Option<_>>()?;
        Some(Spread::of(&self.catalog, self.id, &positions)?.skew)
    }

    /// Adds a scan of the table that returns each of `columns` from the table's column of that name.
    pub fn scan(&self, columns: &[(Name, ColumnId)], tree: &mut Tree, symbols: &mut Symbols) -> Id {
        let source = symbols.add_source(Source {
            table: self.id,
            name: self.name.as_str().into(),
            alias: None,
            columns: ColumnSet::new(),
            implicit: false,
            is_copy: false,
            view_lock: None,
        });
        let binding = |(name, column): &(Name, ColumnId)| {
            let position = self.catalog.table(self.id).position(name.as_str())?;
            Some(Binding { column: *column, scalar: edit::read_column(symbols, &self.catalog, source, position) })
        };
        let bindings = columns.iter().filter_map(binding).collect();
        let input = tree.add(Rel::Scan(source));
        tree.add(Rel::Project { bindings, input })
    }
}
