//! Simpler scalars with exactly the same value, under three-valued logic.

use itertools::Itertools;
use spoolcast_algebra::{Arithmetic, DataType, Decimal, Function, Op, Scalar, ScalarId, Scalars, Value};

use crate::{Context, On, Rewrite, Rule};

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
    let (ty, values) = (*ty, args.iter().map(|&arg| cx.symbols.value(arg)));
    if values.clone().any(|value| value == Some(&Value::Null)) {
        // `NULL IS NULL` and `COALESCE(NULL, 1)` are not NULL.
        let is_strict = op.is_strict();
        if cx.guard("the operator is strict", is_strict).is_some() {
            return Some(cx.symbols.literal(Value::Null, ty));
        }
    }
    if !cx.symbols[scalar].args.iter().all(|&arg| cx.symbols.value(arg).is_some()) {
        return None;
    }
    let value = cx.evaluate(scalar)?;
    is_confirmed(cx, scalar, &value).then(|| cx.symbols.literal(value, ty))
}

/// Whether the manuals settle that an operator on literals gives `result`.
fn is_confirmed(cx: &Context, scalar: ScalarId, result: &Value) -> bool {
    let Scalar { op, args, ty, .. } = &cx.symbols[scalar];
    let value = |at: usize| cx.symbols.value(*args.get(at)?);
    let exact = |at: usize| value(at)?.exact();
    let has_no_pad =
        || (0..args.len()).all(|at| !value(at).and_then(Value::as_str).is_some_and(|text| text.ends_with(' ')));
    match op {
        Op::Arithmetic(Arithmetic::Divide) if *ty != DataType::Float => {
            let product = result.exact().zip(exact(1)).and_then(|(quotient, divisor)| quotient.checked_mul(divisor));
            product.zip(exact(0)).is_some_and(|(product, dividend)| product.compare(dividend).is_eq())
        }
        Op::Cast { .. } => match value(0) {
            Some(Value::Text(_)) if ty.is_numeric() => {
                value(0).and_then(|text| text.cast(DataType::Float).ok()?.position()) == result.position()
            }
            Some(Value::Text(_) | Value::Integer(_) | Value::Timestamp(_)) if *ty == DataType::Date => true,
            Some(Value::Text(_)) if ty.text().is_none() => true,
            // Printed as a FLOAT, a long number would lose its last digits.
            Some(number) if *ty == DataType::Float => number.exact().is_none_or(Decimal::fits_float),
            from => from.is_some_and(|from| from.cast_exactly(*ty).is_some()),
        },
        Op::Like | Op::Function(Function::Index) => has_no_pad(),
        Op::Function(Function::Round) | Op::Translate { with_error: true, .. } => false,
        _ => true,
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
    let (&tested, items) = cx.symbols[scalar].args.split_first().filter(|_| cx.is_pure(scalar))?;
    items.iter().find(|&&item| !cx.symbols[item].columns.is_empty())?;
    // Each equality repeats the tested expression.
    let items = Some(Scalars::from_slice(items)).filter(|_| cx.symbols[tested].size <= 8)?;
    let equalities: Scalars = items.into_iter().map(|item| cx.symbols.equal(tested, item)).collect();
    Some(cx.symbols.or(equalities))
}

fn prune_case(cx: &mut Context, scalar: ScalarId) -> Option<ScalarId> {
    let Scalar { args, ty, .. } = &cx.symbols[scalar];
    let (mut kept, ty) = (Scalars::new(), *ty);
    for arm in args.chunks(2) {
        match *arm {
            [ScalarId::FALSE | ScalarId::UNKNOWN, _] => {}
            [ScalarId::TRUE, result] | [result] => {
                kept.push(result);
                break;
            }
            _ => kept.extend_from_slice(arm),
        }
    }
    Some(if let [result] = kept[..] { cx.retyped(result, ty) } else { cx.symbols.with_args(scalar, &kept) })
}

fn prune_coalesce(cx: &mut Context, scalar: ScalarId) -> Option<ScalarId> {
    let Scalar { args, ty, .. } = &cx.symbols[scalar];
    let possible = args.iter().copied().filter(|&arg| cx.symbols.value(arg) != Some(&Value::Null));
    let (kept, ty): (Scalars, _) =
        (possible.take_while_inclusive(|&arg| cx.symbols.value(arg).is_none()).collect(), *ty);
    match kept[..] {
        [] => None,
        [only] => Some(cx.retyped(only, ty)),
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
