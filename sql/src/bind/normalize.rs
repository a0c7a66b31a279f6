//! SELECT NORMALIZE, which joins the overlapping periods of rows that are otherwise the same.

use std::sync::Arc;

use spoolcast_algebra::{
    Aggregate, Binding, ColumnId, ColumnSet, Comparison, DataType, Frame, Grouping, Id, Name, Op, Output, Purity, Rel,
    ScalarId, Scalars, SortKey, Value, Window, WindowFunction,
};

use super::Binder;
use crate::error::{Result, Span};
use crate::language::functions::bound_of;

impl Binder<'_> {
    /// A row starts a run if its period begins after all earlier ones have ended. Counting the starts numbers the
    /// runs, and each run becomes one row.
    pub(super) fn normalize(
        &mut self,
        input: Id,
        fields: &mut [Output],
        order: &mut [SortKey],
        meets: bool,
        span: Span,
    ) -> Result<Id> {
        let period =
            fields.iter().map(|field| field.column).find(|&it| matches!(self.symbols[it].ty, DataType::Period(_)));
        let period = period.ok_or_else(|| span.mismatch("NORMALIZE needs a PERIOD in the select list"))?;
        self.note(
            "NORMALIZE is planned as two windows and a grouping, which may cost more than Teradata's step".into(),
        );
        let (ty, whole) = (self.symbols[period].ty, self.symbols.read(period));
        let mut keys: ColumnSet = fields.iter().map(|field| field.column).filter(|&it| it != period).collect();
        let [begin, end] =
            ["BEGIN({})", "END({})"].map(|bound| self.opaque(bound, &[whole], bound_of(ty), Purity::Pure));
        let sorted = |column, descending: bool| SortKey { column, descending, nulls_first: !descending };

        let (id, begins) = self.computed(input, begin);
        let (id, reach) = self.running(id, &keys, vec![sorted(begins, false)], Aggregate::Max, end, -1);
        let (begin, reach) = (self.symbols.read(begins), self.symbols.read(reach));
        let continues = self.symbols.compare(begin, if meets { Comparison::Le } else { Comparison::Lt }, reach);
        let flags = [0, 1].map(|flag| self.literal(Value::Integer(flag)));
        let starts = self.choose(&[continues], Scalars::from_slice(&flags), span)?;
        let (id, starts) = self.computed(id, starts);
        // Of the rows that begin together, the one that starts the run has to come first again.
        let by_start = vec![sorted(begins, false), sorted(starts, true)];
        let (id, run) = self.running(id, &keys, by_start, Aggregate::Sum, self.symbols.read(starts), 0);

        keys.insert(run);
        let calls = [(Aggregate::Min, begin), (Aggregate::Max, end)]
            .map(|(function, bound)| self.binding(Op::Aggregate { function, distinct: false }, function, bound));
        let input =
            self.tree.add(Rel::Aggregate { grouping: Arc::new(Grouping { keys, calls: calls.into() }), input: id });
        let joined = self.opaque("PERIOD({}, {})", &calls.map(|call| self.symbols.read(call.column)), ty, Purity::Pure);
        let (id, joined) = self.computed(input, joined);
        let uses = fields.iter_mut().map(|field| &mut field.column).chain(order.iter_mut().map(|key| &mut key.column));
        uses.filter(|column| **column == period).for_each(|column| *column = joined);
        Ok(id)
    }

    fn computed(&mut self, input: Id, scalar: ScalarId) -> (Id, ColumnId) {
        let mut bindings = Vec::new();
        let column = self.column_for(scalar, &Name::default(), &mut bindings);
        (self.project(input, bindings), column)
    }

    fn binding(&mut self, op: Op, function: Aggregate, argument: ScalarId) -> Binding {
        let scalar = self.symbols.add(op, &[argument], function.result(self.ty(argument)));
        Binding { column: self.symbols.add_computed(Name::default(), scalar), scalar }
    }

    /// An aggregate of the rows up to the one at `last`, counted from the current one.
    fn running(
        &mut self,
        input: Id,
        keys: &ColumnSet,
        order: Vec<SortKey>,
        function: Aggregate,
        argument: ScalarId,
        last: i32,
    ) -> (Id, ColumnId) {
        let frame = Some(Frame { start: None, end: Some(last) });
        let call =
            self.binding(Op::Window { function: WindowFunction::Aggregate(function), frame }, function, argument);
        let window = Arc::new(Window { partition: keys.clone(), order, calls: vec![call] });
        (self.tree.add(Rel::Window { window, input }), call.column)
    }
}
