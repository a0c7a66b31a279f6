//! A join index's definition, in the normal form that queries get.

use recursive::recursive;
use spoolcast_algebra::{Column, ColumnId, ColumnSet, Op, Origin, Query, ScalarId, Scalars, Source, SourceId, Symbols};
use spoolcast_catalog::{Catalog, JoinIndex};

use super::block::Block;
use crate::context::{Context, Sizes};

pub(crate) struct IndexDefinition<'a> {
    pub index: &'a JoinIndex,
    /// The definition's own operators and symbols, which the fields below refer to.
    pub cx: Context<'a>,
    pub block: Block,
    /// What each column of the index holds.
    pub values: Vec<ScalarId>,
}

impl<'a> IndexDefinition<'a> {
    /// `None` if the `normalized` definition is no block.
    pub fn new(index: &'a JoinIndex, normalized: Query, catalog: &'a Catalog, sizes: &'a dyn Sizes) -> Option<Self> {
        let mut cx = Context::new(normalized.symbols, normalized.rels, catalog, sizes);
        let block = Block::of(&mut cx, normalized.root, &|_, _| true)?;
        let values = index.outputs().iter().map(|output| block.value(&cx, output.column)).collect();
        Some(Self { index, cx, block, values })
    }

    /// The values that it groups by; none if it does not group.
    pub fn keys(&self) -> impl Iterator<Item = ScalarId> {
        self.block.keys.iter().flat_map(ColumnSet::iter).map(|key| self.block.value(&self.cx, key))
    }

    /// Whether it stores something that it computes from each row.
    pub fn holds_expressions(&self) -> bool {
        self.block.keys.is_none() && self.values.iter().any(|&value| self.cx.symbols.column(value).is_none())
    }

    /// One of its scalars among other symbols, if `column` has something there for each column that it reads.
    #[recursive]
    pub fn translate(
        &self,
        scalar: ScalarId,
        into: &mut Symbols,
        column: &dyn Fn(&Symbols, ColumnId) -> Option<ScalarId>,
    ) -> Option<ScalarId> {
        let own = &self.cx.symbols[scalar];
        if let Op::Column(read) = own.op {
            return column(into, read);
        }
        let args = own.args.iter().map(|&arg| self.translate(arg, into, column)).collect::<Option<Scalars>>()?;
        Some(into.add(own.op.clone(), &args, own.ty))
    }

    /// Adds a reference to the index to a query, and gives it with its columns in order.
    pub fn add_source(&self, cx: &mut Context) -> (SourceId, Vec<ColumnId>) {
        let source = cx.symbols.add_source(Source {
            table: self.index.table,
            name: self.index.name.clone(),
            alias: None,
            columns: ColumnSet::new(),
            implicit: false,
            is_copy: true,
            view_lock: None,
        });
        let columns = cx.catalog.table(self.index.table).columns.iter().enumerate().map(|(position, column)| {
            let origin = Origin::Table { source, position, nullable: column.nullable };
            cx.symbols.add_column(Column { name: column.name.clone(), ty: column.ty, origin })
        });
        (source, columns.collect())
    }
}

/// The reference that a table's column or ROWID is of.
pub(super) fn source_of(symbols: &Symbols, column: ColumnId) -> Option<SourceId> {
    match symbols[column].origin {
        Origin::Table { source, .. } | Origin::RowId(source) => Some(source),
        Origin::Computed(_) | Origin::Derived => None,
    }
}

/// A table's column or ROWID as one of another reference to that table.
pub(super) fn moved_to(column: &Column, other: SourceId) -> Column {
    let mut moved = column.clone();
    if let Origin::Table { source, .. } | Origin::RowId(source) = &mut moved.origin {
        *source = other;
    }
    moved
}

/// The column of `source` that is the same column or ROWID of its table as `like`, if the query names it.
pub(super) fn counterpart(symbols: &Symbols, source: SourceId, like: &Column) -> Option<ColumnId> {
    let origin = moved_to(like, source).origin;
    symbols[source].columns.iter().find(|&column| symbols[column].origin == origin && symbols[column].ty == like.ty)
}
