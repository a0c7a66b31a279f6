//! GROUP BY, with ROLLUP, CUBE and GROUPING SETS.

use std::sync::Arc;

use itertools::Itertools;
use spoolcast_algebra::{
    Aggregate, Binding, Column, ColumnId, ColumnSet, Grouping, Id, Name, Op, Origin, Rel, Rollup, ScalarId, Scalars,
};

use super::Binder;
use super::select::{Entry, ordinal};
use crate::ast::{self, Expr, ExprKind};
use crate::error::{Result, Span};
use crate::limits;

/// A GROUP BY clause, bound.
#[derive(Default)]
pub(super) struct Keys {
    values: Vec<(ScalarId, Name)>,
    /// Of indexes into `values`.
    sets: Vec<Vec<usize>>,
    /// How many keys have been written, repeats included.
    written: usize,
    span: Span,
}

/// What can be read once a block has been aggregated.
pub(super) struct Groups {
    /// Each key as an expression over FROM, with the scalar that reads it now.
    keys: Vec<(ScalarId, ScalarId)>,
    /// The columns of FROM that are still there.
    pub kept: ColumnSet,
}

impl<'a> Binder<'a> {
    pub(super) fn grouping_keys(&mut self, clause: &[ast::Grouping<'a>], entries: &[Entry]) -> Result<Keys> {
        let mut keys = Keys { sets: vec![Vec::new()], ..Keys::default() };
        for element in clause {
            let mut sets = self.grouping_sets(element, entries, &mut keys)?;
            keys.check(keys.sets.len() * sets.len())?;
            if let [only] = &mut sets[..] {
                keys.sets.iter_mut().for_each(|set| set.extend(&*only));
            } else {
                keys.sets = keys.sets.iter().cartesian_product(&sets).map(|(a, b)| [&a[..], b].concat()).collect();
            }
        }
        Ok(keys)
    }

    #[recursive::recursive]
    fn grouping_sets(
        &mut self,
        element: &ast::Grouping<'a>,
        entries: &[Entry],
        keys: &mut Keys,
    ) -> Result<Vec<Vec<usize>>> {
        let mut bind = |units: &[Expr<'a>], sets: usize| -> Result<Vec<Vec<usize>>> {
            let units = units.iter().map(|unit| self.grouping_unit(unit, entries, keys)).try_collect()?;
            keys.check(sets).map(|()| units)
        };
        Ok(match *element {
            ast::Grouping::Keys(unit) => bind(&[unit], 1)?,
            ast::Grouping::Rollup(units) => {
                let units = bind(units, units.len() + 1)?;
                (0..=units.len()).rev().map(|length| units[..length].concat()).collect()
            }
            ast::Grouping::Cube(units) => {
                let subsets = bind(units, 1 << units.len().min(20))?.into_iter().powerset().collect_vec();
                subsets.into_iter().rev().map(|subset| subset.concat()).collect()
            }
            ast::Grouping::Sets(elements) => elements.iter().try_fold(Vec::new(), |mut sets, element| {
                sets.extend(self.grouping_sets(element, entries, keys)?);
                keys.check(sets.len()).map(|()| sets)
            })?,
        })
    }

    /// One key, or several in parentheses.
    fn grouping_unit(&mut self, unit: &Expr<'a>, entries: &[Entry], keys: &mut Keys) -> Result<Vec<usize>> {
        keys.span = unit.span;
        let exprs = if let ExprKind::Row(exprs) = unit.kind { exprs } else { std::slice::from_ref(unit) };
        keys.written += exprs.len();
        let mut indexes = Vec::with_capacity(exprs.len());
        for expr in exprs {
            let scalar = match ordinal(expr, entries.len())? {
                Some(position) => entries[position].scalar,
                None => self.value(expr)?,
            };
            self.forbid(&self.symbols[scalar].columns, true, "GROUP BY", expr.span)?;
            indexes.push(keys.values.iter().position(|&(key, _)| key == scalar).unwrap_or_else(|| {
                let name = entries.iter().find(|entry| entry.scalar == scalar).map(|entry| entry.name.clone());
                keys.values.push((scalar, name.unwrap_or_default()));
                keys.values.len() - 1
            }));
            if keys.values.len() > limits::COLUMNS {
                return Err(expr.span.limit(limits::COLUMNS, "grouping keys"));
            }
        }
        Ok(indexes)
    }

    /// Aggregates the block, if it has GROUP BY or an aggregate.
    pub(super) fn aggregate(&mut self, mut input: Id, keys: Option<Keys>) -> Result<Id> {
        let scope = self.scope();
        let keys = match keys {
            Some(keys) if scope.aggregates.is_empty() && scope.windows.iter().any(|call| call.grouped) => {
                let partition = keys.values.iter().map(|&(key, _)| key);
                let old_style = scope.windows.iter_mut().filter(|call| call.grouped);
                old_style.for_each(|call| call.partition.extend(partition.clone()));
                return Ok(input);
            }
            None if scope.aggregates.is_empty() => return Ok(input),
            keys => keys.unwrap_or_default(),
        };
        let mut calls = std::mem::take(&mut scope.aggregates);
        for scalar in keys.values.iter().map(|&(key, _)| key).chain(calls.iter().map(|call| call.scalar)) {
            self.ready(&mut input, scalar, keys.span)?;
        }
        let mut bindings = Vec::new();
        let columns = keys.values.iter().map(|(key, name)| self.column_for(*key, name, &mut bindings)).collect_vec();
        input = self.project(input, bindings);

        let mut has_grouping = false;
        for Binding { scalar, .. } in &mut calls {
            if matches!(self.symbols[*scalar].op, Op::Aggregate { function: Aggregate::Grouping, .. }) {
                let key = keys.values.iter().position(|&(key, _)| self.symbols[*scalar].args[..] == [key]);
                let key = key.ok_or_else(|| keys.span.mismatch("GROUPING takes one of the keys of GROUP BY"))?;
                *scalar = self.symbols.with_args(*scalar, &[self.symbols.read(columns[key])]);
                has_grouping = true;
            }
        }
        let (rel, outputs) = if keys.sets.len() <= 1 && !has_grouping {
            let grouping = Grouping { keys: columns.iter().copied().collect(), calls };
            (Rel::Aggregate { grouping: Arc::new(grouping), input }, columns)
        } else {
            let copy = |&input: &ColumnId| {
                let column = Column { origin: Origin::Derived, ..self.symbols[input].clone() };
                self.symbols.add_column(column)
            };
            let outputs = columns.iter().map(copy).collect_vec();
            let sets = keys.sets.iter().map(|set| set.iter().map(|&key| columns[key]).collect()).collect();
            let rollup = Rollup { keys: outputs.iter().copied().zip(columns).collect(), sets, calls };
            (Rel::Rollup { rollup: Arc::new(rollup), input }, outputs)
        };
        let reads = keys.values.iter().zip(&outputs).map(|(&(key, _), &column)| (key, self.symbols.read(column)));
        self.scope().groups = Some(Groups { keys: reads.collect(), kept: outputs.into_iter().collect() });
        Ok(self.tree.add(rel))
    }

    /// A scalar over FROM as one over the groups, once there are groups.
    pub(super) fn regroup(&mut self, scalar: ScalarId, span: Span) -> Result<ScalarId> {
        match self.current().groups.as_ref().map(|groups| groups.key(scalar)) {
            None => Ok(scalar),
            // A constant is a key only where it stands alone.
            Some(Some(key)) => Ok(key),
            Some(None) => self.regroup_parts(scalar, span),
        }
    }

    #[recursive::recursive]
    fn regroup_parts(&mut self, scalar: ScalarId, span: Span) -> Result<ScalarId> {
        let scope = self.current();
        if !self.symbols[scalar].columns.intersects(&scope.local) {
            return Ok(scalar);
        }
        if let Some(key) = scope.groups.as_ref().and_then(|groups| groups.key(scalar)) {
            return Ok(key);
        }
        if let Some(column) = self.symbols.column(scalar) {
            return Err(self.not_grouped(column, span));
        }
        let args = self.symbols[scalar].args.clone();
        let args: Scalars = args.iter().map(|&arg| self.regroup_parts(arg, span)).collect::<Result<_>>()?;
        Ok(self.symbols.with_args(scalar, &args))
    }

    pub(super) fn not_grouped(&self, column: ColumnId, span: Span) -> crate::error::Error {
        span.mismatch(format!("`{}` is neither in GROUP BY nor inside an aggregate", self.symbols.show_column(column)))
    }
}

impl Groups {
    fn key(&self, scalar: ScalarId) -> Option<ScalarId> {
        self.keys.iter().find(|&&(key, _)| key == scalar).map(|&(_, read)| read)
    }
}

impl Keys {
    fn check(&self, sets: usize) -> Result<()> {
        match () {
            () if sets > limits::GROUPING_SETS => Err(self.span.limit(limits::GROUPING_SETS, "grouping sets")),
            () if sets * self.written > limits::EXPRESSION_NODES => {
                Err(self.span.limit(limits::EXPRESSION_NODES, "grouping sets times keys"))
            }
            () => Ok(()),
        }
    }
}
