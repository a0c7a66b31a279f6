//! Rule files: what their mistakes are called, and what their patterns match.

use spoolcast_rules::{RuleSet, Search, SearchError, Selection, StopReason, parse_rules};

use crate::sizes;

/// The text of a rule `r`, whose lines are given with `;` between them.
fn file(lines: &str) -> String {
    format!("rule r\n  {}", lines.replace("; ", "\n  "))
}

/// The normal form of a statement under that rule and the required ones, on one line.
fn normalized(lines: &str, sql: &str) -> String {
    let catalog = spoolcast_sql::catalog(include_str!("../schema.sql")).unwrap();
    let own = parse_rules(&file(&format!("stage normalize; {lines}"))).unwrap();
    let rules = RuleSet::new(Selection::None).with_all(&own);
    let query = Search::new(&catalog, &rules, &sizes).normalize(spoolcast_sql::query(&catalog, sql).unwrap()).unwrap();
    query.to_string().lines().map(str::trim).collect::<Vec<_>>().join(" / ")
}

fn condition(lines: &str, condition: &str) -> String {
    let plan = normalized(lines, &format!("SELECT id FROM sale WHERE {condition}"));
    plan.trim_start_matches("filter ").trim_end_matches(" / scan sale").replace("sale.", "")
}

#[test]
fn a_mistake_has_its_line_and_its_cause() {
    for (lines, line, cause) in [
        ("mach (not ?x)", 2, "there is no keyword `mach`; did you mean `match`?"),
        ("match (not ?x); replace (nott ?x)", 3, "there is no operator `nott`; did you mean `not`?"),
        ("match (is-null ?x); if (notnull ?x); replace false", 3, "no guard `notnull`; did you mean `not-null`?"),
        ("match (not ?x; replace ?x", 2, "a parenthesis is not closed"),
        ("match (not ?x)); replace ?x", 2, "a parenthesis is closed that was not opened"),
        ("match (not ?x) ?y; replace ?x", 2, "there are several"),
        ("match (not ?x); replace ?y", 3, "the pattern has no `?y`"),
        ("match (join ?on ?a ?b); replace ?a", 2, "is written `(join join-kind condition relation relation)`"),
        ("match (filter ?c ?r); replace (filter ?r ?c)", 3, "`?r` is a relation, but a condition belongs there"),
        ("match (filter ?c ?r); replace ?c", 3, "`?c` is a condition, but a relation belongs there"),
        ("match (not x); replace true", 2, "a variable starts with `?`"),
        ("match (!= ?a ?b); replace true", 2, "is written `<>`"),
        ("match (like ?x 'a b'); replace true", 2, "a text is not closed"),
        ("match (* ?x ?n); if (> ?n 0); replace ?x", 3, "write `(holds (> ?n 0))`"),
        ("summary Drops it.\n    iff (pure ?x); match (not ?x); replace ?x", 3, "no keyword `iff`"),
        ("match ?x; replace ?x", 2, "a pattern starts with an operator"),
        ("match (?op ?a ?b); replace true", 2, "write `(compare ?op ?a ?b)`"),
        ("match (not ?xs...); replace true", 2, "the list `?xs...` belongs among the arguments"),
        ("match (or ?xs...); replace (not ?xs...)", 3, "the list `?xs...` belongs among the arguments"),
        ("match (and ?a... ?b... ?c...); replace true", 2, "may have two lists"),
        ("match (fold ?x); replace ?x", 2, "cannot be matched"),
        ("match (not ?x); replace (pure ?x)", 3, "`pure` is a guard"),
        ("match (not ?x); summary Nothing.", 2, "this `match` has no `replace`"),
        ("match (not ?x); replace ?x; if (pure ?x)", 4, "`if` belongs after a `match`"),
        ("match (not ?x); replace ?x; match (filter ?c ?r); replace ?r", 4, "both relations and scalars"),
        ("stage sometimes; match (not ?x); replace ?x", 2, "there is no stage `sometimes`"),
        ("before SELECT 1; match (not ?x); replace ?x", 2, "`before` and `after` come together"),
        ("summary Nothing.", 1, "the rule has no `match`"),
        ("match (not ?x); replace ?x; rule r; match (not ?x); replace ?x", 4, "already has a rule `r`"),
    ] {
        let error = parse_rules(&file(lines)).unwrap_err();
        assert!(error.line == line && error.cause.contains(cause), "{lines}: {error}");
    }
    let deep = format!("match {}?x{}", "(not ".repeat(100_000), ")".repeat(100_000));
    assert!(parse_rules(&file(&deep)).unwrap_err().cause.contains("deep at most"));
}

#[test]
fn a_comparison_matches_either_way_round_and_terms_in_any_order() {
    let flip = "match (< (abs ?x) ?y); replace (and (< ?x ?y) (< (negate ?x) ?y))";
    assert_eq!(condition(flip, "shop > ABS(item)"), "shop > item AND shop > -item");
    assert_eq!(condition(flip, "ABS(item) < 5"), "item < 5 AND -item < 5");
    let absorb = "match (and (not (is-null ?x)) (= ?x ?y) ?rest...); replace (and (= ?x ?y) ?rest...)";
    assert_eq!(condition(absorb, "item = 2 AND shop = 1 AND item IS NOT NULL"), "item = 2 AND shop = 1");
    assert!(condition(absorb, "item = 2 AND shop IS NOT NULL").contains("IS NOT NULL"));
}

