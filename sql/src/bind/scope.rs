//! What is known of a query block while it is bound.

use spoolcast_algebra::{
    Binding, Column, ColumnId, ColumnSet, Id, Name, Origin, Output, ScalarId, Scalars, SourceId, Symbols,
};
use spoolcast_catalog::Table;

use super::group::Groups;
use super::subquery::Subquery;
use super::table_function::UndeclaredFunction;
use super::window::WindowCall;
use super::{Binder, field};
use crate::ast::{ExprKind, Ident, ObjectName, SelectItem};
use crate::error::{Result, Span};

/// One query block. Its expressions are all bound over the rows of FROM, with a column standing for each aggregate,
/// window and subquery; the operators that bind those columns are put in place afterwards.
#[derive(Default)]
pub(super) struct QueryScope<'a> {
    /// The entries of FROM, and then the tables that joined by being named. "A range" is an index into these.
    pub ranges: Vec<RangeVariable<'a>>,
    pub visibility: Visibility,
    pub items: &'a [SelectItem<'a>],
    pub item_states: Vec<ItemState>,
    /// The relations of tables that joined by being named.
    pub implicit: Vec<Id>,
    /// The columns of FROM that have been read.
    pub local: ColumnSet,
    /// The columns that the subquery being bound reads from here.
    pub correlated: ColumnSet,
    /// Those that are bound, but not joined yet.
    pub subqueries: Vec<Subquery>,
    pub aggregates: Vec<Binding>,
    /// The columns that exist only after aggregation.
    pub aggregated: ColumnSet,
    /// Set once the block has been aggregated.
    pub groups: Option<Groups>,
    pub windows: Vec<WindowCall>,
    /// The columns that exist only after the windows.
    pub windowed: ColumnSet,
    /// Whether SAMPLEID can be named, and its column once it has been.
    pub has_sample: bool,
    pub sample_id: Option<ColumnId>,
    /// The alias of EXPAND ON, and its value.
    pub expansion: Option<(Ident<'a>, ScalarId)>,
    /// The table functions whose columns are not declared.
    pub undeclared_functions: Vec<UndeclaredFunction>,
}

/// Which of a block's ranges can be named.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Visibility {
    #[default]
    All,
    /// In an ON clause: this range and the later ones.
    From(usize),
    /// In a derived table.
    Nothing,
}

/// How far an item of the select list is. One is bound when its alias is first used, which may be before its turn.
#[derive(Clone, Copy)]
pub(super) enum ItemState {
    Unbound,
    Binding,
    Bound(ScalarId),
}

/// One entry of FROM.
pub(super) struct RangeVariable<'a> {
    /// The alias, or else the name.
    pub label: Option<ObjectName<'a>>,
    pub columns: RangeColumns<'a>,
    pub listing: Listing,
}

/// How a table or view came into a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Listing {
    InFrom,
    /// By being named in front of a column, which on Teradata joins it.
    Implicit,
}

pub(super) enum RangeColumns<'a> {
    /// A table's columns get their ids when they are first named. The last id is the ROWID's.
    Table {
        source: SourceId,
        table: &'a Table,
        ids: &'a mut [Option<ColumnId>],
    },
    Fields(Vec<Output>),
}

