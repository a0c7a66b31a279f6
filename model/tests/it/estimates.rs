//! Rows, confidence and skew.

use spoolcast_algebra::Value;
use spoolcast_catalog::Interval;
use spoolcast_model::steps::{Confidence, Geography, Output, SkewCause};

use crate::{catalog, confidence_in, plan, rows_in, spools};

const DDL: &str = "
    CREATE MULTISET TABLE sale (id INTEGER NOT NULL, shop INTEGER, item INTEGER, kind CHAR(1), day_no INTEGER,
        x INTEGER, y INTEGER, z INTEGER) PRIMARY INDEX (id);
    CREATE MULTISET TABLE stock (shop INTEGER NOT NULL, item INTEGER NOT NULL, units INTEGER) PRIMARY INDEX (units);
    CREATE MULTISET TABLE shop (shop INTEGER NOT NULL, town INTEGER) UNIQUE PRIMARY INDEX (shop);
    CREATE MULTISET TABLE client (id INTEGER NOT NULL, agent INTEGER) UNIQUE PRIMARY INDEX (id);";

/// Each line is a table, its columns, rows, distinct values, NULLs, the mode's rows, the mode, and the least and
/// greatest value. `x`, `y` and `z` have no statistics.
const STATISTICS: &str = "
    sale,,1000000
    sale,id,1000000,1000000,0,1
    sale,shop,1000000,1000,0
    sale,item,1000000,5000,0
    sale,\"shop,item\",1000000,200000,0
    sale,kind,1000000,11,100000,400000,R
    sale,day_no,1000000,1000,0,,,1,1000
    stock,,200000
    stock,shop,200000,1000,0
    stock,item,200000,5000,0
    stock,\"shop,item\",200000,200000,0
    shop,,1000
    shop,town,1000,10,0
    client,,300000
    client,agent,300000,100000,0";

fn rows(sql: &str) -> f64 {
    rows_in(&catalog(DDL, STATISTICS), sql)
}

fn rows_where(condition: &str) -> f64 {
    rows(&format!("SELECT * FROM sale WHERE {condition}"))
}

#[test]
fn heuristics_are_teradatas() {
    assert_eq!(rows_where("x = 1"), 100_000.0);
    assert_eq!(rows_where("x = 1 AND y = 2 AND z = 3"), 56_250.0);
    assert_eq!(rows_where("x = 1 OR y = 2 OR z = 3"), 300_000.0);
    assert_eq!(rows_where("x BETWEEN 1 AND 9"), 200_000.0);
    assert_eq!(rows_where("x > 1"), 333_333.0);
    assert_eq!(["x >= ?", "x BETWEEN ? AND ?"].map(rows_where), [333_333.0, 200_000.0]);
    assert_eq!(rows_where("x IN (1, 3, 5, 7)"), 200_000.0);
    assert_eq!(rows_where("x NOT IN (1, 2, 3)"), 800_000.0);
    assert_eq!(rows_where("x <> 1"), 900_000.0);
}

#[test]
fn statistics_give_frequent_values_nulls_ranges_and_combinations() {
    assert_eq!(rows_where("kind = 'R'"), 400_000.0);
    assert_eq!(rows_where("kind = 'A'"), 50_000.0);
    assert_eq!(rows_where("kind <> 'R'"), 500_000.0);
    assert_eq!(rows_where("kind IS NULL"), 100_000.0);
    assert_eq!(rows_where("day_no > 900"), 100_000.0);
    assert_eq!(rows_where("shop = 1 AND item = 2"), 5.0);
    assert_eq!(rows_where("shop = ?"), 1000.0);
    assert_eq!(rows_where("shop BETWEEN 11 AND 20"), 10_000.0);
}

#[test]
fn histograms_count_whole_intervals_and_prorate_the_ends() {
    let mut catalog = catalog(DDL, STATISTICS);
    let interval = |max, mode, mode_frequency, other_rows| Interval {
        max: Value::Integer(max),
        mode: Value::Integer(mode),
        mode_frequency,
        other_values: 100.0,
        other_rows,
    };
    catalog.change_statistics(catalog.find_table(&"sale".into()).unwrap(), |statistics| {
        let day_no = 4;
        let day = statistics.collected.iter_mut().find(|statistic| statistic.positions == [day_no]).unwrap();
        day.frequent = vec![(Value::Integer(150), 200_000.0)];
        day.intervals = vec![interval(200, 20, 10_000.0, 690_000.0), interval(1000, 999, 20_000.0, 80_000.0)];
    });
    let rows_with_day = |test| rows_in(&catalog, &format!("SELECT * FROM sale WHERE day_no {test}"));
    assert_eq!(["= 150", "= 20", "= 21", "= 500"].map(rows_with_day), [200_000.0, 10_000.0, 6900.0, 800.0]);
    assert_eq!(["<= 100", "<= 600"].map(rows_with_day), [355_000.0, 940_000.0]);
}

