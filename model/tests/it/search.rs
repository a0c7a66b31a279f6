//! What the search may leave out, and what it may not.

use spoolcast_model::steps::JoinMethod;
use spoolcast_model::{Force, Options, Prepared};
use spoolcast_tpch::Shape;

use crate::cases::is_close;
use crate::{catalog, joins, plan, prepare, spools, system};

/// A search for the k best plans is not bounded by a first plan, and prunes nothing by cost.
#[test]
fn a_bound_does_not_change_the_cheapest_cost() {
    let mut tpch = spoolcast_sql::catalog(spoolcast_tpch::SCHEMA).unwrap();
    spoolcast_import::Importer::default().read(&mut tpch, "stats.csv", spoolcast_tpch::STATISTICS).unwrap();
    let mut shapes = spoolcast_sql::catalog(&Shape::schema(6)).unwrap();
    spoolcast_import::Importer::default().read(&mut shapes, "stats.csv", &Shape::statistics(6)).unwrap();

    let mut spaces: Vec<Prepared> = Shape::ALL.iter().map(|shape| prepare(&shapes, &shape.query(6))).collect();
    spaces.extend([2, 5, 7, 8, 9, 21].map(|number| prepare(&tpch, &spoolcast_tpch::queries()[number - 1])));
    for prepared in &spaces {
        for settings in ["", "amps=2000 objective=io", "objective=spool", "policy=none"] {
            let system = system(settings);
            let bounded = prepared.extract(&system).unwrap();
            let unbounded = prepared.cheapest(&system, &Options::default(), 2).unwrap();
            assert!(is_close(bounded.objective, unbounded[0].objective), "{settings}");
        }
    }
}

#[test]
fn without_the_policy_a_join_on_a_primary_index_need_not_be_a_merge() {
    let ddl = "CREATE TABLE big (a INTEGER NOT NULL, note CHAR(200)) PRIMARY INDEX (a)
            PARTITION BY RANGE_N(a BETWEEN 1 AND 60000 EACH 1);
        CREATE TABLE other (id INTEGER, a INTEGER NOT NULL) PRIMARY INDEX (id);";
    let catalog = catalog(ddl, "big,,1000\nother,,900000000");
    let prepared = prepare(&catalog, "SELECT big.note FROM big FULL JOIN other ON big.a = other.a");
    let [fixed, free] = ["policy=teradata", "policy=none"].map(|policy| {
        let system = system(policy);
        let physical = prepared.extract(&system).unwrap();
        let plan = prepared.describe(&physical, &system);
        let method = plan.steps.iter().find_map(|step| Some(step.join.as_ref()?.method)).unwrap();
        (method, physical.objective)
    });
    assert_eq!((fixed.0, free.0), (JoinMethod::RowkeyMerge, JoinMethod::Hash));
    assert!(free.1 < fixed.1);
}

#[test]
fn rows_on_one_amp_lose_their_duplicates_there() {
    let ddl = "CREATE TABLE r (a INTEGER NOT NULL, b INTEGER) UNIQUE PRIMARY INDEX (a);
        CREATE MULTISET TABLE s (a INTEGER NOT NULL, b INTEGER) PRIMARY INDEX (a);";
    let sql = "SELECT DISTINCT r.a, s.b FROM r JOIN s ON r.b = s.a WHERE r.a = 5";
    let plan = plan(&catalog(ddl, "r,,30000\ns,,30000"), sql, "objective=io");
    assert_eq!(spools(&plan).len(), 1);
}

#[test]
fn a_further_branch_does_not_hide_the_skew_of_a_union() {
    let ddl = "CREATE MULTISET TABLE z (g INTEGER, v INTEGER) PRIMARY INDEX (g);";
    let catalog = catalog(ddl, "z,,100000000\nz,g,100000000,2");
    for (rows, order) in [("z WHERE g = 5", ""), ("z WHERE g = 5", "ORDER BY 1"), ("z", "ORDER BY 1")] {
        let alone = plan(&catalog, &format!("SELECT v FROM {rows} {order}"), "");
        let united = plan(
            &catalog,
            &format!("SELECT v FROM {rows} UNION ALL SELECT MAX(g) FROM z WHERE g = 1 AND 1 = 0 {order}"),
            "",
        );
        assert!(united.cost.elapsed() >= alone.cost.elapsed(), "{rows} {order}");
    }
}

