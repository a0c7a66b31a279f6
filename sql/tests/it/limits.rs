//! Large input is read, or refused with the name of a limit.

use itertools::Itertools;
use spoolcast_sql::{Dialect, ErrorKind, print, query, read, run};

use crate::schema;

fn repeated(count: usize, separator: &str, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).join(separator)
}

fn filter(condition: String) -> String {
    format!("SELECT sale_id FROM sale WHERE {condition}")
}

#[test]
fn long_flat_statements_are_read_and_printed() {
    let catalog = schema();
    for text in [
        filter(format!("units IN ({})", repeated(20_000, ",", |n| n.to_string()))),
        filter(repeated(2_000, " OR ", |n| format!("(units = {n} AND sale_id > {n})"))),
        repeated(500, " UNION ALL ", |n| filter(format!("units = {n}"))),
        format!("SELECT CASE {} END FROM sale", repeated(5_000, " ", |n| format!("WHEN units = {n} THEN {n}"))),
        format!("SELECT {} FROM sale", repeated(1_500, " || ", |_| "code".into())),
        filter(format!("{}units = 1{}", "(".repeat(1_500), ")".repeat(1_500))),
        format!("SELECT {} FROM sale", repeated(2_048, ",", |n| format!("units AS c{n} (TITLE 'sold')"))),
        format!("SELECT 1 FROM {}", repeated(128, ",", |n| format!("shop t{n}"))),
        format!("{}SELECT units FROM sale{}", "SELECT units FROM (".repeat(100), ") AS d".repeat(100)),
    ] {
        let printed = print(&query(&catalog, &text).unwrap(), &catalog, Dialect::Teradata).unwrap();
        assert!(printed.len() < 20 * text.len());
        query(&catalog, &printed).unwrap();
    }
}

#[test]
fn statements_past_a_limit_name_it() {
    let nest = |open: &str, inner: &str, close: &str| format!("{}{inner}{}", open.repeat(5_000), close.repeat(5_000));
    let doubling = repeated(60, ", ", |n| format!("a{n} + a{n} AS a{}", n + 1));
    for (text, limit) in [
        (filter(nest("(", "units = 1", ")")), "nesting"),
        (filter(nest("NOT ", "units = 1", "")), "nesting"),
        (filter(nest("- ", "units = 1", "")), "nesting"),
        (filter(nest("", "1 = 1", " + 1")), "nesting"),
        (filter(nest("", "1 = 1", " (INT)")), "nesting"),
        (filter(nest("CASE WHEN 1 = 1 THEN ", "1", " END")), "nesting"),
        (nest("(", "SELECT 1", ")"), "nesting"),
        (format!("SELECT 1 FROM {}", nest("(", "sale", ")")), "nesting"),
        (format!("SELECT 1 FROM sale {}", " CROSS JOIN shop".repeat(5_000)), "nesting"),
        (format!("SELECT 1{}", " UNION SELECT 1 UNION ALL SELECT 1".repeat(100)), "levels of subqueries"),
        (format!("SELECT 1 FROM {}", repeated(1_000, ",", |n| format!("shop t{n}"))), "tables"),
        (format!("SELECT units AS a0, {doubling} FROM sale"), "one expression"),
        (format!("SELECT 1 FROM sale GROUP BY CUBE ({})", ["units"; 40].join(",")), "grouping sets"),
        (filter(repeated(600, " AND ", |_| "EXISTS (SELECT 1)".into())), "subqueries"),
        (format!("SELECT 1 FROM sale GROUP BY ROLLUP ({})", ["units"; 1_000].join(",")), "sets times keys"),
        (format!("SELECT 1 FROM sale ORDER BY {}", ["units"; 5_000].join(",")), "ORDER BY"),
        (format!("ALTER TABLE sale {}", repeated(5_000, ",", |n| format!("ADD c{n} INT"))), "ALTER TABLE"),
        (format!("SELECT {}", "x".repeat(300)), "name"),
        (format!("SELECT {}", "9".repeat(50)), "digits"),
    ] {
        let error = read(&schema(), &text).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Limit, "{error}");
        assert!(error.message.contains("limit") && error.message.contains(limit), "{error}");
    }
}

#[test]
fn views_that_double_are_each_bound_once() {
    let mut catalog = schema();
    let views =
        repeated(40, "", |n| format!("CREATE VIEW v{} AS SELECT id FROM v{n} UNION ALL SELECT id FROM v{n};", n + 1));
    run(&mut catalog, &format!("CREATE VIEW v0 AS SELECT shop_id AS id FROM shop; {views}")).unwrap();
    let bound = query(&catalog, "SELECT * FROM v40").unwrap();
    assert_eq!((bound.definitions.len(), bound.symbols.sources().len()), (39, 2));
}

#[test]
fn macros_that_double_or_loop_are_refused() {
    let mut catalog = schema();
    let macros = repeated(40, "", |n| format!("CREATE MACRO m{} AS (EXEC m{n}; EXEC m{n};);", n + 1));
    run(&mut catalog, &format!("CREATE MACRO m0 AS (SELECT 1;); CREATE MACRO again AS (EXEC again;); {macros}"))
        .unwrap();
    assert_eq!(read(&catalog, "EXEC m3").unwrap().queries.len(), 8);
    assert_eq!(read(&catalog, "EXEC m40").unwrap_err().kind, ErrorKind::Limit);
    assert!(read(&catalog, "EXEC again").unwrap_err().message.contains("runs itself"));
}
