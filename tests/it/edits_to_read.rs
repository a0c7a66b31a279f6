//! An edit reads as if its user had made it: in its words, names, line breaks and the places of its comments.

use crate::edits::{catalog, edit, optimized};
use crate::warehouse::inputs;

fn rewritten(written: &str) -> String {
    let found = optimized(&catalog(), written);
    assert!(found.is_rewritten() && !found.notes.iter().any(|note| note.contains("anew, as")), "{:?}", found.notes);
    found.sql
}

#[test]
fn the_totals_of_a_union_go_into_a_with_query_and_its_branches_stay() {
    insta::assert_snapshot!(rewritten(
        "SELECT 'north' AS area, SUM(amount) AS takings FROM sale WHERE shop = 11
UNION ALL
-- closed in May
SELECT 'south', SUM(amount) FROM sale WHERE shop = 12
UNION ALL
SELECT 'kiosk', MAX(amount) FROM sale WHERE note = 'van';"
    ));
}

#[test]
fn branches_that_exclude_each_other_need_no_numbers_and_one_test() {
    let sql = rewritten(
        "SELECT id, amount AS net FROM sale WHERE shop = 1 UNION ALL SELECT id, -amount FROM sale WHERE shop = 2;",
    );
    assert_eq!(
        sql,
        "SELECT id, CASE WHEN shop = 1 THEN amount ELSE -amount END AS net FROM sale WHERE shop IN (1, 2);"
    );
}

#[test]
fn branches_that_overlap_join_a_short_list_of_numbers() {
    insta::assert_snapshot!(rewritten(
        "SELECT id FROM sale WHERE shop = 1\nUNION ALL\nSELECT id FROM sale WHERE item = 2;"
    ));
}

#[test]
fn subqueries_without_a_from_become_the_items_of_one_select() {
    insta::assert_snapshot!(rewritten(
        "select (select count(*) from sale where shop=1) as visits  -- first
     , (select max(amount) from sale where shop=2) as largest  -- second
     , (select min(amount) from sale where item between 3 and 4) as least_paid
;"
    ));
}

#[test]
fn merged_joins_keep_shorthands_and_take_their_comments_along() {
    insta::assert_snapshot!(rewritten(
        "SELECT h.town,
       ZEROIFNULL(a.net) AS cash,
       ZEROIFNULL(b.net) AS card,
       CASE c.net WHEN 0 THEN 'none' ELSE 'some' END AS refunds
FROM shop h
-- at the till
LEFT JOIN (SELECT shop, SUM(ZEROIFNULL(amount)) net FROM sale WHERE note = 'Cash' GROUP BY 1) a ON a.shop = h.shop
-- by the reader
LEFT JOIN (SELECT shop, SUM(ZEROIFNULL(amount)) net FROM sale WHERE note = 'Card' GROUP BY 1) b ON b.shop = h.shop
-- paid back
LEFT JOIN (SELECT shop, SUM(amount) net FROM sale WHERE note = 'Refund' GROUP BY 1) c ON c.shop = h.shop;"
    ));
}

#[test]
fn a_column_that_tells_whether_a_group_exists_is_named_so() {
    let sql = rewritten(
        "SELECT h.town, a.n + b.n AS lines_seen FROM shop h
LEFT JOIN (SELECT shop, COUNT(amount) n FROM sale WHERE note = 'cash' GROUP BY 1) a ON a.shop = h.shop
LEFT JOIN (SELECT shop, COUNT(amount) n FROM sale WHERE note <> 'void' GROUP BY 1) b ON b.shop = h.shop;",
    );
    for name in ["count_amount_cash", "has_cash", "count_amount_not_void", "has_not_void"] {
        assert!(sql.contains(&format!("END) AS {name}")), "{sql}");
    }
    assert!(!sql.contains('"'), "{sql}");
}

#[test]
fn fused_derived_tables_stay_one_and_their_reader_stays_as_it_is() {
    insta::assert_snapshot!(rewritten(
        "SELECT TOP 5 part, whole, part * 100 / whole AS share
FROM (SELECT SUM(amount) part
      FROM sale, item, shop
      WHERE sale.item = item.item
        AND sale.shop = shop.shop
        AND town = 'Ulm'
        AND kind BETWEEN 1 AND 1+2) p,
     (SELECT SUM(amount) whole
      FROM sale, shop
      WHERE sale.shop = shop.shop
        AND town = 'Ulm') w
ORDER BY whole;"
    ));
}

#[test]
fn a_star_stays_over_fused_derived_tables() {
    let sql = rewritten(
        "SELECT *\nFROM (SELECT COUNT(*) early FROM sale WHERE item < 9) a,\n     \
         (SELECT COUNT(*) late FROM sale WHERE item > 99) b;",
    );
    assert!(sql.starts_with("SELECT *\nFROM (SELECT COUNT(CASE WHEN item < 9 THEN 1 END) early"), "{sql}");
}

