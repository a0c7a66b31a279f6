//! Table functions and table operators, as opaque columns over the rows that they are given.

use std::sync::Arc;

use spoolcast_algebra::{Binding, DataType, Id, Name, Output, Purity, Rel, ScalarId, Scalars};

use super::scope::{Columns, Sight};
use super::{Binder, Relation, field};
use crate::ast::{Ident, ObjectName, TableFunction};
use crate::error::Result;
use crate::limits;

/// A function that has whatever columns the query names.
pub(super) struct Open {
    range: usize,
    /// The operator that binds its columns.
    project: Id,
    call: ScalarId,
    /// The columns of its inputs. One of the same name has the same type.
    inputs: Vec<Output>,
}

impl<'a> Binder<'a> {
    /// If the arguments read the tables before the function, it takes `before` as its input.
    pub(super) fn table_function(&mut self, function: &'a TableFunction<'a>, before: &mut Option<Id>) -> Result<Id> {
        self.approximate(("a table function", "as returning one row for each that it is given, at no cost of its own"));
        let span = function.name.span();
        let (mut rows, mut inputs) = (None, Vec::new());
        for input in function.inputs {
            let (id, fields) = self.apart(|binder| Ok((binder.source(input)?, binder.all_fields())))?;
            // Further inputs are mostly models and other small tables, so they add no rows.
            rows = Some(rows.map_or(id, |rows| self.join(spoolcast_algebra::JoinKind::Semi, rows, id, ScalarId::TRUE)));
            if inputs.is_empty() {
                inputs = fields;
            }
        }
        let (implicit, earlier) = (self.current().implicit.len(), self.current().ranges.len());
        let mut args = self.values(function.arguments)?;
        args.extend(inputs.iter().map(|input| self.symbols.read(input.column)));
        let call = self.call_of(function.name.name, &args);
        let reads = self.symbols[call].columns.clone();
        self.forbid(&reads, true, "the arguments of a table function", span)?;
        let is_lateral =
            self.current().ranges[..earlier].iter().any(|range| range.ids(&self.symbols).intersects(&reads));
        let lateral =
            || before.take().ok_or_else(|| span.unsupported("a table function that reads a table across this join"));
        for more in is_lateral.then(lateral).transpose()?.into_iter().chain(self.scope().implicit.split_off(implicit)) {
            rows = Some(self.times(rows, more));
        }
        let mut input = rows.unwrap_or_else(|| self.tree.add(Rel::Unit));
        self.ready(&mut input, call, span)?;

        let mut declared = Vec::new();
        for column in function.returns {
            declared.push((column.name.name(), crate::language::types::column_type(column, &self.catalog.system)?));
        }
        let is_open = declared.is_empty() && function.columns.is_empty();
        if is_open {
            declared.push(("result".into(), DataType::Unknown));
        } else if declared.is_empty() {
            declared.extend(function.columns.iter().map(|name| (name.name(), DataType::Unknown)));
        }
        let (bindings, fields): (Vec<_>, _) =
            declared.into_iter().map(|(name, ty)| self.result_of(call, name, ty)).unzip();
        let id = self.project(input, bindings);
        let range = self.current().ranges.len();
        self.scope().open.extend(is_open.then_some(Open { range, project: id, call, inputs }));
        self.derived(Relation { id, fields, order: Vec::new() }, function.alias, function.columns, span)
    }

    /// Binds something in a block of its own, which sees nothing of the current one.
    pub(super) fn apart<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let sight = std::mem::replace(&mut self.scope().sight, Sight::Nothing);
        let bound = self.in_block(&[], bind)?;
        self.scope().sight = sight;
        Ok(bound)
    }

    pub(super) fn all_fields(&mut self) -> Vec<Output> {
        (0..self.current().ranges.len()).flat_map(|range| self.fields_of(range)).collect()
    }

    fn call_of(&mut self, name: Ident, args: &Scalars) -> ScalarId {
        let template = format!("{}({})", name.text.replace("{}", ""), vec!["{}"; args.len()].join(", "));
        self.opaque(&template, args, DataType::Unknown, Purity::Volatile)
    }

    fn result_of(&mut self, call: ScalarId, name: Name, ty: DataType) -> (Binding, Output) {
        let scalar = self.opaque(&format!("{{}}.{name}"), &[call], ty, Purity::Pure);
        let column = self.symbols.add_computed(name.clone(), scalar);
        (Binding { column, scalar }, field(name, column))
    }

    /// Gives a function of this block one more column, and tells whether there was one to take it.
    pub(super) fn widen_function(&mut self, table: Option<&ObjectName>, name: Ident) -> bool {
        let scope = self.current();
        let is_meant = |open: &&Open| table.is_none_or(|table| scope.ranges[open.range].is_called(table));
        let open = scope.open.iter().find(is_meant).filter(|open| scope.ranges[open.range].len() < limits::COLUMNS);
        let Some(&Open { range, project, call, ref inputs }) = open else { return false };
        let same = inputs.iter().find(|input| name.is(input.name.as_str()));
        let ty = same.map_or(DataType::Unknown, |input| self.symbols[input.column].ty);
        let (binding, field) = self.result_of(call, name.name(), ty);
        if let Rel::Project { bindings, .. } = &mut self.tree.0[usize::from(project)] {
            *bindings = Arc::from([&bindings[..], &[binding]].concat());
        }
        if let Columns::Fields(fields) = &mut self.scope().ranges[range].columns {
            fields.push(field);
        }
        true
    }
}
