//! The tuner's drawing of a query: its tables, and the terms between them.

use std::fmt;

use itertools::Itertools;
use petgraph::graph::{NodeIndex, UnGraph};
use petgraph::unionfind::UnionFind;
use petgraph::visit::EdgeRef;

use crate::words;

/// The tables of a query as nodes, and the terms that connect them as edges.
#[derive(Clone, Debug, Default)]
pub struct QueryMap {
    /// A term over three tables is an edge from the first to each of the others.
    pub graph: UnGraph<MapTable, Term>,
}

/// One use of a table in a query.
#[derive(Clone, Debug, Default)]
pub struct MapTable {
    /// The table's name.
    pub name: String,
    /// What the query calls it, if that is something else.
    pub alias: Option<String>,
    /// Its rows before any condition, if they are known.
    pub rows: Option<f64>,
    /// Its indexes and partitioning, such as `UPI (id)`.
    pub indexes: Vec<String>,
    /// The conditions on this table alone.
    pub filters: Vec<String>,
    /// Tables of different blocks, such as the branches of a UNION, need no term between them.
    pub block: usize,
}

/// A condition between two tables.
#[derive(Clone, Debug)]
pub struct Term {
    /// As SQL.
    pub text: String,
    /// How it connects them.
    pub kind: TermKind,
}

/// How a term connects two tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TermKind {
    /// An equality that the query states: a bind term.
    Equality,
    /// Any other stated condition: a cross term.
    Other,
    /// An equality that follows from the stated ones.
    Implied,
}

impl MapTable {
    /// The name with its alias, as in a FROM clause.
    pub fn label(&self) -> String {
        self.alias.as_ref().map_or_else(|| self.name.clone(), |alias| format!("{} {alias}", self.name))
    }
}

impl QueryMap {
    /// The groups of tables that no term connects to the largest table of their block.
    pub fn disconnected(&self) -> Vec<Vec<NodeIndex>> {
        let mut parts = UnionFind::new(self.graph.node_count());
        for edge in self.graph.edge_references() {
            parts.union(edge.source(), edge.target());
        }
        let largest_of_blocks = self.by_size().unique_by(|&table| self.graph[table].block);
        let main_parts = largest_of_blocks.map(|table| parts.find(table)).collect_vec();
        let apart = self.graph.node_indices().filter(|&table| !main_parts.contains(&parts.find(table)));
        apart.into_group_map_by(|&table| parts.find(table)).into_values().sorted().collect()
    }

    /// The tables, largest first.
    pub(crate) fn by_size(&self) -> impl Iterator<Item = NodeIndex> {
        self.graph
            .node_indices()
            .sorted_by_key(|&table| std::cmp::Reverse(self.graph[table].rows.map(|rows| rows as u64)))
    }
}

impl fmt::Display for QueryMap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for table in self.graph.node_weights() {
            let facts = table.rows.map(words::rows).into_iter().chain(table.indexes.iter().cloned());
            writeln!(f, "{}: {}", table.label(), facts.format(", "))?;
            for filter in &table.filters {
                writeln!(f, "    where {filter}")?;
            }
        }
        for edge in self.graph.edge_references() {
            let line = match edge.weight().kind {
                TermKind::Equality => "=====",
                TermKind::Other => "-----",
                TermKind::Implied => "- - -",
            };
            let from = self.graph[edge.source()].label();
            let to = self.graph[edge.target()].label();
            writeln!(f, "{from} {line} {to}: {}", edge.weight().text)?;
        }
        for part in self.disconnected() {
            writeln!(
                f,
                "not connected to the rest: {}",
                part.iter().map(|&table| self.graph[table].label()).format(", ")
            )?;
        }
        Ok(())
    }
}
