//! One SELECT, from its FROM to its TOP.

use std::sync::Arc;

use itertools::Itertools;
use smol_str::SmolStr;
use spoolcast_algebra::{self as algebra, Action, Binding, ColumnSet, Id, Name, Output, Rel, ScalarId, SortKey, Top};

use super::presentation::Presentation;
use super::scope::alias_of;
use super::subquery::Clause;
use super::{Binder, BoundQuery};
use crate::ast::{Expr, ExprKind, Grouping, ObjectName, OrderKey, Query, QueryBody, Select, SelectItem};
use crate::error::{Result, Span};
use crate::limits;

/// An entry of a select list, before it has a column.
pub(super) struct SelectEntry {
    pub scalar: ScalarId,
    pub name: Name,
    pub format: Option<SmolStr>,
    pub title: Option<SmolStr>,
    pub span: Span,
}

/// Whether anything reads the values that a query selects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SelectList {
    Needed,
    /// As under EXISTS, whose `*` therefore need name no columns.
    Ignored,
}

impl<'a> Binder<'a> {
    pub fn select_statement(&mut self, query: &'a Query<'a>) -> Result<(Id, Action)> {
        let BoundQuery { id, fields, order } = self.query(query)?;
        Ok((id, Action::Select { outputs: fields, order }))
    }

    pub fn query(&mut self, query: &'a Query<'a>) -> Result<BoundQuery> {
        self.query_for(query, SelectList::Needed)
    }

    #[recursive::recursive]
    pub(super) fn query_for(&mut self, query: &'a Query<'a>, list: SelectList) -> Result<BoundQuery> {
        self.blocks += 1;
        self.levels += 1;
        if self.blocks > limits::QUERY_BLOCKS {
            return Err(query.span.limit(limits::QUERY_BLOCKS, "query blocks"));
        }
        if self.levels > limits::QUERY_LEVELS {
            return Err(query.span.limit(limits::QUERY_LEVELS, "levels of subqueries, set operations and views"));
        }
        let bound = self.with(query.with, |binder| binder.query_body(query, list));
        self.levels -= 1;
        bound
    }

    fn query_body(&mut self, query: &'a Query<'a>, list: SelectList) -> Result<BoundQuery> {
        let mut bound = match query.body {
            QueryBody::Select(select) => return self.select_block(select, query.order, list),
            QueryBody::Nested(inner) => self.query(inner)?,
            QueryBody::Set { operator, all, operands } => self.set_operation(operator, all, operands)?,
        };
        if !query.order.is_empty() {
            bound.order = query.order.iter().map(|key| result_order(&bound, key)).try_collect()?;
        }
        Ok(bound)
    }

