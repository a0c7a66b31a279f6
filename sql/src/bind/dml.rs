//! INSERT, UPDATE, DELETE and MERGE.

use itertools::Itertools;
use spoolcast_algebra::{
    self as algebra, Action, Assignment, Binding, Column, ColumnId, Id, JoinKind, Matched, Origin, Rel, ScalarId,
    SourceId, TableId, Value,
};
use spoolcast_catalog::{Object, Table};

use super::scope::{Columns, Place, Sight};
use super::temporal::{Dimension, TEMPORAL, periods};
use super::{Binder, Relation};
use crate::ast::{self, Candidates, Expr, ExprKind, Ident, ObjectName};
use crate::error::{Result, Span};
use crate::language::formats;
use crate::parse;

/// The table that a statement changes, as it is named: directly, or through a view of it alone.
struct Target<'a> {
    name: ObjectName<'a>,
    table: &'a Table,
    /// What the statement calls each column that it can give a value, with the column's position in the table.
    columns: Vec<(algebra::Name, usize)>,
}

/// The value for the column at a position, before it has a column of its own.
pub(super) type Pending = (usize, ScalarId, Span);

impl<'a> Target<'a> {
    fn of(name: ObjectName<'a>, table: &'a Table) -> Self {
        Self { name, table, columns: table.columns.iter().map(|column| column.name.clone()).zip(0..).collect() }
    }

    /// The positions of the named columns, or of all if none is named.
    fn positions(&self, names: impl Iterator<Item = Ident<'a>>) -> Result<Vec<usize>> {
        let mut positions = Vec::new();
        for name in names {
            let known = self.columns.iter().map(|(known, _)| known.as_str());
            let unknown = || name.span.unknown(&format!("column of `{}` called", self.name), name.text, known);
            let &(_, position) = self.columns.iter().find(|(known, _)| name.is(known.as_str())).ok_or_else(unknown)?;
            if positions.contains(&position) {
                return Err(name.span.name(format!("`{}` is given a value twice", name.text)));
            }
            positions.push(position);
        }
        Ok(if positions.is_empty() { self.columns.iter().map(|&(_, position)| position).collect() } else { positions })
    }
}

impl<'a> Binder<'a> {
    pub fn insert(&mut self, insert: &ast::Insert<'a>) -> Result<(Id, Action)> {
        let (table, target) = self.insert_target(&insert.table)?;
        let (root, values) = match insert.rows {
            Candidates::Query(query) => {
                let rows = self.query(query)?;
                let positions = self.inserted_positions(&target, insert, rows.fields.len())?;
                check_width(&target, positions.len(), rows.fields.len(), query.span)?;
                self.fill(target.table, &positions, rows, query.span)?
            }
            Candidates::List(_) => {
                let values = self.inserted_values(&target, insert)?;
                let mut root = self.all_rows(None);
                let [values] = self.assignments(&mut root, [values])?;
                (root, values)
            }
        };
        let name = self.spelling(&insert.table, &target.table.name);
        Ok((root, Action::Insert { table, name, values, creates: false }))
    }

    /// Converts the columns of a query to those at `positions` in a table.
    pub fn fill(
        &mut self,
        table: &Table,
        positions: &[usize],
        rows: Relation,
        span: Span,
    ) -> Result<(Id, Vec<Assignment>)> {
        let mut values = Vec::with_capacity(positions.len());
        for (&position, field) in positions.iter().zip(&rows.fields) {
            let value = self.symbols.read(field.column);
            values.push(self.stored_value(table, position, value, field.format.as_deref(), span)?);
        }
        let mut root = rows.id;
        let [values] = self.assignments(&mut root, [values])?;
        Ok((root, values))
    }

