//! INSERT, UPDATE, DELETE and MERGE.

use itertools::Itertools;
use spoolcast_algebra::{
    self as algebra, Action, Assignment, ColumnId, Id, JoinKind, Matched, Rel, ScalarId, SourceId, TableId, Value,
};
use spoolcast_catalog::{Object, Table};

use super::scope::{ColumnAddress, Listing, RangeColumns, Visibility, table_column};
use super::subquery::{Clause, Restriction};
use super::temporal::{Dimension, periods};
use super::{Binder, BoundQuery};
use crate::ast::{self, Candidates, Expr, ExprKind, Ident, ObjectName};
use crate::error::{Error, Result, Span};
use crate::language::formats;
use crate::parse;

/// The table that a statement changes, as it is named: directly, or through a view of it alone.
struct ChangedTable<'a> {
    name: ObjectName<'a>,
    table: &'a Table,
    /// What the statement calls each column that it can give a value, with the column's position in the table.
    columns: Vec<(algebra::Name, usize)>,
}

/// The target of an UPDATE, DELETE or MERGE, whose rows are read before they are changed.
struct ScannedTarget<'a> {
    changed: ChangedTable<'a>,
    source: SourceId,
    row_id: ColumnId,
}

/// The value for a column of the changed table, before it has a column of its own.
#[derive(Clone, Copy)]
pub(super) struct NewValue {
    pub position: usize,
    pub scalar: ScalarId,
    span: Span,
}

impl<'a> ChangedTable<'a> {
    fn of(name: ObjectName<'a>, table: &'a Table) -> Self {
        Self { name, table, columns: table.columns.iter().map(|column| column.name.clone()).zip(0..).collect() }
    }

    /// The positions of the named columns, or of all if none is named.
    fn positions(&self, names: impl Iterator<Item = Ident<'a>>) -> Result<Vec<usize>> {
        let mut positions = Vec::new();
        for name in names {
            let Some(&(_, position)) = self.columns.iter().find(|(known, _)| name.is(known.as_str())) else {
                let known = self.columns.iter().map(|(known, _)| known.as_str());
                return Err(name.span.unknown(&format!("column of `{}` called", self.name), name.text, known));
            };
            if positions.contains(&position) {
                return Err(name.span.name(format!("`{}` is given a value twice", name.text)));
            }
            positions.push(position);
        }
        if positions.is_empty() {
            positions.extend(self.columns.iter().map(|&(_, position)| position));
        }
        Ok(positions)
    }

    fn check_width(&self, columns: usize, values: usize, span: Span) -> Result<()> {
        if columns != values {
            return Err(span.mismatch(format!("{values} values are given for {columns} columns of `{}`", self.name)));
        }
        Ok(())
    }
}

impl<'a> Binder<'a> {
    pub fn insert(&mut self, insert: &ast::Insert<'a>) -> Result<(Id, Action)> {
        let (table, changed) = self.insert_target(&insert.table)?;
        let (root, values) = match insert.rows {
            Candidates::Query(query) => {
                let rows = self.query(query)?;
                let positions = self.inserted_positions(&changed, insert, rows.fields.len())?;
                changed.check_width(positions.len(), rows.fields.len(), query.span)?;
                self.fill(changed.table, &positions, rows, query.span)?
            }
            Candidates::List(_) => {
                let values = self.inserted_values(&changed, insert)?;
                let mut root = self.all_rows(None);
                let [values] = self.assignments(&mut root, [values])?;
                (root, values)
            }
        };
        let name = self.spelling(&insert.table, &changed.table.name);
        Ok((root, Action::Insert { table, name, values, creates: false }))
    }

    pub fn delete(&mut self, delete: &ast::DmlTarget<'a>) -> Result<(Id, Action)> {
        let (from, target) = self.target_and_from(delete)?;
        let filter = self.restriction(delete.filter, Clause::Where)?;
        let rows = self.all_rows(from);
        let root = self.restrict(rows, filter)?;
        Ok((root, Action::Delete { target: target.source, row: target.row_id }))
    }