impl RangeVariable<'_> {
    pub fn len(&self) -> usize {
        match &self.columns {
            RangeColumns::Table { table, .. } => table.columns.len(),
            RangeColumns::Fields(fields) => fields.len(),
        }
    }

    pub fn name(&self, position: usize) -> &Name {
        match &self.columns {
            RangeColumns::Table { table, .. } => &table.columns[position].name,
            RangeColumns::Fields(fields) => &fields[position].name,
        }
    }

    pub fn position(&self, name: &Ident) -> Option<usize> {
        match &self.columns {
            RangeColumns::Table { table, .. } => table.columns.iter().position(|column| name.is(column.name.as_str())),
            RangeColumns::Fields(fields) => fields.iter().position(|field| name.is(field.name.as_str())),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|position| self.name(position).as_str())
    }

    /// The columns that have ids so far.
    pub fn ids(&self, symbols: &Symbols) -> ColumnSet {
        match &self.columns {
            RangeColumns::Table { source, .. } => symbols[*source].columns.clone(),
            RangeColumns::Fields(fields) => fields.iter().map(|field| field.column).collect(),
        }
    }

    pub fn is_called(&self, name: &ObjectName) -> bool {
        self.label.is_some_and(|label| label.matches(name))
    }

    pub fn is_implicit(&self) -> bool {
        self.listing == Listing::Implicit
    }

    /// The position of a table's ROWID, if that is what `name` spells.
    pub fn row_id_position(&self, name: &Ident) -> Option<usize> {
        match self.columns {
            RangeColumns::Table { table, .. } if name.is("ROWID") => Some(table.columns.len()),
            _ => None,
        }
    }
}

/// Where a column is: its scope, its range there, and its position in the range.
#[derive(Clone, Copy)]
pub(super) struct ColumnAddress {
    pub level: usize,
    pub range: usize,
    pub position: usize,
}

/// The alias of a select item, given by AS or by NAMED.
pub(super) fn alias_of<'a>(item: &SelectItem<'a>) -> Option<Ident<'a>> {
    let SelectItem::Value(value, alias) = item else { return None };
    if alias.is_some() {
        return *alias;
    }
    let mut expr = value;
    while let ExprKind::Cast(inner, attributes) = expr.kind {
        if attributes.named.is_some() {
            return attributes.named;
        }
        expr = inner;
    }
    None
}

impl<'a> QueryScope<'a> {
    pub fn visible(&self) -> impl Iterator<Item = (usize, &RangeVariable<'a>)> {
        let first = match self.visibility {
            Visibility::All => 0,
            Visibility::From(first) => first,
            Visibility::Nothing => self.ranges.len(),
        };
        self.ranges.iter().enumerate().skip(first)
    }

    /// The select item with this alias. In `x + 1 AS x`, the item does not see its own.
    pub fn alias(&self, name: &Ident) -> Option<usize> {
        if self.visibility == Visibility::Nothing {
            return None;
        }
        self.items.iter().zip(&self.item_states).position(|(item, state)| {
            !matches!(state, ItemState::Binding) && alias_of(item).is_some_and(|alias| alias.is(name.text))
        })
    }
}

impl<'a> Binder<'a> {
    /// The index in `scopes` of the block being bound.
    pub(super) fn level(&self) -> usize {
        self.scopes.len() - 1
    }

