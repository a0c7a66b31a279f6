//! A table's definition.

use itertools::Itertools;
use spoolcast_algebra::{DataType, Large, ObjectName};
use spoolcast_catalog::{ForeignKey, Index, Lifetime, Table, TableColumn};

use crate::text::names::{name, object_name};
use crate::text::words::{is_any, leading_word};

/// What spoolcast knows of a table, laid out as by SHOW TABLE. It states the defaults that were assumed and lacks what
/// has no bearing on plans, so it is for reading: [`TableDefinition`](crate::TableDefinition) is the DDL to run.
pub fn table_ddl(table: &Table) -> String {
    let definitions = table.columns.iter().map(column_ddl).collect();
    let elements = with_constraints(table, definitions).join(",\n  ");
    let fallback = if table.fallback { "FALLBACK" } else { "NO FALLBACK" };
    format!("{} (\n  {elements}\n){};", head(table, &table.name, Some(fallback)), indexes(table))
}

/// A column's name, type and attributes, as CREATE TABLE and ALTER TABLE ADD take them.
pub fn column_ddl(column: &TableColumn) -> String {
    let ty = if names_type(column) { String::new() } else { column.ty.to_string() };
    describe(column, &ty, &column.attributes)
}

/// A secondary index, as CREATE TABLE and CREATE INDEX take it.
pub fn index_ddl(table: &Table, secondary: &Index) -> String {
    index(table, secondary, "INDEX")
}

/// The names of some columns as SQL, with commas between them.
pub fn column_list(table: &Table, positions: &[usize]) -> String {
    positions.iter().map(|&at| name(&table.columns[at].name)).join(", ")
}

fn index(table: &Table, index: &Index, keywords: &str) -> String {
    let columns = |positions: &[usize]| column_list(table, positions);
    let unique = if index.unique { "UNIQUE " } else { "" };
    let own_name = index.name.as_ref().map_or(String::new(), |own| name(own) + " ");
    let order = index.ordered_by.map_or(String::new(), |at| format!(" ORDER BY VALUES ({})", columns(&[at])));
    format!("{unique}{keywords} {own_name}({}){order}", columns(&index.columns))
}

/// A column as CREATE TABLE AS takes it: the query gives its type.
fn untyped_column(column: &TableColumn) -> String {
    describe(column, "", if names_type(column) { "" } else { &column.attributes })
}

fn describe(column: &TableColumn, ty: &str, attributes: &str) -> String {
    let not_null = if column.nullable { "" } else { "NOT NULL" };
    let default = column.default.as_ref().map_or(String::new(), |default| format!("DEFAULT {default}"));
    [&name(&column.name), ty, attributes, not_null, &default].iter().filter(|part| !part.is_empty()).join(" ")
}

/// Whether the attributes start with the type as it was written, because the algebra describes it only in part.
fn names_type(column: &TableColumn) -> bool {
    let word = leading_word(&column.attributes);
    match column.ty {
        DataType::Large(Large::Other) => !word.is_empty(),
        DataType::Large(_) => is_any(word, &["CLOB", "BLOB", "JSON", "XML", "CHAR", "CHARACTER", "BINARY"]),
        DataType::Text(_) => is_any(word, &["CHAR", "CHARACTER", "VARCHAR", "GRAPHIC", "VARGRAPHIC", "LONG"]),
        _ => is_any(word, &["NUMBER", "INTERVAL", "PERIOD"]),
    }
}

/// CREATE TABLE AS with a query in parentheses, without its semicolon.
pub(super) fn create_as(table: &Table, called: &ObjectName, query: &str) -> String {
    let mut text = head(table, called, table.fallback.then_some("FALLBACK"));
    let elements = with_constraints(table, table.columns.iter().map(untyped_column).collect());
    // The query names the columns, which is often all there is to say.
    if elements != table.columns.iter().map(|column| name(&column.name)).collect_vec() {
        text += &format!(" (\n{}\n)", elements.join(",\n"));
    }
    format!("{text} AS {query} WITH DATA{}", indexes(table))
}

/// All that stands before the columns.
fn head(table: &Table, called: &ObjectName, fallback: Option<&str>) -> String {
    let kind = if table.multiset { "MULTISET" } else { "SET" };
    let lifetime = match table.lifetime {
        Lifetime::Permanent => "",
        Lifetime::Volatile => "VOLATILE ",
        Lifetime::GlobalTemporary => "GLOBAL TEMPORARY ",
    };
    let mut text = format!("CREATE {kind} {lifetime}TABLE {}", object_name(called));
    for option in fallback.into_iter().chain(table.options.iter().map(|option| option.as_str())) {
        text.extend([", ", option]);
    }
    if let Some(map) = &table.map {
        text += &format!(", MAP = {}", name(map));
    }
    if let Some(colocation) = &table.colocation {
        text += &format!(" COLOCATE USING {}", name(colocation));
    }
    text
}

fn with_constraints(table: &Table, mut elements: Vec<String>) -> Vec<String> {
    elements.extend(table.constraints.iter().map(ToString::to_string));
    elements.extend(table.foreign_keys.iter().map(|key| foreign_key(table, key)));
    elements
}

fn foreign_key(table: &Table, key: &ForeignKey) -> String {
    let mut text = format!("FOREIGN KEY ({}) REFERENCES ", column_list(table, &key.columns));
    if key.soft {
        text += "WITH NO CHECK OPTION ";
    } else if key.batch {
        text += "WITH CHECK OPTION ";
    }
    text += &object_name(&key.parent);
    if !key.parent_columns.is_empty() {
        text += &format!(" ({})", key.parent_columns.iter().map(name).join(", "));
    }
    text
}

/// All that stands after the columns, each clause on a new line.
fn indexes(table: &Table) -> String {
    let mut clauses = vec![match &table.primary_index {
        Some(primary) => index(table, primary, "PRIMARY INDEX"),
        None => "NO PRIMARY INDEX".to_owned(),
    }];
    if let Some(partitioning) = &table.partitioning {
        clauses.push(format!("PARTITION BY {}", partitioning.text));
    } else if table.column_partitioned {
        clauses.push("PARTITION BY COLUMN".to_owned());
    }
    clauses.extend(table.secondary_indexes.iter().map(|secondary| index_ddl(table, secondary)));
    if table.preserve_rows {
        clauses.push("ON COMMIT PRESERVE ROWS".to_owned());
    }
    format!("\n{}", clauses.join("\n"))
}
