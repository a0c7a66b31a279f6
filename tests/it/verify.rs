//! `verify` on the command line, and the refuter as the gate of what is offered.

use serde_json::json;

use crate::{Folder, Run, spoolcast};

fn against_old(new: &str, more: &[&str]) -> Run {
    let new = format!("examples/verify/{new}.sql");
    spoolcast(&[&["verify", "examples/verify", "--old", "examples/verify/old.sql", "--new", &new], more].concat())
}

#[test]
fn the_manual_shows_what_the_examples_print() {
    let manual = include_str!("../../docs/verify.md");
    for (new, code) in [("not-exists", 0), ("not-in", 1)] {
        let run = against_old(new, &[]);
        assert_eq!(run.code, code, "{}", run.stderr);
        assert!(manual.contains(&run.stdout), "{}", run.stdout);
    }
}

#[test]
fn the_json_has_the_rows_and_both_plans() {
    let found = against_old("not-in", &["--format", "json"]).json();
    assert_eq!((&found["verdict"], &found["proof"]), (&json!("different"), &json!(null)));
    let sale = json!({"columns": ["id", "customer_id", "amount"], "rows": [[1, null, null]]});
    assert_eq!(found["counterexample"]["tables"]["sale"], sale);
    assert_eq!(found["counterexample"]["old"]["rows"], json!([[1]]));
    assert!(found["before"]["cost"]["elapsed_s"].as_f64() < found["after"]["cost"]["elapsed_s"].as_f64());
}

fn verify_texts(old: &str, new: &str) -> Run {
    let schema = "CREATE MULTISET TABLE t (a INTEGER, b INTEGER); CREATE MULTISET TABLE u (a INTEGER);";
    let folder = Folder::of(&[("schema.sql", schema), ("old.sql", old), ("new.sql", new)]);
    folder.run(&["verify", "schema.sql", "--old", "old.sql", "--new", "new.sql"])
}

#[test]
fn a_script_that_fills_a_volatile_table_gets_a_verdict() {
    let script = |kind: &str| {
        format!(
            "CREATE {kind} VOLATILE TABLE v AS (SELECT a FROM t WHERE b = 1) WITH DATA ON COMMIT PRESERVE ROWS;
             SELECT a FROM v; DROP TABLE v;"
        )
    };
    let old = "SELECT a FROM t WHERE b = 1;";
    assert!(verify_texts(old, &script("SET")).stdout.starts_with("Different"));
    assert!(verify_texts(old, &script("MULTISET")).stdout.starts_with("Equivalent"));
}

#[test]
fn what_cannot_be_compared_is_an_error_that_says_why() {
    for (old, new, message) in [
        ("SELECT a FROM t;", "DELETE FROM t;", "the old statement returns rows, and the new one changes `t`"),
        ("DELETE FROM u;", "DELETE FROM t;", "the old statement changes `u`, and the new one changes `t`"),
        ("SELECT a FROM t;", "DELETE FROM u; SELECT a FROM t;", "also changes `u`, which it does not create"),
        ("SELECT a FROM t;", "CREATE VOLATILE TABLE v (a INTEGER); SELECT a FROM v;", "creates `v` and reads it empty"),
        ("DELETE FROM t;", "DELETE FROM t;\nROLLBACK;", "new.sql:2:1: only the rows of SELECT and DML are compared"),
        ("SELECT a FROM t;", "SELECT a FROM t; DROP TABLE u;", "this does something else"),
        ("DELETE FROM t;", "EXPLAIN DELETE FROM t;", "this does something else"),
        ("SELECT a FROM t;", "SELECT a FROM u; SELECT a FROM t;", "has a SELECT before its last statement"),
        ("-- nothing", "SELECT a FROM t;", "old.sql: it has no SELECT or DML statement"),
        ("SELECT a FROM t;", "\nSELECT c FROM t;", "new.sql:2"),
    ] {
        let run = verify_texts(old, new);
        assert!(run.code == 1 && run.stdout.is_empty() && run.stderr.contains(message), "{}", run.stderr);
    }
}

#[test]
fn a_rewrite_that_the_refuter_tells_from_the_statement_is_withheld() {
    let wrong = "rule drop-abs
  summary  Takes a number for its own size.
  match    (compare ?op (abs ?x) ?y)
  replace  (compare ?op ?x ?y)
";
    let folder = Folder::of(&[
        ("wrong.rules", wrong),
        ("schema.sql", "CREATE TABLE t (a INTEGER NOT NULL, b INTEGER) UNIQUE PRIMARY INDEX (a);"),
        ("stats.csv", "TableName,ColumnName,RowCount\nt,,90000000\n"),
        ("query.sql", "SELECT b FROM t WHERE ABS(a) = 7;"),
    ]);
    let report = folder
        .run(&["optimize", "schema.sql", "stats.csv", "query.sql", "--rules-file", "wrong.rules", "--format", "json"])
        .json();
    let found = report["statements"].as_array().unwrap().last().unwrap();
    assert_eq!(found["rules"], json!([]));
    let caveat = found["caveats"][0].as_str().unwrap();
    assert!(caveat.contains("withheld") && caveat.contains("INSERT INTO t (a, b) VALUES (-7,"), "{caveat}");
    assert!(found["gate_seconds"].as_f64() > Some(0.0));

    std::fs::write(folder.path().join("query.sql"), "SELECT mystery(b) FROM t WHERE ABS(a) = 7;").unwrap();
    let run = folder.run(&["optimize", "schema.sql", "stats.csv", "query.sql", "--rules-file", "wrong.rules"]);
    assert!(run.stdout.contains("could not be tried on rows"), "{}", run.stdout);
}
