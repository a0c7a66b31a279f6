//! The e-graph as DOT.

use spoolcast::report::egraph_dot;
use spoolcast::{Planner, sql};

#[test]
fn names_and_literals_stay_inside_their_labels() {
    let catalog = sql::catalog("CREATE TABLE note (id INTEGER, body VARCHAR(40));").unwrap();
    let planned =
        Planner::default().plan_text(&catalog, "SELECT id FROM note WHERE body = 'a\nb\u{1b}c\"\\&'").unwrap();
    let dot = egraph_dot(&planned.space, |member| (member == 0).then_some("my\t\"rule"));
    assert!(dot.contains(r#"a b c\"\\&amp;"#) && dot.contains(r#"\n[my \"rule]"];"#), "{dot}");
    assert!(!dot.contains(|character: char| character.is_control() && character != '\n'), "{dot}");
    assert!(dot.contains("[lhead=cluster_0];"), "{dot}");
}
