//! One SELECT, from its FROM to its TOP.

use std::sync::Arc;

use itertools::Itertools;
use smol_str::SmolStr;
use spoolcast_algebra::{
    self as algebra, Action, Binding, ColumnSet, Id, Name, Output, Rel, ScalarId, Size, SortKey, Top,
};

use super::scope::{Progress, Scope, alias_of};
use super::{Binder, Relation};
use crate::ast::{Body, Expr, ExprKind, Grouping, Item, OrderKey, Query, Select};
use crate::error::{Result, Span};
use crate::limits;

/// An entry of a select list, before it has a column.
pub(super) struct Entry {
    pub scalar: ScalarId,
    pub name: Name,
    pub format: Option<SmolStr>,
    pub title: Option<SmolStr>,
    pub span: Span,
}

impl<'a> Binder<'a> {
    pub fn select_statement(&mut self, query: &'a Query<'a>) -> Result<(Id, Action)> {
        let Relation { id, fields, order } = self.query(query)?;
        Ok((id, Action::Select { outputs: fields, order }))
    }

    pub fn query(&mut self, query: &'a Query<'a>) -> Result<Relation> {
        self.query_for(query, true)
    }

    /// EXISTS does not want the values, so its `*` need name no columns.
    #[recursive::recursive]
    pub(super) fn query_for(&mut self, query: &'a Query<'a>, values: bool) -> Result<Relation> {
        self.blocks += 1;
        self.levels += 1;
        if self.blocks > limits::QUERY_BLOCKS {
            return Err(query.span.limit(limits::QUERY_BLOCKS, "query blocks"));
        }
        if self.levels > limits::QUERY_LEVELS {
            return Err(query.span.limit(limits::QUERY_LEVELS, "levels of subqueries, set operations and views"));
        }
        let relation = self.with(query.with, |binder| {
            let mut relation = match query.body {
                Body::Select(select) => {
                    let values = values
                        || select.group.is_some()
                        || select.distinct
                        || select.normalize.is_some()
                        || !query.order.is_empty();
                    let items = match select.named {
                        [] => select.items,
                        named => binder.arena.alloc_slice_copy(&[select.items, named].concat()),
                    };
                    let block = |binder: &mut Self| binder.in_block(items, |it| it.select(select, query.order, values));
                    return binder.in_time(select.times, block);
                }
                Body::Nested(inner) => binder.query(inner)?,
                Body::Set { operator, all, operands } => binder.set_operation(operator, all, operands)?,
            };
            if !query.order.is_empty() {
                relation.order = query.order.iter().map(|key| result_order(&relation, key)).collect::<Result<_>>()?;
            }
            Ok(relation)
        });
        self.levels -= 1;
        relation
    }

