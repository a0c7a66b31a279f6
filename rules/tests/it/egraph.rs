//! The e-graph as egg's users meet it, and the derivations of its plans.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use spoolcast_algebra::Query;
use spoolcast_catalog::Catalog;
use spoolcast_rules::egg::rewrite;
use spoolcast_rules::{RuleSet, Search, SearchError, Selection};

use crate::sizes;

const KEYS: &str = "SELECT h.city FROM sale s JOIN shop h ON h.id = NULLIF(s.shop, 0)
    JOIN upload u ON u.item = CASE WHEN s.amount > 5 THEN s.item END WHERE s.id * 1 = 9";

fn bound(sql: &str) -> (Catalog, Query) {
    let catalog = spoolcast_sql::catalog(include_str!("../schema.sql")).unwrap();
    let query = spoolcast_sql::query(&catalog, sql).unwrap();
    (catalog, query)
}

#[test]
fn a_statement_has_the_same_plans_packed_explained_and_spelled_out() {
    let rules = RuleSet::new(Selection::All);
    let cases = [include_str!("../cases/joins.sql"), include_str!("../cases/aggregation.sql"), KEYS].join("\n\n");
    for sql in cases.replace("\r\n", "\n").split("\n\n").filter(|sql| !sql.trim().is_empty()) {
        let (catalog, query) = bound(sql.trim());
        let search = Search::new(&catalog, &rules, &sizes);
        let packed = search.run(query.clone()).unwrap().space.rels;
        assert_eq!(search.run_explained(query.clone()).unwrap().0.space.rels.members, packed.members, "{sql}");
        let spelled = search.open(query).unwrap().saturate(&[]).finish().unwrap().space.rels;
        assert_eq!(
            (spelled.classes.len(), spelled.members.len()),
            (packed.classes.len(), packed.members.len()),
            "{sql}"
        );
    }
}

#[test]
fn a_rewrite_of_a_scalar_reaches_the_plan() {
    let (catalog, query) = bound(KEYS);
    let rules = RuleSet::new(Selection::Teradata);
    let exploration = Search::new(&catalog, &rules, &sizes).open(query).unwrap();
    let outcome = exploration.saturate(&[rewrite!("times-one"; "(* ?x 1)" => "?x")]).finish().unwrap();
    let plan = outcome.space.extract(|_| 0).to_string();
    assert!(plan.contains("s.id = 9"), "{plan}");
}

#[test]
fn a_rewrite_that_changes_columns_or_makes_no_sense_is_named() {
    let (catalog, query) = bound(KEYS);
    let rules = RuleSet::new(Selection::Teradata);
    for faulty in [
        rewrite!("faulty"; "(join inner ?on ?a ?b)" => "?a"),
        rewrite!("faulty"; "(join inner ?on ?a ?b)" => "(join inner true (filter ?on ?a) ?b)"),
        rewrite!("faulty"; "(filter ?c ?r)" => "(filter ?r ?c)"),
        rewrite!("faulty"; "(* ?x 1)" => "(is-null ?x)"),
    ] {
        let exploration = Search::new(&catalog, &rules, &sizes).open(query.clone()).unwrap();
        assert_eq!(exploration.saturate(&[faulty]).finish().unwrap_err(), SearchError::Mismatch("faulty"));
    }
}

#[test]
fn a_derivation_has_the_rules_of_its_own_plan() {
    let (catalog, query) = bound(KEYS);
    let rules = RuleSet::new(Selection::All);
    let (outcome, mut prover) = Search::new(&catalog, &rules, &sizes).run_explained(query).unwrap();
    let space = &outcome.space;
    let mut seen = BTreeSet::new();
    for seed in 0..200_usize {
        let choose = |class| FxBuildHasher.hash_one((seed, class)) as usize / 64 % space.rels.members(class).len();
        let plan = space.extract(choose).to_string();
        let steps = prover.derivation(space, choose);
        // A rule counts as often as it is applied, less as often as that is undone.
        let net = |name: &str| -> i32 {
            steps.iter().filter(|step| step.firing.rule == name).map(|step| if step.is_reversed { -1 } else { 1 }).sum()
        };
        let applied = [net("unwrap-nullif-key"), net("unwrap-case-key")];
        assert_eq!(applied, ["NULLIF", "CASE"].map(|word| i32::from(!plan.contains(word))), "{plan}{steps:#?}");
        seen.insert(applied);
    }
    assert_eq!(seen.len(), 4, "each subset of the two rewrites is a plan");
}
