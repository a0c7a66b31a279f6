//! A gain comes from a better plan, never from a smaller guess at the same rows.

use spoolcast::model::Cardinalities;
use spoolcast::model::steps::Op;
use spoolcast::replay::Harness;
use spoolcast::rules::{RuleSet, Selection, StopReason, library};
use spoolcast::{Catalog, Change, Planned, Planner};

const CASES: Harness = Harness { cases: 25, seed: 0, shrink: false };

fn rows(planned: &Planned) -> f64 {
    planned.prepared.rows(planned.space.root)
}

fn are_close(a: f64, b: f64) -> bool {
    (a / b - 1.0).abs() < 0.01
}

fn catalog(ddl: &str, changes: &[(&str, &str)]) -> Catalog {
    let mut catalog = spoolcast::sql::catalog(ddl).unwrap();
    for (key, value) in changes {
        Change::parse(key, value).unwrap().apply(&mut catalog).unwrap();
    }
    catalog
}

#[test]
fn every_rewrite_is_priced_on_the_rows_of_the_statement_as_written() {
    let planner = Planner::new(Selection::All);
    let mut rewritten = 0;
    for (catalog, sql) in library().flat_map(|rule| CASES.statements(rule)) {
        let Ok(found) = planner.optimize_text(&catalog, &sql) else { continue };
        rewritten += usize::from(found.is_rewritten());
        assert!(are_close(rows(&found.best), rows(&found.as_written)), "{sql}\n{}", found.sql);
    }
    assert!(rewritten > 100, "only {rewritten} statements were rewritten");
}

/// Here nothing makes the estimates agree but the estimator itself.
#[test]
fn a_rule_that_only_restates_a_test_keeps_the_estimate() {
    for name in ["move-translate", "move-cast", "turn-year-into-range", "turn-day-into-range"] {
        let rule = RuleSet::named(name).unwrap();
        let with_rule = Planner::with_rules(RuleSet::new(Selection::Teradata).with(rule));
        let mut compared = 0;
        for (catalog, sql) in CASES.statements(rule) {
            let query = spoolcast::sql::query(&catalog, &sql).unwrap();
            let trial = with_rule.search(&catalog, |search| search.trial(query.clone(), None, 0));
            let Some(restated) = trial.rewritten.unwrap() else { continue };
            let [before, after] = [query, restated].map(|query| Planner::default().plan(&catalog, query).unwrap());
            assert!(are_close(rows(&before), rows(&after)), "{name}: {} for {}: {sql}", rows(&after), rows(&before));
            compared += 1;
        }
        assert!(compared >= 3, "{name} fired only {compared} times");
    }
}

const PAIR: &str = "CREATE MULTISET TABLE trip (id INT NOT NULL, rider INT NOT NULL, fare INT, tip INT);
    CREATE MULTISET TABLE rider (id INT NOT NULL, age INT, town INT);";

#[test]
fn a_term_that_the_join_implies_does_not_shrink_it() {
    let sizes =
        [("trip.rows", "1e8"), ("trip.rider.distinct", "1e6"), ("rider.rows", "1e6"), ("rider.id.distinct", "1e6")];
    let catalog = catalog(PAIR, &sizes);
    let planner = Planner::with_rules(RuleSet::new(Selection::Teradata).only(|rule| rule.name != "derive-from-or"));
    let estimate = |condition: &str| {
        let sql = format!("SELECT t.id FROM trip t JOIN rider r ON t.rider = r.id WHERE {condition}");
        rows(&planner.plan_text(&catalog, &sql).unwrap())
    };
    let either = "((t.fare = 1 AND r.age = 2) OR (t.tip = 3 AND r.town = 4))";
    for (stated, implied) in [
        ("t.rider MOD 8 = 3", "r.id MOD 8 = 3"),
        ("t.rider MOD 8 = 3 AND r.age = 30", "r.id MOD 8 = 3"),
        (either, "(t.fare = 1 OR t.tip = 3)"),
    ] {
        let (alone, with_implied) = (estimate(stated), estimate(&format!("{stated} AND {implied}")));
        assert!(are_close(alone, with_implied), "{implied}: {with_implied} for {alone}");
    }
    assert!(estimate("t.rider MOD 8 = 3 AND r.id MOD 7 = 3") < 0.5 * estimate("t.rider MOD 8 = 3"));
}