    /// The columns that an INSERT of so many values fills. It may leave those of a temporal table to the system.
    fn inserted_positions(
        &mut self,
        target: &Target<'a>,
        insert: &ast::Insert<'a>,
        values: usize,
    ) -> Result<Vec<usize>> {
        let mut positions = target.positions(insert.columns.iter().copied())?;
        for dimension in [Dimension::Transaction, Dimension::Valid] {
            if let Some(period) = periods(target.table).find(|period| period.dimension == Some(dimension)) {
                self.approximate(TEMPORAL);
                if insert.columns.is_empty() && positions.len() > values {
                    positions.retain(|position| !period.positions.contains(position));
                }
            }
        }
        Ok(positions)
    }

    fn insert_target(&mut self, name: &ObjectName<'a>) -> Result<(TableId, Target<'a>)> {
        if let Some(&Object::Table(id)) = self.find(name) {
            return Ok((id, Target::of(*name, self.catalog.table(id))));
        }
        // A view is bound apart, since the statement does not read it.
        let mut apart = Binder::new(self.catalog, self.arena);
        apart.names = self.names.fresh();
        let rows = apart.named_source(name, None, &[], false)?;
        let (source, target) = apart.target(name, 0, Some(rows))?;
        Ok((apart.symbols[source].table, target))
    }

    /// The table behind a range of the current block, whose rows, if it is a view, are `rows`.
    fn target(&mut self, name: &ObjectName<'a>, range: usize, rows: Option<Id>) -> Result<(SourceId, Target<'a>)> {
        let fields = match &self.current().ranges[range].columns {
            Columns::Table { source, table, .. } => return Ok((*source, Target::of(*name, table))),
            Columns::Fields(fields) => fields,
        };
        let source = rows.and_then(|rows| self.only_table(rows));
        let source = source.ok_or_else(|| {
            name.span().mismatch(format!("`{name}` cannot be changed: it is more than a part of one table"))
        })?;
        let stored = |field: &algebra::Output| Some((field.name.clone(), self.symbols.position(field.column)?.1));
        let columns = fields.iter().filter_map(stored).collect();
        Ok((source, Target { name: *name, table: self.catalog.table(self.symbols[source].table), columns }))
    }

    fn row_id(&mut self, source: SourceId, range: usize, table: &Table) -> ColumnId {
        match self.current().ranges[range].columns {
            Columns::Table { .. } => {
                self.column_at(Place { level: self.level(), range, position: table.columns.len() })
            }
            Columns::Fields(_) => self.symbols.add_column(Column {
                name: "ROWID".into(),
                ty: table.row_id_type(),
                origin: Origin::RowId(source),
            }),
        }
    }

    fn stored_value(
        &mut self,
        table: &Table,
        position: usize,
        value: ScalarId,
        format: Option<&str>,
        span: Span,
    ) -> Result<Pending> {
        let column = &table.columns[position];
        let from_text = self.ty(value).text().is_some() && column.ty.text().is_none();
        let own_format = if from_text { formats::declared(column) } else { None };
        match self.assign(value, if from_text { own_format.as_deref() } else { format }, column.ty, span) {
            Ok(value) => Ok((position, value, span)),
            Err(error) => {
                Err(crate::error::Error { message: format!("for column `{}`: {error}", column.name), ..error })
            }
        }
    }

    fn written_value(&mut self, table: &'a Table, position: usize, expr: &Expr<'a>) -> Result<Pending> {
        let value = match (expr.kind, &table.columns[position].default) {
            (ExprKind::Default, Some(text)) => {
                let default =
                    parse::whole(self.arena, text, parse::Parser::expr).and_then(|default| self.constant(&default));
                default.map_err(|error| crate::error::Error { span: expr.span.range(), ..error })?
            }
            (ExprKind::Default, None) => self.literal(Value::Null),
            _ => self.value(expr)?,
        };
        self.forbid(&self.symbols[value].columns, true, "an assignment", expr.span)?;
        self.stored_value(table, position, value, self.format_of(expr).as_deref(), expr.span)
    }

