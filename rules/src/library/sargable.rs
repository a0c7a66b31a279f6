//! A test of a CASE against literals, turned into conditions that indexes, partitions and statistics can serve.

use smallvec::SmallVec;
use spoolcast_algebra::{Id, Op, ScalarId, Scalars, Value};

use crate::context::Context;
use crate::context::kinds::On;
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
])];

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
