//! Simpler scalars with exactly the same value, under three-valued logic.

use spoolcast_algebra::{Op, Scalar, ScalarId, Scalars, Value};

use crate::context::Context;
use crate::context::kinds::On;
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[
    Rule::new("fold-constants", "Evaluates an operator on literals.", On::SCALAR, Rewrite::Scalar(fold_constants))
        .teradata()
        .example("SELECT id FROM sale WHERE item > 2 * 50", "SELECT id FROM sale WHERE item > 100")
        .shapes(&[
            "SELECT $number {+|-|*} $number, COALESCE({NULL|$number}, a.i), a.i + {1|NULL} FROM $table a",
            "SELECT a.k FROM $table a WHERE {$letter $is $letter|$day + 1 $is $day|NULL IS NULL|1 {|NOT }IN (2, \
             NULL)} OR $test(a)",
            "SELECT COALESCE(NULL, a.i), NULLIF(a.j, NULL) FROM $table a",
        ]),
    Rule::new("prune-case", "Drops the arms of a CASE that cannot be taken.", On::CASE, Rewrite::Scalar(prune_case))
        .teradata()
        .example("SELECT CASE WHEN 1 = 0 THEN shop ELSE item END FROM sale", "SELECT item FROM sale")
        .shapes(&[
            "SELECT CASE {|WHEN $test(a) THEN a.n }WHEN {1 = 1|1 = 0|1 = NULL} THEN {a.i|a.m|a.h} {|ELSE a.j }END \
             FROM $table a",
            "SELECT a.k FROM $table a WHERE CASE WHEN 1 = {1|0} THEN $word(a) ELSE $word(a) END $is $letter",
        ]),
    Rule::new("factor-or", "Takes the terms common to all sides out of an OR.", On::OR, Rewrite::Scalar(factor_or))
        .teradata()
        .example(
            "SELECT id FROM sale WHERE (shop = 1 AND item = 2) OR (shop = 1 AND amount > 9)",
            "SELECT id FROM sale WHERE shop = 1 AND (item = 2 OR amount > 9)",
        )
        .shapes(&[
            "SELECT $out(a b) FROM $table a, $table b WHERE ({both: $link(a b)} AND $test(a b)) OR ($both{ AND \
             $test(a b)|})",
            "SELECT CASE WHEN {|NOT }(({both: $test(a)} AND $test(a)) OR ($both AND $test(a))) THEN 1 ELSE 0 END \
             FROM $table a",
        ]),
    Rule::new(
        "factor-some-sides",
        "Takes a term out of those sides of an OR on one table that share it.",
        On::OR,
        Rewrite::Scalar(factor_some_sides),
    )
    .teradata()
    .example(
        "SELECT id FROM sale WHERE (item = 1 AND amount = 2) OR (item = 1 AND amount > 9) OR item = 7",
        "SELECT id FROM sale WHERE (item = 1 AND (amount = 2 OR amount > 9)) OR item = 7",
    )
    .shapes(&[
        "SELECT a.k FROM $table a WHERE ({both: $test(a)} AND $test(a)) OR $test(a) OR ($both{ AND $test(a)|})",
        "SELECT CASE WHEN NOT (({both: $test(a)} AND $test(a)) OR ($both AND $test(a)) OR $test(a)) THEN 1 ELSE 0 END \
         FROM $table a",
    ]),
];

/// A literal lets ranges, indexes and partitions work.
fn fold_constants(cx: &mut Context, scalar: ScalarId) -> Option<ScalarId> {
    let Scalar { op, args, ty, .. } = &cx.symbols[scalar];
    let ty = *ty;
    let is_strict = op.is_strict();
    let has_null = args.iter().any(|&arg| cx.symbols.value(arg) == Some(&Value::Null));
    // `NULL IS NULL` and `COALESCE(NULL, 1)` are not NULL.
    if has_null && cx.passes_guard("the operator is strict", is_strict) {
        return Some(cx.symbols.literal(Value::Null, ty));
    }
    cx.fold(scalar)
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

/// Each side of an OR is held against each other.
const MOST_SIDES_TO_FACTOR: usize = 100;

/// A shared term is then estimated once (manual, p. 54).
fn factor_some_sides(cx: &mut Context, or: ScalarId) -> Option<ScalarId> {
    let sides = cx.symbols[or].args.clone();
    if !(3..=MOST_SIDES_TO_FACTOR).contains(&sides.len()) || !cx.is_pure(or) {
        return None;
    }
    let has = |side: ScalarId, term: ScalarId| cx.symbols.conjuncts(side).contains(&term);
    let ands = sides.iter().map(|&side| &cx.symbols[side]).filter(|side| side.op == Op::And);
    let is_shared = |&term: &ScalarId| sides.iter().filter(|&&side| has(side, term)).count() > 1;
    let shared = ands.flat_map(|and| and.args.iter().copied()).find(is_shared)?;
    let (sharing, mut others): (Scalars, Scalars) = sides.iter().copied().partition(|&side| has(side, shared));
    cx.worthwhile(|cx| !serves_side_by_side(cx, or))?;
    let sharing = cx.symbols.or(sharing);
    others.push(factor_or(cx, sharing)?);
    Some(cx.symbols.or(others))
}

/// Whether the sides of an OR may be of use as they are: to filter each of several tables, or to give all the columns
/// of an index.
fn serves_side_by_side(cx: &Context, or: ScalarId) -> bool {
    let columns = &cx.symbols[or].columns;
    let Some((source, _)) = columns.iter().next().and_then(|column| cx.symbols.position(column)) else { return true };
    let is_read = |&at: &usize| cx.symbols.table_column(source, at).is_some_and(|column| columns.contains(column));
    !columns.is_subset(&cx.symbols[source].columns)
        || cx.table(source).indexes().any(|index| index.columns.len() > 1 && index.columns.iter().all(is_read))
}