    pub(super) fn scope_mut(&mut self) -> &mut QueryScope<'a> {
        let level = self.level();
        &mut self.scopes[level]
    }

    pub(super) fn scope(&self) -> &QueryScope<'a> {
        &self.scopes[self.level()]
    }

    /// Whether the block being bound reads a column from one around it.
    pub(super) fn is_outer(&self, column: ColumnId) -> bool {
        self.scopes[..self.level()].iter().any(|scope| scope.correlated.contains(column))
    }

    /// The id of a column, which counts as read from now on.
    pub(super) fn column_at(&mut self, ColumnAddress { level, range, position }: ColumnAddress) -> ColumnId {
        let is_current = level == self.level();
        let scope = &mut self.scopes[level];
        let column = match &mut scope.ranges[range].columns {
            RangeColumns::Fields(fields) => fields[position].column,
            RangeColumns::Table { source, table, ids } => {
                *ids[position].get_or_insert_with(|| self.symbols.add_column(table_column(*source, table, position)))
            }
        };
        scope.local.insert(column);
        if !is_current {
            scope.correlated.insert(column);
        }
        column
    }

    /// A column of the current block, with the name and attributes that it has there.
    pub(super) fn field_at(&mut self, range: usize, position: usize) -> Output {
        let column = self.column_at(ColumnAddress { level: self.level(), range, position });
        let entry = &self.scope().ranges[range];
        match &entry.columns {
            RangeColumns::Fields(fields) => fields[position].clone(),
            RangeColumns::Table { .. } => field(entry.name(position).clone(), column),
        }
    }

    /// All columns of a range of the current block.
    pub(super) fn fields_of(&mut self, range: usize) -> Vec<Output> {
        (0..self.scope().ranges[range].len()).map(|position| self.field_at(range, position)).collect()
    }

    /// The value of an item of the current select list. It is bound once, however often its alias is used.
    pub(super) fn item(&mut self, index: usize) -> Result<ScalarId> {
        let scope = self.scope_mut();
        match (scope.item_states[index], &scope.items[index]) {
            (ItemState::Bound(value), _) => Ok(value),
            (_, SelectItem::Value(expr, _)) => {
                scope.item_states[index] = ItemState::Binding;
                let value = self.value(expr)?;
                self.scope_mut().item_states[index] = ItemState::Bound(value);
                Ok(value)
            }
            (_, SelectItem::Star(_, span)) => Err(span.mismatch("`*` is not one value")),
        }
    }

    /// The alias of the select item that is this very expression, or an empty name.
    pub(super) fn alias_at(&self, span: Span) -> Name {
        let item =
            self.scope().items.iter().find(|item| matches!(item, SelectItem::Value(expr, _) if expr.span == span));
        item.and_then(alias_of).map(|alias| alias.name()).unwrap_or_default()
    }

    /// Refuses windows among the columns that a place reads, if it comes before them.
    pub(super) fn forbid_windows(&self, reads: &ColumnSet, place: &str, span: Span) -> Result<()> {
        if reads.intersects(&self.scope().windowed) {
            return Err(span.mismatch(format!("a window function cannot stand in {place}")));
        }
        Ok(())
    }

    /// Refuses aggregates, and so windows too, in a place that comes before aggregation.
    pub(super) fn forbid_aggregates(&self, reads: &ColumnSet, place: &str, span: Span) -> Result<()> {
        self.forbid_windows(reads, place, span)?;
        if reads.intersects(&self.scope().aggregated) {
            return Err(span.mismatch(format!("an aggregate cannot stand in {place}")));
        }
        Ok(())
    }

    /// Binds something in a new block with this select list.
    pub(super) fn in_block<T>(
        &mut self,
        items: &'a [SelectItem<'a>],
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let item_states = vec![ItemState::Unbound; items.len()];
        self.scopes.push(QueryScope { items, item_states, ..QueryScope::default() });
        let bound = bind(self)?;
        self.scopes.pop();
        Ok(bound)
    }

    /// Binds something that sees nothing of the current block, as a derived table does.
    pub(super) fn with_block_hidden<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let visibility = std::mem::replace(&mut self.scope_mut().visibility, Visibility::Nothing);
        let bound = bind(self)?;
        self.scope_mut().visibility = visibility;
        Ok(bound)
    }

    /// Binds something in a block of its own, which sees nothing of the current one.
    pub(super) fn in_isolated_block<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.with_block_hidden(|binder| binder.in_block(&[], bind))
    }

    /// All columns of all ranges of the current block.
    pub(super) fn all_fields(&mut self) -> Vec<Output> {
        (0..self.scope().ranges.len()).flat_map(|range| self.fields_of(range)).collect()
    }

    /// The columns at some positions of a range of the current block.
    pub(super) fn read_at(&mut self, range: usize, positions: &[usize]) -> Scalars {
        let read = |&position: &usize| {
            let column = self.column_at(ColumnAddress { level: self.level(), range, position });
            self.symbols.read(column)
        };
        positions.iter().map(read).collect()
    }
}

/// The column at a position of a table. The position after the last is the ROWID's.
pub(super) fn table_column(source: SourceId, table: &Table, position: usize) -> Column {
    match table.columns.get(position) {
        Some(stored) => {
            let origin = Origin::Table { source, position, nullable: stored.nullable };
            Column { name: stored.name.clone(), ty: stored.ty, origin }
        }
        None => Column { name: "ROWID".into(), ty: table.row_id_type(), origin: Origin::RowId(source) },
    }
}
