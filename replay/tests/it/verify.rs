//! The verdicts of `verify`, on pairs that each turn on one thing.

use spoolcast_algebra::{Id, Symbols, Tree};
use spoolcast_catalog::Catalog;
use spoolcast_replay::Database;
use spoolcast_replay::verify::{Difference, Pair, Verdict, Verification};
use spoolcast_rules::{RuleSet, Search, Selection};

fn catalog() -> Catalog {
    spoolcast_sql::catalog(include_str!("verify/tables.sql")).unwrap()
}

fn verify(old: &str, new: &str) -> Verification {
    let catalog = catalog();
    let [old, new] = [old, new].map(|sql| spoolcast_sql::query(&catalog, sql).unwrap());
    let (rules, sizes) = (RuleSet::new(Selection::All), |_: &Symbols, _: &Tree, _: Id| 100.0);
    Pair::new(&catalog, &old, &new).verify(Search::new(&catalog, &rules, &sizes), 1)
}

/// The pairs of a file: a line of what is expected, then the old statement and the new one.
fn pairs(text: &str) -> impl Iterator<Item = [&str; 3]> {
    text.split("\n\n").map(|pair| pair.lines().collect::<Vec<_>>().try_into().unwrap())
}

#[test]
fn equivalent_pairs_are_proved_by_the_rule_that_they_need() {
    for [rule, old, new] in pairs(include_str!("verify/equivalent.txt")) {
        let found = verify(old, new);
        assert_eq!(found.verdict, Verdict::Equivalent, "{old}\n{new}\n{found}");
        assert!(
            found.proof.iter().flat_map(|proof| &proof.steps).any(|step| step.rule == rule),
            "{old}\n{new}\n{found}"
        );
    }
}

#[test]
fn different_pairs_are_refuted_on_few_rows_whose_inserts_show_it() {
    let catalog = catalog();
    for [most_rows, old, new] in pairs(include_str!("verify/different.txt")) {
        let found = verify(old, new);
        let rows = found.counterexample.as_ref().unwrap_or_else(|| panic!("{old}\n{new}\n{found}"));
        assert_eq!((found.verdict, rows.difference), (Verdict::Different, Difference::Rows), "{old}\n{new}\n{found}");
        assert!(rows.inserts().len() <= most_rows.parse().unwrap(), "{old}\n{new}\n{found}");

        let [before, after] = [old, new].map(|statement| {
            let mut database = Database::default();
            let mut run = |sql: &str| database.run(&catalog, &spoolcast_sql::query(&catalog, sql).unwrap()).unwrap();
            rows.inserts().iter().for_each(|insert| _ = run(insert));
            let answer = run(statement);
            let target = spoolcast_sql::query(&catalog, statement).unwrap().target();
            target.map_or(answer, |table| database.contents(&catalog, table)).to_string()
        });
        assert_ne!(before, after, "{old}\n{new}\n{found}");
    }
}

#[test]
fn a_proof_names_only_the_assumptions_that_it_needs() {
    let assumptions = |old, new| verify(old, new).proof.unwrap().assumptions.join("; ");
    assert_eq!(assumptions("SELECT s.id FROM shop s JOIN town t ON t.id = s.town", "SELECT id FROM shop"), "");
    let soft = assumptions("SELECT hours FROM visit v JOIN shop s ON s.id = v.shop", "SELECT hours FROM visit");
    assert_eq!(soft, "the references declared WITH NO CHECK OPTION hold");
    assert!(assumptions("SELECT qty + 1 FROM sale", "SELECT 1 + qty FROM sale").contains("neither fails"));
}

#[test]
fn other_types_are_a_difference_even_where_the_values_are_proved_the_same() {
    let found = verify("SELECT COUNT(*) AS n FROM sale", "SELECT CAST(COUNT(*) AS BIGINT) FROM sale");
    assert_eq!(found.verdict, Verdict::Different);
    assert_eq!(found.type_differences, ["column 1 (`n`) is INTEGER in the old statement, and BIGINT in the new one"]);
    assert!(found.proof.is_some());
    assert_eq!(found.counterexample.unwrap().difference, Difference::Types);
}

