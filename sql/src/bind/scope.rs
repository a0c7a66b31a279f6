//! What names mean inside a query block.

use spoolcast_algebra::{
    Binding, Column, ColumnId, ColumnSet, DataType, Id, Name, Origin, Output, Purity, ScalarId, SourceId,
};
use spoolcast_catalog::Table;

use super::group::Groups;
use super::subquery::Subquery;
use super::window::WindowCall;
use super::{Binder, field};
use crate::ast::{Expr, ExprKind, Ident, Item, ObjectName};
use crate::error::{Error, Result, Span};
use crate::language::functions::Returns;
use crate::text::names;

/// One query block. Its expressions are all bound over the rows of FROM, with a column standing for each aggregate,
/// window and subquery; the operators that bind those columns are put in place afterwards.
#[derive(Default)]
pub(super) struct Scope<'a> {
    pub ranges: Vec<Range<'a>>,
    pub sight: Sight,
    pub items: &'a [Item<'a>],
    /// For each item.
    pub values: Vec<Progress>,
    /// The relations of tables that joined by being named.
    pub implicit: Vec<Id>,
    /// The columns of FROM that have been read.
    pub local: ColumnSet,
    /// The columns that the subquery being bound reads from here.
    pub correlated: ColumnSet,
    pub subqueries: Vec<Subquery>,
    pub aggregates: Vec<Binding>,
    /// The columns that exist only after aggregation.
    pub aggregated: ColumnSet,
    pub groups: Option<Groups>,
    pub windows: Vec<WindowCall>,
    /// The columns that exist only after the windows.
    pub windowed: ColumnSet,
    pub has_sample: bool,
    pub sample_id: Option<ColumnId>,
    /// The alias of EXPAND ON, and its value.
    pub expansion: Option<(Ident<'a>, ScalarId)>,
    /// The table functions whose columns are not declared.
    pub open: Vec<super::function::Open>,
}

/// Which of a block's ranges can be named.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Sight {
    #[default]
    All,
    /// In an ON clause: this range and the later ones.
    From(usize),
    /// In a derived table.
    Nothing,
}

#[derive(Clone, Copy)]
pub(super) enum Progress {
    Unbound,
    Binding,
    Bound(ScalarId),
}

/// One entry of FROM.
pub(super) struct Range<'a> {
    /// The alias, or else the name.
    pub label: Option<ObjectName<'a>>,
    pub columns: Columns<'a>,
    pub implicit: bool,
}

pub(super) enum Columns<'a> {
    /// A table's columns get their ids when they are first named. The last id is the ROWID's.
    Table {
        source: SourceId,
        table: &'a Table,
        ids: &'a mut [Option<ColumnId>],
    },
    Fields(Vec<Output>),
}

impl Range<'_> {
    pub fn len(&self) -> usize {
        match &self.columns {
            Columns::Table { table, .. } => table.columns.len(),
            Columns::Fields(fields) => fields.len(),
        }
    }

    pub fn name(&self, position: usize) -> &Name {
        match &self.columns {
            Columns::Table { table, .. } => &table.columns[position].name,
            Columns::Fields(fields) => &fields[position].name,
        }
    }

    pub fn position(&self, name: &Ident) -> Option<usize> {
        match &self.columns {
            Columns::Table { table, .. } => table.columns.iter().position(|column| name.is(column.name.as_str())),
            Columns::Fields(fields) => fields.iter().position(|field| name.is(field.name.as_str())),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|position| self.name(position).as_str())
    }

    /// The columns that have ids so far.
    pub fn ids(&self, symbols: &spoolcast_algebra::Symbols) -> ColumnSet {
        match &self.columns {
            Columns::Table { source, .. } => symbols[*source].columns.clone(),
            Columns::Fields(fields) => fields.iter().map(|field| field.column).collect(),
        }
    }

    pub fn is_called(&self, name: &ObjectName) -> bool {
        self.label.is_some_and(|label| {
            label.name.is(name.name.text) && label.database.zip(name.database).is_none_or(|(a, b)| a.is(b.text))
        })
    }
}

