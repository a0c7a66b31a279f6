//! A scenario's plans are those of a fresh run, and it does no more work than its changes ask for.

use std::sync::{Arc, LazyLock};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spoolcast::model::steps::{Geography, JoinMethod};
use spoolcast::model::{Cardinalities, Force};
use spoolcast::rules::Budget;
use spoolcast::{Change, Inputs, Plan, Planner, Scenario, Workload};

use crate::spoolcast;

/// The TPC-H schema and statistics on 24 AMPs, with some of the queries.
pub fn tpch(numbers: &[usize]) -> Inputs {
    let inputs = Inputs::default().with_text("schema.sql", spoolcast_tpch::SCHEMA).with_setting("amps", 24);
    let inputs = inputs.with_text("stats.csv", spoolcast_tpch::STATISTICS);
    let queries = spoolcast_tpch::queries();
    numbers.iter().fold(inputs, |inputs, number| inputs.with_text(&format!("q{number}.sql"), &queries[number - 1]))
}

pub fn planned(inputs: Inputs) -> Scenario {
    Workload::new(inputs).unwrap().plan().unwrap()
}

pub fn change(text: &str) -> Change {
    match text.split_once('=') {
        Some((key, value)) if !text.ends_with(';') => Change::parse(key, value).unwrap(),
        _ => Change::sql(text),
    }
}

fn plans(scenario: &Scenario) -> Vec<Plan> {
    scenario.iter().map(|(_, planned)| planned.plan()).collect()
}

const CHANGES: &[&str] = &[
    "amps=2",
    "amps=3000",
    "memory.hash_table_bytes=100000",
    "load.awt_busy=0.9",
    "load.priority=tactical",
    "cost.probe=0.1",
    "joins.hash=false",
    "objective=cpu",
    "search=greedy",
    "default_rows=7",
    "today=1995-06-01",
    "lineitem.rows=1000",
    "orders.rows=30x",
    "nation.rows=1e7",
    "part.rows=0",
    "lineitem.l_partkey.skew=0.4",
    "orders.o_custkey.distinct=10",
    "customer.drop_statistics=all",
    "customer.collect_statistics=c_nationkey",
    "lineitem.primary_index=l_partkey",
    "orders.primary_index=o_custkey",
    "customer.primary_index=none",
    "supplier.unique_primary_index=s_suppkey,s_nationkey",
    "part.partitioning=none",
    "part.partitions=5",
    "lineitem.partitioning=RANGE_N(l_shipdate BETWEEN DATE '1992-01-01' AND DATE '1998-12-31' EACH INTERVAL '7' DAY)",
    "part.partitioning=RANGE_N(p_size BETWEEN 1 AND 50 EACH 1)",
    "part.index=p_type",
    "part.hide_index=p_type",
    "lineitem.index=l_partkey,l_suppkey",
    "partsupp.unique_index=ps_partkey,ps_suppkey",
    "nation.n_name.charset=unicode",
    "orders.o_custkey.type=VARCHAR(12)",
    "customer.c_custkey.type=DECIMAL(15,2)",
    "CREATE INDEX (o_custkey) ON orders;",
    "REPLACE VIEW late AS SELECT * FROM orders WHERE o_orderkey = 5;",
    "CREATE JOIN INDEX by_part AS SELECT l_partkey, l_quantity, l_extendedprice FROM lineitem PRIMARY INDEX (l_partkey);",
    "CREATE JOIN INDEX placed AS SELECT c_custkey, c_name, o_orderdate FROM orders, customer WHERE o_custkey = c_custkey;",
    "CREATE JOIN INDEX by_order AS SELECT l_orderkey, l_shipdate, SUM(l_extendedprice * (1 - l_discount)) AS revenue \
     FROM lineitem GROUP BY 1, 2;",
    "DROP JOIN INDEX placed;",
    "DROP JOIN INDEX by_part;",
];
const VIEW: &str = "CREATE VIEW late AS SELECT * FROM orders WHERE o_orderdate > CURRENT_DATE;";
const OF_VIEW: &str = "SELECT c_name FROM late JOIN customer ON o_custkey = c_custkey;";
const NUMBERS: [usize; 6] = [2, 3, 5, 13, 17, 20];

