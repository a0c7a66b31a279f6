//! Table functions and table operators, as opaque columns over the rows that they are given.

use std::sync::Arc;

use spoolcast_algebra::{Binding, DataType, Id, JoinKind, Name, Output, Purity, Rel, ScalarId};

use super::scope::RangeColumns;
use super::{Binder, BoundQuery, field};
use crate::ast::{Ident, ObjectName, TableFunction};
use crate::error::Result;
use crate::language::{functions, types};
use crate::limits;

/// A function that has whatever columns the query names.
pub(super) struct UndeclaredFunction {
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
        self.approximate("a table function", "as returning one row for each that it is given, at no cost of its own");
        let span = function.name.span();
        let (mut rows, inputs) = self.operator_inputs(function)?;
        let earlier_implicit = self.scope().implicit.len();
        let earlier_ranges = self.scope().ranges.len();
        let mut args = self.values(function.arguments)?;
        args.extend(inputs.iter().map(|input| self.symbols.read(input.column)));
        let template = functions::call_template(function.name.name.text, args.len());
        let call = self.opaque(&template, &args, DataType::Unknown, Purity::Volatile);

        let reads = &self.symbols[call].columns;
        self.forbid_aggregates(reads, "the arguments of a table function", span)?;
        let is_lateral =
            self.scope().ranges[..earlier_ranges].iter().any(|range| range.ids(&self.symbols).intersects(reads));
        if is_lateral {
            let Some(before) = before.take() else {
                return Err(span.unsupported("a table function that reads a table across this join"));
            };
            rows = Some(self.cross_join(rows, before));
        }
        for named_in_arguments in self.scope_mut().implicit.split_off(earlier_implicit) {
            rows = Some(self.cross_join(rows, named_in_arguments));
        }
        let mut input = rows.unwrap_or_else(|| self.tree.add(Rel::Unit));
        self.make_readable(&mut input, call, span)?;

        let mut columns = self.declared_columns(function)?;
        let is_undeclared = columns.is_empty();
        if is_undeclared {
            columns.push(("result".into(), DataType::Unknown));
        }
        let (bindings, fields): (Vec<_>, _) =
            columns.into_iter().map(|(name, ty)| self.result_of(call, name, ty)).unzip();
        let project = self.project(input, bindings);
        if is_undeclared {
            let range = self.scope().ranges.len();
            self.scope_mut().undeclared_functions.push(UndeclaredFunction { range, project, call, inputs });
        }
        self.derived(BoundQuery::unordered(project, fields), function.alias, function.columns, span)
    }

    /// The rows that a table operator's ON clauses give it, and the columns of the first.
    fn operator_inputs(&mut self, function: &TableFunction<'a>) -> Result<(Option<Id>, Vec<Output>)> {
        let mut rows = None;
        let mut first_fields = Vec::new();
        for input in function.inputs {
            let (id, fields) = self.in_isolated_block(|binder| Ok((binder.source(input)?, binder.all_fields())))?;
            // Further inputs are mostly models and other small tables, so they add no rows.
            rows = Some(rows.map_or(id, |rows| self.join(JoinKind::Semi, rows, id, ScalarId::TRUE)));
            if first_fields.is_empty() {
                first_fields = fields;
            }
        }
        Ok((rows, first_fields))
    }

    /// Those of RETURNS, or else those that follow the alias.
    fn declared_columns(&self, function: &TableFunction<'a>) -> Result<Vec<(Name, DataType)>> {
        if function.returns.is_empty() {
            return Ok(function.columns.iter().map(|name| (name.name(), DataType::Unknown)).collect());
        }
        let returns = function.returns.iter();
        returns.map(|column| Ok((column.name.name(), types::column_type(column, &self.catalog.system)?))).collect()
    }

    fn result_of(&mut self, call: ScalarId, name: Name, ty: DataType) -> (Binding, Output) {
        let scalar = self.opaque(&format!("{{}}.{name}"), &[call], ty, Purity::Pure);
        let column = self.symbols.add_computed(name.clone(), scalar);
        (Binding { column, scalar }, field(name, column))
    }

    /// Gives a function of this block one more column, and tells whether there was one to take it.
    pub(super) fn widen_function(&mut self, table: Option<&ObjectName>, name: Ident) -> bool {
        let scope = self.scope();
        let is_meant =
            |function: &&UndeclaredFunction| table.is_none_or(|table| scope.ranges[function.range].is_called(table));
        let Some(function) = scope.undeclared_functions.iter().find(is_meant) else { return false };
        let UndeclaredFunction { range, project, call, ref inputs } = *function;
        if scope.ranges[range].len() >= limits::COLUMNS {
            return false;
        }
        let same = inputs.iter().find(|input| name.is(input.name.as_str()));
        let ty = same.map_or(DataType::Unknown, |input| self.symbols[input.column].ty);
        let (binding, field) = self.result_of(call, name.name(), ty);
        if let Rel::Project { bindings, .. } = &mut self.tree.0[usize::from(project)] {
            *bindings = Arc::from([&bindings[..], &[binding]].concat());
        }
        if let RangeColumns::Fields(fields) = &mut self.scope_mut().ranges[range].columns {
            fields.push(field);
        }
        true
    }
}
