//! Join indexes and hash indexes.

use itertools::Itertools;
use spoolcast_algebra::{self as algebra, Action, Output, Rel, ScalarId, TableId};
use spoolcast_catalog::{JoinIndex, Table, TableCopy};

use super::CatalogChange;
use crate::ast::{self, DesignClause, ExprKind, ObjectName, Query, QueryBody, Select, SelectItem};
use crate::error::Result;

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
        let bound = binder.finish(root, action, self.reading);
        let copy = table_copy(&bound, design)?.map(|copy| TableCopy { has_row_id: copy.has_row_id || row_ids, ..copy });
        match copy {
            None => self.note(format!("plans do not use `{name}`: it is a join index that joins, groups or computes")),
            Some(_) if design.iter().any(|clause| matches!(clause, DesignClause::Partitioning(..))) => {
                self.note(format!("the partitioning of the join index `{name}` is not modelled"));
            }
            Some(_) => {}
        }
        let index = JoinIndex { name: self.catalog.qualified(name.owned()), copy };
        for id in bound.symbols.sources().iter().map(|source| source.table).unique() {
            let mut table = Table::clone(self.catalog.table(id));
            table.join_indexes.retain(|other| other.name != index.name);
            table.join_indexes.push(index.clone());
            self.catalog.alter_table(id, table);
        }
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

    /// The tables that have a join index of this name.
    pub(super) fn indexed_by(&self, name: &ObjectName) -> Vec<TableId> {
        let has_it = |table: &Table| table.join_indexes.iter().any(|index| is_called(index, name));
        self.catalog.tables().filter(|(_, table)| has_it(table)).map(|(id, _)| id).collect()
    }

    pub(super) fn drop_join_index(&mut self, name: &ObjectName) {
        let tables = self.indexed_by(name);
        if tables.is_empty() {
            self.note(format!("nothing is dropped: `{name}` is not known"));
        }
        for id in tables {
            let mut table = Table::clone(self.catalog.table(id));
            table.join_indexes.retain(|index| !is_called(index, name));
            self.catalog.alter_table(id, table);
        }
    }
}

/// What a join index holds of its one table; `None` if it joins, groups, or is hashed on a computed value.
fn table_copy(query: &algebra::Query, design: &[DesignClause]) -> Result<Option<TableCopy>> {
    let Action::Select { outputs, .. } = &query.action else { unreachable!("a join index is a SELECT") };
    let (condition, input) = match query.rels[query.root] {
        Rel::Filter { condition, input } => (condition, input),
        _ => (ScalarId::TRUE, query.root),
    };
    if !matches!(query.rels[input], Rel::Scan(_)) {
        return Ok(None);
    }
    let position = |output: &Output| query.symbols.position(output.column).map(|(_, position)| position);
    let Some(primary_index) = primary_index(outputs, design)?.into_iter().map(position).collect() else {
        return Ok(None);
    };
    Ok(Some(TableCopy {
        columns: outputs.iter().filter_map(position).collect(),
        primary_index,
        has_row_id: outputs.iter().any(|output| position(output).is_none()),
        filter: (condition != ScalarId::TRUE).then(|| (query.symbols.clone(), condition)),
    }))
}

/// The columns that PRIMARY INDEX names, or else the first.
fn primary_index<'o>(outputs: &'o [Output], design: &[DesignClause]) -> Result<Vec<&'o Output>> {
    let output_called = |name: &ast::Ident| {
        let found = outputs.iter().find(|output| name.is(output.name.as_str()));
        found.ok_or_else(|| name.span.unknown("column", name.text, outputs.iter().map(|output| output.name.as_str())))
    };
    for clause in design {
        if let DesignClause::PrimaryIndex(index) = clause {
            return index.columns.iter().map(output_called).collect();
        }
    }
    Ok(outputs.iter().take(1).collect())
}

fn is_called(index: &JoinIndex, name: &ObjectName) -> bool {
    name.name.is(index.name.name.as_str())
        && name.database.zip(index.name.database.as_ref()).is_none_or(|(a, b)| a.is(b.as_str()))
}