#[test]
fn an_opened_view_is_replaced_where_it_stands() {
    let view = "CREATE VIEW takings AS SELECT item, SUM(amount) AS Total FROM sale GROUP BY 1;";
    let written =
        "sel i.label, t.total\nfrom item i\nleft join takings t on i.item=t.item\nwhere i.label='nail' -- one\n;";
    let sql = optimized(&inputs(view).catalog().unwrap(), written).sql;
    assert!(sql.starts_with("sel i.label, t.total\nfrom item i\nleft join (\n  select sale.item, sum("), "{sql}");
    assert!(sql.ends_with("\n) t on i.item=t.item\nwhere i.label='nail' -- one\n;"), "{sql}");
}

#[test]
fn a_bound_that_another_narrows_is_not_written() {
    let catalog = inputs("CREATE VIEW sales AS SELECT * FROM sale;").catalog().unwrap();
    let written = "SELECT id FROM sales WHERE EXTRACT(YEAR FROM sold) = 2025 AND EXTRACT(MONTH FROM sold) = 3;";
    let expected = "SELECT id FROM sales WHERE sold >= DATE '2025-03-01' AND sold < DATE '2025-04-01';";
    assert_eq!(optimized(&catalog, written).sql, expected);
}

#[test]
fn a_running_total_that_cannot_be_null_needs_no_second_window() {
    let sql = rewritten(
        "SELECT a.shop, a.sold, MAX(b.id) AS last_id
FROM (SELECT DISTINCT shop, sold FROM sale) a
JOIN sale b ON b.shop = a.shop AND b.sold < a.sold
GROUP BY 1, 2;",
    );
    assert!(sql.contains("OVER") && !sql.contains("MAX(1)"), "{sql}");
}

#[test]
fn the_readers_of_a_new_with_query_keep_their_aliases() {
    let totals = "(SELECT item, SUM(amount) AS net FROM sale GROUP BY item)";
    let sql = rewritten(&format!("SELECT a.item, b.item\nFROM {totals} a\nJOIN {totals} b ON a.net = b.net + 1;"));
    assert!(
        sql.ends_with("SELECT a.item, b.item\nFROM sale_totals a\nJOIN sale_totals b ON a.net = b.net + 1;"),
        "{sql}"
    );
}

#[test]
fn a_joining_term_goes_into_the_on_clause_with_its_sides_as_they_were() {
    let written = "SELECT id\nFROM sale s\nJOIN shop h ON h.shop = s.shop\nWHERE id > 5;";
    let more = edit(written, "SELECT id FROM sale s, shop h WHERE s.shop = h.shop AND s.note < h.town AND id > 5");
    assert_eq!(more, written.replace("\nWHERE", " AND note < h.town\nWHERE"));
    let other = edit(written, "SELECT id FROM sale s, shop h WHERE s.shop + 1 = h.shop AND id > 5");
    assert_eq!(other, written.replace("s.shop", "s.shop + 1"));
}

#[test]
fn a_statement_of_one_line_that_grows_long_gets_a_line_for_each_clause() {
    insta::assert_snapshot!(edit(
        "SELECT id FROM sale s WHERE amount > 0 AND item NOT IN (SELECT a.item FROM arrival a WHERE a.id > 1000);",
        "SELECT id FROM sale s WHERE amount > 0 AND NOT EXISTS (SELECT 1 FROM arrival a WHERE a.id > 1000 AND a.item = \
         s.item) AND NOT EXISTS (SELECT 1 FROM arrival a WHERE a.id > 1000 AND a.item IS NULL)",
    ));
}

#[test]
fn two_readings_that_become_one_have_the_alias_that_the_select_list_has() {
    let written = "SELECT a.shop, a.sold, SUM(b.amount) AS so_far\nFROM sale a\n\
                   JOIN sale b ON b.shop = a.shop AND b.id <= a.id\nGROUP BY a.shop, a.sold, a.id;";
    let sql = edit(written, "SELECT b.shop, b.sold, SUM(b.amount) OVER (PARTITION BY b.shop) AS so_far FROM sale b");
    assert_eq!(sql, "SELECT a.shop, a.sold, SUM(a.amount) OVER (PARTITION BY a.shop) AS so_far\nFROM sale a;");
}

#[test]
fn a_comment_does_not_land_inside_an_expression() {
    let printed = "SELECT id\nFROM sale\nWHERE CASE WHEN shop > 0 THEN item\n    ELSE 0 END < 77;";
    let commented = spoolcast::sql::with_comments("SELECT id\nFROM sale\nWHERE item\n< 77 -- few\n;", printed);
    assert_eq!(commented, printed.replace("WHERE", "-- few\nWHERE"));
}

#[test]
fn an_insert_that_converts_its_values_keeps_its_union_unwrapped() {
    let sql = rewritten(
        "INSERT INTO item (item, label, kind)
SELECT 1, 'north', SUM(amount) FROM sale WHERE shop = 11
UNION ALL
SELECT 2, 'south', SUM(amount) FROM sale WHERE note = 'van';",
    );
    let branches = "SELECT 1, 'north', sum_amount_11 FROM sale_totals\nUNION ALL\n\
                    SELECT 2, 'south', sum_amount_van FROM sale_totals;";
    assert!(sql.starts_with("INSERT INTO item (item, label, kind)\nWITH ") && sql.ends_with(branches), "{sql}");
}
