//! The values of operators on literals, where they are sure.

use itertools::Itertools;
use recursive::recursive;
use spoolcast_algebra::{Arithmetic, Comparison, DataType, Decimal, Function, Op, Scalar, ScalarId, Symbols, Value};

use crate::context::Context;

impl Context<'_> {
    /// The literal that an operator on literals gives. What rests on unconfirmed semantics is left for run time.
    pub fn fold(&mut self, scalar: ScalarId) -> Option<ScalarId> {
        if !self.symbols[scalar].args.iter().all(|&arg| self.symbols.value(arg).is_some()) {
            return self.fold_day_of_clock(scalar);
        }
        let value = self.evaluate(scalar)?;
        is_confirmed(self, scalar, &value).then(|| self.symbols.literal(value, self.symbols[scalar].ty))
    }

    /// The date that a CAST or TRUNC makes of the clock. TRUNC to a unit within a day has none.
    fn fold_day_of_clock(&mut self, scalar: ScalarId) -> Option<ScalarId> {
        let Scalar { op, args, ty, .. } = &self.symbols[scalar];
        let takes_day = *ty == DataType::Date && matches!(op, Op::Cast { .. } | Op::Function(Function::Trunc));
        if !takes_day || !self.assumes_defaults() {
            return None;
        }
        let mut args = args.clone();
        args[0] = self.day_of_clock(args[0])?;
        let of_day = self.symbols.with_args(scalar, &args);
        self.fold_all(of_day)
    }

    /// The day of CURRENT_TIMESTAMP, or of that moved by whole days or months, in terms of CURRENT_DATE.
    #[recursive]
    fn day_of_clock(&mut self, moment: ScalarId) -> Option<ScalarId> {
        let Scalar { op, args, .. } = &self.symbols[moment];
        if op.is_current_timestamp() {
            return Some(self.symbols.add(Op::Function(Function::CurrentDate), &[], DataType::Date));
        }
        let (&Op::Arithmetic(how @ (Arithmetic::Add | Arithmetic::Subtract)), &[from, interval]) = (op, &args[..])
        else {
            return None;
        };
        if !self.symbols.value(interval)?.keeps_time_of_day() {
            return None;
        }
        let day = self.day_of_clock(from)?;
        Some(self.symbols.add(Op::Arithmetic(how), &[day, interval], DataType::Date))
    }

    /// A plan is for one day, and for default settings. SQL that is to be printed must hold on any day and under any.
    fn assumes_defaults(&self) -> bool {
        self.today.is_some()
    }

    /// As [`fold`](Self::fold), for a whole expression of literals.
    #[recursive]
    pub fn fold_all(&mut self, scalar: ScalarId) -> Option<ScalarId> {
        if self.symbols.value(scalar).is_some() {
            return Some(scalar);
        }
        let mut args = self.symbols[scalar].args.clone();
        for arg in &mut args {
            *arg = self.fold_all(*arg)?;
        }
        let of_literals = self.symbols.with_args(scalar, &args);
        // AND and OR fold as they are built.
        if self.symbols.value(of_literals).is_some() { Some(of_literals) } else { self.fold(of_literals) }
    }

    /// The value of an operator on literals, unless that fails or hangs on an order of texts that is not known.
    pub fn evaluate(&self, scalar: ScalarId) -> Option<Value> {
        let Scalar { op, args, .. } = &self.symbols[scalar];
        let orders = match op {
            Op::Compare(comparison) => !matches!(comparison, Comparison::Eq | Comparison::Ne),
            _ => matches!(op, Op::Function(Function::Greatest | Function::Least)),
        };
        if orders && !self.knows_order(args[0]) {
            return None;
        }
        self.symbols.eval_constant(scalar, self.today).ok()
    }

    /// Whether rules may reason on the order of a scalar's values. That of texts is the session's collation.
    pub fn knows_order(&self, scalar: ScalarId) -> bool {
        self.orders_text_as_ascii || self.symbols[scalar].ty.text().is_none()
    }

    /// The same for the ranges that a condition lets through. Texts that it only names need no order.
    pub(crate) fn knows_ranges(&self, symbols: &Symbols, condition: ScalarId) -> bool {
        self.orders_text_as_ascii || !symbols.orders_texts(condition)
    }
}

/// Whether the manuals settle that an operator on literals gives `result`.
fn is_confirmed(cx: &Context, scalar: ScalarId, result: &Value) -> bool {
    let Scalar { op, args, ty, .. } = &cx.symbols[scalar];
    let mut values = args.iter().filter_map(|&arg| cx.symbols.value(arg));
    match op {
        // Whole numbers are cut off, as `CURRENT_DATE / 100 * 100 + 1` relies on to give the first of the month.
        Op::Arithmetic(Arithmetic::Divide) if ty.is_integer() && result.position() > Some(0.0) => true,
        Op::Arithmetic(Arithmetic::Divide) if *ty != DataType::Float => {
            values.next_tuple().is_some_and(|(dividend, divisor)| is_exact_quotient(dividend, divisor, result))
        }
        Op::Cast { .. } => values.all(|from| is_confirmed_cast(from, *ty, result)),
        // Whether a trailing blank counts is not settled.
        Op::Like | Op::Function(Function::Index) => !values.filter_map(Value::as_str).any(|text| text.ends_with(' ')),
        // It is a timestamp where the DBS Control field TruncRoundReturnTimestamp is set.
        Op::Function(Function::Trunc) if cx.symbols[args[0]].ty != DataType::Date => cx.assumes_defaults(),
        // The session's calendar says when a week begins.
        Op::Function(Function::TdWeekBegin) => cx.assumes_defaults(),
        Op::Function(Function::Round) | Op::Translate { with_error: true, .. } => false,
        _ => true,
    }
}

fn is_exact_quotient(dividend: &Value, divisor: &Value, quotient: &Value) -> bool {
    let [Some(dividend), Some(divisor), Some(quotient)] = [dividend, divisor, quotient].map(Value::exact) else {
        return false;
    };
    quotient.checked_mul(divisor).is_some_and(|product| product.compare(dividend).is_eq())
}

/// Whether a cast has rounded nothing, or has only read a text or taken the day of a timestamp.
fn is_confirmed_cast(from: &Value, to: DataType, result: &Value) -> bool {
    match from {
        Value::Text(_) if to.is_numeric() => {
            from.cast(DataType::Float).is_ok_and(|number| number.position() == result.position())
        }
        Value::Integer(_) | Value::Timestamp(_) if to == DataType::Date => true,
        Value::Text(_) if to.text().is_none() => true,
        // Printed as a FLOAT, a long number would lose its last digits.
        _ if to == DataType::Float => from.exact().is_none_or(Decimal::fits_float),
        _ => from.cast_exactly(to).is_some(),
    }
}
