//! Tests of a CASE or of a converted key, turned into conditions that indexes, partitions and statistics can serve.

use std::ops::RangeInclusive;

use smallvec::SmallVec;
use spoolcast_algebra::{Arithmetic, DataType, Id, Op, ScalarId, Scalars, Value};

use crate::context::Context;
use crate::context::kinds::On;
use crate::fusion::triangle::with_offset;
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[Rule::new(
    "unwrap-tested-case",
    "Turns a test of a CASE of literals into the conditions of the arms that pass it.",
    On::CONDITION,
    Rewrite::Normalize(unwrap_tested_case),
)
.example(
    "SELECT id FROM sale WHERE CASE WHEN item > 5 THEN 'Y' ELSE 'N' END = 'Y'",
    "SELECT id FROM sale WHERE item > 5",
)
.shapes(&[
    "SELECT a.k FROM $pair(a b) WHERE CASE WHEN $test(a b) THEN $number {|WHEN $test(a) THEN \
             {$number|NULL} }{|ELSE $number }END {$is $number|IN (1, 2)}",
    "SELECT a.k FROM $table a WHERE CASE WHEN $test(a) THEN $letter ELSE $letter END $is $letter",
    "SELECT a.k FROM $table a WHERE CASE WHEN a.n = 0 THEN $number WHEN {6 / a.n|a.n} > 2 THEN $number END $is $number",
]),
Rule::new(
    "compare-date-key",
    "Compares an integer that is cast to DATE with the integer of the other date, such as today's.",
    On::COMPARE,
    Rewrite::Scalar(compare_date_key),
)
.example(
    "SELECT id FROM sale WHERE CAST(id + 1260100 AS DATE) >= CURRENT_DATE",
    "SELECT id FROM sale WHERE id >= CAST(CURRENT_DATE AS INTEGER) - 1260100",
)
.shapes(&["SELECT a.k FROM $table a WHERE CAST(a.i {+ 1240102|- -1231230} AS DATE) $is CAST(ROUND({1240101|1240103}) AS DATE)"])];

/// The integer of a date rises with it. It has eight digits at most, so with an offset of as many it cannot overflow.
fn compare_date_key(cx: &mut Context, test: ScalarId) -> Option<ScalarId> {
    const OFFSETS: RangeInclusive<i64> = -99_999_999..=99_999_999;
    let (a, comparison, b) = cx.symbols.comparison(test)?;
    let (cast, comparison, day) =
        if cx.symbols[b].columns.is_empty() { (a, comparison, b) } else { (b, comparison.flipped(), a) };
    let are_dates = [cast, day].iter().all(|&side| cx.symbols[side].ty == DataType::Date);
    // Against a literal there are ranges to be had.
    let is_open = cx.symbols[day].columns.is_empty() && cx.symbols.value(day).is_none();
    if !are_dates || !is_open || !matches!(cx.symbols[cast].op, Op::Cast { .. }) {
        return None;
    }
    let (key, offset) = with_offset(cx, cx.symbols[cast].args[0])?;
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

/// What a test gives where its expression has the literal `value`: TRUE, FALSE or NULL. `None` if that is not known.
fn outcome_at(cx: &mut Context, test: ScalarId, value: ScalarId) -> Option<Value> {
    let mut args = cx.symbols[test].args.clone();
    let ty = cx.symbols[args[0]].ty;
    let value = cx.symbols.value(value)?.cast(ty).ok()?;
    args[0] = cx.symbols.literal(value, ty);
    let constant = cx.symbols.with_args(test, &args);
    cx.evaluate(constant)
}

/// The result is FALSE where the test was UNKNOWN, so it is right only as a term of a filter or join.
fn unwrap_tested_case(cx: &mut Context, id: Id) -> Option<Id> {
    let mut terms = cx.symbols.conjuncts(cx[id].condition()?);
    let mut changed = false;
    for term in &mut terms {
        if let Some(arms) = passing_arms(cx, *term) {
            *term = arms;
            changed = true;
        }
    }
    changed.then(|| cx.with_terms(id, terms))
}

/// Each arm repeats the conditions before it.
const MOST_ARMS: usize = 4;

/// The condition under which a tested CASE takes an arm that passes.
fn passing_arms(cx: &mut Context, test: ScalarId) -> Option<ScalarId> {
    if !matches!(cx.symbols[test].op, Op::Compare(_) | Op::In) || !cx.is_pure(test) {
        return None;
    }
    let (&case, items) = cx.symbols[test].args.split_first()?;
    let is_literal = |&item: &ScalarId| cx.symbols.value(item).is_some_and(|value| !value.is_null());
    if cx.symbols[case].op != Op::Case || !items.iter().all(is_literal) {
        return None;
    }
    let arms: SmallVec<[_; MOST_ARMS]> = cx.symbols[case].case_arms().collect();
    let has_literal_results = arms.iter().all(|&(_, result)| cx.symbols.value(result).is_some());
    // Only the first condition was sure to be evaluated.
    if !has_literal_results || !cx.symbols[case].args[1..].iter().all(|&part| cx.symbols.cannot_fail(part)) {
        return None;
    }
    if !cx.is_within_limit(arms.len() <= MOST_ARMS) {
        return None;
    }
    let mut sides = Scalars::new();
    let mut passed_over = Scalars::new();
    for (condition, result) in arms {
        if outcome_at(cx, test, result)?.truth() == Some(true) {
            sides.push(cx.symbols.and(passed_over.iter().copied().chain(condition)));
        } else if let Some(condition) = condition {
            passed_over.push(cx.not_true(condition));
        }
    }
    Some(cx.symbols.or(sides))
}