#[test]
fn joins_use_keys_and_multi_column_statistics() {
    assert_eq!(rows("SELECT 1 FROM sale s JOIN shop p ON s.shop = p.shop WHERE p.town = 3"), 100_000.0);
    assert_eq!(rows("SELECT 1 FROM sale s JOIN stock k ON s.shop = k.shop AND s.item = k.item"), 1_000_000.0);
    assert_eq!(rows("SELECT 1 FROM sale s JOIN stock k ON s.x = k.units"), 1_333_333.0);
    assert_eq!(rows("SELECT 1 FROM sale WHERE shop IN (SELECT shop FROM shop WHERE town = 3)"), 100_000.0);
    assert_eq!(rows("SELECT 1 FROM sale WHERE shop NOT IN (SELECT shop FROM shop WHERE town = 3)"), 900_000.0);
}

#[test]
fn an_exclusion_on_the_left_columns_alone_removes_the_rows_that_meet_it() {
    for condition in ["s.shop = 4", "s.shop = s.item", "s.shop = s.item AND s.day_no > 900"] {
        let kept = rows(&format!("SELECT 1 FROM sale s WHERE NOT EXISTS (SELECT 1 FROM client WHERE {condition})"));
        let removed = rows(&format!("SELECT 1 FROM sale s WHERE {condition}"));
        assert_eq!(kept + removed, 1_000_000.0, "{condition}");
    }
}

#[test]
fn unmatched_rows_and_subqueries_give_no_more_rows_than_their_table_has() {
    let later = "b.shop = a.shop AND b.day_no > a.day_no";
    assert_eq!(rows(&format!("SELECT 1 FROM sale a LEFT JOIN sale b ON {later} WHERE b.id IS NULL")), 100_000.0);
    let ranks = "SELECT (SELECT COUNT(*) FROM sale b WHERE b.shop = a.shop AND b.x > a.x) FROM sale a";
    assert_eq!(rows(ranks), 1_000_000.0);
}

#[test]
fn join_estimates_do_not_depend_on_the_order_written() {
    let terms = "s.shop = k.shop AND s.item = k.item AND k.shop = p.shop AND p.town = 3 AND s.x = c.agent";
    let orders =
        ["sale s, stock k, shop p, client c", "shop p, stock k, client c, sale s", "client c, sale s, shop p, stock k"];
    assert_eq!(orders.map(|from| rows(&format!("SELECT 1 FROM {from} WHERE {terms}"))), [300_000.0; 3]);
}

#[test]
fn a_multi_column_statistic_says_nothing_of_a_join_on_a_part_of_it() {
    let catalog =
        catalog(DDL, "sale,,1000000\nsale,\"shop,item\",1000000,40000\nstock,,40000\nstock,\"shop,item\",40000,40000");
    assert_eq!(rows_in(&catalog, "SELECT * FROM sale s JOIN stock k ON s.shop = k.shop"), 1_333_333.0);
}

#[test]
fn groups_are_bounded_by_each_table() {
    assert_eq!(rows("SELECT shop, item FROM sale GROUP BY 1, 2"), 200_000.0);
    assert_eq!(
        rows("SELECT p.shop, p.town, COUNT(*) FROM sale s JOIN shop p ON s.shop = p.shop GROUP BY 1, 2"),
        1000.0
    );
    assert_eq!(rows("SELECT kind, COUNT(*) FROM sale GROUP BY 1"), 12.0);
    assert_eq!(rows("SELECT item FROM sale GROUP BY 1 HAVING SUM(x) = (SELECT MAX(units) FROM stock)"), 1.0);
}

#[test]
fn confidence_follows_statistics() {
    let confidence = |sql| spools(&plan(&catalog(DDL, STATISTICS), sql, "")).pop().unwrap().confidence.unwrap();
    assert_eq!(confidence("SELECT * FROM sale WHERE shop = 1"), Confidence::High);
    assert_eq!(confidence("SELECT * FROM sale WHERE shop = 1 AND item = 1"), Confidence::High);
    assert_eq!(confidence("SELECT * FROM sale WHERE shop = 1 AND kind = 'A'"), Confidence::Low);
    assert_eq!(confidence("SELECT * FROM shop"), Confidence::Low);
    assert_eq!(confidence("SELECT * FROM sale s JOIN shop p ON s.x = p.shop"), Confidence::IndexJoin);
    assert_eq!(confidence("SELECT * FROM sale WHERE shop = 1 AND x = 1"), Confidence::Low);
    assert_eq!(confidence("SELECT * FROM sale WHERE shop = 1 OR x = 1"), Confidence::Low);
    assert_eq!(confidence("SELECT * FROM sale WHERE x = 1 AND y = 1"), Confidence::No);
}

