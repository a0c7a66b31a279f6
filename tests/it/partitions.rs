//! Static partition elimination, from DDL and a condition to partition numbers.

use spoolcast::algebra::{ScalarId, SourceId};
use spoolcast::{Planner, sql};

use crate::Folder;

fn surviving(partition_by: &str, condition: &str) -> Vec<u64> {
    let columns = "k INTEGER, n INTEGER, d DATE, s TIMESTAMP(0), c CHAR(2), m DECIMAL(5,1)";
    let catalog =
        sql::catalog(&format!("CREATE TABLE t ({columns}) PRIMARY INDEX (k) PARTITION BY {partition_by};")).unwrap();
    let query = sql::query(&catalog, &format!("SELECT k FROM t WHERE {condition}")).unwrap();
    let query = Planner::default().normalize(&catalog, query).unwrap();
    let partitioning = catalog.table(query.symbols[SourceId(0)].table).partitioning.as_ref().unwrap();
    let condition = query.rels[query.root].condition().unwrap_or(ScalarId::TRUE);
    partitioning
        .passing(&partitioning.levels[0], &query.symbols, SourceId(0), condition)
        .0
        .into_iter()
        .flatten()
        .collect()
}

#[test]
fn ranges_of_numbers() {
    let by = "RANGE_N(n BETWEEN 1 AND 45 EACH 10, 100 AND 5000, NO RANGE, UNKNOWN)";
    assert_eq!(surviving(by, "k = 1"), [0, 1, 2, 3, 4, 5, 6, 7]);
    assert_eq!(surviving(by, "n > 10 AND n < 31"), [1, 2]);
    assert_eq!(surviving(by, "n IN (10, 45, 46, 1000)"), [0, 4, 5, 6]);
    assert_eq!(surviving(by, "n IS NULL OR (n = 5 AND k = 2)"), [0, 7]);
    assert_eq!(surviving(by, "n + 1 IN (2, 3)").len(), 8);
}

#[test]
fn ranges_of_months() {
    let by = "RANGE_N(d BETWEEN DATE '2024-01-15' AND DATE '2024-12-31' EACH INTERVAL '1' MONTH, NO RANGE OR UNKNOWN)";
    assert_eq!(surviving(by, "d BETWEEN DATE '2024-02-14' AND DATE '2024-03-15'"), [0, 1, 2]);
    assert_eq!(surviving(by, "d > DATE '2024-12-14' OR d IS NULL"), [11, 12]);
    let by =
        "RANGE_N(s BETWEEN TIMESTAMP '2024-01-01 00:00:00' AND TIMESTAMP '2024-01-09 23:59:59' EACH INTERVAL '1' DAY)";
    assert_eq!(surviving(by, "s >= TIMESTAMP '2024-01-02 00:00:00' AND s < TIMESTAMP '2024-01-04 00:00:00'"), [1, 2]);
}

#[test]
fn ranges_that_run_to_the_next() {
    assert_eq!(surviving("RANGE_N(c BETWEEN 'A', 'H', 'P' AND 'ZZ')", "c IN ('gz', 'P')"), [0, 2]);
}

#[test]
fn the_first_true_case_wins() {
    let by = "CASE_N(n < 10, n < 100, n < 1000, NO CASE, UNKNOWN)";
    assert_eq!(surviving(by, "n = 5"), [0]);
    assert_eq!(surviving(by, "n >= 100"), [2, 3]);
    assert_eq!(surviving(by, "n IS NULL"), [4]);
    assert_eq!(surviving("CASE_N(n = 1 AND c = 'a', n = 2, NO CASE OR UNKNOWN)", "n = 3"), [2]);
}

#[test]
fn a_bare_expression_serves_only_equalities() {
    assert_eq!(surviving("(n MOD 7) + 1", "n IN (3, 10, 13)"), [3, 6]);
    assert_eq!(surviving("(n MOD 7) + 1", "n > 3").len(), 65_535);
}

/// Manual, p. 198.
#[test]
fn a_star_at_either_end_leaves_only_equalities() {
    for by in ["RANGE_N(n BETWEEN *, 10, 20 AND 29)", "RANGE_N(n BETWEEN 0, 10, 20 AND *)"] {
        assert_eq!(surviving(by, "n IN (5, 25)"), [0, 2]);
        assert_eq!(surviving(by, "n > 20"), [0, 1, 2]);
    }
}

