//! The order of joins.

use spoolcast_algebra::{Id, JoinKind, ScalarId};

use crate::rule::context::Context;
use crate::rule::kinds::On;
use crate::rule::{Rewrite, Rule, Status};

pub const RULES: &[Rule] = &[
    Rule::new(
        "reorder-joins",
        "Adds every order of a block's inner, left, inclusion and exclusion joins that needs no new product.",
        On::INNER,
        Rewrite::JoinOrders,
    )
    .teradata()
    .shapes(&[
        "SELECT $out(a b c) FROM $pair(a b) $join $rel c ON $link({a|b} c) $where(a b c)",
        "SELECT a.k, b.k, c.k, y.k FROM $table a {JOIN|LEFT JOIN} $table b ON $link(a b) {JOIN|LEFT JOIN} \
             $table c ON $on({a|b} c) {JOIN|LEFT JOIN} $table y ON $link({a|b|c} y){| AND $link(a y)}",
        "SELECT a.k, b.k FROM $table a {JOIN|LEFT JOIN} $table b ON $link(a b) WHERE $subquery(a b)",
        "SELECT a.k, c.k FROM $table a, $table b, $table c WHERE $word(a) = {x: $word(b)} AND $x = $word(c)",
    ]),
    Rule::new(
        "associate-left-joins",
        "Joins the two padded tables of a chain of left joins to each other first, or undoes that.",
        On::LEFT,
        Rewrite::Explore(associate_left_joins),
    )
    .teradata()
    .shapes(&[
        "SELECT a.k, b.k, c.k FROM $rel a LEFT JOIN $rel b ON $on(a b) LEFT JOIN $rel c ON {$on(b \
             c)|COALESCE(b.i, 1) = c.i}",
        "SELECT a.k, b.k, c.k FROM $rel a LEFT JOIN ($rel b LEFT JOIN $rel c ON $on(b c)) ON $on(a b)",
    ]),
    Rule::new(
        "commute-join",
        "Swaps the inputs of an inner join. With `associate-joins`, the specification of `reorder-joins`.",
        On::INNER,
        Rewrite::Saturate(commute_join),
    )
    .teradata()
    .status(Status::Optional)
    .shapes(&["SELECT $out(a b) FROM $rel a JOIN $rel b ON $on(a b)"]),
    Rule::new(
        "associate-joins",
        "Turns (A join B) join C into A join (B join C), where that needs no product.",
        On::INNER,
        Rewrite::Saturate(associate_joins),
    )
    .teradata()
    .status(Status::Optional)
    .shapes(&["SELECT a.k, b.k, c.k FROM $table a {JOIN|JOIN|LEFT JOIN} $table b ON $link(a b) JOIN $table c ON \
             {b.i|COALESCE(b.i, 1)} = c.i"]),
];

/// `(A LEFT JOIN B) LEFT JOIN C` and `A LEFT JOIN (B LEFT JOIN C)`, each from the other, where C is joined to B alone.
fn associate_left_joins(cx: &mut Context, id: Id) -> Option<Id> {
    let (_, on, left, right) = cx.as_join(id)?;
    if let Some((JoinKind::Left, a_to_b, a, b)) = cx.as_join(left)
        && !cx.reads(on, a)
    {
        check_association(cx, a_to_b, b, on)?;
        let nested = cx.join(JoinKind::Left, b, right, [on]);
        return Some(cx.join(JoinKind::Left, a, nested, [a_to_b]));
    }
    if let Some((JoinKind::Left, b_to_c, b, c)) = cx.as_join(right)
        && !cx.reads(on, c)
    {
        check_association(cx, on, b, b_to_c)?;
        let first = cx.join(JoinKind::Left, left, b, [on]);
        return Some(cx.join(JoinKind::Left, first, c, [b_to_c]));
    }
    None
}

fn check_association(cx: &mut Context, a_to_b: ScalarId, b: Id, b_to_c: ScalarId) -> Option<()> {
    // `ON COALESCE(b.x, 0) = c.x` lets a padded B match a C, which it cannot once they are joined first.
    cx.guard("a padded row matches nothing", cx.symbols.rejects(b_to_c, cx.columns(b)))?;
    (cx.is_movable(a_to_b) && cx.is_movable(b_to_c)).then_some(())
}

fn commute_join(cx: &mut Context, id: Id) -> Option<Id> {
    let (_, _, left, right) = cx.as_join(id)?;
    Some(cx.with_inputs(id, &[right, left]))
}

fn associate_joins(cx: &mut Context, id: Id) -> Option<Id> {
    let (_, outer, left, c) = cx.as_join(id)?;
    let (kind, inner, a, b) = cx.as_join(left)?;
    if !kind.returns_right() {
        return None;
    }
    // A padded row of B would be dropped instead of failing to match.
    cx.guard("both joins are inner", kind == JoinKind::Inner)?;
    let all = cx.symbols.and([outer, inner]);
    if !cx.is_movable(all) {
        return None;
    }
    let (above, below) = cx.split(all, |cx, term| cx.reads(term, a));
    let is_linked = |terms: &[ScalarId], x, y| terms.iter().any(|&term| cx.reads(term, x) && cx.reads(term, y));
    let needs_no_product = is_linked(&below, b, c) && (is_linked(&above, a, b) || is_linked(&above, a, c));
    if !needs_no_product {
        return None;
    }
    let right = cx.join(JoinKind::Inner, b, c, below);
    Some(cx.join(kind, a, right, above))
}