    pub fn update(&mut self, update: &ast::Update<'a>) -> Result<(Id, Action)> {
        if let Some(alias) = update.target.alias
            && !update.target.from.is_empty()
        {
            self.refuse(alias.span, "a joined UPDATE that gives its target an alias anywhere but in FROM");
        }
        let (from, target) = self.target_and_from(&update.target)?;
        let updated = self.updated_values(&target.changed, update.assignments)?;
        let filter = self.restriction(update.target.filter, Clause::Where)?;
        if let Some(insert) = update.otherwise {
            return self.upsert(&target, from, filter, updated, insert);
        }
        let rows = self.all_rows(from);
        let mut root = self.restrict(rows, filter)?;
        let [assignments] = self.assignments(&mut root, [updated])?;
        Ok((root, Action::Update { target: target.source, row: target.row_id, assignments }))
    }

    /// UPDATE ... ELSE INSERT is a MERGE whose source is one row.
    fn upsert(
        &mut self,
        target: &ScannedTarget<'a>,
        from: Option<Id>,
        filter: Restriction,
        updated: Vec<NewValue>,
        insert: &ast::Insert<'a>,
    ) -> Result<(Id, Action)> {
        let span = insert.table.span();
        let (inserted_into, _) = self.insert_target(&insert.table)?;
        if inserted_into != self.symbols[target.source].table || self.scope().ranges.len() > 1 {
            return Err(span.mismatch("an upsert updates and inserts into one table, and reads no other"));
        }
        let inserted = self.inserted_values(&target.changed, insert)?;
        let on = self.plain_condition(filter, "an upsert")?;
        self.check_merge_keys(target.source, on, &inserted, span);
        let one_row = self.tree.add(Rel::Unit);
        let stored = self.all_rows(from);
        let mut root = self.join(JoinKind::Left, one_row, stored, on);
        let [updated, unmatched] = self.assignments(&mut root, [updated, inserted])?;
        let matched = Matched::Update(updated);
        Ok((root, Action::Merge { target: target.source, row: target.row_id, matched, unmatched, upsert: true }))
    }

    pub fn merge(&mut self, merge: &ast::Merge<'a>) -> Result<(Id, Action)> {
        const TARGET_RANGE: usize = 0;
        let stored = self.named_source(&merge.table, merge.alias, &[], Listing::InFrom)?;
        let target = self.scanned_target(&merge.table, TARGET_RANGE, Some(stored))?;
        let source = self.source(&merge.source)?;
        // A name that FROM lacks is an error here, not one more table.
        self.scope_mut().visibility = Visibility::From(TARGET_RANGE);
        let on = self.restriction(Some(&merge.on), Clause::On)?;
        let on = self.plain_condition(on, "the ON clause of MERGE")?;
        let updated = match merge.update {
            [] => Vec::new(),
            assignments => self.updated_values(&target.changed, assignments)?,
        };
        // A row that is inserted has no match in the target to read.
        self.scope_mut().visibility = Visibility::From(TARGET_RANGE + 1);
        let inserted = match merge.insert {
            Some(insert) => self.inserted_values(&target.changed, insert)?,
            None => Vec::new(),
        };
        self.check_merge_keys(target.source, on, &inserted, merge.on.span);
        let mut root = self.join(JoinKind::Left, source, stored, on);
        let [updated, unmatched] = self.assignments(&mut root, [updated, inserted])?;
        let matched = if merge.delete {
            Matched::Delete
        } else if updated.is_empty() {
            Matched::Nothing
        } else {
            Matched::Update(updated)
        };
        Ok((root, Action::Merge { target: target.source, row: target.row_id, matched, unmatched, upsert: false }))
    }

    fn insert_target(&mut self, name: &ObjectName<'a>) -> Result<(TableId, ChangedTable<'a>)> {
        if let Some(&Object::Table(id)) = self.find(name)
            && self.catalog.table(id).defined_as.is_none()
        {
            return Ok((id, ChangedTable::of(*name, self.catalog.table(id))));
        }
        // A view has a binder of its own, since the statement does not read it.
        let mut view_binder = Binder::new(self.catalog, self.arena);
        view_binder.names = self.names.fresh();
        let rows = view_binder.named_source(name, None, &[], Listing::InFrom)?;
        let target = view_binder.scanned_target(name, 0, Some(rows))?;
        Ok((view_binder.symbols[target.source].table, target.changed))
    }

