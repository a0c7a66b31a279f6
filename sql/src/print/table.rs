//! A table's definition.

use itertools::Itertools;
use spoolcast_algebra::{DataType, ObjectName};
use spoolcast_catalog::{Index, Lifetime, Table, TableColumn};

use crate::text::names::{name, object_name};
use crate::text::words::{is_any, leading_word};

/// What spoolcast knows of a table, laid out as by SHOW TABLE. It states the defaults that were assumed and lacks what
/// has no bearing on plans, so it is for reading: [`TableDefinition`](crate::TableDefinition) is the DDL to run.
pub fn table_ddl(table: &Table) -> String {
    create(table, &table.name, None) + ";"
}

/// A column's name, type and attributes, as CREATE TABLE and ALTER TABLE ADD take them.
pub fn column_ddl(column: &TableColumn) -> String {
    describe(column, true)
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
    let own_name = index.name.as_ref().map_or(String::new(), |it| name(it) + " ");
    let order = index.ordered_by.map_or(String::new(), |at| format!(" ORDER BY VALUES ({})", columns(&[at])));
    format!("{unique}{keywords} {own_name}({}){order}", columns(&index.columns))
}

fn describe(column: &TableColumn, typed: bool) -> String {
    let ty = (typed && !names_type(column)).then(|| column.ty.to_string());
    let attributes = Some(column.attributes.to_string()).filter(|it| !it.is_empty() && (typed || !names_type(column)));
    let default = column.default.as_ref().map(|default| format!("DEFAULT {default}"));
    let not_null = (!column.nullable).then(|| "NOT NULL".to_owned());
    [Some(name(&column.name)), ty, attributes, not_null, default].into_iter().flatten().join(" ")
}

/// Whether the attributes start with the type as it was written, because the algebra describes it only in part.
fn names_type(column: &TableColumn) -> bool {
    let word = leading_word(&column.attributes);
    match column.ty {
        DataType::Large(spoolcast_algebra::Large::Other) => !word.is_empty(),
        DataType::Large(_) => is_any(word, &["CLOB", "BLOB", "JSON", "XML", "CHAR", "CHARACTER", "BINARY"]),
        DataType::Text(_) => is_any(word, &["CHAR", "CHARACTER", "VARCHAR", "GRAPHIC", "VARGRAPHIC", "LONG"]),
        _ => is_any(word, &["NUMBER", "INTERVAL", "PERIOD"]),
    }
}

/// The statement without its semicolon; with a query in parentheses, as CREATE TABLE AS.
pub(super) fn create(table: &Table, called: &ObjectName, query: Option<&str>) -> String {
    let columns = |positions: &[usize]| column_list(table, positions);
    let lifetime = match table.lifetime {
        Lifetime::Permanent => "",
        Lifetime::Volatile => "VOLATILE ",
        Lifetime::GlobalTemporary => "GLOBAL TEMPORARY ",
    };
    let fallback =
        (table.fallback || query.is_none()).then(|| if table.fallback { "FALLBACK" } else { "NO FALLBACK" }.to_owned());
    let map = table.map.as_ref().map(|map| format!("MAP = {}", name(map)));
    let options = fallback.into_iter().chain(table.options.iter().map(ToString::to_string)).chain(map);
    let kind = if table.multiset { "MULTISET" } else { "SET" };
    let mut text =
        format!("CREATE {kind} {lifetime}TABLE {}", [object_name(called)].into_iter().chain(options).join(", "));

    let keys = table.foreign_keys.iter().map(|key| {
        let parents = key.parent_columns.iter().map(name).join(", ");
        let parents = if parents.is_empty() { parents } else { format!(" ({parents})") };
        let checking = match (key.soft, key.batch) {
            (true, _) => "WITH NO CHECK OPTION ",
            (_, true) => "WITH CHECK OPTION ",
            _ => "",
        };
        format!("FOREIGN KEY ({}) REFERENCES {checking}{}{parents}", columns(&key.columns), object_name(&key.parent))
    });
    let definitions = table.columns.iter().map(|column| describe(column, query.is_none()));
    let elements = definitions.chain(table.constraints.iter().map(ToString::to_string)).chain(keys).collect_vec();
    // The query of CREATE TABLE AS names the columns, which is often all there is to say.
    if query.is_none() || elements.iter().cloned().ne(table.columns.iter().map(|column| name(&column.name))) {
        let indent = if query.is_none() { "  " } else { "" };
        text += &format!(" (\n{indent}{}\n)", elements.join(&format!(",\n{indent}")));
    }
    text.extend(query.map(|query| format!(" AS {query} WITH DATA")));

    text += "\n";
    text += &table.primary_index.as_ref().map_or("NO PRIMARY INDEX".to_owned(), |it| index(table, it, "PRIMARY INDEX"));
    let partitioning =
        table.partitioning.as_ref().map(|it| it.text.as_str()).or(table.column_partitioned.then_some("COLUMN"));
    text.extend(partitioning.map(|by| format!("\nPARTITION BY {by}")));
    text.extend(table.secondary_indexes.iter().map(|it| format!("\n{}", index_ddl(table, it))));
    text.extend(table.preserve_rows.then_some("\nON COMMIT PRESERVE ROWS"));
    text
}
