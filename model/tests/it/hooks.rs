//! Load, objectives, searches, and the extension points.

use std::sync::Arc;

use spoolcast_catalog::{Catalog, Memory, Work};
use spoolcast_model::steps::{Geography, JoinMethod};
use spoolcast_model::{Cardinalities, CostModel, Counts, Force, Operation, Options, Plan, PlanError, Prepared, Tally};

use crate::{catalog, joins, plan, prepare, space, spools, system};

const PAIR: &str = "SELECT b.note, m.note FROM big b JOIN mid m ON b.ref = m.ref";
const CHAIN: &str = "SELECT b.note, s.note FROM big b JOIN mid m ON b.ref = m.ref JOIN small s ON m.id = s.ref";

fn tables() -> Catalog {
    let table = |name| {
        format!(
            "CREATE MULTISET TABLE {name} (id INTEGER NOT NULL, ref INTEGER NOT NULL, note CHAR(20)) PRIMARY INDEX (id);"
        )
    };
    let statistics = "big,,2000000\nbig,ref,2000000,50000\nmid,,50000\nmid,ref,50000,50000\nmid,id,50000,50000\nsmall,,40\nsmall,ref,40,40";
    catalog(&["big", "mid", "small"].map(table).concat(), statistics)
}

fn geographies(plan: &Plan) -> Vec<Geography> {
    spools(plan).iter().filter_map(|spool| spool.geography).collect()
}

fn forced(sql: &str, forced: Vec<Force>) -> Result<Plan, PlanError> {
    let (prepared, system) = (prepare(&tables(), sql), system(""));
    Ok(prepared.describe(&prepared.extract_with(&system, &Options { forced, ..Options::default() })?, &system))
}

fn aliases(names: &str) -> Vec<String> {
    names.split(' ').map(String::from).collect()
}

#[test]
fn a_busy_system_prefers_fewer_steps() {
    use Geography::*;
    assert_eq!(geographies(&plan(&tables(), PAIR, "amps=400")), [Redistributed, Redistributed, Local]);
    let busy = "amps=400 memory.dynamic_hash_bytes=4e6 load.awt_busy=0.97 load.priority=low";
    assert_eq!(geographies(&plan(&tables(), PAIR, busy)), [Duplicated, Local]);
    let tactical = format!("{busy} load.priority=tactical load.expedited_reserve=3");
    assert_eq!(geographies(&plan(&tables(), PAIR, &tactical)), [Redistributed, Redistributed, Local]);
}

#[test]
fn each_objective_gets_its_own_plan() {
    let [time, io] = ["elapsed", "io"].map(|goal| plan(&tables(), PAIR, &format!("amps=40 objective={goal}")).cost);
    assert!(time.elapsed() <= io.elapsed() && io.ios() <= time.ios());
    let [time, spool] = ["elapsed", "spool"]
        .map(|goal| plan(&tables(), PAIR, &format!("amps=25 joins.hash=false objective={goal}")).cost);
    assert!(time.elapsed() < spool.elapsed() && spool.spool() < time.spool(), "{time:?} {spool:?}");
}

#[test]
fn an_order_a_method_and_a_geography_can_be_forced() {
    let first_join =
        |plan: &Plan| plan.steps.iter().find(|step| step.join.is_some()).unwrap().output.clone().unwrap().aliases;
    assert_eq!(first_join(&forced(CHAIN, vec![]).unwrap()), ["m", "s"]);
    assert_eq!(first_join(&forced(CHAIN, vec![Force::Order(aliases("M b s"))]).unwrap()), ["b", "m"]);
    let merged = forced(PAIR, vec![Force::Method(aliases("b m"), JoinMethod::Merge)]).unwrap();
    assert_eq!(joins(&merged)[0].method, JoinMethod::Merge);
    let copied = forced(PAIR, vec![Force::Geography(aliases("b"), Geography::Duplicated)]).unwrap();
    assert!(
        spools(&copied).iter().any(|spool| spool.aliases == ["b"] && spool.geography == Some(Geography::Duplicated))
    );
    assert_eq!(forced(CHAIN, vec![Force::Together(aliases("b x"))]), Err(PlanError::NoSuchJoin(aliases("b x"))));
    assert_eq!(forced(PAIR, vec![Force::Method(aliases("b m"), JoinMethod::Nested)]), Err(PlanError::Infeasible));
}

