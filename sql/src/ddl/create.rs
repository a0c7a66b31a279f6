//! CREATE TABLE.

use itertools::Itertools;
use spoolcast_algebra::{Action, DataType, Function, Op, Output, Symbols, TableId, Value};
use spoolcast_catalog::{Lifetime, Object, Partitioning, System, Table, TableColumn, TableText, TransactionMode};

use super::design::{apply_design, default_primary_index};
use super::partition::ASSUMED_TODAY;
use super::{Change, refusals};
use crate::ast::{ColumnDefinition, CreateTable, DesignClause, Query, QueryBody, Select, SelectItem, Source};
use crate::error::{Result, Span};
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
    // A type that the algebra describes only in part leads the attributes, to be printed in its place.
    let stated = &definition.attributes;
    let is_other_set = stated.character_set.is_some_and(|name| !matches!(name, "LATIN" | "UNICODE"));
    let mut words = Vec::new();
    if let Some(name) = stated.data_type.filter(|name| is_other_set || !types::is_exact(name)) {
        words.push(name.text);
        words.extend(stated.character_set.into_iter().flat_map(|name| ["CHARACTER SET", name]));
        words.extend(stated.case_specific.map(|specific| if specific { "CASESPECIFIC" } else { "NOT CASESPECIFIC" }));
    }
    words.push(definition.others);
    let attributes = words.join(" ");
    if !attributes.is_empty() {
        column.attributes = attributes.trim_end().into();
    }
    Ok(column)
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
    table.check().map_err(|why| {
        if why.contains("over the limit") {
            crate::error::Error { kind: crate::error::ErrorKind::Limit, message: why, span: span.range() }
        } else {
            span.mismatch(why)
        }
    })
}