    /// Opens the scope of a SELECT, and binds it there.
    fn select_block(
        &mut self,
        select: &'a Select<'a>,
        order: &'a [OrderKey<'a>],
        list: SelectList,
    ) -> Result<BoundQuery> {
        if select.items.len().max(select.named.len()).max(order.len()) > limits::COLUMNS {
            return Err(select.span.limit(limits::COLUMNS, "columns in a select list or ORDER BY"));
        }
        let reads_own_list = select.group.is_some() || select.merges_rows() || !order.is_empty();
        let list = if reads_own_list { SelectList::Needed } else { list };
        let items = match select.named {
            [] => select.items,
            named => self.arena.alloc_slice_copy(&[select.items, named].concat()),
        };
        self.with_temporal_qualifiers(select.times, |binder| {
            binder.in_block(items, |binder| binder.select(select, order, list))
        })
    }

    fn select(&mut self, select: &'a Select<'a>, order: &'a [OrderKey<'a>], list: SelectList) -> Result<BoundQuery> {
        self.scope_mut().has_sample = !select.sample.is_empty() && !select.merges_rows();
        let from = self.select_from(select)?;

        // Every clause is bound before any operator is built, since any may add a table, an aggregate or a window.
        if let Some((period, alias)) = select.expand {
            self.declare_expansion(period, *alias)?;
        }
        let mut entries = self.entries(select, list)?;
        let filter = self.restriction(select.filter, Clause::Where)?;
        let group_by = select.group.map(|group| self.grouping_keys(group, &entries)).transpose()?;
        let having = self.restriction(select.having, Clause::Having)?;
        let qualify = self.restriction(select.qualify, Clause::Qualify)?;
        let strata = self.restriction(select.strata.map(|strata| strata.any_stratum), Clause::Sample)?;
        let mut sort_values: Vec<ScalarId> =
            order.iter().map(|key| self.sort_value(&key.value, &entries, select)).try_collect()?;

        let mut rows = self.all_rows(from);
        rows = self.restrict(rows, filter)?;
        rows = self.aggregate(rows, group_by)?;
        rows = self.restrict(rows, having)?;
        rows = self.windows(rows)?;
        rows = self.restrict(rows, qualify)?;
        rows = self.expand(rows);
        if select.strata.is_some_and(|strata| !strata.has_else) {
            rows = self.restrict(rows, strata)?;
        }
        if !select.merges_rows() {
            rows = self.sample(rows, select)?;
        }

        if list == SelectList::Ignored {
            entries.clear();
        }
        for entry in &mut entries {
            entry.scalar = self.make_readable(&mut rows, entry.scalar, entry.span)?;
        }
        for (value, key) in sort_values.iter_mut().zip(order) {
            *value = self.make_readable(&mut rows, *value, key.value.span)?;
        }
        let mut bindings = Vec::new();
        let fields = self.output_fields(entries, &mut bindings);
        let mut sort_keys = Vec::with_capacity(order.len());
        for (key, value) in order.iter().zip(sort_values) {
            let column = self.column_for(value, &Name::default(), &mut bindings);
            if select.merges_rows() && fields.iter().all(|field| field.column != column) {
                let message = "with DISTINCT or NORMALIZE, ORDER BY can name only what is selected";
                return Err(key.value.span.mismatch(message));
            }
            sort_keys.push(sort_key(column, key));
        }
        let selected = BoundQuery { id: self.project(rows, bindings), fields, order: sort_keys };
        self.after_select_list(selected, select)
    }

    fn select_from(&mut self, select: &'a Select<'a>) -> Result<Option<Id>> {
        let rolls_up = select.group.unwrap_or_default().iter().any(|element| !matches!(element, Grouping::Keys(_)));
        let was_under_rollup = self.is_under_rollup;
        self.is_under_rollup |= rolls_up;
        let from = self.from(select.from)?;
        self.is_under_rollup = was_under_rollup;
        Ok(from)
    }

    /// Gives each entry a column, adding to `bindings` those that have to be computed.
    fn output_fields(&mut self, entries: Vec<SelectEntry>, bindings: &mut Vec<Binding>) -> Vec<Output> {
        let mut fields = Vec::with_capacity(entries.len());
        let mut taken = ColumnSet::new();
        for SelectEntry { scalar, name, format, title, .. } in entries {
            let mut column = self.column_for(scalar, &name, bindings);
            if self.is_under_rollup && !taken.insert(column) {
                column = self.symbols.add_computed(name.clone(), scalar);
                bindings.push(Binding { column, scalar });
            }
            fields.push(Output { column, name, format, title });
        }
        fields
    }

    /// DISTINCT or NORMALIZE, a SAMPLE of what they leave, and TOP.
    fn after_select_list(&mut self, mut selected: BoundQuery, select: &Select<'a>) -> Result<BoundQuery> {
        if select.merges_rows() {
            selected = match select.normalize {
                Some(normalize) => self.normalize(selected, normalize, select.span)?,
                None => self.distinct(selected),
            };
            selected.id = self.sample(selected.id, select)?;
        }
        if let Some(top) = select.top {
            let size = self.top_size(top)?;
            let top = Top { size, order: selected.order.clone(), with_ties: top.ties && !selected.order.is_empty() };
            selected.id = self.tree.add(Rel::Top { top: Arc::new(top), input: selected.id });
        }
        self.check_column_count(select.span)?;
        Ok(selected)
    }

    fn entries(&mut self, select: &Select<'a>, list: SelectList) -> Result<Vec<SelectEntry>> {
        let mut entries = Vec::with_capacity(select.items.len());
        for (index, item) in select.items.iter().enumerate() {
            match *item {
                SelectItem::Value(ref expr, _) => {
                    let scalar = self.item(index)?;
                    let Presentation { format, title } = self.item_presentation(expr);
                    let name = match alias_of(item) {
                        Some(alias) => alias.name(),
                        None => self.own_name(expr, scalar),
                    };
                    entries.push(SelectEntry { scalar, name, format, title, span: expr.span });
                }
                SelectItem::Star(table, span) => {
                    let ranges = self.starred(table, span)?;
                    if list == SelectList::Needed {
                        self.expand_star(&ranges, span, &mut entries)?;
                    }
                }
            }
        }
        Ok(entries)
    }

    fn expand_star(&mut self, ranges: &[usize], span: Span, entries: &mut Vec<SelectEntry>) -> Result<()> {
        for &range in ranges {
            for position in 0..self.scope().ranges[range].len() {
                let Output { name, column, format, title } = self.field_at(range, position);
                entries.push(SelectEntry { scalar: self.symbols.read(column), name, format, title, span });
            }
            if entries.len() > limits::COLUMNS {
                return Err(span.limit(limits::COLUMNS, "columns in a select list"));
            }
        }
        Ok(())
    }

    /// A column keeps its name, also under a FORMAT or a cast.
    fn own_name(&self, mut expr: &Expr, scalar: ScalarId) -> Name {
        while let ExprKind::Cast(inner, _) = expr.kind {
            expr = inner;
        }
        match expr.kind {
            ExprKind::Column(_, name)
                if !self.symbols[scalar].columns.is_empty() || self.scope().alias(&name).is_some() =>
            {
                name.name()
            }
            _ => Name::default(),
        }
    }

    /// The ranges that `*` or `table.*` stands for.
    fn starred(&mut self, table: Option<&ObjectName<'a>>, span: Span) -> Result<Vec<usize>> {
        let Some(table) = table else {
            let listed = self.scope().ranges.iter().positions(|range| !range.is_implicit()).collect_vec();
            return if listed.is_empty() { Err(span.name("`*` stands for nothing without FROM")) } else { Ok(listed) };
        };
        if let Some(range) = self.range_called(self.level(), table)? {
            return Ok(vec![range]);
        }
        self.join_implicitly(table)?;
        Ok(vec![self.scope().ranges.len() - 1])
    }

    /// A key of ORDER BY. Where a name is both an alias and a column, Teradata sorts by the column.
    fn sort_value(&mut self, key: &Expr<'a>, entries: &[SelectEntry], select: &Select) -> Result<ScalarId> {
        if let Some(position) = ordinal(key, entries.len())? {
            return Ok(entries[position].scalar);
        }
        if let ExprKind::Column(None, name) = key.kind
            && let Some(entry) = entries.iter().find(|entry| name.is(entry.name.as_str()))
        {
            let rows_are_kept = !select.merges_rows() && select.group.is_none() && self.scope().aggregates.is_empty();
            if !rows_are_kept || !matches!(self.unqualified(self.level(), &name), Ok(Some(_))) {
                return Ok(entry.scalar);
            }
            let column = self.value(key)?;
            if column != entry.scalar {
                self.note(format!("ORDER BY `{}` sorts by the column, not by the alias of that name", name.text));
            }
            return Ok(column);
        }
        self.value(key)
    }

    pub(super) fn distinct(&mut self, rows: BoundQuery) -> BoundQuery {
        let keys: ColumnSet = rows.fields.iter().map(|field| field.column).collect();
        let grouping = Arc::new(algebra::Grouping::new(keys, Vec::new()));
        BoundQuery { id: self.tree.add(Rel::Aggregate { grouping, input: rows.id }), ..rows }
    }
}

