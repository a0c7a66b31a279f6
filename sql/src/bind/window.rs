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
use crate::language::types;
use crate::limits;

/// ROWS UNBOUNDED PRECEDING.
const ROWS_SO_FAR: Frame = Frame { start: None, end: Some(0) };

/// Stands in for a column that is not made yet.
const UNASSIGNED: ColumnId = ColumnId(0);

/// A call that has been bound, but has no operator yet.
#[derive(Clone)]
pub(super) struct WindowCall {
    pub partition: Scalars,
    /// Each key's value, and its direction with an unassigned column.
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
        if window.ignore_nulls
            && let Some(first) = args.first_mut()
        {
            *first = self.opaque(&format!("{{}}{IGNORE_NULLS}"), &[*first], self.ty(*first), Purity::Unknown);
        }
        let frame = frame(function, window);
        let scalar = self.symbols.add(Op::Window { function, frame }, &args, ty);

        let mut partition = Scalars::new();
        for key in window.partition {
            partition.extend(self.row(key)?);
        }
        let order = window.order.iter().map(|key| Ok((self.value(&key.value)?, sort_key(UNASSIGNED, key))));
        let order = order.collect::<Result<_>>()?;
        let call = Binding { column: UNASSIGNED, scalar };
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
        let rank_type = if matches!(function, PercentRank | CumeDist) { DataType::Float } else { DataType::Integer };
        let ty = match args[..] {
            [value, _, default] => {
                let mut results = [value, default];
                let ty = self.unify(&mut results, span)?;
                args[0] = self.assign(results[0], None, ty, span)?;
                args[2] = self.assign(results[1], None, ty, span)?;
                ty
            }
            _ => args.first().map_or(rank_type, |&first| self.ty(first)),
        };
        Ok((args, ty))
    }

    /// RESET WHEN starts a new partition at each row that passes, so the count of such rows is one more key.
    fn resets_so_far(&mut self, reset: &ast::Expr<'a>, window: &WindowCall) -> Result<ScalarId> {
        let condition = self.condition(reset)?;
        let one = self.literal(Value::Integer(1));
        let marked = self.searched_case(&[condition], Scalars::from_slice(&[one]), reset.span)?;
        let function = WindowFunction::Aggregate(Aggregate::Count);
        let frame = Some(ROWS_SO_FAR);
        let scalar = self.symbols.add(Op::Window { function, frame }, &[marked], types::count(&self.catalog.system));
        self.add_window(WindowCall { call: Binding { scalar, ..window.call }, ..window.clone() })
    }

    fn add_window(&mut self, mut new: WindowCall) -> Result<ScalarId> {
        let windows = &self.scope().windows;
        if let Some(earlier) =
            windows.iter().find(|other| other.call.scalar == new.call.scalar && other.shares_rows(&new))
        {
            return Ok(self.symbols.read(earlier.call.column));
        }
        if windows.len() == limits::WINDOWS_PER_BLOCK {
            return Err(new.span.limit(limits::WINDOWS_PER_BLOCK, "window functions in one query block"));
        }
        let column = self.symbols.add_computed(self.alias_at(new.span), new.call.scalar);
        new.call.column = column;
        self.scope_mut().windows.push(new);
        self.scope_mut().windowed.insert(column);
        Ok(self.symbols.read(column))
    }

    /// One operator for each partitioning and order, each after those whose results it reads.
    pub(super) fn windows(&mut self, mut input: Id) -> Result<Id> {
        let mut waiting = std::mem::take(&mut self.scope_mut().windows);
        while let Some(first) = waiting.first().cloned() {
            let unfinished = self.scope().windowed.clone();
            let is_ready = |other: &WindowCall| !self.symbols[other.call.scalar].columns.intersects(&unfinished);
            let together =
                |other: &mut WindowCall| other.call == first.call || (other.shares_rows(&first) && is_ready(other));
            let together: Vec<_> = waiting.extract_if(.., together).collect();

            input = self.window_operator(input, &together)?;
        }
        Ok(input)
    }

    /// The operator for some calls that share their rows.
    fn window_operator(&mut self, mut input: Id, together: &[WindowCall]) -> Result<Id> {
        let first = &together[0];
        let mut bindings = Vec::new();
        let mut key_column = |scalar| -> Result<ColumnId> {
            let scalar = self.make_readable(&mut input, scalar, first.span)?;
            Ok(self.column_for(scalar, &Name::default(), &mut bindings))
        };
        let mut partition = ColumnSet::new();
        for &scalar in &first.partition {
            partition.insert(key_column(scalar)?);
        }
        let mut order = Vec::with_capacity(first.order.len());
        for &(scalar, direction) in &first.order {
            order.push(SortKey { column: key_column(scalar)?, ..direction });
        }
        let mut calls = Vec::with_capacity(together.len());
        for &WindowCall { call, span, .. } in together {
            calls.push(Binding { scalar: self.make_readable(&mut input, call.scalar, span)?, ..call });
        }
        let input = self.project(input, bindings);
        Ok(self.tree.add(Rel::Window { window: Arc::new(Window { partition, order, calls }), input }))
    }
}

/// Without ROWS, Teradata's aggregates see the whole partition even if it is ordered, but LAST_VALUE does not.
fn frame(function: WindowFunction, window: &ast::Window) -> Option<Frame> {
    let offset = |rows: i64| rows.clamp(-i64::from(i32::MAX), i32::MAX.into()) as i32;
    match window.rows {
        Some([start, end]) => Some(Frame { start: start.map(offset), end: end.map(offset) }),
        None if function == WindowFunction::LastValue && !window.order.is_empty() => Some(ROWS_SO_FAR),
        None => None,
    }
}

impl WindowCall {
    fn shares_rows(&self, other: &Self) -> bool {
        (&self.partition, &self.order, self.grouped) == (&other.partition, &other.order, other.grouped)
    }
}
