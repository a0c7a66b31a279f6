//! The fast paths of DML, and how ways to do one job rank.

use spoolcast::model::steps::{JoinMethod, Op, Order};

use crate::warehouse::{BY_MONTH, COLUMNS, inputs, plan, plans_of, replayed, seconds, tables_read, work};

const MASS_UPDATE: &str = "UPDATE sale SET amount = amount * 2;";
const TWIN: &str = "CREATE TABLE twin AS sale WITH NO DATA;";
const COPY: &str = "INSERT INTO twin SELECT * FROM sale;";

/// What the steps of a script's last statement say of the fast path.
fn notes(script: &str) -> String {
    plan(script).steps.iter().flat_map(|step| step.notes.clone()).collect()
}

#[test]
fn emptying_a_table_reads_no_rows() {
    assert!(seconds("DELETE FROM sale ALL;") < seconds("SELECT SUM(amount) FROM sale;") / 10.0);
    assert!(seconds("DELETE FROM sale;") < seconds("DELETE FROM sale WHERE amount > 0 OR note IS NULL;") / 20.0);
}

#[test]
fn a_purge_leaves_the_newer_rows_where_they_were() {
    let rows =
        |before: &str, condition: &str| plan(&format!("{before} SELECT id FROM sale WHERE {condition};")).rows.unwrap();
    let purge = "DELETE FROM sale WHERE sold < DATE '2025-01-01';";
    let newer = "sold >= DATE '2025-07-01'";
    assert!((rows(purge, newer) / rows("", newer) - 1.0).abs() < 0.01);
    // A range beyond the known values gets the rows of one day.
    assert!(rows(purge, "sold < DATE '2024-07-01'") < 400_000.0);
    let reloaded = format!("{purge} INSERT INTO sale SELECT * FROM arrival;");
    assert!(rows(&reloaded, "sold < DATE '2024-07-01'") > 10e6);
    let one_newer = format!("{purge} INSERT INTO sale (id, sold) VALUES (1, DATE '2025-12-31');");
    assert!(rows(&one_newer, "sold < DATE '2024-07-01'") < 400_000.0);
    // Other conditions take rows from every date.
    let some = format!("{} AND shop < 0;", purge.trim_end_matches(';'));
    assert!(rows(&some, "sold < DATE '2024-07-01'") > 30e6);
}

#[test]
fn a_purged_frequent_value_takes_its_skew_along_and_no_other_values() {
    let statistics = "TableName,ColumnName,RowCount,UniqueValueCount,NullCount,HighModeFreq,MinValue,MaxValue,ModeValue
arrival,item,5000000,100000,0,4500000,0,99999,0";
    let script = "DELETE FROM arrival WHERE item = 0;
        SELECT item FROM arrival GROUP BY item;
        SELECT SUM(amount) OVER (PARTITION BY item) FROM arrival;";
    let plans = plans_of(inputs(script).with_text("more.csv", statistics));
    assert_eq!(plans[1].rows.unwrap().round(), 99_999.0);
    assert!(work(&plans[2]).iter().all(|step| step.output.as_ref().unwrap().skew.unwrap() < 1.3));
}

#[test]
fn whole_partitions_are_dropped_and_the_others_gone_through() {
    let partitions = |condition: &str| -> Vec<_> {
        let plan = plan(&format!("DELETE FROM sale WHERE {condition};"));
        work(&plan)
            .iter()
            .map(|step| (step.inputs[0].partitions.unwrap(), step.inputs[0].condition.is_some()))
            .collect()
    };
    assert_eq!(partitions("sold < DATE '2024-07-01'"), [(6, false)]);
    assert_eq!(partitions("sold BETWEEN DATE '2024-02-10' AND DATE '2024-06-29'"), [(2, true), (3, false)]);
    assert_eq!(partitions("sold BETWEEN DATE '2024-02-10' AND DATE '2024-02-20'"), [(1, true)]);
    assert_eq!(partitions("sold < DATE '2024-07-01' AND shop > 0"), [(6, true)]);

    let whole = "DELETE FROM sale WHERE sold < DATE '2024-07-01'";
    assert!(seconds(&format!("{whole};")) < seconds(&format!("{whole} AND shop IS NOT NULL;")) / 20.0);
}

