//! GROUP BY, with ROLLUP, CUBE and GROUPING SETS.

use std::sync::Arc;

use itertools::Itertools;
use spoolcast_algebra::{
    Aggregate, Binding, Column, ColumnId, ColumnSet, Grouping, Id, Name, Op, Origin, Rel, Rollup, ScalarId, Scalars,
};

use super::Binder;
use super::select::{SelectEntry, ordinal};
use crate::ast::{self, Expr, ExprKind};
use crate::error::{Error, Result, Span};
use crate::limits;

/// Indexes into the values of a [`GroupByClause`].
type GroupingSet = Vec<usize>;

/// A GROUP BY clause, bound.
#[derive(Default)]
pub(super) struct GroupByClause {
    /// The distinct keys, each with the name that the select list gives it.
    values: Vec<(ScalarId, Name)>,
    sets: Vec<GroupingSet>,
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
    pub(super) fn grouping_keys(
        &mut self,
        clause: &[ast::Grouping<'a>],
        entries: &[SelectEntry],
    ) -> Result<GroupByClause> {
        let mut keys = GroupByClause { sets: vec![Vec::new()], ..GroupByClause::default() };
        for element in clause {
            let mut sets = self.grouping_sets(element, entries, &mut keys)?;
            keys.check(keys.sets.len() * sets.len())?;
            if let [only] = &mut sets[..] {
                for set in &mut keys.sets {
                    set.extend(&*only);
                }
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
        entries: &[SelectEntry],
        keys: &mut GroupByClause,
    ) -> Result<Vec<GroupingSet>> {
        /// A CUBE of this many units is far past the limit, and the count of its sets cannot overflow.
        const MOST_COUNTED_UNITS: usize = 20;
        // The sets are counted before they are made.
        let mut bind_units = |units: &[Expr<'a>], set_count: usize| -> Result<Vec<GroupingSet>> {
            let units = units.iter().map(|unit| self.grouping_unit(unit, entries, keys)).try_collect()?;
            keys.check(set_count)?;
            Ok(units)
        };
        Ok(match *element {
            ast::Grouping::Keys(unit) => bind_units(&[unit], 1)?,
            ast::Grouping::Rollup(units) => {
                let units = bind_units(units, units.len() + 1)?;
                (0..=units.len()).rev().map(|length| units[..length].concat()).collect()
            }
            ast::Grouping::Cube(units) => {
                let units = bind_units(units, 1 << units.len().min(MOST_COUNTED_UNITS))?;
                let subsets = units.into_iter().powerset().collect_vec();
                subsets.into_iter().rev().map(|subset| subset.concat()).collect()
            }
            ast::Grouping::Sets(elements) => {
                let mut sets = Vec::new();
                for element in elements {
                    sets.extend(self.grouping_sets(element, entries, keys)?);
                    keys.check(sets.len())?;
                }
                sets
            }
        })
    }

    /// One key, or several in parentheses.
    fn grouping_unit(
        &mut self,
        unit: &Expr<'a>,
        entries: &[SelectEntry],
        keys: &mut GroupByClause,
    ) -> Result<Vec<usize>> {
        keys.span = unit.span;
        let exprs = if let ExprKind::Row(exprs) = unit.kind { exprs } else { std::slice::from_ref(unit) };
        keys.written += exprs.len();
        let mut indexes = Vec::with_capacity(exprs.len());
        for expr in exprs {
            let scalar = match ordinal(expr, entries.len())? {
                Some(position) => entries[position].scalar,
                None => self.value(expr)?,
            };
            self.forbid_aggregates(&self.symbols[scalar].columns, "GROUP BY", expr.span)?;
            let index = keys.index_of(scalar).unwrap_or(keys.values.len());
            if index == keys.values.len() {
                let entry = entries.iter().find(|entry| entry.scalar == scalar);
                keys.values.push((scalar, entry.map(|entry| entry.name.clone()).unwrap_or_default()));
            }
            indexes.push(index);
            if keys.values.len() > limits::COLUMNS {
                return Err(expr.span.limit(limits::COLUMNS, "grouping keys"));
            }
        }
        Ok(indexes)
    }

    /// Aggregates the block, if it has GROUP BY or an aggregate.
    pub(super) fn aggregate(&mut self, mut input: Id, keys: Option<GroupByClause>) -> Result<Id> {
        let scope = self.scope_mut();
        if scope.aggregates.is_empty() {
            let Some(keys) = &keys else { return Ok(input) };
            // For CSUM and the other old window functions, GROUP BY gives the partitions and groups nothing.
            if scope.windows.iter().any(|call| call.grouped) {
                for call in scope.windows.iter_mut().filter(|call| call.grouped) {
                    call.partition.extend(keys.scalars());
                }
                return Ok(input);
            }
        }
        let keys = keys.unwrap_or_default();
        let mut calls = std::mem::take(&mut scope.aggregates);
        for scalar in keys.scalars().chain(calls.iter().map(|call| call.scalar)) {
            self.make_readable(&mut input, scalar, keys.span)?;
        }
        let mut bindings = Vec::new();
        let columns = keys.values.iter().map(|(key, name)| self.column_for(*key, name, &mut bindings)).collect_vec();
        input = self.project(input, bindings);

        let has_grouping_call = self.point_grouping_calls_at(&columns, &keys, &mut calls)?;
        let (rel, outputs) = if keys.sets.len() <= 1 && !has_grouping_call {
            let grouping = Grouping::new(columns.iter().copied().collect(), calls);
            (Rel::Aggregate { grouping: Arc::new(grouping), input }, columns)
        } else {
            // A key is NULL in the sets that lack it, so it comes out as a new column.
            let copy = |&key: &ColumnId| {
                let column = Column { origin: Origin::Derived, ..self.symbols[key].clone() };
                self.symbols.add_column(column)
            };
            let outputs = columns.iter().map(copy).collect_vec();
            let sets = keys.sets.iter().map(|set| set.iter().map(|&key| columns[key]).collect()).collect();
            let rollup = Rollup { keys: outputs.iter().copied().zip(columns).collect(), sets, calls };
            (Rel::Rollup { rollup: Arc::new(rollup), input }, outputs)
        };
        let reads = keys.scalars().zip(&outputs).map(|(key, &column)| (key, self.symbols.read(column)));
        self.scope_mut().groups = Some(Groups { keys: reads.collect(), kept: outputs.into_iter().collect() });
        Ok(self.tree.add(rel))
    }

    /// Makes each GROUPING(key) read the key's column, and tells whether there is one.
    fn point_grouping_calls_at(
        &mut self,
        columns: &[ColumnId],
        keys: &GroupByClause,
        calls: &mut [Binding],
    ) -> Result<bool> {
        let mut found = false;
        for call in calls {
            if !matches!(self.symbols[call.scalar].op, Op::Aggregate { function: Aggregate::Grouping, .. }) {
                continue;
            }
            let Some(key) = keys.index_of(self.symbols[call.scalar].args[0]) else {
                return Err(keys.span.mismatch("GROUPING takes one of the keys of GROUP BY"));
            };
            call.scalar = self.symbols.with_args(call.scalar, &[self.symbols.read(columns[key])]);
            found = true;
        }
        Ok(found)
    }

    /// A scalar over FROM as one over the groups, once there are groups.
    pub(super) fn regroup(&mut self, scalar: ScalarId, span: Span) -> Result<ScalarId> {
        let Some(groups) = &self.scope().groups else { return Ok(scalar) };
        // A constant is a key only where it stands alone.
        match groups.key(scalar) {
            Some(key) => Ok(key),
            None => self.regroup_parts(scalar, span),
        }
    }

    #[recursive::recursive]
    fn regroup_parts(&mut self, scalar: ScalarId, span: Span) -> Result<ScalarId> {
        let scope = self.scope();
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

    pub(super) fn not_grouped(&self, column: ColumnId, span: Span) -> Error {
        span.mismatch(format!("`{}` is neither in GROUP BY nor inside an aggregate", self.symbols.show_column(column)))
    }
}

impl Groups {
    fn key(&self, scalar: ScalarId) -> Option<ScalarId> {
        self.keys.iter().find(|&&(key, _)| key == scalar).map(|&(_, read)| read)
    }
}

impl GroupByClause {
    fn scalars(&self) -> impl Iterator<Item = ScalarId> {
        self.values.iter().map(|&(key, _)| key)
    }

    fn index_of(&self, scalar: ScalarId) -> Option<usize> {
        self.scalars().position(|key| key == scalar)
    }

    /// Refuses a clause that would have so many sets.
    fn check(&self, set_count: usize) -> Result<()> {
        if set_count > limits::GROUPING_SETS {
            return Err(self.span.limit(limits::GROUPING_SETS, "grouping sets"));
        }
        if set_count * self.written > limits::EXPRESSION_NODES {
            return Err(self.span.limit(limits::EXPRESSION_NODES, "grouping sets times keys"));
        }
        Ok(())
    }
}
