//! Join indexes and hash indexes. Each is stored as a table, and each table that it reads lists it.

use std::sync::Arc;

use bumpalo::Bump;
use itertools::Itertools;
use spoolcast_algebra::{
    self as algebra, Action, Aggregate, Binding, Column, ColumnId, DataType, Function, JoinKind, Name, Op, Origin,
    Output, Purity, Rel, SourceId, TableId,
};
use spoolcast_catalog::{Catalog, JoinIndex, Object, Table, TableColumn};

use super::CatalogChange;
use super::design::{apply_design, default_primary_index};
use crate::ast::{self, DesignClause, ExprKind, ObjectName, Query, QueryBody, Select, SelectItem};
use crate::bind::Environment;
use crate::error::{Error, Result};
use crate::parse;
use crate::reading::Reading;

impl<'a> CatalogChange<'_, 'a> {
    pub(super) fn create_join_index(
        &mut self,
        name: &ObjectName,
        query: &'a Query<'a>,
        design: &[DesignClause],
        row_ids: bool,
    ) -> Result<()> {
        let mut binder = self.environment.binder(self.request)?;
        let (root, action) = binder.select_statement(self.uncompressed(query))?;
        let mut definition = binder.finish(root, action, self.reading);
        add_implicit_columns(&mut definition, &self.catalog, row_ids);
        let is_modelled = is_modelled(&definition);
        if !is_modelled {
            self.note(format!("plans neither use nor keep up `{name}`: its query is not of a form that is modelled"));
        }

        let stored_name = self.new_name(name, "join index")?;
        let columns = columns_of(&definition, &self.catalog);
        let mut table = Table { name: stored_name.clone(), columns, multiset: true, ..Table::default() };
        for &clause in design {
            match apply_design(&mut table, &[clause], &self.catalog) {
                Err(error) if matches!(clause, DesignClause::Partitioning(..)) => {
                    self.note(format!("the partitioning of the join index `{name}` is not modelled: {error}"));
                }
                applied => applied?,
            }
        }
        let asks_for_none = design.iter().any(|clause| matches!(clause, DesignClause::NoPrimaryIndex));
        if table.primary_index.is_none() && !table.column_partitioned && !asks_for_none {
            default_primary_index(&mut table, design)?;
        }

        // Compression does not pass to the columns that place a row (documented).
        for at in table.placing_columns() {
            table.columns[at].compressed.clear();
        }

        if let Some(&Object::Table(replaced)) = self.catalog.stored(&stored_name) {
            unlist(&mut self.catalog, replaced);
        }
        let id = self.catalog.put_table(table.clone());
        let definition = Arc::new(definition);
        let index = JoinIndex { name: stored_name, table: id, definition, is_modelled, written: self.written() };
        for base in index.base_tables().unique() {
            change_list(&mut self.catalog, base, |list| list.push(index.clone()));
        }
        self.catalog.alter_table(id, Table { defined_as: Some(index), ..table });
        Ok(())
    }

    /// A compressed join index lists its columns in two groups: `SELECT (a, b), (c, d)`.
    fn uncompressed(&self, query: &'a Query<'a>) -> &'a Query<'a> {
        let QueryBody::Select(select) = query.body else { return query };
        let arena = self.environment.arena;
        let items = select.items.iter().flat_map(|item| match *item {
            SelectItem::Value(ast::Expr { kind: ExprKind::Row(values), .. }, _) => {
                values.iter().map(|&value| SelectItem::Value(value, None)).collect()
            }
            item => vec![item],
        });
        let items = arena.alloc_slice_copy(&items.collect_vec());
        arena.alloc(Query { body: QueryBody::Select(arena.alloc(Select { items, ..*select })), ..*query })
    }
}

/// What Teradata adds unasked: the ROWID to a hash index, and a count of rows to an index that groups.
fn add_implicit_columns(definition: &mut algebra::Query, catalog: &Catalog, row_ids: bool) {
    let algebra::Query { symbols, rels, root, action: Action::Select { outputs, .. }, .. } = definition else {
        unreachable!("a join index is a SELECT")
    };
    let output = |name: &str, column| Output { name: name.into(), column, format: None, title: None };
    if row_ids && let Rel::Scan(source) = rels[*root] {
        let ty = catalog.table(symbols[source].table).row_id_type();
        let row_id = symbols.add_column(Column { name: "ROWID".into(), ty, origin: Origin::RowId(source) });
        outputs.push(output("ROWID", row_id));
    }
    let mut top = *root;
    while let Rel::Project { input, .. } = rels[top] {
        top = input;
    }
    let count = Op::Aggregate { function: Aggregate::Count, distinct: false };
    if let Rel::Aggregate { grouping, .. } = &mut rels.0[usize::from(top)]
        && !grouping.calls.iter().any(|call| symbols[call.scalar].op == count && symbols[call.scalar].args.is_empty())
    {
        let scalar = symbols.add(count, &[], DataType::BigInt);
        let column = symbols.add_computed("CountStar".into(), scalar);
        Arc::make_mut(grouping).calls.push(Binding { column, scalar });
        outputs.push(output("CountStar", column));
    }
}

