//! Prints diagrams for Graphviz.

use super::{Diagram, Edge, Node, Stroke};
use crate::markup::escape_dot;

impl Diagram {
    /// One Graphviz graph, with a cluster for each diagram.
    pub fn dot(diagrams: &[Diagram]) -> String {
        let mut dot = String::from(
            "digraph spoolcast {\n  node [shape=box, style=\"rounded,filled\", fontname=monospace, fontsize=10];\n",
        );
        for (cluster, diagram) in diagrams.iter().enumerate() {
            dot += &format!("  subgraph cluster_{cluster} {{\n    label=\"{}\";\n", escape_dot(&diagram.title));
            for (index, node) in diagram.nodes.iter().enumerate() {
                dot += &format!("    n{cluster}_{index} [{}];\n", node_attributes(node));
            }
            for edge in &diagram.edges {
                dot +=
                    &format!("    n{cluster}_{} -> n{cluster}_{} [{}];\n", edge.from, edge.to, edge_attributes(edge));
            }
            dot += "  }\n";
        }
        dot + "}\n"
    }
}

fn node_attributes(node: &Node) -> String {
    let flags = node.flags.iter().map(|flag| &flag.text);
    let bands = node.bands.iter().flat_map(|band| &band.lines);
    let lines = flags.chain([&node.title]).chain(&node.lines).chain(bands).filter(|line| !line.is_empty());
    // `\l` ends a line that is aligned to the left.
    let label: String = lines.map(|line| escape_dot(line) + "\\l").collect();
    let tone = node.bands.first().map_or(node.tone, |band| band.tone);
    let (outline, pen_width) = match node.flags.first() {
        Some(flag) => (flag.tone, 3),
        None if node.title.is_empty() => (tone, 0),
        None => (tone, 1),
    };
    format!("label=\"{label}\", color=\"{}\", fillcolor=\"{}\", penwidth={pen_width}", outline.line(), tone.fill())
}

fn edge_attributes(edge: &Edge) -> String {
    let style = match edge.stroke {
        Stroke::Arrow => "",
        Stroke::Solid => ", dir=none",
        Stroke::Dashed => ", dir=none, style=dashed",
    };
    format!("color=\"{}\", penwidth={:.1}{style}", edge.tone.line(), edge.width)
}
