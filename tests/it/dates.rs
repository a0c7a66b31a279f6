//! Dates that are known before a plan runs. No test here may depend on which day it is.

use spoolcast::algebra::Value;
use spoolcast::catalog::System;
use spoolcast::rules::{Printing, Search};
use spoolcast::{Planner, sql};

use crate::Folder;

const SCHEMA: &str = "CREATE MULTISET TABLE loan (id INTEGER, branch INTEGER, due DATE) PRIMARY INDEX (id)
    PARTITION BY RANGE_N(due BETWEEN DATE '2020-01-01' AND DATE '2199-12-31' EACH INTERVAL '1' MONTH);";

/// The literal that an expression is planned as on Tuesday 18 August 2026, if it folds.
fn folded(expression: &str) -> Option<String> {
    let mut catalog = sql::catalog(SCHEMA).unwrap();
    catalog.system_mut().set("today", "2026-08-18").unwrap();
    let query = sql::query(&catalog, &format!("SELECT id FROM loan WHERE due = {expression}")).unwrap();
    let query = Planner::default().normalize(&catalog, query).unwrap();
    let (_, constant) = query.symbols.equality(query.rels[query.root].condition().unwrap()).unwrap();
    match query.symbols.value(constant)? {
        Value::Date(date) => Some(date.to_string()),
        other => panic!("{expression} is {other}"),
    }
}

#[test]
fn functions_of_dates_fold() {
    for (expression, date) in [
        ("DATE - 7", "2026-08-11"),
        ("CAST(CURRENT_TIMESTAMP(0) AS DATE)", "2026-08-18"),
        ("TRUNC(CURRENT_TIMESTAMP) - 1", "2026-08-17"),
        ("TRUNC(CURRENT_TIMESTAMP, 'MM')", "2026-08-01"),
        ("CURRENT_TIMESTAMP - INTERVAL '1' DAY", "2026-08-17"),
        ("CAST(CURRENT_TIMESTAMP(0) + INTERVAL '2' MONTH AS DATE)", "2026-10-18"),
        ("TD_WEEK_BEGIN(CURRENT_DATE)", "2026-08-16"),
        ("TO_DATE('2025-02', 'YYYY-MM')", "2025-02-01"),
        ("TO_DATE('2026-12-01 23:59:59', 'YYYY-MM-DD HH24:MI:SS')", "2026-12-01"),
        ("TRUNC(TIMESTAMP '2024-02-29 23:59:59')", "2024-02-29"),
        ("TRUNC(CURRENT_DATE, 'mm')", "2026-08-01"),
        ("CAST(CURRENT_DATE / 100 * 100 + 1 AS DATE)", "2026-08-01"),
        ("TRUNC(CURRENT_DATE, 'Q')", "2026-07-01"),
        ("TRUNC(CURRENT_DATE, 'YEAR')", "2026-01-01"),
        ("TRUNC(CURRENT_DATE, 'D')", "2026-08-16"),
        ("TRUNC(CURRENT_DATE, 'IW')", "2026-08-17"),
        ("TRUNC(CURRENT_DATE, 'W')", "2026-08-15"),
        // The year began on a Thursday.
        ("TRUNC(CURRENT_DATE, 'WW')", "2026-08-13"),
        ("TO_DATE('2026-12-01')", "2026-12-01"),
        ("TO_DATE('20240229', 'YYYYMMDD')", "2024-02-29"),
        ("TO_DATE('03-FEB-2025', 'DD-Mon-YYYY')", "2025-02-03"),
        ("ADD_MONTHS(DATE '2026-02-28', 1)", "2026-03-28"),
        ("OADD_MONTHS(DATE '2026-02-28', 1)", "2026-03-31"),
        ("LAST_DAY(ADD_MONTHS(CURRENT_DATE, -6))", "2026-02-28"),
        ("NEXT_DAY(CURRENT_DATE, 'TUE')", "2026-08-25"),
        ("TD_MONTH_BEGIN(CURRENT_DATE)", "2026-08-01"),
        ("TD_QUARTER_END(CURRENT_DATE)", "2026-09-30"),
        ("TD_YEAR_END(CURRENT_DATE)", "2026-12-31"),
        ("CURRENT_DATE - TD_DAY_OF_WEEK(CURRENT_DATE)", "2026-08-15"),
        ("CURRENT_DATE - TD_DAY_OF_MONTH(CURRENT_DATE)", "2026-07-31"),
        ("DATE '2026-01-01' + TD_MONTH_OF_YEAR(CURRENT_DATE) + TD_QUARTER_OF_YEAR(CURRENT_DATE)", "2026-01-12"),
        ("ADD_MONTHS(DATE '1899-12-01', TD_MONTH_OF_CALENDAR(CURRENT_DATE))", "2026-08-01"),
        ("DATE '2026-01-01' + (TD_YEAR_OF_CALENDAR(CURRENT_DATE) - 2025)", "2026-01-02"),
    ] {
        assert_eq!(folded(expression).as_deref(), Some(date), "{expression}");
    }
}