/// Its budget is so small that sizes shape some of the spaces.
fn thrifty() -> Planner {
    Planner { budget: Budget { pairs: 25, ..Budget::DEFAULT }, ..Planner::default() }
}

fn inputs() -> Inputs {
    let mut inputs = tpch(&NUMBERS).with_text("of_view.sql", OF_VIEW);
    inputs.sources[0].text += VIEW;
    inputs
}

static BASE: LazyLock<Scenario> =
    LazyLock::new(|| Workload::new(inputs()).unwrap().with_planner(thrifty()).plan().unwrap());

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_changes_give_the_plans_of_a_fresh_run(texts in prop::collection::vec(prop::sample::select(CHANGES), 1..7)) {
        let mut scenario = BASE.clone();
        let mut catalog = inputs().catalog().unwrap();
        let before = plans(&BASE);
        for change in texts.into_iter().map(change) {
            let next = scenario.with([change.clone()]);
            prop_assert_eq!(next.is_ok(), change.apply(&mut catalog).is_ok(), "{}", change);
            scenario = next.unwrap_or(scenario);
        }
        let fresh = |source: &spoolcast::Source| thrifty().plan_text(&catalog, &source.text).unwrap().plan();
        prop_assert_eq!(plans(&scenario), inputs().sources[2..].iter().map(fresh).collect::<Vec<_>>());
        prop_assert_eq!(plans(&BASE), before);
    }
}

#[test]
fn only_what_a_change_touches_is_done_again() {
    fn is_shared<T: Send + Sync>(_: &T) {}
    let base = planned(tpch(&[3, 11]));
    is_shared(&base);
    // Whether each query keeps its plan, its estimates and its space.
    let kept = |text: &str| {
        let next = base.with([change(text)]).unwrap();
        let each = base.iter().zip(next.iter()).map(|((_, a), (_, b))| {
            [Arc::ptr_eq(a, b), Arc::ptr_eq(&a.prepared, &b.prepared), Arc::ptr_eq(&a.space, &b.space)]
        });
        each.collect::<Vec<_>>()
    };
    assert_eq!(kept("amps=7"), [[false, true, true]; 2]);
    assert_eq!(kept("orders.rows=2x"), [[false, false, true], [true; 3]]);
    assert_eq!(kept("partsupp.primary_index=ps_suppkey"), [[true; 3], [false; 3]]);
    assert_eq!(kept(spoolcast_tpch::SCHEMA.trim()), [[true; 3]; 2]);
    let dated = planned(tpch(&[]).with_text("days.sql", "SELECT calendar_date FROM sys_calendar.calendar;"));
    assert!(Arc::ptr_eq(
        dated.planned("days").unwrap(),
        dated.with([change("orders.rows=2x")]).unwrap().planned("days").unwrap()
    ));
    assert!(dated.with([change("sys_calendar.caldates.rows=1e9")]).unwrap().cost() > dated.cost());
    assert!(BASE.iter().any(|(_, planned)| planned.record.read_sizes));
}

const SCRIPT: &str = "
    CREATE VOLATILE MULTISET TABLE big AS (SELECT o_orderkey, o_custkey FROM orders WHERE o_totalprice > 1000)
    WITH DATA PRIMARY INDEX (o_orderkey) ON COMMIT PRESERVE ROWS;
    CREATE VOLATILE MULTISET TABLE names (k INTEGER, name VARCHAR(25)) PRIMARY INDEX (name) ON COMMIT PRESERVE ROWS;
    INSERT INTO names SELECT c_custkey, c_name FROM customer;
    SELECT name, o_orderkey FROM big JOIN names ON o_custkey = k;
    DELETE FROM orders WHERE o_orderkey IN (SELECT o_orderkey FROM big);
    DROP TABLE big;
    SELECT COUNT(*) FROM orders;";

pub fn script() -> Inputs {
    tpch(&[]).with_text("script.sql", SCRIPT)
}

