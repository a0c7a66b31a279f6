//! Which join indexes a plan reads, what they are estimated to hold, and how they are kept up.

use spoolcast::model::steps::{Access, Amps, Geography, JoinMethod, Op};
use spoolcast::{Plan, Planner};

use crate::warehouse::{BY_MONTH, inputs, plan, plans_of, replayed, seconds, tables_read, work};

const SOLD: &str = "CREATE JOIN INDEX sold AS SELECT s.id, s.amount, s.shop, s.item, i.label, s.ROWID
    FROM sale s JOIN item i ON i.item = s.item PRIMARY INDEX (label);";
const BY_DAY: &str = "CREATE JOIN INDEX by_day AS SELECT sold, shop, SUM(amount) (FLOAT, NAMED amount)
    FROM sale GROUP BY 1, 2 PRIMARY INDEX (sold, shop);";
const OF_LABEL: &str = "FROM sale s JOIN item i ON i.item = s.item WHERE i.label = 'x';";

fn reads(script: &str) -> Vec<String> {
    tables_read(&plan(script)).into_iter().map(String::from).collect()
}

fn with_statistics(rows: &str, script: &str) -> Plan {
    let statistics = format!("TableName,ColumnName,RowCount,UniqueValueCount\n{rows}\n");
    plans_of(inputs(script).with_text("more.csv", &statistics)).pop().unwrap()
}

#[test]
fn a_covering_index_answers_a_join_by_its_own_primary_index() {
    let plan = plan(&format!("{SOLD} SELECT s.amount {OF_LABEL}"));
    let [step] = work(&plan)[..] else { panic!("{plan:#?}") };
    let input = &step.inputs[0];
    assert_eq!((input.table.as_deref(), input.is_join_index), (Some("sold"), true));
    assert_eq!((step.amps, input.access), (Some(Amps::One), Some(Access::PrimaryIndex)));
    assert_eq!(plan.rows, self::plan(&format!("SELECT s.amount {OF_LABEL}")).rows);
}

#[test]
fn the_primary_index_of_a_join_index_bounds_a_condition_without_statistics() {
    let index = "CREATE JOIN INDEX by_kind AS SELECT amount, kind FROM sale s, item i WHERE i.item = s.item
        PRIMARY INDEX (kind);";
    let query = "SELECT amount FROM sale s JOIN item i ON i.item = s.item WHERE kind = 3;";
    assert_eq!(reads(&format!("{index} {query}")), ["by_kind"]);
}

#[test]
fn an_index_stands_for_some_of_a_querys_tables_under_any_search() {
    let query =
        "SELECT s.amount, town FROM shop h, sale s, item i WHERE i.item = s.item AND h.shop = s.shop AND label = 'x';";
    for search in ["exact", "greedy"] {
        let inputs = inputs(&format!("{SOLD} {query}")).with_text("system.toml", &format!("search = '{search}'"));
        let plan = plans_of(inputs).pop().unwrap();
        let mut tables = tables_read(&plan);
        tables.sort_unstable();
        assert_eq!(tables, ["shop", "sold"], "{search}");
    }
}

#[test]
fn a_missing_column_is_joined_back_by_rowid_for_few_rows_only() {
    let few = plan(&format!("{SOLD} SELECT s.note {OF_LABEL}"));
    assert_eq!(tables_read(&few), ["sold", "sale"]);
    assert_eq!(work(&few)[1].join.as_ref().unwrap().method, JoinMethod::RowId);
    assert!(
        !reads(&format!("{SOLD} SELECT s.note FROM sale s JOIN item i ON i.item = s.item;")).contains(&"sold".into())
    );
    assert!(!reads(&format!("{SOLD} SELECT i.kind {OF_LABEL}")).contains(&"sold".into()));

    let hash_index = "CREATE HASH INDEX by_item (item) ON sale BY (item) ORDER BY HASH (item);";
    assert_eq!(reads(&format!("{hash_index} SELECT * FROM sale WHERE item = 5;")), ["by_item", "sale"]);
}

#[test]
fn a_copy_on_another_primary_index_is_merged_in_place() {
    let copy = "CREATE JOIN INDEX by_item AS SELECT item, amount FROM sale PRIMARY INDEX (item);";
    let plan = plan(&format!("{copy} SELECT label, amount FROM sale s JOIN item i ON i.item = s.item;"));
    let [step] = work(&plan)[..] else { panic!("{plan:#?}") };
    assert_eq!(step.join.as_ref().unwrap().method, JoinMethod::Merge);
}

