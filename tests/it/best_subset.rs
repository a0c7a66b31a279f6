//! Each place where a rule applies is weighed on its own, so no choice of rewrites by hand beats the search.

use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spoolcast::rules::{Selection, StopReason};
use spoolcast::{Catalog, Change, Planner};

/// The types of a hub's key and of a spoke's, their join as written, and the same with a rule applied by hand.
const KEYS: [[&str; 4]; 4] = [
    [
        "FLOAT",
        "INTEGER",
        "$hub = $spoke",
        "$spoke = CASE WHEN $hub BETWEEN -2147483648 AND 2147483647 AND $hub MOD 1 = 0 THEN CAST($hub AS INTEGER) END",
    ],
    [
        "INTEGER",
        "FLOAT",
        "$hub = $spoke",
        "$hub = CASE WHEN $spoke BETWEEN -2147483648 AND 2147483647 AND $spoke MOD 1 = 0 THEN CAST($spoke AS INTEGER) END",
    ],
    ["INTEGER", "INTEGER", "NULLIF($hub, -1) = $spoke", "$hub = $spoke AND $hub <> -1"],
    ["INTEGER", "INTEGER", "$hub = NULLIF($spoke, -1)", "$hub = $spoke AND $spoke <> -1"],
];

#[derive(Clone, Debug)]
struct Spoke {
    key: [&'static str; 4],
    join: &'static str,
    rows: u64,
}

fn rows() -> impl Strategy<Value = u64> {
    (3..=9_u32).prop_map(|digits| 10_u64.pow(digits))
}

fn spoke() -> impl Strategy<Value = Spoke> {
    let joins = prop::sample::select(&["JOIN", "JOIN", "LEFT JOIN"][..]);
    (prop::sample::select(&KEYS[..]), joins, rows()).prop_map(|(key, join, rows)| Spoke { key, join, rows })
}

fn catalog(hub_rows: u64, spokes: &[Spoke]) -> Catalog {
    let keys = spokes.iter().enumerate().map(|(n, spoke)| format!("k{n} {} NOT NULL", spoke.key[0])).join(", ");
    let mut ddl = format!("CREATE MULTISET TABLE hub (id INTEGER NOT NULL, {keys}) PRIMARY INDEX (k0);");
    let mut sizes = vec![("hub.rows".to_string(), hub_rows)];
    for (n, Spoke { key, rows, .. }) in spokes.iter().enumerate() {
        ddl += &format!("CREATE MULTISET TABLE s{n} (k {} NOT NULL, v INTEGER) UNIQUE PRIMARY INDEX (k);", key[1]);
        sizes.extend([(format!("s{n}.rows"), *rows), (format!("hub.k{n}.distinct"), hub_rows.min(*rows))]);
    }
    let mut catalog = spoolcast::sql::catalog(&ddl).unwrap();
    for (key, value) in sizes {
        Change::parse(&key, &value.to_string()).unwrap().apply(&mut catalog).unwrap();
    }
    catalog
}

fn statement(spokes: &[Spoke], rewritten: &[usize]) -> String {
    let columns = (0..spokes.len()).map(|n| format!(", s{n}.v")).join("");
    let mut joins = spokes.iter().enumerate().map(|(n, Spoke { key, join, .. })| {
        let on = if rewritten.contains(&n) { key[3] } else { key[2] };
        format!("{join} s{n} ON {}", on.replace("$hub", &format!("hub.k{n}")).replace("$spoke", &format!("s{n}.k")))
    });
    format!("SELECT hub.id{columns} FROM hub {}", joins.join(" "))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 60,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_plan_is_no_dearer_than_any_subset_by_hand(hub_rows in rows(), spokes in prop::collection::vec(spoke(), 2..=4)) {
        let catalog = catalog(hub_rows, &spokes);
        let searched = Planner::new(Selection::All).plan_text(&catalog, &statement(&spokes, &[])).unwrap().search();
        prop_assert_eq!(searched.stop_reason, StopReason::Saturated);
        for subset in (0..spokes.len()).powerset() {
            let sql = statement(&spokes, &subset);
            let by_hand = Planner::default().plan_text(&catalog, &sql).unwrap().search().objective;
            // The statement by hand is estimated anew, and `<> -1` takes a row off each estimate.
            prop_assert!(searched.objective <= by_hand * 1.002, "{} against {by_hand} for {sql}", searched.objective);
        }
    }
}

/// Each firing of such a rule copies the other joins, so that no class holds two of the rewrites by itself.
#[test]
fn a_rule_that_copies_is_applied_throughout_a_block() {
    let ddl = "CREATE MULTISET TABLE trip (id INT NOT NULL, start INT, finish INT) UNIQUE PRIMARY INDEX (id);
        CREATE MULTISET TABLE place (id INT NOT NULL, v INT) UNIQUE PRIMARY INDEX (id);";
    let mut catalog = spoolcast::sql::catalog(ddl).unwrap();
    let keys = ["start", "finish"];
    let of_keys = keys.map(|key| [format!("trip.{key}.distinct=1e6"), format!("trip.{key}.nulls=0.5")]);
    for change in ["trip.rows=4e8", "place.rows=1e8"].into_iter().chain(of_keys.iter().flatten().map(String::as_str)) {
        let (key, value) = change.split_once('=').unwrap();
        Change::parse(key, value).unwrap().apply(&mut catalog).unwrap();
    }
    let joins = (0..6).map(|n| format!("LEFT JOIN place p{n} ON p{n}.id = trip.{}", keys[n % 2])).join(" ");
    let sql = format!("SELECT {} FROM trip {joins}", (0..6).map(|n| format!("p{n}.v")).join(", "));
    let gain = Planner::new(Selection::All).optimize_text(&catalog, &sql).unwrap().gain();
    assert!(gain > 0.95, "{gain}");
}
