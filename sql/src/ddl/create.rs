//! CREATE TABLE.

use itertools::Itertools;
use spoolcast_algebra::{Action, DataType, Output, Symbols, TableId, Value};
use spoolcast_catalog::{Lifetime, Object, System, Table, TableColumn, TableText, TransactionMode};

use super::compression::compressed_values;
use super::design::{apply_design, default_primary_index};
use super::{CatalogChange, refusals};
use crate::ast::{ColumnDefinition, CreateTable, DesignClause, Query, Select, SelectItem, Source, TableCopy, TypeName};
use crate::error::{Error, ErrorKind, Result, Span};
use crate::language::types;
use crate::limits;

/// A column as its definition has it. What the definition leaves out is as in `base`.
pub(super) fn column(definition: &ColumnDefinition, base: Option<TableColumn>, system: &System) -> Result<TableColumn> {
    let mut column = match base {
        Some(base) if definition.attributes.data_type.is_none() => {
            TableColumn { ty: types::with_attributes(base.ty, &definition.attributes), ..base }
        }
        Some(base) => TableColumn { ty: types::column_type(definition, system)?, ..base },
        None => TableColumn::new(definition.name.name(), types::column_type(definition, system)?),
    };
    column.name = definition.name.name();
    column.identity |= definition.identity;
    column.nullable = definition.not_null.map_or(column.nullable, |not_null| !not_null);
    column.default = definition.default.map(|(_, text)| text.into()).or(column.default);
    if definition.system_default {
        column.default = Some(system_default(column.ty).into());
    }
    let attributes = attribute_text(definition);
    if !attributes.is_empty() {
        column.attributes = attributes.trim_end().into();
        column.compressed = compressed_values(&column);
    }
    Ok(column)
}

/// What a column keeps as text. A type that the algebra describes only in part leads it, to be printed in its place.
fn attribute_text(definition: &ColumnDefinition) -> String {
    let stated = &definition.attributes;
    let is_other_set = stated.character_set.is_some_and(|name| !matches!(name, "LATIN" | "UNICODE"));
    let mut words = Vec::new();
    if let Some(name) = stated.data_type
        && (is_other_set || !types::is_exact(&name))
    {
        words.push(name.text);
        if let Some(character_set) = stated.character_set {
            words.extend(["CHARACTER SET", character_set]);
        }
        words.extend(stated.case_specific.map(|specific| if specific { "CASESPECIFIC" } else { "NOT CASESPECIFIC" }));
    }
    words.push(definition.others);
    words.join(" ")
}

/// What WITH DEFAULT stands for.
fn system_default(ty: DataType) -> &'static str {
    match ty {
        DataType::Text(_) => "' '",
        DataType::Date => "CURRENT_DATE",
        DataType::Time { .. } => "CURRENT_TIME",
        DataType::Timestamp { .. } => "CURRENT_TIMESTAMP",
        DataType::Bytes { .. } => "'00'XB",
        _ => "0",
    }
}

/// Checks what any table must keep to.
pub(super) fn check(table: &Table, span: Span) -> Result<()> {
    if table.columns.len() > limits::COLUMNS {
        return Err(span.limit(limits::COLUMNS, "columns in a table"));
    }
    if let Some(twice) = table.columns.iter().map(|column| &column.name).duplicates().next() {
        return Err(span.name(format!("`{}` has two columns called `{twice}`", table.name)));
    }
    table.check().map_err(|message| {
        let kind = if message.contains("over the limit") { ErrorKind::Limit } else { ErrorKind::Type };
        Error { kind, message, span: span.range() }
    })
}

