//! Cutting, preparing and surveying scripts.

use itertools::Itertools;
use spoolcast_sql::{catalog, mentions, prepare, query, statements, unread_shell};

use crate::schema;

#[test]
fn files_as_people_save_them_bind_alike() {
    let clean = "-- first\nSELECT code\nFROM sale\nWHERE code = 'it''s';\nSELECT \"city\" FROM shop;";
    let outlines = |script: &str| {
        statements(script).map(|it| (it.line, query(&schema(), it.text).unwrap().to_string())).collect_vec()
    };
    for saved in [
        format!("\u{FEFF}{clean}\u{1A}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace(' ', "\u{A0}"),
        clean.replace("'it''s'", "‘it’’s’").replace("\"city\"", "“city”"),
        clean.replace("SELECT", "Explain sel").trim_end_matches(';').to_owned(),
    ] {
        assert_eq!(outlines(&saved), outlines(clean), "{saved:?}");
    }
}

#[test]
fn shown_text_needs_no_semicolon() {
    let view =
        "REPLACE VIEW v AS LOCKING ROW FOR ACCESS\nSELECT a,\nRequestText FROM t\nUNION ALL\nSELECT (\nSELECT 1), 2";
    let recursive = "CREATE RECURSIVE VIEW r (n) AS (\nSELECT 1 UNION ALL\nSELECT n FROM r)";
    let with = "CREATE OR REPLACE VIEW w AS WITH x AS (SELECT 1 AS a)\nSELECT a FROM x";
    let (stored_macro, procedure) = ("CM m AS (SELECT 1; CREATE TABLE x (a INT);)", "REPLACE PROCEDURE p() BEGIN END");
    for first in [view, recursive, with, stored_macro, procedure] {
        for between in ["\n", " -- why\r\n\r\n", "\n\n *** Text of DDL statement returned.\n\n-------\n"] {
            for next in ["CREATE SET TABLE u (a INT);", "replace view z as sel 1"] {
                let script = format!("{first}{between}{next}");
                assert_eq!(statements(&script).map(|it| it.text).collect_vec(), [first, next]);
            }
        }
    }
    for next in ["SELECT * FROM v;", "COLLECT STATS ON t;", "SHOW TABLE t;", "DATABASE d;", "COMMENT ON v 'x';"] {
        assert_eq!(statements(&format!("{view}\n{next}")).map(|it| it.text).collect_vec(), [view, next]);
    }
}

#[test]
fn a_table_that_show_has_cut_is_refused_even_if_it_parses() {
    let columns = (0..1_500).map(|n| format!("column_{n:04} INTEGER")).join(",\n");
    let whole = format!("CREATE TABLE wide ({columns})\nPRIMARY INDEX (column_0007);");
    let cut = whole.split_once("\nPRIMARY").unwrap().0;
    let script = format!("{cut}\nCREATE TABLE next (a INTEGER);");
    let readings = statements(&script).map(|it| spoolcast_sql::read(&schema(), it.text)).collect_vec();
    assert!(readings[0].as_ref().unwrap_err().message.contains("31,744") && readings[1].is_ok());
    assert!(catalog(&whole).is_ok());
}

#[test]
fn shell_that_may_run_sql_is_told_from_shell_that_cannot() {
    let everyday = "#!/bin/ksh\nset -e # stop\nDAY=$(date +%F); export LOG=\"$HOME/a b.log\"\n\
        bteq <<EOF >$LOG 2>&1\nSELECT 1;\nEOF\nRC=$?\nif [ $RC -ne 0 ]; then\n echo \"failed; see $LOG\" | tee x\nfi\n";
    assert_eq!(unread_shell(everyday), [0; 0]);
    for line in [
        "bteq < next.sql",
        "./step2.ksh",
        ". ./site.env",
        "N=$(count_rows sale)",
        "echo \"`tbuild -f job`\"",
        "true && fastload < f",
        "echo 'SELECT a FROM b;' > more.sql",
    ] {
        assert_eq!(unread_shell(&format!("{everyday}{line}\n")), [11], "{line}");
    }
    assert_eq!(prepare("cat <<END | bteq\nSEL 1;\nEND\nls\n", |_| None), "\nSEL 1;\n\n\n");
}

#[test]
fn variables_take_their_values() {
    let variable = |name: &str| (name == "DB").then_some("mart");
    assert_eq!(
        prepare("${DB}.a $DB.b '${DB}_x' $DBX ${OTHER} ${DB", variable),
        "mart.a mart.b 'mart_x' $DBX ${OTHER} ${DB"
    );
}

#[test]
fn only_selects_are_read_only() {
    let script = "SEL 1; LOCK ROW ACCESS WITH a AS (SEL 1) SEL 1; (SEL 1); EXPLAIN DEL t; LOCKING t FOR WRITE UPD t SET a = 1; EXEC m; DATABASE d;";
    assert_eq!(
        statements(script).map(|it| it.is_read_only()).collect_vec(),
        [true, true, true, false, false, false, false]
    );
}

#[test]
fn the_verb_after_the_modifiers_tells_whether_a_statement_is_read_only() {
    let is_read_only = |text: &str| statements(text).all(|statement| statement.is_read_only());
    for other in ["REPLACE VIEW v AS SEL 1", "CV v AS SEL 1", "RENAME TABLE t TO u", "CALL p()", "DATABASE d"] {
        assert!(!is_read_only(&format!("LOCKING t FOR ACCESS {other};")), "{other}");
    }
    assert!(is_read_only("LOCKING DATABASE d FOR ACCESS SEL COUNT(*) AS ct FROM t;"));
    assert!(is_read_only("WITH a AS (SEL 1 AS del) (SEL * FROM a);"));
}

#[test]
fn a_view_keeps_the_database_of_its_creation() {
    let catalog =
        catalog("DATABASE a; CT t (x INT); CREATE VIEW v AS SEL * FROM t; DATABASE b; CT t (y INT);").unwrap();
    assert_eq!(
        query(&catalog, "SELECT x, y FROM a.v, t").unwrap().to_string(),
        "inner join\n  view a.v\n    scan a.t\n  scan t\n"
    );
}

#[test]
fn mentions_follow_views_and_leave_out_local_names() {
    let mut catalog = schema();
    spoolcast_sql::run(&mut catalog, "CREATE VIEW outer_view AS SELECT * FROM large_sale, base.hidden;").unwrap();
    let found = mentions(
        &catalog,
        "WITH w AS (SELECT * FROM absent) SELECT AND CONSUME w.a FROM w, outer_view;
         DATABASE stage; CREATE TABLE made AS source WITH DATA;
         UPDATE m FROM made m SET a = 1 WHERE m.a = unlisted.a; EXEC nightly;",
    );
    let missing = found.missing.iter().join(" ");
    assert_eq!(missing, "absent base.hidden stage.nightly stage.source stage.unlisted");
    assert_eq!(found.tables.iter().map(|&id| &catalog.table(id).name).join(" "), "sale");
}
