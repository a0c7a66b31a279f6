//! Join indexes and hash indexes.

use itertools::Itertools;
use spoolcast_algebra::{Action, Output, Rel, ScalarId, TableId};
use spoolcast_catalog::{JoinIndex, Table, TableCopy};

use super::Change;
use crate::ast::{self, DesignClause, ExprKind, ObjectName, Query, QueryBody, Select, SelectItem};
use crate::error::Result;

impl<'a> Change<'_, 'a> {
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
        let Action::Select { outputs, .. } = &bound.action else { return Ok(()) };
        let (condition, input) = match bound.rels[root] {
            Rel::Filter { condition, input } => (condition, input),
            _ => (ScalarId::TRUE, root),
        };
        let position = |output: &Output| bound.symbols.position(output.column).map(|(_, position)| position);
        let mut copy = None;
        if matches!(bound.rels[input], Rel::Scan(_)) {
            let key = |name: &ast::Ident| {
                let unknown = || name.span.unknown("column", name.text, outputs.iter().map(|it| it.name.as_str()));
                outputs.iter().find(|output| name.is(output.name.as_str())).ok_or_else(unknown)
            };
            let keys: Vec<&Output> = match design.iter().find(|it| matches!(it, DesignClause::PrimaryIndex(_))) {
                Some(DesignClause::PrimaryIndex(index)) => index.columns.iter().map(key).try_collect()?,
                _ => outputs.iter().take(1).collect(),
            };
            copy = keys.into_iter().map(position).collect::<Option<_>>().map(|primary_index| TableCopy {
                columns: outputs.iter().filter_map(position).collect(),
                primary_index,
                has_row_id: row_ids || outputs.iter().any(|output| position(output).is_none()),
                filter: (condition != ScalarId::TRUE).then(|| (bound.symbols.clone(), condition)),
            });
        }
        match copy {
            None => self.note(format!("plans do not use `{name}`: it is a join index that joins, groups or computes")),
            Some(_) if design.iter().any(|it| matches!(it, DesignClause::Partitioning(..))) => {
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
        let (QueryBody::Select(select), arena) = (query.body, self.environment.arena) else { return query };
        let items = select.items.iter().flat_map(|item| match *item {
            SelectItem::Value(ast::Expr { kind: ExprKind::Row(values), .. }, _) => {
                values.iter().map(|&it| SelectItem::Value(it, None)).collect()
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

fn is_called(index: &JoinIndex, name: &ObjectName) -> bool {
    name.name.is(index.name.name.as_str())
        && name.database.zip(index.name.database.as_ref()).is_none_or(|(a, b)| a.is(b.as_str()))
}