impl<'a> CatalogChange<'_, 'a> {
    pub(super) fn create_table(&mut self, create: &'a CreateTable<'a>) -> Result<()> {
        if let Some(copy) = create.copy {
            return self.create_table_as(create, copy);
        }
        let system = &self.environment.catalog.system;
        let columns = create.columns.iter().map(|definition| column(definition, None, system)).try_collect()?;
        self.put_table(new_table(columns, system), create)?;
        Ok(())
    }

    fn create_table_as(&mut self, create: &'a CreateTable<'a>, copy: TableCopy<'a>) -> Result<()> {
        let catalog = self.environment.catalog;
        let mut binder = self.environment.binder(self.request)?;
        let rows = binder.query(self.query_of(copy.source))?;
        let original = self.copied_table(&copy.source);
        let mut table = match original {
            Some((_, original)) => copy_of(original, create.design),
            None => new_table(
                rows.fields.iter().map(|field| result_column(field, &binder.symbols)).collect(),
                &catalog.system,
            ),
        };
        apply_column_list(&mut table, create, &catalog.system)?;
        let id = self.put_table(table, create)?;
        self.catalog.change_statistics(id, |statistics| match original {
            Some((original, _)) if copy.statistics && copy.data => statistics.clone_from(catalog.statistics(original)),
            _ if !copy.data && statistics.row_count().is_none() => {
                statistics.rows = Some(0.0);
                statistics.rows_estimated = true;
            }
            _ => {}
        });
        if !copy.data {
            return Ok(());
        }

        let name = &create.name;
        let table = self.catalog.table(id).clone();
        if table.lifetime == Lifetime::Volatile && !table.preserve_rows {
            self.note(format!("`{name}` lacks ON COMMIT PRESERVE ROWS: it is emptied when the transaction ends"));
        }
        let positions = (0..table.columns.len()).collect_vec();
        let (root, values) = binder.fill(&table, &positions, rows, name.span())?;
        self.add_query(binder, root, Action::Insert { table: id, name: name.owned(), values, creates: true });
        Ok(())
    }

    /// The table that AS names; `None` for a view or a query.
    fn copied_table(&self, source: &Source) -> Option<(TableId, &'a Table)> {
        if let Source::Named { name, .. } = source { self.table(name).ok() } else { None }
    }

    /// The query that AS gives, or `SELECT *` of what it names.
    fn query_of(&self, source: Source<'a>) -> &'a Query<'a> {
        if let Source::Derived { query, .. } = source {
            return query;
        }
        let arena = self.environment.arena;
        let span = self.request.span;
        let items = arena.alloc([SelectItem::Star(None, span)]);
        let select = Select { items, from: arena.alloc([source]), span, ..Select::default() };
        arena.alloc(Query::of(arena.alloc(select)))
    }

    /// Gives a table that has its columns all else that the statement says, and stores it.
    fn put_table(&mut self, mut table: Table, create: &CreateTable<'a>) -> Result<TableId> {
        let stated_types = create.columns.iter().filter_map(|column| column.attributes.data_type);
        for ty in stated_types.filter(TypeName::is_user_defined) {
            self.note(format!("`{}` is taken to be a user-defined type, whose values are not looked into", ty.text));
        }
        table.name = self.new_name(&create.name, "table")?;
        table.text = TableText { statements: vec![self.written()], doubt: None };
        table.multiset = create.multiset.unwrap_or(table.multiset);
        table.lifetime = if create.volatile {
            Lifetime::Volatile
        } else if create.global_temporary {
            Lifetime::GlobalTemporary
        } else {
            Lifetime::Permanent
        };
        apply_design(&mut table, create.design, self.environment.catalog)?;
        if self.needs_default_primary_index(&table, create) {
            default_primary_index(&mut table, create.design)?;
        }
        table.multiset |= table.primary_index.is_none();
        check(&table, create.name.span())?;
        table.checks.condition = super::checks::bind(self.environment.catalog, &table);
        self.note_refusals(refusals(&self.catalog, &table));
        if self.catalog.system.today.is_none() && table.is_partitioned_by_current_date() {
            let today = self.catalog.system.current_date();
            self.note(format!(
                "the partitions take the current date to be {today}; give another with --set today=YYYY-MM-DD"
            ));
        }
        if let Some(&Object::Table(id)) = self.catalog.stored(&table.name) {
            take_over_dependents(&mut table, self.catalog.table(id));
            self.reading.replaces_table = true;
            self.note(format!("`{}` was defined before; this definition replaces it", create.name));
        }
        let id = self.catalog.put_table(table);
        self.rebind_join_indexes(id, &create.name)?;
        Ok(id)
    }

    fn needs_default_primary_index(&self, table: &Table, create: &CreateTable) -> bool {
        let original = create.copy.and_then(|copy| self.copied_table(&copy.source));
        let inherits_none = original.is_some_and(|(_, original)| original.primary_index.is_none());
        let asks_for_none = create.design.iter().any(|clause| matches!(clause, DesignClause::NoPrimaryIndex));
        table.primary_index.is_none() && !table.column_partitioned && !asks_for_none && !inherits_none
    }
}

/// A table is MULTISET by default in ANSI mode only.
fn new_table(columns: Vec<TableColumn>, system: &System) -> Table {
    Table { columns, multiset: system.mode == TransactionMode::Ansi, ..Table::default() }
}

/// A copy has no foreign keys, join indexes or triggers, and no index of the original if it states any of its own.
fn copy_of(original: &Table, design: &[DesignClause]) -> Table {
    let mut table = original.clone();
    table.foreign_keys.clear();
    table.join_indexes.clear();
    table.attachments.clear();
    let is_index = |clause: &DesignClause| {
        matches!(clause, DesignClause::PrimaryIndex(_) | DesignClause::NoPrimaryIndex | DesignClause::Index(_))
    };
    if design.iter().any(is_index) {
        table.primary_index = None;
        table.secondary_indexes.clear();
        table.partitioning = None;
    }
    table
}

/// Gives the columns of CREATE TABLE AS the names and attributes that it lists, and checks that each has a name.
fn apply_column_list(table: &mut Table, create: &CreateTable, system: &System) -> Result<()> {
    let span = create.name.span();
    let named = create.columns.len();
    let copied = table.columns.len();
    if named != 0 && named != copied {
        return Err(span.mismatch(format!("{named} columns are named, but {copied} are copied")));
    }
    // The copied constraints name the columns as they were.
    if named != 0 {
        table.doubt_checks();
    }
    for (copied, definition) in table.columns.iter_mut().zip(create.columns) {
        *copied = column(definition, Some(copied.clone()), system)?;
    }
    match table.columns.iter().position(|column| column.name.as_str().is_empty()) {
        Some(position) => Err(span.name(format!("column {} of the new table needs an alias", position + 1))),
        None => Ok(()),
    }
}

/// A table that is defined again keeps what other statements have attached to it.
fn take_over_dependents(table: &mut Table, old: &Table) {
    table.join_indexes.clone_from(&old.join_indexes);
    table.attachments.clone_from(&old.attachments);
}

/// The column that CREATE TABLE AS makes of a query's. It takes NULLs whatever its source, and a bare NULL is INTEGER.
fn result_column(field: &Output, symbols: &Symbols) -> TableColumn {
    let ty = match symbols[field.column].ty {
        DataType::Unknown => DataType::Integer,
        ty => ty,
    };
    let attributes = field.format.as_ref().map(|format| format!("FORMAT {}", Value::text(format)));
    TableColumn { attributes: attributes.unwrap_or_default().into(), ..TableColumn::new(field.name.clone(), ty) }
}
