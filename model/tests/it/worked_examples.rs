//! The worked examples of Teradata's optimizer manual, with its figures. Each test names its pages.

use spoolcast_algebra::Value;
use spoolcast_catalog::{Catalog, Interval};
use spoolcast_model::steps::{Access, Confidence};

use crate::{catalog, confidence_in, partitions_in, plan, rows_in};

/// Three tables of four columns, and an `id` that they are hashed on.
fn three_tables(statistics: &str) -> Catalog {
    let table =
        |name| format!("CREATE MULTISET TABLE {name} (id INTEGER, a INTEGER, b INTEGER, c INTEGER, e INTEGER);");
    catalog(&["t", "u", "v"].map(table).concat(), statistics)
}

/// The histogram of p. 120, on a column of this type.
fn with_histogram(ty: &str) -> Catalog {
    let mut catalog = catalog(&format!("CREATE TABLE t (id INTEGER, x {ty});"), "t,,1120\nt,x,1120,55,0,70,36,10,76");
    let intervals = [
        (25, 16, 50.0, 200.0),
        (37, 36, 70.0, 150.0),
        (50, 39, 20.0, 250.0),
        (63, 60, 30.0, 100.0),
        (76, 67, 50.0, 200.0),
    ];
    let intervals = intervals.map(|(max, mode, mode_frequency, other_rows): (u8, u8, _, _)| Interval {
        max: Value::text(max.to_string()),
        mode: Value::text(mode.to_string()),
        mode_frequency,
        other_values: 10.0,
        other_rows,
    });
    let table = catalog.find_table(&"t".into()).unwrap();
    catalog.change_statistics(table, |statistics| statistics.collected[0].intervals = intervals.to_vec());
    catalog
}

const RANGES: [(u8, u8); 4] = [(51, 57), (51, 60), (45, 55), (45, 65)];

/// Pp. 121-129.
#[test]
fn a_range_of_texts_gets_half_of_each_interval_that_it_covers_in_part() {
    let catalog = with_histogram("CHAR(2)");
    let rows = |test: String| rows_in(&catalog, &format!("SELECT * FROM t WHERE x {test}"));
    assert_eq!([60, 55].map(|value| rows(format!("= '{value}'"))), [30.0, 10.0]);
    assert_eq!(RANGES.map(|(low, high)| rows(format!("BETWEEN '{low}' AND '{high}'"))), [50.0, 80.0, 175.0, 355.0]);
}

/// The manual calls those examples simplified (p. 119), and we do not follow them for numbers.
#[test]
fn a_range_of_numbers_gets_the_part_that_it_covers() {
    let catalog = with_histogram("INTEGER");
    let rows = |test: String| rows_in(&catalog, &format!("SELECT * FROM t WHERE x {test}"));
    assert_eq!([60, 55].map(|value| rows(format!("= {value}"))), [30.0, 10.0]);
    assert_eq!(RANGES.map(|(low, high)| rows(format!("BETWEEN {low} AND {high}"))), [54.0, 107.0, 154.0, 276.0]);
}

/// P. 111. Teradata's figures rest on sampled row counts.
#[test]
fn equalities_without_statistics() {
    let examples = [
        (300_005_811, "a = 1", 30_017_594.0),
        (40_000_000, "a = 1", 3_991_526.0),
        (10_000_000, "a = 1 AND b = 2", 750_398.0),
    ];
    for (table_rows, condition, teradatas) in examples {
        let ours = rows_in(&three_tables(&format!("t,,{table_rows}")), &format!("SELECT * FROM t WHERE {condition}"));
        assert!((ours / teradatas - 1.0).abs() < 0.003, "{ours} against {teradatas}");
    }
}

/// P. 138.
#[test]
fn a_check_of_two_values_gives_each_half() {
    let catalog = catalog("CREATE TABLE t (id INTEGER, side CHAR(1) CHECK (side IN ('L', 'R')));", "t,,1000");
    assert_eq!(rows_in(&catalog, "SELECT * FROM t WHERE side = 'L'"), 500.0);
}

/// Pp. 133 and 144.
#[test]
fn a_joined_key_keeps_the_fewest_values() {
    let catalog = three_tables("t,a,90000,1500,0\nu,a,90000,200,0");
    assert_eq!(rows_in(&catalog, "SELECT t.a FROM t JOIN u ON t.a = u.a GROUP BY 1"), 200.0);
    let catalog = three_tables("t,a,90000,100,0\nu,a,90000,50,0\nv,a,90000,200,0");
    assert_eq!(rows_in(&catalog, "SELECT v.a FROM t, u, v WHERE t.a = u.a AND t.a = v.a GROUP BY 1"), 50.0);
    let catalog = three_tables("t,\"a,b\",90000,100,0\nu,\"a,b\",90000,50,0");
    assert_eq!(rows_in(&catalog, "SELECT t.a, t.b FROM t JOIN u ON t.a = u.a AND t.b = u.b GROUP BY 1, 2"), 50.0);
}

/// Pp. 141-143: `a` has 5 values of `b` each, and `b` has 24,000 of `c`.
#[test]
fn a_restriction_passes_down_a_hierarchy() {
    let catalog = three_tables(
        "t,a,9000000,5,0\nt,b,9000000,25,0\nt,c,9000000,600000,0\nt,\"a,b\",9000000,25,0\nt,\"b,c\",9000000,600000,0",
    );
    let groups = |key, test| rows_in(&catalog, &format!("SELECT {key} FROM t WHERE a {test} GROUP BY 1"));
    assert_eq!([groups("b", "= 1"), groups("b", "IN (1, 3)"), groups("c", "= 1")], [5.0, 10.0, 120_000.0]);
}