impl<'a> Change<'_, 'a> {
    pub(super) fn create_table(&mut self, create: &'a CreateTable<'a>) -> Result<()> {
        let system = &self.environment.catalog.system;
        let mut table = Table { multiset: system.mode == TransactionMode::Ansi, ..Table::default() };
        let Some(copy) = create.copy else {
            table.columns = create.columns.iter().map(|it| column(it, None, system)).try_collect()?;
            return self.put_table(table, create).map(drop);
        };
        let mut binder = self.environment.binder(self.request)?;
        let (rows, original) = match copy.source {
            Source::Derived { query, .. } => (binder.query(query)?, None),
            source => (binder.query(self.all_of(source))?, self.copied_table(&source)),
        };
        match original {
            Some((_, original)) => {
                table = original.clone();
                table.foreign_keys.clear();
                table.join_indexes.clear();
                table.attachments.clear();
                if create.design.iter().any(|it| {
                    matches!(it, DesignClause::PrimaryIndex(_) | DesignClause::NoPrimaryIndex | DesignClause::Index(_))
                }) {
                    table.primary_index = None;
                    table.secondary_indexes = Vec::new();
                    table.partitioning = None;
                }
            }
            None => table.columns = rows.fields.iter().map(|field| result_column(field, &binder.symbols)).collect(),
        }
        if !create.columns.is_empty() {
            if create.columns.len() != table.columns.len() {
                let named = create.columns.len();
                let copied = table.columns.len();
                return Err(create.name.span().mismatch(format!("{named} columns are named, but {copied} are copied")));
            }
            let pairs = create.columns.iter().zip(table.columns);
            table.columns = pairs.map(|(definition, base)| column(definition, Some(base), system)).try_collect()?;
        }
        if let Some(at) = table.columns.iter().position(|column| column.name.as_str().is_empty()) {
            return Err(create.name.span().name(format!("column {} of the new table needs an alias", at + 1)));
        }
        let id = self.put_table(table, create)?;
        let copied =
            original.filter(|_| copy.statistics && copy.data).map(|(it, _)| self.environment.catalog.statistics(it));
        self.catalog.change_statistics(id, |statistics| match copied {
            Some(copied) => statistics.clone_from(copied),
            None if !copy.data && statistics.row_count().is_none() => {
                (statistics.rows, statistics.rows_estimated) = (Some(0.0), true)
            }
            None => {}
        });
        if copy.data {
            let table = self.catalog.table(id).clone();
            if table.lifetime == Lifetime::Volatile && !table.preserve_rows {
                self.note(format!(
                    "`{}` lacks ON COMMIT PRESERVE ROWS: it is emptied when the transaction ends",
                    create.name
                ));
            }
            let (root, values) =
                binder.fill(&table, &(0..table.columns.len()).collect_vec(), rows, create.name.span())?;
            let action = Action::Insert { table: id, name: create.name.owned(), values, creates: true };
            let query = binder.finish(root, action, self.reading);
            self.reading.queries.push(query);
        }
        Ok(())
    }

    fn copied_table(&self, source: &Source) -> Option<(TableId, &'a Table)> {
        if let Source::Named { name, .. } = source { self.table(name).ok() } else { None }
    }

    /// `SELECT * FROM source`.
    fn all_of(&self, source: Source<'a>) -> &'a Query<'a> {
        let arena = self.environment.arena;
        let span = self.request.span;
        let select = Select {
            items: arena.alloc([SelectItem::Star(None, span)]),
            from: arena.alloc([source]),
            span,
            ..Select::default()
        };
        arena.alloc(Query { with: &[], body: QueryBody::Select(arena.alloc(select)), order: &[], span })
    }

    fn put_table(&mut self, mut table: Table, create: &CreateTable<'a>) -> Result<TableId> {
        for name in create.columns.iter().flat_map(|it| it.attributes.data_type).filter(|it| it.name.is_empty()) {
            self.note(format!("`{}` is taken to be a user-defined type, whose values are not looked into", name.text));
        }
        table.name = self.new_name(&create.name, "table")?;
        table.text = TableText { statements: vec![self.written()], doubt: None };
        table.multiset = create.multiset.unwrap_or(table.multiset);
        table.lifetime = match (create.volatile, create.global_temporary) {
            (true, _) => Lifetime::Volatile,
            (_, true) => Lifetime::GlobalTemporary,
            _ => Lifetime::Permanent,
        };
        let inherits_none = create
            .copy
            .and_then(|copy| self.copied_table(&copy.source))
            .is_some_and(|(_, it)| it.primary_index.is_none());
        apply_design(&mut table, create.design, self.environment.catalog)?;
        let wants_none =
            table.column_partitioned || create.design.iter().any(|it| matches!(it, DesignClause::NoPrimaryIndex));
        if table.primary_index.is_none() && !wants_none && !inherits_none {
            default_primary_index(&mut table, create.design)?;
        }
        table.multiset |= table.primary_index.is_none();
        check(&table, create.name.span())?;
        self.note_refusals(refusals(&self.catalog, &table));
        let follows_the_date =
            |it: &Partitioning| it.symbols.scalars().any(|it| it.op == Op::Function(Function::CurrentDate));
        if self.catalog.system.today.is_none() && table.partitioning.as_ref().is_some_and(follows_the_date) {
            self.note(format!(
                "the partitions take the current date to be {ASSUMED_TODAY}; give it with --set today=YYYY-MM-DD"
            ));
        }
        if let Some(&Object::Table(id)) = self.catalog.stored(&table.name) {
            let old = self.catalog.table(id);
            if old.columns.iter().map(|it| &it.name).eq(table.columns.iter().map(|it| &it.name)) {
                table.join_indexes.clone_from(&old.join_indexes);
            }
            table.attachments.clone_from(&old.attachments);
            self.reading.replaces_table = true;
            self.note(format!("`{}` was defined before; this definition replaces it", create.name));
        }
        Ok(self.catalog.put_table(table))
    }
}

/// The column that CREATE TABLE AS makes of a query's. It takes NULLs whatever its source, and a bare NULL is INTEGER.
fn result_column(field: &Output, symbols: &Symbols) -> TableColumn {
    let ty = Some(symbols[field.column].ty).filter(|&ty| ty != DataType::Unknown).unwrap_or(DataType::Integer);
    let attributes = field.format.as_ref().map(|format| format!("FORMAT {}", Value::text(format)));
    TableColumn { attributes: attributes.unwrap_or_default().into(), ..TableColumn::new(field.name.clone(), ty) }
}
