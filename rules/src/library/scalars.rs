//! Simpler scalars with exactly the same value, under three-valued logic.

use itertools::Itertools;
use spoolcast_algebra::{Arithmetic, DataType, Decimal, Function, Op, Scalar, ScalarId, Scalars, Value};

use crate::rule::context::Context;
use crate::rule::kinds::On;
use crate::rule::{Rewrite, Rule};

/// The most operators in an expression that a rule writes several times over.
pub const LARGEST_REPEATED_EXPRESSION: u32 = 8;

pub const RULES: &[Rule] = &[
    Rule::new("fold-constants", "Evaluates an operator on literals.", On::SCALAR, Rewrite::Scalar(fold_constants))
        .teradata()
        .shapes(&[
            "SELECT $number {+|-|*} $number, COALESCE({NULL|$number}, a.i), a.i + {1|NULL} FROM $table a",
            "SELECT a.k FROM $table a WHERE {$letter $is $letter|$day + 1 $is $day|NULL IS NULL|1 {|NOT }IN (2, \
             NULL)} OR $test(a)",
            "SELECT COALESCE(NULL, a.i), NULLIF(a.j, NULL) FROM $table a",
        ]),
    Rule::new("push-not", "Moves NOT into comparisons, AND and OR.", On::NOT, Rewrite::Scalar(push_not))
        .teradata()
        .shapes(&[
            "SELECT a.k FROM $table a WHERE NOT ($test(a) {AND|OR} $test(a))",
            "SELECT CASE WHEN NOT ($int(a) $is $int(a)) THEN 1 END FROM $table a",
        ]),
    Rule::new(
        "expand-in-list",
        "Turns IN with columns in its list into ORed equalities.",
        On::IN,
        Rewrite::Scalar(expand_in_list),
    )
    .teradata()
    .shapes(&["SELECT a.k FROM $table a, $table b WHERE {$int(a) {|NOT }IN (b.i, {$number|b.j|NULL})|$word(a) {|NOT \
             }IN (b.s, b.s || 'b', $letter)}"]),
    Rule::new("prune-case", "Drops the arms of a CASE that cannot be taken.", On::CASE, Rewrite::Scalar(prune_case))
        .teradata()
        .shapes(&[
            "SELECT CASE {|WHEN $test(a) THEN a.n }WHEN {1 = 1|1 = 0|1 = NULL} THEN {a.i|a.m|a.h} {|ELSE a.j }END \
             FROM $table a",
            "SELECT a.k FROM $table a WHERE CASE WHEN 1 = {1|0} THEN $word(a) ELSE $word(a) END $is $letter",
        ]),
    Rule::new(
        "prune-coalesce",
        "Drops the arguments of COALESCE that are NULL or never reached.",
        On::COALESCE,
        Rewrite::Scalar(prune_coalesce),
    )
    .teradata()
    .shapes(&[
        "SELECT COALESCE({NULL, a.i|a.h, 1|a.i, NULL|2}, {a.j|a.m}) FROM $table a",
        "SELECT a.k FROM $table a WHERE COALESCE({NULL|'a'}, $word(a)) $is $letter",
    ]),
    Rule::new("factor-or", "Takes the terms common to all sides out of an OR.", On::OR, Rewrite::Scalar(factor_or))
        .teradata()
        .shapes(&[
            "SELECT $out(a b) FROM $table a, $table b WHERE ({both: $link(a b)} AND $test(a b)) OR ($both{ AND \
             $test(a b)|})",
            "SELECT CASE WHEN {|NOT }(({both: $test(a)} AND $test(a)) OR ($both AND $test(a))) THEN 1 ELSE 0 END \
             FROM $table a",
        ]),
];

/// A literal lets ranges, indexes and partitions work. What rests on unconfirmed semantics is left for run time.
fn fold_constants(cx: &mut Context, scalar: ScalarId) -> Option<ScalarId> {
    let Scalar { op, args, ty, .. } = &cx.symbols[scalar];
    let ty = *ty;
    let is_strict = op.is_strict();
    let has_null = args.iter().any(|&arg| cx.symbols.value(arg) == Some(&Value::Null));
    let has_only_literals = args.iter().all(|&arg| cx.symbols.value(arg).is_some());
    // `NULL IS NULL` and `COALESCE(NULL, 1)` are not NULL.
    if has_null && cx.passes_guard("the operator is strict", is_strict) {
        return Some(cx.symbols.literal(Value::Null, ty));
    }
    if !has_only_literals {
        return None;
    }
    let value = cx.evaluate(scalar)?;
    is_confirmed(cx, scalar, &value).then(|| cx.symbols.literal(value, ty))
}

