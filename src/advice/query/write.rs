//! What a statement does to its table, as far as duplicate rows go.

use itertools::Itertools;
use spoolcast_algebra::{Action, Assignment, ColumnId, Id, Op, Origin, Query, Rel, TableId};
use spoolcast_catalog::{Catalog, Lifetime};
use spoolcast_sql::ColumnTraits;

#[derive(Clone, Copy)]
pub(in crate::advice) struct TableWrite {
    pub table: TableId,
    pub lifetime: Lifetime,
    pub kind: WriteKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::advice) enum WriteKind {
    /// Inserts rows of which no two are the same.
    InsertsDistinct,
    /// Creates the table with such rows.
    CreatesDistinct,
    /// Inserts rows that may repeat, or creates the table with them.
    Inserts,
    DeletesAll,
    DeletesSome,
    /// Anything else that could make one row equal another.
    Other,
}

impl WriteKind {
    pub fn inserts(self) -> bool {
        matches!(self, Self::InsertsDistinct | Self::CreatesDistinct | Self::Inserts)
    }
}

impl TableWrite {
    /// `None` for a query that changes no table.
    pub fn of(catalog: &Catalog, query: &Query) -> Option<Self> {
        let table = query.target()?;
        let kind = match &query.action {
            Action::Insert { values, creates, .. } if inserts_distinct_rows(catalog, query, table, values) => {
                if *creates {
                    WriteKind::CreatesDistinct
                } else {
                    WriteKind::InsertsDistinct
                }
            }
            Action::Insert { .. } => WriteKind::Inserts,
            Action::Delete { .. } if matches!(query.rels[query.root], Rel::Scan(_)) => WriteKind::DeletesAll,
            Action::Delete { .. } => WriteKind::DeletesSome,
            _ => WriteKind::Other,
        };
        Some(Self { table, lifetime: catalog.table(table).lifetime, kind })
    }
}

/// Whether the stored columns hold a key of the query's rows, none of it rounded, cut or folded to capitals.
fn inserts_distinct_rows(catalog: &Catalog, query: &Query, table: TableId, values: &[Assignment]) -> bool {
    let columns = &catalog.table(table).columns;
    let intact = values.iter().filter(|assignment| !ColumnTraits::of(&columns[assignment.position]).is_uppercase);
    let stored = intact.flat_map(|assignment| copied_from(query, assignment.value)).collect_vec();
    holds_a_key(catalog, query, query.root, &stored)
}

/// A column, and each that it copies without loss.
fn copied_from(query: &Query, column: ColumnId) -> impl Iterator<Item = ColumnId> {
    let symbols = &query.symbols;
    std::iter::successors(Some(column), |&column| {
        let Origin::Computed(mut scalar) = symbols[column].origin else { return None };
        while let Op::Cast { .. } | Op::Translate { .. } = symbols[scalar].op
            && symbols[symbols[scalar].args[0]].ty.fits(symbols[scalar].ty)
        {
            scalar = symbols[scalar].args[0];
        }
        symbols.column(scalar).filter(|&read| read != column)
    })
}

/// Whether `columns` hold a key of the rows of operator `at`. A wrong yes would let duplicates into a table, so this
/// claims little: it knows of GROUP BY, DISTINCT, UNION and the keys of one table, but of no join.
pub(in crate::advice) fn holds_a_key(catalog: &Catalog, query: &Query, mut at: Id, columns: &[ColumnId]) -> bool {
    loop {
        match &query.rels[at] {
            Rel::Project { input, .. }
            | Rel::Keep { input, .. }
            | Rel::Filter { input, .. }
            | Rel::View { input, .. }
            | Rel::Window { input, .. }
            | Rel::Top { input, .. } => at = *input,
            Rel::Aggregate { grouping, .. } => return grouping.keys.iter().all(|key| columns.contains(&key)),
            &Rel::Scan(source) => {
                let is_stored =
                    |at| query.symbols.table_column(source, at).is_some_and(|column| columns.contains(&column));
                return catalog.table(query.symbols[source].table).is_unique_on(is_stored);
            }
            _ => return false,
        }
    }
}
