//! `optimize` finds what an expert would, and changes no more than the gain needs.

use spoolcast::rules::Selection;
use spoolcast::{Inputs, Optimized, Planner};

use crate::warehouse::inputs;

const VIEWS: &str = "
    CREATE TABLE price AS (SELECT item, sold AS since, MAX(amount) AS price FROM sale GROUP BY 1, 2) WITH DATA
      UNIQUE PRIMARY INDEX (item, since);
    ALTER TABLE price ADD item NOT NULL;
    COLLECT STATISTICS COLUMN (item) ON price;
    CREATE VIEW any_sale AS SELECT item, amount FROM sale UNION ALL SELECT item, amount FROM arrival;
    CREATE VIEW all_sale AS LOCKING ROW FOR ACCESS SELECT * FROM sale;
    CREATE VIEW all_item AS LOCKING ROW FOR ACCESS SELECT * FROM item;
    CREATE VIEW last_sale AS SELECT item, amount FROM all_sale
      QUALIFY RANK() OVER (PARTITION BY item ORDER BY sold DESC) = 1;
    CREATE VIEW shop_town AS SELECT shop, UPPER(town) AS town FROM shop WHERE town IS NOT NULL;";

fn optimized(sql: &str) -> Optimized {
    Planner::new(Selection::All).optimize_text(&inputs(VIEWS).catalog().unwrap(), sql).unwrap()
}

#[test]
fn each_kind_of_slow_statement_gets_its_cure() {
    for (sql, rule) in [
        (
            "SELECT (SELECT SUM(amount) FROM sale WHERE shop = 1), (SELECT COUNT(*) FROM sale WHERE shop = 2),
               (SELECT MAX(amount) FROM sale WHERE shop = 3)",
            "fuse-aggregates",
        ),
        (
            "SELECT 'a', SUM(amount) FROM sale WHERE shop = 1 UNION ALL SELECT 'b', SUM(amount) FROM sale WHERE shop = 2
             UNION ALL SELECT 'c', SUM(amount) FROM sale WHERE shop = 3",
            "share-totals-of-branches",
        ),
        (
            "SELECT a.id, SUM(b.amount) FROM sale a JOIN sale b ON b.shop = a.shop AND b.sold <= a.sold GROUP BY 1",
            "window-for-running-total",
        ),
        (
            "SELECT s.id FROM sale s WHERE NOT EXISTS (SELECT 1 FROM item i WHERE i.item = s.item OR i.label = s.note)",
            "split-or-search",
        ),
        (
            "SELECT s.id FROM sale s WHERE 3 > (SELECT COUNT(*) FROM sale b WHERE b.item = s.item AND b.amount > s.amount)",
            "window-for-ordered-subquery",
        ),
        (
            "SELECT a.item, b.price FROM price a LEFT JOIN price b ON b.item = a.item
               AND b.since = (SELECT MAX(since) FROM price p WHERE p.item = a.item AND p.since < a.since)",
            "window-for-found-neighbour",
        ),
        ("SELECT s.id, i.label FROM sale s FULL JOIN item i ON i.item = s.item OR i.label = s.note", "split-or-join"),
        (
            "SELECT CASE WHEN EXISTS (SELECT 1 FROM item i WHERE i.item = s.item OR i.label = s.note) THEN 1 END FROM sale s",
            "split-or-count",
        ),
        (
            "DELETE FROM sale WHERE EXISTS (SELECT 1 FROM item i WHERE i.item = sale.item OR i.label = sale.note)",
            "split-or-search",
        ),
        (
            "UPDATE sale SET shop = 1 WHERE EXISTS (SELECT 1 FROM item i WHERE sale.item IN (i.item, i.kind))",
            "search-union-of-keys",
        ),
        (
            "UPDATE sale SET shop = (SELECT MAX(kind) FROM item WHERE label = note) WHERE TO_CHAR(sold, 'DD.MM.YYYY') = '02.03.2025'",
            "turn-function-into-range",
        ),
        (
            "SELECT SUM(amount) FROM sale WHERE TD_YEAR_OF_CALENDAR(sold) = 2025 AND TD_QUARTER_OF_YEAR(sold) = 2",
            "turn-function-into-range",
        ),
    ] {
        let found = optimized(sql);
        assert!(found.rules.contains(&rule) && found.gain() > 0.4, "{sql}: {:?}, {}", found.rules, found.gain());
    }
}

#[test]
fn no_rewrite_divides_on_rows_that_the_statement_drops() {
    let earlier = "b.shop = a.shop AND b.sold < a.sold";
    let total_of = |shop| format!("(SELECT item, SUM(amount) AS total FROM sale WHERE shop = {shop} GROUP BY 1)");
    for sql in [
        format!("SELECT a.id, SUM(b.id / DIVISOR(b.amount)) FROM sale a JOIN sale b ON {earlier} GROUP BY 1"),
        "SELECT a.item, (SELECT SUM(1 / DIVISOR(b.price)) FROM price b WHERE b.item = a.item AND b.since < a.since) FROM price a".into(),
        "SELECT i.kind, SUM(100 / DIVISOR(s.amount)) FROM any_sale s JOIN item i ON i.item = s.item GROUP BY 1".into(),
        format!(
            "SELECT a.item FROM {} a JOIN {} b ON a.item = b.item WHERE a.total / DIVISOR(COALESCE(b.total, 0)) > 2",
            total_of(1),
            total_of(2)
        ),
    ] {
        assert!(optimized(&sql.replace("DIVISOR", "NULLIFZERO")).is_rewritten(), "{sql}");
        let bare = optimized(&sql.replace("DIVISOR", ""));
        assert!(!bare.is_rewritten(), "{}", bare.sql);
    }
}

