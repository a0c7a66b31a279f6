//! The join strategies of Teradata's optimizer manual, and the notes on those that are not modelled.

use spoolcast::model::Plan;
use spoolcast::model::steps::{Access, Amps, Geography, JoinMethod, Op};

use crate::warehouse::{
    BY_MONTH, COLUMNS, has_note, inputs, joins, plan, plan_under, plans_of, read_of, seconds, work,
};

const SCAN: &str = "SELECT SUM(amount) FROM sale;";

fn methods(plan: &Plan) -> Vec<JoinMethod> {
    joins(plan).iter().map(|join| join.method).collect()
}

/// The plan of a script on further tables, whose statistics are rows of `table,column,rows,distinct values`.
fn plan_with(statistics: &str, settings: &[(&str, &str)], script: &str) -> Plan {
    let statistics = format!("TableName,ColumnName,RowCount,UniqueValueCount\n{}", statistics.replace(' ', "\n"));
    let inputs = inputs(script).with_text("more.csv", &statistics);
    plans_of(settings.iter().fold(inputs, |inputs, (key, value)| inputs.with_setting(key, value))).pop().unwrap()
}

fn is_moved(plan: &Plan, table: &str) -> bool {
    let reading = plan.steps.iter().find(|step| step.inputs.iter().any(|input| input.table.as_deref() == Some(table)));
    reading.unwrap().op == Op::Retrieve
}

#[test]
fn small_tables_are_probed_in_one_scan() {
    let star =
        "SELECT s.amount, h.town, g.town FROM sale s JOIN shop h ON h.shop = s.shop JOIN shop g ON g.shop = s.item;";
    let found = plan(star);
    assert_eq!(work(&found).last().unwrap().joins().count(), 2);
    assert_eq!(methods(&found), [JoinMethod::DynamicHash; 2]);
    assert!(plan_under(&["joins.hash=false"], star).steps.iter().all(|step| step.more_joins.is_empty()));
}

#[test]
fn an_in_memory_hash_join_holds_a_larger_table_where_the_site_has_it() {
    let query = "SELECT s.amount, i.label FROM sale s JOIN item i ON i.item = s.item;";
    let in_memory = |settings: &[&str]| {
        let found = plan_under(settings, query);
        joins(&found)[0].in_memory && !is_moved(&found, "sale")
    };
    assert!(in_memory(&["joins.in_memory=true"]));
    assert!(!in_memory(&[]) && !in_memory(&["joins.in_memory=true", "release=14.10"]));
    let inclusion = plan_under(&["joins.in_memory=true"], "SELECT id FROM sale WHERE shop IN (SELECT shop FROM shop);");
    assert!(!joins(&inclusion)[0].in_memory);
}

#[test]
fn a_hash_join_reads_only_the_partitions_that_its_days_fall_in() {
    let days = "CREATE TABLE days (d DATE NOT NULL, quarter INTEGER) UNIQUE PRIMARY INDEX (d);";
    for query in [
        "SELECT SUM(amount) FROM sale JOIN days ON d = sold WHERE quarter = 1;",
        "SELECT SUM(amount) FROM sale WHERE sold IN (SELECT d FROM days WHERE quarter = 1);",
    ] {
        let found = plan_with("days,d,731,731 days,quarter,731,8", &[], &format!("{days} {query}"));
        assert_eq!((joins(&found)[0].method, joins(&found)[0].dynamic_elimination), (JoinMethod::DynamicHash, true));
        assert!(found.cost.ios() < plan(SCAN).cost.ios() / 3.0, "{query}");
    }
}

#[test]
fn a_range_between_partitioning_columns_spares_a_merge_join_windows() {
    let twin = format!("CREATE MULTISET TABLE refund {COLUMNS} PRIMARY INDEX (id) {BY_MONTH};");
    let merged = |range: &str| {
        let query = format!("{twin} SELECT COUNT(*) FROM sale s JOIN refund r ON r.id = s.id {range};");
        plan_with("refund,id,240000000,240000000", &[], &query)
    };
    let (plain, bounded) = (merged(""), merged("AND r.sold >= s.sold AND r.sold < s.sold + 30"));
    // Two tables of 24 partitions share 32 contexts.
    assert_eq!(["sale", "refund"].map(|table| read_of(&plain, table).contexts), [Some(16); 2]);
    assert!(joins(&bounded)[0].dynamic_elimination && !joins(&plain)[0].dynamic_elimination);
    assert!(bounded.cost.ios() < 0.6 * plain.cost.ios());
}

