//! SELECT NORMALIZE, which joins the overlapping periods of rows that are otherwise the same.

use std::sync::Arc;

use spoolcast_algebra::{
    Aggregate, Binding, ColumnId, ColumnSet, Comparison, DataType, Frame, Grouping, Id, Name, Op, Purity, Rel,
    ScalarId, Scalars, SortKey, Value, Window, WindowFunction,
};

use super::{Binder, BoundQuery};
use crate::ast::Normalize;
use crate::error::{Result, Span};

/// The ends of a frame count from the current row.
const CURRENT_ROW: i32 = 0;
const PREVIOUS_ROW: i32 = -1;

impl Binder<'_> {
    /// A row starts a run if its period begins after all earlier ones have ended. Counting the starts numbers the
    /// runs, and each run becomes one row.
    pub(super) fn normalize(&mut self, mut rows: BoundQuery, normalize: Normalize, span: Span) -> Result<BoundQuery> {
        let columns = || rows.fields.iter().map(|field| field.column);
        let Some(period) = columns().find(|&column| matches!(self.symbols[column].ty, DataType::Period(_))) else {
            return Err(span.mismatch("NORMALIZE needs a PERIOD in the select list"));
        };
        self.note(
            "NORMALIZE is planned as two windows and a grouping, which may cost more than Teradata's step".into(),
        );
        let mut keys: ColumnSet = columns().filter(|&column| column != period).collect();
        let [begin, end] = self.period_bounds(self.symbols.read(period));

        let input = &mut rows.id;
        let begin_column = self.add_computed_column(input, begin);
        let begin = self.symbols.read(begin_column);
        let by_begin = SortKey { column: begin_column, descending: false, nulls_first: true };
        let latest_end = self.running_call(Aggregate::Max, end, PREVIOUS_ROW);
        self.add_window_operator(input, &keys, vec![by_begin], latest_end);

        let comparison = match normalize {
            Normalize::Overlaps => Comparison::Lt,
            Normalize::MeetsOrOverlaps => Comparison::Le,
        };
        let continues_run = self.symbols.compare(begin, comparison, self.symbols.read(latest_end.column));
        let zero_or_one = [0, 1].map(|flag| self.literal(Value::Integer(flag)));
        let starts_run = self.searched_case(&[continues_run], Scalars::from_slice(&zero_or_one), span)?;
        let starts_run = self.add_computed_column(input, starts_run);
        // Of the rows that begin together, the one that starts the run has to come first again.
        let starter_first = SortKey { column: starts_run, descending: true, nulls_first: false };
        let run_number = self.running_call(Aggregate::Sum, self.symbols.read(starts_run), CURRENT_ROW);
        self.add_window_operator(input, &keys, vec![by_begin, starter_first], run_number);

        keys.insert(run_number.column);
        let run_bounds = [self.group_call(Aggregate::Min, begin), self.group_call(Aggregate::Max, end)];
        let grouping = Arc::new(Grouping::new(keys, run_bounds.into()));
        *input = self.tree.add(Rel::Aggregate { grouping, input: *input });
        let run_bounds = run_bounds.map(|call| self.symbols.read(call.column));
        let run = self.opaque("PERIOD({}, {})", &run_bounds, self.symbols[period].ty, Purity::Pure);
        let run = self.add_computed_column(input, run);

        let selected = rows.fields.iter_mut().map(|field| &mut field.column);
        for column in selected.chain(rows.order.iter_mut().map(|key| &mut key.column)) {
            if *column == period {
                *column = run;
            }
        }
        Ok(rows)
    }

    fn add_computed_column(&mut self, input: &mut Id, scalar: ScalarId) -> ColumnId {
        let mut bindings = Vec::new();
        let column = self.column_for(scalar, &Name::default(), &mut bindings);
        *input = self.project(*input, bindings);
        column
    }

    fn add_window_operator(&mut self, input: &mut Id, partition: &ColumnSet, order: Vec<SortKey>, call: Binding) {
        let window = Arc::new(Window { partition: partition.clone(), order, calls: vec![call] });
        *input = self.tree.add(Rel::Window { window, input: *input });
    }

    fn group_call(&mut self, function: Aggregate, argument: ScalarId) -> Binding {
        let ty = function.result(self.ty(argument));
        self.unnamed_call(Op::Aggregate { function, distinct: false }, &[argument], ty)
    }

    /// An aggregate of the rows up to `last_row`.
    fn running_call(&mut self, function: Aggregate, argument: ScalarId, last_row: i32) -> Binding {
        let ty = function.result(self.ty(argument));
        let frame = Some(Frame { start: None, end: Some(last_row) });
        self.unnamed_call(Op::Window { function: WindowFunction::Aggregate(function), frame }, &[argument], ty)
    }
}