#[test]
fn a_change_to_a_script_gives_the_plans_of_the_script_rewritten() {
    let base = planned(script());
    let names =
        "CREATE VOLATILE MULTISET TABLE names (k INTEGER, name VARCHAR(25)) PRIMARY INDEX (k) ON COMMIT PRESERVE ROWS;";
    for (text, old, new) in [
        ("big.primary_index=o_custkey", "INDEX (o_orderkey)", "INDEX (o_custkey)"),
        ("names.primary_index=k", "INDEX (name)", "INDEX (k)"),
        (names, "INDEX (name)", "INDEX (k)"),
        ("names.name.charset=unicode", "VARCHAR(25)", "VARCHAR(25) CHARACTER SET UNICODE"),
        ("names.collect_statistics=k", "SELECT name,", "COLLECT STATISTICS COLUMN (k) ON names; SELECT name,"),
    ] {
        let fresh = planned(tpch(&[]).with_text("script.sql", &SCRIPT.replace(old, new)));
        assert_eq!(plans(&base.with([change(text)]).unwrap()), plans(&fresh), "{text}");
        assert_ne!(plans(&base), plans(&fresh), "{text}");
    }
    let mut catalog = tpch(&[]).catalog().unwrap();
    change("orders.rows=0.01x").apply(&mut catalog).unwrap();
    let fresh = Workload::of_text(&catalog, SCRIPT).unwrap().plan().unwrap();
    assert_eq!(plans(&base.with([change("orders.rows=0.01x")]).unwrap()), plans(&fresh));
    let wider = base.with([change("big.o_custkey.type=CHAR(200)")]).unwrap();
    assert!(wider.planned("script:2").unwrap().cost() > base.planned("script:2").unwrap().cost());
    assert!(base.with([change("big.index=nope")]).err().unwrap().message.contains("`nope`"));
}

#[test]
fn ddl_replaces_the_table_that_queries_mean_and_keeps_its_statistics() {
    let schema = "CREATE TABLE shop.t (a INTEGER, b INTEGER);";
    let query = "SELECT b, COUNT(*) FROM shop.t GROUP BY b;";
    let inputs = Inputs::default().with_text("a.sql", &[schema, query].concat());
    let base = planned(inputs).with([change("t.rows=1e8"), change("t.b.distinct=1e7")]).unwrap();
    let expected = plans(&base.with([change("t.primary_index=b")]).unwrap());
    for start in ["CREATE TABLE t", "DROP TABLE shop.t; CREATE TABLE shop.t", "DATABASE shop; CREATE TABLE t"] {
        let after = base.with([change(&format!("{start} (a INTEGER, b INTEGER) PRIMARY INDEX (b);"))]).unwrap();
        assert_eq!(
            (plans(&after), after.notes(), &after.catalog().database),
            (expected.clone(), &[][..], &None),
            "{start}"
        );
    }
    for (text, note) in
        [("CREATE TABLE tt (a INTEGER);", "`tt` is a new table"), ("t.collect_statistics=a", "adds no figures")]
    {
        assert!(base.with([change(text)]).unwrap().notes()[0].contains(note));
    }
}

#[test]
fn a_setting_that_gives_ddl_its_meaning_reads_the_ddl_again() {
    let inputs = Inputs::default().with_text("a.sql", "CREATE TABLE t (a CHAR(90), b INTEGER); SELECT a FROM t;");
    let changed = planned(inputs.clone()).with([change("t.rows=5000"), change("charset=unicode")]).unwrap();
    let fresh = planned(inputs.clone().with_setting("charset", "unicode")).with([change("t.rows=5000")]).unwrap();
    assert_eq!(plans(&changed), plans(&fresh));
    assert_ne!(plans(&changed), plans(&planned(inputs).with([change("t.rows=5000")]).unwrap()));
}

#[test]
fn a_comparison_weighs_winners_and_losers() {
    let base = Workload::new(tpch(&[4, 17, 11])).unwrap().weigh("q17", 10.0).unwrap().plan().unwrap();
    let after = base.with([change("lineitem.primary_index=l_partkey")]).unwrap();
    let comparison = base.compare(&after);
    let names = |list: Vec<&spoolcast::Difference>| list.iter().map(|it| it.name.clone()).collect::<Vec<_>>();
    assert_eq!((names(comparison.winners()), names(comparison.losers())), (vec!["q17".into()], vec!["q4".into()]));
    assert_eq!((comparison.before(), comparison.after()), (base.cost(), after.cost()));
    assert_eq!(base.cost(), base.total().elapsed());
}