/// The position, from 0, that a whole number stands for in GROUP BY or ORDER BY.
pub(super) fn ordinal(expr: &Expr, count: usize) -> Result<Option<usize>> {
    let ExprKind::Number(text) = expr.kind else { return Ok(None) };
    match text.parse::<usize>() {
        Ok(number) if (1..=count).contains(&number) => Ok(Some(number - 1)),
        _ => Err(expr.span.name(format!("there is no column {text}: the select list has {count}"))),
    }
}

pub(super) fn sort_key(column: algebra::ColumnId, key: &OrderKey) -> SortKey {
    SortKey { column, descending: key.descending, nulls_first: key.nulls_first.unwrap_or(!key.descending) }
}

/// A key of the ORDER BY of a set operation.
fn result_order(relation: &BoundQuery, key: &OrderKey) -> Result<SortKey> {
    let names = || relation.fields.iter().map(|field| field.name.as_str());
    let position = match (ordinal(&key.value, relation.fields.len())?, key.value.kind) {
        (Some(position), _) => position,
        (_, ExprKind::Column(_, name)) => names()
            .position(|known| name.is(known))
            .ok_or_else(|| name.span.unknown("result column", name.text, names()))?,
        _ => return Err(key.value.span.mismatch("after a set operation, ORDER BY takes only positions and names")),
    };
    Ok(sort_key(relation.fields[position].column, key))
}
