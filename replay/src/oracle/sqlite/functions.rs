//! Teradata's scalar semantics as SQLite collations and functions, backed by the evaluator that folds constants.
//!
//! The first argument of each function is the id of the scalar or column that it stands for.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::civil::Date;
use rusqlite::functions::{self, Context, FunctionFlags, WindowAggregate};
use rusqlite::types::Value as Stored;
use rusqlite::{Connection, Result};
use spoolcast_algebra::{
    Accumulator, Collation, ColumnId, DataType, EvalError, Op, Row, ScalarId, Symbols, Value, WindowFunction,
};

use crate::oracle::allowance::Allowance;
use crate::oracle::sqlite::encoding::{decode, encode};

const STEPS_BETWEEN_COUNTS: i32 = 1_000;

/// What the functions know of the statement that is running, and what they have to tell of it.
#[derive(Default)]
pub struct StatementState {
    pub symbols: Symbols,
    pub today: Option<Date>,
    pub allowance: Allowance,
    /// Why a function stopped the statement.
    pub failure: Option<EvalError>,
    /// Whether a scalar subquery has returned several rows.
    pub overmatched: bool,
}

/// The state, shared with the connection.
#[derive(Clone, Default)]
pub struct SharedState(Arc<Mutex<StatementState>>);

impl SharedState {
    pub fn lock(&self) -> MutexGuard<'_, StatementState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps an error as it is, since SQLite hands back only its text.
    fn raise<T>(&self, result: Result<T, EvalError>) -> Result<T> {
        result.map_err(|error| {
            self.lock().failure = Some(error.clone());
            rusqlite::Error::UserFunctionError(error.into())
        })
    }

    pub fn register(&self, connection: &mut Connection) -> Result<()> {
        connection.create_collation("case_blind", |a, b| Collation::CaseBlind.compare(a, b))?;
        connection.create_collation("case_specific", |a, b| Collation::CaseSpecific.compare(a, b))?;
        connection.create_collation("bytes", |a, b| a.trim_end_matches('0').cmp(b.trim_end_matches('0')))?;
        let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
        let shared = self.clone();
        let any_number_of_arguments = -1;
        connection.create_scalar_function("scalar", any_number_of_arguments, flags, move |call| shared.scalar(call))?;
        let shared = self.clone();
        // `only(count, value)` is the value of a scalar subquery that has so many rows.
        connection.create_scalar_function("only", 2, flags, move |call| {
            shared.lock().overmatched |= call.get::<i64>(0)? > 1;
            Ok(call.get_arg(1))
        })?;
        let shared = self.clone();
        let is_spent = move || !shared.lock().allowance.spend(STEPS_BETWEEN_COUNTS as usize);
        connection.progress_handler(STEPS_BETWEEN_COUNTS, Some(is_spent))?;
        connection.create_window_function("aggregate", 2, flags, self.clone())
    }

    /// `scalar(id, columns...)`, with the columns that the scalar reads in ascending order.
    fn scalar(&self, call: &Context) -> Result<Stored> {
        let scalar = ScalarId(call.get(0)?);
        let result = {
            let StatementState { symbols, today, allowance, .. } = &*self.lock();
            allowance.spend(symbols[scalar].size as usize);
            let column = |column: ColumnId| {
                let at = symbols[scalar].columns.iter().take_while(|&earlier| earlier != column).count();
                decode(call.get_raw(at + 1), symbols[column].ty)
            };
            symbols.eval(scalar, Row { column: &column, today: *today }).map(|value| encode(&value, symbols[scalar].ty))
        };
        self.raise(result)
    }
}

/// `aggregate(id, argument)` over one group or window frame.
pub struct AggregateState {
    argument: DataType,
    result: DataType,
    empty: Accumulator,
    accumulator: Accumulator,
    /// The values in a frame that moves, from which the accumulator is rebuilt when one leaves.
    frame: Option<VecDeque<Value>>,
}

impl functions::Aggregate<AggregateState, Stored> for SharedState {
    fn init(&self, call: &mut Context) -> Result<AggregateState> {
        let symbols = &self.lock().symbols;
        let scalar = &symbols[ScalarId(call.get(0)?)];
        let (function, distinct, frame) = match scalar.op {
            Op::Aggregate { function, distinct } => (function, distinct, None),
            Op::Window { function: WindowFunction::Aggregate(function), .. } => {
                (function, false, Some(VecDeque::new()))
            }
            _ => return Err(rusqlite::Error::InvalidQuery),
        };
        let argument = symbols[scalar.args[0]].ty;
        let empty = Accumulator::new(function, distinct, argument);
        Ok(AggregateState { argument, result: scalar.ty, accumulator: empty.clone(), empty, frame })
    }

    fn step(&self, call: &mut Context, group: &mut AggregateState) -> Result<()> {
        let value = decode(call.get_raw(1), group.argument);
        if let Some(frame) = &mut group.frame {
            frame.push_back(value.clone());
        }
        self.raise(group.accumulator.add(value))
    }

    fn finalize(&self, _: &mut Context, mut group: Option<AggregateState>) -> Result<Stored> {
        self.value(group.as_mut())
    }
}

impl WindowAggregate<AggregateState, Stored> for SharedState {
    fn value(&self, group: Option<&mut AggregateState>) -> Result<Stored> {
        let Some(group) = group else { return Ok(Stored::Null) };
        self.raise(group.accumulator.finish(group.result)).map(|value| encode(&value, group.result))
    }

    fn inverse(&self, _: &mut Context, group: &mut AggregateState) -> Result<()> {
        let frame = group.frame.get_or_insert_default();
        frame.pop_front();
        group.accumulator = group.empty.clone();
        self.raise(frame.iter().try_for_each(|value| group.accumulator.add(value.clone())))
    }
}
