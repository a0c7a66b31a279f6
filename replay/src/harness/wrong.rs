//! Rewrites that optimizers are known to have got wrong, or that look right on a few small numbers. The harness must catch each.

use spoolcast_algebra::{Arithmetic, Comparison, Id, JoinKind, Op, Rel, ScalarId, Scalars, Size, Value};
use spoolcast_rules::{Context, On, Rewrite, Rule};

/// Unsound rules, for showing that the harness can fail.
pub const WRONG_RULES: &[Rule] = &[
    Rule::new("filter-below-top", "Filters before TOP.", On::FILTER, Rewrite::Normalize(filter_below_top))
        .shapes(&["SELECT $out(a) FROM ($top) a WHERE $test(a)"]),
    Rule::new("self-equality-is-true", "Takes `a = a` for TRUE.", On::COMPARE, Rewrite::Scalar(self_equality_is_true))
        .shapes(&["SELECT a.k FROM $table a WHERE {x: $column(a)} = $x"]),
    Rule::new("not-in-as-anti-join", "Takes NOT IN for NOT EXISTS.", On::ANTI, Rewrite::Normalize(not_in_as_anti_join))
        .shapes(&["SELECT a.k FROM $table a WHERE $int(a) NOT IN ($ints(a))"]),
    Rule::new(
        "on-into-preserved-side",
        "Filters a left join's left side by an ON term.",
        On::LEFT,
        Rewrite::Normalize(on_into_preserved_side),
    )
    .shapes(&["SELECT $out(a b) FROM $table a LEFT JOIN $table b ON $link(a b) AND $test(a)"]),
    Rule::new(
        "count-bug",
        "Left-joins to a correlated COUNT's groups, which makes 0 NULL.",
        On::SINGLE,
        Rewrite::Normalize(count_bug),
    )
    .shapes(&["SELECT a.k, (SELECT $total(b) FROM $table b WHERE b.i = a.{i|k}) FROM $table a"]),
    Rule::new("nonzero-is-positive", "Takes `x <> 0` for `x > 0`.", On::COMPARE, Rewrite::Scalar(nonzero_is_positive))
        .shapes(&["SELECT a.k FROM $table a WHERE $int(a) <> 0"]),
    Rule::new("multiply-out", "Takes `x / n >= c` for `x >= n * c`.", On::COMPARE, Rewrite::Scalar(multiply_out))
        .shapes(&["SELECT a.k FROM $table a WHERE $integer(a) / {2|3} >= $number"]),
    Rule::new("drop-mod-ten", "Takes `x MOD 10` for `x`.", On::OTHER_SCALAR, Rewrite::Scalar(drop_mod_ten))
        .shapes(&["SELECT $integer(a) MOD 10 FROM $table a"]),
    Rule::new("odd-is-one", "Takes `x MOD 2 <> 0` for `x MOD 2 = 1`.", On::COMPARE, Rewrite::Scalar(odd_is_one))
        .shapes(&["SELECT a.k FROM $table a WHERE $integer(a) MOD 2 <> 0"]),
    Rule::new("drop-top-hundred", "Drops TOP 100.", On::TOP, Rewrite::Normalize(drop_top_hundred))
        .shapes(&["SELECT TOP 100 a.k FROM $table a $where(a) ORDER BY 1"]),
    Rule::new(
        "compare-by-difference",
        "Takes `x > y` for `x - y > 0`, which can overflow.",
        On::COMPARE,
        Rewrite::Scalar(compare_by_difference),
    )
    .shapes(&["SELECT a.k FROM $table a WHERE a.i > a.n"]),
    Rule::new(
        "unshield-case",
        "Filters by a CASE's condition and its result, which can fail when it is tested first.",
        On::FILTER,
        Rewrite::Normalize(unshield_case),
    )
    .shapes(&["SELECT a.k FROM $table a WHERE CASE WHEN a.n <> 0 THEN a.i / a.n END $is $number"]),
];

fn filter_below_top(cx: &mut Context, id: Id) -> Option<Id> {
    let (condition, top) = cx.as_filter(id)?;
    let Rel::Top { input, .. } = cx[top] else { return None };
    let filtered = cx.filter(input, [condition]);
    Some(cx.with_inputs(top, &[filtered]))
}

fn self_equality_is_true(cx: &mut Context, scalar: ScalarId) -> Option<ScalarId> {
    cx.symbols.equality(scalar).filter(|(a, b)| a == b).map(|_| ScalarId::TRUE)
}

fn not_in_as_anti_join(cx: &mut Context, id: Id) -> Option<Id> {
    let equality = cx.symbols.operand(cx[id].condition()?, &Op::NotFalse)?;
    Some(cx.with_condition(id, equality))
}