    pub(super) fn in_block<T>(
        &mut self,
        items: &'a [Item<'a>],
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.scopes.push(Scope { items, values: vec![Progress::Unbound; items.len()], ..Scope::default() });
        let bound = bind(self)?;
        self.scopes.pop();
        Ok(bound)
    }

    fn select(&mut self, select: &'a Select<'a>, order: &'a [OrderKey<'a>], values: bool) -> Result<Relation> {
        if select.items.len().max(select.named.len()).max(order.len()) > limits::COLUMNS {
            return Err(select.span.limit(limits::COLUMNS, "columns in a select list or ORDER BY"));
        }
        let merges_rows = select.distinct || select.normalize.is_some();
        self.scope().has_sample = !select.sample.is_empty() && !merges_rows;
        let rolls_up = select.group.unwrap_or_default().iter().any(|it| !matches!(it, Grouping::Keys(_)));
        let is_under_rollup = self.is_under_rollup;
        self.is_under_rollup |= rolls_up;
        let from = self.from(select.from)?;
        self.is_under_rollup = is_under_rollup;
        if let Some((period, alias)) = select.expand {
            self.declare_expansion(period, *alias)?;
        }
        let mut entries = self.entries(select, values)?;
        let filter = self.restriction(select.filter, "WHERE")?;
        let keys = select.group.map(|group| self.grouping_keys(group, &entries)).transpose()?;
        let having = self.restriction(select.having, "HAVING")?;
        let qualify = self.restriction(select.qualify, "QUALIFY")?;
        let strata = self.restriction(select.strata.map(|(conditions, _)| conditions), "SAMPLE")?;
        let sort_keys = order.iter().map(|key| self.sort_value(&key.value, &entries, select));
        let mut sort_keys: Vec<ScalarId> = sort_keys.collect::<Result<_>>()?;

        let mut id = self.all_rows(from);
        id = self.restrict(id, filter)?;
        id = self.aggregate(id, keys)?;
        id = self.restrict(id, having)?;
        id = self.windows(id)?;
        id = self.restrict(id, qualify)?;
        id = self.expand(id);
        if matches!(select.strata, Some((_, false))) {
            id = self.restrict(id, strata)?;
        }
        if !merges_rows {
            id = self.sample(id, select)?;
        }
        if !values {
            entries.clear();
        }
        let spans = order.iter().map(|key| key.value.span);
        let uses = entries.iter_mut().map(|it| (&mut it.scalar, it.span)).chain(sort_keys.iter_mut().zip(spans));
        for (scalar, span) in uses {
            *scalar = self.ready(&mut id, *scalar, span)?;
        }

        let mut bindings = Vec::new();
        let mut fields = Vec::with_capacity(entries.len());
        let mut taken = ColumnSet::new();
        for Entry { scalar, name, format, title, .. } in entries {
            let mut column = self.column_for(scalar, &name, &mut bindings);
            if is_under_rollup && !taken.insert(column) {
                column = self.symbols.add_computed(name.clone(), scalar);
                bindings.push(Binding { column, scalar });
            }
            fields.push(Output { column, name, format, title });
        }
        let mut sorted = Vec::with_capacity(order.len());
        for (key, scalar) in order.iter().zip(sort_keys) {
            let column = self.column_for(scalar, &Name::default(), &mut bindings);
            if merges_rows && fields.iter().all(|field| field.column != column) {
                return Err(key
                    .value
                    .span
                    .mismatch("with DISTINCT or NORMALIZE, ORDER BY can name only what is selected"));
            }
            sorted.push(sort_key(column, key));
        }
        id = self.project(id, bindings);
        if merges_rows {
            id = match select.normalize {
                Some(meets) => self.normalize(id, &mut fields, &mut sorted, meets, select.span)?,
                None => self.distinct(id, &fields),
            };
            id = self.sample(id, select)?;
        }
        if let Some(top) = select.top {
            let size = self.size(top.count, top.percent)?;
            if matches!(size, Size::Fraction(_)) && !top.percent {
                return Err(top.count.span.mismatch("TOP takes a whole number, unless PERCENT follows"));
            }
            let top = Top { size, order: sorted.clone(), with_ties: top.ties && !sorted.is_empty() };
            id = self.tree.add(Rel::Top { top: Arc::new(top), input: id });
        }
        self.check_column_count(select.span)?;
        Ok(Relation { id, fields, order: sorted })
    }

    fn entries(&mut self, select: &Select<'a>, expand: bool) -> Result<Vec<Entry>> {
        let mut entries = Vec::with_capacity(select.items.len());
        for (index, item) in select.items.iter().enumerate() {
            match *item {
                Item::Value(ref expr, _) => {
                    let scalar = self.item(index)?;
                    let (format, title) = self.presentation(expr, 1);
                    let name = alias_of(item).map_or_else(|| self.own_name(expr, scalar), |alias| alias.name());
                    entries.push(Entry { scalar, name, format, title, span: expr.span });
                }
                Item::Star(table, span) => {
                    for range in self.starred(table, span)?.into_iter().filter(|_| expand) {
                        for position in 0..self.current().ranges[range].len() {
                            let Output { name, column, format, title } = self.field_at(range, position);
                            entries.push(Entry { scalar: self.symbols.read(column), name, format, title, span });
                        }
                        if entries.len() > limits::COLUMNS {
                            return Err(span.limit(limits::COLUMNS, "columns in a select list"));
                        }
                    }
                }
            }
        }
        Ok(entries)
    }

    /// A column keeps its name, also under a FORMAT or a cast.
    fn own_name(&self, mut expr: &Expr, scalar: ScalarId) -> Name {
        while let ExprKind::Cast(inner, _) = expr.kind {
            expr = inner;
        }
        match expr.kind {
            ExprKind::Column(_, name)
                if !self.symbols[scalar].columns.is_empty() || self.current().alias(&name).is_some() =>
            {
                name.name()
            }
            _ => Name::default(),
        }
    }

    /// The ranges that `*` or `table.*` stands for.
    fn starred(&mut self, table: Option<&crate::ast::ObjectName<'a>>, span: Span) -> Result<Vec<usize>> {
        let Some(table) = table else {
            let listed = self.current().ranges.iter().positions(|range| !range.implicit).collect_vec();
            return if listed.is_empty() { Err(span.name("`*` stands for nothing without FROM")) } else { Ok(listed) };
        };
        let range = match self.range_called(self.level(), table)? {
            Some(range) => range,
            None => self.join_implicitly(table).map(|()| self.current().ranges.len() - 1)?,
        };
        Ok(vec![range])
    }

    /// A key of ORDER BY. Where a name is both an alias and a column, Teradata sorts by the column.
    fn sort_value(&mut self, key: &Expr<'a>, entries: &[Entry], select: &Select) -> Result<ScalarId> {
        if let Some(position) = ordinal(key, entries.len())? {
            return Ok(entries[position].scalar);
        }
        if let ExprKind::Column(None, name) = key.kind
            && let Some(entry) = entries.iter().find(|entry| name.is(entry.name.as_str()))
        {
            let rows_are_kept = !select.distinct
                && select.normalize.is_none()
                && select.group.is_none()
                && self.current().aggregates.is_empty();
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

    pub(super) fn distinct(&mut self, input: Id, fields: &[Output]) -> Id {
        let keys: ColumnSet = fields.iter().map(|field| field.column).collect();
        self.tree.add(Rel::Aggregate { grouping: Arc::new(algebra::Grouping { keys, calls: Vec::new() }), input })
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

pub(super) fn sort_key(column: spoolcast_algebra::ColumnId, key: &OrderKey) -> SortKey {
    SortKey { column, descending: key.descending, nulls_first: key.nulls_first.unwrap_or(!key.descending) }
}

/// A key of the ORDER BY of a set operation.
fn result_order(relation: &Relation, key: &OrderKey) -> Result<SortKey> {
    let names = || relation.fields.iter().map(|field| field.name.as_str());
    let position = match (ordinal(&key.value, relation.fields.len())?, key.value.kind) {
        (Some(position), _) => position,
        (_, ExprKind::Column(_, name)) => {
            names().position(|it| name.is(it)).ok_or_else(|| name.span.unknown("result column", name.text, names()))?
        }
        _ => return Err(key.value.span.mismatch("after a set operation, ORDER BY takes only positions and names")),
    };
    Ok(sort_key(relation.fields[position].column, key))
}