/// Manual, p. 196.
#[test]
fn rising_expressions_serve_ranges_of_their_column() {
    let by = "RANGE_N(CAST(s AS DATE) BETWEEN DATE '2024-01-01' AND DATE '2024-06-30' EACH INTERVAL '1' MONTH)";
    assert_eq!(surviving(by, "s > TIMESTAMP '2024-04-30 12:00:00'"), [3, 4, 5]);
    assert_eq!(surviving(by, "s < TIMESTAMP '2024-03-01 00:00:00'"), [0, 1]);
    assert_eq!(surviving(by, "s <= TIMESTAMP '2024-03-01 00:00:00'"), [0, 1, 2]);
    assert_eq!(
        surviving("RANGE_N(EXTRACT(YEAR FROM d) BETWEEN 2020 AND 2024 EACH 1)", "d >= DATE '2023-06-01'"),
        [3, 4]
    );
    let by = "RANGE_N(n / 100 + 1 BETWEEN 1 AND 5 EACH 1, NO RANGE, UNKNOWN)";
    assert_eq!(surviving(by, "n BETWEEN 150 AND 250 OR n IS NULL"), [1, 2, 6]);
    // 3.0 / 2 is 1.5, where 3 / 2 is 1.
    assert_eq!(surviving("RANGE_N(m / 2 BETWEEN 0.0, 1.2, 1.8 AND 9.0)", "m <= 3"), [0, 1]);
}

#[test]
fn other_expressions_serve_only_equalities() {
    for subject in ["EXTRACT(MONTH FROM d)", "13 - EXTRACT(MONTH FROM d)"] {
        let by = format!("RANGE_N({subject} BETWEEN 1 AND 12 EACH 1)");
        assert_eq!(surviving(&by, "d BETWEEN DATE '2023-11-01' AND DATE '2024-11-30'").len(), 12);
        assert_eq!(surviving(&by, "d = DATE '2024-03-09'").len(), 1);
    }
    assert_eq!(surviving("RANGE_N(n * -1 BETWEEN -4 AND -1 EACH 1)", "n > 2").len(), 4);
}

/// Manual, pp. 197 and 201. A text of 'H' and a tab sorts before 'H'.
#[test]
fn a_prefix_eliminates_ranges_of_texts() {
    let by = "RANGE_N(c BETWEEN 'A', 'H', 'P' AND 'ZZ')";
    assert_eq!(surviving(by, "c LIKE 'k%'"), [1]);
    assert_eq!(surviving(by, "c LIKE 'H%'"), [0, 1]);
    assert_eq!(surviving(by, "c LIKE 'k_'"), [0, 1, 2]);
    assert_eq!(surviving(by, "c NOT LIKE 'k%'"), [0, 1, 2]);
}

/// Replay reads only the partitions that survive, so it would lose the rows of any that went wrongly.
#[test]
fn elimination_loses_no_row() {
    let rows = "k,n,m,s,c\n1,-150,-0.5,2024-01-31 23:59:59,G\n2,-1,2.9,2024-02-01 00:00:00,\"H\t\"\n3,99,3.0,2024-02-29 12:00:00,h\n\
                4,100,3.1,2024-03-01 00:00:00,Hz\n5,250,7.5,2025-01-01 00:00:00,i\n6,,,,\n";
    let cases = [
        ("n / 100 BETWEEN -1 AND 1 EACH 1", ["n >= -1", "n < 100", "n > 99 OR n IS NULL"]),
        ("m / 2 BETWEEN 0.0, 1.2, 1.6 AND 3.0", ["m <= 3", "m > 3", "m IN (3, 7.5)"]),
        (
            "CAST(s AS DATE) BETWEEN DATE '2024-01-01' AND DATE '2024-12-31' EACH INTERVAL '1' MONTH",
            [
                "s < TIMESTAMP '2024-02-01 00:00:00'",
                "s <= TIMESTAMP '2024-03-01 00:00:00'",
                "s > TIMESTAMP '2024-01-31 23:59:58'",
            ],
        ),
        ("c BETWEEN 'A', 'H', 'I' AND 'ZZ'", ["c LIKE 'h%'", "c LIKE 'HZ%'", "c LIKE 'G%'"]),
    ];
    for (ranges, conditions) in cases {
        let selects = (1..).zip(conditions).map(|(number, test)| format!("SELECT {number}, k FROM t WHERE {test}"));
        let query = selects.collect::<Vec<_>>().join(" UNION ALL ") + " ORDER BY 1, 2;";
        let [whole, partitioned] = ["", &format!("PARTITION BY RANGE_N({ranges}, NO RANGE, UNKNOWN)")].map(|by| {
            let columns = "k INTEGER, n INTEGER, m DECIMAL(5,1), s TIMESTAMP(0), c VARCHAR(3)";
            let script = format!("CREATE TABLE t ({columns}) PRIMARY INDEX (k) {by}; {query}");
            Folder::of(&[("job.sql", &script), ("t.csv", rows)])
                .run(&["replay", "job.sql", "--data", ".", "--format", "csv"])
        });
        assert!(whole.stdout.lines().count() > conditions.len(), "{}", whole.stderr);
        assert_eq!(partitioned.stdout, whole.stdout, "{ranges}: {}", partitioned.stderr);
    }
}