    /// Binds the target of an UPDATE or DELETE and the tables of its FROM, of which the target may be one.
    fn target_and_from(&mut self, target: &ast::DmlTarget<'a>) -> Result<(Option<Id>, ScannedTarget<'a>)> {
        let name = &target.table;
        let first_operator = self.tree.0.len();
        let listed_range = self.target_among_sources(target);
        let mut rows = None;
        if listed_range.is_none() {
            rows = Some(self.named_source(name, target.alias, &[], Listing::InFrom)?);
        }
        let from = self.from(target.from)?;
        let range = listed_range.unwrap_or(0);
        let view = self.view_behind(range, first_operator);
        let scanned = self.scanned_target(name, range, view)?;
        if let Some(from) = from {
            rows = Some(self.cross_join(rows, from));
        }
        Ok((rows, scanned))
    }

    /// The range that the target will be, if FROM lists it: under its name alone, or with that name as its alias.
    fn target_among_sources(&mut self, target: &ast::DmlTarget<'a>) -> Option<usize> {
        if target.alias.is_some() {
            return None;
        }
        let wanted = &target.table;
        let leaves = leaves(target.from);
        let range = leaves.iter().position(|leaf| match leaf {
            ast::Source::Named { alias: Some(alias), .. } => wanted.database.is_none() && alias.is(wanted.name.text),
            ast::Source::Named { name, .. } => name.matches(wanted),
            _ => false,
        });
        let is_same_table =
            |leaf: &&ast::Source| matches!(leaf, ast::Source::Named { name, .. } if name.matches(wanted));
        if range.is_none() && leaves.iter().any(is_same_table) {
            self.note(format!(
                "FROM has `{wanted}` under an alias only, so the table that is changed is a second copy of it"
            ));
        }
        range
    }

    /// The operator of the view that a range is, among those from `first_operator` on.
    fn view_behind(&self, range: usize, first_operator: usize) -> Option<Id> {
        let RangeColumns::Fields(fields) = &self.scope().ranges[range].columns else { return None };
        let is_the_view = |rel: &Rel| match rel {
            Rel::View { view, .. } => {
                view.columns.iter().map(|&(_, column)| column).eq(fields.iter().map(|field| field.column))
            }
            _ => false,
        };
        let found = self.tree.0[first_operator..].iter().rposition(is_the_view)?;
        Some(Id::from(first_operator + found))
    }

