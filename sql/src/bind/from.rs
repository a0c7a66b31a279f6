//! FROM: tables, derived tables and joins.

use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use spoolcast_algebra::{ColumnSet, Id, JoinKind, NamedBlock, Output, Rel, ScalarId, Source, SourceId, TableId};
use spoolcast_catalog::Table;

use super::scope::{Listing, RangeColumns, RangeVariable, Visibility};
use super::subquery::Clause;
use super::{Binder, BoundQuery};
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
            product = Some(self.cross_join(product, next));
        }
        Ok(product)
    }

    pub(super) fn cross_join(&mut self, left: Option<Id>, right: Id) -> Id {
        left.map_or(right, |left| self.join(JoinKind::Inner, left, right, ScalarId::TRUE))
    }

    /// The rows of a block: FROM with the tables that joined by being named, or one row if there is neither.
    pub(super) fn all_rows(&mut self, mut from: Option<Id>) -> Id {
        for implicit in std::mem::take(&mut self.scope_mut().implicit) {
            from = Some(self.cross_join(from, implicit));
        }
        from.unwrap_or_else(|| self.tree.add(Rel::Unit))
    }

    #[recursive::recursive]
    pub(super) fn source(&mut self, source: &ast::Source<'a>) -> Result<Id> {
        match *source {
            ast::Source::Named { ref name, alias, columns } => self.named_source(name, alias, columns, Listing::InFrom),
            ast::Source::Derived { query, alias, columns } => {
                let rows = self.derived_query(query)?;
                self.derived(rows, alias, columns, query.span)
            }
            ast::Source::Timed(source, times) => self.with_temporal_qualifiers(times, |binder| binder.source(source)),
            ast::Source::Function(function) => self.table_function(function, &mut None),
            ast::Source::Pivot(pivoted) => self.pivoted(pivoted, Self::pivot),
            ast::Source::Unpivot(pivoted) => self.pivoted(pivoted, Self::unpivot),
            // A function may read the tables to its left.
            ast::Source::Join { kind: ast::JoinKind::Inner, sides: sides @ [_, ast::Source::Function(_)], on } => {
                let rows = self.from(sides)?;
                let restriction = self.restriction(on, Clause::On)?;
                let rows = self.all_rows(rows);
                self.restrict(rows, restriction)
            }
            ast::Source::Join { kind, sides, on } => self.joined_table(kind, sides, on),
        }
    }

    /// Like a view, a derived table may read no column from outside. One that does is planned all the same.
    fn derived_query(&mut self, query: &'a ast::Query<'a>) -> Result<BoundQuery> {
        let read_before: Vec<_> = self.scopes.iter_mut().map(|scope| std::mem::take(&mut scope.correlated)).collect();
        let rows = self.with_block_hidden(|binder| binder.query(query))?;
        if self.scopes.iter().any(|scope| !scope.correlated.is_empty()) {
            self.refuse(query.span, "a derived table that reads a column of an outer query");
        }
        for (scope, columns) in self.scopes.iter_mut().zip(read_before) {
            scope.correlated |= &columns;
        }
        Ok(rows)
    }

    fn joined_table(&mut self, kind: ast::JoinKind, sides: &[ast::Source<'a>; 2], on: Option<&Expr<'a>>) -> Result<Id> {
        let first = self.scope().ranges.len();
        let left = self.source(&sides[0])?;
        let left_ranges = first..self.scope().ranges.len();
        let right = self.source(&sides[1])?;
        let right_ranges = left_ranges.end..self.scope().ranges.len();
        let Some(on) = on else { return Ok(self.cross_join(Some(left), right)) };
        self.scope_mut().visibility = Visibility::From(first);
        let joined = match kind {
            ast::JoinKind::Inner => self.inner_join(left, right, on),
            ast::JoinKind::Left => self.outer_join(JoinKind::Left, [left, right], right_ranges, on),
            ast::JoinKind::Right => self.outer_join(JoinKind::Left, [right, left], left_ranges, on),
            ast::JoinKind::Full => self.outer_join(JoinKind::Full, [left, right], right_ranges, on),
        };
        self.scope_mut().visibility = Visibility::All;
        joined
    }

    /// Brings the result of a query into the current block.
    pub(super) fn derived(
        &mut self,
        mut relation: BoundQuery,
        alias: Option<Ident<'a>>,
        columns: &[Ident],
        span: Span,
    ) -> Result<Id> {
        rename(&mut relation.fields, columns, alias.map_or(span, |alias| alias.span))?;
        if let Some(alias) = alias {
            self.name_block(alias, &relation);
        }
        let label = alias.map(|name| ObjectName { database: None, name });
        self.add_range(
            RangeVariable { label, columns: RangeColumns::Fields(relation.fields), listing: Listing::InFrom },
            span,
        )?;
        Ok(relation.id)
    }

    /// Keeps the user's name for a block, for printed SQL.
    pub(super) fn name_block(&mut self, name: Ident, relation: &BoundQuery) {
        let mut id = relation.id;
        while let Rel::Project { input, .. } | Rel::Filter { input, .. } | Rel::View { input, .. } = self.tree[id] {
            id = input;
        }
        let merges = matches!(self.tree[id], Rel::Scan(_) | Rel::Shared(_) | Rel::Join { .. } | Rel::Unit);
        let columns = relation.named_columns();
        self.symbols.blocks.push(NamedBlock { name: name.name(), columns, merges });
    }

    fn inner_join(&mut self, left: Id, right: Id, on: &Expr<'a>) -> Result<Id> {
        let mut restriction = self.restriction(Some(on), Clause::On)?;
        let plain = self.take_plain_terms(&mut restriction)?;
        let joined = self.join(JoinKind::Inner, left, right, plain);
        self.restrict(joined, restriction)
    }

    /// Each subquery of the condition is joined to the side whose columns it reads.
    fn outer_join(
        &mut self,
        kind: JoinKind,
        [mut left, mut right]: [Id; 2],
        right_ranges: std::ops::Range<usize>,
        on: &Expr<'a>,
    ) -> Result<Id> {
        let condition = self.condition(on)?;
        self.forbid_aggregates(&self.symbols[condition].columns, "ON", on.span)?;
        let subqueries = self.take_subqueries(self.symbols[condition].columns.clone());
        if subqueries.is_empty() {
            return Ok(self.join(kind, left, right, condition));
        }
        let mut right_columns = ColumnSet::new();
        for range in &self.scope().ranges[right_ranges] {
            right_columns |= &range.ids(&self.symbols);
        }
        for subquery in subqueries {
            let reads = &subquery.reads & &self.scope().local;
            if !reads.intersects(&right_columns) {
                left = self.join_subquery(left, subquery)?;
            } else if reads.is_subset(&right_columns) {
                right_columns.extend(subquery.column);
                right = self.join_subquery(right, subquery)?;
            } else {
                return Err(subquery.span.unsupported("a subquery that reads both sides of an outer join in its ON"));
            }
        }
        Ok(self.join(kind, left, right, condition))
    }

    /// Brings a table into the current block.
    pub fn scan(
        &mut self,
        id: TableId,
        table: &'a Table,
        name: &ObjectName<'a>,
        alias: Option<Ident<'a>>,
        listing: Listing,
    ) -> Result<(Id, SourceId)> {
        let source = Source {
            table: id,
            name: self.spelling(name, &table.name),
            alias: alias.map(|alias| alias.name()),
            columns: ColumnSet::new(),
            implicit: listing == Listing::Implicit,
            is_copy: false,
            view_lock: self.view_lock(id),
        };
        let source = self.symbols.add_source(source);
        self.tables.push(table);
        let ids = self.arena.alloc_slice_fill_copy(table.columns.len() + 1, None);
        let columns = RangeColumns::Table { source, table, ids };
        self.add_range(RangeVariable { label: Some(label(name, alias)), columns, listing }, name.span())?;
        Ok((self.tree.add(Rel::Scan(source)), source))
    }

    pub(super) fn add_range(&mut self, range: RangeVariable<'a>, span: Span) -> Result<()> {
        let ranges = &mut self.scope_mut().ranges;
        if ranges.len() == limits::TABLES_PER_BLOCK {
            return Err(span.limit(limits::TABLES_PER_BLOCK, "tables in one query block"));
        }
        // `a.t` and `t` may be two tables, so they can stand side by side.
        let is_same = |a: &ObjectName, b: &ObjectName| a.matches(b) && a.database.is_some() == b.database.is_some();
        if let Some(label) = &range.label
            && ranges.iter().flat_map(|other| &other.label).any(|other| is_same(other, label))
        {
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
        let named = names.len();
        let returned = fields.len();
        return Err(span.mismatch(format!("{named} columns are named, but the query returns {returned}")));
    }
    for (field, name) in fields.iter_mut().zip(names) {
        field.name = name.name();
    }
    let names = fields.iter().map(|field| &field.name).filter(|name| !name.as_str().is_empty());
    match names.duplicates_with_hasher(FxBuildHasher).next() {
        Some(name) => Err(span.name(format!("two columns are called `{name}`; give one of them an alias"))),
        None => Ok(()),
    }
}