#[test]
fn a_window_adds_no_way_to_fail() {
    let of_earlier = |call| {
        optimized(&format!(
            "SELECT (SELECT {call} FROM price b WHERE b.item = a.item AND b.since < a.since) FROM price a"
        ))
    };
    assert!(of_earlier("SUM(b.item)").sql.contains("AS BIGINT"));
    assert!(!of_earlier("MAX(b.since + 1)").is_rewritten());
}

#[test]
fn what_a_rewrite_cannot_know_stays_as_written() {
    let by_day = |day| optimized(&format!("SELECT id FROM sale WHERE CAST(id AS DATE) = {day}")).is_rewritten();
    assert!(by_day("CAST(:d AS DATE)") && !by_day(":d"));

    let by_year = |setting| {
        let (catalog, sql) = (
            inputs(setting).catalog().unwrap(),
            "SELECT SUM(amount) FROM sale WHERE TD_MONTH_OF_CALENDAR(sold) = 1503",
        );
        Planner::new(Selection::All).optimize_text(&catalog, sql).unwrap().is_rewritten()
    };
    assert!(by_year("SET SESSION CALENDAR = TERADATA;") && !by_year("SET SESSION CALENDAR = ISO;"));
}

#[test]
fn no_derived_table_reads_an_outer_column() {
    let catalog = inputs("").catalog().unwrap();
    let search = |rows| format!("SELECT 1 FROM shop h WHERE EXISTS (SELECT 1 FROM {rows} s WHERE s.shop = h.shop)");
    assert!(spoolcast::sql::read_strictly(&catalog, &search("(SELECT shop FROM sale)")).is_ok());
    let refused = spoolcast::sql::read_strictly(&catalog, &search("(SELECT shop FROM sale WHERE item = h.shop)"));
    assert!(refused.is_err_and(|error| error.to_string().contains("derived table")));
}

#[test]
fn only_the_view_that_holds_the_fault_is_opened() {
    let found = optimized(
        "SELECT i.label, l.amount, t.town FROM all_item i JOIN last_sale l ON l.item = i.item
         JOIN shop_town t ON t.shop = i.kind WHERE i.label = 'x'",
    );
    assert!(found.gain() > 0.4 && !found.sql.contains("last_sale l"), "{}", found.sql);
    for kept in ["all_sale", "all_item", "shop_town"] {
        assert!(found.sql.contains(kept), "{kept}: {}", found.sql);
    }
}

#[test]
fn a_view_stays_closed_where_a_term_outside_it_does_as_well() {
    let found =
        optimized("SELECT s.shop, SUM(s.amount) FROM all_sale s WHERE TO_CHAR(s.sold, 'YYYYMM') = '202503' GROUP BY 1");
    assert!(found.is_rewritten() && found.sql.contains("FROM all_sale s WHERE s.sold >="), "{}", found.sql);
    assert!(found.gain() > 0.9, "{}", found.gain());
}

#[test]
fn a_rule_that_the_gain_does_not_need_is_left_out() {
    let small = "EXTRACT(YEAR FROM opened) = 2020";
    let catalog = inputs("CREATE TABLE site (shop INTEGER NOT NULL, opened DATE) UNIQUE PRIMARY INDEX (shop);");
    let sql = format!(
        "SELECT (SELECT SUM(amount) FROM sale WHERE shop = 1), (SELECT COUNT(*) FROM sale WHERE shop = 2) FROM site WHERE {small}"
    );
    let found = Planner::new(Selection::All).optimize_text(&catalog.catalog().unwrap(), &sql).unwrap();
    assert!(found.is_rewritten() && found.sql.contains(small), "{:?}: {}", found.rules, found.sql);
}

#[test]
fn a_small_gain_is_not_worth_a_rewrite() {
    let of_arrivals =
        "SELECT COUNT(*) FROM arrival WHERE shop = 1 UNION ALL SELECT COUNT(*) FROM arrival WHERE shop = 2";
    assert!(optimized(of_arrivals).is_rewritten());
    let beside_sales = optimized(&format!("{of_arrivals} UNION ALL SELECT COUNT(DISTINCT id + item) FROM sale"));
    assert!(!beside_sales.is_rewritten(), "{}", beside_sales.sql);
}

#[test]
fn the_correlated_aggregates_of_tpch_are_rewritten() {
    let inputs = Inputs::default().with_text("schema.sql", spoolcast_tpch::SCHEMA);
    let catalog = inputs.with_text("stats.csv", spoolcast_tpch::STATISTICS).catalog().unwrap();
    let queries = spoolcast_tpch::queries();
    for (number, query) in (1..).zip(queries).filter(|(number, _)| [2, 17].contains(number)) {
        let found = Planner::new(Selection::All).optimize_text(&catalog, &query).unwrap();
        assert!(found.gain() > 0.3, "query {number}: {}", found.gain());
    }
}
