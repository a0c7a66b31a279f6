//! Whether a statement still means the same once a column has another type.

use spoolcast_algebra::{Aggregate, ColumnId, ColumnSet, DataType, Op, Query, Rel, ScalarId, Symbols, TableId};
use spoolcast_catalog::Table;

/// The columns whose values a function could tell apart in the two tables: SUBSTR of a text that has become a number,
/// or a quotient of what were whole numbers. Another character set alone changes no value.
pub(in crate::advice) fn retyped(before: &Table, after: &Table) -> Vec<usize> {
    let is_same = |before: DataType, after: DataType| match (before.text(), after.text()) {
        (Some(a), Some(b)) => (a.length, a.varying, a.case_specific) == (b.length, b.varying, b.case_specific),
        _ => before == after,
    };
    let types = before.columns.iter().zip(&after.columns).enumerate();
    types.filter(|(_, (before, after))| !is_same(before.ty, after.ty)).map(|(at, _)| at).collect()
}

/// Whether a query does more with some columns of a table than compare, count, convert to a number and pass them on.
pub(in crate::advice) fn computes_with(query: &Query, table: TableId, positions: &[usize]) -> bool {
    let symbols = &query.symbols;
    let copies = copies_of(query, table, positions);
    symbols.scalars().any(|scalar| {
        let is_harmless = match scalar.op {
            Op::Compare(_) | Op::Same | Op::In | Op::IsNull => true,
            Op::Aggregate { function: Aggregate::Count, .. } => true,
            Op::Cast { .. } => scalar.ty.is_numeric(),
            ref op => passes_on(op),
        };
        !is_harmless && scalar.args.iter().any(|&arg| is_copy(symbols, &copies, arg))
    })
}

/// Some columns of a table, and all columns of the query that can hold their values.
fn copies_of(query: &Query, table: TableId, positions: &[usize]) -> ColumnSet {
    let symbols = &query.symbols;
    let sources = symbols.sources().iter().filter(|source| source.table == table);
    let is_retyped = |&column: &_| symbols.position(column).is_some_and(|(_, at)| positions.contains(&at));
    let mut copies: ColumnSet = sources.flat_map(|source| source.columns.iter()).filter(is_retyped).collect();
    // Operators come after their inputs, so one pass finds the copies of copies.
    for rel in &query.rels.0 {
        let renamed = renamings(rel).into_iter().filter(|&(_, from)| copies.contains(from)).map(|(own, _)| own);
        let bound = rel.bindings().iter().filter(|binding| is_copy(symbols, &copies, binding.scalar));
        let new: Vec<ColumnId> = renamed.chain(bound.map(|binding| binding.column)).collect();
        copies.extend(new);
    }
    copies
}

/// The columns that an operator passes on under new ids, each with a column that it takes its values from.
fn renamings(rel: &Rel) -> Vec<(ColumnId, ColumnId)> {
    match rel {
        Rel::Shared(reader) => reader.columns.to_vec(),
        Rel::Rollup { rollup, .. } => rollup.keys.to_vec(),
        Rel::UnionAll { union, .. } => {
            union.branches.iter().flat_map(|branch| union.outputs.iter().copied().zip(branch.iter().copied())).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether the result is one of the arguments.
fn passes_on(op: &Op) -> bool {
    matches!(op, Op::Case | Op::Coalesce | Op::NullIf | Op::Aggregate { function: Aggregate::Min | Aggregate::Max, .. })
}

fn is_copy(symbols: &Symbols, copies: &ColumnSet, scalar: ScalarId) -> bool {
    let node = &symbols[scalar];
    match node.op {
        Op::Column(column) => copies.contains(column),
        ref op => passes_on(op) && node.args.iter().any(|&arg| is_copy(symbols, copies, arg)),
    }
}
