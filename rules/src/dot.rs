//! A plan space as a Graphviz picture of its e-graph.

use std::fmt::Write;

use itertools::Itertools;
use spoolcast_algebra::PlanSpace;

use crate::egraph::record::Record;

/// The e-graph in DOT: a box for each class, holding its members, each with the rule that added it.
pub fn dot(space: &PlanSpace, record: &Record) -> String {
    let classes = &space.rels;
    let symbols = &space.symbols;
    let mut text = String::from("digraph egraph {\n  compound=true;\n  node [shape=box, style=rounded];\n");
    let mut edges = String::new();
    for class in classes.ids() {
        let _ = writeln!(text, "  subgraph cluster_{class} {{\n    style=dashed;");
        for member in classes[class].members.clone() {
            let rel = &classes.members[member];
            let label = symbols.show_rel(rel).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
            let rule = record.added_by(member).map(|rule| format!("\\n[{}]", rule.name)).join("");
            let _ = writeln!(text, "    n{member} [label=\"{label}{rule}\"];");
            for &input in rel.inputs() {
                let _ = writeln!(edges, "  n{member} -> n{} [lhead=cluster_{input}];", classes[input].members.start);
            }
        }
        text.push_str("  }\n");
    }
    text + &edges + "}\n"
}
