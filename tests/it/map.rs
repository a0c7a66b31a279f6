//! Real EXPLAIN text beside the model.

use itertools::Itertools;
use serde_json::{Value, json};
use spoolcast::model::steps::{Access, Geography, Op, Step};
use spoolcast::report::words::bare;
use spoolcast::report::{differences, prose, read_explain};
use spoolcast::{Inputs, Plan, Planner, RealPlan, Source};

use crate::spoolcast;

/// What the prose states of each step, with counts rounded as it rounds them.
fn stated(plan: &Plan) -> Vec<Value> {
    let step = |step: &Step| {
        // A step that changes a table says little of how it reads, and a look-up's row goes into no spool.
        let reads = step.all_inputs().filter(|_| step.op != Op::Merge);
        let writes = step.outputs().filter(|_| plan.steps.len() > 1);
        let inputs = reads.map(|it| {
            let name = it.table.as_ref().map(|table| it.alias.as_ref().filter(|_| !it.is_join_index).unwrap_or(table));
            let partitions = it.partitions.filter(|_| it.access == Some(Access::Partitions));
            let index = json!([it.index_number, it.index_condition, it.is_join_index, it.cylinder_index]);
            let name = name.map(|name| bare(name).to_lowercase());
            json!([it.spool, it.last_use, name, it.access, index, partitions, it.condition, it.uncached])
        });
        let outputs = writes.map(|it| {
            // An INSERT of constants has no size.
            let size = [it.rows, it.bytes].map(|n| n.filter(|_| !step.inputs.is_empty()).map(|n| format!("{n:.0}")));
            let moved = it.geography.filter(|&geography| geography != Geography::Local);
            let sort = it.sort.as_ref().map(|sort| json!([sort.order, sort.distinct, sort.groups]));
            let flags = [it.to_few_amps, it.randomly, it.uncached, it.compressible];
            json!([it.spool, moved, it.hash_by, sort, it.hash_partitions.filter(|&n| n > 1), size, flags])
        });
        let target =
            step.target.as_ref().filter(|_| step.op != Op::Other && step.inputs.iter().all(|it| it.spool.is_some()));
        let heading =
            json!([step.number, step.parallel, step.op, target, step.not_understood, step.partial, step.goes_back_to]);
        let locks =
            step.locks.iter().filter(|_| step.op == Op::Lock).map(|it| json!([it.table, it.severity, it.level]));
        let group_by = Some(&step.group_by).filter(|_| step.op == Op::Sum);
        let work = json!([step.joins().collect_vec(), step.aggregation, group_by]);
        json!([heading, locks.collect_vec(), inputs.collect_vec(), work, outputs.collect_vec()])
    };
    plan.steps.iter().map(step).collect()
}

#[test]
fn the_prose_of_predicted_plans_reads_back() {
    let tpch = Inputs::default()
        .with_text("schema.sql", spoolcast_tpch::SCHEMA)
        .with_text("stats.csv", spoolcast_tpch::STATISTICS);
    let more = "UPDATE orders FROM customer SET o_comment = c_name WHERE o_custkey = c_custkey;
        DELETE FROM lineitem WHERE l_partkey IN (SELECT p_partkey FROM part WHERE p_name = 'a\") 2) We do');
        INSERT INTO nation SELECT * FROM nation; INSERT INTO region VALUES (1, 'a', 'b'); DELETE FROM region;
        UPDATE region SET r_name = 'a' WHERE r_regionkey = 1 ELSE INSERT INTO region VALUES (1, 'a', 'b');
        MERGE INTO region USING nation ON r_regionkey = n_nationkey WHEN MATCHED THEN UPDATE SET r_name = n_name;
        SELECT TOP 5 o_custkey, RANK() OVER (PARTITION BY o_clerk ORDER BY o_totalprice) FROM orders ORDER BY 1;
        SELECT * FROM part SAMPLE 10; SELECT 1; SELECT * FROM part WHERE p_partkey = 1; COLLECT STATISTICS COLUMN (p_size) ON part;
        SELECT p_size, COUNT(*) FROM part WHERE p_size NOT IN (SELECT NULLIF(s_suppkey, 1) FROM supplier) GROUP BY ROLLUP (p_size);
        WITH RECURSIVE r (n) AS (SELECT r_regionkey FROM region UNION ALL SELECT n + 1 FROM r WHERE n < 9) SELECT * FROM r;";
    let tpch = spoolcast_tpch::queries()
        .iter()
        .fold(tpch.with_text("more.sql", more), |inputs, text| inputs.with_text("q.sql", text));
    let carrier = Inputs::read([
        "tests/advice/schema.sql",
        "tests/advice/stats.csv",
        "tests/advice/faults.sql",
        "tests/advice/clean.sql",
    ])
    .unwrap();
    let depot = Inputs::default().with_text("schema.sql", DEPOT).with_text("stats.csv", DEPOT_STATISTICS);
    let depot = depot.with_text("queries.sql", DEPOT_QUERIES);
    for statement in [tpch, carrier, depot].into_iter().flat_map(|inputs| inputs.script().unwrap()) {
        for query in statement.read().unwrap().queries {
            let plan = Planner::default().plan(&statement.catalog, query).unwrap().plan();
            let read = read_explain(&prose(&plan)).unwrap().into_iter().exactly_one().unwrap();
            for (read, predicted) in stated(&read).into_iter().zip_eq(stated(&plan)) {
                assert_eq!(read.to_string(), predicted.to_string(), "{}", prose(&plan));
            }
            assert!(read.steps.iter().all(|step| step.notes.is_empty()), "{:?}", read.steps);
            assert_eq!(differences(&read, &plan), [""; 0], "{}", prose(&plan));
        }
    }
}