/// Manual, pp. 361-362.
#[test]
fn groups_and_joins_have_the_documented_confidence() {
    let catalog = catalog(DDL, STATISTICS);
    let of_groups = |keys| confidence_in(&catalog, &format!("SELECT COUNT(*) FROM sale GROUP BY {keys}"));
    assert_eq!(["kind", "shop, item"].map(of_groups), [Confidence::High; 2]);
    assert_eq!(["kind, shop", "kind, x"].map(of_groups), [Confidence::Low; 2]);
    assert_eq!(of_groups("x, y"), Confidence::No);

    let of_join = |join| confidence_in(&catalog, &format!("SELECT * FROM {join}"));
    assert_eq!(of_join("sale s JOIN stock k ON s.shop = k.shop"), Confidence::Low);
    assert_eq!(of_join("sale s JOIN stock k ON s.x = k.shop"), Confidence::No);
    assert_eq!(of_join("sale s JOIN shop p ON s.shop = p.shop"), Confidence::IndexJoin);
    assert_eq!(of_join("shop p JOIN client c ON c.agent > p.town WHERE p.shop = 1 AND c.id = 2"), Confidence::High);
}

/// A published plan joins 150,058 orders to 6,005,128 lines, by their primary index, and expects 200,078 rows.
#[test]
fn a_primary_index_without_statistics_has_four_rows_for_three_values() {
    let ddl = "CREATE TABLE head (id INTEGER NOT NULL) UNIQUE PRIMARY INDEX (id);
        CREATE MULTISET TABLE line (id INTEGER NOT NULL) PRIMARY INDEX (id);";
    let catalog = catalog(ddl, "head,,150058\nline,,6005128");
    assert_eq!(rows_in(&catalog, "SELECT * FROM head h JOIN line l ON h.id = l.id"), 200_077.0);
}

/// The most skewed redistribution of a plan in which nothing small is duplicated.
fn most_skewed(statistics: &str, sql: &str) -> Output {
    let plan = plan(&catalog(DDL, statistics), sql, "amps=100 cost.duplicate_row=1 joins.partial_redistribution=false");
    let moved = spools(&plan).into_iter().filter(|spool| spool.geography == Some(Geography::Redistributed));
    moved.max_by(|a, b| a.skew.partial_cmp(&b.skew).unwrap()).unwrap().clone()
}

#[test]
fn skew_has_a_cause() {
    let skew = |statistics: &str, sql| {
        let spool = most_skewed(&format!("{STATISTICS}\n{statistics}"), sql);
        (spool.skew.unwrap().round(), spool.skew_cause.unwrap())
    };
    let on_x = "SELECT * FROM sale s LEFT JOIN client c ON s.x = c.id";
    assert_eq!(skew("sale,x,1000000,300000,200000,5", on_x), (21.0, SkewCause::NullKeys));
    assert_eq!(skew("sale,x,1000000,300000,0,300000", on_x), (31.0, SkewCause::FrequentValue));
    assert_eq!(skew("sale,x,1000000,4,0", on_x), (26.0, SkewCause::FewValues));
    let padded = "SELECT * FROM sale s LEFT JOIN client c ON s.id = c.id FULL JOIN stock k ON c.agent = k.units";
    assert_eq!(skew("", padded).1, SkewCause::OuterJoinPadding);
}

#[test]
fn an_unnamed_frequent_value_gives_a_range_and_a_query() {
    let sql = "SELECT * FROM sale s LEFT JOIN client c ON c.id = CASE WHEN s.kind <> 'R' THEN s.id END";
    let named = most_skewed(STATISTICS, sql);
    assert_eq!((named.skew.unwrap().round(), named.skew_range), (51.0, None));
    let range = most_skewed(&STATISTICS.replace("400000,R", "400000"), sql).skew_range.unwrap();
    assert!(range.low < 20.0 && range.high > 40.0, "{range:?}");
    assert_eq!(range.query, r#"SELECT TOP 5 "kind", COUNT(*) FROM "sale" GROUP BY 1 ORDER BY 2 DESC;"#);
}
