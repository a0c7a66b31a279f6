//! A test of an integer that is read as a date, turned into one of the bare integer.

use std::ops::RangeInclusive;

use recursive::recursive;
use spoolcast_algebra::{Arithmetic, DataType, Op, ScalarId};

use crate::context::Context;
use crate::context::kinds::On;
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[Rule::new(
    "compare-date-key",
    "Compares an integer that is cast to DATE with the integer of the other date, such as today's.",
    On::COMPARE,
    Rewrite::Scalar(compare_date_key),
)
.example(
    "SELECT id FROM sale WHERE CAST(id + 1260100 AS DATE) >= CURRENT_DATE",
    "SELECT id FROM sale WHERE id >= CAST(CURRENT_DATE AS INTEGER) - 1260100",
)
.shapes(&[
    "SELECT a.k FROM $table a WHERE CAST(a.i {+ 1240102|- -1231230} AS DATE) $is CAST(ROUND({1240101|1240103}) AS DATE)",
])];

/// The integer of a date has eight digits at most, so with an offset of as many it cannot overflow.
const OFFSETS: RangeInclusive<i64> = -99_999_999..=99_999_999;

/// The integer of a date rises with it.
fn compare_date_key(cx: &mut Context, test: ScalarId) -> Option<ScalarId> {
    let (a, comparison, b) = cx.symbols.comparison(test)?;
    let (cast, comparison, day) =
        if cx.symbols[b].columns.is_empty() { (a, comparison, b) } else { (b, comparison.flipped(), a) };
    let are_dates = [cast, day].iter().all(|&side| cx.symbols[side].ty == DataType::Date);
    // Against a literal there are ranges to be had.
    let is_open = cx.symbols[day].columns.is_empty() && cx.symbols.value(day).is_none();
    if !are_dates || !is_open || !matches!(cx.symbols[cast].op, Op::Cast { .. }) || has_bare_parameter(cx, day) {
        return None;
    }
    let (key, offset) = cx.with_offset(cx.symbols[cast].args[0])?;
    if !cx.symbols[key].ty.is_integer() || !OFFSETS.contains(&offset) {
        return None;
    }
    let mut bound = cx.symbols.add(Op::Cast { format: None, implicit: false }, &[day], DataType::Integer);
    if offset != 0 {
        let undoing = if offset < 0 { Arithmetic::Add } else { Arithmetic::Subtract };
        let size = cx.integer(offset.abs());
        bound = cx.symbols.add(Op::Arithmetic(undoing), &[bound, size], DataType::Integer);
    }
    Some(cx.symbols.compare(cx.symbols.read(key), comparison, bound))
}

/// A parameter may be a DATE only by inference, and be bound to a text.
#[recursive]
fn has_bare_parameter(cx: &Context, scalar: ScalarId) -> bool {
    match cx.symbols[scalar].op {
        Op::Parameter(_) => true,
        Op::Cast { .. } if cx.symbols[scalar].ty == DataType::Date => false,
        _ => cx.symbols[scalar].args.iter().any(|&arg| has_bare_parameter(cx, arg)),
    }
}
