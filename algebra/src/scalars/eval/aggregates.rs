//! Aggregate functions, with exact sums.

use rustc_hash::FxHashSet;

use crate::scalars::eval::arithmetic::arithmetic;
use crate::scalars::functions::Aggregate;
use crate::scalars::scalar::Arithmetic;
use crate::values::error::EvalError;
use crate::values::types::{Collation, DataType};
use crate::values::value::Value;

/// The state of one aggregate over one group.
#[derive(Clone, Debug)]
pub struct Accumulator {
    function: Aggregate,
    collation: Collation,
    /// The values met, under DISTINCT.
    seen: Option<FxHashSet<Value>>,
    count: i64,
    /// The sum, least or greatest so far.
    value: Value,
    /// The running mean, by Welford's method.
    mean: f64,
    /// The sum of the squared deviations from it.
    squared_deviations: f64,
}

impl Accumulator {
    /// The state before any row, for an argument of type `argument`.
    pub fn new(function: Aggregate, distinct: bool, argument: DataType) -> Self {
        let collation = argument.collation(argument);
        let seen = distinct.then(FxHashSet::default);
        Self { function, collation, seen, count: 0, value: Value::Null, mean: 0.0, squared_deviations: 0.0 }
    }

    /// Takes in one row's argument; for COUNT(*), any value but NULL.
    pub fn add(&mut self, value: Value) -> Result<(), EvalError> {
        if value.is_null() {
            return Ok(());
        }
        if let Some(seen) = &mut self.seen
            && !seen.insert(value.canonical(self.collation))
        {
            return Ok(());
        }
        self.count += 1;
        // Among equal texts the same one wins in any order of rows.
        let order = || value.compare(&self.value, self.collation).then_with(|| value.cmp(&self.value));
        match self.function {
            Aggregate::Count => {}
            // How Teradata rounds such a mean is not known.
            Aggregate::Avg if !matches!(value, Value::Integer(_) | Value::Decimal(_) | Value::Float(_)) => {
                return Err(EvalError::Unsupported("AVG of dates, times or intervals".into()));
            }
            Aggregate::Min | Aggregate::Max | Aggregate::Sum | Aggregate::Avg if self.count == 1 => self.value = value,
            Aggregate::Min if order().is_lt() => self.value = value,
            Aggregate::Max if order().is_gt() => self.value = value,
            Aggregate::Min | Aggregate::Max => {}
            Aggregate::Sum | Aggregate::Avg => {
                let sum = arithmetic(Arithmetic::Add, &self.value, &value, DataType::Number);
                self.value = sum.ok_or_else(|| EvalError::OutOfRange(self.function.name().into()))?;
            }
            _ => {
                let number = value.position().unwrap_or(0.0);
                let old_mean = self.mean;
                self.mean += (number - old_mean) / self.count as f64;
                self.squared_deviations += (number - old_mean) * (number - self.mean);
            }
        }
        Ok(())
    }

    /// The result, as a value of type `ty`.
    pub fn finish(&self, ty: DataType) -> Result<Value, EvalError> {
        let variance = |degrees_of_freedom: i64| {
            (degrees_of_freedom > 0).then(|| self.squared_deviations / degrees_of_freedom as f64)
        };
        let float = match self.function {
            Aggregate::Count => return Value::Integer(self.count).cast(ty),
            Aggregate::Min | Aggregate::Max | Aggregate::Sum => return self.value.cast(ty),
            Aggregate::Avg => self.value.position().map(|sum| sum / self.count as f64),
            Aggregate::VarPop => variance(self.count),
            Aggregate::VarSamp => variance(self.count - 1),
            Aggregate::StddevPop => variance(self.count).map(f64::sqrt),
            Aggregate::StddevSamp => variance(self.count - 1).map(f64::sqrt),
            other => return Err(EvalError::Unsupported(other.name().into())),
        };
        float.map_or(Value::Null, Value::float).cast(ty)
    }
}
