//! The e-graph as DOT.

use std::collections::HashMap;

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

#[test]
fn an_additive_extractor_finds_the_rewrite_in_the_exported_graph() {
    let run = crate::spoolcast(&["explain", "examples/case-key", "--rules", "all", "--egraph=json"]);
    let egraph: egraph_serialize::EGraph = serde_json::from_str(&run.stdout).unwrap();
    // Nodes come after their children, so one pass is extraction-gym's bottom-up extractor.
    let mut cheapest: HashMap<_, (f64, String)> = HashMap::new();
    for node in egraph.nodes.values() {
        let (mut cost, mut plan) = (node.cost.into_inner(), node.op.clone());
        for child in &node.children {
            let (child_cost, child_plan) = &cheapest[egraph.nid_to_cid(child)];
            cost += child_cost;
            plan += child_plan;
        }
        if cheapest.get(&node.eclass).is_none_or(|(best, _)| cost < *best) {
            cheapest.insert(node.eclass.clone(), (cost, plan));
        }
    }
    let [root] = &egraph.root_eclasses[..] else { panic!("one statement has one root") };
    let (cost, plan) = &cheapest[root];
    assert!(!plan.contains("CASE"), "{plan}");
    let explained = crate::spoolcast(&["explain", "examples/case-key", "--rules", "all", "--format", "json"]).json();
    let objective =
        explained["statements"].as_array().unwrap().last().unwrap()["search"]["objective"].as_f64().unwrap();
    assert!((cost / objective - 1.0).abs() < 0.02, "{cost} for {objective}");
}