    /// The table behind a range of the current block, whose rows, if it is a view, are `view_rows`.
    fn scanned_target(
        &mut self,
        name: &ObjectName<'a>,
        range: usize,
        view_rows: Option<Id>,
    ) -> Result<ScannedTarget<'a>> {
        let fields = match self.scope().ranges[range].columns {
            RangeColumns::Fields(ref fields) => fields,
            RangeColumns::Table { source, table, .. } => {
                let row_id =
                    self.column_at(ColumnAddress { level: self.level(), range, position: table.columns.len() });
                return Ok(ScannedTarget { changed: ChangedTable::of(*name, table), source, row_id });
            }
        };
        let Some(source) = view_rows.and_then(|rows| self.only_table(rows)) else {
            return Err(name
                .span()
                .mismatch(format!("`{name}` cannot be changed: it is more than a part of one table")));
        };
        let stored_columns = fields.iter().filter_map(|field| {
            let (_, position) = self.symbols.position(field.column)?;
            Some((field.name.clone(), position))
        });
        let table: &Table = self.catalog.table(self.symbols[source].table);
        let changed = ChangedTable { name: *name, table, columns: stored_columns.collect() };
        let row_id = self.symbols.add_column(table_column(source, table, table.columns.len()));
        Ok(ScannedTarget { changed, source, row_id })
    }

    /// Converts the columns of a query to those at `positions` in a table.
    pub fn fill(
        &mut self,
        table: &Table,
        positions: &[usize],
        rows: BoundQuery,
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
        changed: &ChangedTable<'a>,
        insert: &ast::Insert<'a>,
        values: usize,
    ) -> Result<Vec<usize>> {
        let mut positions = changed.positions(insert.columns.iter().copied())?;
        for dimension in [Dimension::Transaction, Dimension::Valid] {
            if let Some(period) = periods(changed.table).find(|period| period.dimension == Some(dimension)) {
                self.approximate_temporal_table();
                if insert.columns.is_empty() && positions.len() > values {
                    positions.retain(|position| !period.positions.contains(position));
                }
            }
        }
        Ok(positions)
    }

    fn inserted_values(&mut self, changed: &ChangedTable<'a>, insert: &ast::Insert<'a>) -> Result<Vec<NewValue>> {
        let Candidates::List(values) = insert.rows else { return Err(insert.table.span().syntax("expected VALUES")) };
        let positions = self.inserted_positions(changed, insert, values.len())?;
        if let Some((first, last)) = values.first().zip(values.last()) {
            changed.check_width(positions.len(), values.len(), first.span.to(last.span))?;
        }
        let values = positions.into_iter().zip(values);
        values.map(|(position, value)| self.written_value(changed.table, position, value)).collect()
    }

    fn updated_values(
        &mut self,
        changed: &ChangedTable<'a>,
        assignments: &[ast::Assignment<'a>],
    ) -> Result<Vec<NewValue>> {
        let positions = changed.positions(assignments.iter().map(|&(name, _)| name))?;
        let values = positions.into_iter().zip(assignments);
        values.map(|(position, (_, value))| self.written_value(changed.table, position, value)).collect()
    }

    fn written_value(&mut self, table: &'a Table, position: usize, expr: &Expr<'a>) -> Result<NewValue> {
        let value = match (expr.kind, &table.columns[position].default) {
            (ExprKind::Default, Some(text)) => self.column_default(text).map_err(|error| error.at(expr.span))?,
            (ExprKind::Default, None) => self.literal(Value::Null),
            _ => self.value(expr)?,
        };
        self.forbid_aggregates(&self.symbols[value].columns, "an assignment", expr.span)?;
        self.stored_value(table, position, value, self.format_of(expr).as_deref(), expr.span)
    }

    fn column_default(&mut self, text: &'a str) -> Result<ScalarId> {
        let default = parse::whole(self.arena, text, parse::Parser::expr)?;
        self.constant(&default)
    }

    /// A value in its column's type. Text is read by the column's FORMAT, and is made by the value's own.
    fn stored_value(
        &mut self,
        table: &Table,
        position: usize,
        value: ScalarId,
        value_format: Option<&str>,
        span: Span,
    ) -> Result<NewValue> {
        let column = &table.columns[position];
        let reads_text = self.ty(value).text().is_some() && column.ty.text().is_none();
        let converted = if reads_text {
            self.assign(value, formats::declared(column).as_deref(), column.ty, span)
        } else {
            self.assign(value, value_format, column.ty, span)
        };
        match converted {
            Ok(scalar) => Ok(NewValue { position, scalar, span }),
            Err(error) => Err(Error { message: format!("for column `{}`: {error}", column.name), ..error }),
        }
    }

    /// Gives each value a column of `root`.
    fn assignments<const N: usize>(
        &mut self,
        root: &mut Id,
        lists: [Vec<NewValue>; N],
    ) -> Result<[Vec<Assignment>; N]> {
        for value in lists.iter().flatten() {
            self.make_readable(root, value.scalar, value.span)?;
        }
        let mut bindings = Vec::new();
        let mut assign = |value: NewValue| Assignment {
            position: value.position,
            value: self.column_for(value.scalar, &algebra::Name::default(), &mut bindings),
        };
        let lists = lists.map(|list| list.into_iter().map(&mut assign).collect_vec());
        *root = self.project(*root, bindings);
        Ok(lists)
    }
}

/// The tables and derived tables of a FROM clause, in the order in which they become ranges.
fn leaves<'s, 'a>(sources: &'s [ast::Source<'a>]) -> Vec<&'s ast::Source<'a>> {
    let mut leaves = Vec::new();
    let mut unvisited = sources.iter().rev().collect_vec();
    while let Some(source) = unvisited.pop() {
        match source {
            ast::Source::Join { sides, .. } => unvisited.extend(sides.iter().rev()),
            leaf => leaves.push(leaf),
        }
    }
    leaves
}