/// Where a column is: its scope, its range there, and its position in the range.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub level: usize,
    pub range: usize,
    pub position: usize,
}

pub(super) enum Meaning {
    Column(Place),
    /// A scope, and an item of its select list.
    Alias(usize, usize),
}

/// The alias of a select item, given by AS or by NAMED.
pub(super) fn alias_of<'a>(item: &Item<'a>) -> Option<Ident<'a>> {
    let Item::Value(value, alias) = item else { return None };
    alias.or_else(|| casts(value).find_map(|attributes| attributes.named))
}

/// The attributes of the casts around an expression, the outermost first.
pub(super) fn casts<'e, 'a>(expr: &'e Expr<'a>) -> impl Iterator<Item = &'e crate::ast::Attributes<'a>> {
    let cast = |expr: &'e Expr<'a>| if let ExprKind::Cast(inner, it) = expr.kind { Some((inner, it)) } else { None };
    std::iter::successors(cast(expr), move |(inner, _)| cast(inner)).map(|(_, attributes)| attributes)
}

impl<'a> Scope<'a> {
    pub fn visible(&self) -> impl Iterator<Item = (usize, &Range<'a>)> {
        let first = match self.sight {
            Sight::All => 0,
            Sight::From(first) => first,
            Sight::Nothing => self.ranges.len(),
        };
        self.ranges.iter().enumerate().skip(first)
    }

    pub fn alias(&self, name: &Ident) -> Option<usize> {
        let mut items = self.items.iter().zip(&self.values).enumerate().filter(|_| self.sight != Sight::Nothing);
        let usable = |item, progress: &Progress| {
            alias_of(item).is_some_and(|alias| alias.is(name.text)) && !matches!(progress, Progress::Binding)
        };
        items.find(|(_, (item, progress))| usable(item, progress)).map(|(index, _)| index)
    }
}

impl<'a> Binder<'a> {
    pub(super) fn level(&self) -> usize {
        self.scopes.len() - 1
    }

