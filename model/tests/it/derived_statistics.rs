//! What Teradata derives where a column's own statistics are stale, missing or hidden by a function.

use spoolcast_catalog::Catalog;
use spoolcast_import::Importer;
use spoolcast_model::steps::Confidence;

use crate::{catalog, confidence_in, plan, rows_in};

fn rows_where(catalog: &Catalog, condition: &str) -> f64 {
    rows_in(catalog, &format!("SELECT * FROM t WHERE {condition}"))
}

fn groups_of(catalog: &Catalog, keys: &str, condition: &str) -> f64 {
    rows_in(catalog, &format!("SELECT {keys} FROM t WHERE {condition} GROUP BY {keys}"))
}

/// A table `t` with one statistic, as SHOW STATISTICS VALUES prints it.
fn with_values(definition: &str, subject: &str, values: &str) -> Catalog {
    let statistic = format!("COLLECT STATISTICS COLUMN ({subject}) ON t VALUES (/** SummaryInfo **/ {values});");
    catalog(&format!("CREATE TABLE t {definition}; {statistic}"), "")
}

/// A million rows were counted on the 100 days up to 2024-04-09.
fn grown_to(rows: u32, today: &str) -> Catalog {
    let statistics = format!(
        "t,,{rows}\nt,d,1000000,100,0,,,2024-01-01,2024-04-09\nt,id,1000000,1000000,0,1,,1,1000000\n\
         t,a,1000000,50,0\nt,\"a,d\",1000000,3000,0"
    );
    let mut catalog = catalog("CREATE TABLE t (id INTEGER, a INTEGER, d DATE);", &statistics);
    catalog.system_mut().set("today", today).unwrap();
    catalog
}

/// Manual, pp. 167 and 175.
#[test]
fn a_table_grows_by_later_dates_and_higher_keys() {
    let catalog = grown_to(2_000_000, "2025-01-01");
    let rows = |condition| rows_where(&catalog, condition);
    assert_eq!(
        ["d > DATE '2024-04-09'", "d < DATE '2024-01-31'", "d = DATE '2024-05-01'"].map(rows),
        [1e6, 300_000.0, 10_000.0]
    );
    assert_eq!(["id > 1500000", "id = 7", "a = 1"].map(rows), [500_000.0, 1.0, 40_000.0]);
    assert_eq!(["d", "a", "a, d"].map(|keys| groups_of(&catalog, keys, "1 = 1")), [200.0, 50.0, 6000.0]);
}

#[test]
fn dates_stop_at_today_shrink_with_their_table_and_ignore_a_small_change() {
    let days = |rows, today| groups_of(&grown_to(rows, today), "d", "1 = 1");
    assert_eq!(days(2_000_000, "2024-04-29"), 120.0);
    assert_eq!(days(500_000, "2025-01-01"), 50.0);
    assert_eq!(days(1_050_000, "2025-01-01"), 100.0);
}

/// Manual, pp. 147-148.
#[test]
fn a_histogram_serves_like_and_some_functions() {
    let catalog = with_values(
        "(id INTEGER, c VARCHAR(9) CASESPECIFIC)",
        "c",
        "/* NumOfNulls */ 0, /* NumOfDistinctVals */ 4, /* NumOfRows */ 1000, /** Biased **/
         /* 1 */ 'Ant', 600, /* 2 */ 'Ape', 250, /* 3 */ 'ape', 130, /* 4 */ 'Bee', 20",
    );
    let rows = |condition| rows_where(&catalog, condition);
    assert_eq!(["c LIKE 'A%'", "c NOT LIKE 'A%'", "c LIKE 'B%'", "c LIKE '%e'"].map(rows), [850.0, 150.0, 20.0, 100.0]);
    assert_eq!(["UPPER(c) = 'APE'", "LOWER(c) <> 'ant'", "UPPER(c) LIKE 'A%'"].map(rows), [380.0, 400.0, 980.0]);
    assert_eq!(
        ["SUBSTR(c, 1, 2) = 'Ap'", "SUBSTR(c, 3, 1) = 'e'", "c || '!' = 'Bee!'"].map(rows),
        [250.0, 400.0, 20.0]
    );

    let catalog = with_values(
        "(id INTEGER, n INTEGER)",
        "n",
        "/* NumOfNulls */ 50, /* NumOfDistinctVals */ 3, /* NumOfRows */ 1000, /** Biased **/
         /* 1 */ 0, 700, /* 2 */ 3, 220, /* 3 */ 4, 30",
    );
    let conditions = ["n MOD 2 = 1", "ZEROIFNULL(n) = 0", "NULLIFZERO(n) IS NULL", "NULLIFZERO(n) < 4"];
    assert_eq!(conditions.map(|condition| rows_where(&catalog, condition)), [220.0, 750.0, 750.0, 220.0]);
}

#[test]
fn a_concatenation_has_the_product_of_its_columns_values() {
    let catalog = catalog("CREATE TABLE t (id INTEGER, a CHAR(3), b CHAR(3));", "t,a,60000,20,0\nt,b,60000,30,0");
    assert_eq!(rows_where(&catalog, "a || b = 'abcdef'"), 100.0);
}

