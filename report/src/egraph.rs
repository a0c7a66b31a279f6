//! A plan space as a Graphviz picture of its e-graph.

use spoolcast_algebra::PlanSpace;

use crate::markup::escape_dot;

/// The e-graph in DOT: a box for each class, holding its members. `added_by` takes a member's index in the space, and
/// gives the names of the rules that added it.
pub fn egraph_dot<Names>(space: &PlanSpace, added_by: impl Fn(usize) -> Names) -> String
where
    Names: IntoIterator<Item: AsRef<str>>,
{
    let classes = &space.rels;
    let mut clusters = String::new();
    let mut edges = String::new();
    for class in classes.ids() {
        clusters += &format!("  subgraph cluster_{class} {{\n    style=dashed;\n");
        for member in classes[class].members.clone() {
            let rel = &classes.members[member];
            let mut label = escape_dot(&space.symbols.show_rel(rel));
            for rule in added_by(member) {
                label += &format!("\\n[{}]", escape_dot(rule.as_ref()));
            }
            clusters += &format!("    n{member} [label=\"{label}\"];\n");
            // Graphviz has no edges to a cluster: this one aims at its first member, and is cut at the border.
            for &input in rel.inputs() {
                edges += &format!("  n{member} -> n{} [lhead=cluster_{input}];\n", classes[input].members.start);
            }
        }
        clusters += "  }\n";
    }
    format!("digraph egraph {{\n  compound=true;\n  node [shape=box, style=rounded];\n{clusters}{edges}}}\n")
}