const DEPOT: &str = "
    CREATE MULTISET TABLE post.parcel (id BIGINT NOT NULL, sent DATE NOT NULL, depot INTEGER, tariff INTEGER,
      barcode BIGINT NOT NULL, sender INTEGER, label CHAR(60) COMPRESS 'none')
    PRIMARY INDEX (id) PARTITION BY RANGE_N(sent BETWEEN DATE '2024-01-01' AND DATE '2026-12-31' EACH INTERVAL '1' MONTH)
    UNIQUE INDEX (barcode) INDEX (sender);
    CREATE MULTISET TABLE post.depot (id INTEGER NOT NULL, town CHAR(20), opened DATE) UNIQUE PRIMARY INDEX (id);
    CREATE MULTISET TABLE post.tariff (id INTEGER NOT NULL, name CHAR(20)) UNIQUE PRIMARY INDEX (id);
    CREATE MULTISET TABLE post.claim (sender INTEGER, depot INTEGER, amount INTEGER) PRIMARY INDEX (sender);
    CREATE MULTISET TABLE post.old_claim (sender INTEGER, depot INTEGER, amount INTEGER) PRIMARY INDEX (sender);
    CREATE JOIN INDEX post.claims_by_depot AS SELECT depot, SUM(amount) AS total, COUNT(*) AS n FROM post.claim GROUP BY 1
    PRIMARY INDEX (depot);";
const DEPOT_STATISTICS: &str = "TableName,ColumnName,RowCount,UniqueValueCount\nparcel,id,900000000,900000000\n\
    parcel,sender,900000000,90000000\nparcel,depot,900000000,200\nparcel,tariff,900000000,30\nparcel,sent,900000000,1096\n\
    depot,id,200,200\ntariff,id,30,30\nclaim,sender,5000000,2500000\nclaim,depot,5000000,200\nold_claim,,9000000,\n";
const DEPOT_QUERIES: &str = "
    SELECT p.label, d.town, t.name FROM post.parcel p JOIN post.depot d ON d.id = p.depot JOIN post.tariff t ON t.id = p.tariff;
    SELECT p.label, d.town, t.name FROM post.parcel p LEFT JOIN post.depot d ON d.id = p.depot LEFT JOIN post.tariff t ON t.id = p.tariff;
    SELECT id FROM post.parcel WHERE sent >= (SELECT MAX(opened) FROM post.depot);
    SELECT d.town, COUNT(p.id) FROM post.depot d LEFT JOIN post.parcel p ON p.depot = d.id GROUP BY 1;
    SELECT d.town FROM post.depot d LEFT JOIN post.claim c ON c.depot = d.id WHERE COALESCE(c.amount, 0) = 0;
    SELECT c.amount, o.amount FROM post.claim c JOIN post.old_claim o ON o.sender = c.depot WHERE c.sender = 5;
    SELECT SUM(amount) FROM (SELECT amount FROM post.claim UNION ALL SELECT amount FROM post.old_claim) AS both_;
    SELECT sender FROM post.claim UNION ALL SELECT sender FROM post.old_claim;
    SELECT depot, SUM(amount) FROM post.claim GROUP BY 1; SELECT COUNT(*) FROM post.parcel;
    SELECT label FROM post.parcel WHERE barcode = 7; SELECT label FROM post.parcel WHERE sender = 7 AND depot = 1;
    SELECT sender FROM post.claim QUALIFY ROW_NUMBER() OVER (PARTITION BY depot ORDER BY amount) = 1;
    INSERT INTO post.old_claim SELECT * FROM post.claim; INSERT INTO post.claim SELECT * FROM post.old_claim;
    UPDATE post.claim SET amount = 0 WHERE depot = 3; DELETE FROM post.claim WHERE amount < 0;
    DELETE FROM post.parcel WHERE sent < DATE '2024-06-15'; DELETE FROM post.old_claim ALL;";

