//! FROM: tables, derived tables and joins.

use spoolcast_algebra::{ColumnSet, Id, JoinKind, NamedBlock, Output, Rel, ScalarId, Source, SourceId, TableId};
use spoolcast_catalog::Table;

use super::scope::{Columns, Range, Sight};
use super::{Binder, Relation};
use crate::ast::{self, Expr, Ident, ObjectName};
use crate::error::{Result, Span};
use crate::limits;

impl<'a> Binder<'a> {
    /// The product of the sources; `None` of none.
    pub(super) fn from(&mut self, sources: impl IntoIterator<Item = &'a ast::Source<'a>>) -> Result<Option<Id>> {
        let mut product = None;
        for source in sources {
            let next = match source {
                ast::Source::Function(function) => self.table_function(function, &mut product)?,
                _ => self.source(source)?,
            };
            product = Some(self.times(product, next));
        }
        Ok(product)
    }

    pub(super) fn times(&mut self, left: Option<Id>, right: Id) -> Id {
        left.map_or(right, |left| self.join(JoinKind::Inner, left, right, ScalarId::TRUE))
    }

    /// The rows of a block: FROM with the tables that joined by being named, or one row if there is neither.
    pub(super) fn all_rows(&mut self, mut from: Option<Id>) -> Id {
        for implicit in std::mem::take(&mut self.scope().implicit) {
            from = Some(self.times(from, implicit));
        }
        from.unwrap_or_else(|| self.tree.add(Rel::Unit))
    }

    #[recursive::recursive]
    pub(super) fn source(&mut self, source: &ast::Source<'a>) -> Result<Id> {
        match *source {
            ast::Source::Named { ref name, alias, columns } => self.named_source(name, alias, columns, false),
            ast::Source::Derived { query, alias, columns } => {
                let sight = std::mem::replace(&mut self.scope().sight, Sight::Nothing);
                let relation = self.query(query)?;
                self.scope().sight = sight;
                self.derived(relation, alias, columns, query.span)
            }
            ast::Source::Timed(source, times) => self.in_time(times, |binder| binder.source(source)),
            ast::Source::Function(function) => self.table_function(function, &mut None),
            ast::Source::Pivot(turned) => self.turned(turned, Self::pivot),
            ast::Source::Unpivot(turned) => self.turned(turned, Self::unpivot),
            // A function may read the tables to its left.
            ast::Source::Join { kind: ast::JoinKind::Inner, sides: sides @ [_, ast::Source::Function(_)], on } => {
                let rows = self.from(sides)?;
                let restriction = self.restriction(on, "ON")?;
                let rows = self.all_rows(rows);
                self.restrict(rows, restriction)
            }
            ast::Source::Join { kind, sides: [left, right], on } => {
                let first = self.current().ranges.len();
                let left = self.source(left)?;
                let middle = self.current().ranges.len();
                let right = self.source(right)?;
                let Some(on) = on else { return Ok(self.times(Some(left), right)) };
                self.scope().sight = Sight::From(first);
                let end = self.current().ranges.len();
                let joined = match kind {
                    ast::JoinKind::Inner => self.inner_join(left, right, on),
                    ast::JoinKind::Left => self.outer_join(JoinKind::Left, [left, right], middle..end, on),
                    ast::JoinKind::Right => self.outer_join(JoinKind::Left, [right, left], first..middle, on),
                    ast::JoinKind::Full => self.outer_join(JoinKind::Full, [left, right], middle..end, on),
                };
                self.scope().sight = Sight::All;
                joined
            }
        }
    }

    /// Brings the result of a query into the current block.
    pub(super) fn derived(
        &mut self,
        mut relation: Relation,
        alias: Option<Ident<'a>>,
        columns: &[Ident],
        span: Span,
    ) -> Result<Id> {
        rename(&mut relation.fields, columns, alias.map_or(span, |alias| alias.span))?;
        if let Some(alias) = alias {
            self.name_block(alias, &relation);
        }
        let label = alias.map(|name| ObjectName { database: None, name });
        self.add_range(Range { label, columns: Columns::Fields(relation.fields), implicit: false }, span)?;
        Ok(relation.id)
    }

    /// Keeps the user's name for a block, for printed SQL.
    pub(super) fn name_block(&mut self, name: Ident, relation: &Relation) {
        let mut id = relation.id;
        while let Rel::Project { input, .. } | Rel::Filter { input, .. } | Rel::View { input, .. } = self.tree[id] {
            id = input;
        }
        let merges = matches!(self.tree[id], Rel::Scan(_) | Rel::Shared(_) | Rel::Join { .. } | Rel::Unit);
        let columns = relation.fields.iter().map(|field| (field.name.clone(), field.column)).collect();
        self.symbols.blocks.push(NamedBlock { name: name.name(), columns, merges });
    }

