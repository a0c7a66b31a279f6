//! Types as Teradata's manuals give them, seen in the values that statements return.

use spoolcast_algebra::Value;
use spoolcast_replay::Database;

const SCHEMA: &str = "CREATE MULTISET TABLE t (
    n INTEGER, g BIGINT, m DECIMAL(5,2), coded SMALLINT FORMAT '9(4)', d DATE FORMAT 'DD.MM.YY', shorter CHAR(1), longer CHAR(3));
    CREATE VIEW v AS SELECT MAX(d) AS latest FROM t;";
const ROW: &str = "INSERT INTO t VALUES (-42, 5000000000, 0.5, 7, DATE '2024-02-09', 'a', 'abc')";

/// The cells of the result, or the error.
fn result(mode: &str, sql: &str) -> String {
    let catalog = spoolcast_sql::catalog(&format!(".SET SESSION TRANSACTION {mode}\n{SCHEMA}")).unwrap();
    let mut database = Database::default();
    let mut run = |sql| database.run(&catalog, &spoolcast_sql::query(&catalog, sql).unwrap());
    run(ROW).unwrap();
    let cells = |rows: Vec<Vec<Value>>| rows.concat().iter().map(|cell| format!("[{cell:#}]")).collect();
    run(sql).map_or_else(|error| error.to_string(), |answer| cells(answer.rows))
}

#[test]
fn numbers_and_dates_turn_into_text_by_their_format() {
    for (sql, expected) in [
        ("SELECT n || '', CAST(n AS VARCHAR(9)), TRIM(n) FROM t", "[        -42][-42][-42]"),
        ("SELECT m || '', CAST(m AS CHAR(4)), 1.5E0 || '' FROM t", "[    .50][.50 ][ 1.50000000000000E 000]"),
        ("SELECT coded || '', CAST(coded AS VARCHAR(9)), (coded + 0) || '' FROM t", "[0007][0007][          7]"),
        ("SELECT CAST(d AS CHAR(8)), (d (FORMAT 'YYYYMMMDD')) || '' FROM t", "[09.02.24][2024Feb09]"),
        ("SELECT CAST(latest AS CHAR(8)) FROM v", "[09.02.24]"),
        ("SELECT (n (FORMAT '-ZZ,ZZ9.9')) || '', (g (FORMAT '999')) || '' FROM t", "[-    42.0][***]"),
    ] {
        assert_eq!(result("BTET", sql), expected, "{sql}");
    }
    assert!(result("BTET", "SELECT (m (FORMAT '$$9.99')) || '' FROM t").contains("cannot be evaluated"));
}

#[test]
fn literals_counts_and_cases_have_the_documented_types() {
    let divisions = "SELECT g / 3000000000, g / CAST(3000000000 AS BIGINT) FROM t";
    assert_eq!(result("BTET", divisions), "[2][1]");
    let count = "SELECT (COUNT(*) + 1) / 3 FROM t";
    assert_eq!([result("BTET", count), result("ANSI", count)], ["[0]", "[1]"]);
    assert_eq!(result("BTET", "SELECT CASE WHEN n < 0 THEN shorter ELSE longer END || '|' FROM t"), "[a  |]");
    assert_eq!(result("BTET", "SELECT NULL FROM t WHERE n > 0 UNION ALL SELECT m + 1 FROM t"), "[1]");
}

#[test]
fn a_cast_that_cuts_text_fails_in_ansi_mode_alone() {
    let cut = "SELECT CAST(longer AS CHAR(2)) FROM t";
    assert_eq!(result("BTET", cut), "[ab]");
    assert!(result("ANSI", cut).contains("cannot be converted"));
}