/// Whether the manuals settle that an operator on literals gives `result`.
fn is_confirmed(cx: &Context, scalar: ScalarId, result: &Value) -> bool {
    let Scalar { op, args, ty, .. } = &cx.symbols[scalar];
    let mut values = args.iter().filter_map(|&arg| cx.symbols.value(arg));
    match op {
        Op::Arithmetic(Arithmetic::Divide) if *ty != DataType::Float => {
            values.next_tuple().is_some_and(|(dividend, divisor)| is_exact_quotient(dividend, divisor, result))
        }
        Op::Cast { .. } => values.all(|from| is_confirmed_cast(from, *ty, result)),
        // Whether a trailing blank counts is not settled.
        Op::Like | Op::Function(Function::Index) => !values.filter_map(Value::as_str).any(|text| text.ends_with(' ')),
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

/// Other rules, and estimates, see through comparisons but not through NOT.
fn push_not(cx: &mut Context, scalar: ScalarId) -> Option<ScalarId> {
    let negated = &cx.symbols[cx.symbols[scalar].args[0]];
    let args = negated.args.clone();
    match negated.op {
        Op::Not => Some(args[0]),
        Op::Compare(comparison) => Some(cx.symbols.compare(args[0], comparison.negated(), args[1])),
        ref connective @ (Op::And | Op::Or) => {
            let dual = if *connective == Op::And { Op::Or } else { Op::And };
            let terms: Scalars = args.iter().map(|&term| cx.symbols.not(term)).collect();
            Some(cx.symbols.test(dual, &terms))
        }
        _ => None,
    }
}

/// Each may be a join key, or hold of one table alone.
fn expand_in_list(cx: &mut Context, scalar: ScalarId) -> Option<ScalarId> {
    let (&tested, items) = cx.symbols[scalar].args.split_first()?;
    let has_columns = items.iter().any(|&item| !cx.symbols[item].columns.is_empty());
    // Each equality repeats the tested expression.
    if !has_columns || !cx.is_pure(scalar) || cx.symbols[tested].size > LARGEST_REPEATED_EXPRESSION {
        return None;
    }
    let equalities: Scalars =
        Scalars::from_slice(items).into_iter().map(|item| cx.symbols.equal(tested, item)).collect();
    Some(cx.symbols.or(equalities))
}

fn prune_case(cx: &mut Context, scalar: ScalarId) -> Option<ScalarId> {
    let mut kept = Scalars::new();
    for (condition, result) in cx.symbols[scalar].case_arms() {
        match condition {
            Some(ScalarId::FALSE | ScalarId::UNKNOWN) => {}
            Some(ScalarId::TRUE) | None => {
                kept.push(result);
                break;
            }
            Some(condition) => kept.extend([condition, result]),
        }
    }
    match kept[..] {
        [only] => Some(cx.retyped(only, cx.symbols[scalar].ty)),
        _ => Some(cx.symbols.with_args(scalar, &kept)),
    }
}

fn prune_coalesce(cx: &mut Context, scalar: ScalarId) -> Option<ScalarId> {
    let mut kept = Scalars::new();
    for &arg in &cx.symbols[scalar].args {
        match cx.symbols.value(arg) {
            Some(Value::Null) => {}
            Some(_) => {
                kept.push(arg);
                break;
            }
            None => kept.push(arg),
        }
    }
    match kept[..] {
        [] => None,
        [only] => Some(cx.retyped(only, cx.symbols[scalar].ty)),
        _ => Some(cx.symbols.with_args(scalar, &kept)),
    }
}

/// A common term may be a join key, without which the join is a product.
fn factor_or(cx: &mut Context, scalar: ScalarId) -> Option<ScalarId> {
    let sides = cx.symbols[scalar].args.clone();
    let mut common = cx.symbols.conjuncts(sides[0]);
    for &side in &sides[1..] {
        let terms = cx.symbols.conjuncts(side);
        common.retain(|term| terms.binary_search(term).is_ok() && cx.is_pure(*term));
        if common.is_empty() {
            return None;
        }
    }
    let rest = |side| {
        let (_, own) = cx.split(side, |_, term| common.contains(&term));
        cx.symbols.and(own)
    };
    let rests: Scalars = sides.into_iter().map(rest).collect();
    common.push(cx.symbols.or(rests));
    Some(cx.symbols.and(common))
}