/// P. 143.
#[test]
fn a_superset_caps_the_product_of_single_columns() {
    let catalog = three_tables("t,a,1000000,100,0\nt,b,1000000,50,0\nt,\"a,b,c\",1000000,2000,0");
    assert_eq!(rows_in(&catalog, "SELECT a, b FROM t GROUP BY 1, 2"), 2000.0);
}

/// Pp. 152-153.
#[test]
fn max_values_count_groups() {
    let groups = |statistics: &str| {
        let catalog = three_tables(&format!("t,id,1000000,1000000,0\n{statistics}"));
        let sql = "SELECT a, b, c FROM t GROUP BY 1, 2, 3";
        (rows_in(&catalog, sql), confidence_in(&catalog, sql))
    };
    let on_all = "t,\"a,b\",1000000,10,0\nt,\"b,c\",1000000,15,0\nt,\"a,b,c\",1000000,20,0";
    assert_eq!(groups(on_all), (20.0, Confidence::High));
    assert_eq!(groups("t,\"a,b,c,e\",1000000,100,0"), (100.0, Confidence::Low));
}

/// P. 152: the join has 10 × 5 values, and the column without statistics is left out.
#[test]
fn best_values_count_join_keys() {
    let catalog = three_tables("t,\"a,b\",1000000,10,0\nt,c,1000000,5,0\nu,\"a,b\",1000,10,0\nu,c,1000,5,0");
    let sql = "SELECT * FROM t JOIN u ON t.a = u.a AND t.b = u.b AND t.c = u.c AND t.e = u.e";
    assert_eq!(rows_in(&catalog, sql), 1_000_000.0 * 1000.0 / 50.0);
}

/// P. 167.
#[test]
fn dates_keep_their_rows_for_each_value() {
    let catalog = catalog("CREATE TABLE t (id INTEGER, d DATE);", "t,,100\nt,d,50,25,0");
    assert_eq!(rows_in(&catalog, "SELECT d FROM t GROUP BY 1"), 50.0);
}

/// P. 177: a block holds 1,000 rows, and one row in 2,000 qualifies.
#[test]
fn an_index_pays_for_less_than_a_row_in_each_block() {
    let catalog = catalog(
        "CREATE MULTISET TABLE t (id INTEGER, a INTEGER, pad CHAR(28)) PRIMARY INDEX (id) INDEX (a);",
        "t,a,100000000,2000,0",
    );
    let plan = plan(&catalog, "SELECT * FROM t WHERE a = 1", "memory.block_bytes=50000");
    let access = plan.steps.iter().flat_map(|step| &step.inputs).find_map(|input| input.access);
    assert_eq!(access, Some(Access::SecondaryIndex));
}

fn partitioned(columns: &str, by: &str) -> Catalog {
    catalog(&format!("CREATE TABLE t (id INTEGER, {columns}) PRIMARY INDEX (id) PARTITION BY {by};"), "t,,1000000")
}

/// Pp. 22-23.
#[test]
fn the_current_date_ends_a_range_of_partitions() {
    let mut catalog =
        partitioned("d DATE", "RANGE_N(d BETWEEN DATE '2005-01-01' AND DATE '2006-12-31' EACH INTERVAL '1' MONTH)");
    catalog.system_mut().set("today", "2006-03-02").unwrap();
    assert_eq!(partitions_in(&catalog, "d BETWEEN DATE '2005-02-01' AND CURRENT_DATE"), 14);
    assert_eq!(partitions_in(&catalog, "d >= DATE '2005-02-01'"), 23);
}

/// P. 195.
#[test]
fn the_end_of_a_period_eliminates() {
    let by = "RANGE_N(END(held) BETWEEN DATE '2006-01-01' AND DATE '2015-12-31' EACH INTERVAL '1' YEAR)";
    assert_eq!(partitions_in(&partitioned("held PERIOD(DATE)", by), "END(held) < DATE '2010-01-01'"), 4);
}

/// Pp. 203-208: levels of 3, 5, 17 and 257 partitions.
#[test]
fn each_level_eliminates_by_itself() {
    let catalog = partitioned(
        "a INTEGER, b INTEGER, c INTEGER, d DATE",
        "(RANGE_N(a BETWEEN 1 AND 9 EACH 3), RANGE_N(b BETWEEN 0 AND 49 EACH 10), RANGE_N(c BETWEEN 1 AND 34 EACH 2),
          RANGE_N(d BETWEEN DATE '1986-01-01' AND DATE '2007-05-31' EACH INTERVAL '1' MONTH))",
    );
    let partitions = |condition| partitions_in(&catalog, condition);
    let all = 65_535;
    assert_eq!(partitions("a = 4"), all / 3);
    assert_eq!(partitions("b > 30"), all / 5 * 2);
    assert_eq!(partitions("d BETWEEN DATE '1990-02-12' AND DATE '1990-03-28'"), all / 257 * 2);
    assert_eq!(partitions("a = 4 AND b > 30"), all / 15 * 2);
    assert_eq!(partitions("PARTITION#L2 = 1"), all / 5);
    assert_eq!(partitions("PARTITION = 32531"), 1);
    // P. 207 has the partition of that number.
    assert_eq!(partitions("PARTITION = 32531 AND a = 5 AND b = 25 AND c = 16 AND d = DATE '1998-05-20'"), 1);
}
