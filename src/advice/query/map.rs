//! The query map of a statement.

use std::collections::HashSet;

use itertools::Itertools;
use petgraph::graph::NodeIndex;
use petgraph::unionfind::UnionFind;
use spoolcast_algebra::{ColumnId, JoinKind, Query, Rel};
use spoolcast_catalog::{Catalog, Index, Table};
use spoolcast_report::{MapTable, QueryMap, Term, TermKind};

use super::graph::{FromItem, QueryGraph};

/// Among more equal columns than this, implied terms are drawn from the first alone.
const MOST_EQUAL: usize = 6;

/// The tables of a query with their rows and indexes, and the stated and implied terms between them.
pub fn query_map(catalog: &Catalog, query: &Query) -> QueryMap {
    QueryGraph::new(query.clone()).map(catalog)
}

impl QueryGraph {
    /// The nodes are the items, in order.
    pub(in crate::advice) fn map(&self, catalog: &Catalog) -> QueryMap {
        let symbols = self.symbols();
        let mut map = QueryMap::default();
        for item in &self.items {
            map.graph.add_node(MapTable { block: item.nesting.block, ..self.map_table(item, catalog) });
        }
        for term in &self.terms {
            let Some((&first, others)) = term.items.split_first() else { continue };
            let first = NodeIndex::new(first);
            let text = symbols.show(term.scalar).to_string();
            let kind = if self.sides(term).is_some() { TermKind::Equality } else { TermKind::Other };
            for &other in others {
                map.graph.add_edge(first, NodeIndex::new(other), Term { text: text.clone(), kind });
            }
            if others.is_empty() {
                map.graph[first].filters.push(text);
            }
        }
        for (a, b) in self.implied_equalities() {
            if let ([from], [to]) = (&self.items_of(symbols.read(a))[..], &self.items_of(symbols.read(b))[..])
                && from != to
            {
                let text = format!("{} = {}", symbols.show_column(a), symbols.show_column(b));
                map.graph.add_edge(NodeIndex::new(*from), NodeIndex::new(*to), Term { text, kind: TermKind::Implied });
            }
        }
        map
    }

    fn map_table(&self, item: &FromItem, catalog: &Catalog) -> MapTable {
        if let Some(source) = item.source {
            let source = &self.symbols()[source];
            return MapTable {
                name: source.name.to_string(),
                alias: source.alias.as_ref().map(ToString::to_string),
                rows: catalog.statistics(source.table).row_count(),
                indexes: index_labels(catalog.table(source.table)),
                ..MapTable::default()
            };
        }
        if let Rel::Shared(reader) = &self.query.rels[item.node] {
            let name = &self.query.definitions[reader.definition.0 as usize].name;
            let alias = (reader.alias != name.name).then(|| reader.alias.to_string());
            return MapTable { name: name.to_string(), alias, ..MapTable::default() };
        }
        MapTable { name: "(union)".into(), ..MapTable::default() }
    }

    /// The pairs of columns that the inner joins of a region make equal without saying so.
    fn implied_equalities(&self) -> Vec<(ColumnId, ColumnId)> {
        let symbols = self.symbols();
        let inner = self.join_keys().filter(|(term, _)| term.kind == JoinKind::Inner);
        let by_region = inner.filter_map(|(term, [a, b])| {
            Some((term.nesting.region, (symbols.column(a.converted)?, symbols.column(b.converted)?)))
        });
        let regions = by_region.into_group_map().into_values().sorted();
        regions.flat_map(|stated| implied_by(&stated, symbols.column_count())).collect()
    }
}

/// The equalities that follow from some others, and are not among them.
fn implied_by(stated: &[(ColumnId, ColumnId)], column_count: usize) -> Vec<(ColumnId, ColumnId)> {
    let mut equal = UnionFind::new(column_count);
    for &(a, b) in stated {
        equal.union(a.0, b.0);
    }
    let known: HashSet<_> = stated.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).collect();
    let columns = stated.iter().flat_map(|&(a, b)| [a, b]).sorted().dedup();
    let mut implied = Vec::new();
    for class in columns.into_group_map_by(|column| equal.find(column.0)).into_values().sorted() {
        let drawn_from = if class.len() > MOST_EQUAL { &class[..1] } else { &class[..] };
        for (at, &from) in drawn_from.iter().enumerate() {
            implied.extend(class[at + 1..].iter().map(|&to| (from, to)).filter(|pair| !known.contains(pair)));
        }
    }
    implied
}

/// `(a, b)`: the names of some of a table's columns.
pub(in crate::advice) fn column_list(table: &Table, positions: &[usize]) -> String {
    format!("({})", positions.iter().map(|&at| spoolcast_sql::name(&table.columns[at].name)).format(", "))
}

/// Such as `UPI (id)`, with the partitioning after the primary index.
fn index_labels(table: &Table) -> Vec<String> {
    let label = |index: &Index, kind: &str| {
        let uniqueness = if index.unique { "U" } else { "NU" };
        format!("{uniqueness}{kind} {}", column_list(table, &index.columns))
    };
    let mut labels = vec![table.primary_index.as_ref().map_or_else(|| "NoPI".into(), |index| label(index, "PI"))];
    if let Some(partitioning) = &table.partitioning {
        labels.push(format!("{} partitions by {}", partitioning.count(), column_list(table, &partitioning.columns())));
    }
    labels.extend(table.secondary_indexes.iter().map(|index| label(index, "SI")));
    labels
}
