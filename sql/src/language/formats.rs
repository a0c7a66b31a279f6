//! The FORMAT that a column takes from its table, by which it turns into text and is shown in a report.

use smol_str::SmolStr;
use spoolcast_algebra::{
    Action, Aggregate, ColumnId, DataType, Name, Op, Origin, Output, Query, Rel, ScalarId, SourceId, Symbols, Tree,
};
use spoolcast_catalog::{Catalog, Table, TableColumn};

use crate::text::lexer::{self, TokenKind};

/// The FORMAT among a column's attributes.
pub(crate) fn declared(column: &TableColumn) -> Option<SmolStr> {
    let text = column.attributes.as_str();
    let mut tokens = lexer::tokens(text);
    tokens.find(|(_, range)| text[range.clone()].eq_ignore_ascii_case("FORMAT"))?;
    match tokens.next()? {
        (TokenKind::Text, range) => Some(lexer::unquote(&text[range]).into()),
        _ => None,
    }
}

/// What the caller of a SELECT sees of one column, apart from its values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResultColumn {
    /// Its alias, or the name of the column that it is; empty if it has neither.
    pub name: Name,
    /// Its type, with its length and character set.
    pub ty: DataType,
    /// The statement's own, or else that of the table's column.
    pub format: Option<SmolStr>,
    /// The heading that the statement gives it.
    pub title: Option<SmolStr>,
}

/// The columns of a SELECT; none for any other statement.
pub fn result_columns(query: &Query, catalog: &Catalog) -> Vec<ResultColumn> {
    let Action::Select { outputs, .. } = &query.action else { return Vec::new() };
    let table_of = &|source: SourceId| &**catalog.table(query.symbols[source].table);
    let formats = Formats { table_of, symbols: &query.symbols, tree: &query.rels };
    let column = |output: &Output| ResultColumn {
        name: output.name.clone(),
        ty: query.symbols[output.column].ty,
        format: output.format.clone().or_else(|| formats.inherited(query.symbols.read(output.column))),
        title: output.title.clone(),
    };
    outputs.iter().map(column).collect()
}

/// The operators through which a format is followed.
#[derive(Clone, Copy)]
pub(crate) struct Formats<'a> {
    /// The table of each source. One whose constraints are being bound is not in the catalog yet.
    pub table_of: &'a dyn Fn(SourceId) -> &'a Table,
    pub symbols: &'a Symbols,
    pub tree: &'a Tree,
}

impl Formats<'_> {
    /// The FORMAT of the table's column that a scalar is, also through derived tables, MIN and MAX, and the first
    /// SELECT of a union. Any other expression has its type's own.
    pub fn inherited(self, scalar: ScalarId) -> Option<SmolStr> {
        let mut column = self.passed_on(scalar)?;
        // Each column is made of older ones, but a rule may bind an id again, so the walk is bounded.
        for _ in 0..self.symbols.column_count() {
            column = match (self.definition(column), self.symbols[column].origin) {
                (Some(scalar), _) | (None, Origin::Computed(scalar)) => self.passed_on(scalar)?,
                (None, Origin::Table { source, position, .. }) => {
                    return declared(&(self.table_of)(source).columns[position]);
                }
                (None, Origin::RowId(_) | Origin::Derived) => return None,
            };
        }
        None
    }

    /// The column whose FORMAT a scalar has.
    fn passed_on(self, scalar: ScalarId) -> Option<ColumnId> {
        match self.symbols[scalar].op {
            Op::Aggregate { function: Aggregate::Min | Aggregate::Max, .. } => {
                self.symbols.column(self.symbols[scalar].args[0])
            }
            _ => self.symbols.column(scalar),
        }
    }

    /// What the operator that binds a column makes it of, unless that is a scan.
    fn definition(self, column: ColumnId) -> Option<ScalarId> {
        self.tree.0.iter().find_map(|rel| match copied_column(rel, column) {
            Some(original) => Some(self.symbols.read(original)),
            None => rel.bindings().iter().find(|binding| binding.column == column).map(|binding| binding.scalar),
        })
    }
}

/// The column whose values an operator passes on as `column`. Of a union, it is that of the first SELECT.
fn copied_column(rel: &Rel, column: ColumnId) -> Option<ColumnId> {
    let copies = match rel {
        Rel::Shared(reader) => &reader.columns,
        Rel::Rollup { rollup, .. } => &rollup.keys,
        Rel::UnionAll { union, .. } => {
            let position = union.outputs.iter().position(|&output| output == column)?;
            return Some(union.branches[0][position]);
        }
        _ => return None,
    };
    copies.iter().find(|&&(copy, _)| copy == column).map(|&(_, original)| original)
}