#[test]
fn the_prose_has_the_phrases_of_a_real_plan() {
    let prose_of = |sql: &str, settings: &[(&str, &str)]| {
        let inputs = Inputs::default().with_text("schema.sql", DEPOT).with_text("stats.csv", DEPOT_STATISTICS);
        let catalog =
            settings.iter().fold(inputs, |inputs, (key, value)| inputs.with_setting(key, value)).catalog().unwrap();
        prose(&Planner::default().plan_text(&catalog, sql).unwrap().plan()).split_whitespace().join(" ")
    };
    let join = "SELECT p.label FROM post.parcel p JOIN post.claim c ON c.sender = p.sender";
    let look_up = "SELECT label FROM post.parcel WHERE barcode = 7";
    for (sql, phrase) in [
        (join, "post.parcel in TD_MAP1 for read on a reserved RowHash in all partitions to prevent global deadlock."),
        (join, "3) We lock post."),
        (
            join,
            "step in TD_MAP1 from post.p by way of an all-rows scan with a condition of (\"NOT (p.sender IS NULL)\")",
        ),
        (
            join,
            "(all_amps) (compressed columns allowed), which is redistributed by the hash code of (p.sender) to all AMPs in TD_MAP1.",
        ),
        (join, "by row hash. The result spool file will not be cached in memory."),
        (join, "will not be cached in memory, but it is eligible for synchronized scanning."),
        (join, "The result goes into Spool 1 (group_amps)"),
        (look_up, "by way of unique index # 4 \"parcel.barcode = 7\" with no residual conditions. The estimated"),
        (look_up, "-> The row is sent directly back to the user"),
        (
            "SELECT label FROM post.parcel WHERE id = 1 AND depot = 2",
            "from all partitions of post.parcel by way of the primary index \"parcel.id = 1\" with a residual condition of \
             (\"parcel.depot = 2\") into Spool 1 (one-amp)",
        ),
        ("DELETE FROM post.parcel WHERE sent < DATE '2024-06-15'", "from a single partition of post.parcel"),
    ] {
        let text = prose_of(sql, &[("joins.hash", "false")]);
        assert!(text.contains(phrase), "{phrase}\n{text}");
    }
    assert!(!prose_of(join, &[("release", "15.10")]).contains("TD_MAP1"));
    assert!(
        prose_of(join, &[]).contains("END TRANSACTION")
            && !prose_of(join, &[("mode", "ansi")]).contains("END TRANSACTION")
    );
}

#[test]
fn a_saving_is_withheld_unless_the_model_reproduces_the_real_plan() {
    let folder = tempfile::tempdir().unwrap();
    let predicted: Plan = serde_json::from_value(
        last(&spoolcast(&["explain", "examples/case-key", "--format", "json"]).json())["plan"].clone(),
    )
    .unwrap();
    let same = prose(&predicted).split_whitespace().join(" ");
    for (text, reproduced) in
        [(same.clone(), true), (same.replacen("which is built locally", "which is duplicated", 1), false)]
    {
        let path = folder.path().join("real.txt");
        std::fs::write(&path, text).unwrap();
        let run = |command| {
            last(&spoolcast(&[command, "examples/case-key", path.to_str().unwrap(), "--format", "json"]).json())
        };
        assert_eq!(run("optimize")["gain"].is_number(), reproduced);
        assert_eq!(run("map")["differences"] == json!([]), reproduced);
        let advice = run("advise");
        assert!(advice["findings"][0]["fix"].is_object());
        assert_eq!(advice["findings"][0]["saving"].is_number(), reproduced);
    }
}

fn last(json: &Value) -> Value {
    json["statements"].as_array().unwrap().last().unwrap().clone()
}

#[test]
fn a_dbql_export_is_put_together_by_query_and_row() {
    let export = "QueryID,ExpRowNo,ExplainText\n\
        8,2,\"ated on all AMPs.\"\n\
        9,1,\"1) First, we lock b for read.\"\n\
        8,1,\"1) First, we do an all-AMPs RETRIEVE step from a with a condition of (\"\"x = 1\"\")\n into Spool 2, which is duplic\"\n";
    let plans = RealPlan::read(&Source::new("log.csv", export)).unwrap();
    assert_eq!(plans.iter().map(|real| real.query_id.as_deref().unwrap()).collect_vec(), ["8", "9"]);
    let step = json!(plans[0].plan.steps[0]);
    assert_eq!(
        (&step["inputs"][0]["condition"], &step["output"]["geography"]),
        (&json!("x = 1"), &json!("duplicated"))
    );
}

#[test]
fn map_needs_no_ddl_and_refuses_a_text_without_steps() {
    let run = spoolcast(&["map", "examples/explains/before.txt", "examples/explains/after.txt"]);
    insta::assert_snapshot!(run.stdout);
    let refused = spoolcast(&["map", "Cargo.toml"]);
    assert!(refused.code == 1 && refused.stderr.contains("no EXPLAIN step"), "{}", refused.stderr);
}
