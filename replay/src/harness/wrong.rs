//! Rewrites that optimizers are known to have got wrong. The harness must catch each.

use spoolcast_algebra::{Id, JoinKind, Op, Rel, ScalarId, Scalars};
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
