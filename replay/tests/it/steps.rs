//! Replay can fail: plans that are corrupted give wrong answers.

use itertools::Itertools;
use spoolcast_algebra::{Id, Symbols, Tree, Value};
use spoolcast_model::physical::{Operator, Route, Rows};
use spoolcast_model::steps::Access;
use spoolcast_model::{Physical, Prepared};
use spoolcast_replay::{Error, Measured, Replayed};
use spoolcast_rules::{RuleSet, Search, Selection};

use crate::Fixture;

/// On 8 AMPs. Three rows of `a` in four have no `j`.
fn fixture() -> Fixture {
    let rows = |row: fn(u32) -> String| (1..=64).map(row).join(";");
    let mut fixture = Fixture::new(
        "CREATE TABLE a (k INTEGER, j INTEGER) PRIMARY INDEX (k); CREATE TABLE b (k INTEGER, j INTEGER) PRIMARY INDEX (k);",
        &[
            ("a", &rows(|k| format!("{k}, {}", if k % 4 == 0 { (65 - k).to_string() } else { "NULL".into() }))),
            ("b", &rows(|k| format!("{k}, {}", k % 3))),
        ],
    );
    fixture.catalog.system_mut().amps = 8;
    fixture
}

/// Replays a statement's cheapest plan after `change`.
fn replay(fixture: &Fixture, sql: &str, change: impl FnOnce(&mut Physical)) -> Result<Replayed, Error> {
    let Fixture { catalog, mut database } = fixture.clone();
    let (rules, query) = (RuleSet::new(Selection::Teradata), spoolcast_sql::query(&catalog, sql).unwrap());
    let space = Search::new(&catalog, &rules, &|_: &Symbols, _: &Tree, _: Id| 1.0).run(query).unwrap().space;
    let prepared = Prepared::new(space.into(), &catalog);
    let mut plan = prepared.extract(&catalog.system).unwrap();
    change(&mut plan);
    database.replay(&catalog, prepared.space(), &plan)
}

/// Gives the first redistributed spool another route.
fn reroute(route: Route) -> impl FnOnce(&mut Physical) {
    |plan| plan.spools.iter_mut().find(|spool| matches!(spool.route, Route::Hashed(_))).unwrap().route = route
}

const OUTER_JOIN: &str = "SELECT a.k, b.j FROM a LEFT JOIN b ON b.k = a.j";

#[test]
fn a_wrong_geography_gives_a_wrong_answer() {
    let mut fixture = fixture();
    let expected = fixture.run(OUTER_JOIN).unwrap();
    assert!(replay(&fixture, OUTER_JOIN, |_| ()).unwrap().answer.same_rows(&expected));
    let unmoved = replay(&fixture, OUTER_JOIN, reroute(Route::Local)).unwrap().answer;
    assert!(unmoved.rows.len() == 64 && !unmoved.same_rows(&expected));
    assert_eq!(replay(&fixture, OUTER_JOIN, reroute(Route::Duplicated)).unwrap().answer.rows.len(), 64 * 8);
}

#[test]
fn a_local_sum_over_scattered_groups_splits_them() {
    let (fixture, sql) = (fixture(), "SELECT j, COUNT(*) FROM b GROUP BY j");
    assert_eq!(replay(&fixture, sql, |_| ()).unwrap().answer.rows.len(), 3);
    let localized = |plan: &mut Physical| {
        for step in &mut plan.steps {
            if let Operator::Sum { global, .. } = &mut step.operator {
                *global = false;
            }
        }
    };
    assert!(replay(&fixture, sql, localized).unwrap().answer.rows.len() > 3);
}

#[test]
fn an_amp_changes_only_its_own_rows_and_an_index_needs_its_value() {
    let (fixture, insert) = (fixture(), "INSERT INTO b SELECT j + 100, k FROM a");
    assert_eq!(replay(&fixture, insert, |_| ()).unwrap().answer.changed, 64);
    assert!(matches!(replay(&fixture, insert, reroute(Route::Local)), Err(Error::Plan(_))));
    let by_index = |plan: &mut Physical| {
        for input in plan.steps.iter_mut().flat_map(|step| &mut step.inputs) {
            if let Rows::Table(read) = &mut input.rows {
                read.access = Access::PrimaryIndex;
            }
        }
    };
    assert!(matches!(replay(&fixture, "SELECT k FROM b WHERE j = 1", by_index), Err(Error::Plan(_))));
}

#[test]
fn null_keys_pile_up_on_one_amp() {
    let Measured { rows, skew } = replay(&fixture(), OUTER_JOIN, |_| ()).unwrap().spools[0];
    assert!(rows == 64 && (6.0..=8.0).contains(&skew), "{rows} rows with skew {skew}");
}

#[test]
fn rows_on_one_amp_are_not_taken_to_share_it() {
    let fixture = fixture();
    let answer = |sql| replay(&fixture, sql, |_| {}).unwrap().answer;
    let apart =
        "SELECT COUNT(*) FROM (SELECT k FROM a WHERE k = 1) x FULL JOIN (SELECT k FROM b WHERE k = 2) y ON x.k = y.k";
    assert_eq!(answer(apart).rows, [[Value::Integer(2)]]);
    assert_eq!(answer("INSERT INTO b (k) SELECT 99 FROM (SELECT MAX(j) AS most FROM a) x").changed, 1);
}
