//! Statements in `tests/cases`, each after a comment that names the rules which must (`+rule`) and must not (`-rule`)
//! fire. The snapshot has each one's normal form, or the alternative of the exploring rule that it names.

use std::collections::BTreeSet;
use std::fmt::Write;

use spoolcast_algebra::{ObjectName, Value};
use spoolcast_catalog::{Statistic, Statistics, Subject};
use spoolcast_rules::{Rule, RuleSet, Search, Selection, Stage, Status, library};

use crate::sizes;

#[test]
fn rules_fire_where_they_should_and_nowhere_else() {
    let mut catalog = spoolcast_sql::catalog(include_str!("../schema.sql")).unwrap();
    catalog.system_mut().incremental_planning_rows = 1_000.0;
    // Most visits have the shop -1.
    let skewed = Statistic {
        rows: Some(100.0),
        mode: Some(Value::Integer(-1)),
        mode_frequency: Some(90.0),
        ..Statistic::new(Subject::Columns(vec!["shop".into()]))
    };
    let visit = ObjectName { database: None, name: "visit".into() };
    catalog.add_statistics(&visit, &Statistics { collected: vec![skewed], ..Statistics::default() });

    let mut unseen: BTreeSet<_> =
        library().filter(|rule| rule.status != Status::Optional).map(|rule| rule.name).collect();
    insta::glob!("..", "cases/*.sql", |path| {
        let mut snapshot = String::new();
        for case in std::fs::read_to_string(path).unwrap().replace("\r\n", "\n").split("\n\n").map(str::trim) {
            let query = spoolcast_sql::query(&catalog, case).unwrap_or_else(|error| panic!("{error} in\n{case}"));
            let is_optional = |rule: &Rule| rule.explores() || rule.rewrite.stage() == Stage::Statement;
            let rules = RuleSet::new(Selection::All).only(|rule| !is_optional(rule) || case.contains(rule.name));
            let search = Search::new(&catalog, &rules, &sizes);
            let outcome = search.run(query.clone()).unwrap();
            let mut plan = search.normalize(query).unwrap();
            for word in case.lines().next().unwrap().split_whitespace().skip(1) {
                let must = word.starts_with('+');
                let rule = RuleSet::named(&word[1..]).unwrap();
                let fired = outcome.record.fired.iter().any(|(fired, _)| fired.name == rule.name);
                assert_eq!(fired, must, "{word} in\n{case}\n{plan}");
                unseen.retain(|&name| !must || name != rule.name);
                plan = outcome.plan_using(rule.name, 0).unwrap_or(plan);
            }
            writeln!(snapshot, "{case}\n{plan}").unwrap();
        }
        insta::assert_snapshot!("plans", snapshot);
    });
    assert!(unseen.is_empty(), "no case shows {unseen:?}");
}
