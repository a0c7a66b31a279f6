//! Definitions from DBC.ColumnsV, IndicesV, PartitioningConstraintsV and TablesV, put together as DDL.

mod column_types;
mod indexes;
mod partitioning;
mod views;

use std::collections::BTreeMap;
use std::io::BufRead;

use itertools::Itertools;
use spoolcast_algebra::ObjectName;

use crate::fault::Fault;
use crate::names::{TableNames, quoted, quoted_object};
use crate::tabular::{Header, Reader};
use column_types::TypePlaces;
use indexes::{Index, IndexPlaces};

/// What the dictionary views have said so far.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dictionary {
    definitions: BTreeMap<ObjectName, Definition>,
    /// Once IndicesV has been read, a table that has no primary index there has none at all.
    has_read_indexes: bool,
}

/// A table or a view.
#[derive(Clone, Debug, Default)]
struct Definition {
    /// The SQL that defines each column, by ColumnId.
    columns: BTreeMap<u64, String>,
    /// By IndexNumber.
    indexes: BTreeMap<u64, Index>,
    /// What stands in the parentheses of PARTITION BY.
    partitioning: Option<String>,
    is_set_table: bool,
    /// The text of a view.
    view: Option<String>,
}

impl Dictionary {
    /// Reads ColumnsV. Without a TableName column, all rows are of the table `unnamed`.
    pub fn read_columns<R: BufRead>(
        &mut self,
        reader: &mut Reader<R>,
        header: &Header,
        unnamed: &ObjectName,
    ) -> Result<(), Fault> {
        let table_names = TableNames::of(header).ok();
        let column_name = header.require("ColumnName")?;
        let types = TypePlaces::of(header)?;
        let column_id = header.find("ColumnId");
        let nullable = header.find("Nullable");
        while let Some(row) = reader.next_row()? {
            // The columns of a view have no type here.
            let Some(ty) = types.sql(row)? else { continue };
            let table = match &table_names {
                Some(table_names) => table_names.read(row)?,
                None => unnamed.clone(),
            };
            let columns = &mut self.definition(table).columns;
            let id = row.cell(column_id).count()?.map_or(columns.len() as u64, |id| id as u64);
            let name = quoted(&row.cell(column_name).required_text()?.into());
            let not_null = if row.cell(nullable).flag() == Some('N') { " NOT NULL" } else { "" };
            columns.insert(id, format!("{name} {ty}{not_null}"));
        }
        Ok(())
    }

    /// Reads IndicesV.
    pub fn read_indexes<R: BufRead>(
        &mut self,
        reader: &mut Reader<R>,
        header: &Header,
        warnings: &mut Vec<Fault>,
    ) -> Result<(), Fault> {
        let table_names = TableNames::of(header)?;
        let places = IndexPlaces::of(header)?;
        self.has_read_indexes = true;
        while let Some(row) = reader.next_row()? {
            let Some(entry) = places.entry(row, warnings)? else { continue };
            let index = self.definition(table_names.read(row)?).indexes.entry(entry.index_number).or_default();
            places.add_column(row, &entry, index)?;
        }
        Ok(())
    }

    /// Reads PartitioningConstraintsV.
    pub fn read_partitioning<R: BufRead>(&mut self, reader: &mut Reader<R>, header: &Header) -> Result<(), Fault> {
        let table_names = TableNames::of(header)?;
        let constraint_text = header.require("ConstraintText")?;
        while let Some(row) = reader.next_row()? {
            let constraint = row.cell(constraint_text);
            let Some(levels) = partitioning::levels(constraint.required_text()?) else {
                return Err(constraint.unfit("is not a whole partitioning constraint"));
            };
            self.definition(table_names.read(row)?).partitioning = Some(levels);
        }
        Ok(())
    }

    /// Reads TablesV.
    pub fn read_tables<R: BufRead>(
        &mut self,
        reader: &mut Reader<R>,
        header: &Header,
        warnings: &mut Vec<Fault>,
    ) -> Result<(), Fault> {
        let table_names = TableNames::of(header)?;
        let table_kind = header.require("TableKind")?;
        let allows_duplicates = header.find("CheckOpt");
        let request_text = header.find("RequestText");
        let overflow = header.find("RequestTxtOverFlow");
        while let Some(row) = reader.next_row()? {
            let name = table_names.read(row)?;
            let kind = row.cell(table_kind).flag();
            let view = match kind {
                Some('V') => views::statement(&name, row.cell(request_text), row.cell(overflow), warnings),
                _ => None,
            };
            let definition = self.definition(name);
            definition.is_set_table = kind == Some('T') && row.cell(allows_duplicates).flag() == Some('N');
            definition.view = view;
        }
        Ok(())
    }

    fn definition(&mut self, name: ObjectName) -> &mut Definition {
        self.definitions.entry(name).or_default()
    }

    /// A statement for each table and view, and what had to be assumed or left out.
    pub fn into_ddl(self) -> (String, Vec<String>) {
        let mut tables = String::new();
        let mut views = String::new();
        let mut warnings = Vec::new();
        for (name, definition) in &self.definitions {
            if let Some(view) = &definition.view {
                // The last line may be a comment, so the semicolon has a line of its own.
                views.extend([view.trim_end_matches(';'), "\n;\n"]);
            } else if !definition.columns.is_empty() {
                if !self.has_read_indexes {
                    warnings.push(format!(
                        "the primary index of {name} is assumed to be its first column: IndicesV is missing"
                    ));
                }
                tables += &self.create_table(name, definition);
            } else if !definition.indexes.is_empty() || definition.partitioning.is_some() {
                warnings
                    .push(format!("the indexes and partitioning of {name} are not used: ColumnsV has no rows for it"));
            }
        }
        (tables + &views, warnings)
    }

    fn create_table(&self, name: &ObjectName, table: &Definition) -> String {
        let (primary, secondary): (Vec<_>, Vec<_>) = table.indexes.values().partition(|index| index.is_primary);
        let mut clauses = primary.into_iter().map(Index::clause).collect_vec();
        if clauses.is_empty() && self.has_read_indexes {
            clauses.push("NO PRIMARY INDEX".to_owned());
        }
        if let Some(levels) = &table.partitioning {
            clauses.push(format!("PARTITION BY ({levels})"));
        }
        clauses.extend(secondary.into_iter().map(Index::clause));
        let kind = if table.is_set_table { "SET" } else { "MULTISET" };
        let columns = table.columns.values().join(",\n  ");
        format!("CREATE {kind} TABLE {} (\n  {columns})\n{};\n", quoted_object(name), clauses.join("\n"))
    }
}