#[test]
fn what_needs_the_rows_closes_the_fast_path() {
    let trigger = "CREATE TRIGGER watch AFTER DELETE ON item FOR EACH ROW (DELETE FROM shop;);";
    let reference = |option| format!("ALTER TABLE sale ADD FOREIGN KEY (item) REFERENCES {option} item (item);");
    assert!(notes(&format!("{trigger} DELETE FROM item;")).contains("not taken: the table has a trigger"));
    assert!(notes(&format!("{} DELETE FROM item;", reference(""))).contains("not taken: a foreign key"));
    assert!(notes(&format!("{} DELETE FROM item;", reference("WITH NO CHECK OPTION"))).contains("is emptied"));
    assert!(notes(&format!("{} DELETE FROM sale;", reference(""))).contains("is emptied"));

    let in_ansi_mode = plans_of(inputs("DELETE FROM sale;").with_text("system.toml", "mode = 'ansi'"));
    assert!(in_ansi_mode[0].cost.elapsed() > 20.0 * seconds("DELETE FROM sale;"));
}

#[test]
fn earlier_statements_decide_whether_a_target_is_empty() {
    let is_fast = |before: &str| notes(&format!("{before} {COPY}")).contains("The target is empty");
    assert!(is_fast(TWIN));
    assert!(!is_fast(&format!("{TWIN} {COPY}")));
    assert!(is_fast(&format!("{TWIN} {COPY} DELETE FROM twin;")));
    assert!(is_fast(&format!("{TWIN} {COPY} DELETE FROM twin WHERE 1 = 1;")));
    assert!(!is_fast(&format!("{TWIN} {COPY} DELETE FROM twin WHERE sold >= DATE '2024-01-02';")));
    assert!(is_fast(&format!("CREATE VOLATILE TABLE twin {COLUMNS} ON COMMIT PRESERVE ROWS;")));
    assert!(notes(&format!("CREATE TABLE twin {COLUMNS}; {COPY}")).contains("no row count"));
}

#[test]
fn only_whole_rows_that_are_stored_alike_are_merged_without_a_spool() {
    let steps = |design: &str, select: &str| {
        let plan = plan(&format!("CREATE MULTISET TABLE twin {COLUMNS} {design}; INSERT INTO twin {select};"));
        work(&plan).iter().map(|step| step.op).collect::<Vec<_>>()
    };
    let alike = format!("PRIMARY INDEX (id) {BY_MONTH}");
    assert_eq!(steps(&alike, "SELECT * FROM sale"), [Op::Merge]);
    assert_eq!(steps("NO PRIMARY INDEX PARTITION BY COLUMN", "SELECT * FROM sale"), [Op::Merge]);
    let spooled = [Op::Retrieve, Op::Merge];
    assert_eq!(steps(&alike, "SELECT id, sold, item, shop, amount, note FROM sale"), spooled);
    assert_eq!(steps("PRIMARY INDEX (id)", "SELECT * FROM sale"), spooled);
    assert_eq!(steps(&format!("PRIMARY INDEX (item) {BY_MONTH}"), "SELECT * FROM sale"), spooled);
}

#[test]
fn several_passes_over_a_source_that_may_change_need_a_spool() {
    let steps = |contexts: u32, locking: &str| {
        let script = format!("CREATE TABLE twin {COLUMNS} NO PRIMARY INDEX PARTITION BY COLUMN; {locking} {COPY}");
        work(&plans_of(inputs(&script).with_text("system.toml", &format!("memory.contexts = {contexts}")))[0]).len()
    };
    let for_access = "LOCKING TABLE sale FOR ACCESS";
    assert_eq!([steps(4, for_access), steps(8, for_access), steps(4, "")], [2, 1, 1]);
}

#[test]
fn loading_an_empty_table_beats_changing_a_full_one() {
    let changed = "INSERT INTO twin SELECT id, sold, shop, item, amount * 2, note FROM sale;";
    assert!(seconds(&format!("{TWIN} {changed}")) < seconds(MASS_UPDATE));
    assert!(
        seconds(&format!("{TWIN} {changed} DELETE FROM sale ALL; INSERT INTO sale SELECT * FROM twin;"))
            < 1.5 * seconds(MASS_UPDATE)
    );
    let kept = format!("{TWIN} INSERT INTO twin SELECT * FROM sale WHERE shop = 7; DELETE FROM sale ALL;");
    assert!(seconds(&kept) < seconds("DELETE FROM sale WHERE shop <> 7;"));

    let [first, second] = &plans_of(inputs(&format!("{TWIN} {COPY} {COPY}")))[..] else { panic!("two plans") };
    assert!(first.cost.elapsed() < second.cost.elapsed() / 2.0);
}

const MERGE: &str = "MERGE INTO sale USING arrival a ON sale.id = a.id AND sale.sold = a.sold
    WHEN MATCHED THEN UPDATE SET amount = a.amount
    WHEN NOT MATCHED THEN INSERT (a.id, a.sold, a.shop, a.item, a.amount, a.note);";