#[test]
fn a_date_that_is_not_sure_is_left_for_run_time() {
    for expression in [
        "TRUNC(CURRENT_DATE, 'IYYY')",
        "TO_DATE('2025-02-29', 'YYYY-MM-DD')",
        "TO_DATE('25-02-03', 'RR-MM-DD')",
        "TO_DATE('2025', 'YYYY')",
        "TO_DATE('2025-02-03 25:00', 'YYYY-MM-DD HH24:MI')",
        "TRUNC(CURRENT_TIMESTAMP, 'HH24')",
        "CURRENT_TIMESTAMP - INTERVAL '1' HOUR",
        "TD_WEEK_BEGIN(DATE '2026-01-02')",
        "TO_DATE('2025-2-3', 'YYYY-MM-DD')",
        "TD_MONTH_BEGIN(CURRENT_DATE, 'ISO')",
        "CAST(CURRENT_TIMESTAMP AT TIME ZONE 'Asia Japan' AS DATE)",
    ] {
        assert_eq!(folded(expression), None, "{expression}");
    }
}

#[test]
fn the_clock_gives_the_date_and_the_plan_names_it() {
    let catalog = sql::catalog(SCHEMA).unwrap();
    let plan = |text| Planner::default().plan_text(&catalog, text).unwrap().plan();
    let note = format!("CURRENT_DATE is taken to be {} (setting today).", System::default().current_date());

    let of_today = plan("SELECT id FROM loan WHERE due = CURRENT_DATE");
    assert_eq!(of_today.steps.iter().flat_map(|step| &step.inputs).find_map(|input| input.partitions), Some(1));
    assert!(of_today.notes.contains(&note), "{:?}", of_today.notes);
    assert!(!plan("SELECT id FROM loan WHERE due = DATE '2026-01-01'").notes.contains(&note));
}

#[test]
fn a_bundle_saves_the_date_that_it_reads() {
    let saved = |query: &str| {
        let folder = Folder::of(&[("schema.sql", SCHEMA), ("query.sql", query)]);
        folder.run(&["bundle", "schema.sql", "query.sql"]).json()["system"]["today"].as_str().map(String::from)
    };
    assert!(saved("SELECT id FROM loan WHERE due > DATE - 7;").is_some_and(|date| date.starts_with("\"2")));
    assert!(saved("SELECT id FROM loan WHERE due > TRUNC(CURRENT_TIMESTAMP);").is_some());
    assert_eq!(saved("SELECT id FROM loan WHERE due > DATE '2026-01-01';"), None);
}

