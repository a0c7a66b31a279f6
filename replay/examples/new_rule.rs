//! A rule added and checked from outside the library: `cargo run -p spoolcast-replay --example new_rule`.

use spoolcast_algebra::{Id, JoinKind};
use spoolcast_replay::Harness;
use spoolcast_rules::{Context, On, Rewrite, Rule};

fn join_to_unique_subquery(cx: &mut Context, id: Id) -> Option<Id> {
    let (_, on, left, right) = cx.as_join(id)?;
    if cx.is_dependent(left, right) {
        return None;
    }
    cx.guard("at most one row matches", cx.matches_once(on, right))?;
    Some(cx.join(JoinKind::Inner, left, right, [on]))
}

fn main() {
    let rewrite = Rewrite::Normalize(join_to_unique_subquery);
    let rule = Rule::new("join-to-unique-subquery", "Makes IN on a key a join.", On::SEMI, rewrite)
        .shapes(&["SELECT a.k FROM $rel a WHERE a.i IN (SELECT b.{k|j} FROM $rel b)"]);
    let verdict = Harness::default().check(rule);
    assert!(verdict.passed(), "{verdict:?}");
    println!("Sound in the {} cases in which it fired. Without its guard:", verdict.fired);
    println!("{}", Harness::default().check_without(rule, verdict.guards[0]).expect("the guard is needed"));
}
