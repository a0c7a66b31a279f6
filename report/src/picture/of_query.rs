//! The diagram of a query map.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use petgraph::visit::{Bfs, EdgeRef, Walker};

use super::{Band, Diagram, Edge, Flag, MOST_EDGES, Node, Stroke, Tone, box_lines, unqualified};
use crate::query_map::{MapTable, QueryMap, TermKind};
use crate::words;

// What a box shows. Its details have all.
const MOST_TERMS: usize = 4;
const MOST_INDEXES: usize = 4;
const MOST_FILTERS: usize = 3;
/// In pixels.
const LINE_WIDTH: f64 = 1.6;

impl Diagram {
    /// The query map, with the largest table of each part at the top. Equalities are solid lines, other terms are
    /// coloured, implied terms are dashed.
    pub fn of_query(map: &QueryMap) -> Diagram {
        let mut diagram = Diagram {
            title: "Query map (implied terms are dashed)".to_owned(),
            legend: vec![(Tone::Plain, "equality"), (Tone::Duplicated, "other term"), (Tone::Alarm, "not connected")],
            ..Diagram::default()
        };
        let apart = map.disconnected().concat();
        let mut placed = HashMap::new();
        for table in map.by_size().flat_map(|head| Bfs::new(&map.graph, head).iter(&map.graph)) {
            if placed.contains_key(&table) {
                continue;
            }
            // Terms of one kind between the same two tables share a line.
            let mut lines: BTreeMap<(usize, TermKind), Vec<&str>> = BTreeMap::new();
            for edge in map.graph.edges(table) {
                if let Some(&other) = placed.get(&edge.target()) {
                    lines.entry((other, edge.weight().kind)).or_default().insert(0, &edge.weight().text);
                }
            }
            // The table's own node follows the labels of its lines.
            let at = diagram.nodes.len() + lines.len();
            for ((other, kind), terms) in lines {
                diagram.add_labelled_line(other, at, kind, &terms);
            }
            placed.insert(table, at);
            let mut node = table_node(&map.graph[table]);
            if apart.contains(&table) {
                node.flags.push(Flag { tone: Tone::Alarm, text: "not connected".to_owned() });
            }
            diagram.nodes.push(node);
            if diagram.edges.len() > MOST_EDGES {
                return diagram.too_large();
            }
        }
        diagram
    }

    /// Two edges, with a new node between them that shows the terms.
    fn add_labelled_line(&mut self, from: usize, to: usize, kind: TermKind, terms: &[&str]) {
        let (tone, stroke, name) = match kind {
            TermKind::Equality => (Tone::Plain, Stroke::Solid, "Equality"),
            TermKind::Other => (Tone::Duplicated, Stroke::Solid, "Term"),
            TermKind::Implied => (Tone::Plain, Stroke::Dashed, "Implied"),
        };
        let label = self.nodes.len();
        self.edges.push(Edge { from, to: label, width: LINE_WIDTH, tone, stroke });
        self.edges.push(Edge { from: label, to, width: LINE_WIDTH, tone, stroke });
        self.nodes.push(Node {
            lines: terms.iter().take(MOST_TERMS).flat_map(|term| box_lines(term, 2)).collect(),
            details: terms.iter().map(|&term| (name, term.to_owned())).collect(),
            tone,
            ..Node::default()
        });
    }
}

fn table_node(table: &MapTable) -> Node {
    let mut node = Node { title: box_lines(&table.label(), 1).concat(), tone: Tone::Table, ..Node::default() };
    node.lines.extend(table.rows.map(words::rows));
    node.lines.extend(table.indexes.iter().take(MOST_INDEXES).flat_map(|index| box_lines(index, 1)));
    let filters =
        table.filters.iter().take(MOST_FILTERS).flat_map(|filter| box_lines(&unqualified(filter), 1)).collect_vec();
    if !filters.is_empty() {
        node.bands.push(Band { tone: Tone::Plain, lines: filters });
    }
    node.details.push(("Table", table.label()));
    node.details.push(("Rows", table.rows.map_or_else(|| "unknown".to_owned(), words::count)));
    node.details.extend(table.indexes.iter().map(|index| ("Index", index.clone())));
    node.details.extend(table.filters.iter().map(|filter| ("Where", filter.clone())));
    node
}