/// Manual, p. 148.
#[test]
fn a_multi_column_histogram_serves_its_leading_columns() {
    let catalog = with_values(
        "(id INTEGER, a INTEGER, b INTEGER)",
        "a, b",
        "/* NumOfDistinctVals */ 44, /* NumOfRows */ 10000, /** Biased **/ /* 1 */ 1, 1, 9000, /* 2 */ 2, 2, 10,
         /** Interval **/ /* 1 */ 3, 9, 3, 5, 90, 1, 20, 400, /* 2 */ 8, 9, 7, 1, 100, 1, 20, 400",
    );
    let rows = |condition| rows_where(&catalog, condition);
    let pairs = ["a = 1 AND b = 1", "a = 2 AND b = 2", "a = 3 AND b = 5", "a = 5 AND b = 5", "a IN (1, 7) AND b = 1"];
    assert_eq!(pairs.map(rows), [9000.0, 10.0, 90.0, 20.0, 9100.0]);
    assert_eq!(["a = 1", "a >= 3", "b = 1"].map(rows), [9000.0 + 200.0, 90.0 + 200.0 + 500.0, 1000.0]);

    let table = catalog.find_table(&"t".into()).unwrap();
    let written = spoolcast_import::write_values(&"t".into(), catalog.statistics(table));
    let reread = crate::catalog(&format!("CREATE TABLE t (id INTEGER, a INTEGER, b INTEGER); {written}"), "");
    assert_eq!(reread.statistics(table), catalog.statistics(table));
}

/// Manual, p. 138.
#[test]
fn a_foreign_key_has_its_parents_values() {
    let catalog = catalog(
        "CREATE TABLE parent (id INTEGER NOT NULL) UNIQUE PRIMARY INDEX (id);
         CREATE TABLE t (id INTEGER, a INTEGER REFERENCES WITH NO CHECK OPTION parent (id));",
        "parent,,1000\nt,,1000000",
    );
    assert_eq!([rows_where(&catalog, "a = 5"), groups_of(&catalog, "a", "1 = 1")], [1000.0; 2]);
}

/// Manual, pp. 138, 140 and 151.
#[test]
fn ranges_checks_and_types_bound_the_values_of_a_column_without_statistics() {
    let catalog = catalog(
        "CREATE TABLE t (id INTEGER, a INTEGER, b INTEGER BETWEEN 1 AND 40, c INTEGER, e BYTEINT, CHECK (c > 10));",
        "t,,1000000",
    );
    assert_eq!(groups_of(&catalog, "a", "a BETWEEN 1 AND 10"), 10.0);
    assert_eq!(groups_of(&catalog, "c", "c < 20"), 9.0);
    assert_eq!(["b", "e"].map(|key| groups_of(&catalog, key, "1 = 1")), [40.0, 256.0]);
    assert_eq!(["b = 7", "b > 30", "b <> 7"].map(|test| rows_where(&catalog, test)), [25_000.0, 250_000.0, 975_000.0]);
}

/// Manual, p. 135.
#[test]
fn a_lone_partitioning_column_inherits_from_partition() {
    let catalog = with_values(
        "(id INTEGER, a INTEGER) PRIMARY INDEX (id) PARTITION BY RANGE_N(a BETWEEN 1 AND 1000 EACH 10)",
        "PARTITION",
        "/* NumOfDistinctVals */ 3, /* NumOfRows */ 10000, /** Biased **/ /* 1 */ 1, 7000, /* 2 */ 2, 2500, /* 3 */ 3, 500",
    );
    assert_eq!(
        ["a > 10", "a BETWEEN 21 AND 30", "a = 4"].map(|test| rows_where(&catalog, test)),
        [3000.0, 500.0, 700.0]
    );
    assert_eq!(groups_of(&catalog, "a", "1 = 1"), 30.0);
}

/// Manual, p. 167.
#[test]
fn a_sample_lowers_the_confidence() {
    let mut catalog = catalog("CREATE TABLE t (id INTEGER, a INTEGER, b INTEGER);", "t,id,1000,1000,0");
    let export = "TableName,ColumnName,RowCount,UniqueValueCount,SampleSizePct\nt,a,1000,10,2.00\nt,b,1000,10,0.00\n";
    Importer::default().read(&mut catalog, "stats.csv", export).unwrap();
    let confidence = |test| confidence_in(&catalog, &format!("SELECT * FROM t WHERE {test}"));
    assert_eq!(["a = 1", "b = 1"].map(confidence), [Confidence::Low, Confidence::High]);
}

/// Manual, pp. 107-110.
#[test]
fn a_plan_says_when_teradata_would_sample_an_index() {
    let catalog = catalog("CREATE TABLE t (id INTEGER, a INTEGER, b INTEGER) INDEX (a) INDEX (b);", "t,b,1000,10,0");
    let says_so = |test| {
        let notes = plan(&catalog, &format!("SELECT * FROM t WHERE {test}"), "").notes;
        notes.iter().any(|note| note.contains("Teradata samples it"))
    };
    assert_eq!(["a = 1", "a > 1", "b = 1"].map(says_so), [true, false, false]);
}