#[test]
fn stale_dates_depend_on_today_and_only_then_does_a_redacted_bundle_have_it() {
    const NOTE: &str = "CURRENT_DATE is taken to be";
    // A range beyond the last date gets the rows of one day in 100, or of the 20 new ones in 120 up to today.
    for (rows, depends, estimate) in [(1_000_000, false, 10_000.0), (2_000_000, true, 333_333.0)] {
        let statistics = format!(
            "TableName,ColumnName,RowCount,UniqueValueCount,MinValue,MaxValue\n\
             t,,{rows},,,\nt,d,1000000,100,2024-01-01,2024-04-09\n"
        );
        let script = "CREATE MULTISET TABLE t (k INTEGER, d DATE); SELECT k FROM t WHERE d > DATE '2024-04-09';";
        let without_dates = script.replace("d > DATE '2024-04-09'", "k > 0");
        let folder = Folder::of(&[("t.sql", script), ("k.sql", &without_dates), ("t.csv", &statistics)]);
        assert!(!folder.run(&["explain", "k.sql", "t.csv"]).stdout.contains(NOTE));
        assert_eq!(folder.run(&["explain", "t.sql", "t.csv"]).stdout.contains(NOTE), depends);
        assert_eq!(folder.run(&["bundle", "t.sql", "t.csv"]).json()["system"]["today"].is_string(), depends);

        let run = folder.run(&["bundle", "t.sql", "t.csv", "--set", "today=2024-04-29", "--redact", "-o", "r.json"]);
        assert_eq!(run.stderr.contains("can work out every real date"), depends, "{}", run.stderr);
        let bundle = std::fs::read_to_string(folder.path().join("r.json")).unwrap();
        assert!(bundle.contains("today") == depends && !bundle.contains("2024-"), "{bundle}");
        let explained = folder.run(&["explain", "r.json", "--format", "json"]).json();
        let query = explained["statements"].as_array().unwrap().last().unwrap();
        assert_eq!(query["plan"]["rows"].as_f64().map(f64::round), Some(estimate));
    }
}

#[test]
fn no_verdict_rests_on_the_clock() {
    let today = System::default().current_date();
    let moving = "CREATE MULTISET TABLE loan (id INTEGER, due DATE) PRIMARY INDEX (id)
        PARTITION BY RANGE_N(due BETWEEN CURRENT_DATE - 9 AND CURRENT_DATE + 9 EACH 1);";
    for schema in [SCHEMA, moving] {
        let folder = Folder::of(&[
            ("schema.sql", schema),
            ("old.sql", "SELECT id FROM loan WHERE due >= TRUNC(CURRENT_DATE, 'MM');"),
            ("new.sql", &format!("SELECT id FROM loan WHERE due >= DATE '{}';", today.first_of_month())),
        ]);
        let found = folder.run(&["verify", "schema.sql", "--old", "old.sql", "--new", "new.sql", "--format", "json"]);
        assert_eq!(found.json()["verdict"], "different");
        assert_eq!(found.json()["counterexample"]["today"], "2020-03-31");
    }
}

#[test]
fn printed_sql_keeps_what_depends_on_settings() {
    let catalog = sql::catalog(SCHEMA).unwrap();
    for expression in [
        "TRUNC(CURRENT_TIMESTAMP, 'HH24')",
        "TRUNC(CURRENT_TIMESTAMP, 'MM')",
        "TRUNC(TIMESTAMP '2024-02-29 23:59:59')",
        "TD_WEEK_BEGIN(DATE '2026-08-18')",
    ] {
        let query = sql::query(&catalog, &format!("SELECT id FROM loan WHERE due = {expression}")).unwrap();
        let printable = |search: Search| Search { printing: Printing::KeepingViews, ..search }.normalize(query);
        let normalized = Planner::default().search(&catalog, printable).unwrap().to_string();
        assert!(normalized.contains(expression), "{normalized}");
    }
}

#[test]
fn a_bound_that_is_not_evaluated_has_a_note() {
    let catalog = sql::catalog(SCHEMA).unwrap();
    let has_note = |condition: &str| {
        let plan = Planner::default().plan_text(&catalog, &format!("SELECT id FROM loan WHERE {condition}")).unwrap();
        plan.plan().notes.iter().any(|note| note.contains("could not be evaluated"))
    };
    let first_of_month = "TO_DATE(TO_CHAR(CURRENT_DATE, 'MON YYYY'), 'MON YYYY')";
    assert!(has_note(&format!("due >= {first_of_month}")));
    assert!(has_note(&format!("{first_of_month} < due")));
    assert!(!has_note(&format!("due = {first_of_month}")));
    assert!(!has_note(&format!("branch >= EXTRACT(DAY FROM {first_of_month})")));
    assert!(!has_note("due >= CURRENT_DATE - 7"));
    assert!(!has_note("due >= (SELECT MAX(due) FROM loan)"));
}