#[test]
fn a_few_rows_are_joined_on_their_own_amps() {
    let tables = "CREATE MULTISET TABLE basket (customer INTEGER, id INTEGER) PRIMARY INDEX (customer);";
    let query = format!("{tables} SELECT a.note FROM basket b JOIN arrival a ON a.id = b.id WHERE b.customer = 7;");
    let amps_of_join = |amps| {
        let found = plan_with("basket,customer,3000000,1000000", &[("amps", amps)], &query);
        let has_table_lock = found.steps.iter().any(|step| step.op == Op::Lock);
        (work(&found).last().unwrap().amps.unwrap(), has_table_lock)
    };
    assert_eq!([amps_of_join("100"), amps_of_join("4")], [(Amps::Group, false), (Amps::All, true)]);
}

const STOCK: &str = "CREATE MULTISET TABLE stock (shop INTEGER, week INTEGER, item INTEGER, held INTEGER)";
const OF_STOCK: &str = "stock,shop,900000000,300 stock,week,900000000,500 stock,item,900000000,6000 \
                        stock,\"shop,week\",900000000,150000 shop,town,300,100";

#[test]
fn an_in_list_is_a_dimension_of_a_star_join() {
    let query =
        "SELECT held FROM stock k JOIN shop h ON h.shop = k.shop WHERE h.town = 'Cork' AND k.week IN (1, 2, 3);";
    let by_primary = plan_with(OF_STOCK, &[], &format!("{STOCK} PRIMARY INDEX (shop, week); {query}"));
    let sent = work(&by_primary)[0].output.as_ref().unwrap();
    assert_eq!((sent.geography, sent.rows), (Some(Geography::Redistributed), Some(9.0)));
    assert_eq!(methods(&by_primary), [JoinMethod::Merge]);
    let by_secondary = plan_with(OF_STOCK, &[], &format!("{STOCK} PRIMARY INDEX (item) INDEX (shop, week); {query}"));
    assert_eq!(methods(&by_secondary), [JoinMethod::Nested, JoinMethod::RowId]);
}

#[test]
fn replay_sends_a_row_to_the_amp_of_each_listed_value() {
    let script = "CREATE TABLE shop (shop INTEGER) PRIMARY INDEX (shop);
                  CREATE TABLE stock (shop INTEGER, week INTEGER) PRIMARY INDEX (shop, week);
                  SELECT COUNT(*) AS n FROM stock k JOIN shop h ON h.shop = k.shop WHERE k.week IN (1, 2, 3);";
    let statistics = "TableName,ColumnName,RowCount,UniqueValueCount\nshop,shop,3,3\nstock,shop,900000000,3000\n\
                      stock,week,900000000,500\nstock,\"shop,week\",900000000,1500000\n";
    let stock: String = (0..60).map(|row| format!("{},{}\n", row % 10, row / 10)).collect();
    let folder = crate::Folder::of(&[
        ("job.sql", script),
        ("stats.csv", statistics),
        ("data/shop.csv", "shop\n2\n5\n7\n"),
        ("data/stock.csv", &format!("shop,week\n{stock}")),
    ]);
    let run = |more: &[&str]| folder.run(&[more, &["job.sql", "stats.csv", "--amps", "50"]].concat()).stdout;
    let plan = run(&["explain"]);
    assert!(plan.contains("redistributed") && plan.contains("merge join"), "{plan}");
    assert_eq!(run(&["replay", "--data", "data", "--format", "csv"]), "n\n9\n");
}

#[test]
fn two_lists_reach_no_index_but_their_spelled_out_pairs_do() {
    let access = |condition: &str| {
        let script = format!("{STOCK} PRIMARY INDEX (shop, week); SELECT held FROM stock WHERE {condition};");
        read_of(&plan_with(OF_STOCK, &[], &script), "stock").access.unwrap()
    };
    assert_eq!(access("shop IN (1, 2) AND week IN (3, 4)"), Access::AllRows);
    assert_eq!(access("shop IN (1, 2) AND week = 3"), Access::PrimaryIndex);
    assert_eq!(access("shop = 1 AND week = 3 OR shop = 2 AND week = 4"), Access::PrimaryIndex);
}

#[test]
fn a_nusi_is_used_only_below_one_row_a_block() {
    // A block holds 4,335 of these rows.
    let access = |values: u32| {
        let script = format!("{STOCK} PRIMARY INDEX (item) INDEX (week); SELECT held FROM stock WHERE week = 1;");
        read_of(&plan_with(&format!("stock,week,900000000,{values}"), &[], &script), "stock").access.unwrap()
    };
    assert_eq!([access(4_000), access(9_000)], [Access::AllRows, Access::SecondaryIndex]);
}