const PARTITIONED: &str =
    "CREATE MULTISET TABLE p (id INTEGER NOT NULL, d INTEGER NOT NULL, v INTEGER) PRIMARY INDEX (id)
        PARTITION BY RANGE_N(d BETWEEN 1 AND 1000 EACH 1);
    CREATE MULTISET TABLE a (n INTEGER NOT NULL, id INTEGER, d INTEGER) UNIQUE PRIMARY INDEX (n);";

#[test]
fn a_forced_method_is_not_kept_out_by_the_policy() {
    let prepared = prepare(&catalog(PARTITIONED, ""), "SELECT p.v FROM a LEFT JOIN p ON p.id = a.id AND p.d = a.d");
    for method in [JoinMethod::RowkeyMerge, JoinMethod::SlidingWindowMerge, JoinMethod::Merge, JoinMethod::Hash] {
        let options =
            Options { forced: vec![Force::Method(vec!["a".into(), "p".into()], method)], ..Options::default() };
        let physical = prepared.extract_with(&system(""), &options).unwrap();
        assert_eq!(joins(&prepared.describe(&physical, &system("")))[0].method, method);
    }
}

#[test]
fn a_product_join_is_a_rival_of_one_that_eliminates_partitions() {
    let prepared = prepare(&catalog(PARTITIONED, ""), "SELECT p.v FROM p JOIN a ON p.d = a.d WHERE a.n IN (1, 2)");
    let system = system("joins.hash=false");
    let plan = prepared.why(&prepared.extract(&system).unwrap(), &system, &Options::default()).unwrap();
    let step = plan.steps.iter().find(|step| step.join.as_ref().is_some_and(|join| join.dynamic_elimination)).unwrap();
    assert!(step.alternatives.iter().any(|rival| rival.summary == "product join of p in place and a duplicated"));
}

#[test]
fn a_nested_join_pays_for_translating_its_outer_keys() {
    let seconds = |charset: &str| {
        let ddl = format!(
            "CREATE TABLE big (id INTEGER, code CHAR(9) CHARACTER SET UNICODE NOT NULL) UNIQUE INDEX (code);
            CREATE TABLE few (id INTEGER, code CHAR(9) CHARACTER SET {charset} NOT NULL) UNIQUE PRIMARY INDEX (id);"
        );
        let sql = "SELECT big.id FROM few JOIN big ON big.code = few.code WHERE few.id = 1";
        let plan = plan(&catalog(&ddl, "big,,900000000\nfew,,100"), sql, "");
        assert_eq!(joins(&plan)[0].method, JoinMethod::Nested);
        plan.cost.cpu()
    };
    assert!(seconds("LATIN") > seconds("UNICODE"));
}

#[test]
fn the_skewed_branches_of_a_union_bear_its_time() {
    let ddl = "CREATE MULTISET TABLE z (g INTEGER, v INTEGER) PRIMARY INDEX (g);
        CREATE MULTISET TABLE even (id INTEGER, v INTEGER) PRIMARY INDEX (id);";
    let catalog = catalog(ddl, "z,,100000000\nz,g,100000000,2\neven,,100000000");
    let seconds_of_reads = |sql| {
        let steps = plan(&catalog, sql, "").steps;
        steps.iter().filter(|step| step.output.is_some()).map(|step| step.cost.elapsed()).collect::<Vec<_>>()
    };
    let skewed = seconds_of_reads("SELECT v FROM z")[0];
    let even = seconds_of_reads("SELECT v FROM even")[0];
    let united = seconds_of_reads("SELECT v FROM z UNION ALL SELECT v FROM even UNION ALL SELECT v FROM z");
    for (together, alone) in united.into_iter().zip([skewed, even, skewed]) {
        assert!((together / alone - 1.0).abs() < 0.02, "{together} in the union, {alone} alone");
    }
}
