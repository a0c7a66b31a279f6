//! The library under the harness, and the harness under test. `spoolcast rules check` does the same with more cases.

use itertools::Itertools;
use rayon::prelude::*;
use spoolcast_algebra::{Id, Symbols, Tree};
use spoolcast_model::steps::{Access, JoinMethod};
use spoolcast_replay::{Harness, Property, Verdict, WRONG_RULES};
use spoolcast_rules::{On, RENESTING, Rewrite, Rule, RuleSet, Search, Selection, library};
use strum::VariantArray;

use crate::Fixture;

const QUICK: Harness = Harness { cases: 100, seed: 0, shrink: true };

fn assert_passed(verdict: &Verdict) {
    let counterexample = verdict.counterexample.iter().join("");
    assert!(verdict.passed(), "{} fired on rows {} times\n{counterexample}", verdict.name, verdict.fired_with_rows);
}

#[test]
fn every_rule_is_sound_and_needs_each_of_its_guards() {
    let thorough = Harness { cases: 500, shrink: false, ..QUICK };
    let needless_guards = |rule: Rule| {
        let verdict = QUICK.check(rule);
        assert_passed(&verdict);
        let guards = verdict.guards.into_iter().filter(|guard| thorough.check_without(rule, guard).is_none());
        guards.map(|guard| (rule.name, guard)).collect_vec()
    };
    let survivors: Vec<_> =
        library().chain([RENESTING]).collect_vec().into_par_iter().flat_map(needless_guards).collect();
    assert_eq!(survivors, []);
}

#[test]
fn the_whole_pipeline_keeps_results() {
    for property in [Property::Members, Property::PrintedSql, Property::PlainSqlite] {
        assert_passed(&Harness { cases: 400, ..QUICK }.check_property(property));
    }
}

#[test]
fn every_physical_operator_replays_to_the_right_rows() {
    let verdict = Harness { cases: 1_000, ..QUICK }.check_property(Property::LosingPlans);
    assert_passed(&verdict);
    // A rowid join is a step of its own kind.
    let methods = JoinMethod::VARIANTS
        .iter()
        .filter(|&&method| method != JoinMethod::RowId)
        .map(|method| format!("join {method} "));
    let others = "step RowIdJoin,step Sum global=false,step Sum global=true,step Rollup,step Window global=false,\
        step Window global=true,step Top,step Sample,step NullCheck,access join_index,access covering,spool Hashed,\
        spool Duplicated,spool Owner,spool split,spool distinct Equal,spool distinct Identical,loop,\
        step Dispatch,join n-way,join on a group of AMPs";
    let wanted = methods
        .chain(Access::VARIANTS.iter().map(|access| format!("access {access}")))
        .chain(others.split(',').map(String::from));
    let missing = wanted.filter(|wanted| !verdict.exercised.iter().any(|met| met.starts_with(wanted))).collect_vec();
    assert!(missing.is_empty(), "no plan had {missing:?}");

    let has = |feature: &str| verdict.exercised.iter().any(|met| met == feature);
    assert!(has("table in place merge (policy=teradata)"));
    for lifted in ["table in place product", "table beside a duplicate translated"] {
        assert!(has(&format!("{lifted} (policy=none)")), "no plan had {lifted}");
    }
    assert!(has("table in place translated (policy=none)"));
}

#[test]
fn the_wrong_rules_are_caught_on_any_seed() {
    for (&rule, seed) in WRONG_RULES.iter().cartesian_product(0..4) {
        let counterexample = Harness { seed, shrink: false, ..Harness::default() }.check(rule).counterexample;
        let counterexample = counterexample.unwrap_or_else(|| panic!("{} survives seed {seed}", rule.name));
        assert!(counterexample.difference.starts_with("Expected"), "{counterexample}");
    }
}

#[test]
fn a_counterexample_shrinks_to_the_rows_that_it_needs() {
    for (name, most_rows) in [("filter-below-top", 5), ("count-bug", 5), ("odd-is-one", 1), ("drop-top-hundred", 105)] {
        let &rule = WRONG_RULES.iter().find(|rule| rule.name == name).unwrap();
        let counterexample = Harness::default().check(rule).counterexample.unwrap();
        assert!(counterexample.sql.matches("INSERT").count() <= most_rows, "{counterexample}");
    }
}

#[test]
fn a_rule_that_never_fires_or_has_a_faulty_shape_fails() {
    let idle = Rule::new("idle", "Does nothing.", On::FILTER, Rewrite::Normalize(|_, _| None));
    let verdict = QUICK.check(idle);
    assert!(!verdict.passed() && verdict.counterexample.is_none());
    let counterexample = QUICK.check(idle.shapes(&["SELECT a.nope FROM t1 a"])).counterexample.unwrap();
    assert!(counterexample.difference.contains("nope"), "{counterexample}");
}

/// In the first branch one deriving rule lets the self-join go, which leaves a projection where the next looks for a join.
#[test]
fn a_derived_term_never_replaces_the_columns_of_a_projection() {
    let mut fixture = Fixture::new(
        "CREATE MULTISET TABLE t (k INTEGER NOT NULL, i INTEGER, j INTEGER, f INTEGER, w INTEGER, x INTEGER, s INTEGER)
           UNIQUE PRIMARY INDEX (k) UNIQUE INDEX (w)",
        &[("t", "7, 1, 1, 7, 5, 2, 1")],
    );
    let sql = "SELECT a.i, a.f FROM t a JOIN t b ON a.f = b.k
        JOIN (SELECT i, j, w FROM t UNION ALL SELECT i, j, w FROM t WHERE j = 1) c ON a.w = c.w AND a.x > a.s AND a.i = c.j
        WHERE c.i = 1";
    let rules = RuleSet::new(Selection::All);
    let sizes = |_: &Symbols, _: &Tree, _: Id| 100.0;
    let query = spoolcast_sql::query(&fixture.catalog, sql).unwrap();
    let outcome = Search::new(&fixture.catalog, &rules, &sizes).run(query).unwrap();
    for choice in 0..20 {
        let plan = outcome.plan_using("push-join-into-union", choice).unwrap();
        assert_eq!(fixture.database.run(&fixture.catalog, &plan).unwrap().to_string(), "(1, 7)\n(1, 7)", "{plan}");
    }
}

/// The harness makes no strings of bytes.
#[test]
fn unnesting_tells_apart_equal_byte_strings_of_different_lengths() {
    let mut fixture = Fixture::new(
        "CREATE MULTISET TABLE tag (id INTEGER, code VARBYTE(4)); CREATE MULTISET TABLE shelf (n INTEGER)",
        &[("tag", "1, '07'XB; 2, '0700'XB"), ("shelf", "5")],
    );
    let sql = "SELECT id, (SELECT MAX(CASE WHEN n > 0 THEN tag.code END) FROM shelf) FROM tag ORDER BY id";
    let rules = RuleSet::new(Selection::None);
    let sizes = |_: &Symbols, _: &Tree, _: Id| 1.0;
    let query = spoolcast_sql::query(&fixture.catalog, sql).unwrap();
    let unnested = Search::new(&fixture.catalog, &rules, &sizes).normalize(query).unwrap();
    assert!(unnested.to_string().contains("BYTES(tag.code)"), "{unnested}");
    let answer = fixture.database.run(&fixture.catalog, &unnested).unwrap();
    assert_eq!(answer.to_string(), "(1, '07'XB)\n(2, '0700'XB)");
}