    fn inner_join(&mut self, left: Id, right: Id, on: &Expr<'a>) -> Result<Id> {
        let mut restriction = self.restriction(Some(on), "ON")?;
        let plain = self.take_plain_terms(&mut restriction)?;
        let joined = self.join(JoinKind::Inner, left, right, plain);
        self.restrict(joined, restriction)
    }

    /// Each subquery of the condition is joined to the side whose columns it reads.
    fn outer_join(
        &mut self,
        kind: JoinKind,
        mut inputs: [Id; 2],
        right: std::ops::Range<usize>,
        on: &Expr<'a>,
    ) -> Result<Id> {
        let condition = self.condition(on, false)?;
        self.forbid(&self.symbols[condition].columns, true, "ON", on.span)?;
        let subqueries = self.take_subqueries(self.symbols[condition].columns.clone());
        let mut of_right = ColumnSet::new();
        for range in self.current().ranges[right].iter().filter(|_| !subqueries.is_empty()) {
            of_right |= &range.ids(&self.symbols);
        }
        for subquery in subqueries {
            let reads = &subquery.reads & &self.current().local;
            let side = usize::from(reads.intersects(&of_right));
            if side == 1 && !reads.is_subset(&of_right) {
                return Err(subquery.span.unsupported("a subquery that reads both sides of an outer join in its ON"));
            }
            of_right.extend(subquery.column.filter(|_| side == 1));
            inputs[side] = self.join_subquery(inputs[side], subquery)?;
        }
        Ok(self.join(kind, inputs[0], inputs[1], condition))
    }

    /// Brings a table into the current block.
    pub fn scan(
        &mut self,
        id: TableId,
        table: &'a Table,
        name: &ObjectName<'a>,
        alias: Option<Ident<'a>>,
        implicit: bool,
    ) -> Result<(Id, SourceId)> {
        let (columns, alias_name) = (ColumnSet::new(), alias.map(|alias| alias.name()));
        let source = Source {
            table: id,
            name: self.spelling(name, &table.name),
            alias: alias_name,
            columns,
            implicit,
            is_copy: false,
            view_lock: self.view_lock(id),
        };
        let source = self.symbols.add_source(source);
        self.tables.push(table);
        let ids = self.arena.alloc_slice_fill_copy(table.columns.len() + 1, None);
        let columns = Columns::Table { source, table, ids };
        self.add_range(Range { label: Some(label(name, alias)), columns, implicit }, name.span())?;
        Ok((self.tree.add(Rel::Scan(source)), source))
    }

    pub(super) fn add_range(&mut self, range: Range<'a>, span: Span) -> Result<()> {
        let ranges = &mut self.scope().ranges;
        if ranges.len() == limits::TABLES_PER_BLOCK {
            return Err(span.limit(limits::TABLES_PER_BLOCK, "tables in one query block"));
        }
        let same = |other: &Range, label: &ObjectName| {
            other.is_called(label) && other.label.is_some_and(|it| it.database.is_some() == label.database.is_some())
        };
        if let Some(label) = range.label.filter(|label| ranges.iter().any(|other| same(other, label))) {
            return Err(label.span().name(format!("FROM has `{label}` twice; give one of them an alias")));
        }
        ranges.push(range);
        Ok(())
    }
}

/// What a query calls a table or view.
pub(super) fn label<'a>(name: &ObjectName<'a>, alias: Option<Ident<'a>>) -> ObjectName<'a> {
    alias.map_or(*name, |name| ObjectName { database: None, name })
}

/// Applies the column list of a derived table, view or WITH query, and checks that no name is there twice.
pub(super) fn rename(fields: &mut [Output], names: &[Ident], span: Span) -> Result<()> {
    if !names.is_empty() && names.len() != fields.len() {
        let (named, returned) = (names.len(), fields.len());
        return Err(span.mismatch(format!("{named} columns are named, but the query returns {returned}")));
    }
    for (field, name) in fields.iter_mut().zip(names) {
        field.name = name.name();
    }
    let names = fields.iter().map(|field| &field.name).filter(|name| !name.as_str().is_empty());
    match itertools::Itertools::duplicates_with_hasher(names, rustc_hash::FxBuildHasher).next() {
        Some(name) => Err(span.name(format!("two columns are called `{name}`; give one of them an alias"))),
        None => Ok(()),
    }
}