#[test]
fn groups_are_read_as_they_are_or_rolled_up() {
    let ops = |query: &str| {
        let plan = plan(&format!("{BY_DAY} {query};"));
        assert_eq!(tables_read(&plan)[0], "by_day", "{query}");
        work(&plan).iter().filter(|step| step.op == Op::Sum).count()
    };
    assert_eq!(ops("SELECT shop, sold, SUM(amount) FROM sale GROUP BY 1, 2"), 0);
    assert_eq!(ops("SELECT EXTRACT(YEAR FROM sold), COUNT(*), MAX(shop) FROM sale WHERE shop < 9 GROUP BY 1"), 1);
    let by_town = "SELECT town, SUM(amount) FROM sale s JOIN shop h ON h.shop = s.shop GROUP BY 1;";
    assert!(reads(&format!("{BY_DAY} {by_town}")).contains(&"by_day".into()));
    for beyond in ["SELECT item, SUM(amount) FROM sale GROUP BY 1", "SELECT SUM(amount) FROM sale WHERE item > 5"] {
        assert_eq!(reads(&format!("{BY_DAY} {beyond};")), ["sale"]);
    }
}

#[test]
fn a_broader_index_serves_by_foreign_keys_and_outer_joins() {
    let query = "SELECT SUM(amount) FROM sale WHERE item > 0;";
    let reference = "ALTER TABLE sale ADD FOREIGN KEY (item) REFERENCES WITH NO CHECK OPTION item (item);";
    let index = |join| format!("CREATE JOIN INDEX broad AS SELECT s.item, amount, kind FROM sale s {join};");
    let inner = index("JOIN item i ON i.item = s.item");
    assert_eq!(reads(&format!("{inner} {query}")), ["sale"]);
    assert_eq!(reads(&format!("{reference} {inner} {query}")), ["broad"]);
    assert_eq!(reads(&format!("{reference} {inner} SELECT SUM(amount) FROM sale;")), ["sale"]);
    assert_eq!(reads(&format!("{} {query}", index("LEFT JOIN item i ON i.item = s.item"))), ["broad"]);
    assert_eq!(reads(&format!("{} {query}", index("LEFT JOIN item i ON i.kind = s.item"))), ["sale"]);
}

#[test]
fn an_index_has_partitions_and_indexes_of_its_own() {
    let index =
        format!("CREATE JOIN INDEX slim AS SELECT sold, item, amount FROM sale PRIMARY INDEX (amount) {BY_MONTH};");
    let input = |more: &str, condition: &str| {
        work(&plan(&format!("{index} {more} SELECT amount FROM sale WHERE {condition};")))[0].inputs[0].clone()
    };
    let by_date = input("", "sold < DATE '2024-03-01'");
    assert_eq!((by_date.table.as_deref(), by_date.partitions), (Some("slim"), Some(2)));
    assert_eq!(input("CREATE INDEX (item) ON slim;", "item = 5").access, Some(Access::SecondaryIndex));
}

#[test]
fn statistics_pass_both_ways_and_a_sparse_index_counts_its_rows() {
    let copy = "CREATE JOIN INDEX priced AS SELECT amount AS price, id FROM sale;";
    let query = "SELECT note FROM sale WHERE amount = 5;";
    assert_eq!(with_statistics("priced,price,240000000,1000", &format!("{copy} {query}")).rows, Some(240_000.0));

    let sparse = "CREATE JOIN INDEX big AS SELECT id FROM sale WHERE amount > 900 AND shop < 5;";
    let script =
        format!("{sparse} COLLECT STATISTICS COLUMN (id) ON big; SELECT id FROM sale WHERE shop < 5 AND amount > 900;");
    let plan = with_statistics("big,,777,", &script);
    assert_eq!((plan.rows, tables_read(&plan)), (Some(777.0), vec!["big"]));
    assert_eq!(reads(&format!("{sparse} SELECT id FROM sale WHERE shop < 3 AND amount > 950;")), ["sale"]);
    assert_eq!(reads(&format!("{sparse} SELECT id FROM sale WHERE amount > 900;")), ["sale"]);
}

#[test]
fn upkeep_has_steps_of_its_own() {
    let changes = |statement: &str| -> Vec<(Op, String)> {
        let plan = plan(&format!("{SOLD} {statement};"));
        work(&plan).iter().filter_map(|step| Some((step.op, step.target.clone()?))).collect()
    };
    let on = |op, table: &str| (op, table.to_owned());
    assert_eq!(changes("INSERT INTO sale SELECT * FROM arrival"), [on(Op::Merge, "sale"), on(Op::Merge, "sold")]);
    assert_eq!(changes("DELETE FROM sale WHERE shop = 3"), [on(Op::Delete, "sale"), on(Op::Delete, "sold")]);
    assert_eq!(
        changes("UPDATE sale SET amount = 0 WHERE shop = 3"),
        [on(Op::Update, "sale"), on(Op::Delete, "sold"), on(Op::Merge, "sold")]
    );
    assert_eq!(changes("UPDATE sale SET note = '' WHERE shop = 3"), [on(Op::Update, "sale")]);

    let insert = plan(&format!("{SOLD} INSERT INTO sale SELECT * FROM arrival;"));
    let joined = insert.steps.iter().find(|step| step.op == Op::Join).unwrap().output.clone().unwrap();
    assert_eq!((joined.geography, joined.hash_by), (Some(Geography::Redistributed), vec!["i.label".to_owned()]));
    assert!(insert.cost.elapsed() > seconds("INSERT INTO sale SELECT * FROM arrival;"));
}