    pub(super) fn scope(&mut self) -> &mut Scope<'a> {
        let level = self.level();
        &mut self.scopes[level]
    }

    pub(super) fn current(&self) -> &Scope<'a> {
        &self.scopes[self.level()]
    }

    pub(super) fn is_outer(&self, column: ColumnId) -> bool {
        self.scopes[..self.level()].iter().any(|scope| scope.correlated.contains(column))
    }

    /// The value of a name; `None` if it is unqualified and stands for nothing.
    pub(super) fn resolve(&mut self, table: Option<&ObjectName<'a>>, name: Ident<'a>) -> Result<Option<ScalarId>> {
        let meaning = match (self.meaning(table, &name)?, table) {
            (None, Some(table)) if let Some(member) = self.member(table, &name) => return Ok(Some(member)),
            (None, Some(table)) => {
                self.join_implicitly(table)?;
                self.meaning(Some(table), &name)?
            }
            (meaning, _) => meaning,
        };
        Ok(match meaning {
            Some(Meaning::Column(place)) => {
                let column = self.column_at(place);
                Some(self.symbols.read(column))
            }
            Some(Meaning::Alias(level, item)) if level == self.level() => Some(self.item(item)?),
            Some(Meaning::Alias(level, item)) => {
                let inner = self.scopes.split_off(level + 1);
                let value = self.item(item);
                self.scopes.extend(inner);
                let value = value?;
                self.scopes[level].correlated |= &self.symbols[value].columns;
                Some(value)
            }
            None => None,
        })
    }

    /// `document.name`, where what looked like a table is a JSON column.
    fn member(&mut self, path: &ObjectName<'a>, name: &Ident) -> Option<ScalarId> {
        let table = path.database.map(|name| ObjectName { database: None, name });
        let Ok(Some(Meaning::Column(place))) = self.meaning(table.as_ref(), &path.name) else { return None };
        let ty = match &self.scopes[place.level].ranges[place.range].columns {
            Columns::Table { table, .. } => table.columns.get(place.position).map(|column| column.ty),
            Columns::Fields(fields) => Some(self.symbols[fields[place.position].column].ty),
        };
        matches!(ty, Some(DataType::Large(_))).then(|| {
            let column = self.column_at(place);
            let template = format!("{{}}.{}", names::name(&name.name()));
            let ty = self.result_type(Returns::Text(4_096), &[]);
            self.opaque(&template, &[self.symbols.read(column)], ty, Purity::Pure)
        })
    }

    /// On Teradata an alias serves anywhere in its block, but a real column of that name comes first.
    pub(super) fn meaning(&self, table: Option<&ObjectName>, name: &Ident) -> Result<Option<Meaning>> {
        for level in (self.floor..self.scopes.len()).rev() {
            let place = match table {
                Some(table) => self.qualified(level, table, name)?,
                None => self.unqualified(level, name)?,
            };
            let alias = || self.scopes[level].alias(name).filter(|_| table.is_none());
            if let Some(meaning) = place.map(Meaning::Column).or_else(|| Some(Meaning::Alias(level, alias()?))) {
                return Ok(Some(meaning));
            }
        }
        Ok(None)
    }

    pub(super) fn unqualified(&self, level: usize, name: &Ident) -> Result<Option<Place>> {
        let (scope, mut found) = (&self.scopes[level], None::<Place>);
        for (range, entry) in scope.visible() {
            let Some(position) = entry.position(name) else { continue };
            match found {
                None => found = Some(Place { level, range, position }),
                Some(_) if entry.implicit => {}
                Some(first) if scope.ranges[first.range].implicit => found = Some(Place { level, range, position }),
                Some(first) => {
                    let [a, b] = [first.range, range].map(|at| scope.ranges[at].label.map_or("", |it| it.name.text));
                    return Err(name
                        .span
                        .name(format!("column `{}` is ambiguous: `{a}` and `{b}` have it", name.text)));
                }
            }
        }
        let row_id = || match &scope.ranges[..] {
            [only @ Range { columns: Columns::Table { .. }, .. }] if name.is("ROWID") => {
                Some(Place { level, range: 0, position: only.len() })
            }
            _ => None,
        };
        Ok(found.or_else(row_id))
    }

    pub(super) fn range_called(&self, level: usize, table: &ObjectName) -> Result<Option<usize>> {
        let mut called = self.scopes[level].visible().filter(|(_, range)| range.is_called(table));
        match (called.next(), called.next()) {
            (Some(_), Some(_)) => Err(table.span().name(format!("`{table}` is ambiguous: FROM has it twice"))),
            (found, _) => Ok(found.map(|(range, _)| range)),
        }
    }

    fn qualified(&self, level: usize, table: &ObjectName, name: &Ident) -> Result<Option<Place>> {
        let Some(range) = self.range_called(level, table)? else { return Ok(None) };
        let entry = &self.scopes[level].ranges[range];
        let row_id = || (name.is("ROWID") && matches!(entry.columns, Columns::Table { .. })).then(|| entry.len());
        match entry.position(name).or_else(row_id) {
            Some(position) => Ok(Some(Place { level, range, position })),
            None => Err(name.span.unknown(&format!("column of `{table}` called"), name.text, entry.names())),
        }
    }

    /// A table that is named but is not in FROM, or is there under an alias only, joins the block.
    pub(super) fn join_implicitly(&mut self, table: &ObjectName<'a>) -> Result<()> {
        let scope = self.current();
        if scope.sight != Sight::All && scope.ranges.iter().any(|range| range.is_called(table)) {
            return Err(table.span().name(format!("`{table}` is outside this join, so its ON clause cannot name it")));
        }
        if scope.sight != Sight::All || !self.is_readable(table) {
            let ranges = self.scopes[self.floor..].iter().flat_map(|scope| &scope.ranges);
            let labels = ranges.filter_map(|range| range.label).map(|label| label.name.text);
            return Err(table.span().unknown("table or alias in FROM called", &table.to_string(), labels));
        }
        if scope.ranges.iter().any(|range| !range.implicit) {
            self.note(format!("`{table}` is named but is not in FROM under that name, so it joins as one more table"));
        }
        let relation = self.named_source(table, None, &[], true)?;
        self.scope().implicit.push(relation);
        Ok(())
    }

    pub(super) fn unknown_column(&self, name: &Ident) -> Error {
        let scopes = &self.scopes[self.floor..];
        let columns = scopes.iter().flat_map(|scope| scope.visible()).flat_map(|(_, range)| range.names());
        let aliases = scopes.iter().flat_map(|scope| scope.items).filter_map(alias_of).map(|alias| alias.text);
        name.span.unknown("column", name.text, columns.chain(aliases).filter(|known| !name.is(known)))
    }

    /// The id of a column, which counts as read from now on.
    pub(super) fn column_at(&mut self, Place { level, range, position }: Place) -> ColumnId {
        let is_current = level == self.level();
        let scope = &mut self.scopes[level];
        let column = match &mut scope.ranges[range].columns {
            Columns::Fields(fields) => fields[position].column,
            Columns::Table { source, table, ids } => *ids[position].get_or_insert_with(|| {
                self.symbols.add_column(match table.columns.get(position) {
                    Some(it) => {
                        let origin = Origin::Table { source: *source, position, nullable: it.nullable };
                        Column { name: it.name.clone(), ty: it.ty, origin }
                    }
                    None => Column { name: "ROWID".into(), ty: table.row_id_type(), origin: Origin::RowId(*source) },
                })
            }),
        };
        scope.local.insert(column);
        if !is_current {
            scope.correlated.insert(column);
        }
        column
    }

    /// A column of the current block, with the name and attributes that it has there.
    pub(super) fn field_at(&mut self, range: usize, position: usize) -> Output {
        let column = self.column_at(Place { level: self.level(), range, position });
        let entry = &self.current().ranges[range];
        match &entry.columns {
            Columns::Fields(fields) => fields[position].clone(),
            Columns::Table { .. } => field(entry.name(position).clone(), column),
        }
    }

    /// All columns of a range of the current block.
    pub(super) fn fields_of(&mut self, range: usize) -> Vec<Output> {
        (0..self.current().ranges[range].len()).map(|position| self.field_at(range, position)).collect()
    }

    /// The value of an item of the current select list. It is bound once, however often its alias is used.
    pub(super) fn item(&mut self, index: usize) -> Result<ScalarId> {
        let scope = self.scope();
        match (scope.values[index], &scope.items[index]) {
            (Progress::Bound(value), _) => Ok(value),
            (_, Item::Value(expr, _)) => {
                scope.values[index] = Progress::Binding;
                let value = self.value(expr)?;
                self.scope().values[index] = Progress::Bound(value);
                Ok(value)
            }
            (_, Item::Star(_, span)) => Err(span.mismatch("`*` is not one value")),
        }
    }

    /// The alias of the select item that is this very expression, or an empty name.
    pub(super) fn alias_at(&self, span: Span) -> Name {
        let item = self.current().items.iter().find(|item| matches!(item, Item::Value(expr, _) if expr.span == span));
        item.and_then(alias_of).map(|alias| alias.name()).unwrap_or_default()
    }

    /// Refuses aggregates and windows in a place that comes before them.
    pub(super) fn forbid(&self, reads: &ColumnSet, aggregates: bool, place: &str, span: Span) -> Result<()> {
        let scope = self.current();
        let what = match () {
            () if reads.intersects(&scope.windowed) => "a window function",
            () if aggregates && reads.intersects(&scope.aggregated) => "an aggregate",
            () => return Ok(()),
        };
        Err(span.mismatch(format!("{what} cannot stand in {place}")))
    }
}