#[test]
fn merge_beats_an_update_and_an_insert() {
    let both = "UPDATE sale FROM arrival a SET amount = a.amount WHERE sale.id = a.id AND sale.sold = a.sold;
        INSERT INTO sale SELECT * FROM arrival a
        WHERE NOT EXISTS (SELECT 1 FROM sale s WHERE s.id = a.id AND s.sold = a.sold);";
    assert!(seconds(MERGE) < 0.75 * seconds(both));
}

#[test]
fn the_source_of_a_merge_is_sorted_by_rowkey() {
    let plan = plan(MERGE);
    let [sorting, merging] = work(&plan)[..] else { panic!("{plan:#?}") };
    assert_eq!(sorting.output.as_ref().unwrap().sort.as_ref().unwrap().order, Order::RowKey);
    assert_eq!((merging.op, tables_read(&plan)), (Op::Merge, vec!["arrival", "sale"]));
    assert!(plan.steps.iter().flat_map(|step| step.joins()).all(|join| join.method != JoinMethod::SlidingWindowMerge));
}

#[test]
fn a_set_table_pays_for_a_weak_primary_index() {
    let load = |kind: &str, design: &str| {
        seconds(&format!("CREATE {kind} VOLATILE TABLE twin {COLUMNS} {design} ON COMMIT PRESERVE ROWS; {COPY}"))
    };
    let weak = "PRIMARY INDEX (item)";
    assert!(load("SET", weak) > 5.0 * load("MULTISET", weak));
    assert!(load("SET", &format!("{weak} UNIQUE INDEX (id)")) < load("SET", weak) / 2.0);
    assert!(load("SET", "PRIMARY INDEX (id)") < 1.1 * load("MULTISET", "PRIMARY INDEX (id)"));
}

#[test]
fn replay_deletes_just_the_rows_of_the_condition_and_copies_a_twin() {
    let rows: String =
        (0..40).map(|n| format!("{n},{}\n", if n == 7 { String::new() } else { n.to_string() })).collect();
    let data = format!("id,n\n{rows}");
    for (condition, left) in
        [("n < 25", 16), ("n >= 10", 10), ("n IS NULL", 39), ("n BETWEEN 5 AND 29", 16), ("n <> 3", 2)]
    {
        let script = format!(
            "CREATE TABLE t (id INTEGER, n INTEGER) PRIMARY INDEX (id)
                PARTITION BY RANGE_N(n BETWEEN 0 AND 29 EACH 10, NO RANGE OR UNKNOWN);
            DELETE FROM t WHERE {condition};
            CREATE TABLE twin AS t WITH DATA;
            SELECT COUNT(*) AS n FROM twin;"
        );
        assert_eq!(replayed(&script, &[("data/t.csv", &data)]), format!("n\n{left}\n"), "{condition}");
    }
}

#[test]
fn a_change_writes_only_the_partitions_that_its_rows_reach() {
    let ios = |arrived: &str, statement: &str| {
        let statistics = format!("TableName,ColumnName,RowCount,UniqueValueCount,MinValue,MaxValue\n{arrived}\n");
        let plan = plans_of(inputs(statement).with_text("more.csv", &statistics)).pop().unwrap();
        work(&plan).last().unwrap().cost.io.unwrap()
    };
    let all_days = "arrival,sold,5000000,731,2024-01-01,2025-12-31";
    let one_day = "arrival,sold,5000000,1,,";
    let two_months = "arrival,sold,5000000,61,2025-03-01,2025-04-30";
    let insert = "INSERT INTO sale SELECT * FROM arrival";
    let delete = "DELETE FROM sale WHERE id IN (SELECT id FROM arrival)";
    let months = |arrived, statement: &str, whole| (24.0 * ios(arrived, statement) / ios(all_days, whole)).round();

    // The new rows fill half a month's blocks themselves.
    assert_eq!(months(one_day, insert, insert), 2.0);
    assert_eq!(months(two_months, insert, insert), 3.0);
    assert_eq!(months(all_days, &format!("{insert} WHERE sold = DATE '2025-03-09'"), insert), 1.0);
    assert_eq!(months(all_days, &format!("{insert} WHERE sold >= DATE '2025-07-01'"), insert), 6.0);
    assert_eq!(months(one_day, "DELETE FROM sale WHERE sold IN (SELECT sold FROM arrival)", delete), 1.0);
    assert_eq!(months(all_days, &format!("{delete} AND sold >= DATE '2025-07-01'"), delete), 6.0);
}