    fn inserted_values(&mut self, target: &Target<'a>, insert: &ast::Insert<'a>) -> Result<Vec<Pending>> {
        let Candidates::List(values) = insert.rows else { return Err(insert.table.span().syntax("expected VALUES")) };
        let positions = self.inserted_positions(target, insert, values.len())?;
        if let [first, .., last] | [first @ last] = values {
            check_width(target, positions.len(), values.len(), first.span.to(last.span))?;
        }
        positions.into_iter().zip(values).map(|(at, value)| self.written_value(target.table, at, value)).collect()
    }

    fn updated_values(&mut self, target: &Target<'a>, assignments: &[ast::Assignment<'a>]) -> Result<Vec<Pending>> {
        let positions = target.positions(assignments.iter().map(|&(name, _)| name))?;
        positions
            .into_iter()
            .zip(assignments)
            .map(|(at, (_, value))| self.written_value(target.table, at, value))
            .collect()
    }

    /// Gives each value a column of `root`.
    fn assignments<const N: usize>(&mut self, root: &mut Id, lists: [Vec<Pending>; N]) -> Result<[Vec<Assignment>; N]> {
        let mut bindings: Vec<Binding> = Vec::new();
        for &(_, scalar, span) in lists.iter().flatten() {
            self.ready(root, scalar, span)?;
        }
        let mut assign = |(position, scalar, _)| Assignment {
            position,
            value: self.column_for(scalar, &Default::default(), &mut bindings),
        };
        let lists = lists.map(|list| list.into_iter().map(&mut assign).collect_vec());
        *root = self.project(*root, bindings);
        Ok(lists)
    }

    /// Binds the target of an UPDATE or DELETE and the tables of its FROM, of which the target may be one.
    fn changed_rows(&mut self, target: &ast::Target<'a>) -> Result<(Option<Id>, SourceId, ColumnId, Target<'a>)> {
        let name = &target.table;
        let is_named = |other: &ast::ObjectName| {
            other.name.is(name.name.text) && other.database.zip(name.database).is_none_or(|(a, b)| a.is(b.text))
        };
        let listed = |by_alias: bool| {
            let is_it = |leaf: &&ast::Source| match **leaf {
                ast::Source::Named { alias: Some(alias), .. } if by_alias => {
                    name.database.is_none() && alias.is(name.name.text)
                }
                ast::Source::Named { ref name, alias, .. } => {
                    is_named(name) && alias.is_none() && target.alias.is_none()
                }
                _ => false,
            };
            leaves(target.from).iter().position(is_it)
        };
        let range = listed(target.alias.is_none());
        let is_aliased = |leaf: &&ast::Source| matches!(leaf, ast::Source::Named { name, .. } if is_named(name));
        if range.is_none() && target.alias.is_none() && leaves(target.from).iter().any(is_aliased) {
            self.note(format!(
                "FROM has `{name}` under an alias only, so the table that is changed is a second copy of it"
            ));
        }
        let first = self.tree.0.len();
        let own = if range.is_none() { Some(self.named_source(name, target.alias, &[], false)?) } else { None };
        let from = self.from(target.from)?;
        let range = range.unwrap_or(0);
        let is_the_view = |rel: &Rel| match (rel, &self.current().ranges[range].columns) {
            (Rel::View { view, .. }, Columns::Fields(fields)) => {
                view.columns.iter().map(|it| it.1).eq(fields.iter().map(|it| it.column))
            }
            _ => false,
        };
        let view = self.tree.0[first..].iter().rposition(is_the_view).map(|at| Id::from(first + at));
        let (source, changed) = self.target(name, range, view)?;
        let row = self.row_id(source, range, changed.table);
        Ok((from.map(|from| self.times(own, from)).or(own), source, row, changed))
    }

    pub fn delete(&mut self, delete: &ast::Target<'a>) -> Result<(Id, Action)> {
        let (from, target, row, _) = self.changed_rows(delete)?;
        let filter = self.restriction(delete.filter, "WHERE")?;
        let rows = self.all_rows(from);
        Ok((self.restrict(rows, filter)?, Action::Delete { target, row }))
    }

    pub fn update(&mut self, update: &ast::Update<'a>) -> Result<(Id, Action)> {
        if let Some(alias) = update.target.alias.filter(|_| !update.target.from.is_empty()) {
            self.refuse(alias.span, "a joined UPDATE that gives its target an alias anywhere but in FROM");
        }
        let (from, target, row, changed) = self.changed_rows(&update.target)?;
        let values = self.updated_values(&changed, update.assignments)?;
        let filter = self.restriction(update.target.filter, "WHERE")?;
        let Some(insert) = update.otherwise else {
            let rows = self.all_rows(from);
            let mut root = self.restrict(rows, filter)?;
            let [assignments] = self.assignments(&mut root, [values])?;
            return Ok((root, Action::Update { target, row, assignments }));
        };
        if self.insert_target(&insert.table)?.0 != self.symbols[target].table || self.current().ranges.len() > 1 {
            return Err(insert
                .table
                .span()
                .mismatch("an upsert updates and inserts into one table, and reads no other"));
        }
        let inserted = self.inserted_values(&changed, insert)?;
        let on = self.plain_condition(filter, "an upsert")?;
        self.check_merge_keys((target, changed.table), on, &inserted, insert.table.span());
        let (unit, rows) = (self.tree.add(Rel::Unit), self.all_rows(from));
        let mut root = self.join(JoinKind::Left, unit, rows, on);
        let [updated, unmatched] = self.assignments(&mut root, [values, inserted])?;
        Ok((root, Action::Merge { target, row, matched: Matched::Update(updated), unmatched, upsert: true }))
    }

    pub fn merge(&mut self, merge: &ast::Merge<'a>) -> Result<(Id, Action)> {
        let stored = self.named_source(&merge.table, merge.alias, &[], false)?;
        let (target, changed) = self.target(&merge.table, 0, Some(stored))?;
        let row = self.row_id(target, 0, changed.table);
        let source = self.source(&merge.source)?;
        // A name that FROM lacks is an error here, not one more table.
        self.scope().sight = Sight::From(0);
        let on = self.restriction(Some(&merge.on), "ON")?;
        let on = self.plain_condition(on, "the ON clause of MERGE")?;
        let updated = if merge.update.is_empty() { Vec::new() } else { self.updated_values(&changed, merge.update)? };
        self.scope().sight = Sight::From(1);
        let inserted =
            merge.insert.map(|insert| self.inserted_values(&changed, insert)).transpose()?.unwrap_or_default();
        self.check_merge_keys((target, changed.table), on, &inserted, merge.on.span);
        let mut root = self.join(JoinKind::Left, source, stored, on);
        let [updated, unmatched] = self.assignments(&mut root, [updated, inserted])?;
        let matched = match () {
            () if merge.delete => Matched::Delete,
            () if updated.is_empty() => Matched::Nothing,
            () => Matched::Update(updated),
        };
        Ok((root, Action::Merge { target, row, matched, unmatched, upsert: false }))
    }
}

/// The tables and derived tables of a FROM clause, in the order in which they become ranges.
fn leaves<'s, 'a>(sources: &'s [ast::Source<'a>]) -> Vec<&'s ast::Source<'a>> {
    let (mut leaves, mut rest) = (Vec::new(), sources.iter().rev().collect_vec());
    while let Some(source) = rest.pop() {
        match source {
            ast::Source::Join { sides, .. } => rest.extend(sides.iter().rev()),
            leaf => leaves.push(leaf),
        }
    }
    leaves
}

fn check_width(target: &Target, columns: usize, values: usize, span: Span) -> Result<()> {
    match columns == values {
        true => Ok(()),
        false => Err(span.mismatch(format!("{values} values are given for {columns} columns of `{}`", target.name))),
    }
}
