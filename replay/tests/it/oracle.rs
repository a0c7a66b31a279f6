//! The oracle against answers worked out from Teradata's documented semantics.

use spoolcast_catalog::TransactionMode;

use crate::Fixture;

fn fixture() -> Fixture {
    Fixture::new(
        "CREATE MULTISET TABLE t (k INTEGER NOT NULL, i INTEGER, s VARCHAR(4), m DECIMAL(38,2)) UNIQUE PRIMARY INDEX (k);
         CREATE SET TABLE u (i INTEGER, s VARCHAR(4) DEFAULT 'none') PRIMARY INDEX (i);
         CREATE TABLE p (i INTEGER) PRIMARY INDEX (i) PARTITION BY RANGE_N(i BETWEEN 1 AND 9 EACH 3);",
        &[
            ("t", "1, 0, 'a', 0.10; 2, 2, 'A ', 0.20; 3, 2, 'b', -123456789012345678901234567890.01; 4, NULL, NULL, NULL"),
            ("u", "2, 'a'; NULL, 'c'"),
        ],
    )
}

#[test]
fn queries_have_teradatas_semantics() {
    let cases = [
        ("SELECT k FROM t WHERE s = 'A' ORDER BY k", "(1) (2)"),
        ("SELECT k FROM t WHERE s (CASESPECIFIC) = 'A'", "(2)"),
        ("SELECT s, COUNT(*) FROM t GROUP BY s ORDER BY s", "(NULL, 1) ('A ', 2) ('b', 1)"),
        ("SELECT SUM(m), MIN(m) FROM t", "(-123456789012345678901234567889.71, -123456789012345678901234567890.01)"),
        ("SELECT k FROM t ORDER BY m DESC", "(2) (1) (3) (4)"),
        ("SELECT COUNT(*), SUM(i) FROM t WHERE k > 9", "(0, NULL)"),
        ("SELECT k FROM t WHERE i NOT IN (SELECT i FROM u)", "no rows"),
        ("SELECT k, (SELECT COUNT(*) FROM u WHERE u.i = t.i) FROM t ORDER BY k", "(1, 0) (2, 1) (3, 1) (4, 0)"),
        ("SELECT i FROM t INTERSECT SELECT i FROM u ORDER BY 1", "(NULL) (2)"),
        ("SELECT t.k, u.s FROM t FULL JOIN u ON t.k = u.i WHERE u.s > ' ' ORDER BY 1", "(NULL, 'c') (2, 'a')"),
        ("SELECT SUM(k) OVER (ORDER BY k) FROM t WHERE k < 3", "(3) (3)"),
        ("SELECT SUM(k) OVER (ORDER BY k ROWS 1 PRECEDING) FROM t ORDER BY 1", "(1) (3) (5) (7)"),
        ("SELECT TOP 1 WITH TIES i FROM t ORDER BY i DESC", "(2) (2)"),
        ("SELECT TOP 30 PERCENT k FROM t ORDER BY k", "(1) (2)"),
        (
            "SELECT i, GROUPING(i), COUNT(*) FROM u GROUP BY ROLLUP(i) ORDER BY 2, 1",
            "(NULL, 0, 1) (2, 0, 1) (NULL, 1, 2)",
        ),
        ("SELECT COUNT(*), COUNT(DISTINCT k) FROM (SELECT k FROM t SAMPLE 3) x", "(3, 3)"),
        (
            "WITH RECURSIVE r (n) AS (SELECT k FROM t WHERE k = 1 UNION ALL SELECT n * 2 FROM r WHERE n < 5) SELECT n FROM r ORDER BY n",
            "(1) (2) (4) (8)",
        ),
        ("SELECT k FROM t WHERE 4 / i = 2 AND i <> 0 ORDER BY k", "(2) (3)"),
        ("SELECT SIGN(m), SIGN(i) FROM t ORDER BY k", "(1, 0) (1, 1) (-1, 1) (NULL, NULL)"),
        ("SELECT 4 / i FROM t", "division by zero"),
        ("SELECT (SELECT x.k FROM t x WHERE x.i = u.i) FROM u", "a scalar subquery returns more than one row"),
        (
            "WITH RECURSIVE r (n) AS (SELECT k FROM t WHERE k = 1 UNION ALL SELECT n FROM r) SELECT n FROM r",
            "a recursive query is over the limit of 10,000 rounds",
        ),
    ];
    let mut fixture = fixture();
    for (sql, expected) in cases {
        assert_eq!(fixture.show(sql), expected, "{sql}");
    }
}

#[test]
fn changes_obey_the_table() {
    let before = "(NULL, 'c') (2, 'a')";
    let cases = [
        ("INSERT INTO u SELECT i, s FROM t WHERE i = 2", "no rows", "(NULL, 'c') (2, 'a') (2, 'b')"),
        ("INSERT INTO u (i) VALUES (7)", "no rows", "(NULL, 'c') (2, 'a') (7, 'none')"),
        ("INSERT INTO u VALUES (2, 'A')", "the SET table `u` would hold the row (2, 'A') twice", before),
        ("UPDATE u FROM t SET s = 'x' WHERE t.i = u.i", "no rows", "(NULL, 'c') (2, 'x')"),
        (
            "UPDATE u FROM t SET s = t.s WHERE t.i = u.i",
            "a row of `u` is updated by several source rows with different values",
            before,
        ),
        ("DELETE FROM u WHERE i IN (SELECT i FROM t)", "no rows", "(NULL, 'c')"),
        (
            "MERGE INTO u USING (SELECT k FROM t WHERE k < 3) x ON u.i = x.k
             WHEN MATCHED THEN UPDATE SET s = 'old' WHEN NOT MATCHED THEN INSERT (x.k, 'new')",
            "no rows",
            "(NULL, 'c') (1, 'new') (2, 'old')",
        ),
        ("UPDATE t SET k = 1", "two rows of `t` have (1) in the unique columns (k)", before),
        ("UPDATE t SET k = i", "column `k` of `t` is NOT NULL, but a row has NULL there", before),
        ("INSERT INTO p VALUES (10)", "the row (10) fits no partition of `p`", before),
    ];
    for (sql, result, after) in cases {
        let mut fixture = fixture();
        assert_eq!([fixture.show(sql), fixture.show("SELECT * FROM u ORDER BY 1, 2")], [result, after], "{sql}");
    }
}

#[test]
fn ansi_mode_refuses_the_duplicates_that_teradata_mode_drops() {
    let mut fixture = fixture();
    fixture.catalog.system_mut().mode = TransactionMode::Ansi;
    assert!(fixture.show("INSERT INTO u SELECT i, s FROM t WHERE i = 2").starts_with("the SET table `u`"));
}

#[test]
fn sums_of_timestamps_and_means_of_dates_are_errors_that_say_so() {
    let mut fixture = Fixture::new(
        "CREATE MULTISET TABLE stay (arrived DATE, paid TIMESTAMP(0))",
        &[(
            "stay",
            "DATE '2021-05-01', TIMESTAMP '2021-05-02 09:00:00';
            DATE '2021-05-07', TIMESTAMP '2021-05-08 09:00:00'",
        )],
    );
    assert_eq!(fixture.show("SELECT SUM(paid) FROM stay"), "SUM overflows or has no result for its arguments");
    assert_eq!(fixture.show("SELECT AVG(arrived) FROM stay"), "AVG of dates, times or intervals cannot be evaluated");
}
