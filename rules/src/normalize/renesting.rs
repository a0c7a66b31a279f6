//! Subqueries in place of outer joins, for the statements that can have none.

use spoolcast_algebra::{ColumnSet, Id, JoinKind, Origin, Rel, ScalarId};

use crate::context::Context;
use crate::context::kinds::On;
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

/// The rule that lets an UPDATE or DELETE be printed after its subqueries were unnested. It is not of the library, whose
/// rules would undo it.
pub const RENESTING: Rule = Rule::new(
    "turn-lookup-into-subquery",
    "Turns a left join that finds one row at most into a subquery.",
    On::LEFT,
    Rewrite::Normalize(turn_lookup_into_subquery),
)
.example(
    "SELECT city FROM sale LEFT JOIN shop ON shop.id = sale.shop",
    "SELECT (SELECT city FROM shop WHERE shop.id = sale.shop) FROM sale",
)
.shapes(&[
    "SELECT $out(a b) FROM $rel a LEFT JOIN $table b ON {b.k = a.i|$link(a b)}{| AND $test(a b)}",
    "SELECT a.k, b.j{|, b.o} FROM $rel a LEFT JOIN (SELECT q.{i|s} AS o, $total(q) AS j FROM $table q GROUP BY 1) b ON \
     {b.o = a.i|b.o = a.s|b.o = a.x}{| AND b.j > a.j}",
    "SELECT a.k, b.j FROM $table a LEFT JOIN (SELECT $total(q) AS j FROM $table q) b ON $test(a)",
]);

fn turn_lookup_into_subquery(cx: &mut Context, id: Id) -> Option<Id> {
    let (_, on, left, right) = cx.as_join(id)?;
    cx.worthwhile(|cx| cx.columns(left).iter().any(|column| matches!(cx.symbols[column].origin, Origin::RowId(_))))?;
    cx.guard("it finds one row at most", cx.matches_once(on, right))?;
    // Each column that is read takes a subquery of its own.
    if !cx.is_pure(on) || !cx.is_repeatable(right) {
        return None;
    }
    Some(match one_group(cx, on, left, right) {
        Some(group) => cx.join(JoinKind::Single, left, group, []),
        None => cx.join(JoinKind::Single, left, right, [on]),
    })
}

/// The group that `on` finds among `groups`, as an aggregate of only its own rows.
fn one_group(cx: &mut Context, on: ScalarId, left: Id, groups: Id) -> Option<Id> {
    let Rel::Aggregate { grouping, input } = cx[groups].clone() else { return None };
    let is_on_keys = cx.symbols[on].columns.is_subset(&(&grouping.keys | cx.columns(left)));
    // A grouping without keys has its row whatever it is given.
    if grouping.keys.is_empty() || !is_on_keys || !cx.respects_equality(on, &grouping.keys) {
        return None;
    }
    let rows = cx.filter(input, [on]);
    // Without keys there is a row even where there is no group, and a count in it is 0.
    let gives_nulls = grouping.calls.iter().all(|call| cx.is_null_of_no_rows(call.scalar));
    let needs_keys = cx.needed.intersects(&grouping.keys)
        || grouping.calls.is_empty()
        || !cx.passes_guard("the aggregate of no rows is NULL", gives_nulls);
    let keys = if needs_keys { grouping.keys.clone() } else { ColumnSet::new() };
    Some(cx.aggregate(rows, keys, grouping.calls.clone()))
}