fn on_into_preserved_side(cx: &mut Context, id: Id) -> Option<Id> {
    let (kind, on, left, right) = cx.as_join(id)?;
    let (others, own): (Scalars, Scalars) = cx.split(on, |cx, term| cx.reads(term, right));
    if own.is_empty() {
        return None;
    }
    let left = cx.filter(left, own);
    Some(cx.join(kind, left, right, others))
}

fn count_bug(cx: &mut Context, id: Id) -> Option<Id> {
    let (_, _, left, right) = cx.as_join(id)?;
    let Rel::Aggregate { grouping, input } = cx[right].clone() else { return None };
    let (condition, rows) = cx.as_filter(input)?;
    if !grouping.keys.is_empty() {
        return None;
    }
    let (key, _) = cx.join_keys(condition, rows, left)?;
    let keys = [cx.symbols.column(key)?].into_iter().collect();
    let groups = cx.aggregate(rows, keys, grouping.calls.clone());
    Some(cx.join(JoinKind::Left, left, groups, [condition]))
}

/// The operands of a comparison of this kind.
fn compared(cx: &Context, scalar: ScalarId, wanted: Comparison) -> Option<(ScalarId, ScalarId)> {
    let (left, comparison, right) = cx.symbols.comparison(scalar)?;
    (comparison == wanted).then_some((left, right))
}

/// The first operand of `op`, if the second is this integer.
fn operand_with(cx: &Context, scalar: ScalarId, op: Op, integer: i64) -> Option<ScalarId> {
    let scalar = &cx.symbols[scalar];
    (scalar.op == op && cx.symbols.value(scalar.args[1]) == Some(&Value::Integer(integer))).then(|| scalar.args[0])
}

fn nonzero_is_positive(cx: &mut Context, scalar: ScalarId) -> Option<ScalarId> {
    let tested = operand_with(cx, scalar, Op::Compare(Comparison::Ne), 0)?;
    let zero = cx.integer(0);
    Some(cx.symbols.compare(tested, Comparison::Gt, zero))
}

/// Division truncates towards zero, so this is wrong only where `c` is at most 0 and `x` is negative.
fn multiply_out(cx: &mut Context, scalar: ScalarId) -> Option<ScalarId> {
    let (quotient, bound) = compared(cx, scalar, Comparison::Ge)?;
    let quotient = cx.symbols[quotient].clone();
    if quotient.op != Op::Arithmetic(Arithmetic::Divide) {
        return None;
    }
    let product = cx.symbols.add(Op::Arithmetic(Arithmetic::Multiply), &[quotient.args[1], bound], quotient.ty);
    let product = cx.fold(product)?;
    Some(cx.symbols.compare(quotient.args[0], Comparison::Ge, product))
}

fn drop_mod_ten(cx: &mut Context, scalar: ScalarId) -> Option<ScalarId> {
    operand_with(cx, scalar, Op::Arithmetic(Arithmetic::Mod), 10)
}

fn odd_is_one(cx: &mut Context, scalar: ScalarId) -> Option<ScalarId> {
    let remainder = operand_with(cx, scalar, Op::Compare(Comparison::Ne), 0)?;
    operand_with(cx, remainder, Op::Arithmetic(Arithmetic::Mod), 2)?;
    let one = cx.integer(1);
    Some(cx.symbols.equal(remainder, one))
}

fn drop_top_hundred(cx: &mut Context, id: Id) -> Option<Id> {
    let Rel::Top { top, input } = &cx[id] else { return None };
    (top.size == Size::Rows(100)).then_some(*input)
}

fn compare_by_difference(cx: &mut Context, scalar: ScalarId) -> Option<ScalarId> {
    let (left, right) = compared(cx, scalar, Comparison::Gt)?;
    cx.symbols.column(right)?;
    let ty = Arithmetic::Subtract.result(cx.symbols[left].ty, cx.symbols[right].ty).filter(|ty| ty.is_integer())?;
    let difference = cx.symbols.add(Op::Arithmetic(Arithmetic::Subtract), &[left, right], ty);
    let zero = cx.integer(0);
    Some(cx.symbols.compare(difference, Comparison::Gt, zero))
}

fn unshield_case(cx: &mut Context, id: Id) -> Option<Id> {
    let (case, comparison, other) = cx.symbols.comparison(cx[id].condition()?)?;
    let case = &cx.symbols[case];
    let (Op::Case, &[condition, result, otherwise]) = (&case.op, &case.args[..]) else { return None };
    if !cx.symbols.value(otherwise)?.is_null() {
        return None;
    }
    let test = cx.symbols.compare(result, comparison, other);
    Some(cx.with_terms(id, [condition, test]))
}
