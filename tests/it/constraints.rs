//! CHECK constraints, from DDL to the conditions that they rule out.

use spoolcast::algebra::{Query, ScalarId};
use spoolcast::{Inputs, Planner, sql};

use crate::warehouse::tables_read;

fn normalized(ddl: &str, statement: &str) -> Query {
    let catalog = sql::catalog(ddl).unwrap();
    Planner::default().normalize(&catalog, sql::query(&catalog, statement).unwrap()).unwrap()
}

fn is_ruled_out(ddl: &str, condition: &str) -> bool {
    let query = normalized(ddl, &format!("SELECT k FROM t WHERE {condition}"));
    query.rels[query.root].condition() == Some(ScalarId::FALSE)
}

#[test]
fn each_form_of_check_rules_out_what_it_forbids() {
    let forms = [
        "(k INTEGER, a INTEGER CHECK (a BETWEEN 1 AND 9))",
        "(k INTEGER, a INTEGER BETWEEN 1 AND 9)",
        "(k INTEGER, a INTEGER, CONSTRAINT digit CHECK (a > 0 AND k > 0 AND a < 10))",
        "(k INTEGER, a INTEGER); ALTER TABLE t ADD CHECK (a IN (1, 9))",
        "(k INTEGER, a INTEGER); ALTER TABLE t ADD a CHECK (a IN (1, 9))",
        "(k INTEGER, a INTEGER CHECK (a > 99)); ALTER TABLE t MODIFY a CHECK (a IN (1, 9))",
        "(k INTEGER, a INTEGER CONSTRAINT c CHECK (a > 99)); ALTER TABLE t MODIFY CONSTRAINT c CHECK (a IN (1, 9))",
    ];
    for form in forms {
        let ruled_out = |condition| is_ruled_out(&format!("CREATE TABLE t {form};"), condition);
        assert_eq!(["a > 9", "a IN (0, 10) AND k = 1"].map(ruled_out), [true; 2], "{form}");
        assert_eq!(
            ["a >= 9", "a > 9 OR k = 1", "a > 9 OR a IS NULL", "a IS NULL"].map(ruled_out),
            [false; 4],
            "{form}"
        );
    }
}

#[test]
fn a_date_may_be_bounded_by_a_text() {
    let ddl = "CREATE TABLE t (k INTEGER, d DATE FORMAT 'DD/MM/YYYY' CHECK (d >= '01/02/2024'))
        PRIMARY INDEX (k) PARTITION BY CASE_N(d < '01/01/2025', NO CASE OR UNKNOWN);";
    let ruled_out = |condition| is_ruled_out(ddl, condition);
    assert_eq!(["d < DATE '2024-02-01'", "d <= DATE '2024-02-01'"].map(ruled_out), [true, false]);
}

#[test]
fn a_check_that_may_not_hold_any_longer_is_not_used() {
    let table = "CREATE TABLE t (k INTEGER, b INTEGER, a INTEGER CONSTRAINT small CHECK (a < 10));";
    let changes = [
        "DROP CONSTRAINT small",
        "DROP CHECK",
        "DROP a CHECK",
        "DROP CONSTRAINT small CHECK",
        "MODIFY a CHECK (a < 99)",
        "MODIFY small CHECK (a < 99)",
        "MODIFY CONSTRAINT small CHECK (a < 99)",
        "RENAME a TO c, RENAME b TO a",
    ];
    for change in changes {
        let ddl = format!("{table} ALTER TABLE t {change}; ALTER TABLE t ADD CHECK (k > 0);");
        assert_eq!(["a = 20", "k = 0"].map(|condition| is_ruled_out(&ddl, condition)), [false, true], "{change}");
    }
    // It held on the day when a row was inserted.
    assert!(!is_ruled_out("CREATE TABLE t (k INTEGER, d DATE CHECK (d >= CURRENT_DATE));", "d < DATE '2001-01-01'"));
}

/// Manual, pp. 47-48 and 57.
#[test]
fn a_branch_that_its_check_rules_out_is_not_read() {
    let month =
        |number| format!("CREATE TABLE m{number} (k INTEGER, d DATE, CHECK (EXTRACT(MONTH FROM d) = {number}));");
    let ddl = [1, 2, 3].map(month).concat();
    let branches_read = |condition| {
        let all = "SELECT * FROM m1 UNION ALL SELECT * FROM m2 UNION ALL SELECT * FROM m3";
        let query = normalized(&ddl, &format!("SELECT k FROM ({all}) u WHERE {condition}"));
        let outline = query.to_string();
        ["m1", "m2", "m3"].map(|table| outline.contains(table))
    };
    assert_eq!(branches_read("EXTRACT(MONTH FROM d) <= 2"), [true, true, false]);
    assert_eq!(branches_read("d = DATE '2024-03-09'"), [false, false, true]);
}

#[test]
fn an_alteration_that_fails_leaves_no_check_to_rely_on() {
    let reads_t = |change: &str| {
        let script = format!(
            "CREATE TABLE t (k INTEGER, a INTEGER CHECK (a < 10)); CREATE TABLE u (k INTEGER); {change}
            SELECT k FROM t WHERE a = 20 UNION ALL SELECT k FROM u;"
        );
        let query = Inputs::default().with_text("job.sql", &script).script().unwrap().last().unwrap();
        tables_read(&Planner::default().plans_of(&query).unwrap()[0]).contains(&"t")
    };
    assert!(!reads_t(""));
    assert!(reads_t("ALTER TABLE t LOOSEN a;"));
    assert!(reads_t("ALTER TABLE t DROP CHECK, DROP absent;"));
}

#[test]
fn without_a_known_collation_only_named_texts_are_ruled_out() {
    let ruled_out = |check: &str, condition: &str| {
        ["ASCII", "HOST"].map(|collation| {
            let table = format!("CREATE TABLE t (k INTEGER, s VARCHAR(10) CHECK ({check}));");
            is_ruled_out(&format!("SET SESSION COLLATION {collation}; {table}"), condition)
        })
    };
    // In EBCDIC digits come after letters.
    assert_eq!(ruled_out("s >= 'A'", "s = '5'"), [true, false]);
    assert_eq!(ruled_out("s IN ('5', '6')", "s >= 'A'"), [true, false]);
    assert_eq!(ruled_out("s IN ('5', 'B') AND s >= 'A'", "s = '5'"), [true, false]);
    assert_eq!(ruled_out("s IN ('A', 'B')", "s = '5'"), [true, true]);
}
