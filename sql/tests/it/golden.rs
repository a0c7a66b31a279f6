//! Each file of `cases/` is a script. Its snapshot has, for each statement, the error or else the notes, the changed
//! tables, the operators and the printed SQL.

use std::fmt::Write;
use std::sync::Arc;

use spoolcast_algebra::{Action, Query};
use spoolcast_catalog::Catalog;
use spoolcast_sql::{Dialect, prepare, print, query, read, run, statements, table_ddl};

#[test]
fn scripts() {
    insta::glob!("cases/*.sql", |path| {
        let script = std::fs::read_to_string(path).unwrap();
        insta::assert_snapshot!(transcript(&prepare(&script, |_| None)));
    });
}

fn transcript(script: &str) -> String {
    let (mut catalog, mut out) = (crate::schema(), String::new());
    // Some partitions follow the date, which would otherwise be the clock's.
    catalog.system_mut().today = Some(jiff::civil::date(2025, 1, 1));
    for statement in statements(script) {
        writeln!(out, "=== line {}: {}", statement.line, statement.text).unwrap();
        let reading = match read(&catalog, statement.text) {
            Ok(reading) => reading,
            Err(error) => {
                writeln!(out, "{} error at `{}`: {error}\n", error.kind, &statement.text[error.span.clone()]).unwrap();
                continue;
            }
        };
        assert!(!statement.is_read_only() || reading.catalog.is_none());
        reading.notes.iter().for_each(|note| writeln!(out, "note: {note}").unwrap());
        if let Some(changed) = reading.catalog {
            out += &changed_tables(&catalog, &changed);
            catalog = changed;
        }
        for bound in &reading.queries {
            write!(out, "{bound}").unwrap();
            out += &printed(bound, &catalog);
        }
        out.push('\n');
    }
    out
}

/// Also checks that each table's DDL makes that table again.
fn changed_tables(before: &Catalog, after: &Catalog) -> String {
    let is_old = |table| before.tables().any(|(_, old)| Arc::ptr_eq(old, table));
    let mut out = String::new();
    for (id, table) in after.tables().filter(|(_, table)| !is_old(table)) {
        let (ddl, mut again) = (table_ddl(table), after.clone());
        run(&mut again, &ddl).unwrap();
        assert_eq!(table_ddl(again.table(id)), ddl);
        match table.join_indexes.last() {
            Some(index) => {
                let columns = after.table(index.table).columns.iter().map(|column| column.name.as_str());
                writeln!(out, "join index {}: {}", index.name, columns.collect::<Vec<_>>().join(", "))
            }
            None => writeln!(out, "{ddl}"),
        }
        .unwrap();
        table.partitioning.iter().for_each(|it| writeln!(out, "{} partitions", it.count()).unwrap());
    }
    out
}

/// Also checks that the text reads back with the same columns.
fn printed(bound: &Query, catalog: &Catalog) -> String {
    let columns = |query: &Query| match &query.action {
        Action::Select { outputs, .. } => {
            let named = outputs
                .iter()
                .map(|it| (it.name.clone(), query.symbols[it.column].ty, it.format.clone(), it.title.clone()));
            named.collect::<Vec<_>>()
        }
        _ => Vec::new(),
    };
    let text = match print(bound, catalog, Dialect::Teradata) {
        Ok(text) => text,
        Err(error) => return format!("--> {error}\n"),
    };
    let again = query(catalog, &text).unwrap_or_else(|error| panic!("{error} in\n{text}"));
    assert_eq!(columns(&again).len(), columns(bound).len());
    for (again, (name, ty, format, title)) in columns(&again).into_iter().zip(columns(bound)) {
        assert!(name.as_str().is_empty() || again.0 == name, "{text}");
        assert_eq!((again.1, again.2, again.3), (ty, format, title), "{text}");
    }
    format!("-->\n{text}\n")
}

#[test]
fn portable_sql_has_no_teradata_forms() {
    let catalog = crate::schema();
    let portable = |text| print(&query(&catalog, text).unwrap(), &catalog, Dialect::Portable);
    insta::assert_snapshot!(
        [
            "SELECT TOP 2 units / 2, units MOD 2 FROM sale WHERE sold_on < DATE '2024-01-31' + 1 ORDER BY EXTRACT(YEAR FROM sold_on) DESC",
            "SELECT sale_id FROM sale QUALIFY SUM(units) OVER (PARTITION BY shop_id ORDER BY sold_on) > 1",
            "SELECT code FROM sale EXCEPT SELECT city FROM shop",
            "UPDATE sale SET units = shop.parent_id WHERE shop.shop_id = sale.shop_id",
            "SELECT sold_on + units FROM sale",
        ]
        .map(|text| portable(text).unwrap_or_else(|error| error.to_string()))
        .join("\n\n")
    );
}

#[test]
fn comparison_counts_the_rows_of_both() {
    let old = "LOCKING ROW FOR ACCESS SEL shop_id, units + 1 FROM sale ORDER BY 2;";
    let new = "WITH d AS (SELECT DISTINCT shop_id, units FROM sale) SELECT a.shop_id, b.units FROM d a, d b";
    let text = spoolcast_sql::comparison(&crate::schema(), old, new).unwrap();
    query(&crate::schema(), &text).unwrap();
    insta::assert_snapshot!(text);
    assert!(spoolcast_sql::comparison(&crate::schema(), old, "DELETE FROM sale").is_err());
}