#[test]
fn failures_orders_and_blanks_are_differences_of_their_own() {
    let difference = |old, new| verify(old, new).counterexample.unwrap().difference;
    let fails = difference("SELECT (SELECT MAX(qty) FROM sale)", "SELECT (SELECT qty FROM sale)");
    assert_eq!(fails, Difference::Failure);
    assert_eq!(difference("SELECT id FROM shop ORDER BY 1", "SELECT id FROM shop ORDER BY 1 DESC"), Difference::Order);
    assert_eq!(difference("SELECT id FROM shop ORDER BY 1", "SELECT id FROM shop"), Difference::Order);
    let open = verify("SELECT shop, qty FROM sale ORDER BY 1", "SELECT shop, qty FROM sale ORDER BY 1, 2");
    let open = open.counterexample.unwrap();
    assert_ne!(open.old.unwrap().rows, open.new.unwrap().rows);
    assert_eq!(difference("SELECT note FROM sale", "SELECT TRIM(TRAILING FROM note) FROM sale"), Difference::Blanks);
}

#[test]
fn rows_that_tie_are_a_counterexample_only_if_one_statement_has_no_choice() {
    // The oracle settles the ties of these in other ways, by the order in which each names its columns.
    let old = "SELECT qty, shop FROM sale QUALIFY ROW_NUMBER() OVER (ORDER BY sold) = 1";
    let new =
        "SELECT qty, shop FROM (SELECT TOP 1 shop, qty FROM sale WHERE shop = shop OR shop IS NULL ORDER BY sold) t";
    assert_ne!(verify(old, new).verdict, Verdict::Different);
    let one_of_them = "SELECT id FROM shop WHERE size > 0 QUALIFY ROW_NUMBER() OVER (ORDER BY size DESC) = 1";
    let all_of_them = "SELECT id FROM shop WHERE size > 0 AND size = (SELECT MAX(size) FROM shop)";
    assert_eq!(verify(one_of_them, all_of_them).counterexample.unwrap().difference, Difference::Ties);
    assert_eq!(verify("SELECT qty FROM sale SAMPLE 1", "SELECT TOP 1 qty FROM sale").verdict, Verdict::Unknown);
}

#[test]
fn a_counterexample_obeys_checks_partitions_and_references() {
    let found = verify("SELECT qty FROM stock WHERE qty IS NOT NULL", "SELECT qty FROM stock WHERE qty <> 500");
    let inserts = found.counterexample.unwrap().inserts();
    assert!(matches!(&inserts[..], [only] if only.contains("(500, DATE '1999-")), "{inserts:?}");
    // Only a row that breaks the check tells these apart.
    assert_ne!(
        verify("SELECT qty FROM stock WHERE qty > 0", "SELECT qty FROM stock WHERE qty > 9").verdict,
        Verdict::Different
    );

    let found = verify("SELECT hours FROM visit", "SELECT hours FROM visit WHERE hours > 0");
    let tables: Vec<_> = found.counterexample.unwrap().tables.iter().map(|table| table.name.to_string()).collect();
    assert_eq!(tables, ["town", "shop", "visit"]);
}

#[test]
fn what_is_neither_proved_nor_refuted_is_unknown_and_says_why() {
    let found = verify("SELECT RANDOM(1, 6) FROM shop", "SELECT RANDOM(1, 6) FROM shop");
    assert_eq!(found.verdict, Verdict::Unknown);
    assert_eq!(found.no_proof.as_deref(), Some("no rule speaks of a random number"));
    assert!(found.tried.obstacle.unwrap().contains("RANDOM"));
}

#[test]
fn a_counterexample_names_the_parameters_and_the_day() {
    let old = "SELECT qty FROM sale WHERE shop = :shop AND sold < CURRENT_DATE";
    let found = verify(old, &old.replace('<', "<=")).counterexample.unwrap().to_string();
    assert!(
        found.contains("(5, DATE '2020-03-31',") && found.contains("-- CURRENT_DATE is 2020-03-31.\n-- :shop is 5."),
        "{found}"
    );
}

#[test]
fn an_uppercase_column_holds_no_small_letters() {
    assert_ne!(verify("SELECT word FROM sign", "SELECT UPPER(word) FROM sign").verdict, Verdict::Different);
}

#[test]
fn one_item_that_a_long_list_lacks_is_found() {
    let items: Vec<_> = (1..=3_000).map(|item| (item * 7).to_string()).collect();
    for test in ["IN", "NOT IN"] {
        let [old, new] = [&items[..], &items[1..]]
            .map(|list| format!("SELECT qty FROM sale WHERE qty {test} ({})", list.join(", ")));
        assert_eq!(verify(&old, &new).verdict, Verdict::Different, "{test}");
    }
}