#[test]
fn the_greedy_search_tries_a_product_of_small_tables_without_an_index() {
    let tables =
        format!("{STOCK} PRIMARY INDEX (item); CREATE TABLE week (week INTEGER NOT NULL) UNIQUE PRIMARY INDEX (week);");
    let query = format!(
        "{tables} SELECT held FROM stock k, shop h, week w WHERE h.shop = k.shop AND w.week = k.week AND town = 'Cork';"
    );
    let has_product_first = |search| {
        let found = plan_with(
            "stock,shop,900000000,300 stock,week,900000000,500 shop,town,300,10 week,week,30,30",
            &[("search", search), ("joins.hash", "false")],
            &query,
        );
        methods(&found) == [JoinMethod::Product, JoinMethod::Merge]
    };
    assert!(has_product_first("greedy") && !has_product_first("exact"));
}

#[test]
fn a_guess_is_duplicated_with_caution() {
    let tables = "CREATE TABLE tag (item INTEGER, kind INTEGER) PRIMARY INDEX (kind);";
    let query =
        format!("{tables} SELECT s.amount FROM arrival s JOIN tag t ON t.item = s.item WHERE t.item + t.kind = 1;");
    let duplicates = |policy, rows: u32| {
        let found = plan_with(&format!("tag,,{rows},"), &[("policy", policy)], &query);
        found.steps.iter().flat_map(|step| step.outputs()).any(|spool| spool.geography == Some(Geography::Duplicated))
    };
    let most_rows =
        |policy| (1..40).map(|step| step * 25_000).take_while(|&rows| duplicates(policy, rows)).last().unwrap();
    let ratio = f64::from(most_rows("none")) / f64::from(most_rows("teradata"));
    assert!((1.7..2.3).contains(&ratio), "{ratio}");
}

#[test]
fn rows_are_counted_by_the_cylinder_index() {
    assert!(read_of(&plan("SELECT COUNT(*) FROM sale;"), "sale").cylinder_index);
    assert!(seconds("SELECT COUNT(*) FROM sale;") < seconds(SCAN) / 5.0);
    for query in [
        "SELECT COUNT(shop) FROM sale;",
        "SELECT COUNT(*) FROM sale WHERE shop > 1;",
        "SELECT COUNT(*) FROM sale GROUP BY shop;",
    ] {
        assert!(!read_of(&plan(query), "sale").cylinder_index, "{query}");
    }
}

#[test]
fn primary_indexes_of_two_character_sets_are_joined_in_place_since_16_20() {
    let script = "CREATE TABLE a (k CHAR(9) CHARACTER SET LATIN); CREATE TABLE b (k CHAR(9) CHARACTER SET UNICODE);
        SELECT 1 FROM a JOIN b ON a.k = b.k;";
    assert_eq!(
        [["release=16.20"], ["release=16.10"]].map(|release| is_moved(&plan_under(&release, script), "a")),
        [false, true]
    );
}

#[test]
fn a_plan_says_what_teradata_might_do_instead() {
    let long_list = format!(
        "SELECT id FROM sale WHERE item IN ({});",
        (0..1_001).map(|it| it.to_string()).collect::<Vec<_>>().join(",")
    );
    for (script, words) in [
        (&long_list[..], "long IN list"),
        ("CREATE INDEX (shop), INDEX (item) ON sale; SELECT id FROM sale WHERE shop = 1 AND item = 2;", "bit map"),
        ("SELECT h.town, s.amount FROM shop h LEFT JOIN sale s ON s.shop = h.shop;", "right outer"),
        ("SELECT COUNT(DISTINCT id) FROM (SELECT id FROM sale UNION ALL SELECT item FROM arrival) u;", "UNION ALL"),
        ("SELECT id FROM sale WHERE sold IN (SELECT sold FROM arrival);", "run its subquery first"),
    ] {
        assert!(has_note(&plan(script), words), "{words}: {:?}", plan(script).notes);
    }
    assert!(!has_note(&plan("SELECT s.amount FROM sale s LEFT JOIN shop h ON s.shop = h.shop;"), "Not modelled"));
}

#[test]
fn rows_without_a_match_do_not_lie_as_the_one_row_that_they_miss() {
    for query in [
        "SELECT COUNT(*) FROM item WHERE item NOT IN (SELECT shop FROM sale WHERE id = 1 AND amount < 0);",
        "SELECT COUNT(s.amount) FROM item i LEFT JOIN sale s ON s.shop = i.item AND s.id = 1;",
    ] {
        let found = plan(query);
        let joined = found.steps.iter().find(|step| step.joins().next().is_some()).unwrap().output.as_ref().unwrap();
        assert!(joined.skew.unwrap() < 3.0, "{query} {:?}", joined.skew);
    }
}