#[test]
fn upkeep_is_one_step_where_the_condition_reaches_an_index() {
    let copy = "CREATE JOIN INDEX by_id AS SELECT id, amount FROM sale PRIMARY INDEX (id);";
    let steps = |statement: &str| -> Vec<_> {
        work(&plan(&format!("{copy} {statement};"))).iter().map(|step| (step.op, step.amps.unwrap())).collect()
    };
    assert_eq!(steps("DELETE FROM sale WHERE id = 7"), [(Op::Delete, Amps::One); 2]);
    assert_eq!(steps("UPDATE sale SET amount = 1 WHERE id = 7"), [(Op::Update, Amps::One); 2]);
    assert!(steps("UPDATE sale SET id = 8 WHERE id = 7").len() > 2);
}

#[test]
fn emptying_a_table_empties_its_indexes_unless_they_pad_it() {
    assert!(seconds(&format!("{SOLD} {BY_DAY} DELETE FROM sale;")) < 3.0 * seconds("DELETE FROM sale;"));
    let outer = "CREATE JOIN INDEX labelled AS SELECT s.id, i.label FROM sale s LEFT JOIN item i ON i.item = s.item;";
    let plan = plan(&format!("{outer} DELETE FROM item;"));
    assert!(plan.steps.iter().flat_map(|step| &step.notes).any(|note| note.contains("padded side")));
}

#[test]
fn an_index_follows_its_tables_and_no_query_names_it() {
    let query = format!("SELECT s.amount {OF_LABEL}");
    assert_eq!(
        reads(&format!("{SOLD} ALTER TABLE sale DROP note; ALTER TABLE item ADD label CHAR(50); {query}")),
        ["sold"]
    );
    assert!(!reads(&format!("{SOLD} DROP JOIN INDEX sold; {query}")).contains(&"sold".into()));
    let error = |statement: &str| {
        let statement = inputs(&format!("{SOLD} {statement}")).script().unwrap().last().unwrap();
        Planner::default().plans_of(&statement).unwrap_err().message
    };
    assert!(error("ALTER TABLE sale DROP amount;").contains("the join index `sold` would no longer hold"));
    assert!(error("SELECT * FROM sold;").contains("is a join index"));
    assert!(error("INSERT INTO sold (id) VALUES (1);").contains("is a join index"));
    assert!(error("DROP TABLE sold;").contains("is a join index, not a table"));
}

#[test]
fn replay_gives_an_index_its_rows_from_the_tables_as_they_are() {
    let script = "CREATE TABLE t (id INTEGER NOT NULL, n INTEGER) UNIQUE PRIMARY INDEX (id);
        CREATE JOIN INDEX totals AS SELECT n, SUM(id) AS total FROM t GROUP BY 1;
        SELECT SUM(id) FROM t WHERE n = 1;
        INSERT INTO t SELECT id + 10, n FROM t;
        SELECT SUM(id) AS total FROM t WHERE n = 1;";
    assert_eq!(replayed(script, &[("data/t.csv", "id,n\n1,1\n2,1\n3,2\n")]), "total\n26\n");
}

#[test]
fn a_range_of_texts_implies_another_only_under_a_known_collation() {
    let index = "CREATE JOIN INDEX late AS SELECT note, amount FROM sale WHERE note >= '5' PRIMARY INDEX (note);";
    let query = "SELECT amount FROM sale WHERE note = 'A';";
    assert_eq!(reads(&format!("{index} {query}")), ["late"]);
    assert_eq!(reads(&format!("{index} SET SESSION COLLATION HOST; {query}")), ["sale"]);
}

#[test]
fn grouping_sets_are_rolled_up_from_an_aggregate_index() {
    assert_eq!(reads(&format!("{BY_DAY} SELECT shop, SUM(amount) FROM sale GROUP BY CUBE (shop, sold);")), ["by_day"]);
    assert_eq!(reads(&format!("{BY_DAY} SELECT shop, SUM(amount) FROM sale GROUP BY CUBE (shop, item);")), ["sale"]);

    let script = "CREATE MULTISET TABLE t (id INTEGER, a INTEGER, n INTEGER);
        CREATE JOIN INDEX by_a AS SELECT a, SUM(n) AS total FROM t GROUP BY a;
        SELECT a, GROUPING(a) AS g, SUM(n) AS s, COUNT(*) AS c FROM t GROUP BY ROLLUP (a) ORDER BY 2, 1;";
    let rows = replayed(script, &[("data/t.csv", "id,a,n\n1,1,5\n2,1,6\n3,2,1\n")]);
    assert_eq!(rows, "a,g,s,c\n1,0,11,2\n2,0,1,1\n,1,12,3\n");
    assert_eq!(replayed(script, &[("data/t.csv", "id,a,n\n")]), "a,g,s,c\n,1,,0\n");
}

#[test]
fn partition_by_may_follow_the_table_of_an_index() {
    let index = "CREATE JOIN INDEX amounts AS SELECT ROWID AS r, amount FROM sale PARTITION BY COLUMN;";
    assert_eq!(reads(&format!("{index} SELECT SUM(amount) FROM sale;")), ["amounts"]);
}
