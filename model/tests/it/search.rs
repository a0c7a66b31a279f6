//! What the search may leave out, and what it may not.

use spoolcast_model::steps::JoinMethod;
use spoolcast_model::{Options, Prepared};
use spoolcast_tpch::Shape;

use crate::cases::is_close;
use crate::{catalog, plan, prepare, spools, system};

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