#[test]
fn what_is_unknown_is_named() {
    let base = planned(tpch(&[3]));
    let statistics = Inputs::default().with_text("more.csv", "TableName,ColumnName,RowCount\nordres,,5\n");
    for (change, word) in [
        (change("nope.selectivity=0.5"), "`nope`"),
        (change("orders.selectivity=2"), "`orders`"),
        (change("ALTER TABLE orders DROP o_shippriority;"), "`o_shippriority`"),
        (change("SELECT 1;"), "DDL"),
        (change("DROP INDEX (o_clerk) ON orders;"), "no such secondary index"),
        (Change::Script(statistics), "`ordres`"),
    ] {
        let error = base.with([change]).err().unwrap().to_string();
        assert!(error.contains(word), "{error}");
    }
    assert!(Workload::new(tpch(&[3])).unwrap().weigh("q4", 1.0).err().unwrap().message.contains("`q4`"));
}

#[test]
fn a_plan_can_be_forced_listed_priced_and_given_true_rows() {
    let base = planned(tpch(&[3]));
    let planner = Planner::default();
    let best = base.planned("q3").unwrap();
    let owned = |names: &[&str]| names.iter().map(ToString::to_string).collect::<Vec<_>>();
    let forces = [
        Force::Method(owned(&["customer", "orders"]), JoinMethod::Product),
        Force::Geography(owned(&["lineitem"]), Geography::Duplicated),
    ];
    for force in forces {
        assert!(planner.clone().forcing(force).choose_again(best).unwrap().cost() > best.cost());
    }
    let cheapest = planner.cheapest(best, 5).unwrap();
    assert_eq!((cheapest.len(), cheapest[0].identity()), (5, best.identity()));
    assert!(cheapest.is_sorted_by_key(|it| it.physical.objective));
    assert!((0..20).all(|seed| best.sample(seed).unwrap().physical.objective >= best.physical.objective * 0.999));

    let few = base.with([change("lineitem.rows=10")]).unwrap();
    let stale = &few.priced_in(&base).unwrap()[0];
    assert_eq!(stale.identity(), few.planned("q3").unwrap().identity());
    assert!(stale.cost() > best.cost());
    assert!(base.priced_in(&base.with([change("orders.primary_index=o_custkey")]).unwrap()).is_err());

    let mut rows = Cardinalities::default();
    rows.set_rows(["ORDERS", "customer"], 42.0);
    rows.set_rows(["customer", "part"], 1.0);
    let (injected, unmatched) = planner.inject(best, &rows).unwrap();
    assert_eq!(unmatched, [["customer", "part"]]);
    let outline = injected.outline();
    assert!(outline.classes.iter().any(|class| class.aliases == ["customer", "orders"] && class.rows == 42.0));
    assert!(outline.plans >= 2.0 && outline.classes[outline.root].chosen.is_some());
}

#[test]
fn the_command_agrees_with_explain() {
    let cost =
        |run: crate::Run, key: &str| run.json()["statements"].as_array().unwrap().last().unwrap()[key]["cost"].clone();
    let whatif = || spoolcast(&["whatif", "examples/case-key", "--change", "amps=7", "--format", "json"]);
    assert_eq!(
        cost(whatif(), "before"),
        cost(spoolcast(&["explain", "examples/case-key", "--format", "json"]), "plan")
    );
    assert_eq!(
        cost(whatif(), "after"),
        cost(spoolcast(&["explain", "examples/case-key", "--amps", "7", "--format", "json"]), "plan")
    );
    assert!(
        spoolcast(&["whatif", "examples/case-key", "--change", "amps=7"]).stdout.contains("Predicted elapsed time: ")
    );
    let wrong = spoolcast(&["whatif", "examples/case-key", "--change", "ampz=7"]);
    assert!(wrong.code == 2 && wrong.stderr.contains("`ampz`"));
    assert_eq!(spoolcast(&["whatif", "examples/case-key"]).code, 2);
}
