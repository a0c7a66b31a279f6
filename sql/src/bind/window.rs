//! Window functions.

use std::sync::Arc;

use spoolcast_algebra::{
    Aggregate, Binding, ColumnId, ColumnSet, DataType, Frame, Id, Name, Op, Purity, Rel, ScalarId, Scalars, SortKey,
    Value, Window, WindowFunction,
};

use super::Binder;
use super::call::check_count;
use super::select::sort_key;
use crate::ast::{self, Call};
use crate::error::{Result, Span};
use crate::language::functions::{IGNORE_NULLS, usual_name, window_function};
use crate::limits;

/// A call that has been bound, but has no operator yet.
#[derive(Clone)]
pub(super) struct WindowCall {
    pub partition: Scalars,
    /// The keys' columns are not filled in.
    order: Vec<(ScalarId, SortKey)>,
    call: Binding,
    /// Whether GROUP BY gives the partitions.
    pub grouped: bool,
    span: Span,
}

impl<'a> Binder<'a> {
    pub(super) fn window_call(&mut self, call: &Call<'a>, window: &ast::Window<'a>, span: Span) -> Result<ScalarId> {
        let name = usual_name(call.name);
        let function = window_function(name).or(Aggregate::named(name).map(WindowFunction::Aggregate));
        let function = function.ok_or_else(|| span.unsupported(format_args!("the window function {name}")))?;
        if call.distinct {
            return Err(span.unsupported("DISTINCT in a window function, which Teradata lacks too,"));
        }
        let (mut args, ty) = self.window_arguments(function, call, span)?;
        if let Some(first) = args.first_mut().filter(|_| window.ignore_nulls) {
            *first = self.opaque(&format!("{{}}{IGNORE_NULLS}"), &[*first], self.ty(*first), Purity::Unknown);
        }
        // Without ROWS, Teradata's aggregates see the whole partition even if it is ordered.
        let implied = (function == WindowFunction::LastValue && !window.order.is_empty()).then_some([None, Some(0)]);
        let bound = |rows: Option<i64>| rows.map(|rows| rows.clamp(-i64::from(i32::MAX), i32::MAX.into()) as i32);
        let frame = window.rows.or(implied).map(|[start, end]| Frame { start: bound(start), end: bound(end) });
        let scalar = self.symbols.add(Op::Window { function, frame }, &args, ty);

        let mut partition = Scalars::new();
        for key in window.partition {
            partition.extend(self.row(key)?);
        }
        let order = window.order.iter().map(|key| Ok((self.value(&key.value)?, sort_key(ColumnId(0), key))));
        let order = order.collect::<Result<_>>()?;
        let call = Binding { column: ColumnId(0), scalar };
        let mut call = WindowCall { partition, order, call, grouped: window.grouped, span };
        if let Some(reset) = window.reset {
            let resets = self.resets_so_far(reset, &call)?;
            call.partition.push(resets);
        }
        self.add_window(call)
    }

    fn window_arguments(
        &mut self,
        function: WindowFunction,
        call: &Call<'a>,
        span: Span,
    ) -> Result<(Scalars, DataType)> {
        use WindowFunction::*;
        let counts = match function {
            Aggregate(function) => return self.aggregate_arguments(function, call, span),
            Lag | Lead => 1..=3,
            FirstValue | LastValue => 1..=1,
            _ => 0..=0,
        };
        check_count(call, counts, span)?;
        let mut args = self.values(call.arguments)?;
        let counted = if matches!(function, PercentRank | CumeDist) { DataType::Float } else { DataType::Integer };
        let ty = match args[..] {
            [value, _, default] => {
                let mut results = [value, default];
                let ty = self.unify(&mut results, span)?;
                args[0] = self.assign(results[0], None, ty, span)?;
                args[2] = self.assign(results[1], None, ty, span)?;
                ty
            }
            _ => args.first().map_or(counted, |&first| self.ty(first)),
        };
        Ok((args, ty))
    }

    /// RESET WHEN starts a new partition at each row that passes, so the count of such rows is one more key.
    fn resets_so_far(&mut self, reset: &ast::Expr<'a>, of: &WindowCall) -> Result<ScalarId> {
        let condition = self.condition(reset, false)?;
        let one = self.literal(Value::Integer(1));
        let marked = self.choose(&[condition], Scalars::from_slice(&[one]), reset.span)?;
        let (function, frame) =
            (WindowFunction::Aggregate(Aggregate::Count), Some(Frame { start: None, end: Some(0) }));
        let scalar = self.symbols.add(
            Op::Window { function, frame },
            &[marked],
            crate::language::types::count(&self.catalog.system),
        );
        self.add_window(WindowCall { call: Binding { scalar, ..of.call }, ..of.clone() })
    }

    fn add_window(&mut self, mut new: WindowCall) -> Result<ScalarId> {
        let windows = &self.current().windows;
        if let Some(earlier) = windows.iter().find(|it| it.call.scalar == new.call.scalar && it.shares_rows(&new)) {
            return Ok(self.symbols.read(earlier.call.column));
        }
        if windows.len() == limits::WINDOWS_PER_BLOCK {
            return Err(new.span.limit(limits::WINDOWS_PER_BLOCK, "window functions in one query block"));
        }
        let column = self.symbols.add_computed(self.alias_at(new.span), new.call.scalar);
        new.call.column = column;
        self.scope().windows.push(new);
        self.scope().windowed.insert(column);
        Ok(self.symbols.read(column))
    }

    /// One operator for each partitioning and order, each after those whose results it reads.
    pub(super) fn windows(&mut self, mut input: Id) -> Result<Id> {
        let mut waiting = std::mem::take(&mut self.scope().windows);
        while let Some(first) = waiting.first().cloned() {
            let unfinished = self.current().windowed.clone();
            let is_ready = |it: &WindowCall| !self.symbols[it.call.scalar].columns.intersects(&unfinished);
            let together = |it: &mut WindowCall| it.call == first.call || (it.shares_rows(&first) && is_ready(it));
            let together: Vec<_> = waiting.extract_if(.., together).collect();

            let mut bindings = Vec::new();
            let mut key = |binder: &mut Self, scalar| {
                let scalar = binder.ready(&mut input, scalar, first.span)?;
                Ok(binder.column_for(scalar, &Name::default(), &mut bindings))
            };
            let partition = first.partition.iter().map(|&scalar| key(self, scalar)).collect::<Result<ColumnSet>>()?;
            let order =
                first.order.iter().map(|&(scalar, sorted)| Ok(SortKey { column: key(self, scalar)?, ..sorted }));
            let order = order.collect::<Result<_>>()?;
            let mut calls = Vec::with_capacity(together.len());
            for WindowCall { call, span, .. } in together {
                calls.push(Binding { scalar: self.ready(&mut input, call.scalar, span)?, ..call });
            }
            input = self.project(input, bindings);
            input = self.tree.add(Rel::Window { window: Arc::new(Window { partition, order, calls }), input });
        }
        Ok(input)
    }
}

impl WindowCall {
    fn shares_rows(&self, other: &Self) -> bool {
        (&self.partition, &self.order, self.grouped) == (&other.partition, &other.order, other.grouped)
    }
}