/// Whether a query only filters tables, joins them by inner joins and by left joins to one table each, and perhaps
/// groups the result. The rows of one that reads the clock are those of the day on which it was created.
fn is_modelled(definition: &algebra::Query) -> bool {
    let algebra::Query { symbols, rels, .. } = definition;
    let is_grouped = |rel: &Rel| rel.inputs().iter().any(|&input| matches!(rels[input], Rel::Aggregate { .. }));
    let are_plain = rels.0.iter().all(|rel| match *rel {
        Rel::Scan(_) | Rel::Project { .. } => true,
        Rel::Filter { .. } | Rel::Aggregate { .. } | Rel::Join { kind: JoinKind::Inner, .. } => !is_grouped(rel),
        Rel::Join { kind: JoinKind::Left, inputs: [_, padded], .. } => matches!(rels[padded], Rel::Scan(_)),
        _ => false,
    });
    let varies = |op: &Op| matches!(op, Op::Parameter(_) | Op::Function(Function::CurrentDate));
    are_plain && symbols.scalars().all(|scalar| scalar.purity == Purity::Pure && !varies(&scalar.op))
}

/// A column for each output. One that copies a table's column is compressed as that is.
fn columns_of(definition: &algebra::Query, catalog: &Catalog) -> Vec<TableColumn> {
    let algebra::Query { symbols, rels, root, action: Action::Select { outputs, .. }, .. } = definition else {
        unreachable!("a join index is a SELECT")
    };
    let not_null = &rels.facts(symbols)[usize::from(*root)].not_null;
    let mut columns: Vec<TableColumn> = Vec::new();
    for Output { name, column, .. } in outputs {
        let needs_name = name.as_str().is_empty() || columns.iter().any(|earlier| earlier.name == *name);
        let name = if needs_name { Name::new(format!("Field_{}", columns.len() + 1)) } else { name.clone() };
        let copied = symbols.position(*column).map(|(source, at)| &catalog.table(symbols[source].table).columns[at]);
        columns.push(TableColumn {
            nullable: !not_null.contains(*column),
            compressed: copied.map_or(Vec::new(), |copied| copied.compressed.clone()),
            ..TableColumn::new(name, symbols[*column].ty)
        });
    }
    columns
}

fn change_list(catalog: &mut Catalog, base: TableId, change: impl FnOnce(&mut Vec<JoinIndex>)) {
    let mut table = Table::clone(catalog.table(base));
    change(&mut table.join_indexes);
    let is_dropped = !matches!(catalog.stored(&table.name), Some(&Object::Table(found)) if found == base);
    if !is_dropped {
        catalog.alter_table(base, table);
    }
}

/// Takes the join index that this table holds off the lists of its base tables.
fn unlist(catalog: &mut Catalog, id: TableId) {
    let bases = catalog.table(id).defined_as.iter().flat_map(JoinIndex::base_tables).unique().collect_vec();
    for base in bases {
        change_list(catalog, base, |list| list.retain(|index| index.table != id));
    }
}

/// Drops the join indexes that a dropped table holds or is read by.
pub(super) fn drop_join_indexes(catalog: &mut Catalog, dropped: TableId) {
    unlist(catalog, dropped);
    for index in catalog.table(dropped).join_indexes.clone() {
        unlist(catalog, index.table);
        catalog.remove(&index.name);
    }
}

/// Binds again each join index of a table whose columns are no longer as the index knows them. The error names one
/// that no longer holds.
pub fn rebind_join_indexes(catalog: &mut Catalog, table: TableId) -> Result<()> {
    for index in catalog.table(table).join_indexes.clone() {
        if is_up_to_date(&index, catalog) && is_compressed_alike(&index, catalog) {
            continue;
        }
        let refused = |error: Error| Error {
            message: format!("the join index `{}` would no longer hold: {}", index.name, error.message),
            ..error
        };
        let mut rebound = recreate_join_index(catalog, &index).map_err(refused)?;
        let secondary_indexes = catalog.table(index.table).secondary_indexes.clone();
        if rebound.table(index.table).columns.len() == catalog.table(index.table).columns.len() {
            rebound.alter_table(index.table, Table { secondary_indexes, ..Table::clone(rebound.table(index.table)) });
        }
        rebound.database = catalog.database.take();
        *catalog = rebound;
    }
    Ok(())
}

/// The catalog after an index's own text has run again, in the database where it was written.
pub fn recreate_join_index(catalog: &Catalog, index: &JoinIndex) -> Result<Catalog> {
    let mut catalog = catalog.clone();
    catalog.database.clone_from(&index.written.database);
    let arena = Bump::new();
    let request = parse::request(&arena, &index.written.sql)?;
    let environment = Environment { catalog: &catalog, arena: &arena, macro_calls: Vec::new() };
    let mut reading = Reading::default();
    super::apply(&environment, &request, &index.written.sql, &mut reading)?;
    Ok(reading.catalog.expect("DDL leaves a catalog"))
}

fn is_compressed_alike(index: &JoinIndex, catalog: &Catalog) -> bool {
    let symbols = &index.definition.symbols;
    let own = catalog.table(index.table);
    let placing = own.placing_columns();
    index.outputs().iter().enumerate().filter(|(at, _)| !placing.contains(at)).all(|(at, output)| {
        let Some((source, position)) = symbols.position(output.column) else { return true };
        own.columns[at].compressed == catalog.table(symbols[source].table).columns[position].compressed
    })
}

fn is_up_to_date(index: &JoinIndex, catalog: &Catalog) -> bool {
    let symbols = &index.definition.symbols;
    let table = |source: SourceId| catalog.table(symbols[source].table);
    (0..symbols.column_count() as u32).map(|id| &symbols[ColumnId(id)]).all(|known| match known.origin {
        Origin::Table { source, position, nullable } => table(source)
            .columns
            .get(position)
            .is_some_and(|now| now.name == known.name && now.ty == known.ty && now.nullable == nullable),
        Origin::RowId(source) => table(source).row_id_type() == known.ty,
        Origin::Computed(_) | Origin::Derived => true,
    })
}