#[test]
fn a_smaller_guess_below_a_join_is_no_gain() {
    let sizes =
        [("trip.rows", "9e8"), ("trip.rider.distinct", "2e7"), ("rider.rows", "4e7"), ("rider.id.distinct", "4e7")];
    let catalog = catalog(PAIR, &sizes);
    for condition in [
        "t.fare + 1 IN (2, 3)",
        "CASE WHEN t.fare > 0 THEN 'Y' WHEN t.tip > 0 THEN 'Y' ELSE 'N' END = 'N'",
        "r.id MOD 1000 <> 3",
        "t.fare NOT IN (SELECT age FROM rider)",
    ] {
        let sql = format!("SELECT t.id, r.age FROM trip t JOIN rider r ON t.rider = r.id WHERE {condition}");
        let found = Planner::new(Selection::All).optimize_text(&catalog, &sql).unwrap();
        assert!(!found.is_rewritten(), "{}: {}", found.gain(), found.sql);
    }
}

#[test]
fn what_teradata_does_itself_is_no_gain() {
    let ddl = "CREATE TABLE visit (id INT, on_day DATE) PRIMARY INDEX (id)
          PARTITION BY RANGE_N(on_day BETWEEN DATE '2021-01-01' AND DATE '2024-12-31' EACH INTERVAL '1' MONTH);
        CREATE TABLE plain (code VARCHAR(9) CHARACTER SET LATIN, n INT) PRIMARY INDEX (code);
        CREATE TABLE wide (code VARCHAR(9) CHARACTER SET UNICODE, n INT) PRIMARY INDEX (code);";
    let catalog = catalog(ddl, &[("visit.rows", "1e9"), ("plain.rows", "1e8"), ("wide.rows", "1e8")]);
    let in_place = "SELECT p.n, w.n FROM plain p JOIN wide w ON p.code = w.code";
    for sql in [
        "SELECT id FROM visit WHERE on_day - 3 >= DATE '2024-11-01'",
        "SELECT id FROM visit WHERE on_day + INTERVAL '1' MONTH >= DATE '2024-11-01'",
        "SELECT on_day FROM visit WHERE id + 1 = 5",
        in_place,
    ] {
        assert!(!Planner::new(Selection::All).optimize_text(&catalog, sql).unwrap().is_rewritten(), "{sql}");
    }
    let steps = Planner::default().plan_text(&catalog, in_place).unwrap().plan().steps;
    assert!(steps.iter().all(|step| step.op != Op::Retrieve), "neither table is spooled");
}

#[test]
fn a_search_that_leaves_combinations_untried_says_so() {
    let catalog = catalog(PAIR, &[]);
    let stop_reason = |joins: usize| {
        let join = |at| format!(" JOIN rider r{at} ON r{at}.id = COALESCE(t.fare, {at})");
        let sql = format!("SELECT t.id FROM trip t{}", (0..joins).map(join).collect::<String>());
        Planner::new(Selection::All).optimize_text(&catalog, &sql).unwrap().best.search().stop_reason
    };
    assert_eq!([stop_reason(1), stop_reason(3)], [StopReason::Saturated, StopReason::CombinationLimit]);
}

#[test]
fn an_injected_size_lands_on_one_relation() {
    let catalog = catalog(PAIR, &[("trip.rows", "1e7"), ("trip.rider.distinct", "50"), ("rider.rows", "50")]);
    let planner = Planner::default();
    let grouped = planner.plan_text(&catalog, "SELECT SUM(t.fare) FROM trip t, rider r WHERE t.rider = r.id").unwrap();
    let joins = grouped.outline().classes.into_iter().filter(|class| class.aliases.len() == 2 && class.is_join);
    assert_eq!(joins.map(|class| class.rows).collect::<Vec<_>>(), [1e7], "not the join of the early groups");

    let twice = "SELECT t.id FROM trip t WHERE t.tip = 1 UNION ALL SELECT t.id FROM trip t WHERE t.tip > 1";
    let mut sizes = Cardinalities::default();
    sizes.set_rows(["t"], 7.0);
    let error = planner.inject(&planner.plan_text(&catalog, twice).unwrap(), &sizes).err().unwrap();
    assert!(error.to_string().contains("`t` stands for more than one relation"), "{error}");
}
