//! What a query does to the values of a table's column that it copies.

use spoolcast_algebra::{ColumnId, Query, Rel};

/// How many values a query's conditions leave a column, if they list them.
pub(crate) fn listed_values(query: &Query, column: ColumnId) -> Option<usize> {
    let symbols = &query.symbols;
    let terms = query.rels.0.iter().filter_map(Rel::condition).flat_map(|condition| symbols.conjuncts(condition));
    let lists = terms.filter_map(|term| {
        let (subject, ranges) = symbols.ranges(term)?;
        if symbols.column(subject) == Some(column) && ranges.points().is_some() {
            Some(ranges.spans.len().max(1))
        } else {
            None
        }
    });
    lists.min()
}

/// Whether an outer join of a query may give a column NULLs that its table lacks.
pub(crate) fn may_be_padded(query: &Query, column: ColumnId) -> bool {
    let mut pending: Vec<_> = query.rels.0.iter().flat_map(Rel::padded_inputs).copied().collect();
    let source = query.symbols.position(column).map(|(source, _)| source);
    while let Some(id) = pending.pop() {
        match &query.rels[id] {
            Rel::Scan(scanned) if Some(*scanned) == source => return true,
            rel => pending.extend(rel.inputs()),
        }
    }
    false
}