#[test]
fn the_first_of_two_lists_takes_the_terms_that_pass_its_guards() {
    let push = "match (join inner (and ?own... ?others...) ?a ?b); where (reads-only ?own... ?a); \
        replace (join inner (and ?others...) (filter (and ?own...) ?a) ?b)";
    assert_eq!(
        normalized(push, "SELECT 1 FROM sale s JOIN shop h ON item = 1 AND size = 2 AND amount = 3 AND h.id = shop"),
        "project 1 / inner join on h.id = s.shop / filter h.size = 2 / scan shop AS h / \
         filter s.item = 1 AND s.amount = 3.00 / scan sale AS s"
    );
}

#[test]
fn no_pattern_copies_or_moves_a_random_number_or_unshields_what_can_fail() {
    let fires = |lines: &str, sql: &str| normalized(lines, sql) != normalized("match (sign 9); replace 1", sql);
    let double = "match (* ?x 2); replace (+ ?x ?x)";
    let cancel = "match (- ?x ?x); replace 0";
    let unshield = "match (case ?when ?then ?else); replace (coalesce ?then ?else)";
    let reorder = "match (coalesce ?x ?y); where (column ?x); replace (coalesce ?y 0 1)";
    let compare = "match (- ?x ?y); where (is ?x ?y); replace 0";
    let sink = "match (filter ?c (join inner ?on ?a ?b)); replace (join inner ?on (filter ?c ?a) ?b)";
    for (lines, template, safe, unsafe_) in [
        (double, "SELECT $ * 2 FROM sale", "item", "RANDOM(1, 9)"),
        (cancel, "SELECT $ - $ FROM sale", "item", "CAST(mine(item) AS INTEGER)"),
        (unshield, "SELECT CASE WHEN item <> 0 THEN $ ELSE 0 END FROM sale", "shop", "shop / item"),
        (reorder, "SELECT COALESCE(item, $) FROM sale", "shop", "1 / shop"),
        (compare, "SELECT $ - $ FROM sale", "item", "CAST(mine(item) AS INTEGER)"),
        (sink, "SELECT 1 FROM sale JOIN shop ON size = item WHERE $ > 1", "amount", "RANDOM(1, 9)"),
    ] {
        assert!(fires(lines, &template.replace('$', safe)), "{lines}");
        assert!(!fires(lines, &template.replace('$', unsafe_)), "{lines}");
    }
}

#[test]
fn a_replacement_that_lacks_a_column_is_not_made() {
    let sql = "SELECT city FROM sale JOIN shop ON size = item";
    for replacement in ["(filter ?on ?a)", "(join inner ?on ?a ?a)", "(join inner true ?a (filter ?on ?b))", "unit"] {
        let plan = normalized(&format!("match (join inner ?on ?a ?b); replace {replacement}"), sql);
        assert_eq!(plan, "inner join on shop.size = sale.item / scan sale / scan shop", "{replacement}");
    }
}

#[test]
fn a_costed_pattern_offers_each_place_alone_and_all_together() {
    let catalog = spoolcast_sql::catalog(include_str!("../schema.sql")).unwrap();
    let rules = RuleSet::of(parse_rules(&file("match (* ?x 1); replace ?x")).unwrap());
    let query = spoolcast_sql::query(&catalog, "SELECT id FROM sale WHERE id * 1 > item * 1 AND shop * 1 = 2").unwrap();
    let space = Search::new(&catalog, &rules, &sizes).run(query).unwrap().space;
    assert_eq!(space.rels.members(space.root).len(), 8);
}

#[test]
fn a_rule_without_end_is_stopped_and_named() {
    let catalog = spoolcast_sql::catalog(include_str!("../schema.sql")).unwrap();
    let query = spoolcast_sql::query(&catalog, "SELECT id FROM sale WHERE item + shop > 3").unwrap();
    for lines in [
        "stage normalize; match (+ ?x ?y); replace (+ ?y ?x)",
        "stage normalize; match (+ ?x ?y); replace (+ (+ ?x ?y) 0)",
        "stage normalize; match (filter ?c ?r); replace (append (filter ?c ?r) (filter false ?r))",
        "stage derive; match (filter ?c ?r); replace (append (filter ?c ?r) (filter false ?r))",
    ] {
        let rules = RuleSet::of(parse_rules(&file(lines)).unwrap());
        let error = Search::new(&catalog, &rules, &sizes).run(query.clone()).unwrap_err();
        assert_eq!(error, SearchError::Endless("r"), "{lines}");
    }
}

#[test]
fn a_pattern_with_too_many_ways_to_match_is_cut_short() {
    let catalog = spoolcast_sql::catalog(include_str!("../schema.sql")).unwrap();
    let terms: Vec<String> = (0..40).map(|n| format!("item <> {n}")).collect();
    let query = spoolcast_sql::query(&catalog, &format!("SELECT id FROM sale WHERE {}", terms.join(" AND "))).unwrap();
    let lines = "match (filter (and ?a ?b ?c ?d ?e ?f ?rest...) ?r); where (literal ?a); replace ?r";
    let rules = RuleSet::of(parse_rules(&file(lines)).unwrap());
    assert_eq!(Search::new(&catalog, &rules, &sizes).run(query).unwrap().record.stop_reason, StopReason::SizeLimit);
}

#[test]
fn a_rule_that_adds_no_node_is_still_behind_the_plan() {
    let catalog = spoolcast_sql::catalog(include_str!("../schema.sql")).unwrap();
    let rules = RuleSet::of(parse_rules(&file("match (aggregate ?distinct ?rows); replace ?rows")).unwrap());
    let query = spoolcast_sql::query(&catalog, "SELECT DISTINCT item FROM sale").unwrap();
    let outcome = Search::new(&catalog, &rules, &sizes).run(query).unwrap();
    assert_eq!(outcome.space.extract(|_| 0).to_string(), "scan sale\n");
    assert_eq!(outcome.record.rules_behind(&outcome.space, |_| 0).map(|rule| rule.name).collect::<Vec<_>>(), ["r"]);
}