#[test]
fn injected_rows_change_the_plan_and_price_the_old_one() {
    let (catalog, system, options) = (tables(), system(""), Options::default());
    let mut truth = Cardinalities::default();
    truth.set_rows(["S", "m"], 5e8);
    truth.set_rows(["b", "nobody"], 1.0);
    let space = space(&catalog, CHAIN);
    assert_eq!(truth.unmatched(&space), [["b", "nobody"]]);
    let (estimated, known) =
        (Prepared::new(space.clone(), &catalog), Prepared::with_estimator(space, &catalog, Arc::new(truth)));
    let (blind, informed) = (estimated.extract(&system).unwrap(), known.extract(&system).unwrap());
    let paid = estimated.price(&blind, &known, &system, &options).unwrap();
    assert_eq!(paid.steps.len(), blind.steps.len());
    assert!(blind.objective < informed.objective && informed.objective < paid.objective);
    let other = prepare(&catalog, CHAIN);
    assert!(matches!(estimated.price(&blind, &other, &system, &options), Err(PlanError::Unfit(_))));
}

#[test]
fn a_dynamic_hash_join_that_no_longer_fits_is_no_bargain() {
    let (prepared, options) = (prepare(&tables(), PAIR), Options::default());
    let (roomy, tight) = (system("amps=4"), system("amps=4 memory.dynamic_hash_bytes=1e6"));
    let stale = prepared.extract(&roomy).unwrap();
    assert_eq!(joins(&prepared.describe(&stale, &roomy))[0].method, JoinMethod::DynamicHash);
    let paid = prepared.price(&stale, &prepared, &tight, &options).unwrap().objective;
    assert!(paid > stale.objective && paid >= prepared.extract(&tight).unwrap().objective * 0.999_999);
}

#[test]
fn injected_skew_is_paid_for_but_not_seen() {
    let (catalog, system) = (tables(), system("amps=400"));
    let mut measured = Cardinalities::default();
    measured.set_skew(["b"], ["b.ref"], 80.0);
    let prepared = Prepared::with_estimator(space(&catalog, PAIR), &catalog, Arc::new(measured));
    let physical = prepared.extract(&system).unwrap();
    assert!(physical.priced > 10.0 * physical.objective);
    assert!(physical.spools.iter().any(|spool| spool.skew.round() == 80.0));
}

#[test]
fn formulas_can_be_replaced() {
    struct SlowHashing;
    impl CostModel for SlowHashing {
        fn count(&self, operation: &Operation, memory: &Memory, work: &mut Counts) {
            operation.count(memory, work);
            if let Operation::HashJoin { probe, .. } = operation {
                work.add(Work::HashProbe, 100.0 * probe.rows);
            }
        }
    }
    let (prepared, system) = (prepare(&tables(), PAIR), system("amps=400"));
    let method = |model| {
        let physical = prepared.extract_with(&system, &Options { model, ..Options::default() }).unwrap();
        joins(&prepared.describe(&physical, &system))[0].method
    };
    assert_eq!([method(None), method(Some(Arc::new(SlowHashing)))], [JoinMethod::Hash, JoinMethod::Merge]);
}

#[test]
fn samples_are_seeded_and_varied() {
    let (prepared, system) = (prepare(&tables(), CHAIN), system(""));
    let cost = |seed| prepared.sample(&system, seed).unwrap().objective.to_bits();
    assert_eq!(cost(7), cost(7));
    assert!((0..40).map(cost).collect::<std::collections::HashSet<_>>().len() > 20);
}

#[test]
fn why_lists_what_lost() {
    let (prepared, system) = (prepare(&tables(), PAIR), system("amps=400"));
    let plan = prepared.why(&prepared.extract(&system).unwrap(), &system, &Options::default()).unwrap();
    let lost = &plan.steps.iter().find(|step| step.join.is_some()).unwrap().alternatives;
    assert_eq!(lost[0].summary, "merge join of b redistributed by b.ref and m redistributed by m.ref");
    assert!(lost.len() == 3 && lost.is_sorted_by(|a, b| a.cost <= b.cost) && lost[0].cost > lost[0].chosen_cost);
}

#[test]
fn the_greedy_search_loses_on_some_of_tpch() {
    let mut catalog = spoolcast_sql::catalog(spoolcast_tpch::SCHEMA).unwrap();
    spoolcast_import::Importer::default().read(&mut catalog, "stats.csv", spoolcast_tpch::STATISTICS).unwrap();
    let ratio = |sql: &String| {
        let prepared = prepare(&catalog, sql.trim_end_matches(';'));
        let [exact, greedy] =
            ["search=exact", "search=greedy"].map(|search| prepared.extract(&system(search)).unwrap().objective);
        greedy / exact
    };
    let ratios: Vec<f64> = spoolcast_tpch::queries().iter().map(ratio).collect();
    assert!(ratios.iter().all(|&ratio| ratio > 0.999_999) && ratios.iter().any(|&ratio| ratio > 1.001), "{ratios:?}");
    assert!(ratios.iter().filter(|&&ratio| ratio < 1.001).count() > 11, "{ratios:?}");
}
