//! Subqueries and look-ups whose values are known before the rest of a plan runs.

use spoolcast::Planner;
use spoolcast::model::Plan;
use spoolcast::model::steps::{Access, Amps};

use crate::warehouse::{has_note, inputs, joins, plan, plan_under, read_of, replayed, seconds};

const RUN: &str = "CREATE TABLE run (id INTEGER NOT NULL, began DATE) UNIQUE PRIMARY INDEX (id);";
const SCAN: &str = "SELECT SUM(amount) FROM sale;";

fn parameters(plan: &Plan) -> Vec<&str> {
    plan.steps.iter().flat_map(|step| &step.parameters).map(String::as_str).collect()
}

#[test]
fn a_scalar_subquery_is_a_parameter_that_reaches_an_index_and_crosses_a_join() {
    let found =
        plan("SELECT a.note FROM arrival a JOIN item i ON i.item = a.id WHERE a.id = (SELECT MAX(shop) FROM shop);");
    assert_eq!(parameters(&found), [":%SSQ1"]);
    assert_eq!(["arrival", "item"].map(|table| read_of(&found, table).access), [Some(Access::PrimaryIndex); 2]);
    assert_eq!(
        found.steps.iter().find(|step| step.output.as_ref().is_some_and(|it| it.spool == 1)).unwrap().amps,
        Some(Amps::One)
    );
}

#[test]
fn a_subquery_that_nothing_reads_is_not_run() {
    assert!(parameters(&plan("SELECT id FROM (SELECT id, (SELECT MAX(shop) FROM shop) AS m FROM sale) s;")).is_empty());
}

#[test]
fn an_equality_eliminates_partitions_in_any_release() {
    let query = format!("{RUN} SELECT SUM(amount) FROM sale WHERE sold = (SELECT began FROM run WHERE id = 1);");
    assert_eq!(read_of(&plan_under(&["release=13.10"], &query), "sale").partitions, Some(1));
}

#[test]
fn a_bound_eliminates_partitions_only_by_incremental_planning() {
    let query = "SELECT SUM(amount) FROM sale WHERE sold > (SELECT MAX(sold) FROM sale) - 40;";
    let last_read = |plan: &Plan| {
        plan.steps.iter().flat_map(|step| &step.inputs).rfind(|it| it.table.is_some()).unwrap().partitions
    };
    let incremental = plan(query);
    assert_eq!(last_read(&incremental), Some(2));
    assert!(has_note(&incremental, "2025-11-21"), "{:?}", incremental.notes);
    for setting in ["incremental_planning=false", "release=14.00", "incremental_planning_rows=1e9"] {
        assert_eq!(last_read(&plan_under(&[setting], query)), Some(24), "{setting}");
    }
}

#[test]
fn a_bound_that_no_statistic_gives_leaves_a_third_of_the_partitions() {
    let query = format!("{RUN} SELECT SUM(amount) FROM sale WHERE sold >= (SELECT MAX(began) FROM run);");
    let found = plan(&query);
    assert_eq!(read_of(&found, "sale").partitions_after_feedback, Some(9));
    assert!(has_note(&found, "a guess") && seconds(&query) < seconds(SCAN) / 2.0);
}

#[test]
fn a_unique_look_up_is_a_parameter_where_it_bounds_partitions() {
    let query = |column| {
        format!(
            "{RUN} SELECT r.id, SUM(amount) FROM run r, sale s WHERE s.{column} >= r.began AND r.id = 1 GROUP BY 1;"
        )
    };
    assert!(joins(&plan(&query("sold"))).is_empty());
    assert_eq!(joins(&plan(&query("item"))).len(), 1);
    assert_eq!(joins(&plan_under(&["incremental_planning=false"], &query("sold"))).len(), 1);
}

#[test]
fn replay_hands_the_values_on() {
    let tables =
        "CREATE TABLE t (k INTEGER, d INTEGER) PRIMARY INDEX (k) PARTITION BY RANGE_N(d BETWEEN 0 AND 9 EACH 1);";
    let rows = |query: &str| replayed(&format!("{tables} {query};"), &[("data/t.csv", "k,d\n1,2\n2,7\n3,9\n")]);
    assert_eq!(rows("SELECT k FROM t WHERE d = (SELECT MAX(d) FROM t WHERE d < (SELECT MAX(d) FROM t))"), "k\n2\n");
    assert_eq!(rows("SELECT k FROM t WHERE k = (SELECT k FROM t WHERE d = 0)"), "k\n");
    let within_with =
        "WITH w AS (SELECT k FROM t WHERE d > (SELECT MIN(d) FROM t)) SELECT k FROM w WHERE k = (SELECT MIN(k) FROM w)";
    assert_eq!(rows(within_with), "k\n2\n");
    let above_with = "WITH w AS (SELECT k, MAX(d) AS d FROM t GROUP BY k) SELECT b.k FROM w a, w b WHERE a.k = (SELECT \
                      MIN(k) FROM t) AND b.k = (SELECT MAX(k) FROM t)";
    assert_eq!(rows(above_with), "k\n3\n");
}

#[test]
fn a_look_up_runs_after_the_subquery_that_gives_its_key() {
    let query = "CREATE TABLE days (d DATE NOT NULL) UNIQUE PRIMARY INDEX (d);
                 SELECT COUNT(*) FROM sale s JOIN days k ON k.d = s.sold WHERE s.sold = (SELECT MAX(sold) FROM sale);";
    assert_eq!(parameters(&plan_under(&["incremental_planning_rows=1"], query)), [":%SSQ1", ":%SSQ2"]);
}

#[test]
fn the_chosen_plan_prints_with_its_subquery() {
    let catalog = inputs("").catalog().unwrap();
    let planned = Planner::default()
        .plan_text(&catalog, "SELECT id FROM sale WHERE item > (SELECT MAX(item) FROM item)")
        .unwrap();
    let sql = spoolcast::sql::print(&planned.chosen(), &catalog, spoolcast::sql::Dialect::Teradata).unwrap();
    assert!(sql.contains("MAX(") && !sql.contains("SSQ"), "{sql}");
}
